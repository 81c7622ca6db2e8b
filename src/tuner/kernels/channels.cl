/* From the blocks' spectra to the channels' outputs; see engine.h. Follows job/kernels/samples.cl
 * and records.cl. Defines: GROUP and SEGMENT_TAPS.
 *
 * Each kernel has an item for every point or output of all channels together, so a thousand narrow
 * channels and one wide one fill the device alike.
 */

DEVICE float2 times(float2 a, float2 b)
{
    return make_float2(fma(a.x, b.x, -a.y * b.y), fma(a.x, b.y, a.y * b.x));
}

/* sum + a * scale */
DEVICE float2 add_scaled(float2 sum, float2 a, float scale)
{
    return make_float2(fma(a.x, scale, sum.x), fma(a.y, scale, sum.y));
}

/* ---- Bands ---- */

/* The rows hold every block of the first channel in the bank's order, then of the next, and so on.
 * `owners` gives the channel of each FY_TUNER_LEAST_POINTS of one block's bands. */
typedef struct spot {
    u32 channel;
    u32 block;
    u32 point;
} spot;

DEVICE spot locate(u32 index, u32 blocks, GLOBAL const u32 *owners,
                   GLOBAL const fy_tuner_path *paths)
{
    spot at;
    at.channel = owners[index / FY_TUNER_LEAST_POINTS / blocks];
    u32 points = paths[at.channel].points;
    at.block = (index - blocks * (u32)paths[at.channel].row) >> trailing_zeros(points);
    at.point = (index - blocks * (u32)paths[at.channel].row) & (points - 1);
    return at;
}

DEVICE float2 load_bin(GLOBAL const float2 *spectrum, u32 size, u32 bin)
{
    float2 z = spectrum[bin & (size - 1)];
#if REAL_INPUT
    float2 mirrored = spectrum[(0 - bin) & (size - 1)];
    float real;
    float imaginary;
    fy_tuner_real_twiddle((u64)bin << (63 - trailing_zeros(size)), &real, &imaginary);
    float2 rest =
        times(make_float2(z.x - mirrored.x, z.y + mirrored.y), make_float2(real, imaginary));
    return make_float2(mirrored.x + rest.x, rest.y - mirrored.y);
#else
    return z;
#endif
}

/* The bins go into a row backwards, which makes a forward transform of it the inverse one. */
KERNEL GROUP_SIZE(GROUP) void gather(GLOBAL const float2 *RESTRICT spectra, u32 size, u32 blocks,
                                     GLOBAL const u32 *RESTRICT owners,
                                     GLOBAL const fy_tuner_path *RESTRICT paths,
                                     GLOBAL const float *RESTRICT tables, u32 count,
                                     GLOBAL float2 *RESTRICT rows)
{
    u32 index = (u32)global_id(0);
    if (index >= count)
        return;
    spot at = locate(index, blocks, owners, paths);
    GLOBAL const fy_tuner_path *path = paths + at.channel;
    GLOBAL const float2 *spectrum = spectra + at.block * size;
    GLOBAL const float *weights = tables + path->weights;
    u32 reach = path->reach;
    u32 above = (0 - at.point) & (path->points - 1);
    u32 below = path->points - above;

    float2 sum = make_float2(0.0f, 0.0f);
    if (above < reach)
        sum = add_scaled(sum, load_bin(spectrum, size, path->bin + above), weights[reach + above]);
    if (below <= reach)
        sum = add_scaled(sum, load_bin(spectrum, size, path->bin - below), weights[reach - below]);
    rows[index] = sum;
}

DEVICE void store_in_ring(GLOBAL float2 *rings, GLOBAL const fy_tuner_path *path, u32 index,
                          float2 sample)
{
    u32 place = index & path->ring_mask;
    rings[path->ring + place] = sample;
    if (place < path->taps)
        rings[path->ring + place + path->ring_mask + 1] = sample;
}

