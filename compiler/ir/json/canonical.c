#include "ir/json/canonical.h"

#include "automata/builder.h"
#include "ir/json/lexeme.h"
#include "ir/lexicon.h"
#include "schema/alternative.h"
#include "schema/languages.h"
#include "schema/term.h"

#include <string.h>

enum {
    MAX_SMALL_SCALARS = 16,
    MAX_SMALL_HEIGHT = 3,
    MAX_SPELLED_VALUES = 1024, /* a longer list that stands alone is read by stems */
    WORK_PER_BYTE = 300,       /* the least that a listed byte takes as a state */
    SHORT_STRING = 16,         /* lengths up to this, or this close to their least, take a state each, */
    MAX_UNROLLED_STRING = 64   /* and where there is no counter, this many more than the least do */
};

/* ---- Long lists ---- */

static size_t shared_with_next(const gm_text *sorted, size_t count, size_t index) {
    return index + 1 < count ? gm_shared_prefix(sorted[index], sorted[index + 1]) : 0;
}

/* The bytes of a list's distinct endings, each from where its text parts from all others. Its DFA has about
   as many states, or more. */
static uint64_t unshared_bytes(gm_normal *normal, const gm_strings *strings) {
    gm_text *listed = GM_NEW(normal->context, gm_text, strings->value_count);
    for (uint32_t i = 0; i < strings->value_count; i++)
        listed[i] = gm_name_text(normal, strings->values[i]);
    const gm_text *texts = gm_sorted_texts(normal->context, listed, strings->value_count);
    gm_interner endings = {0};
    uint64_t bytes = 0;
    gm_spend(normal->context, 8 * (uint64_t)strings->value_count);
    for (size_t i = 0, before = 0; i < strings->value_count; i++) {
        const size_t after = shared_with_next(texts, strings->value_count, i);
        const size_t shared = before > after ? before : after;
        bool added = false;
        gm_intern(normal->context, &endings, texts[i].bytes + shared, texts[i].length - shared, &added);
        bytes += added ? texts[i].length - shared : 0;
        before = after;
    }
    return bytes;
}

bool gm_is_vast_list(gm_normal *normal, const gm_strings *strings) {
    return strings->value_count > MAX_SPELLED_VALUES &&
           unshared_bytes(normal, strings) > normal->context->options.max_work / WORK_PER_BYTE;
}

/* ---- Which containers are small ---- */

static uint32_t listed_items(const gm_arrays *arrays) {
    return arrays->max != GM_UNBOUNDED ? arrays->max : gm_most(arrays->prefix_count + 1, arrays->min);
}

static bool is_spelled_key(const gm_key *key) {
    return key->term != GM_NOTHING && (key->required || key->standing != GM_MENTIONED);
}

static bool fits(gm_shapes *shapes, const gm_alternative *alternative, uint32_t height, uint32_t *scalars);

static bool term_fits(gm_shapes *shapes, gm_term term, uint32_t height, uint32_t *scalars) {
    const gm_form form = gm_expand(shapes->normal, term, 0);
    gm_spend(shapes->context, form.count);
    for (uint32_t i = 0; i < form.count; i++)
        if (!fits(shapes, form.items[i], height, scalars))
            return false;
    return ++*scalars <= MAX_SMALL_SCALARS;
}

static bool fits(gm_shapes *shapes, const gm_alternative *alternative, uint32_t height, uint32_t *scalars) {
    if (alternative->type < GM_JSON_ARRAY)
        return alternative->type != GM_JSON_STRING ||
               (!gm_is_vast_list(shapes->normal, &alternative->strings) &&
                (alternative->strings.max == GM_UNBOUNDED ||
                 alternative->strings.max <= MAX_UNROLLED_STRING));
    const gm_arrays *arrays = &alternative->arrays;
    const gm_objects *objects = &alternative->objects;
    bool small = height > 0 && !shapes->quotable;
    if (alternative->type == GM_JSON_ARRAY) {
        small &= !arrays->unique && arrays->contains_count == 0;
        for (uint32_t i = 0; small && i < listed_items(arrays); i++)
            small = term_fits(shapes, gm_item_term(arrays, i), height - 1, scalars);
        return small;
    }
    small &= objects->key_count > 0 && objects->break_count == 0 && objects->min == 0 &&
             objects->max >= objects->key_count;
    for (uint32_t i = 0; small && i < objects->key_count; i++)
        small = !is_spelled_key(&objects->keys[i]) ||
                term_fits(shapes, objects->keys[i].term, height - 1, scalars);
    return small;
}

bool gm_is_small(gm_shapes *shapes, const gm_alternative *alternative) {
    uint32_t scalars = 0;
    return fits(shapes, alternative, MAX_SMALL_HEIGHT, &scalars);
}

/* ---- Joining pieces ---- */

