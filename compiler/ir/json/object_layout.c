/* Puts an object's keys in output order, sorts undeclared names into regions, and works out which
 * obligations each can meet. This is also where the output rules close an object. */
#include "automata/builder.h"
#include "ir/json/exclusions.h"
#include "ir/json/key_index.h"
#include "ir/json/lexeme.h"
#include "ir/json/regions.h"
#include "ir/json/ties.h"
#include "schema/alternative.h"
#include "schema/languages.h"
#include "schema/term.h"

enum {
    MAX_LISTED_NAMES = 64, /* a region this small can be made distinct by declaring its names */
    MOST_PENDING = 8       /* facts that keys in order may have to remember, at a thread for each set */
};

typedef struct layout {
    gm_shapes *shapes;
    gm_shape *shape;
    const gm_objects *objects;
    gm_exclusions exclusions;
    gm_key *declared; /* in output order */
    uint32_t *bits;   /* of each obligation, where they share them */
    GM_VECTOR(gm_field) keys;
    gm_regions classes;
    gm_field *regions;
} layout;

static gm_term term_of_name(gm_normal *normal, gm_name name) {
    gm_name *value = gm_duplicate(normal->context, &name, 1, sizeof name);
    return gm_term_of_alternative(normal, gm_make_string_list(normal, value, 1));
}

static gm_field make_key(layout *self, gm_key key) {
    gm_normal *normal = self->shapes->normal;
    const gm_objects *objects = self->objects;
    gm_field slot = {.name = key.name,
                     .spelling = gm_spell_text(normal->context, gm_name_text(normal, key.name)),
                     .required = key.required};
    /* A required key needs a value to measure, and a name that can't be quoted is an impossible one. */
    if (self->shapes->quotable && !gm_dfa_run(self->shapes->quotable, gm_name_text(normal, key.name)))
        key.term = key.required ? term_of_name(normal, key.name) : GM_NOTHING;
    gm_term tests[GM_MAX_OBLIGATIONS] = {GM_ANYTHING};
    for (uint32_t i = 0; i < objects->break_count; i++) {
        const gm_key *theirs = gm_find_key(objects->breaks[i], key.name);
        const uint32_t bit = self->bits ? self->bits[i] : i;
        const gm_term test = gm_key_term(normal, objects->breaks[i], key.name);
        slot.absent |= (uint64_t)(theirs && theirs->required && !key.required) << bit;
        tests[bit] = test == GM_ANYTHING ? tests[bit] : test;
    }
    gm_drop_tests(self->shapes, objects, self->bits, key, tests);
    gm_fill_slot(self->shapes, &slot, key.term, tests, gm_least(objects->break_count, GM_MAX_OBLIGATIONS));
    const gm_key *own = self->exclusions.choices && slot.value ? gm_find_key(objects, key.name) : NULL;
    slot.choice = own ? self->exclusions.choices[own - objects->keys] : 0;
    const gm_identifying_key *identifying =
        gm_find_identifying_key(self->shape->alternative->identity, key.name);
    if (identifying && slot.value)
        slot.value = identifying->value;
    return slot;
}

static void add_key(layout *self, gm_key key) {
    const gm_field slot = make_key(self, key);
    GM_PUSH(self->shapes->context, self->keys, slot);
}

/* A key that only a negation or another branch speaks of is as good as undeclared. */
static bool is_left_out(const layout *self, const gm_key *key) {
    return self->shape->object.closed && key->standing == GM_MENTIONED && !key->required;
}

static void order_keys(layout *self) {
    static const uint8_t ZONES[] = {
        [GM_PROPERTY] = 0, [GM_TESTED] = 0, [GM_LISTED_REQUIRED] = 1, [GM_MENTIONED] = 2};
    const gm_objects *objects = self->objects;
    self->declared = GM_NEW(self->shapes->context, gm_key, objects->key_count);
    for (uint32_t zone = 0, count = 0; zone <= ZONES[GM_MENTIONED]; zone++) {
        self->shape->object.tail = count;
        for (uint32_t i = 0; i < objects->key_count; i++)
            if (ZONES[objects->keys[i].standing] == zone)
                self->declared[count++] = objects->keys[i];
    }
}

