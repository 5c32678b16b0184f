/* Walks the token trie with a probe. A token comes out allowed, refused or unsure. */
#include "table/survey.h"

#include "table/doubt.h"

enum {
    SMALL_SUBTREE = 3,      /* tokens; quicker walked than judged */
    MOST_COMPARED = 1 << 14 /* trie nodes; past this, a row stands alone rather than mend a chained one */
};

static inline void allow(gm_survey *survey, uint32_t first, uint32_t end, uint64_t limit) {
    gm_context *context = survey->analysis->context;
    if (survey->indent != 0) {
        GM_RESERVE(context, survey->after_space, survey->after_space.count + (end - first));
        for (uint32_t rank = first; rank < end; rank++)
            survey->after_space.items[survey->after_space.count++] =
                gm_item_token(survey->items[rank]) | survey->indent << GM_TOKEN_BITS;
        return;
    }
    const gm_found_run run = {survey->items + first, end - first,
                              limit < GM_UNBOUNDED ? (uint32_t)limit : GM_UNBOUNDED};
    gm_found_run *last = survey->runs.count ? &survey->runs.items[survey->runs.count - 1] : NULL;
    if (survey->runs.count != 0 && last->items + last->count == run.items && last->limit == run.limit)
        last->count += run.count;
    else
        GM_PUSH(context, survey->runs, run);
}

static inline void allow_own(gm_survey *survey, const gm_trie_node *node, const gm_probe *at) {
    if (!node->has_tokens)
        return;
    note_costs(survey, at, gm_facts_of(survey->analysis, at->state)->cost, at->height);
    allow(survey, node->first, own_end(survey, node), (uint64_t)at->most + at->characters);
}

/* Allows all the tokens under a node at once, if the state's stretch takes them under one limit. */
static bool allow_subtree(gm_survey *survey, const gm_trie_node *node, const gm_probe *at) {
    const gm_stretch *stretch = gm_stretch_of(survey->analysis, at->state);
    if ((node->below & ~stretch->classes) || node->height > stretch->length || node->ragged)
        return false;
    uint64_t limit = GM_UNBOUNDED;
    if (stretch->counts && stretch->limit != GM_UNBOUNDED && !at->absolute) {
        if (stretch->limit <= at->counter || at->most < stretch->limit - at->counter - 1)
            return false;
        limit = (uint64_t)stretch->limit - at->counter + at->characters;
    } else if (at->most != GM_UNBOUNDED ||
               (stretch->counts && (uint32_t)at->counter + node->height > stretch->limit)) {
        return false;
    }
    note_costs(survey, at, stretch->cost, at->height);
    note_costs(survey, at, 0, at->pushes + stretch->height);
    allow(survey, own_end(survey, node), node->end, limit);
    return true;
}

/* Within text, guards skip ahead so that many tokens share one. Elsewhere they stay at the row's own state,
   so that many rows share them. */
static const gm_probe *next_anchor(const gm_survey *survey, const gm_probe *anchor, const gm_probe *from,
                                   const gm_probe *at) {
    if (anchor != from || at->acted || at->hash_start != at->depth ||
        (state_at(survey, survey->state)->flags & GM_STATE_HASHED))
        return anchor;
    const bool within = !survey->indented && gm_facts_of(survey->analysis, from->state)->wide;
    const bool entering = at->absolute && at->most == GM_UNBOUNDED &&
                          state_at(survey, at->state)->otherwise == GM_DEAD &&
                          gm_facts_of(survey->analysis, at->state)->wide;
    return within || entering ? at : anchor;
}

static void visit(gm_survey *survey, uint32_t number, const gm_probe *from, const gm_probe *anchor);

/* The tokens under a node that an open state has reached. Only a subtree with a quote, a backslash or broken
   UTF-8 needs the probe. */
