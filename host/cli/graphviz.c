/* Draws states as circles and actions as boxes. A chain of states that only spells a literal is one arrow. */
#include "graphviz.h"

#include "explore.h"
#include "print.h"

#include <stdlib.h>

enum { LONGEST_CHAIN = 64 };

typedef struct drawing {
    FILE *out;
    const gm_grammar *grammar;
    const gm_vocab *vocab;
    uint32_t *entries; /* for each node, how many arcs enter it */
    bool *queued;
    uint32_t *queue, queue_length;
} drawing;

static gm_token_arc *token_arcs(const drawing *graph, uint32_t node, size_t *count) {
    *count = gm_grammar_token_arcs(graph->grammar, node, NULL, 0);
    gm_token_arc *arcs = cli_allocate(*count, sizeof *arcs);
    gm_grammar_token_arcs(graph->grammar, node, arcs, *count);
    return arcs;
}

static void count_entries(const drawing *graph) {
    for (uint32_t node = 1; node < gm_grammar_node_count(graph->grammar); node++) {
        size_t count = 0;
        gm_arc *arcs = cli_arcs(graph->grammar, node, &count);
        for (size_t i = 0; i < count; i++)
            graph->entries[arcs[i].target]++;
        free(arcs);
        gm_token_arc *by_id = token_arcs(graph, node, &count);
        for (size_t i = 0; i < count; i++)
            graph->entries[by_id[i].target]++;
        free(by_id);
    }
}

static void enqueue(drawing *graph, uint32_t node) {
    if (!graph->queued[node])
        graph->queue[graph->queue_length++] = node;
    graph->queued[node] = true;
}

/* Graphviz reads backslash escapes and HTML entities in a label. */
static void print_label(FILE *out, const char *label) {
    fputs("label=\"", out);
    char *visible = NULL;
    size_t length = 0;
    FILE *stream = open_memstream(&visible, &length);
    if (!stream)
        cli_fail("out of memory");
    cli_print_message(stream, label);
    if (fclose(stream) != 0)
        cli_fail("out of memory");
    for (size_t i = 0; i < length; i++) {
        if (visible[i] == '"' || visible[i] == '\\')
            fputc('\\', out);
        if (visible[i] == '&')
            fputs("&amp;", out);
        else
            fputc(visible[i], out);
    }
    free(visible);
    fputc('"', out);
}

static void draw_arrow(drawing *graph, uint32_t from, uint32_t to, const char *label, const char *style) {
    fprintf(graph->out, "  n%u -> n%u [", from, to);
    print_label(graph->out, label);
    fprintf(graph->out, ", style=%s];\n", style);
    enqueue(graph, to);
}

/* Follows states that have one way in and one byte out, and returns the node where the chain ends. */
static uint32_t print_chain(const drawing *graph, FILE *label, gm_arc arc) {
    char literal[LONGEST_CHAIN] = {(char)arc.low};
    size_t length = 1;
    gm_arc next;
    while (length < LONGEST_CHAIN && graph->entries[arc.target] == 1 &&
           !gm_grammar_node(graph->grammar, arc.target).accepts &&
           gm_grammar_token_arcs(graph->grammar, arc.target, NULL, 0) == 0 &&
           gm_grammar_arcs(graph->grammar, arc.target, &next, 1) == 1 && next.kind == GM_ARC_BYTES &&
           next.low == next.high) {
        literal[length++] = (char)next.low;
        arc = next;
    }
    cli_print_literal(label, literal, length);
    return arc.target;
}

