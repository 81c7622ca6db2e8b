/* Deciding which of the FFT's scores to trust, a strip at a time. The rest are scored again. */
#include <math.h>

#include "base/status.h"
#include "tiles/cpu/fourier.h"

/* A search scores unsure windows again from the most promising on: this many, and then twice as
 * many each time. The cutoff falls meanwhile, and rules most of the others out. */
#define FIRST_RESCORED 4

/* The bounds allow for every rounding to fall the same way, and real errors stay below this part of
 * them. A search that suppresses can need every window of an image, and trusting only the bound
 * would then score about one in a hundred again, for the sake of its last bit. */
#define USUAL_ERROR (1.0 / 16)

typedef struct strip {
    const fy_tiles_fourier_kernels *kernels;
    const fy_fourier_work *work;
    const fy_fourier_query *prepared;
    const fy_query *query;
    int tile;
    fy_tile_place place; /* of the tile */
    int64_t x;           /* within it */
    int64_t columns;
} strip;

static double score_again(const strip *part, int64_t y, int64_t x)
{
    double score = part->kernels->score_window(part->work, part->prepared, part->tile, y, x);
    return part->query->score_type == FERRY_FLOAT32 ? (float)score : score;
}

/* Whether the window may be an exact copy that has fallen short of 1. */
static bool may_be_one(const fy_query *query, double score, double error)
{
    bool is_one = query->score_type == FERRY_FLOAT32 ? (float)score == 1 : score == 1;
    return fy_metric_is_normed(query->metric) && !fy_metric_is_difference(query->metric) &&
           score + error >= FY_TILES_ONE_IN_DOUBLE && !is_one;
}

static void mend_map(const strip *part, int64_t hit_count)
{
    const ferry_array *map = part->prepared->target->map;
    fy_tolerance tolerance = fy_fourier_tolerance(part->query);
    for (const fy_fourier_hit *hit = part->work->hits; hit < part->work->hits + hit_count; hit++) {
        char *row = (char *)map->data + part->place.image * map->strides[0] +
                    (part->place.y + hit->y) * map->strides[1];
        for (int lane = 0; lane < part->columns; lane++) {
            double error = hit->errors[lane];
            if (error <= tolerance.floor + tolerance.part * fabs(hit->scores[lane]) &&
                error < INFINITY && !may_be_one(part->query, hit->scores[lane], error))
                continue;
            fy_store_score(map->type, score_again(part, hit->y, part->x + lane),
                           row + (part->place.x + part->x + lane) * map->strides[2]);
        }
    }
}

/* Lists the windows that may be matches, at the least that they can cost. One is sure if its error
 * cannot change how its score rounds, so that equal windows tie. */
static void sift(const strip *part, int64_t hit_count, double cutoff, fy_candidates *sure,
                 fy_candidates *unsure)
{
    double sign = fy_query_sign(part->query);
    bool rounds = part->query->score_type == FERRY_FLOAT32;
    const int64_t *reach = part->prepared->target->shortlist->reach;
    double trust = rounds && fy_max(reach[0], reach[1]) > 1 ? USUAL_ERROR : 1;
    fy_candidate *ends[] = {unsure->items, sure->items};
    for (const fy_fourier_hit *hit = part->work->hits; hit < part->work->hits + hit_count; hit++) {
        for (int lane = 0; lane < part->columns; lane++) {
            double cost = sign * hit->scores[lane];
            double error = trust * hit->errors[lane];
            double least = rounds ? (float)(cost - error) : cost - error;
            if (least > cutoff)
                continue;
            fy_candidate window = {
                .cost = least,
                .image = part->place.image,
                .y = (int32_t)(part->place.y + hit->y),
                .x = (int32_t)(part->place.x + part->x + lane),
            };
            if (rounds ? least == (float)(cost + error) : error == 0) {
                *ends[1]++ = window;
            } else {
                window.cost = isnan(least) ? -INFINITY : least;
                *ends[0]++ = window;
            }
        }
    }
    unsure->count = ends[0] - unsure->items;
    sure->count = ends[1] - sure->items;
}

static ferry_status settle_unsure(const strip *part, fy_candidates unsure)
{
    fy_shortlist *shortlist = part->prepared->target->shortlist;
    for (int64_t step = FIRST_RESCORED; unsure.count > 0; step *= 2) {
        double cutoff = fy_shortlist_cutoff(shortlist, part->place.image);
        int64_t left = 0;
        for (int64_t index = 0; index < unsure.count; index++)
            if (unsure.items[index].cost <= cutoff)
                unsure.items[left++] = unsure.items[index];
        unsure.count = left;
        if (left > step)
            fy_tiles_candidates_keep(&unsure, step); /* which leaves the others behind them */
        int64_t scored = 0;
        for (int64_t index = 0; index < unsure.count; index++) {
            fy_candidate window = unsure.items[index];
            window.cost = fy_query_sign(part->query) *
                          score_again(part, window.y - part->place.y, window.x - part->place.x);
            if (window.cost <= cutoff)
                unsure.items[scored++] = window;
        }
        FY_TRY(fy_tiles_shortlist_offer(shortlist, unsure.items, scored));
        unsure =
            (fy_candidates){.items = unsure.items + unsure.count, .count = left - unsure.count};
    }
    return FERRY_OK;
}

static ferry_status deliver_strip(const strip *part, fy_candidates lists[2])
{
    fy_shortlist *shortlist = part->prepared->target->shortlist;
    double cutoff = shortlist
                        ? fy_tiles_shortlist_cutoff_from(shortlist, part->place.image,
                                                         part->place.y, part->place.x + part->x)
                        : 0;
    int64_t hits =
        part->kernels->score_strip(part->work, part->prepared, part->tile, part->x, cutoff);
    if (!shortlist)
        mend_map(part, hits);
    if (!shortlist || hits == 0)
        return FERRY_OK;
    for (int list = 0; list < 2; list++) {
        lists[list].count = 0;
        FY_TRY(fy_tiles_candidates_reserve(&lists[list], hits * part->columns));
    }
    sift(part, hits, cutoff, &lists[0], &lists[1]);
    FY_TRY(fy_tiles_shortlist_offer(shortlist, lists[0].items, lists[0].count));
    return settle_unsure(part, lists[1]);
}

ferry_status fy_tiles_fourier_deliver(const fy_tiles_fourier_kernels *kernels,
                                      fy_fourier_work *work, const fy_fourier_query *query,
                                      fy_candidates lists[2])
{
    const fy_fourier_tile *tiles = work->tiles;
    strip part = {
        .kernels = kernels, .work = work, .prepared = query, .query = query->target->query};
    for (; part.x < fy_max(tiles[0].windows[1], tiles[1].windows[1]); part.x += kernels->lanes) {
        kernels->finish_strip(work, part.x);
        for (part.tile = 0; part.tile < FY_FOURIER_TILES; part.tile++) {
            part.place = tiles[part.tile].place;
            part.columns = fy_min(kernels->lanes, tiles[part.tile].windows[1] - part.x);
            if (part.columns > 0)
                FY_TRY(deliver_strip(&part, lists));
        }
    }
    for (int tile = 0; tile < FY_FOURIER_TILES && query->target->shortlist; tile++)
        FY_TRY(fy_tiles_shortlist_cover(query->target->shortlist, tiles[tile].place.image, 1,
                                        tiles[tile].windows[0] * tiles[tile].windows[1]));
    return FERRY_OK;
}
