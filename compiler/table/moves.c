/* Two texts with equal moves leave equal cursors, from any state of the family and whatever lies beneath it,
 * since an effect holds all that a step does but for the state that it reaches. */
#include "table/moves.h"

#include "base/compare.h"
#include "core/step.h"

#include <stdlib.h>
#include <string.h>

enum { LARGE_FRONT = 64, MOST_SLACK = 4, MOST_FALLS = 8 };

typedef enum effect_kind {
    ADDS,  /* `amount` to the counter, which must be at most `detail` */
    SETS,  /* likewise, but puts it in the counter's place */
    TAKES, /* an edge to the target `detail`, which acts or is gated; `amount` is the edge's counter */
    READS  /* a byte like `amount` in the follow set `detail`, which is not one plain state */
} effect_kind;

typedef struct effect {
    uint32_t kind, amount, detail;
    uint32_t hashed; /* bytes read in hashed states, and TESTED for each that had a test */
} effect;

enum {
    TESTED = 1 << 16,
    RANKED = 1 << 30 /* in place of a count, where the bytes leave the hash as it is */
};
enum { BLIND = 4 };       /* in the key of a front, beside `due` */
enum { PLAIN_RESET = 0 }; /* the commonest effect's number */

static uint32_t number_effect(gm_moves *moves, effect own) {
    if (own.kind == SETS && own.amount == 0 && own.detail == GM_UNBOUNDED && own.hashed == 0)
        return PLAIN_RESET;
    return gm_intern(moves->analysis->context, &moves->effects, &own, sizeof own, NULL);
}

/* NULL where the member's edges don't tell what a byte does. */
static const gm_state *plain_state(const gm_analysis *analysis, gm_target member, uint32_t falls,
                                   bool blind) {
    if ((member & GM_SEVERAL) || falls == MOST_FALLS)
        return NULL;
    const gm_state *state = &analysis->automaton.states[member];
    return state->flags & ((blind ? 0 : GM_STATE_HASHED) | GM_STATE_SPACE) ? NULL : state;
}

/* Marks the bytes at which the member begins to act in another way, and returns its `reach`. */
static uint64_t add_cuts(gm_analysis *analysis, gm_follow_set member, bool blind, bool *cuts) {
    uint64_t reach = 0;
    gm_target target = member;
    uint32_t falls = 0;
    for (const gm_state *state; target != GM_DEAD && (state = plain_state(analysis, target, falls, blind));
         falls++) {
        const gm_edge *edge = analysis->automaton.edges + state->first_edge;
        for (const gm_edge *end = edge + state->edge_count; edge < end; edge++) {
            cuts[edge->low] = cuts[edge->high + 1] = true;
            reach |= (2ULL << edge->high / 4) - (1ULL << edge->low / 4);
        }
        target = state->otherwise;
    }
    if (target == GM_DEAD)
        return reach;
    const uint8_t *likes = gm_follow_set_likes(analysis, member);
    for (uint32_t byte = 1; byte < 256; byte++)
        cuts[byte] |= likes[byte] != likes[byte - 1];
    return UINT64_MAX;
}

/* The key is moves->targets, which holds `due` with BLIND, and then the members. */
static uint32_t number_front(gm_moves *moves) {
    gm_context *context = moves->analysis->context;
    bool added = false;
    const uint32_t number = gm_intern(context, &moves->front_keys, moves->targets.items,
                                      moves->targets.count * sizeof(uint32_t), &added);
    if (!added)
        return number;
    const uint32_t *key = moves->front_keys.entries.items[number].key;
    gm_front *front = GM_NEW(context, gm_front, 1);
    *front = (gm_front){.members = key + 1,
                        .count = moves->targets.count - 1,
                        .due = key[0] % BLIND,
                        .blind = key[0] >= BLIND};
    bool cuts[257] = {[0] = true, [0x80] = true, [0xC0] = true, [0xE0] = true, [0xF0] = true};
    gm_spend(context, 100 + 2 * (uint64_t)front->count);
    front->reach = GM_NEW(context, uint64_t, front->count);
    for (uint32_t i = 0; i < front->count; i++)
        front->reach[i] = add_cuts(moves->analysis, front->members[i], front->blind, cuts);
    for (uint32_t byte = 0; byte < 256; byte++)
        front->run_of[byte] = (uint8_t)((front->run_count += cuts[byte]) - 1);
    front->passages = GM_NEW(context, gm_passage, front->run_count);
    for (uint32_t run = 0; run < front->run_count; run++)
        front->passages[run].move = GM_NO_MOVE;
    GM_PUSH(context, moves->fronts, front);
    return number;
}

