/* The parts of a grammar's text that GBNF and Lark write alike. */
#include "front/scanner.h"

#include "base/file.h"
#include "base/utf8.h"

void gm_scan_start(gm_scanner *in) {
    in->text = gm_input_text(in->context, in->text);
    gm_spend(in->context, in->text.length / 2);
    const size_t valid = gm_utf8_valid_length(in->text.bytes, in->text.length);
    if (valid < in->text.length)
        GM_FAIL_AT(in, valid, "the grammar is not UTF-8");
}

void gm_scan_grammar(const gm_scanner *in, gm_task *read, void *argument) {
    gm_context *context = in->context;
    const gm_status status = gm_attempt(context, read, argument);
    const gm_named_rule rule = in->ir->reading;
    in->ir->reading = (gm_named_rule){0};
    if (status == GM_OK)
        return;
    if (!strstr(context->error.message, "(line ")) /* or it names a rule already */
        gm_blame_limit(
            context, &rule,
            "which grows too large; lower its counts, or use fewer templates, parameters and options");
    gm_fail_within(context, in->field);
}

void gm_fail_expecting(const gm_scanner *in, const char *expected) {
    if (gm_ends_line(gm_peek(in, 0)))
        GM_FAIL_AT(in, in->at, "expected %s before the end of the line", expected);
    uint32_t code = 0;
    gm_utf8_decode(in->text.bytes + in->at, in->text.length - in->at, &code);
    if (code > ' ' && code < 0x7F)
        GM_FAIL_AT(in, in->at, "expected %s, not '%c'", expected, (char)code);
    GM_FAIL_AT(in, in->at, "expected %s, not U+%04X", expected, code);
}

typedef struct refusal {
    const gm_scanner *in;
    size_t offset;
    const char *reason;
} refusal;

static void place_refusal(gm_context *context, void *argument) {
    const refusal *job = argument;
    gm_spend(context, job->offset / 4);
    GM_FAIL_AT(job->in, job->offset, "%s", job->reason);
}

void gm_refuse_at(const gm_scanner *in, size_t offset, bool may_skip, const char *reason) {
    gm_context *context = in->context;
    if (gm_attempt(context, place_refusal, &(refusal){in, offset, reason}) != GM_ERROR_SYNTAX)
        gm_fail_again(context);
    context->error.status = GM_ERROR_UNSUPPORTED;
    if (!may_skip || !context->options.lenient)
        gm_fail_again(context);
    gm_warn(context, GM_WARNING_SKIPPED, in->field, "not enforced: %s", context->error.message);
}

const char *gm_shown_name(gm_context *context, gm_text name) {
    const size_t length = name.length < GM_LONGEST_NAME_SHOWN ? name.length : GM_LONGEST_NAME_SHOWN;
    return gm_format(context, "%.*s", (int)gm_utf8_valid_length(name.bytes, length), name.bytes);
}

uint32_t gm_scan_character(gm_scanner *in) {
    gm_spend(in->context, 2);
    in->at += gm_comes_next(in, "\r\n");
    uint32_t code = 0;
    in->at += gm_utf8_decode(in->text.bytes + in->at, in->text.length - in->at, &code);
    return code;
}

uint32_t gm_scan_hex_escape(gm_scanner *in) {
    const size_t start = in->at - 1;
    const int letter = gm_peek(in, 0), digits = letter == 'x' ? 2 : letter == 'u' ? 4 : 8;
    uint32_t code = 0;
    for (int i = 1; i <= digits; i++) {
        const unsigned digit = gm_hex_digit(gm_peek(in, (size_t)i));
        if (digit >= 16)
            GM_FAIL_AT(in, start, "\\%c needs %d hexadecimal digits", letter, digits);
        code = code << 4 | digit;
    }
    if (code > GM_LAST_CODE_POINT)
        GM_FAIL_AT(in, start, "the escape is past U+10FFFF, the last character");
    in->at += 1 + (size_t)digits;
    return code;
}

