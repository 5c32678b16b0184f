/* A listing as a graph, with a node for each set of entries that may have been written.
 *
 * An entry is loose, and may come anywhere, or it keeps its place in one of two chains: of required entries,
 * and of optional ones. Each loose entry doubles the nodes, so only so many are loose. An optional key on
 * which nothing else hangs is marked instead: it may come anywhere, and the frame knows whether it has. */
#include "front/tag/markup.h"

enum { MOST_NODES = 128, MOST_COUNTED = 256 };
enum { FEWEST_MARKED = 3 }; /* fewer take few nodes, and a state that tests no mark is masked faster */
enum { REQUIRED_CHAIN, OPTIONAL_CHAIN, CHAIN_COUNT };

typedef GM_VECTOR(const gm_listed_entry *) entry_list;

/* No padding, since it is interned. */
typedef struct progress {
    uint64_t met;
    uint32_t passed[CHAIN_COUNT];
    uint32_t written; /* the loose entries */
    uint32_t count;
    uint32_t in_extras, begun;
} progress;

typedef struct walk {
    gm_context *context;
    const gm_markup *markup;
    const gm_listing *listing;
    entry_list marked, loose, chains[CHAIN_COUNT];
    uint32_t min, max;
    gm_interner points, steps; /* a step is a text and the point that it leads to */
    gm_graph_arcs arcs;
    bool ends;
} walk;

/* Each point has three nodes: after an entry, after the gap, and after the opener. A step has one. */
enum { AFTER_ENTRY, AFTER_GAP, AFTER_OPEN, BEFORE_TEXT, NODE_KINDS };

static uint32_t node_of(uint32_t number, uint32_t kind) {
    return GM_GRAPH_FIRST_FREE + number * NODE_KINDS + kind;
}

static void add_arc(walk *w, uint32_t from, uint32_t to, const gm_expression *text) {
    gm_spend(w->context, 8);
    GM_PUSH(w->context, w->arcs, (gm_graph_arc){from, to, text});
}

/* ---- Order ---- */

static uint64_t count_points(uint32_t required, uint32_t optional, uint32_t loose) {
    const uint32_t loose_optional = gm_least(loose, optional);
    return ((uint64_t)(required - (loose - loose_optional) + 1) * (optional - loose_optional + 1)) << loose;
}

static bool can_mark(const gm_listed_entry *entry) {
    return entry->key && !entry->required && !entry->absence_meets && entry->variants.count == 1 &&
           !entry->variants.items[0].meets;
}

static uint32_t count_marks(const walk *w) {
    const gm_listing *listing = w->listing;
    uint32_t required = 0, marks = 0;
    for (uint32_t i = 0; i < listing->entries.count; i++) {
        required += listing->entries.items[i].required;
        marks += can_mark(&listing->entries.items[i]);
    }
    if (listing->schema_order || w->markup->has_rivals || listing->min > required || marks < FEWEST_MARKED)
        return 0;
    return gm_least(marks, GM_FRAME_MARKS);
}

/* A copy whose variants start with the key. */
static const gm_listed_entry *with_key(const walk *w, const gm_listed_entry *entry,
                                       const gm_expression *key) {
    gm_listed_entry *whole = GM_NEW(w->context, gm_listed_entry, 1);
    *whole = (gm_listed_entry){.absence_meets = entry->absence_meets, .required = entry->required};
    for (uint32_t i = 0; i < entry->variants.count; i++) {
        const gm_variant own = entry->variants.items[i];
        GM_PUSH(w->context, whole->variants,
                (gm_variant){key ? GM_SEQUENCE(w->markup->ir, key, own.text) : own.text, own.meets});
    }
    return whole;
}

/* Returns the obligations that are met by entries which can never come. */
static uint64_t sort_entries(walk *w) {
    const gm_listing *listing = w->listing;
    const gm_listed_entry *entries = listing->entries.items;
    const uint32_t marks = count_marks(w);
    uint32_t required = 0, optional = 0, loose = 0;
    for (uint32_t i = 0; i < listing->entries.count; i++) {
        required += entries[i].required;
        optional += !entries[i].required && entries[i].variants.count;
    }
    optional -= marks;
    const bool one_chain = listing->schema_order || count_points(required, optional, 0) > MOST_NODES;
    const uint32_t wanted = optional + (listing->any_order ? required : 0);
    while (!one_chain && loose < wanted && count_points(required, optional, loose + 1) <= MOST_NODES)
        loose++;
    if (!listing->schema_order && loose < wanted)
        gm_warn(w->context, GM_WARNING_NARROWED, NULL,
                "in the style %s, only %u of these %u keys or unique items may leave the schema's order",
                w->markup->style->name, marks + loose, marks + wanted);
    uint32_t room[CHAIN_COUNT] = {loose - gm_least(loose, optional), gm_least(loose, optional)};
    uint64_t met = 0;
    for (uint32_t i = 0; i < listing->entries.count; i++) {
        const uint32_t chain = entries[i].required ? REQUIRED_CHAIN : OPTIONAL_CHAIN;
        if (!entries[i].required && entries[i].variants.count == 0) {
            met |= entries[i].absence_meets;
        } else if (w->marked.count < marks && can_mark(&entries[i])) {
            const gm_expression *key = gm_ir_once(w->markup->ir, entries[i].key, w->marked.count);
            GM_PUSH(w->context, w->marked, with_key(w, &entries[i], key));
        } else if (room[chain]) {
            room[chain]--;
            GM_PUSH(w->context, w->loose, with_key(w, &entries[i], entries[i].key));
        } else {
            GM_PUSH(w->context, w->chains[one_chain ? REQUIRED_CHAIN : chain],
                    with_key(w, &entries[i], entries[i].key));
        }
    }
    w->min = listing->is_tuple || listing->min > required ? listing->min : 0;
    return met;
}