static bool may_be_hashed(const gm_analysis *analysis, gm_follow_set states) {
    return (states & GM_SEVERAL) || (analysis->automaton.states[states].flags & GM_STATE_HASHED);
}

/* Whether a byte between them leaves the hash as it is, or ends the text. */
static bool is_ranked(const gm_analysis *analysis, uint32_t from, gm_follow_set to) {
    const gm_state *states = analysis->automaton.states;
    return (states[from].flags & GM_STATE_RANKED) &&
           ((to & GM_SEVERAL) || (states[to].flags & GM_STATE_HASHING) != GM_STATE_HASHED);
}

static const gm_action *action_at(const gm_analysis *analysis, gm_target target) {
    static const gm_action none = {.op = GM_OP_KINDS};
    return target & GM_ACTION ? &analysis->automaton.actions[target & ~GM_ACTION] : &none;
}

/* No probe gets past such a test, so a row has its tokens among its guards and checked ones. */
static bool asks_if_new(const gm_analysis *analysis, effect own) {
    const uint32_t op = own.kind == TAKES && own.hashed ? action_at(analysis, own.detail)->op : GM_OP_KINDS;
    return op == GM_OP_IF_RECORDED || op == GM_OP_IF_KEY_SEEN;
}

/* Returns where the byte leads, and sets its effect unless that is nowhere. */
static gm_follow_set step(gm_analysis *analysis, gm_follow_set member, uint32_t byte, bool blind,
                          effect *own) {
    gm_target target = member;
    const gm_edge *edge = NULL;
    uint32_t hashing = 0;
    for (uint32_t falls = 0; !edge && target != GM_DEAD; falls++) {
        const gm_state *state = plain_state(analysis, target, falls, blind);
        if (!state && gm_follow_set_keeps(analysis, member, byte)) {
            *own = (effect){SETS, 0, GM_UNBOUNDED, 0};
            return member;
        }
        if (!state) {
            *own = (effect){READS, gm_follow_set_likes(analysis, member)[byte], member, 0};
            return gm_follow_set_step(analysis, member, byte);
        }
        edge = gm_find_edge(&analysis->automaton, state, byte);
        target = edge ? edge->target : state->otherwise;
        hashing = state->flags & GM_STATE_HASHING;
    }
    uint32_t hashed = (hashing & GM_STATE_HASHED) != 0;
    /* In a key's tail each byte has a test of its own, but those tokens too are the row's to settle. */
    const gm_action *test = action_at(analysis, target);
    if (hashed && test->op == GM_OP_IF_KEY_TAKEN && test->next == GM_DEAD) {
        target = test->other;
        hashed += TESTED;
    }
    if (target == GM_DEAD)
        return GM_DEAD;
    const gm_state *next = target & GM_ACTION ? NULL : &analysis->automaton.states[target];
    if (!next || (next->flags & GM_STATE_GATED) || next->height != 0 ||
        (hashed && (next->flags & GM_STATE_HASHING) != hashing)) {
        *own = (effect){TAKES, edge->counter, target, hashed};
        return gm_follow_set_of(analysis, target);
    }
    hashed = hashing == GM_STATE_HASHING ? hashed - 1 + RANKED : hashed;
    const uint32_t amount = edge->counter == GM_COUNTER_INCREMENT;
    const bool sets = edge->counter == GM_COUNTER_RESET;
    *own = (effect){sets ? SETS : ADDS, amount,
                    sets || next->limit == GM_UNBOUNDED ? GM_UNBOUNDED : next->limit - amount, hashed};
    return next->limit < amount ? GM_DEAD : target;
}

