/* Reads one operand's text. Each call returns false where the text is not of the kind asked for. */
#ifndef SASS_OPERANDS_H
#define SASS_OPERANDS_H

#include "program.h"

typedef enum sass_type { SASS_INTEGER, SASS_BYTE, SASS_FLOAT, SASS_HALF } sass_type;

bool sass_parse_output(const char *text, unsigned width, sass_operand *out);
/* A register, a literal or a word of a constant bank. */
bool sass_parse_input(sass_kernel *kernel, const char *text, sass_type type, unsigned width,
                      sass_operand *out);
bool sass_parse_predicate(const char *text, bool is_output, sass_operand *out);
/* Gives two operands, the index and the uniform base, and adds the rest to `offset`. */
bool sass_parse_address(const char *text, bool is_wide, sass_operand out[2], uint64_t *offset);

#endif
