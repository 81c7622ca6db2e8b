/* The host's side of build.cl and refit.cl. */
#include "cells/gpu/tree.h"

#include <string.h>

#include "base/status.h"
#include "device/array.h"

enum {
    KEY_BITS = 32,
    MOST_DIRECTORY_BITS = 18,
    MOST_EXTENT_GROUPS = 1024,
    EXTENT_ROWS = 4, /* for a work-item, unless that would make more groups */
    BOX_BYTES = 6 * sizeof(float),
    REACH_BYTES = 6 * sizeof(int64_t),
};

/* The highest level, among every `step`th, that has more than one box; or 0. */
static int top_level(int64_t cells, int step)
{
    return (int)fy_max(fy_bits_for(cells - 1) - 1, 0) / step * step;
}

static int64_t boxes_of_level(const struct tree_header *header, int level)
{
    return fy_ceil_div(fy_max(header->cells, 1), (int64_t)1 << level);
}

static struct tree_header lay_out(int64_t cells)
{
    struct tree_header header = {
        .cells = (uint32_t)cells,
        .narrow_top = top_level(cells, NARROW_STEP),
        .wide_top = top_level(cells, WIDE_STEP),
        .directory_bits =
            (uint32_t)fy_clamp(fy_bits_for(cells / MARK_SPACING) - 1, 0, MOST_DIRECTORY_BITS),
        .before_bits = (uint32_t)fy_min(32 - fy_bits_for((cells - 1) / 32), 31),
    };
    for (int level = 0; level < TREE_LEVELS; level++) {
        bool kept = (level % NARROW_STEP == 0 && level <= header.narrow_top) ||
                    (level % WIDE_STEP == 0 && level <= header.wide_top);
        int64_t boxes = kept ? fy_round_up(boxes_of_level(&header, level), 1 << NARROW_STEP) : 0;
        header.starts[level + 1] = header.starts[level] + (uint32_t)boxes;
    }
    return header;
}

static int64_t directory_entries(const struct tree_header *header)
{
    return ((int64_t)1 << header->directory_bits) + 1;
}

ferry_status fy_cells_gpu_tree_create(fy_cells_gpu *gpu, fy_call *call)
{
    int64_t cells = gpu->locator->tree.cells;
    gpu->header = lay_out(cells);
    const int64_t bytes[] = {
        [FY_BUFFER_HEADER] = sizeof gpu->header,
        [FY_BUFFER_BOXES] = (int64_t)gpu->header.starts[TREE_LEVELS] * BOX_BYTES,
        [FY_BUFFER_SLOT_CELLS] = 4 * cells,
        [FY_BUFFER_EXACT] = 6 * cells * (int64_t)sizeof(double),
        [FY_BUFFER_MARKS] = 4 * fy_ceil_div(cells, MARK_SPACING),
        [FY_BUFFER_DIRECTORY] = 4 * directory_entries(&gpu->header),
    };
    for (int buffer = 0; buffer < FY_COUNT(bytes); buffer++)
        FY_TRY(fy_cells_gpu_keep(gpu, call, buffer, bytes[buffer]));
    return fy_call_write(call, gpu->buffers[FY_BUFFER_HEADER], 0, &gpu->header, sizeof gpu->header);
}

/* One build or refit. */
struct job {
    fy_cells_gpu *gpu;
    fy_call *call;
    const fy_kernels *kernels;
    int64_t cells;
    ferry_array source; /* the caller's bounds, or the locator's own points */
    ferry_buffer *reaches;
    void *status; /* pinned */
};

/* For SOURCE_PARAMETERS. */
#define SOURCE(job)                                                                     \
    FY_ROWS(&(job)->source), FY_KEPT((job)->gpu, CORNERS), FY_KEPT((job)->gpu, STARTS), \
        FERRY_VALUE(int64_t, (job)->gpu->locator->geometry.corners_per_cell)

/* Checks the rows, sets the frame around them, and if they are points keeps a copy. All that a
 * refit needs is allocated before anything changes. */
