/* The parts of RFC 3986 that references need. Results are followed by a NUL. */
#ifndef GM_URI_H
#define GM_URI_H

#include "base/context.h"

/* What follows the first '#', percent-decoded. */
gm_text gm_uri_fragment(gm_context *context, gm_text reference);
/* `reference` against `base`, without its fragment. The base may itself be relative or empty. */
gm_text gm_uri_resolve(gm_context *context, gm_text base, gm_text reference);

#endif
