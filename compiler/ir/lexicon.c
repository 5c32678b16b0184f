/* Builds a lexicon's trie from its sorted texts, and the few states that walk it. A node's children are
 * neighbours and come after it, so a pass from the last node to the first sees children first. */
#include "ir/lexicon.h"

#include "automata/dfa.h"
#include "core/lexicon.h"
#include "vocab/index.h"

enum { SMALLEST = 2 << 10 }; /* in bytes of all the texts */

gm_lexicon *gm_lexicon_of(gm_context *context, const gm_vocab *vocab, const gm_text *texts, uint32_t count,
                          bool quoted) {
    size_t total = 0;
    size_t shortest = SIZE_MAX;
    size_t longest = 0;
    for (uint32_t i = 0; i < count; i++) {
        total += texts[i].length;
        shortest = texts[i].length < shortest ? texts[i].length : shortest;
        longest = texts[i].length > longest ? texts[i].length : longest;
    }
    if (!vocab || total < SMALLEST || longest >= UINT16_MAX)
        return NULL;
    bool held[256] = {false};
    gm_spend(context, total / 8);
    for (uint32_t i = 0; i < count; i++)
        for (size_t j = 0; j < texts[i].length; j++)
            held[(uint8_t)texts[i].bytes[j]] = true;
    gm_lexicon lexicon = {texts, count, (uint32_t)shortest, (uint32_t)longest, .quoted = quoted};
    for (uint32_t byte = 0; byte < 256; byte++) {
        if (held[byte] && !gm_has_byte(&vocab->index->single_bytes, byte))
            return NULL;
        if (held[byte])
            gm_add_bytes(&lexicon.bytes, byte, byte);
    }
    return gm_duplicate(context, &lexicon, 1, sizeof lexicon);
}

/* The texts from `first` up to `end`, which share the `depth` bytes that lead to `node`. */
typedef struct bundle {
    uint32_t node, depth, first, end;
} bundle;

static void reserve_nodes(gm_machine *machine, const gm_text *sorted, uint32_t count) {
    gm_context *context = machine->context;
    size_t total = (size_t)machine->lexicon.count + 2;
    for (uint32_t i = 0; i < count; i++)
        total += sorted[i].length - (i ? gm_shared_prefix(sorted[i - 1], sorted[i]) : 0);
    if (total * sizeof(gm_lexicon_node) > context->options.max_table_bytes)
        gm_fail(context, GM_ERROR_LIMIT, NULL,
                "too large: a list of %u texts needs more than max_table_bytes (%zu)", count,
                context->options.max_table_bytes);
    if (total > GM_MOST_LEXICON_NODES)
        gm_fail(context, GM_ERROR_LIMIT, NULL, "too large: the listed texts have more than %d prefixes",
                GM_MOST_LEXICON_NODES);
    gm_spend(context, (total - machine->lexicon.count) / 2);
    GM_RESERVE(context, machine->lexicon, total);
}

/* The rest of a text that no other shares. */
static void add_run(gm_machine *machine, uint32_t node, gm_text text, uint32_t depth) {
    gm_lexicon_node *nodes = machine->lexicon.items;
    for (; depth < text.length; depth++) {
        const uint32_t child = machine->lexicon.count++;
        nodes[node] = (gm_lexicon_node){.first_child = child,
                                        .byte = nodes[node].byte,
                                        .child_count = 1,
                                        .bytes = (uint16_t)(text.length - depth)};
        nodes[child] = (gm_lexicon_node){.byte = (uint8_t)text.bytes[depth]};
        node = child;
    }
}

static void add_nodes(gm_machine *machine, gm_lexicon *lexicon) {
    gm_context *context = machine->context;
    const gm_text *sorted = gm_sorted_texts(context, lexicon->texts, lexicon->count);
    reserve_nodes(machine, sorted, lexicon->count);
    gm_lexicon_node *nodes = machine->lexicon.items;
    if (machine->lexicon.count == 0) /* so that a counter of 0 is in no lexicon */
        nodes[machine->lexicon.count++] = (gm_lexicon_node){0};
    lexicon->root = machine->lexicon.count++;
    nodes[lexicon->root] = (gm_lexicon_node){0};
    GM_VECTOR(bundle) pending = {0};
    GM_PUSH(context, pending, (bundle){lexicon->root, 0, 0, lexicon->count});
    while (pending.count != 0) {
        const bundle own = pending.items[--pending.count];
        if (own.end - own.first == 1) {
            add_run(machine, own.node, sorted[own.first], own.depth);
            continue;
        }
        gm_spend(context, own.end - own.first);
        size_t shortest = SIZE_MAX;
        nodes[own.node].first_child = machine->lexicon.count;
        for (uint32_t i = own.first; i < own.end; i++) {
            shortest = sorted[i].length < shortest ? sorted[i].length : shortest;
            if (sorted[i].length == own.depth)
                continue;
            const uint8_t byte = (uint8_t)sorted[i].bytes[own.depth];
            if (nodes[own.node].child_count == 0 || nodes[machine->lexicon.count - 1].byte != byte) {
                GM_PUSH(context, pending, (bundle){machine->lexicon.count, own.depth + 1, i, i});
                nodes[machine->lexicon.count++] = (gm_lexicon_node){.byte = byte};
                nodes[own.node].child_count++; /* UTF-8 has fewer than 256 bytes */
            }
            pending.items[pending.count - 1].end++;
        }
        nodes[own.node].bytes = (uint16_t)(shortest - own.depth);
    }
    lexicon->end = machine->lexicon.count;
}

