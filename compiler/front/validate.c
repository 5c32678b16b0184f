/* gm_validate: sorts an output into a value, a refusal, a parse error, a violation or a truncated text. */
#include "automata/regex/pattern.h"
#include "base/file.h"
#include "base/utf8.h"
#include "core/step.h"
#include "front/request/strict.h"
#include "validate/evaluate.h"
#include "json/writer.h"

#include <string.h>

typedef struct judge {
    gm_context *context;
    gm_report_draft *draft;
    gm_request_body request;
    gm_validator **validators; /* for each root */
} judge;

static void add_finding(const judge *state, const gm_json *where, const char *keyword, const char *message) {
    if (state->draft->findings.count < GM_MAX_FINDINGS)
        GM_PUSH(state->context, state->draft->findings,
                (gm_finding){gm_pointer_of(state->context, where), NULL, keyword, message, NULL});
}

static void give_up(const judge *state, gm_outcome outcome, const char *message) {
    state->draft->outcome = outcome;
    add_finding(state, NULL, "", message);
}

/* A token limit can cut a character in two. Any whole one in its place shows whether that is all. */
static gm_text mend_last_character(gm_context *context, gm_text text) {
    const size_t whole = gm_utf8_valid_length(text.bytes, text.length);
    const uint8_t *bytes = (const uint8_t *)text.bytes;
    size_t cut = text.length;
    U8_TRUNCATE_IF_INCOMPLETE(bytes, 0, cut);
    if (whole == text.length || cut != whole)
        return text;
    gm_writer mended = {0};
    gm_write(context, &mended, text.bytes, whole);
    gm_write_literal(context, &mended, "\xC2\xB7");
    return gm_written(context, &mended);
}

/* NULL where the text is not JSON, with the outcome set. */
static const gm_json *parse_output(const judge *state, gm_text text) {
    gm_context *context = state->context;
    gm_json_list repeats = {0};
    const gm_json *value = gm_json_try_parse(context, mend_last_character(context, text), &repeats);
    if (!value && context->error.status == GM_ERROR_SYNTAX)
        give_up(state, gm_json_ended_early(&context->error) ? GM_OUTCOME_TRUNCATED : GM_OUTCOME_PARSE_ERROR,
                gm_format(context, "%s", context->error.message));
    else if (!value)
        gm_fail_again(context);
    /* Parsers disagree on which value they keep, so no verdict on one of them would hold. */
    for (uint32_t i = 0; value && i < repeats.count && i < GM_MAX_FINDINGS; i++)
        add_finding(state, repeats.items[i], "duplicateKey",
                    gm_format(context, "the key %s appears more than once",
                              gm_show_text(context, repeats.items[i]->key)));
    return value;
}

/* A regex, choices or a grammar has no meaning apart from its automaton. Returns the outcome for the text,
   which stands at `where` or is the whole output. */
static gm_outcome judge_by_automaton(const judge *state, gm_ir *ir, const gm_expression *root,
                                     const gm_json *source, const gm_json *where, gm_text text) {
    gm_context *context = state->context;
    gm_machine *machine = gm_machine_create(context);
    gm_emit(ir, root, machine);
    const gm_automaton automaton = gm_machine_view(machine);
    gm_position position;
    gm_log log;
    gm_position_start(&automaton, &position);
    gm_spend(context, 4 * text.length);
    size_t read = 0;
    for (; read < text.length; read++) {
        gm_cursor cursor = gm_cursor_at(&position, &log);
        if (!gm_step(&automaton, &cursor, (uint8_t)text.bytes[read]))
            break;
        gm_cursor_commit(&cursor, &position);
    }
    if (read == text.length && gm_is_complete(&automaton, gm_cursor_at(&position, &log)))
        return GM_OUTCOME_VALUE;
    /* The automaton of a regex may be narrowed. */
    if (root->kind == GM_IR_REGEX &&
        gm_language_holds(gm_pattern_judge(context, gm_input_text(context, root->regex.source), true), text))
        return GM_OUTCOME_VALUE;
    GM_PUSH(context, state->draft->findings,
            (gm_finding){where ? gm_pointer_of(context, where) : NULL, gm_pointer_of(context, source),
                         source->key.bytes,
                         gm_format(context, "the text must match %s, but %s after %zu bytes",
                                   gm_show(context, source), read == text.length ? "ends" : "departs from it",
                                   read),
                         NULL});
    return read == text.length ? GM_OUTCOME_TRUNCATED : GM_OUTCOME_SCHEMA_VIOLATION;
}

static void judge_input(const judge *state, const gm_json *grammar, const gm_json *input) {
    gm_ir ir = {.context = state->context};
    if (grammar && input && input->type == GM_JSON_STRING && state->draft->findings.count < GM_MAX_FINDINGS)
        judge_by_automaton(state, &ir, gm_custom_input(&ir, grammar), gm_json_get(grammar, "definition"),
                           input, input->text);
}

