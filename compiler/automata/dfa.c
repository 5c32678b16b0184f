/* The simplest text DFAs, and questions put to a finished one. */
#include "automata/builder.h"
#include "base/utf8.h"

#include <stdlib.h>
#include <string.h>

static const gm_dfa_edge any_character[] = {{0, GM_FIRST_SURROGATE - 1, 0},
                                            {GM_LAST_SURROGATE + 1, GM_LAST_CODE_POINT, 0}};
static const gm_dfa any_text = {
    1, (const uint32_t[]){0, 2}, any_character, (const uint32_t[]){1}, NULL, NULL, false};

const gm_dfa *gm_dfa_lengths(gm_context *context, uint32_t min, uint32_t max) {
    if (min == 0 && max == UINT32_MAX)
        return &any_text;
    gm_dfa_builder builder = {.context = context};
    const uint32_t last = max == UINT32_MAX ? min : max;
    for (uint32_t length = 0; min <= max && length <= last; length++) {
        gm_dfa_add_state(&builder, length >= min);
        for (int i = 0; i < 2 && length < max; i++)
            gm_dfa_add_edge(&builder, length, any_character[i].low, any_character[i].high,
                            length + (length < last));
    }
    return gm_dfa_finish(&builder);
}

/* Always moves on, even over a byte that is not UTF-8. */
static uint32_t next_character(gm_text text, size_t *offset) {
    uint32_t code = 0;
    const size_t used = gm_utf8_decode(text.bytes + *offset, text.length - *offset, &code);
    *offset += used ? used : 1;
    return used ? code : 0xFFFD;
}

size_t gm_shared_prefix(gm_text a, gm_text b) {
    size_t length = 0;
    while (length < a.length && length < b.length && a.bytes[length] == b.bytes[length])
        length++;
    return length;
}

static int compare_texts(const void *a, const void *b) {
    const gm_text *x = a;
    const gm_text *y = b;
    const size_t shorter = x->length < y->length ? x->length : y->length;
    const int order = shorter ? memcmp(x->bytes, y->bytes, shorter) : 0;
    return order ? order : (x->length > y->length) - (x->length < y->length);
}

const gm_text *gm_sorted_texts(gm_context *context, const gm_text *texts, size_t count) {
    gm_text *sorted = gm_duplicate(context, texts, count, sizeof *texts);
    gm_spend(context, 20 * count);
    qsort(sorted, count, sizeof *sorted, compare_texts);
    return sorted;
}

/* In sorted order, each text leaves the trie somewhere on the path of the one before it. */
const gm_dfa *gm_dfa_texts(gm_context *context, const gm_text *texts, size_t count) {
    const gm_text *sorted = gm_sorted_texts(context, texts, count);
    gm_dfa_builder builder = {.context = context};
    GM_VECTOR(uint32_t) path = {0}; /* the state after each character */
    GM_PUSH(context, path, gm_dfa_add_state(&builder, 0));
    for (size_t i = 0; i < count; i++) {
        const size_t shared = i ? gm_shared_prefix(sorted[i - 1], sorted[i]) : 0;
        gm_spend(context, shared / 2);
        uint32_t depth = 0;
        for (size_t offset = 0; offset < sorted[i].length; depth++) {
            const uint32_t code = next_character(sorted[i], &offset);
            if (offset <= shared && depth + 1 < path.count)
                continue;
            path.count = depth + 1;
            GM_PUSH(context, path, gm_dfa_add_state(&builder, 0));
            gm_dfa_add_edge(&builder, path.items[depth], code, code, path.items[depth + 1]);
        }
        builder.labels.items[path.items[depth]] = 1;
    }
    return gm_dfa_finish(&builder);
}

