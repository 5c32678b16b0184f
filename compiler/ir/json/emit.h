/* Joins shapes into machine states, by subset construction.
 *
 * A value is read by a callee, whose members are the values that its caller's items are waiting for. A state
 * is a setting and a list of items, one for each shape still alive, in the order of members and then of each
 * member's shapes. Plans keep that order, so following the lead plan never hands the lead to a longer one. */
#ifndef GM_EMIT_H
#define GM_EMIT_H

#include "ir/json/shapes.h"

/* With the fields of an item that each uses, besides `member`. */
typedef enum gm_phase {
    GM_PHASE_ENTRY,        /* shape, note */
    GM_PHASE_SCALAR,       /* shape, note, state */
    GM_PHASE_RANKED,       /* shape, state */
    GM_PHASE_OPENED,       /* thread */
    GM_PHASE_AFTER_VALUE,  /* thread */
    GM_PHASE_BEFORE_KEY,   /* as in a key */
    GM_PHASE_KEY,          /* shape, thread for declared keys, other for undeclared ones, node, state */
    GM_PHASE_BEFORE_COLON, /* value, then thread */
    GM_PHASE_BEFORE_VALUE  /* value, then note and thread */
} gm_phase;

typedef struct gm_setting {
    uint16_t phase;
    uint16_t spaced; /* one space comes first */
    uint32_t callee; /* its number plus one; or 0, plus GM_SETTLED and the result if that isn't 0 */
    uint32_t frame;  /* 0 where no marks are in use */
} gm_setting;

/* One member is left, so the result is known, and callees that agree on it share their states. */
#define GM_SETTLED 0x80000000U

enum { GM_POSITION_MASK = (1 << 30) - 1 };

/* Numbers of shapes, threads and values; GM_ABSENT for a thread, node or state that there is not. */
typedef struct gm_subset_item {
    uint32_t member, thread, state;
    union {
        uint32_t shape, value;
    };
    union {
        uint32_t other, note;
    };
    union {
        uint32_t node, spills;
    };
    /* Inside a sequenced object: the first slot whose fixed key may still come. */
    uint32_t position : 30;
    /* In a string, `stored` says that the registers hold the markers of the item's fixed tail. */
    uint32_t stored : 1; /* the frame's count holds the object's true position; see key_items.c */
    uint32_t unseen : 1; /* the one key that is left is known not to be marked */
} gm_subset_item;

typedef GM_VECTOR(gm_subset_item) gm_subset_builder;

typedef struct gm_subset {
    const gm_subset_item *items;
    uint32_t count;
} gm_subset;

typedef struct gm_ray {
    gm_subset_item item;
    uint8_t low, high;
} gm_ray;

typedef struct gm_emitter {
    gm_context *context;
    gm_machine *machine;
    gm_shapes *shapes;
    GM_VECTOR(uint32_t) state_numbers; /* in the machine, for each of `state_keys` */
    uint32_t defined_count;
    gm_interner state_keys, callee_keys, site_keys, frame_keys, charge_keys, nearest_keys;
    GM_VECTOR(struct gm_callee *) callees;
    GM_VECTOR(struct gm_open_site) sites;
    GM_VECTOR(uint32_t) unfilled; /* sites whose callee has results that they have not seen */
    GM_VECTOR(uint32_t) crowded;  /* such sites in a crowd, which wait their turn */
    uint32_t crowded_done;
    GM_VECTOR(struct gm_mark_table *) frames;
    GM_VECTOR(uint32_t) first_charges;
    gm_interner cluster_keys;
    GM_VECTOR(uint64_t) cluster_runs; /* of charges: the first << 32 | how many */
    GM_VECTOR(gm_completion) nearest;

    /* The state being defined, and scratch space. */
    gm_state_draft draft;
    bool undeclared; /* the notes being taken end a key that goes in the window */
    GM_VECTOR(gm_edge) edges;
    GM_VECTOR(gm_plan) plans;
    GM_VECTOR(gm_ray) rays;
    GM_VECTOR(uint32_t) key;
    GM_VECTOR(struct gm_key_ending) endings;
    gm_subset_builder fanned, scratch;
} gm_emitter;

