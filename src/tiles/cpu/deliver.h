/* Taking a batch's scores for one query to its map or its shortlist. */
#ifndef FY_TILES_CPU_DELIVER_H
#define FY_TILES_CPU_DELIVER_H

#include "tiles/cpu/batch.h"

typedef struct fy_delivery {
    const fy_tiles_batch_kernels *kernels;
    const fy_cpu_target *target;
    const fy_batch_work *work;
    fy_candidates *found; /* the thread's own, for scratch */
} fy_delivery;

/* Whether the vector code can write the target's map. */
bool fy_tiles_can_scatter(const fy_delivery *delivery);

/* Whether any lane may hold a match, given the least that its windows cost. */
bool fy_tiles_may_match(const fy_delivery *delivery, const double *bounds);

/* Rules out the tiles whose bits are set. */
ferry_status fy_tiles_pass_over(const fy_delivery *delivery, uint32_t lanes);

ferry_status fy_tiles_deliver(const fy_delivery *delivery);

#endif
