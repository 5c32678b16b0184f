/* Files the tokens that a probe can't settle, since they return from a value or meet a test.
 *
 * Where only a token's last few bytes, those after its anchor, need a walk at run time, it gets a guard: the
 * anchor's state and counter, and those bytes. Many tokens share one, as all that end a string with `",` do.
 * Any other is checked: walked whole at each step. */
#include "table/dependent.h"

#include <string.h>

enum { FEW_GUARDS = 128 }; /* quicker walked at every step than merged once */

uint32_t gm_horizon_of_byte(const gm_classifier *classifier, uint32_t state, uint32_t byte) {
    const gm_state *own = state_at(classifier, state);
    const gm_edge *edge = gm_find_edge(&classifier->analysis->automaton, own, byte);
    if (!edge || edge->counter != GM_COUNTER_RESET || ((own->flags & GM_STATE_SPACE) && gm_is_space(byte)))
        return GM_UNBOUNDED;
    return gm_horizon(classifier->analysis, edge->target);
}

static bool only_asks_if_new(const gm_automaton *automaton, gm_target target, uint32_t *hops) {
    if (!(target & GM_ACTION))
        return !(automaton->states[target].flags & GM_STATE_HASHED);
    const gm_action *action = &automaton->actions[target & ~GM_ACTION];
    return ++*hops <= GM_MAX_HOPS && action->op != GM_OP_IF_KEY_TAKEN && action->op <= GM_OP_RESET_COUNTER &&
           only_asks_if_new(automaton, action->next, hops) &&
           only_asks_if_new(automaton, action->other, hops);
}

bool gm_ends_name(const gm_classifier *classifier, uint32_t state, uint32_t byte) {
    const gm_automaton *automaton = &classifier->analysis->automaton;
    const uint32_t first = state_at(classifier, classifier->state)->flags;
    const uint32_t later = state_at(classifier, state)->flags;
    const gm_edge *edge = gm_find_edge(automaton, state_at(classifier, state), byte);
    return byte == '"' && edge && (first & later & GM_STATE_HASHED) && !((first | later) & GM_STATE_RANKED) &&
           only_asks_if_new(automaton, edge->target, &(uint32_t){0});
}

void gm_merge_guards(gm_classifier *classifier, bool of_branch) {
    gm_analysis *analysis = classifier->analysis;
    if (classifier->guards.count <= FEW_GUARDS || classifier->allowance < 0 || gm_is_hopeless(classifier))
        return;
    for (uint32_t number = 0; number < classifier->guards.count; number++) {
        gm_guard *guard = &classifier->guards.items[number];
        const uint32_t anchor = guard->state & ~GM_GUARD_NEW_NAME;
        gm_follow_set follow_set = anchor != 0 ? anchor : classifier->state;
        /* The states that share a branch have no more in common than where a return leads. */
        if (of_branch &&
            (follow_set = gm_follow_set_step(analysis, follow_set, guard->bytes[0])) != GM_RETURNED)
            continue;
        for (uint32_t i = of_branch; i < guard->length; i++) {
            guard->bytes[i] = gm_follow_set_likes(analysis, follow_set)[guard->bytes[i]];
            follow_set = gm_follow_set_step(analysis, follow_set, guard->bytes[i]);
        }
    }
}

static void add_guarded(gm_classifier *classifier, gm_guard guard, gm_item item) {
    gm_context *context = classifier->analysis->context;
    gm_guard *last =
        classifier->guards.count ? &classifier->guards.items[classifier->guards.count - 1] : NULL;
    guard.first_item = classifier->guarded.count;
    guard.item_count = 1;
    if (classifier->guards.count != 0 && last->item_count < GM_GUARD_ITEMS && last->state == guard.state &&
        last->counter == guard.counter && last->length == guard.length &&
        memcmp(last->bytes, guard.bytes, sizeof guard.bytes) == 0)
        last->item_count++;
    else
        GM_PUSH(context, classifier->guards, guard);
    GM_PUSH(context, classifier->guarded, item);
}

