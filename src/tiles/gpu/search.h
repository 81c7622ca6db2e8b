/* Listing the windows of one block that may be matches for one batch; results.cl has the idea. */
#ifndef FY_TILES_GPU_SEARCH_H
#define FY_TILES_GPU_SEARCH_H

#include "tiles/gpu/scorer.h"

/* The fields are those of a shortlist. */
typedef struct fy_search_goal {
    int64_t top;
    int64_t reach[2];
    double cutoff;
    bool per_image;
    bool counts; /* the windows within the cutoff, whether or not they are listed */
} fy_search_goal;

typedef struct fy_search {
    fy_scorer scorer;
    tiles_search layout;
    int last_mode; /* of the last launch that scores */
    /* For each query: the most windows that can be listed, and a guess that is seldom too low. */
    int64_t capacity;
    int64_t likely;
    int64_t table_bytes;
    int64_t map_bytes; /* for the FFT */
} fy_search;

/* Plans and builds. Close its scorer even if this fails. */
ferry_status fy_tiles_gpu_search_open(fy_workspace *space, const fy_gpu_batch *batch,
                                      const fy_tiles_block *block, const fy_search_goal *goal,
                                      fy_search *search);

/* Adds to the lists in `buffer`. It takes three launches at most, besides those of an FFT. */
ferry_status fy_tiles_gpu_search_run(fy_workspace *space, const fy_search *search,
                                     ferry_buffer *buffer, tiles_lists lists);

#endif
