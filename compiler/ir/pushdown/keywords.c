/* Where one thread has read a word as a keyword and another as a name, a large grammar does as a lexer would.
 * If the word ends, it is the keyword; if it goes on, it is a name or a longer keyword. Within a block
 * lexer.c does that for terminals. Here the nodes alone show which is which, so it serves GBNF too.
 *
 * Either rule can make a thread a byte dearer. No promise is broken by that, since a letter added to a name
 * never lowers its cost, and a keyword's last letter is charged twice. */
#include "automata/frontier.h"
#include "ir/pushdown/threads.h"

enum { RARE_LETTER = 'q' };

/* The node of a name that goes on from here and is like no keyword, or GM_NO_STATE. */
static uint32_t name_node(const gm_dfa *graph, uint32_t node) {
    for (uint32_t length = 0; length < 2 && node != GM_NO_STATE; length++)
        node = gm_dfa_next(graph, node, RARE_LETTER);
    return node != GM_NO_STATE && gm_dfa_next(graph, node, RARE_LETTER) == node ? node : GM_NO_STATE;
}

static bool exits_before(const gm_network *network, uint32_t node, uint32_t byte) {
    return network->exits[node] && gm_has_byte(network->exits[node], byte);
}

static gm_word_kind kind_of_word(const gm_network *network, uint32_t node) {
    const gm_dfa *graph = &network->graph;
    const uint32_t name = name_node(graph, node);
    if (name != GM_NO_STATE && gm_dfa_next(graph, name, ' ') == name)
        return GM_NO_WORD;
    const uint32_t end = graph->first_edge[node + 1];
    bool is_whole = end > graph->first_edge[node] && graph->edges[end - 1].low >= GM_FIRST_CALL;
    bool is_name = name != GM_NO_STATE;
    for (uint32_t byte = 0; byte < 0x80 && (is_name || !is_whole); byte++) {
        if (gm_is_word_character(byte))
            continue;
        const uint32_t next = gm_dfa_next(graph, node, byte);
        is_whole |= next != GM_NO_STATE || exits_before(network, node, byte);
        is_name = is_name && next == gm_dfa_next(graph, name, byte) &&
                  exits_before(network, node, byte) == exits_before(network, name, byte);
    }
    /* Past a closer, the thread that stays can only go on as a name. */
    if (!is_whole && graph->labels[node] && network->block_of[node] != 0 && name != GM_NO_STATE)
        return GM_WORD_NAME;
    return !is_whole && !graph->labels[node] ? GM_NO_WORD : is_name ? GM_WORD_NAME : GM_WORD_KEYWORD;
}

/* Whether the name may end in the middle of a word, so that `color` might be `col or`. With `by_exit`,
   whether another thread would then read the rest. */
static bool splits_words(const gm_network *network, uint32_t name, bool by_exit) {
    for (uint32_t letter = 'A'; letter <= 'z'; letter++) {
        const uint32_t next =
            gm_is_word_character(letter) ? gm_dfa_next(&network->graph, name, letter) : GM_NO_STATE;
        if (next != GM_NO_STATE && (by_exit ? exits_before(network, name, letter) : next != name))
            return true;
    }
    return false;
}

/* The nodes that a thread may reach by anything but a word's character. */
static const bool *find_word_starts(const gm_rules *grammar, const gm_network *network) {
    const gm_dfa *graph = &network->graph;
    bool *starts = GM_NEW(grammar->context, bool, graph->state_count);
    for (uint32_t i = 0; i < grammar->blocks.count + grammar->entries.entries.count; i++)
        starts[network->starts[i]] = true;
    for (const gm_dfa_edge *edge = graph->edges; edge < graph->edges + graph->first_edge[graph->state_count];
         edge++) {
        starts[edge->target] |= edge->low >= GM_FIRST_CALL;
        for (uint32_t byte = edge->low; byte <= gm_least(edge->high, 0x7F); byte++)
            starts[edge->target] |= !gm_is_word_character(byte);
    }
    return starts;
}

