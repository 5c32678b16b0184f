/* Every index is in range, and no row names a token without bytes. Cycles need no check, since the step
 * counts its hops and a chain its links. Each element is read once, so the time is linear. */
#include "table/verify.h"

#include "core/row.h"
#include "table/block.h"

typedef struct verifier {
    const gm_table_block *block;
    const gm_tokens *tokens;
    gm_table table;
} verifier;

static uint32_t count_of(const verifier *check, gm_section_kind kind) {
    return check->block->sections[kind].count;
}

static bool is_range(const verifier *check, gm_section_kind kind, uint32_t first, uint32_t count) {
    return (uint64_t)first + count <= count_of(check, kind);
}

static bool is_target(const verifier *check, gm_target target) {
    return (target & ~GM_ACTION) <
           count_of(check, target & GM_ACTION ? GM_SECTION_ACTIONS : GM_SECTION_STATES);
}

static bool has_bytes(const verifier *check, uint32_t token) {
    return token < check->tokens->token_count &&
           check->tokens->offsets[token] != check->tokens->offsets[token + 1];
}

static bool is_state(const verifier *check, uint32_t index) {
    const gm_state *state = &check->table.automaton.states[index];
    if (index == GM_DEAD && (state->edge_count != 0 || state->otherwise != GM_DEAD))
        return false;
    return state->edge_count <= 256 &&
           is_range(check, GM_SECTION_EDGES, state->first_edge, state->edge_count) &&
           is_target(check, state->otherwise) &&
           is_range(check, GM_SECTION_PLANS, state->first_plan, state->plan_count);
}

static bool is_edge(const verifier *check, uint32_t index) {
    const gm_edge *edge = &check->table.automaton.edges[index];
    return edge->low <= edge->high && edge->counter <= GM_COUNTER_INCREMENT && is_target(check, edge->target);
}

static bool has_lexicon(const verifier *check) {
    return count_of(check, GM_SECTION_LEXICON) != 0;
}

static bool is_action(const verifier *check, uint32_t index) {
    const gm_action *action = &check->table.automaton.actions[index];
    if ((action->op == GM_OP_FOLLOW_LEXICON || action->op == GM_OP_LEAVE_LEXICON) && !has_lexicon(check))
        return false;
    return action->op < GM_OP_KINDS && is_target(check, action->next) && is_target(check, action->other) &&
           (action->op != GM_OP_CALL || action->argument < count_of(check, GM_SECTION_SITES));
}

static bool is_site(const verifier *check, uint32_t index) {
    const gm_site *site = &check->table.automaton.sites[index];
    return index < GM_MAX_SITES &&
           is_range(check, GM_SECTION_RETURNS, site->first_return, site->return_count) &&
           is_range(check, GM_SECTION_PLANS, site->first_plan, site->member_count);
}

static bool is_return(const verifier *check, uint32_t index) {
    return is_target(check, check->table.automaton.returns[index]);
}

static bool is_plan(const verifier *check, uint32_t index) {
    const gm_plan *plan = &check->table.automaton.plans[index];
    return is_range(check, GM_SECTION_CHARGES, plan->first_charge, plan->charge_count);
}

static bool is_charge(const verifier *check, uint32_t index) {
    const uint32_t kind = check->table.automaton.charges[index].kind;
    return kind < GM_CHARGE_KINDS && (kind != GM_CHARGE_LEXICON || has_lexicon(check));
}

static bool is_row(const verifier *check, uint32_t index) {
    const gm_row *row = &check->table.rows[index];
    if (!(row->flags & GM_ROW_PRESENT) && (row->flags != 0 || row->part_count != 0))
        return false;
    if ((row->flags & GM_ROW_OF_NODE) && !has_lexicon(check))
        return false;
    return row->part_count <= GM_MAX_PARTS && (row->part_count != 0 || !(row->flags & GM_ROW_SPARE)) &&
           is_range(check, GM_SECTION_PARTS, row->first_part, row->part_count);
}

static bool is_part(const verifier *check, uint32_t index) {
    const gm_part *part = &check->table.parts[index];
    if (part->kind == GM_PART_CLASSES)
        return part->count <= GM_MOST_TOKEN_CLASSES &&
               is_range(check, GM_SECTION_CLASSES, part->first, part->count) &&
               part->example < count_of(check, GM_SECTION_CLASS_MAPS) / 32 / check->tokens->word_count;
    if (gm_part_is_bitmap(part))
        return part->measure <= GM_MEASURE_SPACE &&
               (gm_example_is_spelled(part)
                    ? gm_example_steps(part) - 1 < GM_LONGEST_LISTED
                    : (part->count & ~GM_EXAMPLE_TOKEN) < check->tokens->sorted_count) &&
               part->first < (part->kind == GM_PART_SHARED
                                  ? GM_BITMAP_SPACE + 1U
                                  : count_of(check, GM_SECTION_BITMAPS) / check->tokens->word_count);
    /* A classifier may meet a token twice, but no more. */
    if (part->measure > GM_MEASURE_SPACE || part->count > 2 * check->tokens->token_count)
        return false;
    switch (part->kind) {
    case GM_PART_SPANS:
        return is_range(check, GM_SECTION_SPANS, part->first, part->count) &&
               (part->example == 0 || (part->count != 0 && check->table.spans[part->first].count != 0));
    case GM_PART_GUARDS:
        return is_range(check, GM_SECTION_GUARDS, part->first, part->count);
    default:
        return part->kind < GM_PART_KINDS && is_range(check, GM_SECTION_ITEMS, part->first, part->count);
    }
}

static bool is_item(const verifier *check, uint32_t index) {
    return has_bytes(check, gm_item_token(check->table.items[index]));
}

