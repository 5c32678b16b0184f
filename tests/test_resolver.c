/* URIs, drafts and references. */
#include "schema/resolver.h"
#include "schema/uri.h"
#include "support/quotes.h"
#include "support/test.h"

#include <string.h>

static gm_text text_of(const char *string) {
    return (gm_text){string, strlen(string)};
}

static void resolve_uris(gm_context *context, void *argument) {
    (void)argument;
    static const char *const CASES[][3] = {
        {"s://h/p/q/r?x", "t:u", "t:u"},
        {"s://h/p/q/r?x", "//k/./u", "s://k/u"},
        {"s://h/p/q/r?x", "/u#f", "s://h/u"},
        {"s://h/p/q/r?x", "u/", "s://h/p/q/u/"},
        {"s://h/p/q/r?x", "?y", "s://h/p/q/r?y"},
        {"s://h/p/q/r?x", "#f", "s://h/p/q/r?x"},
        {"s://h/p/q/r?x", "..", "s://h/p/"},
        {"s://h/p/q/r?x", "../../../u", "s://h/u"},
        {"s://h/p/q/r?x", "..u/./v/../w?a/../b", "s://h/p/q/..u/w?a/../b"},
        {"s://h", "u", "s://h/u"},
        {"urn:a:b", "#/x", "urn:a:b"},
        {"", "./a/b.json", "a/b.json"},
        {"a/b.json", "../c.json", "c.json"},
    };
    for (size_t i = 0; i < COUNT(CASES); i++)
        assert_string_equal(gm_uri_resolve(context, text_of(CASES[i][0]), text_of(CASES[i][1])).bytes,
                            CASES[i][2]);
    assert_string_equal(gm_uri_fragment(context, text_of("a%20#/%5b%C3%A9%5D%2")).bytes, "/[é]%2");
}

static void uris_resolve_as_rfc_3986_says(void **state) {
    (void)state;
    assert_int_equal(gm_context_run(NULL, resolve_uris, NULL, NULL), GM_OK);
}

/* The reference in question is the one at /items/$ref. */
typedef struct reference_case {
    const char *schema;
    gm_status status;
    const char *result; /* the target's pointer, or a part of the error */
} reference_case;

static void follow(gm_context *context, void *argument) {
    const reference_case *each = argument;
    const gm_json *root = gm_json_parse(context, text_of(with_quotes(each->schema)));
    const gm_json *keyword = gm_json_get(gm_json_get(root, "items"), "$ref");
    char pointer[100];
    gm_json_pointer(gm_resolver_follow(gm_resolver_create(context, root), keyword), pointer, sizeof pointer);
    assert_string_equal(pointer, each->result);
}

static void references_lead_to_their_targets(void **state) {
    (void)state;
    static const reference_case CASES[] = {
        {"{'items':{'$ref':'#/$defs/a~1b~0%20/allOf/1'},'$defs':{'a/b~ ':{'allOf':[{},{}]}}}", GM_OK,
         "/$defs/a~1b~0 /allOf/1"},
        {"{'items':{'$ref':'#n'},'enum':[{'$anchor':'n'}],'not':{'$anchor':'n'}}", GM_OK, "/not"},
        {"{'$id':'s://h/a/','items':{'$ref':'../b#n'},'not':{'$id':'/b','if':{'$anchor':'n'}}}", GM_OK,
         "/not/if"},
        {"{'items':{'$id':'inner','$ref':'#/not','not':{}},'not':{}}", GM_OK, "/items/not"},
        {"{'items':{'id':'stray','$ref':'#/not'},'not':{}}", GM_OK, "/not"},
        {"{'$schema':'http://json-schema.org/draft-07/schema#','items':{'$id':'void','$ref':'#/"
         "not','not':{}},"
         "'not':{}}",
         GM_OK, "/not"},
        {"{'items':{'$ref':'./lib/good.json#/$defs/n'}}", GM_OK, "/$defs/n"},
        {"{'items':{'$ref':'#/allOf/1'},'allOf':[{}]}", GM_ERROR_SCHEMA, "leads nowhere (at /items/$ref)"},
        {"{'items':{'$ref':'#/title'},'title':''}", GM_ERROR_SCHEMA, "not a schema"},
        {"{'items':{'$ref':'other.json'}}", GM_ERROR_UNSUPPORTED, "\"other.json\", which was not supplied"},
    };
    static const char GOOD[] = "{\"$defs\":{\"n\":true}}";
    const gm_compile_options options = {.size = sizeof options,
                                        .documents = &(gm_document){"lib/good.json", GOOD, strlen(GOOD)},
                                        .document_count = 1};
    for (size_t i = 0; i < COUNT(CASES); i++) {
        gm_error error;
        assert_int_equal(gm_context_run(&options, follow, (void *)&CASES[i], &error), CASES[i].status);
        assert_contains(error.message, error.status == GM_OK ? "" : CASES[i].result);
    }
}

static void a_broken_document_is_named(void **state) {
    (void)state;
    const gm_compile_options options = {
        .size = sizeof options, .documents = &(gm_document){"bad.json", "{\n,", 3}, .document_count = 1};
    gm_error error;
    gm_context_run(&options, follow, &(reference_case){.schema = "{'items':{'$ref':'bad.json'}}"}, &error);
    assert_int_equal(error.status, GM_ERROR_SYNTAX);
    assert_contains(error.message, "in the document bad.json");
    assert_int_equal(error.line, 2);
}

static void read_drafts(gm_context *context, void *argument) {
    (void)argument;
    static const struct {
        const char *uri;
        gm_schema_draft draft;
        uint32_t warnings;
    } CASES[] = {{"http://json-schema.org/draft-04/schema#", GM_DRAFT_4, 0},
                 {"https://json-schema.org/draft-06/schema", GM_DRAFT_6, 0},
                 {"https://json-schema.org/draft/2019-09/schema", GM_DRAFT_2019, 0},
                 {"http://json-schema.org/draft-03/schema#", GM_DRAFT_4, 1},
                 {"urn:own", GM_DRAFT_UNDECLARED, 1}};
    for (size_t i = 0; i < COUNT(CASES); i++) {
        const gm_json *root = gm_json_parse(
            context, text_of(gm_format(context, "{\"$schema\":\"%s\",\"not\":{}}", CASES[i].uri)));
        context->warnings.count = 0;
        assert_int_equal(gm_resolver_draft(gm_resolver_create(context, root), gm_json_get(root, "not")),
                         CASES[i].draft);
        assert_int_equal(context->warnings.count, CASES[i].warnings);
    }
}

static void subschemas_follow_the_declared_draft(void **state) {
    (void)state;
    assert_int_equal(gm_context_run(NULL, read_drafts, NULL, NULL), GM_OK);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(uris_resolve_as_rfc_3986_says), cmocka_unit_test(references_lead_to_their_targets),
        cmocka_unit_test(a_broken_document_is_named), cmocka_unit_test(subschemas_follow_the_declared_draft)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
