/* In schema order, an obligation is pending from the first key that it names to the last, and threads
 * multiply with those that are pending at once. Obligations that never are can share a bit. */
#include "ir/json/ties.h"

#include "schema/alternative.h"

typedef struct span {
    uint32_t first, last;
} span;

static bool is_tested(const gm_key *key) {
    return key->required || key->term != GM_ANYTHING;
}

gm_ties gm_find_ties(gm_context *context, const gm_objects *objects, const gm_key *keys, uint32_t key_count,
                     uint64_t open) {
    const gm_ties ties = {context, GM_NEW(context, gm_tie, objects->break_count),
                          GM_NEW(context, gm_tie, key_count), objects->break_count, key_count};
    uint32_t *places = GM_NEW(context, uint32_t, key_count);
    for (uint32_t place = 0; place < key_count; place++)
        places[gm_find_key(objects, keys[place].name) - objects->keys] = place;
    for (uint32_t i = 0; i < objects->break_count; i++) {
        const gm_objects *broken = objects->breaks[i];
        if (broken->rule_count > 0 || (i < GM_MAX_OBLIGATIONS && !(open >> i & 1U)))
            continue;
        gm_spend(context, 4 * (uint64_t)broken->key_count);
        for (const gm_key *key = broken->keys; key < broken->keys + broken->key_count; key++) {
            if (!is_tested(key))
                continue;
            const uint32_t place = places[gm_find_key(objects, key->name) - objects->keys];
            GM_PUSH(context, ties.keys_of[i], place);
            GM_PUSH(context, ties.obligations_of[place], i);
        }
    }
    return ties;
}

static span span_of(const gm_tie *keys) {
    span found = {UINT32_MAX, 0};
    for (uint32_t i = 0; i < keys->count; i++)
        found = (span){gm_least(found.first, keys->items[i]), gm_most(found.last, keys->items[i])};
    return found;
}

uint32_t gm_most_pending(const gm_ties *ties) {
    int32_t *obligations = GM_NEW(ties->context, int32_t, ties->key_count); /* the change after each key */
    int32_t *keys = GM_NEW(ties->context, int32_t, ties->key_count);
    uint32_t *needed_until = GM_NEW(ties->context, uint32_t, ties->key_count);
    for (const gm_tie *tie = ties->keys_of; tie < ties->keys_of + ties->obligation_count; tie++) {
        if (tie->count == 0)
            continue;
        const span pending = span_of(tie);
        obligations[pending.first]++;
        obligations[pending.last]--;
        for (uint32_t i = 0; i < tie->count; i++)
            needed_until[tie->items[i]] = gm_most(needed_until[tie->items[i]], pending.last);
    }
    uint32_t most = 0;
    for (uint32_t place = 0, obligation_count = 0, key_count = 0; place < ties->key_count; place++) {
        keys[place]++;
        keys[gm_most(place, needed_until[place])]--;
        obligation_count += (uint32_t)obligations[place];
        key_count += (uint32_t)keys[place];
        most = gm_most(most, gm_least(obligation_count, key_count));
    }
    return most;
}

uint32_t *gm_gather_tied_keys(const gm_ties *ties) {
    uint32_t *order = GM_NEW(ties->context, uint32_t, ties->key_count);
    bool *placed = GM_NEW(ties->context, bool, ties->key_count);
    for (uint32_t seed = 0, next = 0, count = 0; seed < ties->key_count; seed++) {
        if (!placed[seed])
            order[count++] = seed;
        for (placed[seed] = true; next < count; next++) {
            const gm_tie *obligations = &ties->obligations_of[order[next]];
            for (uint32_t i = 0; i < obligations->count; i++) {
                const gm_tie *keys = &ties->keys_of[obligations->items[i]];
                gm_spend(ties->context, keys->count);
                for (const uint32_t *key = keys->items; key < keys->items + keys->count; key++) {
                    if (!placed[*key])
                        order[count++] = *key;
                    placed[*key] = true;
                }
            }
        }
    }
    return order;
}

bool gm_share_bits(const gm_ties *ties, uint32_t *bits, uint64_t *opens) {
    uint64_t taken = 0;
    uint64_t *freed = GM_NEW(ties->context, uint64_t, ties->key_count);
    for (uint32_t i = 0; i < ties->obligation_count; i++) {
        if (ties->keys_of[i].count > 0)
            continue;
        if (taken == UINT64_MAX)
            return false;
        bits[i] = (uint32_t)__builtin_ctzll(~taken);
        taken |= 1ULL << bits[i];
    }
    for (uint32_t place = 0; place < ties->key_count; place++) {
        const gm_tie *obligations = &ties->obligations_of[place];
        for (const uint32_t *i = obligations->items; i < obligations->items + obligations->count; i++) {
            gm_spend(ties->context, ties->keys_of[*i].count);
            const span pending = span_of(&ties->keys_of[*i]);
            if (pending.first != place)
                continue;
            if (taken == UINT64_MAX)
                return false;
            bits[*i] = (uint32_t)__builtin_ctzll(~taken);
            taken |= 1ULL << bits[*i];
            opens[place] |= 1ULL << bits[*i];
            freed[pending.last] |= 1ULL << bits[*i];
        }
        taken &= ~freed[place];
    }
    return true;
}
