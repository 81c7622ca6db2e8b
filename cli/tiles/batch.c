#include "tiles/batch.h"

#include "console.h"
#include "failure.h"
#include "plan/explain.h"
#include "smaller.h"

#include <math.h>
#include <stdlib.h>

/* Large enough that a call's fixed costs vanish, and small enough that decoding runs beside it. */
enum {
    BATCH_BYTES = 16 << 20,
    BATCH_IMAGES = 1 << 16,
    PROGRESS_STEPS = 1000,
};

typedef struct image_origin {
    int64_t file;
    int64_t image;
} image_origin;

struct image_batch {
    tile_search *search;
    ferry_image_set *set; /* made for the first search */
    ferry_array pixels;   /* the images that wait, packed in the working type */
    int64_t capacity;     /* of pixels.data, in bytes */
    image_origin origins[BATCH_IMAGES];
    int64_t searched; /* images, before these */
    ferry_tiles_query *queries;

    /* The share of the list that is done before and after this batch. */
    double progress_from;
    double progress_to;
};

bool batch_create(tile_search *search, image_batch **created)
{
    image_batch *batch = calloc(1, sizeof *batch);
    *created = batch;
    if (!batch)
        return FAIL("out of memory");
    batch->search = search;
    batch->queries = calloc(search->queries.count, sizeof *batch->queries);
    return batch->queries || FAIL("out of memory");
}

void batch_destroy(image_batch *batch)
{
    if (!batch)
        return;
    ferry_image_set_destroy(batch->set);
    free(batch->pixels.data);
    free(batch->queries);
    free(batch);
}

/* ---- Searching ---- */

static bool report_progress(void *user, int64_t done, int64_t total)
{
    const image_batch *batch = user;
    double within = total > 0 ? (double)done / (double)total : 1;
    double share = batch->progress_from + (batch->progress_to - batch->progress_from) * within;
    console_progress("searching", (int64_t)(share * PROGRESS_STEPS), PROGRESS_STEPS);
    return true;
}

/* The most matches that a ranking keeps; 0 if there is no limit. */
static int64_t limit_of(const ferry_tiles_options *options)
{
    return options->per_image ? 0 : options->top ? options->top : !options->has_threshold;
}

/* Once the ranking is full, a window that scores worse than its last cannot enter, and saying so
 * lets the library prune from the batch's first window on. */
static ferry_tiles_options batch_options(image_batch *batch)
{
    const tile_search *search = batch->search;
    const match_ranking *ranking = &search->ranking;
    ferry_tiles_options options = search->options;
    options.progress = (ferry_progress){report_progress, batch};
    options.skip_large = true;
    int64_t limit = limit_of(&options);
    if ((search->queries.count == 1 || options.joint) && limit > 0 && ranking->count == limit) {
        options.top = limit;
        options.threshold = ranking->matches[limit - 1].match.score;
        options.has_threshold = true;
    }
    return options;
}

/* Gives the first that fits. */
static const query *choose_queries(image_batch *batch, const ferry_array *pixels)
{
    query_set *set = &batch->search->queries;
    const query *first = set->queries;
    for (int64_t i = set->count; i-- > 0;) {
        query *tile = &set->queries[i];
        batch->queries[i] = query_for_library(tile, pixels->shape[AXIS_CHANNEL] == 1);
        if (query_fits(tile, &batch->search->options, pixels)) {
            tile->was_searched = true;
            first = tile;
        }
    }
    return first;
}

/* Without angles or scales, a match's box is its window. */
static ferry_match_box upright_box(const query *tile, const ferry_match *match)
{
    double height = (double)tile->original.shape[AXIS_Y];
    double width = (double)tile->original.shape[AXIS_X];
    return (ferry_match_box){
        0,      1,    match->subpixel_y + (height - 1) / 2, match->subpixel_x + (width - 1) / 2,
        height, width};
}

static bool rank_matches(const image_batch *batch, const ferry_matches *matches)
{
    tile_search *search = batch->search;
    const ferry_match_box *boxes = ferry_matches_boxes(matches);
    int64_t count = ferry_matches_count(matches);
    for (int64_t i = 0; i < count; i++) {
        ferry_match match = ferry_matches_data(matches)[i];
        image_origin origin = batch->origins[match.image];
        ferry_match_box box =
            boxes ? boxes[i] : upright_box(&search->queries.queries[match.query], &match);
        match.image += batch->searched;
        if (!ranking_add(&search->ranking, (ranked_match){origin.file, origin.image, match, box}))
            return false;
    }
    int64_t limit = limit_of(&search->options);
    bool is_full = limit > 0 && count > 0 && search->ranking.count >= limit;
    return !is_full || ranking_settle(&search->ranking, &search->options);
}

static bool find_matches(image_batch *batch)
{
    const query_set *set = &batch->search->queries;
    ferry_tiles_options options = batch_options(batch);
    ferry_matches *matches = NULL;
    ferry_status status =
        ferry_tiles_search(batch->set, batch->queries, set->count, &options, &matches);
    if (status == FERRY_ERROR_ARGUMENT)
        return FAIL("%s: %s", set->file.contents.name, ferry_last_error());
    bool ok = succeeded(status) && rank_matches(batch, matches);
    ferry_matches_destroy(matches);
    return ok;
}

static bool write_map(image_batch *batch, const ferry_array *pixels)
{
    tile_search *search = batch->search;
    const int64_t *tile = search->queries.queries[0].original.shape;
    return map_append(&search->map, batch->set, batch->queries, &search->options,
                      pixels->shape[AXIS_Y] - tile[AXIS_Y] + 1,
                      pixels->shape[AXIS_X] - tile[AXIS_X] + 1);
}

