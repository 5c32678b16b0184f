/* A corpus in MaskBench's layout: a folder of files, each {"schema": ..., "tests": [{"valid", "data"}]}. */
#ifndef GM_BENCH_CORPUS_H
#define GM_BENCH_CORPUS_H

#include <gramask/gramask.h>

typedef struct gm_corpus {
    char **paths;
    size_t count;
} gm_corpus;

typedef struct gm_instance {
    char *text;
    bool valid;
} gm_instance;

/* The schema and the instances are spelled as Python's json.dumps spells them. */
typedef struct gm_entry {
    char *schema;
    gm_instance *instances;
    uint32_t instance_count;
} gm_entry;

/* Each path is one file, or stands for the .json files of a folder and of its data/ folder. */
gm_corpus gm_corpus_open(char *const *paths, int count);
/* Orders the files by a hash of the seed and their names, so that every prefix is a sample. */
void gm_corpus_shuffle(gm_corpus *corpus, uint32_t seed);
void gm_corpus_free(gm_corpus *corpus);

gm_status gm_entry_read(const char *path, gm_entry *entry, gm_error *error);
/* An entry from a bare schema and one valid document. */
gm_status gm_entry_read_pair(const char *schema_path, const char *document_path, gm_entry *entry,
                             gm_error *error);
void gm_entry_free(gm_entry *entry);

#endif
