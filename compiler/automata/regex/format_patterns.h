/* Each standard format as patterns that match a whole text. */
#ifndef GM_FORMAT_PATTERNS_H
#define GM_FORMAT_PATTERNS_H

#include <stdbool.h>

enum { GM_FORMAT_COUNT = 19 };

typedef struct gm_format_patterns {
    const char *name;
    const char *standard; /* all that the format's specification allows, and as little else as can be */
    const char *subset;   /* what the common validators all accept; NULL for the standard */
    const char *superset; /* also what the laxer ones accept; NULL for the standard */
    bool has_time;        /* the standard pattern lets any minute have a leap second */
    bool narrowed;        /* the subset leaves out texts in everyday use */
} gm_format_patterns;

extern const gm_format_patterns gm_formats[GM_FORMAT_COUNT];

#endif
