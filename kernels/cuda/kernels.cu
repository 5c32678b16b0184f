/* The kernels. docs/kernels.md describes their design, and launch.h their grids. */
#define GM_FULL_BLOCKS

#include "../sequence/operations.h"
#include "apply.cuh"
#include "cut.cuh"
#include "search.cuh"
#include "tile.cuh"

/* The parameter stays in constant memory though its address is taken. `blocks` to a multiprocessor must leave
   the kernel enough registers not to spill. */
#define GM_KERNEL(name, threads, blocks)                                                                     \
    extern "C" __global__ void __launch_bounds__(threads, blocks) name(const __grid_constant__ gm_call call)

/* ---- Whole sequences and slots ---- */

/* Whether another row names the block's slot too, in which case the slot is failed. */
GM_DEVICE bool gm_fails_as_repeated(const gm_call &call) {
    gm_slot *slot = gm_call_slot(&call, blockIdx.x);
    if (!slot || !call.rows.slots || !gm_changes_named_slots(call.operation))
        return false;
    const int32_t number = call.rows.slots[blockIdx.x];
    bool is_repeated = false;
#pragma unroll 8
    for (uint32_t i = threadIdx.x; i < call.rows.count; i += blockDim.x)
        is_repeated |= call.rows.slots[i] == number && i != blockIdx.x;
    if (!__syncthreads_or(is_repeated))
        return false;
    if (threadIdx.x == 0)
        gm_fail_repeated_slot(slot);
    return true;
}

GM_KERNEL(gm_update_kernel, GM_WARP_THREADS, 8) {
    if (!gm_fails_as_repeated(call) && threadIdx.x == 0)
        gm_run_update(&call, blockIdx.x);
}

GM_KERNEL(gm_lookahead_kernel, GM_WARP_THREADS, 8) {
    __shared__ gm_lookahead room;
    if (threadIdx.x == 0)
        gm_run_lookahead(&call, blockIdx.x, &room);
}

extern "C" __global__ void __launch_bounds__(GM_BLOCK_THREADS, 4)
    gm_put_kernel(const __grid_constant__ gm_call call, const __grid_constant__ gm_slot content) {
    gm_block_copy(call.destination, &content, sizeof content);
}

GM_KERNEL(gm_fork_gather_kernel, GM_BLOCK_THREADS, 4) {
    if (const gm_slot *source = gm_fork_source(&call, blockIdx.x))
        gm_block_copy(gm_fork_staging(&call, blockIdx.x), source, call.view.slot_bytes);
}

GM_KERNEL(gm_fork_scatter_kernel, GM_BLOCK_THREADS, 4) {
    if (gm_fails_as_repeated(call))
        return;
    if (gm_fork_source(&call, blockIdx.x))
        gm_block_copy(gm_call_slot(&call, blockIdx.x), gm_fork_staging(&call, blockIdx.x),
                      call.view.slot_bytes);
    __syncthreads(); /* a new seed goes over the copied one */
    if (threadIdx.x == 0)
        gm_finish_fork(&call, blockIdx.x);
}

/* ---- Before the logits exist: a block for each row ---- */

/* Up to 262,144 tokens are one tile, so that each guard is walked once. */
enum { GM_TILE_WORDS = 8192 };

/* A byte step is a chain of dependent loads. The other warps have nothing to do while one thread plans, so
   they bring a small table's automaton, rows and parts, which lie ahead of its items, into the L1 cache. */
GM_DEVICE void gm_warm_table(const gm_sequence &sequence) {
    constexpr uint32_t most = 48 << 10, sector = 32, threads = GM_BLOCK_THREADS - GM_WARP_THREADS;
    const char *begin = reinterpret_cast<const char *>(sequence.terms.table.automaton.states);
    const size_t bytes = reinterpret_cast<const char *>(sequence.terms.table.items) - begin;
    if (threadIdx.x >= GM_WARP_THREADS && sequence.terms.grammar && bytes <= most)
        for (uint32_t offset = (threadIdx.x - GM_WARP_THREADS) * sector; offset < bytes;
             offset += threads * sector)
            gm_prefetch(begin + offset);
}

