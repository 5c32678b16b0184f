/* An engine's own kernel. */
#include "own_kernel.h"

#include <gramask/device.cuh>

static __global__ void own_kernel(const own_job job) {
    __shared__ gm_device_mask mask;
    __shared__ uint32_t words[OWN_TILE_WORDS];
    gm_device_mask_load(mask, job.view, job.slot, job.draft, job.draft_length);
    for (uint32_t tile = blockIdx.x; tile < job.tile_count; tile += gridDim.x) {
        gm_device_mask_fill(mask, words, tile * OWN_TILE_WORDS, OWN_TILE_WORDS);
        for (uint32_t i = threadIdx.x; i < OWN_TILE_WORDS; i += blockDim.x)
            job.words[(tile + 1) * OWN_TILE_WORDS - 1 - i] = words[OWN_TILE_WORDS - 1 - i];
    }
}

void launch_own_kernel(const gm_batch *batch, own_job job, unsigned threads) {
    job.view = gm_batch_get_view(batch, GM_DEVICE_LAYOUT);
#ifdef __CUDACC__
    own_kernel<<<2, threads>>>(job);
#else
    mock_run_now(
        dim3{2, 1, 1}, threads, [](const void *given) { own_kernel(*static_cast<const own_job *>(given)); },
        &job);
#endif
}
