/* The IR's JSON values as callees. Values with equal options form a group, which shares one normal form, one
 * set of shapes and so its states. The calls come in the order in which they are declared here. */
#ifndef GM_VALUES_H
#define GM_VALUES_H

#include "ir/ir.h"
#include "vocab/classes.h"

/* All that a caller knows of a value. */
typedef struct gm_callee_summary {
    const gm_json_value *source;
    uint32_t first_equal;    /* the first value with the same texts */
    uint32_t cost, height;   /* of its preferred completion; the cost is GM_UNBOUNDED if all is spelled out */
    gm_byte_set openers;     /* the quote and the brackets that it may start with */
    gm_byte_set bare_starts; /* the other bytes that it may start with */
    gm_byte_set continuations; /* the bytes that may come later in a number */
    const gm_dfa *spelled;     /* its numbers, booleans and nulls where they are spelled out, or NULL */
} gm_callee_summary;

/* Start from the first four fields. */
typedef struct gm_values {
    gm_ir *ir;
    gm_machine *machine;
    bool sparing, undeclared_last; /* see gm_shapes */
    gm_interner known, group_keys;
    GM_VECTOR(struct gm_value_source) sources;
    GM_VECTOR(struct gm_value_group) groups;
    gm_callee_summary *summaries; /* of each source */
} gm_values;

typedef struct gm_value_call {
    gm_target entry;
    /* The sorted members that each result stands for, once emitted. NULL for one member, whose result is 0.
     */
    const gm_interner *results;
} gm_value_call;

/* Numbers a value. With `spelled` the callee lacks its numbers, booleans and nulls. */
uint32_t gm_add_value(gm_values *values, const gm_json_value *value, bool spelled);
/* Reads the schemas and fills in the summaries. Fails where one has no value. */
void gm_measure_values(gm_values *values);
/* `nested`: a value may be called with frames on the stack. */
void gm_place_values(gm_values *values, bool nested);
/* The callee whose members are these values, the preferred one first. */
gm_value_call gm_call_values(gm_values *values, const uint32_t *members, uint32_t count);
/* Defines the states of the callees so far. More calls may follow. */
void gm_emit_called_values(gm_values *values);
void gm_finish_values(gm_values *values);
/* After a failure: whether it was for want of `undeclared_last`. */
bool gm_needs_undeclared_last(const gm_values *values);
/* Whether some object bars the keys that hold two of its patterns, in many states. */
bool gm_searches_keys(const gm_values *values);

#endif
