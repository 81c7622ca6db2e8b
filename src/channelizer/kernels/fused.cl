/* From wire samples to the selected channels in one kernel, so that nothing else touches global
 * memory. Follows batch.cl and fft/kernels/rows.cl; gpu/fused.c chooses the sizes.
 *
 * A group filters a tile of ROW_LANES frames into local memory, a row each, and transforms them
 * there. An item filters WIDTH neighbouring branches of a run of RUN frames. The frames of a run
 * are STEP apart, so each reads the samples of the one before it, moved on by a row of CHANNELS:
 * with TAPS taps a branch, TAPS - 1 + RUN loads feed TAPS * RUN products.
 *
 * BY_CHANNEL is 0 if the outputs of a frame lie together, and 1 for any other strides.
 */

#define DECIMATION (CHANNELS / STEP)
#define RUNS (ROW_LANES / RUN)
#define PACKS (CHANNELS / WIDTH) /* in a row of samples */
#define WINDOW (TAPS - 1 + RUN)

/* WIDTH neighbours, which are one load. */
typedef struct __attribute__((aligned(WIDTH * sizeof(wire)))) wire_pack {
    wire at[WIDTH];
} wire_pack;

typedef struct __attribute__((aligned(WIDTH * sizeof(float)))) tap_pack {
    float at[WIDTH];
} tap_pack;

DEVICE bool is_aligned(GLOBAL const wire *samples)
{
    return (u64)samples % sizeof(wire_pack) == 0;
}

/* The frame of a lane of this group's tile. The last tile steps back to end with the batch, so that
 * it reads no samples past it... */
DEVICE u32 frame_of(batch b, u32 lane)
{
    return min(group_id(0) * ROW_LANES, max(b.frames, (u32)ROW_LANES) - ROW_LANES) + lane;
}

/* ...and owns only the lanes that the tile before it does not. */
DEVICE bool owns(batch b, u32 lane)
{
    return frame_of(b, lane) >= group_id(0) * ROW_LANES && frame_of(b, lane) < b.frames;
}

/* ---- The filter ---- */

/* Runs take turns: of each RUN * STEP lanes, run r has r, r + STEP, ... */
DEVICE u32 first_lane_of(u32 run)
{
    return run / STEP * (RUN * STEP) + modulo(run, STEP);
}

/* Puts one branch's sums, which are `spacing` apart, in a run's rows: turned, and as half of a
 * point if they are real. */
DEVICE void store_run(LOCAL float2 *rows, batch b, u32 lane, u32 branch, const decoded *sums,
                      u32 spacing)
{
    u32 turned = (b.turn + frame_of(b, lane) % STEP * DECIMATION + branch) % CHANNELS;
#if REAL_INPUT
    LOCAL float *place =
        (LOCAL float *)(rows + lane * ROW_STRIDE + row_slot(turned / 2)) + turned % 2;
#else
    LOCAL float2 *place = rows + lane * ROW_STRIDE + row_slot(turned);
#endif
    UNROLL
    for (u32 frame = 0; frame < RUN; frame++)
        place[frame * STEP * ROW_STRIDE * (1 + REAL_INPUT)] = sums[frame * spacing];
}

/* The sums of a run, from its first pack of samples and of taps. Every load is asked for at the
 * start, and the compiler puts off only those for which it has no registers. */
DEVICE void filter_run(GLOBAL const wire *samples, GLOBAL const float *bank, decoded *sums)
{
    wire_pack window[WINDOW];
    tap_pack taps[TAPS];
    UNROLL
    for (u32 row = 0; row < WINDOW; row++) {
        window[row] = *(GLOBAL const wire_pack *)(samples + row * CHANNELS);
        if (row < TAPS)
            taps[row] = *(GLOBAL const tap_pack *)(bank + row * CHANNELS);
    }
    UNROLL
    for (u32 row = 0; row < WINDOW; row++) {
        UNROLL
        for (u32 i = 0; i < WIDTH; i++) {
            decoded sample = decode_in_units(window[row].at[i]);
            UNROLL
            for (u32 frame = 0; frame < RUN; frame++) {
                decoded *sum = &sums[frame * WIDTH + i];
                if (row >= frame && row - frame < TAPS)
                    *sum = add_product(row == frame ? SILENCE : *sum, sample,
                                       taps[row - frame].at[i] * TAP_SCALE);
            }
        }
    }
}