/* Makes moves->targets the key of the front that the arrows lead to. */
static void list_targets(gm_moves *moves, uint32_t due) {
    GM_RESERVE(moves->analysis->context, moves->targets, (size_t)moves->found.count + 1);
    uint32_t *members = moves->targets.items + 1;
    uint32_t count = 0;
    bool sorted = true;
    for (uint32_t i = 0; i < moves->found.count; i++) {
        const gm_follow_set target = moves->found.items[i].to;
        uint32_t *place = &moves->place_of[target & GM_SEVERAL ? GM_DEAD : target];
        if (*place < count && members[*place] == target)
            continue;
        sorted &= count == 0 || members[count - 1] < target;
        *place = count;
        members[count++] = target;
    }
    if (!sorted)
        qsort(members, count, sizeof *members, gm_compare_u32);
    uint32_t kept = 0;
    for (uint32_t i = 0; i < count; i++)
        if (kept == 0 || members[kept - 1] != members[i])
            members[kept++] = members[i];
    moves->targets.items[0] = due;
    moves->targets.count = kept + 1;
}

static bool holds_all(const gm_front *front, const uint32_t *members, uint32_t count) {
    uint32_t found = 0;
    for (uint32_t i = 0; i < front->count && found < count && front->members[i] <= members[found]; i++)
        found += front->members[i] == members[found];
    return found == count;
}

/* Along a counted repeat each character leaves one state fewer. A somewhat larger front that is already known
   serves as well, and saves making one for each length. The family's own is too blunt. */
static uint32_t front_of_targets(gm_moves *moves) {
    const uint32_t count = moves->targets.count - 1;
    const bool may_widen = count >= LARGE_FRONT && moves->targets.items[0] % BLIND == 0;
    for (uint32_t number = GM_FRONT_EMPTY + 2; may_widen && number < moves->fronts.count; number++) {
        const gm_front *front = moves->fronts.items[number];
        gm_spend(moves->analysis->context, 1);
        if (front->due == 0 && front->blind == (moves->targets.items[0] == BLIND) && front->count >= count &&
            front->count / MOST_SLACK <= count && holds_all(front, moves->targets.items + 1, count))
            return number;
    }
    return number_front(moves);
}

static uint32_t number_move(gm_moves *moves) {
    return gm_intern(moves->analysis->context, &moves->arrows, moves->found.items,
                     moves->found.count * sizeof(gm_arrow), NULL);
}

static gm_passage find_passage(gm_moves *moves, const gm_front *front, uint32_t byte) {
    gm_context *context = moves->analysis->context;
    GM_RESERVE(context, moves->found, front->count);
    moves->found.count = 0;
    effect last = {SETS, 0, GM_UNBOUNDED, 0};
    bool blind = front->blind;
    bool needed = false;
    uint32_t number = PLAIN_RESET;
    for (uint32_t i = 0; i < front->count; i++) {
        if (!(front->reach[i] >> byte / 4 & 1U))
            continue;
        effect own = {0};
        const gm_follow_set target = step(moves->analysis, front->members[i], byte, front->blind, &own);
        if (target == GM_DEAD)
            continue;
        needed |= !asks_if_new(moves->analysis, own);
        moves->skips_bytes |=
            own.hashed != 0 && own.hashed != RANKED && !is_ranked(moves->analysis, front->members[i], target);
        blind = blind && (own.hashed != 0 || !may_be_hashed(moves->analysis, target));
        if (memcmp(&own, &last, sizeof own) != 0)
            number = number_effect(moves, last = own);
        moves->found.items[moves->found.count++] = (gm_arrow){i, target, number};
    }
    gm_spend(context, 20 + front->count / 2 + moves->found.count);
    if (!needed)
        return (gm_passage){GM_MOVE_DEAD, GM_FRONT_EMPTY};
    const uint32_t due = gm_is_continuation(byte) ? front->due - (front->due != 0) : gm_sequel_of(byte).count;
    list_targets(moves, due + (blind ? BLIND : 0));
    const uint32_t after = front_of_targets(moves);
    const gm_front *next = moves->fronts.items[after];
    for (uint32_t i = 0; i < next->count && !(next->members[i] & GM_SEVERAL); i++)
        moves->place_of[next->members[i]] = i;
    for (gm_arrow *arrow = moves->found.items; arrow < moves->found.items + moves->found.count; arrow++)
        arrow->to = arrow->to & GM_SEVERAL
                        ? (uint32_t)((const uint32_t *)bsearch(&arrow->to, next->members, next->count,
                                                               sizeof arrow->to, gm_compare_u32) -
                                     next->members)
                        : moves->place_of[arrow->to];
    return (gm_passage){number_move(moves), after};
}

