/* Random GBNF grammars, against a parser that fills a chart of every span. */
#include "support/walks.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { RULES = 3, MOST_NODES = 1024, LONGEST_PARSED = 63, LONGEST_LISTED = 5, GRAMMARS = 500 };
static const char ALPHABET[] = "()ab";
static const char *const NAMES[RULES] = {"root", "x", "y"};

typedef enum node_kind { LETTERS, RULE, SEQUENCE, CHOICE, REPEAT } node_kind;

typedef struct node {
    node_kind kind;
    int first, second; /* parts, a rule's number, or a set of letters as bits */
    int min, max;      /* -1 for no bound */
} node;

/* A node's parts come before it. */
typedef struct sample {
    unsigned seed;
    node nodes[MOST_NODES];
    int node_count, bodies[RULES];
} sample;

static int pick(sample *s, int count) {
    return rand_r(&s->seed) % count;
}

static int add(sample *s, node added) {
    assert_true(s->node_count < MOST_NODES);
    s->nodes[s->node_count] = added;
    return s->node_count++;
}

static int add_pair(sample *s, node_kind kind, int first, int second) {
    return add(s, (node){kind, first, second, 0, 0});
}

/* Mostly the usual letter, so that brackets are at times ambiguous. */
static int add_letters(sample *s, int usual) {
    return add_pair(s, LETTERS, pick(s, 5) ? 1 << usual : 1 + pick(s, 15), 0);
}

static int add_random(sample *s, int depth, bool enclosed) {
    static const int counts[][2] = {{0, 1}, {0, -1}, {1, -1}, {2, 2}, {0, 2}, {2, -1}};
    const int kind = depth ? pick(s, 10) : 0;
    if (kind < 2)
        return pick(s, enclosed ? 2 : 6) ? add_letters(s, 2 + pick(s, 2))
                                         : add_pair(s, RULE, pick(s, RULES), 0);
    const int first = add_random(s, depth - 1, enclosed || kind < 5);
    if (kind < 5) {
        const int opened = add_pair(s, SEQUENCE, add_letters(s, 0), first);
        return add_pair(s, SEQUENCE, opened, add_letters(s, 1));
    }
    if (kind < 9)
        return add_pair(s, kind < 6 ? SEQUENCE : CHOICE, first, add_random(s, depth - 1, enclosed));
    const int *count = counts[pick(s, COUNT(counts))];
    return add(s, (node){REPEAT, first, 0, count[0], count[1]});
}

#define PRINT(out, ...) assert_true(fprintf(out, __VA_ARGS__) > 0)

static void print_node(const sample *s, int index, FILE *out) {
    const node *n = &s->nodes[index];
    if (n->kind == LETTERS) {
        PRINT(out, "[");
        for (int letter = 0; ALPHABET[letter]; letter++)
            if (n->first >> letter & 1)
                PRINT(out, "%c", ALPHABET[letter]);
        PRINT(out, "]");
    } else if (n->kind == RULE) {
        PRINT(out, "%s", NAMES[n->first]);
    } else if (n->kind == REPEAT) {
        PRINT(out, "(");
        print_node(s, n->first, out);
        PRINT(out, "){%d,", n->min);
        PRINT(out, "%.*s}", n->max >= 0, &"012"[n->max < 0 ? 0 : n->max]);
    } else {
        PRINT(out, n->kind == CHOICE ? "(" : " ");
        print_node(s, n->first, out);
        PRINT(out, n->kind == CHOICE ? "|" : " ");
        print_node(s, n->second, out);
        PRINT(out, n->kind == CHOICE ? ")" : " ");
    }
}

/* For each node and start, the ends at which it matches, as bits. */
typedef uint64_t chart[MOST_NODES][LONGEST_PARSED + 1];

static uint64_t follow(const uint64_t *ends, uint64_t starts) {
    uint64_t reached = 0;
    for (; starts; starts &= starts - 1)
        reached |= ends[__builtin_ctzll(starts)];
    return reached;
}

