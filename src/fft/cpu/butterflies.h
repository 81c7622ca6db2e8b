/* Short transforms in registers, in place and in natural order. `roots` holds the powers of the
 * radix's root of unity, and swapped(x) * turn is x times the fourth root: -j going forward. */
#ifndef FY_FFT_CPU_BUTTERFLIES_H
#define FY_FFT_CPU_BUTTERFLIES_H

#include "fft/cpu/complex.h"
#include "fft/cpu/passes.h"

FY_INLINE fy_f32v twiddled(fy_f32v x, const fy_fft_twiddle *twiddle)
{
    fy_f32v same = x * fy_complex_splat(twiddle->same);
    return fy_fma(fy_complex_swap(x), fy_complex_splat(twiddle->crossed), same);
}

/* a + b * scale, and a - b * scale. */
FY_INLINE void spread(fy_f32v a, fy_f32v b, fy_f32v scale, fy_f32v *sum, fy_f32v *difference)
{
    *sum = fy_fma(b, scale, a);
    *difference = fy_fma(-b, scale, a);
}

FY_INLINE void butterfly_2(fy_f32v *x)
{
    fy_f32v sum = x[0] + x[1];
    x[1] = x[0] - x[1];
    x[0] = sum;
}

FY_INLINE void butterfly_4(fy_f32v *x, fy_f32v turn)
{
    fy_f32v even[] = {x[0] + x[2], x[0] - x[2]};
    fy_f32v odd[] = {x[1] + x[3], x[1] - x[3]};
    x[0] = even[0] + odd[0];
    x[2] = even[0] - odd[0];
    spread(even[1], fy_complex_swap(odd[1]), turn, &x[1], &x[3]);
}

FY_INLINE void butterfly_8(fy_f32v *x, fy_f32v turn)
{
    fy_f32v even[] = {x[0], x[2], x[4], x[6]};
    fy_f32v odd[] = {x[1], x[3], x[5], x[7]};
    butterfly_4(even, turn);
    butterfly_4(odd, turn);

    fy_f32v half_root_two = fy_splat(0.70710678118654752F);
    x[0] = even[0] + odd[0];
    x[4] = even[0] - odd[0];
    spread(even[1], fy_fma(fy_complex_swap(odd[1]), turn, odd[1]), half_root_two, &x[1], &x[5]);
    spread(even[2], fy_complex_swap(odd[2]), turn, &x[2], &x[6]);
    spread(even[3], fy_fma(fy_complex_swap(odd[3]), turn, -odd[3]), half_root_two, &x[3], &x[7]);
}

/* As a matrix of four by four: down the columns, and then along the rows. */
FY_INLINE void butterfly_16(fy_f32v *x, fy_f32v turn, const fy_fft_twiddle *roots)
{
    fy_f32v rows[4][4];
    FY_UNROLL
    for (int column = 0; column < 4; column++) {
        fy_f32v points[] = {x[column], x[column + 4], x[column + 8], x[column + 12]};
        butterfly_4(points, turn);
        FY_UNROLL
        for (int row = 0; row < 4; row++) {
            int power = row * column;
            rows[row][column] = power == 0 ? points[row] : twiddled(points[row], &roots[power]);
        }
    }
    FY_UNROLL
    for (int row = 0; row < 4; row++) {
        butterfly_4(rows[row], turn);
        FY_UNROLL
        for (int column = 0; column < 4; column++)
            x[row + 4 * column] = rows[row][column];
    }
}

/* Points n and radix - n meet the same cosine and opposite sines, and so do those two outputs,
 * which leaves a quarter of the products. */
FY_INLINE void butterfly_odd(fy_f32v *x, int radix, const fy_fft_twiddle *roots)
{
    fy_f32v sums[FY_FFT_LARGEST_RADIX / 2];
    fy_f32v differences[FY_FFT_LARGEST_RADIX / 2];
    fy_f32v first = x[0];
    int half = radix / 2;
    for (int n = 1; n <= half; n++) {
        sums[n - 1] = x[n] + x[radix - n];
        differences[n - 1] = fy_complex_swap(x[n] - x[radix - n]);
        x[0] += sums[n - 1];
    }
    for (int k = 1; k <= half; k++) {
        fy_f32v cosines = fy_fma(sums[0], fy_complex_splat(roots[k].same), first);
        fy_f32v sines = differences[0] * fy_complex_splat(roots[k].crossed);
        int power = k;
        for (int n = 1; n < half; n++) {
            power += power + k < radix ? k : k - radix;
            cosines = fy_fma(sums[n], fy_complex_splat(roots[power].same), cosines);
            sines = fy_fma(differences[n], fy_complex_splat(roots[power].crossed), sines);
        }
        x[k] = cosines + sines;
        x[radix - k] = cosines - sines;
    }
}

FY_INLINE void butterfly(fy_f32v *x, int radix, fy_f32v turn, const fy_fft_twiddle *roots)
{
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
}

#endif
