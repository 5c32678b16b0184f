/* A corpus in MaskBench's layout. Files are read with the compiler's JSON reader, which keeps the digits of
 * numbers and the NULs in strings. */
#include "support/corpus.h"
#include "base/file.h"
#include "support/spell.h"
#include "support/support.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

static void add_file(gm_corpus *corpus, char *path) {
    corpus->paths = gm_make_room(corpus->paths, corpus->count, sizeof *corpus->paths);
    corpus->paths[corpus->count++] = gm_need(path);
}

static int is_wanted(const struct dirent *file) {
    return fnmatch("*.json", file->d_name, FNM_PERIOD) == 0 || strcmp(file->d_name, "data") == 0;
}

static void add_path(gm_corpus *corpus, const char *path) {
    struct dirent **files = NULL;
    const int count = scandir(path, &files, is_wanted, alphasort);
    if (count < 0 && errno == ENOTDIR) {
        add_file(corpus, strdup(path));
        return;
    }
    if (count <= 0)
        gm_die("%s: %s", path, count ? strerror(errno) : "holds no .json file");
    for (int i = 0; i < count; i++) {
        char *inner = NULL;
        if (asprintf(&inner, "%s/%s", path, files[i]->d_name) < 0)
            gm_die("out of memory");
        add_path(corpus, inner);
        free(inner);
        free(files[i]);
    }
    free(files);
}

gm_corpus gm_corpus_open(char *const *paths, int count) {
    if (count == 0)
        gm_die("name a folder of schemas; --help has the options");
    gm_corpus corpus = {0};
    for (int i = 0; i < count; i++)
        add_path(&corpus, paths[i]);
    return corpus;
}

static uint64_t rank_of(const void *path, const uint32_t *seed) {
    const char *name = basename(*(char *const *)path);
    return XXH3_64bits_withSeed(name, strlen(name), *seed);
}

static int compare_ranks(const void *left, const void *right, void *seed) {
    const uint64_t left_rank = rank_of(left, seed);
    const uint64_t right_rank = rank_of(right, seed);
    return (left_rank > right_rank) - (left_rank < right_rank);
}

void gm_corpus_shuffle(gm_corpus *corpus, uint32_t seed) {
    qsort_r(corpus->paths, corpus->count, sizeof *corpus->paths, compare_ranks, &seed);
}

void gm_corpus_free(gm_corpus *corpus) {
    for (size_t i = 0; i < corpus->count; i++)
        free(corpus->paths[i]);
    free(corpus->paths);
}

typedef struct reading {
    const char *path, *document_path;
    gm_entry *entry;
} reading;

static void read_entry(gm_context *context, void *argument) {
    const reading *task = argument;
    const gm_json *root = gm_json_parse(context, gm_read_file(context, task->path));
    const gm_json *schema = gm_json_get(root, "schema");
    const gm_json *tests = gm_json_get(root, "tests");
    if (!schema || (tests && tests->type != GM_JSON_ARRAY))
        gm_fail(context, GM_ERROR_SYNTAX, root, "expected \"schema\" and an array of \"tests\"");
    const uint32_t count = tests ? tests->count : 0;
    gm_entry *entry = task->entry;
    entry->schema = gm_need(strdup(gm_spell_as_python(context, schema)));
    entry->instances = GM_ZEROED(gm_instance, count);
    for (uint32_t i = 0; i < count; i++) {
        const gm_json *valid = gm_json_get(&tests->items[i], "valid");
        const gm_json *data = gm_json_get(&tests->items[i], "data");
        if (!data || !valid || (valid->type != GM_JSON_TRUE && valid->type != GM_JSON_FALSE))
            gm_fail(context, GM_ERROR_SYNTAX, &tests->items[i], "expected \"data\" and a boolean \"valid\"");
        entry->instances[entry->instance_count++] =
            (gm_instance){gm_need(strdup(gm_spell_as_python(context, data))), valid->type == GM_JSON_TRUE};
    }
}

static char *read_spelled(gm_context *context, const char *path) {
    return gm_need(strdup(gm_spell_as_python(context, gm_json_parse(context, gm_read_file(context, path)))));
}

static void read_pair(gm_context *context, void *argument) {
    const reading *task = argument;
    gm_entry *entry = task->entry;
    entry->schema = read_spelled(context, task->path);
    entry->instances = GM_ZEROED(gm_instance, 1);
    entry->instances[0] = (gm_instance){read_spelled(context, task->document_path), true};
    entry->instance_count = 1;
}

static gm_status run_reader(reading task, gm_error *error) {
    *task.entry = (gm_entry){0};
    /* A file holds instances too, so the limits on a schema don't apply to it. */
    const gm_compile_options options = {
        .size = sizeof options, .max_input_bytes = 1U << 30, .max_input_nesting = 512};
    const gm_status status =
        gm_context_run(&options, task.document_path ? read_pair : read_entry, &task, error);
    if (status != GM_OK)
        gm_entry_free(task.entry);
    return status;
}

gm_status gm_entry_read(const char *path, gm_entry *entry, gm_error *error) {
    return run_reader((reading){path, NULL, entry}, error);
}

gm_status gm_entry_read_pair(const char *schema_path, const char *document_path, gm_entry *entry,
                             gm_error *error) {
    return run_reader((reading){schema_path, document_path, entry}, error);
}

void gm_entry_free(gm_entry *entry) {
    for (uint32_t i = 0; i < entry->instance_count; i++)
        free(entry->instances[i].text);
    free(entry->instances);
    free(entry->schema);
    *entry = (gm_entry){0};
}