/* In a string, a quote goes on with the text only after a backslash, so that has a state of its own. */
static void define_reader(gm_machine *machine, const gm_lexicon *lexicon, const gm_lexicon_use *use,
                          bool escaped, gm_state_draft draft) {
    gm_edge edges[256];
    draft.edges = edges;
    for (uint32_t byte = 0; (byte = gm_next_byte(&lexicon->bytes, byte)) < 256; byte++) {
        if (lexicon->quoted && !escaped && byte == '"')
            continue;
        const uint32_t next = use->escaped && !escaped && byte == '\\' ? use->escaped : use->reader;
        edges[draft.edge_count++] =
            (gm_edge){(uint8_t)byte, (uint8_t)byte, GM_COUNTER_KEEP,
                      gm_machine_action(machine, GM_OP_FOLLOW_LEXICON, byte, next, GM_DEAD)};
    }
    gm_machine_define(machine, escaped ? use->escaped : use->reader, &draft);
}

const gm_lexicon_node *gm_node_of_lexicon(gm_machine *machine, gm_lexicon *lexicon, uint32_t offset) {
    if (lexicon->end == 0)
        add_nodes(machine, lexicon);
    return &machine->lexicon.items[lexicon->root + offset];
}

uint32_t gm_find_in_lexicon(gm_machine *machine, gm_lexicon *lexicon, gm_text prefix) {
    gm_node_of_lexicon(machine, lexicon, 0);
    const gm_automaton view = {.lexicon = machine->lexicon.items, .lexicon_count = machine->lexicon.count};
    uint32_t node = lexicon->root;
    gm_spend(machine->context, prefix.length);
    for (size_t i = 0; i < prefix.length; i++)
        gm_lexicon_follow(&view, &node, (uint8_t)prefix.bytes[i]);
    return node - lexicon->root;
}

void gm_define_lexicon_reader(gm_machine *machine, gm_lexicon *lexicon, uint32_t reader, uint32_t after,
                              gm_plan ending) {
    gm_node_of_lexicon(machine, lexicon, 0);
    gm_lexicon_use use = {reader, 0, lexicon->root, lexicon->end, lexicon->quoted};
    use.escaped = lexicon->quoted && gm_has_byte(&lexicon->bytes, '"') ? gm_machine_add_state(machine) : 0;
    GM_PUSH(machine->context, machine->lexicon_uses, use);
    ending.first_charge = machine->charges.count;
    ending.charge_count = 1;
    GM_PUSH(machine->context, machine->charges, (gm_charge){GM_CHARGE_LEXICON, lexicon->longest, 1});
    gm_state_draft draft = {.plans = &ending, .plan_count = 1};
    if (use.escaped)
        define_reader(machine, lexicon, &use, true, draft);
    draft.otherwise = gm_machine_action(machine, GM_OP_LEAVE_LEXICON, 0, after, GM_DEAD);
    define_reader(machine, lexicon, &use, false, draft);
}

void gm_define_lexicon_entry(gm_machine *machine, gm_lexicon *lexicon, uint32_t offset, uint32_t state,
                             uint32_t reader, gm_plan ending) {
    ending.cost += gm_node_of_lexicon(machine, lexicon, offset)->bytes;
    const uint32_t node = lexicon->root + offset;
    GM_PUSH(machine->context, machine->lexicon_entries, (gm_lexicon_entry){state, node});
    const gm_target hand_over = gm_machine_action(machine, GM_OP_RESET_COUNTER, node, reader, GM_DEAD);
    gm_machine_define(machine, state,
                      &(gm_state_draft){.otherwise = hand_over, .plans = &ending, .plan_count = 1});
}
