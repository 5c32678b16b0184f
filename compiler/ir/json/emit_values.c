/* The first byte of a value, and the states inside strings, numbers and words. */
#include "automata/builder.h"
#include "automata/regex/tail.h"
#include "ir/json/emit.h"
#include "ir/lexicon.h"

enum { FEW_FORKS = 2 };

static bool is_counted(const gm_lexeme *lexeme) {
    return lexeme->min > 0 || lexeme->max != GM_UNBOUNDED;
}

static const gm_lexicon_node *node_of(gm_emitter *emitter, const gm_subset_item *item) {
    return gm_node_of_lexicon(emitter->machine, gm_item_shape(emitter, item)->lexeme.lexicon, item->state);
}

static bool may_end(gm_emitter *emitter, const gm_subset_item *item) {
    const gm_dfa *dfa = gm_item_shape(emitter, item)->lexeme.dfa;
    return dfa ? dfa->labels[item->state] != 0 : node_of(emitter, item)->bytes == 0;
}

static void add_lexicon_rays(gm_emitter *emitter, gm_subset_item item) {
    const gm_lexicon_node *node = node_of(emitter, &item);
    const uint32_t root = gm_item_shape(emitter, &item)->lexeme.lexicon->root;
    for (uint32_t i = 0; i < node->child_count; i++) {
        item.state = node->first_child + i - root;
        const uint32_t byte = node_of(emitter, &item)->byte;
        gm_add_ray(emitter, byte, byte, item);
    }
}

static void add_rays(gm_emitter *emitter, gm_subset_item item) {
    const gm_lexeme *lexeme = &gm_item_shape(emitter, &item)->lexeme;
    const gm_dfa *dfa = lexeme->dfa;
    if (!dfa) {
        add_lexicon_rays(emitter, item);
        return;
    }
    const uint32_t from = item.state;
    for (uint32_t i = dfa->first_edge[from]; i < dfa->first_edge[from + 1]; i++) {
        item.state = dfa->edges[i].target;
        if (lexeme->distances[item.state] >> 32 <= lexeme->max)
            gm_add_ray(emitter, dfa->edges[i].low, dfa->edges[i].high, item);
    }
}

/* A word or a single number returns with its last byte. Other numbers go on to one more state, or each token
   of digits that can end them would depend on the stack. */
static bool returns_at_once(const gm_shape *shape, uint32_t state) {
    const gm_dfa *dfa = shape->lexeme.dfa;
    if (gm_shape_type(shape) == GM_JSON_STRING || is_counted(&shape->lexeme) ||
        dfa->first_edge[state] != dfa->first_edge[state + 1])
        return false;
    return dfa->first_edge[dfa->state_count] < dfa->state_count + FEW_FORKS;
}

static gm_tail_place place_in_tail(const gm_emitter *emitter, gm_subset items) {
    for (const gm_subset_item *item = items.items; item < items.items + items.count; item++)
        if (item->stored)
            return gm_place_in_tail(gm_item_shape(emitter, item)->lexeme.tail, item->state);
    return (gm_tail_place){0, 0};
}

static gm_target enter_scalar(gm_emitter *emitter, gm_setting setting, gm_subset items) {
    const uint32_t shift = place_in_tail(emitter, items).shift;
    const gm_target state = gm_state_for(emitter, setting, items);
    return shift ? gm_machine_action(emitter->machine, GM_OP_SHIFT_MARKERS, shift, state, GM_DEAD) : state;
}

/* The registers serve the first fixed tail, unless a string is being hashed. */
static void lend_registers(gm_emitter *emitter, gm_subset_builder *strings) {
    const gm_tail *served = NULL;
    bool hashed = false;
    for (const gm_subset_item *item = strings->items; item < strings->items + strings->count; item++)
        hashed |= item->note == GM_RECORD_NOTE;
    for (gm_subset_item *item = strings->items; item < strings->items + strings->count; item++) {
        const gm_shape *shape = gm_item_shape(emitter, item);
        served = served || hashed ? served : shape->lexeme.tail;
        item->stored = served && shape->lexeme.tail == served;
        if (shape->lexeme.tail && !item->stored)
            gm_warn(
                emitter->context, GM_WARNING_NARROWED, shape->alternative->source,
                "beside the other strings that may stand here, this pattern's tail can't hold its marker");
    }
}