static void visit_open(gm_survey *survey, const gm_trie_node *node, const gm_probe *at,
                       const gm_probe *anchor) {
    const gm_vocab_index *index = survey->analysis->index;
    for (uint32_t number = node->first_child; number < node->first_child + node->child_count; number++) {
        const gm_trie_node *child = &index->nodes[number];
        const gm_classes own = 1ULL << child->class_index;
        const gm_classes others = (own | child->below) & ~index->text_classes;
        if (own & index->control_classes)
            continue;
        if (others == 0) {
            allow(survey, child->first, child->end, GM_UNBOUNDED);
        } else if (others & ~index->control_classes) {
            visit(survey, number, at, anchor);
        } else {
            if (child->has_tokens)
                allow(survey, child->first, own_end(survey, child), GM_UNBOUNDED);
            visit_open(survey, child, NULL, NULL);
        }
    }
}

/* Takes the byte that leads to node `number`, and goes on through its subtree. */
static void visit(gm_survey *survey, uint32_t number, const gm_probe *from, const gm_probe *anchor) {
    gm_analysis *analysis = survey->analysis;
    const gm_trie_node *node = node_at(survey, number);
    const uint8_t byte = analysis->index->labels[number];
    if (--survey->allowance < 0)
        return;
    survey->path[from->depth] = byte;
    gm_probe at = *from;
    const gm_fate fate = gm_probe_step(analysis, &at, byte);
    if (fate == GM_FATE_UNSURE)
        gm_doubt(survey, number, at.depth, gm_outlook_step(analysis, from->state, byte), anchor);
    if (fate != GM_FATE_ALIVE)
        return;
    allow_own(survey, node, &at);
    if (node->child_count == 0)
        return;
    const gm_facts *facts = gm_facts_of(analysis, at.state);
    if (facts->wide && node->end - node->first > SMALL_SUBTREE && allow_subtree(survey, node, &at))
        return;
    anchor = next_anchor(survey, anchor, from, &at);
    const gm_openness *open = gm_has_byte(&facts->live, 0xC2) ? gm_openness_of(analysis, at.state) : NULL;
    if (open && at.most == GM_UNBOUNDED && !node->ragged) {
        note_costs(survey, &at, open->cost, at.height);
        note_costs(survey, &at, 0, at.pushes + open->height);
        visit_open(survey, node, &at, anchor);
        return;
    }
    GM_EACH_CHILD(child, analysis->index, node, &facts->live)
        visit(survey, child, &at, anchor);
}

/* As `visit`, where the bytes so far fit a bulk: looks only for the tokens that leave it. */
static void skim(gm_survey *survey, uint32_t number, const gm_probe *from, const gm_probe *anchor,
                 const gm_stretch *bulk) {
    gm_analysis *analysis = survey->analysis;
    const gm_trie_node *node = node_at(survey, number);
    const uint8_t byte = analysis->index->labels[number];
    const uint32_t characters = from->characters + !gm_is_continuation(byte);
    if (from->depth != 0 && (!(bulk->classes >> node->class_index & 1) || characters > bulk->length)) {
        visit(survey, number, from, anchor);
        return;
    }
    if ((!(node->below & bulk->exits) && (bulk->ends || characters + node->height <= bulk->length)) ||
        --survey->allowance < 0)
        return;
    survey->path[from->depth] = byte;
    gm_probe at = *from;
    if (gm_probe_step(analysis, &at, byte) != GM_FATE_ALIVE)
        return;
    anchor = next_anchor(survey, anchor, from, &at);
    GM_EACH_CHILD(child, analysis->index, node, &gm_facts_of(analysis, at.state)->live)
        skim(survey, child, &at, anchor, bulk);
}

static void compare(gm_survey *survey, uint32_t number, const gm_probe *from, const gm_probe *shadow_from,
                    const gm_probe *anchor);

static void compare_children(gm_survey *survey, const gm_trie_node *node, const gm_probe *at,
                             const gm_probe *shadow, const gm_probe *anchor) {
    gm_analysis *analysis = survey->analysis;
    gm_byte_set bytes = gm_own_bytes(analysis, at->state);
    gm_probe fallen = *at;
    if (gm_probe_follow(analysis, &fallen, state_at(survey, at->state)->otherwise) != GM_FATE_ALIVE ||
        !gm_probes_agree(&fallen, shadow)) {
        bytes = gm_facts_of(analysis, at->state)->live;
        gm_join_bytes(&bytes, &gm_facts_of(analysis, shadow->state)->live);
    }
    GM_EACH_CHILD(child, analysis->index, node, &bytes)
        compare(survey, child, at, shadow, anchor);
}

