/* The tuner's vector loops. Weights and taps come twice each, once for I and once for Q. */
#ifndef FY_TUNER_CPU_LOOPS_H
#define FY_TUNER_CPU_LOOPS_H

#include "base/isa.h"
#include "tuner/records.h"

/* The complex numbers in the widest vector. */
#define FY_TUNER_MARGIN 8

/* A block's transform. Each table repeats its first FY_TUNER_MARGIN entries after its last. */
typedef struct fy_tuner_spectrum {
    const float *bins;
    uint32_t mask; /* their number, less one */
    /* NULL, unless the bins are those of real samples taken in pairs. Then it has twice as many
     * entries as they do; see fy_tuner_real_twiddle. */
    const float *twiddles;
} fy_tuner_spectrum;

struct fy_tuner_loops {
    /* Writes a path's weighted band, in the order of its inverse transform. */
    void (*gather)(const fy_tuner_spectrum *spectrum, const fy_tuner_path *path,
                   const float *tables, float *row);
    /* Puts the good part of a transformed band into the ring. `ramp` has the turn of each of those
     * samples within its block. */
    void (*mix)(const fy_tuner_path *path, int64_t block, const float *row, const float *ramp,
                float *rings);
    /* Writes `count` outputs, and may write over the rest of the last vector. */
    void (*resample)(const fy_tuner_path *path, fy_tuner_span span, const float *tables,
                     const float *rings, int64_t count, float *target);
};

FY_ISA_DECLARE(struct fy_tuner_loops, fy_tuner_loops);

#endif
