/* Assertions and files that the test programs share. */
#define _GNU_SOURCE
#include "support/test.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct kept_path {
    struct kept_path *previous;
    char text[];
} kept_path;

static kept_path *paths; /* keeps each path reachable, so that none counts as a leak */
static char scratch_folder[] = P_tmpdir "/gramask-test-XXXXXX";

void check_contains(const char *text, const char *part, const char *file, int line) {
    if (strstr(text, part))
        return;
    print_error("expected \"%s\" in \"%s\"\n", part, text);
    _fail(file, line);
}

static const char *join(const char *folder, const char *name) {
    const size_t size = strlen(folder) + strlen(name) + 2;
    kept_path *path = malloc(sizeof *path + size);
    if (!path)
        abort();
    (void)snprintf(path->text, size, "%s/%s", folder, name);
    for (const kept_path *earlier = paths; earlier; earlier = earlier->previous)
        if (strcmp(earlier->text, path->text) == 0) {
            free(path);
            return earlier->text;
        }
    path->previous = paths;
    paths = path;
    return path->text;
}

const char *shared_path(const char *name) {
    const char *folder = getenv("GRAMASK_SHARED_DIR");
    const char *path = join(folder ? folder : GM_SHARED_DIR, name);
    if (access(path, R_OK) != 0) {
        print_message("skipped: %s is missing\n", path);
        skip();
    }
    return path;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

static void remove_scratch_folder(void) {
    (void)nftw(scratch_folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

const char *scratch_path(const char *name) {
    static bool made;
    if (!made) {
        assert_non_null(mkdtemp(scratch_folder));
        assert_int_equal(atexit(remove_scratch_folder), 0);
        made = true;
    }
    return join(scratch_folder, name);
}

const char *scratch_file(const char *name, const void *bytes, size_t length) {
    const char *path = scratch_path(name);
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    assert_int_equal(fwrite(bytes, 1, length, file), length);
    assert_int_equal(fclose(file), 0);
    return path;
}
