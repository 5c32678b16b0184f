/* Gramask: many sequences at once, on the CPU or on a CUDA device. Needs no CUDA header.
 *
 * A batch has a fixed number of slots, each holding one sequence, and a fixed arena of grammars. The same
 * calls serve both devices and give the same results, bit for bit.
 *
 * Streams. `stream` is a cudaStream_t. Calls take effect in stream order; order two streams yourself. A CPU
 * batch ignores it and is done when the call returns. A batch belongs to one host thread at a time.
 *
 * Memory. An array marked [device] lies where the batch can reach it: device or pinned memory for CUDA, any
 * memory for the CPU. Everything else, the argument structs included, is host memory that is read before
 * the call returns. Structs start with their size, as in gramask.h.
 *
 * Graphs. Every call under "The decode step" only enqueues kernels: it never allocates or synchronises, and
 * may be captured. The other calls must not be captured, but leave captured graphs valid.
 *
 * Faults. A status reports a wrong argument or a CUDA error. A forbidden token, or a value out of range in a
 * [device] array, fails that slot alone. A slot number out of range is skipped like -1, and its status is
 * GM_SLOT_FAILED. A failed slot can only stop: its rows allow its stop tokens and nothing else. */
#ifndef GRAMASK_BATCH_H
#define GRAMASK_BATCH_H

#include <gramask/gramask.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { GM_MAX_STOP_TOKENS = 8, GM_MAX_MARKER_TOKENS = 8, GM_MAX_MARKER_BYTES = 32, GM_MAX_DRAFT_NODES = 64 };

/* ---- Batches ---- */

typedef struct gm_batch gm_batch;

typedef enum gm_device { GM_DEVICE_CPU = 0, GM_DEVICE_CUDA = 1 } gm_device;

typedef struct gm_batch_options {
    size_t size;
    gm_device device;
    int32_t cuda_ordinal;  /* which GPU */
    uint32_t slot_count;   /* default 256 */
    uint32_t max_rollback; /* tokens that a slot can undo: default 16, at most 1024 */
    size_t arena_bytes;    /* room for uploaded grammars: default 64 MiB */
    /* The most that rows.count times rows.node_count may be in gm_batch_prepare. Each takes a bit for each
       token. The default is 1,024, or slot_count if that is more, up to 8,192. */
    uint32_t max_prepared_rows;
} gm_batch_options;

/* Allocates all that the batch will need, and blocks. GM_ERROR_NO_DEVICE where there is no usable GPU.
   On a GPU it first checks the kernels against the CPU, and is GM_ERROR_CUDA if they differ. */
GM_API gm_status gm_batch_create(const gm_vocab *vocab, const gm_batch_options *options, gm_batch **out,
                                 gm_error *error);
/* Waits for the device. */
GM_API void gm_batch_free(gm_batch *batch);

/* Puts a grammar in the arena ahead of its requests, and keeps it from eviction. It waits only where
   megabytes of earlier uploads are still in the stream, or to evict in a batch that has forked. Uploads of
   one grammar are counted and share a copy. A full arena is GM_ERROR_LIMIT and disturbs no sequence. A table
   larger than the whole arena is GM_ERROR_ARGUMENT: no release will make room for it. */
GM_API gm_status gm_batch_upload(gm_batch *batch, const gm_grammar *grammar, void *stream, gm_error *error);
/* Undoes one upload. The last one, or a release of what only joins have brought, frees the room and fails any
   slot that still uses the grammar. */
GM_API gm_status gm_batch_release(gm_batch *batch, const gm_grammar *grammar, void *stream, gm_error *error);

/* ---- Requests ---- */

typedef struct gm_request {
    size_t size;
    const gm_grammar *grammar; /* NULL for a free sequence */
    /* Allowed only where the document is complete. NULL means the vocabulary's. With none, the sequence
       finishes as soon as nothing can follow. */
    const int32_t *stop_tokens;
    size_t stop_token_count;
    /* The sequence reasons freely until it has produced these tokens in a row. The grammar holds after, but
       for a few bytes of whitespace before a JSON value. */
    const int32_t *marker_tokens;
    size_t marker_token_count;
    uint32_t max_reasoning_tokens; /* after this many, the masks force the marker; 0 for no cap */
    /* The masks steer so that reasoning, document and stop token fit in this many; 0 for no budget. */
    uint32_t max_tokens;
    float temperature; /* for sampling; 0 is greedy */
    uint64_t seed;
    /* Each in turn narrows the allowed tokens, at the temperature; 0 for none. Ties are kept. */
    uint32_t top_k; /* the k greatest logits */
    float top_p;    /* the fewest greatest that hold this share of what top_k left; at most 1 */
    float min_p;    /* those at least this share as probable as the greatest; at most 1 */
    /* Under a budget, reasoning ends in time to leave the document this many tokens, where the budget has
       them. 0 leaves it half of what there is to spare up to 256, or a quarter where that is more. */
    uint32_t min_answer_tokens;
    /* In place of marker_tokens: a special token's name, or up to GM_MAX_MARKER_BYTES of text, in any tokens.
     */
    const char *marker_text;
    size_t marker_text_length;
} gm_request;

