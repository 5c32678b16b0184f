/* The loops over a row, compiled once for each instruction set.
 *
 * A row that comes from memory costs what its cache lines cost. So each loop first lists the groups that it
 * must touch, without a branch for each, and then goes down the list while prefetching further along it.
 * Masking goes down several parts of the list by turns, which keeps more pages of memory busy at once.
 * The searches test a whole group against the best so far, and look at single elements only where that test
 * passes, which on real logits is about a dozen times a row.
 *
 * The including file defines TARGET, its function attributes, and then the four functions declared below. */
#ifndef GM_VECTOR_LOOPS_H
#define GM_VECTOR_LOOPS_H

#include "vector/elements.h"

/* Inlining makes the type a constant, so each gets loops of its own. */
#define SPECIALISED static inline __attribute__((always_inline)) TARGET

/* A list covers CHUNK groups, in blocks of BLOCK, and is prefetched LOOKAHEAD bytes of logits ahead. */
enum { BLOCK = 16, CHUNK = 4096, LOOKAHEAD = 2048, STREAMS = 4, CACHE_LINE = 64 };

/* As list_words, for BLOCK words. It may write BLOCK entries however few it lists. */
SPECIALISED uint32_t list_block(const uint32_t *words, uint32_t skip, uint32_t first, uint32_t *list);
SPECIALISED void forbid_in_group(void *group, gm_logit_type type, uint32_t forbidden);
/* Both return the `allowed` elements that pass a test, and may return other allowed ones too. The first test
 * is to exceed the value with these bits, the second that fmaf(value, scale, offset) exceeds `score`. */
SPECIALISED uint32_t values_above(const void *group, gm_logit_type type, uint32_t allowed, uint32_t bits);
SPECIALISED uint32_t scores_above(const void *group, gm_logit_type type, uint32_t allowed, float scale,
                                  float offset, float score);

typedef struct group_list {
    uint32_t count;
    uint32_t groups[CHUNK + LOOKAHEAD / CACHE_LINE];
} group_list;

typedef struct leader {
    int32_t index;
    uint32_t bits; /* of its value */
    float score;
} leader;

SPECIALISED char *group_address(gm_logit_row row, uint32_t group) {
    return (char *)row.values + (size_t)group * GROUP * gm_logit_bytes(row.type);
}

/* The whole groups of the chunk at `first` whose word is not `skip`; without words, all of them. */
SPECIALISED void list_groups(gm_logit_row row, const uint32_t *words, uint32_t skip, uint32_t first,
                             group_list *list) {
    const uint32_t end = row.width / GROUP - first < CHUNK ? row.width / GROUP : first + CHUNK;
    uint32_t count = 0;
    uint32_t group = first;
    if (words) {
        for (; group + BLOCK <= end; group += BLOCK)
            count += list_block(words + group, skip, group, list->groups + count);
        count += list_words(words + group, end - group, skip, group, list->groups + count);
    } else {
        for (count = 0; count < end - first; count++)
            list->groups[count] = first + count;
    }
    list->count = count;
    for (uint32_t i = 0; i < LOOKAHEAD / CACHE_LINE; i++)
        list->groups[count + i] = end - 1;
}

SPECIALISED void prefetch_ahead(gm_logit_row row, const group_list *list, uint32_t place, size_t bytes) {
    const size_t group_bytes = GROUP * gm_logit_bytes(row.type);
    const char *ahead = group_address(row, list->groups[place + bytes / group_bytes]);
    for (size_t offset = 0; offset < group_bytes; offset += CACHE_LINE)
        __builtin_prefetch(ahead + offset, 0, 2);
}

/* The elements after the last whole group, as bits of its word. */
SPECIALISED uint32_t tail_elements(gm_logit_row row) {
    return (1U << row.width % GROUP) - 1;
}

SPECIALISED void apply_typed(gm_logit_row row, const uint32_t *allowed) {
    const uint32_t whole = row.width / GROUP;
    group_list list;
    for (uint32_t first = 0; first < whole; first += CHUNK) {
        list_groups(row, allowed, UINT32_MAX, first, &list);
        /* The last part may run into the list's padding, whose group is none the worse for being masked
         * again. */
        const uint32_t part = (list.count + STREAMS - 1) / STREAMS;
        for (uint32_t turn = 0; turn < part; turn++) {
            for (uint32_t stream = 0; stream < STREAMS; stream++) {
                const uint32_t place = stream * part + turn;
                prefetch_ahead(row, &list, place, LOOKAHEAD / STREAMS);
                forbid_in_group(group_address(row, list.groups[place]), row.type,
                                ~allowed[list.groups[place]]);
            }
        }
    }
    if (tail_elements(row))
        forbid_elements(group_address(row, whole), row.type, ~allowed[whole] & tail_elements(row));
}

/* Without noise an element's score is its value. */
static TARGET leader challenge(leader best, gm_logit_row row, uint32_t group, uint32_t candidates,
                               const gm_noise *noise) {
    for (; candidates; candidates &= candidates - 1) {
        const uint32_t index = group * GROUP + (uint32_t)__builtin_ctz(candidates);
        const uint32_t bits = gm_load_logit(row.values, row.type, index);
        const float value = element_value(bits, row.type);
        const float score = noise ? gm_score(noise, index, value) : value;
        if (score > best.score)
            best = (leader){(int32_t)index, bits, score};
    }
    return best;
}

