/* One schema object: its assertions, narrowed by each applicator in turn.
 *
 * Conjunctions go first, so that oneOf, if and not subtract from as little as they can. Keys still come
 * in order of first appearance, because an applicator written before `properties` joins on the left. */
#include "schema/alternative.h"
#include "schema/form.h"
#include "schema/keywords.h"
#include "schema/languages.h"
#include "schema/term.h"

/* Tracking has to tell apart every set of anyOf branches that may match together. */
enum { MAX_TRACKED_BRANCHES = 6 };

typedef struct reader {
    gm_normal *normal;
    const gm_keywords *keywords;
    gm_mode mode;
    bool leading; /* the applicator's keys come before those gathered so far */
} reader;

static gm_term term_of(const reader *self, const gm_json *schema) {
    return gm_read_subschema(self->normal, self->keywords, schema);
}

static gm_form form_of(const reader *self, const gm_json *schema) {
    return gm_expand(self->normal, term_of(self, schema), self->mode);
}

static gm_form join(const reader *self, gm_form gathered, gm_form more) {
    return self->leading ? gm_form_intersect(self->normal, more, gathered)
                         : gm_form_intersect(self->normal, gathered, more);
}

static gm_form unite(gm_normal *normal, gm_form a, gm_form b) {
    gm_alternatives list = {0};
    gm_add_form(normal, &list, a);
    gm_add_form(normal, &list, b);
    return gm_form_union(normal, list);
}

typedef struct reference {
    gm_resolver *resolver;
    const gm_json *keyword, *target;
} reference;

static void follow(gm_context *context, void *argument) {
    (void)context;
    reference *link = argument;
    link->target = gm_resolver_follow(link->resolver, link->keyword);
}

static gm_form apply_reference(const reader *self, gm_form form, const gm_json *keyword) {
    reference link = {self->keywords->resolver, keyword, NULL};
    gm_enforce(self->normal->context, keyword, follow, &link);
    return join(self, form, form_of(self, link.target));
}

static gm_form apply_all_of(const reader *self, gm_form form, const gm_json *branches) {
    for (uint32_t i = 0; i < branches->count && form.count; i++)
        form = join(self, form, form_of(self, &branches->items[self->leading ? branches->count - 1 - i : i]));
    return form;
}

/* Adds, for a tracked form, the values that match several branches and so have more evaluated. */
static void add_overlaps(const reader *self, gm_alternatives *list, const gm_json *branches) {
    gm_normal *normal = self->normal;
    gm_alternatives overlaps = {0};
    uint32_t overlapping = 0;
    for (uint32_t i = 0; i < branches->count; i++) {
        const gm_form branch = form_of(self, &branches->items[i]);
        const uint32_t earlier = overlaps.count;
        bool overlapped = false;
        for (uint32_t j = 0; j < branch.count; j++) {
            const gm_alternative *own = branch.items[j];
            for (uint32_t k = 0; own->matched && k < earlier; k++) {
                const gm_alternative *other = overlaps.items[k];
                if (other->type != own->type || (own->type == GM_JSON_OBJECT &&
                                                 gm_surely_disjoint(normal, &other->objects, &own->objects)))
                    continue;
                gm_add_alternative(normal, &overlaps, gm_intersect(normal, other, own));
                overlapped = true;
            }
            gm_add_alternative(normal, &overlaps, own->matched ? own : NULL);
        }
        overlapping += overlapped;
        if (overlapping >= MAX_TRACKED_BRANCHES)
            gm_fail(normal->context, GM_ERROR_LIMIT, branches,
                    "more than %d overlapping anyOf branches under an unevaluated keyword",
                    MAX_TRACKED_BRANCHES);
    }
    gm_add_form(normal, list, (gm_form){overlaps.items, overlaps.count});
}

static gm_form apply_any_of(const reader *self, gm_form form, const gm_json *branches) {
    gm_alternatives list = {0};
    self->normal->conflict = "its anyOf has no branch";
    for (uint32_t i = 0; i < branches->count; i++)
        gm_add_form(self->normal, &list, form_of(self, &branches->items[i]));
    if (self->mode & GM_TRACKED)
        add_overlaps(self, &list, branches);
    return join(self, form, gm_form_union(self->normal, list));
}

static gm_form apply_one_of(const reader *self, gm_form form, const gm_json *branches) {
    gm_normal *normal = self->normal;
    gm_term *terms = GM_NEW(normal->context, gm_term, branches->count);
    for (uint32_t i = 0; i < branches->count; i++)
        terms[i] = term_of(self, &branches->items[i]);
    gm_alternatives list = {0};
    normal->conflict = "its oneOf has no branch";
    for (uint32_t i = 0; i < branches->count; i++) {
        gm_form alone = join(self, form, gm_expand(normal, terms[i], self->mode));
        for (uint32_t j = 0; j < branches->count && alone.count; j++)
            if (j != i)
                alone = gm_form_without(normal, alone, terms[j], self->mode);
        gm_add_form(normal, &list, alone);
    }
    return gm_form_union(normal, list);
}

/* The keys of a condition yield to any `properties` that names them. With `bare`, only their order stays. */
static const gm_alternative *as_tested(gm_normal *normal, const gm_alternative *condition, bool bare) {
    if (condition->type != GM_JSON_OBJECT || condition->objects.key_count == 0)
        return condition;
    const gm_objects *objects = &condition->objects;
    gm_key *keys = gm_duplicate(normal->context, objects->keys, objects->key_count, sizeof *keys);
    for (gm_key *key = keys; key < keys + objects->key_count; key++) {
        const uint8_t standing = key->standing == GM_MENTIONED ? GM_MENTIONED : GM_TESTED;
        *key = (gm_key){key->name, bare ? GM_ANYTHING : key->term, !bare && key->required, standing};
    }
    if (bare)
        return gm_make_objects(
            normal, (gm_objects){.keys = keys, .key_count = objects->key_count, .max = GM_UNBOUNDED});
    gm_alternative *copy = gm_copy_alternative(normal, condition);
    copy->objects.keys = keys;
    return copy;
}

