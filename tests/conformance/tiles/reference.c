#include "reference.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

static double mask_at(const ferry_tiles_query *query, int64_t y, int64_t x, int64_t channel)
{
    if (!query->mask.data)
        return 1;
    double weight = tiles_get(&query->mask, 0, y, x, channel % query->mask.shape[2]);
    return query->mask.type == FERRY_UINT8 ? weight != 0 : weight;
}

/* Exact for a flat channel, whose mean is any pixel that the mask lets through. */
static double channel_mean(const ferry_array *patch, const ferry_tiles_query *query,
                           int64_t channel)
{
    double sum = 0;
    double total = 0;
    double lowest = INFINITY;
    double highest = -INFINITY;
    for (int64_t y = 0; y < patch->shape[0]; y++) {
        for (int64_t x = 0; x < patch->shape[1]; x++) {
            double weight = mask_at(query, y, x, channel);
            double pixel = tiles_get(patch, 0, y, x, channel);
            if (weight == 0)
                continue;
            sum += weight * pixel;
            total += weight;
            lowest = pixel < lowest ? pixel : lowest;
            highest = pixel > highest ? pixel : highest;
        }
    }
    return lowest == highest ? lowest : total > 0 ? sum / total : 0;
}

double tiles_reference_score(const ferry_array *images, const ferry_tiles_query *query,
                             ferry_metric metric, int64_t image, int64_t y, int64_t x)
{
    const int64_t *shape = query->pixels.shape;
    ferry_array window = tiles_crop(images, image, y, x, shape[0], shape[1]);
    bool centred = metric == FERRY_METRIC_CCOEFF || metric == FERRY_METRIC_NCC;
    double sad = 0;
    double ssd = 0;
    double ab = 0;
    double aa = 0;
    double bb = 0;
    for (int64_t channel = 0; channel < shape[2]; channel++) {
        double query_mean = centred ? channel_mean(&query->pixels, query, channel) : 0;
        double window_mean = centred ? channel_mean(&window, query, channel) : 0;
        for (int64_t i = 0; i < shape[0]; i++) {
            for (int64_t j = 0; j < shape[1]; j++) {
                double weight = mask_at(query, i, j, channel);
                double a = weight * (tiles_get(&query->pixels, 0, i, j, channel) - query_mean);
                double b = weight * (tiles_get(&window, 0, i, j, channel) - window_mean);
                sad += fabs(a - b);
                ssd += (a - b) * (a - b);
                ab += a * b;
                aa += a * a;
                bb += b * b;
            }
        }
    }
    double norms = sqrt(aa) * sqrt(bb);
    switch (metric) {
    case FERRY_METRIC_SAD:
        return sad;
    case FERRY_METRIC_SSD:
        return ssd;
    case FERRY_METRIC_SSD_NORMED:
        if (norms == 0)
            return ssd > 0;
        return !query->mask.data && ssd > norms ? 1 : ssd / norms;
    case FERRY_METRIC_CCORR:
    case FERRY_METRIC_CCOEFF:
        return ab;
    default:
        return norms == 0 ? 0 : ab / norms;
    }
}

void tiles_check_map(const ferry_array *map, const ferry_array *images,
                     const ferry_tiles_query *query, ferry_metric metric)
{
    int64_t rows = map->shape[1];
    int64_t columns = map->shape[2];
    int64_t count = map->shape[0] * rows * columns;
    double *wanted = test_alloc(count, sizeof *wanted);
    double largest = 0;
    for (int64_t at = 0; at < count; at++) {
        wanted[at] = tiles_reference_score(images, query, metric, at / columns / rows,
                                           at / columns % rows, at % columns);
        largest = isfinite(wanted[at]) ? fmax(largest, fabs(wanted[at])) : largest;
    }
    double tolerance = metric == FERRY_METRIC_NCC ? 1e-4 : 1e-5 * largest;
    if (map->type == FERRY_UINT32 || map->type == FERRY_UINT64)
        tolerance = 0;
    bool bounded = metric == FERRY_METRIC_NCC || metric == FERRY_METRIC_CCORR_NORMED;

    for (int64_t at = 0; at < count; at++) {
        double got = tiles_get(map, at / columns / rows, at / columns % rows, at % columns, 0);
        bool perfect = wanted[at] == 0 && ferry_metric_lowest_is_best(metric);
        bool close = got == wanted[at] || (!perfect && fabs(got - wanted[at]) <= tolerance);
        CHECK_THAT(isnan(wanted[at]) ? isnan(got) : close && (!bounded || fabs(got) <= 1),
                   "%s of image %" PRId64 " at y %" PRId64 ", x %" PRId64 " is %.9g, not %.9g",
                   ferry_metric_name(metric), at / columns / rows, at / columns % rows,
                   at % columns, got, wanted[at]);
    }
}

