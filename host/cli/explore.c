/* Walks through a grammar. A walk ends because it goes somewhere new or lowers the cost of finishing. */
#include "explore.h"

#include "expected.h"

#include <stdlib.h>
#include <string.h>

enum {
    SEEN_FLAGS = 1 << 24,
    MAX_REACH = 4096,       /* nodes counted from one state */
    KEY_SEARCH_STEPS = 256, /* in telling whether an object has a declared key left */
    SCALAR_BYTES = 3,       /* chosen freely in each string or number */
    WANDER_BYTES = 2000,    /* after which an example heads for its end */
    EXAMPLE_BYTES = 65536,  /* after which it is cut short */
    MAX_SEARCH_STEPS = 1 << 18
};

/* Places already visited. A collision only makes a walk skip a place. */
static bool *seen_flag(bool *seen, gm_place place, uint32_t extra) {
    uint64_t key = ((uint64_t)place.state << 32 | place.call) + extra * 0x9E3779B97F4A7C15U;
    return &seen[cli_random(&key) % SEEN_FLAGS];
}

gm_arc *cli_arcs(const gm_grammar *grammar, uint32_t node, size_t *count) {
    *count = gm_grammar_arcs(grammar, node, NULL, 0);
    gm_arc *arcs = cli_allocate(*count, sizeof *arcs);
    gm_grammar_arcs(grammar, node, arcs, *count);
    return arcs;
}

/* The byte of a given rank: readable ones first, and the letters and digits turned by `turn` for variety. */
static int preferred_byte(int rank, int turn) {
    if (rank < 26)
        return 'a' + (rank + turn) % 26;
    return rank < 36 ? '0' + (rank - 26 + turn + 1) % 10 : (rank - 36 + '!') % 256;
}
enum { RANK_COUNT = 36 + 256 };

static int cheapest_byte(const cli_expected *expected, int turn) {
    int best = expected->last;
    for (int rank = RANK_COUNT - 1; rank >= 0; rank--) {
        const int byte = preferred_byte(rank, turn);
        if (expected->allowed[byte] && expected->next[byte].finish_cost <= expected->next[best].finish_cost)
            best = byte;
    }
    return best;
}

typedef struct tour {
    const gm_grammar *grammar;
    gm_matcher *matcher;
    bool *seen;
    uint32_t *reach;        /* for each state, once counted */
    uint32_t *counted_from; /* for each node, the last state whose count took it in */
    uint32_t discoveries;   /* places seen */
    int scalar_bytes;
} tour;

/* One more than the values that lie ahead at this depth. The earliest optional key has the most. */
static uint32_t reach_of(tour *walk, uint32_t state) {
    if (walk->reach[state] > 0)
        return walk->reach[state];
    uint32_t queue[MAX_REACH] = {state};
    uint32_t count = 1;
    uint32_t calls = 0;
    walk->counted_from[state] = state;
    for (uint32_t next = 0; next < count; next++) {
        size_t arc_count = 0;
        gm_arc *arcs = cli_arcs(walk->grammar, queue[next], &arc_count);
        const bool is_call = arc_count > 0 && arcs[arc_count - 1].kind == GM_ARC_RESUME;
        calls += is_call;
        for (size_t i = 0; i < arc_count && count < MAX_REACH; i++) {
            if ((is_call && arcs[i].kind != GM_ARC_RESUME) || walk->counted_from[arcs[i].target] == state)
                continue;
            queue[count++] = arcs[i].target;
            walk->counted_from[arcs[i].target] = state;
        }
        free(arcs);
    }
    return walk->reach[state] = 1 + calls;
}

static bool is_readable(const cli_expected *expected, int byte) {
    return expected->allowed[byte] && byte >= ' ' && byte <= '~' && byte != '\\';
}

/* The states inside and just after a key that the schema doesn't name. */
typedef struct undeclared_key {
    uint32_t inside, after;
    int steps_left;
} undeclared_key;

