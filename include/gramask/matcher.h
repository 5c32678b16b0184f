/* Gramask: what an engine's scheduler needs of a matcher, beyond the calls in gramask.h. A matcher is one
 * sequence on the host, and runs the same code as a slot of a batch. Here every array is host memory.
 *
 * Unlike a slot, a matcher never fails: a refusal changes nothing. Once it has taken a stop token it allows
 * stop tokens and nothing else. */
#ifndef GRAMASK_MATCHER_H
#define GRAMASK_MATCHER_H

#include <gramask/batch.h>

#ifdef __cplusplus
extern "C" {
#endif

/* With the request's grammar, stop tokens, reasoning and budget. */
GM_API gm_status gm_matcher_create_for_request(const gm_request *request, gm_matcher **out, gm_error *error);
GM_API gm_slot_status gm_matcher_get_status(const gm_matcher *matcher);

/* Both return how many of the tokens are allowed in a row. Only the second advances by those. */
GM_API size_t gm_matcher_check_tokens(const gm_matcher *matcher, const int32_t *tokens, size_t count);
GM_API size_t gm_matcher_accept_tokens(gm_matcher *matcher, const int32_t *tokens, size_t count);
/* Undoes the last `count` tokens, stop tokens too; the text of one gm_matcher_accept_text counts as one. It
   can go back to the start. Asking for more is GM_ERROR_ARGUMENT and changes nothing. */
GM_API gm_status gm_matcher_rollback(gm_matcher *matcher, size_t count, gm_error *error);
/* Jump-forward: writes up to `capacity` of the bytes that must come next, and returns how many. */
GM_API size_t gm_matcher_get_forced_text(const gm_matcher *matcher, char *text, size_t capacity);
/* The same as tokens. A last one is left out where a longer one could span the end of the text. */
GM_API size_t gm_matcher_get_forced_tokens(const gm_matcher *matcher, int32_t *tokens, size_t capacity);

/* Fills row rows[i] of the bitmask from matchers[i], or row i where `rows` is NULL. A NULL matcher gets all
   ones. A row may be narrower than the vocabulary, as an engine's logits may be.
   With `drafts`, a further row follows for each token of the matcher's span, and holds the mask after it;
   from a forbidden token or -1 on, all ones. Where `rows` is NULL, the matchers' rows then follow each other.
 */
GM_API gm_status gm_matchers_fill_bitmask(const gm_matcher *const *matchers, size_t count,
                                          const int32_t *rows, const gm_token_spans *drafts,
                                          const gm_bitmask *bitmask, gm_error *error);

#ifdef __cplusplus
}
#endif
#endif
