/* Random GBNF grammars, against a parser that fills a chart of every span. */
#include "support/walks.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    RULES = 3,
    MOST_NODES = 1024,
    LONGEST_PARSED = 63,
    LONGEST_LISTED = 5,
    GRAMMARS = 500,
    LARGE_GRAMMARS = 40
};
static const char ALPHABET[] = "()ab";
static const char *const NAMES[RULES] = {"w", "x", "y"};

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

/* Passes a text that is too long for the chart, or has the ballast of a large grammar. */
static bool derives(const void *rules, const char *text, size_t length) {
    static chart ends;
    const sample *s = rules;
    if (length > LONGEST_PARSED || memchr(text, 'z', length))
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
    size_t warning_count = 0;
    const gm_warning *warnings = grammar ? gm_grammar_warnings(grammar, &warning_count) : NULL;
    bool is_narrowed = false;
    for (size_t i = 0; i < warning_count; i++)
        is_narrowed |=
            warnings[i].kind == GM_WARNING_NARROWED && !strstr(warnings[i].message, "nests at most");
    for (size_t length = 0; length <= LONGEST_LISTED; length++)
        for (unsigned code = 0; code < 1U << 2 * length; code++) {
            char text[LONGEST_LISTED + 1] = "";
            for (size_t i = 0; i < length; i++)
                text[i] = ALPHABET[code >> 2 * i & 3];
            const bool is_allowed = grammar && is_document(grammar, text, length);
            if (derives(s, text, length) != is_allowed && (is_allowed || !is_narrowed))
                fail_msg("%sis wrong about <%s>", source, text);
        }
}

static gm_status check_sample(const sample *s, const char *source, uint32_t max_depth, uint64_t max_work) {
    const gm_compile_options options = {.size = sizeof options, .max_depth = max_depth, .max_work = max_work};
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

/* Ballast gives each rule a long alternative and many uses, so that it is called. */
static void write_sample(sample *s, bool has_ballast, char *source, size_t size) {
    FILE *out = fmemopen(source, size, "w");
    PRINT(out, has_ballast ? "root ::= w | \"zz\" ((w | x | y) \"z\"){80} | \"z\" a\n" : "root ::= w\n");
    for (int rule = 0; rule < RULES; rule++) {
        s->bodies[rule] = add_random(s, 2 + pick(s, 3), false);
        PRINT(out, "%s ::= ", NAMES[rule]);
        print_node(s, s->bodies[rule], out);
        PRINT(out, has_ballast ? " | long\n" : "\n");
    }
    if (has_ballast)
        PRINT(out, "long ::= \"z\"{400}\na ::= b\nb ::= c\nc ::= \"<\" c? \">\"\n");
    assert_int_equal(fclose(out), 0);
}

/* GRAMASK_ROUNDS multiplies the count, for a longer run. */
static void check_samples(unsigned count, bool has_ballast, uint64_t max_work) {
    const char *rounds = getenv("GRAMASK_ROUNDS");
    count *= rounds ? (unsigned)strtoul(rounds, NULL, 10) : 1;
    unsigned compiled = 0;
    for (unsigned seed = 0; seed < count; seed++) {
        sample s = {.seed = seed};
        char source[8 * MOST_NODES];
        write_sample(&s, has_ballast, source, sizeof source);
        compiled += check_sample(&s, source, 32, max_work) == GM_OK;
        check_sample(&s, source, 1 + seed % (has_ballast ? 5 : 3), max_work);
    }
    assert_true(compiled > count / 2);
}

static void random_grammars_allow_exactly_what_they_derive(void **state) {
    (void)state;
    check_samples(GRAMMARS, false, 1000000);
}

static void so_do_those_whose_rules_are_called(void **state) {
    (void)state;
    check_samples(LARGE_GRAMMARS, true, 6000000);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(random_grammars_allow_exactly_what_they_derive),
                                       cmocka_unit_test(so_do_those_whose_rules_are_called)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
