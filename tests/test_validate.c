/* gm_validate's findings, outcomes and errors. The official suite, in tests/oracle, checks its verdicts. */
#include "support/quotes.h"
#include "support/test.h"
#include "json/writer.h"

#include <gramask/validate.h>
#include <stdio.h>
#include <string.h>

static gm_report *try_validate(const char *schema, const char *text, gm_compile_options options,
                               gm_error *error) {
    options.size = sizeof options;
    gm_report *report = NULL;
    gm_validate(with_quotes(schema), strlen(schema), with_quotes(text), strlen(text), &options, &report,
                error);
    return report;
}

static gm_report *validate(const char *schema, const char *text, gm_compile_options options) {
    gm_error error;
    gm_report *report = try_validate(schema, text, options, &error);
    assert_string_equal(error.message, "");
    return report;
}

static gm_outcome outcome_of(const char *schema, const char *text, gm_compile_options options) {
    gm_report *report = validate(schema, text, options);
    const gm_outcome outcome = gm_report_outcome(report);
    size_t count = 0;
    gm_report_findings(report, &count);
    assert_int_equal(count == 0, outcome == GM_OUTCOME_VALUE || outcome == GM_OUTCOME_REFUSAL);
    gm_report_free(report);
    return outcome;
}

/* A line for each finding. */
static void assert_findings(const char *schema, const char *text, const char *expected) {
    gm_report *report = validate(schema, text, (gm_compile_options){0});
    size_t count = 0;
    const gm_finding *findings = gm_report_findings(report, &count);
    char lines[2000] = "";
    for (size_t i = 0; i < count; i++)
        (void)snprintf(lines + strlen(lines), sizeof lines - strlen(lines), "%s%s [%s] %s", i ? "\n" : "",
                       findings[i].pointer, findings[i].keyword, findings[i].message);
    assert_string_equal(lines, with_quotes(expected));
    gm_report_free(report);
}

static const gm_compile_options DEFAULTS;
static const char ORDER[] =
    "{'type':'object','required':['id','status'],'additionalProperties':false,'properties':{"
    "'id':{'type':'integer'},'status':{'enum':['paid','refunded']},"
    "'a/b':{'items':{'$ref':'#/$defs/note'}}},'$defs':{'note':{'maxLength':1}}}";

static void each_keyword_says_what_is_wrong(void **state) {
    (void)state;
    static const char *const CASES[][3] = {
        {"{'type':['string','null']}", "[]", " [type] expected string or null, found an array"},
        {"{'properties':{'n':{'type':'integer'}}}", "{'n':'x','n':1}",
         "/n [duplicateKey] the key 'n' appears more than once"},
        {"true", "[{'a':{'b':1,'\\u0062':1}}]", "/0/a/b [duplicateKey] the key 'b' appears more than once"},
        {"{'const':{'a':1}}", "2", " [const] expected {'a':1}, found 2"},
        {"{'exclusiveMinimum':0.1}", "1e-1", " [exclusiveMinimum] must be greater than 0.1, but is 1e-1"},
        {"{'maximum':9007199254740992}", "9007199254740993",
         " [maximum] must be at most 9007199254740992, but is 9007199254740993"},
        {"{'minimum':0,'type':'integer','multipleOf':2,'not':{'const':1}}", "1e12345678901234567890", ""},
        {"{'minimum':1e-999}", "1e-12345678901234567890",
         " [minimum] must be at least 1e-999, but is 1e-12345678901234567890"},
        {"{'multipleOf':0.01}", "0.075", " [multipleOf] must be a multiple of 0.01, but is 0.075"},
        {"{'minLength':2}", "'\\ud83e\\udd8a'", " [minLength] must have at least 2 characters, but has 1"},
        {"{'pattern':'^a'}", "'b\\n'", " [pattern] 'b\\n' must match the pattern '^a'"},
        {"{'format':'date'}", "'2023-02-29'", " [format] '2023-02-29' is not a valid date"},
        {"{'uniqueItems':true}", "[0,{'a':1,'b':2},{'b':2.0,'a':1}]",
         " [uniqueItems] the items must all differ, but those at 1 and 2 are equal"},
        {"{'contains':{'const':1},'maxContains':1}", "[1,1]",
         " [maxContains] at most 1 of the items must match the schema {'const':1}, but 2 do"},
        {"{'prefixItems':[true],'items':false}", "[1,2]", "/1 [items] no item is allowed here"},
        {"{'properties':{'not':false}}", "{'not':1}", "/not [properties] the property 'not' is not allowed"},
        {"{'dependentRequired':{'a':['b']}}", "{'a':1}",
         " [dependentRequired] the property 'b' is missing, which 'a' requires"},
        {"{'propertyNames':{'maxLength':1}}", "{'ab':1}",
         " [propertyNames] the property name 'ab' must match the schema {'maxLength':1}"},
        {"{'allOf':[{'properties':{'a':{'type':'null'}}}],'unevaluatedProperties':false}", "{'a':1,'b':1}",
         "/a [type] expected null, found 1\n/b [unevaluatedProperties] the property 'b' is not allowed"},
        {"{'not':{'type':'null'}}", "null", " [not] must not match the schema {'type':'null'}"},
        {"{'oneOf':[{'minimum':0},{'maximum':9}]}", "5",
         " [oneOf] matches alternatives 1 and 2, but must match exactly one"},
        {"false", "1", " [] no value is allowed here"},
    };
    for (size_t i = 0; i < COUNT(CASES); i++)
        assert_findings(CASES[i][0], CASES[i][1], CASES[i][2]);
}

