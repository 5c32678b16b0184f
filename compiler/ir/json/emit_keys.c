/* The edges of a state inside a key; keys.h has the idea.
 *
 * A state on the trie has edges only for the bytes that stay on it. Other bytes fall through, by `otherwise`,
 * to a state that knows only the undeclared names, and whose row of tokens all the trie's states can then
 * share. */
#include "ir/json/keys.h"

typedef struct byte_set {
    uint64_t words[4];
} byte_set;

static void add_children(byte_set *bytes, const gm_shape *shape, uint32_t number) {
    const gm_key_node *node = gm_key_node_of(shape, number);
    for (uint32_t child = node->first_child; child < node->first_child + node->child_count; child++)
        bytes->words[gm_key_node_of(shape, child)->byte / 64] |= 1ULL
                                                                 << gm_key_node_of(shape, child)->byte % 64;
}

/* ---- The closing quote ---- */

/* The thread that reads the declared key in `slot`, or NULL where that may not come now. */
static const gm_thread *reader_of(const gm_emitter *emitter, const gm_subset_item *item, uint32_t slot) {
    if (item->thread == GM_ABSENT)
        return NULL;
    gm_thread *thread = gm_item_thread(emitter, item);
    if (thread->shape->ordered)
        return gm_is_in_turn(thread->shape, item, slot) ? thread : NULL;
    return slot < thread->progress.position ? NULL : gm_skip_to(emitter->shapes, thread, slot);
}

static void add_moves(gm_emitter *emitter, gm_setting setting, const gm_subset_item *item,
                      const gm_thread *thread, uint32_t slot) {
    const uint32_t first = emitter->scratch.count;
    const gm_slot_moves moves = gm_moves_of_slot(thread, slot);
    gm_add_move_items(emitter, setting, item->member, moves.items, moves.count);
    for (uint32_t i = first; i < emitter->scratch.count; i++)
        gm_pass_key(thread->shape, item, slot, &emitter->scratch.items[i]);
}

/* A repeat is refused at its quote only where the key can be made longer instead. Returns whether the trie is
   what stands in the way of that. */
static bool end_undeclared_key(gm_emitter *emitter, gm_setting setting, const gm_subset_item *item) {
    const gm_thread *other = emitter->shapes->threads.items[item->other];
    const gm_object_layout *object = &other->shape->object;
    const uint32_t label = object->index->regions->labels[item->state];
    const uint32_t first = emitter->scratch.count;
    if (label != 0)
        add_moves(emitter, setting, item, other, object->key_count + label - 1);
    if (emitter->scratch.count == first)
        return false;
    emitter->undeclared = true;
    if (gm_look_ahead(object->index, label - 1, item->node, item->state).nearest != GM_UNBOUNDED)
        return false;
    for (uint32_t i = first; i < emitter->scratch.count; i++)
        if (emitter->scratch.items[i].note == GM_WINDOW_NOTE)
            emitter->scratch.items[i].note = GM_NO_NOTE;
    return item->node != GM_ABSENT;
}

/* On the trie, the quote needs an edge of its own only where the trie changes what it does, as where it ends
   a declared name. That edge may be dead. */
static void add_closing_quote(gm_emitter *emitter, gm_setting setting, gm_subset items, bool on_trie) {
    bool differs = false;
    emitter->scratch.count = 0;
    for (const gm_subset_item *item = items.items; item < items.items + items.count; item++) {
        const gm_shape *shape = gm_item_shape(emitter, item);
        const uint32_t slot = item->node == GM_ABSENT ? GM_ABSENT : gm_key_node_of(shape, item->node)->ending;
        const gm_thread *reader = slot == GM_ABSENT ? NULL : reader_of(emitter, item, slot);
        differs |= slot != GM_ABSENT;
        if (reader)
            add_moves(emitter, setting, item, reader, slot);
        else if (slot == GM_ABSENT && item->other != GM_ABSENT)
            differs |= end_undeclared_key(emitter, setting, item);
    }
    if (on_trie ? differs : emitter->scratch.count > 0)
        gm_add_edge(emitter, '"',
                    gm_take_notes(emitter, gm_in_phase(setting, GM_PHASE_BEFORE_COLON),
                                  gm_span_of(&emitter->scratch)));
    emitter->undeclared = false;
}

/* ---- The bytes of the name ---- */

/* Rays for the bytes from `low` to `high` that the item reads off the trie. */
static void add_undeclared_rays(gm_emitter *emitter, gm_subset_item item, uint32_t low, uint32_t high) {
    if (item.other == GM_ABSENT)
        return;
    const gm_shape *shape = gm_item_shape(emitter, &item);
    const gm_thread *other = emitter->shapes->threads.items[item.other];
    const gm_dfa *dfa = shape->object.index->regions;
    const uint32_t from = item.state;
    item = gm_off_the_trie(shape, item);
    for (uint32_t i = dfa->first_edge[from]; i < dfa->first_edge[from + 1] && dfa->edges[i].low <= high;
         i++) {
        item.state = dfa->edges[i].target;
        if (dfa->edges[i].high >= low && gm_reaches_region(emitter->shapes, other, GM_ABSENT, item.state))
            gm_add_ray(emitter, gm_most(low, dfa->edges[i].low), gm_least(high, dfa->edges[i].high), item);
    }
}

/* `bytes` are those that get edges. A ray that leads nowhere still makes one, which hides the fall-through.
 */
