/* The ends of all ranges cut the code points into pieces; pieces that lie in the same sets are one symbol. */
#include "automata/regex/alphabet.h"

#include "automata/builder.h"

void gm_refinement_restart(gm_context *context, gm_refinement *refinement) {
    refinement->successors.count = 0;
    GM_PUSH(context, refinement->successors, 0);
}

void gm_refine(gm_context *context, gm_refinement *refinement, const gm_numbering *list) {
    gm_numbering *successors = &refinement->successors;
    const uint32_t first_new = successors->count;
    gm_spend(context, 1 + list->count);
    for (uint32_t i = 0; i < list->count; i++) {
        uint32_t *group = &refinement->group_of[list->items[i]];
        if (successors->items[*group] < first_new) {
            successors->items[*group] = successors->count;
            GM_PUSH(context, *successors, 0);
        }
        *group = successors->items[*group];
    }
}

/* Returns how many there are. */
static uint32_t find_cuts(const gm_syntax *syntax, const uint64_t **out) {
    GM_VECTOR(uint64_t) cuts = {0};
    GM_PUSH(syntax->context, cuts, 0);
    for (uint32_t set = 0; set < syntax->sets.entries.count; set++) {
        const gm_interned entry = syntax->sets.entries.items[set];
        const uint64_t *ranges = entry.key;
        for (size_t i = 0; i < entry.bytes / sizeof *ranges; i++) {
            GM_PUSH(syntax->context, cuts, gm_range_low(ranges[i]));
            GM_PUSH(syntax->context, cuts, gm_range_high(ranges[i]) + 1);
        }
    }
    *out = cuts.items;
    return gm_sort_unique(syntax->context, cuts.items, cuts.count);
}

static void list_pieces(gm_context *context, gm_interned set, const uint64_t *cuts, uint32_t cut_count,
                        gm_numbering *pieces) {
    const uint64_t *ranges = set.key;
    uint32_t piece = 0;
    pieces->count = 0;
    for (size_t i = 0; i < set.bytes / sizeof *ranges; i++) {
        piece += gm_lower_bound(cuts + piece, cut_count - piece, gm_range_low(ranges[i]));
        for (; cuts[piece] <= gm_range_high(ranges[i]); piece++)
            GM_PUSH(context, *pieces, piece);
    }
    gm_spend(context, 2 * (uint64_t)pieces->count);
}

gm_alphabet gm_alphabet_of(const gm_syntax *syntax) {
    gm_context *context = syntax->context;
    const uint32_t set_count = syntax->sets.entries.count;
    gm_alphabet alphabet = {.symbols = GM_NEW(context, gm_numbering, set_count)};
    const uint32_t cut_count = find_cuts(syntax, &alphabet.cuts);
    gm_refinement refinement = {.group_of = GM_NEW(context, uint32_t, cut_count)};
    gm_refinement_restart(context, &refinement);
    for (uint32_t set = 0; set < set_count; set++) {
        list_pieces(context, syntax->sets.entries.items[set], alphabet.cuts, cut_count,
                    &alphabet.symbols[set]);
        gm_refine(context, &refinement, &alphabet.symbols[set]);
    }

    uint32_t *ranks = GM_NEW(context, uint32_t, refinement.successors.count); /* a group's symbol plus one */
    alphabet.pieces = GM_NEW(context, gm_numbering, cut_count);
    for (uint32_t piece = 0; piece < cut_count; piece++) {
        uint32_t *rank = &ranks[refinement.group_of[piece]];
        if (refinement.group_of[piece] == 0)
            continue;
        *rank = *rank ? *rank : ++alphabet.symbol_count;
        GM_PUSH(context, alphabet.pieces[*rank - 1], piece);
    }

    /* So far each set lists its pieces. A set holds all of a symbol or none, so its first piece stands for
     * it. */
    for (uint32_t set = 0; set < set_count; set++) {
        gm_numbering *list = &alphabet.symbols[set];
        uint32_t kept = 0;
        for (uint32_t i = 0; i < list->count; i++) {
            const uint32_t symbol = ranks[refinement.group_of[list->items[i]]] - 1;
            if (alphabet.pieces[symbol].items[0] == list->items[i])
                list->items[kept++] = symbol;
        }
        list->count = kept;
    }
    return alphabet;
}

const gm_dfa *gm_alphabet_expand(gm_context *context, const gm_alphabet *alphabet, const gm_dfa *dfa) {
    gm_dfa_builder builder = {.context = context};
    GM_VECTOR(uint64_t) moves = {0}; /* piece << 32 | target */
    for (uint32_t state = 0; state < dfa->state_count; state++) {
        gm_dfa_add_state(&builder, dfa->labels[state]);
        moves.count = 0;
        for (uint32_t i = dfa->first_edge[state]; i < dfa->first_edge[state + 1]; i++)
            for (uint32_t symbol = dfa->edges[i].low; symbol <= dfa->edges[i].high; symbol++)
                for (uint32_t j = 0; j < alphabet->pieces[symbol].count; j++)
                    GM_PUSH(context, moves,
                            (uint64_t)alphabet->pieces[symbol].items[j] << 32 | dfa->edges[i].target);
        gm_sort_unique(context, moves.items, moves.count);
        for (uint32_t i = 0; i < moves.count; i++) {
            const uint64_t *cut = &alphabet->cuts[moves.items[i] >> 32];
            gm_dfa_add_edge(&builder, state, (uint32_t)cut[0], (uint32_t)cut[1] - 1,
                            (uint32_t)moves.items[i]);
        }
    }
    return gm_dfa_finish(&builder);
}