const uint8_t *gm_find_words(const gm_rules *grammar, const gm_network *network) {
    const gm_dfa *graph = &network->graph;
    uint8_t *kinds = GM_NEW(grammar->context, uint8_t, graph->state_count);
    const bool *starts_word = find_word_starts(grammar, network);
    gm_spend(grammar->context, 50 * (uint64_t)graph->state_count);
    for (uint32_t node = 0; node < graph->state_count; node++) {
        kinds[node] = (uint8_t)kind_of_word(network, node);
        const uint32_t name = kinds[node] ? name_node(graph, node) : GM_NO_STATE;
        if (name != GM_NO_STATE && splits_words(network, name, true))
            return NULL;
        if (name != GM_NO_STATE && splits_words(network, name, false))
            kinds[node] = GM_NO_WORD;
        /* Where one name may follow another, the node between them goes on much as a name does. */
        if (kinds[node] == GM_WORD_NAME && starts_word[node] && name != node)
            kinds[node] = GM_WORD_KEYWORD;
    }
    return kinds;
}

static gm_word_kind word_of(const gm_paths *paths, uint64_t thread) {
    return gm_thread_path(paths, thread).length ? paths->network->words[gm_thread_node(paths, thread)]
                                                : GM_NO_WORD;
}

bool gm_has_keyword_and_name(const gm_paths *paths, const gm_threads *threads) {
    uint32_t kinds = 0;
    for (uint32_t i = 0; paths->network->words && i < threads->count; i++)
        kinds |= 1U << word_of(paths, threads->items[i]);
    return kinds >> GM_WORD_NAME & kinds >> GM_WORD_KEYWORD & 1U;
}

/* Advances a thread that has read a keyword, unless the byte would start its next word. */
static void advance_within_word(gm_paths *paths, uint64_t thread, uint32_t byte, gm_threads *out) {
    const gm_dfa *graph = &paths->network->graph;
    gm_path callers = gm_thread_path(paths, thread);
    const uint32_t node = callers.nodes[--callers.length];
    const uint32_t next = gm_dfa_next(graph, node, byte), spaced = gm_dfa_next(graph, node, ' ');
    if (spaced == GM_NO_STATE ||
        (exits_before(paths->network, node, byte) && !exits_before(paths->network, spaced, byte)))
        gm_thread_advance(paths, thread, byte, out);
    else if (next != GM_NO_STATE && next != gm_dfa_next(graph, spaced, byte))
        gm_thread_enter(paths, gm_thread_member(thread), callers, next, out);
}

void gm_advance_past_keyword(gm_paths *paths, const gm_threads *threads, uint32_t byte, gm_threads *out) {
    const bool goes_on = gm_is_word_character(byte);
    for (uint32_t i = 0; i < threads->count; i++) {
        if (word_of(paths, threads->items[i]) != GM_WORD_KEYWORD)
            continue;
        if (goes_on)
            advance_within_word(paths, threads->items[i], byte, out);
        else
            gm_thread_advance(paths, threads->items[i], byte, out);
    }
    const bool keeps_names = goes_on || out->count == 0;
    for (uint32_t i = 0; i < threads->count; i++) {
        const gm_word_kind kind = word_of(paths, threads->items[i]);
        if (kind == GM_WORD_NAME ? keeps_names
                                 : kind == GM_NO_WORD && gm_thread_path(paths, threads->items[i]).length)
            gm_thread_advance(paths, threads->items[i], byte, out);
    }
}

uint64_t gm_cost_beside_keywords(gm_paths *paths, const gm_threads *threads, uint32_t room) {
    const gm_dfa *graph = &paths->network->graph;
    uint64_t least = GM_UNREACHED;
    for (uint32_t i = 0; i < threads->count; i++) {
        const uint64_t thread = threads->items[i];
        const gm_word_kind kind = word_of(paths, thread);
        uint64_t cost = gm_thread_cost(paths, thread, room);
        if (kind == GM_WORD_NAME) {
            gm_path callers = gm_thread_path(paths, thread);
            const uint32_t name = name_node(graph, callers.nodes[--callers.length]);
            cost = gm_thread_cost(paths, gm_make_thread(paths, 0, callers, (gm_path){&name, 1}), room);
        }
        cost += cost == GM_UNREACHED || cost == 0 ? 0 : kind == GM_WORD_NAME ? 2 : kind == GM_WORD_KEYWORD;
        least = cost < least ? cost : least;
    }
    return least;
}
