#include "ir/json/unsatisfiable.h"

#include "schema/term.h"

static bool is_impossible(const gm_value *value) {
    return value && value->measure.height == GM_UNBOUNDED;
}

/* A value that the shape can't do without and that has no completion, or NULL. */
static const gm_value *impossible_part(const gm_shape *shape) {
    for (uint32_t i = 0; i < shape->object.key_count; i++)
        if (shape->slots[i].required && is_impossible(shape->slots[i].value))
            return shape->slots[i].value;
    for (uint32_t i = 0; !shape->array.tracked && i < gm_least(shape->min, shape->array.slot_count); i++)
        if (is_impossible(shape->slots[i].value))
            return shape->slots[i].value;
    return NULL;
}

static const char *own_reason(const gm_shape *shape) {
    switch (gm_shape_type(shape)) {
    case GM_JSON_NUMBER:
        return "no number meets all its bounds and multiples";
    case GM_JSON_STRING:
        return "no string of its patterns and formats has an allowed length";
    case GM_JSON_ARRAY:
        return shape->array.candidates || shape->array.identified
                   ? "an array needs more distinct items than there are"
                   : "no array meets all its counts and \"contains\" keywords";
    default:
        return "no object meets all its counts, dependencies and exclusions";
    }
}

void gm_require_satisfiable(gm_shapes *shapes, const gm_value *value, const gm_json *schema, uint32_t depth) {
    gm_context *context = shapes->context;
    if (!is_impossible(value) && value->measure.height + depth > context->options.max_depth)
        gm_fail(context, GM_ERROR_LIMIT, schema, "every document needs %u levels, more than max_depth (%u)%s",
                value->measure.height + depth, context->options.max_depth,
                shapes->recording ? "; each key or item that must be told from earlier ones counts as a level"
                                  : "");
    if (!is_impossible(value))
        return;
    const char *reason = "it requires a value of its own kind, without end";
    for (uint32_t steps = 0; steps <= shapes->values.count; steps++) {
        const gm_json *source = gm_term_source(shapes->normal, value->term);
        schema = source ? source : schema;
        const uint32_t count = gm_expand(shapes->normal, value->term, 0).count;
        if (count < gm_expand(shapes->normal, value->term, GM_SUPERSET).count)
            gm_fail(context, GM_ERROR_UNSUPPORTED, schema,
                    "no value is left once formats, and uniqueItems under not, oneOf or if, are narrowed to "
                    "what can be enforced");
        if (count == 0) {
            reason = gm_term_conflict(shapes->normal, value->term);
            reason = reason ? reason : "it allows no value";
            break;
        }
        const gm_shape *shape = value->shapes[0];
        value = impossible_part(shape);
        if (!value) {
            reason = own_reason(shape);
            break;
        }
    }
    gm_fail(context, GM_ERROR_UNSATISFIABLE, schema, "no document matches: %s", reason);
}