void gm_dependent_own(gm_classifier *classifier, const gm_trie_node *node, uint32_t depth,
                      const gm_probe *anchor) {
    gm_guard guard = {0};
    uint32_t horizon = 0;
    uint32_t characters = 0;
    const bool is_name =
        classifier->in_tails && (state_at(classifier, classifier->state)->flags & GM_STATE_HASHED);
    /* A string that the same token begins might repeat the name. */
    if (anchor && (depth - anchor->depth > GM_GUARD_BYTES ||
                   (is_name && depth > 2 && memchr(classifier->path + 1, '"', depth - 2))))
        anchor = NULL;
    if (anchor) {
        guard.length = (uint8_t)(depth - anchor->depth);
        guard.state = anchor->state == classifier->state ? 0 : anchor->state;
        guard.state |= is_name ? GM_GUARD_NEW_NAME : 0;
        memcpy(guard.bytes, classifier->path + anchor->depth, guard.length);
        horizon = gm_horizon_of_byte(classifier, anchor->state, guard.bytes[0]);
        note_costs(classifier, anchor, 0, anchor->height);
        note_text_height(classifier, anchor->height);
        for (uint32_t i = 0; classifier->in_tails && i < depth; i++)
            characters += !gm_is_continuation(classifier->path[i]);
    }
    const uint32_t limit =
        classifier->indented ? GM_UNBOUNDED : state_at(classifier, classifier->state)->limit;
    for (uint32_t rank = node->first, end = own_end(classifier, node); rank < end; rank++) {
        const gm_item item = classifier->items[rank];
        /* In the trie of tails, the probe has not counted the text before the tail. */
        const bool counted = classifier->in_tails && classifier->text.limit != GM_UNBOUNDED;
        const uint32_t before = classifier->in_tails ? (uint32_t)gm_item_length(item) - characters : 0;
        const int64_t most =
            !anchor || anchor->most == GM_UNBOUNDED ? limit : (int64_t)anchor->most - before * counted;
        const int64_t length = most < limit ? limit - most : 0;
        const uint32_t counter = anchor ? anchor->counter + (anchor->absolute ? 0 : before) : 0;
        if (!anchor || length > (classifier->indented ? 0 : GM_ANY_LENGTH) ||
            counter >= GM_ABSOLUTE_COUNTER) {
            GM_PUSH(classifier->analysis->context, classifier->checked, gm_item_token(item));
            continue;
        }
        /* Values of the counter that no later test tells apart are made one, so that their guards merge. */
        guard.counter = (uint8_t)(counter >= horizon ? horizon | GM_ABSOLUTE_COUNTER
                                  : anchor->absolute ? counter | GM_ABSOLUTE_COUNTER
                                                     : counter);
        add_guarded(classifier, guard,
                    gm_item_token(item) | ((uint32_t)length + classifier->indent) << GM_TOKEN_BITS);
        if (is_name) {
            const uint32_t *offset = &classifier->analysis->index->tokens.offsets[gm_item_token(item)];
            GM_PUSH(classifier->analysis->context, classifier->names,
                    gm_item_token(item) | (offset[1] - offset[0] - depth) << GM_TOKEN_BITS);
        }
    }
}

void gm_dependent(gm_classifier *classifier, uint32_t number, uint32_t depth, gm_follow_set follow_set,
                  const gm_probe *anchor) {
    gm_analysis *analysis = classifier->analysis;
    const gm_trie_node *node = node_at(classifier, number);
    if (follow_set == GM_DEAD || (classifier->allowance -= 4) < 0 || gm_is_hopeless(classifier))
        return;
    if (node->has_tokens)
        gm_dependent_own(classifier, node, depth, anchor);
    if (node->child_count == 0)
        return;
    const gm_byte_set live = gm_follow_set_live(analysis, follow_set);
    GM_EACH_CHILD(child, analysis->index, node, &live) {
        classifier->path[depth] = analysis->index->labels[child];
        gm_dependent(classifier, child, depth + 1,
                     gm_follow_set_step(analysis, follow_set, classifier->path[depth]), anchor);
    }
}
