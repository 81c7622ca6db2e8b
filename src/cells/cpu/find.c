/* Finding and counting on the CPU.
 *
 * The tree is searched once, and what is kept of that is a match for each leaf rather than an id
 * for each cell. Once the counts have been summed, the matches are expanded straight into their
 * places in the result. Both passes take the queries in sorted order. */
#include <string.h>

#include "base/checked.h"
#include "base/memory.h"
#include "cells/arrays.h"
#include "cells/cpu/batch.h"

/* What the search of one group leaves for the second pass. */
struct record {
    int worker; /* who holds its matches */
    int count;
    int64_t first_match;
    int64_t match_count;
    uint32_t rows[FY_GROUP]; /* within the chunk */
};

struct worker {
    _Alignas(FY_ALIGNMENT) fy_scratch matches;
    int64_t match_count;
    fy_scratch sorting;
};

struct fy_find_scratch {
    fy_scratch order;
    fy_scratch records;
    int worker_count;
    struct worker workers[];
};

static void free_scratch(struct fy_find_scratch *scratch)
{
    if (!scratch)
        return;
    for (int worker = 0; worker < scratch->worker_count; worker++) {
        fy_free(scratch->workers[worker].matches.data);
        fy_free(scratch->workers[worker].sorting.data);
    }
    fy_free(scratch->order.data);
    fy_free(scratch->records.data);
    fy_free(scratch);
}

static ferry_status provide_scratch(ferry_hits *hits, int workers)
{
    if (hits->scratch && hits->scratch->worker_count >= workers)
        return FERRY_OK;
    free_scratch(hits->scratch);
    hits->free_scratch = free_scratch;
    hits->scratch =
        fy_alloc_zeroed(1, sizeof *hits->scratch + (size_t)workers * sizeof(struct worker));
    if (!hits->scratch)
        return FERRY_ERROR_MEMORY;
    hits->scratch->worker_count = workers;
    return FERRY_OK;
}

/* What the walk of one group has found so far. */
struct group_hits {
    const fy_cells_walk_kernels *kernels;
    struct worker *keeper; /* NULL if the matches are only counted */
    uint32_t hits[FY_GROUP];
};

