/* Users' text and token bytes, written so that they stay text on a terminal and in JSON. */
#ifndef CLI_PRINT_H
#define CLI_PRINT_H

#include "support.h"

#include <stdio.h>

/* Control characters and bytes that aren't UTF-8 become \n, \t, \r or \xNN, and invisible marks \uNNNN. */
void cli_print_visible(FILE *out, const char *bytes, size_t length);
/* The same for a NUL-terminated string. */
void cli_print_message(FILE *out, const char *message);
/* The same between backticks. */
void cli_print_literal(FILE *out, const char *bytes, size_t length);
/* Exact, but on a terminal escaped except for its newlines and tabs. */
void cli_print_document(FILE *out, const char *bytes, size_t length);
/* The token's ID and its bytes. */
void cli_print_token(FILE *out, const gm_vocab *vocab, int32_t token);
/* As a regular expression's class, such as [0-9a-f]. */
void cli_print_byte_set(FILE *out, const bool members[256]);
/* Bytes that aren't UTF-8 become U+FFFD. */
void cli_print_json_string(FILE *out, const char *bytes, size_t length);

/* The length of the UTF-8 character at the start of `bytes`, or 0 where there is no whole one. */
size_t cli_character_length(const char *bytes, size_t length);

bool cli_is_stop(const gm_vocab *vocab, int32_t token);

#endif
