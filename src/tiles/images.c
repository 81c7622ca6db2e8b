/* Arrays of images, and lists of them. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/status.h"
#include "device/array.h"
#include "tiles/image_set.h"

const fy_image_part *fy_tiles_image_list_find(const fy_image_list *list, int64_t image)
{
    int64_t low = 0;
    int64_t high = list->part_count - 1;
    while (low < high) {
        int64_t middle = (low + high + 1) / 2;
        if (list->parts[middle].first <= image)
            low = middle;
        else
            high = middle - 1;
    }
    return &list->parts[low];
}

bool fy_tiles_image_list_fits(const fy_image_list *images, int64_t height, int64_t width)
{
    for (int64_t index = 0; index < images->part_count; index++) {
        const int64_t *shape = images->parts[index].view.shape;
        if (height <= shape[FY_AXIS_Y] && width <= shape[FY_AXIS_X])
            return true;
    }
    return false;
}

ferry_status fy_tiles_images_view(const ferry_array *array, const char *name, ferry_array *view)
{
    FY_TRY(fy_array_view(array, name, view));
    FY_REQUIRE(view->rank >= 2 && view->rank <= 4,
               "%s: the shape must be [H, W], [H, W, C] or [N, H, W, C], but has %d axes", name,
               view->rank);
    if (view->rank == 2)
        fy_array_insert_axis(view, 2);
    if (view->rank == 3)
        fy_array_insert_axis(view, 0);
    return fy_tiles_images_check(view, name);
}

ferry_status fy_tiles_images_check(const ferry_array *view, const char *name)
{
    FY_REQUIRE(view->type == FERRY_UINT8 || view->type == FERRY_UINT16 ||
                   view->type == FERRY_FLOAT32 || view->type == FERRY_FLOAT64,
               "%s: the type must be uint8, uint16, float32 or float64, not %s", name,
               ferry_type_name(view->type));
    for (int axis = FY_AXIS_Y; axis <= FY_AXIS_CHANNEL; axis++) {
        FY_REQUIRE(view->shape[axis] > 0, "%s: the height, width or channel count is 0", name);
        if (view->shape[axis] > INT32_MAX)
            return FY_FAIL(FERRY_ERROR_LIMIT, "%s: a side of %" PRId64 " is over the limit of %d",
                           name, view->shape[axis], INT32_MAX);
    }
    return FERRY_OK;
}

ferry_array fy_tiles_images_packed_like(const ferry_array *images)
{
    ferry_array packed = fy_array_packed(NULL, images->type, 4, images->shape);
    if (llabs(images->strides[FY_AXIS_CHANNEL]) > llabs(images->strides[FY_AXIS_X])) {
        packed.strides[FY_AXIS_X] = ferry_type_bytes(images->type);
        packed.strides[FY_AXIS_Y] = packed.strides[FY_AXIS_X] * images->shape[FY_AXIS_X];
        packed.strides[FY_AXIS_CHANNEL] = packed.strides[FY_AXIS_Y] * images->shape[FY_AXIS_Y];
    }
    return packed;
}
