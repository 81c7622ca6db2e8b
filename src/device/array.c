#include "device/array.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/checked.h"
#include "base/status.h"
#include "device/buffer.h"
#include "device/device.h"

static const struct type_traits {
    const char *name;
    int bytes;
    int alignment;
} types[] = {
    {"unknown", 0, 0},
    [FERRY_UINT8] = {"uint8", 1, 1},
    [FERRY_UINT16] = {"uint16", 2, 2},
    [FERRY_UINT32] = {"uint32", 4, 4},
    [FERRY_UINT64] = {"uint64", 8, 8},
    [FERRY_INT8] = {"int8", 1, 1},
    [FERRY_INT16] = {"int16", 2, 2},
    [FERRY_INT32] = {"int32", 4, 4},
    [FERRY_INT64] = {"int64", 8, 8},
    [FERRY_FLOAT32] = {"float32", 4, 4},
    [FERRY_FLOAT64] = {"float64", 8, 8},
    [FERRY_CF32] = {"cf32", 8, 4},
    [FERRY_CI16] = {"ci16", 4, 2},
    [FERRY_CI8] = {"ci8", 2, 1},
    [FERRY_CU8] = {"cu8", 2, 1},
};

static const struct type_traits *traits_of(ferry_type type)
{
    return &types[(unsigned)type < FY_COUNT(types) ? type : 0];
}

int64_t ferry_type_bytes(ferry_type type)
{
    return traits_of(type)->bytes;
}

const char *ferry_type_name(ferry_type type)
{
    return traits_of(type)->name;
}

ferry_status fy_array_writable(const ferry_array *view, const char *name,
                               const ferry_device *device)
{
    for (int axis = 0; axis < view->rank && fy_array_count(view) > 0; axis++)
        FY_REQUIRE(view->strides[axis] != 0 || view->shape[axis] == 1,
                   "%s has a stride of 0, which would put many results in one place", name);
    return fy_array_reachable(view, name, device);
}

ferry_array fy_array_packed(void *data, ferry_type type, int rank, const int64_t *shape)
{
    ferry_array view = {.data = data, .type = type, .rank = rank, .literal_strides = true};
    int64_t stride = ferry_type_bytes(type);
    for (int axis = rank - 1; axis >= 0; axis--) {
        view.shape[axis] = shape[axis];
        view.strides[axis] = stride;
        stride = fy_size_mul(stride, fy_max(shape[axis], 1));
    }
    return view;
}

int64_t fy_array_count(const ferry_array *view)
{
    int64_t count = 1;
    for (int axis = 0; axis < view->rank; axis++)
        count = fy_size_mul(count, view->shape[axis]);
    return count;
}

bool fy_array_is_packed(const ferry_array *view)
{
    ferry_array packed = fy_array_packed(NULL, view->type, view->rank, view->shape);
    for (int axis = 0; axis < view->rank; axis++)
        if (view->shape[axis] > 1 && view->strides[axis] != packed.strides[axis])
            return fy_array_count(view) == 0;
    return true;
}

fy_span fy_array_span(const ferry_array *view)
{
    if (fy_array_count(view) == 0)
        return (fy_span){0};
    int64_t behind = 0;
    int64_t bytes = ferry_type_bytes(view->type);
    for (int axis = 0; axis < view->rank; axis++) {
        int64_t stride = fy_max(view->strides[axis], -INT64_MAX);
        int64_t reach = fy_size_mul(imaxabs(stride), view->shape[axis] - 1);
        bytes = fy_size_add(bytes, reach);
        if (stride < 0)
            behind = fy_size_add(behind, reach);
    }
    return (fy_span){.start = -behind, .bytes = bytes};
}

ferry_array fy_array_slice(const ferry_array *view, int axis, int64_t first, int64_t count)
{
    ferry_array slice = *view;
    slice.shape[axis] = count;
    if (slice.buffer)
        slice.offset += first * view->strides[axis];
    else if (slice.data)
        slice.data = (char *)slice.data + first * view->strides[axis];
    return slice;
}

static ferry_status check_shape(const ferry_array *array, const char *name)
{
    FY_REQUIRE(array, "%s is NULL", name);
    FY_REQUIRE(ferry_type_bytes(array->type) > 0, "%s: %d is not a ferry_type", name,
               (int)array->type);
    FY_REQUIRE(array->rank >= 0 && array->rank <= FERRY_MAX_RANK,
               "%s: rank is %d; it must be from 0 to %d", name, array->rank, FERRY_MAX_RANK);
    for (int axis = 0; axis < array->rank; axis++)
        FY_REQUIRE(array->shape[axis] >= 0, "%s: axis %d has the length %" PRId64, name, axis,
                   array->shape[axis]);
    return FERRY_OK;
}

