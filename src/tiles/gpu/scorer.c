#include "tiles/gpu/scorer.h"

#include "device/array.h"
#include "device/buffer.h"
#include "device/program.h"
#include "tiles/gpu/fourier.h"
#include "tiles/gpu/programs.h"

/* The products' work-groups go from tile to tile. This many for each multiprocessor share the work
 * evenly, and still load their queries seldom. */
#define PRODUCT_GROUPS 8

fy_scorer fy_tiles_gpu_scorer_plan(const fy_workspace *space, const fy_gpu_batch *batch,
                                   const fy_tiles_block *block)
{
    const fy_query *query = batch->query;
    fy_scorer scorer = {.batch = batch, .block = block};
    scorer.windows = fy_tiles_block_map_shape(block, query, scorer.maps);
    if (scorer.windows == 0)
        return scorer;

    /* A specialised tile follows from the images' size, so that all their blocks share a kernel. */
    fy_tiling_request request = {
        .query = query,
        .form = batch->by_fourier ? NULL : &batch->form,
        .maps = {scorer.maps[0], scorer.maps[1], scorer.maps[2]},
        .group_limit = space->group_limit,
        .local_bytes = space->device->info.max_local_bytes,
        .specialised =
            block->size[0] == batch->special_size[0] && block->size[1] == batch->special_size[1],
        .paired = batch->paired,
    };
    if (request.specialised) {
        request.maps[1] = block->size[0] - query->height + 1;
        request.maps[2] = block->size[1] - query->width + 1;
    }
    scorer.tiling = fy_tiles_gpu_tile(&request);
    if (batch->by_fourier)
        return scorer;

    int64_t alignment =
        block->pixels.buffer ? fy_array_start_alignment(&block->pixels) : FY_BUFFER_ALIGNMENT;
    scorer.tiling.shape.reads =
        fy_tiles_gpu_reads(&batch->form, &scorer.tiling, &block->pixels, alignment);
    if (request.specialised && batch->by_products) {
        fy_tap_form form = fy_tiles_gpu_matrix_form(query);
        scorer.banding = fy_tiles_gpu_band(&request, &scorer.tiling, batch->count);
        scorer.banding.shape.reads =
            fy_tiles_gpu_reads(&form, &scorer.tiling, &block->pixels, alignment);
    }
    return scorer;
}

static ferry_status check_group(fy_workspace *space, ferry_program *program, int64_t group_size)
{
    int64_t limit;
    FY_TRY(fy_program_group_limit(program, &limit));
    if (limit >= group_size)
        return FERRY_OK;
    space->group_limit = limit;
    return FERRY_AGAIN;
}

ferry_status fy_tiles_gpu_scorer_build(fy_workspace *space, fy_scorer *scorer, int mode,
                                       bool allows_products)
{
    const fy_gpu_batch *batch = scorer->batch;
    const fy_tiling *tiling = &scorer->tiling;
    if (allows_products && scorer->banding.band > 0) {
        FY_TRY(fy_tiles_gpu_build_products(space->device, batch->query, tiling, &scorer->banding,
                                           mode, &scorer->products[mode]));
        return check_group(space, scorer->products[mode], scorer->banding.group_size);
    }
    if (scorer->direct || (batch->by_fourier && mode == TILES_WRITE_MAP))
        return FERRY_OK;
    if (batch->by_fourier)
        FY_TRY(fy_tiles_gpu_build_harvest(space->device, batch->query, tiling, &scorer->direct));
    else
        FY_TRY(fy_tiles_gpu_build_score(space->device, batch->query, &batch->form, tiling,
                                        &scorer->direct));
    return check_group(space, scorer->direct, tiling->group_size);
}

ferry_status fy_tiles_gpu_scorer_open(fy_workspace *space, const fy_gpu_batch *batch,
                                      const fy_tiles_block *block, bool allows_products,
                                      fy_scorer *scorer)
{
    for (;;) {
        *scorer = fy_tiles_gpu_scorer_plan(space, batch, block);
        if (scorer->windows == 0)
            return FERRY_OK;
        ferry_status status =
            fy_tiles_gpu_scorer_build(space, scorer, TILES_WRITE_MAP, allows_products);
        if (status != FERRY_AGAIN)
            return status;
        fy_tiles_gpu_scorer_close(scorer);
    }
}

