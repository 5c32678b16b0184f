/* An unsure token is guarded if only its last few bytes need a walk at run time, and checked whole if not. */
#include "table/doubt.h"

#include <string.h>

uint32_t gm_horizon_of_byte(const gm_survey *survey, uint32_t state, uint32_t byte) {
    const gm_state *own = state_at(survey, state);
    const gm_edge *edge = gm_find_edge(&survey->analysis->automaton, own, byte);
    if (!edge || edge->counter != GM_COUNTER_RESET || ((own->flags & GM_STATE_SPACE) && gm_is_space(byte)))
        return GM_UNBOUNDED;
    return gm_horizon(survey->analysis, edge->target);
}

static void add_guarded(gm_survey *survey, gm_guard guard, gm_item item) {
    gm_context *context = survey->analysis->context;
    gm_guard *last = survey->guards.count ? &survey->guards.items[survey->guards.count - 1] : NULL;
    guard.first_item = survey->guarded.count;
    guard.item_count = 1;
    if (survey->guards.count != 0 && last->item_count < GM_GUARD_ITEMS && last->state == guard.state &&
        last->counter == guard.counter && last->length == guard.length &&
        memcmp(last->bytes, guard.bytes, sizeof guard.bytes) == 0)
        last->item_count++;
    else
        GM_PUSH(context, survey->guards, guard);
    GM_PUSH(context, survey->guarded, item);
}

void gm_doubt_own(gm_survey *survey, const gm_trie_node *node, uint32_t depth, const gm_probe *anchor) {
    gm_guard guard = {0};
    uint32_t horizon = 0;
    uint32_t characters = 0;
    if (anchor && depth - anchor->depth > GM_GUARD_BYTES)
        anchor = NULL;
    if (anchor) {
        guard.length = (uint8_t)(depth - anchor->depth);
        guard.state = anchor->state == survey->state ? 0 : anchor->state;
        memcpy(guard.bytes, survey->path + anchor->depth, guard.length);
        horizon = gm_horizon_of_byte(survey, anchor->state, guard.bytes[0]);
        note_costs(survey, anchor, 0, anchor->height);
        for (uint32_t i = 0; survey->in_tails && i < depth; i++)
            characters += !gm_is_continuation(survey->path[i]);
    }
    const uint32_t limit = survey->indented ? GM_UNBOUNDED : state_at(survey, survey->state)->limit;
    for (uint32_t rank = node->first, end = own_end(survey, node); rank < end; rank++) {
        const gm_item item = survey->items[rank];
        /* In the trie of tails, the probe has not counted the text before the tail. */
        const bool counted = survey->in_tails && survey->text.limit != GM_UNBOUNDED;
        const uint32_t before = survey->in_tails ? (uint32_t)gm_item_length(item) - characters : 0;
        const int64_t most =
            !anchor || anchor->most == GM_UNBOUNDED ? limit : (int64_t)anchor->most - before * counted;
        const int64_t length = most < limit ? limit - most : 0;
        const uint32_t counter = anchor ? anchor->counter + (anchor->absolute ? 0 : before) : 0;
        if (!anchor || length > (survey->indented ? 0 : GM_ANY_LENGTH) || counter >= GM_ABSOLUTE_COUNTER) {
            GM_PUSH(survey->analysis->context, survey->checked, gm_item_token(item));
            continue;
        }
        guard.counter = (uint8_t)(counter >= horizon ? horizon | GM_ABSOLUTE_COUNTER
                                  : anchor->absolute ? counter | GM_ABSOLUTE_COUNTER
                                                     : counter);
        add_guarded(survey, guard,
                    gm_item_token(item) | ((uint32_t)length + survey->indent) << GM_TOKEN_BITS);
    }
}

void gm_doubt(gm_survey *survey, uint32_t number, uint32_t depth, gm_outlook outlook,
              const gm_probe *anchor) {
    gm_analysis *analysis = survey->analysis;
    const gm_trie_node *node = node_at(survey, number);
    if (outlook == GM_DEAD || (survey->allowance -= 4) < 0)
        return;
    if (node->has_tokens)
        gm_doubt_own(survey, node, depth, anchor);
    if (node->child_count == 0)
        return;
    const gm_byte_set live = gm_outlook_live(analysis, outlook);
    GM_EACH_CHILD(child, analysis->index, node, &live) {
        survey->path[depth] = analysis->index->labels[child];
        gm_doubt(survey, child, depth + 1, gm_outlook_step(analysis, outlook, survey->path[depth]), anchor);
    }
}
