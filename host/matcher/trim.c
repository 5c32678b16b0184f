/* Walks the token trie, but not all of it. In a pattern most characters lead the same way, so where a subtree
 * holds no others, its tokens differ in length alone, and one walk along that way settles every length. */
#include "matcher/trim.h"

enum { PLACES = 512, FARTHEST = 96, LENGTHS = 64, SUSPECTS = 1 << 13 };

/* The characters that a state sends one way or refuses. */
typedef struct main_way {
    uint32_t state;
    uint8_t byte; /* goes that way; 0 if nothing does */
    gm_classes classes;
} main_way;

/* What lies along the main ways from a state, with some value in the counter and no action run so far. */
typedef struct prospect {
    uint32_t state, counter, hashed_length;
    uint32_t lengths;   /* how many bits of `fits` are known */
    uint64_t fits;      /* bit n: the budget allows n more characters */
    gm_classes classes; /* of all those ways */
} prospect;

typedef struct trimmer {
    const gm_vocab_index *index;
    const gm_query *query;
    const gm_automaton *automaton;
    uint32_t *words;
    uint32_t word_count;
    bool in_key;         /* the position is in hashed text, which tokens go on with */
    bool counts_bytes;   /* and the cost hangs on its length in bytes */
    bool passed_ragged;  /* a token that ends inside a character may have been taken for a whole one */
    bool passed_repeats; /* and one that repeats a key, for one that does not */
    main_way ways[PLACES];
    prospect prospects[PLACES];
} trimmer;

static void set_token(const trimmer *trim, uint32_t token, bool allowed) {
    if (token / 32 < trim->word_count)
        trim->words[token / 32] = (trim->words[token / 32] & ~(1U << token % 32)) | (uint32_t)allowed
                                                                                        << token % 32;
}

static bool is_plain(const gm_edge *edge) {
    return edge && edge->target != GM_DEAD && !(edge->target & GM_ACTION);
}

/* Whether each character that goes on with one of `bytes`, and `bytes.count` more, is refused or ends where
   `main` does. */
static bool goes_alike(trimmer *trim, uint32_t number, gm_sequel bytes, bool inside, const gm_edge *main) {
    /* Where bytes count, one of n bytes must be as good as n of one. */
    const bool may_be_long =
        !trim->counts_bytes || (inside ? (trim->automaton->states[number].flags & GM_STATE_HASHED) != 0
                                       : main->target == number && main->counter == GM_COUNTER_RESET);
    const gm_state *state = &trim->automaton->states[number];
    const uint32_t counter = inside && main->counter != GM_COUNTER_RESET ? GM_COUNTER_KEEP : main->counter;
    const gm_edge *edge = trim->automaton->edges + state->first_edge;
    if (state->otherwise != GM_DEAD || (state->flags & GM_STATE_SPACE) || (inside && !may_be_long))
        return false;
    for (const gm_edge *end = edge + state->edge_count; edge < end && edge->low <= bytes.high; edge++) {
        if (edge->high < bytes.low || edge->target == GM_DEAD)
            continue;
        if (!is_plain(edge) || edge->counter != counter || (bytes.count != 0 && !may_be_long))
            return false;
        trim->passed_ragged |= bytes.count != 0;
        if (bytes.count == 0
                ? edge->target != main->target
                : !goes_alike(trim, edge->target, (gm_sequel){bytes.count - 1, 0x80, 0xBF}, true, main))
            return false;
    }
    return true;
}

static bool class_goes_alike(trimmer *trim, uint32_t state, uint32_t class_index, const gm_edge *main) {
    const gm_byte_set *bytes = &trim->index->class_bytes[class_index];
    for (uint32_t low = gm_next_byte(bytes, 0), high = low; low < 256;
         high = low = gm_next_byte(bytes, high + 1)) {
        while (high < 255 && gm_has_byte(bytes, high + 1) &&
               gm_sequel_of(high + 1).count == gm_sequel_of(low).count)
            high++;
        if (!goes_alike(trim, state, (gm_sequel){gm_sequel_of(low).count, (uint8_t)low, (uint8_t)high}, false,
                        main))
            return false;
    }
    return true;
}

