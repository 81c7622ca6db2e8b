#include "tiles/gpu/blocks.h"

#include "base/pool.h"
#include "device/array.h"

/* One thread cannot copy as fast as a card can upload; each takes at least this much. */
#define THREAD_BYTES (1 << 20)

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
    return fy_min(count, cutter->slot_bytes / bytes);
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
    while (count_fitting(cutter, &part->view, rows, columns) == 0) {
        if (rows > 1 && 4 * rows > columns)
            rows = (rows + 1) / 2;
        else
            columns = (columns + 1) / 2;
    }
    int64_t count = 1;
    if (rows == map_rows && columns == map_columns)
        count = count_alike(cutter, part, count_fitting(cutter, &part->view, rows, columns));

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

typedef struct packing {
    const fy_image_list *images;
    const fy_tiles_block *block;
    ferry_array slot;
    int64_t pieces;
} packing;

/* A piece is some of the block's images, or some rows of its only one. */
static ferry_status pack_piece(void *context, int64_t piece, int worker)
{
    (void)worker;
    const packing *work = context;
    const int64_t *shape = work->slot.shape;
    int64_t from[] = {0, 0};
    int64_t to[] = {shape[FY_AXIS_IMAGE], shape[FY_AXIS_Y]};
    int axis = shape[FY_AXIS_IMAGE] > 1 ? FY_AXIS_IMAGE : FY_AXIS_Y;
    from[axis] = shape[axis] * piece / work->pieces;
    to[axis] = shape[axis] * (piece + 1) / work->pieces;
    int64_t rows = to[FY_AXIS_Y] - from[FY_AXIS_Y];
    ferry_array band = fy_array_slice(&work->slot, FY_AXIS_Y, from[FY_AXIS_Y], rows);

    for (int64_t image = from[FY_AXIS_IMAGE]; image < to[FY_AXIS_IMAGE] && rows > 0;) {
        const fy_image_part *part =
            fy_tiles_image_list_find(work->images, work->block->first_image + image);
        int64_t first = work->block->first_image + image - part->first;
        int64_t count = fy_min(to[FY_AXIS_IMAGE] - image, part->view.shape[FY_AXIS_IMAGE] - first);
        ferry_array source = fy_array_slice(&part->view, FY_AXIS_IMAGE, first, count);
        source = fy_array_slice(&source, FY_AXIS_Y, work->block->y + from[FY_AXIS_Y], rows);
        source = fy_array_slice(&source, FY_AXIS_X, work->block->x, shape[FY_AXIS_X]);
        ferry_array target = fy_array_slice(&band, FY_AXIS_IMAGE, image, count);
        fy_array_repack(&source, &target);
        image += count;
    }
    return FERRY_OK;
}

ferry_status fy_tiles_block_pack(const fy_image_list *images, const fy_tiles_block *block,
                                 int threads, void *slot)
{
    int64_t bytes = fy_array_span(&block->pixels).bytes;
    packing work = {images, block, block->pixels, fy_clamp(bytes / THREAD_BYTES, 1, threads)};
    work.slot.data = slot;
    return fy_parallel_for(threads, work.pieces, pack_piece, &work, NULL);
}

int64_t fy_tiles_block_map_shape(const fy_tiles_block *block, const fy_query *query,
                                 int64_t shape[3])
{
    shape[0] = block->pixels.shape[FY_AXIS_IMAGE];
    shape[1] = fy_min(block->rows, fy_map_rows(query, &block->pixels));
    shape[2] = fy_min(block->columns, fy_map_columns(query, &block->pixels));
    return shape[0] * shape[1] * shape[2];
}
