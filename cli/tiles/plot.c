/* --plot. The search keeps no images, so those with the best matches are decoded again. */
#include "tiles/search.h"

#include "failure.h"
#include "formats/io/path.h"
#include "plot/matches.h"
#include "smaller.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum {
    MOST_MARKS = 1000, /* in one panel */
};

/* Draws one panel when its image comes by. */
typedef struct panel_job {
    const tile_search *search;
    match_sheet *sheet;
    const ranked_match *best; /* of that image */
    int64_t images_passed;
    bool drawn;
} panel_job;

static bool same_image(const ranked_match *a, const ranked_match *b)
{
    return a->file == b->file && a->image == b->image;
}

/* A pair with nothing to match has a row, but nothing to draw. */
static bool is_match(const ranked_match *entry)
{
    return !isnan(entry->match.score);
}

static bool draw_boxes(const panel_job *job, const ferry_array *pixels, const char *caption)
{
    const match_ranking *ranking = &job->search->ranking;
    match_mark marks[MOST_MARKS];
    int count = 0;
    for (int64_t i = 0; i < ranking->count && count < MOST_MARKS; i++) {
        const ranked_match *entry = &ranking->matches[i];
        if (same_image(entry, job->best))
            marks[count++] = (match_mark){entry->match.subpixel_x, entry->match.subpixel_y,
                                          entry->box, i + 1, entry->match.score};
    }
    return match_sheet_add(job->sheet, pixels, caption, marks, count);
}

/* The rows of one image's patches follow one another. */
static bool draw_arrows(const panel_job *job, const ferry_array *pixels, const char *caption)
{
    const patch_grid *grid = &job->search->grid;
    const match_ranking *ranking = &job->search->ranking;
    match_arrow *arrows = calloc(grid->count[0] * grid->count[1], sizeof *arrows);
    if (!arrows)
        return FAIL("out of memory for the plot");
    int64_t count = 0;
    const ranked_match *end = ranking->matches + ranking->count;
    for (const ranked_match *entry = job->best; entry < end && same_image(entry, job->best);
         entry++) {
        double dx = entry->match.subpixel_x - (double)entry->from_x;
        double dy = entry->match.subpixel_y - (double)entry->from_y;
        if (is_match(entry))
            arrows[count++] =
                (match_arrow){entry->box.centre_x - dx, entry->box.centre_y - dy, dx, dy};
    }
    double spacing = (double)smaller(grid->step[0], grid->step[1]);
    bool ok = match_sheet_add_field(job->sheet, pixels, caption, arrows, count, spacing);
    free(arrows);
    return ok;
}

static bool draw_panel(const panel_job *job, const ferry_array *pixels)
{
    const char *path = job->search->files.files[job->best->file].path;
    char caption[320];
    snprintf(caption, sizeof caption, job->best->image ? "%.256s [%" PRId64 "]" : "%.256s",
             path_base(path), job->best->image);
    return (search_has_grid(job->search) ? draw_arrows : draw_boxes)(job, pixels, caption);
}

/* Stops the reading once it has met the image. */
static bool watch_for_image(void *user, image_stack stack)
{
    panel_job *job = user;
    int64_t index = job->best->image - job->images_passed;
    bool is_here = index < stack.pixels.shape[AXIS_IMAGE];
    if (is_here) {
        ferry_array pixels = image_slice(image_colours(&stack), AXIS_IMAGE, index, 1);
        job->drawn = draw_panel(job, &pixels);
    }
    job->images_passed += stack.pixels.shape[AXIS_IMAGE];
    free(stack.storage);
    return !is_here;
}

static bool add_panel(const tile_search *search, const ranked_match *best, match_sheet *sheet)
{
    const listed_file *file = &search->files.files[best->file];
    panel_job job = {search, sheet, best, 0, false};
    image_sink sink = {.take = watch_for_image, .user = &job};
    input contents;
    if (!listed_file_open(file, &contents))
        return false;
    bool ran_out = image_decode(&contents, search->queries.channels, &sink);
    listed_file_close(file, &contents);
    return ran_out ? FAIL("%s: changed during the search; run it again", file->path) : job.drawn;
}

/* Finds the best match of each of the first images in the ranking. */
static int choose_images(const match_ranking *ranking, const ranked_match **chosen)
{
    int count = 0;
    for (int64_t i = 0; i < ranking->count && count < SHEET_MOST_PANELS; i++) {
        int seen = 0;
        while (seen < count && !same_image(chosen[seen], &ranking->matches[i]))
            seen++;
        if (seen == count && is_match(&ranking->matches[i]))
            chosen[count++] = &ranking->matches[i];
    }
    return count;
}

bool search_plot(const tile_search *search, output *out)
{
    const ranked_match *chosen[SHEET_MOST_PANELS];
    int count = choose_images(&search->ranking, chosen);
    match_sheet sheet = {.planned = count};
    bool ok = true;
    for (int i = 0; ok && i < count; i++)
        ok = add_panel(search, chosen[i], &sheet);

    int64_t matches = 0;
    for (int64_t i = 0; i < search->ranking.count; i++)
        matches += is_match(&search->ranking.matches[i]);
    char title[64];
    snprintf(title, sizeof title, "%" PRId64 " %s by %s", matches,
             matches == 1 ? "match" : "matches", ferry_metric_name(search->options.metric));
    canvas picture = {0};
    ok = ok && match_sheet_draw(&sheet, &search->queries.queries[0].original, title, &picture) &&
         canvas_write_png(&picture, out) && output_rest(out);
    canvas_destroy(&picture);
    match_sheet_free(&sheet);
    return ok;
}
