#include "tiles/query.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/memory.h"
#include "device/array.h"

#define MAX_TERMS INT32_MAX

/* Views the mask as [1, h, w, C], like the pixels. */
static ferry_status view_mask(const ferry_array *given, const char *query_name,
                              const ferry_array *pixels, ferry_array *mask)
{
    char name[128];
    snprintf(name, sizeof name, "the mask of %s", query_name);
    FY_REQUIRE(given->type == FERRY_UINT8 || given->type == FERRY_FLOAT32 ||
                   given->type == FERRY_FLOAT64,
               "%s: the type must be uint8, float32 or float64, not %s", name,
               ferry_type_name(given->type));
    FY_REQUIRE(given->rank == 2 || given->rank == 3,
               "%s: the shape must be [h, w] or [h, w, C], but has %d axes", name, given->rank);
    FY_TRY(fy_tiles_images_view(given, name, mask));
    const int64_t *shape = mask->shape;
    const int64_t *wanted = pixels->shape;
    FY_REQUIRE(shape[1] == wanted[1] && shape[2] == wanted[2] &&
                   (shape[3] == wanted[3] || shape[3] == 1),
               "%s: the shape is [%" PRId64 ", %" PRId64 ", %" PRId64
               "], but the query's is [%" PRId64 ", %" PRId64 ", %" PRId64 "]",
               name, shape[1], shape[2], shape[3], wanted[1], wanted[2], wanted[3]);
    return FERRY_OK;
}

ferry_type fy_tiles_query_score_type(const fy_query *query, bool weighted)
{
    if (query->pixel_type == FERRY_FLOAT64)
        return FERRY_FLOAT64;
    if (!fy_query_has_integer_pixels(query) || weighted || query->metric > FERRY_METRIC_SSD)
        return FERRY_FLOAT32;
    int64_t worst_term = query->pixel_type == FERRY_UINT8 ? UINT8_MAX : UINT16_MAX;
    if (query->metric == FERRY_METRIC_SSD)
        worst_term *= worst_term;
    return fy_size_mul(worst_term, query->terms) <= UINT32_MAX ? FERRY_UINT32 : FERRY_UINT64;
}

ferry_status fy_tiles_query_outline_like(const ferry_array *pixels, const char *name,
                                         ferry_metric metric, fy_query *outline)
{
    FY_REQUIRE(ferry_metric_name(metric), "metric: %d is not a ferry_metric", (int)metric);
    const int64_t *shape = pixels->shape;
    *outline = (fy_query){
        .metric = metric,
        .pixel_type = pixels->type,
        .binary = true,
        .one_mask = true,
        .height = shape[FY_AXIS_Y],
        .width = shape[FY_AXIS_X],
        .channels = shape[FY_AXIS_CHANNEL],
        .terms = fy_size_mul(shape[FY_AXIS_Y] * shape[FY_AXIS_X], shape[FY_AXIS_CHANNEL]),
    };
    if (outline->terms > MAX_TERMS)
        return FY_FAIL(FERRY_ERROR_LIMIT, "%s: %" PRId64 " values are over the limit of %d", name,
                       outline->terms, MAX_TERMS);
    outline->score_type = fy_tiles_query_score_type(outline, false);
    return FERRY_OK;
}

/* Checks all but the values of the elements, and fills in all but the taps. */
static ferry_status describe(const ferry_tiles_query *given, const char *name, ferry_metric metric,
                             fy_query *query, ferry_array *pixels, ferry_array *mask)
{
    FY_REQUIRE(given, "%s: the pointer is null", name);
    FY_REQUIRE(given->pixels.rank == 2 || given->pixels.rank == 3,
               "%s: the shape must be [h, w] or [h, w, C], but has %d axes", name,
               given->pixels.rank);
    FY_TRY(fy_tiles_images_view(&given->pixels, name, pixels));
    FY_TRY(fy_tiles_query_outline_like(pixels, name, metric, query));
    query->masked = given->mask.type != 0 || given->mask.data || given->mask.buffer;
    if (!query->masked)
        return FERRY_OK;
    FY_TRY(view_mask(&given->mask, name, pixels, mask));
    query->score_type = fy_tiles_query_score_type(query, mask->type != FERRY_UINT8);
    return FERRY_OK;
}

ferry_status fy_tiles_query_outline(const ferry_tiles_query *given, const char *name,
                                    ferry_metric metric, fy_query *outline)
{
    ferry_array pixels;
    ferry_array mask;
    return describe(given, name, metric, outline, &pixels, &mask);
}

ferry_status ferry_tiles_score_type(const ferry_tiles_query *query, ferry_metric metric,
                                    ferry_type *type)
{
    FY_REQUIRE(type, "type: the pointer is null");
    fy_query outline;
    FY_TRY(fy_tiles_query_outline(query, "query", metric, &outline));
    *type = outline.score_type;
    return FERRY_OK;
}