/* As `visit`, where the chained row also speaks for these tokens: it follows `shadow`. Tokens on which the
   two come to agree are left to it, and those that it may wrongly allow are checked. */
static void compare(gm_survey *survey, uint32_t number, const gm_probe *from, const gm_probe *shadow_from,
                    const gm_probe *anchor) {
    gm_analysis *analysis = survey->analysis;
    const gm_trie_node *node = node_at(survey, number);
    const uint8_t byte = analysis->index->labels[number];
    __builtin_prefetch(node); /* a key's nodes are seldom in the cache, and the two steps hide the wait */
    gm_probe at = *from;
    gm_probe shadow = *shadow_from;
    const gm_fate shadow_fate = gm_probe_step(analysis, &shadow, byte);
    if (shadow_fate == GM_FATE_DEAD) {
        visit(survey, number, from, anchor);
        return;
    }
    if ((survey->allowance -= 2) < 0)
        return;
    survey->path[from->depth] = byte;
    if (gm_probe_step(analysis, &at, byte) != GM_FATE_ALIVE || shadow_fate != GM_FATE_ALIVE) {
        const gm_outlook either = gm_outlook_join(analysis, gm_outlook_step(analysis, from->state, byte),
                                                  gm_outlook_step(analysis, shadow_from->state, byte));
        gm_doubt(survey, number, at.depth, either, NULL);
    } else if (!gm_probes_agree(&at, &shadow)) {
        if (at.most == GM_UNBOUNDED)
            allow_own(survey, node, &at);
        else
            gm_doubt_own(survey, node, at.depth, NULL);
        if (node->child_count != 0)
            compare_children(survey, node, &at, &shadow, anchor);
    }
}

/* The tokens that start with `indent` and go on with one of `bytes`. */
static void survey_from(gm_survey *survey, gm_indent indent, const gm_byte_set *bytes,
                        const gm_byte_set *chained) {
    gm_analysis *analysis = survey->analysis;
    const gm_probe start = {.state = survey->state, .most = GM_UNBOUNDED};
    survey->indent = indent.length;
    GM_EACH_CHILD(child, analysis->index, node_at(survey, indent.node), bytes) {
        const uint8_t byte = analysis->index->labels[child];
        const bool overlaps = gm_has_byte(chained, byte);
        gm_probe shadow = start;
        if ((indent.length != 0 && (overlaps || gm_horizon_of_byte(survey, survey->state, byte) != 0)) ||
            (overlaps && gm_probe_follow(analysis, &shadow, state_at(survey, survey->state)->otherwise) !=
                             GM_FATE_ALIVE)) {
            gm_outlook outlook = gm_outlook_step(analysis, survey->state, byte);
            if (overlaps) {
                const gm_outlook other = gm_outlook_of(analysis, state_at(survey, survey->state)->otherwise);
                outlook = gm_outlook_join(analysis, outlook, gm_outlook_step(analysis, other, byte));
            }
            gm_doubt(survey, child, 1, outlook, NULL);
        } else if (overlaps) {
            compare(survey, child, &start, &shadow, &start);
        } else if (gm_has_byte(&survey->bulks.first, byte)) {
            const gm_stretch *bulk = &survey->bulks.stretches[byte];
            note_costs(survey, &start, bulk->cost, bulk->height);
            skim(survey, child, &start, &start, bulk);
        } else {
            visit(survey, child, &start, &start);
        }
    }
}

/* Where all plain text leads to one state and stays there, the shared bitmap holds it, and other tokens that
   start as text need their tails walked alone. */