/* Starts a sequence in `slot`, replacing what was there. A budget too small for the grammar is
   GM_ERROR_LIMIT, and the message gives the least that would do.

   With a grammar that is in the arena it never waits. Any other it brings in, as an upload does, and the room
   comes from those that no slot uses, least recently used first. Where only gaps are left, it moves the
   tables together, which waits for the stream. So it is GM_ERROR_LIMIT only if those in use leave too few
   bytes. */
GM_API gm_status gm_batch_join(gm_batch *batch, int32_t slot, const gm_request *request, void *stream,
                               gm_error *error);
GM_API gm_status gm_batch_leave(gm_batch *batch, int32_t slot, void *stream, gm_error *error);

/* Preemption. A saved sequence is gm_saved_sequence_bytes() of host memory, without its rollback history.
   It resumes in any slot of any batch of this process, on either device, given the same grammar, which
   comes into the arena as in a join. Saving waits for the stream. */
GM_API size_t gm_saved_sequence_bytes(void);
GM_API gm_status gm_batch_save(gm_batch *batch, int32_t slot, void *saved, void *stream, gm_error *error);
/* The slot's grammar, which the caller frees, or NULL. It waits only in a batch that has forked. */
GM_API gm_status gm_batch_get_grammar(gm_batch *batch, int32_t slot, gm_grammar **out, void *stream,
                                      gm_error *error);
GM_API gm_status gm_batch_restore(gm_batch *batch, int32_t slot, const gm_grammar *grammar, const void *saved,
                                  void *stream, gm_error *error);

/* ---- The decode step ---- */

/* The sequences that a call works on, and their drafts.
 *
 * Without a draft, sequence i has row i of the logits. With one it has node_count rows, from
 * i * node_count. Node 0 is the sequence as it stands and its token is not read; the row of any other node
 * is for what follows that node's token. So a chain of k draft tokens has k + 1 nodes.
 *
 * With row_starts the drafts are ragged: sequence i has the rows from row_starts[i] up to row_starts[i + 1],
 * from none to node_count of them. An array of "count x node_count" then has row_count entries instead, and
 * like the logits is laid out by rows. Links still count from a sequence's own node 0. */
typedef struct gm_batch_rows {
    size_t size;
    uint32_t count;
    const int32_t *slots; /* [device] count: -1 skips a sequence; NULL means 0, 1, 2 and so on. In a call
                             that changes sequences, a slot that appears twice fails. */
    uint32_t node_count;  /* at most GM_MAX_DRAFT_NODES; 0 or 1 for no draft */
    const int32_t *draft_tokens; /* [device] count x node_count, padded with -1 */
    /* [device] count x node_count, for a tree: a later node of the same sequence, or -1. NULL for a chain. */
    const int32_t *first_child, *next_sibling;
    const int32_t *row_starts; /* [device] count + 1, or NULL */
    uint32_t row_count;        /* with row_starts: how many rows there are in all */
} gm_batch_rows;

typedef enum gm_logit_type { GM_FLOAT32 = 0, GM_FLOAT16 = 1, GM_BFLOAT16 = 2 } gm_logit_type;

typedef struct gm_logits {
    size_t size;
    void *data; /* [device] aligned to one element */
    gm_logit_type type;
    uint32_t width;       /* columns: more or fewer than the vocabulary has. One with no token is masked. */
    size_t row_stride;    /* in elements; 0 means `width` */
    bool is_shard;        /* one part of a row that is split between ranks, so it may be masked wholly */
    uint32_t first_token; /* of a shard: column c is token first_token + c */
    const int32_t *token_map; /* [device] width, for a draft head: column c is token token_map[c] */
} gm_logits;

