/* From schemas, through the normal form and shapes, to callees. */
#include "ir/json/values.h"

#include "ir/json/emit.h"
#include "ir/json/lexeme.h"
#include "ir/json/unsatisfiable.h"
#include "schema/alternative.h"
#include "schema/form.h"
#include "schema/term.h"

#include <string.h>

typedef struct gm_value_group {
    gm_compile_options options;
    gm_normal *given; /* a front end's own normal form, or NULL */
    const gm_dfa *quoted;
    gm_shapes *shapes;
    gm_emitter *emitter;
} gm_value_group;

typedef struct gm_value_source {
    const gm_json_value *json;
    uint32_t group;
    bool spelled;
    const gm_value **roots;
    const gm_value *whole, *called; /* the second lacks what is spelled out */
} gm_value_source;

/* A closed object of required keys. */
static const gm_alternative *wrap(gm_normal *normal, const char *const *names, const gm_term *terms,
                                  uint32_t count) {
    gm_key *keys = GM_NEW(normal->context, gm_key, count);
    for (uint32_t i = 0; i < count; i++)
        keys[i] =
            (gm_key){gm_name_of(normal, (gm_text){names[i], strlen(names[i])}), terms[i], true, GM_PROPERTY};
    return gm_make_closed(normal, keys, count);
}

static const gm_alternative *tool_call(gm_normal *normal, gm_text name, gm_term arguments) {
    static const char *const NAMES[] = {"name", "arguments"};
    gm_name *value = GM_NEW(normal->context, gm_name, 1);
    *value = gm_name_of(normal, name);
    const gm_term terms[] = {gm_term_of_alternative(normal, gm_make_string_list(normal, value, 1)),
                             arguments};
    return wrap(normal, NAMES, terms, 2);
}

static const gm_alternative *refusal(gm_normal *normal) {
    static const char *const NAME = "refusal";
    const gm_term reason = gm_term_of_alternative(normal, normal->whole[GM_JSON_STRING]);
    return wrap(normal, &NAME, &reason, 1);
}

static uint32_t group_of(gm_values *values, const gm_json_value *value) {
    gm_context *context = values->ir->context;
    gm_value_group group = {.given = value->normal, .quoted = value->quoted};
    memcpy(&group.options, value->options ? value->options : &context->options, sizeof group.options);
    group.options.max_work = context->options.max_work; /* an attempt may have a share of these */
    group.options.max_memory_bytes = context->options.max_memory_bytes;
    bool added = false;
    const uint32_t number =
        gm_intern(context, &values->group_keys, &group, offsetof(gm_value_group, shapes), &added);
    if (added)
        GM_PUSH(context, values->groups, group);
    return number;
}

uint32_t gm_add_value(gm_values *values, const gm_json_value *value, bool spelled) {
    gm_context *context = values->ir->context;
    bool added = false;
    const uint32_t number = gm_intern(context, &values->known, (const void *)&value, sizeof(void *), &added);
    if (added)
        GM_PUSH(context, values->sources,
                (gm_value_source){.json = value, .group = group_of(values, value), .spelled = spelled});
    return number;
}

/* Runs a step for each group, under its options. */
static void for_each_group(gm_values *values, void (*step)(gm_values *values, uint32_t group)) {
    gm_context *context = values->ir->context;
    const gm_compile_options outer = context->options;
    for (uint32_t group = 0; group < values->groups.count; group++) {
        context->options = values->groups.items[group].options;
        step(values, group);
    }
    context->options = outer;
    context->where = NULL;
}

static bool is_bare(gm_json_type type) {
    return type < GM_JSON_STRING;
}

static const gm_value *value_of_list(gm_shapes *shapes, gm_alternatives list) {
    return gm_value_of(shapes, gm_term_of_form(shapes->normal, (gm_form){list.items, list.count}));
}

