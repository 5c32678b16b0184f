/* An object's keys and an array's items, as the entries of a listing. */
#include "automata/nfa.h"
#include "front/tag/markup.h"
#include "schema/alternative.h"
#include "schema/languages.h"
#include "schema/term.h"
#include "json/writer.h"

#include <string.h>

/* ---- Declared keys ---- */

static gm_text spell_key(const gm_markup *markup, gm_text key) {
    const char *entities = markup->style->entities ? markup->style->entities : "";
    gm_writer out = {0};
    for (const char *byte = key.bytes; byte < key.bytes + key.length; byte++) {
        if (!*byte || !strchr(entities, *byte))
            gm_write(markup->context, &out, byte, 1);
        else
            gm_write_literal(markup->context, &out,
                             *byte == '&'   ? "&amp;"
                             : *byte == '"' ? "&quot;"
                             : *byte == '<' ? "&lt;"
                                            : "&gt;");
    }
    return gm_written(markup->context, &out);
}

static bool can_write_key(const gm_markup *markup, gm_text key) {
    const gm_style *style = markup->style;
    if (markup->names && !gm_dfa_run(markup->names, key))
        return false;
    const bool looks_like_markup = (style->repeats_key && key.bytes[0] == '/') ||
                                   (style->has_braces && (strchr(" \t\r\n", key.bytes[0]) ||
                                                          strpbrk(key.bytes, ",{}"))); /* or is empty */
    if (strlen(key.bytes) == key.length && !strstr(key.bytes, style->key_end) && !looks_like_markup)
        return true;
    gm_warn(markup->context, GM_WARNING_NARROWED, NULL, "the style %s can't write the key \"%.100s\"",
            style->name, key.bytes);
    return false;
}

/* What follows the key. */
static const gm_expression *keyed_value(gm_markup *markup, gm_text key, gm_term term) {
    gm_ir *ir = markup->ir;
    const gm_expression *value = gm_markup_value(markup, markup->style->key_end, term);
    if (value && markup->style->repeats_key)
        return GM_SEQUENCE(ir, value, gm_ir_literal(ir, key), gm_ir_string(ir, markup->style->key_end));
    return value;
}

typedef struct cell {
    gm_term term;
    uint64_t meets;
} cell;

/* A value meets an obligation by failing that one's test for the key. The variants may overlap. */
static void add_variants(gm_markup *markup, const gm_objects *objects, const gm_key *key, gm_text spelling,
                         gm_listed_entry *entry) {
    gm_normal *normal = markup->ir->normal;
    GM_VECTOR(cell) cells = {0};
    GM_PUSH(markup->context, cells, (cell){key->term, 0});
    for (uint32_t i = 0; i < objects->break_count; i++) {
        const gm_term test = gm_key_term(normal, objects->breaks[i], key->name);
        for (uint32_t j = test == GM_ANYTHING ? 0 : cells.count; j-- > 0;) {
            const cell whole = cells.items[j];
            const cell failing = {gm_term_and(normal, whole.term, gm_term_not(normal, test)),
                                  whole.meets | (uint64_t)1 << i};
            if (gm_expand(normal, gm_term_and(normal, whole.term, test), GM_SUPERSET).count == 0)
                cells.items[j].meets = failing.meets;
            else if (gm_expand(normal, failing.term, 0).count > 0)
                GM_PUSH(markup->context, cells, failing);
        }
    }
    for (uint32_t i = 0; i < cells.count; i++) {
        const gm_expression *text = keyed_value(markup, spelling, cells.items[i].term);
        if (text)
            GM_PUSH(markup->context, entry->variants, (gm_variant){text, cells.items[i].meets});
    }
}

static gm_listed_entry entry_of_key(gm_markup *markup, const gm_objects *objects, const gm_key *key,
                                    bool closed) {
    gm_listed_entry entry = {.required = key->required};
    bool wanted = !closed || key->standing != GM_MENTIONED || key->required;
    for (uint32_t i = 0; i < objects->break_count; i++) {
        const gm_key *theirs = gm_find_key(objects->breaks[i], key->name);
        entry.absence_meets |= (uint64_t)(theirs && theirs->required) << i;
        wanted |= theirs && theirs->term != GM_ANYTHING;
    }
    const gm_text spelling = spell_key(markup, gm_name_text(markup->ir->normal, key->name));
    entry.key = gm_ir_literal(markup->ir, spelling);
    if (wanted && key->term != GM_NOTHING && can_write_key(markup, spelling))
        add_variants(markup, objects, key, spelling, &entry);
    return entry;
}

/* ---- Undeclared keys ---- */

typedef struct region {
    const gm_dfa *names;
    gm_term term;
} region;

