/* Finds a state's stretch: classes of characters, and a length, within which it allows all text with no
 * action. In `[a-z]{1,20}-`, the first state's is the lower-case letters, for 20 characters.
 *
 * The search is breadth-first, a whole character to each level. A level is covered if each of its states
 * takes every character of the classes, and the length is the count of levels before the first that is not. A
 * search that runs out of new states has found a loop, and the length is unbounded. */
#include "core/step.h"
#include "table/analysis.h"

enum { FAR = 12, VERY_FAR = 24 }; /* in characters: few tokens have more */
enum { MOST_STATES = 4096, EDGE_COST = 3, CLASSES_COST = 100 };

typedef struct search {
    gm_analysis *analysis;
    gm_stretch stretch;
    uint32_t next_level; /* where the states one character further on begin, in the queue */
    uint32_t highest;    /* of the limits met so far */
    uint32_t reached;    /* from the state being covered: the last in which a character ended, or GM_DEAD */
    bool layered;        /* each state so far lies at one distance alone */
    bool forks;          /* the characters of some state end in several */
    bool rehashes;       /* the states on the way differ in what a byte does to the hash */
} search;

static bool cover(search *s, uint32_t state, uint32_t low, uint32_t high, uint32_t left);

/* Notes a state in which a character ends. False once the search is too large. */
static bool enqueue(search *s, uint32_t state) {
    gm_analysis *analysis = s->analysis;
    uint32_t *place = &gm_facts_of(analysis, state)->queued;
    s->forks |= s->reached != GM_DEAD && s->reached != state;
    s->reached = state;
    if (*place < analysis->queue.count && analysis->queue.items[*place].state == state) {
        s->layered &= *place >= s->next_level;
        return true;
    }
    *place = analysis->queue.count;
    GM_PUSH(analysis->context, analysis->queue, (gm_reached){state, s->stretch.length + 1});
    return analysis->queue.count < MOST_STATES;
}

static const gm_edge *plain_edge(const gm_analysis *analysis, uint32_t state, uint32_t byte) {
    const gm_edge *edge = gm_find_edge(&analysis->automaton, &analysis->automaton.states[state], byte);
    return edge && edge->target != GM_DEAD && !(edge->target & GM_ACTION) ? edge : NULL;
}

/* A step whose limit rises as fast as the counter never fails. All others must have the stretch's limit, and
   none may have more, so that this one limit decides. */
static bool keeps_limit(search *s, uint32_t before, uint32_t after, uint32_t counter) {
    if (!s->stretch.counts)
        return true;
    const bool safe = after == GM_UNBOUNDED || after >= (uint64_t)before + (counter == GM_COUNTER_INCREMENT);
    s->highest = after > s->highest ? after : s->highest;
    if (!safe && s->stretch.limit == GM_UNBOUNDED && after == s->highest)
        s->stretch.limit = after;
    return safe ? after <= s->stretch.limit : after == s->stretch.limit;
}

/* Takes an edge after which `sequel` finishes the character. */
static bool take(search *s, uint32_t state, const gm_edge *edge, uint32_t counter, gm_sequel sequel) {
    if (edge->counter != counter)
        return false;
    const gm_state *target = &s->analysis->automaton.states[edge->target];
    if ((target->flags & (GM_STATE_GATED | GM_STATE_SPACE)) ||
        !keeps_limit(s, s->analysis->automaton.states[state].limit, target->limit, counter))
        return false;
    s->rehashes |= ((s->analysis->automaton.states[state].flags ^ target->flags) & GM_STATE_HASHING) != 0;
    const gm_facts *facts = gm_facts_of(s->analysis, edge->target);
    if (sequel.count &&
        (gm_next_byte(&facts->live, 0) < sequel.low || gm_next_byte(&facts->live, sequel.high + 1U) < 256))
        s->stretch.exits |= 1ULL << GM_CLASS_INVALID;
    const uint32_t cost = facts->cost;
    s->stretch.cost = cost > s->stretch.cost ? cost : s->stretch.cost;
    s->stretch.height = target->height > s->stretch.height ? target->height : s->stretch.height;
    return sequel.count ? cover(s, edge->target, sequel.low, sequel.high, sequel.count)
                        : enqueue(s, edge->target);
}

/* The last of the leads from this one on that have its sequel. */
static uint32_t last_like_lead(uint32_t lead) {
    if (lead == 0xE0 || lead == 0xED || lead == 0xF0 || lead >= 0xF4)
        return lead;
    return lead < 0xE0 ? 0xDF : lead < 0xED ? 0xEC : lead < 0xF0 ? 0xEF : 0xF3;
}

/* Whether the state takes every byte from `low` to `high`, with `left` bytes of a character to come. */
static bool cover(search *s, uint32_t state, uint32_t low, uint32_t high, uint32_t left) {
    const uint32_t counted = left ? GM_COUNTER_KEEP : GM_COUNTER_INCREMENT;
    while (low <= high) {
        const gm_edge *edge = plain_edge(s->analysis, state, low);
        const gm_sequel sequel = left ? (gm_sequel){(uint8_t)(left - 1), 0x80, 0xBF} : gm_sequel_of(low);
        s->analysis->context->work += EDGE_COST;
        if (!edge || !take(s, state, edge, s->stretch.counts ? counted : GM_COUNTER_RESET, sequel))
            return false;
        const uint32_t alike = left || low < 0x80 ? 0xFF : last_like_lead(low);
        low = (edge->high < alike ? edge->high : alike) + 1;
    }
    return true;
}

