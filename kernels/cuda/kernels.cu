/* The kernels. docs/kernels.md describes their design, and launch.h their grids. */
#include "../sequence/operations.h"
#include "launch.h"
#include "mask.cuh"
#include "pick.cuh"
#include "tile.cuh"

/* The parameter stays in constant memory though its address is taken. */
#define GM_KERNEL(name, threads, blocks)                                                                     \
    extern "C" __global__ void __launch_bounds__(threads, blocks) name(const __grid_constant__ gm_call call)

/* ---- One thread for each sequence ---- */

GM_KERNEL(gm_update_kernel, 32, 16) {
    gm_run_update(&call, blockIdx.x);
}

GM_KERNEL(gm_lookahead_kernel, 32, 16) {
    __shared__ gm_lookahead room;
    gm_run_lookahead(&call, blockIdx.x, &room);
}

/* ---- Whole slots ---- */

GM_DEVICE gm_tally *gm_tally_of(const gm_call &call) {
    return call.view.tallies + gm_call_slot_number(&call, blockIdx.x);
}

extern "C" __global__ void __launch_bounds__(GM_BLOCK_THREADS, 8)
    gm_put_kernel(const __grid_constant__ gm_call call, const __grid_constant__ gm_slot content) {
    if (call.destination)
        gm_block_copy(call.destination, &content, sizeof content);
}

GM_KERNEL(gm_fork_gather_kernel, GM_BLOCK_THREADS, 8) {
    const gm_slot *source = gm_fork_source(&call, blockIdx.x);
    if (source)
        gm_block_copy(gm_fork_staging(&call, blockIdx.x), source, call.view.slot_bytes);
    if (source && threadIdx.x == 0)
        atomicMax(&gm_tally_of(call)->fork_row, blockIdx.x + 1);
}

GM_KERNEL(gm_fork_scatter_kernel, GM_BLOCK_THREADS, 8) {
    const bool copies = gm_fork_source(&call, blockIdx.x) && gm_tally_of(call)->fork_row == blockIdx.x + 1;
    if (copies)
        gm_block_copy(gm_call_slot(&call, blockIdx.x), gm_fork_staging(&call, blockIdx.x),
                      call.view.slot_bytes);
    __syncthreads(); /* a new seed goes over the copied one */
    if (threadIdx.x == 0 && copies)
        gm_tally_of(call)->fork_row = 0;
    if (threadIdx.x == 0)
        gm_finish_fork(&call, blockIdx.x);
}

/* ---- A block for each tile of a row ---- */

struct gm_block_state {
    gm_masker masker; /* at the block's node */
    gm_undo undo;
    uint32_t undo_index;
    bool has_undo, has_mask, is_last;
    uint32_t words[GM_TILE_WORDS];
};

struct gm_sequence_source {
    const gm_masker &masker;
    uint32_t token_count;
};

GM_DEVICE void gm_build(const gm_sequence_source &source, uint32_t *words, uint32_t first_word,
                        uint32_t word_count) {
    gm_masker_fill(source.masker, gm_tile{words, first_word, word_count});
}

struct gm_bitmask_source {
    const uint32_t *row;
    uint32_t token_count;
};

GM_DEVICE void gm_build(const gm_bitmask_source &source, uint32_t *words, uint32_t first_word,
                        uint32_t word_count) {
#pragma unroll 8
    for (uint32_t i = threadIdx.x; i < word_count; i += GM_BLOCK_THREADS)
        words[i] = first_word + i < source.token_count / 32 ? __ldg(source.row + first_word + i) : 0;
    __syncthreads();
}

/* Counts this block among those of its sequence. The last to arrive may change the slot, since the others
   already hold their copies; the count is then back at 0. To read what they wrote it needs a fence, which
   empties the L1 cache. */
GM_DEVICE bool gm_arrive(gm_tally *tally) {
    const unsigned last = gridDim.y * gridDim.z - 1;
    return gm_release_increment(&tally->arrivals, last) == last;
}

/* A byte step is a chain of dependent loads. The last two warps have nothing to do meanwhile, so they bring a
   small table's automaton, rows and parts, which lie ahead of its items, into the L1 cache. */
GM_DEVICE void gm_warm_table(const gm_sequence &sequence) {
    constexpr uint32_t most = 24 << 10, sector = 32, first_thread = GM_BLOCK_THREADS - 64;
    const char *begin = reinterpret_cast<const char *>(sequence.terms.table.automaton.states);
    const size_t bytes = reinterpret_cast<const char *>(sequence.terms.table.items) - begin;
    if (threadIdx.x >= first_thread && sequence.terms.grammar && bytes <= most)
        for (uint32_t offset = (threadIdx.x - first_thread) * sector; offset < bytes; offset += 64 * sector)
            gm_prefetch(begin + offset);
}

/* Brings the sequence into shared memory, gives it `token` unless that is -1, walks it to the block's node
   and plans its mask there. Returns whether it has one.

   Every block of a row advances its own copy, which takes no longer than waiting for one block to do it. A
   second warp meanwhile finds out whether this is the block to write the result back. */
