/* Takes the marks of terminals' ends out of a block's DFA, and does with them what a lexer would.
 *
 * A state of the marked DFA holds all the terminals that began at the last mark and are still possible
 * there. Where a character makes a longer one complete, none may end before that character. After a keyword
 * it is enough that a longer one goes on, or a comment would also be read as a division and more code. But a
 * keyword doesn't give way to a terminal after which the text could never end. */
#include "automata/nfa.h"
#include "ir/pushdown/network.h"

typedef struct lexer {
    gm_rules *grammar;
    const gm_dfa *dfa;
    gm_nfa nfa;        /* with the same states, and one more that accepts */
    const bool *lives; /* for each state, once it is known whether it leads to that one */
} lexer;

static const gm_dfa_edge *end_of_edges(const gm_dfa *dfa, uint32_t state) {
    return dfa->edges + dfa->first_edge[state + 1];
}

static bool ends_keyword(const gm_dfa *dfa, uint32_t state) {
    return gm_dfa_next(dfa, state, GM_KEYWORD_END) != GM_NO_STATE ||
           gm_dfa_next(dfa, state, GM_WORD_END) != GM_NO_STATE;
}

/* Two of these may be an empty string or the start of a long one, and the readings would then never meet. */
static bool is_quote(uint32_t code) {
    return code == '"' || code == '\'' || code == '`';
}

/* Whether the edge has the right of way over the start of another terminal. */
static bool lengthens(const lexer *l, uint32_t state, const gm_dfa_edge *edge) {
    if (edge->low >= GM_FIRST_TOKEN || (l->lives && !l->lives[edge->target]))
        return false;
    if (ends_keyword(l->dfa, state) ||
        (l->grammar->reserves_keywords && edge->low == edge->high && is_quote(edge->low)))
        return true;
    for (uint32_t mark = GM_TERMINAL_END; mark <= GM_LAZY_END; mark += 2)
        if (gm_dfa_next(l->dfa, edge->target, mark) != GM_NO_STATE)
            return true;
    return false;
}

/* The bytes before which no terminal ends in this state. Past ASCII that is all or none. */
static gm_byte_set barred_at(const lexer *l, uint32_t state, bool breaks_word) {
    gm_byte_set barred = {{0}};
    for (uint32_t code = '0'; breaks_word && code <= 'z'; code++)
        if (gm_is_word_character(code))
            gm_add_bytes(&barred, code, code);
    for (const gm_dfa_edge *edge = l->dfa->edges + l->dfa->first_edge[state];
         edge < end_of_edges(l->dfa, state) && edge->low <= 0x80; edge++) {
        if (edge->low < 0x80 && lengthens(l, state, edge))
            gm_add_bytes(&barred, edge->low, gm_least(edge->high, 0x7F));
        if (edge->high >= GM_FIRST_SURROGATE - 1 && lengthens(l, state, edge))
            gm_add_bytes(&barred, 0x80, 0xFF);
    }
    return barred;
}

uint32_t gm_barred_call(gm_rules *grammar, uint32_t symbol, gm_byte_set barred) {
    gm_barred_entry entry = {barred, symbol - GM_FIRST_CALL};
    if (gm_count_bytes(&barred) == 0)
        return symbol;
    if (entry.block >= grammar->blocks.count) {
        entry =
            *(const gm_barred_entry *)grammar->entries.entries.items[entry.block - grammar->blocks.count].key;
        gm_join_bytes(&entry.barred, &barred);
    }
    return GM_FIRST_CALL + grammar->blocks.count +
           gm_intern(grammar->context, &grammar->entries, &entry, sizeof entry, NULL);
}

/* A word goes on in all readings or in none. So its characters lead to strong states, and those that start
   the next word to weak ones. */
static void add_ranked_edge(lexer *l, uint32_t state, gm_dfa_edge edge, uint32_t first_of_rank) {
    static const uint8_t CUTS[] = {'0', '9' + 1, 'A', 'Z' + 1, '_', '_' + 1, 'a', 'z' + 1};
    for (uint32_t i = 0; i < sizeof CUTS && edge.low <= edge.high; i++) {
        if (edge.low < CUTS[i] && (i % 2 == 0 || first_of_rank != GM_NO_STATE))
            gm_nfa_add_edge(&l->nfa, state, edge.low, gm_least(edge.high, CUTS[i] - 1U),
                            edge.target + (i % 2 ? first_of_rank : 0));
        edge.low = gm_most(edge.low, CUTS[i]);
    }
    if (edge.low <= edge.high)
        gm_nfa_add_edge(&l->nfa, state, edge.low, edge.high, edge.target);
}

