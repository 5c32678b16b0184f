/* Gramask: a sequence's mask inside a CUDA kernel of your own, such as a sampler or the end of a matmul.
 *
 *     __global__ void my_kernel(const gm_batch_view *view, ...) {
 *         __shared__ gm_device_mask mask;
 *         __shared__ uint32_t words[128];
 *         if (gm_device_mask_load(mask, view, slot))
 *             gm_device_mask_fill(mask, words, 128 * tile, 128);
 *     }
 *
 * `view` is gm_batch_get_view(batch, GM_DEVICE_LAYOUT). Blocks may have any size, in one dimension; past 512
 * threads, give the kernel __launch_bounds__, or it takes too many registers to launch. Every thread of the
 * block makes each call, with the same arguments, and each begins and ends with a barrier. The batch is only
 * read: order your kernel against its calls by a stream. Needs C++17. What detail/ declares is no part of the
 * API. */
#ifndef GRAMASK_DEVICE_CUH
#define GRAMASK_DEVICE_CUH

#include <gramask/detail/cuda/tile.cuh>
#include <gramask/detail/sequence/ready.h>

/* About 5.5 KiB. It must be in shared memory, and its fields are private. */
struct gm_device_mask {
    gm_masker masker;
    bool has_mask;
};

/* Takes a slot's sequence as it would stand after `draft_length` more tokens. Returns false where
   gm_batch_mask would leave the row as it is. */
GM_DEVICE bool gm_device_mask_load(gm_device_mask &mask, const gm_batch_view *view, int32_t slot,
                                   const int32_t *draft = nullptr, uint32_t draft_length = 0) {
    gm_sequence &sequence = mask.masker.sequence;
    const gm_slot *source = gm_slot_at(view, slot);
    __syncthreads(); /* the last mask may still be in use */
    if (source)
        gm_block_copy(&sequence, &source->sequence, sizeof sequence);
    __syncthreads();
    if (threadIdx.x == 0) {
        const bool has_failed = source && gm_slot_get_status(source) == GM_SLOT_FAILED;
        if (has_failed)
            sequence.progress.status = GM_SLOT_FAILED;
        for (uint32_t i = 0; source && i < draft_length && gm_sequence_is_live(&sequence); i++)
            gm_sequence_accept(&view->vocab, &sequence, draft[i], nullptr);
        mask.has_mask = has_failed || (source && gm_is_masked(gm_kind_of(&sequence)));
        if (mask.has_mask)
            gm_masker_plan(mask.masker, view->vocab);
    }
    __syncthreads();
    return mask.has_mask;
}

/* Writes `word_count` words of the mask, from word `first_word` on, to `words`: shared memory is fastest.
   They are what gm_batch_fill_bitmask gives, all ones included. Call it for as many tiles as you like. */
GM_DEVICE void gm_device_mask_fill(const gm_device_mask &mask, uint32_t *words, uint32_t first_word,
                                   uint32_t word_count) {
    __syncthreads(); /* the last tile may still be in use */
    if (mask.has_mask) {
        gm_masker_fill(mask.masker, gm_tile{words, first_word, word_count});
        return;
    }
    for (uint32_t i = threadIdx.x; i < word_count; i += blockDim.x)
        words[i] = ~0U;
    __syncthreads();
}

#endif
