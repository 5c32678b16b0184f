/* A table file is this header, the table block as it lies in memory, and the warnings. A warning is a byte
 * for its kind, then its pointer and its message, each ending in NUL. Numbers are little-endian. */
#ifndef GM_TABLE_FILE_H
#define GM_TABLE_FILE_H

#include "core/table.h"
#include "vocab/vocab.h"

#define GM_FILE_MAGIC "\x89GRAMASK"

enum { GM_FILE_VERSION = 2 };

typedef struct gm_file_header {
    char magic[8];
    uint32_t version;
    uint32_t token_count; /* up to the vocabulary's last token with bytes */
    uint64_t checksum;    /* XXH3-64 of all that follows it */
    uint64_t fingerprint; /* the vocabulary's */
    uint32_t table_bytes, warning_bytes;
    uint64_t names_fingerprint; /* of its special tokens, where the table has token edges; else 0 */
    uint8_t padding[16];
} gm_file_header;

/* `file` starts with a header. */
uint64_t gm_file_checksum(const void *file, size_t bytes);
uint64_t gm_names_fingerprint(const gm_vocab *vocab, const gm_table_block *block);

#endif
