/* Which queries share a pass by FFT, the size of its transforms, and what it costs. */
#include <math.h>

#include "tiles/cpu/fourier.h"

#define MAX_SIDE 4096

/* Costs, as numbers of terms of the direct method: of each point of a transform, for each level
 * and for the traffic in and out; of each point of a sliding sum; and of scoring a window.
 * Beyond CACHED_POINTS a transform slows by a quarter for each doubling. */
#define LEVEL_COST 6
#define POINT_COST 45
#define TABLE_COST 25
#define WINDOW_COST 50
#define CACHED_POINTS (1 << 15)

/* A term of a window that is scored again on its own. */
#define LONE_TERM_COST 6

/* A transform that would take more of a thread's memory than this has sides of less than
 * LEAN_SIDES times the query's. */
#define LEAN_BYTES ((int64_t)256 << 20)
#define LEAN_SIDES 3

/* A pass takes no more queries once their spectra would leave the last-level cache. A transform is
 * about this many times a query's side, within these limits. */
#define PASS_SPECTRA_BYTES ((int64_t)32 << 20)
#define USUAL_SIDES 4
#define LEAST_USUAL_SIDE 128

tiles_expansion fy_tiles_fourier_expansion(const fy_query *query)
{
    tiles_expansion expansion = fy_tiles_expansion_for(query);
    if (!query->masked) {
        expansion.squares = 0;
        expansion.filters = expansion.channels;
        expansion.sums = 1;
    }
    return expansion;
}

static int64_t count_squares(const fy_query *query)
{
    if (!query->masked ||
        !(fy_metric_is_difference(query->metric) || fy_metric_is_normed(query->metric)))
        return 0;
    return query->one_mask ? 1 : query->channels;
}

static int64_t count_filters(const fy_query *query)
{
    bool has_shares = query->metric == FERRY_METRIC_NCC && !query->binary;
    return query->channels + count_squares(query) * (1 + has_shares);
}

static void widen_plan(fy_fourier_plan *plan, const fy_query *query)
{
    const int64_t sides[] = {query->height, query->width};
    for (int axis = 0; axis < 2; axis++) {
        plan->smallest[axis] = fy_min(plan->smallest[axis], sides[axis]);
        plan->largest[axis] = fy_max(plan->largest[axis], sides[axis]);
    }
    plan->squares = fy_max(plan->squares, count_squares(query));
    plan->filters += count_filters(query);
}

fy_fourier_plan fy_tiles_fourier_outline(const fy_cpu_pass *pass)
{
    fy_fourier_plan plan = {.query = pass->targets->query, .smallest = {INT64_MAX, INT64_MAX}};
    for (int64_t index = 0; index < pass->target_count; index++)
        widen_plan(&plan, pass->targets[index].query);
    return plan;
}

/* Under ssd a flat query needs its own level for a pivot, or flat regions would not be null. */
bool fy_tiles_fourier_can_join(const fy_cpu_pass *pass, const fy_query *query)
{
    fy_fourier_plan plan = fy_tiles_fourier_outline(pass);
    if ((plan.squares && count_squares(query) && plan.squares != count_squares(query)) ||
        (query->metric == FERRY_METRIC_SSD && (query->flat || plan.query->flat)))
        return false;
    widen_plan(&plan, query);
    int64_t bytes = plan.filters * 2 * (int64_t)sizeof(double);
    for (int axis = 0; axis < 2; axis++) {
        if (plan.largest[axis] > 2 * plan.smallest[axis] + FY_FOURIER_MIN_SIDE)
            return false;
        bytes = fy_size_mul(bytes, fy_max(LEAST_USUAL_SIDE, USUAL_SIDES * plan.largest[axis]));
    }
    return bytes <= PASS_SPECTRA_BYTES;
}

static double *take(double *memory, int64_t *used, int64_t doubles)
{
    double *array = memory ? memory + *used : NULL;
    *used = fy_size_add(*used, fy_round_up(doubles, FY_STRIP_LANES));
    return array;
}

int64_t fy_tiles_fourier_lay_out(const fy_fourier_plan *plan, double *memory, fy_fourier_work *work)
{
    int64_t channels = plan->query->channels;
    int64_t pixel_plane = plan->plane / (plan->query->pixel_type == FERRY_FLOAT64 ? 1 : 2);
    int64_t window_plane = (plan->size[0] - plan->smallest[0] + 1) * plan->pitch;
    int64_t used = 0;
    *work = (fy_fourier_work){.plan = plan};
    for (fy_fourier_tile *tile = work->tiles; tile < work->tiles + FY_FOURIER_TILES; tile++) {
        tile->pivots = take(memory, &used, channels);
        tile->pixels = take(memory, &used, fy_size_mul(channels, pixel_plane));
        tile->measures = take(memory, &used, window_plane);
        tile->spare = take(memory, &used, plan->squares ? window_plane : 0);
    }
    work->energies = take(memory, &used, channels + plan->squares);
    work->spectra = take(memory, &used, fy_size_mul(2 * (channels + plan->squares), plan->plane));
    work->product = take(memory, &used, 2 * plan->plane);
    work->strip = take(memory, &used, 2 * plan->size[0] * FY_STRIP_LANES);
    work->table = take(memory, &used, (fy_max(plan->size[0], channels) + 2) * plan->pitch);
    work->hits = (fy_fourier_hit *)take(
        memory, &used, plan->size[0] * (int64_t)(sizeof(fy_fourier_hit) / sizeof(double)));
    return used;
}

