#include "tiles/subpixel.h"

#include "base/memory.h"
#include "device/array.h"

#define SIDE 3 /* of a crop's map */
#define CROPS_AT_ONCE 1024

/* Where a crop's map starts along one axis: one before the match, or as near as fits. */
static int64_t crop_start(int64_t position, int64_t map_size)
{
    return fy_clamp(position - 1, 0, fy_max(0, map_size - SIDE));
}

static ferry_array crop_around(const fy_image_list *images, const fy_query *query,
                               const ferry_match *match)
{
    const fy_image_part *part = fy_tiles_image_list_find(images, match->image);
    int64_t rows = fy_map_rows(query, &part->view);
    int64_t columns = fy_map_columns(query, &part->view);
    ferry_array crop = fy_array_slice(&part->view, FY_AXIS_IMAGE, match->image - part->first, 1);
    crop = fy_array_slice(&crop, FY_AXIS_Y, crop_start(match->y, rows),
                          fy_min(rows, SIDE) + query->height - 1);
    return fy_array_slice(&crop, FY_AXIS_X, crop_start(match->x, columns),
                          fy_min(columns, SIDE) + query->width - 1);
}

static void refine(const fy_image_list *images, const fy_query *query, const ferry_array *maps,
                   int64_t index, ferry_match *match)
{
    const ferry_array *view = &fy_tiles_image_list_find(images, match->image)->view;
    int64_t y = match->y - crop_start(match->y, fy_map_rows(query, view));
    int64_t x = match->x - crop_start(match->x, fy_map_columns(query, view));
    fy_peak peak = fy_tiles_peak_at(maps, index, y, x);
    fy_tiles_peak_refine(query->metric, &peak, fy_query_perfect_score(query), match);
}

/* Lists the crops of the first matches, for as long as they are of one size. */
static void list_crops(const fy_image_list *images, const fy_query *query,
                       const fy_refinement *list, int64_t count, fy_image_list *crops)
{
    int64_t listed = 0;
    for (; listed < fy_min(count, CROPS_AT_ONCE); listed++) {
        ferry_array crop = crop_around(images, query, list[listed].match);
        crops->parts[listed] = (fy_image_part){.view = crop, .first = listed};
        const int64_t *wanted = crops->parts[0].view.shape;
        if (crop.shape[FY_AXIS_Y] != wanted[FY_AXIS_Y] ||
            crop.shape[FY_AXIS_X] != wanted[FY_AXIS_X])
            break;
    }
    crops->part_count = listed;
    crops->image_count = listed;
}

ferry_status fy_tiles_refine(const fy_tiles_call *call, const fy_query *query,
                             const fy_refinement *list, int64_t count)
{
    ferry_image_set *set = call->set;
    int64_t room = fy_min(count, CROPS_AT_ONCE);
    fy_image_list crops = {.parts = fy_alloc(room, sizeof(fy_image_part))};
    void *scores = fy_alloc(room * SIDE * SIDE, sizeof(double));
    ferry_status status = crops.parts && scores ? FERRY_OK : FERRY_ERROR_MEMORY;

    for (int64_t done = 0; done < count && status == FERRY_OK; done += crops.image_count) {
        list_crops(&set->images, query, list + done, count - done, &crops);
        const ferry_array *crop = &crops.parts[0].view;
        int64_t shape[] = {crops.image_count, fy_map_rows(query, crop),
                           fy_map_columns(query, crop)};
        ferry_array maps = fy_array_packed(scores, query->score_type, 3, shape);
        status = fy_tiles_run(&(fy_tiles_job){
            .set = set,
            .images = &crops,
            .queries = query,
            .query_count = 1,
            .method = FERRY_TILES_DIRECT,
            .maps = &maps,
        });
        for (int64_t index = 0; index < crops.image_count && status == FERRY_OK; index++)
            refine(&set->images, query, &maps, index, list[done + index].match);
        if (status == FERRY_OK)
            status = fy_progress_report(&call->options.progress, call->progress, FY_TILES_PROGRESS);
    }
    fy_free(scores);
    fy_free(crops.parts);
    return status;
}
