/* What a sequence should do, worked out slowly from the reference mask and the words of batch.h. It shares
 * the byte step with the batch, and nothing above it. An oracle is a plain value; zero is an empty slot. */
#ifndef GM_ORACLE_H
#define GM_ORACLE_H

#include "core/position.h"
#include "rig.h"

typedef struct oracle {
    gm_request request; /* with its stop tokens filled in; its arrays must outlast the oracle */
    gm_position position;
    gm_slot_status status;
    uint32_t count, reasoning_limit;
    bool is_reasoning;
    int32_t recent[GM_MAX_MARKER_TOKENS]; /* the last token first */
    uint32_t mask[MAX_WORDS];
    uint32_t gap; /* bytes of whitespace that may still come before the document */
} oracle;

/* The least max_tokens that a request may have. */
uint32_t least_budget(gm_request request);
/* Starts a sequence in both the oracle and the rig's batch. */
void join_both(oracle *self, int32_t slot, gm_request request);
/* A forbidden token fails it. One that has ended ignores the token. */
void oracle_accept(oracle *self, int32_t token);

bool oracle_is_live(const oracle *self);
bool oracle_masks(const oracle *self); /* its row of logits is touched */
/* The mask of the row at a node of a slot's draft, or NULL where the row is left alone. It lasts until the
   next call. */
const uint32_t *oracle_row(const oracle *slot, const oracle *node);
bool oracle_allows(const oracle *self, int32_t token);
/* Some allowed token, leaning toward the kinds that are few, or 0 where it has ended. */
int32_t oracle_draw(const oracle *self);
/* For each column, its probability of being drawn, by sorting. A greedy request counts as temperature 1. */
void oracle_distribution(const oracle *self, const void *row, gm_logit_type type, uint32_t width,
                         double *out);
/* What sampling from the row must give, or -1. */
int32_t oracle_pick(const oracle *self, const void *row, gm_logit_type type, uint32_t width);

/* A value's bits in a type, cut short, and the value of an element. */
uint32_t logit_bits(gm_logit_type type, float value);
float logit_at(const void *row, gm_logit_type type, size_t column);

#endif
