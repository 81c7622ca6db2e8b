/* Scoring one block of images with one batch of queries, by whichever kernel suits them. */
#ifndef FY_TILES_GPU_SCORER_H
#define FY_TILES_GPU_SCORER_H

#include <ferry/program.h>

#include "tiles/gpu/batch.h"
#include "tiles/gpu/blocks.h"
#include "tiles/gpu/tiling.h"
#include "tiles/gpu/workspace.h"

typedef struct fy_scorer {
    const fy_gpu_batch *batch;
    const fy_tiles_block *block; /* whose pixels are on the device by the first launch */
    int64_t maps[3];             /* the block's, for each query */
    int64_t windows;             /* in those; if there are none, the rest is not set */
    fy_tiling tiling;
    fy_banding banding;
    ferry_program *direct;
    ferry_program *products[TILES_LIST_ALL + 1]; /* for each mode that they take */
} fy_scorer;

fy_scorer fy_tiles_gpu_scorer_plan(const fy_workspace *space, const fy_gpu_batch *batch,
                                   const fy_tiles_block *block);

/* Builds the kernel for launches of one mode: the products, if they are allowed and the plan has
 * them. If that kernel needs smaller groups, this lowers the workspace's limit and gives
 * FERRY_AGAIN, and the caller plans anew. */
ferry_status fy_tiles_gpu_scorer_build(fy_workspace *space, fy_scorer *scorer, int mode,
                                       bool allows_products);

/* Plans and builds for maps. Close it even if this fails. */
ferry_status fy_tiles_gpu_scorer_open(fy_workspace *space, const fy_gpu_batch *batch,
                                      const fy_tiles_block *block, bool allows_products,
                                      fy_scorer *scorer);
void fy_tiles_gpu_scorer_close(fy_scorer *scorer);

/* Writes the maps of `count` of the batch's queries from `first`, which are `query_bytes` apart.
 * The products take all of a batch. */
ferry_status fy_tiles_gpu_score(fy_workspace *space, const fy_scorer *scorer, int64_t first,
                                int64_t count, const ferry_array *maps, int64_t query_bytes);

/* One of a search's launches. By FFT, the workspace's map must hold the scores. */
ferry_status fy_tiles_gpu_sift(fy_workspace *space, const fy_scorer *scorer, int mode,
                               const tiles_search *search, ferry_buffer *lists);

#endif
