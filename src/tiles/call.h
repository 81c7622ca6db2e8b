/* A call of the tile search: its queries in all their poses, and the jobs that it is cut into.
 *
 * A variant is one query in one pose, and is what an engine knows as a query. They are numbered
 * query by query; within a query, scale by scale; and within a scale, angle by angle. Only those of
 * the job in hand are prepared, so memory does not grow with their number. */
#ifndef FY_TILES_CALL_H
#define FY_TILES_CALL_H

#include "tiles/checks.h"
#include "tiles/engine.h"

typedef struct fy_tiles_call {
    ferry_image_set *set;
    ferry_tiles_options options;
    const ferry_tiles_query *queries;
    int64_t query_count;
    int64_t pose_count; /* of each query */
    fy_pose *poses;     /* for each variant */
    int64_t progress;   /* as last reported */
} fy_tiles_call;

/* Some of a call's variants, prepared. Those that are to be skipped are left out. */
typedef struct fy_tiles_group {
    int64_t first;
    int64_t end;
    int64_t count;
    int64_t variants[FY_TILES_JOB_QUERIES];
    fy_query queries[FY_TILES_JOB_QUERIES];
} fy_tiles_group;

/* Checks all but the queries' values. End the call even if this fails. */
ferry_status fy_tiles_call_begin(fy_tiles_call *call, ferry_image_set *set,
                                 const ferry_tiles_query *queries, int64_t query_count,
                                 const ferry_tiles_options *options, unsigned features);
void fy_tiles_call_end(fy_tiles_call *call);

/* A variant's angle and scale. */
double fy_tiles_call_angle(const fy_tiles_call *call, int64_t variant);
double fy_tiles_call_scale(const fy_tiles_call *call, int64_t variant);

/* Destroy the query even if this fails. */
ferry_status fy_tiles_call_prepare(const fy_tiles_call *call, int64_t variant, fy_query *query);

/* Says where a job's results go, by setting one of its maps, shortlists and best. */
typedef ferry_status (*fy_tiles_outlet)(void *context, const fy_tiles_group *group,
                                        fy_tiles_job *job);

/* Runs variants `first` to `end` - 1, in as few jobs as memory allows. */
ferry_status fy_tiles_call_run(fy_tiles_call *call, int64_t first, int64_t end,
                               fy_tiles_outlet outlet, void *context);

#endif
