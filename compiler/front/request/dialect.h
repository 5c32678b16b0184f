/* Providers' departures from JSON Schema, turned into JSON Schema in place. */
#ifndef GM_DIALECT_H
#define GM_DIALECT_H

#include "json/json.h"

/* Gemini's responseSchema and parameters, which are OpenAPI's schema objects as protocol buffers. */
void gm_translate_openapi(gm_context *context, const gm_json *schema);
/* Gemini's JSON Schema, to which it adds only propertyOrdering. */
void gm_apply_property_ordering(gm_context *context, const gm_json *schema);
/* vLLM's disable_additional_properties: an object that declares properties takes no others by default. */
void gm_close_objects(gm_context *context, const gm_json *schema);

#endif
