/* One shape of decode step, set up on a processor.
 *
 * A pool of sequences stand at random places in real documents. A pass goes through the pool one batch at a
 * time, so that a small batch meets the same mix of states as a large one. Each sequence has logits of its
 * own, which together are larger than the cache, unless the shape asks for them to be cached. */
#ifndef GM_BENCH_STAGE_H
#define GM_BENCH_STAGE_H

#include "timed/processor.h"
#include "timed/workload.h"

typedef enum gm_step_mode {
    GM_STEP_PLAIN,
    GM_STEP_SPECULATIVE,
    GM_STEP_NEAR_BUDGET,
    GM_STEP_MODES
} gm_step_mode;

/* The first two time a pass as a whole. The others time each step alone, after some work that is not timed.
 */
typedef enum gm_caches {
    GM_CACHES_UNCACHED,
    GM_CACHES_CACHED, /* every batch has the same logits */
    GM_CACHES_WARM,   /* the same step has just run */
    GM_CACHES_COLD,   /* the weights have just been read */
    GM_CACHES_KINDS
} gm_caches;

typedef struct gm_stage_shape {
    const gm_processor *processor;
    uint32_t batch, width;
    gm_logit_type type; /* GM_FLOAT32 or GM_BFLOAT16 */
    gm_step_mode mode;
    bool one_grammar;
    gm_caches caches;
} gm_stage_shape;

typedef struct gm_sequence {
    const gm_replay *replay;
    uint32_t position;   /* of the token that a step advances by */
    uint32_t max_tokens; /* 0 for no budget */
    gm_peer_matcher *peer_matcher;
} gm_sequence;

/* How the sequences are put in their slots. */
typedef struct gm_seating {
    bool free;     /* with no grammar */
    bool advanced; /* past the step's token, so that they stand where its masks hold */
    float temperature, top_p;
    uint32_t top_k;
} gm_seating;

typedef struct gm_stage {
    const gm_stage_shape *shape;
    const gm_workload *workload;
    gm_batch *batch;
    gm_sequence *sequences;
    uint32_t sequence_count, grammar_count, node_count, mask_words;
    size_t row_bytes;

    /* [device], by sequence or by row */
    int32_t *slots, *ones, *tokens, *draft_tokens, *scratch;
    uint32_t *masks, *copied_masks;
    char *logits;
    float *log_probabilities;
    void *weights; /* of the stand-in model; with cold caches alone */
    size_t weight_bytes;
    /* pinned, by sequence or by row */
    int32_t *host_scratch;
    uint32_t *host_masks, *peer_masks;

    char *random_logits; /* two rows' worth, of which each row is a window */
} gm_stage;

bool gm_shape_times_each_step(const gm_stage_shape *shape);
uint32_t gm_shape_nodes(const gm_stage_shape *shape);
size_t gm_shape_row_bytes(const gm_stage_shape *shape);

/* `masks` and `host_masks` hold the masks after the step. */
gm_stage *gm_stage_create(const gm_stage_shape *shape, gm_workload *workload);
void gm_stage_seat(gm_stage *stage, gm_seating seating);
void gm_stage_free(gm_stage *stage);

/* The arguments for `count` sequences from `first`. */
gm_batch_rows gm_stage_rows(const gm_stage *stage, uint32_t first, uint32_t count);
gm_bitmask gm_stage_bitmask(const gm_stage *stage, uint32_t *masks, uint32_t first, uint32_t count);
gm_logits gm_stage_tensor(const gm_stage *stage, uint32_t first);
char *gm_stage_logits(const gm_stage *stage, uint32_t row);
/* What the row holds after gm_stage_refill. */
const char *gm_stage_fresh_logits(const gm_stage *stage, uint32_t row);
void gm_stage_refill(const gm_stage *stage, uint32_t row);
/* Waits for the processor. */
void gm_stage_copy(const gm_stage *stage, void *to, const void *from, size_t bytes);

#endif
