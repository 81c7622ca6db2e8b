/* Measuring what it takes to reach a device, whatever the job. */
#include <math.h>
#include <sched.h>
#include <string.h>

#include "base/checked.h"
#include "base/memory.h"
#include "device/array.h"
#include "device/backend.h"
#include "device/buffer.h"
#include "device/loops.h"
#include "device/program.h"
#include "device/queue.h"
#include "placement/measure.h"

extern const ferry_source fy_source_placement_churn;

enum {
    COPY_BYTES = 32 << 20, /* more than most caches hold */
    EMPTY_COPY_BYTES = 64,
    ROUNDS = 5,
    LATENCY_ROUNDS = 31,
    GROUPS_PER_UNIT = 16,
    MOST_CHURN = 1 << 24,
};

/* No copy is taken to be quicker than this, whatever the clock says. */
#define SHORTEST 1e-9

enum {
    UPLOAD,
    COMPUTE,
    DOWNLOAD,
    STEPS
};

typedef struct rig {
    ferry_device *device;
    int64_t bytes;
    char *pageable;
    fy_pinned pinned[2]; /* one for each direction */
    ferry_buffer *buffers[STEPS];
    ferry_queue *queues[STEPS];
    ferry_program *program;
    int64_t group_size;
    int64_t staged_bytes;

    /* What run_steps does. Each that is not 0 goes on its own queue. */
    struct steps {
        int64_t upload_bytes;
        int64_t download_bytes;
        int64_t groups;
        uint32_t churn;
    } steps;
} rig;

/* A wait that never naps, which would add to the time. */
static ferry_status watch(ferry_event *event)
{
    ferry_status status;
    while ((status = ferry_event_wait(event, 0)) == FERRY_AGAIN)
        sched_yield();
    return status;
}

static ferry_status run_steps(void *context)
{
    const rig *on = context;
    const struct steps *steps = &on->steps;
    const bool used[STEPS] = {steps->upload_bytes, steps->groups, steps->download_bytes};
    if (used[COMPUTE])
        FY_TRY(FY_LAUNCH(on->program, on->queues[COMPUTE], "churn", steps->groups, on->group_size,
                         FERRY_VALUE(uint32_t, steps->churn), FERRY_BUFFER(on->buffers[COMPUTE])));
    if (used[UPLOAD])
        FY_TRY(FY_CALL(on->device, upload, on->queues[UPLOAD]->native, on->buffers[UPLOAD]->native,
                       0, on->pinned[0].host, steps->upload_bytes));
    if (used[DOWNLOAD])
        FY_TRY(FY_CALL(on->device, download, on->queues[DOWNLOAD]->native,
                       on->buffers[DOWNLOAD]->native, 0, on->pinned[1].host,
                       steps->download_bytes));

    /* A queue's work need not start before its event is made. */
    ferry_event *events[STEPS] = {0};
    ferry_status status = FERRY_OK;
    for (int step = 0; step < STEPS; step++)
        if (used[step] && status == FERRY_OK)
            status = ferry_event_create(on->queues[step], &events[step]);
    for (int step = 0; step < STEPS; step++) {
        if (used[step] && status == FERRY_OK)
            status = watch(events[step]);
        ferry_event_destroy(events[step]);
    }
    return status;
}

static ferry_status time_steps(rig *on, struct steps steps, int64_t rounds, double *seconds)
{
    on->steps = steps;
    FY_TRY(run_steps(on));
    return fy_time_median(run_steps, on, rounds, seconds);
}

static ferry_status write_new_buffer(void *context)
{
    const rig *on = context;
    ferry_buffer *buffer;
    FY_TRY(fy_buffer_create_from(on->device, on->pageable, on->bytes, &buffer));
    ferry_buffer_destroy(buffer);
    return FERRY_OK;
}

static ferry_status read_buffer(void *context)
{
    const rig *on = context;
    return ferry_buffer_read(on->buffers[DOWNLOAD], 0, on->pageable, on->bytes);
}

static ferry_status fill_slot(void *context)
{
    const rig *on = context;
    memcpy(on->pinned[0].host, on->pageable, (size_t)on->bytes);
    return FERRY_OK;
}

/* Up and down again, in copies of `staged_bytes`, as the blocks of a call are. */
static ferry_status stage_both_ways(void *context)
{
    const rig *on = context;
    for (int64_t at = 0; at + on->staged_bytes <= on->bytes; at += on->staged_bytes) {
        ferry_array pageable =
            fy_array_packed(on->pageable + at, FERRY_UINT8, 1, &on->staged_bytes);
        ferry_array pinned = pageable;
        pinned.data = (char *)on->pinned[0].host + at;
        fy_array_repack_on(on->device->threads, &pageable, &pinned);
        pinned.data = (char *)on->pinned[1].host + at;
        fy_array_repack_on(on->device->threads, &pinned, &pageable);
    }
    return FERRY_OK;
}

static void unpin(ferry_device *device, const fy_pinned *pinned)
{
    if (pinned->host)
        FY_RELEASE(device, pinned_destroy, pinned);
}

/* Some drivers leave the work to the first touch. */
static ferry_status make_slot(void *context)
{
    const rig *on = context;
    fy_pinned pinned = {0};
    FY_TRY(FY_CALL(on->device, pinned_create, on->bytes, &pinned));
    memset(pinned.host, 1, (size_t)on->bytes);
    unpin(on->device, &pinned);
    return FERRY_OK;
}

static double rate_of(const rig *on, double seconds)
{
    return (double)on->bytes / fmax(seconds, SHORTEST);
}

