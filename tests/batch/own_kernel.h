/* An engine's own kernel, written against <gramask/device.cuh> alone. */
#ifndef GM_OWN_KERNEL_H
#define GM_OWN_KERNEL_H

#include <gramask/batch.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { OWN_TILE_WORDS = 50 };

typedef struct own_job {
    const gm_batch_view *view;
    int32_t slot;
    const int32_t *draft;
    uint32_t draft_length;
    uint32_t *words;
    uint32_t tile_count;
} own_job;

/* Two blocks take the tiles in turn and write them to `words`. Fills in the view, and uses the default
 * stream. */
void launch_own_kernel(const gm_batch *batch, own_job job, unsigned threads);

#ifdef __cplusplus
}
#endif
#endif
