/* The front ends. Each reads its input into an expression, and does nothing else. */
#ifndef GM_FRONT_H
#define GM_FRONT_H

#include "ir/ir.h"

#include <gramask/cache.h>

/* `field` is the JSON value that holds the input, or NULL. */
const gm_expression *gm_read_gbnf(gm_ir *ir, gm_text text, const gm_json *field);
const gm_expression *gm_read_lark(gm_ir *ir, gm_text text, const gm_json *field);
/* Either of those, as the text shows. */
const gm_expression *gm_read_grammar(gm_ir *ir, gm_text text, const gm_json *field);
const gm_expression *gm_read_choices(gm_ir *ir, const gm_text *choices, size_t count, const gm_json *field);
/* Strings in it that hold a schema are replaced by what they hold. */
const gm_expression *gm_read_structural_tag(gm_ir *ir, const gm_json *tag);

/* Any kind of text that the public API takes. */
const gm_expression *gm_read_source(gm_ir *ir, gm_source source, gm_text text);
gm_status gm_compile_source(const gm_vocab *vocab, gm_source source, gm_text text,
                            const gm_compile_options *options, gm_grammar **out, gm_error *error);

typedef const gm_expression *gm_expression_reader(gm_ir *ir, const void *input);
gm_status gm_compile_expression(const gm_vocab *vocab, gm_expression_reader *read, const void *input,
                                const gm_compile_options *options, gm_grammar **out, gm_error *error);

#endif
