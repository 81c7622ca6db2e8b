/* One pass over the images on the CPU, for queries that can share its work. */
#ifndef FY_TILES_CPU_PASS_H
#define FY_TILES_CPU_PASS_H

#include "base/pool.h"
#include "tiles/engine.h"

/* A query, and where its scores go: one of the two is NULL. */
typedef struct fy_cpu_target {
    const fy_query *query;
    const ferry_array *map;
    fy_shortlist *shortlist;
} fy_cpu_target;

typedef struct fy_cpu_pass {
    const fy_image_list *images;
    const fy_cpu_target *targets;
    int64_t target_count;
    /* For pairs, each image's own query. The one target then stands for them all. */
    const ferry_array *partners;
    bool prunes;
    fy_isa isa;
    int threads;
    int64_t machine_bytes;
    const ferry_progress *progress;
} fy_cpu_pass;

/* Consecutive images of one size and one layout, each cut into the same grid of tiles. */
typedef struct fy_sweep {
    const ferry_array *view; /* of the first */
    int64_t first_image;
    int64_t image_count;
    int64_t map[2];   /* rows and columns of windows in an image */
    int64_t tile[2];  /* and in a tile */
    int64_t tiles[2]; /* down and across an image */
    int64_t first_task;
    int64_t tiles_per_task;
} fy_sweep;

static inline int64_t fy_sweep_tiles(const fy_sweep *sweep)
{
    return sweep->image_count * sweep->tiles[0] * sweep->tiles[1];
}

static inline double fy_sweep_windows(const fy_sweep *sweep)
{
    return (double)sweep->image_count * (double)(sweep->map[0] * sweep->map[1]);
}

/* Sets `sweep` to the next run of images that a query of this size fits, from part `*part` on. It
 * is not yet cut. */
bool fy_tiles_sweep_next(const fy_image_list *images, int64_t height, int64_t width, int64_t *part,
                         fy_sweep *sweep);

/* Cuts the maps evenly into tiles of no more than `rows` by `columns` windows. If there are several
 * across, their width is a multiple of `block` where it can be. */
void fy_tiles_sweep_cut(fy_sweep *sweep, int64_t rows, int64_t columns, int64_t block);

/* Where a tile starts. */
typedef struct fy_tile_place {
    int64_t image;
    int64_t y;
    int64_t x;
} fy_tile_place;
fy_tile_place fy_tiles_sweep_place(const fy_sweep *sweep, int64_t tile);
const char *fy_tiles_pixel_at(const fy_image_list *images, fy_tile_place place);

/* The threads that are worth waking for this many terms, and that the machine has memory for. */
int fy_tiles_threads_for(const fy_cpu_pass *pass, double terms, int64_t bytes_each);

/* Calls `run` for runs of each sweep's tiles_per_task tiles, on a pool of threads. */
typedef ferry_status (*fy_sweep_task)(void *context, const fy_sweep *sweep, int64_t first,
                                      int64_t end, int worker);
ferry_status fy_tiles_sweeps_run(fy_sweep *sweeps, int64_t count, int threads, fy_sweep_task run,
                                 void *context, const ferry_progress *progress);

/* The two methods. A cost is a number of float32 terms by the direct method.
 *
 * The direct method takes queries that fy_tiles_share_batches says are alike, and the FFT those for
 * which fy_tiles_fourier_can_join holds. The FFT's cost is infinite where it does not apply. */
bool fy_tiles_share_batches(const fy_query *a, const fy_query *b);
fy_tiles_method_cost fy_tiles_direct_rate(const fy_cpu_pass *pass);
double fy_tiles_direct_cost(const fy_cpu_pass *pass);
ferry_status fy_tiles_pass_directly(const fy_cpu_pass *pass);

bool fy_tiles_fourier_can_join(const fy_cpu_pass *pass, const fy_query *query);
double fy_tiles_fourier_cost(const fy_cpu_pass *pass);
ferry_status fy_tiles_pass_by_fourier(const fy_cpu_pass *pass);

#endif
