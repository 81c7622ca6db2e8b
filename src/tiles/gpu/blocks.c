#include "tiles/gpu/blocks.h"

#include "base/pool.h"
#include "base/status.h"
#include "device/array.h"
#include "device/device.h"

/* One thread cannot copy as fast as a card can upload; each takes at least this much. */
#define THREAD_BYTES (512 << 10)

/* The pixels along one axis that are under windows starting at `count` positions from `first`. */
static int64_t reach(const fy_block_cutter *cutter, const ferry_array *view, int axis,
                     int64_t first, int64_t count)
{
    return fy_min(count + cutter->largest[axis - FY_AXIS_Y] - 1, view->shape[axis] - first);
}

/* How many rectangles of this many windows fit in a block. */
static int64_t count_fitting(const fy_block_cutter *cutter, const ferry_array *view, int64_t rows,
                             int64_t columns)
{
    int64_t count = cutter->max_windows / (rows * columns);
    if (view->buffer)
        return count;
    int64_t bytes = reach(cutter, view, FY_AXIS_Y, 0, rows) *
                    reach(cutter, view, FY_AXIS_X, 0, columns) * view->shape[FY_AXIS_CHANNEL] *
                    ferry_type_bytes(view->type);
    return fy_min(count, cutter->host_bytes / bytes);
}

/* Up to `most` images from the cutter's next. Host images of one size join across parts. */
static int64_t count_alike(const fy_block_cutter *cutter, const fy_image_part *part, int64_t most)
{
    const fy_image_part *end = cutter->images->parts + cutter->images->part_count;
    const int64_t *shape = part->view.shape;
    int64_t count = part->first + shape[FY_AXIS_IMAGE] - cutter->image;
    for (const fy_image_part *next = part + 1; next < end && count < most; next++) {
        if (part->view.buffer || next->view.buffer ||
            next->view.shape[FY_AXIS_Y] != shape[FY_AXIS_Y] ||
            next->view.shape[FY_AXIS_X] != shape[FY_AXIS_X])
            break;
        count += next->view.shape[FY_AXIS_IMAGE];
    }
    return fy_min(count, most);
}

static void cut_block(fy_block_cutter *cutter, const fy_image_part *part, int64_t map_rows,
                      int64_t map_columns, fy_tiles_block *block)
{
    int64_t rows = map_rows;
    int64_t columns = map_columns;
    while (!cutter->whole_images && count_fitting(cutter, &part->view, rows, columns) == 0) {
        if (rows > 1 && 4 * rows > columns)
            rows = (rows + 1) / 2;
        else
            columns = (columns + 1) / 2;
    }
    int64_t count = 1;
    if (rows == map_rows && columns == map_columns)
        count =
            count_alike(cutter, part, fy_max(1, count_fitting(cutter, &part->view, rows, columns)));

    ferry_array pixels =
        fy_array_slice(&part->view, FY_AXIS_IMAGE, cutter->image - part->first, count);
    pixels = fy_array_slice(&pixels, FY_AXIS_Y, cutter->y,
                            reach(cutter, &pixels, FY_AXIS_Y, cutter->y, rows));
    pixels = fy_array_slice(&pixels, FY_AXIS_X, cutter->x,
                            reach(cutter, &pixels, FY_AXIS_X, cutter->x, columns));
    *block = (fy_tiles_block){
        .first_image = cutter->image,
        .y = cutter->y,
        .x = cutter->x,
        .rows = rows,
        .columns = columns,
        .size = {part->view.shape[FY_AXIS_Y], part->view.shape[FY_AXIS_X]},
        .pixels = pixels.buffer ? pixels : fy_tiles_images_packed_like(&pixels),
    };

    cutter->x += columns;
    if (cutter->x >= map_columns) {
        cutter->x = 0;
        cutter->y += rows;
    }
    if (cutter->y >= map_rows) {
        cutter->y = 0;
        cutter->image += count;
    }
}