static const main_way *main_way_of(trimmer *trim, uint32_t state) {
    main_way *way = &trim->ways[state % PLACES];
    if (way->state == state)
        return way;
    *way = (main_way){.state = state};
    gm_edge main = {0};
    for (const char *byte = "etoaETA01 "; *byte; byte++) {
        const gm_edge *edge = gm_find_edge(trim->automaton, &trim->automaton->states[state], (uint8_t)*byte);
        /* A letter with an edge of its own is likely to begin some word that the pattern looks for. */
        if (is_plain(edge) && (way->byte == 0 || (main.low == main.high && edge->low < edge->high))) {
            main = *edge;
            way->byte = (uint8_t)*byte;
        }
    }
    for (uint32_t class_index = GM_CLASS_INVALID + 1; class_index < GM_CLASS_COUNT; class_index++)
        way->classes |= (gm_classes)class_goes_alike(trim, state, class_index, &main) << class_index;
    return way;
}

/* Whether the text in a state may have to differ from earlier items. A nested scalar's are a level out. */
static bool has_rivals(const gm_automaton *automaton, const gm_registers *registers) {
    const gm_state *state = &automaton->states[registers->state];
    for (uint32_t i = 0; i < state->plan_count; i++) {
        const gm_plan *plan = &automaton->plans[state->first_plan + i];
        for (uint32_t j = plan->first_charge; j < plan->first_charge + plan->charge_count; j++)
            if (automaton->charges[j].kind == GM_CHARGE_RECORD &&
                automaton->charges[j].goal == GM_RIVALS_OF_NESTED)
                return true;
    }
    return registers->record_count != (registers->top.link & 0xFFU);
}

/* Whether the cost in a state hangs on no more than a prospect is known by, a repeated key aside. */
static bool ignores_the_text(trimmer *trim, const gm_cursor *cursor) {
    const gm_state *state = &trim->automaton->states[cursor->registers.state];
    const gm_registers *registers = &cursor->registers;
    if (!(state->flags & GM_STATE_HASHED))
        return !trim->in_key;
    for (uint32_t i = 0; i < state->plan_count; i++) {
        const gm_plan *plan = &trim->automaton->plans[state->first_plan + i];
        for (uint32_t j = plan->first_charge; j < plan->first_charge + plan->charge_count; j++) {
            const gm_charge *charge = &trim->automaton->charges[j];
            const bool has_keys = charge->kind == GM_CHARGE_KEY && gm_window_size(&registers->top) != 0;
            if ((has_keys && ((charge->goal >= GM_PADDING_LATER) != trim->counts_bytes || !trim->in_key)) ||
                (charge->kind == GM_CHARGE_RECORD && !trim->counts_bytes &&
                 has_rivals(trim->automaton, registers)))
                return false;
            trim->passed_repeats |= has_keys && !trim->counts_bytes;
        }
    }
    return true;
}

static prospect prospect_of(trimmer *trim, gm_cursor cursor, uint32_t distance) {
    const uint32_t state = cursor.registers.state;
    const uint32_t length = trim->counts_bytes ? cursor.registers.hashed_length : 0;
    prospect *place = &trim->prospects[(state * 131 + cursor.registers.counter + 2 * length) % PLACES];
    if (place->state == state && place->counter == cursor.registers.counter && place->hashed_length == length)
        return *place;
    prospect found = {.state = state, .counter = cursor.registers.counter, .hashed_length = length};
    if (ignores_the_text(trim, &cursor)) {
        const main_way way = *main_way_of(trim, state);
        gm_cursor fresh = cursor;
        if (trim->in_key && !trim->counts_bytes)
            fresh.registers.hashed_length = GM_UNBOUNDED - 1; /* which no key has */
        const bool fits = gm_within_budget(trim->query, &fresh);
        /* Past a way that fails no token is allowed, so any verdict will do. */
        const bool goes_on = way.byte != 0 && gm_step(trim->automaton, &cursor, way.byte);
        const bool loops = cursor.registers.state == state && cursor.registers.counter == found.counter &&
                           !trim->counts_bytes;
        prospect next = {.lengths = LENGTHS, .fits = fits ? ~0ULL : 0, .classes = ~0ULL};
        if (goes_on && !loops)
            next =
                distance < FARTHEST ? prospect_of(trim, cursor, distance + 1) : (prospect){.classes = ~0ULL};
        found.lengths = next.lengths < LENGTHS ? next.lengths + 1 : LENGTHS;
        found.fits = next.fits << 1 | fits;
        found.classes = next.classes & way.classes;
    }
    return *place = found;
}

