/* The calls whose results go into the caller's arrays, and which can so run on the caller's queue.
 */
#include <inttypes.h>

#include "base/memory.h"
#include "base/options.h"
#include "device/array.h"
#include "tiles/call.h"

/* ---- Maps ---- */

/* No variant is skipped here, so a group's are consecutive. */
static ferry_status point_at_maps(void *maps, const fy_tiles_group *group, fy_tiles_job *job)
{
    job->maps = (const ferry_array *)maps + group->first;
    return FERRY_OK;
}

static ferry_status write_maps(fy_tiles_call *call, const ferry_array *scores, ferry_array *maps)
{
    FY_REQUIRE(scores || call->query_count == 0, "scores: the pointer is null");
    for (int64_t index = 0; index < call->query_count; index++) {
        char name[32];
        fy_tiles_name_item(name, "scores", index, call->query_count);
        fy_query outline;
        FY_TRY(fy_tiles_query_outline(&call->queries[index], name, call->options.metric, &outline));
        FY_TRY(fy_tiles_view_map(call->set, call->options.queue, &outline, &scores[index], name,
                                 &maps[index]));
    }
    return fy_tiles_call_run(call, 0, call->query_count, point_at_maps, maps);
}

ferry_status ferry_tiles_scores(ferry_image_set *set, const ferry_tiles_query *queries,
                                int64_t query_count, const ferry_tiles_options *options,
                                const ferry_array *scores)
{
    fy_tiles_call call;
    ferry_status status =
        fy_tiles_call_begin(&call, set, queries, query_count, options, FY_TILES_QUEUE);
    if (status == FERRY_OK) {
        ferry_array *maps = fy_alloc(query_count, sizeof *maps);
        status = maps ? write_maps(&call, scores, maps) : FERRY_ERROR_MEMORY;
        fy_free(maps);
    }
    fy_tiles_call_end(&call);
    return status;
}

/* ---- The best windows ---- */

typedef struct best_arrays {
    fy_tiles_best all;
    fy_tiles_best of_job;
} best_arrays;

static ferry_status point_at_best(void *context, const fy_tiles_group *group, fy_tiles_job *job)
{
    best_arrays *arrays = context;
    fy_tiles_best *best = &arrays->of_job;
    *best = arrays->all;
    best->positions = fy_array_slice(&best->positions, 0, group->first, group->count);
    best->scores = fy_array_slice(&best->scores, 0, group->first, group->count);
    best->counts = fy_array_slice(&best->counts, 0, group->first, group->count);
    job->best = best;
    return FERRY_OK;
}

static ferry_status refuse_host_options(const ferry_tiles_options *options)
{
    const struct {
        const char *name;
        bool given;
    } unwanted[] = {
        {"min_distance",
         options->min_distance > 1 || options->min_distance_y > 1 || options->min_distance_x > 1},
        {"max_overlap", options->has_max_overlap},
        {"per_image", options->per_image},
        {"subpixel", options->subpixel},
        {"joint", options->joint},
        {"skip_flat", options->skip_flat},
        {"skip_large", options->skip_large},
    };
    for (int index = 0; index < FY_COUNT(unwanted); index++)
        FY_REQUIRE(!unwanted[index].given,
                   "%s: only a search that returns its matches to the host takes it",
                   unwanted[index].name);
    return FERRY_OK;
}

/* A result has `rank` axes, the first for the queries. That one may be left out for one query. */
static ferry_status view_result(const fy_tiles_call *call, const ferry_array *given,
                                const char *name, ferry_type type, int rank, ferry_array *view)
{
    FY_TRY(fy_array_view(given, name, view));
    FY_REQUIRE(view->type == type, "%s: the type must be %s, not %s", name, ferry_type_name(type),
               ferry_type_name(view->type));
    if (view->rank == rank - 1)
        fy_array_insert_axis(view, 0);
    FY_REQUIRE(view->rank == rank && view->shape[0] == call->query_count,
               "%s: the shape must have %d axes, and start with the number of queries, %" PRId64,
               name, rank, call->query_count);
    FY_TRY(fy_tiles_require_resident(call->set, view, name, "the search leaves it on the device"));
    return fy_array_writable(view, name, call->set->device);
}

static ferry_status write_best(fy_tiles_call *call, const ferry_array *positions,
                               const ferry_array *scores, const ferry_array *counts)
{
    FY_REQUIRE(ferry_image_set_count(call->set) > 0, "set: it holds no images");
    best_arrays arrays = {.all.threshold = fy_tiles_threshold_of(&call->options)};
    fy_tiles_best *best = &arrays.all;
    for (int64_t index = 0; index < call->query_count; index++) {
        ferry_type type;
        FY_TRY(ferry_tiles_score_type(&call->queries[index], call->options.metric, &type));
        FY_TRY(view_result(call, scores, "scores", type, 2, &best->scores));
    }
    if (call->query_count == 0)
        return FERRY_OK;
    FY_TRY(view_result(call, positions, "positions", FERRY_INT64, 3, &best->positions));
    FY_TRY(view_result(call, counts, "counts", FERRY_INT64, 1, &best->counts));
    int64_t capacity = best->scores.shape[1];
    FY_REQUIRE(capacity > 0, "scores: it has room for no matches");
    FY_REQUIRE(best->positions.shape[1] == capacity && best->positions.shape[2] == 3,
               "positions: the shape must end in [%" PRId64 ", 3], to go with the scores",
               capacity);
    bool fills = !call->options.top && !call->options.has_threshold;
    best->top = fills ? capacity : fy_tiles_top_of(&call->options);
    return fy_tiles_call_run(call, 0, call->query_count, point_at_best, &arrays);
}

ferry_status ferry_tiles_search_into(ferry_image_set *set, const ferry_tiles_query *queries,
                                     int64_t query_count, const ferry_tiles_options *options,
                                     const ferry_array *positions, const ferry_array *scores,
                                     const ferry_array *counts)
{
    ferry_tiles_options given;
    FY_TRY(FY_OPTIONS_READ(&given, options));
    FY_TRY(refuse_host_options(&given));
    fy_tiles_call call;
    ferry_status status =
        fy_tiles_call_begin(&call, set, queries, query_count, options, FY_TILES_QUEUE);
    if (status == FERRY_OK)
        status = write_best(&call, positions, scores, counts);
    fy_tiles_call_end(&call);
    return status;
}