static bool cover_bytes(search *s, uint32_t state, const gm_byte_set *bytes) {
    const gm_byte_set others = gm_select_bytes((gm_byte_set){{~0ULL, ~0ULL, ~0ULL, ~0ULL}}, bytes, false);
    s->reached = GM_DEAD;
    for (uint32_t low = gm_next_byte(bytes, 0); low < 256;) {
        const uint32_t end = gm_next_byte(&others, low);
        if (!cover(s, state, low, end - 1, 0))
            return false;
        low = gm_next_byte(bytes, end);
    }
    return true;
}

static gm_byte_set bytes_of(const gm_analysis *analysis, gm_classes classes) {
    gm_byte_set bytes = {{0}};
    for (; classes; classes &= classes - 1)
        gm_join_bytes(&bytes, &analysis->index->class_bytes[__builtin_ctzll(classes)]);
    return bytes;
}

static gm_classes classes_of(const gm_analysis *analysis, const gm_byte_set *bytes) {
    gm_classes classes = 0;
    for (uint32_t byte = gm_next_byte(bytes, 0); byte < 256; byte = gm_next_byte(bytes, byte + 1))
        classes |= 1ULL << analysis->index->class_of[byte];
    return classes;
}

static search start_search(gm_analysis *analysis, bool counts) {
    analysis->queue.count = 0;
    return (search){
        .analysis = analysis, .stretch = {.limit = GM_UNBOUNDED, .counts = counts}, .layered = true};
}

static gm_byte_set live_from(gm_analysis *analysis, uint32_t first, gm_byte_set live) {
    for (uint32_t i = first; i < analysis->queue.count; i++)
        gm_join_bytes(&live, &gm_facts_of(analysis, analysis->queue.items[i].state)->live);
    return live;
}

/* Notes whether the length of a text tells its cost. */
static void find_likeness(search *s) {
    const gm_analysis *analysis = s->analysis;
    const gm_reached *queue = analysis->queue.items;
    if (s->rehashes || s->stretch.length == 0 || analysis->queue.count == 0)
        return;
    bool peers = true;
    for (uint32_t i = 1; peers && i < analysis->queue.count && queue[i].distance <= s->stretch.length; i++)
        peers = gm_are_peers(analysis, queue[0].state, queue[i].state);
    s->stretch.peer = peers ? queue[0].state : GM_DEAD;
    const bool stays =
        s->stretch.length == GM_UNBOUNDED && s->reached == queue[analysis->queue.count - 1].state;
    if (!s->forks)
        s->stretch.steps =
            (uint8_t)(stays && analysis->queue.count < GM_LONGEST_LISTED ? analysis->queue.count
                                                                         : GM_LONGEST_LISTED);
}

/* How far the state's stretch goes in these classes. Leaves the states on the way in the queue. */
static gm_stretch measure(gm_analysis *analysis, uint32_t state, bool counts, gm_classes classes) {
    const gm_byte_set bytes = bytes_of(analysis, classes);
    search s = start_search(analysis, counts);
    s.stretch.classes = classes;
    uint32_t level = 0; /* where the states at `length` begin */
    bool whole = cover_bytes(&s, state, &bytes);
    for (uint32_t next = 0; whole && next < analysis->queue.count;) {
        level = next;
        s.next_level = analysis->queue.count;
        s.stretch.length++;
        for (; whole && next < s.next_level; next++)
            whole = cover_bytes(&s, analysis->queue.items[next].state, &bytes);
    }
    const gm_byte_set live = live_from(analysis, 0, gm_facts_of(analysis, state)->live);
    const gm_byte_set others = gm_select_bytes(live, &bytes, false);
    s.stretch.exits |= classes_of(analysis, &others);
    if (whole) {
        s.stretch.length = GM_UNBOUNDED;
        s.stretch.target = analysis->queue.count == 1 ? analysis->queue.items[0].state : GM_DEAD;
    } else if (s.layered && s.stretch.length != 0) {
        const gm_byte_set last = live_from(analysis, level, (gm_byte_set){{0}});
        s.stretch.ends = !gm_bytes_meet(&last, &bytes);
    }
    find_likeness(&s);
    return s.stretch;
}

/* A stretch also serves each state on its way, less the characters before that state. So a counted repeat, or
   a search for a word, is measured once. */
