/* The CPU's plan of a job: for each query, sweeps over runs of like images, shared out as tasks. */
#include "tiles/cpu/sweep.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/pool.h"
#include "tiles/cpu/cpu.h"

/* A task is a few milliseconds' work, or less if each thread would not get several. */
#define TASK_TERMS ((int64_t)1 << 27)
#define TASKS_PER_THREAD 8

/* Less work than this is not worth waking a thread for. */
#define THREAD_TERMS 1e6

/* About how much of a search the screen leaves, for weighing it against the FFT. */
#define SCREENED_SHARE 0.3

/* A huge query gets fewer threads, so that together they take no more than this share of the
 * machine's memory. */
#define ROOM_SHARE 8
#define LEAST_ROOM_BYTES ((int64_t)512 << 20)

typedef struct cpu_job {
    const fy_tiles_job *job;
    int most_threads;
    fy_cpu_worker *workers;
    fy_sweep *sweeps; /* room for one for each part */
    /* For the query in hand. */
    int64_t query_index;
    fy_cpu_run run;
    int threads;
    int64_t sweep_count;
    int64_t task_count;
    int64_t worker_bytes;
} cpu_job;

static bool are_alike(const ferry_array *a, const ferry_array *b)
{
    size_t bytes = 3 * sizeof(int64_t);
    return memcmp(&a->shape[FY_AXIS_Y], &b->shape[FY_AXIS_Y], bytes) == 0 &&
           memcmp(&a->strides[FY_AXIS_Y], &b->strides[FY_AXIS_Y], bytes) == 0;
}

static void list_sweeps(cpu_job *cpu)
{
    const fy_image_list *images = cpu->run.images;
    cpu->sweep_count = 0;
    for (int64_t index = 0; index < images->part_count; index++) {
        const fy_image_part *part = &images->parts[index];
        fy_region whole = {
            .rows = fy_map_rows(cpu->run.query, &part->view),
            .columns = fy_map_columns(cpu->run.query, &part->view),
        };
        if (whole.rows == 0 || whole.columns == 0)
            continue;
        if (index == 0 || !are_alike(&part->view, &part[-1].view))
            cpu->sweeps[cpu->sweep_count++] =
                (fy_sweep){.first_image = part->first, .region = whole};
        cpu->sweeps[cpu->sweep_count - 1].image_count += part->view.shape[FY_AXIS_IMAGE];
    }
}

static double count_terms(const cpu_job *cpu, const fy_sweep *sweep)
{
    return (double)sweep->image_count * (double)(sweep->region.rows * sweep->region.columns) *
           (double)cpu->run.query->terms;
}

static bool would_screen(const cpu_job *cpu)
{
    return cpu->run.shortlist && cpu->job->method != FERRY_TILES_DIRECT &&
           fy_tiles_screen_applies(cpu->run.query);
}

/* The cost of a term by the direct method, against that of one in float32. */
static double term_cost(const fy_query *query, fy_arithmetic arithmetic)
{
    if (arithmetic != FY_ARITHMETIC_DOUBLE)
        return 1;
    return 2 * (1 + fy_metric_is_centred(query->metric) + fy_metric_is_normed(query->metric));
}

/* The FFT's scores are as good as double arithmetic, and equal windows must score alike; so if one
 * sweep uses it, those that do not must work in double. The choice is made for them all. */
static bool should_use_fourier(cpu_job *cpu)
{
    const fy_query *query = cpu->run.query;
    if (cpu->job->method == FERRY_TILES_DIRECT ||
        !fy_tiles_fourier_applies(query, cpu->run.shortlist))
        return false;
    cpu->run.expansion = fy_tiles_expansion_for(query);
    double with = 0;
    double without = 0;
    for (int64_t index = 0; index < cpu->sweep_count; index++) {
        int64_t size[2];
        double cost = fy_tiles_fourier_choose(&cpu->run, &cpu->sweeps[index], size);
        double terms = count_terms(cpu, &cpu->sweeps[index]);
        if (isinf(cost))
            return false;
        with += fmin(cost, terms * term_cost(query, FY_ARITHMETIC_DOUBLE));
        without += terms * term_cost(query, fy_tiles_arithmetic_for(query));
    }
    return cpu->job->method == FERRY_TILES_FFT ||
           with < without * (would_screen(cpu) ? SCREENED_SHARE : 1);
}

