/* Hints that bring a few sequences' parts of their tables into the CPU's cache. */
#include "batch/prefetch.h"
#include "table/grammar.h"

enum { CACHE_LINE = 64, MOST_LINES = 8, SCOUTED_MOVES = 10 };

/* Goes ahead of a sequence through its automaton. Where an action has a test, it guesses that the test holds.
 */
typedef struct scout {
    const gm_sequence *sequence;
    const gm_table *table;
    gm_target place;
    uint32_t token;
    const uint8_t *byte, *end;
} scout;

static void prefetch(const void *memory, size_t bytes) {
    const char *line = (const char *)memory - (uintptr_t)memory % CACHE_LINE;
    for (int i = 0; i < MOST_LINES && line < (const char *)memory + bytes; i++, line += CACHE_LINE)
        __builtin_prefetch(line);
}

static uint32_t first_token(const gm_call *call, uint32_t index) {
    const gm_token_spans *spans = &call->spans;
    const gm_share share = gm_share_of(spans->starts, index, spans->length, spans->token_count);
    return share.count > 0 ? (uint32_t)spans->tokens[share.first] : UINT32_MAX;
}

/* A scout for each sequence of the group that its grammar rules. Returns how many. */
static uint32_t gather(const gm_call *call, uint32_t first, scout *scouts) {
    const uint32_t end = gm_prefetch_end(call, first);
    for (uint32_t index = first; index < end; index++)
        if (gm_call_slot(call, index))
            prefetch(gm_call_slot(call, index), offsetof(gm_sequence, position.frames[4]));
    uint32_t count = 0;
    for (uint32_t index = first; index < end; index++) {
        gm_slot *slot = gm_call_slot(call, index);
        if (!slot || !gm_sequence_is_live(&slot->sequence) ||
            gm_sequence_rule(&slot->sequence) != GM_RULE_GRAMMAR)
            continue;
        const gm_sequence *sequence = &slot->sequence;
        prefetch(gm_slot_undo(slot, sequence->history.next), offsetof(gm_undo, log));
        scouts[count++] = (scout){.sequence = sequence,
                                  .table = &sequence->terms.table,
                                  .place = sequence->position.registers.state,
                                  .token = first_token(call, index)};
    }
    return count;
}

static void prefetch_place(const scout *ahead) {
    const gm_automaton *automaton = &ahead->table->automaton;
    if (ahead->place & GM_ACTION)
        prefetch(&automaton->actions[ahead->place & ~GM_ACTION], sizeof(gm_action));
    else
        prefetch(&automaton->states[ahead->place], sizeof(gm_state));
}

static void prefetch_edges(const scout *ahead) {
    if (ahead->place & GM_ACTION)
        return;
    const gm_state *state = &ahead->table->automaton.states[ahead->place];
    prefetch(ahead->table->automaton.edges + state->first_edge, state->edge_count * sizeof(gm_edge));
}

/* Takes one edge or action. Returns false once the token is used up or the way is lost. */
static bool move(scout *ahead) {
    const gm_automaton *automaton = &ahead->table->automaton;
    if (ahead->place & GM_ACTION) {
        ahead->place = automaton->actions[ahead->place & ~GM_ACTION].next;
        return ahead->place != GM_DEAD;
    }
    const gm_state *state = &automaton->states[ahead->place];
    for (; ahead->byte < ahead->end; ahead->byte++) {
        if ((state->flags & GM_STATE_SPACE) && gm_is_space(*ahead->byte))
            continue;
        const gm_edge *edge = gm_find_edge(automaton, state, *ahead->byte);
        if (edge && edge->target == ahead->place)
            continue;
        ahead->byte += edge != NULL;
        ahead->place = edge ? edge->target : state->otherwise;
        return ahead->place != GM_DEAD;
    }
    return false;
}

void gm_prefetch_advance(const gm_call *call, uint32_t first) {
    const gm_tokens *tokens = &call->view.vocab.tokens;
    scout scouts[GM_PREFETCH_GROUP];
    uint32_t count = gather(call, first, scouts);
    for (scout *ahead = scouts; ahead < scouts + count; ahead++) {
        prefetch_place(ahead);
        if (ahead->token < tokens->token_count) {
            ahead->byte = tokens->text + tokens->offsets[ahead->token];
            ahead->end = tokens->text + tokens->offsets[ahead->token + 1];
            __builtin_prefetch(ahead->byte);
        }
    }
    for (int moves = 0; moves < SCOUTED_MOVES; moves++) {
        for (uint32_t i = 0; i < count; i++)
            prefetch_edges(&scouts[i]);
        for (uint32_t i = 0; i < count;) {
            if (move(&scouts[i]))
                prefetch_place(&scouts[i++]);
            else
                scouts[i] = scouts[--count];
        }
    }
}

static const gm_site *site_of(const scout *ahead) {
    return &ahead->table->automaton.sites[ahead->sequence->position.registers.site];
}

static void prefetch_parts(const gm_table *table, const gm_row *row) {
    for (uint32_t i = 0; i < row->part_count; i++) {
        const gm_part *part = &table->parts[row->first_part + i];
        if (part->kind == GM_PART_GUARDS)
            prefetch(table->guards + part->first, part->count * sizeof(gm_guard));
        else if (part->kind == GM_PART_SPANS)
            prefetch(table->spans + part->first, part->count * sizeof(gm_span));
        else if (part->kind == GM_PART_LIST || part->kind == GM_PART_CHECKED)
            prefetch(table->items + part->first, part->count * sizeof(gm_item));
    }
}

void gm_prefetch_masks(const gm_call *call, uint32_t first) {
    scout scouts[GM_PREFETCH_GROUP];
    const scout *end = scouts + gather(call, first, scouts);
    for (const scout *ahead = scouts; ahead < end; ahead++) {
        prefetch_place(ahead);
        prefetch(&ahead->table->rows[ahead->place], sizeof(gm_row));
        prefetch(ahead->sequence->terms.grammar, sizeof(gm_grammar));
        prefetch(site_of(ahead), sizeof(gm_site));
    }
    for (const scout *ahead = scouts; ahead < end; ahead++) {
        const gm_row *row = &ahead->table->rows[ahead->place];
        prefetch(ahead->table->parts + row->first_part, row->part_count * sizeof(gm_part));
        prefetch_edges(ahead);
        prefetch(ahead->table->automaton.returns + site_of(ahead)->first_return, sizeof(gm_target));
    }
    for (const scout *ahead = scouts; ahead < end; ahead++)
        prefetch_parts(ahead->table, &ahead->table->rows[ahead->place]);
}
