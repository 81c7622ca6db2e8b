#include "tiles/call.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "base/options.h"
#include "device/array.h"
#include "device/queue.h"

/* A job takes no more queries once they have this many values in all. */
#define JOB_TERMS ((int64_t)1 << 20)

static ferry_status check_list(const char *name, const double *values, int64_t count, bool positive)
{
    FY_REQUIRE(count >= 0, "%s: the count, %" PRId64 ", is negative", name, count);
    FY_REQUIRE(values || count == 0, "%s: the pointer is null", name);
    FY_REQUIRE(!values || count > 0, "%s: the list is empty; give one or more, or no list", name);
    for (int64_t index = 0; index < count; index++)
        FY_REQUIRE(isfinite(values[index]) && (!positive || values[index] > 0),
                   "%s: %g is not a %s number", name, values[index],
                   positive ? "finite, positive" : "finite");
    return FERRY_OK;
}

static ferry_status check_poses(const ferry_tiles_options *options)
{
    FY_TRY(check_list("angles", options->angles, options->angle_count, false));
    return check_list("scales", options->scales, options->scale_count, true);
}

static ferry_status check_ranking(const ferry_tiles_options *options)
{
    FY_REQUIRE(options->top >= 0, "top: %" PRId64 " is negative", options->top);
    int64_t distance =
        fy_min(options->min_distance, fy_min(options->min_distance_y, options->min_distance_x));
    FY_REQUIRE(distance >= 0, "min_distance: %" PRId64 " is negative", distance);
    FY_REQUIRE(options->has_threshold || options->threshold == 0,
               "threshold: it is set, but has_threshold is not");
    FY_REQUIRE(!isnan(options->threshold), "threshold: it is not a number");
    FY_REQUIRE(options->has_max_overlap || options->max_overlap == 0,
               "max_overlap: it is set, but has_max_overlap is not");
    FY_REQUIRE(options->max_overlap >= 0 && options->max_overlap <= 1,
               "max_overlap: %g is not from 0 to 1", options->max_overlap);
    return FERRY_OK;
}

ferry_status fy_tiles_require_resident(const ferry_image_set *set, const ferry_array *view,
                                       const char *name, const char *reason)
{
    FY_REQUIRE(view->buffer || !set->device->info.runs_kernels || fy_array_count(view) == 0,
               "%s: %s, so it must be on %s, not in host memory", name, reason,
               set->device->info.name);
    return fy_array_reachable(view, name, set->device);
}

static ferry_status check_queue(const ferry_image_set *set, const ferry_queue *queue)
{
    FY_REQUIRE(fy_device_same(queue->device, set->device),
               "queue: it belongs to another device than the set's, which is %s",
               set->device->info.name);
    for (int64_t index = 0; index < set->images.part_count; index++)
        FY_TRY(fy_tiles_require_resident(set, &set->images.parts[index].view, "images",
                                         "the call has a queue"));
    return FERRY_OK;
}

ferry_status fy_tiles_options_read(const ferry_image_set *set, const ferry_tiles_options *given,
                                   unsigned features, ferry_tiles_options *options)
{
    FY_REQUIRE(set, "set: the handle is null");
    FY_TRY(FY_OPTIONS_READ(options, given));
    FY_REQUIRE((uint32_t)options->method <= FERRY_TILES_FFT,
               "method: %d is not a ferry_tiles_method", (int)options->method);
    FY_TRY(check_ranking(options));
    FY_TRY(check_poses(options));
    if (!(features & FY_TILES_POSES)) {
        FY_REQUIRE(!options->angles && !options->scales,
                   "%s: only a search that returns its matches to the host takes them",
                   options->angles ? "angles" : "scales");
        options->skip_flat = false;
        options->skip_large = false;
    }
    if (!options->queue)
        return FERRY_OK;
    FY_REQUIRE(features & FY_TILES_QUEUE,
               "queue: this call returns its matches to the host, so it has to wait; only maps and "
               "ferry_tiles_search_into take a queue");
    return check_queue(set, options->queue);
}

