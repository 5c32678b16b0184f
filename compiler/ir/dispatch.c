/* Free text as an Aho-Corasick automaton: a state for each prefix of a trigger or an excluded string. */
#include "automata/builder.h"
#include "base/utf8.h"
#include "ir/regular.h"

typedef struct prefix {
    GM_VECTOR(uint64_t) moves; /* code point << 32 | prefix; any other character leads to the empty prefix */
    uint32_t fallback;         /* its longest proper suffix that is a prefix */
    uint32_t trigger;          /* the one that ends here, plus one */
    bool excluded;             /* it holds an excluded string, so it can only go on to be a trigger */
} prefix;

typedef struct searcher {
    gm_context *context;
    gm_interner children; /* parent << 32 | code point; entry i is prefix i + 1 */
    GM_VECTOR(prefix) prefixes;
} searcher;

static prefix *insert(searcher *s, gm_text text) {
    uint32_t at = 0;
    for (size_t used = 0; used < text.length;) {
        uint32_t code = 0;
        used += gm_utf8_decode(text.bytes + used, text.length - used, &code);
        const uint64_t key = (uint64_t)at << 32 | code;
        bool added = false;
        const uint32_t child = 1 + gm_intern(s->context, &s->children, &key, sizeof key, &added);
        gm_spend(s->context, 8);
        if (added) {
            GM_PUSH(s->context, s->prefixes, (prefix){0});
            GM_PUSH(s->context, s->prefixes.items[at].moves, (uint64_t)code << 32 | child);
        }
        at = child;
    }
    return &s->prefixes.items[at];
}

static uint32_t move(const prefix *from, uint32_t code) {
    const uint32_t index = gm_lower_bound(from->moves.items, from->moves.count, (uint64_t)code << 32);
    return index < from->moves.count && from->moves.items[index] >> 32 == code
               ? (uint32_t)from->moves.items[index]
               : 0;
}

/* Breadth first, so that a prefix's fallback has all its moves before the prefix borrows them. */
static void link_prefixes(searcher *s) {
    prefix *prefixes = s->prefixes.items;
    uint32_t *queue = GM_NEW(s->context, uint32_t, s->prefixes.count);
    for (uint32_t next = 0, queued = 1; next < queued; next++) {
        prefix *own = &prefixes[queue[next]];
        const prefix *fallback = &prefixes[own->fallback];
        own->moves.count = gm_sort_unique(s->context, own->moves.items, own->moves.count);
        for (uint32_t i = 0; i < own->moves.count; i++) {
            prefix *child = &prefixes[queue[queued++] = (uint32_t)own->moves.items[i]];
            child->fallback = next ? move(fallback, (uint32_t)(own->moves.items[i] >> 32)) : 0;
            const prefix *suffix = &prefixes[child->fallback];
            child->excluded |= own->excluded;
            /* The suffix is shorter, and so was settled on an earlier level. */
            child->excluded |= suffix->excluded;
            if (!child->trigger && !child->excluded)
                child->trigger = suffix->trigger;
        }
        const prefix children = *own;
        gm_spend(s->context, 4 * (uint64_t)fallback->moves.count);
        for (uint32_t i = 0; next && !own->excluded && i < fallback->moves.count; i++)
            if (!move(&children, (uint32_t)(fallback->moves.items[i] >> 32)))
                GM_PUSH(s->context, own->moves, fallback->moves.items[i]);
        own->moves.count = gm_sort_unique(s->context, own->moves.items, own->moves.count);
    }
}

static void add_restarts(gm_dfa_builder *builder, uint32_t state, uint32_t low, uint32_t end) {
    if (low < gm_least(end, GM_FIRST_SURROGATE))
        gm_dfa_add_edge(builder, state, low, gm_least(end, GM_FIRST_SURROGATE) - 1, 0);
    if (gm_most(low, GM_LAST_SURROGATE + 1) < end)
        gm_dfa_add_edge(builder, state, gm_most(low, GM_LAST_SURROGATE + 1), end - 1, 0);
}

static void add_edges(gm_dfa_builder *builder, uint32_t state, const prefix *from) {
    uint32_t low = 0;
    for (uint32_t i = 0; i < from->moves.count; i++) {
        const uint32_t code = (uint32_t)(from->moves.items[i] >> 32);
        if (!from->excluded)
            add_restarts(builder, state, low, code);
        gm_dfa_add_edge(builder, state, code, code, (uint32_t)from->moves.items[i]);
        low = code + 1;
    }
    if (!from->excluded)
        add_restarts(builder, state, low, GM_LAST_CODE_POINT + 1);
}

const gm_dfa *gm_dispatch_dfa(gm_context *context, const gm_dispatch *dispatch, bool may_end,
                              bool may_trigger) {
    searcher s = {.context = context};
    GM_PUSH(context, s.prefixes, (prefix){0});
    for (uint32_t i = dispatch->trigger_count; i-- > 0;)
        insert(&s, dispatch->triggers[i])->trigger = i + 1;
    for (uint32_t i = 0; i < dispatch->exclude_count; i++)
        insert(&s, dispatch->excludes[i])->excluded = true;
    link_prefixes(&s);
    gm_dfa_builder builder = {.context = context};
    for (uint32_t state = 0; state < s.prefixes.count; state++) {
        const prefix *own = &s.prefixes.items[state];
        if (own->trigger) {
            gm_dfa_add_state(&builder, may_trigger ? own->trigger + 1 : 0);
        } else {
            gm_dfa_add_state(&builder, may_end && !own->excluded);
            add_edges(&builder, state, own);
        }
    }
    return gm_dfa_finish(&builder);
}
