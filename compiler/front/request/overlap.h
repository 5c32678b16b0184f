#ifndef GM_OVERLAP_H
#define GM_OVERLAP_H

#include "schema/resolver.h"

/* False only where no value of the schema's type can match two branches of its oneOf. The schema may be
   detached: its references are read as if it stood in `root`, which is the resolver's. */
bool gm_branches_may_overlap(gm_context *context, gm_resolver *resolver, const gm_json *root,
                             const gm_json *schema);

#endif
