/* The public calls that compile: each runs a front end and emits its expression. */
#include "base/utf8.h"
#include "front/compile.h"
#include "front/front.h"
#include "front/request/strict.h"
#include "validate/check.h"

#include <string.h>

static void vet(gm_context *context, void *argument) {
    (void)context;
    gm_validator *validator = argument;
    gm_vet_schema(validator, validator->root);
}

/* The normal form reads only the parts that some value can meet, and has refused their faults. */
static void warn_of_unread_fault(gm_context *context, gm_read_schema read) {
    gm_validator validator = {.context = context, .root = read.schema, .resolver = read.resolver};
    const gm_status status = gm_attempt(context, vet, &validator);
    if (status == GM_ERROR_SCHEMA || status == GM_ERROR_UNSUPPORTED)
        gm_warn(context, GM_WARNING_IGNORED, read.schema, "a part that no value reaches is faulty: %s",
                context->error.message);
    else if (status != GM_OK)
        gm_fail_again(context);
}

typedef struct reading {
    const gm_vocab *vocab;
    gm_expression_reader *read;
    const void *input;
} reading;

static void read_and_emit(gm_machine *machine, const void *input) {
    const reading *job = input;
    gm_ir ir = {.context = machine->context, .vocab = job->vocab};
    const gm_expression *root = job->read(&ir, job->input);
    gm_emit(&ir, root, machine);
    if (root->kind == GM_IR_JSON)
        machine->states.items[machine->start].flags |= GM_STATE_OPENS_JSON;
    for (uint32_t i = 0; i < ir.schemas.count; i++)
        warn_of_unread_fault(ir.context, ir.schemas.items[i]);
}

gm_status gm_compile_expression(const gm_vocab *vocab, gm_expression_reader *read, const void *input,
                                const gm_compile_options *options, gm_grammar **out, gm_error *error) {
    return gm_compile(vocab, read_and_emit, &(reading){vocab, read, input}, options, out, error);
}

static const gm_expression *read_schema(gm_ir *ir, gm_text text) {
    const gm_root root = {gm_json_parse(ir->context, text), NULL};
    return gm_ir_json(
        ir,
        (gm_json_value){.roots = &root, .root_count = 1, .may_refuse = ir->context->options.allow_refusal});
}

static const gm_expression *read_request(gm_ir *ir, gm_text text) {
    const gm_request_body request = gm_read_request(ir->context, text);
    gm_require_strict(ir->context, &request);
    return gm_lower_request(ir, &request);
}

const gm_expression *gm_read_source(gm_ir *ir, gm_source source, gm_text text) {
    if (!text.bytes)
        gm_fail(ir->context, GM_ERROR_ARGUMENT, NULL, "the text to compile is NULL");
    switch (source) {
    case GM_SOURCE_JSON_SCHEMA:
        return read_schema(ir, text);
    case GM_SOURCE_REQUEST:
        return read_request(ir, text);
    case GM_SOURCE_REGEX:
        return gm_ir_regex(ir, text, NULL);
    case GM_SOURCE_GBNF:
        return gm_read_gbnf(ir, text, NULL);
    case GM_SOURCE_LARK:
        return gm_read_lark(ir, text, NULL);
    case GM_SOURCE_STRUCTURAL_TAG:
        return gm_read_structural_tag(ir, gm_json_parse(ir->context, text));
    }
    gm_fail(ir->context, GM_ERROR_ARGUMENT, NULL, "source is not a gm_source");
}

typedef struct source_text {
    gm_source source;
    gm_text text;
} source_text;

static const gm_expression *read_source_text(gm_ir *ir, const void *input) {
    const source_text *given = input;
    return gm_read_source(ir, given->source, given->text);
}

gm_status gm_compile_source(const gm_vocab *vocab, gm_source source, gm_text text,
                            const gm_compile_options *options, gm_grammar **out, gm_error *error) {
    return gm_compile_expression(vocab, read_source_text, &(source_text){source, text}, options, out, error);
}