/* What does not depend on the size of the transforms, summed over the queries. */
typedef struct workload {
    double sums;
    double tables;
    tiles_expansion expansion; /* of the first query, if it must round through a mask */
} workload;

static workload count_work(const fy_cpu_pass *pass)
{
    workload work = {0};
    for (int64_t index = 0; index < pass->target_count; index++) {
        const fy_query *query = pass->targets[index].query;
        double means = query->metric == FERRY_METRIC_NCC ? (double)query->channels : 0;
        work.sums += 1 + (count_squares(query) ? 1 + means * (query->binary ? 1 : 2) : 0);
        if (index == 0 && !count_squares(query))
            work.tables = 1 + means;
    }
    const fy_query *first = pass->targets->query;
    if (first->masked && fy_query_is_exact(first))
        work.expansion = fy_tiles_expansion_for(first);
    return work;
}

static double estimate_cost(const fy_cpu_pass *pass, const fy_fourier_plan *plan,
                            const workload *work, const fy_sweep *sweep)
{
    double tiles = (double)sweep->image_count;
    for (int axis = 0; axis < 2; axis++)
        tiles *= (double)fy_ceil_div(sweep->map[axis], plan->size[axis] - plan->largest[axis] + 1);
    double transforms = ceil(tiles / FY_FOURIER_TILES) *
                            ((double)(plan->query->channels + plan->squares) + work->sums) +
                        1.5 * (double)plan->filters;
    int64_t points = plan->size[0] * plan->size[1];
    int levels = __builtin_ctzll((uint64_t)points);
    double slowness = 1 + 0.25 * (double)fy_max(0, levels - __builtin_ctz(CACHED_POINTS));
    double window_cost = WINDOW_COST;
    if (work->expansion.sums &&
        !fy_tiles_expansion_should_round(plan->query, &work->expansion, levels))
        window_cost += LONE_TERM_COST * (double)plan->query->terms;
    return (transforms * (LEVEL_COST * levels + POINT_COST) + tiles * work->tables * TABLE_COST) *
               (double)points * slowness +
           fy_sweep_windows(sweep) * (double)pass->target_count * window_cost;
}

static bool is_wasteful(const fy_fourier_plan *plan)
{
    return fy_tiles_fourier_lay_out(plan, NULL, &(fy_fourier_work){0}) > LEAN_BYTES / 8 &&
           (plan->size[0] >= fy_max(2 * FY_FOURIER_MIN_SIDE, LEAN_SIDES * plan->largest[0]) ||
            plan->size[1] >= fy_max(2 * FY_FOURIER_MIN_SIDE, LEAN_SIDES * plan->largest[1]));
}

double fy_tiles_fourier_choose(const fy_cpu_pass *pass, const fy_sweep *sweep,
                               fy_fourier_plan *plan)
{
    workload work = count_work(pass);
    fy_fourier_plan tried = *plan;
    double least = INFINITY;
    for (int64_t height = FY_FOURIER_MIN_SIDE; height <= MAX_SIDE; height *= 2) {
        for (int64_t width = FY_FOURIER_MIN_SIDE; width <= MAX_SIDE; width *= 2) {
            if (height < plan->largest[0] || width < plan->largest[1])
                continue;
            tried.size[0] = height;
            tried.size[1] = width;
            tried.pitch = width + FY_FOURIER_PADDING;
            tried.plane = height * tried.pitch;
            double cost = estimate_cost(pass, &tried, &work, sweep);
            if (cost < least && !is_wasteful(&tried)) {
                least = cost;
                *plan = tried;
            }
            if (width >= sweep->map[1] + plan->largest[1] - 1)
                break;
        }
        if (height >= sweep->map[0] + plan->largest[0] - 1)
            break;
    }
    return least;
}

double fy_tiles_fourier_cost(const fy_cpu_pass *pass)
{
    for (int64_t index = 0; index < pass->target_count; index++)
        if (!fy_tiles_fourier_applies(pass->targets[index].query))
            return INFINITY;
    fy_fourier_plan plan = fy_tiles_fourier_outline(pass);
    double cost = 0;
    fy_sweep sweep;
    for (int64_t part = 0;
         fy_tiles_sweep_next(pass->images, plan.smallest[0], plan.smallest[1], &part, &sweep);)
        cost += fy_tiles_fourier_choose(pass, &sweep, &plan);
    return cost;
}
