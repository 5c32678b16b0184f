/* Reads nvdisasm's listing of whole cubins: each kernel's attributes, constant banks and code. */
#include "program.h"

#include <search.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_UNKNOWN = 40 };

typedef struct reader {
    char **lines;
    size_t count;
    unsigned architecture, unknown;
    sass_kernel *older; /* the first kernel of an earlier cubin */
} reader;

static sass_kernel *kernels;

void sass_fail(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    (void)fputs("sass: ", stderr);
    (void)vfprintf(stderr, format, arguments);
    (void)fputc('\n', stderr);
    va_end(arguments);
    (void)fflush(NULL);
    _Exit(3);
}

void *sass_resize(void *items, size_t count, size_t size) {
    void *resized = realloc(items, count * size + 1);
    if (!resized)
        sass_fail("out of memory");
    return resized;
}

sass_kernel *sass_find_kernel(const char *name) {
    for (sass_kernel *each = kernels; each; each = each->next)
        if (strcmp(each->name, name) == 0)
            return each;
    sass_fail("no listing has the kernel %s", name);
}

sass_abi sass_abi_of(const sass_kernel *kernel) {
    if (kernel->architecture < 90)
        return (sass_abi){0, 0xc, 0x18, 0x20, 0x28, 0x118, 0x40, 0};
    if (kernel->architecture < 100)
        return (sass_abi){0, 0xc, 0x18, 0x20, 0x28, 0x208, 0x198, 0x400};
    return (sass_abi){0x360, 0x370, 0x2f0, 0x2f8, 0x37c, 0x358, 0x348, 0x400};
}

