/* The keywords of every draft, by what they hold. */
#include "schema/subschemas.h"

#include <string.h>

/* Each name has a space on both sides. */
static const char *const KEYWORDS[] = {
    [GM_HOLDS_NOTE] = " title description default examples deprecated readOnly writeOnly $comment id $id "
                      "$schema $anchor $dynamicAnchor $recursiveAnchor $vocabulary contentEncoding "
                      "contentMediaType gramask:warn ",
    [GM_HOLDS_DATA] =
        " type required enum const $ref format pattern minLength maxLength minimum maximum "
        "exclusiveMinimum exclusiveMaximum multipleOf minItems maxItems uniqueItems minContains "
        "maxContains minProperties maxProperties dependentRequired $dynamicRef $recursiveRef gramask:refuse ",
    [GM_HOLDS_SCHEMAS] = " items additionalProperties anyOf oneOf allOf not if then else prefixItems "
                         "additionalItems contains propertyNames unevaluatedItems unevaluatedProperties "
                         "contentSchema gramask:spells ",
    [GM_HOLDS_NAMED] = " properties definitions $defs patternProperties dependencies dependentSchemas "};

gm_holding gm_keyword_holding(gm_text keyword) {
    char spaced[32] = " ";
    if (keyword.length > sizeof spaced - 3 || strcspn(keyword.bytes, " ") != keyword.length)
        return GM_HOLDS_UNKNOWN;
    memcpy(spaced + 1, keyword.bytes, keyword.length);
    spaced[keyword.length + 1] = ' ';
    for (int holding = GM_HOLDS_NOTE; holding <= GM_HOLDS_NAMED; holding++)
        if (strstr(KEYWORDS[holding], spaced))
            return (gm_holding)holding;
    return GM_HOLDS_UNKNOWN;
}

const gm_json *gm_subschemas(const gm_json *member, uint32_t *count) {
    const gm_holding holding = gm_keyword_holding(member->key);
    if ((holding == GM_HOLDS_SCHEMAS && member->type == GM_JSON_ARRAY) ||
        (holding == GM_HOLDS_NAMED && member->type == GM_JSON_OBJECT)) {
        *count = member->count;
        return member->items;
    }
    *count = holding == GM_HOLDS_SCHEMAS;
    return member;
}