/* Brings the sequence into shared memory, walks it to the block's node and plans its mask there. */
GM_DEVICE gm_row_kind gm_plan_row(const gm_call &call, gm_masker &masker) {
    __shared__ gm_row_kind kind;
    gm_slot *slot = gm_call_slot(&call, blockIdx.x + call.pool.first_sequence);
    if (!slot)
        return GM_ROW_IDLE;
    gm_block_copy(&masker.sequence, &slot->sequence, sizeof masker.sequence);
    __syncthreads();
    gm_warm_table(masker.sequence);
    if (threadIdx.x == 0) {
        const gm_draft draft = gm_draft_of(&call.rows, blockIdx.x + call.pool.first_sequence);
        kind = gm_reach_node(&call.view, slot, &masker.sequence, &draft, blockIdx.y);
        if (kind != GM_ROW_IDLE)
            gm_masker_plan(masker, call.view.vocab);
        if (kind != GM_ROW_IDLE && gm_sequence_is_cut(&masker.sequence))
            slot->narrowed = 1;
    }
    __syncthreads();
    return kind;
}

/* Returns false, alike to every thread, where the budget has refused nothing or is known to have narrowed. */
GM_DEVICE bool gm_plan_without_budget(const gm_call &call, gm_slot &slot, gm_masker &masker) {
    if (masker.narrowed) {
        if (threadIdx.x == 0)
            slot.narrowed = 1;
        return false;
    }
    if (!masker.pinched || !__syncthreads_or(threadIdx.x == 0 && !slot.narrowed))
        return false;
    if (threadIdx.x == 0) {
        masker.sequence.terms.max_tokens = 0;
        gm_masker_plan(masker, call.view.vocab);
    }
    __syncthreads();
    return true;
}

/* Also lowers `first` to the tile's least allowed token. */
GM_DEVICE void gm_store_tile(const gm_tile &tile, uint32_t *words, uint32_t *first) {
    uint32_t own = GM_NO_TOKEN;
#pragma unroll 4
    for (uint32_t i = threadIdx.x; i < tile.word_count; i += GM_BLOCK_THREADS) {
        words[tile.first_word + i] = tile.words[i];
        own = min(own, tile.words[i] != 0 ? i : GM_NO_TOKEN);
    }
    if (own != GM_NO_TOKEN)
        atomicMin(first, 32 * (tile.first_word + own) +
                             static_cast<uint32_t>(__ffs(static_cast<int>(tile.words[own]))) - 1);
}

/* The code for sm_100 and later needs more than the 128 registers that two blocks would leave a thread. */
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 1000
enum { GM_PREPARE_BLOCKS = 1 };
#else
enum { GM_PREPARE_BLOCKS = 2 };
#endif

