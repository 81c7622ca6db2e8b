#include "tiles/checks.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/options.h"
#include "base/status.h"
#include "device/array.h"
#include "device/device.h"
#include "device/queue.h"

static ferry_status check_list(const char *name, const double *values, int64_t count, bool positive)
{
    FY_REQUIRE(count >= 0, "%s: the count, %" PRId64 ", is negative", name, count);
    FY_REQUIRE(values || count == 0, "%s: the pointer is null", name);
    FY_REQUIRE(!values || count > 0, "%s: the list is empty; give one or more, or no list", name);
    for (int64_t index = 0; index < count; index++)
        FY_REQUIRE(isfinite(values[index]) && (!positive || values[index] > 0),
                   "%s: %g is not a %s number", name, values[index],
                   positive ? "finite, positive" : "finite");
    return FERRY_OK;
}

ferry_status fy_tiles_check_poses(const ferry_tiles_options *options)
{
    FY_TRY(check_list("angles", options->angles, options->angle_count, false));
    return check_list("scales", options->scales, options->scale_count, true);
}

static ferry_status check_ranking(const ferry_tiles_options *options)
{
    FY_REQUIRE(options->top >= 0, "top: %" PRId64 " is negative", options->top);
    int64_t distance =
        fy_min(options->min_distance, fy_min(options->min_distance_y, options->min_distance_x));
    FY_REQUIRE(distance >= 0, "min_distance: %" PRId64 " is negative", distance);
    FY_REQUIRE(options->has_threshold || options->threshold == 0,
               "threshold: it is set, but has_threshold is not");
    FY_REQUIRE(!isnan(options->threshold), "threshold: it is not a number");
    FY_REQUIRE(options->has_max_overlap || options->max_overlap == 0,
               "max_overlap: it is set, but has_max_overlap is not");
    FY_REQUIRE(options->max_overlap >= 0 && options->max_overlap <= 1,
               "max_overlap: %g is not from 0 to 1", options->max_overlap);
    return FERRY_OK;
}

ferry_status fy_tiles_require_resident(const ferry_image_set *set, const ferry_array *view,
                                       const char *name, const char *reason)
{
    FY_REQUIRE(view->buffer || !set->device->info.runs_kernels || fy_array_count(view) == 0,
               "%s: %s, so it must be on %s, not in host memory", name, reason,
               set->device->info.name);
    return fy_array_reachable(view, name, set->device);
}

static ferry_status check_queue(const ferry_image_set *set, const ferry_queue *queue)
{
    FY_REQUIRE(fy_device_same(queue->device, set->device),
               "queue: it belongs to another device than the set's, which is %s",
               set->device->info.name);
    for (int64_t index = 0; index < set->images.part_count; index++)
        FY_TRY(fy_tiles_require_resident(set, &set->images.parts[index].view, "images",
                                         "the call has a queue"));
    return FERRY_OK;
}

ferry_status fy_tiles_options_read(const ferry_image_set *set, const ferry_tiles_options *given,
                                   unsigned features, ferry_tiles_options *options)
{
    FY_REQUIRE(set, "set: the handle is null");
    FY_TRY(FY_OPTIONS_READ(options, given));
    FY_REQUIRE((uint32_t)options->method <= FERRY_TILES_FFT,
               "method: %d is not a ferry_tiles_method", (int)options->method);
    FY_TRY(check_ranking(options));
    FY_TRY(fy_tiles_check_poses(options));
    if (!(features & FY_TILES_POSES)) {
        FY_REQUIRE(!options->angles && !options->scales,
                   "%s: only a search that returns its matches to the host takes them",
                   options->angles ? "angles" : "scales");
        options->skip_flat = false;
        options->skip_large = false;
    }
    if (!options->queue)
        return FERRY_OK;
    FY_REQUIRE(features & FY_TILES_QUEUE,
               "queue: this call returns its matches to the host, so it has to wait; only maps and "
               "ferry_tiles_search_into take a queue");
    return check_queue(set, options->queue);
}

void fy_tiles_name_item(char name[static 32], const char *kind, int64_t index, int64_t count)
{
    if (count == 1)
        memcpy(name, kind, strlen(kind) + 1);
    else
        snprintf(name, 32, "%s %" PRId64, kind, index);
}

ferry_status fy_tiles_check_pixels(const fy_query *outline, const char *name,
                                   const fy_image_list *images)
{
    if (images->part_count == 0)
        return FERRY_OK;
    const ferry_array *first = &images->parts[0].view;
    FY_REQUIRE(outline->pixel_type == first->type,
               "%s: the type is %s, but that of the images is %s", name,
               ferry_type_name(outline->pixel_type), ferry_type_name(first->type));
    FY_REQUIRE(outline->channels == first->shape[FY_AXIS_CHANNEL],
               "%s: it has %" PRId64 " channels, but the images have %" PRId64, name,
               outline->channels, first->shape[FY_AXIS_CHANNEL]);
    return FERRY_OK;
}

ferry_status fy_tiles_check_query(const fy_query *outline, const char *name,
                                  const fy_image_list *images)
{
    FY_TRY(fy_tiles_check_pixels(outline, name, images));
    if (images->part_count == 0 ||
        fy_tiles_image_list_fits(images, outline->height, outline->width))
        return FERRY_OK;
    const int64_t *first = images->parts[0].view.shape;
    return FY_FAIL(FERRY_ERROR_ARGUMENT,
                   "%s: at %" PRId64 " wide and %" PRId64 " high it is larger than %s %" PRId64
                   " wide and %" PRId64 " high",
                   name, outline->width, outline->height,
                   images->image_count == 1 ? "the image, which is" : "every image; the first is",
                   first[FY_AXIS_X], first[FY_AXIS_Y]);
}

ferry_status fy_tiles_view_map(const ferry_image_set *set, const ferry_queue *queue,
                               const fy_query *outline, const ferry_array *given, const char *name,
                               ferry_array *map)
{
    const fy_image_list *images = &set->images;
    for (int64_t index = 1; index < images->part_count; index++) {
        const int64_t *first = images->parts[0].view.shape;
        const int64_t *shape = images->parts[index].view.shape;
        FY_REQUIRE(shape[FY_AXIS_Y] == first[FY_AXIS_Y] && shape[FY_AXIS_X] == first[FY_AXIS_X],
                   "set: image %" PRId64 " differs in size from image 0, so their maps do not fit "
                   "one array",
                   images->parts[index].first);
    }
    FY_TRY(fy_array_view(given, name, map));
    FY_REQUIRE(map->type == outline->score_type, "%s: the type must be %s, not %s", name,
               ferry_type_name(outline->score_type), ferry_type_name(map->type));
    if (map->rank == 2)
        fy_array_insert_axis(map, 0);
    FY_REQUIRE(map->rank == 3, "%s: the shape must have 3 axes, not %d", name, map->rank);
    int64_t count = images->image_count;
    int64_t rows = count ? fy_map_rows(outline, &images->parts[0].view) : map->shape[1];
    int64_t columns = count ? fy_map_columns(outline, &images->parts[0].view) : map->shape[2];
    FY_REQUIRE(map->shape[0] == count && map->shape[1] == rows && map->shape[2] == columns,
               "%s: the shape must be [%" PRId64 ", %" PRId64 ", %" PRId64 "], not [%" PRId64
               ", %" PRId64 ", %" PRId64 "]",
               name, count, rows, columns, map->shape[0], map->shape[1], map->shape[2]);
    if (queue)
        FY_TRY(fy_tiles_require_resident(set, map, name, "the call has a queue"));
    return fy_array_writable(map, name, set->device);
}