fy_tiles_method_cost fy_tiles_cpu_cost(const fy_image_list *images, const fy_query *query,
                                       bool maps)
{
    fy_sweep sweep;
    cpu_job cpu = {
        .job = &(fy_tiles_job){0},
        .sweeps = &sweep,
        .run = {.images = images, .query = query, .shortlist = maps ? NULL : &(fy_shortlist){0}},
    };
    list_sweeps(&cpu);
    if (should_use_fourier(&cpu))
        return (fy_tiles_method_cost){fy_tiles_fourier_choose(&cpu.run, &sweep, (int64_t[2]){0}), 0,
                                      false};
    return (fy_tiles_method_cost){0, term_cost(query, fy_tiles_arithmetic_for(query)),
                                  would_screen(&cpu)};
}

static ferry_status plan_sweep(cpu_job *cpu, fy_sweep *sweep, bool fourier, double total_terms)
{
    fy_cpu_run *run = &cpu->run;
    double terms = count_terms(cpu, sweep);
    int64_t size[2];
    if (fourier) {
        double cost = fy_tiles_fourier_choose(run, sweep, size);
        fourier = cpu->job->method == FERRY_TILES_FFT ||
                  cost < terms * term_cost(run->query, FY_ARITHMETIC_DOUBLE);
    }
    if (fourier) {
        FY_TRY(fy_tiles_sweep_use_fourier(run, sweep, size));
        sweep->tiles_per_task = FY_FOURIER_TILES;
    } else {
        fy_tiles_sweep_cut_for_lanes(run, sweep, (int)ceil(cpu->threads * terms / total_terms));
        double task_terms = TASK_TERMS;
        if (cpu->threads > 1)
            task_terms = fmin(task_terms, total_terms / cpu->threads / TASKS_PER_THREAD);
        double batch_terms = terms / (double)fy_sweep_tiles(sweep) * run->plan.lanes;
        sweep->tiles_per_task = (int64_t)ceil(task_terms / batch_terms) * run->plan.lanes;
    }
    int64_t bytes = fourier ? fy_tiles_fourier_memory_bytes(sweep->fourier) : 0;
    bytes = fy_size_add(
        bytes, fy_tiles_batch_memory_bytes(&run->plan, &sweep->shape, run->kernels->lanes));
    cpu->worker_bytes = fy_max(cpu->worker_bytes, bytes);
    sweep->first_task = cpu->task_count;
    cpu->task_count += fy_ceil_div(fy_sweep_tiles(sweep), sweep->tiles_per_task);
    return FERRY_OK;
}

static ferry_status plan_query(cpu_job *cpu)
{
    fy_cpu_run *run = &cpu->run;
    list_sweeps(cpu);
    double terms = 0;
    for (int64_t index = 0; index < cpu->sweep_count; index++)
        terms += count_terms(cpu, &cpu->sweeps[index]);
    cpu->threads = (int)fmin(cpu->most_threads, 1 + terms / THREAD_TERMS);

    bool fourier = should_use_fourier(cpu);
    fy_arithmetic arithmetic = fourier ? FY_ARITHMETIC_DOUBLE : fy_tiles_arithmetic_for(run->query);
    FY_TRY(fy_tiles_cpu_query_prepare(run->query, arithmetic, run->kernels->lanes,
                                      !fourier && would_screen(cpu), &run->plan));
    cpu->task_count = 0;
    cpu->worker_bytes = 1;
    for (int64_t index = 0; index < cpu->sweep_count; index++)
        FY_TRY(plan_sweep(cpu, &cpu->sweeps[index], fourier, terms));
    int64_t room = fy_max(LEAST_ROOM_BYTES, cpu->job->set->device->info.memory_bytes / ROOM_SHARE);
    cpu->threads = (int)fy_clamp(room / cpu->worker_bytes, 1, cpu->threads);
    return FERRY_OK;
}

