/* Input: files read into the arena, and the checks that every input text passes. */
#ifndef GM_FILE_H
#define GM_FILE_H

#include "base/context.h"

/* Returns the text without its BOM. Enforces max_input_bytes, and refuses UTF-16 and UTF-32 by name. */
gm_text gm_input_text(gm_context *context, gm_text text);

/* Repeats the failure of an attempt on the text of a JSON string, with the string's place if it had none.
   `string` may be NULL. */
_Noreturn void gm_fail_within(gm_context *context, const gm_json *string);

/* Reads a whole file or pipe, 16-byte aligned. Enforces max_input_bytes. */
gm_text gm_read_file(gm_context *context, const char *path);

/* For a file of which only the start may be needed. It is closed when `use` returns or fails, and a
   failure's message starts with the path. */
typedef struct gm_file gm_file;
typedef void gm_file_user(gm_context *context, gm_file *file, void *argument);
void gm_use_file(gm_context *context, const char *path, gm_file_user *use, void *argument);
/* The file's start: at least `wanted` bytes, unless it ends sooner. Earlier results stay valid. */
gm_text gm_file_start(gm_context *context, gm_file *file, size_t wanted);

#endif
