#include "base/checked.h"
#include "fft/cpu/butterflies.h"

#define LANES FY_COMPLEX_LANES
#define POINT_BYTES (2 * sizeof(float))

/* ---- Passes ---- */

/* Where the last pass writes, if it writes whole vectors straight to the target: frequency k of
 * the i-th transform in `work` goes to data + i * transform_floats + k * point_floats. */
typedef struct outlet {
    float *data;
    int64_t transform_floats;
    int64_t point_floats;
} outlet;

typedef struct pass {
    const fy_fft_passes *passes;
    fy_f32v *work;
    int64_t count; /* vectors of transforms, one after another */
    int64_t step;
    const fy_fft_twiddle *roots;
    const outlet *target;
} pass;

FY_INLINE fy_f32v quarter_turn(const fy_fft_passes *passes)
{
    static const float turns[] = {1, -1, 1};
    return fy_complex_splat(passes->direction == FY_FFT_FORWARD ? turns : turns + 1);
}

FY_INLINE void load_legs(fy_f32v *x, const fy_f32v *points, int64_t step, int radix)
{
    x[0] = points[0];
    for (int leg = 1; leg < radix; leg++)
        x[leg] = points[leg * step];
}

/* `twiddles` is NULL where they are all 1. */
FY_INLINE void butterfly_in_place(fy_f32v *restrict points, int64_t step, int radix, fy_f32v turn,
                                  const fy_fft_twiddle *restrict roots,
                                  const fy_fft_twiddle *restrict twiddles)
{
    fy_f32v x[FY_FFT_LARGEST_RADIX];
    load_legs(x, points, step, radix);
    butterfly(x, radix, turn, roots);
    points[0] = x[0];
    for (int leg = 1; leg < radix; leg++)
        points[leg * step] = twiddles ? twiddled(x[leg], &twiddles[leg - 1]) : x[leg];
}

/* Turns each transform of radix * step points into `radix` transforms of `step`. */
FY_INLINE void pass_in_place(pass now, int radix)
{
    fy_f32v turn = quarter_turn(now.passes);
    fy_f32v *end = now.work + now.count * now.passes->length;
    for (fy_f32v *span = now.work; span < end; span += radix * now.step) {
        butterfly_in_place(span, now.step, radix, turn, now.roots, NULL);
        const fy_fft_twiddle *twiddles = now.roots + radix;
        for (int64_t i = 1; i < now.step; i++, twiddles += radix - 1)
            butterfly_in_place(span + i, now.step, radix, turn, now.roots, twiddles);
    }
}

FY_INLINE void pass_to_target(pass now, int radix)
{
    fy_f32v turn = quarter_turn(now.passes);
    outlet target = *now.target;
    const int32_t *place = now.passes->place;
    int64_t length = now.passes->length;
    int64_t spans = length / radix;
    for (int64_t i = 0; i < now.count; i++) {
        for (int64_t k = 0; k < spans; k++) {
            fy_f32v x[FY_FFT_LARGEST_RADIX];
            load_legs(x, now.work + i * length + place[k], 1, radix);
            butterfly(x, radix, turn, now.roots);
            float *first = target.data + i * target.transform_floats + k * target.point_floats;
            for (int leg = 0; leg < radix; leg++)
                fy_store(first + leg * spans * target.point_floats, x[leg]);
        }
    }
}

FY_INLINE void run_pass(pass now, int radix)
{
    if (now.target)
        pass_to_target(now, radix);
    else
        pass_in_place(now, radix);
}