/* What follows a prefix, or NULL. */
static char *after(char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

/* The name ends at a comma or a parenthesis. */
static sass_kernel *kernel_named(const reader *self, const char *name) {
    const size_t length = strcspn(name, ",)");
    for (sass_kernel *each = kernels; each != self->older; each = each->next)
        if (strncmp(each->name, name, length) == 0 && each->name[length] == 0)
            return each;
    sass_kernel *added = sass_resize(NULL, 1, sizeof *added);
    *added =
        (sass_kernel){.name = strndup(name, length), .architecture = self->architecture, .next = kernels};
    return kernels = added;
}

/* A line without the comment that gives its offset. */
static char *content_of(char *line) {
    char *end = after(line, "/*") ? strstr(line, "*/") : NULL;
    return end ? end + 2 + strspn(end + 2, " \t") : line;
}

/* Appends the data that a line declares, if any. Symbols count as 0. */
static void read_data(char *line, uint8_t **bytes, uint32_t *size) {
    char *text = content_of(line);
    const size_t width = after(text, ".byte")    ? 1
                         : after(text, ".short") ? 2
                         : after(text, ".word")  ? 4
                         : after(text, ".dword") ? 8
                                                 : 0;
    const size_t zeros = after(text, ".zero") ? strtoul(after(text, ".zero"), NULL, 0) : 0;
    *bytes = sass_resize(*bytes, *size + zeros + width * strlen(text), 1);
    memset(*bytes + *size, 0, zeros);
    *size += (uint32_t)zeros;
    for (text = width ? strpbrk(text, " \t") : NULL; text; text = strchr(text, ',')) {
        const uint64_t value = strtoull(++text, NULL, 0);
        memcpy(*bytes + *size, &value, width);
        *size += (uint32_t)width;
    }
}

/* An attribute is a word of header, and then its fields. The first is often a kernel's symbol. */
static void read_attribute(const reader *self, sass_kernel *kernel, size_t first, size_t end) {
    const char *name = strstr(self->lines[first], "EIATTR_") + strlen("EIATTR_");
    uint8_t *bytes = NULL;
    uint32_t size = 0;
    uint32_t words[4] = {0};
    for (size_t i = first + 1; i < end && size < sizeof words && !strstr(self->lines[i], "EIATTR_"); i++) {
        read_data(self->lines[i], &bytes, &size);
        memcpy(words, bytes, size < sizeof words ? size : sizeof words);
        if (!kernel && strstr(self->lines[i], "index@("))
            kernel = kernel_named(self, strchr(self->lines[i], '(') + 1);
    }
    free(bytes);
    if (!kernel)
        return;
    if (strcmp(name, "MIN_STACK_SIZE") == 0)
        kernel->stack_bytes = words[2];
    if (strcmp(name, "REGCOUNT") == 0)
        kernel->register_count = words[2];
    if (strcmp(name, "MAX_THREADS") == 0)
        kernel->most_threads = words[1];
    if (strcmp(name, "PARAM_CBANK") == 0) {
        kernel->first_parameter = words[2] & 0xFFFF;
        kernel->parameter_bytes = words[2] >> 16;
    }
    /* Parameters of over 4 KB in all have the second form. */
    const bool is_large = strcmp(name, "KPARAM_INFO_V2") == 0;
    if ((is_large || strcmp(name, "KPARAM_INFO") == 0) && (words[2] & 0xFFFF) < SASS_MAX_PARAMETERS) {
        kernel->parameters[words[2] & 0xFFFF].offset = words[2] >> 16;
        kernel->parameters[words[2] & 0xFFFF].bytes = is_large ? words[3] & 0xFFFF : words[3] >> 18;
        kernel->parameter_count++;
    }
}

/* Source lines come innermost first, and hold until the next ones. They are joined where they lie. */
static void collect_code(const reader *self, sass_kernel *kernel, size_t first, size_t end) {
    char *place = NULL;
    bool continues_place = false;
    kernel->code = sass_resize(NULL, end - first, sizeof *kernel->code);
    for (size_t i = first; i < end; i++) {
        char *line = self->lines[i];
        const size_t length = strlen(line);
        const bool is_place = after(line, "//##") != NULL;
        if (is_place && continues_place) {
            memmove(place + strlen(place), line, length + 1);
        } else if (is_place) {
            place = line;
        } else if (after(line, "/*")) {
            kernel->code[kernel->instruction_count++] =
                (sass_instruction){.text = content_of(line), .place = place};
        } else if (length > 0 && line[length - 1] == ':') {
            line[length - 1] = 0;
            hsearch((ENTRY){line, &kernel->code[kernel->instruction_count]}, ENTER);
        }
        continues_place = is_place;
    }
}

static void read_code(reader *self, sass_kernel *kernel, size_t first, size_t end) {
    if (!hcreate(2 * (end - first)))
        sass_fail("out of memory");
    collect_code(self, kernel, first, end);
    for (uint32_t i = 0; i < kernel->instruction_count; i++)
        if (!sass_decode(kernel, &kernel->code[i]) && self->unknown++ < MAX_UNKNOWN)
            (void)fprintf(stderr, "sass: unknown form, in sm_%u's %s at %#x: %s\n", kernel->architecture,
                          kernel->name, i * SASS_INSTRUCTION_BYTES, kernel->code[i].text);
    hdestroy();
}

static void read_section(reader *self, char *name, size_t first, size_t end) {
    if (after(name, ".text."))
        read_code(self, kernel_named(self, after(name, ".text.")), first, end);
    char *bank = after(name, ".nv.constant");
    for (size_t i = first; i < end; i++) {
        if (after(name, ".nv.info") && strstr(self->lines[i], "EIATTR_"))
            read_attribute(
                self, after(name, ".nv.info.") ? kernel_named(self, after(name, ".nv.info.")) : NULL, i, end);
        if (after(name, ".nv.shared.") && after(self->lines[i], ".zero"))
            kernel_named(self, after(name, ".nv.shared."))->shared_bytes +=
                (uint32_t)strtoul(after(self->lines[i], ".zero"), NULL, 0);
        if (bank && bank[0] - '0' < SASS_BANKS && bank[1] == '.') {
            sass_kernel *kernel = kernel_named(self, bank + 2);
            read_data(self->lines[i], &kernel->banks[bank[0] - '0'].bytes,
                      &kernel->banks[bank[0] - '0'].size);
        }
    }
}

/* The text stays, since instructions point into it. */
static void split_lines(reader *self, const char *path) {
    FILE *file = fopen(path, "r");
    char *text = NULL;
    size_t room = 0;
    if (!file || getdelim(&text, &room, 0, file) < 0)
        sass_fail("can't read the listing %s", path);
    (void)fclose(file);
    char *rest = NULL;
    for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        if (self->count % 4096 == 0)
            self->lines = sass_resize(self->lines, self->count + 4096, sizeof *self->lines);
        self->lines[self->count++] = line + strspn(line, " \t");
    }
}

static char *section_name(char *line) {
    return after(line, ".section\t");
}

void sass_read_listing(const char *path) {
    reader self = {.older = kernels};
    split_lines(&self, path);
    for (size_t first = 0, end = 1; first < self.count; first = end++) {
        while (end < self.count && !section_name(self.lines[end]) && !after(self.lines[end], ".target"))
            end++;
        if (section_name(self.lines[first])) {
            read_section(&self, section_name(self.lines[first]), first + 1, end);
        } else if (strstr(self.lines[first], "sm_")) {
            self.architecture = (unsigned)strtoul(strstr(self.lines[first], "sm_") + 3, NULL, 10);
            self.older = kernels;
        }
    }
    free(self.lines);
    if (self.unknown > 0)
        sass_fail("%s has %u instructions of unknown forms: see docs/machine-code.md", path, self.unknown);
}
