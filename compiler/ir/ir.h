/* The expression IR: what every front end builds, and all that the emitter and the cache see of a constraint.
 *
 * Expressions live in the arena and never change, so one may stand in many places. The emitter copies it for
 * each, so make a large one a rule. Recursion goes through rules; docs/grammars.md says which kinds compile.
 * Building is cheap, since no automaton is made before gm_emit. A front end bounds its own nesting.
 *
 * Text is well-formed UTF-8. A special token reads as its name where that lies in literals and free text. */
#ifndef GM_IR_H
#define GM_IR_H

#include "automata/regex/charset.h"
#include "ir/machine.h"
#include "schema/normal.h"

/* Where something was written. Either part may be missing. */
typedef struct gm_location {
    const gm_json *field; /* the JSON value that holds it, or holds `source` */
    gm_text source;
    size_t offset;
} gm_location;

/* One allowed form of a JSON value: the schema's values, or with `name` a tool call,
   {"name": <name>, "arguments": <the schema's values>}. Each schema is the root of its own references. */
typedef struct gm_root {
    const gm_json *schema;
    const gm_text *name;
} gm_root;

/* One JSON value, with no whitespace around it. */
typedef struct gm_json_value {
    const gm_root *roots;
    uint32_t root_count;
    bool may_refuse; /* {"refusal": "<reason>"} is allowed too */
    /* An edited copy of the context's options, or NULL for those. Its limits must stay as they are. Values
       that may start at the same position need equal options. */
    const gm_compile_options *options;
    /* For a part of a schema: the term stands for the one root's schema, which must be all that it is made
       from. Values that may start at the same position need the same `normal`; see gm_ir_normal. */
    gm_normal *normal;
    gm_term term; /* unlike a whole schema, it may have no value */
    /* The texts that may stand between the quotes of a string or a key, escapes and all; NULL for any. It
       counts as an option, by its address. */
    const gm_dfa *quoted;
} gm_json_value;

typedef struct gm_expression gm_expression;

/* Free text, in which each trigger must be followed by its tag. Of triggers that end together the longest
   counts. The text holds no excluded string, except as part of a trigger. */
typedef struct gm_dispatch {
    const gm_text *triggers;
    const gm_expression *const *tags; /* what follows each trigger; NULL for nothing after any */
    uint32_t trigger_count;
    const gm_text *excludes;
    uint32_t exclude_count;
    bool required; /* the text can't end before a trigger has come */
    bool repeats;  /* more such text follows each tag; else the first tag is the end */
} gm_dispatch;

/* A step between two nodes of a graph. */
typedef struct gm_graph_arc {
    uint32_t from, to;
    const gm_expression *part; /* NULL for the empty text */
} gm_graph_arc;

typedef GM_VECTOR(gm_graph_arc) gm_graph_arcs;

enum { GM_GRAPH_START, GM_GRAPH_END, GM_GRAPH_FIRST_FREE };

/* A keyword is a string, and a word is one that ends with a word character. A grammar that is too large
   otherwise reads a word where another terminal matches alike. */
typedef enum gm_terminal_kind {
    GM_TERMINAL_PLAIN,
    GM_TERMINAL_KEYWORD,
    GM_TERMINAL_WORD,
    GM_TERMINAL_LAZY
} gm_terminal_kind;

static inline bool gm_is_word_character(uint32_t code) {
    return code == '_' || (code >= '0' && code <= '9') || ((code | 0x20) >= 'a' && (code | 0x20) <= 'z');
}

/* In place of a mark: see gm_ir_once. */
enum { GM_FIRST_UNDECLARED = GM_FRAME_MARKS, GM_LATER_UNDECLARED };

