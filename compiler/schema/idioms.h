/* What schema generators write and JSON Schema gives no meaning to. The compiler and the validator both read
 * it here, so that they agree. */
#ifndef GM_IDIOMS_H
#define GM_IDIOMS_H

#include "automata/number/number.h"
#include "automata/regex/pattern.h"
#include "schema/resolver.h"

/* Whether a member of a schema is a keyword that a serialiser left unset: null, or the wrong kind of empty.
 */
bool gm_keyword_is_unset(const gm_json *schema, const gm_json *member);
/* NULL where the keyword is absent or unset. */
const gm_json *gm_keyword_get(const gm_json *schema, const char *name);
/* An object, true, false, or the [] that PHP writes for an empty subschema. */
bool gm_is_schema(const gm_json *value);

/* The bounds that a format such as int32 puts on a number. False for any other format, and where the schema's
   own bounds or listed values lie wholly outside them. */
bool gm_format_width(gm_context *context, const gm_json *schema, gm_text format, gm_numbers *out);

/* The language of a `pattern` keyword, with no DFA where it is skipped. */
typedef gm_language gm_pattern_source(void *owner, const gm_json *pattern);
/* Whether the format contradicts a pattern of the schema or of its allOf branches, and so has no effect. */
bool gm_format_is_overruled(gm_context *context, const gm_json *schema, gm_text format,
                            gm_pattern_source *language_of, void *owner);

/* The name of the key that a `discriminator` member requires, as a JSON string, or NULL. */
const gm_json *gm_discriminator_key(gm_context *context, gm_resolver *resolver, const gm_json *schema,
                                    const gm_json *discriminator);

#endif
