/* A pass by FFT: preparing its queries, and feeding it pairs of tiles. */
#include "tiles/cpu/fourier.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "fft/factors.h"

typedef struct fourier_worker {
    _Alignas(64) fy_scratch memory;
    fy_candidates lists[2];
} fourier_worker;

typedef struct fourier_run {
    const fy_cpu_pass *pass;
    const fy_tiles_fourier_kernels *kernels;
    fy_fourier_plan plan;
    fy_fourier_query *queries;
    fourier_worker *workers;
    fy_scratch spectra; /* and the twiddles */
    /* For progress: the shares of the pass that are done, and in hand. */
    double done;
    double in_hand;
} fourier_run;

/* ---- Queries ---- */

static int64_t heaviest_tap(const fy_query *query, int64_t channel)
{
    int64_t area = query->height * query->width;
    int64_t heaviest = 0;
    const double *weights = query->weights + channel * area;
    for (int64_t tap = 1; tap < area; tap++)
        heaviest = weights[tap] > weights[heaviest] ? tap : heaviest;
    return heaviest;
}

/* A band for each run of rows with the same span. A span reaches to the one above, so that a region
 * without edges in any band is flat. */
static void cover_with_bands(const fy_query *query, fy_fourier_query *prepared)
{
    fy_band *last = NULL;
    for (int32_t y = 0; y < query->height; y++) {
        fy_band row = {y, y + 1, INT32_MAX, 0};
        for (int64_t channel = 0; channel < query->channels; channel++) {
            const double *weights = query->weights + (channel * query->height + y) * query->width;
            for (int32_t x = 0; x < query->width; x++) {
                row.left = weights[x] != 0 && x < row.left ? x : row.left;
                row.right = weights[x] != 0 && x >= row.right ? x + 1 : row.right;
            }
        }
        if (last) {
            row.left = (int32_t)fy_min(row.left, last->right - 1);
            row.right = (int32_t)fy_max(row.right, last->left + 1);
        }
        if (last && last->left == row.left && last->right == row.right) {
            last->bottom++;
        } else if (row.right > 0) {
            row = (fy_band){y, y + 1, (int32_t)fy_min(row.left, row.right - 1), row.right};
            last = &prepared->bands[prepared->band_count++];
            *last = row;
        }
    }
}

/* The pixels' planes hold the pivots too, so those are of their type. */
static void choose_pivots(fy_fourier_plan *plan)
{
    const fy_query *query = plan->query;
    for (int64_t channel = 0; channel < query->channels; channel++) {
        double pivot = fy_tiles_expansion_pivot(query, channel);
        if (query->metric == FERRY_METRIC_SSD && query->flat)
            pivot =
                query
                    ->pixels[channel * query->height * query->width + heaviest_tap(query, channel)];
        plan->pivots[channel] = query->pixel_type == FERRY_FLOAT64 ? pivot : (float)pivot;
    }
}

static ferry_status prepare_query(const fy_fourier_plan *plan, const fy_cpu_target *target,
                                  fy_fourier_query *prepared)
{
    const fy_query *query = target->query;
    *prepared =
        (fy_fourier_query){.target = target, .expansion = fy_tiles_fourier_expansion(query)};
    prepared->energies = fy_alloc(prepared->expansion.filters, sizeof(double));
    prepared->anchors = fy_alloc(query->channels, sizeof(int64_t));
    prepared->bands = fy_alloc(query->height, sizeof(fy_band));
    if (!prepared->energies || !prepared->anchors || !prepared->bands)
        return FERRY_ERROR_MEMORY;
    cover_with_bands(query, prepared);
    int64_t area = query->height * query->width;
    for (int64_t channel = 0; channel < query->channels; channel++) {
        prepared->anchors[channel] = heaviest_tap(query, channel);
        for (int64_t tap = channel * area; tap < (channel + 1) * area; tap++) {
            double value = query->pixels[tap] - plan->pivots[channel];
            prepared->energy += query->weights[tap] * value * value;
        }
    }
    return FERRY_OK;
}

static ferry_status begin_work(const fourier_run *run, int worker, fy_fourier_work *work)
{
    fy_scratch *memory = &run->workers[worker].memory;
    int64_t doubles = fy_tiles_fourier_lay_out(&run->plan, NULL, work);
    if (doubles > memory->bytes / 8) {
        /* Zeroed, as vectors run on past the ends of rows. */
        fy_free(memory->data);
        memory->data = fy_alloc_zeroed(doubles, sizeof(double));
        memory->bytes = memory->data ? 8 * doubles : 0;
        if (!memory->data)
            return FERRY_ERROR_MEMORY;
    }
    fy_tiles_fourier_lay_out(&run->plan, memory->data, work);
    return FERRY_OK;
}