static ferry_status start(fy_cells_gpu *gpu, fy_call *call, const ferry_array *rows,
                          struct job *job)
{
    const fy_kernels *kernels = &gpu->kernels[FY_PROGRAM_BUILD];
    *job = (struct job){gpu, call, kernels, gpu->header.cells, *rows, NULL, NULL};
    int64_t count = rows->shape[0];
    int64_t groups = fy_min(fy_ceil_div(count, EXTENT_ROWS * kernels->group), MOST_EXTENT_GROUPS);
    int64_t leaf_groups = fy_ceil_div(gpu->header.starts[1], kernels->group);
    FY_TRY(fy_call_scratch(call, fy_max(groups, leaf_groups) * REACH_BYTES, &job->reaches));
    FY_TRY(fy_call_pinned(call, sizeof(struct tree_status), &job->status));
    const ferry_buffer *reaches = job->reaches;
    FY_TRY(FY_RUN(kernels, call, "find_extent", groups * kernels->group, FY_ROWS(rows),
                  FERRY_VALUE(uint32_t, count), FERRY_VALUE(int32_t, rows->shape[1]),
                  FERRY_BUFFER(reaches)));
    FY_TRY(FY_RUN(kernels, call, "set_frame", 1, FY_KEPT(gpu, HEADER), FY_ROWS(rows),
                  FERRY_VALUE(uint32_t, count), FERRY_VALUE(int32_t, rows->shape[1]),
                  FERRY_BUFFER(reaches), FERRY_VALUE(uint32_t, groups)));
    if (!gpu->locator->has_geometry)
        return FERRY_OK;

    job->source = (ferry_array){.buffer = gpu->buffers[FY_BUFFER_POINTS]};
    return FY_RUN(kernels, call, "copy_points", count, FY_KEPT(gpu, HEADER), FY_ROWS(rows),
                  FERRY_VALUE(uint32_t, count), FERRY_VALUE(int32_t, rows->shape[1]),
                  FY_KEPT(gpu, POINTS));
}

/* A launch goes up as many levels as its groups can, to one that the tree keeps. */
static ferry_status fit_levels(const fy_cells_gpu *gpu, const fy_call *call, int boxes)
{
    const fy_kernels *kernels = &gpu->kernels[FY_PROGRAM_BUILD];
    const struct tree_header *header = &gpu->header;
    int64_t top = fy_max(header->narrow_top, header->wide_top);
    int most = fy_bits_for(kernels->group) - 1;
    most -= most == WIDE_STEP ? 0 : most % NARROW_STEP;
    for (int level = 0; level < top; level += most) {
        int64_t steps = fy_min(most, top - level);
        int64_t groups = boxes_of_level(header, level + (int)steps);
        FY_TRY(FY_RUN(kernels, call, "fit_levels", groups * kernels->group, FY_KEPT(gpu, HEADER),
                      FERRY_BUFFER(gpu->buffers[boxes]), FERRY_VALUE(uint32_t, level),
                      FERRY_VALUE(uint32_t, steps)));
    }
    return FERRY_OK;
}

/* Ends with the status on the host. */
static ferry_status fit(const struct job *job)
{
    fy_cells_gpu *gpu = job->gpu;
    fy_call *call = job->call;
    int64_t slots = gpu->header.starts[1];
    int64_t groups = fy_ceil_div(slots, job->kernels->group);
    const ferry_buffer *reaches = job->reaches;
    FY_TRY(FY_RUN(job->kernels, call, "fit_leaves", slots, FY_TREE(gpu), SOURCE(job),
                  FERRY_BUFFER(reaches)));
    FY_TRY(fit_levels(gpu, call, FY_BUFFER_BOXES));
    FY_TRY(FY_RUN(job->kernels, call, "set_bounds", 1, FY_KEPT(gpu, HEADER), FERRY_BUFFER(reaches),
                  FERRY_VALUE(uint32_t, groups)));
    FY_TRY(fy_call_read(call, job->status, gpu->buffers[FY_BUFFER_HEADER],
                        offsetof(struct tree_header, status), sizeof gpu->header.status));
    FY_TRY(fy_call_wait(call));
    memcpy(&gpu->header.status, job->status, sizeof gpu->header.status);
    return FERRY_OK;
}

