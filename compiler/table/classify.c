/* Finds what each token does from one state, by walking the token trie with a probe. A token is allowed (up
 * to some value of the counter), refused, or dependent: its fate hangs on the stack, and dependent.c files
 * it.
 *
 * `visit` is the plain walk. The rest is there to visit little of the trie:
 *   allow_subtree, visit_open  take a subtree whole where a stretch, or an open state, allows all its
 * characters classify_text, skim        leave most tokens to a bitmap, and look only for those that leave it
 *   compare                    leaves to the next row in the chain what that row already gets right
 *
 * An anchor is the last point of a walk that is known exactly, so that a guard can start from there. */
#include "table/classify.h"

#include "table/dependent.h"

enum {
    SMALL_SUBTREE = 3,      /* tokens; quicker walked than judged */
    MOST_COMPARED = 1 << 14 /* trie nodes; past this, a row stands alone rather than mend a chained one */
};

/* The tokens from rank `first` up to `end` are allowed where counter + characters <= limit. */
static inline void allow(gm_classifier *classifier, uint32_t first, uint32_t end, uint64_t limit,
                         bool alike) {
    gm_context *context = classifier->analysis->context;
    if (classifier->indent != 0) {
        GM_RESERVE(context, classifier->after_space, classifier->after_space.count + (end - first));
        for (uint32_t rank = first; rank < end; rank++)
            classifier->after_space.items[classifier->after_space.count++] =
                gm_item_token(classifier->items[rank]) | classifier->indent << GM_TOKEN_BITS;
        return;
    }
    const gm_found_run run = {classifier->items + first, (end - first) & INT32_MAX, alike,
                              limit < GM_UNBOUNDED ? (uint32_t)limit : GM_UNBOUNDED};
    gm_found_run *last = classifier->runs.count ? &classifier->runs.items[classifier->runs.count - 1] : NULL;
    if (classifier->runs.count != 0 && gm_run_goes_on(last, &run))
        last->count += run.count;
    else
        GM_PUSH(context, classifier->runs, run);
}

/* Whether text from `at` to a peer of `state` ends as the example does, if each character `counts` or not. */
static bool is_alike(const gm_classifier *classifier, const gm_probe *at, uint32_t state, bool counts) {
    const gm_probe *example = &classifier->example;
    return classifier->likeness != 0 && classifier->indent == 0 &&
           counts == ((classifier->likeness & GM_ALIKE_COUNTS) != 0) && at->site == example->site &&
           at->changes == 0 && (at->hash_start == 0) == (example->hash_start == 0) &&
           (!counts || (at->absolute == example->absolute &&
                        at->counter + example->characters == example->counter + at->characters)) &&
           gm_are_peers(classifier->analysis, state, example->state);
}

/* The example is the first token to end where more text costs the same, such as in a string's body. */
static void try_as_example(gm_classifier *classifier, const gm_probe *at) {
    gm_analysis *analysis = classifier->analysis;
    const gm_stretch *stretch = gm_stretch_of(analysis, at->state);
    const uint32_t hashing = state_at(classifier, classifier->state)->flags & GM_STATE_HASHING;
    if (classifier->indent != 0 || at->changes != 0 || !gm_are_peers(analysis, at->state, stretch->peer) ||
        (!stretch->counts && (!at->absolute || at->counter != 0)) || (hashing != 0 && at->hash_start != 0) ||
        hashing != (state_at(classifier, at->state)->flags & GM_STATE_HASHING) ||
        gm_has_two_lengths(analysis, at->state))
        return;
    classifier->example = *at;
    classifier->seeks_example = false;
    classifier->likeness =
        GM_ALIKE | (at->absolute ? 0 : GM_ALIKE_ADDS) | (stretch->counts ? GM_ALIKE_COUNTS : 0);
}

static bool own_are_alike(gm_classifier *classifier, const gm_trie_node *node, const gm_probe *at) {
    const bool counts = classifier->likeness & GM_ALIKE_COUNTS;
    return !node->ragged && (counts || (at->absolute && at->counter == 0)) &&
           is_alike(classifier, at, at->state, counts);
}

