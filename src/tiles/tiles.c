/* The tile search's entry points: checking a call, running it, and handing back its matches. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "base/options.h"
#include "device/array.h"
#include "device/device.h"
#include "tiles/engine.h"

struct ferry_matches {
    ferry_match *items;
    int64_t count;
};

/* What one call owns. */
typedef struct tiles_call {
    ferry_image_set *set;
    ferry_tiles_options options;
    int64_t query_count;
    fy_query *queries;
    ferry_array *maps;
    fy_shortlist *shortlists;
} tiles_call;

static ferry_status read_options(const ferry_tiles_options *given, ferry_tiles_options *options)
{
    FY_TRY(FY_OPTIONS_READ(options, given));
    FY_REQUIRE((uint32_t)options->method <= FERRY_TILES_FFT,
               "method: %d is not a ferry_tiles_method", (int)options->method);
    FY_REQUIRE(options->top >= 0, "top: %" PRId64 " is negative", options->top);
    FY_REQUIRE(options->min_distance >= 0, "min_distance: %" PRId64 " is negative",
               options->min_distance);
    FY_REQUIRE(options->has_threshold || options->threshold == 0,
               "threshold: it is set, but has_threshold is not");
    FY_REQUIRE(!options->has_threshold || !isnan(options->threshold),
               "threshold: it is not a number");
    return FERRY_OK;
}

static ferry_status check_against_images(const fy_query *query, const char *name,
                                         const fy_image_list *images)
{
    if (images->part_count == 0)
        return FERRY_OK;
    const ferry_array *first = &images->parts[0].view;
    FY_REQUIRE(query->pixel_type == first->type, "%s: the type is %s, but that of the images is %s",
               name, ferry_type_name(query->pixel_type), ferry_type_name(first->type));
    FY_REQUIRE(query->channels == first->shape[FY_AXIS_CHANNEL],
               "%s: it has %" PRId64 " channels, but the images have %" PRId64, name,
               query->channels, first->shape[FY_AXIS_CHANNEL]);
    for (int64_t index = 0; index < images->part_count; index++) {
        const ferry_array *view = &images->parts[index].view;
        if (fy_map_rows(query, view) > 0 && fy_map_columns(query, view) > 0)
            return FERRY_OK;
    }
    return FY_FAIL(FERRY_ERROR_ARGUMENT,
                   "%s: at %" PRId64 " wide and %" PRId64 " high it is larger than %s %" PRId64
                   " wide and %" PRId64 " high",
                   name, query->width, query->height,
                   images->image_count == 1 ? "the image, which is" : "every image; the first is",
                   first->shape[FY_AXIS_X], first->shape[FY_AXIS_Y]);
}

/* What messages call one of a call's queries or maps. */
static void name_item(char name[static 32], const char *kind, int64_t index, int64_t count)
{
    if (count == 1)
        snprintf(name, 32, "%s", kind);
    else
        snprintf(name, 32, "%s %" PRId64, kind, index);
}

static ferry_status begin_call(tiles_call *call, const ferry_tiles_query *queries, int64_t count,
                               const ferry_tiles_options *options)
{
    FY_REQUIRE(call->set, "set: the handle is null");
    FY_REQUIRE(count >= 0, "query_count: %" PRId64 " is negative", count);
    FY_REQUIRE(queries || count == 0, "queries: the pointer is null");
    FY_TRY(read_options(options, &call->options));
    call->queries = fy_alloc_zeroed(count, sizeof *call->queries);
    if (!call->queries)
        return FERRY_ERROR_MEMORY;
    call->query_count = count;
    for (int64_t index = 0; index < count; index++) {
        char name[32];
        name_item(name, "query", index, count);
        fy_query *query = &call->queries[index];
        FY_TRY(fy_tiles_query_prepare(&queries[index], name, call->options.metric, query));
        FY_TRY(check_against_images(query, name, &call->set->images));
    }
    return FERRY_OK;
}

static ferry_status run_call(const tiles_call *call)
{
    return fy_tiles_run(&(fy_tiles_job){
        .set = call->set,
        .images = &call->set->images,
        .queries = call->queries,
        .query_count = call->query_count,
        .method = call->options.method,
        .progress = &call->options.progress,
        .maps = call->maps,
        .shortlists = call->shortlists,
    });
}

static void end_call(tiles_call *call)
{
    for (int64_t index = 0; index < call->query_count; index++) {
        fy_tiles_query_destroy(&call->queries[index]);
        if (call->shortlists)
            fy_tiles_shortlist_destroy(&call->shortlists[index]);
    }
    fy_free(call->queries);
    fy_free(call->maps);
    fy_free(call->shortlists);
}

static ferry_status require_one_size(const fy_image_list *images)
{
    for (int64_t index = 1; index < images->part_count; index++) {
        const int64_t *first = images->parts[0].view.shape;
        const int64_t *shape = images->parts[index].view.shape;
        FY_REQUIRE(shape[FY_AXIS_Y] == first[FY_AXIS_Y] && shape[FY_AXIS_X] == first[FY_AXIS_X],
                   "set: image %" PRId64 " differs in size from image 0, so their maps do not fit "
                   "one array",
                   images->parts[index].first);
    }
    return FERRY_OK;
}