/* `argument` is what the byte does to the counter, if any item counts. */
static gm_edge scalar_edge(gm_emitter *emitter, gm_setting setting, gm_subset items, const void *argument) {
    bool counted = false;
    bool over = true;
    for (const gm_subset_item *item = items.items; item < items.items + items.count; item++) {
        const gm_shape *shape = gm_item_shape(emitter, item);
        counted |= is_counted(&shape->lexeme);
        over &= returns_at_once(shape, item->state);
    }
    if (over)
        return (gm_edge){.target = gm_return(emitter, setting, items)};
    return (gm_edge){.counter = counted ? *(const uint16_t *)argument : GM_COUNTER_RESET,
                     .target = enter_scalar(emitter, setting, items)};
}

static gm_target return_at_length(gm_emitter *emitter, gm_setting setting, gm_subset ended, uint32_t length) {
    emitter->fanned.count = 0;
    gm_spend(emitter->context, ended.count);
    for (const gm_subset_item *item = ended.items; item < ended.items + ended.count; item++) {
        const gm_lexeme *lexeme = &gm_item_shape(emitter, item)->lexeme;
        if (lexeme->min <= length && length <= lexeme->max)
            GM_PUSH(emitter->context, emitter->fanned, *item);
    }
    return gm_return(emitter, setting, gm_span_of(&emitter->fanned));
}

/* A counted number has no last edge to clear the counter for the whitespace that follows. */
static gm_target reset_and_return(gm_emitter *emitter, gm_setting setting, gm_subset ended, uint32_t length) {
    return gm_machine_action(emitter->machine, GM_OP_RESET_COUNTER, 0,
                             return_at_length(emitter, setting, ended, length), GM_DEAD);
}

/* The state's own limit already keeps the counter within `longest`. */
static gm_target end_by_length(gm_emitter *emitter, gm_setting setting, gm_subset ended, uint32_t longest,
                               gm_leaf_maker *end) {
    gm_thresholds cuts = {0};
    for (const gm_subset_item *item = ended.items; item < ended.items + ended.count; item++) {
        const gm_lexeme *lexeme = &gm_item_shape(emitter, item)->lexeme;
        if (lexeme->min > 0)
            GM_PUSH(emitter->context, cuts, lexeme->min);
        if (lexeme->max < longest)
            GM_PUSH(emitter->context, cuts, (uint64_t)lexeme->max + 1);
    }
    return gm_split_at(emitter, setting, ended, GM_OP_IF_COUNTER_BELOW, cuts, end);
}

/* The reader is the state of an item that has no node. */
bool gm_define_listed_string(gm_emitter *emitter, gm_setting setting, gm_subset items, uint32_t state) {
    gm_subset_item item = items.items[0];
    gm_lexicon *lexicon = gm_item_shape(emitter, &item)->lexeme.lexicon;
    if (!lexicon || items.count > 1 || item.note != GM_NO_NOTE ||
        (item.state != GM_ABSENT && node_of(emitter, &item)->byte == '\\'))
        return false;
    gm_plan plan = gm_plain_plan(1, 0);
    plan.member = item.member;
    if (item.state == GM_ABSENT) {
        const gm_edge quote = {'"', '"', GM_COUNTER_RESET, gm_return(emitter, setting, items)};
        const uint32_t after = gm_machine_add_state(emitter->machine);
        gm_machine_define(emitter->machine, after, &(gm_state_draft){0, GM_DEAD, &quote, 1, &plan, 1});
        gm_define_lexicon_reader(emitter->machine, lexicon, state, after, plan);
    } else {
        item.state = GM_ABSENT;
        const uint32_t reader = gm_state_for(emitter, setting, (gm_subset){&item, 1});
        gm_define_lexicon_entry(emitter->machine, lexicon, items.items[0].state, state, reader, plan);
    }
    return true;
}

/* `ended` are the items that end whatever the markers are. */
static gm_target end_string(gm_emitter *emitter, gm_setting setting, gm_subset items, gm_subset ended,
                            uint32_t longest) {
    const gm_target plain =
        ended.count ? end_by_length(emitter, setting, ended, longest, return_at_length) : GM_DEAD;
    const uint32_t window = place_in_tail(emitter, items).window;
    if (window == 0)
        return plain;
    gm_subset_builder more = {0};
    for (const gm_subset_item *item = items.items; item < items.items + items.count; item++)
        if (item->stored || may_end(emitter, item))
            GM_PUSH(emitter->context, more, *item);
    return gm_machine_action(emitter->machine, GM_OP_IF_MARKER, window,
                             end_by_length(emitter, setting, gm_span_of(&more), longest, return_at_length),
                             plain);
}