/* XGrammar's and llguidance's layout: bit (t % 32) of word t / 32 is 1 where token t is allowed. */
typedef struct gm_bitmask {
    size_t size;
    uint32_t *words; /* [device] */
    uint32_t row_count, word_count;
    size_t row_stride; /* in words; 0 means `word_count` */
} gm_bitmask;

/* Several tokens for each sequence: `length` of them from i * length, or with `starts` those from starts[i]
   up to starts[i + 1]. A token of -1 is padding. */
typedef struct gm_token_spans {
    size_t size;
    const int32_t *tokens; /* [device] */
    uint32_t length;
    const int32_t *starts; /* [device] count + 1, or NULL */
    uint32_t token_count;  /* with starts: how many tokens there are in all */
} gm_token_spans;

/* What sampling gives. Both are [device] count x node_count. */
typedef struct gm_picks {
    size_t size;
    int32_t *tokens; /* the tokens picked, padded with -1 */
    /* NULL, or for each token the natural logarithm of its probability in the distribution that it was drawn
       from; for a greedy request, among the allowed tokens at temperature 1. Padded with 0. */
    float *log_probabilities;
} gm_picks;

typedef enum gm_slot_status {
    GM_SLOT_EMPTY = 0,
    GM_SLOT_RUNNING = 1,   /* the document is not yet complete */
    GM_SLOT_MAY_STOP = 2,  /* it is complete, and could go on */
    GM_SLOT_MUST_STOP = 3, /* only stop tokens remain: let this override a minimum length */
    GM_SLOT_FINISHED = 4,
    GM_SLOT_FAILED = 5
} gm_slot_status;

/* The step in two halves, which keeps the grammar off the critical path.
 *
 * This half needs no logits: run it on a side stream during the forward pass. It advances by `tokens`, as
 * gm_batch_advance does unless that is NULL, and leaves a ready mask for each row until the next call of it.
 */
GM_API gm_status gm_batch_prepare(gm_batch *batch, const gm_batch_rows *rows, const int32_t *tokens,
                                  void *stream, gm_error *error);
/* The other half is either of these, with the same rows. A sequence may be skipped by now, but one that was
   not prepared in its place fails. Neither advances: give the tokens to the next gm_batch_prepare.

   Applying sets forbidden logits to minus infinity, in place; allowed ones keep their bits. A row is left as
   it is where its slot is skipped, empty, free or finished, or its draft node is padding or forbidden.
   Where only stop tokens are allowed and all of them are minus infinity already, the first gets 0.
   Unless it is a shard, a row with no allowed column gets 0 in its first; where that is a sequence's own
   row over the real vocabulary, the slot fails. */
GM_API gm_status gm_batch_apply_prepared(gm_batch *batch, const gm_batch_rows *rows, const gm_logits *logits,
                                         void *stream, gm_error *error);
/* Picks an allowed token for each running sequence, by its request's settings and seed. The logits are only
   read, and may be neither a shard nor mapped. NaN counts as minus infinity.
   With a draft it goes on to the next node for as long as it picks that node's token, which gives the very
   tokens that decoding one at a time would; gm_batch_advance_spans takes them. */
GM_API gm_status gm_batch_sample_prepared(gm_batch *batch, const gm_batch_rows *rows, const gm_logits *logits,
                                          const gm_picks *picks, void *stream, gm_error *error);

/* tokens: [device] count; -1 for none. A sequence that has ended ignores tokens. */
GM_API gm_status gm_batch_advance(gm_batch *batch, const gm_batch_rows *rows, const int32_t *tokens,
                                  void *stream, gm_error *error);
GM_API gm_status gm_batch_advance_spans(gm_batch *batch, const gm_batch_rows *rows,
                                        const gm_token_spans *spans, void *stream, gm_error *error);

/* Whole steps on one stream, for any number of rows. They leave the prepared masks as they are. */
/* Prepares and applies. */
GM_API gm_status gm_batch_mask(gm_batch *batch, const gm_batch_rows *rows, const gm_logits *logits,
                               void *stream, gm_error *error);
/* Advances, prepares and applies. */
GM_API gm_status gm_batch_advance_and_mask(gm_batch *batch, const gm_batch_rows *rows, const int32_t *tokens,
                                           const gm_logits *logits, void *stream, gm_error *error);
/* Prepares, samples, and advances by the picks. `tokens` is as in gm_picks. */
GM_API gm_status gm_batch_sample(gm_batch *batch, const gm_batch_rows *rows, const gm_logits *logits,
                                 int32_t *tokens, void *stream, gm_error *error);