typedef struct speller {
    gm_shapes *shapes;
    gm_canonical result;
    bool counter;
    uint32_t path;     /* a hash of the keys that lead to the value in hand */
    gm_interner pairs; /* of keys that share an object, with its path */
    GM_VECTOR(bool) rising;
    bool disordered; /* two objects in one place order a pair differently, so a value may have two texts */
    bool sorts;      /* keys go by the numbers of their names instead */
} speller;

static uint32_t add_byte(gm_dfa_builder *builder, uint32_t from, uint32_t byte) {
    const uint32_t to = gm_dfa_add_state(builder, 0);
    gm_dfa_add_edge(builder, from, byte, byte, to);
    return to;
}

static uint32_t allow_space(const speller *self, gm_dfa_builder *builder, uint32_t state) {
    if (self->shapes->context->options.whitespace == GM_WHITESPACE_FREE)
        gm_dfa_add_edge(builder, state, GM_SPACE_MAY_COME, GM_SPACE_MAY_COME, state);
    return state;
}

static uint32_t add_separator(const speller *self, gm_dfa_builder *builder, uint32_t from, uint32_t byte) {
    const uint32_t after = allow_space(self, builder, add_byte(builder, from, byte));
    return self->shapes->gap > 1 ? add_byte(builder, after, ' ') : after;
}

/* Leads from `from` to `to` by a text of the DFA and then `last`. With a `last` of GM_ABSENT, the DFA's
   accepting states have no edges. */
static void add_piece(gm_dfa_builder *builder, uint32_t from, const gm_dfa *dfa, uint32_t last, uint32_t to) {
    const uint32_t base = builder->labels.count;
    for (uint32_t state = 0; state < dfa->state_count; state++)
        gm_dfa_add_state(builder, 0);
    for (uint32_t place = 0; dfa->state_count > 0 && place <= dfa->state_count; place++) {
        const uint32_t state = place % dfa->state_count; /* the start comes again, as `from` */
        const uint32_t source = place == state ? base + state : from;
        for (uint32_t i = dfa->first_edge[state]; i < dfa->first_edge[state + 1]; i++) {
            const gm_dfa_edge edge = dfa->edges[i];
            const bool ends = last == GM_ABSENT && dfa->labels[edge.target];
            gm_dfa_add_edge(builder, source, edge.low, edge.high, ends ? to : base + edge.target);
        }
        if (last != GM_ABSENT && dfa->labels[state])
            gm_dfa_add_edge(builder, source, last, last, to);
    }
}

/* The first two states of each builder. */
enum { START, END };

static gm_dfa_builder start_builder(gm_context *context) {
    gm_dfa_builder builder = {.context = context};
    gm_dfa_add_state(&builder, 0);
    gm_dfa_add_state(&builder, 1);
    return builder;
}

static const gm_dfa *enclose(gm_context *context, uint32_t first, const gm_dfa *dfa, uint32_t last) {
    gm_dfa_builder builder = start_builder(context);
    add_piece(&builder, first == GM_ABSENT ? START : add_byte(&builder, START, first), dfa, last, END);
    return gm_dfa_finish(&builder);
}

/* ---- Scalars ---- */

static const gm_dfa *spell_strings(speller *self, gm_strings strings) {
    gm_shapes *shapes = self->shapes;
    const bool is_long = strings.max != GM_UNBOUNDED && strings.max - strings.min > SHORT_STRING;
    if (is_long && self->counter) {
        self->result.max = strings.max;
        strings.max = GM_UNBOUNDED;
    } else if (is_long && strings.max - strings.min > MAX_UNROLLED_STRING) {
        self->result.shortened = true;
        strings.max = strings.min + MAX_UNROLLED_STRING;
    }
    const gm_dfa *texts = gm_both(shapes->normal, gm_unrolled(shapes->normal, &strings), shapes->quotable);
    return texts->state_count
               ? enclose(shapes->context, '"', gm_spelled(shapes, texts, GM_SPELL_SHORTEST), '"')
               : texts;
}

static const gm_dfa *spell_numbers(gm_context *context, const gm_numbers *numbers) {
    const gm_dfa *all = gm_numbers_dfa(context, numbers);
    const bool integers = numbers->integrality == GM_INTEGER;
    const gm_dfa *bare =
        enclose(context, GM_ABSENT, gm_plain_decimals(context, numbers, all, false), GM_NUMBER_ENDS);
    if (integers)
        return bare;
    const gm_dfa *padded = gm_plain_decimals(context, numbers, all, true);
    return gm_dfa_union(context, bare, enclose(context, GM_ABSENT, padded, GM_PADDED_NUMBER_ENDS));
}

/* ---- Containers ---- */

static const gm_dfa *spell_form(speller *self, gm_form form, uint32_t depth);

