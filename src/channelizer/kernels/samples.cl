/* Reading the stream, and filtering one branch of it. Follows fft/kernels/tile.cl; see engine.h.
 *
 * Defines: CHANNELS, RUN, TAP_GROUP and SEGMENT_TAPS.
 * Samples stay in their wire format until they are in registers.
 */

/* Where a piece's samples are. Indices count from its first, so the history's are negative. */
typedef struct stream {
    i64 offset;
    i64 stride;
    i32 count;
    u32 ring_start; /* where sample 0 belongs */
    u32 ring_mask;
    u32 unused;
} stream;

/* `inside` is a constant, for callers that know the index to be within the piece. */
DEVICE float2 read_sample(GLOBAL const wire *samples, GLOBAL const float2 *ring, stream s,
                          i32 index, bool inside)
{
    if (inside || (index >= 0 && index < s.count))
        return decode(samples[s.offset + index * s.stride]);
    return index < 0 ? ring[(s.ring_start + index) & s.ring_mask] : make_float2(0.0f, 0.0f);
}

/* One branch of RUN frames that are a row apart, from its first sample and first tap. The window
 * slides through registers, so each sample and each tap is loaded once. */
DEVICE void filter_run(GLOBAL const wire *samples, GLOBAL const float2 *ring, stream s, i32 index,
                       GLOBAL const float *taps, u32 branch_taps, bool inside, float2 *sums)
{
    float2 window[RUN + TAP_GROUP - 1];
    UNROLL
    for (int frame = 0; frame < RUN; frame++)
        sums[frame] = make_float2(0.0f, 0.0f);
    UNROLL
    for (int row = 0; row < RUN - 1; row++, index += CHANNELS)
        window[row] = read_sample(samples, ring, s, index, inside);

    for (u32 done = 0; done < branch_taps; done += TAP_GROUP) {
        UNROLL
        for (int i = 0; i < TAP_GROUP; i++, index += CHANNELS) {
            window[RUN - 1 + i] = read_sample(samples, ring, s, index, inside);
            float tap = taps[(done + i) * CHANNELS];
            UNROLL
            for (int frame = 0; frame < RUN; frame++)
                sums[frame] = complex_add_scaled(sums[frame], window[frame + i], tap);
        }
        UNROLL
        for (int row = 0; row < RUN - 1; row++)
            window[row] = window[row + TAP_GROUP];
    }
}

/* One branch of one frame, for any decimation and any length. */
DEVICE float2 filter_frame(GLOBAL const wire *samples, GLOBAL const float2 *ring, stream s,
                           i32 index, GLOBAL const float *taps, u32 branch_taps)
{
    float2 total = make_float2(0.0f, 0.0f);
    for (u32 first = 0; first < branch_taps; first += SEGMENT_TAPS) {
        float2 sum = make_float2(0.0f, 0.0f);
        for (u32 done = first; done < min(first + SEGMENT_TAPS, branch_taps); done += TAP_GROUP) {
            UNROLL
            for (int i = 0; i < TAP_GROUP; i++, index += CHANNELS) {
                float2 sample = read_sample(samples, ring, s, index, false);
                sum = complex_add_scaled(sum, sample, taps[(done + i) * CHANNELS]);
            }
        }
        total = complex_add(total, sum);
    }
    return total;
}

KERNEL GROUP_SIZE(ITEMS) void remember(GLOBAL const wire *RESTRICT samples,
                                       GLOBAL float2 *RESTRICT ring, stream s)
{
    i32 index = (i32)global_id(0);
    if (index < s.count)
        ring[(s.ring_start + index) & s.ring_mask] = decode(samples[s.offset + index * s.stride]);
}

/* `older` has `older_size` samples, which may be none, and both rings end just before `end`. */
KERNEL GROUP_SIZE(ITEMS) void refill(GLOBAL float2 *RESTRICT ring, u32 size,
                                     GLOBAL const float2 *RESTRICT older, u32 older_size, u32 end)
{
    u32 index = (u32)global_id(0);
    u32 age = (end - 1 - index) & (size - 1);
    if (index < size)
        ring[index] = age < older_size ? older[index & (older_size - 1)] : make_float2(0.0f, 0.0f);
}
