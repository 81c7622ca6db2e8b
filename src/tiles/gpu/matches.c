/* The task of searching. A block's windows go to the shortlists on the host, through one list that
 * all the queries share; or they are ranked on the device, from a list for each query. */
#include "base/memory.h"
#include "device/program.h"
#include "job/stream.h"
#include "tiles/gpu/programs.h"
#include "tiles/gpu/search.h"
#include "tiles/gpu/trip.h"

#define ENTRY_BYTES ((int64_t)sizeof(tiles_entry))

/* This many entries cost no more to download than one, and spare most lists a second wait. */
#define LEAST_READ 2048

#define OFFERED_AT_ONCE 256

typedef struct matching {
    const fy_tiles_trip *trip;
    const fy_tiles_job *job;
    fy_search *searches;               /* of the block in hand, for each batch */
    bool ranked[FY_TILES_JOB_QUERIES]; /* whether each batch has matches on the device yet */
} matching;

/* One that serves all of the batch's queries. */
static fy_search_goal goal_of(const fy_tiles_job *job, const fy_gpu_batch *batch)
{
    if (job->best) {
        int64_t capacity = job->best->scores.shape[1];
        return (fy_search_goal){.top = fy_min(job->best->top, capacity),
                                .reach = {1, 1},
                                .cutoff = job->best->threshold,
                                .counts = job->best->top > capacity};
    }
    fy_search_goal goal = {.cutoff = -INFINITY};
    for (int64_t member = 0; member < batch->count; member++) {
        const fy_shortlist *shortlist = &job->shortlists[batch->members[member]];
        goal.top = fy_max(goal.top, shortlist->top);
        goal.reach[0] = fy_max(goal.reach[0], shortlist->reach[0]);
        goal.reach[1] = fy_max(goal.reach[1], shortlist->reach[1]);
        goal.per_image = shortlist->per_image;
        goal.cutoff = fmax(goal.cutoff, shortlist->per_image ? shortlist->threshold
                                                             : fy_shortlist_cutoff(shortlist, 0));
    }
    return goal;
}

static void close_searches(const matching *task)
{
    for (int64_t index = 0; index < task->trip->batch_count; index++)
        fy_tiles_gpu_scorer_close(&task->searches[index].scorer);
}

static ferry_status prepare(void *context, const fy_tiles_block *block, bool is_least)
{
    const matching *task = context;
    const fy_tiles_trip *trip = task->trip;
    int64_t entry_bytes = task->job->best ? 2 * (int64_t)sizeof(tiles_finalist) : ENTRY_BYTES;
    int64_t list_bytes = ENTRY_BYTES;
    close_searches(task);
    for (int64_t index = 0; index < trip->batch_count; index++) {
        const fy_gpu_batch *batch = &trip->batches[index];
        fy_search_goal goal = goal_of(task->job, batch);
        fy_search *search = &task->searches[index];
        FY_TRY(fy_tiles_gpu_search_open(trip->space, batch, block, &goal, search));
        list_bytes += batch->count * search->capacity * entry_bytes;
        int64_t most = fy_max(list_bytes, fy_max(search->table_bytes, search->map_bytes));
        if (!is_least && most > fy_tiles_gpu_room(trip->space))
            return FERRY_AGAIN;
    }
    return FERRY_OK;
}

/* ---- For the shortlists. The list's length takes the place of a first entry. ---- */

