/* What the validator's keyword checks share. */
#ifndef GM_CHECK_H
#define GM_CHECK_H

#include "schema/equality.h"
#include "schema/idioms.h"
#include "validate/evaluate.h"
#include "json/index.h"

typedef struct gm_judgement {
    bool settled, valid;
    const bool *evaluated;
} gm_judgement;

typedef struct gm_format_effect {
    bool applies;
    gm_numbers width; /* for a number */
} gm_format_effect;

struct gm_validator {
    gm_context *context;
    const gm_json *root;
    gm_resolver *resolver;
    gm_report_draft *draft;
    const gm_json *applying; /* the innermost keyword being checked */
    uint32_t depth;
    gm_interner vetted;
    gm_json_index members;
    gm_equality equality;
    gm_interner enum_members;
    gm_interner patterns;
    GM_VECTOR(gm_language) languages; /* for each pattern; one that is passed over has no DFA */
    gm_interner formats;              /* a keyword, and the type of value that it was applied to */
    GM_VECTOR(gm_format_effect) effects;
    gm_interner scopes;
    gm_interner visits; /* of a reference's target to a value, so that none is worked out twice */
    GM_VECTOR(gm_judgement) verdicts;
};

/* How much of a schema is applied. Less than all of it shows which alternative a value was meant for. */
typedef enum gm_focus {
    GM_FOCUS_ALL,
    GM_FOCUS_SHAPE, /* the kind, and required properties */
    GM_FOCUS_KIND,  /* types, and the tags of the value and its properties */
    GM_FOCUS_TAG    /* const and enum */
} gm_focus;

typedef struct gm_manner {
    bool quiet; /* makes no findings */
    gm_focus focus;
} gm_manner;

/* One schema being applied to one value. */
typedef struct gm_check {
    gm_validator *validator;
    gm_context *context;
    const gm_json *schema, *value;
    const gm_dynamic_scope *scope;
    bool *evaluated; /* for each item or member, where an unevaluated* keyword will ask */
    gm_schema_draft draft;
    gm_manner manner;
} gm_check;

/* Applies a subschema to the check's value or to a part of it. */
bool gm_apply(const gm_check *outer, const gm_json *schema, const gm_json *value, gm_manner manner);

static inline gm_manner gm_quietly(const gm_check *check) {
    return (gm_manner){true, check->manner.focus};
}

static inline bool gm_is_quiet(const gm_check *check) {
    return check->manner.quiet || check->validator->draft->findings.count >= GM_MAX_FINDINGS;
}

/* Whether to look further, given what has been found so far. */
static inline bool gm_goes_on(const gm_check *check, bool valid) {
    return valid || (!gm_is_quiet(check) && check->manner.focus == GM_FOCUS_ALL);
}

void gm_add_fault(const gm_check *check, const gm_json *keyword, const char *message);
/* False. The message's arguments are computed only where it will be read. */
#define GM_FAULT(check, keyword, ...)                                                                        \
    (gm_is_quiet(check) ? (void)0 : gm_add_fault(check, keyword, gm_format((check)->context, __VA_ARGS__)),  \
     false)

/* Fails with GM_ERROR_SCHEMA where the schema, or one that it leads to, is malformed. */
void gm_vet_schema(gm_validator *validator, const gm_json *root);
/* With the `lenient` option, a task that fails as unsupported is passed over. */
void gm_run_or_skip(gm_context *context, gm_task *task, void *argument);
/* NULL for a reference that is passed over. */
const gm_json *gm_follow_reference(gm_validator *validator, const gm_json *keyword,
                                   const gm_dynamic_scope *scope);
uint32_t gm_count_in(const gm_check *check, const gm_json *keyword);
bool gm_matches_pattern(const gm_check *check, const gm_json *where, gm_text pattern, gm_text text);

/* Each is called only for a value of a type that its keyword speaks of. */
typedef bool gm_keyword_check(const gm_check *check, const gm_json *keyword);
bool gm_run_keyword(const gm_check *check, gm_keyword_check *run, const gm_json *keyword);

gm_keyword_check gm_check_type, gm_check_const, gm_check_enum, gm_check_bound, gm_check_multiple,
    gm_check_size;
gm_keyword_check gm_check_pattern, gm_check_format, gm_check_spelling;
gm_keyword_check gm_check_items, gm_check_additional_items, gm_check_contains, gm_check_unique;
gm_keyword_check gm_check_properties, gm_check_pattern_properties, gm_check_additional_properties,
    gm_check_property_names, gm_check_required, gm_check_discriminator, gm_check_dependencies,
    gm_check_unevaluated;
gm_keyword_check gm_check_reference, gm_check_all_of, gm_check_any_of, gm_check_one_of, gm_check_not,
    gm_check_if;

#endif
