/* Scores of windows; query.h has the sums that they are made of.
 *
 * A work-group takes one tile of each of a few images, and stages the pixels under it and the
 * query's taps in local memory: all at once if they fit, else a chunk of one channel at a time.
 * A work-item keeps a strip of windows in registers, so that a pixel read from local memory meets
 * up to eight taps. Neighbouring work-items take neighbouring rows, whose odd pitch puts them in
 * different banks. The scores go back through local memory, to leave in the map's order.
 *
 * Defines: METRIC (a ferry_metric), ARITHMETIC, WEIGHTED, GROUP, PATCH_BYTES and TAPS. */

#define STRIP TILES_STRIP
#define ABSOLUTE (METRIC == 0)
#define DIFFERENCE (METRIC <= 2)
#define NORMED (METRIC == 2 || METRIC == 4 || METRIC == 6)
#define CENTRED (METRIC >= 5)

#define PACKED (ARITHMETIC == 0) /* up to four channels of uint8 in a word */
#define INTEGRAL (ARITHMETIC <= 2)
#if ARITHMETIC <= 1
typedef u32 number;
typedef u32 sum_type;
#elif ARITHMETIC == 2
typedef u32 number;
typedef u64 sum_type;
#elif ARITHMETIC == 3
typedef float number;
typedef float sum_type;
#else
typedef double number;
typedef double sum_type;
#endif

/* Terms are added in runs of about this many. The runs' total carries its own rounding error. */
#define RUN_TERMS 96

typedef struct strip_sum {
    sum_type run[STRIP];
    sum_type total[STRIP];
    sum_type lost[STRIP];
} strip_sum;

/* A work-item's windows. What a metric does not use, the compiler drops. */
typedef struct strip {
    strip_sum score;
    strip_sum energy;
    /* The mean of the channel in hand is one of its pixels plus this offset, which leaves a flat
     * window exactly zero and loses nothing on data far from zero. */
    strip_sum offset;
    number pivot[STRIP];
    bool has_pivot;
} strip;

typedef struct staged_taps {
    number values[TAPS];
    number weights[WEIGHTED ? TAPS : 1];
    number shares[CENTRED ? TAPS : 1];
} staged_taps;

/* A box of images, rows, columns and channels. */
typedef struct box {
    u32 image;
    u32 y;
    u32 x;
    u32 channel;
} box;

DEVICE void clear_sum(strip_sum *sum)
{
    UNROLL
    for (int window = 0; window < STRIP; window++) {
        sum->run[window] = 0;
        sum->total[window] = 0;
        sum->lost[window] = 0;
    }
}

DEVICE void end_run(strip_sum *sum)
{
#if !INTEGRAL
    UNROLL
    for (int window = 0; window < STRIP; window++) {
        sum_type before = sum->total[window];
        sum_type after = before + sum->run[window];
        sum->lost[window] += sum->run[window] - (after - before);
        sum->total[window] = after;
        sum->run[window] = 0;
    }
#endif
}

DEVICE sum_type sum_of(const strip_sum *sum, int window)
{
#if INTEGRAL
    return sum->run[window];
#else
    sum_type mended = sum->total[window] + sum->lost[window];
    return isnan(mended) ? sum->total[window] : mended; /* which may be infinite */
#endif
}

DEVICE void add_term(strip *windows, int window, bool averaging, number pixel, number value,
                     number weight)
{
    sum_type *score = &windows->score.run[window];
#if PACKED
    pixel = WEIGHTED ? pixel & weight : pixel;
    u32 distance = bytes_distance(pixel, value);
    *score = ABSOLUTE ? bytes_sad(pixel, value, *score) : bytes_dot(distance, distance, *score);
#elif INTEGRAL
    u32 distance = (max(pixel, value) - min(pixel, value)) & (WEIGHTED ? weight : ~0u);
    *score += ABSOLUTE ? distance : distance * distance;
#else
    if (CENTRED)
        pixel -= windows->pivot[window];
    if (averaging) {
        windows->offset.run[window] = fma(value, pixel, windows->offset.run[window]);
        return;
    }
    if (CENTRED)
        pixel -= sum_of(&windows->offset, window);
    number difference = pixel - value;
    if (ABSOLUTE)
        *score = fma(fabs(difference), weight, *score);
    else if (DIFFERENCE)
        *score = fma(difference * weight, difference, *score);
    else
        *score = fma(value, pixel, *score);
    if (NORMED)
        windows->energy.run[window] = fma(pixel * weight, pixel, windows->energy.run[window]);
#endif
}