/* One arrow for all the byte arcs that share the target of arcs[first]; drawn at the first of them. */
static void draw_bytes(drawing *graph, uint32_t node, const gm_arc *arcs, size_t count, size_t first) {
    uint32_t target = arcs[first].target;
    bool members[256] = {false};
    int member_count = 0;
    for (size_t i = 0; i < count; i++) {
        if (arcs[i].kind != GM_ARC_BYTES || arcs[i].target != target)
            continue;
        if (i < first)
            return;
        for (int byte = arcs[i].low; byte <= arcs[i].high; byte++, member_count++)
            members[byte] = true;
    }
    char text[4 * 256 + 3] = "";
    FILE *label = fmemopen(text, sizeof text, "w");
    if (!label)
        cli_fail("out of memory");
    if (member_count == 1)
        target = print_chain(graph, label, arcs[first]);
    else
        cli_print_byte_set(label, members);
    (void)fclose(label);
    draw_arrow(graph, node, target, text, "solid");
}

static void draw_tokens(drawing *graph, uint32_t node) {
    size_t count = 0;
    gm_token_arc *arcs = token_arcs(graph, node, &count);
    for (const gm_token_arc *arc = arcs; arc < arcs + count; arc++) {
        const char *name = gm_vocab_token_name(graph->vocab, arc->first, NULL);
        char label[128];
        if (arc->first < arc->last)
            (void)snprintf(label, sizeof label, "tokens %d to %d", arc->first, arc->last);
        else
            (void)snprintf(label, sizeof label, "token %d%s%.100s", arc->first, name ? " " : "",
                           name ? name : "");
        draw_arrow(graph, node, arc->target, label, "bold");
    }
    free(arcs);
}

static void draw_node(drawing *graph, uint32_t node) {
    const gm_node about = gm_grammar_node(graph->grammar, node);
    fprintf(graph->out, "  n%u [", node);
    if (node >= gm_grammar_state_count(graph->grammar)) {
        print_label(graph->out, about.label);
        fputs(", shape=box];\n", graph->out);
    } else if (node == 0) {
        fputs("label=\"refused\", shape=plaintext];\n", graph->out);
    } else {
        fprintf(graph->out, "label=\"%u\", shape=%s];\n", node, about.accepts ? "doublecircle" : "circle");
    }
    size_t count = 0;
    gm_arc *arcs = cli_arcs(graph->grammar, node, &count);
    for (size_t i = 0; i < count; i++) {
        static const char *const labels[] = {[GM_ARC_SPACE] = "space",
                                             [GM_ARC_OTHERWISE] = "else",
                                             [GM_ARC_NEXT] = "",
                                             [GM_ARC_RESUME] = "on return"};
        if (arcs[i].kind == GM_ARC_BYTES)
            draw_bytes(graph, node, arcs, count, i);
        else
            draw_arrow(graph, node, arcs[i].target, labels[arcs[i].kind],
                       arcs[i].kind == GM_ARC_RESUME ? "dashed" : "solid");
    }
    free(arcs);
    draw_tokens(graph, node);
}

void cli_write_graphviz(FILE *out, const gm_grammar *grammar, const gm_vocab *vocab) {
    const size_t node_count = gm_grammar_node_count(grammar);
    drawing graph = {.out = out,
                     .grammar = grammar,
                     .vocab = vocab,
                     .entries = cli_allocate(node_count, sizeof(uint32_t)),
                     .queued = cli_allocate(node_count, sizeof(bool)),
                     .queue = cli_allocate(node_count, sizeof(uint32_t))};
    gm_matcher *matcher = NULL;
    cli_require(gm_matcher_create(grammar, &matcher));
    const uint32_t start = gm_matcher_place(matcher).state;
    gm_matcher_free(matcher);
    count_entries(&graph);
    graph.entries[start]++;

    fprintf(out,
            "digraph gramask {\n  rankdir=LR;\n  edge [fontname=monospace];\n  start [shape=point];\n"
            "  start -> n%u;\n",
            start);
    enqueue(&graph, start);
    for (uint32_t i = 0; i < graph.queue_length; i++)
        draw_node(&graph, graph.queue[i]);
    fputs("}\n", out);
    free(graph.entries);
    free(graph.queued);
    free(graph.queue);
}
