/* The direct method: cutting tiles, screening and scoring them by the batch, and delivering their
 * scores to maps or to shortlists. A batch is gathered once for all of a pass's queries. */
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "tiles/cpu/deliver.h"

/* The largest tile, in windows. The screen rules out whole tiles, so its tiles are smaller. */
#define TILE_ROWS 32
#define TILE_COLUMNS 64
#define SCREENED_TILE_COLUMNS 32

/* A batch's pixels should stay in the second-level cache. Products keep as much again beside them.
 */
#define BATCH_BYTES (512 << 10)

/* A task is a few milliseconds' work, or less if each thread would not get several. */
#define TASK_TERMS ((int64_t)1 << 27)
#define TASKS_PER_THREAD 8

/* While the screen rules out too little to pay, it is tried on one batch in this many. */
#define LONGEST_REST 63

/* What one thread knows of one query's screen. */
typedef struct screening {
    fy_batch survivors; /* until there are enough to fill the lanes */
    int rest;           /* batches to go before the screen is tried again */
    int last_rest;
    bool screened;   /* the batch in hand... */
    uint32_t passed; /* ...and these lanes of it survived */
} screening;

typedef struct direct_worker {
    _Alignas(64) fy_batch_memory memory;
    fy_batch_memory partner_memory;
    fy_candidates found;
    screening *screenings; /* for each query, if the pass screens */
} direct_worker;

typedef struct direct_run {
    const fy_cpu_pass *pass;
    const fy_tiles_batch_kernels *kernels;
    fy_cpu_query *plans; /* for each query; they agree in all that shapes a batch */
    bool screens;
    direct_worker *workers;
} direct_run;

/* ---- Tiles ---- */

static fy_tile_shape shape_of(const direct_run *run, const fy_sweep *sweep)
{
    return fy_tiles_tile_shape_of(run->plans->query, sweep->view, sweep->tile[0], sweep->tile[1]);
}

/* Cuts a sweep into tiles that suit the cache, and that keep the lanes of `threads` threads busy.
 */
static void cut_for_lanes(const direct_run *run, fy_sweep *sweep, int threads)
{
    const fy_query *query = run->plans->query;
    int64_t round = (int64_t)run->plans->lanes * threads;
    int64_t element_bytes =
        4 * run->kernels->lanes * (run->plans->arithmetic == FY_ARITHMETIC_PRODUCTS ? 2 : 1);
    fy_tiles_sweep_cut(sweep, TILE_ROWS, run->screens ? SCREENED_TILE_COLUMNS : TILE_COLUMNS,
                       FY_WINDOW_BLOCK);
    for (;;) {
        int64_t rows = sweep->tile[0];
        int64_t columns = sweep->tile[1];
        int64_t tiles = fy_sweep_tiles(sweep);
        bool idle = tiles < 8 * round && 8 * tiles < 7 * fy_round_up(tiles, round);
        int64_t elements =
            (rows + query->height - 1) * (columns + query->width - 1) * query->channels;
        bool large = elements * element_bytes > BATCH_BYTES;
        /* Once a tile is smaller than the query, halving it saves little memory. */
        if (columns > FY_WINDOW_BLOCK &&
            ((idle && columns > 4 * rows) || (large && columns > fy_max(query->width, 2 * rows))))
            columns = fy_round_up(columns / 2, FY_WINDOW_BLOCK);
        else if (rows > 1 && (idle || (large && rows > query->height)))
            rows--;
        else
            return;
        fy_tiles_sweep_cut(sweep, rows, columns, FY_WINDOW_BLOCK);
    }
}

static fy_tile tile_of(const direct_run *run, const fy_sweep *sweep, int64_t index)
{
    fy_tile_place place = fy_tiles_sweep_place(sweep, index);
    int64_t skip_y = fy_max(0, place.y + sweep->tile[0] - sweep->map[0]);
    int64_t skip_x = fy_max(0, place.x + sweep->tile[1] - sweep->map[1]);
    place.y -= skip_y;
    place.x -= skip_x;
    return (fy_tile){
        fy_tiles_pixel_at(run->pass->images, place), place.image, place.y, place.x, skip_y, skip_x};
}

static void fill_spare_lanes(fy_batch *batch)
{
    for (int lane = batch->count; lane < FY_MAX_LANES; lane++)
        batch->tiles[lane] = batch->tiles[0];
}