/* Where the schema has patterns of its own, a name is anything that no style takes for markup. */
static const gm_dfa *undeclared_names(const gm_markup *markup, const gm_objects *objects) {
    gm_normal *normal = markup->ir->normal;
    const char *pattern = "^[A-Za-z_][A-Za-z0-9_]*$";
    for (uint32_t i = 0; i < objects->rule_count; i++)
        pattern = objects->rules[i].names ? "^[^\\x00-\\x20\"&<>:,{}[\\]]+$" : pattern;
    pattern = markup->style->names ? markup->style->names : pattern;
    gm_strings all = {0};
    gm_read_pattern(normal, (gm_text){pattern, strlen(pattern)}, NULL, &all);
    const gm_dfa *names = gm_both(normal, gm_unrolled(normal, &all), markup->names);
    if (objects->key_count == 0)
        return names;
    gm_text *declared = GM_NEW(markup->context, gm_text, objects->key_count);
    for (uint32_t i = 0; i < objects->key_count; i++)
        declared[i] = gm_name_text(normal, objects->keys[i].name);
    return gm_dfa_subtract(markup->context, names,
                           gm_dfa_texts(markup->context, declared, objects->key_count));
}

/* The names that one more ASCII character always makes into another of them, as a repeat must be made. */
static const gm_dfa *extendable(gm_context *context, const gm_dfa *names) {
    const uint32_t end = names->state_count;
    bool *dropped = GM_NEW(context, bool, end);
    for (bool changed = true; changed;) {
        changed = false;
        gm_spend(context, names->first_edge[end]);
        for (uint32_t state = end; state-- > 0;) {
            bool goes_on = false;
            for (uint32_t i = names->first_edge[state]; i < names->first_edge[state + 1]; i++)
                goes_on |= names->edges[i].low < 0x80 && !dropped[names->edges[i].target];
            if (!dropped[state] && !(goes_on && names->labels[state]))
                dropped[state] = changed = true;
        }
    }
    gm_nfa nfa = {.context = context, .state_count = end + 1};
    for (uint32_t state = 0; state < end; state++) {
        for (uint32_t i = names->first_edge[state]; i < names->first_edge[state + 1]; i++)
            gm_nfa_add_edge(&nfa, state, names->edges[i].low, names->edges[i].high, names->edges[i].target);
        if (!dropped[state])
            gm_nfa_add_epsilon(&nfa, state, end);
    }
    return gm_nfa_determinize(&nfa, 0, end);
}

static void add_option(gm_ir *ir, const gm_expression **options, const gm_expression *key,
                       const gm_expression *value) {
    const gm_expression *member = GM_SEQUENCE(ir, key, value);
    *options = *options ? GM_CHOICE(ir, *options, member) : member;
}

/* A few names are like declared keys. Any others are told apart by the frame's window. */
static void add_region(gm_markup *markup, region each, gm_listing *listing) {
    gm_ir *ir = markup->ir;
    gm_context *context = markup->context;
    const gm_expression *value =
        each.names->state_count ? gm_markup_value(markup, markup->style->key_end, each.term) : NULL;
    if (!value)
        return;
    const gm_dfa *later = extendable(context, each.names);
    const gm_dfa *rest = gm_dfa_subtract(context, each.names, later);
    gm_text *few = NULL;
    uint32_t count = 0;
    if (rest->state_count && gm_dfa_enumerate(context, rest, GM_FRAME_MARKS, &few, &count)) {
        for (uint32_t i = 0; i < count; i++) {
            gm_listed_entry entry = {.key = gm_ir_literal(ir, few[i])};
            GM_PUSH(context, entry.variants, (gm_variant){value, 0});
            GM_PUSH(context, listing->entries, entry);
        }
        each.names = later;
    } else if (rest->state_count) {
        gm_warn(context, GM_WARNING_NARROWED, NULL,
                "in the style %s, an undeclared key that can't be made longer must be the first of them",
                markup->style->name);
    }
    if (each.names->state_count == 0)
        return;
    const gm_expression *names = gm_ir_dfa(ir, each.names, false);
    add_option(ir, &listing->plain_extra, names, value);
    add_option(ir, &listing->extra, gm_ir_once(ir, names, GM_FIRST_UNDECLARED), value);
    if (later->state_count)
        add_option(ir, &listing->later_extra,
                   gm_ir_once(ir, gm_ir_dfa(ir, later, false), GM_LATER_UNDECLARED), value);
}

static void add_undeclared(gm_markup *markup, const gm_objects *objects, gm_listing *listing) {
    gm_context *context = markup->context;
    gm_term common = GM_ANYTHING;
    for (uint32_t i = 0; i < objects->rule_count; i++)
        if (!objects->rules[i].names)
            common = gm_term_and(markup->ir->normal, common, objects->rules[i].term);
    if (common == GM_NOTHING)
        return;
    if (markup->style->repeats_key) {
        gm_warn(context, GM_WARNING_NARROWED, NULL, "the style %s can write only declared keys",
                markup->style->name);
        return;
    }
    GM_VECTOR(region) regions = {0};
    GM_PUSH(context, regions, (region){undeclared_names(markup, objects), common});
    for (uint32_t i = 0; i < objects->rule_count; i++) {
        const gm_key_rule rule = objects->rules[i];
        for (uint32_t j = rule.names ? regions.count : 0; j-- > 0;) {
            const region whole = regions.items[j];
            const gm_dfa *covered = gm_dfa_intersect(context, whole.names, rule.names);
            if (covered->state_count == 0)
                continue;
            regions.items[j].names = gm_dfa_subtract(context, whole.names, rule.names);
            GM_PUSH(context, regions,
                    (region){covered, gm_term_and(markup->ir->normal, whole.term, rule.term)});
        }
    }
    for (uint32_t i = 0; i < regions.count; i++)
        add_region(markup, regions.items[i], listing);
}

