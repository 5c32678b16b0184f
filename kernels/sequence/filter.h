/* Top-k, top-p and min-p, with no sort. Each keeps the allowed logits from some least value up, and a cut
 * finds that value by radix selection: it tallies a range of values in buckets, greatest first, and then
 * narrows the range to the bucket in which the tally passes k, or p of the whole.
 *
 * Probabilities are tallied as integers, so sums don't depend on their order and all processors agree.
 *
 *     gm_cut cut = gm_cut_start(...);
 *     while (cut.stage != GM_CUT_DONE) {
 *         clear the buckets; add each allowed value that gm_cut_holds; sum the buckets into their groups;
 *         gm_cut_narrow(&cut, &tally);
 *     }
 */
#ifndef GM_FILTER_H
#define GM_FILTER_H

#include "noise.h"

#include <float.h>
#include <gramask/batch.h>

enum {
    GM_CUT_BITS = 10,
    GM_CUT_BUCKETS = 1 << GM_CUT_BITS,
    GM_CUT_GROUP = 32, /* buckets in a group, and groups in a tally */
    GM_SHARE_BITS = 24,
    GM_WEIGHT_BITS = 39 /* of the greatest logit's weight, so that 2^24 of them fit in 63 */
};

/* A request's settings. All zero keeps every token. */
typedef struct gm_filter {
    uint32_t top_k;
    uint32_t top_p; /* in units of 2^-GM_SHARE_BITS */
    float min_gap;  /* from min_p: how far below the greatest a logit may lie */
} gm_filter;

GM_INLINE bool gm_filter_is_set(const gm_filter *filter) {
    return (filter->top_k | filter->top_p) != 0 || filter->min_gap != 0;
}

typedef struct gm_tally {
    uint64_t buckets[GM_CUT_BUCKETS], groups[GM_CUT_GROUP];
} gm_tally;

typedef enum gm_cut_stage { GM_CUT_TOP_K, GM_CUT_TOP_P, GM_CUT_TOTAL, GM_CUT_DONE } gm_cut_stage;

typedef struct gm_cut {
    gm_filter filter;
    float peak, scale;   /* the greatest allowed logit, and the inverse temperature */
    uint32_t spare_bits; /* the low bits of a float that the logits' type lacks */
    bool needs_total;

    gm_cut_stage stage;
    float low;            /* the range that is tallied next: values from this, */
    uint32_t high, shift; /* up to this rank, in buckets of 2^shift ranks */
    uint64_t needed;      /* how much of it is kept; 0 before a stage's first tally */

    float least;    /* the results: the least value kept, */
    uint64_t total; /* and the weight of all that are, if it is needed */
} gm_cut;

/* A number of the same order as the value, in which neighbouring logits differ by 1 and the zeros by 0. */
GM_INLINE uint32_t gm_cut_rank(const gm_cut *cut, float value) {
    const uint32_t bits = gm_float_bits(value);
    return (bits >> 31 ? 0U - bits : bits | 0x80000000U) >> cut->spare_bits;
}

GM_INLINE float gm_cut_value(const gm_cut *cut, uint32_t rank) {
    const uint32_t order = rank << cut->spare_bits;
    return gm_bits_float(order >> 31 ? order & 0x7FFFFFFFU : 0U - order);
}

/* The logarithm of a value's probability over the peak's. */
GM_INLINE float gm_cut_gap(const gm_cut *cut, float value) {
    return value == cut->peak ? 0.0F : fmaf(value - cut->peak, cut->scale, 0.0F);
}

/* exp(gap) * 2^GM_WEIGHT_BITS, to 3 parts in 10^7 near the peak: a power of two times a Taylor series. */
GM_INLINE uint64_t gm_gap_weight(float gap) {
    const float rounder = 0x1.8p23F;
    const float near = gap > -28.0F ? gap : -28.0F;
    const float power = fmaf(near, 1.44269504F, rounder);
    const float x = fmaf(power - rounder, -0.693147181F, near);
    float sum = fmaf(1.0F / 720, x, 1.0F / 120);
    sum = fmaf(sum, x, 1.0F / 24);
    sum = fmaf(sum, x, 1.0F / 6);
    sum = fmaf(sum, x, 0.5F);
    sum = fmaf(fmaf(sum, x, 1.0F), x, 1.0F);
    return (uint64_t)(int64_t)gm_bits_float(gm_float_bits(sum) +
                                            ((gm_float_bits(power) + GM_WEIGHT_BITS) << 23));
}

GM_INLINE bool gm_cut_holds(const gm_cut *cut, float value) {
    return value >= cut->low && gm_cut_rank(cut, value) <= cut->high;
}

