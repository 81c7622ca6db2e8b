/* Sums over the windows of one row of a batch, written once for float and double. The file that
 * includes this first defines FY_REAL_BITS as 32 or 64. */
#ifndef FY_TILES_CPU_WINDOW_SUMS_H
#define FY_TILES_CPU_WINDOW_SUMS_H

#include "tiles/cpu/lanes.h"

#if FY_REAL_BITS == 32
typedef float real;
typedef fy_f32v realv;
typedef fy_i32v real_truths;
#define real_fma fy_fma
#define real_abs fy_abs
#define gather_reals fy_tiles_gather_floats
#else
typedef double real;
typedef fy_f64v realv;
typedef fy_i64v real_truths;
#define real_fma fy_fma_double
#define real_abs fy_abs_double
#define gather_reals fy_tiles_gather_doubles
#endif

#define REAL_LANES (FY_VECTOR_BYTES * 8 / FY_REAL_BITS)

/* A sum is taken in segments of at most this many terms, and at most SEGMENTS_IN_FLOAT of those
 * are added up before the result moves to a double. That bounds the relative error by
 * (128 + 16) / 2^24, which is under 1e-5. Two segments of integer terms below 2^16 are exact. */
#define SEGMENT_TERMS 128
#define SEGMENTS_IN_FLOAT 16
#define EXACT_SEGMENTS_IN_FLOAT 2

#define TAP_BLOCK 4

typedef enum term_form {
    ABSOLUTE,          /* |I - value| */
    WEIGHTED_ABSOLUTE, /* weight * |I - value| */
    SQUARE,            /* (I - value)^2 */
    WEIGHTED_SQUARE,   /* weight * (I - value)^2 */
    PRODUCT,           /* value * (I - mean) */
    ENERGY,            /* weight * (I - mean)^2 */
    PAIRED = 8,        /* added to a form without weights, if each lane has values of its own */
} term_form;

/* A rectangle of one channel of the query, against a row of windows. */
typedef struct segment {
    const realv *pixels;
    int64_t y_step;
    int64_t x_step;
    const real *values;
    const real *weights;
    int64_t pitch; /* of the taps */
    int64_t rows;
    int64_t columns;
    int64_t windows;
    const realv *means;
    realv *sums;
    bool adds; /* to the sums, rather than replacing them */
    fy_lookahead *ahead;
} segment;

FY_INLINE realv add_term(term_form form, realv sum, realv pixel, realv value, realv weight,
                         realv mean)
{
    form &= ~PAIRED;
    realv difference = pixel - (form == PRODUCT || form == ENERGY ? mean : value);
    switch (form) {
    case ABSOLUTE:
#ifdef FY_TARGET_BASELINE
        return sum + real_abs(difference);
#endif
        /* Multiplying by one moves the addition to the FMA pipes, which would otherwise idle. */
    case WEIGHTED_ABSOLUTE:
        return real_fma(real_abs(difference), weight, sum);
    case SQUARE:
        return real_fma(difference, difference, sum);
    case PRODUCT:
        return real_fma(difference, value, sum);
    default:
        return real_fma(difference * weight, difference, sum);
    }
}

/* Adds `taps` neighbouring taps to `windows` neighbouring windows. Each pixel is loaded once and
 * meets every tap that some window puts on it. Eight sums hide the latency of the additions, and
 * with four taps they still fit in sixteen registers. */
FY_INLINE void add_taps(term_form form, int windows, int taps, realv *sums, const realv *means,
                        const realv *pixel, int64_t step, const real *values, const real *weights,
                        realv one)
{
    realv value[TAP_BLOCK];
    realv weight[TAP_BLOCK];
    FY_UNROLL
    for (int tap = 0; tap < taps; tap++) {
        value[tap] = form & PAIRED ? ((const realv *)values)[tap] : values[tap] - (realv){0};
        weight[tap] = form == ABSOLUTE || form & PAIRED ? one : weights[tap] - (realv){0};
    }
    FY_UNROLL
    for (int x = 0; x < windows + taps - 1; x++) {
        FY_UNROLL
        for (int tap = 0; tap < taps; tap++)
            if (x >= tap && x - tap < windows)
                sums[x - tap] =
                    add_term(form, sums[x - tap], *pixel, value[tap], weight[tap], means[x - tap]);
        pixel += step;
        __asm__("" : "+r"(pixel)); /* one running pointer, not a register for each offset */
    }
}