/* Gives `state` what is left of an edge that starts the next terminal. */
static void add_start(lexer *l, uint32_t state, gm_dfa_edge next, bool breaks_word) {
    const uint32_t rank = breaks_word ? GM_NO_STATE : l->nfa.first_weak;
    for (const gm_dfa_edge *own = l->dfa->edges + l->dfa->first_edge[state];
         own < end_of_edges(l->dfa, state) && own->low <= next.high; own++) {
        gm_spend(l->nfa.context, 1);
        if (own->high < next.low || !lengthens(l, state, own))
            continue;
        if (own->low > next.low)
            add_ranked_edge(l, state, (gm_dfa_edge){next.low, own->low - 1, next.target}, rank);
        next.low = own->high + 1;
    }
    add_ranked_edge(l, state, next, rank);
}

/* The same for calls and exits, where the next terminal is another block's. */
static void add_crossings(lexer *l, uint32_t state, gm_dfa_edge edge, bool breaks_word) {
    const gm_byte_set barred = barred_at(l, state, breaks_word);
    for (uint32_t symbol = edge.low; symbol <= edge.high; symbol++) {
        const uint32_t own = symbol >= GM_FIRST_CALL ? gm_barred_call(l->grammar, symbol, barred) : symbol;
        if (symbol >= GM_LAST_EXIT || !gm_has_byte(&barred, symbol - GM_FIRST_EXIT))
            gm_nfa_add_edge(&l->nfa, state, own, own, edge.target);
    }
}

static void add_starts(lexer *l, uint32_t state, uint32_t after_mark, bool breaks_word) {
    const gm_dfa *dfa = l->dfa;
    if (dfa->labels[after_mark])
        gm_nfa_add_epsilon(&l->nfa, state, dfa->state_count);
    for (uint32_t i = dfa->first_edge[after_mark]; i < dfa->first_edge[after_mark + 1]; i++) {
        const gm_dfa_edge edge = dfa->edges[i];
        if (edge.low >= GM_TERMINAL_END && edge.low <= GM_LAZY_END) /* a name's rest may be empty */
            add_starts(l, state, edge.target, breaks_word);
        else if (edge.low == GM_WORD_BREAK)
            add_starts(l, state, edge.target, true);
        else if (edge.low >= GM_FIRST_CALL || (edge.low >= GM_FIRST_EXIT && edge.low <= GM_LAST_EXIT))
            add_crossings(l, state, edge, breaks_word);
        else
            add_start(l, state, edge, breaks_word);
    }
}

/* Whether the next terminal may fail to tell a keyword from a name. Where it can't, as after a function's
   name in a grammar with no calls by other names, both are kept. */
static bool stays_in_doubt(const gm_dfa *dfa, uint32_t after_word, uint32_t after_name) {
    if (gm_dfa_next(dfa, after_word, ' ') != GM_NO_STATE &&
        gm_dfa_next(dfa, after_name, ' ') != GM_NO_STATE &&
        dfa->first_edge[after_word + 1] - dfa->first_edge[after_word] <= 3) {
        after_word = gm_dfa_next(dfa, after_word, ' ');
        after_name = gm_dfa_next(dfa, after_name, ' ');
    }
    for (const gm_dfa_edge *edge = dfa->edges + dfa->first_edge[after_word];
         edge < end_of_edges(dfa, after_word); edge++)
        if (edge->high >= GM_FIRST_EXIT || (edge->low <= 'Z' && edge->high >= 'A') ||
            (edge->low <= 'z' && edge->high >= 'a'))
            return true;
    for (const char *opener = "([{<"; *opener; opener++)
        if (gm_dfa_next(dfa, after_word, (uint8_t)*opener) != GM_NO_STATE &&
            gm_dfa_next(dfa, after_name, (uint8_t)*opener) != GM_NO_STATE)
            return true;
    return dfa->labels[after_word];
}

