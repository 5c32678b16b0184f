/* The leaves of a Lark grammar: strings, regexes and inline JSON. */
#include "base/utf8.h"
#include "front/lark/lark.h"
#include "front/request/edit.h"
#include "front/texts.h"
#include "json/writer.h"

#include <unicode/uchar.h>

gm_lark_node *gm_lark_node_at(const gm_lark *lark, gm_lark_kind kind, size_t offset) {
    gm_lark_node *node = GM_NEW(lark->in.context, gm_lark_node, 1);
    gm_spend(lark->in.context, 8);
    node->kind = kind;
    node->offset = offset;
    return node;
}

static void write_character(gm_context *context, gm_writer *out, uint32_t code) {
    char bytes[4];
    gm_write(context, out, bytes, gm_utf8_encode(code, bytes));
}

gm_text gm_lark_quote(gm_context *context, gm_text text) {
    gm_writer out = {0};
    gm_spend(context, text.length);
    for (size_t i = 0; i < text.length; i++) {
        if (gm_is_one_of(text.bytes[i], "\\^$.|?*+()[]{}-"))
            gm_write_literal(context, &out, "\\");
        gm_write(context, &out, text.bytes + i, 1);
    }
    return gm_written(context, &out);
}

/* After the backslash. As in Lark, one before any other character stands for itself. */
static uint32_t read_escape(gm_scanner *in) {
    static const char LETTERS[] = "btnfr\\\"/", MEANINGS[] = "\b\t\n\f\r\\\"/";
    const size_t start = in->at - 1;
    const int letter = gm_peek(in, 0);
    if (gm_is_one_of(letter, LETTERS)) {
        in->at++;
        return (uint8_t)MEANINGS[strchr(LETTERS, letter) - LETTERS];
    }
    if (!gm_is_one_of(letter, "xuU"))
        return '\\';
    const uint32_t code = gm_scan_hex_escape(in);
    if (U16_IS_LEAD(code) && gm_skip(in, "\\") && gm_peek(in, 0) == 'u') {
        const uint32_t trail = gm_scan_hex_escape(in);
        if (U16_IS_TRAIL(trail))
            return (uint32_t)U16_GET_SUPPLEMENTARY(code, trail);
    }
    if (U_IS_SURROGATE(code))
        GM_FAIL_AT(in, start,
                   "a surrogate is not a character; write the whole code point, as in \\U0001F600");
    return code;
}

static gm_text read_quoted(gm_scanner *in) {
    const size_t start = in->at;
    gm_writer out = {0};
    if (!gm_skip(in, "\""))
        gm_fail_expecting(in, "a string");
    while (!gm_skip(in, "\"")) {
        if (gm_ends_line(gm_peek(in, 0)))
            GM_FAIL_AT(in, start, "this \" is never closed");
        write_character(in->context, &out, gm_skip(in, "\\") ? read_escape(in) : gm_scan_character(in));
    }
    return gm_written(in->context, &out);
}

static uint32_t only_character(const gm_scanner *in, size_t offset, gm_text text) {
    uint32_t code = 0;
    if (text.length == 0 || gm_utf8_decode(text.bytes, text.length, &code) != text.length)
        GM_FAIL_AT(in, offset, "each end of a range must be one character");
    return code;
}

static gm_lark_node *pattern_node(const gm_lark *lark, size_t offset, const char *flags, gm_text body) {
    gm_context *context = lark->in.context;
    gm_lark_node *node = gm_lark_node_at(lark, GM_LARK_PATTERN, offset);
    gm_writer out = {0};
    gm_write_literal(context, &out, gm_format(context, "(?u%s:", flags));
    gm_write(context, &out, body.bytes, body.length);
    gm_write_literal(context, &out, strchr(flags, 'x') ? "\n)" : ")");
    node->text = gm_written(context, &out);
    return node;
}

const gm_lark_node *gm_lark_read_string(gm_lark *lark) {
    gm_scanner *in = &lark->in;
    const size_t start = in->at;
    const gm_text text = read_quoted(in);
    const bool is_word = text.length > 0 && gm_is_word_character((uint8_t)text.bytes[text.length - 1]);
    const gm_terminal_kind kind = is_word ? GM_TERMINAL_WORD : GM_TERMINAL_KEYWORD;
    if (gm_skip(in, "i")) {
        const bool is_ascii = gm_utf8_count(text.bytes, text.length) == text.length;
        gm_lark_node *blind =
            pattern_node(lark, start, is_ascii ? "ia" : "i", gm_lark_quote(in->context, text));
        blind->terminal = kind;
        return blind;
    }
    gm_skip_blanks(in);
    if (gm_skip(in, "..")) {
        gm_skip_blanks(in);
        const uint32_t low = only_character(in, start, text),
                       high = only_character(in, start, read_quoted(in));
        if (low > high)
            GM_FAIL_AT(in, start, "the range runs backwards");
        const char *range = gm_format(in->context, "[\\u{%x}-\\u{%x}]", low, high);
        return pattern_node(lark, start, "", (gm_text){range, strlen(range)});
    }
    gm_lark_node *node = gm_lark_node_at(lark, GM_LARK_STRING, start);
    node->text = text;
    node->terminal = kind;
    return node;
}