FY_INLINE void add_block(term_form form, int windows, const segment *part, int64_t first)
{
    realv sums[FY_WINDOW_BLOCK];
    realv means[FY_WINDOW_BLOCK];
    FY_UNROLL
    for (int window = 0; window < windows; window++) {
        sums[window] = (realv){0};
        means[window] = (form & ~PAIRED) >= PRODUCT ? part->means[first + window] : (realv){0};
    }
    realv one = part->weights[0] - (realv){0}; /* read, so that the compiler keeps the product */
    int64_t step = part->x_step;
    int value_step = form & PAIRED ? REAL_LANES : 1;
    for (int64_t y = 0; y < part->rows; y++) {
        const realv *pixel = part->pixels + y * part->y_step + first * step;
        const real *values = part->values + y * part->pitch * value_step;
        const real *weights = part->weights + y * part->pitch;
        int64_t left = part->columns;
        for (; left >= TAP_BLOCK; left -= TAP_BLOCK) {
            add_taps(form, windows, TAP_BLOCK, sums, means, pixel, step, values, weights, one);
            pixel += TAP_BLOCK * step;
            values += TAP_BLOCK * value_step;
            weights += TAP_BLOCK;
        }
        if (left == 3)
            add_taps(form, windows, 3, sums, means, pixel, step, values, weights, one);
        else if (left == 2)
            add_taps(form, windows, 2, sums, means, pixel, step, values, weights, one);
        else if (left == 1)
            add_taps(form, windows, 1, sums, means, pixel, step, values, weights, one);
    }
    realv *target = part->sums + first;
    if (part->adds) {
        FY_UNROLL
        for (int window = 0; window < windows; window++)
            sums[window] += target[window];
    }
    FY_UNROLL
    for (int window = 0; window < windows; window++)
        target[window] = sums[window];
}

FY_INLINE void add_blocks(term_form form, const segment *part)
{
    int64_t first = 0;
    for (; part->windows - first > FY_WINDOW_BLOCK / 2; first += FY_WINDOW_BLOCK) {
        fy_tiles_lookahead_step(part->ahead);
        add_block(form, FY_WINDOW_BLOCK, part, first);
    }
    for (; first < part->windows; first += 2)
        add_block(form, 2, part, first);
}

static void add_segment(term_form form, const segment *part)
{
    switch ((int)form) {
    case PAIRED | ABSOLUTE:
        add_blocks(PAIRED | ABSOLUTE, part);
        break;
    case PAIRED | SQUARE:
        add_blocks(PAIRED | SQUARE, part);
        break;
    case PAIRED | PRODUCT:
        add_blocks(PAIRED | PRODUCT, part);
        break;
    case ABSOLUTE:
        add_blocks(ABSOLUTE, part);
        break;
    case WEIGHTED_ABSOLUTE:
        add_blocks(WEIGHTED_ABSOLUTE, part);
        break;
    case SQUARE:
        add_blocks(SQUARE, part);
        break;
    case WEIGHTED_SQUARE:
        add_blocks(WEIGHTED_SQUARE, part);
        break;
    case PRODUCT:
        add_blocks(PRODUCT, part);
        break;
    default:
        add_blocks(ENERGY, part);
        break;
    }
}

/* A batch in the course of being scored, one row of windows at a time. */
typedef struct row_scorer {
    const fy_query *query;
    const realv *pixels; /* of the row's first window */
    int64_t steps[3];
    int64_t windows;
    const real *weights;
    int64_t segment_rows;
    int64_t segment_columns;
    int64_t segments; /* in the whole query */
    fy_lookahead ahead;

    bool paired;
    realv *means;       /* of the row's windows; zero unless the metric is centred */
    int64_t mean_pitch; /* from one channel's to the next */
    realv *partial;     /* sums on their way to a double */
    /* Each of these has room for two arrays, as a vector of floats makes two of doubles. */
    fy_f64v *sums;
    fy_f64v *energies;
    fy_f64v *spare[3];
} row_scorer;

