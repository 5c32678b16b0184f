/* Asks the normal form whether a oneOf can become an anyOf and mean the same. */
#include "front/request/overlap.h"

#include "front/request/edit.h"
#include "schema/form.h"
#include "schema/term.h"

bool gm_branches_may_overlap(gm_context *context, gm_resolver *resolver, const gm_json *root,
                             const gm_json *schema) {
    static const char *const SHARED[] = {"type", "required"};
    gm_json *shared = GM_NEW(context, gm_json, 2);
    gm_json *branches = shared + 1;
    *shared = (gm_json){.type = GM_JSON_OBJECT, .parent = root};
    *branches = *shared;
    for (size_t i = 0; i < sizeof SHARED / sizeof *SHARED; i++)
        if (gm_json_get(schema, SHARED[i]))
            gm_json_append(context, shared, gm_json_copy(context, gm_json_get(schema, SHARED[i])));
    gm_json_replace(branches, gm_json_copy(context, gm_json_get(schema, "oneOf")));

    gm_normal *normal = gm_normal_create(context);
    const gm_term common = gm_term_of_schema(normal, resolver, shared);
    gm_term *terms = GM_NEW(context, gm_term, branches->count);
    for (uint32_t i = 0; i < branches->count; i++) {
        terms[i] = gm_term_and(normal, common, gm_term_of_schema(normal, resolver, &branches->items[i]));
        for (uint32_t j = 0; j < i; j++)
            if (!gm_surely_empty(normal, gm_term_and(normal, terms[j], terms[i])))
                return true;
    }
    return false;
}
