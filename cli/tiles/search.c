#include "tiles/search.h"

#include "console.h"
#include "failure.h"
#include "tiles/batch.h"
#include "tiles/feed.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    DECODED_BUDGET = 256 << 20, /* bytes */
};

/* One pass over the files. Scores must share one scale, so an image that needs a wider working type
 * than those before it abandons the pass for a new one. That can happen only a few times, and costs
 * a uniform collection nothing. */
typedef struct pass {
    tile_search *search;
    image_batch *batch;
    bool abandoned;
    int64_t last_bad_file; /* kept from pass to pass, so that none is named twice */

    int64_t images;        /* that were searched */
    int64_t size[2];       /* of the first of them: height and width */
    int64_t small_images;  /* that no query fits */
    int64_t small_file;    /* of the first of those */
    int64_t small_size[2]; /* likewise */
} pass;

/* Names a bad file even under --quiet, as the results lack it. Pairs cannot go on without it, as
 * the later images would meet the wrong queries. */
static bool note_bad_file(pass *state, int64_t file, const char *problem)
{
    tile_search *search = state->search;
    if (search->paired)
        return FAIL("%s", problem);
    if (file <= state->last_bad_file)
        return true;
    state->last_bad_file = file;
    search->bad_files++;
    if (search->files.count == 1) {
        search->sole_problem = strdup(problem);
        return search->sole_problem || FAIL("%s", problem);
    }
    console_clear();
    fprintf(stderr, "ferry: %s\n", problem);
    return true;
}

/* Leaves in `pixels` the channels that take part, and gives how many they are searched as. */
static bool match_channels(const tile_search *search, const feed_item *item, ferry_array *pixels,
                           int64_t *channels)
{
    int64_t wanted = search->queries.channels;
    int64_t stored = item->stack->pixels.shape[AXIS_CHANNEL];
    bool drops_alpha = stored != wanted && (item->stack->has_alpha || stored == 4);
    int64_t present = stored - drops_alpha;
    *pixels = image_slice(item->stack->pixels, AXIS_CHANNEL, 0, present);
    *channels = present < wanted ? present : wanted;
    if (present == wanted || (present == 1 && wanted == 3) || (present == 3 && wanted == 1))
        return true;
    return FAIL("%s: has %" PRId64 " channels and the query has %" PRId64
                "; give both the same, or make each grey or RGB",
                search->files.files[item->file].path, stored, wanted);
}

static bool suits_grid(const tile_search *search, int64_t file, const ferry_array *pixels)
{
    const int64_t *size = &pixels->shape[AXIS_Y];
    const int64_t *wanted = &search->queries.queries[0].original.shape[AXIS_Y];
    if (!search_has_grid(search) || (size[0] == wanted[0] && size[1] == wanted[1]))
        return true;
    return FAIL("%s: is %" PRId64 "x%" PRId64 " and the query is %" PRId64 "x%" PRId64
                "; --grid needs frames of one size",
                search->files.files[file].path, size[1], size[0], wanted[1], wanted[0]);
}

static bool has_partners(const pass *state, int64_t file)
{
    const tile_search *search = state->search;
    if (!search->paired || state->images <= search->queries.count)
        return true;
    return FAIL("%s: there are more images than the %" PRId64
                " in %s; --pairs needs a query for each image",
                search->files.files[file].path, search->queries.count,
                search->queries.file.contents.name);
}

static bool any_query_fits(const tile_search *search, const ferry_array *pixels)
{
    const query_set *set = &search->queries;
    for (int64_t i = 0; i < set->count; i++)
        if (query_fits(&set->queries[i], &search->options, pixels))
            return true;
    return false;
}

static bool too_small(const pass *state)
{
    const tile_search *search = state->search;
    const int64_t *tile = search->queries.queries[0].original.shape;
    return FAIL("%s: the image, %" PRId64 "x%" PRId64 ", is smaller than the query, %" PRId64
                "x%" PRId64 "%s; the query comes first on the command line",
                search->files.files[state->small_file].path, state->small_size[1],
                state->small_size[0], tile[AXIS_X], tile[AXIS_Y],
                search->angles || search->scales ? ", at every angle and scale" : "");
}

static bool skip_small(pass *state, int64_t file, const ferry_array *pixels)
{
    if (state->small_images == 0) {
        state->small_file = file;
        memcpy(state->small_size, &pixels->shape[AXIS_Y], sizeof state->small_size);
    }
    state->small_images += pixels->shape[AXIS_IMAGE];
    return (!state->search->map_path && !state->search->paired) || too_small(state);
}

