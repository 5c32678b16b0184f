/* The `regex` format. */
#ifndef GM_REGEX_SYNTAX_H
#define GM_REGEX_SYNTAX_H

#include "base/context.h"

/* Whether the text is an ECMA-262 regular expression, regular or not. */
bool gm_is_regex(gm_context *context, gm_text text);

#endif
