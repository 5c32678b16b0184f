/* The macros of XGrammar's EBNF. Each reader starts after the ( and stops before the ). */
#include "front/gbnf/gbnf.h"
#include "front/texts.h"
#include "json/writer.h"

typedef GM_VECTOR(gm_text) texts;
typedef GM_VECTOR(int32_t) tokens;

/* Steps over the comma after an item, and says whether another follows. */
static bool has_more(gm_gbnf *p, bool is_first) {
    const bool parted = is_first || gm_gbnf_take(p, ",");
    gm_gbnf_skip_space(&p->in);
    return parted && gm_peek(&p->in, 0) != ')';
}

static bool take_key(gm_gbnf *p, const char *key) {
    if (!gm_gbnf_take(p, key))
        return false;
    gm_gbnf_expect(p, "=");
    return true;
}

static bool read_flag(gm_gbnf *p) {
    const bool value = gm_gbnf_take(p, "true");
    if (!value && !gm_gbnf_take(p, "false"))
        gm_fail_expecting(&p->in, "true or false");
    return value;
}

static void read_strings(gm_gbnf *p, texts *out) {
    for (bool first = true; has_more(p, first); first = false)
        GM_PUSH(p->in.context, *out, gm_gbnf_read_string(p));
}

static void read_ids(gm_gbnf *p, tokens *out) {
    for (bool first = true; has_more(p, first); first = false)
        GM_PUSH(p->in.context, *out, (int32_t)gm_scan_number(&p->in));
}

static const gm_expression *read_substring(gm_gbnf *p) {
    texts chunks = {0};
    read_strings(p, &chunks);
    return gm_ir_dfa(p->in.ir, gm_runs_of_chunks(p->in.context, chunks.items, chunks.count), false);
}

static const gm_expression *token_set(gm_gbnf *p, bool negated) {
    tokens ids = {0};
    read_ids(p, &ids);
    if (ids.count == 0)
        gm_fail_expecting(&p->in, "a token's ID");
    return gm_ir_tokens(p->in.ir, ids.items, ids.count, negated);
}

static const gm_expression *read_token(gm_gbnf *p) {
    return token_set(p, false);
}

static const gm_expression *read_excluded_token(gm_gbnf *p) {
    return token_set(p, true);
}

/* Without `flags`, a dot takes any character. XGrammar folds only ASCII, and only \n ends its lines. Our
   flags u and a say so, but would also change \s. */
static const gm_expression *read_regex(gm_gbnf *p) {
    gm_scanner *in = &p->in;
    const size_t start = in->at;
    const gm_text pattern = gm_gbnf_read_string(p);
    gm_text flags = {"s", 1};
    bool in_json = false;
    while (has_more(p, false)) {
        if (take_key(p, "json_string"))
            in_json = read_flag(p);
        else if (take_key(p, "flags"))
            flags = gm_gbnf_read_string(p);
        else
            gm_fail_expecting(in, "flags or json_string");
    }
    if (strspn(flags.bytes, "isu") < flags.length)
        GM_FAIL_AT(in, start, "the flags of a Regex are i, s and u");
    gm_writer whole = {0};
    const bool has_spaces = strstr(pattern.bytes, "\\s") || strstr(pattern.bytes, "\\S");
    gm_write_literal(in->context, &whole,
                     gm_format(in->context, "(?%s%s%s-x)", has_spaces ? "" : "ua",
                               strchr(flags.bytes, 'i') ? "i" : "", strchr(flags.bytes, 's') ? "s" : ""));
    gm_write(in->context, &whole, pattern.bytes, pattern.length);
    const gm_dfa *dfa = gm_texts_of_pattern(in, start, gm_written(in->context, &whole));
    static const char UNESCAPED[] = "[^\\x00-\\x1F\"\\\\]*";
    if (in_json)
        dfa = gm_dfa_intersect(in->context, dfa,
                               gm_texts_of_pattern(in, start, (gm_text){UNESCAPED, sizeof UNESCAPED - 1}));
    return gm_ir_dfa(in->ir, dfa, false);
}

