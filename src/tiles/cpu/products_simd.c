/* The product metrics on uint8, as an exact integer matrix product of windows by queries.
 *
 * A column of a tile is read row by row, and within a row channel by channel; each of those is a
 * level. One instruction multiplies `depth` pixels in each 32-bit lane by as many taps, and adds
 * them to the lane's sum. So the tile is regrouped as a word for every level and column, which
 * holds the `depth` levels from there down. A window is then a list of steps: one for each column
 * and each whole word of its levels. Any levels left over go into tail words, which take as many
 * neighbouring columns as fit, so that hardly a multiplication is wasted.
 *
 * Every metric follows from that product and from the window's moments: its sums, and its sum of
 * squares. Queries without a mask share those. A search first works out a bound on the scores in
 * float32, while the products are still in registers, and seldom needs the exact ones. */
#include <float.h>
#include <math.h>

#include "tiles/cpu/lanes.h"

/* With FY_QUERY_BLOCK queries, this many windows fill the registers; each pixel and tap that is
 * loaded then serves several products. A lone query takes FY_WINDOW_BLOCK, to hide the latency. */
#define SHARED_WINDOW_BLOCK (FY_VECTOR_REGISTERS == 32 ? 6 : 2)

/* The arrays of a batch's memory. Those of windows run on to `pitch` with copies of the last. */
typedef struct product_arrays {
    int64_t windows;
    int64_t pitch;
    fy_u32v *words;         /* [level][x], and then the tails likewise */
    int32_t *step_offsets;  /* among the words, from a window's first */
    int32_t *word_offsets;  /* of each window's first word */
    int32_t *table_offsets; /* of its corner in the summed-area table */
    fy_i32v *moments;       /* [moment][window] */
    fy_f64v *scales;        /* one over the root of each window's energy, or 0 */
    fy_f32v *rough_scales;
    fy_i32v *products;  /* [query][window] */
    fy_u32v *lane_taps; /* in pairs */
} product_arrays;

static product_arrays arrays_of(const fy_batch_work *work)
{
    const fy_tile_shape *shape = &work->batch->shape;
    int64_t pitch = fy_padded_windows(shape);
    fy_i32v *moments = work->memory->moments;
    return (product_arrays){
        .windows = shape->rows * shape->columns,
        .pitch = pitch,
        .words = work->memory->pixels,
        .word_offsets = work->memory->rows,
        .table_offsets = (int32_t *)work->memory->rows + pitch,
        .step_offsets = (int32_t *)work->memory->rows + 2 * pitch,
        .scales = (fy_f64v *)moments,
        .rough_scales = (fy_f32v *)moments + 2 * pitch,
        .moments = moments + 3 * pitch,
        .products = work->memory->products,
        .lane_taps = work->memory->lane_taps,
    };
}

/* ---- Regrouping the pixels ---- */

static void list_offsets(const fy_batch_work *work, const product_arrays *arrays)
{
    const fy_query *query = work->plan->query;
    const fy_tile_shape *shape = &work->batch->shape;
    int64_t width = shape->extent[1];
    int64_t window = 0;
    for (int64_t y = 0; y < shape->rows; y++) {
        for (int64_t x = 0; x < shape->columns; x++, window++) {
            arrays->word_offsets[window] = (int32_t)(y * query->channels * width + x);
            arrays->table_offsets[window] = (int32_t)(y * (width + 1) + x);
        }
    }
    for (; window < arrays->pitch; window++) {
        arrays->word_offsets[window] = arrays->word_offsets[window - 1];
        arrays->table_offsets[window] = arrays->table_offsets[window - 1];
    }
    int depth = work->plan->products.depth;
    int64_t levels = query->height * query->channels;
    int32_t *step = arrays->step_offsets;
    for (int64_t level = 0; level + depth <= levels; level += depth)
        for (int64_t x = 0; x < query->width; x++)
            *step++ = (int32_t)(level * width + x);
    for (int64_t x = 0; levels % depth && x < query->width; x += depth / (levels % depth))
        *step++ = (int32_t)(shape->extent[0] * query->channels * width + x);
}

/* From the bottom up, each word is the one below with a pixel shifted in. Columns four apart have
 * their pixels at the same place in a gathered word, so they share a shift. */
