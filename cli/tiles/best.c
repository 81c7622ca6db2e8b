/* The best matches of every query in a run of images. */
#include "tiles/run.h"

#include "failure.h"

#include <stdlib.h>

/* The most matches that a ranking keeps; 0 if there is no limit. */
static int64_t limit_of(const ferry_tiles_options *options)
{
    return options->per_image ? 0 : options->top ? options->top : !options->has_threshold;
}

/* Once the ranking is full, a window that scores worse than its last cannot enter, and saying so
 * lets the library prune from the run's first window on. */
static ferry_tiles_options options_for(const tile_search *search, const image_run *run)
{
    const match_ranking *ranking = &search->ranking;
    ferry_tiles_options options = search->options;
    options.progress = run->progress;
    options.skip_large = true;
    int64_t limit = limit_of(&options);
    if ((search->queries.count == 1 || options.joint) && limit > 0 && ranking->count == limit) {
        options.top = limit;
        options.threshold = ranking->matches[limit - 1].match.score;
        options.has_threshold = true;
    }
    return options;
}

static bool rank_matches(tile_search *search, const image_run *run, const ferry_matches *matches)
{
    const ferry_match_box *boxes = ferry_matches_boxes(matches);
    int64_t count = ferry_matches_count(matches);
    for (int64_t i = 0; i < count; i++) {
        ferry_match match = ferry_matches_data(matches)[i];
        image_origin origin = run->origins[match.image];
        match.image += run->first;
        const int64_t *size = &search->queries.queries[match.query].original.shape[AXIS_Y];
        ranked_match entry = {.file = origin.file,
                              .image = origin.image,
                              .match = match,
                              .box = boxes ? boxes[i] : upright_box(&match, size)};
        if (!ranking_add(&search->ranking, entry))
            return false;
    }
    int64_t limit = limit_of(&search->options);
    bool is_full = limit > 0 && count > 0 && search->ranking.count >= limit;
    return !is_full || ranking_settle(&search->ranking, &search->options);
}

static bool find_matches(tile_search *search, const image_run *run,
                         const ferry_tiles_query *queries)
{
    const query_set *set = &search->queries;
    ferry_tiles_options options = options_for(search, run);
    ferry_matches *matches = NULL;
    ferry_status status = ferry_tiles_search(run->set, queries, set->count, &options, &matches);
    if (status == FERRY_ERROR_ARGUMENT)
        return FAIL("%s: %s", set->file.contents.name, ferry_last_error());
    bool ok = succeeded(status) && rank_matches(search, run, matches);
    ferry_matches_destroy(matches);
    return ok;
}

bool run_find_best(tile_search *search, const image_run *run)
{
    query_set *set = &search->queries;
    ferry_tiles_query *queries = calloc(set->count, sizeof *queries);
    if (!queries)
        return FAIL("out of memory for the queries");
    for (int64_t i = 0; i < set->count; i++) {
        query *tile = &set->queries[i];
        queries[i] = query_for_library(tile, run->is_grey);
        tile->was_searched |= query_fits(tile, &search->options, &run->pixels);
    }
    bool ok = succeeded(ferry_image_set_borrow(run->set, &run->pixels)) &&
              find_matches(search, run, queries) &&
              (!search->map.out ||
               map_append(&search->map, run->set, &run->pixels, queries, &search->options));
    ferry_image_set_clear(run->set);
    free(queries);
    return ok;
}