/* Adds `count` taps of a row, from `first`; `count` is a constant. */
DEVICE void add_taps(strip *windows, bool averaging, int count, LOCAL const number *pixels,
                     LOCAL const staged_taps *taps, u32 first)
{
    number row[STRIP + 7];
    UNROLL
    for (int x = 0; x < STRIP + 7; x++)
        row[x] = x < STRIP + count - 1 ? pixels[x] : 0;
    UNROLL
    for (int tap = 0; tap < 8; tap++) {
        if (tap < count) {
            number value = averaging ? taps->shares[first + tap] : taps->values[first + tap];
            number weight = WEIGHTED ? taps->weights[first + tap] : 1;
            UNROLL
            for (int window = 0; window < STRIP; window++)
                add_term(windows, window, averaging, row[window + tap], value, weight);
        }
    }
}

DEVICE void end_runs(strip *windows, bool averaging)
{
    if (averaging) {
        end_run(&windows->offset);
    } else {
        end_run(&windows->score);
        end_run(&windows->energy);
    }
}

DEVICE void add_chunk(strip *windows, bool averaging, LOCAL const number *pixels, u32 pitch,
                      LOCAL const staged_taps *taps, u32 first, box size)
{
    u32 run = 0;
    for (u32 y = 0; y < size.y; y++, pixels += pitch, first += size.x) {
        u32 x = 0;
        for (; x + 8 <= size.x; x += 8)
            add_taps(windows, averaging, 8, pixels + x, taps, first + x);
        for (; x + 2 <= size.x; x += 2)
            add_taps(windows, averaging, 2, pixels + x, taps, first + x);
        if (x < size.x)
            add_taps(windows, averaging, 1, pixels + x, taps, first + x);
        run += size.x;
        if (run >= RUN_TERMS || y == size.y - 1) {
            end_runs(windows, averaging);
            run = 0;
        }
    }
}

/* The pivot is the first pixel that counts towards the mean. */
DEVICE void find_pivot(strip *windows, LOCAL const number *pixels, u32 pitch,
                       LOCAL const staged_taps *taps, u32 first, box size)
{
    for (u32 tap = 0; tap < size.y * size.x && !windows->has_pivot; tap++) {
        windows->has_pivot = taps->shares[first + tap] != 0;
        UNROLL
        for (int window = 0; window < STRIP; window++)
            windows->pivot[window] =
                pixels[tap / size.x * pitch + TILES_REMAINDER(tap, size.x) + window];
    }
}

/* Division by multiplication, for indices within local memory. */
DEVICE u32 reciprocal(u32 divisor)
{
    return 0x7fffffffu / divisor + 1;
}

DEVICE u32 divide(u32 index, u32 inverse)
{
    return (u32)((u64)index * inverse >> 31);
}

DEVICE number read_pixel(GLOBAL const u8 *pixels, u32 bytes, i64 at)
{
    if (PACKED || bytes == 1)
        return pixels[at];
    if (INTEGRAL || bytes == 2)
        return ((GLOBAL const u16 *)pixels)[at];
    if (sizeof(number) == 4 || bytes == 4)
        return ((GLOBAL const float *)pixels)[at];
    return ((GLOBAL const number *)pixels)[at];
}

