/* What every part of the command needs: exit codes, fatal errors, memory and input files. */
#ifndef CLI_SUPPORT_H
#define CLI_SUPPORT_H

#include <gramask/gramask.h>

enum { EXIT_REFUSED = 1, EXIT_BAD_INPUT = 2 };

#define COUNT(array) (sizeof(array) / sizeof *(array))

/* Bytes that may hold NUL. Starts zeroed, and grows by cli_append. */
typedef struct cli_text {
    char *bytes;
    size_t length, capacity;
} cli_text;

/* Both print "gramask: ..." as a line of stderr. cli_fail then exits with EXIT_BAD_INPUT. */
void cli_notice(const char *format, ...) __attribute__((format(printf, 1, 2)));
_Noreturn void cli_fail(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* For a call that fails only for want of memory or by a fault of ours. */
void cli_require(gm_status status);

/* Zeroed; never NULL. */
void *cli_allocate(size_t count, size_t size);
void cli_append(cli_text *text, const char *bytes, size_t length);
bool cli_contains(cli_text text, const char *part);

/* The path "-" means stdin. */
bool cli_is_stdin(const char *path);
const char *cli_file_name(const char *path);
/* Fails on a file of more than `limit` bytes. */
cli_text cli_read_file(const char *path, size_t limit);
/* A text file's content, without the BOM and the final line ending that an editor adds. */
cli_text cli_read_text(const char *path);

/* SplitMix64. */
uint64_t cli_random(uint64_t *state);

#endif