void gm_define_scalar(gm_emitter *emitter, gm_setting setting, gm_subset items) {
    const gm_shape *first = gm_item_shape(emitter, &items.items[0]);
    const bool quoted = gm_shape_type(first) == GM_JSON_STRING;
    uint16_t counter = GM_COUNTER_INCREMENT;
    bool counted = false;
    uint32_t longest = 0;
    emitter->scratch.count = 0;
    for (const gm_subset_item *item = items.items; item < items.items + items.count; item++) {
        const gm_lexeme *lexeme = &gm_item_shape(emitter, item)->lexeme;
        if (quoted && lexeme->dfa && !lexeme->dfa->boundaries[item->state])
            counter = GM_COUNTER_KEEP;
        longest = gm_most(longest, lexeme->max);
        counted |= is_counted(lexeme);
        emitter->draft.flags |= item->note == GM_RECORD_NOTE ? GM_STATE_HASHED : 0;
        emitter->draft.flags |= item->stored ? GM_STATE_HASHED | GM_STATE_RANKED : 0;
        gm_add_scalar_plan(emitter, item, 0);
        add_rays(emitter, *item);
        if (may_end(emitter, item))
            GM_PUSH(emitter->context, emitter->scratch, *item);
    }
    gm_fan_out(emitter, setting, scalar_edge, &counter);
    const gm_subset ended = gm_span_of(&emitter->scratch);
    if (!quoted)
        emitter->draft.otherwise =
            end_by_length(emitter, setting, ended, longest, counted ? reset_and_return : return_at_length);
    else
        gm_add_edge(emitter, '"', end_string(emitter, setting, items, ended, longest));
}

static void add_opening(gm_emitter *emitter, gm_setting setting, gm_subset items, gm_json_type type,
                        uint32_t byte) {
    gm_subset_builder *opened = &emitter->scratch;
    bool identified = false;
    opened->count = 0;
    for (const gm_subset_item *item = items.items; item < items.items + items.count; item++) {
        const gm_shape *shape = gm_item_shape(emitter, item);
        if (gm_shape_type(shape) != type || shape->ranking)
            continue;
        identified |= shape->alternative->identity != NULL;
        const gm_subset_item start = {.member = item->member,
                                      .thread = type == GM_JSON_STRING ? 0 : shape->threads.items[0]->id,
                                      .note = GM_NO_NOTE};
        GM_PUSH(emitter->context, *opened, type == GM_JSON_STRING ? *item : start);
    }
    if (opened->count == 0)
        return;
    if (type == GM_JSON_STRING) {
        lend_registers(emitter, opened);
        gm_add_edge(emitter, byte, gm_state_for(emitter, setting, gm_span_of(opened)));
        return;
    }
    const gm_setting inside = {GM_PHASE_OPENED, 0, setting.callee, gm_open_frame(emitter, opened)};
    const gm_target state = gm_state_for(emitter, inside, gm_span_of(opened));
    const gm_target pushed = gm_machine_action(emitter->machine, GM_OP_PUSH, 0, state, GM_DEAD);
    gm_add_edge(emitter, byte,
                identified ? gm_machine_action(emitter->machine, GM_OP_RECORD, 0, pushed, GM_DEAD) : pushed);
}

void gm_define_entry(gm_emitter *emitter, gm_setting setting, gm_subset items) {
    static const uint16_t COUNTER = GM_COUNTER_RESET;
    for (const gm_subset_item *item = items.items; item < items.items + items.count; item++) {
        const gm_shape *shape = gm_item_shape(emitter, item);
        if (shape->ranking) {
            gm_define_ranked(emitter, setting, item);
            continue;
        }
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
    gm_fan_out(emitter, setting, scalar_edge, &COUNTER);
    add_opening(emitter, setting, items, GM_JSON_STRING, '"');
    add_opening(emitter, setting, items, GM_JSON_ARRAY, '[');
    add_opening(emitter, setting, items, GM_JSON_OBJECT, '{');
}
