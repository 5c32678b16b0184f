/* Reads a table file. The checksum catches accidents; the table is then verified as if it had none. */
#include "base/file.h"
#include "grammar.h"
#include "table/file.h"
#include "table/migrate.h"
#include "table/verify.h"
#include "vocab/index.h"

#include <stdlib.h>
#include <string.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "files hold tables as they lie in memory");

typedef struct loading {
    const gm_vocab *vocab;
    const char *path; /* or, where it is NULL, */
    gm_text memory;
    gm_grammar **out;
    gm_table_block *block; /* until a grammar has it */
} loading;

uint64_t gm_file_checksum(const void *file, size_t bytes) {
    const size_t skipped = offsetof(gm_file_header, fingerprint);
    return XXH3_64bits((const char *)file + skipped, bytes - skipped);
}

uint64_t gm_names_fingerprint(const gm_vocab *vocab, const gm_table_block *block) {
    uint64_t hash = 0;
    for (uint32_t i = 0; block->sections[GM_SECTION_TOKEN_EDGES].count != 0 && i < vocab->name_count; i++)
        hash = XXH3_64bits_withSeed(vocab->names[i].name, vocab->names[i].length,
                                    hash + (uint32_t)vocab->names[i].token);
    return hash;
}

static _Noreturn void fail_damaged(gm_context *context, const char *how) {
    gm_fail(context, GM_ERROR_SYNTAX, NULL, "the table is damaged: %s", how);
}

/* With no file, the table is in memory. */
static gm_text read_start(gm_context *context, gm_file *file, const loading *job, size_t wanted) {
    return file ? gm_file_start(context, file, wanted) : job->memory;
}

static gm_file_header read_header(gm_context *context, gm_text start) {
    gm_file_header header;
    if (start.length < sizeof header.magic || memcmp(start.bytes, GM_FILE_MAGIC, sizeof header.magic) != 0)
        gm_fail(context, GM_ERROR_SYNTAX, NULL, "not a Gramask table file");
    if (start.length < sizeof header)
        fail_damaged(context, "the file is cut short");
    memcpy(&header, start.bytes, sizeof header);
    if (header.version == 0 || header.version > GM_FILE_VERSION)
        gm_fail(context, GM_ERROR_UNSUPPORTED, NULL,
                "the table file has version %u; this release reads versions 1 to %d", header.version,
                GM_FILE_VERSION);
    return header;
}

static const char *take_text(gm_context *context, gm_text *rest) {
    const char *text = rest->bytes;
    const char *end = memchr(text, '\0', rest->length);
    if (!end)
        fail_damaged(context, "a warning is cut short");
    *rest = (gm_text){end + 1, rest->length - (size_t)(end + 1 - text)};
    return text;
}

static void read_warnings(gm_context *context, gm_text rest) {
    while (rest.length != 0) {
        const uint8_t kind = (uint8_t)rest.bytes[0];
        if (kind > GM_WARNING_SLOW)
            fail_damaged(context, "a warning is of no known kind");
        rest = (gm_text){rest.bytes + 1, rest.length - 1};
        const char *pointer = take_text(context, &rest);
        GM_PUSH(context, context->warnings, (gm_warning){kind, pointer, take_text(context, &rest)});
    }
}

static gm_table_block *copy_table(gm_context *context, gm_text table) {
    if (table.length < sizeof(gm_table_block))
        fail_damaged(context, "it has no header");
    gm_table_block *block = gm_block_allocate(table.length);
    if (!block)
        gm_fail(context, GM_ERROR_MEMORY, NULL, "out of memory");
    return memcpy(block, table.bytes, table.length);
}

static void require_special_tokens(gm_context *context, const gm_vocab *vocab, const gm_table_block *block,
                                   uint64_t names_fingerprint) {
    const gm_automaton automaton = gm_table_open(block, block).automaton;
    bool fits = automaton.token_edge_count == 0 || names_fingerprint == gm_names_fingerprint(vocab, block);
    for (uint32_t i = 0; i < automaton.token_edge_count; i++)
        fits &= automaton.token_edges[i].last < vocab->token_count;
    if (!fits)
        gm_fail(context, GM_ERROR_VOCABULARY, NULL,
                "the table is for a vocabulary with other special tokens");
}

