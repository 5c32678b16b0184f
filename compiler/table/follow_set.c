/* A lazy subset construction that forgets the stack. It picks out the few tokens that may go on after a
 * test or a RETURN, so that only those are walked at run time.
 *
 * Sets nest, so joining costs the same whatever their size. Set 0 stands for RETURN: it holds every state
 * that a return may reach, by `otherwise` too, so stepping it reads only their own edges and can't loop. */
#include "automata/builder.h"
#include "base/compare.h"
#include "core/step.h"
#include "table/analysis.h"

#include <stdlib.h>
#include <string.h>

static gm_follow_set add_set(gm_analysis *analysis, const gm_follow_set *members, uint32_t count) {
    bool added = false;
    const uint32_t set =
        gm_intern(analysis->context, &analysis->members, members, count * sizeof *members, &added);
    if (added)
        GM_PUSH(analysis->context, analysis->sets, (gm_follow_union){0});
    return GM_SEVERAL | set;
}

static uint32_t node_of(const gm_analysis *analysis, gm_follow_set set) {
    return analysis->sets.items[set & ~GM_SEVERAL].node;
}

/* Without its node, a lexicon's reader would seem to take nearly every token. No other key repeats a state.
 */
static gm_follow_set reader_at(gm_analysis *analysis, uint32_t reader, uint32_t node) {
    const gm_follow_set set = add_set(analysis, (gm_follow_set[]){reader, reader, node}, 3);
    analysis->sets.items[set & ~GM_SEVERAL].node = node;
    return set;
}

static void push(gm_analysis *analysis, uint32_t base, gm_follow_set follow_set) {
    if (follow_set != GM_DEAD &&
        (analysis->stack.count == base || analysis->stack.items[analysis->stack.count - 1] != follow_set))
        GM_PUSH(analysis->context, analysis->stack, follow_set);
}

static const gm_follow_set *members_of(const gm_analysis *analysis, gm_follow_set set, uint32_t *count) {
    const gm_interned *entry = &analysis->members.entries.items[set & ~GM_SEVERAL];
    *count = node_of(analysis, set) ? 1 : entry->bytes / sizeof(gm_follow_set);
    return entry->key;
}

/* Pushes a set's members in its place, so that equal sets of states get one number. */
static void push_members(gm_analysis *analysis, uint32_t base, gm_follow_set follow_set) {
    uint32_t count = 1;
    const gm_follow_set *members = (follow_set & GM_SEVERAL) && follow_set != GM_RETURNED &&
                                           analysis->machine->site_scopes.count &&
                                           !node_of(analysis, follow_set)
                                       ? members_of(analysis, follow_set, &count)
                                       : &follow_set;
    gm_spend(analysis->context, count - 1);
    for (uint32_t i = 0; i < count; i++)
        push(analysis, base, members[i]);
}

/* Pops what was pushed since `base`, as one follow set. */
static gm_follow_set pop_joined(gm_analysis *analysis, uint32_t base) {
    const uint32_t pushed = analysis->stack.count - base;
    analysis->stack.count = base;
    if (pushed == 0)
        return GM_DEAD;
    gm_follow_set *members = analysis->stack.items + base;
    qsort(members, pushed, sizeof *members, gm_compare_u32);
    uint32_t count = 1;
    for (uint32_t i = 1; i < pushed; i++)
        if (members[i] != members[count - 1])
            members[count++] = members[i];
    /* The dead state, which no other set holds, keeps set 0 apart from them. */
    return count == 1 ? members[0] : add_set(analysis, members, count);
}

gm_follow_set gm_follow_set_join(gm_analysis *analysis, gm_follow_set first, gm_follow_set second) {
    const uint32_t base = analysis->stack.count;
    push(analysis, base, first);
    push(analysis, base, second);
    return pop_joined(analysis, base);
}

void gm_follow_set_start(gm_analysis *analysis) {
    const gm_machine *machine = analysis->machine;
    gm_context *context = analysis->context;
    bool *seen = GM_NEW(context, bool, (size_t)machine->states.count + machine->actions.count);
    GM_VECTOR(gm_follow_set) states = {0};
    GM_PUSH(context, analysis->stack, GM_DEAD);
    for (uint32_t i = 0; i < machine->returns.count; i++)
        GM_PUSH(context, analysis->stack, machine->returns.items[i]);
    while (analysis->stack.count) {
        const gm_target target = analysis->stack.items[--analysis->stack.count];
        const uint32_t index = target & ~GM_ACTION;
        bool *mark = &seen[target & GM_ACTION ? machine->states.count + index : index];
        if (*mark)
            continue;
        *mark = true;
        if (target & GM_ACTION) {
            GM_PUSH(context, analysis->stack, machine->actions.items[index].next);
            GM_PUSH(context, analysis->stack, machine->actions.items[index].other);
        } else {
            GM_PUSH(context, states, target);
            GM_PUSH(context, analysis->stack, machine->states.items[index].otherwise);
        }
    }
    add_set(analysis, states.items, states.count);
}