gm_passage gm_moves_pass(gm_moves *moves, uint32_t front, uint32_t byte) {
    const gm_front *own = moves->fronts.items[front];
    gm_passage *passage = &own->passages[own->run_of[byte]];
    if (passage->move == GM_NO_MOVE)
        *passage = find_passage(moves, own, byte);
    return *passage;
}

/* Returns the effect's number, GM_NO_MOVE where they don't add up, or that less one where they always fail.
 */
static uint32_t join_effects(gm_moves *moves, uint32_t first, uint32_t second) {
    effect sum = *(const effect *)moves->effects.entries.items[first].key;
    const effect later = *(const effect *)moves->effects.entries.items[second].key;
    if (sum.kind > SETS || later.kind > SETS)
        return GM_NO_MOVE;
    if (sum.amount > later.detail)
        return GM_NO_MOVE - 1;
    if (sum.kind == ADDS && later.detail != GM_UNBOUNDED && later.detail - sum.amount < sum.detail)
        sum.detail = later.detail - sum.amount;
    sum.amount = later.kind == SETS ? later.amount : sum.amount + later.amount;
    sum.hashed = (sum.hashed & ~(uint32_t)RANKED) + later.hashed;
    sum.kind = later.kind == SETS ? SETS : sum.kind;
    return number_effect(moves, sum);
}

static uint32_t find_join(gm_moves *moves, uint32_t first, uint32_t second) {
    gm_context *context = moves->analysis->context;
    const gm_arrow *arrow = moves->arrows.entries.items[first].key;
    const gm_arrow *later = moves->arrows.entries.items[second].key;
    const uint32_t count = gm_arrow_count(moves, first);
    const uint32_t later_count = gm_arrow_count(moves, second);
    const uint32_t places = later[later_count - 1].from + 1;
    gm_spend(context, 10 + (count + places) / 2);
    GM_RESERVE(context, moves->places, places);
    GM_RESERVE(context, moves->found, count);
    memset(moves->places.items, 0, places * sizeof *moves->places.items);
    for (uint32_t i = 0; i < later_count; i++)
        moves->places.items[later[i].from] = i + 1;
    moves->found.count = 0;
    for (const gm_arrow *end = arrow + count; arrow < end; arrow++) {
        if (arrow->to >= places || moves->places.items[arrow->to] == 0)
            continue;
        const gm_arrow *next = &later[moves->places.items[arrow->to] - 1];
        const uint32_t sum = arrow->effect == PLAIN_RESET && next->effect == PLAIN_RESET
                                 ? PLAIN_RESET
                                 : join_effects(moves, arrow->effect, next->effect);
        if (sum == GM_NO_MOVE)
            return GM_NO_MOVE;
        if (sum != GM_NO_MOVE - 1)
            moves->found.items[moves->found.count++] = (gm_arrow){arrow->from, next->to, sum};
    }
    return number_move(moves);
}

uint32_t gm_moves_join(gm_moves *moves, uint32_t first, uint32_t second) {
    gm_context *context = moves->analysis->context;
    const uint32_t pair[] = {first, second};
    bool added = false;
    const uint32_t number = gm_intern(context, &moves->pairs, pair, sizeof pair, &added);
    if (added)
        GM_PUSH(context, moves->joined, find_join(moves, first, second));
    return moves->joined.items[number];
}

uint32_t gm_moves_start(gm_moves *moves, gm_analysis *analysis, const uint32_t *states, uint32_t count,
                        bool blind) {
    gm_context *context = analysis->context;
    *moves = (gm_moves){.analysis = analysis,
                        .place_of = GM_NEW(context, uint32_t, analysis->machine->states.count)};
    gm_spend(context, analysis->machine->states.count / 8);
    gm_intern(context, &moves->effects, &(effect){SETS, 0, GM_UNBOUNDED, 0}, sizeof(effect), NULL);
    number_move(moves);
    GM_PUSH(context, moves->targets, 0);
    number_front(moves);
    moves->targets.items[0] = blind ? BLIND : 0;
    for (uint32_t i = 0; i < count; i++)
        GM_PUSH(context, moves->targets, states[i]);
    const uint32_t front = number_front(moves);
    /* These have the largest fronts, which others may then use. */
    for (uint32_t byte = 0; byte < 0x80; byte++)
        gm_moves_pass(moves, front, byte);
    return front;
}
