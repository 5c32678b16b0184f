/* Sorts the vocabulary's tokens by what they do from one state. */
#ifndef GM_CLASSIFY_H
#define GM_CLASSIFY_H

#include "table/probe.h"
#include "table/slice.h"

/* Tokens that are allowed where counter + characters <= limit. */
typedef struct gm_found_run {
    const gm_item *items;
    uint32_t count : 31;
    uint32_t alike : 1; /* they end as the classifier's example does, but for their length */
    uint32_t limit;
} gm_found_run;

static inline bool gm_run_goes_on(const gm_found_run *run, const gm_found_run *next) {
    return run->items + run->count == next->items && run->limit == next->limit && run->alike == next->alike;
}

typedef struct gm_classifier {
    gm_analysis *analysis;
    uint32_t state;
    bool indented;        /* whitespace may come first, here or in a state that chains to this one */
    bool chains;          /* cleared where the row had better stand alone */
    gm_byte_set branched; /* the first bytes of branches */
    int64_t allowance;    /* trie nodes; the classifier gives up below 0 */

    bool spaces;  /* whitespace alone */
    gm_part text; /* plain text, where `count` is 1 */
    gm_slices slices;
    uint32_t growth, height;
    uint32_t text_height; /* the most that `text`, a slice or the way to a guard needs */
    GM_VECTOR(gm_found_run) runs;
    GM_VECTOR(gm_item) after_space; /* allowed, with the length of their leading whitespace */
    GM_VECTOR(gm_guard) guards;     /* in no order; their items lie in `guarded` */
    GM_VECTOR(gm_item) guarded;
    GM_VECTOR(gm_item) checked;
    GM_VECTOR(gm_item) names; /* the tokens of the guards with GM_GUARD_NEW_NAME */

    uint8_t likeness; /* a gm_likeness, or 0 until there is an example, which begins the first run that is
                         alike */

    /* The walk in progress. */
    bool seeks_example;
    gm_probe example;
    const gm_item *items;
    uint32_t indent;
    bool in_tails;
    uint8_t path[GM_LONGEST_LISTED];
} gm_classifier;

/* Both read the first six fields and replace the findings: with the tokens of the branches, or with all the
   others. False if the allowance runs out. */
bool gm_classify_branch(gm_classifier *classifier);
bool gm_classify_state(gm_classifier *classifier);

#endif
