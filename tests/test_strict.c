/* OpenAI's strict rules: the report and the rewrite. */
#include "support/quotes.h"
#include "support/test.h"
#include "json/writer.h"

#include <gramask/validate.h>
#include <string.h>

typedef gm_status strict_call(const char *, size_t, const gm_compile_options *, gm_report **, gm_error *);

static gm_report *report_of(strict_call *call, const char *schema) {
    gm_report *report = NULL;
    gm_error error;
    call(with_quotes(schema), strlen(schema), NULL, &report, &error);
    assert_string_equal(error.message, "");
    return report;
}

/* "pointer[keyword]" for each finding. Frees the report. */
static const char *breaches_in(gm_context *context, gm_report *report) {
    size_t count = 0;
    const gm_finding *findings = gm_report_findings(report, &count);
    const char *list = "";
    for (size_t i = 0; i < count; i++) {
        assert_true(findings[i].message[0] && findings[i].mend[0]);
        list = gm_format(context, "%s%s%s[%s]", list, i ? " " : "", findings[i].pointer, findings[i].keyword);
    }
    assert_int_equal(gm_report_outcome(report), count ? GM_OUTCOME_SCHEMA_VIOLATION : GM_OUTCOME_VALUE);
    gm_report_free(report);
    return list;
}

static void assert_breaches(gm_context *context, const char *schema, const char *expected) {
    assert_string_equal(breaches_in(context, report_of(gm_strict_check, schema)), expected);
}

static const char *holding(gm_context *context, const char *schema) {
    return gm_format(context,
                     "{'type':'object','properties':{'a':%s},'required':['a'],'additionalProperties':false}",
                     schema);
}

static void every_breach_is_reported_at_once(gm_context *context, void *argument) {
    (void)argument;
    assert_breaches(context, holding(context, "{'anyOf':[{'$ref':'#'},{'type':'null'}]}"), "");
    assert_breaches(context, holding(context, holding(context, "{'enum':[{'not':1}]}")), "");
    assert_breaches(context, "{'type':'array'}", "[type] [items]");
    assert_breaches(context, holding(context, "{'type':'array','items':{'format':'uri'},'uniqueItems':true}"),
                    "/properties/a/items/format[format] /properties/a/uniqueItems[uniqueItems]");
    assert_breaches(context, holding(context, "{'format':'uuid','propertyNames':{}}"),
                    "/properties/a/propertyNames[propertyNames]");
    assert_breaches(context, holding(context, "{'$ref':'#','description':'A.'}"), "/properties/a/$ref[$ref]");
    assert_breaches(context, "{'anyOf':[{'type':'object'}]}", "[anyOf] /anyOf/0[additionalProperties]");
    assert_breaches(
        context,
        "{'type':'object','required':['not','z'],'properties':{'not':{'not':{}},'b':{'allOf':[]}},"
        "'$defs':{'d':{'type':['object','null'],'additionalProperties':true,'dependentRequired':{}}}}",
        "[additionalProperties] /required/1[required] /properties/b[required] /properties/not/not[not] "
        "/properties/b/allOf[allOf] /$defs/d/additionalProperties[additionalProperties] "
        "/$defs/d/dependentRequired[dependentRequired]");
}

static void only_marked_schemas_of_a_request_count(gm_context *context, void *argument) {
    (void)argument;
    assert_breaches(context,
                    "[{'name':'f','parameters':{'type':'object'}},"
                    "{'name':'g','parameters':{'type':'object'},'strict':true}]",
                    "/1/parameters[additionalProperties]");
    assert_breaches(context, "[{'name':'f','parameters':{'type':'object'}}]",
                    "/0/parameters[additionalProperties]");
}

/* `count` strings of `width` digits, each followed by `suffix`. */
static const char *names(gm_context *context, int count, int width, const char *suffix) {
    gm_writer list = {0};
    for (int i = 0; i < count; i++)
        gm_write_literal(context, &list, gm_format(context, "%s'%0*d'%s", i ? "," : "", width, i, suffix));
    return gm_written(context, &list).bytes;
}

static const char *wide_object(gm_context *context, int count, int width) {
    return gm_format(context,
                     "{'type':'object','additionalProperties':false,'properties':{%s},'required':[%s]}",
                     names(context, count, width, ":{}"), names(context, count, width, ""));
}

static const char *long_enum(gm_context *context, int count, int width) {
    return holding(context, gm_format(context, "{'enum':[%s]}", names(context, count, width, "")));
}

static void each_limit_is_exact(gm_context *context, void *argument) {
    (void)argument;
    assert_breaches(context, wide_object(context, 5000, 24), "");
    assert_breaches(context, wide_object(context, 5001, 4), "[properties]");
    assert_breaches(context, wide_object(context, 1, 120001), "[]");
    assert_breaches(context, long_enum(context, 1000, 15), "");
    assert_breaches(context, long_enum(context, 1001, 4), "[enum]");
    assert_breaches(context, long_enum(context, 250, 100), "");
    assert_breaches(context, long_enum(context, 251, 60), "/properties/a/enum[enum]");
    const char *nested = "{}";
    const char *pointer = "";
    for (int level = 0; level < 10; level++) {
        nested = holding(context, nested);
        pointer = gm_format(context, "%s/properties/a", pointer);
    }
    assert_breaches(context, nested, "");
    assert_breaches(context, holding(context, nested), gm_format(context, "%s[properties]", pointer));
}

