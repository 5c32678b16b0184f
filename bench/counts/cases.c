/* Compiles a case again for each of its texts, since a replay owns its grammar. */
#include "counts/cases.h"
#include "base/file.h"
#include "support/spell.h"
#include "support/support.h"

#include <string.h>

typedef struct case_file {
    const char *path;
    gm_workload *workload;
    gm_corpus *names;
} case_file;

static const char *text_of(gm_context *context, const gm_json *value) {
    if (!value || value->type != GM_JSON_STRING)
        gm_fail(context, GM_ERROR_SYNTAX, value, "a case needs an id, a kind, a source and texts to accept");
    return memcpy(GM_NEW(context, char, value->text.length + 1), value->text.bytes, value->text.length);
}

static gm_grammar *compile_case(gm_context *context, const gm_vocab *vocab, const gm_json *entry) {
    const char *kind = text_of(context, gm_json_get(entry, "kind"));
    const gm_json *given = gm_json_get(entry, "source");
    const bool is_schema = strcmp(kind, "schema") == 0;
    if (!is_schema && strcmp(kind, "regex") != 0 && strcmp(kind, "gbnf") != 0)
        gm_fail(context, GM_ERROR_SYNTAX, entry, "a case's kind is schema, regex or gbnf");
    const char *source = is_schema && given ? gm_spell_as_python(context, given) : text_of(context, given);
    gm_grammar *grammar = NULL;
    gm_error error;
    gm_insist((is_schema      ? gm_compile_json_schema
               : *kind == 'r' ? gm_compile_regex
                              : gm_compile_gbnf)(vocab, source, strlen(source), NULL, &grammar, &error),
              &error);
    return grammar;
}

static void add_case(gm_context *context, const case_file *file, const gm_json *entry) {
    gm_workload *workload = file->workload;
    gm_corpus *names = file->names;
    names->paths = gm_make_room(names->paths, names->count, sizeof *names->paths);
    names->paths[names->count++] = gm_need(strdup(text_of(context, gm_json_get(entry, "id"))));
    const gm_json *texts = gm_json_get(entry, "accept");
    for (uint32_t i = 0; texts && texts->type == GM_JSON_ARRAY && i < texts->count; i++) {
        const gm_replay replay = {.path = names->paths[names->count - 1],
                                  .grammar = compile_case(context, workload->vocab, entry),
                                  .tokens = gm_encode(workload->encoder, text_of(context, &texts->items[i]))};
        if (replay.tokens.count == 0)
            gm_fail(context, GM_ERROR_SYNTAX, &texts->items[i], "an empty text has no steps");
        workload->replays = gm_make_room(workload->replays, workload->replay_count, sizeof replay);
        workload->replays[workload->replay_count++] = replay;
    }
}

static void read_cases(gm_context *context, void *argument) {
    const case_file *file = argument;
    const gm_text text = gm_read_file(context, file->path);
    for (size_t begin = 0; begin < text.length;) {
        const char *newline = memchr(text.bytes + begin, '\n', text.length - begin);
        const size_t end = newline ? (size_t)(newline - text.bytes) : text.length;
        if (end - begin > 1)
            add_case(context, file, gm_json_parse(context, (gm_text){text.bytes + begin, end - begin}));
        begin = end + 1;
    }
}

gm_workload gm_workload_of_cases(gm_settings *settings, const char *path) {
    gm_workload workload = {.settings = settings, .width = gm_natural_width(settings)};
    workload.vocab = gm_resize_vocab(settings->vocab, workload.width);
    workload.encoder = gm_encoder_create(workload.vocab);
    gm_error error;
    if (gm_context_run(NULL, read_cases, &(case_file){path, &workload, &settings->corpus}, &error) != GM_OK)
        gm_die("%s: %s", path, error.message);
    if (workload.replay_count == 0)
        gm_die("%s has no text to accept", path);
    return workload;
}