/* The common radices are spelled out as constants, which keeps their butterflies in registers. */
static void run_passes(const fy_fft_passes *passes, fy_f32v *work, int64_t count,
                       const outlet *target)
{
    pass now = {.passes = passes, .work = work, .count = count, .roots = passes->twiddles};
    for (int i = 0; i < passes->radices.count; i++) {
        int radix = passes->radices.radix[i];
        now.step = passes->steps[i];
        now.target = now.step == 1 ? target : NULL;
        if (radix == 8)
            run_pass(now, 8);
        else if (radix == 16)
            run_pass(now, 16);
        else if (radix == 4)
            run_pass(now, 4);
        else if (radix == 2)
            run_pass(now, 2);
        else if (radix == 3)
            run_pass(now, 3);
        else if (radix == 5)
            run_pass(now, 5);
        else if (radix == 7)
            run_pass(now, 7);
        else
            run_pass(now, radix | 1); /* which tells the compiler that it is odd */
        now.roots += radix + (now.step - 1) * (radix - 1);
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
    if (length >= LANES) {
        load_rows(work, source, length, count);
    } else {
        for (int64_t n = 0; n < length; n++) {
            for (int lane = 0; lane < LANES; lane++) {
                int64_t row = fy_min(lane, count - 1);
                int64_t index = row * source.transform_stride + n;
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

FY_INLINE fy_fft_view lanes_of(fy_fft_view view, int64_t vector)
{
    view.data += 2 * vector * LANES * view.transform_stride;
    return view;
}

/* Rows that are too short to fold, but are one butterfly, never leave the registers. */
FY_INLINE void transform_in_registers(const fy_fft_passes *passes, int radix, fy_fft_view source,
                                      fy_fft_view target, int64_t vectors)
{
    static const int32_t in_order[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    fy_f32v turn = quarter_turn(passes);
    for (int64_t i = 0; i < vectors; i++) {
        fy_f32v x[16];
        load_rows(x, lanes_of(source, i), radix, LANES);
        butterfly(x, radix, turn, passes->twiddles);
        store_rows(x, in_order, lanes_of(target, i), radix, LANES);
    }
}

static void transform(const fy_fft_passes *passes, fy_fft_view source, fy_fft_view target,
                      int64_t count, float *scratch)
{
    fy_f32v *work = (fy_f32v *)scratch;
    int64_t length = passes->length;
    int64_t full = count / LANES;
    int64_t rest = count % LANES;
    bool whole_rows = rest == 0 && target.point_stride == 1;
    if (whole_rows && (length == LANES || length == 2 * LANES)) {
        if (length == LANES)
            transform_in_registers(passes, LANES, source, target, full);
        else
            transform_in_registers(passes, 2 * LANES, source, target, full);
        return;
    }

    for (int64_t i = 0; i < full; i++)
        load(work + i * length, lanes_of(source, i), length, LANES);
    if (rest > 0)
        load(work + full * length, lanes_of(source, full), length, rest);

    if (target.transform_stride == 1 && rest == 0 && length > 1) {
        run_passes(passes, work, full, &(outlet){target.data, FY_LANES, 2 * target.point_stride});
        return;
    }
    run_passes(passes, work, full + (rest > 0), NULL);
    for (int64_t i = 0; i < full; i++)
        store(work + i * length, passes->place, lanes_of(target, i), length, LANES);
    if (rest > 0)
        store(work + full * length, passes->place, lanes_of(target, full), length, rest);
}

/* The row is LANES stretches of `width` points. A butterfly runs down each column of a square, and
 * its one transposition then leaves a stretch in each lane. */
FY_INLINE void fold_row(fy_f32v *work, const float *row, const float *twiddles, int64_t width,
                        fy_f32v turn)
{
    for (int64_t next = 0; next < width; next += LANES) {
        int64_t first = fy_min(next, width - LANES);
        fy_f32v square[LANES];
        FY_UNROLL
        for (int leg = 0; leg < LANES; leg++)
            square[leg] = fy_load(row + 2 * (leg * width + first));
        butterfly(square, LANES, turn, NULL);
        FY_UNROLL
        for (int leg = 1; leg < LANES; leg++)
            square[leg] =
                fy_complex_multiply(square[leg], fy_load(twiddles + 2 * (leg * width + first)));
        fy_complex_transpose(square);
        FY_UNROLL
        for (int i = 0; i < LANES; i++)
            work[first + i] = square[i];
    }
}

static void transform_folded(const fy_fft_passes *passes, const float *twiddles, fy_fft_view source,
                             fy_fft_view target, int64_t count, float *work)
{
    int64_t width = passes->length;
    fy_f32v turn = quarter_turn(passes);
    for (int64_t i = 0; i < count; i++)
        fold_row((fy_f32v *)work + i * width, source.data + 2 * i * source.transform_stride,
                 twiddles, width, turn);
    run_passes(passes, (fy_f32v *)work, count,
               &(outlet){target.data, 2 * target.transform_stride, FY_LANES});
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

const struct fy_fft_kernels FY_ISA_NAME(fy_fft_kernels) = {
    .lanes = LANES,
    .transform = transform,
    .transform_folded = transform_folded,
    .multiply = multiply,
};