/* Whether some key from here ends otherwise than an undeclared one does. True where it can't tell in time. */
static bool offers_declared_key(const gm_matcher *matcher, undeclared_key *other) {
    cli_expected expected;
    cli_expect(matcher, &expected);
    bool found =
        other->steps_left-- <= 0 || (expected.allowed['"'] && expected.next['"'].state != other->after);
    for (char byte = ' '; byte <= '~' && !found; byte++) {
        if (byte == '"' || !is_readable(&expected, byte) || expected.next[(int)byte].state == other->inside)
            continue;
        gm_matcher *next = cli_matcher_after(matcher, &byte, 1);
        found = offers_declared_key(next, other);
        gm_matcher_free(next);
    }
    return found;
}

/* NULL where no key follows the comma. */
static gm_matcher *key_after_comma(const tour *walk) {
    gm_matcher *inside = cli_matcher_after(walk->matcher, ",", 1);
    const bool quoted =
        gm_matcher_accept_text(inside, "\"", 1) == 1 || gm_matcher_accept_text(inside, " \"", 2) == 2;
    if (quoted && !gm_matcher_place(inside).in_scalar)
        return inside;
    gm_matcher_free(inside);
    return NULL;
}

/* Optional keys all follow the same comma, so that is worth taking again for as long as it finds new places.
 */
static bool *visit_flag(const tour *walk, int byte, gm_place next) {
    gm_matcher *key = byte == ',' && !next.in_scalar ? key_after_comma(walk) : NULL;
    const uint32_t round = key ? walk->discoveries : 0;
    gm_matcher_free(key);
    return seen_flag(walk->seen, next, round);
}

/* Whether a comma leads only to undeclared keys, which would show nothing of the schema. */
static bool comma_is_dull(const tour *walk) {
    gm_matcher *inside = key_after_comma(walk);
    if (!inside)
        return false;
    gm_matcher *odd = cli_matcher_after(inside, "~~", 2);
    undeclared_key other = {gm_matcher_place(odd).state, 0, KEY_SEARCH_STEPS};
    const bool is_key = !gm_matcher_place(odd).in_scalar && gm_matcher_accept_text(odd, "~\"", 2) == 2;
    other.after = gm_matcher_place(odd).state;
    const bool dull = is_key && !offers_declared_key(inside, &other);
    gm_matcher_free(odd);
    gm_matcher_free(inside);
    return dull;
}

/* Both return -1 where they have no reason to prefer a byte. */
static int scalar_byte(const tour *walk, const cli_expected *expected) {
    for (int rank = 0; rank < RANK_COUNT && walk->scalar_bytes < SCALAR_BYTES; rank++) {
        const int byte = preferred_byte(rank, walk->scalar_bytes);
        const bool exponent = byte == 'e' || byte == 'E';
        if (is_readable(expected, byte) && expected->next[byte].in_scalar && !exponent)
            return byte;
    }
    return -1;
}

static int novel_byte(tour *walk, const cli_expected *expected, bool in_scalar) {
    int best = -1;
    uint64_t best_score = 0;
    for (int rank = 0; rank < RANK_COUNT; rank++) {
        const int byte = preferred_byte(rank, 0);
        const gm_place next = expected->next[byte];
        if (!is_readable(expected, byte) || (in_scalar && next.in_scalar) || *visit_flag(walk, byte, next))
            continue;
        const uint64_t score = (uint64_t)next.depth << 32 | reach_of(walk, next.state);
        if (score > best_score && !(byte == ',' && comma_is_dull(walk))) {
            best = byte;
            best_score = score;
        }
    }
    return best;
}