static bool subtree_is_alike(gm_classifier *classifier, const gm_trie_node *node, const gm_probe *at,
                             const gm_stretch *stretch) {
    const bool alike = is_alike(classifier, at, stretch->peer, stretch->counts);
    if (alike && node->below >> classifier->analysis->index->class_of[0xC2] != 0)
        classifier->likeness |= GM_ALIKE_RAGGED;
    return alike;
}

static inline void allow_own(gm_classifier *classifier, const gm_trie_node *node, const gm_probe *at) {
    if (!node->has_tokens)
        return;
    note_costs(classifier, at, gm_facts_of(classifier->analysis, at->state)->cost, at->height);
    if (classifier->seeks_example && !node->ragged)
        try_as_example(classifier, at);
    allow(classifier, node->first, own_end(classifier, node), (uint64_t)at->most + at->characters,
          classifier->likeness != 0 && own_are_alike(classifier, node, at));
}

/* Allows all the tokens under a node at once, if the state's stretch takes them under one limit. */
static bool allow_subtree(gm_classifier *classifier, const gm_trie_node *node, const gm_probe *at) {
    const gm_stretch *stretch = gm_stretch_of(classifier->analysis, at->state);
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
    note_costs(classifier, at, stretch->cost, at->height);
    note_costs(classifier, at, 0, at->pushes + stretch->height);
    allow(classifier, own_end(classifier, node), node->end, limit,
          subtree_is_alike(classifier, node, at, stretch));
    return true;
}

/* The anchor after a step from `from` to `at`. Within text it moves along, so that many tokens share one
   guard. Elsewhere it stays at the row's own state, so that many rows share their guards. */
static const gm_probe *next_anchor(const gm_classifier *classifier, const gm_probe *anchor,
                                   const gm_probe *from, const gm_probe *at) {
    if (anchor != from || at->acted || at->hash_start != at->depth ||
        (state_at(classifier, classifier->state)->flags & GM_STATE_HASHED))
        return anchor;
    const bool within = !classifier->indented && gm_facts_of(classifier->analysis, from->state)->wide;
    const bool entering = at->absolute && at->most == GM_UNBOUNDED &&
                          state_at(classifier, at->state)->otherwise == GM_DEAD &&
                          gm_facts_of(classifier->analysis, at->state)->wide;
    return within || entering ? at : anchor;
}

static bool visit(gm_classifier *classifier, uint32_t number, const gm_probe *from, const gm_probe *anchor);

/* The tokens under a node that an open state has reached. Only a subtree with a quote, a backslash or broken
   UTF-8 needs the probe. */
static void visit_open(gm_classifier *classifier, const gm_trie_node *node, const gm_probe *at,
                       const gm_probe *anchor, bool alike) {
    const gm_vocab_index *index = classifier->analysis->index;
    for (uint32_t number = node->first_child; number < node->first_child + node->child_count; number++) {
        const gm_trie_node *child = &index->nodes[number];
        const gm_classes own = 1ULL << child->class_index;
        const gm_classes others = (own | child->below) & ~index->text_classes;
        if (own & index->control_classes)
            continue;
        if (others == 0) {
            allow(classifier, child->first, child->end, GM_UNBOUNDED, alike);
        } else if (others & ~index->control_classes) {
            visit(classifier, number, at, anchor);
        } else {
            if (child->has_tokens)
                allow(classifier, child->first, own_end(classifier, child), GM_UNBOUNDED, alike);
            visit_open(classifier, child, NULL, NULL, alike);
        }
    }
}

/* Once all the tokens of node `number` are allowed in one run, so are those of the next siblings that take
   the same edge and hold nothing that it doesn't, as with digits. Returns the last node that is now settled.
 */
