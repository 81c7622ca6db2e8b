/* The direct method: cutting tiles, screening and scoring them by the batch, and delivering their
 * scores to a map or to a shortlist. */
#include <math.h>
#include <string.h>

#include "base/status.h"
#include "tiles/cpu/sweep.h"

/* The largest tile, in windows. The screen rules out whole tiles, so its tiles are smaller. */
#define TILE_ROWS 32
#define TILE_COLUMNS 64
#define SCREENED_TILE_COLUMNS 32

/* A batch's pixels should stay in the second-level cache. */
#define BATCH_BYTES (512 << 10)

/* While the screen rules out too little to pay, it is tried on one batch in this many. */
#define LONGEST_REST 63

static const ferry_array *sweep_view(const fy_cpu_run *run, const fy_sweep *sweep)
{
    return &fy_tiles_image_list_find(run->images, sweep->first_image)->view;
}

void fy_tiles_sweep_cut(const fy_cpu_run *run, fy_sweep *sweep, int64_t rows, int64_t columns)
{
    const fy_region *region = &sweep->region;
    sweep->down = fy_ceil_div(region->rows, rows);
    sweep->across = fy_ceil_div(region->columns, columns);
    int64_t even_columns = fy_ceil_div(region->columns, sweep->across);
    if (sweep->across > 1)
        even_columns = fy_min(columns, fy_round_up(even_columns, FY_WINDOW_BLOCK));
    sweep->shape = fy_tiles_tile_shape_of(run->query, sweep_view(run, sweep),
                                          fy_ceil_div(region->rows, sweep->down), even_columns);
}

void fy_tiles_sweep_cut_for_lanes(const fy_cpu_run *run, fy_sweep *sweep, int threads)
{
    const fy_query *query = run->query;
    const fy_tile_shape *shape = &sweep->shape;
    int64_t round = (int64_t)run->plan.lanes * threads;
    fy_tiles_sweep_cut(run, sweep, TILE_ROWS,
                       run->plan.block_sums ? SCREENED_TILE_COLUMNS : TILE_COLUMNS);
    for (;;) {
        int64_t tiles = fy_sweep_tiles(sweep);
        bool idle = tiles < 8 * round && 8 * tiles < 7 * fy_round_up(tiles, round);
        int64_t elements = shape->extent[0] * shape->extent[1] * shape->extent[2];
        bool large = elements * 4 * run->kernels->lanes > BATCH_BYTES;
        bool wide = shape->columns > FY_WINDOW_BLOCK;
        /* Once a tile is smaller than the query, halving it saves little memory. */
        if (wide && ((idle && shape->columns > 4 * shape->rows) ||
                     (large && shape->columns > fy_max(query->width, 2 * shape->rows))))
            fy_tiles_sweep_cut(run, sweep, shape->rows,
                               fy_round_up(shape->columns / 2, FY_WINDOW_BLOCK));
        else if (shape->rows > 1 && (idle || (large && shape->rows > query->height)))
            fy_tiles_sweep_cut(run, sweep, shape->rows - 1, shape->columns);
        else
            return;
    }
}

static fy_tile tile_at(const fy_cpu_run *run, int64_t image, int64_t y, int64_t x)
{
    const fy_image_part *part = fy_tiles_image_list_find(run->images, image);
    const int64_t *strides = part->view.strides;
    return (fy_tile){
        .pixels = (const char *)part->view.data + (image - part->first) * strides[FY_AXIS_IMAGE] +
                  y * strides[FY_AXIS_Y] + x * strides[FY_AXIS_X],
        .image = image,
        .y = y,
        .x = x,
    };
}

fy_tile fy_tiles_sweep_tile(const fy_cpu_run *run, const fy_sweep *sweep, int64_t index)
{
    const fy_region *region = &sweep->region;
    int64_t row = index / sweep->across;
    int64_t y = row % sweep->down * sweep->shape.rows;
    int64_t x = index % sweep->across * sweep->shape.columns;
    int64_t skip_y = fy_max(0, y + sweep->shape.rows - region->rows);
    int64_t skip_x = fy_max(0, x + sweep->shape.columns - region->columns);
    fy_tile tile = tile_at(run, sweep->first_image + row / sweep->down, region->y + y - skip_y,
                           region->x + x - skip_x);
    tile.skip_y = skip_y;
    tile.skip_x = skip_x;
    return tile;
}

static void fill_spare_lanes(fy_batch *batch)
{
    for (int lane = batch->count; lane < FY_MAX_LANES; lane++)
        batch->tiles[lane] = batch->tiles[0];
}