/* -1 ends the example. */
static int choose_byte(tour *walk, bool may_wander) {
    cli_expected expected;
    cli_expect(walk->matcher, &expected);
    if (cli_is_forced(&expected))
        return expected.last;
    const bool in_scalar = gm_matcher_place(walk->matcher).in_scalar;
    int byte = may_wander && in_scalar ? scalar_byte(walk, &expected) : -1;
    if (may_wander && byte < 0)
        byte = novel_byte(walk, &expected, in_scalar);
    if (byte < 0 && !expected.may_end) {
        byte = cheapest_byte(&expected, walk->scalar_bytes);
        if (!expected.allowed[byte] ||
            expected.next[byte].finish_cost > gm_matcher_place(walk->matcher).finish_cost ||
            (expected.next[byte].finish_cost == gm_matcher_place(walk->matcher).finish_cost && !may_wander))
            return -1; /* the way on is a token that goes by its ID */
    }
    if (byte == ',')
        *visit_flag(walk, byte, expected.next[byte]) = true;
    walk->scalar_bytes = byte >= 0 && expected.next[byte].in_scalar ? walk->scalar_bytes + 1 : 0;
    return byte;
}

cli_text cli_find_example(const gm_grammar *grammar) {
    tour walk = {.grammar = grammar,
                 .seen = cli_allocate(SEEN_FLAGS, sizeof(bool)),
                 .reach = cli_allocate(gm_grammar_state_count(grammar), sizeof(uint32_t)),
                 .counted_from = cli_allocate(gm_grammar_node_count(grammar), sizeof(uint32_t))};
    cli_require(gm_matcher_create(grammar, &walk.matcher));
    cli_text text = {0};
    cli_append(&text, "", 0);
    for (int byte;
         text.length < EXAMPLE_BYTES && (byte = choose_byte(&walk, text.length < WANDER_BYTES)) >= 0;) {
        const char character = (char)byte;
        cli_append(&text, &character, 1);
        gm_matcher_accept_text(walk.matcher, &character, 1);
        bool *seen = seen_flag(walk.seen, gm_matcher_place(walk.matcher), 0);
        walk.discoveries += !*seen;
        *seen = true;
    }
    gm_matcher_free(walk.matcher);
    free(walk.seen);
    free(walk.reach);
    free(walk.counted_from);
    return text;
}

/* A text in the breadth-first search: its parent's text and one more byte. Step 0 is the empty text. */
typedef struct search_step {
    uint32_t parent, length, state;
    char byte;
} search_step;

static void spell_step(const search_step *steps, uint32_t step, cli_text *text) {
    while (text->length < steps[step].length)
        cli_append(text, " ", 1);
    text->length = steps[step].length;
    for (; step != 0; step = steps[step].parent)
        text->bytes[steps[step].length - 1] = steps[step].byte;
}

bool cli_find_state(const gm_grammar *grammar, uint32_t state, cli_text *text) {
    search_step *steps = cli_allocate(MAX_SEARCH_STEPS, sizeof *steps);
    bool *entered = cli_allocate(gm_grammar_state_count(grammar), sizeof *entered);
    bool *seen = cli_allocate(SEEN_FLAGS, sizeof *seen);
    gm_matcher *matcher = NULL;
    cli_require(gm_matcher_create(grammar, &matcher));
    cli_append(text, "", 0);
    steps[0].state = gm_matcher_place(matcher).state;
    uint32_t count = 1;
    uint32_t step = 0;
    for (; step < count; step++) {
        spell_step(steps, step, text);
        if (steps[step].state == state)
            break;
        gm_matcher_reset(matcher);
        gm_matcher_accept_text(matcher, text->bytes, text->length);
        cli_expected expected;
        cli_expect(matcher, &expected);
        /* A shared state is left by the cheapest way once for each caller, to reach what follows the call. */
        const int cheapest = cheapest_byte(&expected, 0);
        for (int rank = 0; rank < RANK_COUNT && count < MAX_SEARCH_STEPS && text->length < WANDER_BYTES;
             rank++) {
            const int byte = preferred_byte(rank, 0);
            const gm_place next = expected.next[byte];
            bool *visited = seen_flag(seen, next, next.finish_cost);
            if (next.state == 0 || (entered[next.state] && (byte != cheapest || *visited)))
                continue;
            entered[next.state] = *visited = true;
            steps[count++] = (search_step){step, steps[step].length + 1, next.state, (char)byte};
        }
    }
    gm_matcher_free(matcher);
    free(seen);
    free(entered);
    free(steps);
    return step < count;
}