static const char *list_tools(const judge *state) {
    gm_writer list = {0};
    for (uint32_t i = 0; i < state->request.roots.count; i++) {
        const gm_text *name = state->request.roots.items[i].name;
        gm_write_literal(state->context, &list, name && list.count ? ", " : "");
        gm_write_literal(state->context, &list, name ? gm_show_text(state->context, *name) : "");
    }
    return list.count ? gm_written(state->context, &list).bytes : "none";
}

static void judge_call(const judge *state, const gm_json *call) {
    gm_context *context = state->context;
    const gm_json *name = gm_json_get(call, "name");
    const gm_json *arguments = gm_json_get(call, "arguments");
    if (!name || !arguments || call->count > 2) {
        add_finding(state, call, name && arguments ? "additionalProperties" : "required",
                    "a tool call must be an object with \"name\", \"arguments\" and nothing else");
        return;
    }
    gm_spend(context, state->request.roots.count);
    for (uint32_t i = 0; name->type == GM_JSON_STRING && i < state->request.roots.count; i++) {
        const gm_text *tool = state->request.roots.items[i].name;
        if (tool && gm_text_equal(*tool, name->text)) {
            gm_validator_run(state->validators[i], arguments, state->draft);
            judge_input(state, gm_custom_grammar(&state->request, &state->request.roots.items[i]),
                        gm_json_get(arguments, "input"));
            return;
        }
    }
    add_finding(state, name, "enum",
                gm_format(context, "%s is not a tool that may be called; those are %s",
                          gm_show(context, name), list_tools(state)));
}

/* False where the value is no refusal. */
static bool judge_refusal(const judge *state, const gm_json *value) {
    const gm_json *reason = value->count == 1 ? gm_json_get(value, "refusal") : NULL;
    if (!state->context->options.allow_refusal || !reason || reason->type != GM_JSON_STRING)
        return false;
    if (state->draft->findings.count == 0) {
        state->draft->outcome = GM_OUTCOME_REFUSAL;
        state->draft->text = reason->text;
    }
    return true;
}

/* A root without a name comes first. */
static void judge_value(const judge *state, const gm_json *value) {
    if (judge_refusal(state, value))
        return;
    const bool may_be_plain = !state->request.roots.items[0].name;
    const bool may_be_call =
        !may_be_plain || (state->request.roots.count > 1 && gm_json_get(value, "arguments"));
    if (!may_be_call)
        gm_validator_run(state->validators[0], value, state->draft);
    else if (!may_be_plain || !gm_validator_run(state->validators[0], value, NULL))
        judge_call(state, value);
}

/* ---- Calls in free text ---- */

static gm_text after(gm_text text, size_t length) {
    return (gm_text){text.bytes + length, text.length - length};
}

/* Where the brackets that open the text balance, or else its end. The parser judges what lies between. */
static size_t bracketed_length(gm_text text) {
    size_t depth = 0;
    bool quoted = false;
    for (size_t i = 0; i < text.length; i++) {
        const char byte = text.bytes[i];
        if (quoted && byte == '\\')
            i++;
        else if (byte == '"')
            quoted = !quoted;
        else if (!quoted && (byte == '{' || byte == '['))
            depth++;
        else if (!quoted && (byte == '}' || byte == ']') && depth-- <= 1)
            return i + 1;
    }
    return text.length;
}

static bool skip_closer(const judge *state, gm_text *text) {
    const char *closer = state->context->options.tool_closer;
    const size_t length = closer ? strlen(closer) : 0;
    for (; length; *text = after(*text, 1)) {
        gm_spend(state->context, 1 + length / 32);
        const bool begins = memcmp(text->bytes, closer, text->length < length ? text->length : length) == 0;
        if (begins && text->length >= length)
            break;
        if (begins || !gm_is_space((uint8_t)text->bytes[0])) {
            give_up(state, begins ? GM_OUTCOME_TRUNCATED : GM_OUTCOME_PARSE_ERROR,
                    gm_format(state->context, "the tool call must be followed by %s", closer));
            return false;
        }
    }
    *text = after(*text, length);
    return true;
}

static gm_text trigger_of(const judge *state) {
    const char *trigger = state->context->options.tool_trigger;
    if (!trigger[0])
        gm_fail(state->context, GM_ERROR_ARGUMENT, NULL, "options.tool_trigger is empty");
    return (gm_text){trigger, strlen(trigger)};
}

/* Takes call `number` and its closer off the front of the text. False where nothing more can be read. */
static bool take_call(const judge *state, gm_text *text, size_t number) {
    if (state->request.roots.count == 0) {
        give_up(state, GM_OUTCOME_SCHEMA_VIOLATION, "the request allows no tool call");
        return false;
    }
    const size_t length = bracketed_length(*text);
    const gm_json *call = parse_output(state, (gm_text){text->bytes, length});
    *text = after(*text, length);
    if (!call || !skip_closer(state, text))
        return false;
    if (!judge_refusal(state, call))
        judge_call(state, call);
    if (number == 2 && state->request.one_call)
        add_finding(state, NULL, "", "the request allows only one tool call");
    if (state->draft->findings.count)
        state->draft->outcome = GM_OUTCOME_SCHEMA_VIOLATION;
    return true;
}