static void begin_rows(row_scorer *scorer, const fy_batch_work *work, const real *weights)
{
    const fy_query *query = work->plan->query;
    const fy_tile_shape *shape = &work->batch->shape;
    int64_t pitch = fy_row_vectors(shape);
    fy_f64v *rows = work->memory->rows;
    *scorer = (row_scorer){
        .query = query,
        .steps = {shape->steps[0], shape->steps[1], shape->steps[2]},
        .windows = shape->columns,
        .weights = weights,
        .segment_columns = fy_min(query->width, SEGMENT_TERMS),
        .paired = work->partners,
        .sums = rows,
        .energies = rows + 2 * pitch,
        .spare = {rows + 4 * pitch, rows + 6 * pitch, rows + 8 * pitch},
        .partial = (realv *)rows + 10 * pitch,
        .means = (realv *)rows + 11 * pitch,
    };
    scorer->segment_rows = SEGMENT_TERMS / scorer->segment_columns;
    scorer->segments = query->channels * fy_ceil_div(query->height, scorer->segment_rows) *
                       fy_ceil_div(query->width, scorer->segment_columns);
    int64_t blocks = fy_max(1, (shape->columns + FY_WINDOW_BLOCK / 2 - 1) / FY_WINDOW_BLOCK);
    fy_tiles_lookahead_begin(&scorer->ahead, work, shape->rows * scorer->segments * blocks);
    if (query->metric > FERRY_METRIC_SSD)
        memset(scorer->means, 0, (size_t)pitch * sizeof(realv));
}

static term_form main_form(const row_scorer *scorer)
{
    const fy_query *query = scorer->query;
    term_form paired = scorer->paired ? PAIRED : 0;
    if (query->metric == FERRY_METRIC_SAD)
        return query->masked ? WEIGHTED_ABSOLUTE : paired | ABSOLUTE;
    if (fy_metric_is_difference(query->metric))
        return query->masked ? WEIGHTED_SQUARE : paired | SQUARE;
    return paired | PRODUCT;
}

static void move_to_totals(const real *partial, int64_t count, bool adds, double *totals)
{
    for (int64_t at = 0; at < count; at++)
        totals[at] = adds ? totals[at] + partial[at] : partial[at];
}

/* Sums the terms of `count` channels from `first`. The result is in `totals`; or in `partial`, if
 * that is NULL, which it may be only if the query has few enough segments. */
static void sum_windows(row_scorer *scorer, term_form form, const real *values, int64_t first,
                        int64_t count, fy_f64v *totals)
{
    const fy_query *query = scorer->query;
    int room = fy_query_is_exact(query) ? EXACT_SEGMENTS_IN_FLOAT : SEGMENTS_IN_FLOAT;
    int64_t elements = scorer->windows * REAL_LANES;
    int held = 0;
    bool moved = false;
    segment part = {
        .y_step = scorer->steps[0],
        .x_step = scorer->steps[1],
        .pitch = query->width,
        .windows = scorer->windows,
        .sums = scorer->partial,
        .ahead = &scorer->ahead,
    };
    for (int64_t channel = first; channel < first + count; channel++) {
        part.means = scorer->means + channel * scorer->mean_pitch;
        for (int64_t y = 0; y < query->height; y += scorer->segment_rows) {
            for (int64_t x = 0; x < query->width; x += scorer->segment_columns) {
                if (held == room && totals) {
                    move_to_totals((real *)part.sums, elements, moved, (double *)totals);
                    moved = true;
                    held = 0;
                }
                int64_t tap = (channel * query->height + y) * query->width + x;
                part.pixels =
                    scorer->pixels + y * part.y_step + x * part.x_step + channel * scorer->steps[2];
                part.values = values + tap * (form & PAIRED ? REAL_LANES : 1);
                part.weights = scorer->weights + tap;
                part.rows = fy_min(scorer->segment_rows, query->height - y);
                part.columns = fy_min(scorer->segment_columns, query->width - x);
                part.adds = held++ > 0;
                add_segment(form, &part);
            }
        }
    }
    if (totals)
        move_to_totals((real *)part.sums, elements, moved, (double *)totals);
}

#endif