/* Stages a box of pixels as [image][channel][y][x], reading them in their order in memory. */
DEVICE void stage_pixels(LOCAL number *patch, GLOBAL const u8 *pixels,
                         const tiles_score_layout *layout, box start, box size)
{
    const i64 *strides = layout->pixel_strides;
    i64 corner = layout->pixel_offset + start.image * strides[0] + start.y * strides[1] +
                 start.x * strides[2] + start.channel * strides[3];
    bool planar = max(strides[3], -strides[3]) > max(strides[2], -strides[2]);
    u32 inner = planar ? size.x : size.channel;
    u32 middle = planar ? size.y : size.x;
    u32 by_inner = reciprocal(inner);
    u32 by_middle = reciprocal(middle);
    u32 plane = layout->patch_rows * layout->patch_pitch;

    for (u32 index = local_id(0); index < size.y * size.x * size.channel; index += GROUP) {
        u32 line = divide(index, by_inner);
        u32 outer = divide(line, by_middle);
        u32 y = planar ? line - outer * middle : outer;
        u32 x = planar ? index - line * inner : line - outer * middle;
        u32 channel = planar ? outer : index - line * inner;
        i64 from = corner + y * strides[1] + x * strides[2] + channel * strides[3];
        u32 to = y * layout->patch_pitch + x;
        for (u32 image = 0; image < size.image; image++, from += strides[0]) {
            number pixel = read_pixel(pixels, layout->pixel_bytes, from);
            if (PACKED)
                ((LOCAL u8 *)patch)[4 * (image * plane + to) + channel] = (u8)pixel;
            else
                patch[(image * layout->chunk[2] + channel) * plane + to] =
                    NORMED ? pixel * layout->scale : pixel;
        }
    }
}

/* `given` is the values, the weights and the shares, each [channel][y][x], and then the norm. */
DEVICE void stage_taps(LOCAL staged_taps *taps, GLOBAL const number *given,
                       const tiles_score_layout *layout, u32 channels, box start, box size)
{
    i64 terms = (i64)layout->query[0] * layout->query[1] * channels;
    i64 first = ((i64)start.channel * layout->query[0] + start.y) * layout->query[1] + start.x;
    for (u32 tap = local_id(0); tap < size.channel * size.y * size.x; tap += GROUP) {
        i64 from = first + (i64)(tap / size.x) * layout->query[1] + TILES_REMAINDER(tap, size.x);
        taps->values[tap] = given[from];
        if (WEIGHTED)
            taps->weights[tap] = given[terms + from];
        if (CENTRED)
            taps->shares[tap] = given[2 * terms + from];
    }
}

/* Every comparison here is false for NaN, which so passes through. */
DEVICE sum_type final_score(const strip *windows, int window, number norm, bool clamps)
{
    sum_type score = sum_of(&windows->score, window);
#if NORMED
    sum_type energy = sum_of(&windows->energy, window);
    sum_type norms = DIFFERENCE ? sqrt(energy) * norm : sqrt(energy);
    if (norms == 0)
        return DIFFERENCE && score != 0 ? 1 : 0;
    score /= norms;
    score = clamps && score > 1 ? 1 : score;
    score = score < -1 ? -1 : score;
#endif
    return score;
}

DEVICE void write_scores(GLOBAL u8 *scores, LOCAL const sum_type *staged, u32 pitch,
                         const tiles_score_layout *layout, box start, box size)
{
    const i64 *strides = layout->score_strides;
    u32 by_columns = reciprocal(size.x);
    for (u32 index = local_id(0); index < size.y * size.x; index += GROUP) {
        u32 y = divide(index, by_columns);
        u32 x = index - y * size.x;
        i64 to = layout->score_offset + start.image * strides[0] + (start.y + y) * strides[1] +
                 (start.x + x) * strides[2];
        for (u32 image = 0; image < size.image; image++, to += strides[0]) {
            sum_type score = staged[(image * layout->tile[1] + y) * pitch + x];
            if (layout->score_bytes == sizeof score)
                ((GLOBAL sum_type *)scores)[to] = score;
            else
                ((GLOBAL float *)scores)[to] = (float)score;
        }
    }
}

