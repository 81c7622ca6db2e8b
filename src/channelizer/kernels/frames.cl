/* The channelizer's kernels. Follows samples.cl.
 *
 * Where a tile holds enough frames (FUSED), one kernel takes them from wire samples to selected
 * channels, and nothing else touches global memory. Larger frames go through `filter`, the FFT of
 * fft/gpu/fft.h and `select_channels`.
 *
 * STEP is as fy_frame_step gives it. Neighbouring items take neighbouring branches.
 */

/* The frames of one launch. */
typedef struct batch {
    u32 frames;
    u32 decimation;
    u32 branch_taps;
    i32 start; /* the first sample of frame 0 */
    u32 turn;  /* of frame 0 */
    u32 outputs;
    i64 offset; /* of the output, in complex numbers, as are its strides */
    i64 output_stride;
    i64 frame_stride;
} batch;

/* Runs take turns: of each RUN * STEP frames, run r has r, r + STEP, ... */
#define SPACING (STEP > 0 ? STEP : 1)

DEVICE u32 first_of_run(u32 run)
{
    return run / SPACING * (RUN * SPACING) + modulo(run, SPACING);
}

DEVICE bool slides(batch b)
{
    return STEP > 0 && b.branch_taps <= SEGMENT_TAPS;
}

DEVICE i32 first_sample(batch b, u32 frame, u32 branch)
{
    return b.start + (i32)(frame * b.decimation + branch);
}

DEVICE u32 turned(batch b, u32 frame, u32 branch)
{
    return (b.turn + frame * b.decimation + branch) % CHANNELS;
}

/* Only the runs at the two ends of a piece test each index. */
DEVICE void filter_any_run(GLOBAL const wire *samples, GLOBAL const float2 *ring, stream s,
                           GLOBAL const float *bank, batch b, u32 frame, u32 branch, float2 *sums)
{
    i32 index = first_sample(b, frame, branch);
    if (index >= 0 && index + (i32)(b.branch_taps + RUN - 2) * CHANNELS < s.count)
        filter_run(samples, ring, s, index, bank + branch, b.branch_taps, true, sums);
    else
        filter_run(samples, ring, s, index, bank + branch, b.branch_taps, false, sums);
}

DEVICE float add_square(float sum, float2 y)
{
    return fma(y.x, y.x, fma(y.y, y.y, sum));
}

#ifdef FUSED

/* `select` is null for every channel in order. `partial`, unless null, gets a row of summed power
 * from each group. */
KERNEL GROUP_SIZE(ITEMS) void channelize(GLOBAL const wire *RESTRICT samples,
                                         GLOBAL const float2 *RESTRICT ring, stream s,
                                         GLOBAL const float *RESTRICT bank, batch b,
                                         GLOBAL const float2 *RESTRICT roots,
                                         GLOBAL const i64 *RESTRICT select,
                                         GLOBAL float2 *RESTRICT output,
                                         GLOBAL float *RESTRICT partial)
{
    SHARED float2 tile[FFT_TILE];
    u32 first = group_id(0) * FFT_LANES;
    u32 frames = min(b.frames - first, (u32)FFT_LANES);

    if (slides(b)) {
        u32 runs = (frames + RUN * SPACING - 1) / (RUN * SPACING) * SPACING;
        for (u32 work = local_id(0); work < CHANNELS * runs; work += ITEMS) {
            u32 lane = first_of_run(work / CHANNELS);
            u32 branch = modulo(work, CHANNELS);
            float2 sums[RUN];
            filter_any_run(samples, ring, s, bank, b, first + lane, branch, sums);
            u32 point = turned(b, first + lane, branch);
            UNROLL
            for (u32 i = 0; i < RUN; i++)
                tile[fft_slot(point, lane + i * STEP)] = sums[i];
        }
    } else {
        for (u32 work = local_id(0); work < CHANNELS * frames; work += ITEMS) {
            u32 lane = work / CHANNELS;
            u32 branch = modulo(work, CHANNELS);
            i32 index = first_sample(b, first + lane, branch);
            tile[fft_slot(turned(b, first + lane, branch), lane)] =
                filter_frame(samples, ring, s, index, bank + branch, b.branch_taps);
        }
    }

    fft_transform(tile, roots, frames);

    /* Items run along whichever axis of the output is packed. */
    bool frames_first = b.output_stride != 1;
    output += b.offset + first * b.frame_stride;
    u32 values = b.outputs * (frames_first ? FFT_LANES : frames);
    for (u32 work = local_id(0); work < values; work += ITEMS) {
        u32 row = select ? work / b.outputs : work / CHANNELS;
        u32 column = select ? modulo(work, b.outputs) : modulo(work, CHANNELS);
        u32 lane = frames_first ? work % FFT_LANES : row;
        u32 i = frames_first ? work / FFT_LANES : column;
        if (lane < frames) {
            u32 channel = select ? (u32)select[i] : i;
            output[i * b.output_stride + lane * b.frame_stride] =
                tile[fft_slot(fft_place(channel), lane)];
        }
    }

    for (u32 channel = local_id(0); partial && channel < CHANNELS; channel += ITEMS) {
        float sum = 0.0f;
        for (u32 lane = 0; lane < frames; lane++)
            sum = add_square(sum, tile[fft_slot(fft_place(channel), lane)]);
        partial[group_id(0) * CHANNELS + channel] = sum;
    }
}

