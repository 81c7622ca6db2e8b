/* Finding and counting on the CPU.
 *
 * The tree is searched once, in the sorted order of the queries, and what is kept of that is a
 * match for each leaf rather than an id for each cell. Once the counts have been summed, the
 * matches are expanded in the caller's order, so that the ids are written once and in sequence. */
#include <string.h>

#include "base/checked.h"
#include "base/memory.h"
#include "base/pool.h"
#include "cells/arrays.h"
#include "cells/cpu_batch.h"

/* Where one query's matches are. */
struct span {
    uint64_t first : 48;
    uint64_t worker : 16;
    uint32_t matches;
    uint32_t hits;
};

struct worker {
    _Alignas(FY_ALIGNMENT) fy_store matches;
    int64_t match_count;
    fy_store sorting;
};

struct fy_find_scratch {
    fy_store order;
    fy_store spans;
    int worker_count;
    struct worker workers[];
};

void fy_find_scratch_free(struct fy_find_scratch *scratch)
{
    if (!scratch)
        return;
    for (int worker = 0; worker < scratch->worker_count; worker++) {
        fy_free(scratch->workers[worker].matches.data);
        fy_free(scratch->workers[worker].sorting.data);
    }
    fy_free(scratch->order.data);
    fy_free(scratch->spans.data);
    fy_free(scratch);
}

static ferry_status provide_scratch(ferry_hits *hits, int workers)
{
    if (hits->scratch && hits->scratch->worker_count >= workers)
        return FERRY_OK;
    fy_find_scratch_free(hits->scratch);
    hits->scratch =
        fy_alloc_zeroed(1, sizeof *hits->scratch + (size_t)workers * sizeof(struct worker));
    if (!hits->scratch)
        return FERRY_ERROR_MEMORY;
    hits->scratch->worker_count = workers;
    return FERRY_OK;
}

/* What the walk of one group has found so far. */
struct harvest {
    const fy_walk_kernels *kernels;
    struct worker *keeper; /* NULL if the matches are only counted */
    uint32_t hits[FY_GROUP];
    uint32_t matches[FY_GROUP];
};

static bool gather_matches(void *context, const fy_match *matches, int count)
{
    struct harvest *harvest = context;
    harvest->kernels->tally(matches, count, harvest->hits, harvest->matches);
    struct worker *keeper = harvest->keeper;
    if (!keeper)
        return true;
    if (fy_store_reserve(&keeper->matches, keeper->match_count + count, sizeof *matches) !=
        FERRY_OK)
        return false;
    memcpy((fy_match *)keeper->matches.data + keeper->match_count, matches,
           (size_t)count * sizeof *matches);
    keeper->match_count += count;
    return true;
}

static ferry_status count_group(void *context, const fy_group *group)
{
    const ferry_array *counts = context;
    struct harvest harvest = {.kernels = fy_walk_kernels_of(group->request->locator)};
    fy_group_walk(group, gather_matches, &harvest);
    for (int i = 0; i < group->count; i++)
        *(int64_t *)fy_row_address(counts, group->rows[i]) = harvest.hits[i];
    return FERRY_OK;
}

ferry_status fy_cells_cpu_count(const fy_request *request, const ferry_array *counts)
{
    return fy_batch_run(request, count_group, (void *)counts);
}

/* One chunk of a find. */
struct find {
    const fy_request *request;
    ferry_hits *hits;
    struct fy_find_scratch *scratch;
    struct span *spans;
    int64_t first;
    int64_t count;
    int64_t task_size;
};

static ferry_status search_group(void *context, const fy_group *group)
{
    const struct find *find = context;
    struct worker *worker = &find->scratch->workers[group->worker];
    struct harvest harvest = {.kernels = fy_walk_kernels_of(find->request->locator),
                              .keeper = worker};
    uint64_t next = (uint64_t)worker->match_count;
    if (!fy_group_walk(group, gather_matches, &harvest))
        return FERRY_ERROR_MEMORY;
    for (int i = 0; i < group->count; i++) {
        find->spans[group->rows[i] - find->first] =
            (struct span){next, (uint64_t)group->worker, harvest.matches[i], harvest.hits[i]};
        next += harvest.matches[i];
    }
    return FERRY_OK;
}

