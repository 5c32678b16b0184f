/* What a provider's request body, a list of tools or a bare schema asks of the output. */
#ifndef GM_REQUEST_H
#define GM_REQUEST_H

#include "ir/ir.h"

typedef enum gm_constraint {
    GM_CONSTRAINT_JSON,  /* one value of any of the roots */
    GM_CONSTRAINT_CALLS, /* free text, in which the options' trigger opens a value of the roots, if any */
    GM_CONSTRAINT_ONLY_CALLS, /* such calls with no text, or a bare value of a first root without a name */
    GM_CONSTRAINT_FREE_TEXT,  /* tool_choice none */
    GM_CONSTRAINT_REGEX,
    GM_CONSTRAINT_CHOICES,
    GM_CONSTRAINT_TAG,     /* a structural tag */
    GM_CONSTRAINT_GRAMMAR, /* in the dialect that its text shows */
    GM_CONSTRAINT_INPUT    /* of the one custom tool, as plain text */
} gm_constraint;

typedef struct gm_written_schema {
    const gm_json *schema;
    bool strict; /* the request asks for OpenAI's strict rules */
} gm_written_schema;

typedef struct gm_custom_tool {
    const gm_text *name;    /* as in its root */
    const gm_json *grammar; /* with a syntax and a definition */
} gm_custom_tool;

typedef struct gm_request_body {
    const gm_json *document;
    gm_constraint constraint;
    GM_VECTOR(gm_root) roots;
    GM_VECTOR(gm_custom_tool) custom_tools; /* those of the roots whose input has a grammar */
    bool one_call;                          /* the output holds at most one */
    bool named;                             /* the choice names a tool, which the masks call once */
    const gm_json *source;                  /* a regex, a grammar, a list of choices or a tag */
    const gm_json *triggers;                /* of a lazy grammar, or NULL */
    GM_VECTOR(gm_written_schema) schemas;   /* every JSON Schema in the document, chosen or not */
    GM_VECTOR(const gm_json *) holders;     /* the body, and the objects in it where clients keep settings */
    gm_interner marked;                     /* the addresses of the values that were read */
    GM_VECTOR(uint8_t) readings;            /* a gm_reading for each of those */
} gm_request_body;

/* A request may also set the context's whitespace and tool trigger, where the caller has not. */
gm_request_body gm_read_request(gm_context *context, gm_text text);
/* In lower.c. */
const gm_expression *gm_lower_request(gm_ir *ir, const gm_request_body *request);
/* In custom.c: a tool's grammar or NULL, the texts of such a grammar, and a call of any of the tools. */
const gm_json *gm_custom_grammar(const gm_request_body *request, const gm_root *tool);
const gm_expression *gm_custom_input(gm_ir *ir, const gm_json *grammar);
const gm_expression *gm_custom_calls(gm_ir *ir, const gm_request_body *request);
/* In lazy.c. */
const gm_expression *gm_lower_lazy(gm_ir *ir, const gm_expression *grammar, const gm_json *triggers);

#endif
