#include "tiles/gpu/search.h"

#include "device/device.h"
#include "device/program.h"
#include "tiles/gpu/programs.h"

/* Selecting is worth a second launch if it leaves at most one unit in this many. */
#define REDUCTION 2

/* A unit costs the direct kernel about this many times what it costs the products. */
#define PRODUCTS_GAIN 8

/* A long ranking gets a work-group this large, where the kernel allows it. */
#define LARGE_GROUP 1024

/* One way to cut the strips into units. */
typedef struct unit_shape {
    int64_t items;
    int64_t sides[2];
    int64_t images;
} unit_shape;

/* The k-th best unit's best window comes after k - 1 others, each of which is a match or is
 * suppressed by one. So `top` matches are sure once k allows for every unit that each can touch. */
static int64_t count_kept(const fy_scorer *scorer, const fy_search_goal *goal, unit_shape unit)
{
    int64_t touched = 1;
    for (int axis = 0; axis < 2; axis++) {
        int64_t spanned =
            1 + fy_ceil_div(2 * fy_min(goal->reach[axis], INT32_MAX) - 2, unit.sides[axis]);
        touched *= fy_min(spanned, fy_ceil_div(scorer->maps[1 + axis], unit.sides[axis]));
    }
    return fy_size_add(fy_size_mul(goal->top - 1, touched), 1);
}

/* Fills in the layout, if there are enough such units to select from. */
static bool try_units(fy_search *search, const fy_search_goal *goal, unit_shape unit)
{
    const fy_scorer *scorer = &search->scorer;
    const tiles_shape *shape = &scorer->tiling.shape;
    int64_t groups = fy_tiling_groups(&scorer->tiling, scorer->maps);
    int64_t group_units = (int64_t)shape->images * shape->rows * shape->strips / unit.items;
    int64_t rankings = goal->per_image ? scorer->maps[0] : 1;
    int64_t image_units = fy_tiling_tiles(&scorer->tiling, scorer->maps, 1) *
                          fy_tiling_tiles(&scorer->tiling, scorer->maps, 2) * group_units /
                          shape->images;
    int64_t units = unit.images > 1 ? groups : image_units * scorer->maps[0] / rankings;
    int64_t keep = count_kept(scorer, goal, unit);
    if (keep > fy_max(1, units / REDUCTION))
        return false;

    int64_t queries = scorer->batch->count;
    int64_t redone = rankings * keep * (scorer->banding.band > 0 ? PRODUCTS_GAIN : 1);
    search->last_mode = keep == 1         ? TILES_FIND_BESTS
                        : redone < groups ? TILES_LIST_CHOSEN
                                          : TILES_LIST_ALL;
    int64_t unit_windows = keep == 1 ? 1 : unit.images * unit.sides[0] * unit.sides[1];
    search->capacity = fy_min(scorer->windows, fy_size_mul(rankings * keep, unit_windows));
    search->likely = fy_min(search->capacity, 4 * rankings * keep);

    int64_t bounds = queries * groups * group_units;
    int64_t chosen = bounds + queries * rankings;
    search->table_bytes =
        chosen * (int64_t)sizeof(tiles_entry) +
        (search->last_mode == TILES_LIST_CHOSEN) * queries * rankings * keep * (int64_t)sizeof(u32);
    tiles_search *layout = &search->layout;
    layout->unit_items = (u32)unit.items;
    layout->by_unit = (u32)fy_ceil_div(1 << 16, unit.items);
    layout->group_units = (u32)group_units;
    layout->query_units = (u32)(groups * group_units);
    layout->rankings = (u32)rankings;
    layout->ranking_units = (u32)units;
    layout->keep = (u32)keep;
    layout->bounds = (u32)bounds;
    layout->chosen = (u32)chosen;
    layout->counts = goal->counts;
    return true;
}

/* The fewer the units, the quicker the selection: a work-group's tiles, else one tile, else some
 * rows of strips. The products know only tiles. */
static void choose_units(fy_search *search, const fy_search_goal *goal)
{
    const fy_tiling *tiling = &search->scorer.tiling;
    int64_t images = tiling->shape.images;
    int64_t rows = tiling->shape.rows;
    unit_shape tile = {rows * tiling->shape.strips, {rows, fy_tiling_columns(tiling)}, 1};
    unit_shape group = {images * tile.items, {tile.sides[0], tile.sides[1]}, images};
    if (!goal->per_image && search->scorer.banding.band == 0 && try_units(search, goal, group))
        return;
    if (try_units(search, goal, tile))
        return;
    for (int64_t some = rows; some > 0; some--)
        if (rows % some == 0 &&
            try_units(search, goal, (unit_shape){some, {some, tiling->strip}, 1}))
            return;
}

