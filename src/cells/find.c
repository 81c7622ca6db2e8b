/* The API for finding and counting in batches. */
#include <inttypes.h>

#include "base/checked.h"
#include "base/memory.h"
#include "base/options.h"
#include "cells/arrays.h"
#include "cells/locator.h"

_Static_assert(SHAPE_BOX == (int)FERRY_SHAPE_BOX && SHAPE_PLANE == (int)FERRY_SHAPE_PLANE,
               "the kernels number the shapes as the API does");

static ferry_status make_request(const ferry_locator *locator, ferry_shape shape,
                                 const ferry_array *queries, const ferry_find_options *given,
                                 ferry_find_options *options, fy_request *request)
{
    FY_TRY(FY_OPTIONS_READ(options, given));
    FY_TRY(fy_cells_check_shape(locator, shape, options->margin));
    FY_REQUIRE(options->capacity >= 0, "capacity is %" PRId64 "; it must be 0 or more",
               options->capacity);
    FY_REQUIRE(options->queue || options->capacity == 0, "capacity is set, but there is no queue");
    *request = (fy_request){
        .locator = locator,
        .shape = (int)shape,
        .margin = options->margin,
        .ascending = options->ascending,
        .progress = options->progress,
        .queue = options->queue,
        .capacity = options->capacity,
    };
    return fy_cells_request_set_queries(request, queries, "queries");
}

static ferry_status find(const fy_request *request, bool resident, ferry_hits *hits)
{
    fy_cells_hits_clear(hits);
    const fy_cells_engine *engine = request->locator->engine;
    ferry_status status = (resident ? engine->find_resident : engine->find)(request, hits);
    if (status != FERRY_OK) {
        fy_cells_hits_clear(hits);
        return status;
    }
    hits->queries = request->count;
    hits->resident = resident;
    if (request->queue)
        hits->total = request->capacity;
    return FERRY_OK;
}

ferry_status ferry_locator_find(const ferry_locator *locator, ferry_shape shape,
                                const ferry_array *queries, const ferry_find_options *options,
                                ferry_hits *hits)
{
    FY_REQUIRE(hits, "hits is NULL");
    fy_cells_hits_clear(hits);
    ferry_find_options own;
    fy_request request;
    FY_TRY(make_request(locator, shape, queries, options, &own, &request));
    return find(&request, own.resident || own.queue, hits);
}

ferry_status ferry_locator_count(const ferry_locator *locator, ferry_shape shape,
                                 const ferry_array *queries, const ferry_find_options *options,
                                 const ferry_array *counts)
{
    ferry_find_options own;
    fy_request request;
    FY_TRY(make_request(locator, shape, queries, options, &own, &request));
    FY_REQUIRE(counts, "counts is NULL");
    ferry_array view;
    FY_TRY(fy_array_view(counts, "counts", &view));
    FY_REQUIRE(view.type == FERRY_INT64 && view.rank == 1 && view.shape[0] == request.count,
               "counts must be int64 of the shape [%" PRId64 "], one for each query",
               request.count);
    FY_TRY(fy_array_writable(&view, "counts", locator->device));
    return locator->engine->count(&request, &view);
}

/* Finding in parts: the queries are counted a stretch at a time, to see where the parts end. */

enum {
    STRETCH = 1 << 18
};

struct parts {
    fy_request request;
    bool resident;
    int64_t max_hits;
    ferry_hits_taker take;
    void *user;
    int64_t *counts;
    ferry_hits *hits;
};

/* Its own progress means nothing to the caller, but gives the caller a chance to cancel. */
struct fixed_progress {
    const fy_request *whole;
    int64_t done;
};

static bool report_fixed_progress(void *user, int64_t done, int64_t total)
{
    (void)done;
    (void)total;
    const struct fixed_progress *at = user;
    return fy_progress_report(&at->whole->progress, at->done, at->whole->count) == FERRY_OK;
}

static fy_request part_of(struct fixed_progress *at, int64_t size)
{
    fy_request part = *at->whole;
    part.queries = fy_array_slice(&part.queries, 0, at->done, size);
    part.count = size;
    part.progress = (ferry_progress){report_fixed_progress, at};
    return part;
}

static ferry_status deliver_stretch(const struct parts *parts, int64_t first, int64_t size)
{
    struct fixed_progress at = {&parts->request, first};
    fy_request stretch = part_of(&at, size);
    ferry_array counts = fy_array_packed(parts->counts, FERRY_INT64, 1, &size);
    FY_TRY(stretch.locator->engine->count(&stretch, &counts));

    for (int64_t begin = 0, end = 0; begin < size; begin = end) {
        int64_t total = parts->counts[end++];
        while (end < size && total + parts->counts[end] <= parts->max_hits)
            total += parts->counts[end++];
        at.done = first + begin;
        fy_request part = part_of(&at, end - begin);
        FY_TRY(find(&part, parts->resident, parts->hits));
        if (!parts->take(parts->user, at.done, parts->hits))
            return FY_FAIL(FERRY_CANCELLED, "stopped by the taker of the hits");
    }
    return fy_progress_report(&parts->request.progress, first + size, parts->request.count);
}

ferry_status ferry_locator_find_in_parts(const ferry_locator *locator, ferry_shape shape,
                                         const ferry_array *queries,
                                         const ferry_find_options *options, int64_t max_hits,
                                         ferry_hits_taker take, void *user)
{
    ferry_find_options own;
    struct parts parts = {.max_hits = max_hits, .take = take, .user = user};
    FY_TRY(make_request(locator, shape, queries, options, &own, &parts.request));
    FY_REQUIRE(max_hits > 0, "max_hits is %" PRId64 "; it must be at least 1", max_hits);
    FY_REQUIRE(!own.queue, "finding in parts waits for each part, so it takes no queue");
    FY_REQUIRE(take, "take is NULL");
    parts.resident = own.resident;

    int64_t total = parts.request.count;
    parts.counts = fy_alloc(fy_min(total, STRETCH), sizeof *parts.counts);
    ferry_status status = parts.counts ? ferry_hits_create(&parts.hits) : FERRY_ERROR_MEMORY;
    for (int64_t first = 0; first < total && status == FERRY_OK; first += STRETCH)
        status = deliver_stretch(&parts, first, fy_min(STRETCH, total - first));
    ferry_hits_destroy(parts.hits);
    fy_free(parts.counts);
    return status;
}
