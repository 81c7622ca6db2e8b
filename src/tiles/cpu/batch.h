/* Batches: the unit of work on the CPU.
 *
 * Images are cut into tiles of one shape, and each lane of a vector works on a tile of its own.
 * So every load is aligned, every lane is busy however small the images are, and a window's terms
 * are added in one order wherever it lies: equal windows have equal scores. */
#ifndef FY_TILES_CPU_BATCH_H
#define FY_TILES_CPU_BATCH_H

#include "tiles/cpu/pass.h"
#include "tiles/cpu/plan.h"

#define FY_MAX_LANES 16

/* Loops work on this many windows of a row at once. They run past its end rather than stop
 * short, so every array that they use has this many vectors to spare. */
#define FY_WINDOW_BLOCK 8

/* Integer products take this many queries at once. */
#define FY_QUERY_BLOCK 4

/* A tile's pixels are read as lines, the longest runs that are contiguous in the caller's memory,
 * and are gathered in that order, each line padded to whole 32-bit words. */
typedef struct fy_tile_shape {
    int64_t rows; /* of windows */
    int64_t columns;
    int64_t extent[3];  /* of pixels, along y, x and channel */
    int64_t strides[3]; /* in the image, in bytes */
    int64_t steps[3];   /* once gathered, in pixels */
    int64_t line_bytes;
    int64_t line_counts[3]; /* along each axis; 1 for those that run within a line */
    int64_t lines;
    int64_t words; /* gathered */
} fy_tile_shape;

typedef struct fy_tile {
    const char *pixels;
    int64_t image;
    int64_t y; /* of its first window */
    int64_t x;
    /* A tile that would overhang is moved back, and this many rows and columns are another's. */
    int64_t skip_y;
    int64_t skip_x;
} fy_tile;

/* The place of a tile's first score in a map. */
static inline char *fy_tile_scores(const fy_tile *tile, const ferry_array *map)
{
    return (char *)map->data + tile->image * map->strides[0] + tile->y * map->strides[1] +
           tile->x * map->strides[2];
}

/* Lanes beyond the count repeat the first tile. */
typedef struct fy_batch {
    fy_tile_shape shape;
    int count;
    fy_tile tiles[FY_MAX_LANES];
} fy_batch;

/* One thread's working memory, as laid out for a pass and a shape. */
typedef struct fy_batch_memory {
    void *words;     /* the gathered lines */
    void *pixels;    /* converted for the arithmetic */
    void *rows;      /* partial results for one row of windows; for products, offsets */
    void *boxes;     /* the screen's block sums; for products, a summed-area table */
    void *moments;   /* what the queries share of each window, such as its means */
    void *products;  /* [query][window] */
    void *lane_taps; /* in pairs, the lanes' queries */
    void *scores;    /* [row][column][lane], of the query's score type */
    void *base;
    int64_t capacity;
} fy_batch_memory;

/* Everything that a vector function needs. */
typedef struct fy_batch_work {
    const fy_cpu_query *plan;
    const fy_batch *batch;
    const fy_batch *next; /* to be fetched into the cache meanwhile; may be NULL */
    const fy_batch_memory *memory;
    const ferry_array *map; /* if the scores are to be scattered to one; else NULL */
    /* Unless this is set, the memory still holds what the same function made of the batch for
     * another query. */
    bool fresh;
    int slot;                             /* of the query's products */
    const struct fy_batch_work *partners; /* in pairs, the batch of the lanes' queries */
} fy_batch_work;

/* fy_batch_memory.rows holds this many arrays... */
#define FY_ROW_ARRAYS 12

/* ...of this many vectors each. */
static inline int64_t fy_row_vectors(const fy_tile_shape *shape)
{
    return shape->extent[1] + FY_WINDOW_BLOCK;
}

/* The length of an array with a vector for each window of a row, and of a tile. */
static inline int64_t fy_row_windows(const fy_tile_shape *shape)
{
    return shape->columns + FY_WINDOW_BLOCK;
}

static inline int64_t fy_padded_windows(const fy_tile_shape *shape)
{
    return fy_round_up(shape->rows * shape->columns + FY_WINDOW_BLOCK - 3, FY_WINDOW_BLOCK);
}

typedef struct fy_tiles_batch_kernels {
    int lanes;
    /* Fills memory->products for 1 or FY_QUERY_BLOCK queries. Unless `bounds` is NULL, it also
     * gives for each query and lane a cost that no window is below. */
    void (*multiply)(const fy_batch_work *work, const fy_cpu_query *const *plans, int count,
                     double (*bounds)[FY_MAX_LANES]);
    /* Fills memory->scores. For products, it follows `multiply`. */
    void (*score[FY_ARITHMETICS])(const fy_batch_work *work);
    /* Copies 32-bit scores in a full set of lanes to a map with contiguous rows. */
    void (*scatter)(const fy_batch_work *work);
    /* Gives each lane's lowest cost; infinity if all are NaN. */
    void (*lowest_costs)(const fy_batch_work *work, double *costs);
    /* A bit for each lane that may hold a window that costs no more than its cutoff. */
    uint32_t (*screen)(const fy_batch_work *work, const double *cutoffs);
    uint32_t (*screen_bytes)(const fy_batch_work *work, const double *cutoffs);
} fy_tiles_batch_kernels;

FY_ISA_DECLARE(fy_tiles_batch_kernels, fy_tiles_batch_kernels);

fy_arithmetic fy_tiles_pass_arithmetic(const fy_cpu_pass *pass);

fy_tile_shape fy_tiles_tile_shape_of(const fy_query *query, const ferry_array *images, int64_t rows,
                                     int64_t columns);

int64_t fy_tiles_batch_memory_bytes(const fy_cpu_query *plan, const fy_tile_shape *shape,
                                    int lanes);
ferry_status fy_tiles_batch_memory_prepare(fy_batch_memory *memory, const fy_cpu_query *plan,
                                           const fy_tile_shape *shape, int lanes);

#endif
