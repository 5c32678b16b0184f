/* Which draft a subschema follows, and where its references lead. */
#ifndef GM_RESOLVER_H
#define GM_RESOLVER_H

#include "json/json.h"

/* GM_DRAFT_UNDECLARED reads 2020-12 together with the older forms. */
typedef enum gm_schema_draft {
    GM_DRAFT_4,
    GM_DRAFT_6,
    GM_DRAFT_7,
    GM_DRAFT_2019,
    GM_DRAFT_2020,
    GM_DRAFT_UNDECLARED
} gm_schema_draft;

typedef struct gm_resolver gm_resolver;

/* `root` is the schema, which may lie inside a request: "#" means `root`. Outside documents come from
   the context's options. */
gm_resolver *gm_resolver_create(gm_context *context, const gm_json *root);
gm_schema_draft gm_resolver_draft(gm_resolver *resolver, const gm_json *schema);
/* `keyword` is the value of a $ref, $dynamicRef or $recursiveRef member. A dangling reference fails with
   GM_ERROR_SCHEMA; a missing document, or a target that depends on the dynamic scope, with
   GM_ERROR_UNSUPPORTED. */
const gm_json *gm_resolver_follow(gm_resolver *resolver, const gm_json *keyword);

/* The resources that an evaluation has entered, the latest first. */
typedef struct gm_dynamic_scope {
    const gm_json *resource;
    const struct gm_dynamic_scope *outer;
} gm_dynamic_scope;

/* The root of the resource that holds `schema`: the nearest schema with a base URI of its own. */
const gm_json *gm_resolver_resource(gm_resolver *resolver, const gm_json *schema);
/* gm_resolver_follow for a caller that knows the dynamic scope. */
const gm_json *gm_resolver_follow_in(gm_resolver *resolver, const gm_json *keyword,
                                     const gm_dynamic_scope *scope);

#endif
