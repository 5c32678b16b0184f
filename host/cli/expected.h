/* What may come next, byte by byte and in words. Optional whitespace is left out of both. */
#ifndef CLI_EXPECTED_H
#define CLI_EXPECTED_H

#include "support.h"

#include <gramask/inspect.h>
#include <stdio.h>

/* Up to this many ways on are spelled out one by one. */
enum { CLI_FEW_BYTES = 8 };

typedef struct cli_expected {
    gm_place next[256];
    bool allowed[256];
    int count, last; /* of the allowed bytes */
    bool may_end;
} cli_expected;

void cli_expect(const gm_matcher *matcher, cli_expected *expected);

static inline bool cli_is_forced(const cli_expected *expected) {
    return expected->count == 1 && !expected->may_end;
}

static inline bool cli_needs_token(const cli_expected *expected) {
    return expected->count == 0 && !expected->may_end;
}

/* A new matcher that has also read as much of `text` as the grammar allows. */
gm_matcher *cli_matcher_after(const gm_matcher *matcher, const char *text, size_t length);
/* Such as: `true`, `false` or the end of the text */
void cli_print_expected(FILE *out, const gm_matcher *matcher);

#endif
