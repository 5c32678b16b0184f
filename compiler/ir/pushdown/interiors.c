/* Calls the inside of strings and comments. A large grammar allows a comment before each terminal, and a copy
 * takes eight states for each of its own to spell UTF-8, and a large row.
 *
 * An interior is a state that loops on most characters, with those after it that lead back by most
 * characters, as the one after a star does in C's comments. Only one of them may lead elsewhere. It becomes
 * an open block, and the caller keeps a copy of that state with just the edges that lead out.
 *
 * Likewise a run of letters past ASCII in a name, which would take hundreds of states. */
#include "automata/builder.h"
#include "ir/pushdown/network.h"

enum { MOST_STATES = 4, ANY_LETTER = 0x4E00 };

typedef struct interior {
    uint32_t states[MOST_STATES], count;
    uint32_t last; /* the place of the one that leads out */
} interior;

static uint32_t place_in(const interior *text, uint32_t state) {
    uint32_t place = 0;
    while (place < text->count && text->states[place] != state)
        place++;
    return place;
}

static bool loops(const gm_dfa *dfa, uint32_t state) {
    return gm_dfa_next(dfa, state, ANY_LETTER) == state && gm_dfa_next(dfa, state, ' ') == state;
}

/* False where the state starts no interior. */
static bool find_interior(const gm_dfa *dfa, uint32_t start, interior *text) {
    *text = (interior){{start}, 1, MOST_STATES};
    for (uint32_t place = 0; place < text->count; place++) {
        const uint32_t state = text->states[place];
        bool leads_out = dfa->labels[state];
        for (uint32_t i = dfa->first_edge[state]; i < dfa->first_edge[state + 1]; i++) {
            const gm_dfa_edge edge = dfa->edges[i];
            const bool is_known = place_in(text, edge.target) < text->count;
            const bool is_inside =
                is_known || (text->count < MOST_STATES && gm_dfa_next(dfa, edge.target, ANY_LETTER) == start);
            const bool is_exit = edge.low >= GM_FIRST_EXIT && edge.low <= GM_LAST_EXIT;
            if (is_inside ? edge.high > GM_LAST_CODE_POINT : edge.high >= 0x80 && !is_exit)
                return false;
            if (is_inside && !is_known)
                text->states[text->count++] = edge.target;
            leads_out |= !is_inside;
        }
        if (leads_out && text->last != MOST_STATES)
            return false;
        text->last = leads_out ? place : text->last;
    }
    return text->last != MOST_STATES;
}

/* Its exits are all the ASCII characters that it doesn't read. NULL if the caller might end before another.
 */
static const gm_dfa *block_of(gm_context *context, const gm_dfa *dfa, const interior *text,
                              gm_byte_set *exits) {
    gm_dfa_builder builder = {.context = context};
    gm_add_bytes(exits, 0, 0x7F);
    for (uint32_t place = 0; place <= text->count; place++)
        gm_dfa_add_state(&builder, place == text->count);
    for (uint32_t place = 0; place < text->count; place++)
        for (uint32_t i = dfa->first_edge[text->states[place]]; i < dfa->first_edge[text->states[place] + 1];
             i++) {
            const gm_dfa_edge edge = dfa->edges[i];
            gm_byte_set own = {{0}};
            if (place_in(text, edge.target) < text->count) {
                gm_dfa_add_edge(&builder, place, edge.low, edge.high, place_in(text, edge.target));
                if (place == text->last && edge.low < 0x80)
                    gm_add_bytes(&own, edge.low, gm_least(edge.high, 0x7F));
                *exits = gm_select_bytes(*exits, &own, false);
            }
            for (uint32_t symbol = edge.low;
                 symbol >= GM_FIRST_EXIT && symbol <= gm_least(edge.high, GM_LAST_EXIT - 1); symbol++)
                if (!gm_has_byte(exits, symbol - GM_FIRST_EXIT))
                    return NULL;
        }
    for (uint32_t byte = 0; byte <= 256; byte++)
        if (byte == 256 || gm_has_byte(exits, byte))
            gm_dfa_add_edge(&builder, text->last, GM_FIRST_EXIT + byte, GM_FIRST_EXIT + byte, text->count);
    return gm_dfa_finish(&builder);
}

typedef struct factoring {
    gm_rules *grammar;
    const gm_dfa **blocks;
    gm_follows *follows;
    uint32_t letter;   /* the symbol of one past ASCII, or 0 where those take few states */
    gm_interner known; /* the edges of each interior so far */
} factoring;

/* The block with that DFA, or 0. */
static uint32_t number_block(factoring *c, const gm_dfa *own, gm_byte_set exits) {
    const uint32_t number = gm_intern(c->grammar->context, &c->known, own->edges,
                                      own->first_edge[own->state_count] * sizeof *own->edges, NULL);
    if (number >= GM_MOST_INTERIORS)
        return 0;
    const uint32_t block = gm_first_interior(c->grammar) + number;
    c->blocks[block] = own;
    c->follows->of_block[block] = (gm_follow){exits, exits};
    return block;
}

