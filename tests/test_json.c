/* The JSON reader and writer: exact values, strictness, places and limits. */
#include "base/file.h"
#include "support/test.h"
#include "json/writer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define TEXT(literal) ((gm_text){literal, sizeof(literal) - 1})

typedef struct round_trip {
    gm_text input;
    const char *expected;
    uint32_t indent;
} round_trip;

static void run_round_trip(gm_context *context, void *argument) {
    const round_trip *trip = argument;
    gm_writer writer = {0};
    gm_write_json(context, &writer, gm_json_parse(context, trip->input), trip->indent);
    if (trip->expected)
        assert_string_equal(gm_written(context, &writer).bytes, trip->expected);
}

static void assert_reads_as(gm_text input, const char *expected, uint32_t indent) {
    gm_error error;
    gm_context_run(NULL, run_round_trip, &(round_trip){input, expected, indent}, &error);
    assert_string_equal(error.message, "");
}

static gm_error failure_of(gm_text input, gm_compile_options options) {
    gm_error error;
    options.size = sizeof options;
    gm_context_run(&options, run_round_trip, &(round_trip){.input = input}, &error);
    return error;
}

static void numbers_keep_their_spelling(void **state) {
    (void)state;
    static const char numbers[] = "[9007199254740993,1e999,-0,0.10,1E-7,{\"a\":-1.5e+3},"
                                  "123456789012345678901234567890123456789012345678901234567890123456789012]";
    assert_reads_as(TEXT(numbers), numbers, 0);
    assert_reads_as(TEXT("7"), "7", 0);
}

static void strings_are_decoded_whole(void **state) {
    (void)state;
    assert_reads_as(TEXT("{\"a\\u0000b\":\"\\u0000\\u0000c\",\"a\":\"\\\\u0000\"}"),
                    "{\"a\\u0000b\":\"\\u0000\\u0000c\",\"a\":\"\\\\u0000\"}", 0);
    assert_reads_as(TEXT("\"\\ud83d\\uDE00\\u00e9\\/\\b\\f\\n\\r\\t\\u001F\\\"\x7f\""),
                    "\"😀é/\\b\\f\\n\\r\\t\\u001f\\\"\x7f\"", 0);
}

static void layout_does_not_matter(void **state) {
    (void)state;
    assert_reads_as(TEXT("\xEF\xBB\xBF{\r\n\t\"größe\" : [ true , false , null , { } , [ ] ]\r\n}\r\n"),
                    "{\"größe\":[true,false,null,{},[]]}", 0);
    assert_reads_as(TEXT("{\"a\":[1,{}],\"b\":2}"), "{\n  \"a\": [\n    1,\n    {}\n  ],\n  \"b\": 2\n}", 2);
}

static void a_repeated_key_keeps_its_first_place_and_last_value(void **state) {
    (void)state;
    assert_reads_as(TEXT("{\"a\":[1,2],\"b\":3,\"A\":4,\"\\u0061\":5}"), "{\"a\":5,\"b\":3,\"A\":4}", 0);
    char many[1024] = "{";
    for (int i = 0; i < 60; i++)
        (void)sprintf(many + strlen(many), "\"k%d\":%d%c", i % 3, i, i < 59 ? ',' : '}');
    assert_reads_as((gm_text){many, strlen(many)}, "{\"k0\":57,\"k1\":58,\"k2\":59}", 0);
}

static void faults_name_their_cause_and_place(void **state) {
    (void)state;
    const struct {
        gm_text input;
        uint32_t line, column;
        const char *cause;
    } faults[] = {
        {TEXT(""), 1, 1, "expected a value, found the end of the text"},
        {TEXT("01"), 1, 1, "leading zero"},
        {TEXT("[1.]"), 1, 4, "expected a digit, found ']'"},
        {TEXT("-"), 1, 2, "expected a digit"},
        {TEXT("1e+"), 1, 4, "expected a digit"},
        {TEXT("NaN"), 1, 1, "expected a value, found 'N'"},
        {TEXT("tru"), 1, 4, "'true'"},
        {TEXT("{\r\n \"é\": 1,\r\n}"), 2, 8, "trailing comma"},
        {TEXT("\xEF\xBB\xBF[1 2]"), 1, 4, "expected ',' or ']'"},
        {TEXT("{'a':1}"), 1, 2, "double quotes"},
        {TEXT("{\"a\" 1}"), 1, 6, "expected ':'"},
        {TEXT("{\"a\":1]"), 1, 7, "expected ',' or '}'"},
        {TEXT("{} x"), 1, 4, "nothing after the value"},
        {TEXT("[1]\0"), 1, 4, "U+0000"},
        {TEXT("[\v1]"), 1, 2, "U+000B"},
        {TEXT("\"a\nb\""), 1, 3, "U+000A must be escaped"},
        {TEXT("\"abc"), 1, 5, "closing quote, found the end"},
        {TEXT("\"\\"), 1, 3, "found the end"},
        {TEXT("\"\\d\""), 1, 3, "after the backslash"},
        {TEXT("\"\\uZZZZ\""), 1, 4, "hexadecimal digit"},
        {TEXT("\"\\ud800\""), 1, 2, "half of a surrogate pair"},
        {TEXT("\"\\ud800\\u0041\""), 1, 2, "half of a surrogate pair"},
        {TEXT("\"\\udc00\""), 1, 2, "half of a surrogate pair"},
        {TEXT("\"\\ud800\\"), 1, 9, "found the end"},
        {TEXT("\"caf\xE9\""), 1, 5, "0xE9, which is not UTF-8"},
        {TEXT("\"\xC0\x80\""), 1, 2, "not UTF-8"},
        {TEXT("\"\xED\xA0\x80\""), 1, 2, "not UTF-8"},
        {TEXT("\xFF\xFE{\0}\0"), 1, 1, "UTF-16"},
        {TEXT("\xFE\xFF\0{\0}"), 1, 1, "UTF-16"},
        {TEXT("{\0}\0"), 1, 1, "UTF-16"},
        {TEXT("\0{\0}"), 1, 1, "UTF-16"},
        {TEXT("\xFF\xFE\0\0[\0\0\0"), 1, 1, "UTF-32"},
    };
    for (size_t i = 0; i < COUNT(faults); i++) {
        const gm_error error = failure_of(faults[i].input, (gm_compile_options){0});
        assert_contains(error.message, faults[i].cause);
        assert_int_equal(error.status, GM_ERROR_SYNTAX);
        assert_int_equal(error.line, faults[i].line);
        assert_int_equal(error.column, faults[i].column);
    }
}

