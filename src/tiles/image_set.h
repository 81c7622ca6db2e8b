/* An image set, as the rest of the tile search sees it. */
#ifndef FY_TILES_IMAGE_SET_H
#define FY_TILES_IMAGE_SET_H

#include <ferry/plan.h>

/* The axes of every image array inside the library. */
enum {
    FY_AXIS_IMAGE,
    FY_AXIS_Y,
    FY_AXIS_X,
    FY_AXIS_CHANNEL,
};

/* Consecutive images that lie in one array. */
typedef struct fy_image_part {
    ferry_array view;   /* [N, H, W, C], as fy_array_view gives it */
    int64_t first;      /* the number of its first image */
    ferry_buffer *held; /* the reference that keeps the pixels alive, if they are in a buffer */
} fy_image_part;

typedef struct fy_image_list {
    fy_image_part *parts;
    int64_t part_count;
    int64_t image_count;
} fy_image_list;

struct ferry_image_set {
    ferry_device *device;
    ferry_choice choice;
    fy_image_list images;
    int64_t part_capacity;
    struct fy_tiles_engine *engine;
};

const fy_image_part *fy_tiles_image_list_find(const fy_image_list *list, int64_t image);

/* Whether some image has room for a window of this size. */
bool fy_tiles_image_list_fits(const fy_image_list *images, int64_t height, int64_t width);

/* Views an [H, W], [H, W, C] or [N, H, W, C] array as [N, H, W, C]. */
ferry_status fy_tiles_images_view(const ferry_array *array, const char *name, ferry_array *view);

/* The part of that which checks the type and the sides of an [N, H, W, C] view. */
ferry_status fy_tiles_images_check(const ferry_array *view, const char *name);

/* An array of the shape of `images` with no gaps and no memory yet. It is planar if they are, and
 * otherwise interleaved, so that a copy runs along memory on both sides. */
ferry_array fy_tiles_images_packed_like(const ferry_array *images);

#endif