/* ---- Objects ---- */

static const gm_expression *list_members(gm_markup *markup, const gm_objects *objects, bool closed) {
    gm_listing listing = {.open = markup->style->open,
                          .obligations = objects->break_count ? UINT64_MAX >> (64 - objects->break_count) : 0,
                          .min = objects->min,
                          .max = objects->max,
                          .any_order = markup->options.any_order,
                          .schema_order = markup->options.schema_order,
                          .has_gaps = true};
    for (int standing = GM_TESTED; standing >= GM_MENTIONED; standing--)
        for (uint32_t i = 0; i < objects->key_count; i++)
            if (gm_least(objects->keys[i].standing, GM_TESTED) == (uint32_t)standing)
                GM_PUSH(markup->context, listing.entries,
                        entry_of_key(markup, objects, &objects->keys[i], closed));
    if (!closed)
        add_undeclared(markup, objects, &listing);
    return gm_markup_listing(markup, &listing);
}

const gm_expression *gm_markup_members(gm_markup *markup, const gm_objects *objects) {
    if (objects->break_count > GM_MAX_OBLIGATIONS)
        gm_fail(markup->context, GM_ERROR_LIMIT, NULL,
                "an object is subject to more than %d dependencies and overlapping branches",
                GM_MAX_OBLIGATIONS);
    const bool closed = gm_is_closed_by_default(markup->context, objects);
    const gm_expression *members = list_members(markup, objects, closed);
    if (!members && closed) /* the rule gives way */
        members = list_members(markup, objects, false);
    if (!members && objects->min > 1)
        gm_warn(markup->context, GM_WARNING_NARROWED, NULL,
                "this object is left out: in the style %s, only one undeclared key counts for minProperties",
                markup->style->name);
    return members;
}

/* ---- Arrays ---- */

static const gm_expression *item_of(gm_markup *markup, gm_term term) {
    const gm_style *style = markup->style;
    const gm_expression *item = gm_markup_value(markup, style->item_open, term);
    return item && style->repeats_key ? GM_SEQUENCE(markup->ir, item, gm_ir_string(markup->ir, "item>"))
                                      : item;
}

static void add_item(gm_markup *markup, gm_listing *listing, gm_term term) {
    gm_listed_entry entry = {.required = listing->is_tuple};
    const gm_expression *item = item_of(markup, term);
    if (item)
        GM_PUSH(markup->context, entry.variants, (gm_variant){item, 0});
    GM_PUSH(markup->context, listing->entries, entry);
}

/* Listed strings that must differ are like optional keys. */
static bool add_unique_items(gm_markup *markup, const gm_arrays *arrays, gm_listing *listing) {
    gm_normal *normal = markup->ir->normal;
    const gm_form form = gm_expand(normal, arrays->rest, 0);
    if (arrays->prefix_count || form.count != 1 || form.items[0]->type != GM_JSON_STRING ||
        !form.items[0]->strings.values) {
        gm_unenforceable(markup->context, arrays->unique,
                         gm_format(markup->context,
                                   "in the style %s, unique items must be an enum of strings",
                                   markup->style->name));
        return false;
    }
    const gm_strings *strings = &form.items[0]->strings;
    listing->is_tuple = false;
    for (uint32_t i = 0; i < strings->value_count; i++) {
        gm_name *value = gm_duplicate(markup->context, &strings->values[i], 1, sizeof *value);
        add_item(markup, listing, gm_term_of_alternative(normal, gm_make_string_list(normal, value, 1)));
    }
    return true;
}

const gm_expression *gm_markup_items(gm_markup *markup, const gm_arrays *arrays) {
    gm_listing listing = {.open = "",
                          .min = arrays->min,
                          .max = arrays->max,
                          .is_tuple = true,
                          .has_gaps = !markup->style->labels[0]};
    if (arrays->contains_count)
        gm_unenforceable(markup->context, markup->context->where,
                         gm_format(markup->context,
                                   "in the style %s, \"contains\" and negated \"items\" can't be enforced",
                                   markup->style->name));
    if (!arrays->unique || arrays->max < 2 || !add_unique_items(markup, arrays, &listing)) {
        for (uint32_t i = 0; i < arrays->prefix_count; i++)
            add_item(markup, &listing, arrays->prefix[i]);
        listing.extra = listing.later_extra = item_of(markup, arrays->rest);
    }
    return gm_markup_listing(markup, &listing);
}
