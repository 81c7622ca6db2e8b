/* The sums of a strip of windows, which stay in registers; query.h has the formulas.
 *
 * A row of the query is taken a piece at a time, so that a pixel read from local memory meets up to
 * PIECE taps. Terms are added in the order of plane, chunk, row and column, and chunks depend on
 * the query alone. So equal windows get equal scores, whatever the layout, the tile or the piece.
 *
 * Defines: PIECE. */

/* The pixels under a strip and a piece. */
#define SPAN (STRIP + TAP_PIXELS * (PIECE - 1))

#if SCORE == TILES_UINT64
typedef u64 sum_type;
#else
typedef number sum_type;
#endif

typedef struct strip_sum {
    sum_type run[STRIP];
    sum_type total[STRIP];
    sum_type lost[STRIP];
} strip_sum;

/* What a metric does not use, the compiler drops. */
typedef struct strip {
    strip_sum score;
    strip_sum energy;
    /* The mean of the plane in hand is one of its pixels plus an offset, which leaves a flat window
     * exactly zero and loses nothing on data far from zero. With bytes, `offset` is a plain sum. */
    strip_sum offset;
    number pivot[STRIP];
    number shift[STRIP]; /* the finished offset */
    bool has_pivot;
    u64 crossed_sums[STRIP]; /* for bytes.cl */
    u64 squared_sums[STRIP];
} strip;

/* A chunk of the query, and the pixels under it and a strip. */
typedef struct chunk {
    LOCAL const number *pixels;
    LOCAL const number *taps; /* [array][y][x] */
    u32 rows;
    u32 columns;
} chunk;

DEVICE LOCAL const number *staged_row(const tiles_shape *shape, const chunk *part, u32 array, u32 y)
{
    return part->taps + (array * shape->chunk_rows + y) * WHOLE_QUADS(shape->chunk_taps);
}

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
#if REAL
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

DEVICE sum_type sum_of(const strip_sum *sum, const tiles_shape *shape, int window)
{
#if REAL
    sum_type mended = sum->total[window] + sum->lost[window];
    return shape->compensated && !isnan(mended) ? mended : sum->total[window]; /* or infinite */
#else
    return sum->run[window];
#endif
}

DEVICE void add_term(strip *windows, int window, bool averaging, number pixel, number value,
                     number weight)
{
    sum_type *score = &windows->score.run[window];
    sum_type *energy = &windows->energy.run[window];
    sum_type *offset = &windows->offset.run[window];
#if BYTES && EXACT
    pixel = WEIGHTED ? pixel & weight : pixel;
    u32 distance = ABSOLUTE ? 0 : bytes_distance(pixel, value);
    *score = ABSOLUTE ? bytes_sad(pixel, value, *score) : bytes_dot(distance, distance, *score);
#elif BYTES
    *score = bytes_dot(pixel, value, *score);
    if (NORMED)
        *energy = bytes_dot(WEIGHTED ? pixel & weight : pixel, pixel, *energy);
    if (CENTRED)
        *offset = bytes_dot(pixel, WEIGHTED ? weight & 0x01010101 : 0x01010101, *offset);
#elif !REAL
    u32 distance = (max(pixel, value) - min(pixel, value)) & (WEIGHTED ? weight : ~0u);
    *score += ABSOLUTE ? distance : distance * distance;
#else
    if (CENTRED)
        pixel -= windows->pivot[window];
    if (averaging) {
        *offset = fma(value, pixel, *offset);
        return;
    }
    if (CENTRED && WEIGHTED)
        pixel -= windows->shift[window];
    number difference = pixel - value;
    if (ABSOLUTE)
        *score = WEIGHTED ? fma(fabs(difference), weight, *score) : *score + fabs(difference);
    else if (DIFFERENCE)
        *score = fma(WEIGHTED ? difference * weight : difference, difference, *score);
    else
        *score = fma(value, pixel, *score);
    if (NORMED)
        *energy = fma(WEIGHTED ? pixel * weight : pixel, pixel, *energy);
#endif
}

