/* One schema object: its assertions, narrowed by each applicator in turn.
 *
 * Keys come in order of first appearance, so the form grows outward from `properties`, and an applicator
 * written earlier joins on the left. Where that leaves a choice, conjunctions go first, so that oneOf, if
 * and not subtract from as little as they can. */
#include "schema/alternative.h"
#include "schema/constants.h"
#include "schema/fold.h"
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
    bool folding; /* each condition becomes obligations before it joins */
} reader;

static gm_term term_of(const reader *self, const gm_json *schema) {
    return gm_read_subschema(self->normal, self->keywords, schema);
}

static gm_form form_of(const reader *self, const gm_json *schema) {
    const gm_form form = gm_expand(self->normal, term_of(self, schema), self->mode);
    return self->mode & GM_TRACKED ? gm_forget_needless_matches(self->normal, self->keywords, form) : form;
}

static gm_form join(const reader *self, gm_form gathered, gm_form more) {
    return self->leading ? gm_form_intersect(self->normal, more, gathered)
                         : gm_form_intersect(self->normal, gathered, more);
}

static gm_form join_condition(const reader *self, gm_form gathered, gm_form condition) {
    uint32_t objects = 0;
    for (uint32_t i = 0; self->folding && i < condition.count; i++)
        objects += condition.items[i]->type == GM_JSON_OBJECT;
    if (objects > 1)
        gm_fold_objects(self->normal, &condition, gm_room_for_obligations(gathered));
    return join(self, gathered, condition);
}

static gm_form unite(gm_normal *normal, gm_form a, gm_form b) {
    gm_alternatives list = {0};
    gm_add_form(normal, &list, a);
    gm_add_form(normal, &list, b);
    return gm_form_union(normal, list);
}

/* Ruling out the values of a schema that `lenient` has loosened would rule out valid ones. */
static gm_form without(const reader *self, gm_form form, gm_term term, const gm_json *keyword) {
    gm_normal *normal = self->normal;
    if (!normal->context->options.lenient || !gm_term_is_loose(normal, term))
        return gm_form_without(normal, form, term, self->mode);
    gm_unenforceable(normal->context, keyword, "it rules values out by a keyword that is skipped");
    return form;
}

static gm_form apply_reference(const reader *self, gm_form form, const gm_json *keyword) {
    const gm_json *target = gm_read_reference(self->normal->context, self->keywords->resolver, keyword);
    self->normal->loose |= !target;
    return join(self, form, form_of(self, target));
}

static gm_form apply_all_of(const reader *self, gm_form form, const gm_json *branches) {
    for (uint32_t i = 0; i < branches->count && form.count; i++)
        form = join_condition(self, form,
                              form_of(self, &branches->items[self->leading ? branches->count - 1 - i : i]));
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
    return join(self, form, gm_fold_required_keys(self->normal, gm_form_union(self->normal, list), form));
}

static bool is_exact(const reader *self, gm_term term) {
    gm_normal *normal = self->normal;
    return gm_expand(normal, term, self->mode).items ==
               gm_expand(normal, term, self->mode ^ GM_SUPERSET).items &&
           !(normal->context->options.lenient && gm_term_is_loose(normal, term));
}

static gm_form apply_one_of(const reader *self, gm_form form, const gm_json *branches) {
    enum { FEW_BRANCHES = 4 };
    gm_normal *normal = self->normal;
    gm_term *terms = GM_NEW(normal->context, gm_term, branches->count);
    bool *listed = GM_NEW(normal->context, bool, branches->count);
    GM_VECTOR(uint32_t) unlisted = {0};
    gm_constant_owners tally = {0};
    for (uint32_t i = 0; i < branches->count; i++) {
        terms[i] = term_of(self, &branches->items[i]);
        listed[i] = branches->count > FEW_BRANCHES && is_exact(self, terms[i]) &&
                    gm_tally_constants(normal, &tally, gm_expand(normal, terms[i], self->mode), i);
        if (!listed[i])
            GM_PUSH(normal->context, unlisted, i);
    }
    gm_alternatives list = {0};
    normal->conflict = "its oneOf has no branch";
    for (uint32_t i = 0; i < branches->count; i++) {
        gm_form alone = gm_expand(normal, terms[i], self->mode);
        alone = join(self, form, listed[i] ? gm_unshared_constants(normal, &tally, alone, i) : alone);
        for (uint32_t j = 0; j < (listed[i] ? unlisted.count : branches->count) && alone.count; j++) {
            const uint32_t other = listed[i] ? unlisted.items[j] : j;
            if (other != i)
                alone = without(self, alone, terms[other], branches);
        }
        gm_add_form(normal, &list, alone);
    }
    return gm_form_union(normal, list);
}

