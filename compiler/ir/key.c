/* A key is a series of fields, each of which shows its own end, so different series never run together. */
#include "ir/ir.h"
#include "json/writer.h"

#include <string.h>

typedef struct key_writer {
    gm_context *context;
    gm_writer *key;
    gm_interner seen; /* the addresses of expressions and schemas, each of which is written once */
} key_writer;

static void add_number(key_writer *out, uint64_t number) {
    gm_write(out->context, out->key, (const char *)&number, sizeof number);
}

static void add_bytes(key_writer *out, const void *bytes, size_t length) {
    add_number(out, bytes ? length : UINT64_MAX);
    gm_write(out->context, out->key, bytes, bytes ? length : 0);
}

static void add_string(key_writer *out, const char *string) {
    add_bytes(out, string, string ? strlen(string) : 0);
}

static void add_texts(key_writer *out, const gm_text *texts, uint32_t count) {
    add_number(out, count);
    for (uint32_t i = 0; i < count; i++)
        add_bytes(out, texts[i].bytes, texts[i].length);
}

/* Whether the object is new, and so must follow in full. */
static bool add_reference(key_writer *out, const void *object) {
    bool added = false;
    add_number(out, gm_intern(out->context, &out->seen, (const void *)&object, sizeof object, &added));
    return added;
}

/* Warnings and errors quote it. */
static void add_pointer(key_writer *out, const gm_json *value) {
    char pointer[sizeof out->context->error.pointer] = "";
    if (value)
        gm_json_pointer(value, pointer, sizeof pointer);
    add_string(out, value ? pointer : NULL);
}

/* All the bytes count, so a new option can't be left out. Stray padding can only cause a miss. */
static void add_options(key_writer *out, const gm_compile_options *options) {
    gm_compile_options plain;
    memcpy(&plain, options, sizeof plain);
    plain.size = 0;
    plain.documents = NULL;
    plain.tool_trigger = plain.tool_closer = NULL; /* they are in the IR, where they matter */
    plain.cancelled = NULL;
    plain.cancelled_argument = NULL;
    add_bytes(out, &plain, sizeof plain);
    for (size_t i = 0; options->documents && i < options->document_count; i++) {
        add_string(out, options->documents[i].uri);
        add_bytes(out, options->documents[i].json, options->documents[i].length);
    }
}

static void add_schema(key_writer *out, const gm_json *schema) {
    if (!add_reference(out, schema))
        return;
    gm_write_json(out->context, out->key, schema, 0);
    gm_write(out->context, out->key, "", 1);
    add_pointer(out, schema);
}

static void add_dfa(key_writer *out, const gm_dfa *dfa) {
    add_number(out, dfa->state_count);
    if (dfa->state_count == 0)
        return;
    add_bytes(out, dfa->labels, dfa->state_count * sizeof *dfa->labels);
    add_bytes(out, dfa->first_edge, (dfa->state_count + 1) * sizeof *dfa->first_edge);
    add_bytes(out, dfa->edges, dfa->first_edge[dfa->state_count] * sizeof *dfa->edges);
}

static void add_json_value(key_writer *out, const gm_json_value *value) {
    add_number(out, (uint64_t)value->root_count << 2 | value->may_refuse << 1 | (value->options != NULL));
    add_number(out, value->normal ? value->term : UINT64_MAX);
    if (add_reference(out, value->quoted) && value->quoted)
        add_dfa(out, value->quoted);
    if (value->options)
        add_options(out, value->options);
    for (const gm_root *root = value->roots; root < value->roots + value->root_count; root++) {
        add_texts(out, root->name, root->name != NULL);
        add_schema(out, root->schema);
    }
}

static void add_expression(key_writer *out, const gm_expression *expression) {
    gm_spend(out->context, 8);
    if (!add_reference(out, expression) || !expression)
        return;
    add_number(out, (uint64_t)expression->part_count << 32 | expression->kind);
    switch (expression->kind) {
    case GM_IR_LITERAL:
        add_texts(out, &expression->literal, 1);
        break;
    case GM_IR_CLASS:
    case GM_IR_TOKENS:
        add_bytes(out, expression->class.items, expression->class.count * sizeof *expression->class.items);
        break;
    case GM_IR_REPEAT:
        add_number(out, (uint64_t)expression->min << 32 | expression->max);
        break;
    case GM_IR_GRAPH:
        for (uint32_t i = 0; i < expression->part_count; i++)
            add_number(out, (uint64_t)expression->arcs[i].from << 32 | expression->arcs[i].to);
        break;
    case GM_IR_RULE:
    case GM_IR_CALL:
        add_number(out, expression->rule);
        break;
    case GM_IR_REGEX:
        add_texts(out, &expression->regex.source, 1);
        add_pointer(out, expression->regex.field);
        break;
    case GM_IR_DFA:
        add_number(out, expression->is_free_text);
        add_dfa(out, expression->dfa);
        break;
    case GM_IR_DISPATCH:
        add_number(out, expression->dispatch->required << 1 | expression->dispatch->repeats);
        add_texts(out, expression->dispatch->triggers, expression->dispatch->trigger_count);
        add_texts(out, expression->dispatch->excludes, expression->dispatch->exclude_count);
        break;
    case GM_IR_TERMINAL_END:
        add_number(out, expression->terminal);
        break;
    case GM_IR_JSON:
        add_json_value(out, expression->json);
        break;
    case GM_IR_ONCE:
        add_number(out, expression->mark);
        break;
    case GM_IR_OBJECT:
    case GM_IR_SEQUENCE:
    case GM_IR_CHOICE:
    case GM_IR_SPACE:
        break;
    }
    for (uint32_t i = 0; i < expression->part_count; i++)
        add_expression(out, expression->parts[i]);
}

gm_text gm_ir_key(const gm_ir *ir, const gm_expression *root) {
    gm_context *context = ir->context;
    gm_writer key = {0};
    key_writer out = {.context = context, .key = &key};
    add_expression(&out, root);
    add_number(&out, ir->rules.count);
    for (uint32_t i = 0; i < ir->rules.count; i++) {
        const gm_named_rule *rule = &ir->rules.items[i];
        add_string(&out, rule->name);
        add_number(&out, rule->place.offset);
        add_number(&out, rule->max_length);
        add_pointer(&out, rule->place.field);
        if (add_reference(&out, rule->place.source.bytes))
            add_texts(&out, &rule->place.source, 1);
        add_expression(&out, rule->body);
    }
    add_number(&out, ir->schemas.count); /* they give the numbers of terms their meaning */
    for (uint32_t i = 0; i < ir->schemas.count; i++)
        add_schema(&out, ir->schemas.items[i].schema);
    add_number(&out, context->warnings.count);
    for (uint32_t i = 0; i < context->warnings.count; i++) {
        add_string(&out, context->warnings.items[i].pointer);
        add_string(&out, context->warnings.items[i].message);
    }
    add_options(&out, &context->options);
    return gm_written(context, &key);
}