/* Serves GM_PREPARE and GM_FILL_BITMASK, which differ in where the words go. */
GM_KERNEL(gm_prepare_kernel, GM_BLOCK_THREADS, GM_PREPARE_BLOCKS) {
    __shared__ gm_masker masker;
    __shared__ uint32_t tile[GM_TILE_WORDS], first;
    const uint32_t index = blockIdx.x + call.pool.first_sequence;
    const gm_share rows = gm_rows_of(&call.rows, index);
    if (threadIdx.x == 0)
        first = GM_NO_TOKEN;
    const gm_row_kind kind = gm_plan_row(call, masker);
    const bool is_bitmask = call.operation == GM_FILL_BITMASK;
    if (is_bitmask && blockIdx.y >= rows.count)
        return;
    uint32_t *words = is_bitmask ? gm_bitmask_row(&call.bitmask, rows.first + blockIdx.y)
                                 : gm_call_words(&call, index, blockIdx.y);
    const uint32_t word_count = is_bitmask ? call.bitmask.word_count : call.pool.word_count;
    if (is_bitmask && !gm_is_masked(kind)) {
        for (uint32_t i = threadIdx.x; i < word_count; i += GM_BLOCK_THREADS)
            words[i] = ~0U;
        return;
    }
    /* A second pass, with no budget, shows whether that took anything out. As a rule a sequence needs one. */
    gm_slot *slot = gm_call_slot(&call, index);
#pragma unroll 1
    for (uint32_t pass = 0; kind != GM_ROW_IDLE && (pass == 0 || gm_plan_without_budget(call, *slot, masker));
         pass++) {
        for (uint32_t begin = 0; begin < word_count; begin += GM_TILE_WORDS) {
            const gm_tile part = {tile, begin, min(word_count - begin, static_cast<uint32_t>(GM_TILE_WORDS))};
            gm_masker_fill(masker, part);
            if (pass == 0)
                gm_store_tile(part, words, &first);
            for (uint32_t i = threadIdx.x; pass != 0 && i < part.word_count; i += GM_BLOCK_THREADS)
                if (words[begin + i] != tile[i])
                    slot->narrowed = 1;
            __syncthreads();
        }
    }
    if (!is_bitmask && threadIdx.x == 0)
        gm_ready_set(gm_call_ready(&call, index, blockIdx.y), gm_call_head(&call, index, kind, first),
                     &masker.sequence);
}

/* ---- After them: a block for each tile of a row ---- */

/* For the calls that is_aligned in host/batch/cuda.c picks out. */
template <gm_logit_type Type> GM_DEVICE void gm_apply_prepared(const gm_call &call) {
    gm_logits logits = call.logits; /* with what the compiler can know */
    logits.type = Type;
    logits.token_map = nullptr;
    const uint32_t index = blockIdx.x + call.pool.first_sequence;
    const gm_masked_row row = gm_prepared_row(&call, &logits, index, blockIdx.y);
    if (!gm_is_masked(row.head.kind))
        return;
    gm_apply_aligned<Type>(logits, row, gm_own_tile(call));
    gm_finish_tile(call, logits, row, gm_own_tile(call), gm_call_ready(&call, index, blockIdx.y));
}

GM_KERNEL(gm_apply_fp32_kernel, GM_BLOCK_THREADS, 4) {
    gm_apply_prepared<GM_FLOAT32>(call);
}

GM_KERNEL(gm_apply_fp16_kernel, GM_BLOCK_THREADS, 4) {
    gm_apply_prepared<GM_FLOAT16>(call);
}

GM_KERNEL(gm_apply_bf16_kernel, GM_BLOCK_THREADS, 4) {
    gm_apply_prepared<GM_BFLOAT16>(call);
}

GM_KERNEL(gm_apply_general_kernel, GM_BLOCK_THREADS, 4) {
    const gm_logits &logits = call.logits;
    const uint32_t index = blockIdx.x + call.pool.first_sequence;
    const bool is_prepared = call.operation == GM_APPLY;
    const gm_masked_row row = is_prepared ? gm_prepared_row(&call, &logits, index, blockIdx.y)
                                          : gm_foreign_row(&call, index, blockIdx.y);
    if (!gm_is_masked(row.head.kind))
        return;
    if (logits.token_map) {
        gm_apply_mapped(call, row, gm_own_tile(call));
        return;
    }
    if (logits.type == GM_FLOAT32)
        gm_apply_unaligned<4>(logits, row, gm_own_tile(call));
    else
        gm_apply_unaligned<2>(logits, row, gm_own_tile(call));
    if (is_prepared)
        gm_finish_tile(call, logits, row, gm_own_tile(call), gm_call_ready(&call, index, blockIdx.y));
    else if (blockIdx.z == 0 && !logits.is_shard && !gm_allows_any(row, logits.width))
        gm_store_logit(row.logits, logits.type, 0, 0);
}

