#include "tuner/cpu/loops.h"

#include "base/checked.h"
#include "fft/cpu/complex.h"
#include "tuner/engine.h"

#define LANES FY_COMPLEX_LANES

/* Outputs that are summed at once: enough to hide the latency of a sum, with a register for each
 * one's two pointers. */
#define TOGETHER (LANES < 4 ? LANES : 4)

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

/* What one output reads: its samples, a row of taps, and how far to blend that into the next. */
typedef struct reading {
    const float *samples;
    const float *row;
    float blend;
} reading;

/* The products of taps from `first` up to `end`. Each lane of a sum holds a part of it. */
FY_INLINE void sum_products(const reading *outputs, int64_t first, int64_t end, int64_t taps,
                            bool blends, fy_f32v *sums)
{
    fy_f32v next_sums[TOGETHER];
    FY_UNROLL
    for (int k = 0; k < TOGETHER; k++)
        sums[k] = next_sums[k] = (fy_f32v){0};
    for (int64_t i = 2 * first; i < 2 * end; i += FY_LANES) {
        FY_UNROLL
        for (int k = 0; k < TOGETHER; k++) {
            fy_f32v x = fy_load(outputs[k].samples + i);
            sums[k] = fy_fma(x, fy_load(outputs[k].row + i), sums[k]);
            if (blends)
                next_sums[k] = fy_fma(x, fy_load(outputs[k].row + i + 2 * taps), next_sums[k]);
        }
    }
    FY_UNROLL
    for (int k = 0; k < TOGETHER; k++) {
        if (blends)
            sums[k] = fy_fma(next_sums[k] - sums[k], fy_splat(outputs[k].blend), sums[k]);
    }
}

static void sum_segments(const reading *outputs, int64_t taps, fy_f32v *sums)
{
    memset(sums, 0, TOGETHER * sizeof *sums);
    for (int64_t first = 0; first < taps; first += FY_TUNER_SEGMENT_TAPS) {
        fy_f32v segment[TOGETHER];
        sum_products(outputs, first, fy_min(first + FY_TUNER_SEGMENT_TAPS, taps), taps, true,
                     segment);
        for (int k = 0; k < TOGETHER; k++)
            sums[k] += segment[k];
    }
}

/* Gives the span's first output, and moves it on to the next. */
FY_INLINE reading take_output(const fy_tuner_path *path, fy_tuner_span *span, const float *filter,
                              const float *ring, int64_t taps)
{
    uint64_t phase = (span->fraction >> 32) * path->phases;
    reading output = {
        .samples = ring + 2 * (size_t)(span->oldest & path->ring_mask),
        .row = filter + 2 * taps * (int64_t)(phase >> 32),
        .blend = (float)(uint32_t)phase * 0x1p-32F,
    };
    span->fraction += path->step_fraction;
    span->oldest += path->step + (span->fraction < path->step_fraction);
    return output;
}

/* Each output is one vector of partial sums. A square of those is transposed, and then adds up to a
 * vector of outputs. */
FY_INLINE void resample_with(const fy_tuner_path *shared, fy_tuner_span span, const float *tables,
                             const float *rings, int64_t count, float *target, int64_t taps,
                             bool blends, bool segmented)
{
    fy_tuner_path path = *shared;
    for (int64_t done = 0; done < count; done += LANES) {
        fy_f32v sums[LANES];
        FY_UNROLL
        for (int lane = 0; lane < LANES; lane += TOGETHER) {
            reading outputs[TOGETHER];
            FY_UNROLL
            for (int k = 0; k < TOGETHER; k++) {
                outputs[k] =
                    take_output(&path, &span, tables + path.filter, rings + 2 * path.ring, taps);
                outputs[k].blend = blends ? outputs[k].blend : 0;
            }
            if (segmented)
                sum_segments(outputs, taps, sums + lane);
            else
                sum_products(outputs, 0, taps, taps, blends, sums + lane);
        }
        fy_complex_transpose(sums);
        FY_UNROLL
        for (int lane = 1; lane < LANES; lane++)
            sums[0] += sums[lane];
        fy_store(target + 2 * done, sums[0]);
    }
}

/* The last three arguments are constants where they can be. A wide channel has most of the outputs,
 * and so few taps that a loop over them would cost as much as they do. */
static void resample(const fy_tuner_path *path, fy_tuner_span span, const float *tables,
                     const float *rings, int64_t count, float *target)
{
    int64_t taps = path->taps;
    if (taps > FY_TUNER_SEGMENT_TAPS)
        resample_with(path, span, tables, rings, count, target, taps, path->blends, true);
    else if (taps == 16 && path->blends)
        resample_with(path, span, tables, rings, count, target, 16, true, false);
    else if (taps == 16)
        resample_with(path, span, tables, rings, count, target, 16, false, false);
    else if (path->blends)
        resample_with(path, span, tables, rings, count, target, taps, true, false);
    else
        resample_with(path, span, tables, rings, count, target, taps, false, false);
}

const struct fy_tuner_loops FY_ISA_NAME(fy_tuner_loops) = {
    .gather = gather,
    .mix = mix,
    .resample = resample,
};