int64_t fy_array_start_alignment(const ferry_array *view)
{
    uint64_t bits =
        view->buffer ? (uint64_t)(view->offset | view->buffer->alignment) : (uintptr_t)view->data;
    bits |= FY_BUFFER_ALIGNMENT;
    return (int64_t)(bits & -bits);
}

static ferry_status check_alignment(const ferry_array *view, const char *name)
{
    uint64_t bits = (uint64_t)fy_array_start_alignment(view);
    for (int axis = 0; axis < view->rank; axis++)
        if (view->shape[axis] > 1)
            bits |= (uint64_t)view->strides[axis];
    int alignment = traits_of(view->type)->alignment;
    FY_REQUIRE((bits & (alignment - 1)) == 0, "%s: %s elements must be aligned to %d bytes", name,
               ferry_type_name(view->type), alignment);
    return FERRY_OK;
}

static bool has_strides(const ferry_array *array)
{
    for (int axis = 0; axis < array->rank; axis++)
        if (array->strides[axis] != 0)
            return true;
    return array->literal_strides;
}

ferry_status fy_array_view(const ferry_array *array, const char *name, ferry_array *view)
{
    FY_TRY(check_shape(array, name));
    FY_REQUIRE(!array->data || !array->buffer, "%s has both data and a buffer", name);
    ferry_array plain = fy_array_packed(array->data, array->type, array->rank, array->shape);
    for (int axis = 0; axis < array->rank && has_strides(array); axis++)
        plain.strides[axis] = array->strides[axis];

    fy_span span = fy_array_span(&plain);
    if (span.bytes == INT64_MAX ||
        fy_size_mul(fy_array_count(&plain), ferry_type_bytes(plain.type)) == INT64_MAX)
        return FY_FAIL(FERRY_ERROR_LIMIT, "%s: its size in bytes does not fit 63 bits", name);

    ferry_buffer *buffer = array->buffer;
    if (buffer) {
        int64_t start = array->offset < 0 ? array->offset : array->offset + span.start;
        FY_TRY(fy_buffer_check(buffer, name, buffer->device, start, span.bytes));
        if (buffer->device->info.runs_kernels) {
            plain.buffer = buffer;
            plain.offset = array->offset;
        } else if (buffer->native) {
            plain.data = (char *)buffer->native + array->offset;
        }
    } else {
        FY_REQUIRE(array->data || span.bytes == 0, "%s has neither data nor a buffer", name);
        FY_REQUIRE(array->offset == 0, "%s has an offset but no buffer; add it to data", name);
    }
    if (span.bytes > 0)
        FY_TRY(check_alignment(&plain, name));
    *view = plain;
    return FERRY_OK;
}

ferry_status fy_array_reachable(const ferry_array *view, const char *name,
                                const ferry_device *device)
{
    return view->buffer ? fy_buffer_check(view->buffer, name, device, 0, 0) : FERRY_OK;
}

void fy_array_insert_axis(ferry_array *view, int axis)
{
    for (int later = view->rank; later > axis; later--) {
        view->shape[later] = view->shape[later - 1];
        view->strides[later] = view->strides[later - 1];
    }
    view->shape[axis] = 1;
    view->strides[axis] = ferry_type_bytes(view->type);
    view->rank++;
}

int fy_array_outermost_axis(const ferry_array *view)
{
    int outermost = 0;
    for (int axis = 1; axis < view->rank; axis++)
        if (view->shape[outermost] <= 1 ||
            (view->shape[axis] > 1 &&
             imaxabs(view->strides[axis]) > imaxabs(view->strides[outermost])))
            outermost = axis;
    return outermost;
}

void fy_array_halve(const ferry_array *view, int axis, ferry_array halves[2])
{
    int64_t middle = view->shape[axis] / 2;
    halves[0] = fy_array_slice(view, axis, 0, middle);
    halves[1] = fy_array_slice(view, axis, middle, view->shape[axis] - middle);
}

/* An axis that repeats one element, or that has only one, goes outside the others. */
static bool lies_inside(const ferry_array *view, int axis, int other)
{
    int64_t steps[2];
    for (int which = 0; which < 2; which++) {
        int each = which ? other : axis;
        bool moves = view->shape[each] > 1 && view->strides[each] != 0;
        steps[which] = moves ? imaxabs(view->strides[each]) : INT64_MAX;
    }
    return steps[0] < steps[1] || (steps[0] == steps[1] && axis > other);
}

ferry_array fy_array_dense_like(const ferry_array *view)
{
    ferry_array dense = fy_array_packed(NULL, view->type, view->rank, view->shape);
    for (int axis = 0; axis < view->rank && !fy_array_is_packed(view); axis++) {
        int64_t stride = ferry_type_bytes(view->type);
        for (int other = 0; other < view->rank; other++)
            if (lies_inside(view, other, axis))
                stride *= view->shape[other];
        dense.strides[axis] = view->strides[axis] < 0 ? -stride : stride;
    }
    return dense;
}