/* ---- emit.c ---- */

gm_emitter *gm_emitter_create(gm_machine *machine, gm_shapes *shapes);
/* Defines every state that has been asked for. gm_define_sites must follow the last call. */
void gm_emit_all(gm_emitter *emitter);
/* Dead where there is no item. */
gm_target gm_state_for(gm_emitter *emitter, gm_setting setting, gm_subset items);
bool gm_has_state(gm_emitter *emitter, gm_setting setting, gm_subset items);
uint32_t gm_intern_items(gm_emitter *emitter, gm_interner *interner, gm_setting setting, gm_subset items,
                         bool *added);
gm_subset gm_interned_items(const gm_interner *interner, uint32_t number, gm_setting *setting);
void gm_insert_edge(gm_emitter *emitter, gm_edge edge);
void gm_add_edge(gm_emitter *emitter, uint32_t byte, gm_target target);

/* An item's way on over a range of bytes. gm_fan_out cuts the rays so far into ranges that have the same
   items, and makes an edge for each. */
void gm_add_ray(gm_emitter *emitter, uint32_t low, uint32_t high, gm_subset_item item);
typedef gm_edge gm_edge_maker(gm_emitter *emitter, gm_setting setting, gm_subset items, const void *argument);
void gm_fan_out(gm_emitter *emitter, gm_setting setting, gm_edge_maker *make, const void *argument);

/* A balanced tree of `test`, which compares a register with each of `cuts`. `make` gives the target for each
   range of the register, from the range's least value. */
typedef GM_VECTOR(uint64_t) gm_thresholds;
typedef gm_target gm_leaf_maker(gm_emitter *emitter, gm_setting setting, gm_subset items, uint32_t least);
gm_target gm_split_at(gm_emitter *emitter, gm_setting setting, gm_subset items, gm_op test,
                      gm_thresholds cuts, gm_leaf_maker *make);

static inline gm_setting gm_in_phase(gm_setting setting, gm_phase phase) {
    return (gm_setting){(uint16_t)phase, 0, setting.callee, setting.frame};
}

static inline gm_subset gm_span_of(const gm_subset_builder *items) {
    return (gm_subset){items->items, items->count};
}

static inline gm_thread *gm_item_thread(const gm_emitter *emitter, const gm_subset_item *item) {
    return emitter->shapes->threads.items[item->thread];
}

static inline gm_shape *gm_item_shape(const gm_emitter *emitter, const gm_subset_item *item) {
    return emitter->shapes->shapes.items[item->shape];
}

static inline gm_value *gm_item_value(const gm_emitter *emitter, const gm_subset_item *item) {
    return emitter->shapes->values.items[item->value];
}

/* For a phase inside a container. */
static inline gm_shape *gm_container_of(const gm_emitter *emitter, gm_setting setting,
                                        const gm_subset_item *item) {
    const bool in_key = setting.phase == GM_PHASE_BEFORE_KEY || setting.phase == GM_PHASE_KEY;
    return in_key ? gm_item_shape(emitter, item) : gm_item_thread(emitter, item)->shape;
}

/* ---- crowds.c ---- */

typedef struct gm_crowd {
    uint64_t work;       /* on the states in which its objects overlap */
    uint64_t free;       /* what it may take before sets are thinned, */
    uint64_t stage;      /* and then before they are thinned more */
    bool across_members; /* a set may lose all the objects of a member, unless that leads */
} gm_crowd;

void gm_find_crowds(gm_shapes *shapes);
/* NULL unless several of the items are in one. */
gm_crowd *gm_crowd_of(const gm_emitter *emitter, gm_setting setting, gm_subset items);
/* For the items that have just read their values. */
void gm_thin_crowd(gm_emitter *emitter, gm_setting setting, gm_subset_builder *items);

/* ---- calls.c ---- */

