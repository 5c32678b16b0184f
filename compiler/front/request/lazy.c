/* llama.cpp's lazy grammars. The text is free until a trigger, and the grammar holds from the trigger's first
 * character on. */
#include "automata/regex/pattern.h"
#include "base/file.h"
#include "front/request/fields.h"

#include <string.h>

enum { MOST_WORDS = 256, LONGEST_WORD = 256 }; /* for one pattern; in bytes */

/* As llama.cpp's server numbers them. */
static const char *const TYPES[] = {"0", "1", "2", "3"};
enum { TOKEN, WORD, PATTERN, FULL_PATTERN, TYPE_COUNT };

typedef struct word_list {
    gm_text pattern;
    gm_text *words;
    uint32_t count;
} word_list;

static bool strip(gm_text *text, const char *start, const char *end) {
    const size_t before = strlen(start), after = strlen(end);
    if (text->length < before + after || memcmp(text->bytes, start, before) != 0 ||
        memcmp(text->bytes + text->length - after, end, after) != 0)
        return false;
    *text = (gm_text){text->bytes + before, text->length - before - after};
    return true;
}

/* A capturing group would move the grammar's start, and an assertion depends on the text around the word. */
static bool is_plain(gm_text pattern) {
    int64_t depth = 0;
    for (const char *at = pattern.bytes, *end = at + pattern.length; at < end && depth >= 0; at++) {
        if (*at == '^' || *at == '$' || (*at == '(' && (end - at < 3 || memcmp(at, "(?:", 3) != 0)))
            return false;
        depth += (*at == '(') - (*at == ')');
        if (*at == '\\' && ++at < end && (*at | 0x20) == 'b')
            return false;
    }
    return depth == 0;
}

static void list_words(gm_context *context, void *argument) {
    word_list *list = argument;
    const gm_language language = gm_pattern_language(context, list->pattern, true);
    const gm_dfa *dfa = gm_dfa_intersect(
        context, language.dfa,
        gm_dfa_lengths(context, language.min, language.max <= LONGEST_WORD ? language.max : GM_UNBOUNDED));
    if (!gm_dfa_enumerate(context, dfa, MOST_WORDS, &list->words, &list->count))
        list->count = 0;
}

static word_list words_of(gm_context *context, const gm_json *trigger) {
    const gm_json *type = gm_typed_field(context, trigger, "type", GM_JSON_NUMBER);
    const gm_json *value = gm_typed_field(context, trigger, "value", GM_JSON_STRING);
    uint32_t kind = 0;
    while (type && kind < TYPE_COUNT && !gm_text_is(type->text, TYPES[kind]))
        kind++;
    if (!type || !value || kind == TYPE_COUNT)
        gm_fail(context, GM_ERROR_SCHEMA, trigger, "a trigger needs a value, and a type from 0 to 3");
    word_list list = {value->text, gm_duplicate(context, &value->text, 1, sizeof(gm_text)), kind <= WORD};
    if (kind <= WORD)
        return list;
    const bool searches =
        strip(&list.pattern, "[\\s\\S]*?(", ")[\\s\\S]*") ||
        (kind == PATTERN && (strip(&list.pattern, "(?:", ")") || strip(&list.pattern, "(", ")")));
    if (!searches || !is_plain(list.pattern))
        list.pattern = value->text;
    if ((kind == PATTERN || searches) && is_plain(list.pattern) &&
        gm_attempt(context, list_words, &list) != GM_OK)
        gm_fail_within(context, value);
    if (list.count == 0)
        gm_fail(context, GM_ERROR_UNSUPPORTED, value,
                "a trigger's pattern must stand for at most %d words, wherever they come, with no assertion "
                "and no capturing group inside it",
                MOST_WORDS);
    return list;
}

const gm_expression *gm_lower_lazy(gm_ir *ir, const gm_expression *grammar, const gm_json *triggers) {
    gm_context *context = ir->context;
    GM_VECTOR(gm_text) words = {0};
    gm_expressions rests = {0};
    const uint32_t rule = gm_ir_add_rule(ir, NULL, (gm_location){.field = triggers});
    ir->rules.items[rule].body = grammar;
    for (const gm_json *trigger = triggers->items; trigger < triggers->items + triggers->count; trigger++) {
        const word_list list = words_of(context, trigger);
        for (const gm_text *word = list.words; word < list.words + list.count; word++) {
            if (word->length == 0 || word->length > LONGEST_WORD)
                gm_fail(context, GM_ERROR_LIMIT, trigger, "a trigger must have 1 to %d bytes", LONGEST_WORD);
            gm_spend(context, gm_vocab_size(ir->vocab) / 8);
            const gm_expression *rest =
                gm_ir_after(ir, rule, *word, gm_vocab_find_token(ir->vocab, word->bytes, word->length));
            if (!rest)
                gm_fail(context, GM_ERROR_UNSATISFIABLE, trigger,
                        "the grammar holds from this trigger's first character on, but can't start with it");
            GM_PUSH(context, words, *word);
            GM_PUSH(context, rests, rest);
        }
    }
    return gm_ir_dispatch(
        ir, (gm_dispatch){.triggers = words.items, .tags = rests.items, .trigger_count = words.count});
}
