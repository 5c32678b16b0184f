/* What a schema's values look like as JSON text, before overlapping alternatives are joined into states.
 *
 * A shape is one alternative. A scalar shape is a byte DFA. A container shape is a graph of threads: a
 * thread is how far the container has got, and a move reads one item or property. The moves for one key
 * take disjoint values, so a shape is in one thread at a time. Everything has a measure, which is its
 * preferred completion: the least nesting first, then the fewest bytes. */
#ifndef GM_SHAPES_H
#define GM_SHAPES_H

#include "ir/machine.h"
#include "schema/normal.h"

typedef struct gm_completion {
    uint32_t height, cost;
} gm_completion;

#define GM_IMPOSSIBLE ((gm_completion){GM_UNBOUNDED, GM_UNBOUNDED})

static inline bool gm_is_better(gm_completion a, gm_completion b) {
    return a.height != b.height ? a.height < b.height : a.cost < b.cost;
}

static inline gm_completion gm_best(gm_completion a, gm_completion b) {
    return gm_is_better(b, a) ? b : a;
}

static inline gm_completion gm_longer(gm_completion measure, uint64_t bytes) {
    return measure.cost == GM_UNBOUNDED ? measure
                                        : (gm_completion){measure.height, gm_add_costs(measure.cost, bytes)};
}

typedef struct gm_shape gm_shape;
typedef struct gm_thread gm_thread;

/* The shapes of a term; once measured, the possible ones, the best first. */
typedef struct gm_value {
    uint32_t id, count;
    gm_shape **shapes;
    gm_completion measure;
    gm_term term;
    uint32_t swept; /* the last sweep that measured it */
    uint32_t original_count;
    gm_shape *const *originals; /* one for each alternative, before twins take their place */
    uint32_t salt;              /* of an identifying key's value: what its hash starts from */
} gm_value;

typedef struct gm_identifying_key {
    gm_name name;
    gm_value *value;
} gm_identifying_key;

/* What tells a container from the other items of its array; see identity.c. */
typedef struct gm_identity {
    GM_VECTOR(gm_identifying_key) keys;
} gm_identity;

/* What a move must not have seen before in its frame, and then notes there: a name, or the string read, which
   goes in the record or in the window of keys. Names are the numbers below these. */
#define GM_CLUSTER_NOTE 0x80000000U /* and up: a name for some states of a cluster, which notes nothing */
#define GM_RECORD_NOTE 0xFFFFFFFDU
#define GM_WINDOW_NOTE 0xFFFFFFFEU
#define GM_NO_NOTE 0xFFFFFFFFU

typedef struct gm_move {
    gm_value *value;
    gm_thread *next;
    uint32_t slot, note;
    uint32_t approach; /* at most this many bytes lie between the separator and the value */
    bool spills;       /* the note may use up a level of depth */
    bool reliable;     /* no earlier note can bar it, so a completion may count on it */
} gm_move;

typedef struct gm_extent {
    uint32_t shape;
    uint32_t position; /* the first key that may still come, where keys are ordered */
    uint32_t count;    /* items or properties so far, up to the shape's `count_cap` */
    uint32_t left;     /* how many more fit, or GM_UNBOUNDED while the frame's count sees to that */
    uint64_t open;     /* an object's unmet obligations, or an array's `contains` counts */
    uint64_t used;     /* tracked keys or values that have come; with ordered keys, choices that are made */
} gm_extent;

struct gm_thread {
    gm_extent progress;
    uint32_t id;
    gm_shape *shape;
    gm_move *moves; /* those of declared keys first, by slot */
    uint32_t move_count, declared_count;
    gm_thread *skip;  /* with this position's key left out */
    gm_thread *other; /* whose undeclared moves this thread makes */
    gm_thread *tight; /* this thread once the frame's count reaches the shape's `threshold` */
    gm_thread *paid;  /* in a thread that stands for the debts in `progress.open`: the one that goes on */
    const struct gm_cluster *cluster; /* or in one that stands for that state of this */
    bool closes;
    gm_completion keyed;   /* the measure if no undeclared key comes next */
    gm_completion measure; /* from the end of a value to the end of the container */
};