/* Each count takes nodes too. */
static void limit_count(walk *w) {
    const gm_listing *listing = w->listing;
    const uint32_t most = gm_most(gm_most(listing->min, listing->entries.count), MOST_COUNTED);
    w->max = !listing->extra && listing->max >= listing->entries.count ? GM_UNBOUNDED : listing->max;
    if (w->max == GM_UNBOUNDED || w->max <= most)
        return;
    w->max = most;
    gm_warn(w->context, GM_WARNING_NARROWED, NULL, "in the style %s, this holds at most %u keys or items",
            w->markup->style->name, most);
}

/* ---- Steps ---- */

static void add_step(walk *w, uint32_t from, const gm_expression *text, progress next) {
    next.begun = true;
    next.count += w->max != GM_UNBOUNDED || next.count < w->min;
    const uint64_t key[] = {(uintptr_t)text, gm_intern(w->context, &w->points, &next, sizeof next, NULL)};
    bool added = false;
    const uint32_t step = node_of(gm_intern(w->context, &w->steps, key, sizeof key, &added), BEFORE_TEXT);
    add_arc(w, node_of(from, AFTER_OPEN), step, NULL);
    if (added)
        add_arc(w, step, node_of((uint32_t)key[1], AFTER_ENTRY), text);
}

static void add_entry(walk *w, uint32_t from, const gm_listed_entry *entry, progress next) {
    const uint64_t met = next.met;
    for (uint32_t i = 0; i < entry->variants.count; i++) {
        next.met = met | entry->variants.items[i].meets;
        add_step(w, from, entry->variants.items[i].text, next);
    }
}

/* Adds the steps by entries, if there is room. Returns whether all that are left may be left out. */
static bool add_entries(walk *w, uint32_t number, progress at, bool has_room) {
    uint64_t met = at.met;
    bool is_whole = true;
    for (uint32_t i = 0; has_room && i < w->marked.count; i++)
        add_entry(w, number, w->marked.items[i], at);
    for (uint32_t i = 0; i < w->loose.count; i++) {
        if (at.written >> i & 1U)
            continue;
        progress next = at;
        next.written |= 1U << i;
        if (has_room)
            add_entry(w, number, w->loose.items[i], next);
        met |= w->loose.items[i]->absence_meets;
        is_whole &= !w->loose.items[i]->required;
    }
    for (uint32_t chain = 0; chain < CHAIN_COUNT; chain++) {
        progress next = at;
        for (bool blocked = false; !blocked && next.passed[chain] < w->chains[chain].count;) {
            const gm_listed_entry *entry = w->chains[chain].items[next.passed[chain]++];
            if (has_room)
                add_entry(w, number, entry, next);
            next.met |= entry->absence_meets;
            blocked = entry->required;
            is_whole &= !blocked;
        }
        met |= next.met;
    }
    return is_whole && met == w->listing->obligations;
}

static void add_point(walk *w, uint32_t number) {
    gm_ir *ir = w->markup->ir;
    const gm_listing *listing = w->listing;
    const progress at = *(const progress *)w->points.entries.items[number].key;
    const gm_expression *gap = listing->has_gaps ? w->markup->gap : NULL;
    const gm_expression *open = gm_ir_string(ir, listing->open);
    if (number > 0 && w->markup->style->has_braces)
        open = GM_SEQUENCE(ir, gm_ir_string(ir, ","), w->markup->gap);
    add_arc(w, node_of(number, AFTER_ENTRY), node_of(number, AFTER_GAP), gap);
    add_arc(w, node_of(number, AFTER_GAP), node_of(number, AFTER_OPEN), open);
    const bool has_room = at.count < w->max;
    const bool is_whole = at.in_extras || add_entries(w, number, at, has_room);
    /* Only the first undeclared key is sure to be free, so none but it may be needed. */
    const gm_expression *extra = at.in_extras ? listing->later_extra : listing->extra;
    if (extra && has_room && is_whole && (listing->is_tuple || at.count + 1 >= w->min))
        add_step(w, number, extra, (progress){.count = at.count, .in_extras = true});
    if ((is_whole || listing->is_tuple) && at.count >= w->min) {
        add_arc(w, node_of(number, number ? AFTER_GAP : AFTER_ENTRY), GM_GRAPH_END, NULL);
        w->ends = true;
    }
}

static const gm_expression *graph_of(gm_markup *markup, const gm_listing *listing, bool *has_marks) {
    walk w = {.context = markup->context, .markup = markup, .listing = listing};
    const progress start = {.met = sort_entries(&w)};
    limit_count(&w);
    gm_intern(w.context, &w.points, &start, sizeof start, NULL);
    add_arc(&w, GM_GRAPH_START, node_of(0, AFTER_ENTRY), NULL);
    for (uint32_t number = 0; number < w.points.entries.count; number++)
        add_point(&w, number);
    *has_marks = w.marked.count > 0;
    return w.ends ? gm_ir_graph(markup->ir, w.arcs.items, w.arcs.count) : NULL;
}

const gm_expression *gm_markup_listing(gm_markup *markup, const gm_listing *listing) {
    bool has_marks = false;
    const gm_expression *body = graph_of(markup, listing, &has_marks);
    if (!body || (!has_marks && !listing->plain_extra))
        return body;
    gm_listing ordered = *listing;
    ordered.schema_order = true;
    ordered.extra = listing->plain_extra;
    ordered.later_extra = NULL;
    return gm_ir_object(markup->ir, body, graph_of(markup, &ordered, &has_marks));
}
