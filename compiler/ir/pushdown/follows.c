/* Finds the bytes that may follow each open block, by a search of the phrases from all of its calls.
 *
 * Ignored text is read by the block that it follows, so that the pop comes with the next terminal and the
 * states of comments are not copied for each call. That is sound only where each caller allows such text. */
#include "automata/builder.h"
#include "base/utf8.h"
#include "ir/pushdown/network.h"

/* A state of a block's DFA. */
typedef struct place {
    uint32_t block, state;
    uint32_t after_gap; /* ignored text may stand between the search's start and here */
} place;

typedef struct search {
    const gm_rules *grammar;
    const gm_dfa *const *parts;
    gm_interner places; /* met so far */
    gm_byte_set bytes;
    bool is_odd; /* something may follow that no byte shows */
} search;

static void reach(search *s, place at) {
    gm_spend(s->grammar->context, 4);
    gm_intern(s->grammar->context, &s->places, &at, sizeof at, NULL);
}

static const gm_dfa *dfa_of(const search *s, uint32_t block) {
    return s->parts[s->grammar->blocks.items[block]];
}

static void reach_returns(search *s, uint32_t callee, bool after_gap) {
    for (uint32_t block = 0; block < s->grammar->blocks.count; block++) {
        const gm_dfa *dfa = dfa_of(s, block);
        gm_spend(s->grammar->context, 1 + dfa->state_count);
        for (uint32_t state = 0; state < dfa->state_count; state++) {
            const uint32_t target = gm_dfa_next(dfa, state, GM_FIRST_CALL + callee);
            if (target != GM_NO_STATE)
                reach(s, (place){block, target, after_gap});
        }
    }
}

static uint32_t lead_byte(uint32_t code) {
    return code < 0x80      ? code
           : code < 0x800   ? 0xC0 | code >> 6
           : code < 0x10000 ? 0xE0 | code >> 12
                            : 0xF0 | code >> 18;
}

/* A surrogate stands for an escape. */
static void add_lead_bytes(gm_byte_set *bytes, gm_dfa_edge edge) {
    if (edge.low < 0x80)
        gm_add_bytes(bytes, edge.low, gm_least(edge.high, 0x7F));
    if (edge.low >= GM_FIRST_SURROGATE && edge.low <= GM_LAST_SURROGATE)
        gm_add_bytes(bytes, '\\', '\\');
    else if (edge.high >= 0x80)
        gm_add_bytes(bytes, lead_byte(gm_most(edge.low, 0x80)),
                     lead_byte(gm_least(edge.high, GM_LAST_CODE_POINT)));
}

static bool reads_special_token(const search *s, const gm_dfa *dfa, uint32_t start) {
    const gm_vocab *vocab = s->grammar->vocab;
    gm_spend(s->grammar->context, vocab->name_count);
    for (const gm_token_name *name = vocab->sorted_names; name < vocab->sorted_names + vocab->name_count;
         name++) {
        uint32_t state = start;
        for (size_t used = 0; used < name->length && state != GM_NO_STATE;) {
            uint32_t code = 0;
            const size_t width = gm_utf8_decode(name->name + used, name->length - used, &code);
            state = width ? gm_dfa_next(dfa, state, GM_FIRST_NAMED + code) : GM_NO_STATE;
            used += width;
        }
        if (state != GM_NO_STATE)
            return true;
    }
    return false;
}

/* Notes what the state reads by itself. */
static void add_text(search *s, const gm_dfa *dfa, uint32_t state, bool after_gap) {
    bool has_names = false;
    for (uint32_t i = dfa->first_edge[state];
         i < dfa->first_edge[state + 1] && dfa->edges[i].low < GM_FIRST_ATOM; i++) {
        const gm_dfa_edge edge = dfa->edges[i];
        if (edge.low < GM_FIRST_NAMED)
            add_lead_bytes(&s->bytes, edge);
        has_names |= edge.high >= GM_FIRST_NAMED && edge.low < GM_FIRST_TOKEN;
        s->is_odd |= !after_gap || edge.high >= GM_FIRST_TOKEN;
    }
    s->is_odd |= has_names && reads_special_token(s, dfa, state);
}

static void follow_symbol(search *s, place at, uint32_t symbol, uint32_t target) {
    if (symbol >= GM_FIRST_CALL) {
        reach(s, (place){symbol - GM_FIRST_CALL, 0, at.after_gap});
        return;
    }
    const uint32_t rule = symbol - GM_FIRST_ATOM;
    if (symbol >= GM_FIRST_EXIT) {
        s->is_odd = true;
    } else if (rule == s->grammar->gap) {
        reach(s, (place){at.block, target, true});
    } else if (s->parts[rule]->state_count) {
        add_text(s, s->parts[rule], 0, at.after_gap);
        if (s->parts[rule]->labels[0])
            reach(s, (place){at.block, target, at.after_gap});
    }
}