static uint32_t allow_siblings(gm_classifier *classifier, uint32_t number, uint32_t end,
                               const gm_probe *from) {
    const gm_vocab_index *index = classifier->analysis->index;
    const gm_trie_node *node = &index->nodes[number];
    const uint32_t byte = index->labels[number];
    const gm_edge *edge =
        gm_find_edge(&classifier->analysis->automaton, state_at(classifier, from->state), byte);
    if (!edge || byte <= ' ')
        return number;
    const uint32_t high = edge->high < (byte | 0x3F) ? edge->high : byte | 0x3F;
    gm_found_run *run = &classifier->runs.items[classifier->runs.count - 1];
    for (const gm_trie_node *next = node + 1;
         number + 1 < end && index->labels[number + 1] <= high && !(next->below & ~node->below) &&
         next->height <= node->height && next->ragged == node->ragged &&
         (node->child_count != 0 || next->child_count == 0);
         next++, number++)
        run->count += next->end - next->first;
    return number;
}

static void visit_children(gm_classifier *classifier, const gm_trie_node *node, const gm_byte_set *bytes,
                           const gm_probe *at, const gm_probe *anchor) {
    const uint32_t end = node->first_child + node->child_count;
    GM_EACH_CHILD(child, classifier->analysis->index, node, bytes)
        if (visit(classifier, child, at, anchor) && child + 1 < end)
            child = allow_siblings(classifier, child, end, at);
}

/* Whether the last run ends with all the tokens of a node that has some of its own. */
static bool ends_last_run(const gm_classifier *classifier, const gm_trie_node *node) {
    return node->has_tokens && classifier->indent == 0 &&
           classifier->runs.items[classifier->runs.count - 1].count >= node->end - node->first;
}

/* Takes the byte that leads to node `number`, and goes on through its subtree. Returns whether all its
   tokens were allowed at once, in one run. */
static bool visit(gm_classifier *classifier, uint32_t number, const gm_probe *from, const gm_probe *anchor) {
    gm_analysis *analysis = classifier->analysis;
    const gm_trie_node *node = node_at(classifier, number);
    const uint8_t byte = analysis->index->labels[number];
    if (--classifier->allowance < 0)
        return false;
    __builtin_prefetch(node);
    classifier->path[from->depth] = byte;
    gm_probe at = *from;
    const gm_fate fate = gm_probe_step(analysis, &at, byte);
    if (fate == GM_FATE_UNSURE)
        gm_dependent(classifier, number, at.depth, gm_follow_set_step(analysis, from->state, byte), anchor);
    if (fate != GM_FATE_ALIVE)
        return false;
    __builtin_prefetch(node_at(classifier, node->first_child));
    __builtin_prefetch(analysis->index->labels + node->first_child);
    allow_own(classifier, node, &at);
    if (node->child_count == 0)
        return ends_last_run(classifier, node);
    const gm_facts *facts = gm_facts_of(analysis, at.state);
    if (facts->wide && node->end - node->first > SMALL_SUBTREE && allow_subtree(classifier, node, &at))
        return ends_last_run(classifier, node);
    anchor = next_anchor(classifier, anchor, from, &at);
    const gm_openness *open = gm_has_byte(&facts->live, 0xC2) ? gm_openness_of(analysis, at.state) : NULL;
    if (open && at.most == GM_UNBOUNDED && !node->ragged) {
        note_costs(classifier, &at, open->cost, at.height);
        note_costs(classifier, &at, 0, at.pushes + open->height);
        visit_open(classifier, node, &at, anchor,
                   classifier->likeness != 0 && state_at(classifier, at.state)->otherwise == GM_DEAD &&
                       subtree_is_alike(classifier, node, &at, gm_stretch_of(analysis, at.state)));
    } else {
        visit_children(classifier, node, &facts->live, &at, anchor);
    }
    return false;
}

static inline bool may_leave(const gm_stretch *slice, const gm_trie_node *node, uint32_t characters) {
    return (node->below & slice->exits) || (!slice->ends && characters + node->height > slice->length);
}

