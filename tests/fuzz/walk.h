/* Seeded random walks through a grammar, and what must hold along them. */
#ifndef GM_FUZZ_WALK_H
#define GM_FUZZ_WALK_H

#include "base/context.h"

typedef enum walk_trust {
    WALK_SURVIVES, /* a damaged table: no crash and no endless loop */
    WALK_AGREES,   /* also, the masks are the reference's, and the matcher takes just what they allow */
    WALK_FINISHES  /* also, given a token for every byte: no dead end, and a budget ends the document */
} walk_trust;

/* Returns a finished document, which lasts until the next call, or no bytes where none came about. */
gm_text walk_grammar(const gm_grammar *grammar, walk_trust trust, uint64_t seed);

#endif