typedef struct gm_cell {
    gm_value *value;
    uint64_t failed;
} gm_cell;

/* The value of one key, class of keys or array position, with a bit for each test that it may fail. */
typedef struct gm_field {
    gm_value *value; /* NULL where there is none */
    gm_cell *cells;  /* the value split by the `dependent` tests */
    uint32_t cell_count;
    uint64_t forced, dependent; /* every value fails these; some fail those */
    uint64_t absent;            /* leaving the key out fails these */
    uint64_t closable;          /* what this key, later keys and undeclared ones may fail */
    uint64_t tracked;           /* its bit in `used` */
    uint64_t opens;             /* where obligations share bits: those whose first key this is */
    uint64_t choice;            /* a bit that it shares with the keys that it excludes, or 0 */
    uint64_t choices_ahead;     /* those of this key and later ones */
    const struct gm_cluster *cluster;
    gm_name name;
    gm_text spelling;
    uint32_t barrier;  /* the first required key from here on */
    uint32_t due_cost; /* in a sequenced object: of the required keys from here on */
    bool required;
    bool loose; /* in a free twin: it may come anywhere, and a mark keeps it from repeating */
} gm_field;

/* Whether validity needs undeclared keys to differ. Those that may repeat are still kept from it by the
 * window. */
typedef enum gm_distinctness { GM_REPEATABLE, GM_DISTINCT_UNTIL_MIN, GM_DISTINCT } gm_distinctness;

typedef struct gm_object_layout {
    uint32_t key_count;    /* their slots come first, in output order */
    uint32_t region_count; /* then one for each class of undeclared names */
    uint32_t tail;         /* undeclared keys may come from this position on */
    uint32_t required_count;
    uint64_t open;
    uint64_t closable; /* by undeclared keys */
    uint64_t choices;  /* of all its keys; see exclusions.c */
    gm_distinctness distinctness;
    bool closed;      /* by the output rules, and not by the schema */
    bool shares_bits; /* it has more obligations than bits, so each has one only while it is pending */
    bool tangled;     /* too many are pending at once, but would not be with its keys gathered */
    bool gathered;    /* keys that obligations tie follow each other, whatever the schema's order */
    const struct gm_key_index *index;
} gm_object_layout;

enum {
    GM_MAX_TRACKED_KEYS = 5,
    GM_MAX_DEBTS = 32 /* in one frame, with its clusters; each takes a hop to incur, and one to close */
};

/* The position of a thread that owes, which says when the marks are set. */
enum { GM_OWING_BY_KEY = 1, GM_OWING_BY_VALUE, GM_OWING_IN_CLUSTER };

typedef struct gm_debt {
    uint32_t slot;
    gm_name trigger; /* whose mark says that the key must come */
} gm_debt;

typedef struct gm_debts {
    uint32_t count;
    gm_debt items[GM_MAX_DEBTS];
    uint64_t obligations; /* that these stand for; each has a trigger's slot, and a bit for each debt */
    uint32_t triggers[GM_MAX_OBLIGATIONS];
    uint64_t incurs[GM_MAX_OBLIGATIONS];
} gm_debts;

enum { GM_CLUSTER_WIDTH = 4, GM_CLUSTER_STATES = 16, GM_CLUSTER_CELLS = 7, GM_MAX_CLUSTERS = 1 << 14 };

typedef struct gm_cluster_key {
    uint32_t slot, shift, mask, cell_count;
    uint32_t first; /* the number of its first cell, from 1 */
    gm_cell cells[GM_CLUSTER_CELLS];
} gm_cluster_key;

typedef struct gm_cluster {
    uint32_t number, width, key_count;
    gm_cluster_key *keys;
    uint32_t states, closing; /* a bit for each state that exists, and in which the object may end */
    /* What its keys still take, but for the names of required ones, and the slot that this begins with. */
    gm_completion measures[GM_CLUSTER_STATES];
    uint32_t leads[GM_CLUSTER_STATES];
} gm_cluster;

typedef struct gm_clusters {
    GM_VECTOR(gm_cluster) all;
    uint64_t obligations;
    uint32_t extra_marks; /* beyond those that their keys would take anyway; it wraps where they take fewer */
} gm_clusters;

