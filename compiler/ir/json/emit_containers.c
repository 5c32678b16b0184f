/* The states between the tokens of arrays and objects. */
#include "ir/json/keys.h"

#include <stdlib.h>

enum { MAX_CLOSING_TESTS = 40 }; /* each takes up to two of a byte's hops */
enum { FEW_CLOSING_TESTS = 8 };

static bool is_object(const gm_emitter *emitter, gm_subset items) {
    return gm_shape_type(gm_item_thread(emitter, &items.items[0])->shape) == GM_JSON_OBJECT;
}

static bool counts_on_frame(const gm_shape *shape) {
    return shape->counted_min || (shape->ordered && !shape->sequenced && shape->object.required_count > 0);
}

static gm_target test_closing(gm_emitter *emitter, gm_setting setting, const gm_shape *shape,
                              gm_target passed, gm_target failed) {
    gm_machine *machine = emitter->machine;
    if (shape->counted_min)
        return gm_machine_action(machine, GM_OP_IF_COUNT_BELOW, shape->counted_min - 1, failed, passed);
    for (uint32_t i = 0; shape->debts && i < shape->debts->count; i++)
        passed =
            gm_machine_action(machine, GM_OP_IF_MARKED,
                              gm_debt_mark(emitter, setting, shape, &shape->debts->items[i]), passed, failed);
    for (uint32_t i = 0; shape->clusters && i < shape->clusters->all.count; i++) {
        const gm_cluster *cluster = &shape->clusters->all.items[i];
        passed = gm_machine_action(machine, GM_OP_IF_MARKED,
                                   gm_mark_of(emitter, setting, gm_cluster_note(cluster, cluster->closing)),
                                   failed, passed);
    }
    uint64_t required = 0;
    for (uint32_t i = 0; !shape->sequenced && i < shape->object.key_count; i++)
        required |= shape->slots[i].required ? 1ULL << gm_mark_of(emitter, setting, shape->slots[i].name) : 0;
    if (required >> 32)
        passed = gm_machine_action(machine, GM_OP_IF_HIGH_MARKS, (uint32_t)(required >> 32), passed, failed);
    if ((uint32_t)required)
        passed = gm_machine_action(machine, GM_OP_IF_LOW_MARKS, (uint32_t)required, passed, failed);
    return passed;
}

/* The scratch list holds the items that are known to close, and is left as it was found. */
static gm_target close_container(gm_emitter *emitter, gm_setting setting, gm_subset items, uint32_t tests) {
    gm_subset_builder *closed = &emitter->scratch;
    const uint32_t known = closed->count;
    gm_spend(emitter->context, 1 + items.count);
    for (const gm_subset_item *item = items.items; item < items.items + items.count; item++) {
        const gm_thread *thread = gm_item_thread(emitter, item);
        const bool tested = counts_on_frame(thread->shape);
        const bool due = thread->shape->sequenced &&
                         gm_due_key(thread->shape, item->position) < thread->shape->object.key_count;
        if (!thread->closes || due || (tested && setting.phase == GM_PHASE_OPENED) ||
            (closed->count > 0 && closed->items[closed->count - 1].member == item->member))
            continue;
        GM_PUSH(emitter->context, *closed, *item);
        if (!tested && !thread->shape->debts && !thread->shape->clusters)
            continue;
        if (tests == MAX_CLOSING_TESTS)
            gm_fail(
                emitter->context, GM_ERROR_LIMIT, thread->shape->alternative->source,
                "more than %d overlapping alternatives have required keys in any order, or large minItems",
                MAX_CLOSING_TESTS);
        const gm_subset rest = {item + 1, (uint32_t)(items.items + items.count - item) - 1};
        const gm_target passed = close_container(emitter, setting, rest, tests + 1);
        closed->count--;
        const gm_target failed = close_container(emitter, setting, rest, tests + 1);
        closed->count = known;
        return test_closing(emitter, setting, thread->shape, passed, failed);
    }
    const uint64_t work = emitter->context->work;
    const gm_target result = gm_return(emitter, setting, gm_span_of(closed));
    if (tests > FEW_CLOSING_TESTS) /* each doubles the work, and loose keys let more values overlap */
        gm_limit_loose_work(emitter->shapes, work - items.count);
    closed->count = known;
    return gm_machine_action(emitter->machine, GM_OP_POP, 0, result, GM_DEAD);
}