/* Adds the callee's alternatives to `called`. */
static void read_source(gm_ir *ir, gm_shapes *shapes, gm_value_source *source, gm_alternatives *called) {
    gm_context *context = ir->context;
    gm_normal *normal = shapes->normal;
    const gm_json_value *json = source->json;
    source->roots = GM_NEW(context, const gm_value *, json->root_count);
    gm_alternatives all = {0};
    for (uint32_t i = 0; i < json->root_count; i++) {
        const gm_root *root = &json->roots[i];
        context->where = root->schema;
        gm_term term = json->term;
        if (!json->normal) {
            gm_resolver *resolver = gm_resolver_create(context, root->schema);
            GM_PUSH(context, ir->schemas, (gm_read_schema){root->schema, resolver});
            term = gm_term_of_schema(normal, resolver, root->schema);
        }
        source->roots[i] = gm_value_of(shapes, term);
        if (root->name)
            gm_add_alternative(normal, &all, tool_call(normal, *root->name, term));
        else
            gm_add_form(normal, &all, gm_expand(normal, term, 0));
    }
    if (json->may_refuse)
        gm_add_alternative(normal, &all, refusal(normal));
    const gm_form form = gm_form_union(normal, all);
    source->whole = source->called = gm_value_of(shapes, gm_term_of_form(normal, form));
    gm_alternatives kept = {0};
    for (uint32_t i = 0; i < form.count; i++) {
        if (source->spelled && !is_bare(form.items[i]->type))
            GM_PUSH(context, kept, form.items[i]);
        if (called)
            GM_PUSH(context, *called, form.items[i]);
    }
    if (source->spelled)
        source->called = value_of_list(shapes, kept);
}

static void add_edge_bytes(gm_byte_set *bytes, const gm_dfa *dfa, uint32_t state) {
    for (uint32_t i = dfa->first_edge[state]; i < dfa->first_edge[state + 1]; i++)
        gm_add_bytes(bytes, dfa->edges[i].low, dfa->edges[i].high);
}

static void summarize_shape(gm_context *context, const gm_shape *shape, gm_callee_summary *summary) {
    const gm_json_type type = gm_shape_type(shape);
    if (!is_bare(type)) {
        const uint32_t opener = type == GM_JSON_STRING ? '"' : type == GM_JSON_ARRAY ? '[' : '{';
        gm_add_bytes(&summary->openers, opener, opener);
        return;
    }
    const gm_dfa *dfa = shape->lexeme.dfa;
    gm_spend(context, dfa->state_count);
    add_edge_bytes(&summary->bare_starts, dfa, 0);
    /* Where this number is not yet whole, another that runs beside it may be. */
    for (uint32_t state = 1; type == GM_JSON_NUMBER && state < dfa->state_count; state++)
        add_edge_bytes(&summary->continuations, dfa, state);
}

/* These are ASCII, so their byte DFAs are text DFAs too. A number's length is not capped here: among text
   that can also be digits, that would take a state for each set of places where it may have begun. */
static const gm_dfa *spell_bare_shapes(gm_context *context, const gm_value *value) {
    const gm_dfa *all = NULL;
    for (uint32_t i = 0; i < value->count; i++) {
        if (!is_bare(gm_shape_type(value->shapes[i])))
            continue;
        const gm_dfa *dfa = value->shapes[i]->lexeme.dfa;
        all = all ? gm_dfa_union(context, all, dfa) : dfa;
    }
    return all;
}

static gm_callee_summary summarize(gm_shapes *shapes, const gm_value_source *source) {
    const gm_json_value *json = source->json;
    if (json->normal && source->whole->measure.height == GM_UNBOUNDED)
        return (gm_callee_summary){.source = json, .cost = GM_UNBOUNDED};
    for (uint32_t i = 0; i < json->root_count; i++)
        gm_require_satisfiable(shapes, source->roots[i], json->roots[i].schema, json->roots[i].name != NULL);
    const gm_value *called = source->called;
    gm_callee_summary summary = {.source = json, .cost = GM_UNBOUNDED};
    if (called->count > 0) {
        summary.cost = called->measure.cost;
        summary.height = called->measure.height;
    }
    for (uint32_t i = 0; i < called->count; i++)
        summarize_shape(shapes->context, called->shapes[i], &summary);
    summary.spelled = source->spelled ? spell_bare_shapes(shapes->context, source->whole) : NULL;
    return summary;
}

