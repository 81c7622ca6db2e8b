/* When a kernel is compiled for one shape. That makes it up to twice as fast, with the same results
 * to the bit, but takes about a second. */
#ifndef FY_TILES_GPU_SPECIALISE_H
#define FY_TILES_GPU_SPECIALISE_H

#include "tiles/query.h"

/* A call with fewer terms than this never compiles for its shape. */
#define FY_GPU_SPECIAL_TERMS 0x1p30

/* Whether FERRY_SPECIALIZE=1 asks for every such kernel, on any device and at any size. */
bool fy_tiles_gpu_always_specialises(void);

/* For a call that has `terms` terms of queries like this one, in images of this height and width.
 */
bool fy_tiles_gpu_should_specialise(const ferry_device_info *info, const fy_query *query,
                                    const int64_t size[2], double terms);

#endif