/* The arguments of either dispatch: its triggers and exclusions are all strings or all tokens. */
typedef struct tag_list {
    texts triggers, excludes;
    tokens trigger_ids, excluded_ids;
    gm_expressions tags;
    bool repeats;
} tag_list;

static tag_list read_tags(gm_gbnf *p, bool by_token) {
    gm_context *context = p->in.context;
    tag_list list = {.repeats = true};
    for (bool first = true; has_more(p, first); first = false) {
        if (take_key(p, "loop_after_dispatch")) {
            list.repeats = read_flag(p);
            continue;
        }
        const bool excludes = take_key(p, "excludes");
        gm_gbnf_expect(p, "(");
        if (excludes && by_token)
            read_ids(p, &list.excluded_ids);
        else if (excludes)
            read_strings(p, &list.excludes);
        else if (by_token)
            GM_PUSH(context, list.trigger_ids, (int32_t)gm_scan_number(&p->in));
        else
            GM_PUSH(context, list.triggers, gm_gbnf_read_string(p));
        if (!excludes) {
            gm_gbnf_expect(p, ",");
            GM_PUSH(context, list.tags, gm_ir_rule(p->in.ir, gm_gbnf_read_name(p)));
            gm_gbnf_take(p, ",");
        }
        gm_gbnf_expect(p, ")");
    }
    return list;
}

static const gm_expression *read_tag_dispatch(gm_gbnf *p) {
    const tag_list list = read_tags(p, false);
    return gm_ir_dispatch(p->in.ir, (gm_dispatch){.triggers = list.triggers.items,
                                                  .tags = list.tags.items,
                                                  .trigger_count = list.triggers.count,
                                                  .excludes = list.excludes.items,
                                                  .exclude_count = list.excludes.count,
                                                  .repeats = list.repeats && list.triggers.count > 0});
}

static const gm_expression *read_token_dispatch(gm_gbnf *p) {
    gm_ir *ir = p->in.ir;
    tag_list list = read_tags(p, true);
    for (uint32_t i = 0; i < list.tags.count; i++) {
        list.tags.items[i] =
            GM_SEQUENCE(ir, gm_ir_tokens(ir, &list.trigger_ids.items[i], 1, false), list.tags.items[i]);
        GM_PUSH(ir->context, list.excluded_ids, list.trigger_ids.items[i]);
    }
    const gm_expression *tag = gm_ir_choice(ir, list.tags.items, list.tags.count),
                        *other = gm_ir_tokens(ir, list.excluded_ids.items, list.excluded_ids.count, true);
    if (list.repeats)
        return gm_ir_repeat(ir, GM_CHOICE(ir, other, tag), 0, GM_UNBOUNDED);
    return GM_SEQUENCE(ir, gm_ir_repeat(ir, other, 0, GM_UNBOUNDED), gm_ir_repeat(ir, tag, 0, 1));
}

const gm_expression *gm_gbnf_read_macro(gm_gbnf *p) {
    static const struct {
        const char *name;
        const gm_expression *(*read)(gm_gbnf *p);
    } MACROS[] = {{"Regex", read_regex},
                  {"Substring", read_substring},
                  {"TagDispatch", read_tag_dispatch},
                  {"Token", read_token},
                  {"ExcludeToken", read_excluded_token},
                  {"TokenTagDispatch", read_token_dispatch}};
    const size_t start = p->in.at;
    const gm_text word = gm_gbnf_read_word(p);
    for (size_t i = 0; i < sizeof MACROS / sizeof *MACROS; i++) {
        if (gm_text_is(word, MACROS[i].name) &&
            gm_intern_find(&p->heads, word.bytes, word.length) == GM_ABSENT && gm_gbnf_take(p, "(")) {
            const gm_expression *made = MACROS[i].read(p);
            gm_gbnf_expect(p, ")");
            return made;
        }
    }
    p->in.at = start;
    return NULL;
}
