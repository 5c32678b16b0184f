/* The emitter's own copy of the IR, as rules over symbols, and the passes that sort out its recursion.
 *
 * Recursion that lies between an opener and a closer is cut out into a block: a nameless rule that runs
 * from after the opener to the end of the closer, and that is called on the stack. Whatever recursion is
 * left is linear or is solved, so that each block is a regular language of characters and calls. */
#ifndef GM_RULES_H
#define GM_RULES_H

#include "ir/json/values.h"
#include "vocab/vocab.h"

enum { GM_HUGE = 1 << 30, GM_FEWEST_LEVELS = 3 };
enum { GM_MOST_INTERIORS = 12 }; /* where rules are called, the last blocks are kept for interiors.c */

/* Below these, a symbol is a code point, or a byte once spelled. */
enum {
    GM_FIRST_NAMED = GM_LAST_CODE_POINT + 1, /* plus c: code point c, in a special token's name */
    GM_FIRST_TOKEN = 2 * GM_FIRST_NAMED,     /* plus t: token t */
    GM_END_OF_TOKENS = GM_FIRST_TOKEN + GM_MAX_TOKENS,
    GM_FIRST_RUN = GM_END_OF_TOKENS, /* plus i: interior i, which is called only by a byte past ASCII */
    GM_OBJECT_SYMBOL =
        GM_FIRST_RUN + GM_MOST_INTERIORS, /* an object starts; this and the latches read nothing */
    GM_NAME_SYMBOL,                       /* an undeclared key starts */
    GM_FIRST_KEY_LATCH,                   /* it ends, and is the object's first */
    GM_LATER_KEY_LATCH,
    GM_FIRST_MARK_LATCH,                                    /* plus m: the key with mark m ends */
    GM_SPACE_SYMBOL = GM_FIRST_MARK_LATCH + GM_FRAME_MARKS, /* a byte of whitespace that the counter caps */
    GM_FIRST_VALUE = GM_SPACE_SYMBOL + 1,                   /* plus v: JSON value v */
    /* Those from here up to the calls are gone from the network. */
    GM_FIRST_ATOM = 1 << 29,            /* plus r: a text of rule r */
    GM_FIRST_EXIT = (1 << 30) - 512,    /* plus b: an open block ends before byte b */
    GM_LAST_EXIT = GM_FIRST_EXIT + 256, /* or with the whole text */
    GM_WORD_BREAK = (1 << 30) - 10,     /* no word character comes next; this and the marks touch no symbol */
    GM_TERMINAL_END = (1 << 30) - 8,
    GM_KEYWORD_END = GM_TERMINAL_END + 2 * GM_TERMINAL_KEYWORD,
    GM_WORD_END = GM_TERMINAL_END + 2 * GM_TERMINAL_WORD,
    GM_LAZY_END = GM_TERMINAL_END + 2 * GM_TERMINAL_LAZY,
    GM_FIRST_CALL = 1 << 30 /* plus b: block b */
};

typedef enum gm_element_kind {
    GM_ELEMENT_LITERAL,
    GM_ELEMENT_CLASS, /* of any symbols but calls */
    GM_ELEMENT_DFA,   /* label 1 ends it, and label 2 + i leads on to part i */
    GM_ELEMENT_REFERENCE,
    GM_ELEMENT_CALL,
    GM_ELEMENT_SEQUENCE,
    GM_ELEMENT_CHOICE,
    GM_ELEMENT_REPEAT,
    GM_ELEMENT_GRAPH
} gm_element_kind;

typedef struct gm_element {
    gm_element_kind kind;
    GM_VECTOR(struct gm_element *) parts; /* a repeat has one */
    union {
        GM_VECTOR(uint32_t) characters;
        gm_charset class;
        const gm_dfa *dfa;
        const gm_graph_arc *arcs;
        uint32_t rule, block;
        struct {
            uint32_t min, max; /* UINT32_MAX for no bound */
        };
    };
    const gm_expression *source; /* of a sequence as it was written, or NULL */
    uint32_t size;               /* its characters and classes once unrolled, up to GM_HUGE */
    bool solid;                  /* never empty */
    bool recursive;              /* leads back to the rule that it stands in */
    bool nested;                 /* leads to a call or a JSON value */
    bool free_text;              /* of a DFA */
} gm_element;