typedef enum gm_expression_kind {
    GM_IR_LITERAL,
    GM_IR_CLASS,
    GM_IR_SEQUENCE,
    GM_IR_CHOICE,
    GM_IR_REPEAT,
    GM_IR_GRAPH,
    GM_IR_RULE,
    GM_IR_CALL,
    GM_IR_REGEX,
    GM_IR_DFA,
    GM_IR_DISPATCH,
    GM_IR_TOKENS,
    GM_IR_SPACE,
    GM_IR_TERMINAL_END,
    GM_IR_OBJECT,
    GM_IR_ONCE,
    GM_IR_JSON
} gm_expression_kind;

struct gm_expression {
    gm_expression_kind kind;
    uint32_t part_count;
    const gm_expression *const
        *parts; /* a repeat's one, a call's opener, a dispatch's tags, a graph's steps */
    union {
        gm_text literal;
        gm_charset class; /* of code points, or of token IDs */
        uint32_t rule, mark;
        gm_terminal_kind terminal;
        struct {
            uint32_t min, max; /* GM_UNBOUNDED for no bound */
        };
        const gm_graph_arc *arcs; /* one for each part */
        gm_location regex;        /* `source` is the pattern */
        struct {
            const gm_dfa *dfa;
            bool is_free_text;
        };
        const gm_dispatch *dispatch;
        const gm_json_value *json;
    };
};

typedef GM_VECTOR(const gm_expression *) gm_expressions;

typedef struct gm_named_rule {
    const char *name; /* for messages */
    gm_location place;
    const gm_expression *body; /* must be set before gm_emit, if anything leads here */
    /* Only for a rule that is called, and whose body is a DFA and then a literal, or the DFA of one, that the
       DFA's texts don't hold: the most characters in the text, or 0 for any number. A counter serves it where
       it can. */
    uint32_t max_length;
} gm_named_rule;

/* A schema that the emitter has read. */
typedef struct gm_read_schema {
    const gm_json *schema;
    gm_resolver *resolver;
} gm_read_schema;

/* Start from {.context, .vocab}. */
typedef struct gm_ir {
    gm_context *context;
    const gm_vocab *vocab; /* NULL where only text is judged */
    GM_VECTOR(gm_named_rule) rules;
    gm_named_rule reading; /* the one that a front end is building, to blame for a limit */
    gm_normal *normal;
    bool has_any_order, has_loose_keys, has_keywords;
    GM_VECTOR(gm_read_schema) schemas; /* a front end adds those that it reads itself, and gm_emit the rest */
} gm_ir;

/* ---- Building. Arrays of parts are copied; other arguments must last as long as the compile. ---- */

/* Fails unless it is UTF-8. */
const gm_expression *gm_ir_literal(gm_ir *ir, gm_text text);
const gm_expression *gm_ir_string(gm_ir *ir, const char *text);
/* One code point of a tidy set. */
const gm_expression *gm_ir_class(gm_ir *ir, gm_charset class);
/* With no parts, the empty text. */
const gm_expression *gm_ir_sequence(gm_ir *ir, const gm_expression *const *parts, size_t count);
/* With no parts, no text at all. */
const gm_expression *gm_ir_choice(gm_ir *ir, const gm_expression *const *parts, size_t count);
const gm_expression *gm_ir_repeat(gm_ir *ir, const gm_expression *part, uint32_t min, uint32_t max);
/* The paths from GM_GRAPH_START to GM_GRAPH_END. It says without copies what takes many in the forms above.
 */
const gm_expression *gm_ir_graph(gm_ir *ir, const gm_graph_arc *arcs, size_t count);
/* Numbers a rule. Set ir->rules.items[number].body now or later. */
uint32_t gm_ir_add_rule(gm_ir *ir, const char *name, gm_location place);
const gm_expression *gm_ir_rule(gm_ir *ir, uint32_t number);
/* The opener, which is not empty, and then the rule in a frame of its own, so that all calls share its
   states. It costs a level of max_depth. Each text of the rule must end with a literal of its own. */