bool fy_tiles_block_cutter_next(fy_block_cutter *cutter, fy_tiles_block *block)
{
    while (cutter->image < cutter->images->image_count) {
        const fy_image_part *part = fy_tiles_image_list_find(cutter->images, cutter->image);
        int64_t rows = part->view.shape[FY_AXIS_Y] - cutter->smallest[0] + 1;
        int64_t columns = part->view.shape[FY_AXIS_X] - cutter->smallest[1] + 1;
        if (rows > 0 && columns > 0) {
            cut_block(cutter, part, rows, columns, block);
            return true;
        }
        cutter->image += part->view.shape[FY_AXIS_IMAGE];
    }
    return false;
}

/* The block's pixels in one part, from image `image` of the block up to `end` at most. */
static ferry_array pixels_in_part(const fy_image_list *images, const fy_tiles_block *block,
                                  int64_t image, int64_t end)
{
    const fy_image_part *part = fy_tiles_image_list_find(images, block->first_image + image);
    int64_t first = block->first_image + image - part->first;
    int64_t count = fy_min(end - image, part->view.shape[FY_AXIS_IMAGE] - first);
    ferry_array pixels = fy_array_slice(&part->view, FY_AXIS_IMAGE, first, count);
    pixels = fy_array_slice(&pixels, FY_AXIS_Y, block->y, block->pixels.shape[FY_AXIS_Y]);
    return fy_array_slice(&pixels, FY_AXIS_X, block->x, block->pixels.shape[FY_AXIS_X]);
}

/* Images of many parts are gathered in pinned memory, to go up as one. */
typedef struct gathering {
    const fy_image_list *images;
    const fy_tiles_block *block;
    ferry_array pinned;
    int64_t pieces;
} gathering;

static ferry_status gather_piece(void *context, int64_t piece, int worker)
{
    (void)worker;
    const gathering *work = context;
    int64_t count = work->pinned.shape[FY_AXIS_IMAGE];
    int64_t end = count * (piece + 1) / work->pieces;
    for (int64_t image = count * piece / work->pieces; image < end;) {
        ferry_array source = pixels_in_part(work->images, work->block, image, end);
        ferry_array target =
            fy_array_slice(&work->pinned, FY_AXIS_IMAGE, image, source.shape[FY_AXIS_IMAGE]);
        fy_array_repack(&source, &target);
        image += source.shape[FY_AXIS_IMAGE];
    }
    return FERRY_OK;
}

ferry_status fy_tiles_block_upload(fy_call *call, const fy_image_list *images,
                                   fy_tiles_block *block)
{
    if (block->pixels.buffer)
        return FERRY_OK;
    int64_t count = block->pixels.shape[FY_AXIS_IMAGE];
    int64_t bytes = fy_array_span(&block->pixels).bytes;
    ferry_array source = pixels_in_part(images, block, 0, count);
    if (source.shape[FY_AXIS_IMAGE] < count) {
        int threads = call->device->threads;
        gathering work = {images, block, block->pixels, fy_clamp(bytes / THREAD_BYTES, 1, threads)};
        FY_TRY(fy_call_pinned(call, bytes, &work.pinned.data));
        FY_TRY(fy_parallel_for(threads, work.pieces, gather_piece, &work, NULL));
        source = work.pinned;
    }
    FY_TRY(fy_call_scratch(call, bytes, &block->pixels.buffer));
    return fy_call_copy(call, &source, &block->pixels);
}

ferry_array fy_tiles_block_slice_maps(const fy_tiles_block *block, const int64_t shape[3],
                                      const ferry_array *maps)
{
    ferry_array part = fy_array_slice(maps, 0, block->first_image, shape[0]);
    part = fy_array_slice(&part, 1, block->y, shape[1]);
    return fy_array_slice(&part, 2, block->x, shape[2]);
}

int64_t fy_tiles_block_map_shape(const fy_tiles_block *block, const fy_query *query,
                                 int64_t shape[3])
{
    shape[0] = block->pixels.shape[FY_AXIS_IMAGE];
    shape[1] = fy_min(block->rows, fy_map_rows(query, &block->pixels));
    shape[2] = fy_min(block->columns, fy_map_columns(query, &block->pixels));
    return shape[0] * shape[1] * shape[2];
}
