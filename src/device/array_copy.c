/* Copying between arrays of any strides, on the host or resident. */
#include <inttypes.h>
#include <string.h>

#include "base/checked.h"
#include "base/memory.h"
#include "device/array.h"
#include "device/buffer.h"
#include "device/device.h"
#include "device/queue.h"

/* The most of a resident array that is brought to the host at once. */
enum {
    PIECE_BYTES = 16 << 20
};

/* A copy as nested loops round one run of bytes that is contiguous on both sides. */
typedef struct loop_nest {
    int depth;
    struct level {
        int64_t count;
        int64_t source_stride;
        int64_t target_stride;
    } levels[FERRY_MAX_RANK]; /* innermost first */
    int64_t run_bytes;
} loop_nest;

/* Orders the axes by the target's strides, and merges neighbours that form one longer axis. */
static loop_nest plan_loops(const ferry_array *source, const ferry_array *target)
{
    struct level sorted[FERRY_MAX_RANK];
    int count = 0;
    for (int axis = 0; axis < source->rank; axis++) {
        if (source->shape[axis] == 1)
            continue;
        struct level level = {source->shape[axis], source->strides[axis], target->strides[axis]};
        int at = count++;
        for (; at > 0 && imaxabs(sorted[at - 1].target_stride) > imaxabs(level.target_stride); at--)
            sorted[at] = sorted[at - 1];
        sorted[at] = level;
    }

    loop_nest nest = {.run_bytes = ferry_type_bytes(source->type)};
    for (int i = 0; i < count; i++) {
        struct level level = sorted[i];
        struct level *inner = nest.depth > 0 ? &nest.levels[nest.depth - 1] : NULL;
        if (!inner && level.source_stride == nest.run_bytes &&
            level.target_stride == nest.run_bytes)
            nest.run_bytes *= level.count;
        else if (inner && level.source_stride == inner->source_stride * inner->count &&
                 level.target_stride == inner->target_stride * inner->count)
            inner->count *= level.count;
        else
            nest.levels[nest.depth++] = level;
    }
    /* A loop over three colour channels is all overhead: put the longer one inside it. */
    if (nest.depth >= 2 && nest.levels[0].count <= 4 && nest.levels[1].count > 4) {
        struct level shorter = nest.levels[0];
        nest.levels[0] = nest.levels[1];
        nest.levels[1] = shorter;
    }
    return nest;
}

static inline __attribute__((always_inline)) void copy_runs(struct level level, const char *source,
                                                            char *target, int64_t bytes)
{
    for (int64_t i = 0; i < level.count; i++)
        memcpy(target + i * level.target_stride, source + i * level.source_stride, bytes);
}

static void run_loops(const loop_nest *nest, int depth, const char *source, char *target)
{
    struct level level = depth > 0 ? nest->levels[depth - 1] : (struct level){.count = 1};
    if (depth > 1) {
        for (int64_t i = 0; i < level.count; i++)
            run_loops(nest, depth - 1, source + i * level.source_stride,
                      target + i * level.target_stride);
        return;
    }
    switch (nest->run_bytes) { /* a memcpy of constant size is one move */
    case 1:
        copy_runs(level, source, target, 1);
        break;
    case 2:
        copy_runs(level, source, target, 2);
        break;
    case 4:
        copy_runs(level, source, target, 4);
        break;
    case 8:
        copy_runs(level, source, target, 8);
        break;
    default:
        copy_runs(level, source, target, nest->run_bytes);
    }
}

void fy_array_repack(const ferry_array *source, const ferry_array *target)
{
    if (fy_array_count(source) == 0)
        return;
    loop_nest nest = plan_loops(source, target);
    run_loops(&nest, nest.depth, source->data, target->data);
}

static ferry_status copy_on_device(const ferry_array *source, const ferry_array *target,
                                   int64_t bytes)
{
    ferry_queue *queue;
    FY_TRY(fy_queue_borrow(target->buffer->device, &queue));
    ferry_status status = ferry_queue_copy(queue, target->buffer, target->offset, source->buffer,
                                           source->offset, bytes);
    return fy_queue_return(queue, status == FERRY_OK ? ferry_queue_finish(queue) : status);
}

/* Gives a host view like `view`. For a resident array that is new memory, `*mirror`, which stands
 * for its whole span and is read from the device if `fetch` is set. */
