/* Cutting a set's images into the blocks that pass through a GPU. */
#ifndef FY_TILES_GPU_BLOCKS_H
#define FY_TILES_GPU_BLOCKS_H

#include "device/call.h"
#include "tiles/query.h"

/* Some whole images of one size, or a rectangle of one image. It has the windows, of any query,
 * that start in its first `rows` and `columns`. */
typedef struct fy_tiles_block {
    int64_t first_image;
    int64_t y;
    int64_t x;
    int64_t rows;
    int64_t columns;
    int64_t size[2]; /* the height and width of its images, whole */
    /* Where they lie on the device; or, with no buffer, how they are to lie there. */
    ferry_array pixels;
} fy_tiles_block;

typedef struct fy_block_cutter {
    const fy_image_list *images;
    int64_t smallest[2]; /* height and width, over the queries */
    int64_t largest[2];
    int64_t host_bytes; /* of a block's pixels; it holds a window of the largest height and width */
    int64_t max_windows;
    bool whole_images; /* a block has at least one, whatever those limits */
    /* Where the next block starts. */
    int64_t image;
    int64_t y;
    int64_t x;
} fy_block_cutter;

/* False once there are no more. */
bool fy_tiles_block_cutter_next(fy_block_cutter *cutter, fy_tiles_block *block);

/* Gives a block of host images its buffer, and fills it. A resident one stays as it is. */
ferry_status fy_tiles_block_upload(fy_call *call, const fy_image_list *images,
                                   fy_tiles_block *block);

/* The part of [N, rows, columns] maps, of the block's images, whose shape in the block is `shape`.
 */
ferry_array fy_tiles_block_slice_maps(const fy_tiles_block *block, const int64_t shape[3],
                                      const ferry_array *maps);

/* The shape of a block's map under one query. Returns the number of windows, which may be 0. */
int64_t fy_tiles_block_map_shape(const fy_tiles_block *block, const fy_query *query,
                                 int64_t shape[3]);

#endif