static ferry_status run_task(void *context, int64_t task, int worker)
{
    cpu_job *cpu = context;
    const fy_sweep *sweep = cpu->sweeps;
    for (int64_t count = cpu->sweep_count; count > 1; count -= count / 2)
        if (sweep[count / 2].first_task <= task)
            sweep += count / 2;
    int64_t first = (task - sweep->first_task) * sweep->tiles_per_task;
    int64_t end = fy_min(first + sweep->tiles_per_task, fy_sweep_tiles(sweep));
    if (sweep->fourier)
        return fy_tiles_sweep_by_fourier(&cpu->run, &cpu->workers[worker], sweep, first, end);
    return fy_tiles_sweep_directly(&cpu->run, &cpu->workers[worker], sweep, first, end);
}

static ferry_status score_leftovers(void *context, int64_t index, int worker)
{
    (void)worker;
    cpu_job *cpu = context;
    return fy_tiles_score_survivors(&cpu->run, &cpu->workers[index]);
}

static bool report_query_progress(void *user, int64_t done, int64_t total)
{
    const cpu_job *cpu = user;
    double queries = (double)cpu->query_index + (double)done / (double)fy_max(1, total);
    double share = queries / (double)cpu->job->query_count;
    return fy_progress_report(cpu->job->progress, (int64_t)(share * FY_TILES_PROGRESS),
                              FY_TILES_PROGRESS) == FERRY_OK;
}

static ferry_status run_query(cpu_job *cpu, int64_t index)
{
    const fy_tiles_job *job = cpu->job;
    fy_isa isa = job->set->device->isa;
    cpu->query_index = index;
    cpu->run = (fy_cpu_run){
        .images = job->images,
        .query = &job->queries[index],
        .map = job->maps ? &job->maps[index] : NULL,
        .shortlist = job->shortlists ? &job->shortlists[index] : NULL,
        .isa = isa,
        .kernels = FY_ISA_PICK(fy_tiles_batch_kernels, isa),
    };
    ferry_progress progress = {report_query_progress, cpu};
    ferry_status status = plan_query(cpu);
    if (status == FERRY_OK)
        status = fy_parallel_for(cpu->threads, cpu->task_count, run_task, cpu, &progress);
    if (status == FERRY_OK && cpu->run.plan.block_sums)
        status = fy_parallel_for(cpu->threads, cpu->threads, score_leftovers, cpu, NULL);
    fy_tiles_fourier_plans_destroy(cpu->run.fourier_plans);
    fy_tiles_cpu_query_destroy(&cpu->run.plan);
    return status;
}

ferry_status fy_tiles_cpu_run(const fy_tiles_job *job, int threads)
{
    cpu_job cpu = {
        .job = job,
        .most_threads = threads,
        .workers = fy_alloc_zeroed(threads, sizeof(fy_cpu_worker)),
        .sweeps = fy_alloc(job->images->part_count, sizeof(fy_sweep)),
    };
    ferry_status status = cpu.workers && cpu.sweeps ? FERRY_OK : FERRY_ERROR_MEMORY;
    for (int64_t index = 0; index < job->query_count && status == FERRY_OK; index++)
        status = run_query(&cpu, index);
    for (int index = 0; index < threads && cpu.workers; index++) {
        fy_cpu_worker *worker = &cpu.workers[index];
        fy_free(worker->memory.base);
        fy_free(worker->found.items);
        fy_free(worker->fourier.base);
        fy_free(worker->unsure.items);
    }
    fy_free(cpu.workers);
    fy_free(cpu.sweeps);
    return status;
}