static void every_fault_is_listed_with_its_places(void **state) {
    (void)state;
    assert_findings(ORDER, "\xEF\xBB\xBF { 'status' : '\\u0070aid',\r\n'id': 1.0e2 }\n", "");
    assert_findings(ORDER, "{'status':'open','x':1,'a/b':['','no']}",
                    " [required] the required property 'id' is missing\n"
                    "/x [additionalProperties] the property 'x' is not allowed\n"
                    "/status [enum] expected 'paid' or 'refunded', found 'open'\n"
                    "/a~1b/1 [maxLength] must have at most 1 character, but has 2");
    gm_report *report = validate(ORDER, "{'id':1,'status':'paid','a/b':['no']}", DEFAULTS);
    size_t count = 0;
    assert_string_equal(gm_report_findings(report, &count)->schema_pointer, "/$defs/note/maxLength");
    gm_report_free(report);
}

static void a_union_is_explained_by_the_branch_that_was_meant(void **state) {
    (void)state;
    static const char PETS[] =
        "{'oneOf':[{'$ref':'#/$defs/cat'},{'$ref':'#/$defs/dog'},{'type':'null'}],'$defs':{"
        "'cat':{'type':'object','properties':{'kind':{'const':'cat'}}},"
        "'dog':{'type':'object','properties':{'kind':{'const':'dog'},'age':{'minimum':0}}}}}";
    assert_findings(PETS, "{'kind':'dog','age':-1}", "/age [minimum] must be at least 0, but is -1");
    assert_findings(PETS, "{'kind':'cow'}",
                    " [oneOf] matches none of the 3 alternatives: (1) kind: expected 'cat', found 'cow'; "
                    "(2) kind: expected 'dog', found 'cow'; (3) expected null, found an object");
}

static void every_prefix_of_a_document_is_truncated(void **state) {
    (void)state;
    static const char WHOLE[] = "{'a': [-1.5e+3, true, null, 'é🦊\\ud83e\\udd8a\\n'], 'b': {}}";
    for (size_t length = 0; length < strlen(WHOLE); length++) {
        char prefix[sizeof WHOLE] = "";
        memcpy(prefix, WHOLE, length);
        if (outcome_of("{}", prefix, DEFAULTS) != GM_OUTCOME_TRUNCATED)
            fail_msg("not truncated: %s", prefix);
    }
}

static void what_no_ending_could_mend_is_a_parse_error(void **state) {
    (void)state;
    static const char *const TEXTS[] = {"{'a':1,}", "Sure! {}",  "{} Done.", "```json\n{}\n```",
                                        "[01",      "{a",        "'\\x",     "'\xff",
                                        "[\xc3",    "'\\ud83ex", "nul ",     "NaN"};
    for (size_t i = 0; i < COUNT(TEXTS); i++)
        if (outcome_of("{}", TEXTS[i], DEFAULTS) != GM_OUTCOME_PARSE_ERROR)
            fail_msg("not a parse error: %s", TEXTS[i]);
}