static const gm_dfa *spell_term(speller *self, gm_term term, uint32_t depth) {
    return spell_form(self, gm_expand(self->shapes->normal, term, 0), depth);
}

static const gm_dfa *spell_array(speller *self, const gm_arrays *arrays, uint32_t depth) {
    gm_dfa_builder builder = start_builder(self->shapes->context);
    uint32_t after = allow_space(self, &builder, add_byte(&builder, START, '['));
    const gm_dfa *item = NULL;
    for (uint32_t count = 0;; count++) {
        if (count >= arrays->min)
            gm_dfa_add_edge(&builder, after, ']', ']', END);
        if (count == arrays->max)
            break;
        if (count <= arrays->prefix_count)
            item = spell_term(self, gm_item_term(arrays, count), depth);
        const uint32_t before = count ? add_separator(self, &builder, after, ',') : after;
        const bool loops = count == listed_items(arrays);
        after = loops ? after : allow_space(self, &builder, gm_dfa_add_state(&builder, 0));
        add_piece(&builder, before, item, GM_ABSENT, after);
        if (loops)
            break;
    }
    return gm_dfa_finish(&builder);
}

typedef struct member {
    gm_text name;   /* with its quotes */
    uint32_t named; /* the state after it */
    uint32_t after; /* and after its value */
    bool required;
} member;

/* A trie of the names in `set`, which agree up to `offset`. */
static void add_names(gm_dfa_builder *builder, uint32_t from, const member *members, uint32_t set,
                      size_t offset) {
    while (set) {
        const member *first = &members[__builtin_ctz(set)];
        const uint8_t byte = (uint8_t)first->name.bytes[offset];
        uint32_t alike = 0;
        for (uint32_t rest = set; rest; rest &= rest - 1)
            if ((uint8_t)members[__builtin_ctz(rest)].name.bytes[offset] == byte)
                alike |= rest & -rest;
        set &= ~alike;
        if (offset + 1 == first->name.length) {
            gm_dfa_add_edge(builder, from, byte, byte, first->named);
        } else if (set) {
            add_names(builder, add_byte(builder, from, byte), members, alike, offset + 1);
        } else {
            from = add_byte(builder, from, byte);
            set = alike;
            offset++;
        }
    }
}

static void note_order(speller *self, gm_name before, gm_name after) {
    gm_context *context = self->shapes->context;
    const uint32_t pair[] = {self->path, gm_least(before, after), gm_most(before, after)};
    const uint32_t number = gm_intern(context, &self->pairs, pair, sizeof pair, NULL);
    if (number == self->rising.count)
        GM_PUSH(context, self->rising, before < after);
    self->disordered |= self->rising.items[number] != (before < after);
}

static const gm_dfa *spell_object(speller *self, const gm_objects *objects, uint32_t depth) {
    gm_context *context = self->shapes->context;
    gm_dfa_builder builder = start_builder(context);
    member members[MAX_SMALL_SCALARS];
    gm_name names[MAX_SMALL_SCALARS];
    uint32_t count = 0;
    const uint32_t path = self->path;
    for (uint32_t i = 0; i < objects->key_count; i++) {
        const gm_key *key = &objects->keys[self->sorts ? (uint32_t)objects->by_name[i] : i];
        if (!is_spelled_key(key))
            continue;
        for (uint32_t earlier = 0; earlier < count; earlier++)
            note_order(self, names[earlier], key->name);
        names[count] = key->name;
        self->path = path * 65599U + key->name + 1;
        const gm_text name = gm_spell_text(context, gm_name_text(self->shapes->normal, key->name));
        const member own = {{gm_format(context, "\"%.*s\"", (int)name.length, name.bytes), name.length + 2},
                            allow_space(self, &builder, gm_dfa_add_state(&builder, 0)),
                            allow_space(self, &builder, gm_dfa_add_state(&builder, 0)),
                            key->required};
        add_piece(&builder, add_separator(self, &builder, own.named, ':'), spell_term(self, key->term, depth),
                  GM_ABSENT, own.after);
        self->path = path;
        members[count++] = own;
    }
    uint32_t next = 0; /* the members that may come */
    bool closes = true;
    for (uint32_t place = count + 1; place-- > 0;) {
        if (place < count) {
            next = (members[place].required ? 0 : next) | 1U << place;
            closes &= !members[place].required;
        }
        const uint32_t after =
            place ? members[place - 1].after : allow_space(self, &builder, add_byte(&builder, START, '{'));
        if (closes)
            gm_dfa_add_edge(&builder, after, '}', '}', END);
        add_names(&builder, place ? add_separator(self, &builder, after, ',') : after, members, next, 0);
    }
    return gm_dfa_finish(&builder);
}