static ferry_status sort_ids(const ferry_locator *locator, int32_t *ids, int64_t count,
                             fy_store *scratch)
{
    if (count <= FY_SHORT_LIST) {
        fy_walk_kernels_of(locator)->sort_short(ids, (int)count);
        return FERRY_OK;
    }
    FY_TRY(fy_store_reserve(scratch, 2 * count, sizeof(fy_keyed)));
    fy_keyed *items = scratch->data;
    for (int64_t i = 0; i < count; i++)
        items[i] = (fy_keyed)ids[i] << 32;
    int bits = 64 - __builtin_clzll((uint64_t)locator->tree.cells - 1);
    FY_TRY(fy_sort_keyed(items, items + count, count, bits, 1));
    for (int64_t i = 0; i < count; i++)
        ids[i] = (int32_t)fy_key_of(items[i]);
    return FERRY_OK;
}

static const fy_match *matches_of(const struct find *find, int64_t query)
{
    struct span span = find->spans[query];
    return (const fy_match *)find->scratch->workers[span.worker].matches.data + span.first;
}

static ferry_status expand_queries(void *context, int64_t task, int worker)
{
    enum {
        AHEAD = 16
    };
    const struct find *find = context;
    const ferry_locator *locator = find->request->locator;
    const fy_walk_kernels *kernels = fy_walk_kernels_of(locator);
    const int64_t *offsets = (const int64_t *)find->hits->offsets.data + find->first;
    int32_t *ids = find->hits->ids.data;
    int64_t first = task * find->task_size;
    int64_t end = fy_min(first + find->task_size, find->count);

    for (int64_t query = first; query < end; query++) {
        if (query + AHEAD < end)
            __builtin_prefetch(matches_of(find, query + AHEAD));
        kernels->expand(&locator->tree, matches_of(find, query), find->spans[query].matches,
                        ids + offsets[query], ids + offsets[end]);
    }
    for (int64_t query = first; query < end && find->request->ascending; query++)
        FY_TRY(sort_ids(locator, ids + offsets[query], find->spans[query].hits,
                        &find->scratch->workers[worker].sorting));
    return FERRY_OK;
}

static ferry_status find_chunk(const fy_request *request, int64_t first, ferry_hits *hits)
{
    struct fy_find_scratch *scratch = hits->scratch;
    int64_t count = fy_min(FY_CHUNK, request->count - first);
    FY_TRY(fy_store_reserve(&scratch->spans, count, sizeof(struct span)));
    struct find find = {
        .request = request,
        .hits = hits,
        .scratch = scratch,
        .spans = scratch->spans.data,
        .first = first,
        .count = count,
        .task_size = fy_batch_task_size(request, count, 2048),
    };
    for (int worker = 0; worker < scratch->worker_count; worker++)
        scratch->workers[worker].match_count = 0;
    FY_TRY(fy_batch_run_chunk(request, first, &scratch->order, search_group, &find));

    int64_t *offsets = (int64_t *)hits->offsets.data + first;
    int64_t total = hits->total;
    for (int64_t query = 0; query < count; query++) {
        total += find.spans[query].hits;
        offsets[query + 1] = total;
    }
    hits->total = total;
    FY_TRY(fy_store_reserve(&hits->ids, total, sizeof(int32_t)));
    return fy_parallel_for(request->locator->device->threads, fy_ceil_div(count, find.task_size),
                           expand_queries, &find, NULL);
}

ferry_status fy_cells_cpu_find(const fy_request *request, ferry_hits *hits)
{
    FY_TRY(provide_scratch(hits, request->locator->device->threads));
    for (int64_t first = 0; first < request->count; first += FY_CHUNK)
        FY_TRY(find_chunk(request, first, hits));
    return FERRY_OK;
}
