/* Random expressions against a naive matcher, on every short text over a few bytes and on walks. */
#include "support/expressions.h"
#include "support/masks.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { EXPRESSIONS = 250, MOST_NODES = 64, LONGEST_LISTED = 4, LONGEST_JUDGED = 62 };

static const char BYTES[] = "12 a[]";

/* Each is also a finite list of texts, which is all that the naive matcher knows of it. */
static const struct {
    const char *source, *texts[8];
} LEAVES[] = {
    {"'a'", {"a"}},
    {"'1'", {"1"}},
    {"' a'", {" a"}},
    {"']'", {"]"}},
    {"['regex','[1a]2?']", {"1", "a", "12", "a2"}},
    {"['seq',{'const':2},['space']]", {"2", "2 ", "2\t", "2\r", "2\n"}},
    {"{'enum':[1,12]}", {"1", "12"}},
    {"{'enum':[2,12,[]]}", {"2", "12", "[]"}},
    {"{'type':'array','items':{'const':1},'maxItems':1}", {"[]", "[1]"}},
    {"{'enum':[[1],[2],[[]]]}", {"[1]", "[2]", "[[]]"}},
};

typedef enum kind { LEAF, SEQUENCE, CHOICE, REPEAT, NESTED, DISPATCH, KINDS } kind;

typedef struct node {
    kind kind;
    uint32_t number; /* of the leaf; else bits that choose among the kind's forms */
    const struct node *first, *second;
} node;

typedef struct tree {
    unsigned seed;
    node nodes[MOST_NODES];
    uint32_t count;
    char source[4096];
} tree;

static void put(tree *t, const char *text) {
    const size_t used = strlen(t->source);
    (void)snprintf(t->source + used, sizeof t->source - used, "%s", text);
}

static const node *grow(tree *t, uint32_t depth) {
    static const char *const REPEATS[] = {"['repeat',0,1,", "['repeat',1,-1,"};
    static const char *const DISPATCHES[] = {"['dispatch','r',['[','2','(',')'],'aa',",
                                             "['dispatch','re',['[','2','(',')'],'aa',"};
    node *own = &t->nodes[t->count++];
    own->kind = depth ? (kind)(rand_r(&t->seed) % KINDS) : LEAF;
    own->number = (uint32_t)rand_r(&t->seed) % (own->kind == LEAF ? COUNT(LEAVES) : 2);
    const char *const openings[] = {LEAVES[own->number].source,
                                    "['seq',",
                                    "['or',",
                                    REPEATS[own->number % 2],
                                    "['or',['seq','(',['self'],')'],",
                                    DISPATCHES[own->number % 2]};
    put(t, openings[own->kind]);
    if (own->kind == LEAF)
        return own;
    own->first = grow(t, depth - 1);
    if (own->kind == SEQUENCE || own->kind == CHOICE) {
        put(t, ",");
        own->second = grow(t, depth - 1);
    }
    put(t, "]");
    return own;
}

/* Bit i stands for the place after i bytes. */
typedef uint64_t places;

typedef struct judged {
    const node *root;
    const char *text;
    size_t length;
} judged;

static places after_text(const judged *j, places from, const char *text) {
    const size_t length = strlen(text);
    places to = 0;
    for (size_t i = 0; i + length <= j->length; i++)
        if ((from >> i & 1U) && memcmp(j->text + i, text, length) == 0)
            to |= 1ULL << (i + length);
    return to;
}

/* The places after the first "aa", or with `ending` all those before that. */
static places after_free_text(const judged *j, places from, bool ending) {
    places to = ending ? from : 0;
    for (size_t start = 0; start < j->length; start++)
        for (size_t i = start;
             (from >> start & 1U) && i < j->length && !(j->text[i] && strchr("[2()", j->text[i])); i++) {
            const bool fires = i > start && j->text[i] == 'a' && j->text[i - 1] == 'a';
            to |= (places)(fires != ending) << (i + 1);
            if (fires)
                break;
        }
    return to;
}

static places after(const judged *j, const node *n, places from) {
    places to = 0;
    if (from == 0)
        return 0;
    for (size_t i = 0; n->kind == LEAF && LEAVES[n->number].texts[i]; i++)
        to |= after_text(j, from, LEAVES[n->number].texts[i]);
    if (n->kind == LEAF)
        return to;
    if (n->kind == SEQUENCE)
        return after(j, n->second, after(j, n->first, from));
    if (n->kind == CHOICE)
        return after(j, n->first, from) | after(j, n->second, from);
    if (n->kind == NESTED)
        return after(j, n->first, from) | after_text(j, after(j, j->root, after_text(j, from, "(")), ")");
    for (places fresh = from; fresh; fresh = n->number ? fresh : 0) {
        fresh = after(j, n->first, n->kind == DISPATCH ? after_free_text(j, fresh, false) : fresh) & ~to;
        to |= fresh;
    }
    if (n->kind == REPEAT)
        return n->number ? to : to | from;
    return n->number ? after_free_text(j, to, true) : to;
}

static bool matches(const void *root, const char *text, size_t length) {
    const judged j = {root, text, length};
    return length > LONGEST_JUDGED || (after(&j, root, 1) >> length & 1U);
}

static void compare_from(const tree *t, const gm_grammar *grammar, char *text, size_t length) {
    if (is_document(grammar, text, length) != matches(t->nodes, text, length))
        fail_msg("%s is wrong about <%.*s>", t->source, (int)length, text);
    for (const char *byte = BYTES; *byte && length < LONGEST_LISTED; byte++) {
        text[length] = *byte;
        compare_from(t, grammar, text, length + 1);
    }
}

static void the_machine_has_the_language_of_the_expression(void **state) {
    (void)state;
    const gm_compile_options options = {
        .size = sizeof options, .whitespace = GM_WHITESPACE_COMPACT, .max_whitespace = 1, .max_depth = 4};
    const char *asked = getenv("GRAMASK_EXPRESSIONS");
    const uint32_t count = asked ? (uint32_t)strtoul(asked, NULL, 10) : EXPRESSIONS;
    uint32_t compiled = 0;
    for (uint32_t seed = 0; seed < count; seed++) {
        tree t = {.seed = seed * 2654435761U};
        grow(&t, 3);
        gm_grammar *grammar = NULL;
        gm_error error;
        const gm_status status =
            compile_expression(walk_vocab(), t.source, strlen(t.source), &options, &grammar, &error);
        if (status == GM_ERROR_UNSUPPORTED && strstr(error.message, "recursion"))
            continue;
        if (status != GM_OK)
            fail_msg("%s: %s", t.source, error.message);
        compiled++;
        char text[LONGEST_LISTED];
        compare_from(&t, grammar, text, 0);
        assert_walks_finish(grammar, t.source, 10, matches, t.nodes);
        assert_masks_agree(grammar, t.source, seed, 20);
        gm_grammar_free(grammar);
    }
    assert_true(compiled > count / 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_machine_has_the_language_of_the_expression)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