static const gm_dfa *spell_alternative(speller *self, const gm_alternative *alternative, uint32_t depth) {
    static const char *const WORDS[] = {"null", "false", "true"};
    gm_context *context = self->shapes->context;
    if (alternative->type == GM_JSON_NUMBER)
        return spell_numbers(context, &alternative->numbers);
    if (alternative->type == GM_JSON_STRING)
        return spell_strings(self, alternative->strings);
    if (alternative->type <= GM_JSON_TRUE)
        return gm_dfa_texts(context, &(gm_text){WORDS[alternative->type], strlen(WORDS[alternative->type])},
                            1);
    self->result.height = gm_most(self->result.height, depth + 1);
    return alternative->type == GM_JSON_ARRAY ? spell_array(self, &alternative->arrays, depth + 1)
                                              : spell_object(self, &alternative->objects, depth + 1);
}

static const gm_dfa *spell_form(speller *self, gm_form form, uint32_t depth) {
    gm_context *context = self->shapes->context;
    if (form.count <= 1)
        return form.count ? spell_alternative(self, form.items[0], depth) : gm_dfa_texts(context, NULL, 0);
    const uint32_t half = form.count / 2;
    const gm_dfa *first = spell_form(self, (gm_form){form.items, half}, depth);
    return gm_dfa_union(context, first,
                        spell_form(self, (gm_form){form.items + half, form.count - half}, depth));
}

/* ---- Lexicons ---- */

static const gm_dfa *spell_stems(gm_context *context, const gm_lexicon *lexicon, gm_stem *stems,
                                 const gm_dfa *others) {
    const gm_text *texts = gm_sorted_texts(context, lexicon->texts, lexicon->count);
    gm_dfa_builder builder = start_builder(context);
    if (others)
        add_piece(&builder, START, others, GM_ABSENT, END);
    uint32_t *path = GM_NEW(context, uint32_t, (size_t)lexicon->longest + 1); /* the state after each byte */
    path[0] = add_byte(&builder, START, '"');
    for (size_t i = 0, before = 0; i < lexicon->count; i++) {
        const size_t after = shared_with_next(texts, lexicon->count, i);
        const size_t shared = before > after ? before : after;
        for (; before < shared; before++)
            path[before + 1] = add_byte(&builder, path[before], (uint8_t)texts[i].bytes[before]);
        const bool whole = shared == texts[i].length;
        const uint32_t byte = whole ? '"' : (uint8_t)texts[i].bytes[shared];
        gm_dfa_add_edge(&builder, path[shared], byte, byte,
                        whole ? END : gm_dfa_add_state(&builder, (uint32_t)i + 2));
        stems[i] = (gm_stem){texts[i], (uint32_t)shared + 1};
        before = after;
    }
    return gm_dfa_finish(&builder);
}

/* The shape of the form's strings, if they are one long list that has too little in common for a DFA. */
static const gm_shape *listed_shape(gm_shapes *shapes, gm_form form, gm_alternatives *others) {
    const gm_alternative *listed = NULL;
    for (uint32_t i = 0; i < form.count; i++) {
        if (form.items[i]->type != GM_JSON_STRING)
            gm_add_alternative(shapes->normal, others, form.items[i]);
        else if (listed || form.items[i]->strings.value_count <= MAX_SPELLED_VALUES)
            return NULL;
        else
            listed = form.items[i];
    }
    if (!listed || unshared_bytes(shapes->normal, &listed->strings) < listed->strings.value_count)
        return NULL;
    const gm_shape *shape = gm_value_of(shapes, gm_term_of_alternative(shapes->normal, listed))->originals[0];
    return shape->lexeme.lexicon ? shape : NULL;
}

gm_canonical gm_spell_once(gm_shapes *shapes, gm_form form, bool counter) {
    gm_alternatives others = {0};
    const gm_shape *listed = listed_shape(shapes, form, &others);
    if (listed) {
        gm_canonical result = gm_spell_once(shapes, (gm_form){others.items, others.count}, false);
        gm_stem *stems = GM_NEW(shapes->context, gm_stem, listed->lexeme.lexicon->count);
        result.dfa = spell_stems(shapes->context, listed->lexeme.lexicon, stems, result.dfa);
        result.listed = listed;
        result.stems = stems;
        return result;
    }
    uint32_t quoted = 0;
    for (uint32_t i = 0; i < form.count; i++)
        quoted += form.items[i]->type == GM_JSON_STRING ? 1 : form.items[i]->type > GM_JSON_STRING ? 2 : 0;
    speller self = {.shapes = shapes, .result = {.max = GM_UNBOUNDED}, .counter = counter && quoted == 1};
    const gm_dfa *dfa = spell_form(&self, form, 0);
    if (self.disordered) {
        self.sorts = true;
        dfa = spell_form(&self, form, 0);
    }
    self.result.dfa = dfa->state_count ? gm_dfa_minimize(shapes->context, dfa) : NULL;
    return self.result;
}
