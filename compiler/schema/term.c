/* Interns terms and remembers their expansions.
 *
 * A negated conjunction expands as the union of its negated parts. So every term that an expansion names
 * is a conjunction over one finite stock, and recursive schemas give finitely many terms. */
#include "schema/term.h"

#include "schema/form.h"
#include "schema/keywords.h"

#include <string.h>

enum {
    MAX_EXPANSION_DEPTH = 200, /* bounds the C stack, whatever max_input_nesting is */
    MAX_NESTED_PROBES = 2
};

typedef enum term_kind { TERM_FORM, TERM_SCHEMA, TERM_CONSTANT, TERM_NOT, TERM_AND } term_kind;

typedef struct gm_term_entry {
    term_kind kind;
    uint32_t part_count;
    const gm_term *parts;
    const gm_json *source;
    gm_resolver *resolver;
    const char *conflict;
    gm_form forms[GM_MODE_COUNT];
    uint8_t known, approximate; /* a bit for each mode */
    uint8_t expanding;          /* 1, and 2 for GM_NAMES, which may lie inside the other */
    bool unprobeable, loose;
} gm_term_entry;

/* `key` starts with the kind. `fresh` is the entry to fill in, or NULL where the term is known. */
static gm_term intern_term(gm_normal *normal, const uint32_t *key, size_t count, gm_term_entry **fresh) {
    bool added = false;
    const gm_term term = gm_intern(normal->context, &normal->term_keys, key, count * sizeof *key, &added);
    *fresh = NULL;
    if (added) {
        *fresh = GM_NEW(normal->context, gm_term_entry, 1);
        (*fresh)->kind = (term_kind)key[0];
        (*fresh)->parts = (const gm_term *)normal->term_keys.entries.items[term].key + 1;
        (*fresh)->part_count = (uint32_t)count - 1;
        GM_PUSH(normal->context, normal->terms, *fresh);
    }
    return term;
}

static gm_term term_at(gm_normal *normal, term_kind kind, gm_resolver *resolver, const gm_json *source) {
    const uint64_t address = (uintptr_t)source;
    const uint64_t scope = (uintptr_t)resolver;
    const uint32_t key[] = {kind, (uint32_t)address, (uint32_t)(address >> 32), (uint32_t)scope,
                            (uint32_t)(scope >> 32)};
    gm_term_entry *fresh = NULL;
    const gm_term term = intern_term(normal, key, sizeof key / sizeof *key, &fresh);
    if (fresh) {
        fresh->source = source;
        fresh->resolver = resolver;
    }
    return term;
}

gm_term gm_term_of_schema(gm_normal *normal, gm_resolver *resolver, const gm_json *schema) {
    /* Stepping over bare references lets all uses of a definition share its states. */
    for (uint32_t hops = 0; hops < MAX_EXPANSION_DEPTH; hops++) {
        if (schema->type == GM_JSON_FALSE)
            return GM_NOTHING;
        gm_keywords keywords;
        gm_find_keywords(normal->context, resolver, schema, &keywords);
        if (keywords.count == 0)
            return GM_ANYTHING;
        const gm_json *bare = keywords.count == 1 ? keywords.values[GM_REF] : NULL;
        const gm_json *target = bare ? gm_read_reference(normal->context, resolver, bare) : NULL;
        if (!target)
            break;
        schema = target;
    }
    return term_at(normal, TERM_SCHEMA, resolver, schema);
}

gm_term gm_term_of_constant(gm_normal *normal, const gm_json *value) {
    return term_at(normal, TERM_CONSTANT, NULL, value);
}

gm_term gm_term_of_form(gm_normal *normal, gm_form form) {
    uint32_t *key = GM_NEW(normal->context, uint32_t, (size_t)form.count + 1);
    key[0] = TERM_FORM;
    for (uint32_t i = 0; i < form.count; i++)
        key[i + 1] = form.items[i]->id;
    gm_term_entry *fresh = NULL;
    const gm_term term = intern_term(normal, key, (size_t)form.count + 1, &fresh);
    if (fresh) {
        form.items = gm_duplicate(normal->context, form.items, form.count, sizeof(gm_alternative *));
        for (gm_mode mode = 0; mode < GM_MODE_COUNT; mode++)
            fresh->forms[mode] = form;
        fresh->known = (1U << GM_MODE_COUNT) - 1;
    }
    return term;
}

gm_term gm_term_of_alternative(gm_normal *normal, const gm_alternative *alternative) {
    return gm_term_of_form(normal, (gm_form){&alternative, 1});
}

