/* The states of a ranked value. No other value is ever read beside one, so each state has one item. */
#include "core/position.h"
#include "ir/json/emit.h"
#include "ir/json/ranks.h"
#include "ir/lexicon.h"
#include "vocab/classes.h"

static uint32_t item_flags(const gm_shape *shape) {
    return shape->nested ? GM_ITEM_NESTED : 0;
}

static gm_target read_rest(gm_emitter *emitter, gm_setting setting, gm_subset_item item,
                           const gm_stem *stem) {
    const gm_shape *listed = gm_item_shape(emitter, &item)->ranking->texts.listed;
    item.shape = listed->id;
    item.state =
        gm_find_in_lexicon(emitter->machine, listed->lexeme.lexicon, (gm_text){stem->text.bytes, stem->read});
    return gm_state_for(emitter, gm_in_phase(setting, GM_PHASE_SCALAR), (gm_subset){&item, 1});
}

/* The value goes in the record as soon as it is known, which for a stem is before its end. */
static gm_target end_value(gm_emitter *emitter, gm_setting setting, const gm_subset_item *item,
                           const gm_stem *stem) {
    gm_machine *machine = emitter->machine;
    const gm_shape *shape = gm_item_shape(emitter, item);
    const gm_target back =
        stem ? read_rest(emitter, setting, *item, stem) : gm_return(emitter, setting, (gm_subset){item, 1});
    const gm_target ended = gm_machine_action(machine, GM_OP_END_ITEM, item_flags(shape), back, GM_DEAD);
    if (!shape->ranking->states[item->state].counted || shape->ranking->crowded > shape->ranking->texts.max)
        return ended;
    const gm_target last =
        gm_machine_action(machine, GM_OP_END_ITEM, item_flags(shape) | GM_ITEM_LAST, back, GM_DEAD);
    return gm_machine_action(machine, GM_OP_IF_COUNTER_BELOW, shape->ranking->crowded, ended, last);
}

/* `rank` is that of the first way on through `next`. */
static gm_target go_on(gm_emitter *emitter, gm_setting setting, gm_subset_item item, uint32_t next,
                       uint32_t rank) {
    gm_machine *machine = emitter->machine;
    const gm_shape *shape = gm_item_shape(emitter, &item);
    const gm_ranking *ranking = shape->ranking;
    const bool entering = setting.phase == GM_PHASE_ENTRY;
    const uint32_t ways = ranking->states[next].ways;
    const bool narrows = ways < (entering ? GM_PLENTY : ranking->states[item.state].ways);
    const bool ends = ranking->texts.dfa->labels[next];
    item.state = ends ? item.state : next;
    setting = gm_in_phase(setting, GM_PHASE_RANKED);
    gm_target target = ends ? end_value(emitter, setting, &item, gm_stem_at(&ranking->texts, next))
                            : gm_state_for(emitter, setting, (gm_subset){&item, 1});
    if (narrows)
        target = gm_machine_action(machine, GM_OP_IF_RANKS_TAKEN,
                                   ways << GM_ITEM_FLAG_BITS | item_flags(shape), GM_DEAD, target);
    if (rank != 0)
        target = gm_machine_action(machine, GM_OP_SKIP_RANKS, rank, target, GM_DEAD);
    if (entering && ranking->texts.height > 0)
        target = gm_machine_action(machine, GM_OP_IF_ROOM, ranking->texts.height + 1, target, GM_DEAD);
    return target;
}

static void add_plan(gm_emitter *emitter, const gm_subset_item *item, bool entering) {
    const gm_shape *shape = gm_item_shape(emitter, item);
    const gm_ranked_state *own = &shape->ranking->states[item->state];
    gm_plan plan = gm_plain_plan(own->cost, entering ? shape->measure.height : 0);
    plan.member = item->member;
    plan.limit = own->limit;
    if (own->ways == GM_PLENTY && shape->ranking->detour > 0)
        gm_set_charge(emitter, &plan,
                      (gm_charge){GM_CHARGE_RECORD, shape->nested ? GM_RIVALS_OF_NESTED : GM_RIVALS_OF_ITEM,
                                  shape->ranking->detour});
    GM_PUSH(emitter->context, emitter->plans, plan);
}

static uint16_t counting(const gm_ranked_state *from, const gm_ranked_state *to, uint32_t byte) {
    if (!from->counted || !to->counted)
        return GM_COUNTER_RESET;
    return gm_is_continuation(byte) ? GM_COUNTER_KEEP : GM_COUNTER_INCREMENT;
}

void gm_define_ranked(gm_emitter *emitter, gm_setting setting, const gm_subset_item *item) {
    const gm_ranking *ranking = gm_item_shape(emitter, item)->ranking;
    const gm_dfa *dfa = ranking->texts.dfa;
    const gm_ranked_state *own = &ranking->states[item->state];
    const bool scarce = own->ways < GM_PLENTY;
    emitter->draft.flags |= GM_STATE_HASHED | (scarce || own->padding ? GM_STATE_RANKED : 0);
    add_plan(emitter, item, setting.phase == GM_PHASE_ENTRY);
    /* Padding is not hashed, so a digit that gives it a meaning has to say how much there was. */
    const uint32_t salt = !scarce && own->padding ? gm_hash_byte(item->state, '.') : 0;
    uint32_t rank = 0;
    for (uint32_t i = dfa->first_edge[item->state]; i < dfa->first_edge[item->state + 1]; i++) {
        const gm_dfa_edge edge = dfa->edges[i];
        const gm_ranked_state *next = &ranking->states[edge.target];
        const uint16_t counter = counting(own, next, edge.low);
        if (edge.low == GM_SPACE_MAY_COME) {
            emitter->draft.flags |= GM_STATE_SPACE;
        } else if (edge.low <= GM_PADDED_NUMBER_ENDS) {
            if (edge.low == GM_NUMBER_ENDS || !scarce)
                emitter->draft.otherwise = go_on(emitter, setting, *item, edge.target, 0);
            rank += edge.low == GM_NUMBER_ENDS && next->ways < GM_PLENTY ? next->ways : 0;
        } else if (next->ways == GM_PLENTY) {
            gm_insert_edge(emitter,
                           (gm_edge){(uint8_t)edge.low, (uint8_t)edge.high, counter,
                                     go_on(emitter, setting, *item, edge.target, next->padding ? 0 : salt)});
        } else {
            for (uint32_t byte = edge.low; byte <= edge.high && next->ways > 0; byte++, rank += next->ways)
                gm_insert_edge(emitter, (gm_edge){(uint8_t)byte, (uint8_t)byte, counter,
                                                  go_on(emitter, setting, *item, edge.target, salt + rank)});
        }
    }
}