/* As `visit`, where the bytes so far fit a slice: looks only for the tokens that leave it. */
static void skim(gm_classifier *classifier, uint32_t number, const gm_probe *from, const gm_probe *anchor,
                 const gm_stretch *slice) {
    gm_analysis *analysis = classifier->analysis;
    const gm_trie_node *node = node_at(classifier, number);
    const uint8_t byte = analysis->index->labels[number];
    const uint32_t characters = from->characters + !gm_is_continuation(byte);
    if (!may_leave(slice, node, characters) || --classifier->allowance < 0)
        return;
    classifier->path[from->depth] = byte;
    gm_probe at = *from;
    if (gm_probe_step(analysis, &at, byte) != GM_FATE_ALIVE)
        return;
    anchor = next_anchor(classifier, anchor, from, &at);
    const gm_byte_set *live = &gm_facts_of(analysis, at.state)->live;
    const gm_trie_node *nodes = analysis->index->nodes;
    const uint8_t *labels = analysis->index->labels;
    const gm_stretch within = *slice;
    for (uint32_t child = node->first_child, end = child + node->child_count; child < end; child++) {
        const uint32_t begun = characters + !gm_is_continuation(labels[child]);
        const bool fits = (within.classes >> nodes[child].class_index & 1) && begun <= within.length;
        if ((fits && !may_leave(&within, &nodes[child], begun)) || !gm_has_byte(live, labels[child]))
            continue;
        if (fits)
            skim(classifier, child, &at, anchor, slice);
        else
            visit(classifier, child, &at, anchor);
    }
}

static void compare(gm_classifier *classifier, uint32_t number, const gm_probe *from,
                    const gm_probe *shadow_from, const gm_probe *anchor);

/* Only the bytes on which the two probes may part ways need a look. */
static void compare_children(gm_classifier *classifier, const gm_trie_node *node, const gm_probe *at,
                             const gm_probe *shadow, const gm_probe *anchor) {
    gm_analysis *analysis = classifier->analysis;
    gm_byte_set bytes = gm_own_bytes(analysis, at->state);
    gm_probe fallen = *at;
    if (gm_probe_follow(analysis, &fallen, state_at(classifier, at->state)->otherwise) != GM_FATE_ALIVE ||
        !gm_probes_agree(&fallen, shadow)) {
        bytes = gm_facts_of(analysis, at->state)->live;
        gm_join_bytes(&bytes, &gm_facts_of(analysis, shadow->state)->live);
    }
    GM_EACH_CHILD(child, analysis->index, node, &bytes)
        compare(classifier, child, at, shadow, anchor);
}

/* As `visit`, where the chained row also speaks for these tokens: it follows `shadow`. Tokens on which the
   two come to agree are left to it, and those that it may wrongly allow are checked. */
static void compare(gm_classifier *classifier, uint32_t number, const gm_probe *from,
                    const gm_probe *shadow_from, const gm_probe *anchor) {
    gm_analysis *analysis = classifier->analysis;
    const gm_trie_node *node = node_at(classifier, number);
    const uint8_t byte = analysis->index->labels[number];
    __builtin_prefetch(node); /* a key's nodes are seldom in the cache, and the two steps hide the wait */
    gm_probe at = *from;
    gm_probe shadow = *shadow_from;
    const gm_fate shadow_fate = gm_probe_step(analysis, &shadow, byte);
    if (shadow_fate == GM_FATE_DEAD) {
        visit(classifier, number, from, anchor);
        return;
    }
    if ((classifier->allowance -= 2) < 0)
        return;
    classifier->path[from->depth] = byte;
    if (gm_probe_step(analysis, &at, byte) != GM_FATE_ALIVE || shadow_fate != GM_FATE_ALIVE) {
        const gm_follow_set either =
            gm_follow_set_join(analysis, gm_follow_set_step(analysis, from->state, byte),
                               gm_follow_set_step(analysis, shadow_from->state, byte));
        gm_dependent(classifier, number, at.depth, either, NULL);
    } else if (!gm_probes_agree(&at, &shadow)) {
        if (at.most == GM_UNBOUNDED)
            allow_own(classifier, node, &at);
        else
            gm_dependent_own(classifier, node, at.depth, NULL);
        if (node->child_count != 0)
            compare_children(classifier, node, &at, &shadow, anchor);
    }
}