KERNEL GROUP_SIZE(GROUP) void mix_down(GLOBAL const float2 *RESTRICT rows, u32 count,
                                       u64 first_block, u32 blocks,
                                       GLOBAL const u32 *RESTRICT owners,
                                       GLOBAL const fy_tuner_path *RESTRICT paths,
                                       GLOBAL float2 *RESTRICT rings)
{
    u32 index = (u32)global_id(0);
    if (index >= count)
        return;
    spot at = locate(index, blocks, owners, paths);
    GLOBAL const fy_tuner_path *path = paths + at.channel;
    u32 overlap = path->points / FY_TUNER_OVERLAPS;
    u32 hop = path->points - overlap;
    u32 sample = at.point - overlap / 2;
    if (sample >= hop)
        return;

    u64 block = first_block + at.block;
    float cosine;
    float sine;
    fy_tuner_phasor(path->first_turn + block * path->block_turn + sample * path->sample_turn,
                    &cosine, &sine);
    float2 mixed = times(rows[index], make_float2(cosine, sine));
    store_in_ring(rings, path, (u32)block * hop + sample, mixed);
}

/* ---- Outputs ---- */

DEVICE float2 filter(GLOBAL const float2 *samples, GLOBAL const float4 *row, u32 taps)
{
    float2 total = make_float2(0.0f, 0.0f);
    for (u32 first = 0; first < taps; first += SEGMENT_TAPS) {
        float2 even = make_float2(0.0f, 0.0f);
        float2 odd = make_float2(0.0f, 0.0f);
        for (u32 tap = first; tap < min(first + SEGMENT_TAPS, taps); tap += 4) {
            float4 four = row[tap / 4];
            even = add_scaled(add_scaled(even, samples[tap], four.x), samples[tap + 2], four.z);
            odd = add_scaled(add_scaled(odd, samples[tap + 1], four.y), samples[tap + 3], four.w);
        }
        total = make_float2(total.x + (even.x + odd.x), total.y + (even.y + odd.y));
    }
    return total;
}

KERNEL GROUP_SIZE(GROUP) void resample(GLOBAL const float2 *RESTRICT rings,
                                       GLOBAL const fy_tuner_path *RESTRICT paths,
                                       GLOBAL const float4 *RESTRICT tables,
                                       GLOBAL const fy_tuner_span *RESTRICT spans, u32 channels,
                                       u32 count, float scale, GLOBAL encoded *RESTRICT output,
                                       i64 offset, GLOBAL u32 *total_clipped)
{
    u32 index = (u32)global_id(0);
    if (index >= count)
        return;
    u32 channel = fy_tuner_span_of(spans, channels, index);
    GLOBAL const fy_tuner_path *path = paths + channel;
    fy_tuner_span span = fy_tuner_span_skip(spans[channel], path, index - spans[channel].start);

    u32 taps = path->taps;
    u64 phase = (span.fraction >> 32) * path->phases;
    GLOBAL const float2 *samples = rings + path->ring + (span.oldest & path->ring_mask);
    GLOBAL const float4 *row = tables + (path->filter + (i64)(phase >> 32) * taps) / 4;
    float2 y = filter(samples, row, taps);
    if (path->blends) {
        float2 next = filter(samples, row + taps / 4, taps);
        y = add_scaled(y, make_float2(next.x - y.x, next.y - y.y), (u32)phase / 4294967296.0f);
    }

    u32 clipped = 0;
    output[offset + span.target] = encode(y, scale, &clipped);
    add_clipped(total_clipped, clipped);
}

/* ---- A change of channels, or a new stream ---- */

/* A group gives one channel's ring its history before `next_block`: from the old ring of channel
 * `was`, or zeroes if that is -1 or there is no such table. */
KERNEL GROUP_SIZE(GROUP) void carry(GLOBAL const float2 *RESTRICT old_rings,
                                    GLOBAL const fy_tuner_path *RESTRICT old_paths,
                                    GLOBAL const i32 *RESTRICT was, u32 next_block,
                                    GLOBAL const fy_tuner_path *RESTRICT paths,
                                    GLOBAL float2 *RESTRICT rings)
{
    GLOBAL const fy_tuner_path *path = paths + group_id(0);
    i32 old = was ? was[group_id(0)] : -1;
    u32 newest = next_block * (path->points - path->points / FY_TUNER_OVERLAPS) - 1;
    for (u32 age = local_id(0); age < fy_tuner_history(path->points, path->taps); age += GROUP) {
        float2 sample = make_float2(0.0f, 0.0f);
        if (old >= 0)
            sample = old_rings[old_paths[old].ring + ((newest - age) & old_paths[old].ring_mask)];
        store_in_ring(rings, path, newest - age, sample);
    }
}
