/* The quickest FFT in local memory, for lengths that take at most three passes. Follows
 * butterflies.cl. fy_fft_rows in fft/gpu/rows.h gives its defines, and its user defines GROUP,
 * ROW_LANES and ROW_STRIDE: that many items transform that many rows, which are so far apart.
 *
 *     rows[lane * ROW_STRIDE + row_slot(n)] = ...;      for every point of every lane
 *     rows_begin(rows, twiddles);                       all items; it holds the barriers
 *     row_finish(rows + lane * ROW_STRIDE, k, x);       for each k below ROW_BUTTERFLIES
 *
 * The last pass leaves frequency k + i * ROW_BUTTERFLIES in the register x[i], from where it can go
 * straight to global memory. The passes decimate in frequency, with radices A, B and C; a B or a C
 * of 1 is no pass. The first cuts a row into A parts, which are padded to an odd length so that no
 * pass meets the same bank twice.
 */

#define ROW_POINTS (RADIX_A * RADIX_B * RADIX_C)
#define ROW_PART (RADIX_B * RADIX_C)
#define ROW_PITCH (ROW_PART | 1)
#define ROW_BUTTERFLIES (RADIX_A * RADIX_B) /* in the last pass */

/* Loops over `count` pieces of work, sharing them among the group. The count is a constant, and
 * where it is a multiple of the group's size, so is the number of turns. */
#define FOR_GROUP(work, count)                                                                  \
    for (u32 first_ = 0, work;                                                                  \
         work = first_ + local_id(0) % GROUP, ((count) % GROUP == 0 ? first_ : work) < (count); \
         first_ += GROUP)

DEVICE u32 row_slot(u32 point)
{
    return point / ROW_PART * ROW_PITCH + modulo(point, ROW_PART);
}

/* Where butterfly k of the last pass has its legs, side by side. */
DEVICE u32 row_last_legs(u32 k)
{
    return modulo(k, RADIX_A) * ROW_PITCH + k / RADIX_A * RADIX_C;
}

/* Where a frequency lies, if the last pass is written back over its legs. */
DEVICE u32 row_place(u32 frequency)
{
    return row_last_legs(modulo(frequency, ROW_BUTTERFLIES)) + frequency / ROW_BUTTERFLIES;
}

/* One butterfly in place. Each leg's twiddle is `span` after the one before. */
DEVICE void row_butterfly(LOCAL float2 *legs, u32 radix, u32 stride, GLOBAL const float2 *twiddles,
                          u32 span)
{
    float2 x[32];
    UNROLL
    for (u32 leg = 0; leg < radix; leg++)
        x[leg] = legs[leg * stride];
    fft_butterfly(x, radix);
    UNROLL
    for (u32 leg = 0; leg < radix; leg++) {
        if (leg > 0 && span > 1)
            x[leg] = complex_multiply(x[leg], twiddles[leg * span]);
        legs[leg * stride] = x[leg];
    }
}

DEVICE void rows_begin(LOCAL float2 *rows, GLOBAL const float2 *twiddles)
{
    group_barrier();
    UNROLL_BY(2)
    FOR_GROUP (work, ROW_LANES * ROW_PART) {
        u32 column = modulo(work, ROW_PART);
        row_butterfly(rows + work / ROW_PART * ROW_STRIDE + column, RADIX_A, ROW_PITCH,
                      twiddles + column, ROW_PART);
    }
    group_barrier();
#if RADIX_B > 1
    UNROLL_BY(2)
    FOR_GROUP (work, ROW_LANES * RADIX_A * RADIX_C) {
        u32 part = modulo(work, RADIX_A);
        u32 column = modulo(work / RADIX_A, RADIX_C);
        u32 lane = work / (RADIX_A * RADIX_C);
        row_butterfly(rows + lane * ROW_STRIDE + part * ROW_PITCH + column, RADIX_B, RADIX_C,
                      twiddles + ROW_POINTS + column, RADIX_C);
    }
    group_barrier();
#endif
}

DEVICE void row_finish(LOCAL const float2 *row, u32 k, float2 *x)
{
    UNROLL
    for (u32 leg = 0; leg < RADIX_C; leg++)
        x[leg] = row[row_last_legs(k) + leg];
    fft_butterfly(x, RADIX_C);
}