static void add_trie_rays(gm_emitter *emitter, gm_subset_item item, const byte_set *bytes) {
    const gm_shape *shape = gm_item_shape(emitter, &item);
    const gm_key_node *node = item.node == GM_ABSENT ? NULL : gm_key_node_of(shape, item.node);
    uint32_t child = node ? node->first_child : 0;
    const uint32_t end = node ? child + node->child_count : 0;
    for (uint32_t word = 0; word < 4; word++) {
        for (uint64_t bits = bytes->words[word]; bits; bits &= bits - 1) {
            const uint32_t byte = word * 64 + (uint32_t)__builtin_ctzll(bits);
            gm_subset_item next = item;
            if (child == end || gm_key_node_of(shape, child)->byte != byte)
                add_undeclared_rays(emitter, item, byte, byte);
            else if (gm_enter_node(emitter->shapes, &next, child++) || item.other != GM_ABSENT)
                gm_add_ray(emitter, byte, byte, next);
        }
    }
}

static gm_edge key_edge(gm_emitter *emitter, gm_setting setting, gm_subset items, const void *argument) {
    (void)argument;
    emitter->scratch.count = 0;
    for (const gm_subset_item *item = items.items; item < items.items + items.count; item++)
        if (item->thread != GM_ABSENT || item->other != GM_ABSENT)
            GM_PUSH(emitter->context, emitter->scratch, *item);
    return (gm_edge){.target = gm_state_for(emitter, setting, gm_span_of(&emitter->scratch))};
}

/* Overlapping objects are tested only where they have the same names, since otherwise a name that one has run
   out of may be open to another. */
static bool has_tests(const gm_emitter *emitter, gm_subset items) {
    const gm_key_index *index = gm_item_shape(emitter, items.items)->object.index;
    for (const gm_subset_item *item = items.items; item < items.items + items.count; item++)
        if (item->other == GM_ABSENT ||
            (items.count > 1 && (index->language == 0 ||
                                 gm_item_shape(emitter, item)->object.index->language != index->language)))
            return false;
    const gm_dfa *dfa = index->regions;
    const uint32_t state = items.items[0].state;
    for (uint32_t i = dfa->first_edge[state]; index->has_tails && i < dfa->first_edge[state + 1]; i++)
        if (gm_is_tested(index, state, dfa->edges[i].target))
            return true;
    return false;
}

static void test_bytes(gm_emitter *emitter, const gm_subset_item *item, const byte_set *on_trie) {
    const gm_key_index *index = gm_item_shape(emitter, item)->object.index;
    const uint32_t count = emitter->edges.count;
    const gm_edge *edges = gm_duplicate(emitter->context, emitter->edges.items, count, sizeof(gm_edge));
    emitter->edges.count = 0;
    for (const gm_edge *edge = edges; edge < edges + count; edge++) {
        gm_spend(emitter->context, (uint64_t)(edge->high - edge->low + 1) * 4);
        for (uint32_t byte = edge->low; byte <= edge->high; byte++) {
            const uint32_t state = gm_dfa_next(index->regions, item->state, byte);
            gm_target target = edge->target;
            if (state != GM_NO_STATE && target != GM_DEAD && gm_is_tested(index, item->state, state) &&
                !(on_trie->words[byte / 64] >> byte % 64 & 1U)) {
                const gm_key_tail *tail = &index->tails[state];
                const gm_key_outlook outlook = gm_look_ahead(index, tail->region, item->node, item->state);
                const uint32_t argument = byte | (uint32_t)tail->names << GM_TAKEN_NAMES_SHIFT |
                                          (outlook.nearest_untested != GM_UNBOUNDED ? GM_TAKEN_SURE : 0) |
                                          (outlook.ends ? GM_TAKEN_ENDS : 0) |
                                          tail->region << GM_TAKEN_REGION_SHIFT;
                target = gm_machine_action(emitter->machine, GM_OP_IF_KEY_TAKEN, argument, GM_DEAD, target);
            }
            gm_add_edge(emitter, byte, target);
        }
    }
}

static void add_name_bytes(gm_emitter *emitter, gm_setting setting, gm_subset items, bool on_trie) {
    static const byte_set EVERY_BYTE = {{UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX}};
    const gm_subset_item *end = items.items + items.count;
    const bool tested = has_tests(emitter, items); /* which must all lie in one state */
    byte_set children = {{0}};
    for (const gm_subset_item *item = items.items; item < end; item++)
        if (item->node != GM_ABSENT)
            add_children(&children, gm_item_shape(emitter, item), item->node);
    emitter->scratch.count = 0;
    for (const gm_subset_item *item = items.items; item < end; item++) {
        if (!on_trie) {
            add_undeclared_rays(emitter, *item, 0, UINT8_MAX);
            continue;
        }
        add_trie_rays(emitter, *item, tested ? &EVERY_BYTE : &children);
        if (item->other != GM_ABSENT)
            GM_PUSH(emitter->context, emitter->scratch, gm_off_the_trie(gm_item_shape(emitter, item), *item));
    }
    emitter->draft.otherwise = gm_state_for(emitter, setting, gm_span_of(&emitter->scratch));
    gm_fan_out(emitter, setting, key_edge, NULL);
    if (tested)
        test_bytes(emitter, items.items, &children);
}

void gm_define_key(gm_emitter *emitter, gm_setting setting, gm_subset items) {
    bool on_trie = false;
    bool settled = false;
    for (const gm_subset_item *item = items.items; item < items.items + items.count; item++) {
        settled = gm_add_key_plans(emitter, setting, item, 0) && items.count == 1;
        emitter->draft.flags |= item->other != GM_ABSENT ? GM_STATE_HASHED : 0;
        on_trie |= item->node != GM_ABSENT;
    }
    /* A state with one loose key left can be entered only while that is unmarked. Testing no further keeps
       the tokens for the rest of the key from being walked at each step. */
    gm_subset_item unseen = items.items[0];
    unseen.unseen = true;
    items.items = settled ? &unseen : items.items;
    add_closing_quote(emitter, setting, items, on_trie);
    add_name_bytes(emitter, setting, items, on_trie);
}
