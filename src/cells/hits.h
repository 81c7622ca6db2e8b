/* The result of a batch, with the memory that the next one uses again. */
#ifndef FY_CELLS_HITS_H
#define FY_CELLS_HITS_H

#include <ferry/cells.h>

#include "base/memory.h"

struct ferry_hits {
    int64_t queries;
    int64_t total;
    fy_scratch offsets; /* int64 */
    fy_scratch ids;     /* int32 */
    bool resident;      /* then they are in these instead: */
    ferry_buffer *offset_buffer;
    ferry_buffer *id_buffer;
    struct fy_find_scratch *scratch; /* the CPU's; made on first use */
    void (*free_scratch)(struct fy_find_scratch *scratch);
};

void fy_cells_hits_clear(ferry_hits *hits);

/* On "cpu", being resident is only a matter of addressing the same memory through buffers. The
 * ids get room for at least `capacity`. */
ferry_status fy_cells_hits_wrap(ferry_hits *hits, ferry_device *device, int64_t capacity);

/* Makes room on the host for the offsets of this many queries. */
ferry_status fy_cells_hits_reserve(ferry_hits *hits, int64_t queries);

#endif
