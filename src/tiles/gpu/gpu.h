/* Running a job on a GPU. */
#ifndef FY_TILES_GPU_GPU_H
#define FY_TILES_GPU_GPU_H

#include <ferry/pipeline.h>
#include <ferry/program.h>

#include "job/stream.h"
#include "tiles/engine.h"
#include "tiles/expansion.h"

#include "tiles/kernels/fourier_layout.cl"
#include "tiles/kernels/layout.cl"

extern const ferry_source fy_source_tiles_layout;

/* This many queries share one trip of the images to the device. */
#define FY_GPU_QUERIES 32

/* A block's map of one query has at most this many windows. */
#define FY_GPU_WINDOWS ((int64_t)1 << 8 * TILES_INDEX_BYTES)

/* An instruction in double costs this many in float32. Cards range from 2 to 64. */
#define FY_GPU_DOUBLE_COST 16

/* What a set keeps from one call to the next. */
typedef struct fy_tiles_gpu {
    fy_tiles_engine base;
    pthread_mutex_t lock; /* one job at a time has the rest */
    fy_stream stream;
    ferry_buffer *taps[FY_GPU_QUERIES];
    ferry_buffer *map;         /* of the block and the query in hand, in a search */
    ferry_buffer *rounds[2];   /* the winners of one round of selection, and of the next */
    ferry_buffer *list;        /* the block's winners */
    ferry_buffer *list_length; /* the one number that the host waits for */
    /* For the FFT. */
    ferry_buffer *roots;
    ferry_buffer *planes;
    ferry_buffer *filters; /* the spectra of one query's */
    const struct fy_gpu_query *filters_owner;
} fy_tiles_gpu;

/* A query with its kernel and its taps. */
typedef struct fy_gpu_query {
    const fy_query *query;
    ferry_program *program;
    const ferry_buffer *taps;
    int64_t group_size;
    bool by_fourier;
    tiles_fourier_layout fourier; /* all that does not depend on the block */
    /* For the direct method. */
    int arithmetic;
    int64_t patch_bytes;
    int64_t tap_capacity;
    float scale;
} fy_gpu_query;

/* For the direct method and for selection. The FFT makes do with what there is. */
ferry_status fy_tiles_gpu_require_local_memory(const ferry_device_info *info);

/* The taps go to *taps, which grows if it must. The caller destroys the program. */
ferry_status fy_tiles_gpu_query_prepare(ferry_device *device, const fy_query *query,
                                        ferry_buffer **taps, fy_gpu_query *prepared);

/* Fills `map` with the scores of the first windows of `images`. Both are on the device. */
ferry_status fy_tiles_gpu_score(const fy_gpu_query *prepared, ferry_queue *queue,
                                const ferry_array *images, const ferry_array *map);

/* What a term costs by that method, in float32 instructions. */
double fy_tiles_gpu_term_cost(const fy_query *query);

/* Whether the job should use the FFT for this query, and if so how. Equal windows must score
 * alike, so the choice holds for all the images. */
bool fy_tiles_gpu_fourier_choose(const ferry_device_info *info, const fy_tiles_job *job,
                                 const fy_query *query, tiles_fourier_layout *chosen);

/* Like the two above, for a `prepared` that holds a query and that choice. */
ferry_status fy_tiles_gpu_fourier_prepare(ferry_device *device, fy_tiles_gpu *gpu,
                                          ferry_buffer **taps, fy_gpu_query *prepared);
ferry_status fy_tiles_gpu_fourier_score(ferry_device *device, fy_tiles_gpu *gpu,
                                        const fy_gpu_query *prepared, ferry_queue *queue,
                                        const ferry_array *images, const ferry_array *map);

/* The selection of one block's winners, for one query after another. */
typedef struct fy_gpu_selector {
    ferry_device *device;
    fy_tiles_gpu *gpu;
    ferry_program *program;
    int64_t group_size;
    int64_t cached_keys;
} fy_gpu_selector;

/* The caller destroys the program. */
ferry_status fy_tiles_gpu_selector_prepare(ferry_device *device, fy_tiles_gpu *gpu,
                                           fy_gpu_selector *selector);

/* The most entries that a map of this shape can add to the list. */
int64_t fy_tiles_gpu_count_winners(const fy_shortlist *shortlist, const int64_t shape[3]);

/* Makes room for maps of `map_bytes`, and empties a list with room for `winners`. */
ferry_status fy_tiles_gpu_select_begin(const fy_gpu_selector *selector, ferry_queue *queue,
                                       int64_t map_bytes, int64_t winners);

/* Adds the winners of the packed `map` to the list, as those of query `tag`. */
ferry_status fy_tiles_gpu_select(const fy_gpu_selector *selector, ferry_queue *queue,
                                 const fy_query *query, const fy_shortlist *shortlist,
                                 const ferry_array *map, uint32_t tag);

/* Makes the list the block's output. */
ferry_status fy_tiles_gpu_select_end(const fy_gpu_selector *selector, ferry_block *block);

double fy_tiles_gpu_key_cost(const fy_query *query, uint64_t key);

#endif