/* `fits` is by a token's characters beyond the first `characters`. */
static void clear_run(const trimmer *trim, uint32_t first, uint32_t end, uint64_t fits, uint32_t characters) {
    const gm_item *sorted = trim->index->tokens.sorted;
    uint32_t *words = trim->words;
    for (uint32_t rank = first; rank < end; rank++) {
        const uint32_t token = gm_item_token(sorted[rank]);
        const uint32_t refused =
            ~fits >> ((uint32_t)gm_item_length(sorted[rank]) - characters) % LENGTHS & 1U;
        if (token / 32 < trim->word_count)
            words[token / 32] &= ~(refused << token % 32);
    }
}

/* As clear_run, where `fits` is by the bytes beyond those of the node. */
static void clear_by_bytes(const trimmer *trim, const gm_trie_node *node, uint64_t fits, uint32_t depth) {
    const gm_tokens *tokens = &trim->index->tokens;
    for (uint32_t rank = node->first; rank < node->end; rank++) {
        const uint32_t token = gm_item_token(tokens->sorted[rank]);
        if (~fits >> (tokens->offsets[token + 1] - tokens->offsets[token] - depth) % LENGTHS & 1U)
            set_token(trim, token, false);
    }
}

/* The most bytes that a token has beyond a node that ends a character. */
static uint32_t bytes_below(const gm_vocab_index *index, const gm_trie_node *node) {
    const bool is_ascii = !(node->below >> index->class_of[0xC2]) && !(node->below & 1U << GM_CLASS_INVALID);
    return is_ascii                               ? node->height
           : node->below & 1U << GM_CLASS_INVALID ? GM_LONGEST_LISTED
                                                  : 4U * node->height;
}

/* For a byte that the state allows. */
static bool runs_no_action(const gm_automaton *automaton, gm_target target, uint32_t byte) {
    while (!(target & GM_ACTION)) {
        const gm_state *state = &automaton->states[target];
        const gm_edge *edge = gm_find_edge(automaton, state, byte);
        if ((state->flags & GM_STATE_SPACE) && gm_is_space(byte))
            return true;
        if (edge)
            return is_plain(edge);
        target = state->otherwise;
    }
    return false;
}

/* `plain` says that no action has run on the way to the node. */
static void trim_below(trimmer *trim, const gm_trie_node *node, const gm_cursor *cursor, uint32_t characters,
                       uint32_t depth, bool plain) {
    const gm_vocab_index *index = trim->index;
    for (uint32_t number = node->first_child; number < node->first_child + node->child_count; number++) {
        const gm_trie_node *child = &index->nodes[number];
        const uint8_t byte = index->labels[number];
        gm_cursor next = *cursor;
        if (!gm_step(trim->automaton, &next, byte))
            continue;
        const bool stays_plain = plain && runs_no_action(trim->automaton, cursor->registers.state, byte) &&
                                 (!trim->in_key || next.registers.hashed_length != 0);
        const uint32_t begun = characters + !gm_is_continuation(byte);
        const prospect ahead = stays_plain && !child->ragged ? prospect_of(trim, next, 0) : (prospect){0};
        const uint32_t height = trim->counts_bytes ? bytes_below(index, child) : child->height;
        const bool settled = height < ahead.lengths && !(child->below & ~ahead.classes);
        const uint64_t wanted = (2ULL << height % LENGTHS) - 1;
        if (settled && (~ahead.fits & wanted) && (ahead.fits & wanted) && height != child->height)
            clear_by_bytes(trim, child, ahead.fits, depth + 1);
        else if (settled && (~ahead.fits & wanted))
            clear_run(trim, child->first, child->end, ahead.fits, begun);
        if (settled)
            continue;
        if (child->has_tokens && !(ahead.lengths ? ahead.fits & 1U : gm_within_budget(trim->query, &next)))
            clear_run(trim, child->first, gm_trie_own_end(index, child), 0, begun);
        trim_below(trim, child, &next, begun, depth + 1, stays_plain);
    }
}

