/* The element types of logits. */
#ifndef GM_LOGITS_H
#define GM_LOGITS_H

#include "../core/portable.h"

#include <gramask/batch.h>

GM_INLINE size_t gm_logit_bytes(gm_logit_type type) {
    return type == GM_FLOAT32 ? 4 : 2;
}

GM_INLINE uint32_t gm_minus_infinity_bits(gm_logit_type type) {
    if (type == GM_FLOAT32)
        return 0xFF800000U;
    return type == GM_FLOAT16 ? 0xFC00U : 0xFF80U;
}

GM_INLINE char *gm_logits_row(const gm_logits *logits, size_t row) {
    return (char *)logits->data + row * logits->row_stride * gm_logit_bytes(logits->type);
}

#endif