void fy_tiles_name_item(char name[static 32], const char *kind, int64_t index, int64_t count)
{
    if (count == 1)
        memcpy(name, kind, strlen(kind) + 1);
    else
        snprintf(name, 32, "%s %" PRId64, kind, index);
}

static bool fits_any(const fy_image_list *images, int64_t height, int64_t width)
{
    for (int64_t index = 0; index < images->part_count; index++) {
        const int64_t *shape = images->parts[index].view.shape;
        if (height <= shape[FY_AXIS_Y] && width <= shape[FY_AXIS_X])
            return true;
    }
    return false;
}

static ferry_status check_pixels(const fy_query *outline, const char *name,
                                 const fy_image_list *images)
{
    if (images->part_count == 0)
        return FERRY_OK;
    const ferry_array *first = &images->parts[0].view;
    FY_REQUIRE(outline->pixel_type == first->type,
               "%s: the type is %s, but that of the images is %s", name,
               ferry_type_name(outline->pixel_type), ferry_type_name(first->type));
    FY_REQUIRE(outline->channels == first->shape[FY_AXIS_CHANNEL],
               "%s: it has %" PRId64 " channels, but the images have %" PRId64, name,
               outline->channels, first->shape[FY_AXIS_CHANNEL]);
    return FERRY_OK;
}

ferry_status fy_tiles_check_query(const fy_query *outline, const char *name,
                                  const fy_image_list *images)
{
    FY_TRY(check_pixels(outline, name, images));
    if (images->part_count == 0 || fits_any(images, outline->height, outline->width))
        return FERRY_OK;
    const int64_t *first = images->parts[0].view.shape;
    return FY_FAIL(FERRY_ERROR_ARGUMENT,
                   "%s: at %" PRId64 " wide and %" PRId64 " high it is larger than %s %" PRId64
                   " wide and %" PRId64 " high",
                   name, outline->width, outline->height,
                   images->image_count == 1 ? "the image, which is" : "every image; the first is",
                   first[FY_AXIS_X], first[FY_AXIS_Y]);
}

ferry_status fy_tiles_view_map(const ferry_image_set *set, const ferry_queue *queue,
                               const fy_query *outline, const ferry_array *given, const char *name,
                               ferry_array *map)
{
    const fy_image_list *images = &set->images;
    for (int64_t index = 1; index < images->part_count; index++) {
        const int64_t *first = images->parts[0].view.shape;
        const int64_t *shape = images->parts[index].view.shape;
        FY_REQUIRE(shape[FY_AXIS_Y] == first[FY_AXIS_Y] && shape[FY_AXIS_X] == first[FY_AXIS_X],
                   "set: image %" PRId64 " differs in size from image 0, so their maps do not fit "
                   "one array",
                   images->parts[index].first);
    }
    FY_TRY(fy_array_view(given, name, map));
    FY_REQUIRE(map->type == outline->score_type, "%s: the type must be %s, not %s", name,
               ferry_type_name(outline->score_type), ferry_type_name(map->type));
    if (map->rank == 2)
        fy_array_insert_axis(map, 0);
    FY_REQUIRE(map->rank == 3, "%s: the shape must have 3 axes, not %d", name, map->rank);
    int64_t count = images->image_count;
    int64_t rows = count ? fy_map_rows(outline, &images->parts[0].view) : map->shape[1];
    int64_t columns = count ? fy_map_columns(outline, &images->parts[0].view) : map->shape[2];
    FY_REQUIRE(map->shape[0] == count && map->shape[1] == rows && map->shape[2] == columns,
               "%s: the shape must be [%" PRId64 ", %" PRId64 ", %" PRId64 "], not [%" PRId64
               ", %" PRId64 ", %" PRId64 "]",
               name, count, rows, columns, map->shape[0], map->shape[1], map->shape[2]);
    if (queue)
        FY_TRY(fy_tiles_require_resident(set, map, name, "the call has a queue"));
    return fy_array_writable(map, name, set->device);
}

double fy_tiles_call_angle(const fy_tiles_call *call, int64_t variant)
{
    const ferry_tiles_options *options = &call->options;
    return options->angles ? options->angles[variant % options->angle_count] : 0;
}

