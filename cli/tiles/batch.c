#include "tiles/batch.h"

#include "console.h"
#include "failure.h"
#include "plan/explain.h"
#include "smaller.h"
#include "tiles/run.h"

#include <math.h>
#include <stdlib.h>

/* Large enough that a call's fixed costs vanish, and small enough that decoding runs beside it. */
enum {
    BATCH_BYTES = 16 << 20,
    BATCH_IMAGES = 1 << 16,
    PROGRESS_STEPS = 1000,
};

struct image_batch {
    tile_search *search;
    ferry_image_set *set; /* made for the first search */
    ferry_array pixels;   /* the images that wait, packed in the working type */
    int64_t capacity;     /* of pixels.data, in bytes */
    image_origin origins[BATCH_IMAGES];
    int64_t searched; /* images, before these */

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
    return true;
}

void batch_destroy(image_batch *batch)
{
    if (!batch)
        return;
    ferry_image_set_destroy(batch->set);
    free(batch->pixels.data);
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

/* "auto" is told that the rest of the list will be like this first batch. */
static ferry_workload describe_work(const image_batch *batch, const ferry_array *pixels)
{
    const tile_search *search = batch->search;
    const query *typical = search->queries.queries;
    while (!query_fits(typical, &search->options, pixels))
        typical++;
    const int64_t *tile = typical->original.shape;
    int64_t angles = search->options.angles ? search->options.angle_count : 1;
    int64_t scales = search->options.scales ? search->options.scale_count : 1;
    ferry_workload workload = FERRY_INIT(
        ferry_workload, .type = pixels->type, .calls = llround(1 / batch->progress_to),
        .queries = search->paired ? 1 : search->queries.count * angles * scales,
        .channels = pixels->shape[AXIS_CHANNEL], .images = pixels->shape[AXIS_IMAGE],
        .height = pixels->shape[AXIS_Y], .width = pixels->shape[AXIS_X],
        .query_height = smaller(tile[AXIS_Y], pixels->shape[AXIS_Y]),
        .query_width = smaller(tile[AXIS_X], pixels->shape[AXIS_X]),
        .metric = search->options.metric, .maps = search->map_path != NULL, .borrowed = true);
    if (search_has_grid(search)) {
        const patch_grid *grid = &search->grid;
        workload.calls *= workload.images * grid->count[0];
        workload.images = grid->count[1];
        workload.height = grid_window(grid, 0);
        workload.width = grid_window(grid, 1);
        workload.query_height = grid->patch[0];
        workload.query_width = grid->patch[1];
    }
    return workload;
}

static bool create_set(image_batch *batch, const ferry_array *pixels)
{
    ferry_workload workload = describe_work(batch, pixels);
    ferry_image_set_options options = FERRY_INIT(ferry_image_set_options, .workload = &workload);
    ferry_choice choice = FERRY_EMPTY(ferry_choice);
    if (!succeeded(ferry_image_set_create(batch->search->device, &options, &batch->set)) ||
        !succeeded(ferry_image_set_get_choice(batch->set, &choice)))
        return false;
    explain_choice(&choice);
    return true;
}

static bool search_images(image_batch *batch, ferry_array pixels)
{
    tile_search *search = batch->search;
    bool is_grey = pixels.shape[AXIS_CHANNEL] == 1;
    if (is_grey)
        pixels = repeat_grey(pixels, search->queries.channels);
    if (!batch->set && !create_set(batch, &pixels))
        return false;
    image_run run = {.set = batch->set,
                     .pixels = pixels,
                     .is_grey = is_grey,
                     .origins = batch->origins,
                     .first = batch->searched,
                     .progress = {report_progress, batch}};
    bool ok = (search_is_pairwise(search) ? run_find_pairs : run_find_best)(search, &run);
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