/* 0 until the key or another of its choice has come, and then the number of that one's cell. */
static inline uint32_t gm_cell_in(const gm_cluster_key *key, uint32_t state) {
    return state >> key->shift & key->mask;
}

static inline uint32_t gm_cluster_note(const gm_cluster *cluster, uint32_t states) {
    for (uint32_t width = cluster->width; width < GM_CLUSTER_WIDTH; width++)
        states |= states << (1U << width); /* whatever the marks above it are */
    return GM_CLUSTER_NOTE | cluster->number << GM_CLUSTER_STATES | states;
}

static inline bool gm_is_cluster_note(uint32_t note) {
    return note >= GM_CLUSTER_NOTE && note < GM_RECORD_NOTE;
}

/* One value of an array of unique items. */
typedef struct gm_candidate {
    gm_term term;
    uint32_t note;
} gm_candidate;

typedef struct gm_array_layout {
    uint32_t slot_count; /* the last serves all later positions */
    gm_candidate *candidates;
    uint32_t candidate_count, distinct_count;
    bool tracked;          /* `used` holds the candidates, and notes don't */
    gm_value *identified;  /* where there are no candidates: the items, which see to their own differing */
    gm_shape *single;      /* then stands in beside another array, with one item at most; or NULL */
    uint32_t most, detour; /* items, and what each earlier one may add to the cost of the next */
} gm_array_layout;

typedef struct gm_lexeme {
    const gm_dfa *dfa;
    const uint64_t *distances; /* characters << 32 | bytes; characters are 0 unless there are bounds */
    uint32_t min, max;         /* the bounds that the counter enforces */
    /* A long list of strings has this, and no DFA or distances. An item's state is then a node, from the
     * root. */
    struct gm_lexicon *lexicon;
    const struct gm_tail *tail; /* where the DFA is that of a fixed tail */
} gm_lexeme;

struct gm_shape {
    uint32_t id;
    const gm_alternative *alternative;
    gm_completion measure;
    gm_lexeme lexeme;
    const struct gm_ranking *ranking; /* in place of a lexeme */
    bool nested;                      /* it ranks the values of an identifying key */

    GM_VECTOR(gm_thread *) threads; /* the first is the start */
    gm_field *slots;
    gm_object_layout object;
    gm_array_layout array;
    uint32_t min, count_cap;
    uint32_t counted_min;  /* a least count that the frame's count enforces, or 0 */
    uint32_t threshold;    /* or GM_UNBOUNDED; see gm_thread */
    uint32_t reserve;      /* `left` from then on */
    gm_shape *free;        /* its twin with loose keys */
    const gm_debts *debts; /* of such a twin, or NULL */
    gm_clusters *clusters; /* likewise */
    gm_shape *ordered;     /* in such a twin, the original */
    gm_shape *reopened;    /* takes its place where closing it has left no value */
    bool stays_open;       /* as that one does */
    bool keeps_pairs; /* its choices have no cluster, so threads track an obligation for each pair of keys */
    bool sequenced;   /* a twin in which some keys are fixed in schema order */
    bool partial;     /* it may lack values that its twin has */
    gm_completion required; /* of the twin's required keys, which its threads leave out */
    struct gm_crowd *crowd; /* that it overlaps with, or NULL */
    uint32_t deepest;       /* the greatest depth of its frame; unknown where the record is in use */
};

