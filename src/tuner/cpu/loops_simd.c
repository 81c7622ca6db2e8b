#include "tuner/cpu/loops.h"

#include "base/checked.h"
#include "fft/cpu/complex.h"
#include "tuner/engine.h"

#define LANES FY_COMPLEX_LANES

/* ---- Cutting out a band ---- */

FY_INLINE fy_f32v reversed_conjugates(fy_f32v x)
{
    fy_f64v reversed;
    FY_UNROLL
    for (int lane = 0; lane < LANES; lane++)
        reversed[lane] = ((fy_f64v)x)[LANES - 1 - lane];
    return (fy_f32v)reversed * fy_complex_splat((const float[]){1, -1});
}

FY_INLINE fy_f32v load_bins(fy_tuner_spectrum spectrum, uint32_t bin, bool real)
{
    fy_f32v z = fy_load(spectrum.bins + 2 * (size_t)(bin & spectrum.mask));
    if (!real)
        return z;
    size_t mirror = (1 - LANES - bin) & spectrum.mask;
    fy_f32v y = reversed_conjugates(fy_load(spectrum.bins + 2 * mirror));
    fy_f32v twiddle = fy_load(spectrum.twiddles + 2 * (size_t)(bin & (2 * spectrum.mask + 1)));
    return y + fy_complex_multiply(z - y, twiddle);
}

/* The bins above the centre go to the row's start, and those below it to its end. */
FY_INLINE void gather_from(fy_tuner_spectrum spectrum, const fy_tuner_path *path,
                           const float *tables, float *row, bool real)
{
    int64_t points = path->points;
    int64_t reach = path->reach;
    uint32_t bin = path->bin;
    const float *weights = tables + path->weights + 2 * reach;
    for (int64_t above = 0; above < points; above += LANES) {
        int64_t below = above - points;
        fy_f32v sum = {0};
        if (above < reach)
            sum = load_bins(spectrum, bin + (uint32_t)above, real) * fy_load(weights + 2 * above);
        if (below >= -reach)
            sum = fy_fma(load_bins(spectrum, bin + (uint32_t)below, real),
                         fy_load(weights + 2 * below), sum);
        fy_store(row + 2 * above, sum);
    }
}

static void gather(const fy_tuner_spectrum *spectrum, const fy_tuner_path *path,
                   const float *tables, float *row)
{
    if (spectrum->twiddles)
        gather_from(*spectrum, path, tables, row, true);
    else
        gather_from(*spectrum, path, tables, row, false);
}

/* ---- Mixing ---- */

static void mix(const fy_tuner_path *path, int64_t block, const float *row, const float *ramp,
                float *rings)
{
    float phasor[2];
    fy_tuner_phasor((uint64_t)block * path->block_turn, &phasor[0], &phasor[1]);
    fy_f32v block_phasor = fy_complex_splat(phasor);

    int64_t hop = fy_tuner_hop(path->points);
    int64_t mask = path->ring_mask;
    int64_t taps = path->taps;
    const float *good = row + 2 * (fy_tuner_overlap(path->points) / 2);
    float *ring = rings + 2 * path->ring;
    for (int64_t i = 0; i < hop; i += LANES) {
        fy_f32v oscillator = fy_complex_multiply(fy_load(ramp + 2 * i), block_phasor);
        fy_f32v mixed = fy_complex_multiply(fy_load(good + 2 * i), oscillator);
        int64_t place = (block * hop + i) & mask;
        fy_store(ring + 2 * place, mixed);
        if (place < taps)
            fy_store(ring + 2 * (place + mask + 1), mixed);
    }
}

/* ---- Resampling ---- */

/* The products of `count` samples with a row of taps, or with a blend of it and the next row. Each
 * lane holds a part of the sum. */
FY_INLINE fy_f32v products(const float *samples, const float *row, int64_t count, int64_t taps,
                           bool blends, float blend)
{
    fy_f32v sum = {0};
    fy_f32v next_sum = {0};
    for (int64_t i = 0; i < 2 * count; i += FY_LANES) {
        fy_f32v x = fy_load(samples + i);
        sum = fy_fma(x, fy_load(row + i), sum);
        if (blends)
            next_sum = fy_fma(x, fy_load(row + 2 * taps + i), next_sum);
    }
    return blends ? fy_fma(next_sum - sum, fy_splat(blend), sum) : sum;
}

static fy_f32v long_products(const float *samples, const float *row, int64_t taps, float blend)
{
    fy_f32v sum = {0};
    for (int64_t i = 0; i < taps; i += FY_TUNER_SEGMENT_TAPS) {
        int64_t count = fy_min(FY_TUNER_SEGMENT_TAPS, taps - i);
        sum += products(samples + 2 * i, row + 2 * i, count, taps, true, blend);
    }
    return sum;
}

/* Each output is one vector of partial sums. A square of those is transposed, and then adds up to a
 * vector of outputs. */
FY_INLINE void resample_with(const fy_tuner_path *shared, fy_tuner_span span, const float *tables,
                             const float *rings, int64_t count, float *target, int64_t taps,
                             bool blends)
{
    fy_tuner_path path = *shared;
    const float *filter = tables + path.filter;
    const float *ring = rings + 2 * path.ring;
    for (int64_t done = 0; done < count; done += LANES) {
        fy_f32v sums[LANES];
        FY_UNROLL
        for (int lane = 0; lane < LANES; lane++) {
            uint64_t phase = (span.fraction >> 32) * path.phases;
            const float *samples = ring + 2 * (size_t)(span.oldest & path.ring_mask);
            const float *row = filter + 2 * taps * (int64_t)(phase >> 32);
            float blend = blends ? (float)(uint32_t)phase * 0x1p-32F : 0;
            sums[lane] = taps > FY_TUNER_SEGMENT_TAPS
                             ? long_products(samples, row, taps, blend)
                             : products(samples, row, taps, taps, blends, blend);
            span.fraction += path.step_fraction;
            span.oldest += path.step + (span.fraction < path.step_fraction);
        }
        fy_complex_transpose(sums);
        FY_UNROLL
        for (int lane = 1; lane < LANES; lane++)
            sums[0] += sums[lane];
        fy_store(target + 2 * done, sums[0]);
    }
}

static void resample(const fy_tuner_path *path, fy_tuner_span span, const float *tables,
                     const float *rings, int64_t count, float *target)
{
    if (path->blends)
        resample_with(path, span, tables, rings, count, target, path->taps, true);
    else
        resample_with(path, span, tables, rings, count, target, path->taps, false);
}

const struct fy_tuner_loops FY_ISA_NAME(fy_tuner_loops) = {
    .gather = gather,
    .mix = mix,
    .resample = resample,
};