static void run(search *s) {
    for (uint32_t next = 0; next < s->places.entries.count; next++) {
        const place at = *(const place *)s->places.entries.items[next].key;
        const gm_dfa *dfa = dfa_of(s, at.block);
        if (dfa->state_count == 0)
            continue;
        add_text(s, dfa, at.state, at.after_gap);
        for (uint32_t i = dfa->first_edge[at.state]; i < dfa->first_edge[at.state + 1]; i++)
            for (uint32_t symbol = gm_most(dfa->edges[i].low, GM_FIRST_ATOM); symbol <= dfa->edges[i].high;
                 symbol++)
                follow_symbol(s, at, symbol, dfa->edges[i].target);
        if (dfa->labels[at.state] && gm_block_rule(s->grammar, at.block)->kind == GM_BLOCK_OPEN)
            reach_returns(s, at.block, true);
        else if (dfa->labels[at.state])
            s->is_odd |= at.block != 0 || !at.after_gap;
    }
}

gm_byte_set gm_first_bytes(const gm_rules *grammar, const gm_dfa *const *parts, uint32_t block) {
    search s = {.grammar = grammar, .parts = parts};
    reach(&s, (place){block, 0, true});
    run(&s);
    return s.bytes;
}

static bool accepts_byte(const gm_dfa *gap, uint32_t byte) {
    const uint32_t state = gm_dfa_next(gap, 0, byte);
    return state != GM_NO_STATE && gm_dfa_next(gap, state, GM_TERMINAL_END) != GM_NO_STATE;
}

/* Where a line's end is a terminal, a line comment may come only if the caller takes one. Then a block reads
   only the blanks after it. Adds the bytes that start other ignored text to `others`. */
static const gm_dfa *blanks_of(gm_context *context, const gm_dfa *gap, gm_byte_set *others) {
    gm_byte_set blanks = {{0}};
    for (uint32_t i = 0; i < gap->first_edge[1] && gap->edges[i].low < GM_FIRST_NAMED; i++)
        add_lead_bytes(others, gap->edges[i]);
    for (uint32_t byte = 0; byte <= ' '; byte++)
        if (accepts_byte(gap, byte))
            gm_add_bytes(&blanks, byte, byte);
    *others = gm_select_bytes(*others, &blanks, false);
    gm_dfa_builder builder = {.context = context};
    for (uint32_t state = 0; state < gap->state_count; state++) {
        gm_dfa_add_state(&builder, gap->labels[state]);
        for (uint32_t byte = 0; byte <= ' ' + 1; byte++) {
            const uint32_t symbol = byte <= ' ' ? byte : GM_TERMINAL_END,
                           target = gm_dfa_next(gap, state, symbol);
            if (target != GM_NO_STATE && (byte > ' ' || gm_has_byte(&blanks, byte)))
                gm_dfa_add_edge(&builder, state, symbol, symbol, target);
        }
    }
    return gm_dfa_finish(&builder);
}

void gm_keep_inlined(const gm_rules *grammar, uint32_t block) {
    gm_intern(grammar->context, &grammar->clashes->inlined,
              (const void *)&gm_block_rule(grammar, block)->origin, sizeof(void *), NULL);
    grammar->clashes->found = true;
}

gm_follows *gm_find_follows(const gm_rules *grammar, const gm_dfa *const *parts) {
    gm_context *context = grammar->context;
    gm_follows *follows = GM_NEW(context, gm_follows, 1);
    gm_byte_set left = {{0}};
    follows->of_block = GM_NEW(context, gm_follow, grammar->blocks.count);
    follows->gap = grammar->gap == GM_ABSENT ? NULL : parts[grammar->gap];
    if (follows->gap && !accepts_byte(follows->gap, '\n'))
        follows->gap = blanks_of(context, follows->gap, &left);
    for (uint32_t block = 0; block < grammar->blocks.count; block++) {
        if (gm_block_rule(grammar, block)->kind != GM_BLOCK_OPEN)
            continue;
        search s = {.grammar = grammar, .parts = parts};
        reach_returns(&s, block, grammar->gap == GM_ABSENT);
        run(&s);
        follows->of_block[block] = (gm_follow){s.bytes, s.bytes};
        gm_join_bytes(&follows->of_block[block].exits, &left);
        if (s.is_odd)
            gm_keep_inlined(grammar, block);
    }
    if (grammar->clashes->found)
        gm_fail(context, GM_ERROR_UNSUPPORTED, NULL, "a rule can't be called");
    return follows;
}
