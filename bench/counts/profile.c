/* Cycles are summed over a block's warps, and a wait counts against the instruction that waits. */
#include "counts/profile.h"
#include "support/support.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_KERNELS = 16, PRINTED = 45, MAX_NAME = 48 };

typedef struct cost {
    uint64_t instructions, cycles;
} cost;

typedef struct kernel_profile {
    const sass_kernel *kernel;
    cost *costs, *in_block; /* for each instruction */
    uint64_t blocks;
} kernel_profile;

typedef struct entry {
    char name[MAX_NAME];
    cost all;
    uint64_t own_instructions;
} entry;

typedef struct entries {
    entry *items;
    size_t count;
} entries;

static kernel_profile profiles[MAX_KERNELS], *current;
static bool is_enabled;
static uint32_t least;

void gm_profile_enable(uint32_t least_microseconds) {
    is_enabled = true;
    least = least_microseconds;
}

void gm_profile_begin_block(const sass_kernel *kernel) {
    if (!is_enabled)
        return;
    for (current = profiles; current->kernel && current->kernel != kernel; current++)
        if (current == profiles + MAX_KERNELS - 2)
            gm_die("too many kernels to profile");
    if (!current->kernel)
        *current = (kernel_profile){kernel, GM_ZEROED(cost, kernel->instruction_count),
                                    GM_ZEROED(cost, kernel->instruction_count), 0};
    memset(current->in_block, 0, kernel->instruction_count * sizeof(cost));
}

static void add(cost *total, cost more) {
    total->instructions += more.instructions;
    total->cycles += more.cycles;
}

void gm_profile_step(uint32_t instruction, uint64_t cycles) {
    if (current)
        add(&current->in_block[instruction], (cost){1, cycles});
}

void gm_profile_end_block(uint64_t microseconds) {
    if (!current || microseconds < least)
        return;
    current->blocks++;
    for (uint32_t i = 0; i < current->kernel->instruction_count; i++)
        add(&current->costs[i], current->in_block[i]);
}

static entry *entry_named(entries *list, const char *name) {
    for (entry *each = list->items; each < list->items + list->count; each++)
        if (strcmp(each->name, name) == 0)
            return each;
    list->items = gm_make_room(list->items, list->count, sizeof(entry));
    entry *added = memset(&list->items[list->count++], 0, sizeof(entry));
    (void)snprintf(added->name, sizeof added->name, "%s", name);
    return added;
}

static int costlier_first(const void *left, const void *right) {
    const uint64_t first = ((const entry *)left)->all.cycles;
    const uint64_t second = ((const entry *)right)->all.cycles;
    return (first < second) - (first > second);
}

static void print_entries(const kernel_profile *profile, entries list) {
    cost total = {0};
    for (uint32_t i = 0; i < profile->kernel->instruction_count; i++)
        add(&total, profile->costs[i]);
    const double blocks = (double)profile->blocks;
    (void)printf("\n%s: %.0f blocks, %.0f warp instructions in each\n%8s %13s %8s\n", profile->kernel->name,
                 blocks, (double)total.instructions / blocks, "cycles", "instructions", "own");
    if (list.items)
        qsort(list.items, list.count, sizeof(entry), costlier_first);
    for (size_t i = 0; i < list.count && i < PRINTED; i++)
        (void)printf("%7.1f%% %13.0f %8.0f  %s\n",
                     100 * (double)list.items[i].all.cycles / (double)total.cycles,
                     (double)list.items[i].all.instructions / blocks,
                     (double)list.items[i].own_instructions / blocks, list.items[i].name);
    free(list.items);
}

/* A place is a run of `File "PATH", line N`, innermost first. */
static void add_to_lines(entries *list, const char *place, cost spent) {
    static const char opening[] = "File \"";
    static const char middle[] = "\", line ";
    bool is_own = true;
    for (const char *path = strstr(place, opening); path; path = strstr(path + 1, opening), is_own = false) {
        const char *end = strstr(path, middle);
        const char *file = end;
        while (file > path + strlen(opening) && file[-1] != '/')
            file--;
        char name[MAX_NAME];
        (void)snprintf(name, sizeof name, "%.*s:%lu", (int)(end - file), file,
                       strtoul(end + strlen(middle), NULL, 10));
        entry *line = entry_named(list, name);
        add(&line->all, spent);
        line->own_instructions += is_own ? spent.instructions : 0;
    }
}

void gm_profile_print_lines(void) {
    for (const kernel_profile *profile = profiles; profile->kernel; profile++) {
        entries list = {0};
        if (!profile->kernel->code->place)
            gm_die("the kernels have no lines of source: configure with -DCMAKE_CUDA_FLAGS=-lineinfo");
        for (uint32_t i = 0; i < profile->kernel->instruction_count; i++)
            if (profile->costs[i].instructions > 0)
                add_to_lines(&list, profile->kernel->code[i].place, profile->costs[i]);
        if (profile->blocks > 0)
            print_entries(profile, list);
    }
}

/* A run is instructions in a row that were executed equally often. */
void gm_profile_print_ranges(void) {
    for (const kernel_profile *profile = profiles; profile->kernel; profile++) {
        entries list = {0};
        const cost *costs = profile->costs;
        for (uint32_t first = 0, end = 0; first < profile->kernel->instruction_count; first = end) {
            cost spent = {0};
            while (end < profile->kernel->instruction_count &&
                   costs[end].instructions == costs[first].instructions)
                add(&spent, costs[end++]);
            char name[MAX_NAME];
            (void)snprintf(name, sizeof name, "%04x-%04x", first * SASS_INSTRUCTION_BYTES,
                           (end - 1) * SASS_INSTRUCTION_BYTES);
            if (spent.instructions == 0)
                continue;
            entry *range = entry_named(&list, name);
            range->all = spent;
            range->own_instructions = spent.instructions;
        }
        if (profile->blocks > 0)
            print_entries(profile, list);
    }
}