double fy_tiles_call_scale(const fy_tiles_call *call, int64_t variant)
{
    const ferry_tiles_options *options = &call->options;
    int64_t pose = variant % call->pose_count;
    return options->scales ? options->scales[pose / fy_max(1, options->angle_count)] : 1;
}

static int64_t count_poses(const ferry_tiles_options *options)
{
    return fy_size_mul(fy_max(1, options->angle_count), fy_max(1, options->scale_count));
}

ferry_status ferry_tiles_fits(const int64_t query_size[2], const int64_t image_size[2],
                              const ferry_tiles_options *options, bool *fits)
{
    FY_REQUIRE(query_size && image_size && fits, "%s: the pointer is null",
               !fits        ? "fits"
               : query_size ? "image_size"
                            : "query_size");
    FY_REQUIRE(query_size[0] > 0 && query_size[1] > 0, "query_size: the query has no pixels");
    fy_tiles_call call = {0};
    FY_TRY(FY_OPTIONS_READ(&call.options, options));
    FY_TRY(check_poses(&call.options));
    call.pose_count = count_poses(&call.options);
    fy_query outline = {.height = query_size[0], .width = query_size[1]};
    *fits = false;
    for (int64_t variant = 0; variant < call.pose_count && !*fits; variant++) {
        fy_pose pose;
        FY_TRY(fy_tiles_pose_of(&outline, fy_tiles_call_angle(&call, variant),
                                fy_tiles_call_scale(&call, variant), &pose));
        *fits = pose.window[0] <= image_size[0] && pose.window[1] <= image_size[1];
    }
    return FERRY_OK;
}

/* Works out a query's poses. It is enough that one of them fits an image. */
static ferry_status admit_query(fy_tiles_call *call, int64_t index)
{
    char name[32];
    fy_tiles_name_item(name, "query", index, call->query_count);
    fy_query outline;
    FY_TRY(fy_tiles_query_outline(&call->queries[index], name, call->options.metric, &outline));
    const fy_image_list *images = &call->set->images;
    const fy_pose *shown = NULL;
    for (int64_t variant = index * call->pose_count; variant < (index + 1) * call->pose_count;
         variant++) {
        fy_pose *pose = &call->poses[variant];
        FY_TRY(fy_tiles_pose_of(&outline, fy_tiles_call_angle(call, variant),
                                fy_tiles_call_scale(call, variant), pose));
        if (!shown || fits_any(images, pose->window[0], pose->window[1]))
            shown = pose;
    }
    if (shown) {
        outline.height = shown->window[0];
        outline.width = shown->window[1];
    }
    return (call->options.skip_large ? check_pixels : fy_tiles_check_query)(&outline, name, images);
}

ferry_status fy_tiles_call_begin(fy_tiles_call *call, ferry_image_set *set,
                                 const ferry_tiles_query *queries, int64_t query_count,
                                 const ferry_tiles_options *options, unsigned features)
{
    *call = (fy_tiles_call){.set = set, .queries = queries, .query_count = query_count};
    FY_TRY(fy_tiles_options_read(set, options, features, &call->options));
    FY_REQUIRE(query_count >= 0, "query_count: %" PRId64 " is negative", query_count);
    FY_REQUIRE(queries || query_count == 0, "queries: the pointer is null");
    call->pose_count = count_poses(&call->options);
    int64_t variants = fy_size_mul(query_count, call->pose_count);
    if (variants >= INT32_MAX)
        return FY_FAIL(FERRY_ERROR_LIMIT,
                       "queries: with their angles and scales, they are over the limit of %d",
                       INT32_MAX - 1);
    call->poses = fy_alloc(variants, sizeof *call->poses);
    if (!call->poses)
        return FERRY_ERROR_MEMORY;
    bool resident = false;
    for (int64_t index = 0; index < query_count; index++) {
        FY_TRY(admit_query(call, index));
        resident |= queries[index].pixels.buffer || queries[index].mask.buffer;
    }
    /* The host reads the queries, which work on the queue may still be writing. */
    return resident && call->options.queue ? ferry_queue_finish(call->options.queue) : FERRY_OK;
}