static void add_state(lexer *l, uint32_t state) {
    const gm_dfa *dfa = l->dfa;
    const uint32_t after_lazy = gm_dfa_next(dfa, state, GM_LAZY_END);
    if (after_lazy != GM_NO_STATE) {
        gm_nfa_add_epsilon(&l->nfa, state, after_lazy);
        return;
    }
    if (dfa->labels[state])
        gm_nfa_add_epsilon(&l->nfa, state, dfa->state_count);
    const uint32_t after_word = gm_dfa_next(dfa, state, GM_WORD_END),
                   after_name = gm_dfa_next(dfa, state, GM_TERMINAL_END);
    const bool is_in_word = after_name != GM_NO_STATE && gm_dfa_next(dfa, state, ' ') == GM_NO_STATE;
    const bool is_reserved = l->grammar->reserves_keywords && after_word != GM_NO_STATE &&
                             after_name != GM_NO_STATE && stays_in_doubt(dfa, after_word, after_name);
    for (const gm_dfa_edge *edge = dfa->edges + dfa->first_edge[state]; edge < end_of_edges(dfa, state);
         edge++) {
        if (edge->low <= 'z' && is_in_word && lengthens(l, state, edge))
            add_ranked_edge(l, state, *edge, l->nfa.first_strong);
        else if (edge->low < GM_WORD_BREAK || edge->low > GM_LAZY_END)
            gm_nfa_add_edge(&l->nfa, state, edge->low, edge->high, edge->target);
        else if (edge->low != GM_TERMINAL_END || !is_reserved)
            add_starts(l, state, edge->target, edge->low == GM_WORD_BREAK);
    }
}

static const bool *find_live_states(const gm_nfa *nfa, uint32_t accept) {
    gm_context *context = nfa->context;
    const uint32_t count = nfa->arcs.count + nfa->epsilons.count;
    gm_dfa_arc *back = GM_NEW(context, gm_dfa_arc, count);
    for (uint32_t i = 0; i < count; i++) {
        const gm_dfa_arc arc =
            i < nfa->arcs.count ? nfa->arcs.items[i] : nfa->epsilons.items[i - nfa->arcs.count];
        back[i] = (gm_dfa_arc){arc.edge.target, {.target = arc.source}};
    }
    uint32_t *first = NULL;
    const gm_dfa_edge *sources = gm_group_arcs(context, back, count, nfa->state_count, &first);
    bool *lives = GM_NEW(context, bool, nfa->state_count);
    GM_VECTOR(uint32_t) pending = {0};
    GM_PUSH(context, pending, accept);
    while (pending.count > 0) {
        const uint32_t state = pending.items[--pending.count];
        for (uint32_t i = first[state]; !lives[state] && i < first[state + 1]; i++)
            GM_PUSH(context, pending, sources[i].target);
        lives[state] = true;
    }
    return lives;
}

/* Lets keywords end before the characters that lead nowhere. */
static void end_keywords(lexer *l) {
    const gm_dfa *dfa = l->dfa;
    l->lives = find_live_states(&l->nfa, dfa->state_count);
    for (uint32_t state = 0; state < dfa->state_count; state++) {
        bool is_stuck = false;
        for (uint32_t i = dfa->first_edge[state]; i < dfa->first_edge[state + 1]; i++)
            is_stuck |= dfa->edges[i].low < GM_FIRST_TOKEN && !l->lives[dfa->edges[i].target];
        for (uint32_t mark = GM_KEYWORD_END; is_stuck && mark <= GM_WORD_END; mark += 2)
            if (gm_dfa_next(dfa, state, mark) != GM_NO_STATE &&
                gm_dfa_next(dfa, state, GM_LAZY_END) == GM_NO_STATE)
                add_starts(l, state, gm_dfa_next(dfa, state, mark), false);
    }
}

const gm_dfa *gm_end_terminals(gm_rules *grammar, const gm_dfa *dfa) {
    if (!grammar->has_terminals || dfa->state_count == 0)
        return dfa;
    const uint32_t count = dfa->state_count + 1;
    lexer l = {
        grammar, dfa, {grammar->context, 3 * count, .first_strong = count, .first_weak = 2 * count}, NULL};
    for (uint32_t state = 0; state < dfa->state_count; state++) {
        gm_nfa_add_epsilon(&l.nfa, l.nfa.first_strong + state, state);
        gm_nfa_add_epsilon(&l.nfa, l.nfa.first_weak + state, state);
        add_state(&l, state);
    }
    end_keywords(&l);
    return gm_nfa_determinize(&l.nfa, 0, dfa->state_count);
}
