/* The public calls that compile a regular expression, a GBNF grammar or a list of choices. */
#include "compile.h"
#include "front/front_ends.h"

#include <string.h>

typedef struct source {
    void (*emit)(gm_machine *machine, gm_text text);
    gm_text text;
} source;

static void emit_source(gm_machine *machine, const void *input) {
    const source *given = input;
    if (!given->text.bytes)
        gm_fail(machine->context, GM_ERROR_ARGUMENT, NULL, "the text to compile is NULL");
    given->emit(machine, given->text);
}

gm_status gm_compile_regex(const gm_vocab *vocab, const char *regex, size_t length,
                           const gm_compile_options *options, gm_grammar **out, gm_error *error) {
    return gm_compile(vocab, emit_source, &(source){gm_emit_regex, {regex, length}}, options, out, error);
}

gm_status gm_compile_gbnf(const gm_vocab *vocab, const char *gbnf, size_t length,
                          const gm_compile_options *options, gm_grammar **out, gm_error *error) {
    return gm_compile(vocab, emit_source, &(source){gm_emit_gbnf, {gbnf, length}}, options, out, error);
}

typedef struct choice_list {
    const char *const *choices;
    const size_t *lengths;
    size_t count;
} choice_list;

static void emit_choice_list(gm_machine *machine, const void *input) {
    const choice_list *list = input;
    gm_text *texts = GM_NEW(machine->context, gm_text, list->count);
    for (size_t i = 0; i < list->count; i++) {
        if (!list->choices || !list->choices[i])
            gm_fail(machine->context, GM_ERROR_ARGUMENT, NULL, "choice %zu is NULL", i + 1);
        texts[i] = (gm_text){list->choices[i], list->lengths ? list->lengths[i] : strlen(list->choices[i])};
    }
    gm_emit_choices(machine, texts, list->count);
}

gm_status gm_compile_choices(const gm_vocab *vocab, const char *const *choices, const size_t *lengths,
                             size_t count, const gm_compile_options *options, gm_grammar **out,
                             gm_error *error) {
    return gm_compile(vocab, emit_choice_list, &(choice_list){choices, lengths, count}, options, out, error);
}
