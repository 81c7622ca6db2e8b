#include "tiles/gpu/layout.h"

#include <string.h>

#include "device/array.h"

tiles_array fy_tiles_gpu_describe(const ferry_array *view)
{
    int64_t bytes = ferry_type_bytes(view->type);
    tiles_array array = {.offset = view->offset / bytes, .dense = fy_array_is_packed(view)};
    for (int axis = 0; axis < view->rank; axis++)
        array.strides[axis] = view->strides[axis] / bytes;
    for (int axis = 0; axis < fy_min(view->rank, 3); axis++)
        array.size[axis] = (u32)view->shape[axis];
    return array;
}

/* A float's key is the middle of the range of keys, plus or minus the bits of its magnitude. */
static uint64_t middle_key(const fy_query *query)
{
    return (uint64_t)1 << (8 * ferry_type_bytes(query->score_type) - 1);
}

uint64_t fy_tiles_gpu_cost_key(const fy_query *query, double cost)
{
    if (fy_query_is_exact(query))
        return cost < 0x1p63 ? (uint64_t)fmax(0, cost * (1 + 0x1p-52)) : UINT64_MAX;
    double magnitude = fabs(cost);
    uint64_t bits;
    memcpy(&bits, &magnitude, sizeof bits);
    if (query->score_type == FERRY_FLOAT32) {
        float nearest = (float)cost;
        float within = fabsf(nearest > cost ? nextafterf(nearest, -INFINITY) : nearest);
        uint32_t narrow;
        memcpy(&narrow, &within, sizeof narrow);
        bits = narrow;
    }
    return cost < 0 ? middle_key(query) - bits : middle_key(query) + bits;
}

double fy_tiles_gpu_key_cost(const fy_query *query, uint64_t key)
{
    if (key == TILES_NO_KEY)
        return NAN;
    if (fy_query_is_exact(query))
        return (double)key;
    bool negative = key < middle_key(query);
    uint64_t bits = negative ? middle_key(query) - key : key - middle_key(query);
    double magnitude;
    memcpy(&magnitude, &bits, sizeof magnitude);
    if (query->score_type == FERRY_FLOAT32) {
        float narrow;
        memcpy(&narrow, &(uint32_t){(uint32_t)bits}, sizeof narrow);
        magnitude = narrow;
    }
    return negative ? -magnitude : magnitude;
}
