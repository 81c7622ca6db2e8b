/* --pairs and --grid. Each pair gives one row, and the rows stay in the order of the pairs. */
#include "tiles/run.h"

#include "failure.h"

#include <stdlib.h>

/* Under --pairs, an image's query is the one of its own number. */
static int64_t partner_of(const tile_search *search, const image_run *run, int64_t image)
{
    return search->paired ? run->first + image : 0;
}

static ferry_array partner_pixels(const tile_search *search, const image_run *run, int64_t image)
{
    return query_pixels(&search->queries.queries[partner_of(search, run, image)], run->is_grey);
}

/* Gives a match for each pair, and writes their maps. The caller destroys the matches. */
static bool search_pairs(tile_search *search, const image_run *run, const ferry_array *images,
                         const ferry_array *queries, ferry_matches **matches)
{
    ferry_tiles_options options = FERRY_INIT(ferry_tiles_options, .metric = search->options.metric,
                                             .subpixel = search->options.subpixel);
    bool ok =
        succeeded(ferry_image_set_borrow(run->set, images)) &&
        succeeded(ferry_tiles_search_pairs(run->set, queries, &options, matches)) &&
        (!search->map.out || map_append_pairs(&search->map, run->set, images, queries, &options));
    ferry_image_set_clear(run->set);
    return ok;
}

static bool passes_threshold(const ferry_tiles_options *options, double score)
{
    return !options->has_threshold ||
           (ferry_metric_lowest_is_best(options->metric) ? score <= options->threshold
                                                         : score >= options->threshold);
}

/* `entry` has its match, which lies in the run's image number `image`, and is of this `size`. */
static bool add_row(tile_search *search, const image_run *run, int64_t image, const int64_t size[2],
                    ranked_match entry)
{
    entry.file = run->origins[image].file;
    entry.image = run->origins[image].image;
    entry.match.image = run->first + image;
    entry.match.query = partner_of(search, run, image);
    entry.box = upright_box(&entry.match, size);
    return !passes_threshold(&search->options, entry.match.score) ||
           ranking_add(&search->ranking, entry);
}

/* ---- Whole queries ---- */

static bool pack_queries(const tile_search *search, const image_run *run, ferry_array *packed)
{
    const int64_t *shape = search->queries.queries[0].original.shape;
    *packed = image_packed(NULL, run->pixels.type, run->pixels.shape[AXIS_IMAGE], shape[AXIS_Y],
                           shape[AXIS_X], shape[AXIS_CHANNEL]);
    packed->data = malloc(image_packed_bytes(packed));
    bool ok = packed->data || FAIL("out of memory for the queries");
    for (int64_t image = 0; ok && image < packed->shape[AXIS_IMAGE]; image++) {
        ferry_array source = partner_pixels(search, run, image);
        ferry_array target = image_slice(*packed, AXIS_IMAGE, image, 1);
        ok = succeeded(ferry_array_copy(&source, &target));
    }
    return ok;
}

static bool find_queries(tile_search *search, const image_run *run)
{
    ferry_array queries;
    ferry_matches *matches = NULL;
    bool ok = pack_queries(search, run, &queries) &&
              search_pairs(search, run, &run->pixels, &queries, &matches);
    for (int64_t image = 0; ok && image < ferry_matches_count(matches); image++)
        ok = add_row(search, run, image, &queries.shape[AXIS_Y],
                     (ranked_match){.match = ferry_matches_data(matches)[image]});
    ferry_matches_destroy(matches);
    free(queries.data);
    run->progress.report(run->progress.user, 1, 1);
    return ok;
}

/* ---- Patches ---- */

/* Moves a match from its window's coordinates to the frame's. */
static ranked_match place_in_frame(const patch_grid *grid, int64_t row, ferry_match match)
{
    int64_t top = row * grid->step[0];
    int64_t left = match.image * grid->step[1];
    match.y += top;
    match.x += left;
    match.subpixel_y += (double)top;
    match.subpixel_x += (double)left;
    return (ranked_match){
        .match = match, .from_y = top + grid->reach[0], .from_x = left + grid->reach[1]};
}

static bool find_row(tile_search *search, const image_run *run, int64_t image, int64_t row)
{
    const patch_grid *grid = &search->grid;
    ferry_array patches = grid_patches(grid, partner_pixels(search, run, image), row);
    ferry_array windows = grid_windows(grid, image_slice(run->pixels, AXIS_IMAGE, image, 1), row);
    ferry_matches *matches = NULL;
    bool ok = search_pairs(search, run, &windows, &patches, &matches);
    for (int64_t column = 0; ok && column < ferry_matches_count(matches); column++)
        ok = add_row(search, run, image, grid->patch,
                     place_in_frame(grid, row, ferry_matches_data(matches)[column]));
    ferry_matches_destroy(matches);
    return ok;
}

static bool find_patches(tile_search *search, const image_run *run)
{
    int64_t rows = search->grid.count[0];
    int64_t total = run->pixels.shape[AXIS_IMAGE] * rows;
    for (int64_t done = 0; done < total; done++) {
        if (!find_row(search, run, done / rows, done % rows))
            return false;
        run->progress.report(run->progress.user, done + 1, total);
    }
    return true;
}

bool run_find_pairs(tile_search *search, const image_run *run)
{
    return search_has_grid(search) ? find_patches(search, run) : find_queries(search, run);
}
