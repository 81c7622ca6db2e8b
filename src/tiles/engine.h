/* One checked call, and the engines that run it. */
#ifndef FY_TILES_ENGINE_H
#define FY_TILES_ENGINE_H

#include "job/engine.h"
#include "tiles/image_set.h"
#include "tiles/query.h"
#include "tiles/shortlist.h"

/* Progress is reported in parts of this. */
#define FY_TILES_PROGRESS 1000000

typedef struct fy_tiles_job {
    ferry_image_set *set;        /* for its device and working memory */
    const fy_image_list *images; /* the set's, or crops of them */
    const fy_query *queries;
    int64_t query_count;
    ferry_tiles_method method;
    const ferry_progress *progress;
    /* Where each query's scores go. One of the two is NULL. */
    const ferry_array *maps; /* [N, rows, columns] */
    fy_shortlist *shortlists;
} fy_tiles_job;

/* See job/engine.h. Several threads may use one at once. */
typedef struct fy_tiles_engine fy_tiles_engine;
struct fy_tiles_engine {
    /* The job has images and queries. */
    ferry_status (*run)(fy_tiles_engine *engine, const fy_tiles_job *job);
    void (*destroy)(fy_tiles_engine *engine);
};

ferry_status fy_tiles_cpu_create(fy_tiles_engine **engine);
ferry_status fy_tiles_gpu_create(fy_tiles_engine **engine);

static inline ferry_status fy_tiles_run(const fy_tiles_job *job)
{
    if (job->images->image_count == 0 || job->query_count == 0)
        return FERRY_OK;
    return job->set->engine->run(job->set->engine, job);
}

/* How each engine would score a query without a mask, for the cost model. Only the shapes of the
 * query and of the images, which are one part, are read. */
typedef struct fy_tiles_method_cost {
    double fourier_cost; /* in that device's own units; 0 for the direct method */
    double term_cost;
    bool screened;
} fy_tiles_method_cost;
fy_tiles_method_cost fy_tiles_cpu_cost(const fy_image_list *images, const fy_query *query,
                                       bool maps);
fy_tiles_method_cost fy_tiles_gpu_cost(const ferry_device_info *info, const fy_image_list *images,
                                       const fy_query *query, bool maps);

/* Sets subpixel_y and subpixel_x in the matches of one query. */
ferry_status fy_tiles_refine(ferry_image_set *set, const fy_query *query,
                             const ferry_progress *progress, ferry_match *matches, int64_t count);

#endif