static void list_sites_by_scope(gm_analysis *analysis) {
    const gm_machine *machine = analysis->machine;
    analysis->scope_sites = GM_NEW(analysis->context, uint64_t, machine->site_scopes.count);
    for (uint32_t site = 0; site < machine->site_scopes.count; site++)
        analysis->scope_sites[site] = (uint64_t)machine->site_scopes.items[site] << 32 | site;
    gm_sort_unique(analysis->context, analysis->scope_sites, machine->site_scopes.count);
}

/* The states after a POP that names its scope, and the RETURN that follows it. */
static gm_follow_set resolve_pop(gm_analysis *analysis, gm_target pop) {
    const gm_automaton *automaton = &analysis->automaton;
    const uint32_t base = analysis->stack.count, site_count = analysis->machine->site_scopes.count;
    if (!analysis->scope_sites)
        list_sites_by_scope(analysis);
    gm_interner met = {0};
    gm_intern(analysis->context, &met, &pop, sizeof pop, NULL);
    for (uint32_t i = 0; i < met.entries.count; i++) {
        const gm_target target = *(const gm_target *)met.entries.items[i].key;
        const gm_action *action = target & GM_ACTION ? &automaton->actions[target & ~GM_ACTION] : NULL;
        gm_spend(analysis->context, 4);
        if (!action || action->op == GM_OP_RETURN) {
            push(analysis, base, action ? GM_RETURNED : target);
        } else if (action->op != GM_OP_POP || action->argument == 0) {
            gm_intern(analysis->context, &met, &action->next, sizeof target, NULL);
            gm_intern(analysis->context, &met, &action->other, sizeof target, NULL);
        } else {
            const uint32_t result = automaton->actions[action->next & ~GM_ACTION].argument;
            for (uint32_t j =
                     gm_lower_bound(analysis->scope_sites, site_count, (uint64_t)action->argument << 32);
                 j < site_count && analysis->scope_sites[j] >> 32 == action->argument; j++) {
                const gm_site *site = &automaton->sites[(uint32_t)analysis->scope_sites[j]];
                gm_spend(analysis->context, 1);
                if (result < site->return_count && automaton->returns[site->first_return + result] != GM_DEAD)
                    gm_intern(analysis->context, &met, &automaton->returns[site->first_return + result],
                              sizeof target, NULL);
            }
        }
    }
    return pop_joined(analysis, base);
}

static gm_follow_set resolve(gm_analysis *analysis, gm_target target, uint32_t hops) {
    if (!(target & GM_ACTION))
        return target;
    gm_follow_set *known = &analysis->resolutions[target & ~GM_ACTION];
    const gm_action *action = &analysis->automaton.actions[target & ~GM_ACTION];
    if (hops > GM_MAX_HOPS)
        return GM_DEAD;
    if (*known == 0 && action->op == GM_OP_POP && action->argument != 0)
        *known = resolve_pop(analysis, target) + 1;
    if (*known == 0 && action->op == GM_OP_RESET_COUNTER && action->argument != 0 &&
        action->argument < analysis->automaton.lexicon_count)
        *known = reader_at(analysis, action->next, action->argument) + 1;
    if (*known == 0) {
        gm_follow_set follow_set =
            action->op == GM_OP_RETURN ? GM_RETURNED : resolve(analysis, action->next, hops + 1);
        if (gm_is_test(action->op))
            follow_set = gm_follow_set_join(analysis, follow_set, resolve(analysis, action->other, hops + 1));
        *known = follow_set + 1;
    }
    return *known - 1;
}

gm_follow_set gm_follow_set_of(gm_analysis *analysis, gm_target target) {
    return resolve(analysis, target, 0);
}

static gm_follow_set step_state(gm_analysis *analysis, uint32_t state, uint32_t byte, bool chains) {
    const gm_state *own = &analysis->automaton.states[state];
    if ((own->flags & GM_STATE_SPACE) && gm_is_space(byte))
        return state;
    const gm_edge *edge = gm_find_edge(&analysis->automaton, own, byte);
    if (edge)
        return gm_follow_set_of(analysis, edge->target);
    return chains ? gm_follow_set_step(analysis, gm_follow_set_of(analysis, own->otherwise), byte) : GM_DEAD;
}

static gm_follow_set step_reader(gm_analysis *analysis, uint32_t reader, uint32_t node, uint32_t byte) {
    const gm_automaton *automaton = &analysis->automaton;
    const gm_edge *edge = gm_find_edge(automaton, &automaton->states[reader], byte);
    if (!edge)
        return automaton->lexicon[node].bytes == 0 ? step_state(analysis, reader, byte, true) : GM_DEAD;
    return gm_lexicon_follow(automaton, &node, byte)
               ? reader_at(analysis, gm_follow_set_of(analysis, edge->target), node)
               : GM_DEAD;
}