static ferry_status view_map(const ferry_image_set *set, const fy_query *query,
                             const ferry_array *given, const char *name, ferry_array *map)
{
    FY_TRY(fy_array_view(given, name, map));
    FY_REQUIRE(map->type == query->score_type, "%s: the type must be %s, not %s", name,
               ferry_type_name(query->score_type), ferry_type_name(map->type));
    if (map->rank == 2)
        fy_array_insert_axis(map, 0);
    FY_REQUIRE(map->rank == 3, "%s: the shape must have 3 axes, not %d", name, map->rank);
    int64_t count = set->images.image_count;
    int64_t rows = count ? fy_map_rows(query, &set->images.parts[0].view) : map->shape[1];
    int64_t columns = count ? fy_map_columns(query, &set->images.parts[0].view) : map->shape[2];
    FY_REQUIRE(map->shape[0] == count && map->shape[1] == rows && map->shape[2] == columns,
               "%s: the shape must be [%" PRId64 ", %" PRId64 ", %" PRId64 "], not [%" PRId64
               ", %" PRId64 ", %" PRId64 "]",
               name, count, rows, columns, map->shape[0], map->shape[1], map->shape[2]);
    return fy_array_writable(map, name, set->device);
}

static ferry_status write_maps(tiles_call *call, const ferry_array *scores)
{
    FY_REQUIRE(scores || call->query_count == 0, "scores: the pointer is null");
    FY_TRY(require_one_size(&call->set->images));
    call->maps = fy_alloc(call->query_count, sizeof *call->maps);
    if (!call->maps)
        return FERRY_ERROR_MEMORY;
    for (int64_t index = 0; index < call->query_count; index++) {
        char name[32];
        name_item(name, "scores", index, call->query_count);
        FY_TRY(
            view_map(call->set, &call->queries[index], &scores[index], name, &call->maps[index]));
    }
    return run_call(call);
}

ferry_status ferry_tiles_scores(ferry_image_set *set, const ferry_tiles_query *queries,
                                int64_t query_count, const ferry_tiles_options *options,
                                const ferry_array *scores)
{
    tiles_call call = {.set = set};
    ferry_status status = begin_call(&call, queries, query_count, options);
    if (status == FERRY_OK)
        status = write_maps(&call, scores);
    end_call(&call);
    return status;
}

/* Adds the matches of one query. */
static ferry_status append_matches(const tiles_call *call, int64_t index, ferry_matches *matches)
{
    const fy_query *query = &call->queries[index];
    const fy_candidates *found;
    FY_TRY(fy_tiles_shortlist_finish(&call->shortlists[index], &found));
    ferry_match *items = fy_realloc(matches->items, matches->count + found->count, sizeof *items);
    if (!items)
        return FERRY_ERROR_MEMORY;
    matches->items = items;
    ferry_match *added = items + matches->count;
    matches->count += found->count;
    for (int64_t rank = 0; rank < found->count; rank++) {
        const fy_candidate *window = &found->items[rank];
        added[rank] = (ferry_match){
            .query = index,
            .image = window->image,
            .y = window->y,
            .x = window->x,
            .score = window->cost * fy_query_sign(query) + 0.0, /* never minus zero */
            .subpixel_y = window->y,
            .subpixel_x = window->x,
        };
    }
    if (!call->options.subpixel)
        return FERRY_OK;
    return fy_tiles_refine(call->set, query, &call->options.progress, added, found->count);
}

static ferry_status find_matches(tiles_call *call, ferry_matches **matches)
{
    *matches = fy_alloc_zeroed(1, sizeof **matches);
    call->shortlists = fy_alloc_zeroed(call->query_count, sizeof *call->shortlists);
    if (!*matches || !call->shortlists)
        return FERRY_ERROR_MEMORY;
    for (int64_t index = 0; index < call->query_count; index++)
        FY_TRY(fy_tiles_shortlist_create(&call->set->images, &call->queries[index], &call->options,
                                         &call->shortlists[index]));
    FY_TRY(run_call(call));
    for (int64_t index = 0; index < call->query_count; index++)
        FY_TRY(append_matches(call, index, *matches));
    return FERRY_OK;
}

ferry_status ferry_tiles_search(ferry_image_set *set, const ferry_tiles_query *queries,
                                int64_t query_count, const ferry_tiles_options *options,
                                ferry_matches **matches)
{
    FY_REQUIRE(matches, "matches: the pointer is null");
    *matches = NULL;
    tiles_call call = {.set = set};
    ferry_status status = begin_call(&call, queries, query_count, options);
    if (status == FERRY_OK)
        status = find_matches(&call, matches);
    end_call(&call);
    if (status != FERRY_OK) {
        ferry_matches_destroy(*matches);
        *matches = NULL;
    }
    return status;
}

int64_t ferry_matches_count(const ferry_matches *matches)
{
    return matches ? matches->count : 0;
}

const ferry_match *ferry_matches_data(const ferry_matches *matches)
{
    return matches ? matches->items : NULL;
}

void ferry_matches_destroy(ferry_matches *matches)
{
    if (matches)
        fy_free(matches->items);
    fy_free(matches);
}
