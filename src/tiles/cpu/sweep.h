/* Running one query on the CPU. */
#ifndef FY_TILES_CPU_SWEEP_H
#define FY_TILES_CPU_SWEEP_H

#include "tiles/cpu/batch.h"
#include "tiles/cpu/fourier.h"
#include "tiles/engine.h"

/* A rectangle of a map. */
typedef struct fy_region {
    int64_t y;
    int64_t x;
    int64_t rows;
    int64_t columns;
} fy_region;

/* One region of each of some consecutive images, cut into tiles. The images have one size and one
 * layout. */
typedef struct fy_sweep {
    int64_t first_image;
    int64_t image_count;
    fy_region region;
    fy_tile_shape shape;
    int64_t down; /* tiles in each image */
    int64_t across;
    const fy_fourier_plan *fourier; /* if its tiles go through the FFT */
    int64_t first_task;
    int64_t tiles_per_task;
} fy_sweep;

typedef struct fy_cpu_worker {
    _Alignas(64) fy_batch_memory memory;
    fy_candidates found;
    fy_batch survivors; /* of the screen, until there are enough to fill the lanes */
    int rest;           /* batches to go before the screen is tried again */
    int last_rest;
    fy_fourier_memory fourier;
    fy_candidates unsure; /* windows whose scores from the FFT are not good enough */
} fy_cpu_worker;

typedef struct fy_cpu_run {
    const fy_image_list *images;
    const fy_query *query;
    const ferry_array *map; /* one of these two is NULL */
    fy_shortlist *shortlist;
    fy_isa isa;
    const fy_tiles_batch_kernels *kernels;
    fy_cpu_query plan;
    tiles_expansion expansion;      /* if the FFT applies */
    fy_fourier_plan *fourier_plans; /* a list, with one for each size of transform in use */
} fy_cpu_run;

static inline int64_t fy_sweep_tiles(const fy_sweep *sweep)
{
    return sweep->image_count * sweep->down * sweep->across;
}

/* Cuts the sweep's region evenly into tiles of no more than `rows` by `columns` windows. */
void fy_tiles_sweep_cut(const fy_cpu_run *run, fy_sweep *sweep, int64_t rows, int64_t columns);

/* Cuts it into tiles that suit the cache, and that keep the lanes of `threads` threads busy. */
void fy_tiles_sweep_cut_for_lanes(const fy_cpu_run *run, fy_sweep *sweep, int threads);

fy_tile fy_tiles_sweep_tile(const fy_cpu_run *run, const fy_sweep *sweep, int64_t index);

/* Scores tiles `first` to `end` - 1 term by term, and delivers them. Some may be held back until
 * fy_tiles_score_survivors. */
ferry_status fy_tiles_sweep_directly(const fy_cpu_run *run, fy_cpu_worker *worker,
                                     const fy_sweep *sweep, int64_t first, int64_t end);
ferry_status fy_tiles_score_survivors(const fy_cpu_run *run, fy_cpu_worker *worker);

/* Likewise for windows here and there in one image. */
ferry_status fy_tiles_score_windows(const fy_cpu_run *run, fy_cpu_worker *worker,
                                    const fy_candidates *windows);

/* The size of transform with which the sweep costs least, and that cost in terms of the direct
 * method; infinity if no size will do. */
double fy_tiles_fourier_choose(const fy_cpu_run *run, const fy_sweep *sweep, int64_t size[2]);

/* Makes the sweep one that goes through transforms of that size. */
ferry_status fy_tiles_sweep_use_fourier(fy_cpu_run *run, fy_sweep *sweep, const int64_t size[2]);
void fy_tiles_fourier_plans_destroy(fy_fourier_plan *plans);

/* What each thread needs for a plan. */
int64_t fy_tiles_fourier_memory_bytes(const fy_fourier_plan *plan);

ferry_status fy_tiles_sweep_by_fourier(const fy_cpu_run *run, fy_cpu_worker *worker,
                                       const fy_sweep *sweep, int64_t first, int64_t end);

#endif
