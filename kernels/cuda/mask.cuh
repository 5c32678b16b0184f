/* Masking one block's columns of a row, from any source of mask words. A source has a `token_count`, from
 * which on tokens are forbidden, and a gm_build(source, words, first_word, word_count) that the whole block
 * calls and that ends with a barrier. */
#ifndef GM_MASK_CUH
#define GM_MASK_CUH

#include "store.cuh"

/* A shard's tile may straddle one more word, and gm_window_bits reads another. */
enum { GM_TILE_WORDS = GM_MAX_TILE_TOKENS / 32 + 2 };

/* One row, and the columns of it at hand. */
struct gm_columns {
    char *row;
    uint32_t begin, end;
    bool write; /* otherwise they are only searched */
};

/* The tokens that mapped columns name. A draft head's map is sorted as a rule, so this is a narrow range. */
GM_DEVICE gm_window gm_mapped_range(const gm_logits &logits, const gm_columns &columns,
                                    uint32_t token_count) {
    __shared__ uint32_t low, high;
    if (threadIdx.x == 0) {
        low = token_count;
        high = 0;
    }
    __syncthreads();
    uint32_t own_low = token_count;
    uint32_t own_high = 0;
    for (uint32_t column = columns.begin + threadIdx.x; column < columns.end; column += GM_BLOCK_THREADS) {
        const uint32_t token = static_cast<uint32_t>(logits.token_map[column]);
        if (token < token_count) {
            own_low = min(own_low, token);
            own_high = max(own_high, token + 1);
        } else if (columns.write) {
            gm_forbid(columns.row, logits.type, column);
        }
    }
    atomicMin(&low, own_low);
    atomicMax(&high, own_high);
    __syncthreads();
    return gm_window{nullptr, low, high};
}

/* Returns whether this thread met an allowed column. */
GM_DEVICE bool gm_mask_mapped(const gm_logits &logits, const gm_columns &columns, const gm_window &tile) {
    bool allowed = false;
    for (uint32_t column = columns.begin + threadIdx.x; column < columns.end; column += GM_BLOCK_THREADS) {
        const uint32_t token = static_cast<uint32_t>(logits.token_map[column]);
        if (token < tile.begin || token >= tile.end)
            continue;
        if (gm_window_bits(tile, token) & 1U)
            allowed = true;
        else if (columns.write)
            gm_forbid(columns.row, logits.type, column);
    }
    return allowed;
}

/* The least allowed token of this thread's share of a tile, or UINT32_MAX. */
GM_DEVICE uint32_t gm_first_allowed(const gm_window &tile) {
    for (uint32_t token = tile.begin + 32 * threadIdx.x; token < tile.end; token += 32 * GM_BLOCK_THREADS) {
        const uint32_t bits = gm_window_bits(tile, token);
        const uint32_t found = token + static_cast<uint32_t>(__ffs(static_cast<int>(bits))) - 1;
        if (bits != 0 && found < tile.end)
            return found;
    }
    return UINT32_MAX;
}

/* Returns, to the whole block, whether any of the columns is allowed. */
template <typename Source>
GM_DEVICE bool gm_mask_columns(const gm_logits &logits, const gm_columns &columns, const Source &source,
                               uint32_t *words) {
    const gm_window range = logits.token_map ? gm_mapped_range(logits, columns, source.token_count)
                                             : gm_window{nullptr, logits.first_token + columns.begin,
                                                         logits.first_token + columns.end};
    bool allowed = false;
    for (uint32_t begin = range.begin;; begin += GM_MAX_TILE_TOKENS) {
        /* The threads are done with the last tile, and with the range, before either is written again. */
        if (begin != range.begin || begin >= range.end)
            allowed = __syncthreads_or(allowed);
        if (begin >= range.end)
            return allowed;
        const gm_window tile = {words, begin, min(range.end, begin + GM_MAX_TILE_TOKENS)};
        gm_build(source, words, begin / 32, (tile.end + 31) / 32 - begin / 32);
        if (logits.token_map) {
            allowed |= gm_mask_mapped(logits, columns, tile);
            continue;
        }
        if (columns.write)
            gm_store_tile(columns.row + columns.begin * gm_logit_bytes(logits.type), logits.type, tile);
        allowed |= gm_first_allowed(tile) != UINT32_MAX;
    }
}

/* The block that owns a row's first column also sees to it that the row keeps a finite logit. Its own tile
   nearly always shows an allowed token; where it doesn't, it searches the rest. `slot` may be NULL. */
template <typename Source>
GM_DEVICE void gm_mask_row(const gm_call &call, gm_slot *slot, const Source &source, uint32_t *words) {
    const gm_logits &logits = call.logits;
    const uint32_t begin = blockIdx.z * call.tile_tokens;
    gm_columns columns = {gm_logits_row(&logits, gm_call_row(&call, blockIdx.x, blockIdx.y)), begin,
                          min(logits.width, begin + call.tile_tokens), true};
    while (!gm_mask_columns(logits, columns, source, words) && blockIdx.z == 0 && !logits.is_shard) {
        if (columns.end == logits.width) {
            if (threadIdx.x == 0)
                gm_rescue_row(&call, slot, blockIdx.x, blockIdx.y);
            return;
        }
        columns = {columns.row, columns.end, min(logits.width, columns.end + GM_MAX_TILE_TOKENS), false};
    }
}

#endif
