/* Checking and walking the arrays that callers pass. */
#ifndef FY_ARRAY_H
#define FY_ARRAY_H

#include <ferry/array.h>

/* Checks a caller's array (type, rank, shape, sizes that do not overflow, alignment of its
 * elements, and that it stays inside its buffer) and fills `view` with a plain form of it: the
 * strides are written out, and memory on "cpu" is addressed by `data`. So view->buffer is set
 * only if the elements are on a GPU. Messages call the array `name`. */
ferry_status fy_array_view(const ferry_array *array, const char *name, ferry_array *view);

/* The rest take such views. */

/* Fails unless the elements are in host memory or on `device`. */
ferry_status fy_array_reachable(const ferry_array *view, const char *name,
                                const ferry_device *device);

/* Likewise for results, which must also each have a place of their own. */
ferry_status fy_array_writable(const ferry_array *view, const char *name,
                               const ferry_device *device);

ferry_array fy_array_packed(void *data, ferry_type type, int rank, const int64_t *shape);
int64_t fy_array_count(const ferry_array *view);
bool fy_array_is_packed(const ferry_array *view);

/* The bytes that the elements lie in: `bytes` of them, from `start` (0 or less) past the first. */
typedef struct fy_span {
    int64_t start;
    int64_t bytes;
} fy_span;
fy_span fy_array_span(const ferry_array *view);

/* `count` positions along `axis`, from `first`. */
ferry_array fy_array_slice(const ferry_array *view, int axis, int64_t first, int64_t count);

/* Gives `view` a new axis of length 1. */
void fy_array_insert_axis(ferry_array *view, int axis);

/* Copies between host views of one type and shape. */
void fy_array_repack(const ferry_array *source, const ferry_array *target);

#endif
