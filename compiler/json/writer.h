/* Text that grows in the arena, and JSON written into it. A zeroed writer is empty. */
#ifndef GM_WRITER_H
#define GM_WRITER_H

#include "json/json.h"

typedef GM_VECTOR(char) gm_writer;

void gm_write(gm_context *context, gm_writer *writer, const char *bytes, size_t length);
void gm_write_literal(gm_context *context, gm_writer *writer, const char *literal);
/* With its quotes, in the shortest spelling: only quotes, backslashes and control characters are escaped. */
void gm_write_json_string(gm_context *context, gm_writer *writer, gm_text string);
/* Compact where `indent` is 0; otherwise an item a line, indented by that many spaces a level. */
void gm_write_json(gm_context *context, gm_writer *writer, const gm_json *value, uint32_t indent);
/* What has been written, followed by a NUL. */
gm_text gm_written(gm_context *context, gm_writer *writer);

#endif
