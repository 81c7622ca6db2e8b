/* One checked call, and the engines that run it.
 *
 * Besides the guarantees in docs/tiles.md, an engine keeps to these:
 *
 * - With a queue, all the work goes on it and the engine does not wait. The images and the results
 *   are then on the set's device, and the rest of the job is freed as soon as the engine returns.
 * - Under ncc and ccorr-normed, a window equal to the query scores exactly 1. An engine may not get
 *   there by rounding up its near misses; see FY_TILES_NEARLY_ONE. */
#ifndef FY_TILES_ENGINE_H
#define FY_TILES_ENGINE_H

#include <ferry/queue.h>

#include "job/engine.h"
#include "tiles/image_set.h"
#include "tiles/peak.h"
#include "tiles/query.h"
#include "tiles/shortlist.h"

/* Progress is reported in parts of this. */
#define FY_TILES_PROGRESS 1000000

/* A call with more queries than this is cut into several jobs. */
#define FY_TILES_JOB_QUERIES 256

/* Where a search leaves its matches on the set's device, best first and with the usual ties. Beyond
 * a query's count, positions are -1 and scores 0. The queries share one score type. */
typedef struct fy_tiles_best {
    int64_t top;           /* INT64_MAX if there is no limit */
    double threshold;      /* as a cost; infinity if there is none */
    ferry_array positions; /* int64 [query, capacity, 3]: image, y and x. The capacity is not 0. */
    ferry_array scores;    /* [query, capacity] */
    /* int64 [query]: the windows within the threshold, up to `top`. It may exceed the capacity. */
    ferry_array counts;
} fy_tiles_best;

/* Every query meets every image. The queries share a metric, and may differ in size and mask. */
typedef struct fy_tiles_job {
    ferry_image_set *set;        /* for its device and working memory */
    const fy_image_list *images; /* the set's, or crops of them */
    const fy_query *queries;
    int64_t query_count;
    ferry_tiles_method method;
    const ferry_progress *progress;
    ferry_queue *queue; /* the caller's, or NULL; never with shortlists */
    /* Where each query's scores go. Two of the three are NULL. */
    const ferry_array *maps; /* [N, rows, columns] */
    fy_shortlist *shortlists;
    const fy_tiles_best *best;
} fy_tiles_job;

/* Query n meets image n alone. The queries have no masks, and their values are unchecked: one that
 * holds a NaN scores NaN everywhere, and under ncc a flat one scores 0. */
typedef struct fy_tiles_pairs {
    ferry_image_set *set;
    const fy_query *outline; /* what the queries share; it has no taps and no norm */
    /* Each is in host memory or on the set's device, with any strides, which may overlap. With a
     * queue, only the queries can be in host memory. */
    ferry_array images;  /* [N, H, W, C], where N is not 0 */
    ferry_array queries; /* [N, h, w, C], no larger */
    ferry_tiles_method method;
    const ferry_progress *progress;
    ferry_queue *queue; /* never with peaks */
    /* One of the two is NULL. */
    const ferry_array *maps; /* [N, rows, columns], in host memory or on the set's device */
    fy_peak *peaks;          /* one for each pair */
} fy_tiles_pairs;

/* See job/engine.h. Several threads may use one at once. */
typedef struct fy_tiles_engine fy_tiles_engine;
struct fy_tiles_engine {
    /* The job has images and queries. */
    ferry_status (*run)(fy_tiles_engine *engine, const fy_tiles_job *job);
    ferry_status (*run_pairs)(fy_tiles_engine *engine, const fy_tiles_pairs *pairs);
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

/* How the CPU would score a query without a mask, for the cost model. Only the shapes of the
 * query and of the images, which are one part, are read. */
typedef struct fy_tiles_method_cost {
    double fourier_cost; /* in that device's own units; 0 for the direct method */
    double term_cost;
    bool screened;
} fy_tiles_method_cost;
fy_tiles_method_cost fy_tiles_cpu_cost(const fy_image_list *images, const fy_query *query,
                                       bool maps);

#endif
