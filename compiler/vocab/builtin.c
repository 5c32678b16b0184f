/* A small vocabulary for when there is no model. Like a real one, it has pieces that span JSON's
 * punctuation and pieces that split a character. Saved tables record its fingerprint: never change it. */
#include "vocab/draft.h"

#include <string.h>

/* Each list is separated by bars. */
static const char punctuation[] =
    "{\"|\"}|[\"|\"]|\":|\",|\":\"|\",\"|\": |\", |\": \"|\", \"|\":[|\":{|\":{\"|\":[\"|\":[{\"|\"},|\"],|"
    "\"}}|\"}]|\"}]}|\"},{\"|\"\"|\"\",|,\"|, |: | \"| {| [| {\"| [\"| }| "
    "]|{}|[]|[{|[[|]]|}}|}]|]}|},|],|},{|"
    "}]}|.\"|.\",|!\"|)\",|,\n|{\n|[\n|\",\n|\"\n|},\n|}\n|\\n|\\t|\\\"|\\\\|\\/|\\u|\\u00|\\ud83d|\\ude00|"
    "  |   |    |        |                |\n\n|\r\n|\n  |\n    |\n\t|\t\t| -|-1|.0|.5|.00|e+|e-|000|100|"
    "2024|2025|://|.com|.org|...|--|__|tr|ue|fal|se|nu|ll|:true|:false|:null";
static const char fragments[] =
    "th|he|in|er|an|re|on|at|en|nd|ti|es|or|te|ed|al|ar|st|nt|ng|le|ve|co|me|de|ri|ro|ic|ne|ea|ra|ce|li|ch|"
    "ing|ion|ent|ter|est|ment|tion|able|Th|In|Re|Co|St|ID|_id|_at|aa|ab|abc|"
    "é|è|ü|ö|ñ|ß|café|€|—|’|да|λ|中|文|日本|語|한|😀|🎉|"
    "\xE2\x80|\xE4\xB8|\xE6\x97|\xF0\x9F|\xF0\x9F\x98|\x98\x80|\xA9s|\xAD\"| \xC3";
/* These also come with a space in front. */
static const char words[] =
    "true|false|null|the|and|of|to|is|it|for|with|not|new|one|two|red|green|blue|name|type|value|id|key|data|"
    "item|items|list|text|title|date|time|email|url|user|code|count|status|error|order|invoice|customer|"
    "quantity|price|total|amount|note|paid|city|street|number|string|object|description|arguments|refusal|"
    "paper|coffee|cable|lamp|desk|North|River|Works|Supply|Ltd";

static void add_list(gm_context *context, gm_vocab_draft *draft, const char *list, const char *prefix) {
    for (size_t length = 0; *list; list += length + (list[length] == '|')) {
        length = strcspn(list, "|");
        const char *piece = gm_format(context, "%s%.*s", prefix, (int)length, list);
        gm_draft_text(context, draft, draft->tokens.count, (gm_text){piece, strlen(piece)});
    }
}

static void read_builtin(gm_context *context, gm_vocab_draft *draft, const void *input) {
    (void)input;
    uint8_t *bytes = GM_NEW(context, uint8_t, 256);
    for (int byte = 0; byte < 256; byte++) {
        bytes[byte] = (uint8_t)byte;
        gm_draft_text(context, draft, draft->tokens.count, (gm_text){(const char *)&bytes[byte], 1});
    }
    add_list(context, draft, punctuation, "");
    add_list(context, draft, fragments, "");
    add_list(context, draft, words, "");
    add_list(context, draft, words, " ");
    for (int number = 0; number < 100; number++)
        gm_draft_text(context, draft, draft->tokens.count, (gm_text){gm_format(context, "%02d", number), 2});
    gm_draft_stop(context, draft, draft->tokens.count);
}

gm_status gm_vocab_builtin(gm_vocab **out, gm_error *error) {
    return gm_vocab_make(read_builtin, NULL, NULL, out, error);
}
