/* Pairs on the CPU. Small ones are a direct pass in which each lane has a query of its own. Those
 * large enough for the FFT are each a job. Peaks come from the maps of a few pairs at a time. */
#include "base/memory.h"
#include "device/array.h"
#include "tiles/cpu/cpu.h"

/* A task takes about this many windows, so that their maps stay in the cache. */
#define TASK_WINDOWS ((int64_t)1 << 16)
#define TASKS_PER_THREAD 4

/* Pairs that fill the widest vectors. */
#define PAIR_BLOCK 16

typedef struct cpu_pairs {
    const fy_tiles_pairs *pairs;
    fy_query blank; /* has the weights that the queries share */
    bool by_fourier;
    int64_t per_task;
    int threads_per_task;
    fy_scratch *maps; /* for each thread, if peaks are wanted */
} cpu_pairs;

/* Query `index`, as [h, w, C]. */
static ferry_tiles_query query_of(const ferry_array *queries, int64_t index)
{
    ferry_array pixels = fy_array_slice(queries, FY_AXIS_IMAGE, index, 1);
    pixels.rank = 3;
    pixels.literal_strides = true;
    for (int axis = 0; axis < 3; axis++) {
        pixels.shape[axis] = pixels.shape[axis + 1];
        pixels.strides[axis] = pixels.strides[axis + 1];
    }
    return (ferry_tiles_query){.pixels = pixels};
}

/* The job has the images and the maps of the pairs from `first` on. */
static ferry_status score_in_lanes(const cpu_pairs *cpu, const fy_tiles_job *job, int64_t first)
{
    ferry_array partners =
        fy_array_slice(&cpu->pairs->queries, FY_AXIS_IMAGE, first, job->images->image_count);
    fy_cpu_target target = {.query = &cpu->blank, .map = job->maps};
    fy_cpu_pass pass = fy_tiles_cpu_pass_for(job, cpu->threads_per_task);
    pass.targets = &target;
    pass.target_count = 1;
    pass.partners = &partners;
    return fy_tiles_pass_directly(&pass);
}

/* A query that is not finite cannot be prepared, and is left to the lanes. */
static ferry_status score_by_fourier(const cpu_pairs *cpu, fy_tiles_job job, int64_t pair)
{
    ferry_tiles_query given = query_of(&cpu->pairs->queries, pair);
    fy_query query;
    ferry_status status = fy_tiles_query_prepare(&given, "queries", cpu->blank.metric, &query);
    job.queries = &query;
    job.query_count = 1;
    job.method = FERRY_TILES_FFT;
    if (status == FERRY_OK)
        status = fy_tiles_cpu_run(&job, cpu->threads_per_task);
    else if (status == FERRY_ERROR_ARGUMENT)
        status = score_in_lanes(cpu, &job, pair);
    fy_tiles_query_destroy(&query);
    return status;
}

static ferry_status run_task(void *context, int64_t task, int worker)
{
    const cpu_pairs *cpu = context;
    const fy_tiles_pairs *pairs = cpu->pairs;
    int64_t first = task * cpu->per_task;
    int64_t count = fy_min(cpu->per_task, pairs->images.shape[FY_AXIS_IMAGE] - first);
    fy_image_part part = {.view = fy_array_slice(&pairs->images, FY_AXIS_IMAGE, first, count)};
    ferry_array maps;
    if (pairs->maps) {
        maps = fy_array_slice(pairs->maps, 0, first, count);
    } else {
        const int64_t shape[] = {count, fy_map_rows(&cpu->blank, &part.view),
                                 fy_map_columns(&cpu->blank, &part.view)};
        ferry_type type = cpu->blank.score_type;
        FY_TRY(fy_scratch_reserve(&cpu->maps[worker], fy_size_mul(count, shape[1] * shape[2]),
                                  (size_t)ferry_type_bytes(type)));
        maps = fy_array_packed(cpu->maps[worker].data, type, 3, shape);
    }
    fy_tiles_job job = {
        .set = pairs->set, .images = &(fy_image_list){&part, 1, count}, .maps = &maps};
    FY_TRY(cpu->by_fourier ? score_by_fourier(cpu, job, first) : score_in_lanes(cpu, &job, first));
    for (int64_t index = 0; index < count && pairs->peaks; index++)
        pairs->peaks[first + index] = fy_tiles_peak_find(cpu->blank.metric, &maps, index);
    return FERRY_OK;
}

static void plan_tasks(cpu_pairs *cpu, int threads)
{
    const fy_tiles_pairs *pairs = cpu->pairs;
    fy_image_part one = {.view = fy_array_slice(&pairs->images, FY_AXIS_IMAGE, 0, 1)};
    fy_query typical = *pairs->outline;
    typical.norm = 1;
    fy_cpu_target target = {.query = &typical};
    fy_tiles_job job = {.set = pairs->set, .images = &(fy_image_list){&one, 1, 1}};
    fy_cpu_pass pass = fy_tiles_cpu_pass_for(&job, 1);
    pass.targets = &target;
    pass.target_count = 1;
    pass.partners = &pairs->queries;
    cpu->by_fourier = fy_tiles_cpu_prefers_fourier(&pass, pairs->method);

    int64_t count = pairs->images.shape[FY_AXIS_IMAGE];
    int64_t windows = fy_map_rows(&typical, &one.view) * fy_map_columns(&typical, &one.view);
    int64_t wanted =
        fy_min(TASK_WINDOWS / fy_max(windows, 1), count / (threads * TASKS_PER_THREAD) + 1);
    cpu->per_task = cpu->by_fourier || wanted == 0 ? 1 : fy_round_up(wanted, PAIR_BLOCK);
    cpu->threads_per_task = (int)fy_max(1, threads / fy_ceil_div(count, cpu->per_task));
}

ferry_status fy_tiles_cpu_run_pairs(const fy_tiles_pairs *pairs)
{
    int threads = pairs->set->device->threads;
    cpu_pairs cpu = {.pairs = pairs, .maps = fy_alloc_zeroed(threads, sizeof(fy_scratch))};
    if (!cpu.maps)
        return FERRY_ERROR_MEMORY;
    ferry_tiles_query zeroes = query_of(&pairs->queries, 0);
    zeroes.pixels.data = &(double){0};
    for (int axis = 0; axis < 3; axis++)
        zeroes.pixels.strides[axis] = 0;
    ferry_status status =
        fy_tiles_query_prepare(&zeroes, "queries", pairs->outline->metric, &cpu.blank);
    if (status == FERRY_OK) {
        plan_tasks(&cpu, threads);
        status =
            fy_parallel_for(threads, fy_ceil_div(pairs->images.shape[FY_AXIS_IMAGE], cpu.per_task),
                            run_task, &cpu, pairs->progress);
    }
    fy_tiles_query_destroy(&cpu.blank);
    for (int index = 0; index < threads; index++)
        fy_free(cpu.maps[index].data);
    fy_free(cpu.maps);
    return status;
}