GM_DEVICE bool gm_prepare(const gm_call &call, gm_block_state &state, gm_slot *slot, int32_t token) {
    gm_sequence &sequence = state.masker.sequence;
    gm_block_copy(&sequence, &slot->sequence, sizeof sequence);
    __syncthreads();
    gm_warm_table(sequence);
    if (threadIdx.x == 0) {
        state.undo_index = sequence.history.next;
        state.has_undo = gm_give_token(&call.view, &sequence, token, &state.undo);
        const gm_draft draft = gm_draft_of(&call.rows, blockIdx.x);
        state.has_mask = gm_reach_node(&call.view, slot, &sequence, &draft, blockIdx.y);
        if (state.has_mask)
            gm_masker_plan(state.masker, call.view.vocab);
    }
    if (threadIdx.x == 32 && token != -1)
        state.is_last = gm_arrive(gm_tally_of(call));
    __syncthreads();
    if (token != -1 && state.is_last) {
        gm_block_copy(&slot->sequence, &sequence, sizeof sequence);
        if (state.has_undo)
            gm_block_copy(gm_slot_undo(slot, state.undo_index), &state.undo, sizeof state.undo);
    }
    return state.has_mask;
}

GM_KERNEL(gm_mask_kernel, GM_BLOCK_THREADS, GM_BLOCKS_PER_MULTIPROCESSOR) {
    __shared__ gm_block_state state;
    const int32_t token = call.input ? call.input[blockIdx.x] : -1;
    gm_slot *slot = gm_call_slot(&call, blockIdx.x);
    if (slot && gm_prepare(call, state, slot, token) && !gm_sequence_is_free(&state.masker.sequence))
        gm_mask_row(call, slot, gm_sequence_source{state.masker, call.view.vocab.size}, state.words);
}

GM_KERNEL(gm_fill_bitmask_kernel, GM_BLOCK_THREADS, GM_BLOCKS_PER_MULTIPROCESSOR) {
    __shared__ gm_block_state state;
    gm_slot *slot = gm_call_slot(&call, blockIdx.x);
    const uint32_t first_word = blockIdx.z * call.tile_tokens / 32;
    const uint32_t word_count = min(call.tile_tokens / 32, call.bitmask.word_count - first_word);
    const bool is_masked =
        slot && gm_prepare(call, state, slot, -1) && !gm_sequence_is_free(&state.masker.sequence);
    if (is_masked)
        gm_masker_fill(state.masker, gm_tile{state.words, first_word, word_count});
    uint32_t *words = gm_bitmask_row(&call.bitmask, gm_call_row(&call, blockIdx.x, blockIdx.y)) + first_word;
    for (uint32_t i = threadIdx.x; i < word_count; i += GM_BLOCK_THREADS)
        words[i] = is_masked ? state.words[i] : ~0U;
}

GM_KERNEL(gm_apply_bitmask_kernel, GM_BLOCK_THREADS, GM_BLOCKS_PER_MULTIPROCESSOR) {
    __shared__ uint32_t words[GM_TILE_WORDS];
    if (const uint32_t *row = gm_call_source_row(&call, blockIdx.x, blockIdx.y))
        gm_mask_row(call, nullptr, gm_bitmask_source{row, call.bitmask.word_count * 32}, words);
}

/* The best pick of the block's tile, in its first thread; 0 where nothing is allowed. */
GM_DEVICE unsigned long long gm_pick_in_tile(const gm_call &call, gm_block_state &state) {
    __shared__ uint32_t bar;
    __shared__ unsigned long long best;
    if (threadIdx.x == 0) {
        bar = gm_order(-INFINITY);
        best = 0;
    }
    const uint32_t begin = blockIdx.z * call.tile_tokens;
    const gm_window tile = {state.words, begin, min(call.logits.width, begin + call.tile_tokens)};
    gm_masker_fill(state.masker, gm_tile{state.words, begin / 32, (tile.end - begin + 31) / 32});
    gm_search search = {gm_logits_row(&call.logits, gm_call_row(&call, blockIdx.x, blockIdx.y)),
                        call.logits.type, gm_sequence_noise(&state.masker.sequence), &bar, 0};
    gm_search_tile(search, tile);
    /* A 64-bit atomic in shared memory is a retry loop, so only the threads that can still win try. */
    if (search.best >> 32 >= *static_cast<volatile uint32_t *>(&bar))
        atomicMax(&best, search.best);
    __syncthreads();
    return best;
}

GM_KERNEL(gm_sample_kernel, GM_BLOCK_THREADS, GM_BLOCKS_PER_MULTIPROCESSOR) {
    __shared__ gm_block_state state;
    gm_slot *slot = gm_call_slot(&call, blockIdx.x);
    const unsigned long long pick =
        slot && gm_prepare(call, state, slot, -1) ? gm_pick_in_tile(call, state) : 0;
    if (threadIdx.x != 0)
        return;
    gm_tally *tally = slot ? gm_tally_of(call) : nullptr;
    if (pick != 0)
        atomicMax(&tally->best[blockIdx.y], pick);
    if (slot ? !gm_arrive(tally) : blockIdx.y + blockIdx.z != 0)
        return;
    __threadfence();
    gm_take_picks(&call, blockIdx.x, slot ? tally->best : nullptr);
    for (uint32_t node = 0; slot && node < gridDim.y; node++)
        tally->best[node] = 0;
}

template <typename Kernel> static const void *gm_address_of(Kernel *kernel) {
    return reinterpret_cast<const void *>(kernel);
}

const void *gm_kernel_address(gm_kernel kernel) {
    const void *const kernels[GM_KERNELS] = {
        gm_address_of(gm_update_kernel),       gm_address_of(gm_lookahead_kernel),
        gm_address_of(gm_put_kernel),          gm_address_of(gm_fork_gather_kernel),
        gm_address_of(gm_fork_scatter_kernel), gm_address_of(gm_mask_kernel),
        gm_address_of(gm_fill_bitmask_kernel), gm_address_of(gm_apply_bitmask_kernel),
        gm_address_of(gm_sample_kernel)};
    return kernels[kernel];
}
