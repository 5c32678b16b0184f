/* The normal form's shared state, and the life of its alternatives. */
#include "schema/alternative.h"
#include "schema/form.h"
#include "schema/term.h"

gm_alternative *gm_copy_alternative(gm_normal *normal, const gm_alternative *original) {
    gm_spend(normal->context, 8);
    gm_alternative *copy = gm_duplicate(normal->context, original, 1, sizeof *original);
    copy->id = normal->alternative_count++;
    return copy;
}

gm_alternative *gm_new_alternative(gm_normal *normal, gm_json_type type) {
    return gm_copy_alternative(normal, &(gm_alternative){.type = type, .source = normal->context->where});
}

const gm_alternative *gm_intern_scalar(gm_normal *normal, const gm_alternative *model, const void *key,
                                       size_t bytes) {
    bool added = false;
    const uint32_t index = gm_intern(normal->context, &normal->scalar_keys, key, bytes, &added);
    if (added) {
        gm_alternative *copy = gm_copy_alternative(normal, model);
        copy->source = normal->context->where;
        GM_PUSH(normal->context, normal->scalars, copy);
    }
    return normal->scalars.items[index];
}

const gm_alternative *gm_conflict(gm_normal *normal, const char *reason) {
    normal->conflict = reason;
    return NULL;
}

void gm_add_alternative(gm_normal *normal, gm_alternatives *list, const gm_alternative *alternative) {
    if (alternative)
        GM_PUSH(normal->context, *list, alternative);
}

gm_normal *gm_normal_create(gm_context *context) {
    gm_normal *normal = GM_NEW(context, gm_normal, 1);
    normal->context = context;
    for (gm_json_type type = GM_JSON_NULL; type <= GM_JSON_TRUE; type++)
        normal->whole[type] = gm_new_alternative(normal, type);
    normal->whole[GM_JSON_NUMBER] = gm_make_numbers(normal, (gm_numbers){0});
    normal->whole[GM_JSON_STRING] = gm_make_strings(normal, (gm_strings){.max = GM_UNBOUNDED});
    normal->whole[GM_JSON_ARRAY] = gm_make_arrays(normal, (gm_arrays){.max = GM_UNBOUNDED});
    normal->whole[GM_JSON_OBJECT] = gm_make_objects(normal, (gm_objects){.max = GM_UNBOUNDED});
    gm_term_of_form(normal, gm_whole_form(normal)); /* GM_ANYTHING */
    gm_term_of_form(normal, (gm_form){0});          /* GM_NOTHING */
    return normal;
}