static void limits_are_exact_and_named(void **state) {
    (void)state;
    const gm_text nested = TEXT("[[[0]]]");
    assert_int_equal(failure_of(nested, (gm_compile_options){.max_input_nesting = 3}).status, GM_OK);
    gm_error error = failure_of(nested, (gm_compile_options){.max_input_nesting = 2});
    assert_int_equal(error.status, GM_ERROR_LIMIT);
    assert_contains(error.message, "max_input_nesting (2)");

    assert_int_equal(failure_of(nested, (gm_compile_options){.max_input_bytes = 7}).status, GM_OK);
    error = failure_of(nested, (gm_compile_options){.max_input_bytes = 6});
    assert_contains(error.message, "max_input_bytes (6)");

    char deep[2002];
    memset(deep, '[', 1001);
    memset(deep + 1001, ']', 1001);
    const gm_compile_options unlimited = {.max_input_nesting = SIZE_MAX};
    assert_int_equal(failure_of((gm_text){deep + 1, 2000}, unlimited).status, GM_OK);
    error = failure_of((gm_text){deep, 2002}, unlimited);
    assert_contains(error.message, "max_input_nesting (1000)");
}

static void check_pointers(gm_context *context, void *argument) {
    (void)argument;
    const gm_json *root = gm_json_parse(context, TEXT("{\"a/b~\":[0,{\"é\":1}],\"A\":2}"));
    assert_null(gm_json_get(root, "a"));
    assert_null(gm_json_get(gm_json_get(root, "A"), "A"));
    const gm_json *leaf = gm_json_get(&gm_json_get(root, "a/b~")->items[1], "é");
    char pointer[32];
    gm_json_pointer(leaf, pointer, sizeof pointer);
    assert_string_equal(pointer, "/a~1b~0/1/é");
    gm_json_pointer(leaf, pointer, 12);
    assert_string_equal(pointer, "/a~1b~0/1/");
    gm_json_pointer(root, pointer, sizeof pointer);
    assert_string_equal(pointer, "");
}

static void pointers_are_escaped_and_cut_between_characters(void **state) {
    (void)state;
    assert_int_equal(gm_context_run(NULL, check_pointers, NULL, NULL), GM_OK);
}

static void read_digits(gm_context *context, void *path) {
    assert_true(gm_text_is(gm_read_file(context, *(const char **)path), "0123456789"));
}

static void files_are_read_whole_or_refused(void **state) {
    (void)state;
    gm_error error;
    const char *path = scratch_file("digits", "0123456789", 10);
    gm_compile_options options = {.size = sizeof options, .max_input_bytes = 10};
    assert_int_equal(gm_context_run(&options, read_digits, &path, &error), GM_OK);
    options.max_input_bytes = 9;
    assert_int_equal(gm_context_run(&options, read_digits, &path, &error), GM_ERROR_LIMIT);
    path = "/dev/zero";
    assert_int_equal(gm_context_run(NULL, read_digits, &path, &error), GM_ERROR_LIMIT);
    path = scratch_path("missing");
    assert_int_equal(gm_context_run(NULL, read_digits, &path, &error), GM_ERROR_IO);
    assert_contains(error.message, path);
    path = scratch_path(".");
    assert_int_equal(gm_context_run(NULL, read_digits, &path, &error), GM_ERROR_IO);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_keep_their_spelling),
        cmocka_unit_test(strings_are_decoded_whole),
        cmocka_unit_test(layout_does_not_matter),
        cmocka_unit_test(a_repeated_key_keeps_its_first_place_and_last_value),
        cmocka_unit_test(faults_name_their_cause_and_place),
        cmocka_unit_test(limits_are_exact_and_named),
        cmocka_unit_test(pointers_are_escaped_and_cut_between_characters),
        cmocka_unit_test(files_are_read_whole_or_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