ferry_status fy_cells_gpu_tree_refit(fy_cells_gpu *gpu, fy_call *call, const ferry_array *rows)
{
    struct job job;
    FY_TRY(start(gpu, call, rows, &job));
    return fit(&job);
}

ferry_status fy_cells_gpu_tree_sift(fy_cells_gpu *gpu, fy_call *call, const uint8_t *copies)
{
    fy_cells_gpu_drop(gpu, FY_BUFFER_SIFTED_BOXES);
    if (!copies)
        return FERRY_OK;
    ferry_buffer *marks;
    FY_TRY(fy_call_constant(call, copies, gpu->header.cells, &marks));
    FY_TRY(fy_cells_gpu_keep(gpu, call, FY_BUFFER_SIFTED_BOXES,
                             ferry_buffer_bytes(gpu->buffers[FY_BUFFER_BOXES])));
    FY_TRY(FY_RUN(&gpu->kernels[FY_PROGRAM_BUILD], call, "sift_leaves", gpu->header.starts[1],
                  FY_KEPT(gpu, HEADER), FY_KEPT(gpu, BOXES), FY_KEPT(gpu, SLOT_CELLS),
                  FERRY_BUFFER(marks), FY_KEPT(gpu, SIFTED_BOXES)));
    return fit_levels(gpu, call, FY_BUFFER_SIFTED_BOXES);
}

/* Ordering. build.cl says what these buffers hold. */

struct ordering {
    ferry_buffer *centres;
    ferry_buffer *items;
    ferry_buffer *spare;
    /* For crowds alone. */
    ferry_buffer *leaders;
    ferry_buffer *next_leaders;
    ferry_buffer *members;
    ferry_buffer *places;
    ferry_buffer *extents;
    ferry_buffer *keyed;
    ferry_buffer *gathered;
    int64_t member_count;
};

static ferry_status sort_cells(const struct job *job, struct ordering *order)
{
    fy_cells_gpu *gpu = job->gpu;
    fy_call *call = job->call;
    FY_TRY(fy_call_scratch(call, 12 * job->cells, &order->centres));
    FY_TRY(fy_call_scratch(call, 8 * job->cells, &order->items));
    FY_TRY(fy_call_scratch(call, 8 * job->cells, &order->spare));
    FY_TRY(FY_RUN(job->kernels, call, "key_cells", job->cells, FY_KEPT(gpu, HEADER), SOURCE(job),
                  FERRY_BUFFER(order->centres), FERRY_BUFFER(order->items)));
    FY_TRY(fy_cells_gpu_sort(gpu, call, &order->items, &order->spare, job->cells, KEY_BITS));
    return FY_RUN(job->kernels, call, "keep_order",
                  fy_max(job->cells, directory_entries(&gpu->header)), FY_KEPT(gpu, HEADER),
                  FERRY_BUFFER(order->items), FY_KEPT(gpu, SLOT_CELLS), FY_KEPT(gpu, MARKS),
                  FY_KEPT(gpu, DIRECTORY));
}

static int64_t extent_bytes(const struct job *job)
{
    return fy_ceil_div(job->cells, CROWD) * BOX_BYTES;
}

/* Ends with the number of their members on the host. */
static ferry_status find_crowds(const struct job *job, struct ordering *order)
{
    fy_call *call = job->call;
    ferry_buffer *leaders = order->leaders;
    FY_TRY(fy_cells_gpu_fill(job->gpu, call, order->extents, extent_bytes(job) / 4, 0));
    FY_TRY(FY_RUN(job->kernels, call, "find_crowds", job->cells, FERRY_BUFFER(order->items),
                  FERRY_BUFFER(leaders), FERRY_VALUE(uint32_t, job->cells),
                  FERRY_BUFFER(order->centres), FERRY_BUFFER(order->next_leaders),
                  FERRY_BUFFER(order->members), FERRY_BUFFER(order->extents)));
    order->leaders = order->next_leaders;
    order->next_leaders = leaders;
    FY_TRY(fy_cells_gpu_scan(job->gpu, call, order->members, job->cells, order->places, 0, 0));
    FY_TRY(fy_call_read(call, &order->member_count, order->places, 8 * job->cells, 8));
    return fy_call_wait(call);
}

