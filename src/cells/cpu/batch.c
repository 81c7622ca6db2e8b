#include "cells/cpu/batch.h"

#include "base/checked.h"
#include "base/memory.h"
#include "cells/arrays.h"
#include "cells/order.h"

#include "cells/kernels/probe.cl"

enum {
    /* Enough to bring the nodes in use within the cache, and 18 bits take two passes. */
    QUERY_CURVE_LEVELS = 6,
    /* Below these there is nothing to share, or the whole tree is in cache anyway. */
    QUERIES_WORTH_SORTING = 1024,
    CELLS_WORTH_SORTING = 16384,
    TASK_KEYS = 8192,
    SAMPLES = 64,
    TRIM = 4, /* samples at each end that may be strays */
    SMALLEST_GROUP = 16,
    LONGEST_RUN = 16, /* groups */
};

struct chunk {
    const fy_request *request;
    int64_t first;
    int64_t count;
    ferry_array queries; /* its own */
    fy_grid grid;
    fy_keyed *order; /* NULL if they are taken as they come */
    int64_t group_size;
    fy_group_task task;
    void *context;
};

int64_t fy_cells_group_size(const fy_request *request, int64_t count)
{
    return fy_clamp(count / (8 * request->locator->device->threads), SMALLEST_GROUP, FY_GROUP);
}

struct runs {
    int64_t groups;
    int64_t length;
    fy_task task;
    void *context;
};

static ferry_status do_run(void *context, int64_t run, int worker)
{
    const struct runs *runs = context;
    int64_t end = fy_min((run + 1) * runs->length, runs->groups);
    for (int64_t group = run * runs->length; group < end; group++)
        FY_TRY(runs->task(runs->context, group, worker));
    return FERRY_OK;
}

ferry_status fy_cells_for_each_group(const fy_request *request, int64_t groups, fy_task task,
                                     void *context, const ferry_progress *progress)
{
    int threads = request->locator->device->threads;
    int64_t length = threads == 1 ? 1 : fy_clamp(groups / (32 * threads), 1, LONGEST_RUN);
    struct runs runs = {groups, length, task, context};
    return fy_parallel_for(threads, fy_ceil_div(groups, length), do_run, &runs, progress);
}

static ferry_status find_keys(void *context, int64_t task, int worker)
{
    (void)worker;
    const struct chunk *chunk = context;
    const ferry_locator *locator = chunk->request->locator;
    int64_t first = task * TASK_KEYS;
    FY_ISA_PICK(fy_cells_build_kernels, locator->device->isa)
        ->key_queries(&chunk->grid, &locator->tree.frame, chunk->request->shape, &chunk->queries,
                      first, fy_min(TASK_KEYS, chunk->count - first), chunk->order + first);
    return FERRY_OK;
}

/* The curve runs through the mesh, unless a sample shows most of the queries to be in a small part
 * of it, as they are if it has outliers. */
static fy_grid grid_for(const struct chunk *chunk)
{
    const fy_tree *tree = &chunk->request->locator->tree;
    int shape = chunk->request->shape;
    float whole[6];
    fy_cells_tree_extent(tree, whole);
    float sorted[3][SAMPLES];
    for (int sample = 0; sample < SAMPLES; sample++) {
        double query[6] = {0};
        fy_read_coordinates(&chunk->queries, (chunk->count - 1) * sample / (SAMPLES - 1),
                            shape_numbers(shape), query);
        for (int axis = 0; axis < 3; axis++) {
            float middle = middle_of(&tree->frame, shape, query, axis);
            middle = smaller(larger(middle, whole[2 * axis]), whole[2 * axis + 1]);
            int place = sample;
            for (; place > 0 && sorted[axis][place - 1] > middle; place--)
                sorted[axis][place] = sorted[axis][place - 1];
            sorted[axis][place] = middle;
        }
    }
    float bulk[6];
    for (int axis = 0; axis < 3; axis++) {
        float margin = (sorted[axis][SAMPLES - 1 - TRIM] - sorted[axis][TRIM]) / 4;
        bulk[2 * axis] = sorted[axis][TRIM] - margin;
        bulk[2 * axis + 1] = sorted[axis][SAMPLES - 1 - TRIM] + margin;
    }
    fy_grid wide = fy_cells_grid_around(whole, QUERY_CURVE_LEVELS);
    fy_grid narrow = fy_cells_grid_around(bulk, QUERY_CURVE_LEVELS);
    return 4 * narrow.size < wide.size ? narrow : wide;
}

