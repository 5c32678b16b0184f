/* unevaluatedItems and unevaluatedProperties. Each alternative of a tracked form lists the schemas that
 * matched it; whatever none of them evaluates gets the keyword's schema. */
#include "schema/alternative.h"
#include "schema/form.h"
#include "schema/keywords.h"
#include "schema/languages.h"
#include "schema/term.h"

#include <string.h>

static const gm_alternative *unevaluated_items(gm_normal *normal, const gm_matched *matched, gm_term term) {
    uint32_t evaluated = 0;
    gm_term left_out = gm_term_not(normal, term);
    for (; matched; matched = matched->next) {
        const gm_keywords *keywords = matched->keywords;
        const gm_json *const *values = keywords->values;
        const bool older_tuple = values[GM_ITEMS] && values[GM_ITEMS]->type == GM_JSON_ARRAY;
        gm_spend(normal->context, 1);
        if (values[older_tuple ? GM_ADDITIONAL_ITEMS : GM_ITEMS])
            return normal->whole[GM_JSON_ARRAY];
        const gm_json *tuple = values[older_tuple ? GM_ITEMS : GM_PREFIX_ITEMS];
        evaluated = gm_most(evaluated, tuple ? tuple->count : 0);
        if (values[GM_CONTAINS] && keywords->draft >= GM_DRAFT_2020)
            left_out =
                gm_term_and(normal, left_out,
                            gm_term_not(normal, gm_read_subschema(normal, keywords, values[GM_CONTAINS])));
    }
    return gm_make_arrays(normal, (gm_arrays){.prefix = GM_NEW(normal->context, gm_term, evaluated),
                                              .prefix_count = evaluated,
                                              .rest = gm_term_not(normal, left_out),
                                              .max = GM_UNBOUNDED});
}

static const gm_alternative *unevaluated_properties(gm_normal *normal, const gm_matched *matched,
                                                    gm_term term, gm_mode mode) {
    gm_context *context = normal->context;
    GM_VECTOR(gm_key) keys = {0};
    gm_interner listed = {0};
    gm_key_rule *rule = GM_NEW(context, gm_key_rule, 1);
    rule->term = term;
    for (; matched; matched = matched->next) {
        const gm_json *const *values = matched->keywords->values;
        gm_spend(context, 1);
        if (values[GM_ADDITIONAL_PROPERTIES])
            return normal->whole[GM_JSON_OBJECT];
        for (uint32_t i = 0; values[GM_PROPERTIES] && i < values[GM_PROPERTIES]->count; i++) {
            const gm_name name = gm_name_of(normal, values[GM_PROPERTIES]->items[i].key);
            if (gm_intern(context, &listed, &name, sizeof name, NULL) == keys.count)
                GM_PUSH(context, keys, (gm_key){name, GM_ANYTHING, false, GM_MENTIONED});
        }
        for (uint32_t i = 0; values[GM_PATTERN_PROPERTIES] && i < values[GM_PATTERN_PROPERTIES]->count; i++) {
            const gm_dfa *names = NULL;
            gm_read_key_pattern(normal, &values[GM_PATTERN_PROPERTIES]->items[i], mode, &names);
            rule->names = gm_both(normal, rule->names, gm_neither(normal, names, names));
        }
    }
    return gm_make_objects(normal, (gm_objects){.keys = keys.items,
                                                .key_count = keys.count,
                                                .rules = rule,
                                                .rule_count = term != GM_ANYTHING,
                                                .max = GM_UNBOUNDED});
}

/* An inner schema with the keyword has evaluated everything. */
static bool is_settled(const gm_matched *matched, gm_keyword keyword) {
    while (matched && !matched->keywords->values[keyword])
        matched = matched->next;
    return matched != NULL;
}

/* Branches that evaluate nothing need not be told apart. */
static bool evaluates(const gm_json *const *values, bool array) {
    if (array)
        return values[GM_ITEMS] || values[GM_PREFIX_ITEMS] || values[GM_CONTAINS] ||
               values[GM_UNEVALUATED_ITEMS];
    return values[GM_PROPERTIES] || values[GM_PATTERN_PROPERTIES] || values[GM_ADDITIONAL_PROPERTIES] ||
           values[GM_UNEVALUATED_PROPERTIES];
}

static const gm_alternative *apply(gm_normal *normal, const gm_keywords *keywords,
                                   const gm_alternative *container, gm_mode mode) {
    const bool array = container->type == GM_JSON_ARRAY;
    const gm_keyword keyword = array ? GM_UNEVALUATED_ITEMS : GM_UNEVALUATED_PROPERTIES;
    if (!evaluates(keywords->values, array))
        return container;
    gm_alternative *noted = gm_copy_alternative(normal, container);
    noted->matched =
        gm_duplicate(normal->context, &(gm_matched){keywords, container->matched}, 1, sizeof(gm_matched));
    if (!keywords->values[keyword] || is_settled(container->matched, keyword))
        return noted;
    const gm_term term = gm_read_subschema(normal, keywords, keywords->values[keyword]);
    return gm_intersect(normal, noted,
                        array ? unevaluated_items(normal, noted->matched, term)
                              : unevaluated_properties(normal, noted->matched, term, mode));
}

gm_form gm_read_unevaluated(gm_normal *normal, const gm_keywords *keywords, gm_form form, gm_mode mode) {
    keywords = gm_duplicate(normal->context, keywords, 1, sizeof *keywords);
    gm_alternatives list = {0};
    for (uint32_t i = 0; i < form.count; i++)
        gm_add_alternative(normal, &list,
                           form.items[i]->type >= GM_JSON_ARRAY ? apply(normal, keywords, form.items[i], mode)
                                                                : form.items[i]);
    return (gm_form){list.items, list.count};
}

static bool is_needless(gm_context *context, const gm_json *const *values, const gm_json *own) {
    const gm_json *properties = values[GM_PROPERTIES];
    bool needless = properties && !values[GM_PATTERN_PROPERTIES] && !values[GM_ADDITIONAL_PROPERTIES] &&
                    !values[GM_UNEVALUATED_PROPERTIES];
    for (uint32_t i = 0; needless && i < properties->count; i++) {
        const gm_text key = properties->items[i].key;
        gm_spend(context, 1 + own->count / 8);
        needless = false;
        for (const gm_json *member = own->items; !needless && member < own->items + own->count; member++)
            needless =
                member->key.length == key.length && memcmp(member->key.bytes, key.bytes, key.length) == 0;
    }
    return needless;
}

gm_form gm_forget_needless_matches(gm_normal *normal, const gm_keywords *keywords, gm_form form) {
    const gm_json *own = keywords->values[GM_PROPERTIES];
    gm_alternatives list = {0};
    bool changed = false;
    for (uint32_t i = 0; own && i < form.count; i++) {
        const gm_alternative *alternative = form.items[i];
        bool needless = alternative->type == GM_JSON_OBJECT && alternative->matched;
        for (const gm_matched *match = alternative->matched; needless && match; match = match->next)
            needless = is_needless(normal->context, match->keywords->values, own);
        if (needless) {
            gm_alternative *copy = gm_copy_alternative(normal, alternative);
            copy->matched = NULL;
            alternative = copy;
            changed = true;
        }
        gm_add_alternative(normal, &list, alternative);
    }
    return changed ? (gm_form){list.items, list.count} : form;
}
