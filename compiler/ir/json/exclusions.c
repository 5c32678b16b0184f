/* A choice is a set of optional keys in which each excludes every other, and none outside it. */
#include "ir/json/exclusions.h"

#include "schema/alternative.h"

enum { FEWEST_KEYS = 4, MOST_CHOICES = 32 };
enum { FEWEST_PAIRS = 11 }; /* threads can track the keys of fewer */

typedef struct pair {
    uint32_t low, high; /* places among the object's keys; equal where the obligation is of another kind */
} pair;

/* Of a key. Its leader is the first of those that it excludes, or itself. */
typedef struct tally {
    uint32_t leader, rivals;
    uint32_t members; /* that it leads; 0 where they are no choice */
} tally;

static pair excluded_pair(const gm_objects *objects, const gm_objects *broken) {
    uint32_t places[2], count = 0;
    for (const gm_key *key = broken->keys; key < broken->keys + broken->key_count; key++) {
        if (key->term != GM_ANYTHING || (key->required && count == 2))
            return (pair){0, 0};
        if (key->required && broken->rule_count == 0)
            places[count++] = (uint32_t)(gm_find_key(objects, key->name) - objects->keys);
    }
    return count == 2 ? (pair){gm_least(places[0], places[1]), gm_most(places[0], places[1])} : (pair){0, 0};
}

static tally *tally_keys(gm_context *context, const gm_objects *objects, const pair *pairs) {
    tally *keys = GM_NEW(context, tally, objects->key_count);
    for (uint32_t i = 0; i < objects->key_count; i++)
        keys[i].leader = i;
    gm_interner seen = {0};
    for (const pair *own = pairs; own < pairs + objects->break_count; own++) {
        bool added = false;
        if (own->low != own->high)
            gm_intern(context, &seen, own, sizeof *own, &added);
        keys[own->low].rivals += added;
        keys[own->high].rivals += added;
        keys[own->high].leader = gm_least(keys[own->high].leader, own->low);
    }
    for (uint32_t i = 0; i < objects->key_count; i++)
        keys[keys[i].leader].members++;
    for (uint32_t i = 0; i < objects->key_count; i++)
        if (objects->keys[i].required || keys[i].rivals + 1 != keys[keys[i].leader].members)
            keys[keys[i].leader].members = 0;
    for (const pair *own = pairs; own < pairs + objects->break_count; own++)
        if (keys[own->low].leader != keys[own->high].leader)
            keys[keys[own->low].leader].members = keys[keys[own->high].leader].members = 0;
    return keys;
}

static const gm_objects *name_members(gm_context *context, const gm_objects *objects, const tally *keys,
                                      uint32_t leader) {
    gm_key *members = GM_NEW(context, gm_key, keys[leader].members);
    uint32_t count = 0;
    for (uint32_t i = leader; i < objects->key_count; i++)
        if (keys[i].leader == leader)
            members[count++] = (gm_key){objects->keys[i].name, GM_ANYTHING, true, GM_MENTIONED};
    return gm_duplicate(context, &(gm_objects){.keys = members, .key_count = count}, 1, sizeof(gm_objects));
}

gm_exclusions gm_find_exclusions(gm_context *context, const gm_objects *objects) {
    if (objects->break_count < FEWEST_PAIRS || objects->key_count < FEWEST_KEYS)
        return gm_no_exclusions(objects);
    pair *pairs = GM_NEW(context, pair, objects->break_count);
    gm_spend(context, 8 * (uint64_t)objects->break_count + objects->key_count);
    for (uint32_t i = 0; i < objects->break_count; i++)
        pairs[i] = excluded_pair(objects, objects->breaks[i]);
    const tally *keys = tally_keys(context, objects, pairs);
    uint64_t *choices = GM_NEW(context, uint64_t, objects->key_count);
    const gm_objects **breaks = GM_NEW(context, const gm_objects *, objects->break_count);
    uint32_t count = 0;
    for (uint32_t i = 0; i < objects->key_count; i++) {
        choices[i] = choices[keys[i].leader];
        if (keys[i].members >= FEWEST_KEYS && count < MOST_CHOICES) {
            choices[i] = 1ULL << count;
            breaks[count++] = name_members(context, objects, keys, i);
        }
    }
    if (count == 0)
        return gm_no_exclusions(objects);
    gm_objects *tied = gm_duplicate(context, objects, 1, sizeof *objects);
    tied->breaks = breaks;
    tied->break_count = count;
    for (uint32_t i = 0; i < objects->break_count; i++)
        if (pairs[i].low == pairs[i].high || !choices[pairs[i].low])
            breaks[tied->break_count++] = objects->breaks[i];
    gm_objects *rest = gm_duplicate(context, tied, 1, sizeof *tied);
    rest->breaks += count;
    rest->break_count -= count;
    return (gm_exclusions){rest, tied, choices, count};
}