typedef enum gm_block_kind {
    GM_BLOCK_SHARED,   /* spares copies; a rule that is no block has this kind too */
    GM_BLOCK_OPEN,     /* the same, but has no closer: it ends before a byte that its callers may read */
    GM_BLOCK_ENCLOSED, /* holds recursion */
    GM_BLOCK_DANGLING  /* the same, and its caller may also do without the closer */
} gm_block_kind;

typedef struct gm_production {
    const gm_named_rule *origin; /* a block has that of the rule it was cut from */
    gm_element *body;            /* NULL if nothing leads here */
    uint32_t component;          /* shared by rules that lead to each other by references */
    uint32_t size;
    uint32_t max_length; /* the origin's, unless it is unrolled */
    gm_block_kind kind;
    bool solid, nested;
    bool is_phrase;  /* its DFA is first built over atoms; see inline.c */
    bool ends_block; /* the last byte of a block may be its own, so it can't end with a call */
    uint32_t sequel; /* of a dangling block: the shape of what follows its first call, plus one */
    bool has_other_sequels;
    bool left_linear; /* its component recurs at the start of its rules, not at their end */
} gm_production;

/* A block, and one of the sequences that it was cut from. */
typedef struct gm_block_source {
    uint32_t block;
    const gm_expression *source;
} gm_block_source;

typedef struct gm_rules {
    gm_context *context;
    const gm_vocab *vocab;
    gm_values *values;
    struct gm_clashes *clashes;
    GM_VECTOR(gm_production) rules;
    GM_VECTOR(uint32_t) blocks; /* the rule of each block; block 0 is the root */
    gm_interner entries;        /* barred ones; see network.h. Their calls are numbered after the blocks'. */
    gm_interner block_shapes;   /* entry i is that of block i + 1 */
    gm_interner sequels;        /* the shapes of what comes after dangling closers */
    GM_VECTOR(uint32_t) order;  /* the rules that blocks lead to, by component, each after those it uses */
    uint32_t widest_bracket;    /* the greatest size of an opener or a closer of recursion */
    GM_VECTOR(gm_block_source) cuts;
    const gm_named_rule *unrolled; /* the first whose recursion states count, or NULL */
    bool spares_words;             /* no block is cut between two words for now */
    bool has_terminals, reserves_keywords;
    bool marks_words; /* the terminals are only those that lower.c has made out */
    bool has_latches, has_dangling;
    bool has_values_in_rules; /* and not only in the text of a request around them */
    uint32_t gap;             /* the rule of the text that is ignored before each terminal, or GM_ABSENT */
    bool is_large;            /* so that rules are called, and it is built over atoms */
    bool may_shrink;          /* another attempt could call rules or reserve keywords */
} gm_rules;

/* What is spelled out in characters, since it would clash with the text around it. An attempt at emitting
   that finds such a clash notes it here, and is followed by another. */
typedef struct gm_clashes {
    gm_interner values;  /* the addresses of JSON values, whose numbers, booleans and nulls are spelled out */
    gm_interner inlined; /* the addresses of rules that can't be open blocks */
    gm_interner lengths; /* the addresses of rules, whose max_length is unrolled */
    /* The addresses of sequences whose closers can also be read another way. Each time that one is listed,
       its last closer ends no block. */
    GM_VECTOR(const gm_expression *) closers;
    uint32_t levels;   /* to which recursion is unrolled where it must be; 0 at first */
    uint32_t patience; /* one more than the calls that may be open beside free text; 0 for no limit */
    bool rides_early, no_riders; /* see riders.c */
    bool has_words, has_names;   /* literals of letters and repeats of them, which lower.c could mark */
    bool is_large, reserves_keywords;
    bool calls_few;                   /* each call of a rule can multiply an ambiguous grammar's states */
    bool has_infix, unrolls_infix;    /* a dangling closer after left recursion, as a JOIN's ON */
    bool has_bold_cuts, cuts_plainly; /* see emit.c */
    bool is_limited;              /* this attempt has only some of the work, since a smaller one can follow */
    bool spares_work;             /* and the next is one that reserves keywords */
    const gm_named_rule *culprit; /* the rule that the attempt was last at work on, or NULL */
    bool is_ambiguous;            /* if so, it was following several readings of the text */
    bool space;
    bool keys;  /* objects in markup take their plain form */
    bool found; /* by this attempt */
} gm_clashes;

