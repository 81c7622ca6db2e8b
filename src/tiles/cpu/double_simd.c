/* Scores in float64 arithmetic, which serves every metric, mask and type of pixel. */
#define FY_REAL_BITS 64
#include "tiles/cpu/window_scores.h"

void fy_tiles_score_doubles(const fy_batch_work *work)
{
    const fy_query *query = work->plan->query;
    score_batch(work, query->values, query->weights, query->pixels);
}
