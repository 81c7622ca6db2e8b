/* From a pair's sums to its scores. This follows transform.cl.
 *
 * A work-item estimates the score of one window of each tile, and keeps it if its error cannot
 * matter. Then the whole work-group computes each of its other windows term by term, in double and
 * in one order, so that a NaN stays in its own windows and a perfect match is exactly zero. */

/* The numbers that follow each channel's pivot. */
typedef struct constants {
    GLOBAL const double *anchors; /* for each channel, a tap that counts towards its mean */
    GLOBAL const double *values;  /* these four are as in query.h */
    GLOBAL const double *weights;
    GLOBAL const double *shares;
    GLOBAL const double *channel_weights;
} constants;

/* In a search the tolerances are zero, so that equal windows tie. */
DEVICE bool is_sure(const tiles_fourier_layout *layout, tiles_estimate score)
{
    if (score.error <= layout->tolerance[0] * fabs(score.value) + layout->tolerance[1])
        return score.error < INFINITY;
    return !layout->exact && layout->score_bytes == 4 &&
           (float)(score.value - score.error) == (float)(score.value + score.error);
}

DEVICE void write_score(GLOBAL u8 *scores, const tiles_fourier_layout *layout, corner window,
                        double score)
{
    const i64 *strides = layout->score_strides;
    i64 at = layout->score_offset + window.image * strides[0] + window.y * strides[1] +
             window.x * strides[2];
    if (layout->exact && layout->score_bytes == 4)
        ((GLOBAL u32 *)scores)[at] = (u32)score;
    else if (layout->exact)
        ((GLOBAL u64 *)scores)[at] = (u64)score;
    else if (layout->score_bytes == 4)
        ((GLOBAL float *)scores)[at] = (float)score;
    else
        ((GLOBAL double *)scores)[at] = score;
}

DEVICE corner window_of(const tiles_fourier_layout *layout, u32 pair, u32 part, u32 number)
{
    corner window = corner_of(layout, pair, part);
    window.y += number / layout->step[1];
    window.x += TILES_REMAINDER(number, layout->step[1]);
    return window;
}

DEVICE double read_tap(GLOBAL const u8 *pixels, const tiles_fourier_layout *layout, i64 first,
                       u32 tap)
{
    return read_pixel(pixels, layout->pixel_bytes,
                      first + tap / layout->query[1] * layout->pixel_strides[1] +
                          TILES_REMAINDER(tap, layout->query[1]) * layout->pixel_strides[2]);
}

/* Gives every work-item the sum of all their parts. */
DEVICE point sum_over_group(LOCAL point *parts, point part)
{
    parts[local_id(0)] = part;
    group_barrier();
    if (local_id(0) == 0) {
        for (u32 item = 1; item < GROUP; item++)
            part = add(part, parts[item]);
        parts[GROUP] = part;
    }
    group_barrier();
    return parts[GROUP];
}

/* A mean is one of the window's pixels plus an offset, which leaves a flat window exactly zero. */
DEVICE double score_directly(GLOBAL const u8 *pixels, const constants *query,
                             const tiles_fourier_layout *layout, corner window, LOCAL point *parts)
{
    const tiles_expansion *expansion = &layout->expansion;
    u32 area = layout->query[0] * layout->query[1];
    double score = 0;
    double energy = 0;
    u32 channel = 0;
    do {
        i64 first = pixel_place(layout, window) + channel * layout->pixel_strides[3];
        double pivot =
            expansion->centred ? read_tap(pixels, layout, first, (u32)query->anchors[channel]) : 0;
        double offset = 0;
        for (u32 tap = local_id(0); tap < (expansion->centred ? area : 0); tap += GROUP)
            offset = fma(query->shares[channel * area + tap],
                         read_tap(pixels, layout, first, tap) - pivot, offset);
        offset = sum_over_group(parts, make_point(offset, 0)).re;

        for (u32 tap = local_id(0); tap < area; tap += GROUP) {
            double pixel = read_tap(pixels, layout, first, tap) - pivot - offset;
            double value = query->values[channel * area + tap];
            double weight = query->weights[channel * area + tap];
            score = expansion->difference ? fma((pixel - value) * weight, pixel - value, score)
                                          : fma(value, pixel, score);
            energy = fma(pixel * weight, pixel, energy);
        }
    } while (++channel < expansion->channels);
    point sums = sum_over_group(parts, make_point(score, energy));
    return expansion->normed ? tiles_normalise(expansion, sums.re, sums.im) : sums.re;
}

KERNEL GROUP_SIZE_AND_COUNT(GROUP, 2) void tiles_finish(GLOBAL const u8 *RESTRICT pixels,
                                                        GLOBAL const double *RESTRICT pivots,
                                                        GLOBAL const double *RESTRICT planes,
                                                        GLOBAL u8 *RESTRICT scores,
                                                        tiles_fourier_layout layout)
{
    SHARED point parts[GROUP + 1];
    SHARED u32 unsure[2 * GROUP]; /* twice a window's number in its tile, plus the tile's part */
    SHARED u32 unsure_count;
    const tiles_expansion *expansion = &layout.expansion;
    i64 terms = (i64)layout.query[0] * layout.query[1] * expansion->channels;
    GLOBAL const double *values = pivots + 2 * expansion->channels;
    constants query = {pivots + expansion->channels, values, values + terms, values + 2 * terms,
                       values + 3 * terms};

    u32 windows = layout.step[0] * layout.step[1];
    u32 groups = (windows + GROUP - 1) / GROUP;
    u32 pair = group_id(0) / groups;
    u32 number = TILES_REMAINDER(group_id(0), groups) * GROUP + local_id(0);
    if (local_id(0) == 0)
        unsure_count = 0;
    group_barrier();

    GLOBAL const double *first =
        planes + 2 * plane_place(&layout, pair, expansion->channels + expansion->squares);
    u32 index =
        (number / layout.step[1] << layout.levels[1]) + TILES_REMAINDER(number, layout.step[1]);
    for (u32 part = 0; part < (number < windows ? 2 : 0); part++) {
        corner window = window_of(&layout, pair, part, number);
        if (window.image >= layout.map[0] || window.y >= layout.map[1] || window.x >= layout.map[2])
            continue;
        tiles_sums sums = {first + 2 * index + part,
                           first + (2u << (layout.levels[0] + layout.levels[1])),
                           2 * layout.plane_pitch};
        tiles_estimate score = tiles_estimate_score(expansion, &sums, query.channel_weights);
        if (is_sure(&layout, score))
            write_score(scores, &layout, window, score.value);
        else
            unsure[atomic_add_u32(&unsure_count, 1)] = 2 * number + part;
    }
    group_barrier();

    for (u32 at = 0; at < unsure_count; at++) {
        corner window = window_of(&layout, pair, unsure[at] % 2, unsure[at] / 2);
        double score = score_directly(pixels, &query, &layout, window, parts);
        if (local_id(0) == 0)
            write_score(scores, &layout, window, score);
    }
}