static gm_form apply_if(const reader *self, gm_form form, const gm_json *condition) {
    gm_normal *normal = self->normal;
    const gm_json *const *values = self->keywords->values;
    if (!values[GM_THEN] && !values[GM_ELSE] && !(self->mode & GM_TRACKED))
        return form;
    const gm_form test = form_of(self, condition);
    gm_alternatives tested = {0};
    const gm_alternative *order = normal->whole[GM_JSON_OBJECT];
    for (uint32_t i = 0; i < test.count; i++) {
        gm_add_alternative(normal, &tested, as_tested(normal, test.items[i], false));
        if (test.items[i]->type == GM_JSON_OBJECT && test.items[i]->objects.key_count > 0)
            order = gm_intersect(normal, order, as_tested(normal, test.items[i], true));
    }
    const gm_form then =
        gm_form_intersect(normal, (gm_form){tested.items, tested.count}, form_of(self, values[GM_THEN]));
    const gm_form otherwise = gm_form_intersect(normal, gm_form_for_type(normal, GM_JSON_OBJECT, &order, 1),
                                                form_of(self, values[GM_ELSE]));
    const gm_form passed = join(self, form, then);
    return unite(normal, passed,
                 gm_form_without(normal, join(self, form, otherwise), term_of(self, condition), self->mode));
}

/* "With a, also b" is "not (a without b)", an obligation, which keeps the form from doubling. */
static gm_form apply_dependent_names(gm_normal *normal, gm_form form, gm_name name, const gm_json *names) {
    const gm_alternative *present = gm_make_keyed(normal, (gm_key){name, GM_ANYTHING, true, GM_MENTIONED});
    for (uint32_t i = 0; i < names->count; i++) {
        const gm_key absent = {gm_read_name(normal, &names->items[i]), GM_NOTHING, false, GM_MENTIONED};
        const gm_alternative *lacking = gm_intersect(normal, present, gm_make_keyed(normal, absent));
        if (!lacking)
            continue;
        const gm_alternative *meeting = gm_make_breaking(normal, &lacking->objects);
        form = gm_form_intersect(normal, form, gm_form_for_type(normal, GM_JSON_OBJECT, &meeting, 1));
    }
    return form;
}

static gm_form apply_dependent_schema(const reader *self, gm_form form, gm_name name, const gm_json *schema) {
    gm_normal *normal = self->normal;
    const gm_alternative *absent = gm_make_keyed(normal, (gm_key){name, GM_NOTHING, false, GM_MENTIONED});
    const gm_alternative *present = gm_make_keyed(normal, (gm_key){name, GM_ANYTHING, true, GM_TESTED});
    const gm_form triggered = gm_form_intersect(normal, (gm_form){&present, 1}, form_of(self, schema));
    return join(self, form, unite(normal, gm_form_for_type(normal, GM_JSON_OBJECT, &absent, 1), triggered));
}

static gm_form apply_dependencies(const reader *self, gm_form form, const gm_json *members) {
    for (const gm_json *member = members->items; member < members->items + members->count; member++) {
        const gm_name name = gm_name_of(self->normal, member->key);
        if (member->type == GM_JSON_ARRAY)
            form = apply_dependent_names(self->normal, form, name, member);
        else
            form = apply_dependent_schema(self, form, name, member);
    }
    return form;
}

static gm_form apply_not(const reader *self, gm_form form, const gm_json *schema) {
    return gm_form_without(self->normal, form, term_of(self, schema), self->mode);
}

static gm_form apply(const reader *self, gm_form form, gm_keyword keyword) {
    const gm_json *value = self->keywords->values[keyword];
    switch (keyword) {
    case GM_ALL_OF:
        return apply_all_of(self, form, value);
    case GM_ANY_OF:
        return apply_any_of(self, form, value);
    case GM_ONE_OF:
        return apply_one_of(self, form, value);
    case GM_IF:
        return apply_if(self, form, value);
    case GM_NOT:
        return apply_not(self, form, value);
    case GM_DEPENDENCIES:
    case GM_DEPENDENT_REQUIRED:
    case GM_DEPENDENT_SCHEMAS:
        return apply_dependencies(self, form, value);
    default:
        return apply_reference(self, form, value);
    }
}

gm_form gm_read_schema(gm_normal *normal, gm_resolver *resolver, const gm_json *schema, gm_mode mode) {
    gm_keywords keywords;
    gm_find_keywords(normal->context, resolver, schema, &keywords);
    const gm_json *const *values = keywords.values;
    if (values[GM_UNEVALUATED_ITEMS] || values[GM_UNEVALUATED_PROPERTIES])
        mode |= GM_TRACKED;
    reader self = {normal, &keywords, mode, false};
    gm_form form = gm_read_assertions(normal, &keywords, mode);
    const gm_json *earliest = values[GM_PROPERTIES]; /* of the keywords that have given keys */
    for (gm_keyword keyword = GM_REF; keyword <= GM_NOT && form.count; keyword++) {
        if (!values[keyword])
            continue;
        self.leading = earliest && values[keyword] < earliest;
        earliest = !earliest || self.leading ? values[keyword] : earliest;
        form = apply(&self, form, keyword);
    }
    return mode & GM_TRACKED ? gm_read_unevaluated(normal, &keywords, form) : form;
}
