#include "tiles/call.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/memory.h"
#include "base/options.h"

/* A job takes no more queries once they have this many values in all. */
#define JOB_TERMS ((int64_t)1 << 20)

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
    FY_TRY(fy_tiles_check_poses(&call.options));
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
        if (!shown || fy_tiles_image_list_fits(images, pose->window[0], pose->window[1]))
            shown = pose;
    }
    if (shown) {
        outline.height = shown->window[0];
        outline.width = shown->window[1];
    }
    return (call->options.skip_large ? fy_tiles_check_pixels : fy_tiles_check_query)(&outline, name,
                                                                                     images);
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
        if (images->part_count > 0 && !fy_tiles_image_list_fits(images, window[0], window[1]))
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