static uint32_t number_interior(factoring *c, const gm_dfa *dfa, const interior *text) {
    gm_byte_set exits = {{0}};
    const gm_dfa *own = block_of(c->grammar->context, dfa, text, &exits);
    return own ? number_block(c, own, exits) : 0;
}

static bool is_past_ascii(gm_dfa_edge edge) {
    return edge.high >= 0x80 && edge.low < GM_FIRST_SURROGATE;
}

/* The block of the letters past ASCII that lead from the state to `name` and stay there, or 0. It is never
   needed, since an ASCII letter leads there too. */
static uint32_t number_run(factoring *c, const gm_dfa *dfa, uint32_t state, uint32_t name) {
    if (name == GM_NO_STATE || gm_dfa_next(dfa, state, 'q') != name || gm_dfa_next(dfa, name, ' ') == name)
        return 0;
    gm_dfa_builder builder = {.context = c->grammar->context};
    for (uint32_t place = 0; place < 3; place++)
        gm_dfa_add_state(&builder, place == 2);
    for (uint32_t place = 0; place < 2; place++) {
        const uint32_t from = place ? name : state;
        for (uint32_t i = dfa->first_edge[from]; i < dfa->first_edge[from + 1]; i++) {
            const gm_dfa_edge edge = dfa->edges[i];
            if (is_past_ascii(edge) && edge.target == name)
                gm_dfa_add_edge(&builder, place, gm_most(edge.low, 0x80), edge.high, 1);
            else if (place &&
                     (is_past_ascii(edge) || (edge.high >= GM_FIRST_EXIT + 0x80 && edge.low < GM_LAST_EXIT)))
                return 0;
        }
    }
    gm_dfa_add_edge(&builder, 1, GM_FIRST_EXIT, GM_FIRST_EXIT + 0x7F, 2);
    gm_dfa_add_edge(&builder, 1, GM_LAST_EXIT, GM_LAST_EXIT, 2);
    return number_block(c, gm_dfa_finish(&builder), (gm_byte_set){{UINT64_MAX, UINT64_MAX, 0, 0}});
}

static void copy_state(factoring *c, gm_dfa_builder *builder, const gm_dfa *dfa, uint32_t state) {
    const uint32_t name = c->letter ? gm_dfa_next(dfa, state, c->letter) : GM_NO_STATE;
    const uint32_t block = number_run(c, dfa, state, name),
                   symbol = GM_FIRST_RUN + block - gm_first_interior(c->grammar);
    if (block)
        gm_dfa_add_edge(builder, state, symbol, symbol, name);
    for (uint32_t i = dfa->first_edge[state]; i < dfa->first_edge[state + 1]; i++) {
        const gm_dfa_edge edge = dfa->edges[i];
        const bool is_called = block && edge.target == name && is_past_ascii(edge);
        if (!is_called || edge.low < 0x80)
            gm_dfa_add_edge(builder, state, edge.low, is_called ? 0x7F : edge.high, edge.target);
    }
}

static const gm_dfa *call_interiors(factoring *c, const gm_dfa *dfa) {
    gm_dfa_builder builder = {.context = c->grammar->context};
    for (uint32_t state = 0; state < dfa->state_count; state++)
        gm_dfa_add_state(&builder, dfa->labels[state]);
    for (uint32_t state = 0; state < dfa->state_count; state++) {
        interior text = {0};
        const uint32_t block = state && loops(dfa, state) && find_interior(dfa, state, &text)
                                   ? number_interior(c, dfa, &text)
                                   : 0;
        if (!block) {
            copy_state(c, &builder, dfa, state);
            continue;
        }
        const uint32_t source = text.states[text.last],
                       copy = gm_dfa_add_state(&builder, dfa->labels[source]);
        builder.labels.items[state] = 0;
        gm_dfa_add_edge(&builder, state, GM_FIRST_CALL + block, GM_FIRST_CALL + block, copy);
        for (uint32_t i = dfa->first_edge[source]; i < dfa->first_edge[source + 1]; i++)
            if (place_in(&text, dfa->edges[i].target) == text.count)
                gm_dfa_add_edge(&builder, copy, dfa->edges[i].low, dfa->edges[i].high, dfa->edges[i].target);
    }
    return dfa->state_count ? gm_dfa_finish(&builder) : dfa;
}

void gm_call_interiors(gm_rules *grammar, const gm_dfa **blocks, gm_follows *follows,
                       const gm_grouping *alphabet) {
    factoring c = {
        grammar, blocks, follows, alphabet ? gm_symbol_of(alphabet, ANY_LETTER) : 0, {{0}, NULL, 0}};
    for (uint32_t block = 0; block < gm_first_interior(grammar); block++)
        blocks[block] = call_interiors(&c, blocks[block]);
}
