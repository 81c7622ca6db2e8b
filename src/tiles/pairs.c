/* Pairs: each of a set's images with a query of its own. */
#include <inttypes.h>
#include <math.h>

#include "base/memory.h"
#include "device/array.h"
#include "tiles/checks.h"
#include "tiles/engine.h"
#include "tiles/matches.h"

typedef struct pairs_call {
    ferry_image_set *set;
    ferry_tiles_options options;
    fy_query outline;
    ferry_array queries;       /* [N, h, w, C] */
    const fy_image_part *part; /* in hand */
} pairs_call;

static ferry_status begin_pairs(pairs_call *call, const ferry_array *queries,
                                const ferry_tiles_options *options, unsigned features)
{
    FY_TRY(fy_tiles_options_read(call->set, options, features, &call->options));
    ferry_array *view = &call->queries;
    FY_TRY(fy_array_view(queries, "queries", view));
    FY_REQUIRE(view->rank == 3 || view->rank == 4,
               "queries: the shape must be [N, h, w] or [N, h, w, C], but has %d axes", view->rank);
    if (view->rank == 3)
        fy_array_insert_axis(view, FY_AXIS_CHANNEL);
    const fy_image_list *images = &call->set->images;
    FY_REQUIRE(view->shape[FY_AXIS_IMAGE] == images->image_count,
               "queries: there are %" PRId64 " for %" PRId64 " images, and pairs need one each",
               view->shape[FY_AXIS_IMAGE], images->image_count);
    FY_TRY(fy_array_reachable(view, "queries", call->set->device));
    FY_TRY(fy_tiles_images_check(view, "queries"));
    FY_TRY(fy_tiles_query_outline_like(view, "queries", call->options.metric, &call->outline));
    for (int64_t index = 0; index < images->part_count; index++) {
        fy_image_part *part = &images->parts[index];
        FY_TRY(fy_tiles_check_query(&call->outline, "queries", &(fy_image_list){part, 1, 1}));
    }
    return FERRY_OK;
}

static bool report_progress(void *user, int64_t done, int64_t total)
{
    const pairs_call *call = user;
    double within = (double)done / (double)fy_max(1, total);
    double pairs = (double)call->part->first + within * (double)call->part->view.shape[0];
    double share = pairs / (double)call->set->images.image_count;
    return fy_progress_report(&call->options.progress, (int64_t)(share * FY_TILES_PROGRESS),
                              FY_TILES_PROGRESS) == FERRY_OK;
}

/* One of `maps` and `peaks` is NULL. */
static ferry_status run_pairs(pairs_call *call, const ferry_array *maps, fy_peak *peaks)
{
    ferry_image_set *set = call->set;
    for (int64_t index = 0; index < set->images.part_count; index++) {
        const fy_image_part *part = &set->images.parts[index];
        int64_t count = part->view.shape[FY_AXIS_IMAGE];
        ferry_array own_maps =
            maps ? fy_array_slice(maps, 0, part->first, count) : (ferry_array){0};
        fy_tiles_pairs pairs = {
            .set = set,
            .outline = &call->outline,
            .images = part->view,
            .queries = fy_array_slice(&call->queries, FY_AXIS_IMAGE, part->first, count),
            .method = call->options.method,
            .progress = &(ferry_progress){report_progress, call},
            .queue = call->options.queue,
            .maps = maps ? &own_maps : NULL,
            .peaks = peaks ? peaks + part->first : NULL,
        };
        call->part = part;
        FY_TRY(set->engine->run_pairs(set->engine, &pairs));
    }
    return FERRY_OK;
}

ferry_status ferry_tiles_scores_pairs(ferry_image_set *set, const ferry_array *queries,
                                      const ferry_tiles_options *options, const ferry_array *scores)
{
    pairs_call call = {.set = set};
    FY_TRY(begin_pairs(&call, queries, options, FY_TILES_QUEUE));
    ferry_array maps;
    FY_TRY(fy_tiles_view_map(set, call.options.queue, &call.outline, scores, "scores", &maps));
    return run_pairs(&call, &maps, NULL);
}

/* Where a norm is zero the score is 0, so a flat pair has nothing but zeroes. */
static bool has_match(ferry_metric metric, const fy_peak *peak)
{
    bool by_norm = fy_metric_is_centred(metric) || metric == FERRY_METRIC_CCORR_NORMED;
    return !isnan(peak->score) && !(by_norm && peak->score == 0 && peak->worst == 0);
}

/* Under ccorr and ccoeff, an exact copy's score differs from query to query. It is that of the
 * query paired with itself. */
static ferry_status score_copies(const pairs_call *call, fy_peak *copies)
{
    fy_tiles_pairs pairs = {
        .set = call->set,
        .outline = &call->outline,
        .images = call->queries,
        .queries = call->queries,
        .peaks = copies,
    };
    return call->set->engine->run_pairs(call->set->engine, &pairs);
}

static ferry_status find_peaks(pairs_call *call, fy_peak *peaks, fy_peak *copies,
                               ferry_matches *matches)
{
    int64_t count = call->set->images.image_count;
    FY_TRY(fy_tiles_matches_extend(matches, count, false));
    FY_TRY(run_pairs(call, NULL, peaks));
    if (copies)
        FY_TRY(score_copies(call, copies));
    ferry_metric metric = call->options.metric;
    for (int64_t pair = 0; pair < count; pair++) {
        const fy_peak *peak = &peaks[pair];
        ferry_match *match = &matches->items[pair];
        *match = (ferry_match){pair, pair, 0, 0, NAN, NAN, NAN};
        if (!has_match(metric, peak))
            continue;
        *match = (ferry_match){
            pair, pair, peak->y, peak->x, peak->score + 0.0, (double)peak->y, (double)peak->x};
        double perfect = copies ? copies[pair].score : fy_query_perfect_score(&call->outline);
        if (call->options.subpixel)
            fy_tiles_peak_refine(metric, peak, perfect, match);
    }
    return FERRY_OK;
}

ferry_status ferry_tiles_search_pairs(ferry_image_set *set, const ferry_array *queries,
                                      const ferry_tiles_options *options, ferry_matches **matches)
{
    FY_REQUIRE(matches, "matches: the pointer is null");
    *matches = NULL;
    pairs_call call = {.set = set};
    FY_TRY(begin_pairs(&call, queries, options, 0));
    FY_REQUIRE(call.options.top <= 1 && !call.options.has_threshold && !call.options.joint,
               "%s: pairs do not take it, as they give one match each",
               call.options.joint           ? "joint"
               : call.options.has_threshold ? "threshold"
                                            : "top");
    int64_t count = set->images.image_count;
    ferry_metric metric = call.options.metric;
    bool needs_copies = call.options.subpixel && count > 0 &&
                        (metric == FERRY_METRIC_CCORR || metric == FERRY_METRIC_CCOEFF);
    ferry_matches *made = fy_alloc_zeroed(1, sizeof *made);
    fy_peak *peaks = fy_alloc(count, (1 + needs_copies) * sizeof *peaks);
    ferry_status status = FERRY_ERROR_MEMORY;
    if (made && peaks)
        status = find_peaks(&call, peaks, needs_copies ? peaks + count : NULL, made);
    fy_free(peaks);
    return fy_tiles_matches_hand_over(status, made, matches);
}
