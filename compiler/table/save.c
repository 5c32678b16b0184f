/* Writes a table file beside its place and renames it, so that a reader sees the old file or the new. */
#define _XOPEN_SOURCE 700
#include "base/context.h"
#include "grammar.h"
#include "table/file.h"
#include "vocab/index.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct saving {
    const gm_grammar *grammar;
    const char *path;
} saving;

size_t gm_grammar_serialize(const gm_grammar *grammar, void *bytes, size_t capacity) {
    if (!grammar)
        return 0;
    gm_file_header header = {.version = GM_FILE_VERSION,
                             .token_count = grammar->vocab->index->tokens.token_count,
                             .fingerprint = grammar->vocab->fingerprint,
                             .table_bytes = grammar->block->bytes,
                             .names_fingerprint = gm_names_fingerprint(grammar->vocab, grammar->block)};
    memcpy(header.magic, GM_FILE_MAGIC, sizeof header.magic);
    const gm_warning *warnings = grammar->warnings;
    for (size_t i = 0; i < grammar->warning_count; i++)
        header.warning_bytes += (uint32_t)(strlen(warnings[i].pointer) + strlen(warnings[i].message) + 3);
    const size_t length = sizeof header + header.table_bytes + header.warning_bytes;
    if (!bytes || capacity < length)
        return length;
    char *end = (char *)memcpy(bytes, &header, sizeof header) + sizeof header;
    end = (char *)memcpy(end, grammar->block, header.table_bytes) + header.table_bytes;
    for (size_t i = 0; i < grammar->warning_count; i++) {
        *end++ = (char)warnings[i].kind;
        end = stpcpy(stpcpy(end, warnings[i].pointer) + 1, warnings[i].message) + 1;
    }
    header.checksum = gm_file_checksum(bytes, length);
    memcpy(bytes, &header, sizeof header);
    return length;
}

static gm_text serialize(gm_context *context, const gm_grammar *grammar) {
    const size_t length = gm_grammar_serialize(grammar, NULL, 0);
    char *bytes = gm_allocate(context, length, 1);
    return (gm_text){bytes, gm_grammar_serialize(grammar, bytes, length)};
}

static bool write_all(int descriptor, gm_text text) {
    for (size_t done = 0; done < text.length;) {
        const ssize_t written = write(descriptor, text.bytes + done, text.length - done);
        if (written < 0 && errno != EINTR)
            return false;
        done += written > 0 ? (size_t)written : 0;
    }
    return fsync(descriptor) == 0;
}

/* Returns 0 or the cause. `old` is the file that is replaced, whose permissions are kept, or NULL. */
static int replace(gm_context *context, const char *path, const struct stat *old, gm_text text) {
    unsigned long long unique = 0;
    if (getentropy(&unique, sizeof unique) != 0)
        return errno;
    const char *slash = strrchr(path, '/');
    const char *temporary =
        gm_format(context, "%.*s.gramask-%016llx", slash ? (int)(slash + 1 - path) : 0, path, unique);
    const int descriptor = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor < 0)
        return errno;
    int cause =
        (!old || fchmod(descriptor, old->st_mode & 0777) == 0) && write_all(descriptor, text) ? 0 : errno;
    if (close(descriptor) != 0 && cause == 0)
        cause = errno;
    if (cause == 0 && rename(temporary, path) != 0)
        cause = errno;
    if (cause != 0)
        (void)unlink(temporary);
    return cause;
}

static void save(gm_context *context, void *argument) {
    const saving *job = argument;
    char *resolved = GM_NEW(context, char, PATH_MAX);
    struct stat old;
    const bool exists = stat(job->path, &old) == 0;
    if (exists && !S_ISREG(old.st_mode))
        gm_fail(context, GM_ERROR_IO, NULL, "can't write %.400s: not a regular file", job->path);
    const char *path = exists && realpath(job->path, resolved) ? resolved : job->path;
    const int cause = replace(context, path, exists ? &old : NULL, serialize(context, job->grammar));
    if (cause != 0) {
        char reason[128] = "";
        (void)strerror_r(cause, reason, sizeof reason);
        gm_fail(context, GM_ERROR_IO, NULL, "can't write %.400s: %s", job->path, reason);
    }
}

gm_status gm_grammar_save(const gm_grammar *grammar, const char *path, gm_error *error) {
    static const gm_compile_options limits = {
        .size = sizeof limits, .max_memory_bytes = 3U << 30, .max_work = UINT64_MAX};
    if (!grammar || !path)
        return gm_set_error(error, GM_ERROR_ARGUMENT, "saving needs a grammar and a path");
    return gm_context_run(&limits, save, &(saving){grammar, path}, error);
}
