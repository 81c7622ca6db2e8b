/* Scores in float32 arithmetic: sad and ssd, with or without a mask, and those other metrics that
 * keep their accuracy in it. A normed metric comes here only without a mask. */
#define FY_REAL_BITS 32
#include "tiles/cpu/window_scores.h"

void fy_tiles_score_floats(const fy_batch_work *work)
{
    const float *taps = work->plan->floats;
    int64_t terms = work->plan->query->terms;
    score_batch(work, taps, taps + terms, taps + 2 * terms);
}