/* Reads a view, wherever it lies, as [channel][y][x]. A single channel is repeated. */
static ferry_status read_planes(const fy_query *query, const ferry_array *view, double *planes)
{
    int64_t bytes = ferry_type_bytes(view->type);
    char *elements = fy_alloc(fy_array_count(view), (size_t)bytes);
    if (!elements)
        return FERRY_ERROR_MEMORY;
    ferry_array packed = fy_array_packed(elements, view->type, view->rank, view->shape);
    ferry_status status = ferry_array_copy(view, &packed);
    int64_t channels = view->shape[FY_AXIS_CHANNEL];
    int64_t area = query->height * query->width;
    for (int64_t channel = 0; channel < query->channels && status == FERRY_OK; channel++) {
        const char *first = elements + channel % channels * bytes;
        for (int64_t at = 0; at < area; at++)
            planes[channel * area + at] =
                ferry_element_value(view->type, first + at * channels * bytes);
    }
    fy_free(elements);
    return status;
}

/* Leaves the pixels in `values`, with zero where they are masked out, and the mask in `weights`. */
static ferry_status read_taps(fy_query *query, const char *name, const ferry_array *pixels,
                              const ferry_array *mask)
{
    FY_TRY(read_planes(query, pixels, query->values));
    if (query->masked)
        FY_TRY(read_planes(query, mask, query->weights));
    int64_t area = query->height * query->width;
    bool any = false;
    for (int64_t tap = 0; tap < query->terms; tap++) {
        double weight = query->masked ? query->weights[tap] : 1;
        FY_REQUIRE(isfinite(weight) && weight >= 0,
                   "the mask of %s: it holds %g, but weights must be finite and not negative", name,
                   weight);
        if (query->masked && mask->type == FERRY_UINT8)
            weight = weight != 0;
        if (weight == 0)
            query->values[tap] = 0;
        FY_REQUIRE(isfinite(query->values[tap]),
                   "%s: it holds %g, so no window would have a score; mask such pixels out", name,
                   query->values[tap]);
        query->weights[tap] = weight;
        query->pixels[tap] = query->values[tap];
        query->binary &= weight == 0 || weight == 1;
        query->one_mask &= tap < area || weight == query->weights[tap - area];
        any |= weight > 0;
    }
    FY_REQUIRE(any, "the mask of %s: it is zero everywhere, which leaves nothing to compare", name);
    return FERRY_OK;
}

static bool is_flat(const fy_query *query)
{
    int64_t area = query->height * query->width;
    for (int64_t first = 0; first < query->terms; first += area) {
        const double *level = NULL;
        for (int64_t tap = first; tap < first + area; tap++) {
            if (query->weights[tap] == 0)
                continue;
            if (level && *level != query->pixels[tap])
                return false;
            level = &query->pixels[tap];
        }
    }
    return true;
}

/* Takes one channel's weighted mean from it. Going by way of one of its own pixels leaves a flat
 * channel exactly zero. */
static void centre(double *values, const double *mask, double *shares, int64_t area)
{
    double total = 0;
    int64_t heaviest = 0;
    for (int64_t at = 0; at < area; at++) {
        total += mask[at];
        if (mask[at] > mask[heaviest])
            heaviest = at;
    }
    if (total == 0)
        return;
    double pivot = values[heaviest];
    double mean = 0;
    for (int64_t at = 0; at < area; at++) {
        shares[at] = mask[at] / total;
        values[at] -= pivot;
        mean += shares[at] * values[at];
    }
    for (int64_t at = 0; at < area; at++)
        values[at] -= mean;
}

/* Turns pixels and mask into the values, weights and shares that query.h describes. */
static void fold_metric(fy_query *query)
{
    int64_t area = query->height * query->width;
    if (fy_metric_is_centred(query->metric))
        for (int64_t first = 0; first < query->terms; first += area)
            centre(query->values + first, query->weights + first, query->shares + first, area);
    if (query->metric == FERRY_METRIC_SAD)
        return;

    double energy = 0;
    for (int64_t tap = 0; tap < query->terms; tap++) {
        query->weights[tap] *= query->weights[tap];
        query->channel_weights[tap / area] += query->weights[tap];
        energy += query->weights[tap] * query->values[tap] * query->values[tap];
    }
    query->norm = sqrt(energy);
    if (fy_metric_is_difference(query->metric))
        return;

    double scale = fy_metric_is_normed(query->metric) && energy > 0 ? 1 / query->norm : 1;
    for (int64_t tap = 0; tap < query->terms; tap++)
        query->values[tap] *= query->weights[tap] * scale;
}

ferry_status fy_tiles_query_prepare(const ferry_tiles_query *given, const char *name,
                                    ferry_metric metric, fy_query *query)
{
    ferry_array pixels;
    ferry_array mask;
    *query = (fy_query){0};
    FY_TRY(describe(given, name, metric, query, &pixels, &mask));
    query->values = fy_alloc_zeroed(4 * query->terms + query->channels, sizeof(double));
    if (!query->values)
        return FERRY_ERROR_MEMORY;
    query->weights = query->values + query->terms;
    query->shares = query->weights + query->terms;
    query->channel_weights = query->shares + query->terms;
    query->pixels = query->channel_weights + query->channels;
    FY_TRY(read_taps(query, name, &pixels, &mask));
    query->flat = is_flat(query);
    fold_metric(query);
    query->flat |= metric == FERRY_METRIC_NCC && query->norm == 0; /* its squares are too small */
    return FERRY_OK;
}

void fy_tiles_query_destroy(fy_query *query)
{
    fy_free(query->values);
}