/* As in [a-z&&[^x]], where Rust sees an operator and Python two members. */
static bool is_set_operator(const char *at) {
    return gm_is_one_of(at[0], "&-~") && at[1] == at[0] &&
           (at[2] == '[' || (at[2] == '\\' && (at[3] | 0x20) == 'p'));
}

/* For the faults that the pattern compiler can't see, since it gets the regex inside a group. */
static void check_regex(const gm_scanner *in, size_t offset, gm_text pattern, bool has_comments) {
    const char *members = NULL; /* of the class that is open */
    size_t depth = 0;
    for (const char *at = pattern.bytes; at < pattern.bytes + pattern.length; at += 1 + (*at == '\\')) {
        if (members && is_set_operator(at))
            gm_refuse_at(in, offset, false,
                         "Lark and llguidance read &&, -- and ~~ in a class differently; write A & ~B, or "
                         "escape them");
        if (members)
            members = *at == ']' && at > members ? NULL : members;
        else if (*at == '[')
            members = at + 1 + (at[1] == '^');
        else if (*at == '(')
            depth++;
        else if (*at == ')' && depth-- == 0 && !has_comments)
            GM_FAIL_AT(in, offset, "in a regex: a ) closes no group");
    }
}

const gm_lark_node *gm_lark_read_regex(gm_lark *lark) {
    gm_scanner *in = &lark->in;
    const size_t start = in->at++;
    gm_writer body = {0};
    for (bool escaped = false; escaped || !gm_skip(in, "/");) {
        if (gm_peek(in, 0) == GM_END_OF_TEXT)
            GM_FAIL_AT(in, start, "this / is never closed");
        escaped = !escaped && gm_peek(in, 0) == '\\';
        write_character(in->context, &body, gm_scan_character(in));
    }
    char flags[sizeof "imsx"] = "";
    for (int flag = 0; gm_is_one_of(flag = gm_peek(in, 0), "imslux"); in->at++)
        if (!strchr("lu", flag) && !strchr(flags, flag))
            flags[strlen(flags)] = (char)flag;
    const gm_text pattern = gm_written(in->context, &body);
    const bool is_verbose = strchr(flags, 'x') || strstr(pattern.bytes, "(?x");
    if (memchr(pattern.bytes, '\n', pattern.length) && !is_verbose)
        GM_FAIL_AT(in, start, "this / is not closed on its line, and has no flag x");
    check_regex(in, start, pattern, is_verbose);
    return pattern_node(lark, start, flags, pattern);
}

/* Steps over one value by its brackets and quotes alone. */
static void skip_json(gm_scanner *in) {
    const size_t start = in->at;
    size_t depth = 0;
    bool quoted = false;
    do {
        const int byte = gm_peek(in, 0);
        if (byte == GM_END_OF_TEXT)
            GM_FAIL_AT(in, start, "this { is never closed");
        quoted ^= byte == '"';
        depth += !quoted && byte == '{';
        depth -= !quoted && byte == '}';
        in->at += byte == '\\' && gm_peek(in, 1) != GM_END_OF_TEXT ? 2 : 1;
    } while (depth > 0);
}

const gm_json *gm_lark_read_json(gm_lark *lark) {
    gm_scanner *in = &lark->in;
    while (gm_is_one_of(gm_peek(in, 0), " \t\r\n"))
        in->at++;
    const size_t start = in->at;
    if (gm_peek(in, 0) == '{')
        skip_json(in);
    else if (!gm_skip(in, "true") && !gm_skip(in, "false"))
        gm_fail_expecting(in, "a JSON object");
    const gm_json *value =
        gm_json_try_parse(in->context, (gm_text){in->text.bytes + start, in->at - start}, NULL);
    if (value)
        return value;
    if (in->context->error.status != GM_ERROR_SYNTAX)
        gm_fail_again(in->context);
    const gm_error error = in->context->error;
    in->at = start;
    for (uint32_t line = 1; line < error.line && gm_peek(in, 0) != GM_END_OF_TEXT;)
        line += gm_is_one_of((int)gm_scan_character(in), "\r\n");
    for (uint32_t column = 1; column < error.column && gm_peek(in, 0) != GM_END_OF_TEXT; column++)
        gm_scan_character(in);
    const char *place = strstr(error.message, " (at line");
    GM_FAIL_AT(in, in->at, "in JSON: %.*s", (int)(place ? place - error.message : INT32_MAX), error.message);
}

