/* gm_vocab_load: tells a file's format from its first bytes, and finds the files that go with it. */
#define _POSIX_C_SOURCE 200809L
#include "vocab/draft.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

typedef struct loading {
    gm_vocab_draft *draft;
    bool has_configs;        /* the format is one that a model's folder adds to */
    bool lacks_added_tokens; /* so tokenizer_config.json has them */
    bool has_generation_stops;
} loading;

static bool starts_with(gm_text text, const char *start) {
    return text.length >= strlen(start) && memcmp(text.bytes, start, strlen(start)) == 0;
}

static bool is_json_object(gm_text text) {
    size_t at = 0;
    while (at < text.length && text.bytes[at] && strchr(" \t\r\n", text.bytes[at]))
        at++;
    return at < text.length && text.bytes[at] == '{';
}

static void read_tokenizer(gm_context *context, gm_file *file, void *argument) {
    loading *job = argument;
    /* A tiktoken line could start with the same four letters, but not with a version's NULs after them. */
    const gm_text start = gm_file_start(context, file, 8);
    if (start.length >= 8 && starts_with(start, "GGUF") && start.bytes[5] == '\0') {
        gm_read_gguf(context, job->draft, file);
        return;
    }
    const gm_text whole = gm_file_start(context, file, SIZE_MAX);
    if (gm_is_sentencepiece(whole)) {
        job->has_configs = job->lacks_added_tokens = true;
        gm_read_sentencepiece(context, job->draft, whole);
        return;
    }
    const gm_text text = gm_input_text(context, whole);
    if (text.length == 0)
        gm_fail(context, GM_ERROR_VOCABULARY, NULL, "the file is empty");
    if (starts_with(text, "version https://git-lfs"))
        gm_fail(context, GM_ERROR_SYNTAX, NULL, "a Git LFS pointer, not the file itself: run git lfs pull");
    if (!is_json_object(text)) {
        gm_read_tiktoken(context, job->draft, text);
        return;
    }
    const gm_json *json = gm_json_parse(context, text);
    job->has_configs = true;
    if (gm_is_tekken(json))
        gm_read_tekken(context, job->draft, json);
    else
        gm_read_tokenizer_json(context, job->draft, json);
}

static const gm_json *parse(gm_context *context, gm_file *file) {
    return gm_parse_config(context, gm_file_start(context, file, SIZE_MAX));
}

static void read_tokenizer_config(gm_context *context, gm_file *file, void *argument) {
    const loading *job = argument;
    const gm_json *config = parse(context, file);
    if (job->lacks_added_tokens)
        gm_read_added_tokens(context, job->draft, config);
    if (!job->draft->stops_given)
        gm_read_eos_token(context, job->draft, config);
}

static void read_generation_config(gm_context *context, gm_file *file, void *argument) {
    loading *job = argument;
    job->has_generation_stops = gm_read_generation_config(context, job->draft, parse(context, file));
}

static void read_model_config(gm_context *context, gm_file *file, void *argument) {
    const loading *job = argument;
    gm_read_model_config(context, job->draft, parse(context, file), job->has_generation_stops);
}

static void read_beside(gm_context *context, const char *path, const char *name, gm_file_user *read,
                        loading *job) {
    const char *slash = strrchr(path, '/');
    const char *sibling = gm_format(context, "%.*s%s", slash ? (int)(slash + 1 - path) : 0, path, name);
    struct stat status;
    if (stat(sibling, &status) == 0)
        gm_use_file(context, sibling, read, job);
}

static const char *find_in_folder(gm_context *context, const char *folder) {
    static const char *const names[] = {"tokenizer.json", "tekken.json", "tokenizer.model"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        const char *path = gm_format(context, "%s/%s", folder, names[i]);
        struct stat status;
        if (stat(path, &status) == 0 || errno != ENOENT)
            return path;
    }
    gm_fail(context, GM_ERROR_IO, NULL, "no tokenizer.json, tekken.json or tokenizer.model is in %s", folder);
}

static void read_path(gm_context *context, gm_vocab_draft *draft, const void *input) {
    const char *path = input;
    if (!path)
        gm_fail(context, GM_ERROR_ARGUMENT, NULL, "path is NULL");
    struct stat status;
    if (stat(path, &status) == 0 && S_ISDIR(status.st_mode))
        path = find_in_folder(context, path);

    loading job = {.draft = draft};
    gm_use_file(context, path, read_tokenizer, &job);
    if (job.lacks_added_tokens || (job.has_configs && !draft->stops_given))
        read_beside(context, path, "tokenizer_config.json", read_tokenizer_config, &job);
    if (job.has_configs && !draft->stops_given) {
        read_beside(context, path, "generation_config.json", read_generation_config, &job);
        read_beside(context, path, "config.json", read_model_config, &job);
    }
}

gm_status gm_vocab_load(const char *path, const gm_vocab_options *options, gm_vocab **out, gm_error *error) {
    return gm_vocab_make(read_path, path, options, out, error);
}