static void measure_group(gm_values *values, uint32_t number) {
    gm_context *context = values->ir->context;
    gm_value_group *group = &values->groups.items[number];
    gm_value_source *sources = values->sources.items;
    const uint32_t count = values->sources.count;
    gm_shapes *shapes =
        gm_shapes_create(group->given ? group->given : gm_normal_create(context), values->sparing);
    shapes->undeclared_last = values->undeclared_last;
    shapes->vocab = values->ir->vocab;
    if (group->quoted)
        gm_limit_strings(shapes, group->quoted);
    gm_alternatives outermost = {0};
    gm_spend(context, count);
    for (uint32_t i = 0; i < count; i++)
        if (sources[i].group == number)
            read_source(values->ir, shapes, &sources[i], count > 1 ? &outermost : NULL);
    const gm_value *root = count > 1 ? value_of_list(shapes, outermost) : sources[0].whole;
    gm_explore(shapes);
    gm_measure_shapes(shapes, root);
    uint32_t *firsts = GM_NEW(context, uint32_t, shapes->values.count); /* the first source, plus one */
    for (uint32_t i = 0; i < count; i++) {
        if (sources[i].group != number)
            continue;
        uint32_t *first = &firsts[sources[i].called->id];
        *first = *first ? *first : i + 1;
        values->summaries[i] = summarize(shapes, &sources[i]);
        values->summaries[i].first_equal = *first - 1;
    }
    group->shapes = shapes;
    group->emitter = gm_emitter_create(values->machine, shapes);
}

void gm_measure_values(gm_values *values) {
    values->summaries = GM_NEW(values->ir->context, gm_callee_summary, values->sources.count);
    for_each_group(values, measure_group);
}

void gm_place_values(gm_values *values, bool nested) {
    for (uint32_t i = 0; !nested && i < values->sources.count; i++)
        values->summaries[i].height = 0; /* it is known to fit */
    for (uint32_t group = 0; nested && group < values->groups.count; group++) {
        const gm_shapes *shapes = values->groups.items[group].shapes;
        for (uint32_t i = 0; i < shapes->shapes.count; i++)
            shapes->shapes.items[i]->deepest = GM_MAX_DEPTH + 1;
    }
}

gm_value_call gm_call_values(gm_values *values, const uint32_t *members, uint32_t count) {
    gm_context *context = values->ir->context;
    const gm_value_source *sources = values->sources.items;
    const uint32_t group = sources[members[0]].group;
    gm_subset_item *items = GM_NEW(context, gm_subset_item, count);
    for (uint32_t i = 0; i < count; i++) {
        const gm_value_source *source = &sources[members[i]];
        if (source->group != group)
            gm_fail(context, GM_ERROR_UNSUPPORTED, source->json->roots[0].schema,
                    "this value may start where another does, so the two need the same options");
        items[i] = (gm_subset_item){.value = source->called->id, .note = GM_NO_NOTE};
    }
    gm_value_call call = {0};
    call.entry = gm_entry_for(values->groups.items[group].emitter, (gm_subset){items, count}, &call.results);
    return call;
}

static void emit_group(gm_values *values, uint32_t group) {
    gm_emit_all(values->groups.items[group].emitter);
}

void gm_emit_called_values(gm_values *values) {
    for_each_group(values, emit_group);
}

static void finish_group(gm_values *values, uint32_t group) {
    gm_define_sites(values->groups.items[group].emitter);
}

void gm_finish_values(gm_values *values) {
    for_each_group(values, finish_group);
}

bool gm_searches_keys(const gm_values *values) {
    for (uint32_t i = 0; i < values->groups.count; i++)
        if (values->groups.items[i].shapes && values->groups.items[i].shapes->searches_keys)
            return true;
    return false;
}

bool gm_needs_undeclared_last(const gm_values *values) {
    for (uint32_t i = 0; i < values->groups.count; i++)
        if (values->groups.items[i].shapes && values->groups.items[i].shapes->needs_undeclared_last)
            return true;
    return false;
}
