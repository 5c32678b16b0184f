/* Arguments in a model's own markup, built from the normal form of their schema.
 *
 * An argument is an element: for one style `<parameter=` key `>` value `</parameter>`. What follows the key
 * is a called rule, which all arguments with the same values share. A string stands raw, and what a style has
 * no markup for is JSON. */
#ifndef GM_MARKUP_H
#define GM_MARKUP_H

#include "front/tag/tag.h"

/* An element is: open, key, key_end, [gap] bridge, label, value, close. */
typedef struct gm_style {
    const char *name;
    const char *open, *key_end, *bridge, *close;
    const char *labels[GM_TYPE_COUNT]; /* NULL where the markup doesn't tell the types apart */
    const char *forbidden;             /* in a string, as `close` is, since a reader ends it there */
    const char *entities;              /* the characters of a key that are written as XML's entities */
    const char *item_open;             /* containers are markup too, and an item starts with this */
    const char *names;                 /* a pattern for undeclared keys, where they aren't identifiers */
    bool gap_before_bridge;
    bool trims;       /* some readers take the line breaks off a string's ends */
    bool pads;        /* it writes a line break on either side of a value, which readers take off */
    bool repeats_key; /* `close` is followed by the key and key_end */
    bool has_braces;  /* JSON's punctuation, with bare keys and `close` for a quote */
} gm_style;

/* NULL for "json". */
const gm_style *gm_find_style(gm_context *context, const gm_json *name);

typedef enum gm_rule_kind {
    GM_RULE_ELEMENT,
    GM_RULE_STRING,
    GM_RULE_OBJECT,
    GM_RULE_ARRAY,
    GM_RULE_COUNTED
} gm_rule_kind;

typedef struct gm_due_rule {
    gm_rule_kind kind;
    gm_term term;
    uint32_t number;
} gm_due_rule;

/* A style with its options. */
typedef struct gm_markup {
    gm_ir *ir;
    gm_context *context;
    const gm_style *style;
    gm_compile_options options;
    const gm_expression *gap; /* the whitespace that may stand between elements */
    const gm_dfa *names;      /* the texts without an excluded string; NULL for all */
    const gm_dfa *strings;    /* and without the markup that would end a string */
    const gm_json *schema;    /* the one being read */
    bool has_rivals;          /* the value being read has several kinds of object */
    gm_interner rule_keys;
    GM_VECTOR(gm_due_rule) rules;
    uint32_t defined; /* of those */
} gm_markup;

/* ---- values.c ---- */

/* All the arguments of `markup->schema`. */
const gm_expression *gm_markup_arguments(gm_markup *markup);
/* `lead`, and then the rest of an element with one of the values. NULL where the term has none.
 */
const gm_expression *gm_markup_value(gm_markup *markup, const char *lead, gm_term term);

/* ---- containers.c. Both leave out the brackets, and return NULL where no text fits. ---- */

const gm_expression *gm_markup_members(gm_markup *markup, const gm_objects *objects);
const gm_expression *gm_markup_items(gm_markup *markup, const gm_arrays *arrays);

/* ---- listing.c ---- */

/* One way to write an entry, and the obligations that it meets. */
typedef struct gm_variant {
    const gm_expression *text;
    uint64_t meets;
} gm_variant;

/* A key with its value, or an item, that comes at most once. */
typedef struct gm_listed_entry {
    const gm_expression *key; /* before each variant; NULL for an item */
    GM_VECTOR(gm_variant) variants;
    uint64_t absence_meets;
    bool required;
} gm_listed_entry;

typedef struct gm_listing {
    GM_VECTOR(gm_listed_entry) entries;
    /* After the entries may come a first extra, and then many later ones. NULL for nothing. */
    const gm_expression *extra, *later_extra;
    const gm_expression *plain_extra; /* of keys: the first one without its gm_ir_once */
    const char *open;                 /* before each entry */
    uint64_t obligations;             /* must all be met by the end */
    uint32_t min, max;
    bool is_tuple; /* it may end after any entry, and the extras needn't differ to count */
    bool any_order, schema_order, has_gaps;
} gm_listing;

/* The entries in the orders that the output rules allow, or NULL if none can end. */
const gm_expression *gm_markup_listing(gm_markup *markup, const gm_listing *listing);

#endif
