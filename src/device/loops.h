/* A copy between two arrays of any strides, as nested loops round a run of contiguous bytes. */
#ifndef FY_LOOPS_H
#define FY_LOOPS_H

#include <ferry/array.h>

/* The two arrays, either of which may be the source. */
enum {
    FY_LEADING,
    FY_TRAILING,
    FY_SIDES
};

typedef struct fy_loop {
    int64_t count;
    int64_t strides[FY_SIDES];
} fy_loop;

typedef struct fy_loops {
    int depth;
    fy_loop levels[FERRY_MAX_RANK + 1]; /* innermost first; levels[0] is the run, byte by byte */
    int64_t starts[FY_SIDES];           /* in bytes from each array's first element */
} fy_loops;

/* The fewest loops that visit `leading` in the order of its addresses. The views have one type and
 * one shape, and are not empty. */
fy_loops fy_loops_plan(const ferry_array *leading, const ferry_array *trailing);

int64_t fy_loops_bytes(const fy_loops *loops);

/* Whether the leading array has no gaps, so that each piece of it is one range of bytes. */
bool fy_loops_lead_densely(const fy_loops *loops);

/* The loops can be cut, in order, into pieces of at most `most_bytes`. */
int64_t fy_loops_count_pieces(const fy_loops *loops, int64_t most_bytes);
fy_loops fy_loops_piece(const fy_loops *loops, int64_t most_bytes, int64_t index);

/* Below this, waking threads takes as long as a copy, and its target stays in the cache. */
#define FY_LARGE_COPY_BYTES ((int64_t)1 << 20)

/* Does the copy in host memory, into the array on side `target`. `first` holds the addresses that
 * the starts count from. A large copy is shared among `threads`, and goes round the cache. */
void fy_loops_stream(const fy_loops *loops, char *const first[FY_SIDES], int target, int threads);

#endif