/* The entry of the callee whose members are these items' values. `results` is NULL for one member. */
gm_target gm_entry_for(gm_emitter *emitter, gm_subset members, const gm_interner **results);
/* Reads the value that items of GM_PHASE_BEFORE_VALUE wait for. `roomy`: one of them is known to fit. */
gm_target gm_call(gm_emitter *emitter, gm_setting setting, gm_subset items, bool roomy);
/* Ends the callee, with the members of these items satisfied. */
gm_target gm_return(gm_emitter *emitter, gm_setting setting, gm_subset items);
/* Forgets the callee where the items can give only one result. May drop items that are then of no use. */
gm_setting gm_settle(gm_emitter *emitter, gm_setting setting, gm_subset *items);
/* Returns false where there was nothing to do. */
bool gm_fill_sites(gm_emitter *emitter);
void gm_define_sites(gm_emitter *emitter);

/* ---- notes.c ---- */

/* Numbers the marks of containers that open together. An item whose keys don't fit is changed to
   its ordered twin. */
uint32_t gm_open_frame(gm_emitter *emitter, gm_subset_builder *items);
/* The setting's frame, or 0 once the containers that had marks there have dropped out. */
uint32_t gm_frame_in_use(const gm_emitter *emitter, gm_setting setting, gm_subset items);
/* GM_NO_MARK unless the note is a name. */
uint32_t gm_mark_of(const gm_emitter *emitter, gm_setting setting, uint32_t note);
/* Counts as seen unless the key is owed. */
uint32_t gm_debt_mark(const gm_emitter *emitter, gm_setting setting, const gm_shape *shape,
                      const gm_debt *debt);
/* Drops the items whose note has been seen, takes the notes of the rest, and goes to their state. */
gm_target gm_take_notes(gm_emitter *emitter, gm_setting setting, gm_subset items);

/* ---- plans.c ---- */

/* Whether so many levels fit inside the shape's frame wherever that may be. */
bool gm_is_sure_to_fit(const gm_emitter *emitter, const gm_shape *shape, uint32_t height);
/* 0 where they do, which spares the token table a test. */
uint32_t gm_binding_height(const gm_emitter *emitter, const gm_shape *shape, uint32_t height);
/* From the start of the value of an item of GM_PHASE_BEFORE_VALUE. */
gm_completion gm_item_measure(const gm_emitter *emitter, const gm_subset_item *item);
gm_subset_item gm_move_item(const gm_emitter *emitter, gm_setting setting, uint32_t member,
                            const gm_move *move);
/* A plan inside a container that goes on in the item's thread, with its charges. The item's note is about to
   be taken, for the key in `slot` if any. */
gm_plan gm_container_plan(gm_emitter *emitter, gm_setting setting, const gm_subset_item *item,
                          gm_completion measure, uint32_t slot, uint32_t padding);
void gm_set_charge(gm_emitter *emitter, gm_plan *plan, gm_charge charge);
/* A plan inside a scalar, `extra` bytes before its DFA's `state`. */
void gm_add_scalar_plan(gm_emitter *emitter, const gm_subset_item *item, uint32_t extra);

/* ---- emit_values.c, emit_ranks.c, emit_containers.c, emit_keys.c ---- */

void gm_define_entry(gm_emitter *emitter, gm_setting setting, gm_subset items);
/* Defines a state inside a string, if a lexicon is all that is left to read it. */
bool gm_define_listed_string(gm_emitter *emitter, gm_setting setting, gm_subset items, uint32_t state);
void gm_define_scalar(gm_emitter *emitter, gm_setting setting, gm_subset items);
/* Also adds its part to an entry. */
void gm_define_ranked(gm_emitter *emitter, gm_setting setting, const gm_subset_item *item);
void gm_define_container(gm_emitter *emitter, gm_setting setting, gm_subset items);
/* Adds the items of these moves to the scratch list, the best first. */
void gm_add_move_items(gm_emitter *emitter, gm_setting setting, uint32_t member, const gm_move *moves,
                       uint32_t count);
void gm_define_key(gm_emitter *emitter, gm_setting setting, gm_subset items);

#endif
