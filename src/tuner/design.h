/* The two filters of a channel: the weights of its band, and its resampler. */
#ifndef FY_TUNER_DESIGN_H
#define FY_TUNER_DESIGN_H

#include "tuner/grid.h"

/* It depends on a channel's bandwidth and rate, and not on its offset. */
typedef struct fy_tuner_design {
    /* The weights are 1 up to `flat` bins from the centre, and 0 from `edge` on. */
    double flat;
    double edge;
    double beta;   /* the shape between them */
    int64_t reach; /* these five are as in fy_tuner_path */
    int64_t points;
    int64_t taps;
    int64_t phases;
    bool blends;
    double cutoff; /* the resampler's, in cycles a sample of the band */
} fy_tuner_design;

/* Checks a channel, writes out its default rate, and designs for it. */
ferry_status fy_tuner_design_for(const fy_tuner_grid *grid, ferry_tuner_channel *channel,
                                 fy_tuner_design *design);

/* These two write each value `copies` times, side by side. */

/* 2 * reach weights, for a centre that lies `residue` bins above the middle one. They include the
 * transforms' scale. */
void fy_tuner_design_weights(const fy_tuner_grid *grid, const fy_tuner_design *design,
                             double residue, int64_t copies, float *weights);

/* phases + 1 rows of taps. */
void fy_tuner_design_filter(const fy_tuner_grid *grid, const fy_tuner_design *design,
                            int64_t copies, float *rows);

/* In samples of the input: the channel's delay, and how long a sample goes on reaching outputs. */
double fy_tuner_design_delay(const fy_tuner_grid *grid, const fy_tuner_design *design);
int64_t fy_tuner_design_tail(const fy_tuner_grid *grid, const fy_tuner_design *design);

#endif