static bool lists_properties(gm_form form) {
    for (uint32_t i = 0; i < form.count; i++)
        for (uint32_t j = 0; form.items[i]->type == GM_JSON_OBJECT && j < form.items[i]->objects.key_count;
             j++)
            if (form.items[i]->objects.keys[j].standing == GM_PROPERTY)
                return true;
    return false;
}

/* The keys of a condition yield to any `properties` that names them, unless `firm`. */
static const gm_alternative *as_tested(gm_normal *normal, const gm_alternative *condition, bool firm) {
    if (condition->type != GM_JSON_OBJECT || condition->objects.key_count == 0)
        return condition;
    const gm_objects *objects = &condition->objects;
    gm_key *keys = gm_duplicate(normal->context, objects->keys, objects->key_count, sizeof *keys);
    for (gm_key *key = keys; key < keys + objects->key_count; key++)
        if (key->standing != GM_MENTIONED && !(firm && key->standing == GM_PROPERTY))
            key->standing = GM_TESTED;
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
    const gm_form if_passed = form_of(self, values[GM_THEN]);
    const gm_form if_failed = form_of(self, values[GM_ELSE]);
    /* A key that decides on others has to stay ahead of them. */
    const bool firm = lists_properties(if_passed) || lists_properties(if_failed);
    gm_alternatives tested = {0};
    const gm_alternative *order = normal->whole[GM_JSON_OBJECT];
    for (uint32_t i = 0; i < test.count; i++) {
        gm_add_alternative(normal, &tested, as_tested(normal, test.items[i], firm));
        if (test.items[i]->type == GM_JSON_OBJECT)
            order = gm_intersect(normal, order, gm_make_key_order(normal, &tested.items[i]->objects));
    }
    const gm_form then = gm_form_intersect(normal, (gm_form){tested.items, tested.count}, if_passed);
    const gm_form otherwise =
        gm_form_intersect(normal, gm_form_for_type(normal, GM_JSON_OBJECT, &order, 1), if_failed);
    const gm_form passed = join(self, form, then);
    return unite(normal, passed,
                 without(self, join(self, form, otherwise), term_of(self, condition), condition));
}

/* What the first 64 names call for so far, directly or not. */
typedef struct implications {
    gm_interner names;
    uint64_t implied[64];
} implications;

/* Notes that one calls for the other. False where that follows from earlier ones, as where keys come all or
 * none. */
static bool is_new_implication(gm_context *context, implications *known, gm_name from, gm_name to) {
    const uint32_t first = gm_intern(context, &known->names, &from, sizeof from, NULL);
    const uint32_t second = gm_intern(context, &known->names, &to, sizeof to, NULL);
    if (first >= 64 || second >= 64)
        return true;
    if (known->implied[first] >> second & 1U)
        return false;
    for (uint32_t i = 0; i < 64; i++)
        if (i == first || (known->implied[i] >> first & 1U))
            known->implied[i] |= known->implied[second] | 1ULL << second;
    return true;
}

