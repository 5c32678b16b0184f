/* The library's side of the oracle tests. For each job, a line of JSON on stdin, it prints a line that says
 * what the masks and the validator make of the job's texts, and what random walks through the masks give.
 * driver.py describes the fields. */
#include "../support/repeats.h"
#include "walk.h"
#include "json/writer.h"

#include <gramask/validate.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct job {
    const gm_vocab *vocab;
    gm_batch *batch;
    gm_text line;
    gm_context *context;
    const gm_json *fields;
    gm_text schema;
    gm_compile_options options;
    gm_writer answer;
} job;

static uint32_t count_field(const job *state, const char *name) {
    const gm_json *field = gm_json_get(state->fields, name);
    return field->type == GM_JSON_NUMBER ? (uint32_t)strtoul(field->text.bytes, NULL, 10)
                                         : field->type == GM_JSON_TRUE;
}

static void say(job *state, const char *literal) {
    gm_write_literal(state->context, &state->answer, literal);
}

static void say_string(job *state, const char *string) {
    gm_write_json_string(state->context, &state->answer, (gm_text){string, strlen(string)});
}

static void read_options(job *state) {
    const gm_json *supplied = gm_json_get(state->fields, "documents");
    gm_document *documents = GM_NEW(state->context, gm_document, supplied->count);
    for (uint32_t i = 0; i < supplied->count; i++) {
        const gm_json *document = &supplied->items[i];
        documents[i] = (gm_document){document->key.bytes, document->text.bytes, document->text.length};
    }
    state->options = (gm_compile_options){.size = sizeof state->options,
                                          .any_order = count_field(state, "any_order"),
                                          .schema_order = count_field(state, "schema_order"),
                                          .open_objects = count_field(state, "open_objects"),
                                          .allow_refusal = count_field(state, "allow_refusal"),
                                          .max_depth = count_field(state, "max_depth"),
                                          .whitespace = (gm_whitespace)count_field(state, "whitespace"),
                                          .documents = documents,
                                          .document_count = supplied->count};
}

/* True, false, or why there is no verdict. */
static void say_validity(job *state, gm_text text) {
    gm_report *report = NULL;
    gm_error error;
    if (gm_validate(state->schema.bytes, state->schema.length, text.bytes, text.length, &state->options,
                    &report, &error) == GM_OK)
        say(state, gm_report_outcome(report) <= GM_OUTCOME_REFUSAL ||
                           only_repeats_bounded_names(report, state->schema.bytes, state->schema.length)
                       ? "true"
                       : "false");
    else
        say_string(state, error.message);
    gm_report_free(report);
}

static void say_walks(job *state, gm_matcher *matcher) {
    uint64_t seed = count_field(state, "seed");
    say(state, ",\"walks\":[");
    for (uint32_t i = 0; i < count_field(state, "walks"); i++) {
        const walk result = random_walk(state->context, matcher, i % 3 == 2 ? state->batch : NULL, &seed);
        say(state, i ? ",{\"text\":" : "{\"text\":");
        gm_write_json_string(state->context, &state->answer, result.text);
        say(state, ",\"fault\":");
        say_string(state, result.fault ? result.fault : "");
        say(state, ",\"valid\":");
        say_validity(state, result.text);
        say(state, "}");
    }
    say(state, "]");
}

static void say_grammar(job *state, const gm_grammar *grammar, const gm_json *texts) {
    size_t count = 0;
    const gm_warning *warnings = gm_grammar_warnings(grammar, &count);
    bool narrowed = false;
    for (size_t i = 0; i < count; i++)
        narrowed |= warnings[i].kind == GM_WARNING_NARROWED;
    say(state, narrowed ? ",\"narrowed\":true" : ",\"narrowed\":false");

    gm_matcher *matcher = NULL;
    if (gm_matcher_create(grammar, &matcher) != GM_OK ||
        gm_batch_upload(state->batch, grammar, NULL, NULL) != GM_OK)
        abort();
    say(state, ",\"allowed\":[");
    for (uint32_t i = 0; i < texts->count; i++) {
        say(state, i ? "," : "");
        say(state, masks_allow(state->context, matcher, texts->items[i].text) ? "true" : "false");
    }
    say(state, "]");
    say_walks(state, matcher);
    gm_batch_release(state->batch, grammar, NULL, NULL);
    gm_matcher_free(matcher);
}

/* The schema in strict form, and how many findings the rewrite reports and leaves. */
static void say_strict_form(job *state) {
    gm_report *rewritten = NULL;
    gm_report *checked = NULL;
    gm_error error;
    size_t length = 0;
    size_t reported = 0;
    size_t left = 0;
    const char *text = "";
    if (gm_strict_rewrite(state->schema.bytes, state->schema.length, NULL, &rewritten, &error) == GM_OK) {
        text = gm_report_text(rewritten, &length);
        gm_report_findings(rewritten, &reported);
        if (gm_strict_check(text, length, NULL, &checked, &error) == GM_OK)
            gm_report_findings(checked, &left);
    }
    say(state,
        gm_format(state->context, ",\"strict\":{\"reported\":%zu,\"left\":%zu,\"text\":", reported, left));
    say_string(state, text);
    say(state, ",\"error\":");
    say_string(state, error.message);
    say(state, "}");
    gm_report_free(rewritten);
    gm_report_free(checked);
}

static void answer(gm_context *context, void *argument) {
    job *state = argument;
    state->context = context;
    state->fields = gm_json_parse(context, state->line);
    state->schema = gm_json_get(state->fields, "schema")->text;
    read_options(state);
    const gm_json *texts = gm_json_get(state->fields, "texts");
    say(state, "{\"valid\":[");
    for (uint32_t i = 0; i < texts->count; i++) {
        say(state, i ? "," : "");
        say_validity(state, texts->items[i].text);
    }
    say(state, "]");

    if (count_field(state, "strict"))
        say_strict_form(state);
    if (count_field(state, "compile")) {
        gm_grammar *grammar = NULL;
        gm_error error;
        const gm_status status = gm_compile_request(state->vocab, state->schema.bytes, state->schema.length,
                                                    &state->options, &grammar, &error);
        say(state, gm_format(context, ",\"status\":%d,\"message\":", status));
        say_string(state, error.message);
        if (grammar)
            say_grammar(state, grammar, texts);
        gm_grammar_free(grammar);
    }
    say(state, "}");
    (void)puts(gm_written(context, &state->answer).bytes);
    (void)fflush(stdout);
}

int main(void) {
    const gm_compile_options unlimited = {.size = sizeof unlimited, .max_work = UINT64_MAX};
    gm_vocab *vocab = NULL;
    gm_error error;
    gm_status status = gm_vocab_builtin(&vocab, &error);
    gm_batch *batch = NULL;
    const gm_batch_options one_slot = {.size = sizeof one_slot, .slot_count = 1, .arena_bytes = 256U << 20};
    status = status == GM_OK ? gm_batch_create(vocab, &one_slot, &batch, &error) : status;
    char *line = NULL;
    size_t capacity = 0;
    for (ssize_t length = 0; status == GM_OK && (length = getline(&line, &capacity, stdin)) > 0;)
        status =
            gm_context_run(&unlimited, answer,
                           &(job){.vocab = vocab, .batch = batch, .line = {line, (size_t)length}}, &error);
    if (status != GM_OK)
        (void)fprintf(stderr, "%s\n", error.message);
    free(line);
    gm_batch_free(batch);
    gm_vocab_free(vocab);
    return status != GM_OK;
}
