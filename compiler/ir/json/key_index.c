#include "ir/json/key_index.h"

#include "automata/builder.h"
#include "ir/json/lexeme.h"

enum { NAME_ENDS = 256, LONGEST_SURCHARGE = 64 };
enum { NO_REGION = INT32_MAX, SEVERAL_REGIONS = NO_REGION - 1 };

static void add_children(gm_context *context, gm_key_index *index, uint32_t parent, const gm_field *slots) {
    const gm_key_node node = index->nodes.items[parent];
    uint64_t only = 0;
    uint64_t *sorted = node.key_count == 1 ? &only : GM_NEW(context, uint64_t, node.key_count);
    for (uint32_t i = 0; i < node.key_count; i++) {
        const gm_text name = slots[(uint32_t)node.keys[i]].spelling;
        const uint64_t byte = node.depth < name.length ? (uint8_t)name.bytes[node.depth] : NAME_ENDS;
        sorted[i] = byte << 32 | (uint32_t)node.keys[i];
    }
    gm_spend(context, 2 + node.key_count);
    if (node.key_count > 1)
        gm_sort_unique(context, sorted, node.key_count);
    const uint32_t first_child = index->nodes.count;
    for (uint32_t begin = 0, end = 0; begin < node.key_count; begin = end) {
        const uint32_t byte = (uint32_t)(sorted[begin] >> 32);
        while (end < node.key_count && sorted[end] >> 32 == byte)
            end++;
        if (byte == NAME_ENDS) {
            index->nodes.items[parent].ending = (uint32_t)sorted[begin];
            continue;
        }
        const uint32_t state =
            node.state == GM_NO_STATE ? GM_NO_STATE : gm_dfa_next(index->regions, node.state, byte);
        GM_PUSH(context, index->nodes,
                (gm_key_node){node.key_count == 1 ? node.keys : sorted + begin, end - begin, 0, 0, GM_ABSENT,
                              node.depth + 1, state, (uint8_t)byte});
    }
    index->nodes.items[parent].first_child = first_child;
    index->nodes.items[parent].child_count = index->nodes.count - first_child;
}

/* ---- Tails ---- */

/* Every token that takes a tested byte is walked at each step. So the last byte is not tested in free text,
   nor where it only caps a name of letters that could have ended long before. */
static void waive_tests(gm_context *context, gm_key_index *index) {
    enum { SHORT_NAME = 4, DIGITS = 10, FREE_TEXT = 64 };
    const gm_dfa *dfa = index->regions;
    uint32_t *queue = GM_NEW(context, uint32_t, dfa->state_count);
    uint32_t *lengths = GM_NEW(context, uint32_t, dfa->state_count); /* with the next byte; 0 until queued */
    lengths[0] = 1;
    for (uint32_t next = 0, count = 1; next < count; next++) {
        const uint32_t state = queue[next];
        uint32_t last_bytes = 0;
        for (uint32_t i = dfa->first_edge[state]; i < dfa->first_edge[state + 1]; i++) {
            const gm_dfa_edge edge = dfa->edges[i];
            last_bytes += index->tails[edge.target].final ? edge.high - edge.low + 1U : 0;
            if (lengths[edge.target] == 0) {
                lengths[edge.target] = lengths[state] + 1;
                queue[count++] = edge.target;
            }
        }
        const gm_key_tail *tail = &index->tails[state];
        const bool capped = tail->region < GM_TESTED_REGIONS && dfa->labels[state] == tail->region + 1 &&
                            lengths[state] > SHORT_NAME;
        index->tails[state].waived = last_bytes >= FREE_TEXT || (capped && last_bytes > DIGITS);
    }
}

/* Counts a state's names once those of all its successors are counted. Returns whether it has. */
static bool count_names(gm_key_index *index, uint32_t state) {
    const gm_dfa *dfa = index->regions;
    gm_key_tail *tail = &index->tails[state];
    if (tail->names != 0 || tail->waived || tail->region >= GM_TESTED_REGIONS)
        return false;
    uint32_t names = dfa->labels[state] == tail->region + 1;
    uint32_t longest = 0;
    for (uint32_t i = dfa->first_edge[state]; i < dfa->first_edge[state + 1]; i++) {
        const gm_key_tail *next = &index->tails[dfa->edges[i].target];
        if (next->region == NO_REGION)
            continue;
        if (next->names == 0)
            return false;
        names += next->names * (dfa->edges[i].high - dfa->edges[i].low + 1U);
        longest = gm_most(longest, next->longest + 1U);
    }
    if (names > GM_KEY_WINDOW || longest >= GM_LONGEST_TAIL)
        return false;
    tail->names = (uint8_t)names;
    tail->longest = (uint8_t)longest;
    return true;
}