static bool suits_map(const pass *state, int64_t file, const ferry_array *pixels)
{
    const int64_t *size = &pixels->shape[AXIS_Y];
    if (!state->search->map_path || memcmp(size, state->size, sizeof state->size) == 0)
        return true;
    return FAIL("%s: is %" PRId64 "x%" PRId64 " after images of %" PRId64 "x%" PRId64
                "; --map needs one size, so map it separately",
                state->search->files.files[file].path, size[1], size[0], state->size[1],
                state->size[0]);
}

static bool take_images(pass *state, const feed_item *item)
{
    tile_search *search = state->search;
    ferry_array pixels;
    int64_t channels;
    if (!match_channels(search, item, &pixels, &channels) ||
        !suits_grid(search, item->file, &pixels))
        return note_bad_file(state, item->file, failure_message());
    if (!any_query_fits(search, &pixels))
        return skip_small(state, item->file, &pixels);

    bool widened = working_type_widen(&search->working, pixels.type);
    if (state->images == 0) {
        memcpy(state->size, &pixels.shape[AXIS_Y], sizeof state->size);
        if (!queries_convert(&search->queries, &search->working))
            return false;
    } else if (widened) {
        state->abandoned = true;
        return true;
    }
    state->images += pixels.shape[AXIS_IMAGE];
    return has_partners(state, item->file) && suits_map(state, item->file, &pixels) &&
           batch_add(state->batch, &pixels, channels, item->file, item->first_image);
}

static bool run_pass(pass *state)
{
    tile_search *search = state->search;
    ranking_free(&search->ranking);

    ferry_device_info info = FERRY_EMPTY(ferry_device_info);
    image_feed *feed = NULL;
    bool ok = (!search->map_path || map_open(&search->map, search->map_path)) &&
              batch_create(search, &state->batch) &&
              succeeded(ferry_device_get_info(search->device, &info)) &&
              feed_start(&search->files, search->queries.channels, (int)info.threads,
                         DECODED_BUDGET, &feed);
    feed_item item;
    while (ok && !state->abandoned && feed_next(feed, &item))
        ok = item.stack ? take_images(state, &item) : note_bad_file(state, item.file, item.problem);
    feed_stop(feed);
    ok = ok && (state->abandoned || batch_flush(state->batch));
    batch_destroy(state->batch);
    console_clear();
    return ok;
}

static bool check_coverage(const pass *state)
{
    const tile_search *search = state->search;
    if (state->images == 0)
        return state->small_images > 0 ? too_small(state) : search_read_every_file(search);
    for (int64_t i = 0; i < search->queries.count; i++)
        if (!search->queries.queries[i].was_searched)
            return FAIL("%s: query %" PRId64 " is larger than every image; crop or remove it",
                        search->queries.file.contents.name, i);
    if (state->small_images > 0)
        console_warn("images smaller than the query were skipped: %" PRId64 ", the first in %s",
                     state->small_images, search->files.files[state->small_file].path);
    return true;
}

static bool check_pairs(const pass *state)
{
    const tile_search *search = state->search;
    if (state->images == 0)
        return search_read_every_file(search);
    if (!search->paired || state->images == search->queries.count)
        return true;
    return FAIL("%s: holds %" PRId64 " queries, but the images number %" PRId64
                "; --pairs needs an image for each query",
                search->queries.file.contents.name, search->queries.count, state->images);
}

bool search_run(tile_search *search)
{
    pass state = {.last_bad_file = -1};
    do {
        state = (pass){.search = search, .last_bad_file = state.last_bad_file};
        if (!run_pass(&state))
            return false;
    } while (state.abandoned);
    if (search_is_pairwise(search))
        return check_pairs(&state);
    return ranking_settle(&search->ranking, &search->options) && check_coverage(&state);
}

bool search_read_every_file(const tile_search *search)
{
    if (search->sole_problem)
        return FAIL("%s", search->sole_problem);
    if (search->bad_files > 0)
        return FAIL("%" PRId64 " of %" PRId64 " files could not be searched%s", search->bad_files,
                    search->files.count, search->map_path ? ", so the map was not written" : "");
    return true;
}

void search_free(tile_search *search)
{
    free(search->sole_problem);
    free(search->angles);
    free(search->scales);
    output_destroy(search->map.out);
    ranking_free(&search->ranking);
    file_list_free(&search->files);
    queries_free(&search->queries);
    ferry_device_destroy(search->device);
}
