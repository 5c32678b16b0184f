/* The things that the decode benchmark times on a stage: Gramask's steps and what they are compared with. */
#ifndef GM_BENCH_OPERATIONS_H
#define GM_BENCH_OPERATIONS_H

#include "timed/stage.h"

/* What a step leaves behind, for the check. */
typedef enum gm_effect {
    GM_EFFECT_NONE,
    GM_EFFECT_PREPARED,    /* masks ready, which are those of `host_masks` */
    GM_EFFECT_FILLED,      /* logits overwritten with ones */
    GM_EFFECT_MASKED,      /* logits masked by `host_masks` */
    GM_EFFECT_PEER_MASKED, /* logits masked by `peer_masks` */
    GM_EFFECT_TOKENS,      /* a token for each sequence in `scratch` */
    GM_EFFECT_PICKS        /* those, and their `log_probabilities` */
} gm_effect;

typedef struct gm_operation {
    const char *name;
    gm_effect effect;
    gm_seating seating;
    bool needs_host; /* so it can't be in a graph, and takes wall-clock time */
    /* For the batch that starts at sequence `first`. */
    void (*step)(const gm_stage *stage, uint32_t first);
    /* Untimed: puts sequences back. NULL where a step moves none. */
    void (*undo)(const gm_stage *stage, uint32_t first, uint32_t count);
    /* Untimed, before a step; or NULL. Only where each step is timed alone. */
    void (*before)(const gm_stage *stage, uint32_t first);
} gm_operation;

/* What is timed on a shape. Those that read the logits come before those that overwrite them, and a NULL name
   ends the list. */
const gm_operation *gm_operations_of(const gm_stage_shape *shape);
void gm_apply_prepared(const gm_stage *stage, uint32_t first);

bool gm_operation_applies(const gm_operation *operation, const gm_stage_shape *shape,
                          const gm_settings *settings);
void gm_operation_prepare(const gm_operation *operation, gm_stage *stage);

/* Both end the program on a wrong result. */
typedef struct gm_mask_mix {
    double sparse;       /* the share of rows that allow under 2% of the tokens */
    double budget_bound; /* the share that a token budget narrows */
} gm_mask_mix;
/* Compares the stage's masks with the plain reference's. */
gm_mask_mix gm_check_masks(const gm_stage *stage);
/* Runs one pass and compares its effect with the stage's masks. */
void gm_check_operation(const gm_operation *operation, const gm_stage *stage);

#endif