static ferry_status send_list(void *context, fy_call *call, fy_parcel *parcel)
{
    const matching *task = context;
    const fy_tiles_trip *trip = task->trip;
    int64_t capacity = 0;
    int64_t likely = LEAST_READ;
    for (int64_t index = 0; index < trip->batch_count; index++) {
        capacity += trip->batches[index].count * task->searches[index].capacity;
        likely += trip->batches[index].count * task->searches[index].likely;
    }
    parcel->held_bytes = (1 + capacity) * ENTRY_BYTES;
    FY_TRY(fy_call_scratch(call, parcel->held_bytes, &parcel->results));
    FY_TRY(ferry_queue_fill(call->queue, parcel->results, 0, 0, ENTRY_BYTES));
    for (int64_t index = 0; index < trip->batch_count; index++)
        FY_TRY(fy_tiles_gpu_search_run(trip->space, &task->searches[index], parcel->results,
                                       (tiles_lists){.entries = 1}));

    parcel->read_count = fy_min(fy_min(likely, capacity), FY_BLOCK_BYTES / ENTRY_BYTES - 1);
    int64_t bytes = (1 + parcel->read_count) * ENTRY_BYTES;
    FY_TRY(fy_call_pinned(call, bytes, &parcel->host_results));
    return fy_call_read(call, parcel->host_results, parcel->results, 0, bytes);
}

static ferry_status offer(const fy_tiles_job *job, const fy_tiles_block *block,
                          const tiles_entry *entries, int64_t count)
{
    for (const tiles_entry *entry = entries; entry < entries + count;) {
        uint32_t tag = entry->tag;
        int64_t shape[3];
        fy_tiles_block_map_shape(block, &job->queries[tag], shape);
        fy_candidate candidates[OFFERED_AT_ONCE];
        int64_t held = 0;
        for (; entry < entries + count && entry->tag == tag && held < OFFERED_AT_ONCE; entry++) {
            uint32_t row = entry->index / (uint32_t)shape[2];
            candidates[held++] = (fy_candidate){
                .cost = fy_tiles_gpu_key_cost(&job->queries[tag], entry->key),
                .image = block->first_image + row / (uint32_t)shape[1],
                .y = (int32_t)(block->y + row % (uint32_t)shape[1]),
                .x = (int32_t)(block->x + entry->index % (uint32_t)shape[2]),
            };
        }
        FY_TRY(fy_tiles_shortlist_offer(&job->shortlists[tag], candidates, held));
    }
    return FERRY_OK;
}

/* Fetches and offers the entries that did not come with the length. */
static ferry_status offer_rest(const fy_tiles_job *job, fy_call *call, const fy_parcel *parcel,
                               int64_t count)
{
    tiles_entry *entries = fy_alloc(count, sizeof *entries);
    if (!entries)
        return FERRY_ERROR_MEMORY;
    ferry_status status = fy_call_read(call, entries, parcel->results,
                                       (1 + parcel->read_count) * ENTRY_BYTES, count * ENTRY_BYTES);
    if (status == FERRY_OK)
        status = fy_call_wait(call);
    if (status == FERRY_OK)
        status = offer(job, &parcel->block, entries, count);
    fy_free(entries);
    return status;
}

static ferry_status receive_list(void *context, fy_call *call, const fy_parcel *parcel)
{
    const matching *task = context;
    const fy_tiles_job *job = task->job;
    const fy_tiles_block *block = &parcel->block;
    int64_t length = *(const uint32_t *)parcel->host_results;
    FY_TRY(offer(job, block, (const tiles_entry *)parcel->host_results + 1,
                 fy_min(length, parcel->read_count)));
    if (length > parcel->read_count)
        FY_TRY(offer_rest(job, call, parcel, length - parcel->read_count));

    for (int64_t index = 0; index < task->trip->batch_count; index++) {
        const fy_gpu_batch *batch = &task->trip->batches[index];
        int64_t shape[3];
        fy_tiles_block_map_shape(block, batch->query, shape);
        for (int64_t member = 0; member < batch->count; member++)
            FY_TRY(fy_tiles_shortlist_cover(&job->shortlists[batch->members[member]],
                                            block->first_image, shape[0], shape[1] * shape[2]));
    }
    return FERRY_OK;
}

/* ---- For matches that stay on the device ---- */

