/* Finds a state's stretch by a breadth-first search over whole characters. */
#include "step.h"
#include "table/analysis.h"

enum { MOST_STATES = 48 };

typedef struct search {
    gm_analysis *analysis;
    gm_stretch stretch;
    uint32_t queue[MOST_STATES];
    uint32_t queued;
} search;

static bool cover(search *s, uint32_t state, uint32_t low, uint32_t high, uint32_t left);

static bool enqueue(search *s, uint32_t state) {
    for (uint32_t i = s->queued; i-- > 0;)
        if (s->queue[i] == state)
            return true;
    if (s->queued == MOST_STATES)
        return false;
    s->queue[s->queued++] = state;
    return true;
}

/* Takes an edge after which `sequel` finishes the character. */
static bool take(search *s, const gm_edge *edge, uint32_t counter, gm_sequel sequel) {
    if (edge->target == GM_DEAD || (edge->target & GM_ACTION) || edge->counter != counter)
        return false;
    const gm_state *target = &s->analysis->automaton.states[edge->target];
    if ((target->flags & (GM_STATE_GATED | GM_STATE_SPACE)) || target->limit != s->stretch.limit)
        return false;
    const uint32_t cost = gm_facts_of(s->analysis, edge->target)->cost;
    s->stretch.cost = cost > s->stretch.cost ? cost : s->stretch.cost;
    s->stretch.height = target->height > s->stretch.height ? target->height : s->stretch.height;
    return sequel.count ? cover(s, edge->target, sequel.low, sequel.high, sequel.count)
                        : enqueue(s, edge->target);
}

/* Whether the state takes every byte from `low` to `high`, with `left` bytes of a character to come. */
static bool cover(search *s, uint32_t state, uint32_t low, uint32_t high, uint32_t left) {
    const gm_automaton *automaton = &s->analysis->automaton;
    const uint32_t counted = left ? GM_COUNTER_KEEP : GM_COUNTER_INCREMENT;
    while (low <= high) {
        const gm_edge *edge = gm_find_edge(automaton, &automaton->states[state], low);
        const gm_sequel sequel = left ? (gm_sequel){(uint8_t)(left - 1), 0x80, 0xBF} : gm_sequel_of(low);
        s->analysis->context->work++;
        if (!edge || !take(s, edge, s->stretch.counts ? counted : GM_COUNTER_RESET, sequel))
            return false;
        /* Leads differ in their sequels from 0xE0 on. */
        const uint32_t alike = left || low < 0x80 ? 0xFF : low < 0xE0 ? 0xDF : low;
        low = (edge->high < alike ? edge->high : alike) + 1;
    }
    return true;
}

static bool cover_bytes(search *s, uint32_t state, const gm_byte_set *bytes) {
    const gm_byte_set others = gm_select_bytes((gm_byte_set){{~0ULL, ~0ULL, ~0ULL, ~0ULL}}, bytes, false);
    for (uint32_t low = gm_next_byte(bytes, 0); low < 256;) {
        const uint32_t end = gm_next_byte(&others, low);
        if (!cover(s, state, low, end - 1, 0))
            return false;
        low = gm_next_byte(bytes, end);
    }
    return true;
}

static gm_stretch measure(gm_analysis *analysis, uint32_t state, gm_stretch blank, gm_classes classes) {
    gm_byte_set bytes = {{0}};
    for (gm_classes left = classes; left; left &= left - 1)
        gm_join_bytes(&bytes, &analysis->index->class_bytes[__builtin_ctzll(left)]);
    search s = {.analysis = analysis, .stretch = blank};
    s.stretch.classes = classes;
    bool whole = cover_bytes(&s, state, &bytes);
    for (uint32_t next = 0; whole && next < s.queued;) {
        s.stretch.length++;
        for (const uint32_t level_end = s.queued; whole && next < level_end; next++)
            whole = cover_bytes(&s, s.queue[next], &bytes);
    }
    if (whole) {
        s.stretch.length = GM_UNBOUNDED;
        s.stretch.target = s.queued == 1 ? s.queue[0] : GM_DEAD;
    }
    return s.stretch;
}

/* All the text that the state takes, if it can go on for ever; else what goes the same way as `main`. */
static gm_stretch find_stretch(gm_analysis *analysis, uint32_t state, const gm_edge *main) {
    const gm_stretch blank = {.limit = analysis->automaton.states[main->target].limit,
                              .counts = main->counter != GM_COUNTER_RESET};
    const gm_byte_set *live = &gm_facts_of(analysis, state)->live;
    gm_classes taken = 0;
    gm_classes alike = 0;
    search s = {.analysis = analysis, .stretch = blank};
    for (uint32_t class_index = GM_CLASS_INVALID + 1; class_index < GM_CLASS_COUNT; class_index++) {
        const gm_byte_set *bytes = &analysis->index->class_bytes[class_index];
        s.queued = 0;
        if (gm_bytes_meet(bytes, live) && cover_bytes(&s, state, bytes)) {
            taken |= 1ULL << class_index;
            alike |= (gm_classes)(s.queued == 1 && s.queue[0] == main->target) << class_index;
        }
    }
    const gm_classes text = taken & analysis->index->text_classes;
    if (text & ~alike) {
        const gm_stretch endless = measure(analysis, state, blank, text);
        if (endless.length == GM_UNBOUNDED)
            return endless;
    }
    return measure(analysis, state, blank, alike);
}

const gm_stretch *gm_stretch_of(gm_analysis *analysis, uint32_t state) {
    static const gm_stretch none = {0};
    static const uint8_t commonest[] = {'t', 'e', 'a', 'A', '9', '0'};
    gm_facts *facts = gm_facts_of(analysis, state);
    if (facts->stretch)
        return facts->stretch;
    facts->stretch = &none;
    for (size_t i = 0; facts->wide && i < sizeof commonest; i++) {
        const gm_edge *main =
            gm_find_edge(&analysis->automaton, &analysis->automaton.states[state], commonest[i]);
        if (main && main->target != GM_DEAD && !(main->target & GM_ACTION)) {
            const gm_stretch stretch = find_stretch(analysis, state, main);
            facts->stretch = gm_duplicate(analysis->context, &stretch, 1, sizeof stretch);
            break;
        }
    }
    return facts->stretch;
}
