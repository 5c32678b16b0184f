/* Free text with tool calls in it. */
#include "support/walks.h"

#include <cjson/cJSON.h>
#include <gramask/validate.h>
#include <stdio.h>
#include <string.h>

#define REQUEST(choice)                                                                                      \
    "{\"messages\":[],\"tool_choice\":\"" choice "\",\"tools\":[{\"type\":\"function\",\"function\":{"       \
    "\"name\":\"say\",\"parameters\":{\"properties\":{\"text\":{\"type\":\"string\"}},"                      \
    "\"required\":[\"text\"],\"additionalProperties\":false}}}]}"
#define CALL(text) "{\"name\":\"say\",\"arguments\":{\"text\":\"" text "\"}}"

static gm_compile_options marked_by(const char *trigger, const char *closer) {
    return (gm_compile_options){
        .size = sizeof(gm_compile_options), .tool_trigger = trigger, .tool_closer = closer};
}

static void a_trigger_opens_a_call_and_a_closer_ends_it(void **state) {
    (void)state;
    static const struct {
        const char *trigger, *closer;
        language_case texts;
    } cases[] = {
        {"<t>",
         "</t>",
         {REQUEST("auto"),
          {"", "no call, just {braces} and </t>", "ends in <t", "<<t>" CALL("") "</t>",
           "a<t>\n" CALL("<t></t>") "\n</t>b<t>" CALL("2") "</t>"},
          {"<t>", "<<t>text", "<t></t>", "<t>" CALL(""), "<t>" CALL("") "</", "<t>" CALL("") CALL("") "</t>",
           "<t>{\"name\":\"shout\",\"arguments\":{\"text\":\"\"}}</t>"}}},
        /* A trigger that overlaps itself is still found. */
        {"aabaac", "!", {REQUEST("auto"), {"aabaabaac" CALL("") "!", "aabaabac"}, {"aabaabaac", "aaabaac."}}},
        {"→", NULL, {REQUEST("auto"), {"→" CALL("") "more", "←"}, {"→more"}}},
        {"```\n", "\n```", {REQUEST("auto"), {"```\n" CALL("") "\n```\n"}, {"```\n" CALL("") "```"}}},
        {"<t>", "</t>", {REQUEST("none"), {"", "<t>anything"}, {NULL}}},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        const gm_compile_options options = marked_by(cases[i].trigger, cases[i].closer);
        assert_language(gm_compile_request, &cases[i].texts, &options);
    }
}

static unsigned calls_seen;

/* The trigger is the letter e, which walks often meet, and the closer is a full stop. */
static bool has_only_whole_calls(const void *rules, const char *text, size_t length) {
    (void)rules;
    const char *const end = text + length;
    while ((text = memchr(text, 'e', (size_t)(end - text)))) {
        text++;
        cJSON *call = cJSON_ParseWithLengthOpts(text, (size_t)(end - text), &text, false);
        const char *name = cJSON_GetStringValue(cJSON_GetObjectItem(call, "name"));
        const bool valid =
            name && strcmp(name, "say") == 0 &&
            cJSON_IsString(cJSON_GetObjectItem(cJSON_GetObjectItem(call, "arguments"), "text"));
        cJSON_Delete(call);
        if (!valid || text[strspn(text, " \t\r\n")] != '.')
            return false;
        calls_seen++;
    }
    return true;
}

static void a_budget_never_leaves_a_call_open(void **state) {
    (void)state;
    const gm_compile_options options = marked_by("e", ".");
    gm_grammar *grammar = must_compile(gm_compile_request, REQUEST("auto"), &options);
    assert_walks_finish(grammar, "text with calls", 300, has_only_whole_calls, NULL);
    assert_true(calls_seen > 100);
    gm_grammar_free(grammar);
}

static void an_empty_trigger_is_refused(void **state) {
    (void)state;
    const gm_compile_options options = marked_by("", NULL);
    must_refuse(gm_compile_request, REQUEST("auto"), &options, GM_ERROR_ARGUMENT, "tool_trigger");
}

static void the_validator_knows_required_calls(void **state) {
    (void)state;
    static const struct {
        const char *text;
        gm_outcome outcome;
    } cases[] = {{"<t>" CALL("a") "</t>\n<t>" CALL("b") "</t>", GM_OUTCOME_VALUE},
                 {"", GM_OUTCOME_TRUNCATED},
                 {"<t>" CALL("a") "</t><", GM_OUTCOME_TRUNCATED},
                 {CALL("a"), GM_OUTCOME_PARSE_ERROR},
                 {"<t>" CALL("a") "</t> and", GM_OUTCOME_PARSE_ERROR},
                 {"<t>{\"name\":\"say\",\"arguments\":{}}</t>", GM_OUTCOME_SCHEMA_VIOLATION}};
    const gm_compile_options options = marked_by("<t>", "</t>");
    const char *request = REQUEST("required");
    for (size_t i = 0; i < COUNT(cases); i++) {
        gm_report *report = NULL;
        assert_int_equal(gm_validate(request, strlen(request), cases[i].text, strlen(cases[i].text), &options,
                                     &report, NULL),
                         GM_OK);
        assert_int_equal(gm_report_outcome(report), cases[i].outcome);
        gm_report_free(report);
    }
}

static void a_trigger_that_cannot_be_enforced_is_refused(void **state) {
    (void)state;
    static const struct {
        const char *trigger;
        gm_status status;
        const char *pointer;
    } cases[] = {{"", GM_ERROR_SCHEMA, "/grammar_lazy"},
                 {"{\"type\":4,\"value\":\"a\"}", GM_ERROR_SCHEMA, "/grammar_triggers/0"},
                 {"{\"type\":1,\"value\":\"\"}", GM_ERROR_LIMIT, "/grammar_triggers/0"},
                 {"{\"type\":1,\"value\":\"b\"}", GM_ERROR_UNSATISFIABLE, "/grammar_triggers/0"},
                 {"{\"type\":2,\"value\":\"a+\"}", GM_ERROR_UNSUPPORTED, "/grammar_triggers/0/value"},
                 {"{\"type\":2,\"value\":\"x(a)\"}", GM_ERROR_UNSUPPORTED, "/grammar_triggers/0/value"},
                 {"{\"type\":2,\"value\":\"(a)(b)\"}", GM_ERROR_UNSUPPORTED, "/grammar_triggers/0/value"},
                 {"{\"type\":2,\"value\":\"a[\"}", GM_ERROR_SYNTAX, "/grammar_triggers/0/value"},
                 {"{\"type\":3,\"value\":\"a\"}", GM_ERROR_UNSUPPORTED, "/grammar_triggers/0/value"}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        char request[256];
        (void)snprintf(request, sizeof request,
                       "{\"prompt\":\"\",\"grammar\":\"root ::= [a] "
                       "[b]\",\"grammar_lazy\":true,\"grammar_triggers\":[%s]}",
                       cases[i].trigger);
        const gm_error error = must_refuse(gm_compile_request, request, NULL, cases[i].status, "trigger");
        assert_string_equal(error.pointer, cases[i].pointer);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_trigger_opens_a_call_and_a_closer_ends_it),
        cmocka_unit_test(a_budget_never_leaves_a_call_open),
        cmocka_unit_test(an_empty_trigger_is_refused),
        cmocka_unit_test(the_validator_knows_required_calls),
        cmocka_unit_test(a_trigger_that_cannot_be_enforced_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
