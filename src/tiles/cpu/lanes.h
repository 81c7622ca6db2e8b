/* What the vector files of the tile search share. */
#ifndef FY_TILES_CPU_LANES_H
#define FY_TILES_CPU_LANES_H

#include "tiles/cpu/batch.h"
#include "tiles/cpu/vectors.h"

#define fy_tiles_gather_words FY_ISA_NAME(fy_tiles_gather_words)
#define fy_tiles_gather_bytes FY_ISA_NAME(fy_tiles_gather_bytes)
#define fy_tiles_gather_floats FY_ISA_NAME(fy_tiles_gather_floats)
#define fy_tiles_gather_doubles FY_ISA_NAME(fy_tiles_gather_doubles)
#define fy_tiles_multiply FY_ISA_NAME(fy_tiles_multiply)
#define fy_tiles_score_products FY_ISA_NAME(fy_tiles_score_products)
#define fy_tiles_score_bytes FY_ISA_NAME(fy_tiles_score_bytes)
#define fy_tiles_score_floats FY_ISA_NAME(fy_tiles_score_floats)
#define fy_tiles_score_doubles FY_ISA_NAME(fy_tiles_score_doubles)
#define fy_tiles_scatter FY_ISA_NAME(fy_tiles_scatter)
#define fy_tiles_lowest_costs FY_ISA_NAME(fy_tiles_lowest_costs)
#define fy_tiles_screen FY_ISA_NAME(fy_tiles_screen)
#define fy_tiles_screen_bytes FY_ISA_NAME(fy_tiles_screen_bytes)
#define fy_tiles_lookahead_begin FY_ISA_NAME(fy_tiles_lookahead_begin)
#define fy_tiles_lookahead_step FY_ISA_NAME(fy_tiles_lookahead_step)
#define fy_tiles_narrow FY_ISA_NAME(fy_tiles_narrow)

/* Each gathers the batch's pixels, if the work is fresh, and returns them: as they are; as a byte
 * from each tile in turn; or converted. Doubles are of the first half of the lanes. */
const fy_u32v *fy_tiles_gather_words(const fy_batch_work *work);
const uint8_t *fy_tiles_gather_bytes(const fy_batch_work *work);
const fy_f32v *fy_tiles_gather_floats(const fy_batch_work *work);
const fy_f64v *fy_tiles_gather_doubles(const fy_batch_work *work);

void fy_tiles_multiply(const fy_batch_work *work, const fy_cpu_query *const *plans, int count,
                       double (*bounds)[FY_MAX_LANES]);
void fy_tiles_score_products(const fy_batch_work *work);
void fy_tiles_score_bytes(const fy_batch_work *work);
void fy_tiles_score_floats(const fy_batch_work *work);
void fy_tiles_score_doubles(const fy_batch_work *work);
void fy_tiles_scatter(const fy_batch_work *work);
void fy_tiles_lowest_costs(const fy_batch_work *work, double *costs);
uint32_t fy_tiles_screen(const fy_batch_work *work, const double *cutoffs);
uint32_t fy_tiles_screen_bytes(const fy_batch_work *work, const double *cutoffs);

/* Converts `count` scores to `type`. */
void fy_tiles_narrow(const double *scores, int64_t count, ferry_type type, void *target);

/* Walks the lines of a tile. */
typedef struct fy_line_cursor {
    int64_t offset; /* in bytes, from the tile's first pixel */
    int64_t index[3];
} fy_line_cursor;

/* Walks the cache lines of some tiles, or of their places in the map. */
typedef struct fy_fetcher {
    const char *starts[FY_LANES];
    const fy_tile_shape *shape;
    fy_line_cursor line;
    int64_t byte;
    int64_t lines_left;
    int64_t pace; /* cache lines of each tile in one step */
} fy_fetcher;

/* Fetches the next batch's pixels and this batch's part of the map into the cache, a little at a
 * time, so that the wait for memory overlaps the arithmetic. */
typedef struct fy_lookahead {
    fy_fetcher pixels;
    fy_fetcher scores;
    fy_tile_shape map_shape;
} fy_lookahead;

/* Everything will have been fetched after `steps` steps. */
void fy_tiles_lookahead_begin(fy_lookahead *ahead, const fy_batch_work *work, int64_t steps);
void fy_tiles_lookahead_step(fy_lookahead *ahead);

#endif