static void a_refusal_needs_its_option(void **state) {
    (void)state;
    const gm_compile_options refusing = {.allow_refusal = true};
    assert_int_equal(outcome_of(ORDER, "{'refusal':'no'}", DEFAULTS), GM_OUTCOME_SCHEMA_VIOLATION);
    assert_int_equal(outcome_of(ORDER, "{'refusal':'no','id':1}", refusing), GM_OUTCOME_SCHEMA_VIOLATION);
    gm_report *report = validate(ORDER, "{'refusal':'no\\norder'}", refusing);
    assert_int_equal(gm_report_outcome(report), GM_OUTCOME_REFUSAL);
    assert_string_equal(gm_report_text(report, NULL), "no\norder");
    gm_report_free(report);
}

static void calls_and_regexes_have_outcomes_too(void **state) {
    (void)state;
    static const char TOOLS[] = "{'messages':[],'tools':[{'name':'f','input_schema':{'required':['n']}}]}";
    static const char REGEX[] = "{'messages':[],'guided_regex':'a+b'}";
    assert_findings(TOOLS, "So <tool_call>{'arguments':{'n':'}'},'name':'f'} </tool_call>.", "");
    assert_findings(TOOLS, "<tool_call>{'name':'f','arguments':{}}</tool_call>",
                    "/arguments [required] the required property 'n' is missing");
    assert_findings(TOOLS, "<tool_call>{'name':'g','arguments':{}}</tool_call>",
                    "/name [enum] 'g' is not a tool that may be called; those are 'f'");
    assert_int_equal(outcome_of(TOOLS, "<tool_call>{'name':'f',", DEFAULTS), GM_OUTCOME_TRUNCATED);
    assert_int_equal(outcome_of(TOOLS, "<tool_call>{'name':'f','arguments':{'n':1}}</to", DEFAULTS),
                     GM_OUTCOME_TRUNCATED);
    assert_int_equal(outcome_of(TOOLS, "<tool_call>f(1)</tool_call>", DEFAULTS), GM_OUTCOME_PARSE_ERROR);
    assert_int_equal(outcome_of(REGEX, "aab", DEFAULTS), GM_OUTCOME_VALUE);
    assert_int_equal(outcome_of(REGEX, "aa", DEFAULTS), GM_OUTCOME_TRUNCATED);
    assert_int_equal(outcome_of(REGEX, "ac", DEFAULTS), GM_OUTCOME_SCHEMA_VIOLATION);
}

static void a_malformed_schema_is_an_error_whatever_the_text(void **state) {
    (void)state;
    static const char *const CASES[][2] = {
        {"{'properties':{'a':{'type':'text'}}}", "/properties/a/type"},
        {"{'properties':{'a':{'required':true}}}", "/properties/a/required"},
        {"{'items':{'$ref':'#/$defs/a'},'$defs':{'a':{'minLength':1.5}}}", "/$defs/a/minLength"},
        {"{'items':{'$ref':'#/$defs/a'}}", "/items/$ref"},
        {"{'anyOf':[true,3]}", "/anyOf/1"},
        {"{'multipleOf':0}", "/multipleOf"},
        {"{'dependencies':{'a':[1]}}", "/dependencies/a/0"},
        {"7", ""},
    };
    static const char *const TEXTS[] = {"null", "{", "no JSON"};
    for (size_t i = 0; i < COUNT(CASES) * COUNT(TEXTS); i++) {
        gm_error error;
        assert_null(try_validate(CASES[i / COUNT(TEXTS)][0], TEXTS[i % COUNT(TEXTS)], DEFAULTS, &error));
        assert_int_equal(error.status, GM_ERROR_SCHEMA);
        assert_string_equal(error.pointer, CASES[i / COUNT(TEXTS)][1]);
    }
    gm_error error;
    assert_null(try_validate("{'allOf':[{'$ref':'#'}]}", "1", DEFAULTS, &error));
    assert_contains(error.message, "leads back to itself");
}