static ferry_status measure_rate(rig *on, ferry_status (*run)(void *), double *rate)
{
    double seconds;
    FY_TRY(fy_time_median(run, on, ROUNDS, &seconds));
    *rate = rate_of(on, seconds);
    return FERRY_OK;
}

/* The same bytes in the smallest copies that threads share, and then in one. */
static ferry_status measure_staging(rig *on, fy_record *record)
{
    double in_pieces;
    double whole;
    on->staged_bytes = fy_min(FY_LARGE_COPY_BYTES, on->bytes);
    int64_t pieces = on->bytes / on->staged_bytes;
    FY_TRY(fy_time_median(stage_both_ways, on, ROUNDS, &in_pieces));
    on->staged_bytes = on->bytes;
    FY_TRY(fy_time_median(stage_both_ways, on, ROUNDS, &whole));
    record->staging_rate = rate_of(on, whole / 2);
    record->staging_seconds = fmax(0, in_pieces - whole) / 2 / (double)pieces;
    return FERRY_OK;
}

static double overlap_of(double first, double second, double together)
{
    return fmin(1, fmax(0, (first + second - together) / fmax(fmin(first, second), SHORTEST)));
}

/* Against a kernel that fills the device, and that takes about as long as the copy. */
static ferry_status measure_compute_overlap(rig *on, double upload, ferry_device_profile *link)
{
    struct steps steps = {.groups = GROUPS_PER_UNIT * fy_max(on->device->info.compute_units, 1)};
    FY_TRY(fy_buffer_reserve(on->device, 4 * steps.groups * on->group_size, &on->buffers[COMPUTE]));
    double compute = 0;
    while (compute < 0.6 * upload && steps.churn < MOST_CHURN) {
        steps.churn = 2 * steps.churn + 1;
        FY_TRY(time_steps(on, steps, 1, &compute));
    }
    double together;
    FY_TRY(time_steps(on, steps, ROUNDS, &compute));
    steps.upload_bytes = on->bytes;
    FY_TRY(time_steps(on, steps, ROUNDS, &together));
    link->compute_overlap = overlap_of(upload, compute, together);
    return FERRY_OK;
}

static ferry_status measure_queues(rig *on, ferry_device_profile *link)
{
    int64_t bytes = on->bytes;
    double upload;
    double download;
    double together;
    FY_TRY(time_steps(on, (struct steps){.groups = 1}, LATENCY_ROUNDS, &link->launch_seconds));
    FY_TRY(time_steps(on, (struct steps){.upload_bytes = fy_min(EMPTY_COPY_BYTES, bytes)},
                      LATENCY_ROUNDS, &link->copy_seconds));
    FY_TRY(time_steps(on, (struct steps){.upload_bytes = bytes}, ROUNDS, &upload));
    FY_TRY(time_steps(on, (struct steps){.download_bytes = bytes}, ROUNDS, &download));
    FY_TRY(time_steps(on, (struct steps){.upload_bytes = bytes, .download_bytes = bytes}, ROUNDS,
                      &together));
    link->pinned_upload_rate = rate_of(on, fmax(upload - link->copy_seconds, upload / 2));
    link->pinned_download_rate = rate_of(on, fmax(download - link->copy_seconds, download / 2));
    link->copy_overlap = overlap_of(upload, download, together);
    return measure_compute_overlap(on, upload, link);
}

static ferry_status equip_for_kernels(rig *on)
{
    for (int side = 0; side < 2; side++)
        FY_TRY(FY_CALL(on->device, pinned_create, on->bytes, &on->pinned[side]));
    for (int step = 0; step < STEPS; step++)
        FY_TRY(ferry_queue_create(on->device, &on->queues[step]));
    FY_TRY(fy_program_build(on->device, &fy_source_placement_churn, 1, &on->program, "%s", ""));
    FY_TRY(ferry_program_max_group_size(on->program, "churn", &on->group_size));
    on->group_size = fy_min(on->group_size, 128);
    FY_TRY(ferry_buffer_create(on->device, 4 * on->group_size, &on->buffers[COMPUTE]));
    return ferry_buffer_create(on->device, on->bytes, &on->buffers[UPLOAD]);
}

static ferry_status measure(rig *on, fy_record *record)
{
    ferry_device_profile *link = &record->device;
    on->pageable = fy_alloc(on->bytes, 1);
    if (!on->pageable)
        return FERRY_ERROR_MEMORY;
    memset(on->pageable, 1, (size_t)on->bytes);
    FY_TRY(fy_buffer_create_from(on->device, on->pageable, on->bytes, &on->buffers[DOWNLOAD]));
    FY_TRY(measure_rate(on, write_new_buffer, &link->pageable_upload_rate));
    FY_TRY(measure_rate(on, read_buffer, &link->pageable_download_rate));
    if (!on->device->info.runs_kernels)
        return FERRY_OK;

    link->start_seconds = fy_device_start_seconds(on->device);
    FY_TRY(equip_for_kernels(on));
    FY_TRY(measure_rate(on, make_slot, &link->pin_rate));
    FY_TRY(measure_rate(on, fill_slot, &link->host_copy_rate));
    FY_TRY(measure_staging(on, record));
    return measure_queues(on, link);
}

ferry_status fy_link_measure(ferry_device *device, fy_record *record)
{
    rig on = {.device = device, .bytes = fy_min(COPY_BYTES, device->info.max_buffer_bytes)};
    ferry_status status = measure(&on, record);
    for (int step = 0; step < STEPS; step++) {
        ferry_queue_destroy(on.queues[step]);
        ferry_buffer_destroy(on.buffers[step]);
    }
    for (int side = 0; side < 2; side++)
        unpin(device, &on.pinned[side]);
    ferry_program_destroy(on.program);
    fy_free(on.pageable);
    return status;
}