static gm_ties find_ties(const layout *self, const gm_key *keys, uint64_t open) {
    return gm_find_ties(self->shapes->context, self->exclusions.tied, keys, self->objects->key_count,
                        ~(~open << self->exclusions.count));
}

/* The keys with those that are tied following each other, or NULL where that is not needed or does not help.
 */
static gm_key *gathered_keys(const layout *self, uint64_t open) {
    if (self->exclusions.tied->break_count <= MOST_PENDING)
        return NULL;
    const gm_ties ties = find_ties(self, self->declared, open);
    const uint32_t pending = gm_most_pending(&ties);
    if (pending <= MOST_PENDING)
        return NULL;
    const uint32_t *order = gm_gather_tied_keys(&ties);
    gm_key *keys = GM_NEW(self->shapes->context, gm_key, ties.key_count);
    for (uint32_t i = 0; i < ties.key_count; i++)
        keys[i] = self->declared[order[i]];
    const gm_ties gathered = find_ties(self, keys, open);
    return 2 * gm_most_pending(&gathered) <= pending ? keys : NULL;
}

static void gather_keys(layout *self, uint64_t open) {
    gm_key *keys = gathered_keys(self, open);
    if (!keys)
        return;
    self->declared = keys;
    self->shape->object.gathered = true;
    for (uint32_t i = 0; i < self->objects->key_count; i++)
        self->shape->object.tail = keys[i].standing == GM_MENTIONED ? self->shape->object.tail : i + 1;
}

/* Returns the bits that open at each key. */
static uint64_t *share_bits(layout *self) {
    gm_context *context = self->shapes->context;
    const gm_ties ties =
        gm_find_ties(context, self->objects, self->declared, self->objects->key_count, UINT64_MAX);
    uint64_t *opens = GM_NEW(context, uint64_t, ties.key_count);
    self->bits = GM_NEW(context, uint32_t, ties.obligation_count);
    if (!gm_share_bits(&ties, self->bits, opens))
        gm_fail(context, GM_ERROR_LIMIT, NULL,
                "more than %d dependencies and overlapping branches bear on one place in an object",
                GM_MAX_OBLIGATIONS);
    return opens;
}

static void add_declared_keys(layout *self) {
    const gm_objects *objects = self->objects;
    const uint64_t *opens = self->shape->object.shares_bits ? share_bits(self) : NULL;
    GM_RESERVE(self->shapes->context, self->keys, objects->key_count);
    for (uint32_t i = 0; i < objects->key_count; i++) {
        gm_key key = self->declared[i];
        key.term = is_left_out(self, &key) && !opens ? GM_NOTHING : key.term;
        add_key(self, key);
        self->keys.items[i].opens = opens ? opens[i] : 0;
    }
    /* A key identifies in all of an array's objects, whether they declare it or not. */
    const gm_identity *identity = self->shape->alternative->identity;
    for (uint32_t i = 0; identity && !self->shape->object.closed && i < identity->keys.count; i++) {
        const gm_name name = identity->keys.items[i].name;
        if (!gm_find_key(objects, name))
            add_key(self,
                    (gm_key){name, gm_key_term(self->shapes->normal, objects, name), false, GM_MENTIONED});
    }
}

/* Where bits are shared, the obligations with rules keep the lowest to themselves. */
static gm_objects with_lasting_obligations(const layout *self) {
    gm_objects objects = *self->objects;
    if (!self->bits)
        return objects;
    const gm_objects **breaks = GM_NEW(self->shapes->context, const gm_objects *, objects.break_count);
    objects.breaks = breaks;
    objects.break_count = 0;
    for (uint32_t i = 0; i < self->objects->break_count; i++)
        if (self->objects->breaks[i]->rule_count > 0)
            breaks[objects.break_count++] = self->objects->breaks[i];
    return objects;
}