GM_INLINE uint32_t gm_cut_bucket(const gm_cut *cut, float value) {
    return (cut->high - gm_cut_rank(cut, value)) >> cut->shift;
}

GM_INLINE uint64_t gm_cut_weight(const gm_cut *cut, float value) {
    return cut->stage == GM_CUT_TOP_K ? 1 : gm_gap_weight(gm_cut_gap(cut, value));
}

GM_INLINE void gm_cut_set_range(gm_cut *cut, float low, uint32_t high) {
    cut->low = low;
    cut->high = high;
    for (cut->shift = 0; (high - gm_cut_rank(cut, low)) >> cut->shift >= GM_CUT_BUCKETS;)
        cut->shift++;
}

/* Goes to the first stage from this one on that the request needs. Min-p takes no tally. */
GM_INLINE void gm_cut_enter(gm_cut *cut, gm_cut_stage stage) {
    if (stage == GM_CUT_TOP_K && cut->filter.top_k == 0)
        stage = GM_CUT_TOP_P;
    if (stage == GM_CUT_TOP_P && cut->filter.top_p == 0)
        stage = GM_CUT_TOTAL;
    if (stage == GM_CUT_TOTAL && cut->filter.min_gap != 0 && cut->peak - cut->filter.min_gap > cut->least)
        cut->least = cut->peak - cut->filter.min_gap;
    cut->stage = stage == GM_CUT_TOTAL && !cut->needs_total ? GM_CUT_DONE : stage;
    cut->needed = 0;
    gm_cut_set_range(cut, cut->least, gm_cut_rank(cut, cut->peak));
}

/* `peak` is above minus infinity. A greedy request's inverse temperature of 0 counts as 1. */
GM_INLINE gm_cut gm_cut_start(gm_filter filter, float inverse_temperature, float peak, gm_logit_type type,
                              bool needs_total) {
    const uint32_t spare_bits = type == GM_FLOAT32 ? 0 : type == GM_FLOAT16 ? 13 : 16;
    const float scale = inverse_temperature == 0 ? 1.0F : inverse_temperature;
    gm_cut cut = {filter, peak, scale, spare_bits, needs_total, GM_CUT_DONE, 0, 0, 0, 0, -FLT_MAX, 0};
    gm_cut_enter(&cut, GM_CUT_TOP_K);
    return cut;
}

/* Takes the sums from the start, until the next would meet the need. Returns that one's index. */
GM_INLINE uint32_t gm_cut_pass(gm_cut *cut, const uint64_t *sums) {
    uint32_t index = 0;
    GM_SELDOM_RUN
    while (index + 1 < GM_CUT_GROUP && sums[index] < cut->needed)
        cut->needed -= sums[index++];
    return index;
}

GM_INLINE void gm_cut_narrow(gm_cut *cut, const gm_tally *tally) {
    const gm_cut_stage next = (gm_cut_stage)(cut->stage + 1);
    if (cut->needed == 0) {
        uint64_t total = 0;
        GM_SELDOM_RUN
        for (uint32_t group = 0; group < GM_CUT_GROUP; group++)
            total += tally->groups[group];
        const uint64_t below = (1U << GM_SHARE_BITS) - 1;
        const uint64_t share = (total >> GM_SHARE_BITS) * cut->filter.top_p +
                               (((total & below) * cut->filter.top_p + below) >> GM_SHARE_BITS);
        cut->total = total;
        cut->needed = cut->stage == GM_CUT_TOP_K ? cut->filter.top_k : share;
        if (cut->stage == GM_CUT_TOTAL || total < cut->needed) {
            gm_cut_enter(cut, next);
            return;
        }
    }
    const uint32_t first = gm_cut_pass(cut, tally->groups) * GM_CUT_GROUP;
    const uint32_t high = cut->high - ((first + gm_cut_pass(cut, tally->buckets + first)) << cut->shift);
    const uint32_t reach = (1U << cut->shift) - 1;
    if (reach == 0) {
        cut->least = gm_cut_value(cut, high);
        gm_cut_enter(cut, next);
    } else {
        const bool is_last = high - gm_cut_rank(cut, cut->low) <= reach;
        gm_cut_set_range(cut, is_last ? cut->low : gm_cut_value(cut, high - reach), high);
    }
}

/* Of a kept value, once a cut that needs the total is done. */
GM_INLINE float gm_cut_log_probability(const gm_cut *cut, float value) {
    const float total = (float)(int64_t)cut->total;
    const float scaled = gm_bits_float(gm_float_bits(total) - ((uint32_t)GM_WEIGHT_BITS << 23));
    return value >= cut->least ? gm_cut_gap(cut, value) - gm_log_of(scaled) : -INFINITY;
}

#endif
