#include "tiles/image_set.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/checked.h"
#include "base/memory.h"
#include "base/options.h"
#include "device/array.h"
#include "device/buffer.h"
#include "device/device.h"
#include "tiles/engine.h"
#include "tiles/model/model.h"

static ferry_status (*const creators[FY_ENGINE_KINDS])(fy_tiles_engine **) = {fy_tiles_cpu_create,
                                                                              fy_tiles_gpu_create};

ferry_status ferry_image_set_create(ferry_device *device, const ferry_image_set_options *options,
                                    ferry_image_set **set)
{
    FY_REQUIRE(set, "set: the pointer is null");
    *set = NULL;
    ferry_image_set_options own;
    FY_TRY(FY_OPTIONS_READ(&own, options));
    ferry_workload hint;
    FY_TRY(fy_workload_read(&fy_tiles_model, own.workload, &hint));
    ferry_image_set *made = fy_alloc_zeroed(1, sizeof *made);
    if (!made)
        return FERRY_ERROR_MEMORY;
    ferry_status status = fy_place(device, &fy_tiles_model, &hint, &made->device, &made->choice);
    if (status == FERRY_OK)
        status = creators[fy_engine_kind_of(made->device)](&made->engine);
    if (status == FERRY_OK)
        *set = made;
    else
        ferry_image_set_destroy(made);
    return status;
}

static void keep_parts(fy_image_list *list, int64_t count)
{
    while (list->part_count > count) {
        fy_image_part *part = &list->parts[--list->part_count];
        list->image_count = part->first;
        ferry_buffer_destroy(part->held);
    }
}

void ferry_image_set_clear(ferry_image_set *set)
{
    if (set)
        keep_parts(&set->images, 0);
}

void ferry_image_set_destroy(ferry_image_set *set)
{
    if (!set)
        return;
    if (set->engine)
        set->engine->destroy(set->engine);
    keep_parts(&set->images, 0);
    fy_free(set->images.parts);
    ferry_device_destroy(set->device);
    fy_free(set);
}

int64_t ferry_image_set_count(const ferry_image_set *set)
{
    return set ? set->images.image_count : 0;
}

ferry_device *ferry_image_set_device(const ferry_image_set *set)
{
    return set ? set->device : NULL;
}

ferry_status ferry_image_set_get_choice(const ferry_image_set *set, ferry_choice *choice)
{
    FY_REQUIRE(set, "set: the handle is null");
    return FY_OPTIONS_WRITE(choice, &set->choice);
}

/* Views `images`, if they may join the set. */
static ferry_status admit(const ferry_image_set *set, const ferry_array *images, ferry_array *view)
{
    FY_REQUIRE(set, "set: the handle is null");
    FY_TRY(fy_tiles_images_view(images, "images", view));
    if (fy_size_add(set->images.image_count, view->shape[FY_AXIS_IMAGE]) == INT64_MAX)
        return FY_FAIL(FERRY_ERROR_LIMIT, "images: there are too many to count");
    if (set->images.part_count == 0)
        return FERRY_OK;
    const ferry_array *first = &set->images.parts[0].view;
    FY_REQUIRE(view->type == first->type, "images: the type is %s, but the set holds %s",
               ferry_type_name(view->type), ferry_type_name(first->type));
    FY_REQUIRE(view->shape[FY_AXIS_CHANNEL] == first->shape[FY_AXIS_CHANNEL],
               "images: they have %" PRId64 " channels, but those in the set have %" PRId64,
               view->shape[FY_AXIS_CHANNEL], first->shape[FY_AXIS_CHANNEL]);
    return FERRY_OK;
}

/* Takes a reference of its own to `buffer`, which may be NULL. */
static ferry_status append(ferry_image_set *set, const ferry_array *view, ferry_buffer *buffer)
{
    fy_image_list *list = &set->images;
    if (list->part_count == set->part_capacity) {
        int64_t capacity = fy_max(4, 2 * set->part_capacity);
        fy_image_part *parts = fy_realloc(list->parts, capacity, sizeof *parts);
        if (!parts)
            return FERRY_ERROR_MEMORY;
        list->parts = parts;
        set->part_capacity = capacity;
    }
    list->parts[list->part_count++] = (fy_image_part){
        .view = *view,
        .first = list->image_count,
        .held = buffer ? fy_buffer_retain(buffer) : NULL,
    };
    list->image_count += view->shape[FY_AXIS_IMAGE];
    return FERRY_OK;
}

ferry_status ferry_image_set_borrow(ferry_image_set *set, const ferry_array *images)
{
    ferry_array view;
    FY_TRY(admit(set, images, &view));
    FY_TRY(fy_array_reachable(&view, "images", set->device));
    if (view.shape[FY_AXIS_IMAGE] == 0)
        return FERRY_OK;
    return append(set, &view, images->data ? NULL : images->buffer);
}

static ferry_status append_copy(ferry_image_set *set, const ferry_array *source)
{
    ferry_array copy = fy_tiles_images_packed_like(source);
    int64_t bytes = fy_array_count(source) * ferry_type_bytes(source->type);
    FY_TRY(ferry_buffer_create(set->device, bytes, &copy.buffer));
    ferry_array view;
    ferry_status status = ferry_array_copy(source, &copy);
    if (status == FERRY_OK)
        status = fy_array_view(&copy, "images", &view);
    if (status == FERRY_OK)
        status = append(set, &view, copy.buffer);
    ferry_buffer_destroy(copy.buffer);
    return status;
}

ferry_status ferry_image_set_add(ferry_image_set *set, const ferry_array *images)
{
    ferry_array view;
    FY_TRY(admit(set, images, &view));
    int64_t count = view.shape[FY_AXIS_IMAGE];
    if (count == 0)
        return FERRY_OK;

    int64_t image_bytes = fy_size_mul(fy_array_count(&view) / count, ferry_type_bytes(view.type));
    int64_t per_buffer = set->device->info.max_buffer_bytes / image_bytes;
    if (per_buffer == 0)
        return FY_FAIL(FERRY_ERROR_LIMIT,
                       "images: one takes %" PRId64 " bytes and a buffer on %s holds %" PRId64
                       "; borrow them instead, and they will stream",
                       image_bytes, set->device->info.name, set->device->info.max_buffer_bytes);

    int64_t parts_before = set->images.part_count;
    ferry_status status = FERRY_OK;
    for (int64_t first = 0; first < count && status == FERRY_OK; first += per_buffer) {
        ferry_array some =
            fy_array_slice(&view, FY_AXIS_IMAGE, first, fy_min(per_buffer, count - first));
        status = append_copy(set, &some);
    }
    if (status != FERRY_OK)
        keep_parts(&set->images, parts_before);
    return status;
}