static ferry_status cover_tile(const fy_cpu_run *run, const fy_tile_shape *shape,
                               const fy_tile *tile)
{
    return fy_tiles_shortlist_cover(run->shortlist, tile->image, 1,
                                    (shape->rows - tile->skip_y) * (shape->columns - tile->skip_x));
}

/* Whether the scores are in the form that the vector code can deliver. */
static bool fill_vectors(const fy_cpu_run *run)
{
    return run->plan.lanes == run->kernels->lanes && ferry_type_bytes(run->query->score_type) == 4;
}

static void write_tile(const fy_cpu_run *run, const fy_batch_work *work, int lane)
{
    const fy_tile_shape *shape = &work->batch->shape;
    const fy_tile *tile = &work->batch->tiles[lane];
    const int64_t *strides = run->map->strides;
    int64_t bytes = ferry_type_bytes(run->map->type);
    for (int64_t y = tile->skip_y; y < shape->rows; y++) {
        char *row = fy_tile_scores(tile, run->map) + y * strides[1];
        for (int64_t x = tile->skip_x; x < shape->columns; x++) {
            int64_t at = (y * shape->columns + x) * run->plan.lanes + lane;
            const char *score = (const char *)work->memory->scores + at * bytes;
            if (bytes == 4)
                memcpy(row + x * strides[2], score, 4);
            else
                memcpy(row + x * strides[2], score, 8);
        }
    }
}

static ferry_status offer_tile(const fy_cpu_run *run, fy_cpu_worker *worker, const fy_batch *batch,
                               int lane, double cutoff)
{
    const fy_tile_shape *shape = &batch->shape;
    const fy_tile *tile = &batch->tiles[lane];
    ferry_type type = run->query->score_type;
    int64_t bytes = ferry_type_bytes(type);
    double sign = fy_query_sign(run->query);
    FY_TRY(fy_tiles_candidates_reserve(&worker->found, shape->rows * shape->columns));
    fy_candidate *found = worker->found.items;
    int64_t count = 0;
    for (int64_t y = tile->skip_y; y < shape->rows; y++) {
        for (int64_t x = tile->skip_x; x < shape->columns; x++) {
            int64_t at = (y * shape->columns + x) * run->plan.lanes + lane;
            double cost =
                sign * ferry_element_value(type, (char *)worker->memory.scores + at * bytes);
            if (cost <= cutoff)
                found[count++] = (fy_candidate){
                    cost, tile->image, (int32_t)(tile->y + y), (int32_t)(tile->x + x), 0, 0};
        }
    }
    return fy_tiles_shortlist_offer(run->shortlist, found, count);
}

static ferry_status offer_batch(const fy_cpu_run *run, fy_cpu_worker *worker,
                                const fy_batch_work *work)
{
    const fy_batch *batch = work->batch;
    double lowest[FY_MAX_LANES];
    bool known = fill_vectors(run);
    if (known)
        run->kernels->lowest_costs(work, lowest);
    for (int lane = 0; lane < batch->count; lane++) {
        double cutoff = fy_shortlist_cutoff(run->shortlist, batch->tiles[lane].image);
        if (known && run->shortlist->keep == 1)
            cutoff = fmin(cutoff, lowest[lane]);
        if (!known || lowest[lane] <= cutoff)
            FY_TRY(offer_tile(run, worker, batch, lane, cutoff));
        FY_TRY(cover_tile(run, &batch->shape, &batch->tiles[lane]));
    }
    return FERRY_OK;
}

static ferry_status begin_work(const fy_cpu_run *run, fy_cpu_worker *worker, const fy_batch *batch,
                               const fy_batch *next, fy_batch_work *work)
{
    bool scatters = run->map && fill_vectors(run) && run->map->strides[2] == 4;
    *work = (fy_batch_work){&run->plan, batch, next, &worker->memory, scatters ? run->map : NULL};
    return fy_tiles_batch_memory_prepare(&worker->memory, &run->plan, &batch->shape,
                                         run->kernels->lanes);
}

static ferry_status score_batch(const fy_cpu_run *run, fy_cpu_worker *worker, const fy_batch *batch,
                                const fy_batch *next)
{
    fy_batch_work work;
    FY_TRY(begin_work(run, worker, batch, next, &work));
    run->kernels->score[run->plan.arithmetic](&work);
    if (run->shortlist)
        return offer_batch(run, worker, &work);
    if (work.map) {
        run->kernels->scatter(&work);
        return FERRY_OK;
    }
    for (int lane = 0; lane < batch->count; lane++)
        write_tile(run, &work, lane);
    return FERRY_OK;
}

