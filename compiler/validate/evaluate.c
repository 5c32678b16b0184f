/* Applies one schema to one value: which keywords count, and in what order. */
#include "validate/rules.h"

/* Enough for the deepest input with four subschemas a level, and small enough for a 512 KiB stack. */
enum { MAX_DEPTH = 1100 };

/* NULL where the member has no bearing on this check. */
static gm_keyword_check *check_for(const gm_check *check, const gm_json *member) {
    gm_spend(check->context, 4);
    const gm_keyword_rule *rule = gm_find_rule(member->key, check->draft);
    const bool applies = rule && (rule->types >> check->value->type & 1U) &&
                         check->manner.focus <= rule->narrowest &&
                         !gm_keyword_is_unset(check->schema, member);
    return applies ? rule->check : NULL;
}

void gm_run_or_skip(gm_context *context, gm_task *task, void *argument) {
    const gm_status status = gm_attempt(context, task, argument);
    if (status != GM_OK && (status != GM_ERROR_UNSUPPORTED || !context->options.lenient))
        gm_fail_again(context);
}

void gm_add_fault(const gm_check *check, const gm_json *keyword, const char *message) {
    /* A `false` schema is named after the keyword that applies it. */
    const gm_json *named = keyword == check->schema ? check->validator->applying : keyword;
    GM_PUSH(check->context, check->validator->draft->findings,
            (gm_finding){.pointer = gm_pointer_of(check->context, check->value),
                         .schema_pointer = gm_pointer_of(check->context, keyword),
                         .keyword = named ? named->key.bytes : "",
                         .message = message});
}

/* Only a resource's first entry matters to a dynamic reference. Equal scopes share one address. */
static const gm_dynamic_scope *enter_scope(const gm_check *outer, const gm_json *schema) {
    gm_validator *validator = outer->validator;
    const gm_dynamic_scope entered = {gm_resolver_resource(validator->resolver, schema), outer->scope};
    for (const gm_dynamic_scope *scope = outer->scope; scope; scope = scope->outer) {
        gm_spend(outer->context, 1);
        if (scope->resource == entered.resource)
            return outer->scope;
    }
    const uint32_t number = gm_intern(outer->context, &validator->scopes, &entered, sizeof entered, NULL);
    return validator->scopes.entries.items[number].key;
}

static bool refuse(const gm_check *check) {
    const gm_json *parent = check->value->parent;
    if (parent && parent->type == GM_JSON_OBJECT)
        return GM_FAULT(check, check->schema, "the property %s is not allowed",
                        gm_show_text(check->context, check->value->key));
    return GM_FAULT(check, check->schema, "no %s is allowed here", parent ? "item" : "value");
}

/* The one keyword that must come last, since it reads what the others evaluated. */
static const gm_json *unevaluated_keyword(const gm_check *check) {
    const gm_json *keyword = gm_json_get(
        check->schema, check->value->type == GM_JSON_ARRAY ? "unevaluatedItems" : "unevaluatedProperties");
    return keyword && check_for(check, keyword) ? keyword : NULL;
}

bool gm_run_keyword(const gm_check *check, gm_keyword_check *run, const gm_json *keyword) {
    const gm_json *outer = check->validator->applying;
    check->validator->applying = keyword;
    const bool valid = run(check, keyword);
    check->validator->applying = outer;
    return valid;
}

static bool apply_keywords(const gm_check *check) {
    const gm_json *lone = gm_lone_reference(check->schema, check->draft);
    if (lone)
        return gm_run_keyword(check, gm_check_reference, lone);
    bool valid = true;
    for (uint32_t i = 0; i < check->schema->count && gm_goes_on(check, valid); i++) {
        const gm_json *member = &check->schema->items[i];
        gm_keyword_check *keyword_check = check_for(check, member);
        if (keyword_check && keyword_check != gm_check_unevaluated)
            valid &= gm_run_keyword(check, keyword_check, member);
    }
    return valid;
}

bool gm_apply(const gm_check *outer, const gm_json *schema, const gm_json *value, gm_manner manner) {
    gm_validator *validator = outer->validator;
    gm_context *context = outer->context;
    gm_check check = {validator, context, schema, value, .manner = manner};
    gm_spend(context, 8);
    if (schema->type == GM_JSON_TRUE || schema->type == GM_JSON_FALSE)
        return schema->type == GM_JSON_TRUE || refuse(&check);
    if (++validator->depth > MAX_DEPTH)
        gm_fail(context, GM_ERROR_LIMIT, schema, "too deep: more than %d subschemas apply one inside another",
                MAX_DEPTH);

    check.draft = gm_resolver_draft(validator->resolver, schema);
    check.scope = enter_scope(outer, schema);
    const gm_json *unevaluated = unevaluated_keyword(&check);
    const bool passes_on = outer->evaluated && value == outer->value;
    if (unevaluated || passes_on)
        check.evaluated = GM_NEW(context, bool, value->count);
    bool valid = apply_keywords(&check);
    if (unevaluated && gm_goes_on(&check, valid))
        valid &= gm_run_keyword(&check, gm_check_unevaluated, unevaluated);
    /* A failure that is reported fails the outer schema too, which then needn't call its parts strays. */
    for (uint32_t i = 0; passes_on && (valid || !manner.quiet) && i < value->count; i++)
        outer->evaluated[i] |= check.evaluated[i];
    validator->depth--;
    return valid;
}

gm_validator *gm_validator_create(gm_context *context, const gm_json *schema) {
    gm_validator *validator = GM_NEW(context, gm_validator, 1);
    validator->context = context;
    validator->root = schema;
    validator->resolver = gm_resolver_create(context, schema);
    gm_vet_schema(validator, schema);
    return validator;
}

bool gm_validator_run(gm_validator *validator, const gm_json *value, gm_report_draft *draft) {
    validator->draft = draft;
    const gm_check outside = {.validator = validator, .context = validator->context};
    return gm_apply(&outside, validator->root, value, (gm_manner){.quiet = draft == NULL});
}
