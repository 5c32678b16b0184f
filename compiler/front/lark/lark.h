/* A Lark grammar as it is written. parse.c reads it, terminals.c turns terminals into DFAs, and lower.c
 * builds the expression. */
#ifndef GM_LARK_H
#define GM_LARK_H

#include "front/rule_options.h"

typedef enum gm_lark_kind {
    GM_LARK_STRING,
    GM_LARK_PATTERN, /* a regex, a range or a case-blind string */
    GM_LARK_DFA,     /* %regex */
    GM_LARK_OPAQUE,  /* %json, %lark or a token, which only a rule may hold */
    GM_LARK_NAME,    /* its parts are a template's arguments */
    GM_LARK_SEQUENCE,
    GM_LARK_CHOICE,
    GM_LARK_REPEAT,
    GM_LARK_IF, /* an alternative with a condition */
    GM_LARK_AND,
    GM_LARK_NOT
} gm_lark_kind;

typedef struct gm_lark_formula gm_lark_formula;

typedef struct gm_lark_node {
    gm_lark_kind kind;
    gm_terminal_kind terminal;
    size_t offset;
    GM_VECTOR(const struct gm_lark_node *) parts;
    const gm_lark_formula *formula; /* a condition, or the value after a name's :: */
    union {
        gm_text text; /* of a string or a pattern */
        const gm_dfa *dfa;
        const gm_expression *expression;
        uint32_t name;
        struct {
            uint32_t min, max;
        };
    };
} gm_lark_node;

typedef struct gm_lark_definition {
    gm_named_rule rule; /* its name and place alone */
    const gm_lark_node *body;
    const gm_lark_node *ending; /* a suffix or a stop */
    GM_VECTOR(uint32_t) parameters;
    gm_rule_options options;
    bool is_terminal, is_parametric, is_stopped, is_imported;
    const gm_dfa *dfa; /* of a terminal, once it is needed */
} gm_lark_definition;

typedef struct gm_lark {
    gm_scanner in;
    gm_interner names;
    GM_VECTOR(gm_lark_definition) definitions; /* one for each name */
    GM_VECTOR(const gm_lark_node *) ignored;
    bool ignores_once;
    size_t nesting; /* of the %lark that holds this grammar, or 0 */
} gm_lark;

/* ---- parse.c ---- */

/* Up to the end of the text, or in a %lark up to its }. */
void gm_lark_parse(gm_lark *lark);

/* ---- lower.c ---- */

/* A whole grammar, with names and ignored text of its own. */
const gm_expression *gm_lark_read(gm_scanner *in, size_t nesting);

/* ---- parameters.c ---- */

/* After :: */
const gm_lark_formula *gm_lark_read_value(gm_scanner *in, const gm_named_rule *rule);
/* After %if */
const gm_lark_formula *gm_lark_read_condition(gm_scanner *in, const gm_named_rule *rule);
uint64_t gm_lark_evaluate(gm_context *context, const gm_lark_formula *formula, uint64_t parameter);

/* ---- literals.c. Each starts at the first byte of what it reads. ---- */

gm_lark_node *gm_lark_node_at(const gm_lark *lark, gm_lark_kind kind, size_t offset);
/* Also a range, such as "a".."z". */
const gm_lark_node *gm_lark_read_string(gm_lark *lark);
const gm_lark_node *gm_lark_read_regex(gm_lark *lark);
const gm_json *gm_lark_read_json(gm_lark *lark);
/* After %json */
const gm_expression *gm_lark_read_schema(gm_lark *lark);
/* After %regex */
const gm_lark_node *gm_lark_read_substrings(gm_lark *lark);
/* A pattern that matches this text alone. */
gm_text gm_lark_quote(gm_context *context, gm_text text);

/* ---- common.c ---- */

/* The pattern of a terminal that %import can name, or NULL. */
const char *gm_lark_imported(gm_text module, gm_text name);

/* ---- terminals.c ---- */

/* Fails for a name with no definition. */
gm_lark_definition *gm_lark_definition_of(const gm_lark *lark, const gm_lark_node *name);
const gm_dfa *gm_lark_terminal(gm_lark *lark, const gm_lark_node *node);
/* NULL unless it has counts that are better not unrolled. */
const gm_expression *gm_lark_counted_terminal(gm_lark *lark, const gm_lark_node *node);

#endif