/* Returns whether there are any. */
static bool find_tails(gm_context *context, gm_key_index *index, uint32_t region_count) {
    const gm_dfa *dfa = index->regions;
    index->tails = GM_NEW(context, gm_key_tail, dfa->state_count);
    for (uint32_t state = 0; state < dfa->state_count; state++) {
        uint32_t *sole = &index->tails[state].region;
        *sole = NO_REGION;
        for (uint32_t region = 0; region < region_count; region++)
            if (index->from_state[region] && (uint32_t)index->from_state[region][state] != GM_UNBOUNDED)
                *sole = *sole == NO_REGION ? region : SEVERAL_REGIONS;
    }
    bool any = false;
    for (uint32_t state = 0; state < dfa->state_count; state++) {
        bool final = index->tails[state].region < GM_TESTED_REGIONS;
        for (uint32_t i = dfa->first_edge[state]; final && i < dfa->first_edge[state + 1]; i++)
            final = index->tails[dfa->edges[i].target].region == NO_REGION;
        any |= index->tails[state].final = final;
    }
    if (any)
        waive_tests(context, index);
    for (bool grown = any; grown;) {
        grown = false;
        gm_spend(context, 1 + dfa->state_count / 4);
        for (uint32_t state = dfa->state_count; state-- > 0;)
            grown |= count_names(index, state);
    }
    return any;
}

/* ---- Distances ---- */

static void add_way(gm_key_outlook *outlook, uint32_t distance, bool tested) {
    if (distance == GM_UNBOUNDED)
        return;
    outlook->nearest = gm_least(outlook->nearest, distance + 1);
    if (tested)
        outlook->farthest_tested = gm_most(outlook->farthest_tested, distance + 1);
    else
        outlook->nearest_untested = gm_least(outlook->nearest_untested, distance + 1);
}

static gm_key_outlook look_within(const gm_key_index *index, uint32_t region, uint32_t node, uint32_t state) {
    const gm_dfa *dfa = index->regions;
    const gm_key_node *nodes = index->nodes.items;
    gm_key_outlook outlook = {.nearest = GM_UNBOUNDED,
                              .nearest_untested = GM_UNBOUNDED,
                              .ends = dfa->labels[state] == region + 1 &&
                                      (node == GM_ABSENT || nodes[node].ending == GM_ABSENT)};
    uint32_t child = node == GM_ABSENT ? 0 : nodes[node].first_child;
    const uint32_t last = node == GM_ABSENT ? 0 : child + nodes[node].child_count;
    for (uint32_t i = dfa->first_edge[state]; i < dfa->first_edge[state + 1]; i++) {
        const gm_dfa_edge edge = dfa->edges[i];
        uint32_t bytes = edge.high - edge.low + 1U;
        for (; child < last && nodes[child].byte <= edge.high; child++) {
            bytes -= nodes[child].byte >= edge.low;
            add_way(&outlook, index->from_node[region][child], false);
        }
        const uint32_t distance = bytes ? (uint32_t)index->from_state[region][edge.target] : GM_UNBOUNDED;
        add_way(&outlook, distance, gm_is_tested(index, state, edge.target));
        outlook.ending_bytes += distance == 0 ? bytes : 0;
    }
    return outlook;
}

gm_key_outlook gm_look_ahead(const gm_key_index *index, uint32_t region, uint32_t node, uint32_t state) {
    gm_key_outlook outlook = look_within(index, region, node, state);
    if (!outlook.ends || outlook.nearest != GM_UNBOUNDED)
        return outlook;
    for (uint32_t other = 0; other < index->region_count; other++) {
        const uint32_t distance = index->surcharges[other] == GM_UNBOUNDED
                                      ? GM_UNBOUNDED
                                      : look_within(index, other, node, state).nearest_untested;
        if (distance != GM_UNBOUNDED)
            outlook.nearest = outlook.nearest_untested =
                gm_least(outlook.nearest, distance + index->surcharges[other]);
    }
    return outlook;
}

/* A name that must differ from recorded ones may have to be padded, so it counts as ended only where a byte
   of padding leaves the trie. */
static uint32_t distance_of(gm_key_outlook outlook, bool distinct) {
    if (outlook.nearest_untested == GM_UNBOUNDED && outlook.farthest_tested != 0)
        return outlook.farthest_tested;
    return outlook.ends && (!distinct || outlook.ending_bytes != 0) ? 0 : outlook.nearest;
}

/* The shortest name in a tail may be taken, so the distances there and before it are longer. */
static void allow_for_tails(gm_context *context, gm_key_index *index, uint32_t region) {
    const gm_dfa *dfa = index->regions;
    uint64_t *distances =
        gm_duplicate(context, index->from_state[region], dfa->state_count, sizeof *distances);
    index->from_state[region] = distances;
    for (bool grown = true; grown;) {
        grown = false;
        gm_spend(context, 1 + dfa->first_edge[dfa->state_count] / 4);
        for (uint32_t state = dfa->state_count; state-- > 0;) {
            const uint32_t distance = distance_of(look_within(index, region, GM_ABSENT, state), false);
            grown |= distance != (uint32_t)distances[state];
            distances[state] = distance;
        }
    }
}

