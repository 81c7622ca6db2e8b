/* How the direct method's work is cut into strips, tiles and chunks. */
#ifndef FY_TILES_GPU_TILING_H
#define FY_TILES_GPU_TILING_H

#include "tiles/gpu/records.h"

/* Work-groups are no larger, which lets several share each of a card's multiprocessors. */
#define FY_GPU_GROUP_SIZE 128
#define FY_GPU_LEAST_LOCAL_BYTES (4 << 10)

typedef struct fy_tiling_request {
    const fy_query *query;
    const fy_tap_form *form; /* NULL for scores that are in a map already */
    int64_t maps[3];         /* images, rows and columns; a launch may have fewer of each */
    int64_t group_limit;
    int64_t local_bytes; /* the device's */
    bool specialised;
    bool paired;
} fy_tiling_request;

typedef struct fy_tiling {
    tiles_shape shape; /* all but `reads` */
    int64_t strip;
    int64_t piece;
    int64_t group_size;
    int64_t local_quads;
    bool specialised;
} fy_tiling;

fy_tiling fy_tiles_gpu_tile(const fy_tiling_request *request);

/* The same tiles, as products.cl takes them. */
typedef struct fy_banding {
    tiles_shape shape;
    int64_t band; /* 0 if not even one row fits local memory */
    int64_t group_size;
    int64_t query_teams;
} fy_banding;

fy_banding fy_tiles_gpu_band(const fy_tiling_request *request, const fy_tiling *tiling,
                             int64_t query_count);

/* How these images can be read. `alignment` is that of their first pixel. */
uint32_t fy_tiles_gpu_reads(const fy_tap_form *form, const fy_tiling *tiling,
                            const ferry_array *images, int64_t alignment);

static inline int64_t fy_tiling_columns(const fy_tiling *tiling)
{
    return tiling->shape.strips * tiling->strip;
}

/* The tiles in a map of [N, rows, columns], along axis 1 or 2. */
static inline int64_t fy_tiling_tiles(const fy_tiling *tiling, const int64_t maps[3], int axis)
{
    return fy_ceil_div(maps[axis], axis == 1 ? tiling->shape.rows : fy_tiling_columns(tiling));
}

/* The work-groups that one query takes. */
static inline int64_t fy_tiling_groups(const fy_tiling *tiling, const int64_t maps[3])
{
    return fy_ceil_div(maps[0], tiling->shape.images) * fy_tiling_tiles(tiling, maps, 1) *
           fy_tiling_tiles(tiling, maps, 2);
}

#endif
