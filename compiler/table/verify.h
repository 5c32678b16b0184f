/* The checks that a table from a file must pass before any step reads it. */
#ifndef GM_VERIFY_H
#define GM_VERIFY_H

#include "base/context.h"
#include "core/table.h"

/* `block` holds `bytes` bytes, a header's at least. Fails with GM_ERROR_SYNTAX. */
void gm_table_verify(gm_context *context, const gm_table_block *block, size_t bytes, const gm_tokens *tokens);

#endif