/* Walks the tokens of plain text that would repeat a key, found by their hashes alone. Every node of the trie
   is hashed, in a loop whose only branch is seldom taken. */
static void trim_repeats(const trimmer *trim, const gm_cursor *key) {
    const gm_vocab_index *index = trim->index;
    const gm_registers *registers = &key->registers;
    bool suspect[SUSPECTS] = {false};
    for (uint32_t i = 0; i < gm_window_size(&registers->top); i++) {
        const uint64_t entry = gm_cursor_record(key, gm_window_index(&registers->top, i));
        suspect[(entry ^ gm_key_entry(registers, 0, 0)) % SUSPECTS] |= entry >> 32 > registers->hashed_length;
    }
    uint32_t hashes[GM_LONGEST_LISTED + 1] = {registers->hash};
    for (uint32_t i = 0; i < index->step_count; i++) {
        const uint32_t depth = index->steps[i] >> 8;
        const uint32_t hash = hashes[depth] = gm_hash_byte(hashes[depth - 1], index->steps[i] & 0xFFU);
        if (!suspect[hash % SUSPECTS] || !gm_cursor_has_key(key, hash, registers->hashed_length + depth))
            continue;
        const gm_trie_node *node = &index->nodes[index->step_nodes[i]];
        for (uint32_t rank = node->first; rank < gm_trie_own_end(index, node); rank++) {
            const uint32_t token = gm_item_token(index->tokens.sorted[rank]);
            set_token(trim, token, gm_allows_token(trim->query, token));
        }
    }
}

/* No front end makes a caller's cost hang on the text of its callee, but a table may. */
static bool stack_ignores_the_text(const gm_automaton *automaton, gm_cursor cursor) {
    for (; cursor.registers.site != 0 || gm_pop_frame(&cursor); cursor.registers.site = 0) {
        const gm_site *site = &automaton->sites[cursor.registers.site];
        for (uint32_t i = site->first_plan; i < site->first_plan + site->member_count; i++)
            for (uint32_t j = 0; j < automaton->plans[i].charge_count; j++) {
                const uint32_t kind = automaton->charges[automaton->plans[i].first_charge + j].kind;
                if (kind == GM_CHARGE_RECORD || kind == GM_CHARGE_KEY)
                    return false;
            }
    }
    return true;
}

/* Whether a key can't end after a common letter, so that its cost hangs on the keys that it has not outgrown.
 */
static bool stays_unfinished(const gm_automaton *automaton, gm_cursor cursor) {
    const gm_plan *plan = gm_step(automaton, &cursor, 'e') ? gm_lead_plan(automaton, &cursor) : NULL;
    if (!plan || plan->charge_count == 0)
        return false;
    const gm_charge *last = &automaton->charges[plan->first_charge + plan->charge_count - 1];
    return last->kind == GM_CHARGE_KEY && last->goal >= GM_PADDING_LATER;
}

void gm_mask_trim(const gm_vocab_index *index, const gm_query *query, uint32_t *words, uint32_t word_count) {
    trimmer trim = {
        .index = index, .query = query, .automaton = &query->table->automaton, .word_count = word_count};
    trim.words = words;
    gm_log log;
    gm_cursor cursor = gm_cursor_at(query->position, &log);
    trim.in_key = trim.automaton->states[cursor.registers.state].flags & GM_STATE_HASHED;
    trim.counts_bytes = trim.in_key && (gm_window_size(&cursor.registers.top) == 0
                                            ? has_rivals(trim.automaton, &cursor.registers)
                                            : stays_unfinished(trim.automaton, cursor));
    trim_below(&trim, index->nodes, &cursor, 0, 0, stack_ignores_the_text(trim.automaton, cursor));
    if (trim.passed_repeats)
        trim_repeats(&trim, &cursor);
    const uint32_t *ragged = gm_shared_bitmap(&index->tokens, GM_BITMAP_RAGGED);
    for (uint32_t word = 0; trim.passed_ragged && word < word_count; word++)
        for (uint32_t left = ragged[word]; left; left &= left - 1) {
            const uint32_t token = word * 32 + (uint32_t)__builtin_ctz(left);
            set_token(&trim, token, gm_allows_token(query, token));
        }
}