FY_INLINE void form_words(int bits, const fy_tile_shape *shape, const fy_u32v *gathered,
                          fy_u32v *words)
{
    int64_t width = shape->extent[1];
    int64_t step = shape->steps[1];
    fy_u32v *row = words + shape->extent[0] * shape->extent[2] * width;
    for (int64_t y = shape->extent[0]; y-- > 0;) {
        for (int64_t channel = shape->extent[2]; channel-- > 0;) {
            row -= width;
            for (int first = 0; first < 4; first++) {
                int64_t position = y * shape->steps[0] + channel * shape->steps[2] + first * step;
                const fy_u32v *source = gathered + (position >> 2);
                fy_u32v shift = (uint32_t)(position & 3) * 8 + (fy_u32v){0};
                for (int64_t x = first; x < width; x += 4, source += step)
                    row[x] = row[x + width] << bits | (*source >> shift & UINT8_MAX);
            }
        }
    }
}

/* Words near the bottom or the right run on into other data, which meets taps of zero. */
static void form_tails(const fy_batch_work *work, fy_u32v *words)
{
    const fy_tile_shape *shape = &work->batch->shape;
    int depth = work->plan->products.depth;
    int64_t levels = work->plan->query->height * shape->extent[2];
    int bits = (int)(levels % depth) * 32 / depth;
    if (bits == 0)
        return;
    int64_t width = shape->extent[1];
    for (int64_t y = 0; y < shape->rows; y++) {
        const fy_u32v *source = words + (y * shape->extent[2] + levels - levels % depth) * width;
        fy_u32v *tails = words + (shape->extent[0] + y) * shape->extent[2] * width;
        fy_u32v tail = {0};
        for (int64_t x = width; x-- > 0;) {
            tail = tail << bits | (source[x] & (((uint32_t)1 << bits) - 1));
            tails[x] = tail;
        }
    }
}

/* ---- Moments ---- */

/* The summed-area table of `count` channels from `first`, or of their squares. It wraps round,
 * which the differences undo. */
FY_INLINE void sum_areas(bool squared, const fy_tile_shape *shape, const fy_u32v *words,
                         int64_t first, int64_t count, fy_u32v *table)
{
    int64_t width = shape->extent[1];
    memset(table, 0, (size_t)(width + 1) * sizeof *table);
    for (int64_t y = 0; y < shape->extent[0]; y++) {
        const fy_u32v *row = words + (y * shape->extent[2] + first) * width;
        const fy_u32v *above = table + y * (width + 1);
        fy_u32v *sums = table + (y + 1) * (width + 1);
        fy_u32v across = {0};
        sums[0] = across;
        for (int64_t x = 0; x < width; x++) {
            for (int64_t channel = 0; channel < count; channel++) {
                fy_u32v pixel = row[channel * width + x] & UINT8_MAX;
                across += squared ? (fy_u32v)fy_multiply_pairs(pixel, pixel) : pixel;
            }
            sums[x + 1] = above[x + 1] + across;
        }
    }
}

static void sum_under_mask(const fy_batch_work *work, const product_arrays *arrays, fy_i32v *sums)
{
    const fy_product_query *query = &work->plan->products;
    const fy_u32v *table = work->memory->boxes;
    int64_t pitch = work->batch->shape.extent[1] + 1;
    for (int64_t first = 0; first < arrays->pitch; first += FY_WINDOW_BLOCK) {
        fy_u32v block[FY_WINDOW_BLOCK] = {0};
        const int32_t *offsets = arrays->table_offsets + first;
        for (int64_t index = 0; index < query->corner_count; index++) {
            const fy_corner_pair *pair = &query->corners[index];
            const fy_u32v *added = table + pair->added[0] * pitch + pair->added[1];
            const fy_u32v *taken = table + pair->taken[0] * pitch + pair->taken[1];
            FY_UNROLL
            for (int window = 0; window < FY_WINDOW_BLOCK; window++)
                block[window] += added[offsets[window]] - taken[offsets[window]];
        }
        FY_UNROLL
        for (int window = 0; window < FY_WINDOW_BLOCK; window++)
            sums[first + window] = (fy_i32v)block[window];
    }
}

/* Half `index` of an array of vectors, as doubles. */
FY_INLINE fy_f64v half_of(const fy_i32v *vectors, int64_t index)
{
    return fy_widen_integers((const int32_t *)vectors + index * FY_DOUBLE_LANES);
}