/* "With a, also b" is "not (a without b)", an obligation, which keeps the form from doubling. */
static gm_form apply_dependent_names(gm_normal *normal, gm_form form, gm_name name, const gm_json *names,
                                     implications *known) {
    const gm_alternative *present = gm_make_keyed(normal, (gm_key){name, GM_ANYTHING, true, GM_MENTIONED});
    for (uint32_t i = 0; i < names->count; i++) {
        const gm_key absent = {gm_read_name(normal, &names->items[i]), GM_NOTHING, false, GM_MENTIONED};
        const gm_alternative *lacking = gm_intersect(normal, present, gm_make_keyed(normal, absent));
        if (!lacking || !is_new_implication(normal->context, known, name, absent.name))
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
    return join_condition(self, form,
                          unite(normal, gm_form_for_type(normal, GM_JSON_OBJECT, &absent, 1), triggered));
}

static gm_form apply_dependencies(const reader *self, gm_form form, const gm_json *members) {
    implications *known = GM_NEW(self->normal->context, implications, 1);
    for (const gm_json *member = members->items; member < members->items + members->count; member++) {
        const gm_name name = gm_name_of(self->normal, member->key);
        if (member->type == GM_JSON_ARRAY)
            form = apply_dependent_names(self->normal, form, name, member, known);
        else
            form = apply_dependent_schema(self, form, name, member);
    }
    return form;
}

static gm_form apply_not(const reader *self, gm_form form, const gm_json *schema) {
    return without(self, form, term_of(self, schema), schema);
}

/* Conditions are folded only once their product has grown, and by then the first few have multiplied. So
   where many turn out to be independent, they are all read again, and folded from the start. */
static gm_form apply_conditions(const reader *self, gm_form form, const gm_json *keyword,
                                gm_form (*apply_each)(const reader *, gm_form, const gm_json *)) {
    enum { FEW_FOLDS = 1 };
    const uint32_t folds = self->normal->folds;
    const gm_form product = apply_each(self, form, keyword);
    if (self->normal->folds - folds <= FEW_FOLDS)
        return product;
    reader eager = *self;
    eager.folding = true;
    const gm_form folded = apply_each(&eager, form, keyword);
    return folded.count < product.count ? folded : product;
}

static gm_form apply(const reader *self, gm_form form, gm_keyword keyword) {
    const gm_json *value = self->keywords->values[keyword];
    switch (keyword) {
    case GM_ALL_OF:
        return apply_conditions(self, form, value, apply_all_of);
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
        return apply_conditions(self, form, value, apply_dependencies);
    default:
        return apply_reference(self, form, value);
    }
}

static bool lies_between(const gm_json *member, const gm_json *a, const gm_json *b) {
    return member && (a < b ? a < member && member < b : b < member && member < a);
}

/* The first of the `waiting` applicators that has no other between it and `centre`, or GM_KEYWORD_COUNT.
   `not` gives no key a place, so it is never in the way. */
static gm_keyword next_applicator(const gm_json *const *waiting, const gm_json *centre) {
    for (gm_keyword keyword = GM_REF; keyword <= GM_NOT; keyword++) {
        bool ready = waiting[keyword] != NULL;
        for (gm_keyword other = GM_REF; ready && centre && other < GM_NOT; other++)
            ready = !lies_between(waiting[other], waiting[keyword], centre);
        if (ready)
            return keyword;
    }
    return GM_KEYWORD_COUNT;
}

gm_form gm_read_schema(gm_normal *normal, gm_resolver *resolver, const gm_json *schema, gm_mode mode) {
    gm_keywords keywords;
    gm_find_keywords(normal->context, resolver, schema, &keywords);
    const gm_json *const *values = keywords.values;
    if ((values[GM_UNEVALUATED_ITEMS] || values[GM_UNEVALUATED_PROPERTIES]) && !(mode & GM_NAMES))
        mode |= GM_TRACKED;
    reader self = {normal, &keywords, mode, false, false};
    gm_form form = gm_read_assertions(normal, &keywords, mode);
    gm_keywords waiting = keywords;
    const gm_json *centre = values[GM_PROPERTIES];
    while (form.count) {
        const gm_keyword keyword = next_applicator(waiting.values, centre);
        if (keyword == GM_KEYWORD_COUNT)
            break;
        waiting.values[keyword] = NULL;
        centre = centre ? centre : values[keyword];
        self.leading = values[keyword] < centre;
        form = apply(&self, form, keyword);
    }
    return mode & GM_TRACKED ? gm_read_unevaluated(normal, &keywords, form, mode) : form;
}
