/* From a pair's sums to its scores. This follows transform.cl.
 *
 * A work-group takes part of a row of a tile. Each work-item estimates the score of one window, and
 * keeps it if its error cannot matter. Then the whole work-group computes each other window term by
 * term, in double and in one order, so that a NaN stays in its own windows and a perfect match is
 * exactly zero. In a flat region every window is unsure; but there each equals its left neighbour,
 * and takes that one's score. */

/* A window's marks. */
#define UNSURE 1
#define DIFFERS 2

/* Comparing a row's windows costs about as much as computing this many. */
#define WORTH_COMPARING 3

/* The numbers that follow each channel's pivot. */
typedef struct constants {
    GLOBAL const double *anchors; /* for each channel, a tap that counts towards its mean */
    GLOBAL const double *values;  /* these four are as in query.h */
    GLOBAL const double *weights;
    GLOBAL const double *shares;
    GLOBAL const double *channel_weights;
} constants;

/* A score as the map will hold it. Rounding is not to make a perfect match of a near one. */
DEVICE double rounded(const tiles_fourier_layout *layout, double score)
{
    if (!layout->exact && layout->score_bytes == 4)
        return (float)score;
    union {
        double value;
        u64 bits;
    } size = {fmax(fabs(score), layout->least_size)};
    if (layout->kept_bits == 0 || !(fabs(score) < INFINITY) || size.value < 1e-290)
        return score;
    size.bits = ((size.bits >> 52) - layout->kept_bits) << 52;
    double grid = size.value;
    double nearest = rint(score / grid) * grid;
    return nearest == 1 && layout->expansion.normed ? score : nearest;
}

/* In a search the tolerances are zero, so that equal windows tie. */
DEVICE bool is_sure(const tiles_fourier_layout *layout, tiles_estimate score)
{
    bool may_be_copy =
        layout->expansion.normed && score.error > 0 && score.value + score.error >= 1;
    if (!may_be_copy &&
        score.error <= layout->tolerance[0] * fabs(score.value) + layout->tolerance[1])
        return score.error < INFINITY;
    bool rounds = !layout->exact && (layout->score_bytes == 4 || layout->kept_bits > 0);
    return rounds &&
           rounded(layout, score.value - score.error) == rounded(layout, score.value + score.error);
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
        ((GLOBAL double *)scores)[at] = rounded(layout, score);
}