static gm_stretch measure_region(gm_analysis *analysis, uint32_t state, bool counts, gm_classes classes) {
    const gm_facts *own = gm_facts_of(analysis, state);
    if (own->region && own->region->classes == classes) {
        gm_stretch rest = *own->region;
        rest.length -= rest.length == GM_UNBOUNDED ? 0 : own->distance;
        if (rest.length >= VERY_FAR || rest.ends)
            return rest;
    }
    const gm_stretch stretch = measure(analysis, state, counts, classes);
    if (stretch.length >= VERY_FAR || stretch.ends) {
        const gm_stretch *region = gm_duplicate(analysis->context, &stretch, 1, sizeof stretch);
        for (const gm_reached *on = analysis->queue.items; on < analysis->queue.items + analysis->queue.count;
             on++)
            if (on->distance <= stretch.length) {
                analysis->facts[on->state].region = region;
                analysis->facts[on->state].distance = on->distance;
            }
    }
    return stretch;
}

/* The widest of these that goes far: all the text that the state takes, what goes the same way as `main` with
   any letters and digits, or that alone. */
static gm_stretch find_stretch(gm_analysis *analysis, uint32_t state, const gm_edge *main) {
    const bool counts = main->counter != GM_COUNTER_RESET;
    const gm_byte_set *live = &gm_facts_of(analysis, state)->live;
    gm_classes taken = 0;
    gm_classes alike = 0;
    gm_spend(analysis->context, CLASSES_COST);
    for (uint32_t class_index = GM_CLASS_INVALID + 1; class_index < GM_CLASS_COUNT; class_index++) {
        const gm_byte_set *bytes = &analysis->index->class_bytes[class_index];
        search s = start_search(analysis, counts);
        if (gm_bytes_meet(bytes, live) && cover_bytes(&s, state, bytes)) {
            taken |= 1ULL << class_index;
            alike |=
                (gm_classes)(analysis->queue.count == 1 && analysis->queue.items[0].state == main->target)
                << class_index;
        }
    }
    const gm_classes wider[] = {taken & analysis->index->text_classes,
                                (taken & analysis->index->word_classes) | alike};
    for (uint32_t i = 0; i < 2; i++) {
        if (!(wider[i] & ~alike) || (i == 1 && wider[1] == wider[0]))
            continue;
        const gm_stretch stretch = measure_region(analysis, state, counts, wider[i]);
        if (stretch.length >= FAR || stretch.ends)
            return stretch;
    }
    /* Only a stretch measured from here can tell that all text ends in one state. */
    const gm_edge *next = plain_edge(analysis, main->target, main->low);
    return (next && next->target == main->target ? measure : measure_region)(analysis, state, counts, alike);
}

/* The edge of some common byte; one that takes a range of bytes, if there is any. */
static const gm_edge *main_edge(const gm_analysis *analysis, uint32_t state) {
    const gm_edge *found = NULL;
    for (const char *byte = "teaTA90"; *byte; byte++) {
        const gm_edge *edge = plain_edge(analysis, state, (uint8_t)*byte);
        if (edge && edge->low < edge->high)
            return edge;
        found = found ? found : edge;
    }
    return found;
}

const gm_stretch *gm_learn_stretch(gm_analysis *analysis, uint32_t state) {
    static const gm_stretch none = {0};
    gm_facts *facts = gm_facts_of(analysis, state);
    facts->stretch = &none;
    const gm_edge *main = facts->wide ? main_edge(analysis, state) : NULL;
    if (main) {
        const gm_stretch stretch = find_stretch(analysis, state, main);
        facts->stretch = gm_duplicate(analysis->context, &stretch, 1, sizeof stretch);
    }
    return facts->stretch;
}

gm_stretch gm_stretch_after(gm_analysis *analysis, uint32_t state, uint32_t byte) {
    const gm_stretch *own = gm_stretch_of(analysis, state);
    const gm_classes first = 1ULL << analysis->index->class_of[byte];
    const gm_edge *edge = plain_edge(analysis, state, byte);
    if (!edge || analysis->index->class_of[byte] == GM_CLASS_INVALID)
        return (gm_stretch){0};
    search s = start_search(analysis, edge->counter != GM_COUNTER_RESET);
    const uint32_t next = cover(&s, state, byte, byte, 0) && !s.forks ? s.reached : GM_DEAD;
    if (next != GM_DEAD) {
        gm_stretch rest = *gm_stretch_of(analysis, next);
        rest.head = next;
        rest.peer = !s.rehashes && gm_are_peers(analysis, next, rest.peer) ? next : GM_DEAD;
        rest.steps = s.rehashes ? 0 : rest.steps + (rest.steps != 0 && rest.steps < GM_LONGEST_LISTED);
        const bool fits =
            s.stretch.limit == GM_UNBOUNDED ? s.highest <= rest.limit : s.stretch.limit == rest.limit;
        /* The later bytes of a character are in its class. */
        if (rest.length != 0 && fits && rest.counts == s.stretch.counts &&
            (byte < 0x80 || (rest.classes & first))) {
            rest.length += rest.length != GM_UNBOUNDED;
            rest.exits |= s.stretch.exits;
            rest.cost = rest.cost > s.stretch.cost ? rest.cost : s.stretch.cost;
            rest.height = rest.height > s.stretch.height ? rest.height : s.stretch.height;
            return rest;
        }
    }
    gm_stretch whole = own->classes & first ? *own : (gm_stretch){0};
    whole.head = next;
    return whole;
}
