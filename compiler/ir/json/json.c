/* The JSON Schema front end: from schemas, through the normal form and shapes, to states. */
#include "front/compile.h"
#include "ir/json/emit.h"
#include "ir/json/unsatisfiable.h"
#include "schema/alternative.h"
#include "schema/form.h"
#include "schema/schema.h"
#include "schema/term.h"
#include "validate/check.h"

#include <string.h>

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

static void vet(gm_context *context, void *argument) {
    (void)context;
    gm_validator *validator = argument;
    gm_vet_schema(validator, validator->root);
}

/* The normal form reads only the parts that some value can meet, and has refused their faults. */
static void warn_of_unread_fault(gm_context *context, gm_resolver *resolver, const gm_json *schema) {
    gm_validator validator = {.context = context, .root = schema, .resolver = resolver};
    const gm_status status = gm_attempt(context, vet, &validator);
    if (status == GM_ERROR_SCHEMA || status == GM_ERROR_UNSUPPORTED)
        gm_warn(context, GM_WARNING_IGNORED, schema, "a part that no value reaches is faulty: %s",
                context->error.message);
    else if (status != GM_OK)
        gm_fail_again(context);
}

typedef struct emission {
    gm_machine *machine;
    const gm_root *roots;
    uint32_t count;
    bool sparing;
    gm_entry after, entry;
} emission;

static void emit(gm_context *context, void *argument) {
    emission *job = argument;
    gm_machine *machine = job->machine;
    const gm_root *roots = job->roots;
    const uint32_t count = job->count;
    const gm_entry after = job->after;
    gm_normal *normal = gm_normal_create(context);
    gm_shapes *shapes = gm_shapes_create(normal, job->sparing);
    const gm_value **values = GM_NEW(context, const gm_value *, count);
    gm_resolver **resolvers = GM_NEW(context, gm_resolver *, count);
    gm_alternatives all = {0};
    for (uint32_t i = 0; i < count; i++) {
        context->where = roots[i].schema;
        resolvers[i] = gm_resolver_create(context, roots[i].schema);
        const gm_term term = gm_term_of_schema(normal, resolvers[i], roots[i].schema);
        values[i] = gm_value_of(shapes, term);
        if (roots[i].name)
            gm_add_alternative(normal, &all, tool_call(normal, *roots[i].name, term));
        else
            gm_add_form(normal, &all, gm_expand(normal, term, 0));
    }
    if (context->options.allow_refusal)
        gm_add_alternative(normal, &all, refusal(normal));
    const gm_value *root = gm_value_of(shapes, gm_term_of_form(normal, gm_form_union(normal, all)));
    gm_explore(shapes);
    gm_measure_shapes(shapes, root);
    for (uint32_t i = 0; i < count; i++) {
        gm_require_satisfiable(shapes, values[i], roots[i].schema, roots[i].name != NULL);
        warn_of_unread_fault(context, resolvers[i], roots[i].schema);
    }

    context->where = NULL;
    const uint32_t site = gm_machine_add_site(machine);
    const gm_plan plan = gm_plain_plan(after.cost, 0);
    gm_machine_define_site(machine, site, &after.target, 1, &plan, 1);
    gm_emitter *emitter = gm_emitter_create(machine, shapes);
    const gm_target entry = gm_entry_for(emitter, root);
    gm_emit_all(emitter);
    job->entry = (gm_entry){gm_machine_action(machine, GM_OP_CALL, site, entry, GM_DEAD),
                            gm_add_costs(root->measure.cost, after.cost), 0};
}

/* Overlapping objects in any order can take a state for each set of them. The first try has a share of the
   limits, and what it leaves is for a second that keeps such objects in schema order. */
static bool try_every_order(emission *job) {
    enum { SHARE = 3 };
    gm_context *context = job->machine->context;
    const gm_compile_options options = context->options;
    const uint32_t warning_count = context->warnings.count;
    const gm_machine before = *job->machine;
    gm_poll(context);
    context->options.max_work = context->work + (options.max_work - context->work) / SHARE;
    context->options.max_memory_bytes =
        context->memory + (options.max_memory_bytes - context->memory) / SHARE;
    const gm_status status = gm_attempt(context, emit, job);
    context->options = options;
    if (status == GM_ERROR_LIMIT) {
        context->warnings.count = warning_count;
        gm_machine_restore(job->machine, &before);
    } else if (status != GM_OK) {
        gm_fail_again(context);
    }
    return status == GM_OK;
}

gm_entry gm_emit_json(gm_machine *machine, const gm_root *roots, uint32_t count, gm_entry after) {
    emission job = {.machine = machine, .roots = roots, .count = count, .after = after};
    if (!machine->context->options.any_order || !try_every_order(&job)) {
        job.sparing = true;
        emit(machine->context, &job);
    }
    return job.entry;
}

void gm_emit_json_document(gm_machine *machine, const gm_root *roots, uint32_t count) {
    const gm_entry end = gm_add_plain_state(machine, (gm_state_draft){.flags = GM_STATE_ACCEPTS}, 0, 0);
    const gm_entry value = gm_emit_json(machine, roots, count, end);
    machine->start =
        gm_add_plain_state(machine, (gm_state_draft){.otherwise = value.target}, value.cost, 0).target;
}

static void emit_schema(gm_machine *machine, const void *input) {
    const gm_text *text = input;
    if (!text->bytes)
        gm_fail(machine->context, GM_ERROR_ARGUMENT, NULL, "the schema to compile is NULL");
    const gm_root root = {gm_json_parse(machine->context, *text), NULL};
    gm_emit_json_document(machine, &root, 1);
}

gm_status gm_compile_json_schema(const gm_vocab *vocab, const char *json, size_t length,
                                 const gm_compile_options *options, gm_grammar **out, gm_error *error) {
    return gm_compile(vocab, emit_schema, &(gm_text){json, length}, options, out, error);
}
