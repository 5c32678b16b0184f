/* The formats in which a trigger, a string or a token, ends free text and opens what belongs to it. */
#include "front/tag/tag.h"

#include <string.h>

typedef struct triggered {
    gm_tag_reader *reader;
    bool by_token;
    uint32_t count;
    gm_texts texts, excluded_texts;       /* the triggers, where they are strings */
    gm_token_ids tokens, excluded_tokens; /* and where they are tokens */
    gm_expressions *options;              /* what may follow each trigger */
    bool starts_with_tag, repeats;
} triggered;

/* Nodes. That of a trigger lies just after it. */
enum { TEXT = GM_GRAPH_FIRST_FREE, FIRST_TRIGGER };

static const gm_expression *one_token(gm_ir *ir, int32_t token) {
    return gm_ir_tokens(ir, &token, 1, false);
}

static const gm_expression *choice_of(gm_ir *ir, gm_expressions options) {
    return gm_ir_choice(ir, options.items, options.count);
}

static gm_dispatch dispatch_of(const triggered *self, const gm_expression *const *tags) {
    return (gm_dispatch){.triggers = self->texts.items,
                         .tags = tags,
                         .trigger_count = self->count,
                         .excludes = self->excluded_texts.items,
                         .exclude_count = self->excluded_texts.count};
}

/* Free text that ends with the trigger of this number, or with none where it is `count`. */
static const gm_expression *text_up_to(const triggered *self, uint32_t trigger) {
    gm_ir *ir = self->reader->ir;
    const gm_expression **tags = GM_NEW(ir->context, const gm_expression *, self->count);
    for (uint32_t i = 0; i < self->count; i++)
        tags[i] = (i == trigger ? gm_ir_sequence : gm_ir_choice)(ir, NULL, 0);
    gm_dispatch dispatch = dispatch_of(self, tags);
    dispatch.required = trigger < self->count;
    return gm_ir_dispatch(ir, dispatch);
}

static void add_free_part(const triggered *self, gm_graph_arcs *arcs) {
    gm_ir *ir = self->reader->ir;
    gm_token_ids others = self->excluded_tokens;
    for (uint32_t i = 0; i < self->texts.count; i++)
        GM_PUSH(ir->context, *arcs, (gm_graph_arc){TEXT, FIRST_TRIGGER + i, text_up_to(self, i)});
    for (uint32_t i = 0; i < self->tokens.count; i++) {
        GM_PUSH(ir->context, *arcs,
                (gm_graph_arc){TEXT, FIRST_TRIGGER + i, one_token(ir, self->tokens.items[i])});
        GM_PUSH(ir->context, others, self->tokens.items[i]);
    }
    if (self->by_token)
        GM_PUSH(ir->context, *arcs,
                (gm_graph_arc){TEXT, TEXT, gm_ir_tokens(ir, others.items, others.count, true)});
    GM_PUSH(ir->context, *arcs,
            (gm_graph_arc){TEXT, GM_GRAPH_END, self->by_token ? NULL : text_up_to(self, self->count)});
}

/* A graph lets the first tag share its states with the later ones. */
static const gm_expression *build_graph(const triggered *self) {
    gm_ir *ir = self->reader->ir;
    gm_graph_arcs arcs = {0};
    for (uint32_t i = 0; i < self->count; i++) {
        const uint32_t node = FIRST_TRIGGER + i;
        GM_PUSH(ir->context, arcs,
                (gm_graph_arc){node, self->repeats ? TEXT : GM_GRAPH_END, choice_of(ir, self->options[i])});
        if (self->starts_with_tag)
            GM_PUSH(ir->context, arcs,
                    (gm_graph_arc){GM_GRAPH_START, node,
                                   self->by_token ? one_token(ir, self->tokens.items[i])
                                                  : gm_ir_literal(ir, self->texts.items[i])});
    }
    if (!self->starts_with_tag)
        GM_PUSH(ir->context, arcs, (gm_graph_arc){GM_GRAPH_START, TEXT, NULL});
    if (!self->starts_with_tag || self->repeats)
        add_free_part(self, &arcs);
    return gm_ir_graph(ir, arcs.items, arcs.count);
}

static const gm_expression *build(const triggered *self) {
    enum { FEW_TRIGGERS = 4 }; /* the graph has a copy of the free text for each */
    gm_ir *ir = self->reader->ir;
    if (self->by_token || (self->starts_with_tag && (self->count <= FEW_TRIGGERS || !self->repeats)))
        return build_graph(self);
    const gm_expression **tags = GM_NEW(ir->context, const gm_expression *, self->count);
    for (uint32_t i = 0; i < self->count; i++)
        tags[i] = choice_of(ir, self->options[i]);
    gm_dispatch dispatch = dispatch_of(self, tags);
    dispatch.repeats = self->repeats;
    if (!self->starts_with_tag)
        return gm_ir_dispatch(ir, dispatch);
    triggered first = *self;
    first.repeats = false;
    return GM_SEQUENCE(ir, build_graph(&first), gm_ir_dispatch(ir, dispatch));
}

/* ---- Tags, each of which begins with one of the triggers ---- */

