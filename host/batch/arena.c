/* First-fit placement of tables in a batch's arena. */
#include "batch/arena.h"

#include "base/context.h"
#include "table/grammar.h"
#include "vocab/index.h"

#include <stdlib.h>
#include <string.h>

gm_resident *gm_arena_find(const gm_arena *arena, const gm_grammar *grammar) {
    for (size_t i = 0; i < arena->count; i++)
        if (arena->residents[i].grammar == grammar)
            return &arena->residents[i];
    return NULL;
}

static bool reserve_one(gm_arena *arena) {
    if (arena->count < arena->capacity)
        return true;
    const size_t capacity = 2 * arena->capacity + 16;
    gm_resident *residents = realloc(arena->residents, capacity * sizeof *residents);
    if (!residents)
        return false;
    arena->residents = residents;
    arena->capacity = capacity;
    return true;
}

gm_status gm_arena_add(gm_arena *arena, const gm_grammar *grammar, gm_resident **out, gm_error *error) {
    if (!reserve_one(arena))
        return gm_set_error(error, GM_ERROR_MEMORY, "out of memory");
    const size_t bytes = gm_block_align(grammar->block->bytes);
    if (bytes > arena->bytes) /* not GM_ERROR_LIMIT, on which a caller waits for room */
        return gm_set_error(error, GM_ERROR_ARGUMENT,
                            "the table can never fit this batch: it needs %zu bytes, and arena_bytes is %zu",
                            bytes, arena->bytes);
    size_t offset = 0;
    size_t largest_gap = 0;
    for (size_t i = 0; i <= arena->count; i++) {
        gm_resident *place = &arena->residents[i];
        const size_t gap = (i < arena->count ? place->offset : arena->bytes) - offset;
        if (gap >= bytes) {
            memmove(place + 1, place, (arena->count++ - i) * sizeof *place);
            *place = (gm_resident){.grammar = gm_grammar_retain(grammar), .offset = offset, .bytes = bytes};
            *out = place;
            return GM_OK;
        }
        largest_gap = gap > largest_gap ? gap : largest_gap;
        offset = i < arena->count ? place->offset + place->bytes : offset;
    }
    return gm_set_error(
        error, GM_ERROR_LIMIT,
        "the arena is full: the table needs %zu bytes, and the largest gap in arena_bytes (%zu) "
        "is %zu",
        bytes, arena->bytes, largest_gap);
}

gm_resident *gm_arena_oldest_idle(const gm_arena *arena) {
    gm_resident *oldest = NULL;
    for (size_t i = 0; i < arena->count; i++) {
        gm_resident *each = &arena->residents[i];
        if (each->uploads == 0 && !each->may_be_used && (!oldest || each->last_use < oldest->last_use))
            oldest = each;
    }
    return oldest;
}

void gm_arena_remove(gm_arena *arena, gm_resident *resident) {
    gm_grammar_free(resident->grammar);
    arena->count--;
    memmove(resident, resident + 1, (size_t)(arena->residents + arena->count - resident) * sizeof *resident);
}

void gm_arena_clear(gm_arena *arena) {
    for (size_t i = 0; i < arena->count; i++)
        gm_grammar_free(arena->residents[i].grammar);
    free(arena->residents);
}