#else

/* Writes a packed row of turned branches for each frame. An item has one branch of one run. */
KERNEL GROUP_SIZE(ITEMS) void filter(GLOBAL const wire *RESTRICT samples,
                                     GLOBAL const float2 *RESTRICT ring, stream s,
                                     GLOBAL const float *RESTRICT bank, batch b,
                                     GLOBAL float2 *RESTRICT rows)
{
    u32 work = (u32)global_id(0);
    u32 branch = modulo(work, CHANNELS);
    u32 first = first_of_run(work / CHANNELS);
    if (first >= b.frames)
        return;

    if (slides(b)) {
        float2 sums[RUN];
        filter_any_run(samples, ring, s, bank, b, first, branch, sums);
        u32 point = turned(b, first, branch);
        UNROLL
        for (u32 i = 0; i < RUN; i++) {
            if (first + i * STEP < b.frames)
                rows[(first + i * STEP) * CHANNELS + point] = sums[i];
        }
    } else {
        for (u32 frame = first; frame < min(first + RUN * SPACING, b.frames); frame += SPACING)
            rows[frame * CHANNELS + turned(b, frame, branch)] = filter_frame(
                samples, ring, s, first_sample(b, frame, branch), bank + branch, b.branch_taps);
    }
}

/* Copies SQUARE outputs of SQUARE frames, through local memory so that either order coalesces. */
KERNEL GROUP_SIZE(ITEMS) void select_channels(GLOBAL const float2 *RESTRICT rows, batch b,
                                              GLOBAL const i64 *RESTRICT select,
                                              GLOBAL float2 *RESTRICT output)
{
    SHARED float2 square[SQUARE][SQUARE + 1];
    u32 across = (b.outputs + SQUARE - 1) / SQUARE;
    u32 first_output = modulo(group_id(0), across) * SQUARE;
    u32 first_frame = group_id(0) / across * SQUARE;

    for (u32 work = local_id(0); work < SQUARE * SQUARE; work += ITEMS) {
        u32 frame = first_frame + work / SQUARE;
        u32 i = first_output + work % SQUARE;
        if (frame < b.frames && i < b.outputs)
            square[work / SQUARE][work % SQUARE] =
                rows[frame * CHANNELS + (select ? (u32)select[i] : i)];
    }
    group_barrier();

    bool frames_first = b.output_stride != 1;
    for (u32 work = local_id(0); work < SQUARE * SQUARE; work += ITEMS) {
        u32 row = frames_first ? work % SQUARE : work / SQUARE;
        u32 column = frames_first ? work / SQUARE : work % SQUARE;
        u32 frame = first_frame + row;
        u32 i = first_output + column;
        if (frame < b.frames && i < b.outputs)
            output[b.offset + i * b.output_stride + frame * b.frame_stride] = square[row][column];
    }
}

/* Writes a row of summed power for each RUN frames. */
KERNEL GROUP_SIZE(ITEMS) void measure_power(GLOBAL const float2 *RESTRICT rows, u32 frames,
                                            GLOBAL float *RESTRICT partial)
{
    u32 work = (u32)global_id(0);
    u32 first = work / CHANNELS * RUN;
    float sum = 0.0f;
    for (u32 frame = first; frame < min(first + RUN, frames); frame++)
        sum = add_square(sum, rows[frame * CHANNELS + modulo(work, CHANNELS)]);
    if (first < frames)
        partial[work] = sum;
}

#endif

/* Writes or adds the sum of `partial`'s rows to `power`. A group takes STRIP channels, and its
 * items share out the rows. There can be thousands, so the sum is Kahan's. */
KERNEL GROUP_SIZE(ITEMS) void total_power(GLOBAL const float *RESTRICT partial, u32 rows, u32 adds,
                                          GLOBAL float *RESTRICT power, i64 offset)
{
    SHARED float sums[ITEMS];
    u32 item = local_id(0);
    u32 channel = group_id(0) * STRIP + item % STRIP;
    bool works = channel < CHANNELS && item / STRIP < ITEMS / STRIP;

    float sum = 0.0f;
    float excess = 0.0f;
    for (u32 row = item / STRIP; works && row < rows; row += ITEMS / STRIP) {
        float term = partial[row * CHANNELS + channel] - excess;
        float next = sum + term;
        excess = (next - sum) - term;
        sum = next;
    }
    sums[item] = sum;
    group_barrier();

    if (works && item < STRIP) {
        for (u32 other = item + STRIP; other < ITEMS; other += STRIP)
            sum += sums[other];
        power[offset + channel] = adds ? power[offset + channel] + sum : sum;
    }
}