uint32_t gm_scan_number(gm_scanner *in) {
    if (!gm_is_decimal(gm_peek(in, 0)))
        gm_fail_expecting(in, "a number");
    uint32_t number = 0;
    for (; gm_is_decimal(gm_peek(in, 0)); in->at++)
        number = number < INT32_MAX / 10 ? number * 10 + (uint32_t)(gm_peek(in, 0) - '0') : INT32_MAX;
    return number;
}

uint32_t gm_scan_count(gm_scanner *in, const gm_named_rule *rule) {
    if (!gm_is_decimal(gm_peek(in, 0)))
        gm_fail_expecting(in, "a count");
    const size_t most = in->context->options.max_states;
    const uint32_t count = gm_scan_number(in);
    if (count > most || count == INT32_MAX)
        gm_fail(in->context, GM_ERROR_LIMIT, NULL, "too large: a count in %s exceeds max_states (%zu)",
                gm_rule_place(in->context, rule), most);
    return count;
}

static _Noreturn void fail_missing_token(const gm_scanner *in, const gm_named_rule *rule, gm_text written) {
    gm_fail(in->context, GM_ERROR_VOCABULARY, NULL, "%s names %s, which is no token of the vocabulary",
            gm_rule_place(in->context, rule), gm_shown_name(in->context, written));
}

/* After the <[ */
static const gm_expression *scan_token_list(gm_scanner *in, const gm_named_rule *rule, gm_text written,
                                            bool negated) {
    GM_VECTOR(int32_t) tokens = {0};
    const bool all = gm_skip(in, "*");
    negated ^= all || gm_skip(in, "^");
    for (bool more = !all; more; more = gm_skip(in, ",")) {
        const uint32_t low = gm_scan_number(in), high = gm_skip(in, "-") ? gm_scan_number(in) : low;
        if (low > high)
            GM_FAIL_AT(in, in->at - 1, "the range of tokens runs backwards");
        if (in->ir->vocab && high >= gm_vocab_size(in->ir->vocab))
            fail_missing_token(in, rule, written);
        for (uint32_t token = low; in->ir->vocab && token <= high; token++)
            GM_PUSH(in->context, tokens, (int32_t)token);
        gm_spend(in->context, tokens.count / 4);
    }
    if (!gm_skip(in, "]>"))
        gm_fail_expecting(in, "']>'");
    return gm_ir_tokens(in->ir, tokens.items, tokens.count, negated);
}

const gm_expression *gm_scan_token(gm_scanner *in, const gm_named_rule *rule, bool negated) {
    gm_text written = {in->text.bytes + in->at, 1};
    for (; gm_peek(in, written.length - 1) != '>'; written.length++)
        if (gm_ends_line(gm_peek(in, written.length)))
            GM_FAIL_AT(in, in->at, "this < is never closed");
    if (gm_is_one_of(gm_peek(in, 2), "0123456789^*") && gm_skip(in, "<["))
        return scan_token_list(in, rule, written, negated);
    in->at += written.length;
    const gm_vocab *vocab = in->ir->vocab;
    if (!vocab) /* where only text is judged, a token shows as its name */
        return negated ? gm_ir_tokens(in->ir, NULL, 0, true) : gm_ir_literal(in->ir, written);
    const int32_t token = gm_vocab_find_token(vocab, written.bytes, written.length);
    gm_spend(in->context, token < 0 || gm_vocab_token(vocab, token, NULL) ? gm_vocab_size(vocab) / 8 : 0);
    if (token < 0)
        fail_missing_token(in, rule, written);
    return gm_ir_tokens(in->ir, &token, 1, negated);
}

void gm_check_nesting(const gm_scanner *in, const gm_named_rule *rule, size_t nesting) {
    const size_t most = in->context->options.max_input_nesting;
    if (nesting > most)
        gm_fail(in->context, GM_ERROR_LIMIT, NULL, "too deep: %s nests more than max_input_nesting (%zu)",
                gm_rule_place(in->context, rule), most);
}
