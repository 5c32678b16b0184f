/* A Lark grammar as it is written. parse.c reads it, terminals.c turns terminals into DFAs, and lower.c
 * builds the expression. */
#ifndef GM_LARK_H
#define GM_LARK_H

#include "front/scanner.h"

typedef enum gm_lark_kind {
    GM_LARK_STRING,
    GM_LARK_PATTERN, /* a regex, a range or a case-blind string */
    GM_LARK_DFA,     /* %regex */
    GM_LARK_OPAQUE,  /* %json or a token, which only a rule may hold */
    GM_LARK_NAME,    /* its parts are a template's arguments */
    GM_LARK_SEQUENCE,
    GM_LARK_CHOICE,
    GM_LARK_REPEAT,
    GM_LARK_AND,
    GM_LARK_NOT
} gm_lark_kind;

typedef struct gm_lark_node {
    gm_lark_kind kind;
    gm_terminal_kind terminal;
    size_t offset;
    GM_VECTOR(const struct gm_lark_node *) parts;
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
    uint32_t max_characters; /* GM_UNBOUNDED for any number */
    bool is_terminal, is_lazy, is_stopped, is_imported;
    const gm_dfa *dfa; /* of a terminal, once it is needed */
} gm_lark_definition;

typedef struct gm_lark {
    gm_scanner in;
    gm_interner names;
    GM_VECTOR(gm_lark_definition) definitions; /* one for each name */
    GM_VECTOR(const gm_lark_node *) ignored;
    bool ignores_once;
} gm_lark;

/* ---- parse.c ---- */

void gm_lark_parse(gm_lark *lark);

/* ---- literals.c. Each starts at the first byte of what it reads. ---- */

gm_lark_node *gm_lark_node_at(const gm_lark *lark, gm_lark_kind kind, size_t offset);
/* Also a range, such as "a".."z". */
const gm_lark_node *gm_lark_read_string(gm_lark *lark);
const gm_lark_node *gm_lark_read_regex(gm_lark *lark);
const gm_json *gm_lark_read_json(gm_lark *lark);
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

#endif