ferry_status fy_tiles_score_survivors(const fy_cpu_run *run, fy_cpu_worker *worker)
{
    if (worker->survivors.count == 0)
        return FERRY_OK;
    fill_spare_lanes(&worker->survivors);
    ferry_status status = score_batch(run, worker, &worker->survivors, NULL);
    worker->survivors.count = 0;
    return status;
}

static ferry_status hold_survivor(const fy_cpu_run *run, fy_cpu_worker *worker,
                                  const fy_batch *batch, int lane)
{
    fy_batch *held = &worker->survivors;
    if (memcmp(&held->shape, &batch->shape, sizeof held->shape) != 0) {
        FY_TRY(fy_tiles_score_survivors(run, worker));
        held->shape = batch->shape;
    }
    held->tiles[held->count++] = batch->tiles[lane];
    return held->count == run->plan.lanes ? fy_tiles_score_survivors(run, worker) : FERRY_OK;
}

static ferry_status screen_batch(const fy_cpu_run *run, fy_cpu_worker *worker,
                                 const fy_batch *batch, const fy_batch *next)
{
    double cutoffs[FY_MAX_LANES];
    bool bounded = false;
    for (int lane = 0; lane < batch->count; lane++) {
        cutoffs[lane] = fy_shortlist_cutoff(run->shortlist, batch->tiles[lane].image);
        bounded |= cutoffs[lane] < INFINITY;
    }
    if (!bounded || worker->rest > 0) {
        worker->rest -= worker->rest > 0;
        return score_batch(run, worker, batch, next);
    }

    fy_batch_work work;
    FY_TRY(begin_work(run, worker, batch, next, &work));
    uint32_t survivors = run->plan.screens_bytes ? run->kernels->screen_bytes(&work, cutoffs)
                                                 : run->kernels->screen(&work, cutoffs);
    bool paid = 4 * __builtin_popcount(survivors) <= 3 * batch->count;
    worker->last_rest = paid ? 0 : (int)fy_min(2 * worker->last_rest + 1, LONGEST_REST);
    worker->rest = worker->last_rest / 2;
    for (int lane = 0; lane < batch->count; lane++)
        FY_TRY(survivors >> lane & 1 ? hold_survivor(run, worker, batch, lane)
                                     : cover_tile(run, &batch->shape, &batch->tiles[lane]));
    return FERRY_OK;
}

/* Gives NULL if there are no tiles left. */
static const fy_batch *form_batch(const fy_cpu_run *run, const fy_sweep *sweep, int64_t first,
                                  int64_t end, fy_batch *batch)
{
    if (first >= end)
        return NULL;
    batch->shape = sweep->shape;
    batch->count = (int)fy_min(run->plan.lanes, end - first);
    for (int lane = 0; lane < batch->count; lane++)
        batch->tiles[lane] = fy_tiles_sweep_tile(run, sweep, first + lane);
    fill_spare_lanes(batch);
    return batch;
}

ferry_status fy_tiles_sweep_directly(const fy_cpu_run *run, fy_cpu_worker *worker,
                                     const fy_sweep *sweep, int64_t first, int64_t end)
{
    fy_batch batches[2];
    const fy_batch *batch = form_batch(run, sweep, first, end, &batches[0]);
    while (batch) {
        first += batch->count;
        const fy_batch *next = form_batch(run, sweep, first, end, &batches[batch == batches]);
        FY_TRY(run->plan.block_sums ? screen_batch(run, worker, batch, next)
                                    : score_batch(run, worker, batch, next));
        batch = next;
    }
    return FERRY_OK;
}

ferry_status fy_tiles_score_windows(const fy_cpu_run *run, fy_cpu_worker *worker,
                                    const fy_candidates *windows)
{
    for (int64_t first = 0; first < windows->count; first += run->plan.lanes) {
        const fy_candidate *window = &windows->items[first];
        const ferry_array *view = &fy_tiles_image_list_find(run->images, window->image)->view;
        fy_batch batch = {
            .shape = fy_tiles_tile_shape_of(run->query, view, 1, 1),
            .count = (int)fy_min(run->plan.lanes, windows->count - first),
        };
        for (int lane = 0; lane < batch.count; lane++)
            batch.tiles[lane] = tile_at(run, window->image, window[lane].y, window[lane].x);
        fill_spare_lanes(&batch);
        FY_TRY(score_batch(run, worker, &batch, NULL));
    }
    return FERRY_OK;
}
