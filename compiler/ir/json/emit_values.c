/* The first byte of a value, and the states inside strings, numbers and words. */
#include "automata/builder.h"
#include "ir/json/emit.h"

static bool is_counted(const gm_lexeme *lexeme) {
    return lexeme->min > 0 || lexeme->max != GM_UNBOUNDED;
}

static void add_rays(gm_emitter *emitter, gm_subset_item item) {
    const gm_lexeme *lexeme = &gm_item_shape(emitter, &item)->lexeme;
    const gm_dfa *dfa = lexeme->dfa;
    const uint32_t from = item.state;
    for (uint32_t i = dfa->first_edge[from]; i < dfa->first_edge[from + 1]; i++) {
        item.state = dfa->edges[i].target;
        if (lexeme->distances[item.state] >> 32 <= lexeme->max)
            gm_add_ray(emitter, dfa->edges[i].low, dfa->edges[i].high, item);
    }
}

/* `argument` says whether the byte begins a character. */
static gm_edge scalar_edge(gm_emitter *emitter, gm_setting setting, gm_subset items, const void *argument) {
    bool counted = false;
    bool over = true;
    for (const gm_subset_item *item = items.items; item < items.items + items.count; item++) {
        const gm_shape *shape = gm_item_shape(emitter, item);
        const uint32_t *first_edge = shape->lexeme.dfa->first_edge;
        counted |= is_counted(&shape->lexeme);
        over &=
            gm_shape_type(shape) != GM_JSON_STRING && first_edge[item->state] == first_edge[item->state + 1];
    }
    const uint16_t counter = *(const bool *)argument ? GM_COUNTER_INCREMENT : GM_COUNTER_KEEP;
    return (gm_edge){.counter = counted ? counter : GM_COUNTER_RESET,
                     .target =
                         over ? gm_return(emitter, setting, items) : gm_state_for(emitter, setting, items)};
}

/* Between two neighbouring `cuts`, the same items have their length in bounds. */
static gm_target return_by_length(gm_emitter *emitter, gm_setting setting, gm_subset ended,
                                  const uint64_t *cuts, uint32_t cut_count) {
    if (cut_count > 1) {
        const uint32_t half = cut_count / 2;
        const gm_target below = return_by_length(emitter, setting, ended, cuts, half);
        const gm_target above = return_by_length(emitter, setting, ended, cuts + half, cut_count - half);
        return gm_machine_action(emitter->machine, GM_OP_IF_COUNTER_BELOW, (uint32_t)cuts[half], below,
                                 above);
    }
    emitter->fanned.count = 0;
    gm_spend(emitter->context, ended.count);
    for (const gm_subset_item *item = ended.items; item < ended.items + ended.count; item++) {
        const gm_lexeme *lexeme = &gm_item_shape(emitter, item)->lexeme;
        if (lexeme->min <= cuts[0] && cuts[0] <= lexeme->max)
            GM_PUSH(emitter->context, emitter->fanned, *item);
    }
    return gm_return(emitter, setting, gm_span_of(&emitter->fanned));
}

/* The state's own limit already keeps the counter within `longest`. */
static gm_target close_string(gm_emitter *emitter, gm_setting setting, gm_subset ended, uint32_t longest) {
    GM_VECTOR(uint64_t) cuts = {0};
    for (const gm_subset_item *item = ended.items; item < ended.items + ended.count; item++) {
        const gm_lexeme *lexeme = &gm_item_shape(emitter, item)->lexeme;
        if (lexeme->min > 0)
            GM_PUSH(emitter->context, cuts, lexeme->min);
        if (lexeme->max < longest)
            GM_PUSH(emitter->context, cuts, (uint64_t)lexeme->max + 1);
    }
    if (cuts.count == 0)
        return gm_return(emitter, setting, ended);
    GM_PUSH(emitter->context, cuts, 0);
    return return_by_length(emitter, setting, ended, cuts.items,
                            gm_sort_unique(emitter->context, cuts.items, cuts.count));
}

