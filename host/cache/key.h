/* The bytes by which the cache knows a compile: equal keys give equal results. */
#ifndef GM_CACHE_KEY_H
#define GM_CACHE_KEY_H

#include "base/context.h"

#include <gramask/cache.h>

/* Covers the text and the context's options. Fails where JSON or a request can't be read. */
gm_text gm_cache_key(gm_context *context, gm_source source, gm_text text);

#endif