typedef struct gm_shapes {
    gm_context *context;
    gm_normal *normal;
    const gm_vocab *vocab; /* or NULL */
    GM_VECTOR(gm_shape *) shapes, by_alternative;
    GM_VECTOR(gm_thread *) threads;
    GM_VECTOR(gm_value *) values;
    GM_VECTOR(gm_value *) by_term;
    GM_VECTOR(gm_move) moves; /* of the thread being explored */
    gm_interner shape_keys, thread_keys, value_keys, derived_keys, unique_names, nested_keys, identified_keys;
    gm_interner key_languages;
    GM_VECTOR(gm_shape *) nested, identified;
    GM_VECTOR(const void *) derived; /* what has been worked out from each DFA */
    /* Where strings and keys are limited: the bytes that may stand between quotes, and the texts whose
       shortest spelling may. */
    const gm_dfa *quoted, *quotable;
    uint64_t loose_work; /* see gm_limit_loose_work */
    uint64_t early_work; /* see gm_limit_early_work */
    uint32_t explored;   /* shapes */
    uint32_t sweep, cluster_count;
    uint32_t gap;         /* the bytes of a comma or colon with its space */
    bool sparing;         /* overlapping objects stay in schema order, since their states have multiplied */
    bool undeclared_last; /* and there an undeclared key comes after all that are named */
    bool needs_undeclared_last;
    bool searches_keys; /* see gm_searches_keys */
    bool joining;       /* gm_join_open_branches is under way */
    bool recording;     /* the record may use up depth */
} gm_shapes;

/* ---- shapes.c ---- */

gm_shapes *gm_shapes_create(gm_normal *normal, bool sparing);
gm_value *gm_value_of(gm_shapes *shapes, gm_term term);
/* For a term of strings that will be recorded, which take one spelling. */
gm_value *gm_recorded_value_of(gm_shapes *shapes, gm_term term);
gm_value *gm_value_of_shapes(gm_shapes *shapes, gm_term term, gm_shape *const *list, uint32_t count,
                             uint32_t salt);
gm_shape *gm_add_shape(gm_shapes *shapes, const gm_alternative *alternative);
gm_thread *gm_thread_at(gm_shapes *shapes, gm_extent progress);
/* Builds the threads of every shape that the values so far lead to. */
void gm_explore(gm_shapes *shapes);
/* Loose keys can take a state for each set of overlapping objects or of obligations. Counts the work on those
   since `before`, and fails early enough to leave the rest for a second try that spares them. */
void gm_limit_loose_work(gm_shapes *shapes, uint64_t before);
/* Likewise where ordered keys leave an undeclared one a choice of places, each of which takes a copy of the
   trie of keys. The third try has `undeclared_last`. */
void gm_limit_early_work(gm_shapes *shapes, uint64_t before);
/* Lets undeclared keys back into the objects that have no value without them. False if there were none. */
bool gm_reopen_objects(gm_shapes *shapes);
/* Sets the count limits of a shape that needs at most `reserve` items once its count has reached the cap.
   Returns the start's `left`. */
uint32_t gm_limit_count(gm_shape *shape, uint32_t max, uint32_t reserve);
/* The progress after one more counted item. */
gm_extent gm_count_item(const gm_thread *thread);
/* An upper bound on the strings that the thread's frame has recorded. */
uint32_t gm_recorded_at_most(const gm_thread *thread);

/* ---- debts.c, clusters.c, unions.c ---- */

/* These take a shape that is laid out, and give NULL where its obligations are left to threads. */
gm_debts *gm_find_debts(gm_shapes *shapes, const gm_shape *shape, const gm_clusters *beside);
gm_clusters *gm_find_clusters(gm_shapes *shapes, const gm_shape *shape);
bool gm_may_leave_to_marks(const gm_shape *shape);
uint32_t gm_marked_key_count(const gm_shapes *shapes, const gm_shape *shape);
/* Hands a twin's keys over. With `unordered`, a cluster also sees to it that its required keys come. */
void gm_join_clusters(gm_shape *twin, gm_clusters *clusters, bool unordered);
/* A move for each state in which the key may come, and each cell of its value. */
void gm_add_cluster_moves(gm_shapes *shapes, gm_thread *thread, gm_move move);
/* Where many are pending at once, narrows the ordered shape to objects that meet them whatever else comes. */
void gm_simplify_stand_in(gm_context *context, gm_shape *shape, const gm_debts *debts);
/* A bit for each debt. */
uint64_t gm_debts_incurred(const gm_shape *shape, uint32_t slot, const gm_cell *cell);
/* `paid` itself where the value incurs none. */
gm_thread *gm_owing_thread(gm_shapes *shapes, gm_thread *paid, uint32_t slot, const gm_cell *cell);
gm_form gm_join_open_branches(gm_shapes *shapes, gm_form form);
/* For branches that one key tells apart, after many others that it decides on. Frees the order of required
   keys where that is all it decides, and otherwise puts it first. */