/* The tokens that start with `indent` and go on with one of `bytes`. */
static void classify_from(gm_classifier *classifier, gm_indent indent, const gm_byte_set *bytes,
                          const gm_byte_set *chained) {
    gm_analysis *analysis = classifier->analysis;
    const gm_probe start = {.state = classifier->state, .most = GM_UNBOUNDED};
    classifier->indent = indent.length;
    GM_EACH_CHILD(child, analysis->index, node_at(classifier, indent.node), bytes) {
        const uint8_t byte = analysis->index->labels[child];
        const bool overlaps = gm_has_byte(chained, byte);
        gm_probe shadow = start;
        if ((indent.length != 0 &&
             (overlaps || gm_horizon_of_byte(classifier, classifier->state, byte) != 0)) ||
            (overlaps &&
             gm_probe_follow(analysis, &shadow, state_at(classifier, classifier->state)->otherwise) !=
                 GM_FATE_ALIVE)) {
            gm_follow_set follow_set = gm_follow_set_step(analysis, classifier->state, byte);
            if (overlaps) {
                const gm_follow_set other =
                    gm_follow_set_of(analysis, state_at(classifier, classifier->state)->otherwise);
                follow_set =
                    gm_follow_set_join(analysis, follow_set, gm_follow_set_step(analysis, other, byte));
            }
            gm_dependent(classifier, child, 1, follow_set, NULL);
        } else if (overlaps) {
            compare(classifier, child, &start, &shadow, &start);
        } else if (gm_has_byte(&classifier->slices.first, byte)) {
            const gm_stretch *slice = &classifier->slices.stretches[byte];
            note_costs(classifier, &start, slice->cost, slice->height);
            note_text_height(classifier, slice->height);
            skim(classifier, child, &start, &start, slice);
        } else {
            visit(classifier, child, &start, &start);
        }
    }
}

/* Where all plain text leads to one state and stays there, the shared bitmap holds it, and other tokens that
   start as text need their tails walked alone. */
static bool classify_text(gm_classifier *classifier) {
    gm_analysis *analysis = classifier->analysis;
    const gm_vocab_index *index = analysis->index;
    const gm_facts *facts = gm_facts_of(analysis, classifier->state);
    if (!facts->wide || !gm_has_byte(&facts->live, 0xC2))
        return false;
    const gm_stretch *stretch = gm_stretch_of(analysis, classifier->state);
    if ((index->text_classes & ~stretch->classes) || stretch->target == GM_DEAD)
        return false;
    const uint32_t limit = stretch->counts ? stretch->limit : GM_UNBOUNDED;
    const gm_probe after_text = {.state = stretch->target,
                                 .most = limit,
                                 .absolute = !stretch->counts,
                                 .height = (uint8_t)stretch->height};
    const bool hashed =
        (state_at(classifier, classifier->state)->flags | state_at(classifier, stretch->target)->flags) &
        GM_STATE_HASHED;
    const bool goes_by_length = stretch->peer != GM_DEAD && !gm_has_two_lengths(analysis, stretch->peer);
    classifier->text =
        (gm_part){GM_PART_SHARED, GM_MEASURE_COUNTER, goes_by_length ? 'a' : 0, 0, limit, GM_BITMAP_TEXT, 1};
    note_costs(classifier, &after_text, stretch->cost, stretch->height);
    note_text_height(classifier, stretch->height);
    classifier->items = index->tailed;
    classifier->in_tails = true;
    GM_EACH_CHILD(child, index, node_at(classifier, index->tail_root),
                  &gm_facts_of(analysis, stretch->target)->live)
        visit(classifier, child, &after_text,
              !hashed || gm_ends_name(classifier, stretch->target, index->labels[child]) ? &after_text
                                                                                         : NULL);
    classifier->in_tails = false;
    return true;
}