static bool is_span(const verifier *check, uint32_t index) {
    const gm_span *span = &check->table.spans[index];
    return span->count <= GM_SPAN_ITEMS && (uint64_t)span->first + span->count <= check->tokens->sorted_count;
}

static bool is_guard(const verifier *check, uint32_t index) {
    const gm_guard *guard = &check->table.guards[index];
    return guard->length <= GM_GUARD_BYTES && guard->common <= guard->length &&
           (guard->state & ~GM_GUARD_NEW_NAME) < count_of(check, GM_SECTION_STATES) &&
           guard->item_count <= GM_GUARD_ITEMS &&
           is_range(check, GM_SECTION_ITEMS, guard->first_item, guard->item_count);
}

static bool is_bitmap_word(const verifier *check, uint32_t index) {
    const uint32_t word = index % check->tokens->word_count;
    const uint32_t known = gm_shared_bitmap(check->tokens, GM_BITMAP_LENGTH + GM_LONGEST_LISTED - 1)[word];
    for (uint32_t left = check->table.bitmaps[index] & ~known; left; left &= left - 1)
        if (!has_bytes(check, word * 32 + (uint32_t)__builtin_ctz(left)))
            return false;
    return true;
}

/* Any saving is safe to read: a cost below 0 counts as 0. */
static bool is_saving(const verifier *check, uint32_t index) {
    (void)check;
    (void)index;
    return true;
}

static bool is_charge_saving(const verifier *check, uint32_t index) {
    return check->table.savings.charges[index] <= check->table.automaton.charges[index].unit;
}

static bool is_closer(const verifier *check, uint32_t index) {
    return gm_table_closers(check->block)[index] < check->tokens->sorted_count;
}

static bool is_token_edge(const verifier *check, uint32_t index) {
    const gm_token_edge *edge = &check->table.automaton.token_edges[index];
    const gm_token_edge *before = edge - (index > 0);
    return edge->first <= edge->last && is_target(check, edge->target) &&
           (index == 0 || before->state < edge->state ||
            (before->state == edge->state && before->last < edge->first));
}

/* A walk checks a parent itself, against its own part. */
static bool is_class(const verifier *check, uint32_t index) {
    const gm_token_class *own = &check->table.classes[index];
    return own->depth <= GM_LONGEST_LISTED &&
           own->leaps <= count_of(check, GM_SECTION_LEAPS) / check->table.state_count;
}

static bool is_leap(const verifier *check, uint32_t index) {
    const gm_leap leap = check->table.leaps[index];
    return leap == GM_NO_LEAP || (leap & ~GM_LEAP_FLAGS) < check->table.state_count;
}

static bool is_class_of_token(const verifier *check, uint32_t index) {
    const uint32_t number = check->table.class_maps[index];
    return number == 0 ||
           (number < GM_MOST_TOKEN_CLASSES && has_bytes(check, index % (check->tokens->word_count * 32)));
}

static bool is_lexicon_node(const verifier *check, uint32_t index) {
    const gm_lexicon_node *node = &check->table.automaton.lexicon[index];
    return is_range(check, GM_SECTION_LEXICON, node->first_child, node->child_count) &&
           is_range(check, GM_SECTION_PARTS, node->first_part, GM_NODE_PARTS);
}

static const struct {
    const char *name;
    bool (*holds)(const verifier *check, uint32_t index);
} ELEMENTS[GM_SECTIONS] = {{"state", is_state},
                           {"edge", is_edge},
                           {"action", is_action},
                           {"site", is_site},
                           {"return", is_return},
                           {"plan", is_plan},
                           {"charge", is_charge},
                           {"row", is_row},
                           {"part", is_part},
                           {"item", is_item},
                           {"span", is_span},
                           {"guard", is_guard},
                           {"bitmap word", is_bitmap_word},
                           {"plan's saving", is_saving},
                           {"charge's saving", is_charge_saving},
                           {"closer", is_closer},
                           {"token edge", is_token_edge},
                           {"class", is_class},
                           {"token's class", is_class_of_token},
                           {"lexicon node", is_lexicon_node},
                           {"leap", is_leap}};

/* Sections follow each other in order, with no gap but padding. */
static bool is_header(const gm_table_block *block, size_t bytes) {
    const gm_section *sections = block->sections;
    size_t offset = gm_block_align(sizeof *block);
    for (uint32_t kind = 0; kind < GM_SECTIONS; kind++) {
        if (sections[kind].offset != offset)
            return false;
        offset += gm_block_align((size_t)sections[kind].count * gm_section_strides[kind]);
    }
    const uint32_t states = sections[GM_SECTION_STATES].count;
    return offset == bytes && block->bytes == bytes && block->start != GM_DEAD && block->start < states &&
           block->max_depth <= GM_MAX_DEPTH && sections[GM_SECTION_ROWS].count == states &&
           sections[GM_SECTION_SITES].count != 0 &&
           sections[GM_SECTION_PLAN_SAVINGS].count == sections[GM_SECTION_PLANS].count &&
           sections[GM_SECTION_CHARGE_SAVINGS].count == sections[GM_SECTION_CHARGES].count;
}

void gm_table_verify(gm_context *context, const gm_table_block *block, size_t bytes,
                     const gm_tokens *tokens) {
    if (!is_header(block, bytes))
        gm_fail(context, GM_ERROR_SYNTAX, NULL, "the table is damaged: its sections don't fit together");
    const verifier check = {block, tokens, gm_table_open(block, block)};
    for (uint32_t kind = 0; kind < GM_SECTIONS; kind++)
        for (uint32_t index = 0; index < block->sections[kind].count; index++)
            if (!ELEMENTS[kind].holds(&check, index))
                gm_fail(context, GM_ERROR_SYNTAX, NULL, "the table is damaged: %s %u is out of range",
                        ELEMENTS[kind].name, index);
}
