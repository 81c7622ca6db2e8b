/* What fused.cl and general.cl share; engine.h has the arithmetic. Follows
 * fft/kernels/butterflies.cl and job/kernels/samples.cl.
 *
 * Defines: CHANNELS, AVAILABLE as in fy_spec, STEP as fy_frame_step gives it, PLAIN as
 * fy_encoding_is_plain does, BANK_UNITS as in fy_bank_layout, GROUP and MOST_STRIP.
 */

/* Samples stay in their wire format until they are in registers, and the taps take their scale. The
 * bank has that of the channelizer's own format already, for which this is 1. */
#define TAP_SCALE (WIRE_UNIT * BANK_UNITS)

#define POINTS (REAL_INPUT ? CHANNELS / 2 : CHANNELS) /* of the transform */

/* The frames of one launch. Indices of samples count from the piece's first, so the history's are
 * negative. */
typedef struct batch {
    i64 sample_offset;
    i64 output_offset; /* in values, as are the strides */
    i64 output_stride;
    i64 frame_stride;
    i64 tally_offset; /* in words */
    i32 sample_count;
    u32 ring_start; /* where sample 0 belongs */
    u32 ring_mask;
    i32 start; /* the first sample of frame 0 */
    u32 turn;  /* of frame 0 */
    u32 frames;
    u32 decimation;
    u32 branch_taps;
    u32 outputs;
    float scale;
} batch;

/* ---- The filter ---- */

#if REAL_INPUT
#define SILENCE 0.0f
#define add_product(sum, sample, tap) fma(sample, tap, sum)
#else
#define SILENCE make_float2(0.0f, 0.0f)
#define add_product complex_add_scaled
#endif

/* In WIRE_UNITs, from anywhere in the stream; those still to come are zeros. */
DEVICE decoded read_sample(GLOBAL const wire *samples, GLOBAL const decoded *ring, batch b,
                           i32 index)
{
    if (index < 0)
        return decoded_times(ring[(b.ring_start + index) & b.ring_mask], 1 / WIRE_UNIT);
    return index < b.sample_count ? decode_in_units(samples[b.sample_offset + index]) : SILENCE;
}

/* ---- Channels ---- */

/* Which point of a transform is the mirror of channel k's; see fy_fft_unfolding_twiddles. */
DEVICE u32 mirror_of(u32 channel)
{
    return channel == 0 ? 0 : POINTS - channel;
}

DEVICE u32 point_of(u32 channel)
{
    return REAL_INPUT && channel == POINTS ? 0 : channel;
}

DEVICE float2 unfold(float2 point, float2 mirror, float2 twiddle)
{
    mirror.y = -mirror.y;
    float2 turned = complex_multiply(complex_subtract(point, mirror), twiddle);
    return complex_add_scaled(turned, complex_add(point, mirror), 0.5f);
}

DEVICE encoded encode_channel(float2 y, batch b, u32 *clipped)
{
    return encode(y, PLAIN ? 1.0f : b.scale, clipped);
}

/* ---- Power ---- */

#define STRIP (GROUP < MOST_STRIP ? GROUP : MOST_STRIP)

DEVICE float add_square(float sum, float2 y)
{
    return fma(y.x, y.x, fma(y.y, y.y, sum));
}

/* Kahan's summation: the total is sum.x - sum.y. */
DEVICE float2 add_with_care(float2 sum, float term)
{
    term -= sum.y;
    float next = sum.x + term;
    return make_float2(next, (next - sum.x) - term);
}

/* Adds the sum of `partial`'s rows, of which there can be thousands, to the power of an fy_tally
 * that is `offset` pairs of words into its buffer. A group takes STRIP channels, and its items
 * share out the rows. */
KERNEL GROUP_SIZE(GROUP) void total_power(GLOBAL const float *RESTRICT partial, u32 rows,
                                          GLOBAL float2 *RESTRICT tally, i64 offset)
{
    SHARED float sums[GROUP];
    u32 item = local_id(0);
    u32 channel = group_id(0) * STRIP + item % STRIP;
    bool works = channel < AVAILABLE && item / STRIP < GROUP / STRIP;

    float2 sum = make_float2(0.0f, 0.0f);
    for (u32 row = item / STRIP; works && row < rows; row += GROUP / STRIP)
        sum = add_with_care(sum, partial[row * AVAILABLE + channel]);
    sums[item] = sum.x;
    group_barrier();

    if (works && item < STRIP) {
        float2 total = tally[offset + 1 + channel];
        for (u32 other = item; other < GROUP; other += STRIP)
            total = add_with_care(total, sums[other]);
        tally[offset + 1 + channel] = total;
    }
}