static ferry_status transform_query(void *context, int64_t number, int worker)
{
    const fourier_run *run = context;
    fy_fourier_query *prepared = &run->queries[number];
    const fy_query *query = prepared->target->query;
    fy_fourier_work work;
    FY_TRY(begin_work(run, worker, &work));
    int64_t area = query->height * query->width;
    double *filter = work.table;
    for (int64_t index = 0; index < prepared->expansion.filters; index++) {
        if (index < query->channels && prepared->expansion.difference) {
            for (int64_t tap = 0; tap < area; tap++)
                filter[tap] = query->weights[index * area + tap] *
                              (query->pixels[index * area + tap] - run->plan.pivots[index]);
        } else {
            fy_tiles_expansion_write_filter(query, &prepared->expansion, index, filter);
        }
        run->kernels->transform_filter(&work, prepared, index, filter);
    }
    return FERRY_OK;
}

static ferry_status transform_queries(fourier_run *run, int threads)
{
    fy_fourier_plan *plan = &run->plan;
    int64_t spectra = fy_size_mul(2 * plan->filters, plan->plane);
    FY_TRY(fy_scratch_reserve(
        &run->spectra, fy_size_add(spectra, 2 * (plan->size[0] + plan->size[1])), sizeof(double)));
    double *next = run->spectra.data;
    for (int64_t index = 0; index < run->pass->target_count; index++) {
        run->queries[index].spectra = next;
        next += 2 * plan->plane * run->queries[index].expansion.filters;
    }
    for (int axis = 0; axis < 2; axis++) {
        plan->twiddles[axis] = next;
        fy_fft_double_roots(plan->size[axis], next);
        next += 2 * plan->size[axis];
    }
    return fy_parallel_for(threads, run->pass->target_count, transform_query, run, NULL);
}

/* ---- Tiles ---- */

static void load_tile(const fourier_run *run, const fy_sweep *sweep, int64_t index,
                      fy_fourier_tile *tile)
{
    tile->place = fy_tiles_sweep_place(sweep, index);
    const int64_t corner[] = {tile->place.y, tile->place.x};
    for (int axis = 0; axis < 2; axis++)
        tile->extent[axis] = fy_min(sweep->tile[axis] + run->plan.largest[axis] - 1,
                                    sweep->view->shape[FY_AXIS_Y + axis] - corner[axis]);
    run->kernels->load(&run->plan, fy_tiles_pixel_at(run->pass->images, tile->place),
                       &sweep->view->strides[FY_AXIS_Y], tile);
}

/* Tells whether there are any. */
static bool count_windows(const fy_sweep *sweep, const fy_query *query, fy_fourier_work *work)
{
    const int64_t sides[] = {query->height, query->width};
    bool any = false;
    for (fy_fourier_tile *tile = work->tiles; tile < work->tiles + FY_FOURIER_TILES; tile++) {
        bool fits = tile->extent[0] >= sides[0] && tile->extent[1] >= sides[1];
        for (int axis = 0; axis < 2; axis++)
            tile->windows[axis] =
                fits ? fy_min(sweep->tile[axis], tile->extent[axis] - sides[axis] + 1) : 0;
        any |= fits;
    }
    return any;
}

static bool share_measures(const fy_query *a, const fy_query *b)
{
    return a && !a->masked && !b->masked && a->height == b->height && a->width == b->width;
}

static ferry_status run_tiles(void *context, const fy_sweep *sweep, int64_t first, int64_t end,
                              int worker)
{
    const fourier_run *run = context;
    fy_fourier_work work;
    FY_TRY(begin_work(run, worker, &work));
    for (int64_t index = first; index < end; index++)
        load_tile(run, sweep, index, &work.tiles[index - first]);
    run->kernels->transform(&work);
    const fy_query *measured = NULL;
    for (int64_t index = 0; index < run->pass->target_count; index++) {
        const fy_fourier_query *prepared = &run->queries[index];
        const fy_query *query = prepared->target->query;
        if (!count_windows(sweep, query, &work))
            continue;
        if (!share_measures(measured, query))
            run->kernels->measure(&work, prepared);
        measured = query;
        run->kernels->correlate(&work, prepared, index == run->pass->target_count - 1);
        FY_TRY(fy_tiles_fourier_deliver(run->kernels, &work, prepared, run->workers[worker].lists));
    }
    return FERRY_OK;
}