/* A tile whose samples, from `samples` on, are all in the piece and lie in aligned packs. */
DEVICE void filter_inside(LOCAL float2 *rows, GLOBAL const wire *samples, GLOBAL const float *bank,
                          batch b)
{
    NO_UNROLL
    FOR_GROUP (work, RUNS * PACKS) {
        u32 lane = first_lane_of(work / PACKS);
        u32 branch = modulo(work, PACKS) * WIDTH;
        decoded sums[RUN * WIDTH];
        filter_run(samples + lane * DECIMATION + branch, bank + branch, sums);
        UNROLL
        for (u32 i = 0; i < WIDTH; i++)
            store_run(rows, b, lane, branch + i, sums + i, WIDTH);
    }
}

/* Any other tile, such as the few that reach into the history. It makes the same sums a branch at a
 * time, in a short loop through which the taps slide. */
DEVICE void filter_at_edge(LOCAL float2 *rows, GLOBAL const wire *samples,
                           GLOBAL const decoded *ring, GLOBAL const float *bank, batch b, i32 start)
{
    NO_UNROLL
    FOR_GROUP (work, RUNS * CHANNELS) {
        u32 lane = first_lane_of(work / CHANNELS);
        u32 branch = modulo(work, CHANNELS);
        i32 index = start + (i32)(lane * DECIMATION + branch);
        decoded sums[RUN];
        float taps[RUN];
        UNROLL
        for (u32 frame = 0; frame < RUN; frame++) {
            sums[frame] = SILENCE;
            taps[frame] = 0.0f;
        }
        if (frame_of(b, lane) < b.frames) {
#if RUN <= 16 /* a longer one leaves no registers for several loads at once */
            UNROLL_BY(4)
#else
            NO_UNROLL
#endif
            for (u32 row = 0; row < WINDOW; row++) {
                decoded sample = read_sample(samples, ring, b, index + (i32)row * CHANNELS);
                UNROLL
                for (u32 frame = RUN - 1; frame > 0; frame--)
                    taps[frame] = taps[frame - 1];
                taps[0] = row < TAPS ? bank[branch + row * CHANNELS] * TAP_SCALE : 0.0f;
                UNROLL
                for (u32 frame = 0; frame < RUN; frame++) {
                    if (row - frame < TAPS)
                        sums[frame] = add_product(sums[frame], sample, taps[frame]);
                }
            }
        }
        store_run(rows, b, lane, branch, sums, 1);
    }
}

/* ---- Channels. Neighbouring items run along whichever axis of the output is packed. ---- */

DEVICE i64 output_index(batch b, u32 output, u32 lane)
{
    return (BY_CHANNEL ? output * b.output_stride : output) + lane * b.frame_stride;
}

/* The last pass. It writes every channel from its registers, or else leaves them in the rows. */
DEVICE void finish_rows(LOCAL float2 *rows, batch b, bool writes, GLOBAL encoded *output,
                        u32 *clipped)
{
    UNROLL_BY(2)
    FOR_GROUP (work, ROW_LANES * ROW_BUTTERFLIES) {
        u32 lane = BY_CHANNEL ? modulo(work, ROW_LANES) : work / ROW_BUTTERFLIES;
        u32 k = BY_CHANNEL ? work / ROW_LANES : modulo(work, ROW_BUTTERFLIES);
        LOCAL float2 *row = rows + lane * ROW_STRIDE;
        float2 x[RADIX_C];
        row_finish(row, k, x);
        if (!writes) {
            UNROLL
            for (u32 leg = 0; leg < RADIX_C; leg++)
                row[row_last_legs(k) + leg] = x[leg];
        } else if (owns(b, lane)) {
            GLOBAL encoded *first = output + output_index(b, k, lane);
            UNROLL
            for (u32 leg = 0; leg < RADIX_C; leg++)
                first[output_index(b, leg * ROW_BUTTERFLIES, 0)] =
                    encode_channel(x[leg], b, clipped);
        }
    }
}