gm_term gm_term_not(gm_normal *normal, gm_term term) {
    if (term == GM_ANYTHING || term == GM_NOTHING)
        return term == GM_ANYTHING ? GM_NOTHING : GM_ANYTHING;
    const gm_term_entry *entry = normal->terms.items[term];
    if (entry->kind == TERM_NOT)
        return entry->parts[0];
    const uint32_t key[] = {TERM_NOT, term};
    gm_term_entry *fresh = NULL;
    const gm_term negation = intern_term(normal, key, 2, &fresh);
    if (fresh)
        fresh->source = entry->source;
    return negation;
}

static bool negates(const gm_normal *normal, gm_term a, gm_term b) {
    const gm_term_entry *entry = normal->terms.items[a];
    return entry->kind == TERM_NOT && entry->parts[0] == b;
}

gm_term gm_term_and(gm_normal *normal, gm_term a, gm_term b) {
    if (a == b || a == GM_NOTHING || b == GM_ANYTHING)
        return a;
    if (a == GM_ANYTHING || b == GM_NOTHING)
        return b;
    GM_VECTOR(uint32_t) key = {0};
    GM_PUSH(normal->context, key, TERM_AND);
    const gm_term sides[] = {a, b};
    for (size_t side = 0; side < 2; side++) {
        const gm_term_entry *entry = normal->terms.items[sides[side]];
        const gm_term *parts = entry->kind == TERM_AND ? entry->parts : &sides[side];
        const uint32_t earlier = key.count;
        for (uint32_t i = 0; i < (entry->kind == TERM_AND ? entry->part_count : 1); i++) {
            bool repeated = false;
            gm_spend(normal->context, earlier);
            for (uint32_t j = 1; j < earlier; j++) {
                if (negates(normal, key.items[j], parts[i]) || negates(normal, parts[i], key.items[j]))
                    return GM_NOTHING;
                repeated |= key.items[j] == parts[i];
            }
            if (!repeated)
                GM_PUSH(normal->context, key, parts[i]);
        }
    }
    gm_term_entry *fresh = NULL;
    const gm_term term = intern_term(normal, key.items, key.count, &fresh);
    if (fresh)
        fresh->source = gm_term_source(normal, gm_term_source(normal, a) ? a : b);
    return term;
}

static bool is_negated_atom(const gm_normal *normal, gm_term term) {
    const gm_term_entry *entry = normal->terms.items[term];
    return entry->kind == TERM_NOT && normal->terms.items[entry->parts[0]]->kind != TERM_AND;
}

/* Negated parts go last, when most of what they would remove is already gone. */
static gm_form expand_conjunction(gm_normal *normal, const gm_term *parts, uint32_t count, gm_mode mode) {
    gm_form form = gm_whole_form(normal);
    for (uint32_t i = 0; i < count && form.count; i++)
        if (!is_negated_atom(normal, parts[i]))
            form = gm_form_intersect(normal, form, gm_expand(normal, parts[i], mode));
    for (uint32_t i = 0; i < count && form.count; i++)
        if (is_negated_atom(normal, parts[i]))
            form = gm_form_without(normal, form, gm_term_not(normal, parts[i]), mode);
    return form;
}

static gm_form expand_negation(gm_normal *normal, gm_term negated, gm_mode mode) {
    const gm_term_entry *entry = normal->terms.items[negated];
    if (entry->kind != TERM_AND)
        return gm_form_without(normal, gm_whole_form(normal), negated, mode);
    gm_alternatives all = {0};
    for (uint32_t i = 0; i < entry->part_count; i++)
        gm_add_form(normal, &all, gm_expand(normal, gm_term_not(normal, entry->parts[i]), mode));
    return gm_form_union(normal, all);
}

static gm_form expand_entry(gm_normal *normal, const gm_term_entry *entry, gm_mode mode) {
    switch (entry->kind) {
    case TERM_SCHEMA:
        return gm_read_schema(normal, entry->resolver, entry->source, mode);
    case TERM_CONSTANT:
        return gm_read_constants(normal, entry->source, 1);
    case TERM_NOT:
        return expand_negation(normal, entry->parts[0], mode);
    default:
        return expand_conjunction(normal, entry->parts, entry->part_count, mode);
    }
}

/* Ends the gm_try_expand under way, if there is one. */
static void give_up_probe(gm_normal *normal) {
    if (normal->probes > 0) {
        normal->context->error.status = GM_ERROR_UNSUPPORTED;
        gm_fail_again(normal->context);
    }
}

