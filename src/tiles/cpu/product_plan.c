/* Preparing a query for products_simd.c. */
#include <float.h>
#include <math.h>
#include <string.h>

#include "base/dot_products.h"
#include "base/memory.h"
#include "tiles/cpu/plan.h"

#define LARGEST_TERM (UINT8_MAX * UINT8_MAX)

/* x86's dot product multiplies unsigned bytes by signed ones; Arm's takes two unsigned. */
#ifdef __x86_64__
#define DOT_BIAS 128
#else
#define DOT_BIAS 0
#endif

bool fy_tiles_products_apply(const fy_query *query)
{
    if (query->pixel_type != FERRY_UINT8 || query->metric == FERRY_METRIC_SAD ||
        query->terms > INT32_MAX / LARGEST_TERM)
        return false;
    return !query->masked || (query->binary && query->one_mask);
}

static int mask_at(const fy_query *query, int64_t y, int64_t x)
{
    bool inside = y >= 0 && y < query->height && x >= 0 && x < query->width;
    return inside && query->weights[y * query->width + x] != 0;
}

/* Lists the corners, unless `corners` is NULL, and counts the pairs. The mask's mixed difference
 * says how often a point of the table is added, and sums to zero. */
static int64_t list_corners(const fy_query *query, fy_corner_pair *corners)
{
    int64_t added = 0;
    int64_t taken = 0;
    for (int32_t y = 0; y <= query->height; y++) {
        for (int32_t x = 0; x <= query->width; x++) {
            int times = mask_at(query, y, x) - mask_at(query, y - 1, x) - mask_at(query, y, x - 1) +
                        mask_at(query, y - 1, x - 1);
            const int32_t place[] = {y, x};
            for (; times > 0; times--, added++)
                if (corners)
                    memcpy(corners[added].added, place, sizeof place);
            for (; times < 0; times++, taken++)
                if (corners)
                    memcpy(corners[taken].taken, place, sizeof place);
        }
    }
    return added;
}

int64_t fy_tiles_count_corner_pairs(const fy_query *query)
{
    return query->masked ? list_corners(query, NULL) : 2;
}

static void pack_taps(const fy_cpu_query *plan, fy_product_query *products)
{
    const fy_query *query = plan->query;
    int64_t levels = query->height * query->channels;
    int64_t whole = levels / products->depth;
    int64_t left = levels % products->depth;
    int64_t abreast = fy_max(1, products->depth / fy_max(left, 1)); /* columns in a last step */
    int bits = 32 / products->depth;
    uint32_t ones = ((uint32_t)1 << bits) - 1;
    for (int64_t level = 0; level < levels; level++) {
        int64_t row = level % query->channels * query->height + level / query->channels;
        for (int64_t x = 0; x < query->width; x++) {
            int64_t step = level / products->depth * query->width + x;
            int64_t field = level % products->depth;
            if (left > 0 && level >= levels - left) {
                step = whole * query->width + x / abreast;
                field += x % abreast * left;
            }
            int64_t tap = row * query->width + x;
            uint32_t value = (uint32_t)((int)query->pixels[tap] - products->bias);
            if (query->weights[tap] != 0)
                products->taps[step] |= (plan->paired ? ones : value & ones) << field * bits;
        }
    }
}

static void sum_moments(const fy_query *query, fy_product_query *products)
{
    int64_t area = query->height * query->width;
    for (int64_t channel = 0; channel < query->channels; channel++) {
        for (int64_t tap = channel * area; tap < (channel + 1) * area; tap++) {
            uint32_t pixel = (uint32_t)query->pixels[tap];
            products->moments[channel % products->sum_count] += pixel;
            products->moments[products->sum_count] += pixel * pixel;
        }
    }
    products->area = query->channel_weights[0];
}

/* The merit is the sum of the query times the window: about their means if the metric is centred,
 * and less half of both their energies under a difference. It is worked out in float32, and so is
 * raised by more than all the roundings of numbers that size can lower it. */
static void set_coefficients(const fy_query *query, fy_product_query *products)
{
    int64_t sums = products->sum_count;
    bool difference = fy_metric_is_difference(query->metric);
    for (int64_t index = 0; index < sums; index++) {
        double mean = products->moments[index] / products->area;
        products->coefficients[index] =
            (float)(products->bias - (fy_metric_is_centred(query->metric) ? mean : 0));
    }
    double slack = 4 * FLT_EPSILON * (double)(sums + 3) * LARGEST_TERM * (double)query->terms;
    products->coefficients[sums] = difference ? -0.5F : 0;
    products->coefficients[sums + 1] =
        (float)(slack - (difference ? 0.5 : 0) * products->moments[sums]);
    products->unit = difference ? -2 : -1;
    if (fy_metric_is_normed(query->metric))
        products->unit = query->norm > 0 ? products->unit / query->norm : 0;
}

ferry_status fy_tiles_product_query_prepare(fy_cpu_query *plan, fy_isa isa)
{
    const fy_query *query = plan->query;
    fy_product_query *products = &plan->products;
    bool dot = fy_isa_has_dot_products(isa);
    products->depth = dot ? 4 : 2;
    products->bias = dot ? DOT_BIAS : 0;
    int64_t levels = query->height * query->channels;
    int64_t left = levels % products->depth;
    products->steps = levels / products->depth * query->width +
                      (left ? fy_ceil_div(query->width, products->depth / left) : 0);
    products->sum_count = fy_metric_is_centred(query->metric) ? query->channels : 1;
    products->corner_count = fy_tiles_count_corner_pairs(query);
    products->taps = fy_alloc_zeroed(products->steps, sizeof(uint32_t));
    products->corners = fy_alloc(products->corner_count, sizeof(fy_corner_pair));
    products->moments = fy_alloc_zeroed(products->sum_count + 1, sizeof(uint32_t));
    products->coefficients = fy_alloc(products->sum_count + 2, sizeof(float));
    if (!products->taps || !products->corners || !products->moments || !products->coefficients)
        return FERRY_ERROR_MEMORY;
    list_corners(query, products->corners);
    pack_taps(plan, products);
    sum_moments(query, products);
    set_coefficients(query, products);
    return FERRY_OK;
}
