/* A work-group's FFT in local memory, of any smooth length. Follows butterflies.cl. fy_fft_tile in
 * fft/gpu/fft.h gives its defines: GROUP work-items do FFT_LANES forward transforms of FFT_POINTS,
 * with FFT_RADICES.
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

/* Turns each transform of `span` points into `radix` shorter ones, and gives their length. */
DEVICE u32 fft_pass(LOCAL float2 *tile, GLOBAL const float2 *roots, u32 lanes, u32 span, u32 radix)
{
    if (radix == 1)
        return span;
    u32 step = span / radix;
    for (u32 work = local_id(0); work < FFT_POINTS / radix * FFT_LANES; work += GROUP) {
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
            fft_butterfly_odd(x, radix);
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

/* The passes are written out so that every compiler sees each radix as a constant. Those past the
 * last are left out, since Mesa would expand them in full before it dropped them. */
DEVICE void fft_transform(LOCAL float2 *tile, GLOBAL const float2 *roots, u32 lanes)
{
    group_barrier();
    u32 span = fft_pass(tile, roots, lanes, FFT_POINTS, FFT_RADIX(0));
#if FFT_RADIX(1) > 1
    span = fft_pass(tile, roots, lanes, span, FFT_RADIX(1));
#endif
#if FFT_RADIX(2) > 1
    span = fft_pass(tile, roots, lanes, span, FFT_RADIX(2));
#endif
#if FFT_RADIX(3) > 1
    span = fft_pass(tile, roots, lanes, span, FFT_RADIX(3));
#endif
#if FFT_RADIX(4) > 1
    span = fft_pass(tile, roots, lanes, span, FFT_RADIX(4));
#endif
#if FFT_RADIX(5) > 1
    span = fft_pass(tile, roots, lanes, span, FFT_RADIX(5));
#endif
#if FFT_RADIX(6) > 1
    span = fft_pass(tile, roots, lanes, span, FFT_RADIX(6));
#endif
#if FFT_RADIX(7) > 1
    span = fft_pass(tile, roots, lanes, span, FFT_RADIX(7));
#endif
    (void)span;
}