/* "auto" is told that the rest of the list will be like this first batch. */
static bool create_set(image_batch *batch, const ferry_array *pixels, const query *typical)
{
    const tile_search *search = batch->search;
    const int64_t *tile = typical->original.shape;
    int64_t angles = search->options.angles ? search->options.angle_count : 1;
    int64_t scales = search->options.scales ? search->options.scale_count : 1;
    ferry_workload workload = FERRY_INIT(
        ferry_workload, .type = pixels->type, .calls = llround(1 / batch->progress_to),
        .queries = search->queries.count * angles * scales, .channels = pixels->shape[AXIS_CHANNEL],
        .images = pixels->shape[AXIS_IMAGE], .height = pixels->shape[AXIS_Y],
        .width = pixels->shape[AXIS_X],
        .query_height = smaller(tile[AXIS_Y], pixels->shape[AXIS_Y]),
        .query_width = smaller(tile[AXIS_X], pixels->shape[AXIS_X]),
        .metric = search->options.metric, .maps = search->map_path != NULL, .borrowed = true);
    ferry_image_set_options options = FERRY_INIT(ferry_image_set_options, .workload = &workload);
    ferry_choice choice = FERRY_EMPTY(ferry_choice);
    if (!succeeded(ferry_image_set_create(search->device, &options, &batch->set)) ||
        !succeeded(ferry_image_set_get_choice(batch->set, &choice)))
        return false;
    explain_choice(&choice);
    return true;
}

static bool search_images(image_batch *batch, ferry_array pixels)
{
    const tile_search *search = batch->search;
    const query *typical = choose_queries(batch, &pixels);
    if (pixels.shape[AXIS_CHANNEL] != search->queries.channels)
        pixels = repeat_grey(pixels, search->queries.channels);

    if (!batch->set && !create_set(batch, &pixels, typical))
        return false;
    bool ok = succeeded(ferry_image_set_borrow(batch->set, &pixels)) && find_matches(batch) &&
              (!search->map.out || write_map(batch, &pixels));
    ferry_image_set_clear(batch->set);
    batch->searched += pixels.shape[AXIS_IMAGE];
    batch->progress_from = batch->progress_to;
    return ok;
}

bool batch_flush(image_batch *batch)
{
    ferry_array waiting = batch->pixels;
    batch->pixels.shape[AXIS_IMAGE] = 0;
    return waiting.shape[AXIS_IMAGE] == 0 || search_images(batch, waiting);
}

/* ---- Gathering ---- */

/* Readies the batch for images shaped like `form`, after searching any of another shape. */
static bool adopt_form(image_batch *batch, ferry_array form)
{
    const int64_t *shape = batch->pixels.shape;
    if (shape[AXIS_Y] == form.shape[AXIS_Y] && shape[AXIS_X] == form.shape[AXIS_X] &&
        shape[AXIS_CHANNEL] == form.shape[AXIS_CHANNEL])
        return true;
    if (!batch_flush(batch))
        return false;
    form.data = batch->pixels.data;
    batch->pixels = form;
    return true;
}

/* Converts images into the batch, which has room for `most` in all. */
static bool copy_images(image_batch *batch, const ferry_array *images, int64_t most)
{
    ferry_array *pixels = &batch->pixels;
    int64_t bytes = most * pixels->strides[AXIS_IMAGE];
    if (bytes > batch->capacity) { /* only a new form grows it, so it is empty */
        free(pixels->data);
        pixels->data = malloc(bytes);
        batch->capacity = pixels->data ? bytes : 0;
        if (!pixels->data)
            return FAIL("%s: out of memory; cut the image into parts",
                        batch->search->files.files[batch->origins[0].file].path);
    }
    int64_t count = images->shape[AXIS_IMAGE];
    ferry_array target = image_slice(*pixels, AXIS_IMAGE, pixels->shape[AXIS_IMAGE], count);
    pixels->shape[AXIS_IMAGE] += count;
    return convert_pixels(images, batch->search->working, &target);
}

bool batch_add(image_batch *batch, const ferry_array *pixels, int64_t channels, int64_t file,
               int64_t first_image)
{
    const tile_search *search = batch->search;
    ferry_array form = image_packed(NULL, search->working.type, 0, pixels->shape[AXIS_Y],
                                    pixels->shape[AXIS_X], channels);
    if (!adopt_form(batch, form))
        return false;
    bool is_ready = pixels->type == form.type && pixels->shape[AXIS_CHANNEL] == channels;
    int64_t most = smaller(BATCH_BYTES / form.strides[AXIS_IMAGE] + 1, BATCH_IMAGES);
    int64_t total = pixels->shape[AXIS_IMAGE];

    for (int64_t done = 0; done < total;) {
        int64_t waiting = batch->pixels.shape[AXIS_IMAGE];
        int64_t count = smaller(total - done, most - waiting);
        ferry_array images = image_slice(*pixels, AXIS_IMAGE, done, count);
        for (int64_t i = 0; i < count; i++, done++)
            batch->origins[waiting + i] = (image_origin){file, first_image + done};
        batch->progress_to =
            ((double)file + (double)done / (double)total) / (double)search->files.count;

        /* A whole batch that needs no converting is searched where it lies. */
        bool ok = is_ready && count == most ? search_images(batch, images)
                                            : copy_images(batch, &images, most) &&
                                                  (waiting + count < most || batch_flush(batch));
        if (!ok)
            return false;
    }
    return true;
}