static bool survey_text(gm_survey *survey) {
    gm_analysis *analysis = survey->analysis;
    const gm_vocab_index *index = analysis->index;
    const gm_facts *facts = gm_facts_of(analysis, survey->state);
    if (!facts->wide || !gm_has_byte(&facts->live, 0xC2))
        return false;
    const gm_stretch *stretch = gm_stretch_of(analysis, survey->state);
    if ((index->text_classes & ~stretch->classes) || stretch->target == GM_DEAD)
        return false;
    const uint32_t limit = stretch->counts ? stretch->limit : GM_UNBOUNDED;
    const gm_probe after_text = {.state = stretch->target,
                                 .most = limit,
                                 .absolute = !stretch->counts,
                                 .height = (uint8_t)stretch->height};
    const bool hashed =
        (state_at(survey, survey->state)->flags | state_at(survey, stretch->target)->flags) & GM_STATE_HASHED;
    survey->text = (gm_part){GM_PART_SHARED, GM_MEASURE_COUNTER, 'a', 0, limit, GM_BITMAP_TEXT, 1};
    note_costs(survey, &after_text, stretch->cost, stretch->height);
    survey->items = index->tailed;
    survey->in_tails = true;
    GM_EACH_CHILD(child, index, node_at(survey, index->tail_root),
                  &gm_facts_of(analysis, stretch->target)->live)
        visit(survey, child, &after_text, hashed ? NULL : &after_text);
    survey->in_tails = false;
    return true;
}

static void forget_findings(gm_survey *survey) {
    survey->spaces = false;
    survey->text.count = survey->growth = survey->height = survey->indent = 0;
    survey->runs.count = survey->after_space.count = survey->checked.count = 0;
    survey->guards.count = survey->guarded.count = survey->bulks.count = 0;
    survey->bulks.first = (gm_byte_set){{0}};
}

/* The tokens that start with one of `first`, or with whitespace and one of `unspaced`. */
static void survey_bytes(gm_survey *survey, const gm_byte_set *first, const gm_byte_set *unspaced,
                         const gm_byte_set *chained) {
    const gm_vocab_index *index = survey->analysis->index;
    survey->items = index->tokens.sorted;
    survey_from(survey, (gm_indent){0, 0}, first, chained);
    for (uint32_t i = 0; survey->indented && i < index->indent_count; i++)
        survey_from(survey, index->indents[i], unspaced, chained);
}

static void survey_tokens(gm_survey *survey) {
    gm_analysis *analysis = survey->analysis;
    const gm_vocab_index *index = analysis->index;
    forget_findings(survey);
    survey->spaces = state_at(survey, survey->state)->flags & GM_STATE_SPACE;

    gm_byte_set own =
        survey->chains ? gm_own_bytes(analysis, survey->state) : gm_facts_of(analysis, survey->state)->live;
    const gm_byte_set chained =
        survey->chains ? gm_chained_bytes(analysis, survey->state) : (gm_byte_set){{0}};
    own = gm_select_bytes(own, &survey->branched, false);
    const gm_byte_set unspaced = gm_select_bytes(own, &GM_SPACE_BYTES, false);
    gm_byte_set first = survey->spaces ? unspaced : own;
    if (survey->spaces)
        survey->growth = gm_facts_of(analysis, survey->state)->cost;
    else if (!gm_bytes_meet(&own, &chained) && survey_text(survey))
        first = gm_select_bytes(own, &index->tail_starts, true);
    else if (gm_facts_of(analysis, survey->state)->wide && !survey->chains && !survey->indented &&
             gm_next_byte(&survey->branched, 0) == 256)
        gm_find_bulks(analysis, survey->state, &survey->bulks);
    survey_bytes(survey, &first, &unspaced, &chained);
}

bool gm_survey_branch(gm_survey *survey) {
    forget_findings(survey);
    survey_bytes(survey, &survey->branched, &survey->branched, &(gm_byte_set){{0}});
    return survey->allowance >= 0;
}

bool gm_survey_state(gm_survey *survey) {
    if (survey->chains) {
        const int64_t held_back = survey->allowance > MOST_COMPARED ? survey->allowance - MOST_COMPARED : 0;
        survey->allowance -= held_back;
        survey_tokens(survey);
        const bool done = survey->allowance >= 0;
        survey->allowance += held_back;
        if (done)
            return true;
        survey->chains = false;
    }
    survey_tokens(survey);
    return survey->allowance >= 0;
}
