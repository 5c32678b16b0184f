/* Formats: examples of each reading, and that the subset lies inside the standard and that inside the
 * superset.
 */
#include "automata/regex/format_patterns.h"
#include "automata/regex/pattern.h"
#include "support/test.h"

#include <string.h>

#define TEN "abcdefghij"
#define LONGEST_LABEL TEN TEN TEN TEN TEN TEN "abc"

typedef struct example {
    const char *name;
    const char *allowed[5];  /* generated, and so valid */
    const char *left_out[4]; /* valid, but not generated */
    const char *invalid[7];
} example;

static const example examples[] = {
    {"date",
     {"2032-02-29", "2000-02-29"},
     {"0000-01-01"},
     {"2100-02-29", "2031-06-31", "2031-1-5", "2031-13-01"}},
    {"time",
     {"08:30:06.283Z", "23:59:59-23:59"},
     {"23:59:60Z", "15:59:60-08:00"},
     {"08:30:06", "24:00:00Z", "22:59:60Z", "23:59:60+01:00", "01:02:03+24:00"}},
    {"date-time",
     {"1963-06-19t08:30:06z"},
     {"1998-12-31T23:59:60Z"},
     {"1963-06-19 08:30:06Z", "1990-02-31T15:59:59Z", "1998-12-31T23:58:60Z", "1963-06-19T08:30:06Z\n"}},
    {"duration", {"P4DT12H30M5S", "P2W", "PT0S"}, {0}, {"P", "P1YT", "PT1D", "P1Y2W", "P2D1Y"}},
    {"email",
     {"te.s+t@example.com", "\"a b\"@x.org", "a@[127.0.0.1]", "a@[IPv6:::1]"},
     {"a@[127.000.0.1]"},
     {"a", ".a@b.c", "a..b@c.d", "a@-b.c", "a@b=c", "é@b.c"}},
    {"idn-email", {"실례@실례.테스트", "a@example.com"}, {"a@É.com"}, {"2962", "a b@c.d"}},
    {"hostname",
     {"www.example.com", "1host", LONGEST_LABEL},
     {"xn--bcher-kva.example"},
     {"", "-a", "a-", "a_b", "a..b", LONGEST_LABEL "d"}},
    {"idn-hostname", {"실례.테스트", "bücher.example"}, {"l·l"}, {"", "a b"}},
    {"ipv4", {"192.168.0.1"}, {0}, {"256.0.0.1", "087.10.0.1", "1.2.3", "1.2.3.4/8"}},
    {"ipv6",
     {"::", "1:2:3:4:5:6:7:8", "::ffff:192.168.0.1", "1:d6::42"},
     {0},
     {"1::2::3", "12345::", "1:2:3:4:5:6:7", "fe80::a%eth1", "::ffff:1.2.3.256"}},
    {"uri",
     {"https://u:p@a.b:80/c%20d?e=f#g", "urn:a:b", "ldap://[2001:db8::7]/c"},
     {"http://[v1.fe]"},
     {"//a.b", "http://a b", "http://a/%2", "http://a:b/", "http://é", "1a:b"}},
    {"uri-reference", {"", "../a?b", "#c", "//a.b"}, {0}, {"\\\\a", "1a:b", "#a#b"}},
    {"iri", {"http://ƒøø.ßår/?∂=π#é"}, {"a:?\uE000"}, {"/é", "a:\uE000"}},
    {"iri-reference", {"é/ü", "#ƒ"}, {0}, {"#ƒ\\"}},
    {"uuid", {"2EB8AA08-aa98-11ea-b4aa-73b441d16380"}, {0}, {"2eb8aa08aa9811eab4aa73b441d16380"}},
    {"uri-template", {"/a/{term:1}/{+b,c*}"}, {"{%41}"}, {"{a", "{}", "{a:0}"}},
    {"json-pointer", {"", "/a~0/~1/"}, {0}, {"a", "/~", "/~2", "#/a"}},
    {"relative-json-pointer", {"0#", "12/a"}, {"0+1/a"}, {"", "01", "-1/a", "0##"}},
    {"regex", {"^([a-z]+|\\d{2,4})$", ".*\\.json"}, {"(?<=a)b"}, {"*a"}},
};

static gm_text text_of(const char *bytes) {
    return (gm_text){bytes, strlen(bytes)};
}

static gm_language language_of(gm_context *context, const char *name, bool superset) {
    gm_language language = {0};
    assert_int_not_equal(gm_format_language(context, text_of(name), superset, &language), GM_FORMAT_UNKNOWN);
    return language;
}

static void check_texts(gm_context *context, const char *name, const char *const *texts, bool allowed,
                        bool valid) {
    for (; *texts; texts++)
        if (gm_language_holds(language_of(context, name, false), text_of(*texts)) != allowed ||
            gm_format_accepts(context, text_of(name), text_of(*texts)) != valid)
            fail_msg("%s is wrong about \"%s\"", name, *texts);
}

static void check_examples(gm_context *context, void *argument) {
    (void)argument;
    assert_int_equal(COUNT(examples), GM_FORMAT_COUNT);
    for (const example *given = examples; given < examples + COUNT(examples); given++) {
        check_texts(context, given->name, given->allowed, true, true);
        check_texts(context, given->name, given->left_out, false, true);
        check_texts(context, given->name, given->invalid, false, false);
    }
    assert_int_equal(gm_format_language(context, text_of("int32"), false, &(gm_language){0}),
                     GM_FORMAT_UNKNOWN);
    assert_true(gm_format_accepts(context, text_of("int32"), text_of("anything")));
}

static void assert_inside(gm_context *context, const char *name, gm_language inner, gm_language outer) {
    if (gm_dfa_subtract(context, inner.dfa, outer.dfa)->state_count || inner.min < outer.min ||
        inner.max > outer.max)
        fail_msg("the readings of %s are not nested", name);
}

static void check_nesting(gm_context *context, void *argument) {
    (void)argument;
    for (const gm_format_patterns *format = gm_formats; format < gm_formats + GM_FORMAT_COUNT; format++) {
        const gm_language standard = gm_pattern_language(context, text_of(format->standard), true);
        assert_inside(context, format->name, language_of(context, format->name, false), standard);
        assert_inside(context, format->name, standard, language_of(context, format->name, true));
    }
}

static void formats_judge_their_examples(void **state) {
    (void)state;
    assert_int_equal(gm_context_run(NULL, check_examples, NULL, NULL), GM_OK);
}

static void each_reading_lies_inside_the_next(void **state) {
    (void)state;
    assert_int_equal(gm_context_run(NULL, check_nesting, NULL, NULL), GM_OK);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(formats_judge_their_examples),
        cmocka_unit_test(each_reading_lies_inside_the_next),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