/* Fills a batch that has its shape. Gives NULL if there are no tiles left. */
static const fy_batch *form_batch(const direct_run *run, const fy_sweep *sweep, int64_t first,
                                  int64_t end, fy_batch *batch)
{
    if (first >= end)
        return NULL;
    batch->count = (int)fy_min(run->plans->lanes, end - first);
    for (int lane = 0; lane < batch->count; lane++)
        batch->tiles[lane] = tile_of(run, sweep, first + lane);
    fill_spare_lanes(batch);
    return batch;
}

/* ---- Scoring ---- */

static ferry_status begin_work(const direct_run *run, fy_batch_memory *memory,
                               const fy_batch *batch, const fy_batch *next, fy_batch_work *work)
{
    *work = (fy_batch_work){
        .plan = run->plans, .batch = batch, .next = next, .memory = memory, .fresh = true};
    return fy_tiles_batch_memory_prepare(memory, run->plans, &batch->shape, run->kernels->lanes);
}

/* After the first query, the batch's pixels are in place and the next batch's on their way. */
static void mark_gathered(fy_batch_work *work)
{
    work->fresh = false;
    work->next = NULL;
}

/* Also points the work at that query. */
static fy_delivery delivery_for(const direct_run *run, direct_worker *worker, fy_batch_work *work,
                                int64_t query)
{
    fy_delivery delivery = {run->kernels, &run->pass->targets[query], work, &worker->found};
    work->plan = &run->plans[query];
    work->map = fy_tiles_can_scatter(&delivery) ? delivery.target->map : NULL;
    return delivery;
}

/* Scores `count` queries as one matrix product: 1, or FY_QUERY_BLOCK. */
static ferry_status multiply(const direct_run *run, direct_worker *worker, fy_batch_work *work,
                             const int64_t *queries, int count)
{
    const fy_cpu_query *plans[FY_QUERY_BLOCK];
    for (int slot = 0; slot < count; slot++)
        plans[slot] = &run->plans[queries[slot]];
    double bounds[FY_QUERY_BLOCK][FY_MAX_LANES];
    bool searching = delivery_for(run, worker, work, queries[0]).target->shortlist;
    run->kernels->multiply(work, plans, count, searching ? bounds : NULL);
    for (work->slot = 0; work->slot < count; work->slot++) {
        fy_delivery delivery = delivery_for(run, worker, work, queries[work->slot]);
        if (searching && !fy_tiles_may_match(&delivery, bounds[work->slot])) {
            FY_TRY(fy_tiles_pass_over(&delivery, UINT32_MAX));
            continue;
        }
        run->kernels->score[FY_ARITHMETIC_PRODUCTS](work);
        FY_TRY(fy_tiles_deliver(&delivery));
    }
    return FERRY_OK;
}

static ferry_status score_queries(const direct_run *run, direct_worker *worker, fy_batch_work *work,
                                  const int64_t *queries, int64_t count)
{
    fy_arithmetic arithmetic = run->plans->arithmetic;
    for (int64_t done = 0; done < count; mark_gathered(work)) {
        if (arithmetic == FY_ARITHMETIC_PRODUCTS) {
            bool shares = count - done >= FY_QUERY_BLOCK && !run->plans->query->masked;
            FY_TRY(multiply(run, worker, work, queries + done, shares ? FY_QUERY_BLOCK : 1));
            done += shares ? FY_QUERY_BLOCK : 1;
            continue;
        }
        fy_delivery delivery = delivery_for(run, worker, work, queries[done++]);
        run->kernels->score[arithmetic](work);
        FY_TRY(fy_tiles_deliver(&delivery));
    }
    return FERRY_OK;
}

/* The queries of a batch of pairs are a batch too, whose tiles have one window each. */
static ferry_status score_pairs(const direct_run *run, direct_worker *worker, const fy_batch *batch,
                                const fy_batch *next)
{
    const ferry_array *queries = run->pass->partners;
    fy_batch partners = {
        .shape = fy_tiles_tile_shape_of(run->plans->query, queries, 1, 1),
        .count = batch->count,
    };
    for (int lane = 0; lane < FY_MAX_LANES; lane++)
        partners.tiles[lane].pixels = (const char *)queries->data +
                                      batch->tiles[lane].image * queries->strides[FY_AXIS_IMAGE];
    fy_batch_work partner_work;
    fy_batch_work work;
    FY_TRY(begin_work(run, &worker->partner_memory, &partners, NULL, &partner_work));
    FY_TRY(begin_work(run, &worker->memory, batch, next, &work));
    work.partners = &partner_work;
    return score_queries(run, worker, &work, &(int64_t){0}, 1);
}