void fy_tiles_gpu_scorer_close(fy_scorer *scorer)
{
    ferry_program_destroy(scorer->direct);
    for (int mode = 0; mode < FY_COUNT(scorer->products); mode++)
        ferry_program_destroy(scorer->products[mode]);
    *scorer = (fy_scorer){0};
}

static tiles_launch describe(const fy_scorer *scorer, int mode)
{
    const fy_gpu_batch *batch = scorer->batch;
    return (tiles_launch){
        .pixels = fy_tiles_gpu_describe(&scorer->block->pixels),
        .maps = {.size = {(u32)scorer->maps[0], (u32)scorer->maps[1], (u32)scorer->maps[2]}},
        .records = batch->records,
        .record_bytes = batch->form.record_bytes,
        .shape = scorer->tiling.shape,
        .mode = (u32)mode,
        .queries = (u32)batch->count,
        .down = (u32)fy_tiling_tiles(&scorer->tiling, scorer->maps, 1),
        .across = (u32)fy_tiling_tiles(&scorer->tiling, scorer->maps, 2),
    };
}

static ferry_status launch_products(const fy_workspace *space, const fy_scorer *scorer,
                                    const tiles_launch *launch, ferry_buffer *output)
{
    const fy_banding *banding = &scorer->banding;
    int64_t query_groups = fy_ceil_div(launch->queries, FY_GPU_TEAM_QUERIES * banding->query_teams);
    int64_t tiles = scorer->maps[0] * launch->down * launch->across;
    int64_t wanted = fy_ceil_div(PRODUCT_GROUPS * space->device->info.compute_units, query_groups);
    return FY_LAUNCH(scorer->products[launch->mode], space->queue, "tiles_products",
                     query_groups * fy_clamp(wanted, 1, tiles), banding->group_size,
                     FERRY_BUFFER(scorer->block->pixels.buffer), FERRY_BUFFER(space->constants),
                     FERRY_BUFFER(output), FERRY_BUFFER(space->scratch[FY_SCRATCH_TABLES]),
                     {.value = launch, .bytes = sizeof *launch},
                     {.value = &scorer->batch->matrix, .bytes = sizeof(int64_t)});
}

static ferry_status launch_any(const fy_workspace *space, const fy_scorer *scorer,
                               const tiles_launch *launch, ferry_buffer *output)
{
    bool chosen = launch->mode == TILES_LIST_CHOSEN;
    if (!chosen && scorer->products[launch->mode])
        return launch_products(space, scorer, launch, output);
    int64_t groups = chosen ? (int64_t)launch->search.rankings * launch->search.keep
                            : fy_tiling_groups(&scorer->tiling, scorer->maps);
    bool harvests = scorer->batch->by_fourier;
    return FY_LAUNCH(
        scorer->direct, space->queue, harvests ? "tiles_harvest" : "tiles_score",
        groups * launch->queries, scorer->tiling.group_size,
        FERRY_BUFFER(harvests ? space->scratch[FY_SCRATCH_MAP] : scorer->block->pixels.buffer),
        FERRY_BUFFER(space->constants), FERRY_BUFFER(output),
        FERRY_BUFFER(space->scratch[FY_SCRATCH_TABLES]),
        {.value = launch, .bytes = sizeof *launch});
}

ferry_status fy_tiles_gpu_score(fy_workspace *space, const fy_scorer *scorer, int64_t first,
                                int64_t count, const ferry_array *maps, int64_t query_bytes)
{
    if (scorer->batch->by_fourier)
        return fy_tiles_gpu_fourier_score(space, scorer->batch, &scorer->block->pixels, maps);
    tiles_launch launch = describe(scorer, TILES_WRITE_MAP);
    launch.maps = fy_tiles_gpu_describe(maps);
    launch.maps.strides[3] = query_bytes / ferry_type_bytes(maps->type);
    launch.records += first * launch.record_bytes;
    launch.queries = (u32)count;
    return launch_any(space, scorer, &launch, maps->buffer);
}

ferry_status fy_tiles_gpu_sift(fy_workspace *space, const fy_scorer *scorer, int mode,
                               const tiles_search *search, ferry_buffer *lists)
{
    tiles_launch launch = describe(scorer, mode);
    launch.search = *search;
    return launch_any(space, scorer, &launch, lists);
}
