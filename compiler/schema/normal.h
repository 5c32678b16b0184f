/* The normal form: a schema is a union of alternatives, each of one JSON type with its constraints joined.
 *
 * Alternatives name the schemas of their items and keys by terms, which are expanded only on demand, so
 * recursion ends. Terms are exact. Only an expansion approximates, and it then errs in a stated direction:
 * complementing a superset gives a subset. */
#ifndef GM_NORMAL_H
#define GM_NORMAL_H

#include "automata/number/number.h"
#include "base/compare.h"
#include "base/intern.h"
#include "core/automaton.h"
#include "schema/resolver.h"

typedef uint32_t gm_term;
enum { GM_ANYTHING = 0, GM_NOTHING = 1 };

/* The number of an interned key or string value. */
typedef uint32_t gm_name;

/* Either the listed values, or the texts of `dfa` (NULL for all) that have `min` to `max` code points. */
typedef struct gm_strings {
    const gm_dfa *dfa;
    const gm_name *values; /* sorted */
    uint32_t value_count, min, max;
} gm_strings;

/* Of the items from `from` on, `min` to `max` match. */
typedef struct gm_contains {
    gm_term term;
    uint32_t from, min, max;
} gm_contains;

typedef struct gm_arrays {
    const gm_term *prefix;
    const gm_contains *contains;
    uint32_t prefix_count, contains_count, min, max;
    gm_term rest;
    const gm_json *unique; /* the uniqueItems keyword, if it applies */
} gm_arrays;

/* What gives a key its place in the output. A key takes the place of its first strongest appearance. */
typedef enum gm_standing { GM_MENTIONED, GM_LISTED_REQUIRED, GM_TESTED, GM_PROPERTY } gm_standing;

typedef struct gm_key {
    gm_name name;
    gm_term term; /* GM_NOTHING: the key is absent */
    bool required;
    uint8_t standing;
} gm_key;

/* Undeclared keys whose name is in `names` (NULL for all) have values that match. */
typedef struct gm_key_rule {
    const gm_dfa *names;
    gm_term term;
} gm_key_rule;

enum { GM_MAX_OBLIGATIONS = 64 }; /* that are pending at one place in an object */

typedef struct gm_objects {
    const gm_key *keys;
    const gm_key_rule *rules;
    /* Obligations: the object breaks the keys or rules of each of these. Their keys are declared here. */
    const struct gm_objects *const *breaks;
    uint32_t key_count, rule_count, break_count, min, max;
    const uint64_t *by_name; /* name << 32 | index, sorted */
    bool names_others; /* a keyword speaks of undeclared keys, though it may make no rule; for the output
                          rules */
    bool unordered;    /* too many branches differ in the keys that they require for those to keep an order */
} gm_objects;

/* The schemas known to have matched, which unevaluatedProperties and unevaluatedItems look through. */
typedef struct gm_matched {
    const struct gm_keywords *keywords;
    const struct gm_matched *next;
} gm_matched;

/* Equal scalar alternatives are one object. */
typedef struct gm_alternative {
    gm_json_type type;
    uint32_t id;
    const gm_json *source;   /* a schema to blame */
    const gm_json *constant; /* a container's only possible value, if known */
    const gm_matched *matched;
    const struct gm_identity *identity; /* the emitter's, in its copy for an array of unique items */
    union {
        gm_numbers numbers;
        gm_strings strings;
        gm_arrays arrays;
        gm_objects objects;
    };
} gm_alternative;

enum { GM_TYPE_COUNT = GM_JSON_OBJECT + 1 };

typedef GM_VECTOR(const gm_alternative *) gm_alternatives;

typedef struct gm_form {
    const gm_alternative *const *items;
    uint32_t count;
} gm_form;

/* How to expand. With no flag: a subset, with no record of what matched. With GM_NAMES only its strings are
 * right. */
typedef unsigned gm_mode;
enum { GM_SUPERSET = 1, GM_TRACKED = 2, GM_NAMES = 4, GM_MODE_COUNT = 8 };

typedef struct gm_normal {
    gm_context *context;
    gm_interner names, term_keys, scalar_keys, language_keys;
    GM_VECTOR(struct gm_term_entry *) terms;
    gm_alternatives scalars;
    GM_VECTOR(struct gm_known_language) languages;
    GM_VECTOR(gm_term) expanding;
    const gm_alternative *whole[GM_TYPE_COUNT]; /* every value of a type */
    uint32_t alternative_count;
    uint32_t folds;       /* of products that kept multiplying */
    bool approximated;    /* the expansion under way depends on GM_SUPERSET */
    bool loose;           /* it lacks a keyword that `lenient` skipped */
    uint32_t probes;      /* expansions under way that only simplify another, and may be given up */
    const char *conflict; /* why the latest intersection was empty */
} gm_normal;

gm_normal *gm_normal_create(gm_context *context);

static inline gm_name gm_name_of(gm_normal *normal, gm_text text) {
    return gm_intern(normal->context, &normal->names, text.bytes, text.length, NULL);
}

static inline gm_text gm_name_text(const gm_normal *normal, gm_name name) {
    const gm_interned *entry = &normal->names.entries.items[name];
    return (gm_text){entry->key, entry->bytes};
}

static inline uint32_t gm_least(uint32_t a, uint32_t b) {
    return a < b ? a : b;
}

static inline uint32_t gm_most(uint32_t a, uint32_t b) {
    return a > b ? a : b;
}

#endif