/* Reads as many of `most` numbers as the first `count` need. */
DEVICE void read_quads(quad *numbers, LOCAL const number *from, int most, u32 count)
{
    UNROLL
    for (int at = 0; at < QUADS(most); at++) {
        quad zeroes = {{0, 0, 0, 0}};
        numbers[at] = zeroes;
        if (4 * at < count)
            numbers[at] = *(LOCAL const quad *)(from + 4 * at);
    }
}

/* The taps in the piece that starts at `x`. Where pieces are all whole, the compiler sees it. */
DEVICE u32 piece_taps(const tiles_shape *shape, const chunk *part, u32 x)
{
#ifdef SHAPE
    if (shape->row_taps % PIECE == 0 && shape->chunk_taps % PIECE == 0)
        return PIECE;
#endif
    return min((u32)PIECE, part->columns - x);
}

DEVICE void add_piece(strip *windows, bool averaging, const tiles_shape *shape, const chunk *part,
                      u32 y, u32 x)
{
    u32 count = piece_taps(shape, part, x);
    quad row[QUADS(SPAN)];
    quad values[QUADS(PIECE)];
    quad weights[QUADS(PIECE)];
    read_quads(values, staged_row(shape, part, averaging ? SHARES : VALUES, y) + x, PIECE, count);
    read_quads(weights, staged_row(shape, part, WEIGHTS, y) + x, PIECE,
               WEIGHTED && !averaging ? count : 0);
    read_quads(row, part->pixels + y * shape->patch_pitch + x * TAP_PIXELS, SPAN,
               STRIP + TAP_PIXELS * (count - 1));
    UNROLL
    for (int tap = 0; tap < PIECE; tap++) {
        if (tap < count) {
            UNROLL
            for (int window = 0; window < STRIP; window++) {
                int at = window + TAP_PIXELS * tap;
                add_term(windows, window, averaging, row[at / 4].at[at % 4],
                         values[tap / 4].at[tap % 4], weights[tap / 4].at[tap % 4]);
            }
        }
    }
}

DEVICE void add_chunk(strip *windows, bool averaging, const tiles_shape *shape, const chunk *part)
{
    NO_UNROLL
    for (u32 top = 0; top < part->rows; top += shape->run_rows) {
        NO_UNROLL
        for (u32 y = top; y < min(top + shape->run_rows, part->rows); y++) {
            NO_UNROLL
            for (u32 x = 0; x < part->columns; x += PIECE)
                add_piece(windows, averaging, shape, part, y, x);
        }
        if (averaging) {
            end_run(&windows->offset);
        } else {
            end_run(&windows->score);
            end_run(&windows->energy);
        }
    }
}

#if REAL && CENTRED && WEIGHTED

/* The pivot is the first pixel that counts towards the mean. */
DEVICE void average_chunk(strip *windows, const tiles_shape *shape, const chunk *part)
{
    for (u32 tap = 0; tap < part->rows * part->columns && !windows->has_pivot; tap++) {
        u32 y = tap / part->columns;
        u32 x = TILES_REMAINDER(tap, part->columns);
        windows->has_pivot = staged_row(shape, part, SHARES, y)[x] != 0;
        if (!windows->has_pivot)
            continue;
        LOCAL const number *under = part->pixels + y * shape->patch_pitch;
        UNROLL
        for (int window = 0; window < STRIP; window++)
            windows->pivot[window] = under[x + window];
    }
    add_chunk(windows, true, shape, part);
}

DEVICE void end_averaging(strip *windows, const tiles_shape *shape)
{
    UNROLL
    for (int window = 0; window < STRIP; window++)
        windows->shift[window] = sum_of(&windows->offset, shape, window);
}

#elif REAL && CENTRED

