/* What every test program includes: cmocka, with the headers it needs first, and access to files. */
#ifndef GM_TEST_H
#define GM_TEST_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <gramask/gramask.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

#define assert_contains(text, part) check_contains(text, part, __FILE__, __LINE__)
void check_contains(const char *text, const char *part, const char *file, int line);

/* The paths below last until the program ends. */

/* A file of third-party data. Where it is missing, the calling test is skipped and says so. */
const char *shared_path(const char *name);
/* A name in a folder of this program's own, which is removed at exit. */
const char *scratch_path(const char *name);
/* Writes scratch_path(name) and returns it. */
const char *scratch_file(const char *name, const void *bytes, size_t length);

#endif