static void what_cannot_be_checked_is_refused_unless_lenient(void **state) {
    (void)state;
    static const char *const SCHEMAS[] = {"{'pattern':'(a+)\\\\1'}", "{'$ref':'other.json'}"};
    for (size_t i = 0; i < COUNT(SCHEMAS); i++) {
        gm_error error;
        assert_null(try_validate(SCHEMAS[i], "'b'", DEFAULTS, &error));
        assert_int_equal(error.status, GM_ERROR_UNSUPPORTED);
        assert_int_equal(outcome_of(SCHEMAS[i], "'b'", (gm_compile_options){.lenient = true}),
                         GM_OUTCOME_VALUE);
    }
}

static void check_large_inputs(gm_context *context, void *argument) {
    (void)argument;
    gm_writer doubling = {0};
    gm_write_literal(context, &doubling, "{'$ref':'#/$defs/0','$defs':{'60':{'type':'null'}");
    for (int i = 0; i < 60; i++)
        gm_write_literal(context, &doubling,
                         gm_format(context, ",'%d':{'allOf':[{'$ref':'#/$defs/%d'},{'$ref':'#/$defs/%d'}]}",
                                   i, i + 1, i + 1));
    gm_write_literal(context, &doubling, "}}");
    assert_findings(gm_written(context, &doubling).bytes, "null", "");
    assert_findings(gm_written(context, &doubling).bytes, "1", " [type] expected null, found 1");

    gm_writer numbers = {0};
    for (int i = 0; i < 100000; i++)
        gm_write_literal(context, &numbers,
                         gm_format(context, "%c%d%s", i ? ',' : '[', i, i < 99999 ? "" : "]"));
    assert_findings("{'uniqueItems':true}", gm_written(context, &numbers).bytes, "");
    gm_report *report = validate("{'items':{'type':'null'}}", gm_written(context, &numbers).bytes, DEFAULTS);
    size_t count = 0;
    gm_report_findings(report, &count);
    assert_int_equal(count, 100);
    gm_report_free(report);

    char nested[2 * 250 + 2] = "";
    memset(nested, '[', 250);
    nested[250] = '1';
    memset(nested + 251, ']', 250);
    assert_int_equal(
        outcome_of("{'anyOf':[{'type':'array','items':{'$ref':'#'}},{'type':'array','minItems':1,"
                   "'items':{'$ref':'#'}}]}",
                   nested, DEFAULTS),
        GM_OUTCOME_SCHEMA_VIOLATION);
}

static void large_inputs_stay_within_the_default_work(void **state) {
    (void)state;
    assert_int_equal(gm_context_run(NULL, check_large_inputs, NULL, NULL), GM_OK);
}

static void missing_arguments_are_errors(void **state) {
    (void)state;
    gm_report *report = NULL;
    assert_int_equal(gm_validate("{}", 2, "1", 1, NULL, NULL, NULL), GM_ERROR_ARGUMENT);
    assert_int_equal(gm_validate("{}", 2, NULL, 1, NULL, &report, NULL), GM_ERROR_ARGUMENT);
    assert_int_equal(gm_validate(NULL, 2, "1", 1, NULL, &report, NULL), GM_ERROR_ARGUMENT);
    assert_null(report);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_keyword_says_what_is_wrong),
        cmocka_unit_test(every_fault_is_listed_with_its_places),
        cmocka_unit_test(a_union_is_explained_by_the_branch_that_was_meant),
        cmocka_unit_test(every_prefix_of_a_document_is_truncated),
        cmocka_unit_test(what_no_ending_could_mend_is_a_parse_error),
        cmocka_unit_test(a_refusal_needs_its_option),
        cmocka_unit_test(calls_and_regexes_have_outcomes_too),
        cmocka_unit_test(a_malformed_schema_is_an_error_whatever_the_text),
        cmocka_unit_test(what_cannot_be_checked_is_refused_unless_lenient),
        cmocka_unit_test(large_inputs_stay_within_the_default_work),
        cmocka_unit_test(missing_arguments_are_errors),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
