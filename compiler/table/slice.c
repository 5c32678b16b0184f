/* Groups a state's first bytes by the stretch that follows them. */
#include "table/slice.h"

#include "core/step.h"

enum {
    MOST_GROUPS = 16,
    FEW_CLASSES = 1,
    BYTE_COST = 3,
    SHORTEST = 3 /* characters; the trie is quickly walked to a lesser depth */
};

/* Digits and hexadecimal make few tokens, which a walk finds quickly and a list holds in less room. */
static bool is_rich(const gm_vocab_index *index, const gm_stretch *stretch) {
    const gm_classes letters = 1ULL << index->class_of['t'] | 1ULL << index->class_of['T'];
    return (stretch->classes & letters) && stretch->length >= SHORTEST;
}

static void join_group(const gm_analysis *analysis, gm_slice *groups, uint32_t *count,
                       const gm_stretch *stretch, uint32_t byte, uint32_t weight) {
    const gm_slice wanted = {.form.later = stretch->classes,
                             .longest =
                                 stretch->length < GM_LONGEST_LISTED ? stretch->length : GM_LONGEST_LISTED,
                             .limit = stretch->counts ? stretch->limit : GM_UNBOUNDED,
                             .peer = stretch->peer,
                             .head = stretch->head,
                             .steps = stretch->steps,
                             .counts = stretch->counts};
    gm_slice *group = groups;
    while (group < groups + *count && (group->form.later != wanted.form.later ||
                                       group->longest != wanted.longest || group->limit != wanted.limit))
        group++;
    if (group == groups + MOST_GROUPS)
        return;
    if (group == groups + *count)
        groups[(*count)++] = wanted;
    gm_add_bytes(&group->form.first, byte, byte);
    group->weight += weight;
    const bool counts_alike = group->counts == stretch->counts;
    if (!counts_alike || !gm_are_peers(analysis, group->peer, stretch->peer))
        group->peer = GM_DEAD;
    if (!counts_alike || group->head != stretch->head || stretch->steps == 0)
        group->steps = 0;
}

bool gm_has_two_lengths(const gm_analysis *analysis, uint32_t state) {
    const gm_state *own = &analysis->automaton.states[state];
    const gm_plan *plans = &analysis->automaton.plans[own->first_plan];
    bool by_characters = false;
    for (uint32_t i = 0; (own->flags & GM_STATE_HASHING) == GM_STATE_HASHED && i < own->plan_count; i++) {
        by_characters |= plans[i].limit < own->limit;
        for (uint32_t j = plans[i].first_charge; j < plans[i].first_charge + plans[i].charge_count; j++)
            by_characters |= analysis->automaton.charges[j].kind == GM_CHARGE_LENGTH &&
                             analysis->automaton.charges[j].goal > 1;
    }
    return by_characters;
}

/* Gives the slice an example if its tokens differ in length alone. */
static void find_example(const gm_analysis *analysis, uint32_t state, gm_slice *slice) {
    const gm_vocab_index *index = analysis->index;
    const uint32_t first = gm_next_byte(&slice->form.first, 1);
    uint32_t later = 1;
    while (later < 0x80 && !(slice->form.later >> index->class_of[later] & 1U))
        later++;
    const bool is_ascii =
        gm_next_byte(&slice->form.first, 0x80) == 256 && slice->form.later >> index->class_of[0xC2] == 0;
    const bool in_bytes = (analysis->automaton.states[state].flags & GM_STATE_HASHING) == GM_STATE_HASHED;
    slice->example_rest = 1;
    if (first >= 0x80)
        return;
    if (slice->peer != GM_DEAD && (is_ascii || !gm_has_two_lengths(analysis, slice->peer))) {
        slice->example = (uint8_t)first;
    } else if (slice->steps != 0 && later < 0x80 && (is_ascii || !in_bytes)) {
        slice->example = (uint8_t)first;
        slice->example_rest = (uint16_t)(later << 8 | slice->steps);
    }
}

/* A few first bytes and then nearly any text, as after a backslash, make a few long spans instead. */
static bool is_worth_a_bitmap(const gm_vocab_index *index, const gm_slice *slice) {
    const bool in_spans = slice->longest == GM_LONGEST_LISTED &&
                          __builtin_popcountll(index->text_classes & ~slice->form.later) <= FEW_CLASSES;
    return slice->weight > (in_spans ? index->tokens.sorted_count / 4 : index->tokens.word_count / 2);
}

static bool have_one_sequel(uint32_t first, uint32_t second) {
    const gm_sequel a = gm_sequel_of(first);
    const gm_sequel b = gm_sequel_of(second);
    return a.count == b.count && a.low == b.low && a.high == b.high;
}

void gm_find_slices(gm_analysis *analysis, uint32_t state, gm_slices *slices) {
    const gm_vocab_index *index = analysis->index;
    gm_slice groups[MOST_GROUPS];
    uint32_t count = 0;
    uint32_t last = 0; /* the byte last looked at, whose edge may take more like it */
    uint32_t edge_end = 0;
    GM_EACH_CHILD(child, index, &index->nodes[0], &gm_facts_of(analysis, state)->live) {
        const uint32_t byte = index->labels[child];
        gm_spend(analysis->context, BYTE_COST);
        const bool repeats =
            byte < edge_end && index->class_of[byte] == index->class_of[last] && have_one_sequel(byte, last);
        if (!repeats) {
            const gm_edge *edge =
                gm_find_edge(&analysis->automaton, &analysis->automaton.states[state], byte);
            edge_end = edge ? edge->high + 1U : 0;
            last = byte;
        }
        slices->stretches[byte] = repeats ? slices->stretches[last] : gm_stretch_after(analysis, state, byte);
        if (is_rich(index, &slices->stretches[byte]))
            join_group(analysis, groups, &count, &slices->stretches[byte], byte,
                       index->nodes[child].end - index->nodes[child].first);
    }
    for (uint32_t i = 0; i < count && slices->count < GM_MOST_SLICES; i++)
        if (is_worth_a_bitmap(index, &groups[i])) {
            find_example(analysis, state, &groups[i]);
            slices->items[slices->count++] = groups[i];
            gm_join_bytes(&slices->first, &groups[i].form.first);
        }
}

bool gm_slice_is_text(const gm_vocab_index *index, const gm_slice_form *form) {
    const gm_trie_node *root = &index->nodes[0];
    for (uint32_t child = root->first_child; child < root->first_child + root->child_count; child++)
        if (gm_has_byte(&form->first, index->labels[child]) !=
            (index->text_classes >> index->nodes[child].class_index & 1))
            return false;
    return form->later == index->text_classes;
}

void gm_slice_fill(const gm_vocab_index *index, const gm_slice_form *form, uint32_t *words) {
    const gm_classes others = ~form->later;
    GM_EACH_CHILD(child, index, &index->nodes[0], &form->first)
        for (uint32_t rank = index->nodes[child].first, end = index->nodes[child].end; rank < end; rank++) {
            const uint32_t token = gm_item_token(index->tokens.sorted[rank]);
            words[token / 32] |= (uint32_t) !(index->later[rank] & others) << token % 32;
        }
}