gm_form gm_settle_late_switch(gm_shapes *shapes, gm_form form);
/* Where many branches differ in which of their common keys they require, ordered keys would take a state for
   each set of them. */
gm_form gm_free_required_keys(gm_shapes *shapes, gm_form form);
/* Takes from a long list the strings that another branch allows, since the two would run together. */
gm_form gm_drop_covered_strings(gm_shapes *shapes, gm_form form);

/* ---- slots.c ---- */

void gm_fill_slot(gm_shapes *shapes, gm_field *slot, gm_term term, const gm_term *tests, uint32_t test_count);
/* Many obligations that each look at a key's value split it in many ways, and its parts in turn. Where they
   split a nested object too finely, this drops the tests of those that a constant key can meet, as a union's
   tag does. Where states have multiplied, it drops those of an undeclared key that leaving another out can.
   `bits` gives each obligation's place in `tests`, or is NULL where that is its number. */
void gm_drop_tests(gm_shapes *shapes, const gm_objects *objects, const uint32_t *bits, gm_key key,
                   gm_term *tests);
/* The cells that tell the `relevant` tests apart. `whole` is storage for a single one. */
const gm_cell *gm_slot_cells(const gm_field *slot, uint64_t relevant, gm_cell *whole, uint32_t *count);

/* ---- object_layout.c, object_moves.c, arrays.c, unique.c, identity.c ---- */

void gm_lay_out_object(gm_shapes *shapes, gm_shape *shape, bool gathered);
void gm_start_ordered_object(gm_shapes *shapes, gm_shape *shape);
/* The shape with its keys as loose as the options ask, or NULL. */
gm_shape *gm_free_object(gm_shapes *shapes, gm_shape *ordered, const gm_debts *debts, gm_clusters *clusters);
void gm_explore_object(gm_shapes *shapes, gm_thread *thread);
/* The most bytes that an undeclared key on which a completion relies may need, to differ from earlier ones.
 */
uint32_t gm_most_padding(const gm_thread *thread, bool recorded);
/* The thread with the keys before `position` left out, or NULL. */
gm_thread *gm_skip_to(const gm_shapes *shapes, gm_thread *thread, uint32_t position);

void gm_start_array(gm_shapes *shapes, gm_shape *shape);
void gm_explore_array(gm_shapes *shapes, gm_thread *thread);
void gm_list_unique_items(gm_shapes *shapes, gm_shape *shape);
/* For an array with no prefix or `contains`. Returns false where that leaves no item. */
bool gm_identify_items(gm_shapes *shapes, gm_shape *shape);
/* NULL where the name is not one, or there is no identity. */
const gm_identifying_key *gm_find_identifying_key(const gm_identity *identity, gm_name name);

/* ---- measure.c ---- */

void gm_measure_shapes(gm_shapes *shapes, const gm_value *root);
/* From the start of the move's value to the end of the container. */
gm_completion gm_move_measure(const gm_move *move);
/* From just inside the opening bracket. */
gm_completion gm_opening_measure(const gm_shapes *shapes, const gm_shape *shape);
/* A required key with its separator and value, and an item that a counted minimum asks for. */
uint32_t gm_required_cost(const gm_shapes *shapes, const gm_shape *shape, const gm_field *slot);
uint32_t gm_counted_item_cost(const gm_shapes *shapes, const gm_shape *shape);

static inline bool gm_fits(const gm_shapes *shapes, gm_completion measure) {
    return measure.height <= shapes->context->options.max_depth;
}

/* The first required key from `position` on, or the count of keys. */
static inline uint32_t gm_due_key(const gm_shape *shape, uint32_t position) {
    return position < shape->object.key_count ? shape->slots[position].barrier : shape->object.key_count;
}

/* Whether even its required keys come in any order. */
static inline bool gm_is_unordered(const gm_shapes *shapes, const gm_shape *shape) {
    return shapes->context->options.any_order || shape->alternative->objects.unordered;
}

static inline gm_json_type gm_shape_type(const gm_shape *shape) {
    return shape->alternative->type;
}

#endif