const gm_expression *gm_ir_call(gm_ir *ir, gm_text opener, uint32_t rule);
/* The same, where the opener is a literal or a class. */
const gm_expression *gm_ir_call_after(gm_ir *ir, const gm_expression *opener, uint32_t rule);
/* ECMA-262, anchored at both ends. `field` is blamed for its faults, and may be NULL. */
const gm_expression *gm_ir_regex(gm_ir *ir, gm_text pattern, const gm_json *field);
/* The texts of a DFA over code points. */
const gm_expression *gm_ir_dfa(gm_ir *ir, const gm_dfa *dfa, bool is_free_text);
const gm_expression *gm_ir_dispatch(gm_ir *ir, gm_dispatch dispatch);
/* Free text that holds none of these strings. */
const gm_expression *gm_ir_text(gm_ir *ir, const gm_text *excludes, uint32_t count);
/* One token, whatever its bytes: one of these IDs, or with `negated` any other but a stop. */
const gm_expression *gm_ir_tokens(gm_ir *ir, const int32_t *tokens, size_t count, bool negated);
/* Up to max_whitespace bytes of JSON's whitespace. It takes one state where nothing else that may come there
   starts with whitespace, and else a state for each byte. Two that meet may share one cap. */
const gm_expression *gm_ir_space(gm_ir *ir);
/* Marks the end of a terminal, which is not empty and has no mark inside. It reads nothing, and only narrows:
   the next character may not be one that makes a longer terminal complete, of those that the same block
   allows there, nor after a keyword one that continues any. The end of a lazy terminal is the end of all that
   are in progress. */
const gm_expression *gm_ir_terminal_end(gm_ir *ir, gm_terminal_kind kind);
/* An object in markup, whose `body` holds gm_ir_once. `plain` holds none, and stands for it, with a warning,
   where two readings of the text would need the same frame. */
const gm_expression *gm_ir_object(gm_ir *ir, const gm_expression *body, const gm_expression *plain);
/* A key that comes at most once in its object. A literal must follow it. The mark is its own, or for a DFA of
   undeclared names says whether one has come before; each later name must be one byte short of another.
   Except for a first undeclared one, the key must never be needed, nor make the object shorter. */
const gm_expression *gm_ir_once(gm_ir *ir, const gm_expression *key, uint32_t mark);
const gm_expression *gm_ir_json(gm_ir *ir, gm_json_value value);
/* The one normal form for the terms of all JSON values. */
gm_normal *gm_ir_normal(gm_ir *ir);

/* What may follow `prefix`, which is UTF-8, or `token` unless that is -1, at the start of a rule; NULL if
   nothing may. Every rule must have its body, and hold only what GBNF has. */
const gm_expression *gm_ir_after(gm_ir *ir, uint32_t rule, gm_text prefix, int32_t token);

#define GM_PARTS(...)                                                                                        \
    (const gm_expression *[]){__VA_ARGS__},                                                                  \
        sizeof((const gm_expression *[]){__VA_ARGS__}) / sizeof(const gm_expression *)
#define GM_SEQUENCE(ir, ...) gm_ir_sequence(ir, GM_PARTS(__VA_ARGS__))
#define GM_CHOICE(ir, ...) gm_ir_choice(ir, GM_PARTS(__VA_ARGS__))

/* ---- Using ---- */

/* As in: rule "sum" (line 3). */
const char *gm_rule_place(gm_context *context, const gm_named_rule *rule);
/* After a failed attempt. If a limit ended it, and `rule` has a line, fails with that and `advice` added. */
void gm_blame_limit(gm_context *context, const gm_named_rule *rule, const char *advice);
/* A rule's texts as a DFA over code points, or NULL where it nests or holds tokens or JSON values. */
const gm_dfa *gm_rule_texts(gm_ir *ir, uint32_t rule);
/* Replaces the machine by one whose whole output is `root`. */
void gm_emit(gm_ir *ir, const gm_expression *root, gm_machine *machine);
/* Equal for two roots only where they compile alike, with the same warnings and errors. */
gm_text gm_ir_key(const gm_ir *ir, const gm_expression *root);

#endif
