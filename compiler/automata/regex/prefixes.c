/* Shares the first characters among the branches of a long choice. A search starts every branch afresh at
 * each position of the text, so an unanchored list of words would otherwise put a thread for every word in
 * every state. */
#include "automata/builder.h"
#include "automata/regex/syntax.h"

enum { LEAST_BRANCHES = 8, SHARED_CHARACTERS = 2 };
#define NO_HEAD UINT32_MAX

static uint32_t head_of(const gm_regex_node *branch) {
    const bool has_head = branch->kind == GM_REGEX_SEQUENCE && branch->child_count > 0 &&
                          branch->children[0]->kind == GM_REGEX_SET;
    return has_head ? branch->children[0]->index : NO_HEAD;
}

static gm_regex_node *share(gm_syntax *syntax, gm_regex_node *const *branches, uint32_t count,
                            int characters) {
    if (count < LEAST_BRANCHES || characters == 0)
        return gm_term_list(syntax, GM_REGEX_CHOICE, branches, count);
    uint64_t *order = GM_NEW(syntax->context, uint64_t, count); /* head << 32 | branch */
    for (uint32_t i = 0; i < count; i++)
        order[i] = (uint64_t)head_of(branches[i]) << 32 | i;
    gm_sort_unique(syntax->context, order, count);

    gm_regex_node **tails = GM_NEW(syntax->context, gm_regex_node *, count);
    GM_VECTOR(gm_regex_node *) shared = {0};
    for (uint32_t i = 0; i < count;) {
        const uint32_t head = (uint32_t)(order[i] >> 32);
        if (head == NO_HEAD) {
            GM_PUSH(syntax->context, shared, branches[(uint32_t)order[i++]]);
            continue;
        }
        uint32_t tail_count = 0;
        for (; i < count && order[i] >> 32 == head; i++) {
            const gm_regex_node *branch = branches[(uint32_t)order[i]];
            tails[tail_count++] =
                gm_term_list(syntax, GM_REGEX_SEQUENCE, branch->children + 1, branch->child_count - 1);
        }
        gm_regex_node *const parts[] = {gm_term_set(syntax, head),
                                        share(syntax, tails, tail_count, characters - 1)};
        GM_PUSH(syntax->context, shared, gm_term_list(syntax, GM_REGEX_SEQUENCE, parts, 2));
    }
    return gm_term_list(syntax, GM_REGEX_CHOICE, shared.items, shared.count);
}

gm_regex_node *gm_term_choice(gm_syntax *syntax, gm_regex_node *const *branches, uint32_t count) {
    return share(syntax, branches, count, SHARED_CHARACTERS);
}