gm_status gm_compile_json_schema(const gm_vocab *vocab, const char *json, size_t length,
                                 const gm_compile_options *options, gm_grammar **out, gm_error *error) {
    return gm_compile_source(vocab, GM_SOURCE_JSON_SCHEMA, (gm_text){json, length}, options, out, error);
}

gm_status gm_compile_request(const gm_vocab *vocab, const char *json, size_t length,
                             const gm_compile_options *options, gm_grammar **out, gm_error *error) {
    return gm_compile_source(vocab, GM_SOURCE_REQUEST, (gm_text){json, length}, options, out, error);
}

gm_status gm_compile_regex(const gm_vocab *vocab, const char *regex, size_t length,
                           const gm_compile_options *options, gm_grammar **out, gm_error *error) {
    return gm_compile_source(vocab, GM_SOURCE_REGEX, (gm_text){regex, length}, options, out, error);
}

gm_status gm_compile_gbnf(const gm_vocab *vocab, const char *gbnf, size_t length,
                          const gm_compile_options *options, gm_grammar **out, gm_error *error) {
    return gm_compile_source(vocab, GM_SOURCE_GBNF, (gm_text){gbnf, length}, options, out, error);
}

gm_status gm_compile_lark(const gm_vocab *vocab, const char *lark, size_t length,
                          const gm_compile_options *options, gm_grammar **out, gm_error *error) {
    return gm_compile_source(vocab, GM_SOURCE_LARK, (gm_text){lark, length}, options, out, error);
}

gm_status gm_compile_structural_tag(const gm_vocab *vocab, const char *json, size_t length,
                                    const gm_compile_options *options, gm_grammar **out, gm_error *error) {
    return gm_compile_source(vocab, GM_SOURCE_STRUCTURAL_TAG, (gm_text){json, length}, options, out, error);
}

const gm_expression *gm_read_choices(gm_ir *ir, const gm_text *choices, size_t count, const gm_json *field) {
    gm_context *context = ir->context;
    if (count == 0)
        gm_fail(context, GM_ERROR_UNSATISFIABLE, field, "the list of choices is empty");
    const gm_expression **literals = GM_NEW(context, const gm_expression *, count);
    size_t room = context->options.max_input_bytes;
    for (size_t i = 0; i < count; i++) {
        if (choices[i].length > room)
            gm_fail(context, GM_ERROR_LIMIT, field, "too large: the choices exceed max_input_bytes (%zu)",
                    context->options.max_input_bytes);
        room -= choices[i].length;
        const size_t valid = gm_utf8_valid_length(choices[i].bytes, choices[i].length);
        if (valid < choices[i].length)
            gm_fail(context, GM_ERROR_SYNTAX, field, "choice %zu is not UTF-8 at byte %zu", i + 1, valid + 1);
        literals[i] = gm_ir_literal(ir, choices[i]);
    }
    return gm_ir_choice(ir, literals, count);
}

typedef struct choice_list {
    const char *const *choices;
    const size_t *lengths;
    size_t count;
} choice_list;

static const gm_expression *read_choice_list(gm_ir *ir, const void *input) {
    const choice_list *list = input;
    gm_text *texts = GM_NEW(ir->context, gm_text, list->count);
    for (size_t i = 0; i < list->count; i++) {
        if (!list->choices || !list->choices[i])
            gm_fail(ir->context, GM_ERROR_ARGUMENT, NULL, "choice %zu is NULL", i + 1);
        texts[i] = (gm_text){list->choices[i], list->lengths ? list->lengths[i] : strlen(list->choices[i])};
    }
    return gm_read_choices(ir, texts, list->count, NULL);
}

gm_status gm_compile_choices(const gm_vocab *vocab, const char *const *choices, const size_t *lengths,
                             size_t count, const gm_compile_options *options, gm_grammar **out,
                             gm_error *error) {
    return gm_compile_expression(vocab, read_choice_list, &(choice_list){choices, lengths, count}, options,
                                 out, error);
}
