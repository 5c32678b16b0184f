/* A GBNF grammar as rules, and the passes that read it and sort out its recursion.
 *
 * Recursion that lies between an opener and a closer is cut out into a block: a nameless rule that runs
 * from after the opener to the end of the closer, and that is called on the stack. Whatever recursion is
 * left must be left- or right-linear, so that each block is a regular language of characters and calls. */
#ifndef GM_RULES_H
#define GM_RULES_H

#include "automata/regex/charset.h"
#include "base/intern.h"

enum { GM_HUGE = 1 << 30 };

typedef enum gm_item_kind {
    GM_ITEM_LITERAL,
    GM_ITEM_CLASS,
    GM_ITEM_REFERENCE,
    GM_ITEM_CALL,
    GM_ITEM_SEQUENCE,
    GM_ITEM_CHOICE,
    GM_ITEM_REPEAT
} gm_item_kind;

typedef struct gm_item {
    gm_item_kind kind;
    GM_VECTOR(struct gm_item *) parts; /* a repeat has one */
    union {
        GM_VECTOR(uint32_t) characters;
        gm_charset class;
        uint32_t rule, block;
        struct {
            uint32_t min, max; /* UINT32_MAX for no bound */
        };
    };
    uint32_t size;  /* its characters and classes once unrolled, up to GM_HUGE */
    bool solid;     /* never empty */
    bool recursive; /* leads back to the rule that it stands in */
    bool nested;    /* leads to a call */
} gm_item;

typedef struct gm_rule {
    const char *name;   /* a block has that of the rule it was cut from */
    size_t offset;      /* of the definition, or of the first mention while there is none */
    gm_item *body;      /* NULL until it is defined */
    uint32_t component; /* shared by rules that lead to each other by references */
    uint32_t size;
    bool solid, nested;
    bool left_linear; /* its component recurs at the start of its rules, not at their end */
} gm_rule;

typedef struct gm_rules {
    gm_context *context;
    gm_text text;
    GM_VECTOR(gm_rule) rules;
    GM_VECTOR(uint32_t) blocks; /* the rule of each block; block 0 is the root */
    gm_interner block_shapes;   /* entry i is that of block i + 1 */
    GM_VECTOR(uint32_t) order;  /* the rules that blocks lead to, by component, each after those it uses */
    uint32_t widest_bracket;    /* the greatest size of an opener or a closer of recursion */
} gm_rules;

gm_rules gm_rules_parse(gm_context *context, gm_text text);
/* Sets `order`, and the component of each rule in it. */
void gm_rules_order(gm_rules *grammar);
/* Cuts out the blocks and refuses any other recursion that is not linear. Leaves the rules ordered. */
void gm_rules_sort_recursion(gm_rules *grammar);
/* Cuts out more blocks, where a large sequence would be copied many times. Leaves the rules ordered. */
void gm_rules_share(gm_rules *grammar);
/* Replaces the parts after `opener`, up to and with `closer`, by a call. Returns the block's body, or NULL
   where an equal block was there already. */
gm_item *gm_rules_cut(gm_rules *grammar, uint32_t rule, gm_item *sequence, uint32_t opener, uint32_t closer);

static inline bool gm_item_can_enclose(const gm_item *item) {
    return item->solid && !item->recursive && !item->nested;
}

/* How many times the item's parts are laid out. */
static inline uint32_t gm_item_copies(const gm_item *item) {
    if (item->kind != GM_ITEM_REPEAT)
        return 1;
    const uint32_t count = item->max == UINT32_MAX ? item->min : item->max;
    return count ? count : 1;
}

static inline uint32_t gm_capped_size(uint64_t size) {
    return size < GM_HUGE ? (uint32_t)size : GM_HUGE;
}

/* The rule's name and line, for a message. */
const char *gm_rule_place(const gm_rules *grammar, uint32_t rule);

#endif
