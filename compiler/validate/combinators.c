/* The keywords that apply other schemas to the same value. */
#include "validate/check.h"

#include "json/writer.h"

#include <string.h>

enum { MOST_ALTERNATIVES_SHOWN = 12 };

typedef struct reference {
    gm_resolver *resolver;
    const gm_json *keyword;
    const gm_dynamic_scope *scope;
    const gm_json *target;
} reference;

static void follow(gm_context *context, void *argument) {
    (void)context;
    reference *link = argument;
    link->target = gm_resolver_follow_in(link->resolver, link->keyword, link->scope);
}

const gm_json *gm_follow_reference(gm_validator *validator, const gm_json *keyword,
                                   const gm_dynamic_scope *scope) {
    reference link = {validator->resolver, keyword, scope, NULL};
    gm_run_or_skip(validator->context, follow, &link);
    return link.target;
}

/* Without this memory, references that double at each step, or a recursive union, take exponential time. */
bool gm_check_reference(const gm_check *check, const gm_json *keyword) {
    gm_validator *validator = check->validator;
    const gm_json *target = gm_follow_reference(validator, keyword, check->scope);
    if (!target)
        return true;
    gm_vet_schema(validator, target); /* a dynamic reference may lead where no other does */
    const uintptr_t visit[] = {(uintptr_t)target, (uintptr_t)check->value, (uintptr_t)check->scope,
                               check->manner.focus * 4U + check->manner.quiet * 2U +
                                   (check->evaluated != NULL)};
    bool added = false;
    const uint32_t number = gm_intern(check->context, &validator->visits, visit, sizeof visit, &added);
    if (added)
        GM_PUSH(check->context, validator->verdicts, (gm_judgement){0});
    else if (!validator->verdicts.items[number].settled)
        gm_fail(check->context, GM_ERROR_SCHEMA, keyword,
                "this reference leads back to itself without passing into an item or a property");

    gm_judgement verdict = validator->verdicts.items[number];
    /* A narrow look's findings are taken back once read, so it has to make them again. */
    if (added || (!verdict.valid && !check->manner.quiet && check->manner.focus != GM_FOCUS_ALL)) {
        gm_check inner = *check;
        inner.evaluated = check->evaluated ? GM_NEW(check->context, bool, check->value->count) : NULL;
        validator->verdicts.items[number].settled = false;
        verdict =
            (gm_judgement){true, gm_apply(&inner, target, check->value, check->manner), inner.evaluated};
        validator->verdicts.items[number] = verdict;
    }
    gm_spend(check->context, check->evaluated ? check->value->count / 8 : 0);
    for (uint32_t i = 0; check->evaluated && i < check->value->count; i++)
        check->evaluated[i] |= verdict.evaluated[i];
    return verdict.valid;
}

bool gm_check_all_of(const gm_check *check, const gm_json *keyword) {
    bool valid = true;
    for (uint32_t i = 0; i < keyword->count && gm_goes_on(check, valid); i++)
        valid &= gm_apply(check, &keyword->items[i], check->value, check->manner);
    return valid;
}

/* Applies a schema to the check's value without counting anything as evaluated. */
static bool try_aside(const gm_check *check, const gm_json *schema, gm_manner manner) {
    gm_check aside = *check;
    aside.evaluated = NULL;
    return gm_apply(&aside, schema, check->value, manner);
}

/* Why the value is not of each alternative's kind. */
static const char *list_mismatches(const gm_check *check, const gm_json *alternatives) {
    gm_context *context = check->context;
    gm_report_draft *draft = check->validator->draft;
    const uint32_t kept = draft->findings.count;
    const size_t own_pointer = strlen(gm_pointer_of(context, check->value));
    gm_writer list = {0};
    for (uint32_t i = 0; i < alternatives->count && i < MOST_ALTERNATIVES_SHOWN; i++) {
        try_aside(check, &alternatives->items[i], (gm_manner){false, GM_FOCUS_KIND});
        const gm_finding *why = &draft->findings.items[kept];
        const char *part = strlen(why->pointer) > own_pointer ? why->pointer + own_pointer + 1 : "";
        gm_write_literal(context, &list,
                         gm_format(context, "%s(%u) %s%s%s", i ? "; " : ": ", i + 1, part, *part ? ": " : "",
                                   why->message));
        draft->findings.count = kept;
    }
    gm_write_literal(context, &list, alternatives->count > MOST_ALTERNATIVES_SHOWN ? "; ..." : "");
    return gm_written(context, &list).bytes;
}

/* A model can act on the faults of the alternative that it aimed at, where that can be told. */
static bool explain_no_match(const gm_check *check, const gm_json *alternatives) {
    if (gm_is_quiet(check) || check->manner.focus != GM_FOCUS_ALL)
        return GM_FAULT(check, alternatives, "matches none of its %u alternatives", alternatives->count);
    for (int focus = GM_FOCUS_SHAPE; focus <= GM_FOCUS_KIND; focus++) {
        uint32_t fitting = 0;
        uint32_t first = 0;
        for (uint32_t i = 0; i < alternatives->count && fitting < 2; i++)
            if (try_aside(check, &alternatives->items[i], (gm_manner){true, (gm_focus)focus}) && !fitting++)
                first = i;
        if (fitting > 1)
            (void)GM_FAULT(check, alternatives,
                           "matches none of the %u alternatives; what follows would make it match number %u",
                           alternatives->count, first + 1);
        if (fitting)
            return gm_apply(check, &alternatives->items[first], check->value, check->manner);
    }
    return GM_FAULT(check, alternatives, "matches none of the %u alternatives%s", alternatives->count,
                    list_mismatches(check, alternatives));
}

bool gm_check_any_of(const gm_check *check, const gm_json *keyword) {
    bool matched = false;
    for (uint32_t i = 0; i < keyword->count && (!matched || check->evaluated); i++)
        matched |= gm_apply(check, &keyword->items[i], check->value, gm_quietly(check));
    return matched || explain_no_match(check, keyword);
}

bool gm_check_one_of(const gm_check *check, const gm_json *keyword) {
    if (check->manner.focus != GM_FOCUS_ALL)
        return gm_check_any_of(check, keyword);
    uint32_t matched = 0; /* counted from 1 */
    for (uint32_t i = 0; i < keyword->count; i++) {
        if (!gm_apply(check, &keyword->items[i], check->value, gm_quietly(check)))
            continue;
        if (matched)
            return GM_FAULT(check, keyword, "matches alternatives %u and %u, but must match exactly one",
                            matched, i + 1);
        matched = i + 1;
    }
    return matched || explain_no_match(check, keyword);
}

bool gm_check_not(const gm_check *check, const gm_json *keyword) {
    return !try_aside(check, keyword, gm_quietly(check)) ||
           GM_FAULT(check, keyword, "must not match the schema %s", gm_show(check->context, keyword));
}

static bool check_branch(const gm_check *check, const gm_json *branch) {
    return gm_apply(check, branch, check->value, check->manner);
}

bool gm_check_if(const gm_check *check, const gm_json *keyword) {
    const bool holds = gm_apply(check, keyword, check->value, gm_quietly(check));
    const gm_json *branch = gm_keyword_get(check->schema, holds ? "then" : "else");
    return !branch || gm_run_keyword(check, check_branch, branch);
}
