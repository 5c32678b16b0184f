#include "ir/json/key_index.h"

#include "automata/builder.h"
#include "ir/json/lexeme.h"

enum { NAME_ENDS = 256 };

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

/* A name that must differ from recorded ones may have to be padded, so it counts as ended only where a
   byte of padding leaves the trie. */
static uint32_t distance_from(const gm_key_index *index, const gm_key_node *node, uint32_t region,
                              bool distinct) {
    const gm_dfa *dfa = index->regions;
    const bool ends = dfa->labels[node->state] == region + 1 && node->ending == GM_ABSENT;
    if (ends && !distinct)
        return 0;
    uint32_t least = GM_UNBOUNDED;
    uint32_t child = node->first_child;
    const uint32_t last = child + node->child_count;
    for (uint32_t i = dfa->first_edge[node->state]; i < dfa->first_edge[node->state + 1]; i++) {
        const gm_dfa_edge edge = dfa->edges[i];
        uint32_t taken = 0;
        for (; child < last && index->nodes.items[child].byte <= edge.high; child++) {
            taken += index->nodes.items[child].byte >= edge.low;
            least = gm_least(least, index->from_node[region][child]);
        }
        if (taken <= edge.high - edge.low && ends && dfa->labels[edge.target] == region + 1)
            return 0;
        if (taken <= edge.high - edge.low)
            least = gm_least(least, (uint32_t)index->from_state[region][edge.target]);
    }
    return least == GM_UNBOUNDED ? least : least + 1;
}

uint32_t gm_detour_bytes(const gm_key_index *index, uint32_t node, uint32_t state) {
    const gm_dfa *dfa = index->regions;
    if (index->detours[state] == GM_UNBOUNDED)
        return 0;
    const uint64_t *distances = index->from_state[dfa->labels[state] - 1];
    const gm_key_node *nodes = index->nodes.items;
    const uint32_t first = node == GM_ABSENT ? 0 : nodes[node].first_child;
    const uint32_t end = node == GM_ABSENT ? 0 : first + nodes[node].child_count;
    uint32_t bytes = 0;
    for (uint32_t i = dfa->first_edge[state]; i < dfa->first_edge[state + 1]; i++)
        if ((uint32_t)distances[dfa->edges[i].target] == index->detours[state] - 1)
            bytes += dfa->edges[i].high - dfa->edges[i].low + 1;
    for (uint32_t child = first; child < end; child++)
        bytes -= (uint32_t)distances[nodes[child].state] == index->detours[state] - 1;
    return bytes;
}

static bool ends_name(const gm_key_index *index, uint32_t state) {
    const uint32_t label = index->regions->labels[state];
    return label != 0 && index->from_state[label - 1];
}

static bool leads_to_name(const gm_key_index *index, uint32_t region_count, uint32_t state) {
    for (uint32_t region = 0; region < region_count; region++)
        if (index->from_state[region] && (uint32_t)index->from_state[region][state] != GM_UNBOUNDED)
            return true;
    return false;
}

/* Returns whether any state is final. */
static bool find_detours(gm_key_index *index, uint32_t region_count) {
    const gm_dfa *dfa = index->regions;
    bool any = false;
    for (uint32_t state = 0; state < dfa->state_count; state++) {
        uint32_t least = GM_UNBOUNDED;
        bool final = ends_name(index, state);
        for (uint32_t i = dfa->first_edge[state]; ends_name(index, state) && i < dfa->first_edge[state + 1];
             i++) {
            least =
                gm_least(least, (uint32_t)index->from_state[dfa->labels[state] - 1][dfa->edges[i].target]);
            final = final && !leads_to_name(index, region_count, dfa->edges[i].target);
        }
        index->detours[state] = least == GM_UNBOUNDED ? least : least + 1;
        index->longest_detour = gm_most(index->longest_detour, least == GM_UNBOUNDED ? 0 : least + 1);
        any |= index->final[state] = final;
    }
    return any;
}

/* Every token that reaches a last choice is walked at each step. So one is not tested in free text, nor where
   it is only the cap on a name that could have ended long before. */
static void find_last_choices(gm_context *context, gm_key_index *index, uint32_t region_count) {
    enum { SHORT_NAME = 4 };
    const gm_dfa *dfa = index->regions;
    uint32_t *queue = GM_NEW(context, uint32_t, dfa->state_count);
    uint32_t *lengths = GM_NEW(context, uint32_t, dfa->state_count); /* with the next byte; 0 until queued */
    lengths[0] = 1;
    for (uint32_t next = 0, count = 1; next < count; next++) {
        const uint32_t state = queue[next];
        bool last = false;
        bool text = false;
        for (uint32_t i = dfa->first_edge[state]; i < dfa->first_edge[state + 1]; i++) {
            const gm_dfa_edge edge = dfa->edges[i];
            last |= index->final[edge.target];
            text |= edge.high > INT8_MAX && leads_to_name(index, region_count, edge.target);
            if (lengths[edge.target] == 0) {
                lengths[edge.target] = lengths[state] + 1;
                queue[count++] = edge.target;
            }
        }
        index->last_choice[state] =
            last && !text && (!ends_name(index, state) || lengths[state] <= SHORT_NAME);
    }
}

static void prepare_window(gm_context *context, gm_key_index *index, uint32_t region_count) {
    const uint32_t state_count = index->regions->state_count;
    gm_spend(context, (uint64_t)index->regions->first_edge[state_count] * region_count / 4);
    index->detours = GM_NEW(context, uint32_t, state_count);
    index->final = GM_NEW(context, bool, state_count);
    index->last_choice = GM_NEW(context, bool, state_count);
    if (find_detours(index, region_count))
        find_last_choices(context, index, region_count);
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

    index->from_state = GM_NEW(context, const uint64_t *, layout->region_count);
    index->from_node = GM_NEW(context, uint32_t *, layout->region_count);
    for (uint32_t region = 0; region < layout->region_count; region++) {
        if (!shape->slots[layout->key_count + region].value)
            continue;
        index->from_state[region] = gm_distances(shapes, regions, region + 1, false);
        index->from_node[region] = GM_NEW(context, uint32_t, index->nodes.count);
        gm_spend(context, (uint64_t)index->nodes.count * 2);
        for (uint32_t node = index->nodes.count; node-- > 0;)
            index->from_node[region][node] = distance_from(index, &index->nodes.items[node], region,
                                                           layout->distinctness != GM_REPEATABLE);
    }
    if (regions)
        prepare_window(context, index, layout->region_count);
    return index;
}