static void measure_nodes(gm_context *context, gm_key_index *index, uint32_t region, bool distinct) {
    index->from_node[region] = GM_NEW(context, uint32_t, index->nodes.count);
    for (uint32_t node = index->nodes.count; node-- > 0;)
        index->from_node[region][node] =
            distance_of(look_within(index, region, node, index->nodes.items[node].state), distinct);
}

static void note_detour(gm_key_index *index, uint32_t region, uint32_t node, uint32_t state) {
    const uint32_t untested = gm_look_ahead(index, region, node, state).nearest_untested;
    if (untested != GM_UNBOUNDED)
        index->longest_detour =
            gm_most(index->longest_detour, untested - gm_region_distance(index, region, node, state));
}

/* Only scalars are measured by now, and they need no depth. */
static uint32_t surcharge_of(const gm_value *value) {
    uint32_t least = value->term == GM_ANYTHING ? 0 : GM_UNBOUNDED;
    for (uint32_t i = 0; i < value->original_count; i++)
        if (gm_shape_type(value->originals[i]) < GM_JSON_ARRAY &&
            value->originals[i]->measure.cost < LONGEST_SURCHARGE)
            least = gm_least(least, value->originals[i]->measure.cost);
    return least;
}

static uint32_t number_language(gm_shapes *shapes, const gm_key_index *index) {
    const gm_dfa *dfa = index->regions;
    GM_VECTOR(uint32_t) key = {0};
    gm_spend(shapes->context, dfa->first_edge[dfa->state_count]);
    for (uint32_t state = 0; state < dfa->state_count; state++) {
        GM_PUSH(shapes->context, key, index->tails[state].region);
        GM_PUSH(shapes->context, key, dfa->labels[state]);
        GM_PUSH(shapes->context, key, dfa->first_edge[state + 1]);
        for (uint32_t i = dfa->first_edge[state]; i < dfa->first_edge[state + 1]; i++) {
            GM_PUSH(shapes->context, key, dfa->edges[i].low << 8 | dfa->edges[i].high);
            GM_PUSH(shapes->context, key, dfa->edges[i].target);
        }
    }
    return gm_intern(shapes->context, &shapes->key_languages, key.items, key.count * sizeof(uint32_t), NULL) +
           1;
}

static void measure_regions(gm_shapes *shapes, gm_key_index *index, const gm_shape *shape) {
    gm_context *context = shapes->context;
    const gm_object_layout *layout = &shape->object;
    const gm_dfa *dfa = index->regions;
    index->from_state = GM_NEW(context, const uint64_t *, layout->region_count);
    index->from_node = GM_NEW(context, uint32_t *, layout->region_count);
    index->region_count = layout->region_count;
    index->surcharges = GM_NEW(context, uint32_t, layout->region_count);
    for (uint32_t region = 0; region < layout->region_count; region++) {
        const gm_value *value = shape->slots[layout->key_count + region].value;
        index->from_state[region] = value ? gm_distances(shapes, dfa, region + 1, false) : NULL;
        index->surcharges[region] = value && layout->open == 0 ? surcharge_of(value) : GM_UNBOUNDED;
    }
    index->has_tails = find_tails(context, index, layout->region_count);
    index->language = index->has_tails && layout->key_count == 0 ? number_language(shapes, index) : 0;
    for (uint32_t region = 0; region < layout->region_count; region++) {
        if (!index->from_state[region])
            continue;
        gm_spend(context, (uint64_t)index->nodes.count * 2 + dfa->first_edge[dfa->state_count] / 4);
        if (index->has_tails)
            allow_for_tails(context, index, region);
        measure_nodes(context, index, region, layout->distinctness != GM_REPEATABLE);
    }
    for (uint32_t region = 0; region < layout->region_count; region++) {
        for (uint32_t state = 0; index->from_state[region] && state < dfa->state_count; state++)
            note_detour(index, region, GM_ABSENT, state);
        for (uint32_t node = 0; index->from_state[region] && node < index->nodes.count; node++)
            note_detour(index, region, node, index->nodes.items[node].state);
    }
}

const gm_key_index *gm_index_keys(gm_shapes *shapes, const gm_shape *shape, const gm_dfa *regions) {
    gm_context *context = shapes->context;
    const gm_object_layout *layout = &shape->object;
    gm_key_index *index = GM_NEW(context, gm_key_index, 1);
    index->regions = regions;
    uint64_t *all = GM_NEW(context, uint64_t, layout->key_count);
    size_t bytes = 1;
    for (uint32_t i = 0; i < layout->key_count; i++) {
        all[i] = i;
        bytes += shape->slots[i].spelling.length;
    }
    GM_RESERVE(context, index->nodes, bytes);
    GM_PUSH(context, index->nodes,
            (gm_key_node){all, layout->key_count, 0, 0, GM_ABSENT, 0, regions ? 0 : GM_NO_STATE, 0});
    for (uint32_t node = 0; node < index->nodes.count; node++)
        add_children(context, index, node, shape->slots);
    if (regions)
        measure_regions(shapes, index, shape);
    return index;
}