/* The energy about the means is exact while it is kept times the area. */
static void measure_scales(const fy_batch_work *work, const product_arrays *arrays)
{
    const fy_product_query *query = &work->plan->products;
    bool centred = fy_metric_is_centred(work->plan->query->metric);
    double area = centred ? query->area : 1;
    double root = sqrt(area);
    for (int64_t at = 0; at < 2 * arrays->pitch; at++) {
        fy_f64v energy = half_of(arrays->moments + query->sum_count * arrays->pitch, at) * area;
        for (int64_t channel = 0; centred && channel < query->sum_count; channel++) {
            fy_f64v sum = half_of(arrays->moments + channel * arrays->pitch, at);
            energy = fy_fma_double(-sum, sum, energy);
        }
        arrays->scales[at] = fy_scale_of(energy) * root;
        fy_store_narrow((float *)arrays->rough_scales + at * FY_DOUBLE_LANES, arrays->scales[at]);
    }
}

static void measure_windows(const fy_batch_work *work, const product_arrays *arrays)
{
    const fy_tile_shape *shape = &work->batch->shape;
    ferry_metric metric = work->plan->query->metric;
    int64_t sums = work->plan->products.sum_count;
    for (int64_t index = 0; index < sums; index++) {
        if (sums == shape->extent[2])
            sum_areas(false, shape, arrays->words, index, 1, work->memory->boxes);
        else
            sum_areas(false, shape, arrays->words, 0, shape->extent[2], work->memory->boxes);
        sum_under_mask(work, arrays, arrays->moments + index * arrays->pitch);
    }
    if (fy_metric_is_difference(metric) || fy_metric_is_normed(metric)) {
        sum_areas(true, shape, arrays->words, 0, shape->extent[2], work->memory->boxes);
        sum_under_mask(work, arrays, arrays->moments + sums * arrays->pitch);
    }
    if (fy_metric_is_normed(metric))
        measure_scales(work, arrays);
}

static product_arrays prepare(const fy_batch_work *work)
{
    product_arrays arrays = arrays_of(work);
    if (work->fresh) {
        list_offsets(work, &arrays);
        if (work->plan->products.depth == 4)
            form_words(8, &work->batch->shape, fy_tiles_gather_words(work), arrays.words);
        else
            form_words(16, &work->batch->shape, fy_tiles_gather_words(work), arrays.words);
        form_tails(work, arrays.words);
    }
    if (work->fresh || work->plan->query->masked)
        measure_windows(work, &arrays);
    return arrays;
}

/* ---- Products ---- */

/* The dot products are written in assembly so that the file needs no more of the processor than
 * its instruction set does. They run only where fy_isa_has_dot_products says. */