/* For windows whose scores have been made "lowest is best". */
static int compare_windows(const void *first, const void *second)
{
    const ferry_match *a = first;
    const ferry_match *b = second;
    const double differences[] = {a->score == b->score ? 0 : a->score - b->score,
                                  (double)(a->image - b->image), (double)(a->y - b->y),
                                  (double)(a->x - b->x)};
    for (int key = 0; key < 4; key++)
        if (differences[key] != 0)
            return differences[key] < 0 ? -1 : 1;
    return 0;
}

static tiles_matches rank_windows(const ferry_array *maps, int64_t count, double sign)
{
    int64_t total = 0;
    for (int64_t part = 0; part < count; part++)
        total += maps[part].shape[0] * maps[part].shape[1] * maps[part].shape[2];
    tiles_matches all = {test_alloc(total, sizeof(ferry_match)), 0};
    int64_t first = 0;
    for (const ferry_array *map = maps; map < maps + count; first += map++->shape[0]) {
        for (int64_t image = 0; image < map->shape[0]; image++) {
            for (int64_t at = 0; at < map->shape[1] * map->shape[2]; at++) {
                ferry_match window = {
                    .image = first + image, .y = at / map->shape[2], .x = at % map->shape[2]};
                window.score = sign * tiles_get(map, image, window.y, window.x, 0);
                if (!isnan(window.score))
                    all.items[all.count++] = window;
            }
        }
    }
    qsort(all.items, (size_t)all.count, sizeof(ferry_match), compare_windows);
    return all;
}

tiles_matches tiles_reference_matches(const ferry_array *maps, int64_t count,
                                      const ferry_tiles_options *options)
{
    double sign = ferry_metric_lowest_is_best(options->metric) ? 1 : -1;
    tiles_matches all = rank_windows(maps, count, sign);
    int64_t top = options->top ? options->top : options->has_threshold ? INT64_MAX : 1;
    bool looks_back = options->per_image || options->min_distance > 0;
    int64_t kept = 0;
    for (int64_t at = 0; at < all.count && (options->per_image || kept < top); at++) {
        ferry_match window = all.items[at];
        if (options->has_threshold && window.score > sign * options->threshold)
            break;
        int64_t in_image = 0;
        bool crowded = false;
        for (int64_t earlier = 0; earlier < kept && looks_back; earlier++) {
            const ferry_match *match = &all.items[earlier];
            in_image += match->image == window.image;
            crowded |= match->image == window.image &&
                       llabs(match->y - window.y) < options->min_distance &&
                       llabs(match->x - window.x) < options->min_distance;
        }
        window.score *= sign;
        if (!crowded && in_image < top)
            all.items[kept++] = window;
    }
    return (tiles_matches){all.items, kept};
}

void tiles_check_matches(tiles_matches got, tiles_matches wanted)
{
    CHECK_THAT(got.count == wanted.count, "%" PRId64 " matches, not %" PRId64, got.count,
               wanted.count);
    for (int64_t rank = 0; rank < got.count; rank++) {
        const ferry_match *a = &got.items[rank];
        const ferry_match *b = &wanted.items[rank];
        CHECK_THAT(compare_windows(a, b) == 0,
                   "match %" PRId64 " is (%" PRId64 ", %" PRId64 ", %" PRId64
                   ") at %.9g, not (%" PRId64 ", %" PRId64 ", %" PRId64 ") at %.9g",
                   rank, a->image, a->y, a->x, a->score, b->image, b->y, b->x, b->score);
    }
}