static const char *compact(gm_context *context, const char *json) {
    gm_writer writer = {0};
    gm_write_json(context, &writer, gm_json_parse(context, (gm_text){json, strlen(json)}), 0);
    return gm_written(context, &writer).bytes;
}

static void assert_rewrite(gm_context *context, const char *schema, const char *expected,
                           const char *losses) {
    gm_report *report = report_of(gm_strict_rewrite, schema);
    const char *rewritten = compact(context, gm_report_text(report, NULL));
    assert_string_equal(rewritten, with_quotes(expected));
    assert_string_equal(breaches_in(context, report), losses);
    report = report_of(gm_strict_rewrite, rewritten);
    assert_string_equal(compact(context, gm_report_text(report, NULL)), rewritten);
    assert_string_equal(breaches_in(context, report), "");
}

static void optional_properties_become_nullable(gm_context *context, void *argument) {
    (void)argument;
    assert_rewrite(
        context,
        "{'properties':{'a':{'type':'number','maximum':1.10},'b':{'type':'string','enum':['x']},"
        "'c':{'$ref':'#/properties/a'},'d':{'anyOf':[{'const':1},{'type':'null'}]}},'required':['a']}",
        "{'properties':{'a':{'type':'number','maximum':1.10},'b':{'type':['string','null'],"
        "'enum':['x',null]},'c':{'anyOf':[{'$ref':'#/$defs/a'},{'type':'null'}]},"
        "'d':{'anyOf':[{'const':1},{'type':'null'}]}},'required':['a','b','c','d'],"
        "'$defs':{'a':{'type':'number','maximum':1.10}},'type':'object','additionalProperties':false}",
        "");
}

static void combinators_are_mended(gm_context *context, void *argument) {
    (void)argument;
    assert_rewrite(context,
                   "{'allOf':[{'properties':{'a':{'minimum':1}}},{'properties':{'a':{'type':'integer'}},"
                   "'required':['a']}]}",
                   "{'properties':{'a':{'minimum':1,'type':'integer'}},'required':['a'],'type':'object',"
                   "'additionalProperties':false}",
                   "");
    assert_rewrite(context, holding(context, "{'oneOf':[{'type':'null'},{'type':'string'}]}"),
                   holding(context, "{'anyOf':[{'type':'null'},{'type':'string'}]}"), "");
    assert_rewrite(
        context, "{'type':'array'}",
        "{'type':'object','properties':{'value':{'type':'array','items':{'type':['string','number',"
        "'boolean','null']}}},'required':['value'],'additionalProperties':false}",
        "/properties/value[items]");
    assert_rewrite(context, holding(context, "{'$ref':'#','description':'A.'}"),
                   holding(context, "{'description':'A.','anyOf':[{'$ref':'#'}]}"), "");
    assert_rewrite(context, holding(context, "{'type':'string','format':'uri'}"),
                   holding(context, "{'type':'string','description':'(format: \\'uri\\')'}"),
                   "/properties/a[format]");
}

static void a_lost_constraint_is_reported(gm_context *context, void *argument) {
    (void)argument;
    assert_rewrite(context, holding(context, "{'description':'N.','not':{'const':1}}"),
                   holding(context, "{'description':'N. (not: {\\'const\\':1})'}"), "/properties/a[not]");
    assert_rewrite(context, "{'type':'object','additionalProperties':{'type':'string'}}",
                   "{'type':'object','additionalProperties':false,'properties':{},'required':[]}",
                   "[additionalProperties]");
    assert_rewrite(context, holding(context, "{'oneOf':[{'type':'integer'},{'type':'number'}]}"),
                   holding(context, "{'anyOf':[{'type':'integer'},{'type':'number'}]}"),
                   "/properties/a[oneOf]");
    assert_rewrite(context, "{'properties':{'a':{}},'maxProperties':0}",
                   "{'properties':{'a':{}},'description':'(maxProperties: 0)','type':'object',"
                   "'additionalProperties':false,'required':['a']}",
                   "[maxProperties]");
    const char *extends_itself = holding(context, "{'allOf':[{'$ref':'#'},{'title':'A'}]}");
    assert_string_equal(breaches_in(context, report_of(gm_strict_rewrite, extends_itself)),
                        "/properties/a/properties/a/properties/a[$ref]");
}

static void run(void **state) {
    assert_int_equal(gm_context_run(NULL, *(gm_task **)*state, NULL, NULL), GM_OK);
}

#define IN_CONTEXT(task)                                                                                     \
    {                                                                                                        \
#task, run, NULL, NULL, &(gm_task *) {                                                               \
            task                                                                                             \
        }                                                                                                    \
    }

int main(void) {
    const struct CMUnitTest tests[] = {IN_CONTEXT(every_breach_is_reported_at_once),
                                       IN_CONTEXT(only_marked_schemas_of_a_request_count),
                                       IN_CONTEXT(each_limit_is_exact),
                                       IN_CONTEXT(optional_properties_become_nullable),
                                       IN_CONTEXT(combinators_are_mended),
                                       IN_CONTEXT(a_lost_constraint_is_reported)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