/* Copies what the root leads to, and measures its JSON values. */
gm_rules gm_rules_lower(gm_ir *ir, const gm_expression *root, gm_values *values, gm_clashes *clashes);
/* Sets `order`, and the component of each rule in it. */
void gm_rules_order(gm_rules *grammar);
/* Cuts out the blocks, and makes all other recursion linear or refuses it. Leaves the rules ordered. */
void gm_rules_sort_recursion(gm_rules *grammar, const gm_clashes *clashes);
/* In solve.c. Gives a component's rules bodies that don't recur, and the same texts. With `levels` they may
   instead have those that nest no deeper. False, with nothing changed, where neither can be done. */
bool gm_rules_solve(gm_rules *grammar, const uint32_t *members, uint32_t count, uint32_t levels);
/* In tails.c. Cuts blocks whose closers stand in other rules than their openers. False if there are none. */
bool gm_rules_cut_tails(gm_rules *grammar, const gm_clashes *clashes, const uint32_t *members,
                        uint32_t count);
/* Numbers elements, the same for those that are written alike. */
uint32_t gm_element_shape(gm_context *context, gm_interner *known, const gm_element *element, bool *added);
/* In atoms.c. Whether the grammar is large enough to be built over atoms. If so, finds its gap. */
bool gm_rules_find_atoms(gm_rules *grammar);
void gm_rules_mark_phrases(gm_rules *grammar);
/* In shared_rules.c. Calls large rules that would be copied many times. Leaves the rules ordered. */
void gm_rules_call_shared(gm_rules *grammar, gm_clashes *clashes);
/* Cuts out more blocks, where a large sequence would be copied many times. Leaves the rules ordered. */
void gm_rules_share(gm_rules *grammar);
/* In dangling.c. What a chain of references and lone parts stands for. */
gm_element *gm_element_resolve(const gm_rules *grammar, gm_element *element);
/* In dangling.c. Whether it is seen to be whitespace alone. */
bool gm_element_is_blank(gm_rules *grammar, gm_element *element);
/* In dangling.c. Cuts blocks whose closers are optional. False if there are none. */
bool gm_rules_cut_dangling(gm_rules *grammar, const uint32_t *members, uint32_t count);
/* Replaces the parts from `first` up to and with `closer` by a call. Returns the block's body, or NULL where
   an equal block was there already. */
gm_element *gm_rules_cut(gm_rules *grammar, uint32_t rule, gm_element *sequence, uint32_t first,
                         uint32_t closer, gm_block_kind kind);

/* The text around a grammar, such as the names of other tools, which says nothing of its size. */
static inline bool gm_is_request(const gm_rules *grammar, uint32_t rule) {
    return rule == grammar->blocks.items[0] && !grammar->rules.items[rule].origin->place.source.bytes;
}

static inline void gm_limit_attempt(gm_context *context, gm_clashes *clashes, uint64_t work) {
    if (context->work + 2 * work < context->options.max_work) {
        context->options.max_work = context->work + work;
        clashes->is_limited = true;
    }
}

/* A word that was read both ways may be why riders and closers were given up, so they get another try. */
static inline void gm_reserve_keywords(gm_clashes *clashes) {
    clashes->reserves_keywords = clashes->is_large = clashes->found = true;
    clashes->no_riders = false;
    clashes->closers.count = clashes->levels = 0;
}

static inline uint32_t gm_closers_given_up(const gm_clashes *clashes, const gm_element *sequence) {
    uint32_t count = 0;
    for (uint32_t i = 0; i < clashes->closers.count; i++)
        count += clashes->closers.items[i] == sequence->source;
    return count;
}

static inline bool gm_element_can_enclose(const gm_element *element) {
    return element->solid && !element->recursive && !element->nested;
}

/* How many times the element's parts are laid out. */
static inline uint32_t gm_element_copies(const gm_element *element) {
    if (element->kind != GM_ELEMENT_REPEAT)
        return 1;
    const uint32_t count = element->max == UINT32_MAX ? element->min : element->max;
    return count ? count : 1;
}

static inline uint32_t gm_capped_size(uint64_t size) {
    return size < GM_HUGE ? (uint32_t)size : GM_HUGE;
}

/* `cause` says what is wrong with the rule's recursion. The message adds a rewrite to try. */
_Noreturn void gm_refuse_recursion(const gm_rules *grammar, uint32_t rule, const char *cause);
/* The message is `before`, the rule's name and line, and `after`. */
_Noreturn void gm_fail_in_rule(const gm_rules *grammar, uint32_t rule, gm_status status, const char *before,
                               const char *after);

#endif