static int compare_moves(const void *left, const void *right) {
    const gm_move *a = *(const gm_move *const *)left;
    const gm_move *b = *(const gm_move *const *)right;
    const gm_completion first = gm_longer(gm_move_measure(a), a->approach);
    const gm_completion second = gm_longer(gm_move_measure(b), b->approach);
    const int order = gm_is_better(second, first) - gm_is_better(first, second);
    return order ? order : (a > b) - (a < b);
}

void gm_add_move_items(gm_emitter *emitter, gm_setting setting, uint32_t member, const gm_move *moves,
                       uint32_t count) {
    const gm_move *only = NULL;
    const gm_move **sorted = count > 1 ? GM_NEW(emitter->context, const gm_move *, count) : &only;
    uint32_t live = 0;
    for (uint32_t i = 0; i < count; i++)
        if (gm_fits(emitter->shapes, gm_move_measure(&moves[i])))
            sorted[live++] = &moves[i];
    gm_spend(emitter->context, (uint64_t)live * (live > 1 ? 12 : 1));
    if (live > 1)
        qsort((void *)sorted, live, sizeof(gm_move *), compare_moves);
    for (uint32_t i = 0; i < live; i++)
        GM_PUSH(emitter->context, emitter->scratch, gm_move_item(emitter, setting, member, sorted[i]));
}

/* Whether the frame's count is free to hold the position of the one object that the items stand for. */
static bool can_store_position(const gm_emitter *emitter, gm_subset items) {
    const gm_shape *shape = gm_item_thread(emitter, &items.items[0])->shape;
    for (uint32_t i = 1; i < items.count; i++)
        if (gm_item_thread(emitter, &items.items[i])->shape != shape)
            return false;
    return shape->sequenced && shape->threshold == GM_UNBOUNDED;
}

/* Fills the scratch list with what may follow a comma, once the frame's count is `commas` before it. */
static gm_subset list_next(gm_emitter *emitter, gm_setting setting, gm_subset items, uint32_t commas) {
    const bool stored = can_store_position(emitter, items);
    emitter->scratch.count = 0;
    for (const gm_subset_item *item = items.items; item < items.items + items.count; item++) {
        gm_thread *thread = gm_item_thread(emitter, item);
        if (thread->tight && commas >= thread->shape->threshold)
            thread = thread->tight;
        gm_subset_item key = {.member = item->member, .position = item->position, .stored = stored};
        if (gm_shape_type(thread->shape) == GM_JSON_ARRAY)
            gm_add_move_items(emitter, setting, item->member, thread->moves, thread->move_count);
        else if (gm_start_key(emitter->shapes, thread, &key))
            GM_PUSH(emitter->context, emitter->scratch, key);
    }
    return gm_span_of(&emitter->scratch);
}

static gm_setting after_separator(const gm_emitter *emitter, gm_setting setting, gm_phase phase) {
    setting = gm_in_phase(setting, phase);
    setting.spaced = emitter->shapes->gap > 1;
    return setting;
}

static gm_target comma_at_count(gm_emitter *emitter, gm_setting setting, gm_subset items, uint32_t commas) {
    const gm_phase phase = is_object(emitter, items) ? GM_PHASE_BEFORE_KEY : GM_PHASE_BEFORE_VALUE;
    const gm_target state = gm_state_for(emitter, after_separator(emitter, setting, phase),
                                         list_next(emitter, setting, items, commas));
    if (can_store_position(emitter, items))
        return gm_machine_action(emitter->machine, GM_OP_SET_COUNT, items.items[0].position, state, GM_DEAD);
    for (const gm_subset_item *item = items.items; item < items.items + items.count; item++) {
        const gm_shape *shape = gm_item_thread(emitter, item)->shape;
        if (shape->counted_min || shape->threshold != GM_UNBOUNDED)
            return gm_machine_action(emitter->machine, GM_OP_COUNT, 0, state, GM_DEAD);
    }
    return state;
}

static gm_target read_comma(gm_emitter *emitter, gm_setting setting, gm_subset items) {
    gm_thresholds cuts = {0};
    for (const gm_subset_item *item = items.items; item < items.items + items.count; item++) {
        const gm_thread *thread = gm_item_thread(emitter, item);
        if (thread->tight)
            GM_PUSH(emitter->context, cuts, thread->shape->threshold);
    }
    const gm_target next = gm_split_at(emitter, setting, items, GM_OP_IF_COUNT_BELOW, cuts, comma_at_count);
    return gm_item_thread(emitter, items.items)->shape->array.identified
               ? gm_machine_action(emitter->machine, GM_OP_IF_LAST_ITEM, 0, GM_DEAD, next)
               : next;
}

