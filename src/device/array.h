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

/* The axis with the longest stride among those longer than 1, of which there must be one. */
int fy_array_outermost_axis(const ferry_array *view);
void fy_array_halve(const ferry_array *view, int axis, ferry_array halves[2]);

/* A view of no memory yet, whose axes lie in the same order and run the same way, with no gaps. */
ferry_array fy_array_dense_like(const ferry_array *view);

/* A view's elements are aligned to their type (a complex one, to its parts), and no more is
 * certain: another library's array may start anywhere. On a card, a wider load from such an address
 * ends the context for the whole process. So before it uses one, an engine asks for this: the
 * largest power of two, up to FY_BUFFER_ALIGNMENT, that divides both the buffer's true address and
 * the offset. */
int64_t fy_array_start_alignment(const ferry_array *view);

/* Copies between host views of one type and shape. The second is for staging: it shares a large
 * copy among `threads`, and leaves it out of the cache. */
void fy_array_repack(const ferry_array *source, const ferry_array *target);
void fy_array_repack_on(int threads, const ferry_array *source, const ferry_array *target);

#endif