void fy_tiles_call_end(fy_tiles_call *call)
{
    fy_free(call->poses);
}

ferry_status fy_tiles_call_prepare(const fy_tiles_call *call, int64_t variant, fy_query *query)
{
    char item[32];
    char scaled[96];
    int64_t index = variant / call->pose_count;
    fy_tiles_name_item(item, "query", index, call->query_count);
    const char *name = item;
    if (call->options.scales) {
        snprintf(scaled, sizeof scaled, "%s, at %g of scales", item,
                 fy_tiles_call_scale(call, variant));
        name = scaled;
    }
    FY_TRY(fy_tiles_pose_prepare(&call->queries[index], name, call->options.metric,
                                 &call->poses[variant], query));
    FY_REQUIRE(query->metric != FERRY_METRIC_NCC || !query->flat || call->options.skip_flat,
               "%s: it is flat, and ncc compares only how pixels vary; use ssd or sad", name);
    return FERRY_OK;
}

/* Prepares variants from group->end on, until there are enough for a job. */
static ferry_status fill_group(const fy_tiles_call *call, int64_t end, fy_tiles_group *group)
{
    const fy_image_list *images = &call->set->images;
    int64_t terms = 0;
    for (; group->end < end && group->count < FY_TILES_JOB_QUERIES && terms < JOB_TERMS;
         group->end++) {
        const int32_t *window = call->poses[group->end].window;
        if (images->part_count > 0 && !fits_any(images, window[0], window[1]))
            continue;
        fy_query *query = &group->queries[group->count];
        group->variants[group->count++] = group->end;
        FY_TRY(fy_tiles_call_prepare(call, group->end, query));
        if (query->flat && call->options.skip_flat)
            fy_tiles_query_destroy(&group->queries[--group->count]);
        else
            terms += query->terms;
    }
    return FERRY_OK;
}

typedef struct job_progress {
    fy_tiles_call *call;
    const fy_tiles_group *group;
} job_progress;

/* Progress stands still while variants are run again. */
static bool report_progress(void *user, int64_t done, int64_t total)
{
    const job_progress *job = user;
    fy_tiles_call *call = job->call;
    double variants = (double)job->group->first + (double)(job->group->end - job->group->first) *
                                                      (double)done / (double)fy_max(1, total);
    double share = variants / (double)(call->query_count * call->pose_count);
    call->progress = fy_max(call->progress, (int64_t)(share * FY_TILES_PROGRESS));
    return fy_progress_report(&call->options.progress, call->progress, FY_TILES_PROGRESS) ==
           FERRY_OK;
}

static ferry_status run_group(fy_tiles_call *call, const fy_tiles_group *group,
                              fy_tiles_outlet outlet, void *context)
{
    if (group->count == 0)
        return FERRY_OK;
    ferry_progress progress = {report_progress, &(job_progress){call, group}};
    fy_tiles_job job = {
        .set = call->set,
        .images = &call->set->images,
        .queries = group->queries,
        .query_count = group->count,
        .method = call->options.method,
        .progress = &progress,
        .queue = call->options.queue,
    };
    FY_TRY(outlet(context, group, &job));
    return fy_tiles_run(&job);
}

ferry_status fy_tiles_call_run(fy_tiles_call *call, int64_t first, int64_t end,
                               fy_tiles_outlet outlet, void *context)
{
    fy_tiles_group *group = fy_alloc(1, sizeof *group);
    if (!group)
        return FERRY_ERROR_MEMORY;
    ferry_status status = FERRY_OK;
    for (group->end = first; group->end < end && status == FERRY_OK;) {
        group->first = group->end;
        group->count = 0;
        status = fill_group(call, end, group);
        if (status == FERRY_OK)
            status = run_group(call, group, outlet, context);
        for (int64_t index = 0; index < group->count; index++)
            fy_tiles_query_destroy(&group->queries[index]);
    }
    fy_free(group);
    return status;
}
