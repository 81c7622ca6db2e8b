/* A work-group's FFT in local memory, for kernels to build on. fy_fft_tile in fft/gpu/fft.h gives
 * its defines: ITEMS work-items do FFT_LANES forward transforms of FFT_POINTS, with FFT_RADICES.
 *
 *     SHARED float2 tile[FFT_TILE];
 *     tile[fft_slot(n, lane)] = ...;                       for every point of the first `lanes`
 *     fft_transform(tile, roots, lanes);                   all items; it holds the barriers
 *     ... = tile[fft_slot(fft_place(k), lane)];
 *
 * The passes decimate in frequency and work in place, so a tile may fill local memory. Neighbouring
 * items take the same butterfly of neighbouring lanes, and so share their twiddles.
 */

#define FFT_TILE ((FFT_POINTS * FFT_LANES + 15) / 16 * 16)

/* Four bits to a pass hold its radix less one, so the passes past the last have radix 1. */
#define FFT_RADIX(pass) ((FFT_RADICES >> 4 * (pass)&15) + 1)
#define FFT_PASSES 8

/* x % divisor, for where x / divisor is taken too. LLVM pairs those two operators with an
 * instruction that Oclgrind cannot run, unless a call hides that their operands are the same. */
DEVICE u32 modulo(u32 x, u32 divisor)
{
#ifdef ON_OCLGRIND
    x = min(x, x);
#endif
    return x % divisor;
}

/* Folding an index's upper bits into its lowest four spreads any power-of-two stride over all the
 * banks, with no padding. */
DEVICE u32 fft_slot(u32 point, u32 lane)
{
    u32 index = point * FFT_LANES + lane;
    return index ^ ((index >> 4 ^ index >> 8) & 15);
}

/* Where a frequency lies after the transform: at its digits reversed. */
DEVICE u32 fft_place(u32 frequency)
{
    u32 place = 0;
    UNROLL
    for (u32 pass = 0; pass < FFT_PASSES; pass++) {
        place = place * FFT_RADIX(pass) + modulo(frequency, FFT_RADIX(pass));
        frequency /= FFT_RADIX(pass);
    }
    return place;
}

DEVICE float2 complex_add(float2 a, float2 b)
{
    return make_float2(a.x + b.x, a.y + b.y);
}

DEVICE float2 complex_subtract(float2 a, float2 b)
{
    return make_float2(a.x - b.x, a.y - b.y);
}

DEVICE float2 complex_multiply(float2 a, float2 b)
{
    return make_float2(fma(a.x, b.x, -a.y * b.y), fma(a.x, b.y, a.y * b.x));
}

/* sum + a * scale */
DEVICE float2 complex_add_scaled(float2 sum, float2 a, float scale)
{
    return make_float2(fma(a.x, scale, sum.x), fma(a.y, scale, sum.y));
}

/* a times exp(-2 pi j * sixteenths / 16), for a constant from 0 to 7. */
DEVICE float2 complex_turn(float2 a, u32 sixteenths)
{
    if (sixteenths >= 4)
        a = make_float2(a.y, -a.x);
    if (sixteenths % 4 == 1)
        return complex_multiply(a, make_float2(0.92387953251128676f, -0.38268343236508977f));
    if (sixteenths % 4 == 2)
        return complex_multiply(a, make_float2(0.70710678118654752f, -0.70710678118654752f));
    if (sixteenths % 4 == 3)
        return complex_multiply(a, make_float2(0.38268343236508977f, -0.92387953251128676f));
    return a;
}

/* A power of two, by stages of radix 2 in registers. Each stage sorts as it goes. */
DEVICE void fft_butterfly_even(float2 *x, u32 radix)
{
    UNROLL
    for (u32 stage = 0; stage < 4; stage++) {
        u32 done = 1 << stage;
        if (done < radix) {
            float2 y[16];
            UNROLL
            for (u32 i = 0; i < radix / 2; i++) {
                u32 k = i % done;
                float2 turned = complex_turn(x[i + radix / 2], k * 8 / done);
                y[2 * i - k] = complex_add(x[i], turned);
                y[2 * i - k + done] = complex_subtract(x[i], turned);
            }
            UNROLL
            for (u32 i = 0; i < radix; i++)
                x[i] = y[i];
        }
    }
}