static ferry_status rank(fy_workspace *space, const fy_gpu_kernel *kernel,
                         const fy_tiles_best *best, const fy_search *search, tiles_lists lists,
                         bool starts)
{
    const fy_gpu_batch *batch = search->scorer.batch;
    const fy_tiles_block *block = search->scorer.block;
    int64_t capacity = best->scores.shape[1];
    tiles_ranking ranking = {
        .positions = fy_tiles_gpu_describe(&best->positions),
        .scores = fy_tiles_gpu_describe(&best->scores),
        .counts = fy_tiles_gpu_describe(&best->counts),
        .lists = lists,
        .top = fy_query_is_exact(batch->query) && best->threshold < 0 ? 0 : best->top,
        .capacity = capacity,
        .first_image = block->first_image,
        .y = (u32)block->y,
        .x = (u32)block->x,
        .rows = (u32)search->scorer.maps[1],
        .columns = (u32)search->scorer.maps[2],
        .starts = starts,
        .records = batch->records,
        .record_bytes = batch->form.record_bytes,
        .finalists = (starts ? 0 : fy_min(capacity, best->top)) + search->capacity,
    };
    FY_TRY(
        fy_tiles_gpu_reserve(space, FY_SCRATCH_FINALISTS,
                             batch->count * ranking.finalists * (int64_t)sizeof(tiles_finalist)));
    return FY_LAUNCH(kernel->program, space->queue, "tiles_rank", batch->count, kernel->group_size,
                     FERRY_BUFFER(space->constants), FERRY_BUFFER(space->scratch[FY_SCRATCH_LISTS]),
                     FERRY_BUFFER(space->scratch[FY_SCRATCH_FINALISTS]),
                     FERRY_BUFFER(best->positions.buffer), FERRY_BUFFER(best->scores.buffer),
                     FERRY_BUFFER(best->counts.buffer),
                     {.value = &ranking, .bytes = sizeof ranking});
}

static ferry_status rank_batches(matching *task, const fy_gpu_kernel *kernel)
{
    fy_workspace *space = task->trip->space;
    for (int64_t index = 0; index < task->trip->batch_count; index++) {
        const fy_search *search = &task->searches[index];
        u32 queries = (u32)task->trip->batches[index].count;
        if (search->scorer.windows == 0)
            continue;
        tiles_lists lists = {.entries = (queries + 1) / 2, .pitch = (u32)search->capacity};
        FY_TRY(fy_tiles_gpu_reserve(space, FY_SCRATCH_LISTS,
                                    (lists.entries + queries * search->capacity) * ENTRY_BYTES));
        ferry_buffer *buffer = space->scratch[FY_SCRATCH_LISTS];
        FY_TRY(FY_LAUNCH(kernel->program, space->queue, "tiles_clear", 1, kernel->group_size,
                         FERRY_BUFFER(buffer), {.value = &queries, .bytes = sizeof queries}));
        FY_TRY(fy_tiles_gpu_search_run(space, search, buffer, lists));
        FY_TRY(rank(space, kernel, task->job->best, search, lists, !task->ranked[index]));
        task->ranked[index] = true;
    }
    return FERRY_OK;
}

static ferry_status send_ranked(void *context, fy_call *call, fy_parcel *parcel)
{
    (void)parcel;
    matching *task = context;
    fy_gpu_kernel kernel = {0};
    ferry_status status = fy_tiles_gpu_build_rank(call->device, task->job->queries, &kernel);
    if (status == FERRY_OK)
        status = rank_batches(task, &kernel);
    ferry_program_destroy(kernel.program);
    return status;
}

ferry_status fy_tiles_gpu_find_matches(const fy_tiles_trip *trip, const fy_tiles_job *job)
{
    matching matches = {trip, job, fy_alloc_zeroed(trip->batch_count, sizeof(fy_search)), {false}};
    if (!matches.searches)
        return FERRY_ERROR_MEMORY;
    fy_trip_task task = {
        .prepare = prepare,
        .send = job->best ? send_ranked : send_list,
        .receive = job->best ? NULL : receive_list,
        .context = &matches,
    };
    ferry_status status = fy_tiles_gpu_trip_run(trip, &task);
    close_searches(&matches);
    fy_free(matches.searches);
    return status;
}