static void judge_calls(const judge *state, gm_text text) {
    const gm_text trigger = trigger_of(state);
    for (size_t calls = 0; text.length >= trigger.length;) {
        gm_spend(state->context, 1 + trigger.length / 32);
        const bool opens = memcmp(text.bytes, trigger.bytes, trigger.length) == 0;
        text = after(text, opens ? trigger.length : 1);
        if (opens && !take_call(state, &text, ++calls))
            return;
    }
}

static void judge_only_calls(const judge *state, gm_text text) {
    const gm_text trigger = trigger_of(state);
    for (size_t calls = 0; calls == 0 || text.length > 0;) {
        gm_spend(state->context, 1 + trigger.length / 32);
        const bool is_short = text.length < trigger.length;
        const bool begins = memcmp(text.bytes, trigger.bytes, is_short ? text.length : trigger.length) == 0;
        if (begins && !is_short) {
            text = after(text, trigger.length);
            if (!take_call(state, &text, ++calls))
                return;
        } else if (text.length > 0 && gm_is_space((uint8_t)text.bytes[0])) {
            text = after(text, 1);
        } else if (calls == 0 && !begins && !state->request.roots.items[0].name) {
            const gm_json *value = parse_output(state, text);
            if (value && !judge_refusal(state, value))
                gm_validator_run(state->validators[0], value, state->draft);
            return;
        } else {
            give_up(state, begins ? GM_OUTCOME_TRUNCATED : GM_OUTCOME_PARSE_ERROR,
                    gm_format(state->context, "expected a tool call that opens with %s", trigger.bytes));
            return;
        }
    }
}

typedef struct validation {
    gm_text schema, text;
} validation;

static gm_text checked_text(gm_context *context, gm_text text) {
    if (!text.bytes && text.length)
        gm_fail(context, GM_ERROR_ARGUMENT, NULL, "text is NULL");
    if (text.length > context->options.max_input_bytes)
        gm_fail(context, GM_ERROR_LIMIT, NULL, "too large: the text is longer than max_input_bytes (%zu)",
                context->options.max_input_bytes);
    return text.bytes ? text : (gm_text){"", 0};
}

static judge create_judge(gm_context *context, gm_text schema, gm_report_draft *draft) {
    judge state = {context, draft, gm_read_request(context, schema), NULL};
    gm_require_strict(context, &state.request);
    state.validators = GM_NEW(context, gm_validator *, state.request.roots.count);
    for (uint32_t i = 0; i < state.request.roots.count; i++)
        state.validators[i] = gm_validator_create(context, state.request.roots.items[i].schema);
    return state;
}

static void validate_calls(gm_context *context, const void *input, gm_report_draft *draft) {
    const validation *job = input;
    const gm_text text = checked_text(context, job->text);
    const judge state = create_judge(context, job->schema, draft);
    if (state.request.holders.count == 0)
        gm_fail(context, GM_ERROR_ARGUMENT, NULL, "this is a schema, and tool calls need a request");
    const gm_json *calls = parse_output(&state, text);
    if (!calls)
        return;
    if (calls->type != GM_JSON_ARRAY || calls->count == 0) {
        add_finding(&state, calls, "type", "expected an array of one or more tool calls");
        return;
    }
    for (uint32_t i = 0; i < calls->count; i++)
        judge_call(&state, &calls->items[i]);
    if (calls->count > 1 && state.request.one_call)
        add_finding(&state, &calls->items[1], "", "the request allows only one tool call");
}

static void validate(gm_context *context, const void *input, gm_report_draft *draft) {
    const validation *job = input;
    const gm_text text = checked_text(context, job->text);
    const judge state = create_judge(context, job->schema, draft);
    if (state.request.constraint == GM_CONSTRAINT_JSON) {
        const gm_json *value = parse_output(&state, text);
        if (value)
            judge_value(&state, value);
    } else if (state.request.constraint == GM_CONSTRAINT_CALLS) {
        judge_calls(&state, text);
    } else if (state.request.constraint == GM_CONSTRAINT_ONLY_CALLS) {
        judge_only_calls(&state, text);
    } else if (state.request.constraint != GM_CONSTRAINT_FREE_TEXT) {
        gm_ir ir = {.context = context};
        draft->outcome = judge_by_automaton(&state, &ir, gm_lower_request(&ir, &state.request),
                                            state.request.source, NULL, text);
    }
}

gm_status gm_validate(const char *schema, size_t schema_length, const char *text, size_t text_length,
                      const gm_compile_options *options, gm_report **out, gm_error *error) {
    const validation job = {{schema, schema_length}, {text, text_length}};
    return gm_make_report(validate, &job, options, out, error);
}

gm_status gm_validate_calls(const char *request, size_t request_length, const char *calls,
                            size_t calls_length, const gm_compile_options *options, gm_report **out,
                            gm_error *error) {
    const validation job = {{request, request_length}, {calls, calls_length}};
    return gm_make_report(validate_calls, &job, options, out, error);
}
