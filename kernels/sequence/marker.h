/* The marker that ends reasoning: a row of tokens, or a text that any tokens may spell. */
#ifndef GM_MARKER_H
#define GM_MARKER_H

#include "../core/sorted.h"
#include "../core/step.h"

#include <gramask/batch.h>

#define GM_OVERRUN 0xFFFFFFFFU

typedef struct gm_marker {
    uint32_t length; /* in tokens, or in bytes of text; 0 for no marker */
    bool is_text;
    bool is_tight; /* the document is taken verbatim, so no whitespace may come before it */
    uint8_t text[GM_MAX_MARKER_BYTES];
    int32_t tokens[GM_MAX_MARKER_BYTES]; /* the one that goes on with the marker, from each place in it */
} gm_marker;

GM_INLINE int32_t gm_marker_symbol(const gm_marker *marker, uint32_t place) {
    return marker->is_text ? marker->text[place] : marker->tokens[place];
}

/* The longest start of the marker that the output ends with, once `symbol` follows `matched` of it. */
GM_INLINE uint32_t gm_match_marker(const gm_marker *marker, uint32_t matched, int32_t symbol) {
    for (uint32_t length = matched + 1; length > 0; length--) {
        bool same = gm_marker_symbol(marker, length - 1) == symbol;
        for (uint32_t i = 0; same && i + 1 < length; i++)
            same = gm_marker_symbol(marker, i) == gm_marker_symbol(marker, matched + 1 - length + i);
        if (same)
            return length;
    }
    return 0;
}

/* The same after a token. GM_OVERRUN is for one that goes past the marker's text with more than a gap's
   whitespace, since the grammar would not have seen that. */
GM_OUTLINE uint32_t gm_marker_after(const gm_marker *marker, const gm_tokens *tokens, uint32_t matched,
                                    uint32_t token) {
    if (!marker->is_text)
        return gm_match_marker(marker, matched, (int32_t)token);
    if (token >= tokens->token_count || tokens->offsets[token] == tokens->offsets[token + 1])
        return 0;
    for (uint32_t i = tokens->offsets[token]; i < tokens->offsets[token + 1]; i++) {
        if (matched < marker->length)
            matched = gm_match_marker(marker, matched, tokens->text[i]);
        else if (marker->is_tight || !gm_is_space(tokens->text[i]))
            return GM_OVERRUN;
    }
    return matched;
}

/* Goes through the tokens that would overrun a marker which has begun. Each caller takes every `stride`th of
   them from `first`. No token overruns a marker that has not begun, or the request would not have joined. */
typedef struct gm_overruns {
    uint32_t first, stride;
    uint32_t place; /* where the tokens in hand take up the marker; past `matched` for the long tokens */
    uint32_t next;
} gm_overruns;

GM_INLINE gm_overruns gm_overruns_start(uint32_t first, uint32_t stride) {
    const gm_overruns search = {first, stride, 0, 0};
    return search;
}

GM_OUTLINE bool gm_next_overrun(const gm_marker *marker, const gm_tokens *tokens, uint32_t matched,
                                gm_overruns *search, uint32_t *token) {
    while (marker->is_text && matched != 0 && search->place <= matched) {
        const uint32_t rest = marker->length - search->place;
        if (search->place != 0 && search->next < tokens->sorted_count) {
            const gm_comparison next =
                gm_compare_sorted(tokens, search->next, marker->text + search->place, rest);
            search->next += search->stride;
            *token = next.token;
            if (next.common == rest && gm_marker_after(marker, tokens, matched, next.token) == GM_OVERRUN)
                return true;
            if (next.common == rest)
                continue;
        }
        search->next = search->first;
        if (++search->place <= matched)
            search->next +=
                gm_rank_text(tokens, tokens->sorted_count, marker->text + search->place, rest - 1);
    }
    for (; search->place != 0 && search->next < tokens->long_count; search->next += search->stride) {
        *token = tokens->long_tokens[search->next];
        if (gm_marker_after(marker, tokens, matched, *token) == GM_OVERRUN) {
            search->next += search->stride;
            return true;
        }
    }
    return false;
}

#endif
