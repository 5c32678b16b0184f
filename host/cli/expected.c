/* Puts a matcher's ways on into words. */
#include "expected.h"

#include "print.h"

enum { LONGEST_LITERAL = 32, MOST_OF_ASCII = 80 };

void cli_expect(const gm_matcher *matcher, cli_expected *expected) {
    gm_matcher_next_places(matcher, expected->next);
    expected->may_end = gm_matcher_is_complete(matcher);
    expected->count = expected->last = 0;
    for (int byte = 0; byte < 256; byte++) {
        expected->allowed[byte] = expected->next[byte].state != 0 && !expected->next[byte].in_gap;
        if (expected->allowed[byte]) {
            expected->count++;
            expected->last = byte;
        }
    }
}

gm_matcher *cli_matcher_after(const gm_matcher *matcher, const char *text, size_t length) {
    gm_matcher *follower = NULL;
    cli_require(gm_matcher_clone(matcher, &follower));
    gm_matcher_accept_text(follower, text, length);
    return follower;
}

/* A byte, and the forced bytes after it. */
static void print_literal_from(FILE *out, const gm_matcher *matcher, char first) {
    char literal[LONGEST_LITERAL] = {first};
    size_t length = 1;
    gm_matcher *follower = cli_matcher_after(matcher, literal, 1);
    for (; length < LONGEST_LITERAL; length++) {
        cli_expected expected;
        cli_expect(follower, &expected);
        if (!cli_is_forced(&expected))
            break;
        literal[length] = (char)expected.last;
        gm_matcher_accept_text(follower, literal + length, 1);
    }
    gm_matcher_free(follower);
    cli_print_literal(out, literal, length);
}

static void print_literals(FILE *out, const gm_matcher *matcher, const cli_expected *expected) {
    int left = expected->count;
    for (int byte = 0; byte < 256; byte++) {
        if (!expected->allowed[byte])
            continue;
        print_literal_from(out, matcher, (char)byte);
        if (--left > 0)
            fputs(left > 1 || expected->may_end ? ", " : " or ", out);
    }
}

static void print_class(FILE *out, const cli_expected *expected) {
    bool missing[256] = {false};
    int printable = 0;
    for (int byte = ' '; byte <= '~'; byte++) {
        missing[byte] = !expected->allowed[byte];
        printable += expected->allowed[byte];
    }
    if (printable < MOST_OF_ASCII) {
        fputs("one of ", out);
        cli_print_byte_set(out, expected->allowed);
        return;
    }
    fputs(expected->last > 0x7F ? "any printable character" : "any printable ASCII character", out);
    if (printable <= '~' - ' ') {
        fputs(" but ", out);
        cli_print_byte_set(out, missing);
    }
}

void cli_print_expected(FILE *out, const gm_matcher *matcher) {
    cli_expected expected;
    cli_expect(matcher, &expected);
    if (cli_needs_token(&expected))
        fputs("a token by its ID", out);
    else if (expected.count <= CLI_FEW_BYTES)
        print_literals(out, matcher, &expected);
    else
        print_class(out, &expected);
    if (expected.may_end)
        fputs(expected.count > 0 ? " or the end of the text" : "the end of the text", out);
}