static ferry_status sort_members(const struct job *job, struct ordering *order)
{
    fy_call *call = job->call;
    int64_t count = order->member_count;
    ferry_argument cells = FERRY_VALUE(uint32_t, job->cells);
    ferry_argument places = FERRY_BUFFER(order->places);
    FY_TRY(FY_RUN(job->kernels, call, "key_members", job->cells, FERRY_BUFFER(order->items),
                  FERRY_BUFFER(order->leaders), cells, places, FERRY_BUFFER(order->centres),
                  FERRY_BUFFER(order->extents), FERRY_BUFFER(order->keyed),
                  FERRY_BUFFER(order->gathered)));
    FY_TRY(fy_cells_gpu_sort(job->gpu, call, &order->gathered, &order->spare, count, KEY_BITS));
    FY_TRY(FY_RUN(job->kernels, call, "key_by_crowd", count, FERRY_BUFFER(order->gathered),
                  FERRY_VALUE(uint32_t, count), FERRY_BUFFER(order->leaders), places));
    FY_TRY(fy_cells_gpu_sort(job->gpu, call, &order->gathered, &order->spare, count,
                             fy_bits_for(count / CROWD - 1)));
    return FY_RUN(job->kernels, call, "scatter_members", job->cells, FERRY_BUFFER(order->gathered),
                  FERRY_BUFFER(order->keyed), cells, places, FERRY_BUFFER(order->items),
                  FY_KEPT(job->gpu, SLOT_CELLS));
}

/* Each round sorts all the crowds that the last one left, and parts each a thousand times finer. */
static ferry_status sort_crowds(const struct job *job, struct ordering *order)
{
    fy_call *call = job->call;
    FY_TRY(fy_call_scratch(call, 4 * job->cells, &order->leaders));
    FY_TRY(fy_call_scratch(call, 4 * job->cells, &order->next_leaders));
    FY_TRY(fy_call_scratch(call, 4 * job->cells, &order->members));
    FY_TRY(fy_call_scratch(call, 8 * (job->cells + 1), &order->places));
    FY_TRY(fy_call_scratch(call, extent_bytes(job), &order->extents));
    FY_TRY(fy_call_scratch(call, 8 * job->cells, &order->keyed));
    FY_TRY(fy_call_scratch(call, 8 * job->cells, &order->gathered));
    FY_TRY(fy_cells_gpu_fill(job->gpu, call, order->leaders, job->cells, 0));
    FY_TRY(find_crowds(job, order));
    while (order->member_count > 0) {
        FY_TRY(sort_members(job, order));
        FY_TRY(find_crowds(job, order));
    }
    return FERRY_OK;
}

/* Most meshes have no crowds, so the tree is fitted before the host knows, and it waits once. */
ferry_status fy_cells_gpu_tree_build(fy_cells_gpu *gpu, fy_call *call, const ferry_array *rows,
                                     const ferry_progress *progress)
{
    const struct tree_status *status = &gpu->header.status;
    struct job job;
    struct ordering order;
    FY_TRY(start(gpu, call, rows, &job));
    FY_TRY(sort_cells(&job, &order));
    FY_TRY(fit(&job));
    gpu->sorts_queries = (int64_t)status->heaps * HEAP <= job.cells / 8;
    FY_TRY(fy_progress_report(progress, 3, 4));
    if (status->faulty || !status->crowded)
        return FERRY_OK;
    FY_TRY(sort_crowds(&job, &order));
    return fit(&job);
}