static gm_target resume_at(gm_emitter *emitter, gm_setting setting, gm_subset items, uint32_t position) {
    emitter->scratch.count = 0;
    for (uint32_t i = 0; i < items.count; i++) {
        gm_subset_item item = items.items[i];
        item.position = position & GM_POSITION_MASK;
        item.stored = false;
        GM_PUSH(emitter->context, emitter->scratch, item);
    }
    return gm_state_for(emitter, setting, gm_span_of(&emitter->scratch));
}

/* After the value of a loose key, goes back to the state of the position that the frame's count has kept. */
static gm_target resume(gm_emitter *emitter, gm_setting setting, gm_subset items) {
    const gm_shape *shape = gm_item_thread(emitter, &items.items[0])->shape;
    gm_thresholds cuts = {0};
    for (uint32_t slot = 0; slot < shape->object.key_count; slot++)
        if (!shape->slots[slot].loose)
            GM_PUSH(emitter->context, cuts, slot + 1);
    return gm_split_at(emitter, setting, items, GM_OP_IF_COUNT_BELOW, cuts, resume_at);
}

static void add_plans(gm_emitter *emitter, gm_setting setting, const gm_subset_item *item) {
    if (setting.phase == GM_PHASE_BEFORE_KEY) {
        gm_add_key_plans(emitter, setting, item, 1 + setting.spaced);
        return;
    }
    const gm_thread *thread = gm_item_thread(emitter, item);
    gm_plan plan;
    if (setting.phase == GM_PHASE_OPENED) {
        const gm_completion measure = gm_opening_measure(emitter->shapes, thread->shape);
        plan = gm_plain_plan(measure.cost, gm_binding_height(emitter, thread->shape, measure.height));
        plan.member = item->member;
    } else {
        const uint32_t ahead = setting.phase == GM_PHASE_BEFORE_COLON ? emitter->shapes->gap : setting.spaced;
        const gm_completion measure = setting.phase == GM_PHASE_AFTER_VALUE
                                          ? thread->measure
                                          : gm_longer(gm_item_measure(emitter, item), ahead);
        plan = gm_container_plan(emitter, setting, item, measure, GM_ABSENT, GM_PADDING_LATER);
    }
    GM_PUSH(emitter->context, emitter->plans, plan);
}

static void add_edges(gm_emitter *emitter, gm_setting setting, gm_subset items) {
    const gm_setting key = gm_in_phase(setting, GM_PHASE_KEY);
    if (setting.phase == GM_PHASE_BEFORE_KEY) {
        gm_add_edge(emitter, '"', gm_state_for(emitter, key, items));
    } else if (setting.phase == GM_PHASE_BEFORE_COLON) {
        gm_add_edge(emitter, ':',
                    gm_state_for(emitter, after_separator(emitter, setting, GM_PHASE_BEFORE_VALUE), items));
    } else if (setting.phase == GM_PHASE_BEFORE_VALUE) {
        emitter->draft.otherwise = gm_call(emitter, setting, items, true);
    } else {
        const bool object = is_object(emitter, items);
        if (setting.phase == GM_PHASE_AFTER_VALUE)
            gm_add_edge(emitter, ',', read_comma(emitter, setting, items));
        else if (object)
            gm_add_edge(emitter, '"', gm_state_for(emitter, key, list_next(emitter, setting, items, 0)));
        else
            emitter->draft.otherwise =
                gm_call(emitter, setting, list_next(emitter, setting, items, 0), false);
        emitter->scratch.count = 0;
        gm_add_edge(emitter, object ? '}' : ']', close_container(emitter, setting, items, 0));
    }
}

void gm_define_container(gm_emitter *emitter, gm_setting setting, gm_subset items) {
    for (const gm_subset_item *item = items.items; item < items.items + items.count; item++)
        add_plans(emitter, setting, item);
    if (setting.phase == GM_PHASE_AFTER_VALUE && items.items[0].stored) {
        emitter->draft.otherwise = resume(emitter, setting, items);
        return;
    }
    emitter->draft.flags = emitter->context->options.whitespace == GM_WHITESPACE_FREE ? GM_STATE_SPACE : 0;
    if (setting.spaced)
        gm_add_edge(emitter, ' ',
                    gm_state_for(emitter, gm_in_phase(setting, (gm_phase)setting.phase), items));
    else
        add_edges(emitter, setting, items);
}
