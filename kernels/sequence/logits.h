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

/* For either size of element. */
GM_INLINE uint32_t gm_load_logit(const char *row, gm_logit_type type, uint32_t column) {
    return type == GM_FLOAT32 ? ((const uint32_t *)row)[column] : ((const uint16_t *)row)[column];
}

GM_INLINE void gm_store_logit(char *row, gm_logit_type type, uint32_t column, uint32_t bits) {
    if (type == GM_FLOAT32)
        ((uint32_t *)row)[column] = bits;
    else
        ((uint16_t *)row)[column] = (uint16_t)bits;
}

#endif
