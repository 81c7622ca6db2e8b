/* What the tile search's entry points share: checking a call, and cutting it into jobs.
 *
 * A variant is one query in one pose, and is what an engine knows as a query. They are numbered
 * query by query; within a query, scale by scale; and within a scale, angle by angle. Only those of
 * the job in hand are prepared, so memory does not grow with their number. */
#ifndef FY_TILES_CALL_H
#define FY_TILES_CALL_H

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

/* What an entry point takes, beyond the options that they all do. */
typedef enum fy_tiles_features {
    FY_TILES_QUEUE = 1,
    FY_TILES_POSES = 2, /* and the skipping of queries */
} fy_tiles_features;

ferry_status fy_tiles_options_read(const ferry_image_set *set, const ferry_tiles_options *given,
                                   unsigned features, ferry_tiles_options *options);

/* Checks all but the queries' values. End the call even if this fails. */
ferry_status fy_tiles_call_begin(fy_tiles_call *call, ferry_image_set *set,
                                 const ferry_tiles_query *queries, int64_t query_count,
                                 const ferry_tiles_options *options, unsigned features);
void fy_tiles_call_end(fy_tiles_call *call);

/* What messages call one of `count` queries or maps. */
void fy_tiles_name_item(char name[static 32], const char *kind, int64_t index, int64_t count);

/* Checks a query's type, channels and size against the set's images. */
ferry_status fy_tiles_check_query(const fy_query *outline, const char *name,
                                  const fy_image_list *images);

/* Views the map of such a query, which the caller has given room for. */
ferry_status fy_tiles_view_map(const ferry_image_set *set, const ferry_queue *queue,
                               const fy_query *outline, const ferry_array *given, const char *name,
                               ferry_array *map);

/* Fails unless the array is in the memory of the set's device, which for "cpu" is the host's. */
ferry_status fy_tiles_require_resident(const ferry_image_set *set, const ferry_array *view,
                                       const char *name, const char *reason);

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