static void forget_findings(gm_classifier *classifier) {
    classifier->spaces = classifier->seeks_example = false;
    classifier->likeness = 0;
    classifier->text.count = classifier->growth = classifier->height = classifier->text_height = 0;
    classifier->indent = classifier->names.count = 0;
    classifier->runs.count = classifier->after_space.count = classifier->checked.count = 0;
    classifier->guards.count = classifier->guarded.count = classifier->slices.count = 0;
    classifier->slices.first = (gm_byte_set){{0}};
}

/* The tokens that start with one of `first`, or with whitespace and one of `unspaced`. */
static void classify_bytes(gm_classifier *classifier, const gm_byte_set *first, const gm_byte_set *unspaced,
                           const gm_byte_set *chained) {
    const gm_vocab_index *index = classifier->analysis->index;
    classifier->items = index->tokens.sorted;
    classify_from(classifier, (gm_indent){0, 0}, first, chained);
    for (uint32_t i = 0; classifier->indented && i < index->indent_count; i++)
        if (index->indents[i].length != 0)
            classify_from(classifier, index->indents[i], unspaced, chained);
}

/* Chooses the bitmap that holds most of the state's tokens, if any does, and then walks for the others. */
static void classify_tokens(gm_classifier *classifier) {
    gm_analysis *analysis = classifier->analysis;
    const gm_vocab_index *index = analysis->index;
    forget_findings(classifier);
    classifier->spaces = state_at(classifier, classifier->state)->flags & GM_STATE_SPACE;

    gm_byte_set own = classifier->chains ? gm_own_bytes(analysis, classifier->state)
                                         : gm_facts_of(analysis, classifier->state)->live;
    const gm_byte_set chained =
        classifier->chains ? gm_chained_bytes(analysis, classifier->state) : (gm_byte_set){{0}};
    own = gm_select_bytes(own, &classifier->branched, false);
    const gm_byte_set unspaced = gm_select_bytes(own, &GM_SPACE_BYTES, false);
    gm_byte_set first = classifier->spaces ? unspaced : own;
    if (classifier->spaces)
        classifier->growth = gm_facts_of(analysis, classifier->state)->cost;
    else if (!gm_bytes_meet(&own, &chained) && classify_text(classifier))
        first = gm_select_bytes(own, &index->tail_starts, true);
    else if (gm_facts_of(analysis, classifier->state)->wide && !classifier->chains && !classifier->indented &&
             gm_next_byte(&classifier->branched, 0) == 256)
        gm_find_slices(analysis, classifier->state, &classifier->slices);
    /* Tokens that the next row also speaks for must overrule it, which takes a walk. */
    classifier->seeks_example = (gm_facts_of(analysis, classifier->state)->wide || gm_has_byte(&own, '\\')) &&
                                classifier->text.count == 0 && !gm_bytes_meet(&own, &chained);
    classify_bytes(classifier, &first, &unspaced, &chained);
    gm_merge_guards(classifier, false);
}

bool gm_classify_branch(gm_classifier *classifier) {
    forget_findings(classifier);
    classify_bytes(classifier, &classifier->branched, &classifier->branched, &(gm_byte_set){{0}});
    gm_merge_guards(classifier, true);
    return classifier->allowance >= 0;
}

/* A row that differs from the next in its chain in too many tokens is made again, to stand alone. */
bool gm_classify_state(gm_classifier *classifier) {
    if (classifier->chains) {
        const int64_t held_back =
            classifier->allowance > MOST_COMPARED ? classifier->allowance - MOST_COMPARED : 0;
        classifier->allowance -= held_back;
        classify_tokens(classifier);
        const bool done = classifier->allowance >= 0;
        classifier->allowance += held_back;
        if (done)
            return true;
        classifier->chains = false;
    }
    classify_tokens(classifier);
    return classifier->allowance >= 0;
}