/* ---- Screening ---- */

static ferry_status score_survivors(const direct_run *run, direct_worker *worker, int64_t query)
{
    fy_batch *held = &worker->screenings[query].survivors;
    if (held->count == 0)
        return FERRY_OK;
    fill_spare_lanes(held);
    fy_batch_work work;
    FY_TRY(begin_work(run, &worker->memory, held, NULL, &work));
    FY_TRY(score_queries(run, worker, &work, &query, 1));
    held->count = 0;
    return FERRY_OK;
}

static ferry_status hold_survivors(const direct_run *run, direct_worker *worker,
                                   const fy_batch *batch, int64_t query)
{
    screening *state = &worker->screenings[query];
    fy_batch *held = &state->survivors;
    if (state->passed && memcmp(&held->shape, &batch->shape, sizeof held->shape) != 0) {
        FY_TRY(score_survivors(run, worker, query));
        held->shape = batch->shape;
    }
    for (int lane = 0; lane < batch->count; lane++) {
        if (state->passed >> lane & 1)
            held->tiles[held->count++] = batch->tiles[lane];
        if (held->count == run->plans->lanes)
            FY_TRY(score_survivors(run, worker, query));
    }
    return FERRY_OK;
}

static ferry_status screen_query(const direct_run *run, direct_worker *worker, fy_batch_work *work,
                                 int64_t query)
{
    const fy_batch *batch = work->batch;
    screening *state = &worker->screenings[query];
    fy_delivery delivery = delivery_for(run, worker, work, query);
    double cutoffs[FY_MAX_LANES];
    bool bounded = false;
    for (int lane = 0; lane < batch->count; lane++) {
        cutoffs[lane] = fy_shortlist_cutoff(delivery.target->shortlist, batch->tiles[lane].image);
        bounded |= cutoffs[lane] < INFINITY;
    }
    state->screened = bounded && state->rest == 0 && work->plan->screen.block_count > 0;
    state->rest -= state->rest > 0;
    if (!state->screened)
        return FERRY_OK;

    state->passed = work->plan->screen.in_bytes ? run->kernels->screen_bytes(work, cutoffs)
                                                : run->kernels->screen(work, cutoffs);
    mark_gathered(work);
    bool paid = 4 * __builtin_popcount(state->passed) <= 3 * batch->count;
    state->last_rest = paid ? 0 : (int)fy_min(2 * state->last_rest + 1, LONGEST_REST);
    state->rest = state->last_rest / 2;
    return fy_tiles_pass_over(&delivery, ~state->passed);
}

/* The screen, the scores of the whole batch, and those of survivors each use the memory in their
 * own way, so every query does one before any does the next. */
static ferry_status run_batch(const direct_run *run, direct_worker *worker, const fy_batch *batch,
                              const fy_batch *next)
{
    if (run->pass->partners)
        return score_pairs(run, worker, batch, next);
    int64_t unscreened[FY_TILES_JOB_QUERIES];
    int64_t count = 0;
    fy_batch_work work;
    FY_TRY(begin_work(run, &worker->memory, batch, next, &work));
    for (int64_t query = 0; query < run->pass->target_count; query++) {
        if (run->screens)
            FY_TRY(screen_query(run, worker, &work, query));
        if (!run->screens || !worker->screenings[query].screened)
            unscreened[count++] = query;
    }
    work.fresh = true;
    FY_TRY(score_queries(run, worker, &work, unscreened, count));
    for (int64_t query = 0; run->screens && query < run->pass->target_count; query++)
        if (worker->screenings[query].screened)
            FY_TRY(hold_survivors(run, worker, batch, query));
    return FERRY_OK;
}

/* ---- The pass ---- */

static ferry_status run_tiles(void *context, const fy_sweep *sweep, int64_t first, int64_t end,
                              int index)
{
    const direct_run *run = context;
    direct_worker *worker = &run->workers[index];
    if (run->screens && !worker->screenings) {
        worker->screenings = fy_alloc_zeroed(run->pass->target_count, sizeof(screening));
        if (!worker->screenings)
            return FERRY_ERROR_MEMORY;
    }
    fy_batch batches[2];
    batches[0].shape = batches[1].shape = shape_of(run, sweep);
    const fy_batch *batch = form_batch(run, sweep, first, end, &batches[0]);
    while (batch) {
        first += batch->count;
        const fy_batch *next = form_batch(run, sweep, first, end, &batches[batch == batches]);
        FY_TRY(run_batch(run, worker, batch, next));
        batch = next;
    }
    return FERRY_OK;
}

