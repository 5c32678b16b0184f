/* Checks of what a compiled grammar allows: given texts, and seeded walks under token budgets. */
#ifndef GM_TEST_WALKS_H
#define GM_TEST_WALKS_H

#include "core/position.h"
#include "support/test.h"

/* The built-in vocabulary, which lasts until the program ends. */
const gm_vocab *walk_vocab(void);

typedef gm_status text_compiler(const gm_vocab *vocab, const char *text, size_t length,
                                const gm_compile_options *options, gm_grammar **out, gm_error *error);
/* Fails the test with the compiler's message. */
gm_grammar *must_compile(text_compiler *compile, const char *source, const gm_compile_options *options);
gm_error must_refuse(text_compiler *compile, const char *source, const gm_compile_options *options,
                     gm_status status, const char *message_part);

bool is_document(const gm_grammar *grammar, const char *text, size_t length);

/* Each list ends with a NULL. */
typedef struct language_case {
    const char *source;
    const char *valid[8], *invalid[8];
} language_case;
/* Checks the case's texts, and that walks finish. */
void assert_language(text_compiler *compile, const language_case *example, const gm_compile_options *options);

/* Unless the text is complete, one of the table's closers or a single byte must lower the tokens to finish.
 */
void assert_a_closer_lowers_the_cost(const gm_grammar *grammar, const gm_position *position,
                                     const char *name);

/* Says independently whether a text, which is followed by a NUL, is valid. */
typedef bool text_judge(const void *rules, const char *text, size_t length);

/* The validator as a judge, whose rules are the text of a schema. */
bool is_valid_under(const void *schema, const char *text, size_t length);

/* Each walk takes some tokens freely, and then must finish within a budget at or just above the cost of
   finishing. So a dead end fails it, and so does a cost that is too low. `judge` may be NULL. */
void assert_walks_finish(const gm_grammar *grammar, const char *name, uint32_t count, text_judge *judge,
                         const void *rules);

#endif