static bool gather_matches(void *context, const fy_match *matches, int count)
{
    struct group_hits *found = context;
    found->kernels->tally(matches, count, found->hits);
    struct worker *keeper = found->keeper;
    if (!keeper)
        return true;
    if (fy_scratch_reserve(&keeper->matches, keeper->match_count + count, sizeof *matches) !=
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
    struct group_hits found = {.kernels = fy_walk_kernels_of(group->request->locator)};
    fy_cells_group_walk(group, gather_matches, &found);
    for (int i = 0; i < group->count; i++)
        *(int64_t *)fy_row_address(counts, group->rows[i]) = found.hits[i];
    return FERRY_OK;
}

ferry_status fy_cells_cpu_count(const fy_request *request, const ferry_array *counts)
{
    return fy_cells_batch_run(request, count_group, (void *)counts);
}

/* One chunk of a find. */
struct find {
    const fy_request *request;
    struct fy_find_scratch *scratch;
    int64_t first;
    int64_t *offsets; /* from its first query on; until they are summed, counts */
    int32_t *ids;
};

static ferry_status search_group(void *context, const fy_group *group)
{
    const struct find *find = context;
    struct worker *worker = &find->scratch->workers[group->worker];
    struct record *record = (struct record *)find->scratch->records.data + group->index;
    struct group_hits found = {.kernels = fy_walk_kernels_of(find->request->locator),
                               .keeper = worker};
    record->worker = group->worker;
    record->count = group->count;
    record->first_match = worker->match_count;
    for (int i = 0; i < group->count; i++) {
        record->rows[i] = (uint32_t)(group->rows[i] - find->first);
        __builtin_prefetch(find->offsets + record->rows[i] + 1, 1);
    }
    if (!fy_cells_group_walk(group, gather_matches, &found))
        return FERRY_ERROR_MEMORY;
    record->match_count = worker->match_count - record->first_match;
    for (int i = 0; i < group->count; i++)
        find->offsets[record->rows[i] + 1] = found.hits[i];
    return FERRY_OK;
}

/* The part of the result that one query has yet to fill. */
struct gap {
    int32_t *next;
    int64_t size;
};

/* Matches are expanded in runs, without a branch, into a buffer in the first-level cache. The ids
 * are then dealt to the queries' gaps, which lie all over the result and so are asked for early. */
static void fill_gaps(const struct find *find, const struct record *record, struct gap *gaps)
{
    enum {
        RUN = 256,
        AHEAD = 8,
        LINE_IDS = 16,
        MOST_AHEAD = 16 * LINE_IDS
    };
    const ferry_locator *locator = find->request->locator;
    const fy_match *matches = find->scratch->workers[record->worker].matches.data;
    int query = 0;
    int prefetched = 0;
    for (int64_t done = 0; done < record->match_count; done += RUN) {
        int32_t ids[RUN * FY_FANOUT];
        int count = fy_walk_kernels_of(locator)->expand(
            &locator->tree, matches + record->first_match + done,
            (int)fy_min(RUN, record->match_count - done), ids);
        for (int64_t dealt = 0; dealt < count && query < record->count;) {
            for (; prefetched < query + AHEAD && prefetched < record->count; prefetched++) {
                struct gap gap = gaps[prefetched];
                for (int64_t i = 0; i < fy_min(gap.size, MOST_AHEAD); i += LINE_IDS)
                    __builtin_prefetch(gap.next + i, 1);
                __builtin_prefetch(gap.next + gap.size, 1);
            }
            int64_t size = fy_min(gaps[query].size, count - dealt);
            memcpy(gaps[query].next, ids + dealt, (size_t)size * sizeof *ids);
            gaps[query].next += size;
            gaps[query].size -= size;
            dealt += size;
            query += gaps[query].size == 0;
        }
    }
}

static ferry_status sort_ids(const ferry_locator *locator, int32_t *ids, int64_t count,
                             fy_scratch *scratch)
{
    if (count <= FY_SHORT_LIST) {
        fy_walk_kernels_of(locator)->sort_short(ids, (int)count);
        return FERRY_OK;
    }
    FY_TRY(fy_scratch_reserve(scratch, 2 * count, sizeof(fy_keyed)));
    fy_keyed *items = scratch->data;
    for (int64_t i = 0; i < count; i++)
        items[i] = (fy_keyed)ids[i] << 32;
    int bits = 64 - __builtin_clzll((uint64_t)locator->tree.cells - 1);
    FY_TRY(fy_cells_sort_keyed(items, items + count, count, bits, 1));
    for (int64_t i = 0; i < count; i++)
        ids[i] = (int32_t)fy_key_of(items[i]);
    return FERRY_OK;
}

static ferry_status list_group(void *context, int64_t index, int worker)
{
    const struct find *find = context;
    const struct record *record = (const struct record *)find->scratch->records.data + index;
    struct gap gaps[FY_GROUP];
    for (int i = 0; i < record->count; i++) {
        const int64_t *offsets = find->offsets + record->rows[i];
        gaps[i] = (struct gap){find->ids + offsets[0], offsets[1] - offsets[0]};
    }
    fill_gaps(find, record, gaps);
    for (int i = 0; i < record->count && find->request->ascending; i++) {
        const int64_t *offsets = find->offsets + record->rows[i];
        FY_TRY(sort_ids(find->request->locator, find->ids + offsets[0], offsets[1] - offsets[0],
                        &find->scratch->workers[worker].sorting));
    }
    return FERRY_OK;
}

static ferry_status find_chunk(const fy_request *request, int64_t first, ferry_hits *hits)
{
    struct fy_find_scratch *scratch = hits->scratch;
    int64_t count = fy_min(FY_CHUNK, request->count - first);
    int64_t groups = fy_ceil_div(count, fy_cells_group_size(request, count));
    FY_TRY(fy_scratch_reserve(&scratch->records, groups, sizeof(struct record)));
    for (int worker = 0; worker < scratch->worker_count; worker++)
        scratch->workers[worker].match_count = 0;
    int64_t *offsets = (int64_t *)hits->offsets.data + first;
    struct find find = {.request = request, .scratch = scratch, .first = first, .offsets = offsets};
    FY_TRY(fy_cells_batch_run_chunk(request, first, &scratch->order, search_group, &find));

    int64_t total = hits->total;
    for (int64_t query = 1; query <= count; query++) {
        total += offsets[query];
        offsets[query] = total;
    }
    hits->total = total;
    FY_TRY(fy_scratch_reserve(&hits->ids, total, sizeof(int32_t)));
    find.ids = hits->ids.data;
    return fy_cells_for_each_group(request, groups, list_group, &find, NULL);
}

ferry_status fy_cells_cpu_find(const fy_request *request, ferry_hits *hits)
{
    FY_TRY(provide_scratch(hits, request->locator->device->threads));
    for (int64_t first = 0; first < request->count; first += FY_CHUNK)
        FY_TRY(find_chunk(request, first, hits));
    return FERRY_OK;
}
