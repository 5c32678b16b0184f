/* Walks the lexicon and the token trie together from each node. A token that stays inside a text is listed,
 * and one that goes on through the closing quote is checked. Most nodes lie in a run that one text has to
 * itself, where the longest token tells the whole row. */
#include "table/lexicon_rows.h"

typedef struct speller {
    gm_context *context;
    const gm_vocab_index *index;
    gm_lexicon_node *nodes;
    gm_rows *rows;
    gm_savings savings;
    uint32_t *closers; /* a bit for each of the sorted tokens that is among them */
    gm_interner contents;
    GM_VECTOR(uint32_t) first_parts; /* for each of `contents` */
    struct run_row {
        uint32_t token_node, first_part;
    } * run_rows; /* a cache */
    uint32_t run_row_mask;

    /* The node in progress. Its findings are nodes of the token trie. */
    bool quoted, branches;
    uint32_t fewest, closer, steps;
    GM_VECTOR(uint32_t) found;
} speller;

#define CROSSES 0x80000000U /* in a finding: all the tokens under the node, which are checked */

static void walk(speller *self, const gm_lexicon_node *node, uint32_t token_node) {
    const gm_vocab_index *index = self->index;
    for (;;) {
        const uint32_t quote = self->quoted && node->bytes == 0 && token_node != 0
                                   ? gm_trie_child(index, &index->nodes[token_node], '"')
                                   : 0;
        if (quote != 0)
            GM_PUSH(self->context, self->found, quote | CROSSES);
        self->branches |= quote != 0 || node->child_count > 1;
        self->steps += node->child_count;
        const gm_lexicon_node *child = &self->nodes[node->first_child];
        const gm_lexicon_node *last = child + node->child_count;
        uint32_t next = 0;
        for (; child < last; child++) {
            next = gm_trie_child(index, &index->nodes[token_node], child->byte);
            if (next != 0 && index->nodes[next].has_tokens) {
                GM_PUSH(self->context, self->found, next);
                self->closer = child->tokens <= self->fewest ? next : self->closer;
                self->fewest = child->tokens <= self->fewest ? child->tokens : self->fewest;
            }
            if (next != 0 && child + 1 < last)
                walk(self, child, next);
        }
        if (next == 0)
            return;
        node = last - 1;
        token_node = next;
    }
}

static void add_part(speller *self, gm_part_kind kind) {
    gm_rows *rows = self->rows;
    gm_part part = {(uint8_t)kind, GM_MEASURE_COUNTER, 0, 0, GM_UNBOUNDED, rows->items.count, 0};
    const bool checked = kind == GM_PART_CHECKED;
    for (uint32_t i = 0; i < self->found.count; i++) {
        if (checked != ((self->found.items[i] & CROSSES) != 0))
            continue;
        const gm_trie_node *node = &self->index->nodes[self->found.items[i] & ~CROSSES];
        const uint32_t end = checked ? node->end : gm_trie_own_end(self->index, node);
        for (uint32_t rank = node->first; rank < end; rank++)
            GM_PUSH(self->context, rows->items, gm_item_token(self->index->tokens.sorted[rank]));
    }
    part.count = rows->items.count - part.first;
    gm_spend(self->context, part.count);
    GM_PUSH(self->context, rows->parts, part);
}

/* Returns the row's first part. */
static uint32_t store_row(speller *self) {
    gm_context *context = self->context;
    bool added = false;
    const uint32_t number =
        gm_intern(context, &self->contents, self->found.items, self->found.count * sizeof(uint32_t), &added);
    if (added) {
        if (self->rows->parts.count >= GM_MOST_LEXICON_NODES)
            gm_fail(context, GM_ERROR_LIMIT, NULL, "too large: the listed texts have too many rows");
        GM_PUSH(context, self->first_parts, self->rows->parts.count);
        add_part(self, GM_PART_LIST);
        add_part(self, GM_PART_CHECKED);
    }
    return self->first_parts.items[number];
}

static uint32_t find_row(speller *self) {
    if (self->branches || self->found.count == 0)
        return store_row(self);
    const uint32_t longest = self->found.items[self->found.count - 1];
    struct run_row *known = &self->run_rows[longest & self->run_row_mask];
    if (known->token_node != longest)
        *known = (struct run_row){longest, store_row(self)};
    return known->first_part;
}

/* Every byte of the texts is a token, so a node that is no end has a closer. */
static void spell_node(speller *self, gm_lexicon_node *node) {
    self->found.count = self->steps = 0;
    self->branches = false;
    self->fewest = UINT16_MAX;
    walk(self, node, 0);
    gm_spend(self->context, 1 + self->steps);
    node->first_part = find_row(self);
    if (node->bytes == 0)
        return;
    node->tokens = (uint16_t)(self->fewest + 1);
    const uint32_t rank = self->index->nodes[self->closer].first;
    if (!(self->closers[rank / 32] >> rank % 32 & 1U))
        GM_PUSH(self->context, self->savings.closers, rank);
    self->closers[rank / 32] |= 1U << rank % 32;
}

/* Returns the most tokens that any node needs. */
static uint32_t spell_nodes(speller *self, const gm_lexicon_use *use) {
    uint32_t most = 0;
    self->quoted = use->quoted;
    for (uint32_t number = use->end; number-- > use->root;) {
        spell_node(self, &self->nodes[number]);
        most = self->nodes[number].tokens > most ? self->nodes[number].tokens : most;
    }
    return most;
}

gm_savings gm_spell_lexicons(const gm_machine *machine, const gm_vocab_index *index, gm_rows *rows) {
    gm_context *context = machine->context;
    speller self = {
        context, index, machine->lexicon.items, rows, gm_no_savings(machine), .run_row_mask = 255};
    if (machine->lexicon_uses.count == 0)
        return self.savings;
    while (self.run_row_mask < machine->lexicon.count / 4 && self.run_row_mask < index->tokens.sorted_count)
        self.run_row_mask = self.run_row_mask * 2 + 1;
    self.run_rows = GM_NEW(context, struct run_row, self.run_row_mask + 1);
    self.closers = GM_NEW(context, uint32_t, index->tokens.sorted_count / 32 + 1);
    GM_RESERVE(context, self.found, 1);
    gm_interner roots = {0};
    uint32_t *dearest = GM_NEW(context, uint32_t, machine->lexicon_uses.count);
    for (uint32_t i = 0; i < machine->lexicon_uses.count; i++) {
        const gm_lexicon_use *use = &machine->lexicon_uses.items[i];
        bool added = false;
        const uint32_t number = gm_intern(context, &roots, &use->root, sizeof use->root, &added);
        if (added)
            dearest[number] = spell_nodes(&self, use);
        const gm_row row = {.flags = GM_ROW_PRESENT | GM_ROW_CHAINS | GM_ROW_OF_NODE,
                            .growth = dearest[number] + use->quoted};
        rows->rows[use->reader] = row;
        if (use->escaped)
            rows->rows[use->escaped] = row;
    }
    for (uint32_t i = 0; i < machine->lexicon_entries.count; i++) {
        const gm_lexicon_entry entry = machine->lexicon_entries.items[i];
        const gm_lexicon_node *node = &self.nodes[entry.node];
        self.savings.plans[machine->states.items[entry.state].first_plan] = node->bytes - node->tokens;
    }
    return self.savings;
}
