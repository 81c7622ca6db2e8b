#include "tiles/gpu/specialise.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

/* With this many terms, one call wins back the compilation. */
#define REPAYING_TERMS 0x1p43

/* A program that keeps to a few shapes gets their kernels at once. One that goes through many would
 * spend its time compiling, so a later shape has to come back first. */
#define FIRST_SHAPES 8
#define LATER_CALLS 2

/* A shape's hash, with its calls in the low bits. Losing an entry only delays a compilation. */
#define CALL_BITS 3
static _Atomic uint64_t shapes[256];
static atomic_int shape_count;

bool fy_tiles_gpu_always_specialises(void)
{
    const char *setting = getenv("FERRY_SPECIALIZE");
    return setting && strcmp(setting, "1") == 0;
}

static uint64_t hash_of(const fy_query *query, const int64_t size[2])
{
    const int64_t facts[] = {query->metric, query->pixel_type, query->masked, query->height,
                             query->width,  query->channels,   size[0],       size[1]};
    uint64_t hash = 0;
    for (int64_t fact = 0; fact < FY_COUNT(facts); fact++)
        hash = (hash ^ (uint64_t)facts[fact] ^ hash >> 29) * 0x9e3779b97f4a7c15U;
    return hash >> CALL_BITS << CALL_BITS;
}

static bool has_earned_kernel(uint64_t hash)
{
    _Atomic uint64_t *entry = &shapes[hash >> 56];
    uint64_t calls = atomic_load(entry) ^ hash;
    if (calls >> CALL_BITS == 0)
        calls += calls < LATER_CALLS;
    else if (atomic_load(&shape_count) < FIRST_SHAPES)
        calls = atomic_fetch_add(&shape_count, 1) < FIRST_SHAPES ? LATER_CALLS : 1;
    else
        calls = 1;
    atomic_store(entry, hash | calls);
    return calls == LATER_CALLS;
}

bool fy_tiles_gpu_should_specialise(const ferry_device_info *info, const fy_query *query,
                                    const int64_t size[2], double terms)
{
    if (fy_tiles_gpu_always_specialises())
        return true;
    if (!info->is_gpu || terms < FY_GPU_SPECIAL_TERMS)
        return false;
    return terms >= REPAYING_TERMS || has_earned_kernel(hash_of(query, size));
}