DEVICE double read_tap(GLOBAL const u8 *pixels, const tiles_fourier_layout *layout, i64 first,
                       u32 y, u32 x)
{
    return read_pixel(pixels, layout->pixel_bytes,
                      first + y * layout->pixel_strides[1] + x * layout->pixel_strides[2]);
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

/* The work-items take a query's taps in rows of this many. */
#define LANES (GROUP < 16 ? GROUP : 16)

/* A mean is one of the window's pixels plus an offset, which leaves a flat window exactly zero. */
DEVICE double score_directly(GLOBAL const u8 *pixels, const constants *query,
                             const tiles_fourier_layout *layout, corner window, LOCAL point *parts)
{
    const tiles_expansion *expansion = &layout->expansion;
    u32 height = layout->query[0];
    u32 width = layout->query[1];
    double score = 0;
    double energy = 0;
    u32 channel = 0;
    do {
        i64 first = pixel_place(layout, window) + channel * layout->pixel_strides[3];
        u32 anchor = (u32)query->anchors[channel];
        double pivot = expansion->centred ? read_tap(pixels, layout, first, anchor / width,
                                                     TILES_REMAINDER(anchor, width))
                                          : 0;
        double offset = 0;
        for (u32 y = local_id(0) / LANES; y < (expansion->centred ? height : 0); y += GROUP / LANES)
            for (u32 x = local_id(0) % LANES; x < width; x += LANES)
                offset = fma(query->shares[(channel * height + y) * width + x],
                             read_tap(pixels, layout, first, y, x) - pivot, offset);
        offset = sum_over_group(parts, make_point(offset, 0)).re;

        for (u32 y = local_id(0) / LANES; y < height; y += GROUP / LANES) {
            for (u32 x = local_id(0) % LANES; x < width; x += LANES) {
                double pixel = read_tap(pixels, layout, first, y, x) - pivot - offset;
                double value = query->values[(channel * height + y) * width + x];
                double weight = query->weights[(channel * height + y) * width + x];
                score = expansion->difference ? fma((pixel - value) * weight, pixel - value, score)
                                              : fma(value, pixel, score);
                energy = fma(pixel * weight, pixel, energy);
            }
        }
    } while (++channel < expansion->channels);
    point sums = sum_over_group(parts, make_point(score, energy));
    return expansion->normed ? tiles_normalise(expansion, sums.re, sums.im) : sums.re;
}

/* Whether a column of pixels, as high as the query, differs from the one to its left. */
DEVICE bool is_edge(GLOBAL const u8 *pixels, const tiles_fourier_layout *layout, corner top)
{
    bool differs = false;
    for (u32 channel = 0; channel < layout->expansion.channels && !differs; channel++) {
        i64 first = pixel_place(layout, top) + channel * layout->pixel_strides[3];
        for (u32 y = 0; y < layout->query[0]; y++)
            differs |= read_tap(pixels, layout, first - layout->pixel_strides[2], y, 0) !=
                       read_tap(pixels, layout, first, y, 0);
    }
    return differs;
}

/* Marks those of the `count` windows from `first` on that differ from their left neighbours. */
DEVICE void mark_edges(LOCAL u32 *marks, GLOBAL const u8 *pixels,
                       const tiles_fourier_layout *layout, corner first, u32 count)
{
    u32 width = layout->query[1];
    for (u32 column = 1 + local_id(0); column < count + width - 1; column += GROUP) {
        corner top = {first.image, first.y, first.x + column};
        if (!is_edge(pixels, layout, top))
            continue;
        for (u32 x = column < width ? 0 : column - width + 1; x <= min(column, count - 1); x++)
            atomic_or_u32(&marks[x], DIFFERS);
    }
}

KERNEL GROUP_SIZE_AND_COUNT(GROUP, 2) void tiles_finish(GLOBAL const u8 *RESTRICT pixels,
                                                        GLOBAL const double *RESTRICT given,
                                                        GLOBAL const double *RESTRICT planes,
                                                        GLOBAL u8 *RESTRICT scores,
                                                        tiles_fourier_layout layout)
{
    SHARED point parts[GROUP + 1];
    SHARED u32 marks[GROUP];
    SHARED u32 unsure_count;
    const tiles_expansion *expansion = &layout.expansion;
    i64 terms = (i64)layout.query[0] * layout.query[1] * expansion->channels;
    GLOBAL const double *pivots = given + layout.constants;
    GLOBAL const double *values = pivots + 2 * expansion->channels;
    constants query = {pivots + expansion->channels, values, values + terms, values + 2 * terms,
                       values + 3 * terms};

    u32 across = (layout.step[1] + GROUP - 1) / GROUP;
    u32 tile = group_id(0) / across / layout.step[0];
    u32 y = TILES_REMAINDER(group_id(0) / across, layout.step[0]);
    u32 x = TILES_REMAINDER(group_id(0), across) * GROUP;
    corner first = corner_of(&layout, tile / 2, tile % 2);
    first.y += y;
    first.x += x;
    if (first.image >= layout.map[0] || first.y >= layout.map[1] || first.x >= layout.map[2])
        return;
    u32 count = min((u32)GROUP, min(layout.step[1] - x, layout.map[2] - first.x));
    u32 item = local_id(0);
    if (item == 0)
        unsure_count = 0;
    group_barrier();

    double own = 0;
    marks[item] = 0;
    if (item < count) {
        GLOBAL const double *sum =
            planes + 2 * plane_place(&layout, tile / 2, expansion->channels + expansion->squares);
        tiles_sums sums = {sum + 2 * ((y << layout.levels[1]) + x + item) + tile % 2,
                           sum + (2u << (layout.levels[0] + layout.levels[1])),
                           2 * layout.plane_pitch};
        tiles_estimate score = tiles_estimate_score(expansion, &sums, query.channel_weights);
        own = score.value;
        if (!is_sure(&layout, score)) {
            marks[item] = UNSURE;
            atomic_add_u32(&unsure_count, 1);
        }
    }
    group_barrier();
    bool compares = unsure_count >= WORTH_COMPARING;
    if (compares)
        mark_edges(marks, pixels, &layout, first, count);
    group_barrier();

    for (u32 at = 0; at < count && unsure_count > 0; at++) {
        if (!(marks[at] & UNSURE))
            continue;
        corner window = {first.image, first.y, first.x + at};
        double score = score_directly(pixels, &query, &layout, window, parts);
        u32 from = at;
        while (compares && at + 1 < count && !(marks[at + 1] & DIFFERS))
            at++;
        own = item >= from && item <= at ? score : own;
    }
    first.x += item;
    if (item < count)
        write_score(scores, &layout, first, own);
    group_barrier(); /* or PoCL, after the early return, takes that branch to be the same for all */
}
