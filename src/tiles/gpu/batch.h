/* A batch: the queries that go through the kernels as one. */
#ifndef FY_TILES_GPU_BATCH_H
#define FY_TILES_GPU_BATCH_H

#include "tiles/engine.h"
#include "tiles/gpu/records.h"

/* Queries of one size and one form of arithmetic; or one query that goes by FFT. */
typedef struct fy_gpu_batch {
    const fy_query *query;  /* the first, which stands for them all */
    const int32_t *members; /* their numbers in the job */
    int64_t count;
    fy_tap_form form;
    bool paired;
    bool by_products; /* wherever the kernel is specialised */
    bool by_fourier;
    tiles_fourier_layout fourier; /* all that does not depend on the block */
    int64_t special_size[2];      /* images of this height and width get a specialised kernel */
    /* Where these lie among the constants, which take `bytes`. */
    int64_t records;
    int64_t matrix;
    int64_t bytes;
} fy_gpu_batch;

#endif
