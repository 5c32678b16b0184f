/* The `hostname` and `idn-hostname` formats. */
#ifndef GM_HOSTNAME_H
#define GM_HOSTNAME_H

#include "base/context.h"

/* RFC 1123, where each "xn--" label must be a valid A-label; or with `international`, IDNA2008. */
bool gm_is_hostname(gm_context *context, gm_text text, bool international);

#endif