static void add_regions(layout *self) {
    const gm_objects objects = with_lasting_obligations(self);
    const uint32_t tests = objects.break_count;
    self->classes = gm_find_regions(self->shapes, &objects);
    self->regions = GM_NEW(self->shapes->context, gm_field, self->classes.count);
    for (uint32_t region = 0; region < self->classes.count; region++) {
        const gm_term *terms = self->classes.terms + (size_t)region * (tests + 1);
        gm_fill_slot(self->shapes, &self->regions[region], terms[0], terms + 1, tests);
    }
}

/* Obligations that every object of this layout meets are dropped. */
static uint64_t open_obligations(const layout *self) {
    const uint32_t count = with_lasting_obligations(self).break_count;
    uint64_t open = count ? UINT64_MAX >> (64 - count) : 0;
    for (uint32_t i = 0; i < self->keys.count; i++) {
        const gm_field *key = &self->keys.items[i];
        open &= ~(key->required ? key->forced : key->absent & (key->value ? key->forced : UINT64_MAX));
    }
    return open;
}

/* Brings back the keys that were left out but can meet an obligation, such as one that a declared key
   depends on. */
static void restore_needed_keys(layout *self) {
    const gm_objects *objects = self->objects;
    const uint64_t open = open_obligations(self);
    for (uint32_t slot = 0; open && !self->bits && slot < self->keys.count; slot++) {
        const gm_key *key = gm_find_key(objects, self->keys.items[slot].name);
        bool needed = false;
        for (uint32_t i = 0; is_left_out(self, key) && i < objects->break_count; i++)
            needed |= (open >> i & 1U) && gm_find_key(objects->breaks[i], key->name);
        if (needed)
            self->keys.items[slot] = make_key(self, *key);
    }
}

/* A repeated key would count twice, or replace the value that met an obligation. */
static gm_distinctness needed_distinctness(const layout *self) {
    for (uint32_t region = 0; region < self->classes.count; region++)
        if (self->regions[region].dependent & self->shape->object.open)
            return GM_DISTINCT;
    return self->objects->min > self->shape->object.required_count + 1 ? GM_DISTINCT_UNTIL_MIN
                                                                       : GM_REPEATABLE;
}

static bool declare_region(layout *self, uint32_t region, uint32_t most) {
    gm_normal *normal = self->shapes->normal;
    const gm_dfa *classes = self->classes.dfa;
    gm_dfa_builder builder = {.context = normal->context};
    for (uint32_t state = 0; state < classes->state_count; state++) {
        gm_dfa_add_state(&builder, classes->labels[state] == region + 1);
        for (uint32_t i = classes->first_edge[state]; i < classes->first_edge[state + 1]; i++)
            gm_dfa_add_edge(&builder, state, classes->edges[i].low, classes->edges[i].high,
                            classes->edges[i].target);
    }
    gm_text *names = NULL;
    uint32_t count = 0;
    if (!gm_dfa_enumerate(normal->context, gm_dfa_finish(&builder), most, &names, &count))
        return false;
    const uint32_t declared = self->keys.count;
    for (uint32_t i = 0; i < count; i++) {
        const gm_name name = gm_name_of(normal, names[i]);
        if (!gm_find_key(self->objects, name) &&
            !gm_find_identifying_key(self->shape->alternative->identity, name))
            add_key(self, (gm_key){name, gm_key_term(normal, self->objects, name), false, GM_MENTIONED});
    }
    if (self->keys.count > declared + 1 && normal->context->options.schema_order)
        gm_warn(normal->context, GM_WARNING_NARROWED, NULL,
                "this object's undeclared keys come in one fixed order, which keeps them distinct");
    self->regions[region] = (gm_field){0};
    return true;
}

/* A few names are best kept from repeating by marks, which also end the object once all have come. */
static bool declare_as_loose_keys(layout *self, uint32_t region) {
    const uint32_t optional = self->keys.count - self->shape->object.required_count;
    return !self->shapes->context->options.schema_order && optional < GM_FRAME_MARKS &&
           declare_region(self, region, GM_FRAME_MARKS - optional);
}

/* Leaves to the declared keys the obligations that undeclared values could meet, if they can meet them all.
 */