/* Where the step is remembered. Most sets meet a few bytes alone, so the places come in pages. */
static inline gm_follow_set *step_of(gm_analysis *analysis, gm_follow_set set, uint32_t byte) {
    gm_follow_set **page = &analysis->sets.items[set & ~GM_SEVERAL].next[byte / GM_STEPS_IN_PAGE];
    if (!*page)
        *page = GM_NEW(analysis->context, gm_follow_set, GM_STEPS_IN_PAGE);
    return *page + byte % GM_STEPS_IN_PAGE;
}

gm_follow_set gm_follow_set_step(gm_analysis *analysis, gm_follow_set follow_set, uint32_t byte) {
    if (!(follow_set & GM_SEVERAL))
        return follow_set == GM_DEAD ? GM_DEAD : step_state(analysis, follow_set, byte, true);
    uint32_t count = 0;
    if (node_of(analysis, follow_set))
        return step_reader(analysis, *members_of(analysis, follow_set, &count), node_of(analysis, follow_set),
                           byte);
    const gm_follow_set known = *step_of(analysis, follow_set, byte);
    if (known != 0)
        return known - 1;
    const gm_follow_set *members = members_of(analysis, follow_set, &count);
    const uint32_t base = analysis->stack.count;
    gm_spend(analysis->context, 2 * (uint64_t)count);
    for (uint32_t i = 0; i < count; i++)
        push_members(analysis, base,
                     follow_set == GM_RETURNED ? step_state(analysis, members[i], byte, false)
                                               : gm_follow_set_step(analysis, members[i], byte));
    const gm_follow_set next = pop_joined(analysis, base);
    *step_of(analysis, follow_set, byte) = next + 1;
    return next;
}

bool gm_follow_set_keeps(gm_analysis *analysis, gm_follow_set follow_set, uint32_t byte) {
    if (!(follow_set & GM_SEVERAL) || gm_follow_set_step(analysis, follow_set, byte) != follow_set)
        return false;
    uint32_t count = 0;
    const gm_follow_set *members = members_of(analysis, follow_set, &count);
    gm_spend(analysis->context, count);
    for (uint32_t i = 0; i < count; i++) {
        const gm_state *state = members[i] & GM_SEVERAL ? NULL : &analysis->automaton.states[members[i]];
        const gm_edge *edge = state ? gm_find_edge(&analysis->automaton, state, byte) : NULL;
        if (!edge || edge->target != members[i] || edge->counter != GM_COUNTER_RESET ||
            state->limit != GM_UNBOUNDED || (state->flags & ~(GM_STATE_ACCEPTS | GM_STATE_TOKEN_EDGES)))
            return false;
    }
    return true;
}

gm_byte_set gm_follow_set_live(gm_analysis *analysis, gm_follow_set follow_set) {
    if (!(follow_set & GM_SEVERAL))
        return gm_facts_of(analysis, follow_set)->live;
    const uint32_t set = follow_set & ~GM_SEVERAL;
    if (!analysis->sets.items[set].live_known) {
        uint32_t count = 0;
        const gm_follow_set *members = members_of(analysis, follow_set, &count);
        gm_byte_set live = {{0}};
        gm_spend(analysis->context, count);
        for (uint32_t i = 0; i < count; i++) {
            const gm_byte_set more = follow_set == GM_RETURNED ? gm_own_bytes(analysis, members[i])
                                                               : gm_follow_set_live(analysis, members[i]);
            gm_join_bytes(&live, &more);
        }
        analysis->sets.items[set].live = live;
        analysis->sets.items[set].live_known = true;
    }
    return analysis->sets.items[set].live;
}

gm_byte_set gm_chained_bytes(gm_analysis *analysis, uint32_t state) {
    return gm_follow_set_live(analysis,
                              gm_follow_set_of(analysis, analysis->automaton.states[state].otherwise));
}

/* Parts the bytes that are alike so far, but differ in their keys. */
static void refine(gm_analysis *analysis, uint8_t *likes, const uint64_t *keys) {
    enum { SLOT_BITS = 9 };
    uint16_t firsts[1 << SLOT_BITS] = {0}; /* a hash table of each part's first byte, plus one */
    uint8_t before[256];
    memcpy(before, likes, sizeof before);
    gm_spend(analysis->context, 100);
    for (uint32_t byte = 0; byte < 256; byte++) {
        if (byte != 0 && before[byte] == before[byte - 1] && keys[byte] == keys[byte - 1]) {
            likes[byte] = likes[byte - 1];
            continue;
        }
        uint64_t slot = (keys[byte] ^ (uint64_t)before[byte] << 16) * 0x9E3779B97F4A7C15U >> (64 - SLOT_BITS);
        while (firsts[slot] != 0 &&
               (before[firsts[slot] - 1] != before[byte] || keys[firsts[slot] - 1] != keys[byte]))
            slot = (slot + 1) % (1 << SLOT_BITS);
        firsts[slot] = firsts[slot] ? firsts[slot] : (uint16_t)(byte + 1);
        likes[byte] = (uint8_t)(firsts[slot] - 1);
    }
}