FY_INLINE fy_i32v add_products(int depth, fy_i32v sum, fy_u32v pixels, fy_u32v taps)
{
    if (depth == 2) {
        sum += fy_multiply_pairs(pixels, taps);
        FY_KEEP_IN_REGISTER(sum);
        return sum;
    }
#if defined(FY_TARGET_AVX512) && defined(FY_X86_REGISTERS)
    __asm__("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(pixels), "v"(taps));
#elif defined(FY_TARGET_AVX2) && defined(FY_X86_REGISTERS)
    __asm__("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sum) : "x"(pixels), "x"(taps));
#elif defined(__aarch64__)
    __asm__(".arch armv8.2-a+dotprod\n\tudot %0.4s, %1.16b, %2.16b"
            : "+w"(sum)
            : "w"(pixels), "w"(taps));
#else
    for (int shift = 0; shift < 32; shift += 8)
        sum += (fy_i32v)(pixels >> shift & UINT8_MAX) * ((fy_i32v)(taps << (24 - shift)) >> 24);
#endif
    return sum;
}

/* The sizes of a block of products, which are constants wherever this is used. */
typedef struct block_form {
    int depth;
    int queries;
    int windows;
    bool paired;
} block_form;

/* Raises each query's `highest` to the merits of a block; see fy_product_query. */
FY_INLINE void bound_block(block_form form, const fy_cpu_query *const *plans,
                           const product_arrays *arrays, int64_t first,
                           fy_i32v sums[FY_QUERY_BLOCK][FY_WINDOW_BLOCK], fy_f32v *highest)
{
    ferry_metric metric = plans[0]->query->metric;
    int64_t sum_count = plans[0]->products.sum_count;
    fy_f32v merits[FY_QUERY_BLOCK][FY_WINDOW_BLOCK];
    FY_UNROLL
    for (int query = 0; query < form.queries; query++) {
        FY_UNROLL
        for (int window = 0; window < form.windows; window++)
            merits[query][window] = __builtin_convertvector(sums[query][window], fy_f32v) +
                                    plans[query]->products.coefficients[sum_count + 1];
    }
    for (int64_t index = 0; index < sum_count + fy_metric_is_difference(metric); index++) {
        FY_UNROLL
        for (int window = 0; window < form.windows; window++) {
            fy_f32v moment = __builtin_convertvector(
                arrays->moments[index * arrays->pitch + first + window], fy_f32v);
            FY_UNROLL
            for (int query = 0; query < form.queries; query++)
                merits[query][window] =
                    fy_fma(moment, fy_splat(plans[query]->products.coefficients[index]),
                           merits[query][window]);
        }
    }
    bool normed = fy_metric_is_normed(metric);
    FY_UNROLL
    for (int window = 0; window < form.windows; window++) {
        fy_f32v scale = normed ? arrays->rough_scales[first + window] : fy_splat(1);
        FY_UNROLL
        for (int query = 0; query < form.queries; query++)
            highest[query] = fy_higher(merits[query][window] * scale, highest[query]);
    }
}

FY_INLINE void multiply_block(block_form form, const fy_cpu_query *const *plans,
                              const product_arrays *arrays, int64_t first, fy_f32v *highest)
{
    const char *corners[FY_WINDOW_BLOCK];
    fy_i32v sums[FY_QUERY_BLOCK][FY_WINDOW_BLOCK];
    FY_UNROLL
    for (int window = 0; window < form.windows; window++) {
        corners[window] = (const char *)(arrays->words + arrays->word_offsets[first + window]);
        __asm__("" : "+r"(corners[window])); /* a register each, and no sums in the loop */
        FY_UNROLL
        for (int query = 0; query < form.queries; query++)
            sums[query][window] = (fy_i32v){0};
    }
    int64_t steps = plans[0]->products.steps;
    int64_t step = 0;
    do {
        int64_t offset = arrays->step_offsets[step] * (int64_t)sizeof(fy_u32v);
        fy_u32v taps[FY_QUERY_BLOCK];
        FY_UNROLL
        for (int query = 0; query < form.queries; query++)
            taps[query] = form.paired ? arrays->lane_taps[step]
                                      : plans[query]->products.taps[step] + (fy_u32v){0};
        FY_UNROLL
        for (int window = 0; window < form.windows; window++) {
            fy_u32v pixels = *(const fy_u32v *)(corners[window] + offset);
            FY_UNROLL
            for (int query = 0; query < form.queries; query++)
                sums[query][window] =
                    add_products(form.depth, sums[query][window], pixels, taps[query]);
        }
    } while (++step < steps);
    FY_UNROLL
    for (int query = 0; query < form.queries; query++) {
        FY_UNROLL
        for (int window = 0; window < form.windows; window++)
            arrays->products[query * arrays->pitch + first + window] = sums[query][window];
    }
    if (highest)
        bound_block(form, plans, arrays, first, sums, highest);
}

FY_INLINE void multiply_tile(block_form form, const fy_batch_work *work,
                             const fy_cpu_query *const *plans, const product_arrays *arrays,
                             fy_f32v *highest)
{
    fy_lookahead ahead;
    fy_tiles_lookahead_begin(&ahead, work, fy_ceil_div(arrays->windows, form.windows));
    bool fetches = work->next || work->map;
    for (int64_t first = 0; first < arrays->windows; first += form.windows) {
        if (fetches)
            fy_tiles_lookahead_step(&ahead);
        multiply_block(form, plans, arrays, first, form.paired ? NULL : highest);
    }
}

FY_INLINE void multiply_at_depth(int depth, const fy_batch_work *work,
                                 const fy_cpu_query *const *plans, int count,
                                 const product_arrays *arrays, fy_f32v *highest)
{
    if (work->partners)
        multiply_tile((block_form){depth, 1, FY_WINDOW_BLOCK, true}, work, plans, arrays, NULL);
    else if (count == 1)
        multiply_tile((block_form){depth, 1, FY_WINDOW_BLOCK, false}, work, plans, arrays, highest);
    else
        multiply_tile((block_form){depth, FY_QUERY_BLOCK, SHARED_WINDOW_BLOCK, false}, work, plans,
                      arrays, highest);
}

/* A lane's query is the one window of its tile in the partners' batch. */
static void take_lane_taps(const fy_batch_work *work, const product_arrays *arrays)
{
    const fy_product_query *query = &work->plan->products;
    product_arrays partners = prepare(work->partners);
    uint32_t bias = (uint32_t)query->bias * 0x01010101U;
    for (int64_t step = 0; step < query->steps; step++)
        arrays->lane_taps[step] =
            (partners.words[partners.step_offsets[step]] ^ bias) & query->taps[step];
}

void fy_tiles_multiply(const fy_batch_work *work, const fy_cpu_query *const *plans, int count,
                       double (*bounds)[FY_MAX_LANES])
{
    product_arrays arrays = prepare(work);
    if (work->partners)
        take_lane_taps(work, &arrays);
    fy_f32v highest[FY_QUERY_BLOCK];
    for (int query = 0; query < FY_QUERY_BLOCK; query++)
        highest[query] = fy_splat(-FLT_MAX);
    if (work->plan->products.depth == 4)
        multiply_at_depth(4, work, plans, count, &arrays, bounds ? highest : NULL);
    else
        multiply_at_depth(2, work, plans, count, &arrays, bounds ? highest : NULL);

    bool stops_at_one = work->plan->query->metric == FERRY_METRIC_SSD_NORMED;
    for (int query = 0; bounds && query < count; query++) {
        for (int lane = 0; lane < FY_LANES; lane++) {
            double cost = highest[query][lane] * plans[query]->products.unit;
            cost -= 4 * FLT_EPSILON * fabs(cost);
            bounds[query][lane] = stops_at_one && cost > 1 ? 1 : cost;
        }
    }
}

/* ---- Scores ---- */

FY_INLINE fy_i32v query_moment(const fy_batch_work *work, const product_arrays *partners,
                               int64_t index)
{
    return work->partners ? partners->moments[index * partners->pitch]
                          : (fy_i32v)(work->plan->products.moments[index] + (fy_u32v){0});
}

static void finish_exact_ssd(const fy_batch_work *work, const product_arrays *arrays,
                             const fy_i32v *products, fy_i32v energy)
{
    const fy_u32v *sums = (const fy_u32v *)arrays->moments;
    const fy_u32v *squares = sums + arrays->pitch;
    fy_u32v *scores = work->memory->scores;
    uint32_t bias = (uint32_t)work->plan->products.bias;
    for (int64_t window = 0; window < arrays->windows; window++)
        scores[window] = squares[window] + (fy_u32v)energy -
                         2 * ((fy_u32v)products[window] + bias * sums[window]);
}

/* A centred sum is kept times the area, which leaves it whole, until the end. */
void fy_tiles_score_products(const fy_batch_work *work)
{
    const fy_query *query = work->plan->query;
    const fy_product_query *plan = &work->plan->products;
    product_arrays arrays = arrays_of(work);
    product_arrays partners = work->partners ? arrays_of(work->partners) : arrays;
    const fy_i32v *products = arrays.products + work->slot * arrays.pitch;
    fy_i32v energy = query_moment(work, &partners, plan->sum_count);
    if (query->score_type == FERRY_UINT32) {
        finish_exact_ssd(work, &arrays, products, energy);
        return;
    }
    bool centred = fy_metric_is_centred(query->metric);
    double area = centred ? plan->area : 1;
    fy_f64v *factors = work->memory->lane_taps; /* of each sum, for each half of the lanes */
    for (int64_t at = 0; at < 2 * plan->sum_count; at++) {
        fy_i32v sum = centred ? query_moment(work, &partners, at / 2) : (fy_i32v){0};
        factors[at] = area * plan->bias - half_of(&sum, at % 2);
    }
    const fy_i32v *squares = arrays.moments + plan->sum_count * arrays.pitch;
    bool normed = fy_metric_is_normed(query->metric);
    fy_f64v own_scales[2];
    fy_f64v own_energies[2];
    for (int half = 0; half < 2; half++) {
        own_energies[half] = half_of(&energy, half);
        own_scales[half] = !normed ? fy_splat_double(1)
                           : work->partners
                               ? partners.scales[half]
                               : fy_splat_double(query->norm > 0 ? 1 / query->norm : 0);
        own_scales[half] *= 1 / area;
    }
    fy_normalising rule = fy_normalising_of(query);
    for (int64_t at = 0; at < 2 * arrays.windows; at++) {
        fy_f64v sum = half_of(products, at) * area;
        for (int64_t index = 0; index < plan->sum_count; index++)
            sum = fy_fma_double(half_of(arrays.moments + index * arrays.pitch, at),
                                factors[2 * index + at % 2], sum);
        if (rule.difference)
            sum = half_of(squares, at) + own_energies[at % 2] - 2 * sum;
        sum = normed ? fy_normalise(rule, sum, arrays.scales[at] * own_scales[at % 2])
                     : sum * own_scales[at % 2];
        fy_store_narrow((float *)work->memory->scores + at * FY_DOUBLE_LANES, sum);
    }
}