static bool rely_on_declared_keys(layout *self) {
    uint64_t unmet = 0;
    for (uint32_t region = 0; region < self->classes.count; region++)
        unmet |= self->regions[region].dependent & self->shape->object.open;
    for (const gm_field *key = self->keys.items; key < self->keys.items + self->keys.count; key++)
        unmet &= ~(key->forced | key->dependent | key->absent);
    if (unmet || self->objects->min > self->shape->object.required_count + 1)
        return false;
    for (uint32_t region = 0; region < self->classes.count; region++)
        self->regions[region].dependent = 0;
    gm_warn(self->shapes->context, GM_WARNING_NARROWED, self->shapes->context->where,
            "objects that are valid only by the value of an undeclared key are not allowed");
    return true;
}

/* Returns the regions' DFA, unless none of them has a value. */
static const gm_dfa *settle_regions(layout *self) {
    gm_shapes *shapes = self->shapes;
    gm_object_layout *object = &self->shape->object;
    const gm_dfa *dfa = NULL;
    for (uint32_t region = 0; region < self->classes.count; region++) {
        if (!self->regions[region].value)
            continue;
        const gm_dfa *spelled = gm_spelled(shapes, self->classes.dfa, GM_SPELL_SHORTEST);
        const bool extendable = !self->classes.dfa || gm_is_extendable(shapes->context, spelled, region + 1);
        if (!extendable && object->distinctness == GM_REPEATABLE) {
            if (declare_as_loose_keys(self, region))
                continue;
        } else if (!extendable) {
            if (declare_region(self, region, MAX_LISTED_NAMES))
                continue;
            if (!rely_on_declared_keys(self))
                gm_unenforceable(
                    shapes->context, shapes->context->where,
                    "minProperties or an exclusion depends on undeclared keys being distinct, which "
                    "needs names that are few or can always be made longer");
            object->distinctness = GM_REPEATABLE;
        }
        dfa = spelled;
    }
    shapes->recording |= dfa && object->distinctness != GM_REPEATABLE;
    return dfa;
}

void gm_lay_out_object(gm_shapes *shapes, gm_shape *shape, bool gathered) {
    gm_context *context = shapes->context;
    gm_object_layout *object = &shape->object;
    const gm_objects *objects = &shape->alternative->objects;
    const gm_exclusions exclusions =
        shape->keeps_pairs ? gm_no_exclusions(objects) : gm_find_exclusions(context, objects);
    layout self = {.shapes = shapes, .shape = shape, .objects = exclusions.rest, .exclusions = exclusions};
    const uint64_t open = gathered ? object->open : UINT64_MAX;
    *object = (gm_object_layout){.shares_bits = self.objects->break_count > GM_MAX_OBLIGATIONS};
    order_keys(&self);
    if (gathered || object->shares_bits)
        gather_keys(&self, open);
    object->closed = !shape->stays_open && gm_is_closed_by_default(context, self.objects);
    add_declared_keys(&self);
    if (object->closed)
        restore_needed_keys(&self);
    else
        add_regions(&self);
    for (uint32_t i = 0; i < self.keys.count; i++)
        object->required_count += self.keys.items[i].required;
    object->open = open_obligations(&self);
    object->tangled = !gathered && !self.bits && gathered_keys(&self, object->open);
    object->distinctness = needed_distinctness(&self);
    const gm_dfa *regions = settle_regions(&self);

    object->key_count = self.keys.count;
    object->region_count = regions ? self.classes.count : 0;
    uint64_t closable = 0;
    for (uint32_t region = 0; region < object->region_count; region++) {
        GM_PUSH(context, self.keys, self.regions[region]);
        closable |= self.regions[region].forced | self.regions[region].dependent;
    }
    shape->slots = self.keys.items;
    object->closable = closable;
    for (uint32_t i = object->key_count, barrier = i; i-- > 0;) {
        gm_field *key = &shape->slots[i];
        key->closable = closable = (closable | key->forced | key->dependent | key->absent) & ~key->opens;
        key->choices_ahead = object->choices |= key->choice;
        key->barrier = barrier = key->required ? i : barrier;
    }
    object->index = gm_index_keys(shapes, shape, regions);
}