static ferry_status score_leftovers(void *context, int64_t index, int thread)
{
    (void)thread;
    const direct_run *run = context;
    direct_worker *worker = &run->workers[index];
    for (int64_t query = 0; worker->screenings && query < run->pass->target_count; query++)
        FY_TRY(score_survivors(run, worker, query));
    return FERRY_OK;
}

static ferry_status prepare_plans(direct_run *run)
{
    const fy_cpu_pass *pass = run->pass;
    fy_arithmetic arithmetic = fy_tiles_pass_arithmetic(pass);
    for (int64_t index = 0; index < pass->target_count; index++) {
        run->plans[index] = (fy_cpu_query){
            .query = pass->targets[index].query,
            .arithmetic = arithmetic,
            .lanes = run->kernels->lanes / (arithmetic == FY_ARITHMETIC_DOUBLE ? 2 : 1),
            .paired = pass->partners,
        };
        FY_TRY(fy_tiles_cpu_query_prepare(&run->plans[index], pass->isa, run->screens));
    }
    return FERRY_OK;
}

static ferry_status run_sweeps(direct_run *run, fy_sweep *sweeps)
{
    const fy_cpu_pass *pass = run->pass;
    const fy_query *query = run->plans->query;
    double window_terms = (double)(query->terms * pass->target_count);
    double all_terms = 0;
    int64_t count = 0;
    for (int64_t part = 0; part < pass->images->part_count; count++) {
        if (!fy_tiles_sweep_next(pass->images, query->height, query->width, &part, &sweeps[count]))
            break;
        all_terms += fy_sweep_windows(&sweeps[count]) * window_terms;
    }
    int threads = fy_tiles_threads_for(pass, all_terms, 0);
    double task_terms =
        fmin(TASK_TERMS, threads > 1 ? all_terms / threads / TASKS_PER_THREAD : INFINITY);
    int64_t bytes = 0;
    for (fy_sweep *sweep = sweeps; sweep < sweeps + count; sweep++) {
        double terms = fy_sweep_windows(sweep) * window_terms;
        cut_for_lanes(run, sweep, (int)ceil(threads * terms / all_terms));
        double batch_terms = terms / (double)fy_sweep_tiles(sweep) * run->plans->lanes;
        sweep->tiles_per_task = (int64_t)ceil(task_terms / batch_terms) * run->plans->lanes;
        fy_tile_shape shape = shape_of(run, sweep);
        bytes = fy_max(bytes, fy_tiles_batch_memory_bytes(run->plans, &shape, run->kernels->lanes));
    }
    threads = fy_tiles_threads_for(pass, all_terms, bytes);
    FY_TRY(fy_tiles_sweeps_run(sweeps, count, threads, run_tiles, run, pass->progress));
    return run->screens ? fy_parallel_for(threads, threads, score_leftovers, run, NULL) : FERRY_OK;
}

ferry_status fy_tiles_pass_directly(const fy_cpu_pass *pass)
{
    direct_run run = {
        .pass = pass,
        .kernels = FY_ISA_PICK(fy_tiles_batch_kernels, pass->isa),
        .plans = fy_alloc_zeroed(pass->target_count, sizeof(fy_cpu_query)),
        .screens = fy_tiles_direct_rate(pass).screened,
        .workers = fy_alloc_zeroed(pass->threads, sizeof(direct_worker)),
    };
    fy_sweep *sweeps = fy_alloc(pass->images->part_count, sizeof *sweeps);
    ferry_status status =
        run.plans && run.workers && sweeps ? prepare_plans(&run) : FERRY_ERROR_MEMORY;
    if (status == FERRY_OK)
        status = run_sweeps(&run, sweeps);
    for (int index = 0; run.workers && index < pass->threads; index++) {
        fy_free(run.workers[index].memory.base);
        fy_free(run.workers[index].partner_memory.base);
        fy_free(run.workers[index].found.items);
        fy_free(run.workers[index].screenings);
    }
    for (int64_t index = 0; run.plans && index < pass->target_count; index++)
        fy_tiles_cpu_query_destroy(&run.plans[index]);
    fy_free(sweeps);
    fy_free(run.workers);
    fy_free(run.plans);
    return status;
}