/* Points n and radix - n meet the same cosine and opposite sines, and so do those two outputs. */
DEVICE void fft_butterfly_odd(float2 *x, u32 radix, GLOBAL const float2 *roots)
{
    float2 root[7];
    float2 sums[7];
    float2 differences[7];
    float2 first = x[0];
    UNROLL
    for (u32 n = 1; n <= radix / 2; n++) {
        root[n] = roots[n * (FFT_POINTS / radix)];
        sums[n] = complex_add(x[n], x[radix - n]);
        differences[n] = make_float2(x[radix - n].y - x[n].y, x[n].x - x[radix - n].x);
        x[0] = complex_add(x[0], sums[n]);
    }
    UNROLL
    for (u32 k = 1; k <= radix / 2; k++) {
        float2 cosines = first;
        float2 sines = make_float2(0.0f, 0.0f);
        UNROLL
        for (u32 n = 1; n <= radix / 2; n++) {
            u32 power = n * k % radix;
            bool mirrored = power > radix / 2;
            float2 w = root[mirrored ? radix - power : power];
            cosines = complex_add_scaled(cosines, sums[n], w.x);
            sines = complex_add_scaled(sines, differences[n], mirrored ? -w.y : w.y);
        }
        x[k] = complex_add(cosines, sines);
        x[radix - k] = complex_subtract(cosines, sines);
    }
}

/* Turns each transform of `span` points into `radix` shorter ones, and gives their length. */
DEVICE u32 fft_pass(LOCAL float2 *tile, GLOBAL const float2 *roots, u32 lanes, u32 span, u32 radix)
{
    if (radix == 1)
        return span;
    u32 step = span / radix;
    for (u32 work = local_id(0); work < FFT_POINTS / radix * FFT_LANES; work += ITEMS) {
        u32 lane = work % FFT_LANES;
        if (lane >= lanes)
            continue;
        u32 butterfly = modulo(work / FFT_LANES, step);
        u32 first = work / FFT_LANES / step * span + butterfly;

        float2 x[16];
        UNROLL
        for (u32 leg = 0; leg < radix; leg++)
            x[leg] = tile[fft_slot(first + leg * step, lane)];
        if (radix % 2 == 0)
            fft_butterfly_even(x, radix);
        else
            fft_butterfly_odd(x, radix, roots);
        UNROLL
        for (u32 leg = 0; leg < radix; leg++) {
            if (leg > 0 && step > 1)
                x[leg] = complex_multiply(x[leg], roots[butterfly * leg * (FFT_POINTS / span)]);
            tile[fft_slot(first + leg * step, lane)] = x[leg];
        }
    }
    group_barrier();
    return step;
}

/* The passes are written out so that every compiler sees each radix as a constant. */
DEVICE void fft_transform(LOCAL float2 *tile, GLOBAL const float2 *roots, u32 lanes)
{
    group_barrier();
    u32 span = fft_pass(tile, roots, lanes, FFT_POINTS, FFT_RADIX(0));
    span = fft_pass(tile, roots, lanes, span, FFT_RADIX(1));
    span = fft_pass(tile, roots, lanes, span, FFT_RADIX(2));
    span = fft_pass(tile, roots, lanes, span, FFT_RADIX(3));
    span = fft_pass(tile, roots, lanes, span, FFT_RADIX(4));
    span = fft_pass(tile, roots, lanes, span, FFT_RADIX(5));
    span = fft_pass(tile, roots, lanes, span, FFT_RADIX(6));
    fft_pass(tile, roots, lanes, span, FFT_RADIX(7));
}