KERNEL GROUP_SIZE_AND_COUNT(GROUP, 2) void tiles_score(GLOBAL const u8 *RESTRICT pixels,
                                                       GLOBAL const number *RESTRICT given_taps,
                                                       GLOBAL u8 *RESTRICT scores,
                                                       tiles_score_layout layout)
{
    SHARED sum_type storage[PATCH_BYTES / sizeof(sum_type)];
    SHARED staged_taps taps;
    LOCAL number *patch = (LOCAL number *)storage;

    /* The work-group's windows. */
    u32 across = (layout.map[2] + layout.tile[2] - 1) / layout.tile[2];
    u32 down = (layout.map[1] + layout.tile[1] - 1) / layout.tile[1];
    box start = {group_id(0) / across / down * layout.tile[0],
                 TILES_REMAINDER(group_id(0) / across, down) * layout.tile[1],
                 TILES_REMAINDER(group_id(0), across) * layout.tile[2], 0};
    box size = {min(layout.tile[0], layout.map[0] - start.image),
                min(layout.tile[1], layout.map[1] - start.y),
                min(layout.tile[2], layout.map[2] - start.x), 0};

    /* The work-item's. */
    u32 row = TILES_REMAINDER(local_id(0), layout.tile[1]);
    u32 image = TILES_REMAINDER(local_id(0) / layout.tile[1], layout.tile[0]);
    u32 column = local_id(0) / layout.tile[1] / layout.tile[0] * STRIP;
    bool active = image < size.image && row < size.y && column < size.x;
    strip windows;
    clear_sum(&windows.score);
    clear_sum(&windows.energy);

    /* A strip that overhangs the image reads zeroes, as do a packed word's unused channels. */
    u32 plane = layout.patch_rows * layout.patch_pitch;
    for (u32 at = local_id(0); at < layout.tile[0] * layout.chunk[2] * plane; at += GROUP)
        patch[at] = 0;

    /* A centred metric goes over each channel twice, first for its mean. */
    u32 channels = PACKED ? 1 : layout.query[2];
    u32 chunks_across = (layout.query[1] + layout.chunk[1] - 1) / layout.chunk[1];
    u32 chunks = (layout.query[0] + layout.chunk[0] - 1) / layout.chunk[0] * chunks_across;
    u32 steps = CENTRED ? 2 * chunks : chunks;
    u32 step = 0;
    do { /* PoCL would compile what follows twice if this loop could be skipped */
        u32 channel_step = TILES_REMAINDER(step, steps);
        u32 chunk = channel_step < chunks ? channel_step : channel_step - chunks;
        box from = {0, chunk / chunks_across * layout.chunk[0],
                    TILES_REMAINDER(chunk, chunks_across) * layout.chunk[1], step / steps};
        box part = {0, min(layout.chunk[0], layout.query[0] - from.y),
                    min(layout.chunk[1], layout.query[1] - from.x), layout.chunk[2]};
        u32 staged_channel = from.channel % layout.chunk[2];

        group_barrier();
        if (chunks > 1 || (channel_step == 0 && staged_channel == 0)) {
            box corner = {start.image, start.y + from.y, start.x + from.x, from.channel};
            box extent = {size.image, size.y + part.y - 1, size.x + part.x - 1,
                          PACKED ? layout.query[2] : part.channel};
            stage_pixels(patch, pixels, &layout, corner, extent);
            stage_taps(&taps, given_taps, &layout, channels, from, part);
        }
        group_barrier();

        if (CENTRED && channel_step == 0) {
            clear_sum(&windows.offset);
            windows.has_pivot = false;
        }
        if (active) {
            LOCAL const number *under = patch + (image * layout.chunk[2] + staged_channel) * plane +
                                        row * layout.patch_pitch + column;
            u32 first = staged_channel * part.y * part.x;
            if (CENTRED && channel_step < chunks) {
                find_pivot(&windows, under, layout.patch_pitch, &taps, first, part);
                add_chunk(&windows, true, under, layout.patch_pitch, &taps, first, part);
            } else {
                add_chunk(&windows, false, under, layout.patch_pitch, &taps, first, part);
            }
        }
    } while (++step < channels * steps);

    u32 pitch = layout.tile[2] | 1;
    number norm = NORMED ? given_taps[3 * (i64)layout.query[0] * layout.query[1] * channels] : 0;
    group_barrier();
    if (active) {
        UNROLL
        for (int window = 0; window < STRIP; window++)
            storage[(image * layout.tile[1] + row) * pitch + column + window] =
                final_score(&windows, window, norm, layout.clamps);
    }
    group_barrier();
    write_scores(scores, storage, pitch, &layout, start, size);
}