static ferry_status mirror_on_host(const ferry_array *view, bool fetch, char **mirror,
                                   ferry_array *host)
{
    *host = *view;
    if (!view->buffer)
        return FERRY_OK;
    fy_span span = fy_array_span(view);
    *mirror = fy_alloc(span.bytes, 1);
    if (!*mirror)
        return FERRY_ERROR_MEMORY;
    host->data = *mirror - span.start;
    if (!fetch)
        return FERRY_OK;
    return ferry_buffer_read(view->buffer, view->offset + span.start, *mirror, span.bytes);
}

static ferry_status copy_through_host(const ferry_array *source, const ferry_array *target)
{
    char *source_mirror = NULL;
    char *target_mirror = NULL;
    ferry_array from;
    ferry_array to;
    ferry_status status = mirror_on_host(source, true, &source_mirror, &from);
    /* What lies between a strided target's elements has to be written back as it was. */
    if (status == FERRY_OK)
        status = mirror_on_host(target, !fy_array_is_packed(target), &target_mirror, &to);
    if (status == FERRY_OK)
        fy_array_repack(&from, &to);
    if (status == FERRY_OK && target_mirror) {
        fy_span span = fy_array_span(target);
        status = ferry_buffer_write(target->buffer, target->offset + span.start, target_mirror,
                                    span.bytes);
    }
    fy_free(source_mirror);
    fy_free(target_mirror);
    return status;
}

/* The axis to halve so that a resident array's span shrinks, or -1 if it is small enough. */
static int axis_to_split(const ferry_array *view)
{
    if (!view->buffer || fy_array_span(view).bytes <= PIECE_BYTES)
        return -1;
    int widest = -1;
    for (int axis = 0; axis < view->rank; axis++)
        if (view->shape[axis] > 1 &&
            (widest < 0 || imaxabs(view->strides[axis]) > imaxabs(view->strides[widest])))
            widest = axis;
    return widest;
}

static ferry_status copy_views(const ferry_array *source, const ferry_array *target)
{
    if (fy_array_count(source) == 0)
        return FERRY_OK;
    loop_nest nest = plan_loops(source, target);
    if (nest.depth == 0 && source->buffer && !target->buffer)
        return ferry_buffer_read(source->buffer, source->offset, target->data, nest.run_bytes);
    if (nest.depth == 0 && target->buffer && !source->buffer)
        return ferry_buffer_write(target->buffer, target->offset, source->data, nest.run_bytes);
    if (nest.depth == 0 && source->buffer &&
        fy_device_same(source->buffer->device, target->buffer->device))
        return copy_on_device(source, target, nest.run_bytes);

    int axis = axis_to_split(target) >= 0 ? axis_to_split(target) : axis_to_split(source);
    if (axis < 0)
        return copy_through_host(source, target);
    int64_t ends[] = {0, source->shape[axis] / 2, source->shape[axis]};
    for (int half = 0; half < 2; half++) {
        ferry_array from = fy_array_slice(source, axis, ends[half], ends[half + 1] - ends[half]);
        ferry_array to = fy_array_slice(target, axis, ends[half], ends[half + 1] - ends[half]);
        FY_TRY(copy_views(&from, &to));
    }
    return FERRY_OK;
}

ferry_status ferry_array_copy(const ferry_array *source, const ferry_array *target)
{
    ferry_array from;
    ferry_array to;
    FY_TRY(fy_array_view(source, "source", &from));
    FY_TRY(fy_array_view(target, "target", &to));
    FY_REQUIRE(from.type == to.type, "source is %s, but target is %s", ferry_type_name(from.type),
               ferry_type_name(to.type));
    FY_REQUIRE(from.rank == to.rank && !memcmp(from.shape, to.shape, sizeof from.shape),
               "source and target differ in shape");
    return copy_views(&from, &to);
}

ferry_status ferry_array_upload(ferry_device *device, const ferry_array *source,
                                ferry_array *resident)
{
    FY_REQUIRE(resident, "resident is NULL");
    ferry_array from;
    FY_TRY(fy_array_view(source, "source", &from));
    ferry_array copy = fy_array_packed(NULL, from.type, from.rank, from.shape);
    FY_TRY(ferry_buffer_create(device, fy_array_span(&copy).bytes, &copy.buffer));
    ferry_status status = ferry_array_copy(&from, &copy);
    if (status == FERRY_OK)
        *resident = copy;
    else
        ferry_buffer_destroy(copy.buffer);
    return status;
}