/* With no mask, the strip's windows share the sums of their columns, each about its top pixel. */
DEVICE void average_piece(strip *windows, const tiles_shape *shape, const chunk *part, u32 x)
{
    u32 count = piece_taps(shape, part, x);
    quad tops[QUADS(SPAN)];
    read_quads(tops, part->pixels + x, SPAN, STRIP + count - 1);
    number columns[SPAN];
    UNROLL
    for (int at = 0; at < SPAN; at++)
        columns[at] = 0;
    NO_UNROLL
    for (u32 y = 1; y < part->rows; y++) {
        quad row[QUADS(SPAN)];
        read_quads(row, part->pixels + y * shape->patch_pitch + x, SPAN, STRIP + count - 1);
        UNROLL
        for (int at = 0; at < SPAN; at++)
            columns[at] += row[at / 4].at[at % 4] - tops[at / 4].at[at % 4];
    }
    UNROLL
    for (int window = 0; window < STRIP; window++) {
        if (!windows->has_pivot)
            windows->pivot[window] = tops[window / 4].at[window % 4];
        UNROLL
        for (int at = window; at < window + PIECE; at++)
            if (at - window < count)
                windows->offset.run[window] += fma(tops[at / 4].at[at % 4] - windows->pivot[window],
                                                   (number)part->rows, columns[at]);
    }
    windows->has_pivot = true;
}

DEVICE void average_chunk(strip *windows, const tiles_shape *shape, const chunk *part)
{
    NO_UNROLL
    for (u32 x = 0; x < part->columns; x += PIECE)
        average_piece(windows, shape, part, x);
    end_run(&windows->offset);
}

/* The pivot becomes the number nearest to the mean, which saves a subtraction for each term. What
 * that misses the mean by leaves the product alone, as the taps sum to zero, and comes off the
 * energy. No pixel is nearer to the mean than the pivot is, so that takes at most half. */
DEVICE void end_averaging(strip *windows, const tiles_shape *shape)
{
    number area = (number)shape->height * (number)shape->width;
    number share = 1 / area;
    UNROLL
    for (int window = 0; window < STRIP; window++) {
        number offset = sum_of(&windows->offset, shape, window) * share;
        number nearest = windows->pivot[window] + offset;
        number miss = windows->pivot[window] - nearest + offset;
        windows->pivot[window] = nearest;
        windows->energy.run[window] = -area * miss * miss;
    }
}

#endif

DEVICE void begin_strip(strip *windows)
{
    clear_sum(&windows->score);
    clear_sum(&windows->energy);
    UNROLL
    for (int window = 0; window < STRIP; window++) {
        windows->crossed_sums[window] = 0;
        windows->squared_sums[window] = 0;
    }
}

DEVICE void begin_plane(strip *windows)
{
    clear_sum(&windows->offset);
    windows->has_pivot = false;
    UNROLL
    for (int window = 0; window < STRIP; window++)
        windows->pivot[window] = 0;
}

DEVICE void end_plane(strip *windows, GLOBAL const tiles_query *query, u32 plane)
{
#if BYTES && CENTRED
    UNROLL
    for (int window = 0; window < STRIP; window++) {
        u64 sum = windows->offset.run[window];
        windows->crossed_sums[window] += sum * query->sums[plane];
        windows->squared_sums[window] += sum * sum;
    }
#endif
}

/* Every comparison here is false for NaN, which so passes through. */
DEVICE score_type final_score(const strip *windows, const tiles_shape *shape, int window,
                              GLOBAL const tiles_query *query)
{
    sum_type score = sum_of(&windows->score, shape, window);
    sum_type energy = sum_of(&windows->energy, shape, window);
#if BYTES && !EXACT
    return byte_score(byte_query_of(query),
                      byte_window_of(query->area, energy, windows->squared_sums[window]), score,
                      windows->crossed_sums[window]);
#elif NORMED
    sum_type norms = sqrt(energy) * (DIFFERENCE ? *(GLOBAL const number *)query->norm : 1);
    if (norms == 0)
        return DIFFERENCE && score != 0 ? 1 : 0;
    score /= norms;
#if FORM == TILES_DOUBLES
    score = !DIFFERENCE && score >= FY_TILES_ONE_IN_DOUBLE ? 1 : score;
#endif
    score = query->clamps && score > 1 ? 1 : score;
    return (score_type)(score < -1 ? -1 : score);
#else
    return (score_type)score;
#endif
}