static fy_search plan(const fy_workspace *space, const fy_gpu_batch *batch,
                      const fy_tiles_block *block, const fy_search_goal *goal)
{
    fy_search search = {
        .scorer = fy_tiles_gpu_scorer_plan(space, batch, block),
        .layout = {.cutoff = fy_tiles_gpu_cost_key(batch->query, goal->cutoff)},
        .last_mode = TILES_LIST_ALL,
    };
    search.capacity = search.scorer.windows;
    search.likely = goal->cutoff < INFINITY ? 0 : search.capacity;
    if (batch->by_fourier)
        search.map_bytes = search.scorer.windows * ferry_type_bytes(batch->query->score_type);
    if (search.scorer.windows > 0)
        choose_units(&search, goal);
    return search;
}

static ferry_status build(fy_workspace *space, fy_search *search)
{
    fy_scorer *scorer = &search->scorer;
    const tiles_search *layout = &search->layout;
    const tiles_shape *shape = &scorer->tiling.shape;
    if (layout->rankings > 0) {
        bool by_tiles = layout->unit_items == shape->rows * shape->strips;
        FY_TRY(fy_tiles_gpu_scorer_build(space, scorer, TILES_FIND_BESTS,
                                         by_tiles && !layout->counts));
    }
    if (search->last_mode == TILES_FIND_BESTS)
        return FERRY_OK;
    return fy_tiles_gpu_scorer_build(space, scorer, search->last_mode,
                                     search->last_mode == TILES_LIST_ALL);
}

ferry_status fy_tiles_gpu_search_open(fy_workspace *space, const fy_gpu_batch *batch,
                                      const fy_tiles_block *block, const fy_search_goal *goal,
                                      fy_search *search)
{
    for (;;) {
        *search = plan(space, batch, block, goal);
        ferry_status status = search->scorer.windows > 0 ? build(space, search) : FERRY_OK;
        if (status != FERRY_AGAIN)
            return status;
        fy_tiles_gpu_scorer_close(&search->scorer);
    }
}

static ferry_status select_units(fy_workspace *space, const fy_search *search,
                                 const tiles_search *layout, ferry_buffer *buffer)
{
    const fy_gpu_batch *batch = search->scorer.batch;
    tiles_selection selection = {
        .search = *layout,
        .key_bytes = (u32)ferry_type_bytes(batch->query->score_type),
        .mode = (u32)search->last_mode,
    };
    bool is_long = space->device->info.is_gpu && layout->ranking_units > LARGE_GROUP;
    fy_gpu_kernel kernel = {0};
    ferry_status status = fy_tiles_gpu_build_select(space->device, &kernel);
    if (status == FERRY_OK)
        status =
            FY_LAUNCH(kernel.program, space->queue, "tiles_select", batch->count * layout->rankings,
                      fy_min(kernel.group_size, is_long ? LARGE_GROUP : FY_GPU_GROUP_SIZE),
                      FERRY_BUFFER(buffer), FERRY_BUFFER(space->scratch[FY_SCRATCH_TABLES]),
                      {.value = &selection, .bytes = sizeof selection});
    ferry_program_destroy(kernel.program);
    return status;
}

ferry_status fy_tiles_gpu_search_run(fy_workspace *space, const fy_search *search,
                                     ferry_buffer *buffer, tiles_lists lists)
{
    const fy_scorer *scorer = &search->scorer;
    if (scorer->windows == 0)
        return FERRY_OK;
    if (scorer->batch->by_fourier) {
        ferry_array map;
        FY_TRY(
            fy_tiles_gpu_reserve_map(space, scorer->batch->query->score_type, scorer->maps, &map));
        FY_TRY(fy_tiles_gpu_score(space, scorer, 0, 1, &map, 0));
    }
    tiles_search layout = search->layout;
    layout.lists = lists;
    if (layout.rankings > 0) {
        FY_TRY(fy_tiles_gpu_reserve(space, FY_SCRATCH_TABLES, search->table_bytes));
        FY_TRY(fy_tiles_gpu_sift(space, scorer, TILES_FIND_BESTS, &layout, buffer));
        FY_TRY(select_units(space, search, &layout, buffer));
    }
    if (search->last_mode == TILES_FIND_BESTS)
        return FERRY_OK;
    return fy_tiles_gpu_sift(space, scorer, search->last_mode, &layout, buffer);
}