/* ---- The pass ---- */

static bool report_progress(void *user, int64_t done, int64_t total)
{
    const fourier_run *run = user;
    double share = run->done + run->in_hand * (double)done / (double)fy_max(1, total);
    return fy_progress_report(run->pass->progress, (int64_t)(fmin(share, 1) * FY_TILES_PROGRESS),
                              FY_TILES_PROGRESS) == FERRY_OK;
}

/* Runs the first sweep, and all others that are best served by its size of transform. Those are
 * moved to the front, and counted. */
static ferry_status run_one_size(fourier_run *run, fy_sweep *sweeps, int64_t count, int64_t *taken)
{
    fy_fourier_plan *plan = &run->plan;
    double cost = 0;
    *taken = 0;
    for (int64_t index = 0; index < count; index++) {
        fy_fourier_plan own = *plan;
        double own_cost = fy_tiles_fourier_choose(run->pass, &sweeps[index], &own);
        if (index > 0 && memcmp(own.size, plan->size, sizeof own.size) != 0)
            continue;
        *plan = own;
        cost += own_cost;
        fy_sweep sweep = sweeps[index];
        fy_tiles_sweep_cut(&sweep, plan->size[0] - plan->largest[0] + 1,
                           plan->size[1] - plan->largest[1] + 1, FY_STRIP_LANES);
        sweep.tiles_per_task = FY_FOURIER_TILES;
        sweeps[index] = sweeps[*taken];
        sweeps[(*taken)++] = sweep;
    }
    int64_t doubles = fy_tiles_fourier_lay_out(plan, NULL, &(fy_fourier_work){0});
    int threads = fy_tiles_threads_for(run->pass, cost, fy_size_mul(doubles, sizeof(double)));
    FY_TRY(transform_queries(run, threads));
    run->done += run->in_hand;
    run->in_hand = (1 - run->done) * (double)*taken / (double)count;
    return fy_tiles_sweeps_run(sweeps, *taken, threads, run_tiles, run,
                               &(ferry_progress){report_progress, run});
}

static ferry_status run_sweeps(fourier_run *run, fy_sweep *sweeps)
{
    const fy_cpu_pass *pass = run->pass;
    choose_pivots(&run->plan);
    for (int64_t index = 0; index < pass->target_count; index++)
        FY_TRY(prepare_query(&run->plan, &pass->targets[index], &run->queries[index]));
    int64_t count = 0;
    for (int64_t part = 0; part < pass->images->part_count; count++)
        if (!fy_tiles_sweep_next(pass->images, run->plan.smallest[0], run->plan.smallest[1], &part,
                                 &sweeps[count]))
            break;
    for (int64_t first = 0, taken = 0; first < count; first += taken)
        FY_TRY(run_one_size(run, sweeps + first, count - first, &taken));
    return FERRY_OK;
}

ferry_status fy_tiles_pass_by_fourier(const fy_cpu_pass *pass)
{
    fourier_run run = {
        .pass = pass,
        .kernels = FY_ISA_PICK(fy_tiles_fourier_kernels, pass->isa),
        .plan = fy_tiles_fourier_outline(pass),
        .queries = fy_alloc_zeroed(pass->target_count, sizeof(fy_fourier_query)),
        .workers = fy_alloc_zeroed(pass->threads, sizeof(fourier_worker)),
    };
    run.plan.pivots = fy_alloc(run.plan.query->channels, sizeof(double));
    fy_sweep *sweeps = fy_alloc(pass->images->part_count, sizeof *sweeps);
    ferry_status status = run.queries && run.workers && run.plan.pivots && sweeps
                              ? run_sweeps(&run, sweeps)
                              : FERRY_ERROR_MEMORY;
    for (int index = 0; run.workers && index < pass->threads; index++) {
        fy_free(run.workers[index].memory.data);
        fy_free(run.workers[index].lists[0].items);
        fy_free(run.workers[index].lists[1].items);
    }
    for (int64_t index = 0; run.queries && index < pass->target_count; index++) {
        fy_free(run.queries[index].energies);
        fy_free(run.queries[index].anchors);
        fy_free(run.queries[index].bands);
    }
    fy_free(sweeps);
    fy_free(run.plan.pivots);
    fy_free(run.spectra.data);
    fy_free(run.workers);
    fy_free(run.queries);
    return status;
}
