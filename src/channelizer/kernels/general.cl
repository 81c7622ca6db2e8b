/* The kernels for any shape and any taps: `filter` writes rows to global memory, the FFT of
 * fft/gpu/fft.h transforms them, and `select_channels` writes the output. Follows batch.cl.
 *
 * Defines: RUN, TAP_GROUP, SEGMENT_TAPS and SQUARE. Neighbouring items take neighbouring branches.
 */

/* Runs take turns: of each RUN * STEP frames, run r has r, r + STEP, ... */
#define SPACING (STEP > 0 ? STEP : 1)

/* ---- The filter ---- */

/* One branch of RUN frames that are a row apart, from its first sample and first tap. The window
 * slides through registers, so each sample and each tap is loaded once. `inside` is a constant,
 * for a run whose samples are known to be within the piece. */
DEVICE void filter_run(GLOBAL const wire *samples, GLOBAL const decoded *ring, batch b, i32 index,
                       GLOBAL const float *taps, bool inside, decoded *sums)
{
    decoded window[RUN + TAP_GROUP - 1];
    UNROLL
    for (int frame = 0; frame < RUN; frame++)
        sums[frame] = SILENCE;
    UNROLL
    for (int row = 0; row < RUN - 1; row++, index += CHANNELS)
        window[row] = inside ? decode_in_units(samples[b.sample_offset + index])
                             : read_sample(samples, ring, b, index);

    for (u32 done = 0; done < b.branch_taps; done += TAP_GROUP) {
        UNROLL
        for (int i = 0; i < TAP_GROUP; i++, index += CHANNELS) {
            window[RUN - 1 + i] = inside ? decode_in_units(samples[b.sample_offset + index])
                                         : read_sample(samples, ring, b, index);
            float tap = taps[(done + i) * CHANNELS] * TAP_SCALE;
            UNROLL
            for (int frame = 0; frame < RUN; frame++)
                sums[frame] = add_product(sums[frame], window[frame + i], tap);
        }
        UNROLL
        for (int row = 0; row < RUN - 1; row++)
            window[row] = window[row + TAP_GROUP];
    }
}

/* One branch of one frame, for any decimation and any length. */
DEVICE decoded filter_frame(GLOBAL const wire *samples, GLOBAL const decoded *ring, batch b,
                            i32 index, GLOBAL const float *taps)
{
    decoded total = SILENCE;
    for (u32 first = 0; first < b.branch_taps; first += SEGMENT_TAPS) {
        decoded sum = SILENCE;
        for (u32 done = first; done < min(first + SEGMENT_TAPS, b.branch_taps); done += TAP_GROUP) {
            UNROLL
            for (int i = 0; i < TAP_GROUP; i++, index += CHANNELS)
                sum = add_product(sum, read_sample(samples, ring, b, index),
                                  taps[(done + i) * CHANNELS] * TAP_SCALE);
        }
        total = add_product(total, sum, 1.0f);
    }
    return total;
}

DEVICE i32 first_sample(batch b, u32 frame, u32 branch)
{
    return b.start + (i32)(frame * b.decimation + branch);
}

DEVICE u32 turned(batch b, u32 frame, u32 branch)
{
    return (b.turn + frame * b.decimation + branch) % CHANNELS;
}

/* Writes a packed row of turned branches for each frame. An item has one branch of one run. */
KERNEL GROUP_SIZE_AND_COUNT(GROUP, 2) void filter(GLOBAL const wire *RESTRICT samples,
                                                  GLOBAL const decoded *RESTRICT ring,
                                                  GLOBAL const float *RESTRICT bank, batch b,
                                                  GLOBAL decoded *RESTRICT rows)
{
    u32 work = (u32)global_id(0);
    u32 branch = modulo(work, CHANNELS);
    u32 run = work / CHANNELS;
    u32 first = run / SPACING * (RUN * SPACING) + modulo(run, SPACING);
    if (first >= b.frames)
        return;

    if (STEP > 0 && b.branch_taps <= SEGMENT_TAPS) {
        decoded sums[RUN];
        i32 index = first_sample(b, first, branch);
        if (index >= 0 && index + (i32)(b.branch_taps + RUN - 2) * CHANNELS < b.sample_count)
            filter_run(samples, ring, b, index, bank + branch, true, sums);
        else
            filter_run(samples, ring, b, index, bank + branch, false, sums);
        u32 place = turned(b, first, branch);
        UNROLL
        for (u32 i = 0; i < RUN; i++) {
            if (first + i * STEP < b.frames)
                rows[(first + i * STEP) * CHANNELS + place] = sums[i];
        }
    } else {
        for (u32 frame = first; frame < min(first + RUN * SPACING, b.frames); frame += SPACING)
            rows[frame * CHANNELS + turned(b, frame, branch)] =
                filter_frame(samples, ring, b, first_sample(b, frame, branch), bank + branch);
    }
}

/* ---- Channels ---- */

DEVICE float2 channel_in(GLOBAL const float2 *row, GLOBAL const float2 *unfolding, u32 channel)
{
    float2 point = row[point_of(channel)];
    return REAL_INPUT ? unfold(point, row[mirror_of(channel)], unfolding[channel]) : point;
}

/* Writes SQUARE outputs of SQUARE frames, through local memory so that either order coalesces.
 * `select` is null for every channel in order. */
KERNEL GROUP_SIZE(GROUP) void select_channels(GLOBAL const float2 *RESTRICT rows, batch b,
                                              GLOBAL const float2 *RESTRICT unfolding,
                                              GLOBAL const i64 *RESTRICT select,
                                              GLOBAL encoded *output, GLOBAL u32 *tally)
{
    SHARED float2 square[SQUARE][SQUARE + 1];
    u32 across = (b.outputs + SQUARE - 1) / SQUARE;
    u32 first_output = modulo(group_id(0), across) * SQUARE;
    u32 first_frame = group_id(0) / across * SQUARE;

    for (u32 work = local_id(0); work < SQUARE * SQUARE; work += GROUP) {
        u32 frame = first_frame + work / SQUARE;
        u32 i = first_output + work % SQUARE;
        if (frame < b.frames && i < b.outputs)
            square[work / SQUARE][work % SQUARE] =
                channel_in(rows + frame * POINTS, unfolding, select ? (u32)select[i] : i);
    }
    group_barrier();

    u32 clipped = 0;
    bool frames_first = b.output_stride != 1;
    for (u32 work = local_id(0); work < SQUARE * SQUARE; work += GROUP) {
        u32 row = frames_first ? work % SQUARE : work / SQUARE;
        u32 column = frames_first ? work / SQUARE : work % SQUARE;
        u32 frame = first_frame + row;
        u32 i = first_output + column;
        if (frame < b.frames && i < b.outputs)
            output[b.output_offset + i * b.output_stride + frame * b.frame_stride] =
                encode_channel(square[row][column], b, &clipped);
    }
    if (clipped > 0)
        add_clipped(tally + b.tally_offset, clipped);
}

/* Writes a row of summed power for each RUN frames. */
KERNEL GROUP_SIZE(GROUP) void measure_power(GLOBAL const float2 *RESTRICT rows, u32 frames,
                                            GLOBAL const float2 *RESTRICT unfolding,
                                            GLOBAL float *RESTRICT partial)
{
    u32 work = (u32)global_id(0);
    u32 first = work / AVAILABLE * RUN;
    float sum = 0.0f;
    for (u32 frame = first; frame < min(first + RUN, frames); frame++)
        sum =
            add_square(sum, channel_in(rows + frame * POINTS, unfolding, modulo(work, AVAILABLE)));
    if (first < frames)
        partial[work] = sum;
}
