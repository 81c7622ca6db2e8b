/* A job on the CPU: sorting its queries into passes, and choosing each one's method. */
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "tiles/cpu/cpu.h"

fy_cpu_pass fy_tiles_cpu_pass_for(const fy_tiles_job *job, int threads)
{
    return (fy_cpu_pass){
        .images = job->images,
        .prunes = job->shortlists && job->method != FERRY_TILES_DIRECT,
        .isa = job->set->device->isa,
        .threads = threads,
        .machine_bytes = job->set->device->info.memory_bytes,
        .progress = job->progress,
    };
}

bool fy_tiles_cpu_prefers_fourier(const fy_cpu_pass *pass, ferry_tiles_method method)
{
    if (method == FERRY_TILES_DIRECT)
        return false;
    double cost = fy_tiles_fourier_cost(pass);
    return method == FERRY_TILES_FFT ? cost < INFINITY : cost < fy_tiles_direct_cost(pass);
}

fy_tiles_method_cost fy_tiles_cpu_cost(const fy_image_list *images, const fy_query *query,
                                       bool maps)
{
    fy_cpu_pass pass = {
        .images = images,
        .targets = &(fy_cpu_target){.query = query},
        .target_count = 1,
        .prunes = !maps,
    };
    /* Were $FERRY_ISA wrong, no device would have opened. */
    (void)fy_isa_choose(NULL, &pass.isa);
    if (fy_tiles_cpu_prefers_fourier(&pass, FERRY_TILES_AUTO))
        return (fy_tiles_method_cost){.fourier_cost = fy_tiles_fourier_cost(&pass)};
    return fy_tiles_direct_rate(&pass);
}

/* The targets are in three runs: those for the FFT, those done, and those still to sort. */
typedef struct cpu_job {
    const fy_tiles_job *job;
    fy_cpu_pass pass;
    fy_cpu_target *targets;
    int64_t fourier_count;
    int64_t done; /* queries, for progress */
} cpu_job;

static bool report_progress(void *user, int64_t done, int64_t total)
{
    const cpu_job *cpu = user;
    double queries = (double)cpu->done +
                     (double)cpu->pass.target_count * (double)done / (double)fy_max(1, total);
    double share = queries / (double)cpu->job->query_count;
    return fy_progress_report(cpu->job->progress, (int64_t)(share * FY_TILES_PROGRESS),
                              FY_TILES_PROGRESS) == FERRY_OK;
}

/* Moves a target back to `place`, and those between along by one, so that all keep their order. */
static void move_back(fy_cpu_target *target, fy_cpu_target *place)
{
    fy_cpu_target moved = *target;
    memmove(place + 1, place, (size_t)(target - place) * sizeof *place);
    *place = moved;
}

static bool can_share_batches(const fy_cpu_pass *pass, const fy_query *query)
{
    return fy_tiles_share_batches(pass->targets->query, query);
}

/* Makes a pass of the target at `first` and of those up to `end` that can join it. */
static void form_pass(cpu_job *cpu, int64_t first, int64_t end,
                      bool (*can_join)(const fy_cpu_pass *, const fy_query *))
{
    fy_cpu_pass *pass = &cpu->pass;
    pass->targets = &cpu->targets[first];
    pass->target_count = 1;
    for (int64_t index = first + 1; index < end; index++)
        if (can_join(pass, cpu->targets[index].query))
            move_back(&cpu->targets[index], &cpu->targets[first + pass->target_count++]);
}

static ferry_status run_passes(cpu_job *cpu)
{
    const fy_cpu_pass *pass = &cpu->pass;
    int64_t count = cpu->job->query_count;
    for (int64_t first = 0; first < count; first += pass->target_count) {
        form_pass(cpu, first, count, can_share_batches);
        if (fy_tiles_cpu_prefers_fourier(pass, cpu->job->method)) {
            for (int64_t index = first; index < first + pass->target_count; index++)
                move_back(&cpu->targets[index], &cpu->targets[cpu->fourier_count++]);
        } else {
            FY_TRY(fy_tiles_pass_directly(pass));
            cpu->done += pass->target_count;
        }
    }
    for (int64_t first = 0; first < cpu->fourier_count; first += pass->target_count) {
        form_pass(cpu, first, cpu->fourier_count, fy_tiles_fourier_can_join);
        FY_TRY(fy_tiles_pass_by_fourier(pass));
        cpu->done += pass->target_count;
    }
    return FERRY_OK;
}

ferry_status fy_tiles_cpu_run(const fy_tiles_job *job, int threads)
{
    cpu_job cpu = {
        .job = job,
        .pass = fy_tiles_cpu_pass_for(job, threads),
        .targets = fy_alloc(job->query_count, sizeof(fy_cpu_target)),
    };
    if (!cpu.targets)
        return FERRY_ERROR_MEMORY;
    ferry_progress progress = {report_progress, &cpu};
    cpu.pass.progress = &progress;
    for (int64_t index = 0; index < job->query_count; index++)
        cpu.targets[index] = (fy_cpu_target){
            .query = &job->queries[index],
            .map = job->maps ? &job->maps[index] : NULL,
            .shortlist = job->shortlists ? &job->shortlists[index] : NULL,
        };
    ferry_status status = run_passes(&cpu);
    fy_free(cpu.targets);
    return status;
}