uint32_t gm_dfa_next(const gm_dfa *dfa, uint32_t state, uint32_t symbol) {
    if (state >= dfa->state_count)
        return GM_NO_STATE;
    for (uint32_t begin = dfa->first_edge[state], end = dfa->first_edge[state + 1]; begin < end;) {
        const uint32_t middle = begin + (end - begin) / 2;
        if (symbol < dfa->edges[middle].low)
            end = middle;
        else if (symbol > dfa->edges[middle].high)
            begin = middle + 1;
        else
            return dfa->edges[middle].target;
    }
    return GM_NO_STATE;
}

uint32_t gm_dfa_run(const gm_dfa *dfa, gm_text text) {
    uint32_t state = 0;
    for (size_t offset = 0; offset < text.length && state != GM_NO_STATE;)
        state = gm_dfa_next(dfa, state, next_character(text, &offset));
    return state < dfa->state_count ? dfa->labels[state] : 0;
}

bool gm_dfa_accepts_all(const gm_dfa *dfa) {
    return dfa->state_count == 1 && dfa->first_edge[1] == 2 &&
           memcmp(dfa->edges, any_character, sizeof any_character) == 0;
}

/* Counts the paths from the start in topological order, which a cycle never completes. */
static bool has_at_most(gm_context *context, const gm_dfa *dfa, uint32_t most) {
    const uint32_t edge_count = dfa->first_edge[dfa->state_count];
    uint32_t *waiting = GM_NEW(context, uint32_t, dfa->state_count);
    uint32_t *queue = GM_NEW(context, uint32_t, dfa->state_count);
    uint64_t *paths = GM_NEW(context, uint64_t, dfa->state_count);
    gm_spend(context, (uint64_t)dfa->state_count + edge_count);
    for (uint32_t i = 0; i < edge_count; i++)
        waiting[dfa->edges[i].target]++;
    uint32_t count = waiting[0] == 0;
    uint64_t total = 0;
    paths[0] = 1;
    for (uint32_t head = 0; head < count; head++) {
        const uint32_t state = queue[head];
        total += dfa->labels[state] ? paths[state] : 0;
        for (uint32_t i = dfa->first_edge[state]; i < dfa->first_edge[state + 1]; i++) {
            const gm_dfa_edge edge = dfa->edges[i];
            paths[edge.target] += paths[state] * (edge.high - edge.low + 1);
            if (paths[edge.target] > most)
                return false;
            if (--waiting[edge.target] == 0)
                queue[count++] = edge.target;
        }
    }
    return count == dfa->state_count && total <= most;
}

/* One level of the walk that lists a language. */
typedef struct visit {
    uint32_t edge, end; /* the edges left to take */
    uint32_t taken;     /* symbols of the first that have been taken */
    uint32_t length;    /* of the text so far, in bytes */
} visit;

bool gm_dfa_enumerate(gm_context *context, const gm_dfa *dfa, uint32_t most, gm_text **texts,
                      uint32_t *count) {
    if (dfa->state_count && !has_at_most(context, dfa, most))
        return false;
    GM_VECTOR(gm_text) found = {0};
    visit *stack = GM_NEW(context, visit, dfa->state_count);
    char *text = GM_NEW(context, char, 4 * (size_t)dfa->state_count);
    uint32_t depth = 0;
    uint32_t length = 0;
    for (uint32_t state = 0; state < dfa->state_count;) {
        gm_spend(context, 2);
        if (dfa->labels[state]) {
            text[length] = '\0';
            GM_PUSH(context, found, (gm_text){gm_duplicate(context, text, length + 1, 1), length});
        }
        stack[depth++] = (visit){dfa->first_edge[state], dfa->first_edge[state + 1], 0, length};
        while (depth && stack[depth - 1].edge == stack[depth - 1].end)
            depth--;
        if (!depth)
            break;
        visit *top = &stack[depth - 1];
        const gm_dfa_edge edge = dfa->edges[top->edge];
        length = top->length + (uint32_t)gm_utf8_encode(edge.low + top->taken++, text + top->length);
        if (edge.low + top->taken > edge.high)
            *top = (visit){top->edge + 1, top->end, 0, top->length};
        state = edge.target;
    }
    *texts = found.items;
    *count = found.count;
    return true;
}
