/* Tables of earlier versions, laid out as today's. */
#ifndef GM_MIGRATE_H
#define GM_MIGRATE_H

#include "base/context.h"
#include "core/table.h"
#include "vocab/index.h"

/* The caller frees the block, and must still verify it. */
gm_table_block *gm_migrate_version_1(gm_context *context, gm_text table);
/* For a table whose vocabulary has since lost tokens to its stops. The first keeps only the automaton of a
   migrated block, and the second builds rows for it once it is verified. */
gm_table_block *gm_migrate_drop_rows(gm_context *context, const gm_table_block *block);
gm_table_block *gm_migrate_build_rows(gm_context *context, const gm_table_block *block,
                                      const gm_vocab_index *index);

#endif