/* Returns whether this is the last of a row's blocks to bring its tile's pick. */
GM_DEVICE bool gm_meet_tiles(gm_ready *ready, gm_pick pick) {
    if (threadIdx.x == 0)
        atomicMax(&ready->best, pick);
    return __syncthreads_or(threadIdx.x == 0 && gm_arrive(&ready->tiles_done, gridDim.z));
}

/* Leaves the row's pick in `ready`, from the first thread of the last of its blocks, and returns whether this
   is that block. Where a filter or the log probability needs the greatest logit, the tiles find that instead,
   and the last block does the rest alone. */
GM_DEVICE bool gm_sample_row(const gm_call &call, const gm_masked_row &row, gm_ready *ready) {
    __shared__ gm_cut cut;
    __shared__ gm_pick best;
    const gm_logits &logits = call.logits;
    const bool needs_cut = gm_needs_cut(&call, ready);
    gm_search search = {row, logits.type, logits.width, ready->noise, -FLT_MAX};
    search.noise.inverse_temperature = needs_cut ? 0 : search.noise.inverse_temperature;
    if (!gm_meet_tiles(ready, gm_search_columns(search, gm_own_tile(call))))
        return false;
    if (threadIdx.x == 0) {
        best = atomicExch(&ready->best, 0ULL);
        cut.needs_total = false;
        if (needs_cut && best != 0)
            cut = gm_cut_start(ready->filter, ready->noise.inverse_temperature, gm_pick_score(best),
                               logits.type, call.picks.log_probabilities != nullptr);
    }
    __syncthreads();
    gm_pick pick = best;
    if (needs_cut && pick != 0) {
        gm_run_cut(cut, row, logits);
        if (ready->noise.inverse_temperature != 0)
            pick = gm_search_columns(gm_search{row, logits.type, logits.width, ready->noise, cut.least},
                                     gm_columns{0, logits.width});
    }
    if (threadIdx.x == 0) {
        const int32_t token = ready->token = pick != 0 ? gm_pick_token(pick) : gm_default_pick(&call, &row);
        ready->log_probability = cut.needs_total
                                     ? gm_cut_log_probability(&cut, gm_logit_at(row.logits, logits.type,
                                                                                static_cast<uint32_t>(token)))
                                     : 0;
    }
    return true;
}

GM_KERNEL(gm_sample_kernel, GM_BLOCK_THREADS, 4) {
    const uint32_t index = blockIdx.x + call.pool.first_sequence;
    const gm_masked_row row = gm_prepared_row(&call, &call.logits, index, blockIdx.y);
    gm_ready *ready = gm_call_ready(&call, index, blockIdx.y);
    const bool is_sampled = gm_is_sampled(row.head.kind);
    if (!(is_sampled ? gm_sample_row(call, row, ready) : blockIdx.z == 0) || threadIdx.x != 0)
        return;
    if (!is_sampled)
        ready->token = -1;
    if (gridDim.y == 1 || gm_arrive(&gm_call_ready(&call, index, 0)->nodes_done, gridDim.y))
        gm_report_picks(&call, index);
}

template <typename Kernel> static const void *gm_address_of(Kernel *kernel) {
    return reinterpret_cast<const void *>(kernel);
}

const void *gm_kernel_address(gm_kernel kernel) {
    const void *const kernels[GM_KERNELS] = {
        gm_address_of(gm_update_kernel),       gm_address_of(gm_lookahead_kernel),
        gm_address_of(gm_put_kernel),          gm_address_of(gm_fork_gather_kernel),
        gm_address_of(gm_fork_scatter_kernel), gm_address_of(gm_prepare_kernel),
        gm_address_of(gm_apply_fp32_kernel),   gm_address_of(gm_apply_fp16_kernel),
        gm_address_of(gm_apply_bf16_kernel),   gm_address_of(gm_apply_general_kernel),
        gm_address_of(gm_sample_kernel)};
    return kernels[kernel];
}
