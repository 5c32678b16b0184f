/* The host's account of which grammars lie where in a batch's arena. It never touches the arena itself:
 * copies are in stream order, so room can be handed out again as soon as it is released. */
#ifndef GM_ARENA_H
#define GM_ARENA_H

#include <gramask/gramask.h>

typedef struct gm_resident {
    gm_grammar *grammar; /* a reference of the arena's own */
    size_t offset, bytes;
    size_t uploads;    /* by the caller, who must release each; with none, it may be evicted */
    uint64_t last_use; /* by the arena's clock */
    bool may_be_used;  /* a request has named it since it was last seen to be in no slot */
} gm_resident;

typedef struct gm_arena {
    size_t bytes;
    gm_resident *residents; /* by offset */
    size_t count, capacity;
    uint64_t clock;
} gm_arena;

/* NULL where the grammar is not there. A resident lasts until the arena next changes. */
gm_resident *gm_arena_find(const gm_arena *arena, const gm_grammar *grammar);
/* Takes the first gap that fits; the resident starts with no uploads. */
gm_status gm_arena_add(gm_arena *arena, const gm_grammar *grammar, gm_resident **out, gm_error *error);
/* The least recently used of those with no upload and no user, or NULL. */
gm_resident *gm_arena_oldest_idle(const gm_arena *arena);
void gm_arena_remove(gm_arena *arena, gm_resident *resident);
void gm_arena_clear(gm_arena *arena);

#endif
