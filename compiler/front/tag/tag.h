/* Structural tags: a tree of formats, each of which becomes an expression.
 *
 * formats.c reads the tree, and triggers.c the formats in which free text opens tags. arguments.c reads a
 * json_schema format, and markup.h tells how its values are written where that is not as JSON. */
#ifndef GM_TAG_H
#define GM_TAG_H

#include "ir/ir.h"

typedef struct gm_tag_reader {
    gm_ir *ir;
    gm_context *context;
    const gm_json *end;                    /* of the nearest tag around: free text in it must not hold this */
    gm_interner known;                     /* schemas with their settings; templates repeat them */
    gm_expressions built;                  /* for each of those */
    gm_interner settings;                  /* styles with their options */
    GM_VECTOR(struct gm_markup *) markups; /* for each of those */
} gm_tag_reader;

typedef GM_VECTOR(gm_text) gm_texts;
typedef GM_VECTOR(int32_t) gm_token_ids;

/* ---- members.c. A member that is null counts as absent. ---- */

const gm_json *gm_tag_member(const gm_json *format, const char *name);
/* These fail where it is absent. */
const gm_json *gm_tag_required(gm_context *context, const gm_json *format, const char *name);
const gm_json *gm_tag_typed(gm_context *context, const gm_json *format, const char *name, gm_json_type type);
/* Returns `value`. */
const gm_json *gm_tag_expect(gm_context *context, const gm_json *value, gm_json_type type);
bool gm_tag_flag(gm_context *context, const gm_json *format, const char *name, bool absent);
/* GM_UNBOUNDED where it is absent or -1. */
uint32_t gm_tag_count(gm_context *context, const gm_json *format, const char *name);
/* A list of strings that are not empty. It may be absent. */
gm_texts gm_tag_markers(gm_context *context, const gm_json *format, const char *name);
/* The first member that is not among the names, which stand between spaces, or NULL. */
const gm_json *gm_tag_stranger(const gm_json *format, const char *names);
void gm_tag_refuse_strangers(gm_context *context, const gm_json *format, const char *names);
/* The token that an ID or a name stands for. */
int32_t gm_tag_token(const gm_tag_reader *reader, const gm_json *token);
/* A list of those. It may be absent. */
gm_token_ids gm_tag_tokens(const gm_tag_reader *reader, const gm_json *format, const char *name);

/* ---- formats.c ---- */

typedef const gm_expression *gm_format_reader(gm_tag_reader *reader, const gm_json *format);
gm_format_reader gm_read_tag_format;

/* A tag in two parts, since a trigger may stand for some of its begin. */
typedef struct gm_tag {
    const gm_json *begin; /* a string, or a token format */
    const gm_expression *rest;
} gm_tag;

/* Also takes one of the older `structures`, whose content is a schema. */
gm_tag gm_read_tag(gm_tag_reader *reader, const gm_json *tag);
/* The format's `excludes` or `exclude_tokens`, and the end of the tag around it. */
gm_texts gm_excluded_texts(const gm_tag_reader *reader, const gm_json *format);
gm_token_ids gm_excluded_tokens(const gm_tag_reader *reader, const gm_json *format);

/* ---- triggers.c ---- */

gm_format_reader gm_read_triggered_tags, gm_read_token_triggered_tags, gm_read_dispatch,
    gm_read_token_dispatch;

/* ---- arguments.c ---- */

/* `format` holds the options, and is NULL for the defaults. */
const gm_expression *gm_read_arguments(gm_tag_reader *reader, const gm_json *schema, const gm_json *format);

#endif