DEVICE float2 channel_in(LOCAL const float2 *row, GLOBAL const float2 *unfolding, u32 channel)
{
    float2 point = row[row_place(point_of(channel))];
    return REAL_INPUT ? unfold(point, row[row_place(mirror_of(channel))], unfolding[channel])
                      : point;
}

/* Writes the selected channels from the rows; `select` is null for all of them. */
DEVICE void write_outputs(LOCAL const float2 *rows, GLOBAL const float2 *unfolding,
                          GLOBAL const i64 *select, batch b, GLOBAL encoded *output, u32 *clipped)
{
    u32 outputs = select ? b.outputs : AVAILABLE;
    for (u32 work = local_id(0); work < outputs * ROW_LANES; work += GROUP) {
        u32 lane = BY_CHANNEL ? modulo(work, ROW_LANES)
                   : select   ? work / b.outputs
                              : work / AVAILABLE;
        u32 i = BY_CHANNEL ? work / ROW_LANES : work - lane * outputs;
        if (owns(b, lane)) {
            float2 y = channel_in(rows + lane * ROW_STRIDE, unfolding, select ? (u32)select[i] : i);
            output[output_index(b, i, lane)] = encode_channel(y, b, clipped);
        }
    }
}

DEVICE void sum_power(LOCAL const float2 *rows, GLOBAL const float2 *unfolding, batch b,
                      GLOBAL float *sums)
{
    NO_UNROLL
    FOR_GROUP (channel, AVAILABLE) {
        float sum = 0.0f;
        NO_UNROLL
        for (u32 lane = 0; lane < ROW_LANES; lane++) {
            if (owns(b, lane))
                sum = add_square(sum, channel_in(rows + lane * ROW_STRIDE, unfolding, channel));
        }
        sums[channel] = sum;
    }
}

/* `partial`, unless null, gets a row of summed power from each group. `bank` and `twiddles` are not
 * RESTRICT, or the compiler would load them early and run out of registers. */
KERNEL GROUP_SIZE_AND_COUNT(GROUP, GROUPS) void channelize(
    GLOBAL const wire *RESTRICT samples, GLOBAL const decoded *RESTRICT ring,
    GLOBAL const float *bank, batch b, GLOBAL const float2 *twiddles,
    GLOBAL const float2 *RESTRICT unfolding, GLOBAL const i64 *RESTRICT select,
    GLOBAL encoded *output, GLOBAL u32 *tally, GLOBAL float *partial, SHARED_AT_LAUNCH)
{
    LOCAL float2 *rows = shared_at_launch(float2);

    /* The bank's first rows may be padding. */
    u32 padding = (b.branch_taps - TAPS) * CHANNELS;
    i32 start = b.start + (i32)(padding + frame_of(b, 0) * DECIMATION);
    i32 end = start + (ROW_LANES - 1) * DECIMATION + TAPS * CHANNELS;
    if (start >= 0 && end <= b.sample_count && is_aligned(samples + (b.sample_offset + start)))
        filter_inside(rows, samples + (b.sample_offset + start), bank + padding, b);
    else
        filter_at_edge(rows, samples, ring, bank + padding, b, start);
    rows_begin(rows, twiddles);

    u32 clipped = 0;
    bool direct = AVAILABLE == POINTS && !select && !partial;
    output += b.output_offset + frame_of(b, 0) * b.frame_stride;
    finish_rows(rows, b, direct, output, &clipped);
    group_barrier();
    if (!direct)
        write_outputs(rows, unfolding, select, b, output, &clipped);
    if (partial)
        sum_power(rows, unfolding, b, partial + group_id(0) * AVAILABLE);
    if (clipped > 0)
        add_clipped(tally + b.tally_offset, clipped);
}