static ferry_status sort_chunk(struct chunk *chunk, fy_scratch *scratch)
{
    const ferry_locator *locator = chunk->request->locator;
    int threads = locator->device->threads;
    FY_TRY(fy_scratch_reserve(scratch, 2 * chunk->count, sizeof(fy_keyed)));
    chunk->order = scratch->data;
    chunk->grid = grid_for(chunk);
    FY_TRY(fy_parallel_for(threads, fy_ceil_div(chunk->count, TASK_KEYS), find_keys, chunk, NULL));
    return fy_cells_sort_keyed(chunk->order, chunk->order + chunk->count, chunk->count,
                               3 * QUERY_CURVE_LEVELS, threads);
}

static inline __attribute__((always_inline)) void gather(const struct chunk *chunk, int64_t first,
                                                         int numbers, fy_group *restrict group)
{
    for (int i = 0; i < group->count && chunk->order; i++) {
        const char *query = fy_row_address(&chunk->queries, fy_index_of(chunk->order[first + i]));
        __builtin_prefetch(query);
        __builtin_prefetch(query + (numbers - 1) * chunk->queries.strides[1]);
    }
    for (int i = 0; i < group->count; i++) {
        int64_t row = chunk->order ? fy_index_of(chunk->order[first + i]) : first + i;
        group->rows[i] = chunk->first + row;
        fy_read_coordinates(&chunk->queries, row, numbers, group->queries[i]);
        for (int unused = numbers; unused < 6; unused++)
            group->queries[i][unused] = 0;
    }
}

static ferry_status run_group(void *context, int64_t index, int worker)
{
    const struct chunk *chunk = context;
    int64_t first = index * chunk->group_size;
    fy_group group;
    group.request = chunk->request;
    group.index = index;
    group.worker = worker;
    group.count = (int)fy_min(chunk->group_size, chunk->count - first);
    int numbers = shape_numbers(chunk->request->shape);
    if (numbers == 6)
        gather(chunk, first, 6, &group);
    else if (numbers == 4)
        gather(chunk, first, 4, &group);
    else
        gather(chunk, first, 3, &group);
    return chunk->task(chunk->context, &group);
}

/* The pool counts tasks of a chunk, and the caller is told of queries of the batch. */
static bool report_queries(void *user, int64_t done, int64_t total)
{
    const struct chunk *chunk = user;
    const fy_request *request = chunk->request;
    int64_t queries = chunk->first + chunk->count * done / total;
    return request->progress.report(request->progress.user, queries, request->count);
}

ferry_status fy_cells_batch_run_chunk(const fy_request *request, int64_t first, fy_scratch *scratch,
                                      fy_group_task task, void *context)
{
    int64_t count = fy_min(FY_CHUNK, request->count - first);
    struct chunk chunk = {
        .request = request,
        .first = first,
        .count = count,
        .queries = fy_array_slice(&request->queries, 0, first, count),
        .group_size = fy_cells_group_size(request, count),
        .task = task,
        .context = context,
    };
    if (count >= QUERIES_WORTH_SORTING && request->locator->tree.cells >= CELLS_WORTH_SORTING)
        FY_TRY(sort_chunk(&chunk, scratch));
    ferry_progress progress = {report_queries, &chunk};
    return fy_cells_for_each_group(request, fy_ceil_div(count, chunk.group_size), run_group, &chunk,
                                   request->progress.report ? &progress : NULL);
}

ferry_status fy_cells_batch_run(const fy_request *request, fy_group_task task, void *context)
{
    fy_scratch scratch = {0};
    ferry_status status = FERRY_OK;
    for (int64_t first = 0; first < request->count && status == FERRY_OK; first += FY_CHUNK)
        status = fy_cells_batch_run_chunk(request, first, &scratch, task, context);
    fy_free(scratch.data);
    return status;
}

bool fy_cells_group_walk(const fy_group *group, fy_match_taker take, void *context)
{
    const fy_request *request = group->request;
    fy_walk walk = {
        .tree = &request->locator->tree,
        .shape = request->shape,
        .margin = request->margin,
        .queries = (const double *)group->queries,
        .count = group->count,
        .take = take,
        .context = context,
    };
    return fy_walk_kernels_of(request->locator)->walk(&walk);
}