/* statuses: [device] count, receives a gm_slot_status each. In pinned memory, the host reads them without
   a stall. */
GM_API gm_status gm_batch_get_status(gm_batch *batch, const gm_batch_rows *rows, int32_t *statuses,
                                     void *stream, gm_error *error);
/* narrowed: [device] count, receives 1 where max_tokens has taken a token out of any mask made for the slot
   since it joined, a draft's included, or has ended the sequence; else 0. A rollback does not clear it. */
GM_API gm_status gm_batch_get_narrowed(gm_batch *batch, const gm_batch_rows *rows, int32_t *narrowed,
                                       void *stream, gm_error *error);

/* The masks as bits. A row that gm_batch_mask would leave as it is gets all ones. */
GM_API gm_status gm_batch_fill_bitmask(gm_batch *batch, const gm_batch_rows *rows, const gm_bitmask *bitmask,
                                       void *stream, gm_error *error);
/* Masks logits by anyone's bitmask, and touches no sequence: here `rows->slots` names groups of node_count
 * rows of the bitmask, or with row_starts the first row of each. */
GM_API gm_status gm_batch_apply_bitmask(gm_batch *batch, const gm_batch_rows *rows, const gm_bitmask *bitmask,
                                        const gm_logits *logits, void *stream, gm_error *error);

/* nodes: [device] count, receives the last node of the longest path that the grammar accepts. For a chain
   that is the number of draft tokens accepted. */
GM_API gm_status gm_batch_check_draft(gm_batch *batch, const gm_batch_rows *rows, int32_t *nodes,
                                      void *stream, gm_error *error);
/* Advances along the draft's path to nodes[i] ([device] count): for a chain, by that many tokens. */
GM_API gm_status gm_batch_commit_draft(gm_batch *batch, const gm_batch_rows *rows, const int32_t *nodes,
                                       void *stream, gm_error *error);
/* Undoes the last counts[i] tokens ([device] count) given to each slot: stop tokens, refused and ignored
   ones too. A slot that is asked for more than it remembers fails. */
GM_API gm_status gm_batch_rollback(gm_batch *batch, const gm_batch_rows *rows, const int32_t *counts,
                                   void *stream, gm_error *error);
/* Each slot becomes a copy of slot parents[i] ([device] count; -1 for no change) as it was before the call.
   That forks, reorders beams, and takes or restores a snapshot in a spare slot.
   seeds: [device] count, new seeds for the copies, or NULL. */
GM_API gm_status gm_batch_fork(gm_batch *batch, const gm_batch_rows *rows, const int32_t *parents,
                               const uint64_t *seeds, void *stream, gm_error *error);

/* Jump-forward: the bytes that must come next. text: [device] count x capacity. lengths: [device] count. */
GM_API gm_status gm_batch_get_forced_text(gm_batch *batch, const gm_batch_rows *rows, char *text,
                                          uint32_t capacity, int32_t *lengths, void *stream, gm_error *error);
/* The same as a draft chain. A last token is left out where a longer one could span the end of the text.
   tokens: [device] count x node_count, laid out like draft_tokens; node 0 is not written.
   counts: [device] count, or NULL; fit for gm_batch_commit_draft. */
GM_API gm_status gm_batch_get_forced_tokens(gm_batch *batch, const gm_batch_rows *rows, int32_t *tokens,
                                            int32_t *counts, void *stream, gm_error *error);

/* ---- [device] memory, for programs that make no CUDA calls of their own ---- */

/* Both block. A buffer is aligned to 64 bytes, and must be freed before its batch. */
GM_API gm_status gm_batch_create_buffer(gm_batch *batch, size_t bytes, void **out, gm_error *error);
GM_API void gm_batch_free_buffer(gm_batch *batch, void *buffer);
/* Copies in any direction, and waits for the stream. */
GM_API gm_status gm_batch_copy(gm_batch *batch, void *to, const void *from, size_t bytes, void *stream,
                               gm_error *error);

/* ---- Kernels of your own ---- */

/* A [device] pointer for the functions of <gramask/device.cuh>, good for the life of the batch. `layout`
   is that header's GM_DEVICE_LAYOUT; the result is NULL where this library lays its memory out otherwise. */
typedef struct gm_batch_view gm_batch_view;
GM_API const gm_batch_view *gm_batch_get_view(const gm_batch *batch, uint32_t layout);

#ifdef __cplusplus
}
#endif
#endif
