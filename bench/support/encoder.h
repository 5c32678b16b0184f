/* Text to tokens as tiktoken makes them: Llama 3's split pattern, then byte-pair merges in order of token ID.
 * With another kind of tokenizer the tokens still spell the text, but may differ from the model's own. */
#ifndef GM_BENCH_ENCODER_H
#define GM_BENCH_ENCODER_H

#include <gramask/gramask.h>

typedef struct gm_encoder gm_encoder;

typedef struct gm_encoded {
    int32_t *items;
    uint32_t count;
} gm_encoded;

/* `vocab` must outlive the encoder. */
gm_encoder *gm_encoder_create(const gm_vocab *vocab);
/* `text` is well-formed UTF-8. The caller frees the items. */
gm_encoded gm_encode(const gm_encoder *encoder, const char *text);
void gm_encoder_free(gm_encoder *encoder);

#endif