/* `later` has the likes of the bytes that no edge takes, or is NULL. */
static void refine_by_state(gm_analysis *analysis, uint8_t *likes, uint32_t state, const uint8_t *later) {
    const gm_state *own = &analysis->automaton.states[state];
    uint64_t keys[256];
    for (uint32_t byte = 0; byte < 256; byte++)
        keys[byte] = later ? later[byte] : 0;
    for (uint32_t i = own->first_edge; i < own->first_edge + own->edge_count; i++) {
        const gm_edge edge = analysis->automaton.edges[i];
        for (uint32_t byte = edge.low; byte <= edge.high; byte++)
            keys[byte] = (uint64_t)edge.target << 32 | (edge.counter + 1U) << 8 |
                         (own->flags & GM_STATE_HASHED ? byte : 0);
    }
    if (own->flags & GM_STATE_SPACE)
        keys['\t'] = keys['\n'] = keys['\r'] = keys[' '] = UINT64_MAX;
    refine(analysis, likes, keys);
}

typedef struct settled_bytes {
    gm_byte_set alone; /* no other byte is like these */
    bool spaces;       /* none but whitespace is like whitespace */
} settled_bytes;

/* Most states that a return leads to take whitespace, a comma and a bracket, and so tell nothing new. */
static void refine_by_own_edges(gm_analysis *analysis, uint8_t *likes, uint32_t state,
                                settled_bytes *settled) {
    const gm_state *own = &analysis->automaton.states[state];
    const gm_edge *edges = analysis->automaton.edges + own->first_edge;
    bool tells = (own->flags & GM_STATE_SPACE) && !settled->spaces;
    for (const gm_edge *edge = edges; edge < edges + own->edge_count; edge++)
        tells |= edge->low != edge->high || !gm_has_byte(&settled->alone, edge->low);
    if (!tells)
        return;
    refine_by_state(analysis, likes, state, NULL);
    settled->spaces |= (own->flags & GM_STATE_SPACE) != 0;
    uint16_t sizes[256] = {0};
    for (uint32_t byte = 0; byte < 256; byte++)
        sizes[likes[byte]]++;
    for (uint32_t byte = 0; byte < 256; byte++)
        settled->alone.words[byte / 64] |= (uint64_t)(sizes[byte] == 1) << byte % 64;
}

static const uint8_t *likes_of_state(gm_analysis *analysis, uint32_t state) {
    if (!analysis->likes)
        analysis->likes = GM_NEW(analysis->context, const uint8_t *, analysis->machine->states.count);
    if (!analysis->likes[state]) {
        uint8_t *likes = GM_NEW(analysis->context, uint8_t, 256);
        const gm_follow_set later = gm_follow_set_of(analysis, analysis->automaton.states[state].otherwise);
        refine_by_state(analysis, likes, state,
                        later == GM_DEAD ? NULL : gm_follow_set_likes(analysis, later));
        analysis->likes[state] = likes;
    }
    return analysis->likes[state];
}

const uint8_t *gm_follow_set_likes(gm_analysis *analysis, gm_follow_set follow_set) {
    if (!(follow_set & GM_SEVERAL))
        return likes_of_state(analysis, follow_set);
    const uint32_t set = follow_set & ~GM_SEVERAL;
    if (analysis->sets.items[set].likes)
        return analysis->sets.items[set].likes;
    uint8_t *likes = GM_NEW(analysis->context, uint8_t, 256);
    uint32_t count = 0;
    const gm_follow_set *members = members_of(analysis, follow_set, &count);
    settled_bytes settled = {0};
    for (uint32_t i = 0; i < count; i++) {
        if (follow_set == GM_RETURNED) {
            refine_by_own_edges(analysis, likes, members[i], &settled);
            continue;
        }
        const uint8_t *own = gm_follow_set_likes(analysis, members[i]);
        if (i == 0 || memcmp(likes, own, 256) == 0) {
            memcpy(likes, own, 256);
            continue;
        }
        uint64_t keys[256];
        for (uint32_t byte = 0; byte < 256; byte++)
            keys[byte] = own[byte];
        refine(analysis, likes, keys);
    }
    return analysis->sets.items[set].likes = likes;
}