SPECIALISED leader search_values(leader best, gm_logit_row row, const uint32_t *allowed,
                                 const group_list *list) {
    for (uint32_t place = 0; place < list->count; place++) {
        /* A loop of its own, in which the leader stays the same, keeps its bits in a vector register. */
        uint32_t candidates = 0;
        for (; place < list->count; place++) {
            const uint32_t group = list->groups[place];
            prefetch_ahead(row, list, place, LOOKAHEAD);
            candidates = values_above(group_address(row, group), row.type,
                                      allowed ? allowed[group] : UINT32_MAX, best.bits);
            if (candidates)
                break;
        }
        best = challenge(best, row, list->groups[place], candidates, NULL);
    }
    return best;
}

SPECIALISED leader search_scores(leader best, gm_logit_row row, const uint32_t *allowed,
                                 const group_list *list, gm_noise noise) {
    for (uint32_t first = 0; first < list->count; first += BLOCK) {
        float bounds[BLOCK];
        for (size_t i = 0; i < BLOCK; i++)
            bounds[i] = gm_noise_bound(&noise, (list->groups + first)[i]);
        for (uint32_t i = 0; i < BLOCK && first + i < list->count; i++) {
            const uint32_t group = list->groups[first + i];
            prefetch_ahead(row, list, first + i, LOOKAHEAD);
            const uint32_t candidates =
                scores_above(group_address(row, group), row.type, allowed ? allowed[group] : UINT32_MAX,
                             noise.inverse_temperature, bounds[i], best.score);
            if (candidates)
                best = challenge(best, row, group, candidates, &noise);
        }
    }
    return best;
}

SPECIALISED int32_t search_typed(gm_logit_row row, const uint32_t *allowed, const gm_noise *noise) {
    const uint32_t whole = row.width / GROUP;
    leader best = {-1, gm_minus_infinity_bits(row.type), -INFINITY};
    group_list list;
    for (uint32_t first = 0; first < whole; first += CHUNK) {
        list_groups(row, allowed, 0, first, &list);
        best = noise ? search_scores(best, row, allowed, &list, *noise)
                     : search_values(best, row, allowed, &list);
    }
    if (tail_elements(row))
        best =
            challenge(best, row, whole, (allowed ? allowed[whole] : UINT32_MAX) & tail_elements(row), noise);
    return best.index;
}

SPECIALISED gm_logit_row as_type(gm_logit_row row, gm_logit_type type) {
    return (gm_logit_row){row.values, row.width, type};
}

static TARGET void apply(gm_logit_row row, const uint32_t *allowed) {
    if (row.type == GM_FLOAT32)
        apply_typed(as_type(row, GM_FLOAT32), allowed);
    else if (row.type == GM_FLOAT16)
        apply_typed(as_type(row, GM_FLOAT16), allowed);
    else
        apply_typed(as_type(row, GM_BFLOAT16), allowed);
}

static TARGET int32_t sample(gm_logit_row row, const uint32_t *allowed, const gm_noise *noise) {
    if (row.type == GM_FLOAT32)
        return search_typed(as_type(row, GM_FLOAT32), allowed, noise);
    if (row.type == GM_FLOAT16)
        return search_typed(as_type(row, GM_FLOAT16), allowed, noise);
    return search_typed(as_type(row, GM_BFLOAT16), allowed, noise);
}

static int32_t argmax(gm_logit_row row, const uint32_t *allowed) {
    return sample(row, allowed, NULL);
}

/* The allowed elements of a group that may exceed `below`. */
static TARGET uint32_t candidates_above(gm_logit_row row, const uint32_t *allowed, uint32_t group,
                                        float below) {
    if (group == row.width / GROUP)
        return allowed[group] & tail_elements(row);
    return allowed[group] ? scores_above(group_address(row, group), row.type, allowed[group], 1, 0, below)
                          : 0;
}

static TARGET void tally(gm_logit_row row, const uint32_t *allowed, const gm_cut *given, gm_tally *sums) {
    const gm_cut cut = *given;
    const float below = nextafterf(cut.low, -INFINITY);
    for (uint32_t group = 0; group * GROUP < row.width; group++) {
        for (uint32_t left = candidates_above(row, allowed, group, below); left; left &= left - 1) {
            const float value = element_at(row, group * GROUP + (uint32_t)__builtin_ctz(left));
            if (gm_cut_holds(&cut, value))
                sums->buckets[gm_cut_bucket(&cut, value)] += gm_cut_weight(&cut, value);
        }
    }
}

static TARGET void keep(gm_logit_row row, const uint32_t *allowed, float least, uint32_t *kept) {
    const float below = nextafterf(least, -INFINITY);
    for (uint32_t group = 0; group * GROUP < row.width; group++) {
        kept[group] = 0;
        for (uint32_t left = candidates_above(row, allowed, group, below); left; left &= left - 1)
            if (element_at(row, group * GROUP + (uint32_t)__builtin_ctz(left)) >= least)
                kept[group] |= left & -left;
    }
}

#endif
