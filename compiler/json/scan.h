/* The pass before cJSON. It refuses what cJSON would let through, says exactly where and why, and sets
 * aside what cJSON would damage. */
#ifndef GM_JSON_SCAN_H
#define GM_JSON_SCAN_H

#include "base/context.h"

/* The escape \u0000 becomes this many copies of a byte that UTF-8 never has. */
enum { GM_NUL_MARK = 0xFF, GM_NUL_MARK_LENGTH = 6 };

typedef struct gm_json_scan {
    char *copy;                 /* the text and a NUL, with each number made 0 and each \u0000 marked */
    GM_VECTOR(gm_text) numbers; /* their spellings, in document order */
    size_t value_count;
    bool has_nul;
} gm_json_scan;

/* Returns only for well-formed JSON within max_input_nesting. */
gm_json_scan gm_scan_json(gm_context *context, gm_text text);

#endif