void gm_define_scalar(gm_emitter *emitter, gm_setting setting, gm_subset items) {
    const gm_shape *first = gm_item_shape(emitter, &items.items[0]);
    const bool quoted = gm_shape_type(first) == GM_JSON_STRING;
    const bool boundary = quoted && first->lexeme.dfa->boundaries[items.items[0].state];
    uint32_t longest = 0;
    emitter->scratch.count = 0;
    for (const gm_subset_item *item = items.items; item < items.items + items.count; item++) {
        const gm_lexeme *lexeme = &gm_item_shape(emitter, item)->lexeme;
        longest = gm_most(longest, lexeme->max);
        emitter->draft.flags |= item->note == GM_RECORD_NOTE ? GM_STATE_HASHED : 0;
        gm_add_scalar_plan(emitter, item, 0);
        add_rays(emitter, *item);
        if (lexeme->dfa->labels[item->state])
            GM_PUSH(emitter->context, emitter->scratch, *item);
    }
    gm_fan_out(emitter, setting, scalar_edge, &boundary);
    const gm_subset ended = gm_span_of(&emitter->scratch);
    if (!quoted)
        emitter->draft.otherwise = gm_return(emitter, setting, ended);
    else if (ended.count > 0)
        gm_add_edge(emitter, '"', close_string(emitter, setting, ended, longest));
}

static void add_opening(gm_emitter *emitter, gm_setting setting, gm_subset items, gm_json_type type,
                        uint32_t byte) {
    gm_subset_builder *opened = &emitter->scratch;
    opened->count = 0;
    for (const gm_subset_item *item = items.items; item < items.items + items.count; item++) {
        const gm_shape *shape = gm_item_shape(emitter, item);
        if (gm_shape_type(shape) != type)
            continue;
        const gm_subset_item start = {.member = item->member,
                                      .thread = type == GM_JSON_STRING ? 0 : shape->threads.items[0]->id,
                                      .note = GM_NO_NOTE};
        GM_PUSH(emitter->context, *opened, type == GM_JSON_STRING ? *item : start);
    }
    if (opened->count == 0)
        return;
    if (type == GM_JSON_STRING) {
        gm_add_edge(emitter, byte, gm_state_for(emitter, setting, gm_span_of(opened)));
        return;
    }
    const gm_setting inside = {GM_PHASE_OPENED, 0, setting.callee, gm_open_frame(emitter, opened)};
    const gm_target state = gm_state_for(emitter, inside, gm_span_of(opened));
    gm_add_edge(emitter, byte, gm_machine_action(emitter->machine, GM_OP_PUSH, 0, state, GM_DEAD));
}

void gm_define_entry(gm_emitter *emitter, gm_setting setting, gm_subset items) {
    static const bool BOUNDARY = false;
    for (const gm_subset_item *item = items.items; item < items.items + items.count; item++) {
        const gm_shape *shape = gm_item_shape(emitter, item);
        if (gm_shape_type(shape) >= GM_JSON_ARRAY) {
            const bool sure = gm_is_sure_to_fit(emitter, shape, shape->measure.height - 1);
            gm_plan plan = gm_plain_plan(shape->measure.cost, sure ? 0 : shape->measure.height);
            plan.member = item->member;
            GM_PUSH(emitter->context, emitter->plans, plan);
            continue;
        }
        gm_add_scalar_plan(emitter, item, gm_shape_type(shape) == GM_JSON_STRING);
        if (gm_shape_type(shape) != GM_JSON_STRING)
            add_rays(emitter, *item);
    }
    setting = gm_in_phase(setting, GM_PHASE_SCALAR);
    gm_fan_out(emitter, setting, scalar_edge, &BOUNDARY);
    add_opening(emitter, setting, items, GM_JSON_STRING, '"');
    add_opening(emitter, setting, items, GM_JSON_ARRAY, '[');
    add_opening(emitter, setting, items, GM_JSON_OBJECT, '{');
}
