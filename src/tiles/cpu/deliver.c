#include "tiles/cpu/deliver.h"

#include <math.h>
#include <string.h>

#include "base/status.h"

bool fy_tiles_can_scatter(const fy_delivery *delivery)
{
    const ferry_array *map = delivery->target->map;
    return map && delivery->work->plan->lanes == delivery->kernels->lanes &&
           ferry_type_bytes(map->type) == 4 && map->strides[2] == 4;
}

bool fy_tiles_may_match(const fy_delivery *delivery, const double *bounds)
{
    const fy_batch *batch = delivery->work->batch;
    bool may = false;
    for (int lane = 0; lane < batch->count; lane++)
        may |= bounds[lane] <=
               fy_shortlist_cutoff(delivery->target->shortlist, batch->tiles[lane].image);
    return may;
}

ferry_status fy_tiles_pass_over(const fy_delivery *delivery, uint32_t lanes)
{
    const fy_batch *batch = delivery->work->batch;
    fy_shortlist *shortlist = delivery->target->shortlist;
    for (int lane = 0; lane < batch->count && fy_shortlist_counts_windows(shortlist); lane++) {
        const fy_tile *tile = &batch->tiles[lane];
        int64_t windows =
            (batch->shape.rows - tile->skip_y) * (batch->shape.columns - tile->skip_x);
        if (lanes >> lane & 1)
            FY_TRY(fy_tiles_shortlist_cover(shortlist, tile->image, 1, windows));
    }
    return FERRY_OK;
}

static void write_tile(const fy_batch_work *work, const ferry_array *map, int lane)
{
    const fy_tile_shape *shape = &work->batch->shape;
    const fy_tile *tile = &work->batch->tiles[lane];
    int64_t bytes = ferry_type_bytes(map->type);
    for (int64_t y = tile->skip_y; y < shape->rows; y++) {
        char *row = fy_tile_scores(tile, map) + y * map->strides[1];
        for (int64_t x = tile->skip_x; x < shape->columns; x++) {
            int64_t at = (y * shape->columns + x) * work->plan->lanes + lane;
            const char *score = (const char *)work->memory->scores + at * bytes;
            if (bytes == 4)
                memcpy(row + x * map->strides[2], score, 4);
            else
                memcpy(row + x * map->strides[2], score, 8);
        }
    }
}

/* Gives the number of the lane's windows that cost no more than the cutoff. */
static inline __attribute__((always_inline)) int64_t list_windows(ferry_type type,
                                                                  const fy_batch_work *work,
                                                                  int lane, double cutoff,
                                                                  fy_candidate *found)
{
    const fy_tile_shape *shape = &work->batch->shape;
    const fy_tile tile = work->batch->tiles[lane];
    int64_t bytes = ferry_type_bytes(type);
    int64_t step = work->plan->lanes * bytes;
    double sign = fy_query_sign(work->plan->query);
    int64_t count = 0;
    for (int64_t y = tile.skip_y; y < shape->rows; y++) {
        const char *row =
            (const char *)work->memory->scores + y * shape->columns * step + lane * bytes;
        for (int64_t x = tile.skip_x, end = shape->columns; x < end; x++) {
            double cost = sign * ferry_element_value(type, row + x * step);
            if (cost <= cutoff)
                found[count++] = (fy_candidate){.cost = cost,
                                                .image = tile.image,
                                                .y = (int32_t)(tile.y + y),
                                                .x = (int32_t)(tile.x + x)};
        }
    }
    return count;
}

static ferry_status offer_tile(const fy_delivery *delivery, int lane, double lowest)
{
    const fy_batch_work *work = delivery->work;
    const fy_tile *tile = &work->batch->tiles[lane];
    fy_shortlist *shortlist = delivery->target->shortlist;
    if (!(lowest <= fy_shortlist_cutoff(shortlist, tile->image)))
        return FERRY_OK;
    double cutoff = fy_tiles_shortlist_cutoff_from(shortlist, tile->image, tile->y + tile->skip_y,
                                                   tile->x + tile->skip_x);
    if (lowest > cutoff)
        return FERRY_OK;
    /* Where a tile was moved back, its lowest may be another tile's, which is then as good. */
    if (shortlist->keep == 1)
        cutoff = lowest;
    const fy_tile_shape *shape = &work->batch->shape;
    FY_TRY(fy_tiles_candidates_reserve(delivery->found, shape->rows * shape->columns));
    fy_candidate *found = delivery->found->items;
    ferry_type type = work->plan->query->score_type;
    int64_t count = type == FERRY_FLOAT32  ? list_windows(FERRY_FLOAT32, work, lane, cutoff, found)
                    : type == FERRY_UINT32 ? list_windows(FERRY_UINT32, work, lane, cutoff, found)
                                           : list_windows(type, work, lane, cutoff, found);
    return fy_tiles_shortlist_offer(shortlist, found, count);
}

ferry_status fy_tiles_deliver(const fy_delivery *delivery)
{
    const fy_batch_work *work = delivery->work;
    if (work->map) {
        delivery->kernels->scatter(work);
        return FERRY_OK;
    }
    if (delivery->target->map) {
        for (int lane = 0; lane < work->batch->count; lane++)
            write_tile(work, delivery->target->map, lane);
        return FERRY_OK;
    }
    double lowest[FY_MAX_LANES];
    delivery->kernels->lowest_costs(work, lowest);
    for (int lane = 0; lane < work->batch->count; lane++)
        FY_TRY(offer_tile(delivery, lane, lowest[lane]));
    return fy_tiles_pass_over(delivery, UINT32_MAX);
}
