#include "tiles/expansion.h"

#include <string.h>

/* Sums of integers are exact in double up to 2^53. */
#define EXACT_LIMIT 0x1p52

/* Images are taken to vary this many times as much, in energy, as the query does. */
#define IMAGE_VARIETY 8

bool fy_tiles_fourier_applies(const fy_query *query)
{
    if (query->metric == FERRY_METRIC_SAD || query->norm == 0)
        return false;
    if (query->pixel_type == FERRY_UINT16 && fy_query_is_exact(query))
        return (double)query->terms * UINT16_MAX * UINT16_MAX < EXACT_LIMIT;
    return true;
}

double fy_tiles_expansion_pivot(const fy_query *query, int64_t channel)
{
    if (query->metric != FERRY_METRIC_SSD || query->channel_weights[channel] == 0)
        return 0;
    int64_t area = query->height * query->width;
    double sum = 0;
    for (int64_t tap = channel * area; tap < (channel + 1) * area; tap++)
        sum += query->weights[tap] * query->values[tap];
    return round(sum / query->channel_weights[channel]);
}

static double energy_about_pivots(const fy_query *query)
{
    int64_t area = query->height * query->width;
    double energy = 0;
    for (int64_t channel = 0; channel < query->channels; channel++) {
        double pivot = fy_tiles_expansion_pivot(query, channel);
        for (int64_t tap = channel * area; tap < (channel + 1) * area; tap++)
            energy +=
                query->weights[tap] * (query->values[tap] - pivot) * (query->values[tap] - pivot);
    }
    return energy;
}

tiles_expansion fy_tiles_expansion_for(const fy_query *query)
{
    tiles_expansion expansion = {
        .norm = query->norm,
        .channels = (u32)query->channels,
        .difference = fy_metric_is_difference(query->metric),
        .normed = fy_metric_is_normed(query->metric),
        .centred = fy_metric_is_centred(query->metric),
        .clamps = !query->masked || query->metric != FERRY_METRIC_SSD_NORMED,
        .binary = query->binary,
        .integral = query->binary && fy_query_has_integer_pixels(query),
    };
    if (expansion.difference || expansion.normed)
        expansion.squares = query->one_mask ? 1 : expansion.channels;
    u32 sums_per_channel = query->metric != FERRY_METRIC_NCC ? 0 : query->binary ? 1 : 2;
    expansion.filters = expansion.channels + expansion.squares * (sums_per_channel == 2 ? 2 : 1);
    expansion.sums = 1 + (expansion.squares > 0) + sums_per_channel * expansion.channels;
    if (expansion.difference && query->values)
        expansion.energy = energy_about_pivots(query);
    if (!expansion.integral || expansion.energy >= EXACT_LIMIT)
        expansion.energy_error = (double)(query->terms + 8) * TILES_EPSILON * expansion.energy;
    return expansion;
}

bool fy_tiles_expansion_should_round(const fy_query *query, const tiles_expansion *expansion,
                                     int levels)
{
    double area = (double)(query->height * query->width);
    double square = IMAGE_VARIETY * expansion->energy / area;
    double plane_energy = ldexp(2 * square * square, levels);
    return !fy_query_is_exact(query) ||
           tiles_correlation_error(expansion, (u32)levels, plane_energy, area) < 0.25;
}

/* Under a centred metric the window's mean moves into the filter, which then sums to zero. */
static void write_values(const fy_query *query, int64_t channel, double *filter)
{
    int64_t area = query->height * query->width;
    const double *values = query->values + channel * area;
    if (fy_metric_is_difference(query->metric)) {
        double pivot = fy_tiles_expansion_pivot(query, channel);
        for (int64_t at = 0; at < area; at++)
            filter[at] = query->weights[channel * area + at] * (values[at] - pivot);
        return;
    }
    long double sum = 0;
    for (int64_t at = 0; at < area; at++)
        sum += values[at];
    for (int64_t at = 0; at < area; at++)
        filter[at] = values[at] - query->shares[channel * area + at] * (double)sum;
}

void fy_tiles_expansion_write_filter(const fy_query *query, const tiles_expansion *expansion,
                                     int64_t index, double *filter)
{
    int64_t area = query->height * query->width;
    int64_t place = index - expansion->channels;
    if (place < 0)
        write_values(query, index, filter);
    else if (place < expansion->squares)
        memcpy(filter, query->weights + place * area, (size_t)area * sizeof *filter);
    else
        memcpy(filter, query->shares + (place - expansion->squares) * area,
               (size_t)area * sizeof *filter);
}