static bool is_separator(const gm_json *settings, const char *key, const char *usual, const char *wanted) {
    const gm_json *given = gm_json_get(settings, key);
    return given ? gm_is_string(given, wanted) : strcmp(usual, wanted) == 0;
}

/* A schema's x-guidance may say how its values are spelled. NULL where it leaves that to the compile. */
static const gm_compile_options *spelling_of(const gm_scanner *in, size_t offset, const gm_json *settings) {
    const gm_json *flexible = gm_json_get(settings, "whitespace_flexible");
    const bool is_tight = is_separator(settings, "item_separator", ",", ",") &&
                          is_separator(settings, "key_separator", ":", ":"),
               is_spaced = is_separator(settings, "item_separator", ",", ", ") &&
                           is_separator(settings, "key_separator", ":", ": ");
    if ((!is_tight && !is_spaced) || gm_json_get(settings, "json_allowed_escapes")) {
        gm_refuse_at(in, offset, true,
                     "x-guidance can set neither escapes nor separators other than \", \" with \": \"");
        return NULL;
    }
    if (is_tight && !gm_json_get(settings, "whitespace_pattern") &&
        !(flexible && flexible->type == GM_JSON_FALSE))
        return NULL;
    gm_compile_options *options = gm_duplicate(in->context, &in->context->options, 1, sizeof *options);
    options->whitespace = is_spaced ? GM_WHITESPACE_SPACED : GM_WHITESPACE_COMPACT;
    return options;
}

const gm_expression *gm_lark_read_schema(gm_lark *lark) {
    const size_t start = lark->in.at;
    const gm_root root = {gm_lark_read_json(lark), NULL};
    return gm_ir_json(
        lark->in.ir,
        (gm_json_value){.roots = &root,
                        .root_count = 1,
                        .options = spelling_of(&lark->in, start, gm_json_get(root.schema, "x-guidance"))});
}

typedef GM_VECTOR(gm_text) chunks;

/* A word is a run of letters and digits, of white space, or of anything else. */
static chunks split(gm_context *context, gm_text text, bool into_words) {
    chunks found = {0};
    int last = -1;
    for (size_t used = 0; used < text.length;) {
        uint32_t code = 0;
        const size_t width = gm_utf8_decode(text.bytes + used, text.length - used, &code);
        const bool in_word = code == '_' || u_isUAlphabetic((UChar32)code) ||
                             (U_GET_GC_MASK((UChar32)code) & U_GC_N_MASK) != 0;
        const int kind = in_word ? 0 : 1 + (u_isUWhiteSpace((UChar32)code) != 0);
        if (!into_words || kind != last)
            GM_PUSH(context, found, (gm_text){text.bytes + used, 0});
        found.items[found.count - 1].length += width;
        used += width;
        last = kind;
    }
    return found;
}

const gm_lark_node *gm_lark_read_substrings(gm_lark *lark) {
    gm_context *context = lark->in.context;
    gm_lark_node *node = gm_lark_node_at(lark, GM_LARK_DFA, lark->in.at);
    const gm_json *object = gm_lark_read_json(lark), *given = object->count == 1 ? object->items : object;
    const bool words = gm_text_is(given->key, "substring_words");
    chunks found = {0};
    bool valid = given->type == GM_JSON_STRING && (words || gm_text_is(given->key, "substring_chars"));
    if (valid)
        found = split(context, given->text, words);
    else
        valid = given->type == GM_JSON_ARRAY && gm_text_is(given->key, "substring_chunks");
    for (uint32_t i = 0; valid && i < given->count; i++) {
        valid = given->items[i].type == GM_JSON_STRING;
        GM_PUSH(context, found, given->items[i].text);
    }
    if (!valid)
        GM_FAIL_AT(
            &lark->in, node->offset,
            "%%regex takes one of substring_words, substring_chars (each a string) and substring_chunks "
            "(a list of strings)");
    node->dfa = gm_runs_of_chunks(context, found.items, found.count);
    return node;
}