static void expand_afresh(gm_normal *normal, gm_term term, gm_mode mode) {
    gm_context *context = normal->context;
    gm_term_entry *entry = normal->terms.items[term];
    const uint8_t level = mode & GM_NAMES ? 2 : 1;
    if (entry->expanding >= level)
        gm_fail(context, GM_ERROR_SCHEMA, entry->source,
                "a cycle of references leads back to this schema without passing an item or a property");
    if (normal->expanding.count >= MAX_EXPANSION_DEPTH) {
        give_up_probe(normal); /* its levels lie on top of another value's */
        gm_fail(context, GM_ERROR_LIMIT, entry->source,
                "references and combinators nest more than %d deep around one value", MAX_EXPANSION_DEPTH);
    }
    GM_PUSH(context, normal->expanding, term);
    entry->expanding += level;
    const bool outer_approximated = normal->approximated;
    const bool outer_loose = normal->loose;
    const gm_json *outer_where = context->where;
    context->where = entry->source ? entry->source : outer_where;
    normal->approximated = normal->loose = false;
    normal->conflict = NULL;

    const gm_form form = expand_entry(normal, entry, mode);
    entry->forms[mode] = form;
    entry->known |= 1U << mode;
    if (normal->approximated) {
        entry->approximate |= 1U << mode;
    } else {
        entry->forms[mode ^ GM_SUPERSET] = form;
        entry->known |= 1U << (mode ^ GM_SUPERSET);
    }
    entry->conflict = form.count ? entry->conflict : normal->conflict;
    entry->loose |= normal->loose;

    normal->approximated = outer_approximated;
    normal->loose = outer_loose;
    context->where = outer_where;
    entry->expanding -= level;
    normal->expanding.count--;
}

gm_form gm_expand(gm_normal *normal, gm_term term, gm_mode mode) {
    const gm_term_entry *entry = normal->terms.items[term];
    if (!(entry->known >> mode & 1U))
        expand_afresh(normal, term, mode);
    normal->approximated |= (entry->approximate >> mode & 1U) != 0;
    normal->loose |= entry->loose;
    if (entry->forms[mode].count == 0)
        normal->conflict = entry->conflict;
    return entry->forms[mode];
}

typedef struct probe {
    gm_normal *normal;
    gm_term term;
} probe;

static void run_probe(gm_context *context, void *argument) {
    (void)context;
    const probe *call = argument;
    expand_afresh(call->normal, call->term, GM_SUPERSET);
}

/* A fault of the schema met here is met again if the term is ever needed. A probe that fails takes the
   enclosing one with it, so no expansion is ever kept half simplified. */
static void probe_term(gm_normal *normal, gm_term term) {
    const uint32_t depth = normal->expanding.count;
    const bool approximated = normal->approximated;
    const bool loose = normal->loose;
    probe call = {normal, term};
    const uint32_t probes = normal->probes;
    normal->probes += depth > 0;
    const gm_status status = gm_attempt(normal->context, run_probe, &call);
    normal->probes = probes;
    normal->approximated = approximated;
    normal->loose = loose;
    while (normal->expanding.count > depth) {
        gm_term_entry *entry = normal->terms.items[normal->expanding.items[--normal->expanding.count]];
        entry->expanding -= entry->expanding > 1 ? 2 : 1;
    }
    if (status == GM_ERROR_LIMIT || status == GM_ERROR_MEMORY || status == GM_ERROR_CANCELLED ||
        (status != GM_OK && probes > 0))
        gm_fail_again(normal->context);
    normal->terms.items[term]->unprobeable = status != GM_OK;
}

bool gm_try_expand(gm_normal *normal, gm_term term, gm_form *form) {
    const gm_term_entry *entry = normal->terms.items[term];
    const bool hopeless = entry->expanding || (entry->unprobeable && normal->expanding.count > 0);
    if (!(entry->known >> GM_SUPERSET & 1U) && !hopeless) {
        if (normal->probes == MAX_NESTED_PROBES)
            give_up_probe(normal);
        probe_term(normal, term);
    }
    *form = entry->forms[GM_SUPERSET];
    return (entry->known >> GM_SUPERSET & 1U) != 0;
}

bool gm_term_is_loose(gm_normal *normal, gm_term term) {
    gm_expand(normal, term, GM_SUPERSET);
    return normal->terms.items[term]->loose;
}

const gm_json *gm_term_source(const gm_normal *normal, gm_term term) {
    return normal->terms.items[term]->source;
}

const char *gm_term_conflict(const gm_normal *normal, gm_term term) {
    return normal->terms.items[term]->conflict;
}
