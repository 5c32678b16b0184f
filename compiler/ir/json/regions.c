/* Patterns split the regions one at a time, and regions that come to ask the same are joined at once. So a
 * dozen overlapping patterns make as many regions as there are different demands, and not one for each set of
 * them. */
#include "ir/json/regions.h"

#include "schema/term.h"

enum {
    FEW_PATTERNS = 4, /* these are not worth expanding terms to compare them */
    FEW_STATES = 16,
    MOST_REGIONS = 64 /* from here on, names that would make more must meet every pattern's schema */
};

typedef struct splitter {
    gm_shapes *shapes;
    const gm_objects *objects;
    bool by_meaning;
    bool bars_names;   /* some patterns can't be met together */
    gm_term strictest; /* what all the rules ask at once, or GM_NOTHING */
    gm_interner demands;
    GM_VECTOR(gm_term) terms;
} splitter;

static gm_term narrowed(gm_normal *normal, gm_term term, const gm_objects *objects, const gm_dfa *names) {
    gm_spend(normal->context, objects->rule_count);
    for (uint32_t i = 0; i < objects->rule_count; i++)
        if (objects->rules[i].names == names)
            term = gm_term_and(normal, term, objects->rules[i].term);
    return term;
}

static void apply_rules(const splitter *self, gm_term *terms, const gm_dfa *names) {
    for (uint32_t i = 0; i <= self->objects->break_count; i++)
        terms[i] =
            narrowed(self->shapes->normal, terms[i], i ? self->objects->breaks[i - 1] : self->objects, names);
}

/* Returns the label of the region that has these terms. */
static uint32_t add_region(splitter *self, const gm_term *terms, bool dispensable) {
    gm_context *context = self->shapes->context;
    gm_normal *normal = self->shapes->normal;
    const uint32_t width = self->objects->break_count + 1;
    gm_term key[GM_MAX_OBLIGATIONS + 1];
    key[0] = self->by_meaning ? gm_term_of_form(normal, gm_expand(normal, terms[0], 0)) : terms[0];
    for (uint32_t i = 1; i < width; i++)
        key[i] = key[0] == GM_NOTHING ? GM_ANYTHING : terms[i];
    if (dispensable && key[0] != GM_NOTHING && self->demands.entries.count >= MOST_REGIONS &&
        gm_intern_find(&self->demands, key, width * sizeof *key) == GM_ABSENT) {
        gm_warn(context, GM_WARNING_NARROWED, context->where,
                "some keys that match several of this object's patterns must meet the schemas of all: they "
                "combine in too many ways");
        const gm_term strictest[GM_MAX_OBLIGATIONS + 1] = {self->strictest};
        self->bars_names |= gm_expand(normal, self->strictest, 0).count == 0;
        return add_region(self, strictest, false);
    }
    self->bars_names |= dispensable && key[0] == GM_NOTHING && terms[0] != GM_NOTHING;
    bool added = false;
    const uint32_t region = gm_intern(context, &self->demands, key, width * sizeof *key, &added);
    for (uint32_t i = 0; added && i < width; i++)
        GM_PUSH(context, self->terms, key[0] == GM_NOTHING ? key[i] : terms[i]);
    return region + 1;
}

/* With `limiting`, the names outside the pattern are left out. */
static gm_regions split(splitter *self, gm_regions regions, const gm_dfa *names, bool limiting) {
    gm_context *context = self->shapes->context;
    const uint32_t width = self->objects->break_count + 1;
    const gm_dfa *halves = gm_dfa_split(context, regions.dfa, names);
    uint32_t *new_labels = GM_NEW(context, uint32_t, 2 * (size_t)regions.count + 1);
    for (uint32_t state = 0; state < halves->state_count; state++)
        new_labels[halves->labels[state]] = 1;
    self->demands = (gm_interner){0};
    self->terms.items = NULL;
    self->terms.count = self->terms.capacity = 0;
    for (uint32_t half = 0; half < 2 * regions.count; half++) {
        const uint32_t region = half % regions.count;
        const bool inside = half >= regions.count;
        uint32_t *label = &new_labels[2 * region + 1 + inside];
        gm_term terms[GM_MAX_OBLIGATIONS + 1] = {GM_ANYTHING};
        for (uint32_t i = 0; i < width; i++)
            terms[i] = regions.terms[(size_t)region * width + i];
        const bool is_strictest = terms[0] == self->strictest;
        if (inside)
            apply_rules(self, terms, names);
        terms[0] = is_strictest && terms[0] != GM_NOTHING ? self->strictest : terms[0];
        terms[0] = limiting && !inside ? GM_NOTHING : terms[0];
        if (*label)
            *label = add_region(self, terms, inside && !limiting && region > 0);
    }
    uint32_t *labels = GM_NEW(context, uint32_t, halves->state_count);
    for (uint32_t state = 0; state < halves->state_count; state++)
        labels[state] = new_labels[halves->labels[state]];
    gm_dfa joined = *halves;
    joined.labels = labels;
    return (gm_regions){gm_dfa_minimize(context, gm_duplicate(context, &joined, 1, sizeof joined)),
                        self->demands.entries.count, self->terms.items};
}

gm_regions gm_find_regions(gm_shapes *shapes, const gm_objects *objects) {
    gm_context *context = shapes->context;
    gm_interner patterns = {0};
    for (uint32_t i = 0; i <= objects->break_count; i++) {
        const gm_objects *owner = i ? objects->breaks[i - 1] : objects;
        for (uint32_t j = 0; j < owner->rule_count; j++)
            if (owner->rules[j].names)
                gm_intern(context, &patterns, (const void *)&owner->rules[j].names, sizeof(gm_dfa *), NULL);
    }
    splitter self = {
        .shapes = shapes, .objects = objects, .by_meaning = patterns.entries.count > FEW_PATTERNS};
    self.strictest = self.by_meaning && objects->break_count == 0 ? GM_ANYTHING : GM_NOTHING;
    for (uint32_t i = 0; i < objects->rule_count; i++)
        if (objects->rules[i].term != GM_NOTHING)
            self.strictest = gm_term_and(shapes->normal, self.strictest, objects->rules[i].term);
    gm_term *terms = GM_NEW(context, gm_term, (size_t)objects->break_count + 1);
    apply_rules(&self, terms, NULL);
    gm_regions regions = {NULL, 1, terms};
    for (uint32_t i = 0; i < patterns.entries.count; i++)
        regions = split(&self, regions, *(const gm_dfa *const *)patterns.entries.items[i].key, false);
    shapes->searches_keys |= self.bars_names && regions.dfa->state_count > FEW_STATES;
    return shapes->quotable ? split(&self, regions, shapes->quotable, true) : regions;
}
