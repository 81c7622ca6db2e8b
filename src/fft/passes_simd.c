#include "base/checked.h"
#include "fft/butterflies.h"

#define LANES FY_COMPLEX_LANES
#define POINT_BYTES (2 * sizeof(float))

/* ---- Passes ---- */

/* One butterfly, whose legs are `step` vectors apart. `twiddles` is NULL where they are all 1. */
FY_INLINE void butterfly(fy_f32v *restrict points, int64_t step, int radix, fy_f32v turn,
                         const fy_fft_twiddle *restrict roots,
                         const fy_fft_twiddle *restrict twiddles)
{
    fy_f32v x[FY_FFT_LARGEST_RADIX];
    x[0] = points[0];
    for (int leg = 1; leg < radix; leg++)
        x[leg] = points[leg * step];

    if (radix == 2)
        butterfly_2(x);
    else if (radix == 4)
        butterfly_4(x, turn);
    else if (radix == 8)
        butterfly_8(x, turn);
    else if (radix == 16)
        butterfly_16(x, turn, roots);
    else
        butterfly_odd(x, radix, roots);

    points[0] = x[0];
    for (int leg = 1; leg < radix; leg++)
        points[leg * step] = twiddles ? twiddled(x[leg], &twiddles[leg - 1]) : x[leg];
}

/* Turns each transform of radix * step points into `radix` transforms of `step`. */
FY_INLINE void pass(fy_f32v *work, int64_t length, int64_t step, int radix, fy_f32v turn,
                    const fy_fft_twiddle *roots)
{
    for (fy_f32v *span = work; span < work + length; span += radix * step) {
        butterfly(span, step, radix, turn, roots, NULL);
        const fy_fft_twiddle *twiddles = roots + radix;
        for (int64_t i = 1; i < step; i++, twiddles += radix - 1)
            butterfly(span + i, step, radix, turn, roots, twiddles);
    }
}

/* The common radices are spelled out as constants, which keeps their butterflies in registers. */
static void run_passes(const fy_fft_passes *passes, fy_f32v *work)
{
    float sign = (float)passes->direction;
    fy_f32v turn = fy_complex_splat((const float[]){-sign, sign});
    const fy_fft_twiddle *roots = passes->twiddles;
    int64_t length = passes->length;
    for (int i = 0; i < passes->radices.count; i++) {
        int radix = passes->radices.radix[i];
        int64_t step = passes->steps[i];
        if (radix == 2)
            pass(work, length, step, 2, turn, roots);
        else if (radix == 3)
            pass(work, length, step, 3, turn, roots);
        else if (radix == 4)
            pass(work, length, step, 4, turn, roots);
        else if (radix == 5)
            pass(work, length, step, 5, turn, roots);
        else if (radix == 7)
            pass(work, length, step, 7, turn, roots);
        else if (radix == 8)
            pass(work, length, step, 8, turn, roots);
        else if (radix == 16)
            pass(work, length, step, 16, turn, roots);
        else
            pass(work, length, step, radix | 1, turn, roots);
        roots += radix + (step - 1) * (radix - 1);
    }
}

/* ---- Into the lanes and out again ----
 *
 * Rows go by squares, of which the last steps back to end with the row. Lanes beyond `count` repeat
 * the last transform. */

FY_INLINE void load_rows(fy_f32v *work, fy_fft_view source, int64_t length, int64_t count)
{
    for (int64_t next = 0; next < length; next += LANES) {
        int64_t first = fy_min(next, length - LANES);
        fy_f32v square[LANES];
        FY_UNROLL
        for (int lane = 0; lane < LANES; lane++) {
            int64_t row = fy_min(lane, count - 1);
            square[lane] = fy_load(source.data + 2 * (row * source.transform_stride + first));
        }
        fy_complex_transpose(square);
        FY_UNROLL
        for (int i = 0; i < LANES; i++)
            work[first + i] = square[i];
    }
}

FY_INLINE void store_rows(const fy_f32v *work, const int32_t *place, fy_fft_view target,
                          int64_t length, int64_t count)
{
    for (int64_t next = 0; next < length; next += LANES) {
        int64_t first = fy_min(next, length - LANES);
        fy_f32v square[LANES];
        FY_UNROLL
        for (int i = 0; i < LANES; i++)
            square[i] = work[place[first + i]];
        fy_complex_transpose(square);
        FY_UNROLL
        for (int lane = 0; lane < LANES; lane++) {
            if (lane < count)
                fy_store(target.data + 2 * (lane * target.transform_stride + first), square[lane]);
        }
    }
}

FY_INLINE void load(fy_f32v *work, fy_fft_view source, int64_t length, int64_t count)
{
    if (source.point_stride == 1 && length >= LANES) {
        load_rows(work, source, length, count);
    } else if (source.transform_stride == 1 && count == LANES) {
        for (int64_t n = 0; n < length; n++)
            work[n] = fy_load(source.data + 2 * n * source.point_stride);
    } else {
        for (int64_t n = 0; n < length; n++) {
            for (int lane = 0; lane < LANES; lane++) {
                int64_t row = fy_min(lane, count - 1);
                int64_t index = row * source.transform_stride + n * source.point_stride;
                memcpy((float *)&work[n] + 2 * lane, source.data + 2 * index, POINT_BYTES);
            }
        }
    }
}

FY_INLINE void store(const fy_f32v *work, const int32_t *place, fy_fft_view target, int64_t length,
                     int64_t count)
{
    if (target.point_stride == 1 && length >= LANES) {
        store_rows(work, place, target, length, count);
    } else if (target.transform_stride == 1 && count == LANES) {
        for (int64_t k = 0; k < length; k++)
            fy_store(target.data + 2 * k * target.point_stride, work[place[k]]);
    } else {
        for (int64_t k = 0; k < length; k++) {
            const float *point = (const float *)&work[place[k]];
            for (int lane = 0; lane < count; lane++) {
                int64_t index = lane * target.transform_stride + k * target.point_stride;
                memcpy(target.data + 2 * index, point + 2 * lane, POINT_BYTES);
            }
        }
    }
}

FY_INLINE void transform_lanes(const fy_fft_passes *passes, fy_fft_view source, fy_fft_view target,
                               int64_t first, int64_t count, fy_f32v *work)
{
    source.data += 2 * first * source.transform_stride;
    target.data += 2 * first * target.transform_stride;
    load(work, source, passes->length, count);
    run_passes(passes, work);
    store(work, passes->place, target, passes->length, count);
}

static void transform(const fy_fft_passes *passes, fy_fft_view source, fy_fft_view target,
                      int64_t count, float *work)
{
    int64_t first = 0;
    for (; first + LANES <= count; first += LANES)
        transform_lanes(passes, source, target, first, LANES, (fy_f32v *)work);
    if (first < count)
        transform_lanes(passes, source, target, first, count - first, (fy_f32v *)work);
}

static void multiply(const float *source, const float *factors, float *target, int64_t count)
{
    int64_t i = 0;
    for (; i + FY_LANES <= 2 * count; i += FY_LANES)
        fy_store(target + i, fy_complex_multiply(fy_load(source + i), fy_load(factors + i)));
    for (; i < 2 * count; i += 2) {
        fy_f32v product =
            fy_complex_multiply(fy_complex_splat(source + i), fy_complex_splat(factors + i));
        memcpy(target + i, &product, POINT_BYTES);
    }
}

const struct fy_fft_kernels FY_ISA_NAME(fy_fft_kernels) = {LANES, transform, multiply};