static void replace_block(loading *job, gm_table_block *block) {
    free(job->block);
    job->block = block;
}

static void read_table(gm_context *context, gm_file *file, void *argument) {
    loading *job = argument;
    const gm_tokens *tokens = &job->vocab->index->tokens;
    const gm_file_header header = read_header(context, read_start(context, file, job, sizeof header));
    const size_t bytes = sizeof header + header.table_bytes + header.warning_bytes;
    const gm_text whole = read_start(context, file, job, bytes + 1);
    if (whole.length != bytes)
        fail_damaged(context, whole.length < bytes ? "the file is cut short" : "more bytes follow it");
    if (gm_file_checksum(whole.bytes, bytes) != header.checksum)
        fail_damaged(context, "its checksum is wrong");
    const bool is_current =
        header.fingerprint == job->vocab->fingerprint && header.token_count == tokens->token_count;
    const bool is_former = header.version == 1 && header.fingerprint != job->vocab->fingerprint &&
                           header.fingerprint == job->vocab->former_fingerprint;
    if (!is_current && !is_former)
        gm_fail(context, GM_ERROR_VOCABULARY, NULL,
                "the table is for another vocabulary (%u tokens, fingerprint %016llx), not this one (%u, "
                "%016llx)",
                header.token_count, (unsigned long long)header.fingerprint, tokens->token_count,
                (unsigned long long)job->vocab->fingerprint);

    const char *table = whole.bytes + sizeof header;
    read_warnings(context, (gm_text){table + header.table_bytes, header.warning_bytes});
    job->block = header.version == 1 ? gm_migrate_version_1(context, (gm_text){table, header.table_bytes})
                                     : copy_table(context, (gm_text){table, header.table_bytes});
    if (is_former)
        replace_block(job, gm_migrate_drop_rows(context, job->block));
    gm_table_verify(context, job->block, header.version == 1 ? job->block->bytes : header.table_bytes,
                    tokens);
    require_special_tokens(context, job->vocab, job->block, header.names_fingerprint);
    if (is_former)
        replace_block(job, gm_migrate_build_rows(context, job->block, job->vocab->index));
    gm_table_block *block = job->block;
    job->block = NULL;
    if (gm_grammar_create(job->vocab, block, context->warnings.items, context->warnings.count, job->out,
                          &context->error) != GM_OK)
        gm_fail_again(context);
}

static void load(gm_context *context, void *argument) {
    loading *job = argument;
    if (job->path)
        gm_use_file(context, job->path, read_table, job);
    else
        read_table(context, NULL, job);
}

static gm_status run_loading(loading job, gm_error *error) {
    /* Reading is linear, and a compile makes no larger table whatever its options. */
    static const gm_compile_options limits = {.size = sizeof limits,
                                              .max_input_bytes = INT32_MAX,
                                              .max_memory_bytes = 3U << 30,
                                              .max_work = UINT64_MAX};
    if (job.out)
        *job.out = NULL;
    if (!job.vocab || (!job.path && !job.memory.bytes) || !job.out)
        return gm_set_error(error, GM_ERROR_ARGUMENT,
                            "loading needs a vocabulary, a path or bytes, and a place for the grammar");
    const gm_status status = gm_context_run(&limits, load, &job, error);
    free(job.block);
    return status;
}

gm_status gm_grammar_load(const gm_vocab *vocab, const char *path, gm_grammar **out, gm_error *error) {
    return run_loading((loading){.vocab = vocab, .path = path, .out = out}, error);
}

gm_status gm_grammar_deserialize(const gm_vocab *vocab, const void *bytes, size_t length, gm_grammar **out,
                                 gm_error *error) {
    return run_loading((loading){.vocab = vocab, .memory = {bytes, length}, .out = out}, error);
}