static uint64_t match(const sample *s, chart ends, const node *n, const char *text, size_t start) {
    if (n->kind == LETTERS)
        return text[start] && n->first >> strcspn(ALPHABET, (char[]){text[start], 0}) & 1 ? 2ULL << start : 0;
    if (n->kind == RULE)
        return ends[s->bodies[n->first]][start];
    if (n->kind == SEQUENCE)
        return follow(ends[n->second], ends[n->first][start]);
    if (n->kind == CHOICE)
        return ends[n->first][start] | ends[n->second][start];
    uint64_t reached = 1ULL << start;
    for (int i = 0; i < n->min; i++)
        reached = follow(ends[n->first], reached);
    for (int i = n->min; i != n->max && (follow(ends[n->first], reached) & ~reached); i++)
        reached |= follow(ends[n->first], reached);
    return reached;
}

/* Passes a text that is too long for the chart. */
static bool derives(const void *rules, const char *text, size_t length) {
    static chart ends;
    const sample *s = rules;
    if (length > LONGEST_PARSED)
        return true;
    for (size_t start = length + 1; start-- > 0;) {
        for (int i = 0; i < s->node_count; i++)
            ends[i][start] = 0;
        for (bool growing = true; growing;) {
            growing = false;
            for (int i = 0; i < s->node_count; i++) {
                const uint64_t found = match(s, ends, &s->nodes[i], text, start);
                growing |= found != ends[i][start];
                ends[i][start] = found;
            }
        }
    }
    return ends[s->bodies[0]][0] >> length & 1;
}

/* Every short text. `grammar` is NULL where the compiler found that none matches. */
static void compare_texts(const sample *s, const gm_grammar *grammar, const char *source) {
    for (size_t length = 0; length <= LONGEST_LISTED; length++)
        for (unsigned code = 0; code < 1U << 2 * length; code++) {
            char text[LONGEST_LISTED + 1] = "";
            for (size_t i = 0; i < length; i++)
                text[i] = ALPHABET[code >> 2 * i & 3];
            if (derives(s, text, length) != (grammar && is_document(grammar, text, length)))
                fail_msg("%sis wrong about <%s>", source, text);
        }
}

static gm_status check_sample(const sample *s, const char *source, uint32_t max_depth) {
    const gm_compile_options options = {.size = sizeof options, .max_depth = max_depth, .max_work = 1000000};
    gm_grammar *grammar = NULL;
    const gm_status status = gm_compile_gbnf(walk_vocab(), source, strlen(source), &options, &grammar, NULL);
    assert_true(status == GM_OK || status == GM_ERROR_UNSATISFIABLE || status == GM_ERROR_UNSUPPORTED ||
                status == GM_ERROR_LIMIT);
    if (max_depth > LONGEST_LISTED && (status == GM_OK || status == GM_ERROR_UNSATISFIABLE))
        compare_texts(s, grammar, source);
    if (grammar)
        assert_walks_finish(grammar, source, 8, derives, s);
    gm_grammar_free(grammar);
    return status;
}

static void random_grammars_allow_exactly_what_they_derive(void **state) {
    (void)state;
    unsigned compiled = 0;
    for (unsigned seed = 0; seed < GRAMMARS; seed++) {
        sample s = {.seed = seed};
        char source[8 * MOST_NODES];
        FILE *out = fmemopen(source, sizeof source, "w");
        for (int rule = 0; rule < RULES; rule++) {
            s.bodies[rule] = add_random(&s, 2 + pick(&s, 3), false);
            PRINT(out, "%s ::= ", NAMES[rule]);
            print_node(&s, s.bodies[rule], out);
            PRINT(out, "\n");
        }
        assert_int_equal(fclose(out), 0);
        compiled += check_sample(&s, source, 32) == GM_OK;
        check_sample(&s, source, 1 + seed % 3);
    }
    assert_true(compiled > GRAMMARS / 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(random_grammars_allow_exactly_what_they_derive)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
