/* Tables of earlier versions, laid out as today's. */
#ifndef GM_MIGRATE_H
#define GM_MIGRATE_H

#include "base/context.h"
#include "core/table.h"

/* The caller frees the block, and must still verify it. */
gm_table_block *gm_migrate_version_1(gm_context *context, gm_text table);

#endif