static uint32_t trigger_of(const triggered *self, const gm_json *begin) {
    gm_context *context = self->reader->context;
    if (begin->type != (self->by_token ? GM_JSON_OBJECT : GM_JSON_STRING))
        gm_fail(context, GM_ERROR_SCHEMA, begin, "this must be %s, as the triggers are",
                self->by_token ? "a token format" : "a string");
    const int32_t token =
        self->by_token ? gm_tag_token(self->reader, gm_tag_required(context, begin, "token")) : 0;
    uint32_t found = GM_ABSENT;
    gm_spend(context, self->count * (1 + begin->text.length / 64));
    for (uint32_t i = 0; i < self->count; i++) {
        if (self->by_token
                ? self->tokens.items[i] != token
                : self->texts.items[i].length > begin->text.length ||
                      memcmp(self->texts.items[i].bytes, begin->text.bytes, self->texts.items[i].length) != 0)
            continue;
        if (found != GM_ABSENT)
            gm_fail(context, GM_ERROR_SCHEMA, begin, "this starts with more than one of the triggers");
        found = i;
    }
    if (found == GM_ABSENT)
        gm_fail(context, GM_ERROR_SCHEMA, begin, "this starts with none of the triggers");
    return found;
}

static const gm_expression *read_tags(triggered *self, const gm_json *format) {
    gm_context *context = self->reader->context;
    gm_ir *ir = self->reader->ir;
    const bool is_older = gm_tag_member(format, "structures") && !gm_tag_member(format, "tags");
    const gm_json *tags = gm_tag_typed(context, format, is_older ? "structures" : "tags", GM_JSON_ARRAY);
    self->options = GM_NEW(context, gm_expressions, self->count);
    for (uint32_t i = 0; i < tags->count; i++) {
        gm_tag tag = gm_read_tag(self->reader, &tags->items[i]);
        const uint32_t trigger = trigger_of(self, tag.begin);
        if (!self->by_token) {
            const size_t used = self->texts.items[trigger].length;
            const gm_text left = {tag.begin->text.bytes + used, tag.begin->text.length - used};
            tag.rest = GM_SEQUENCE(ir, gm_ir_literal(ir, left), tag.rest);
        }
        GM_PUSH(context, self->options[trigger], tag.rest);
    }
    self->starts_with_tag = gm_tag_flag(context, format, "at_least_one", false);
    self->repeats = !gm_tag_flag(context, format, "stop_after_first", false);
    return build(self);
}

const gm_expression *gm_read_triggered_tags(gm_tag_reader *reader, const gm_json *format) {
    gm_tag_required(reader->context, format, "triggers");
    triggered self = {reader, .texts = gm_tag_markers(reader->context, format, "triggers")};
    self.count = self.texts.count;
    self.excluded_texts = gm_excluded_texts(reader, format);
    return read_tags(&self, format);
}

const gm_expression *gm_read_token_triggered_tags(gm_tag_reader *reader, const gm_json *format) {
    gm_tag_required(reader->context, format, "trigger_tokens");
    triggered self = {reader, .by_token = true, .tokens = gm_tag_tokens(reader, format, "trigger_tokens")};
    self.count = self.tokens.count;
    self.excluded_tokens = gm_excluded_tokens(reader, format);
    return read_tags(&self, format);
}

/* ---- Rules, each a trigger and a format. Those with equal triggers are alternatives. ---- */

static const gm_expression *read_rules(triggered *self, const gm_json *format) {
    gm_context *context = self->reader->context;
    const gm_json *rules = gm_tag_typed(context, format, "rules", GM_JSON_ARRAY);
    gm_interner known = {0};
    self->options = GM_NEW(context, gm_expressions, rules->count);
    for (uint32_t i = 0; i < rules->count; i++) {
        const gm_json *rule = &rules->items[i];
        if (rule->type != GM_JSON_ARRAY || rule->count != 2)
            gm_fail(context, GM_ERROR_SCHEMA, rule, "a rule must be an array of a trigger and a format");
        const int32_t token = self->by_token ? gm_tag_token(self->reader, rule->items) : 0;
        const gm_text key = self->by_token ? (gm_text){(const char *)&token, sizeof token}
                                           : gm_tag_expect(context, rule->items, GM_JSON_STRING)->text;
        if (key.length == 0)
            gm_fail(context, GM_ERROR_SCHEMA, rule->items, "this must not be empty");
        bool added = false;
        const uint32_t trigger = gm_intern(context, &known, key.bytes, key.length, &added);
        if (added && self->by_token)
            GM_PUSH(context, self->tokens, token);
        else if (added)
            GM_PUSH(context, self->texts, key);
        GM_PUSH(context, self->options[trigger], gm_read_tag_format(self->reader, &rule->items[1]));
    }
    self->count = known.entries.count;
    self->repeats = gm_tag_flag(context, format, "loop", true);
    return build(self);
}

const gm_expression *gm_read_dispatch(gm_tag_reader *reader, const gm_json *format) {
    triggered self = {reader, .excluded_texts = gm_tag_markers(reader->context, format, "excludes")};
    return read_rules(&self, format);
}

const gm_expression *gm_read_token_dispatch(gm_tag_reader *reader, const gm_json *format) {
    triggered self = {reader, .by_token = true,
                      .excluded_tokens = gm_tag_tokens(reader, format, "exclude_tokens")};
    return read_rules(&self, format);
}
