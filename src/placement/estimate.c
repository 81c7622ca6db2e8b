/* The time of one workload on one device, and the slots that make it least.
 *
 * A call is cut into blocks, each of which takes four steps: the host's copies, the upload, the
 * compute and the download. The first block takes their sum, the trip. Each later one adds only a
 * period: the slowest step, plus whatever of the others the device cannot hide behind it.
 *
 * The probes that fit a job's costs are whole warm calls, so FY_COST_CALL holds a call's launches
 * and its wait.
 */
#include "placement/estimate.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/checked.h"
#include "device/loops.h"
#include "device/transfer.h"

/* Of a slot's larger side, which is a power of two. Only a live stream goes below the second. */
#define LEAST_LIVE_SLOT_BYTES 0x1p12
#define LEAST_SLOT_BYTES 0x1p18
#define MOST_SLOT_BYTES 0x1p25

/* Slots stop growing once a block's fixed costs are this little of its period. */
#define SMALL_OVERHEAD 0.03

/* Of a device's memory, the rest being for slots, scratch and other programs. */
#define RESIDENT_SHARE 0.8

typedef struct problem {
    const ferry_workload *workload;
    const fy_record *record;
    const double *costs;
    fy_demand demand;
    /* Of a call's upload and download, the bytes that go through Ferry's own pinned memory. */
    double staged_up;
    double staged_down;
    double work_seconds; /* a call's compute, without what each block adds */
    bool live;
    fy_readiness readiness;
} problem;

typedef struct steps {
    double host;
    double upload;
    double compute;
    double download;
} steps;

/* One way of cutting a call. */
typedef struct cut {
    double side_bytes;
    double blocks;
    int64_t slots;
    steps block;
    double call_seconds;
    double latency;
    double pin_seconds;
} cut;

static double larger_side(const fy_demand *demand)
{
    return fmax(demand->upload_bytes, demand->download_bytes);
}

static double larger_staged_side(const problem *given)
{
    return fmax(given->staged_up, given->staged_down);
}

static double copy_time(const ferry_device_profile *link, double bytes, double rate)
{
    return bytes > 0 ? link->copy_seconds + bytes / rate : 0;
}

static double staging_time(const fy_record *record, double bytes)
{
    if (bytes < FY_LARGE_COPY_BYTES)
        return bytes / record->device.host_copy_rate;
    return record->staging_seconds + bytes / record->staging_rate;
}

static steps steps_of(const problem *given, double blocks)
{
    const ferry_device_profile *link = &given->record->device;
    steps block = {.compute = given->costs[FY_COST_CALL] + given->work_seconds / blocks};
    if (!given->record->runs_kernels)
        return block;
    double up = given->demand.upload_bytes / blocks;
    double down = given->demand.download_bytes / blocks;
    block.upload = copy_time(link, up, link->pinned_upload_rate);
    block.download = copy_time(link, down, link->pinned_download_rate);
    if (!given->live) /* which is written and read in the slots */
        block.host = staging_time(given->record, given->staged_up / blocks) +
                     staging_time(given->record, given->staged_down / blocks);
    return block;
}

static double together(double first, double second, double overlap)
{
    return fmax(first, second) + (1 - overlap) * fmin(first, second);
}

/* The host's copies hide behind a GPU, but a processor posing as one has to make room for them. */
static double period_of(const ferry_device_profile *link, steps block)
{
    double copies = together(block.upload, block.download, link->copy_overlap);
    double device = together(copies, block.compute, link->compute_overlap);
    return together(device, block.host, link->is_gpu ? 1 : link->compute_overlap);
}

static cut cut_into(const problem *given, double side_bytes)
{
    const ferry_device_profile *link = &given->record->device;
    double blocks = larger_side(&given->demand) / side_bytes;
    cut way = {.side_bytes = side_bytes, .blocks = given->live ? blocks : fmax(1, ceil(blocks))};
    way.block = steps_of(given, way.blocks);
    double trip = way.block.host + way.block.upload + way.block.compute + way.block.download;
    double period = period_of(link, way.block);

    /* Enough slots for the blocks that are under way at once, and one for the caller to hold; a
     * live stream's producer and consumer hold one each. */
    double under_way = period > 0 ? ceil(trip / period - 0.01) : 1;
    way.slots = fy_min((int64_t)under_way + 1 + given->live, FY_MAX_PLANNED_SLOTS);
    way.call_seconds = given->live ? way.blocks * period : trip + (way.blocks - 1) * period;
    way.latency = given->live ? 1 / way.blocks + trip : 0;
    if (given->record->runs_kernels && given->readiness != FY_WARM) {
        double bytes = (given->staged_up + given->staged_down) / way.blocks;
        way.pin_seconds = (double)way.slots * bytes / link->pin_rate;
    }
    return way;
}

/* A copy still goes in chunks, so its staging and its transfer overlap but for one chunk. */
static double staged_copy_time(const problem *given, double bytes, double transfer_seconds)
{
    double chunks = fmax(1, ceil(bytes / (double)FY_CHUNK_BYTES));
    double staging_seconds = chunks * staging_time(given->record, bytes / chunks);
    return together(staging_seconds, transfer_seconds, 1 - 1 / chunks);
}

static cut leave_whole(const problem *given)
{
    cut way = {.side_bytes = INFINITY, .blocks = 1, .block = steps_of(given, 1)};
    way.call_seconds = staged_copy_time(given, given->staged_up, way.block.upload) +
                       way.block.compute +
                       staged_copy_time(given, given->staged_down, way.block.download);
    if (given->readiness != FY_WARM)
        way.pin_seconds = fmin(larger_staged_side(given), (double)FY_STAGING_BYTES) /
                          given->record->device.pin_rate;
    return way;
}

static bool is_efficient(const problem *given, const cut *way)
{
    const ferry_device_profile *link = &given->record->device;
    bool threads_help = !given->live && larger_staged_side(given) > 0 &&
                        given->record->staging_rate > link->host_copy_rate;
    if (threads_help && way->side_bytes < 4 * FY_LARGE_COPY_BYTES)
        return false; /* a smaller copy has only one */
    return period_of(link, steps_of(given, 2 * way->blocks)) * 2 <=
           period_of(link, way->block) * (1 + SMALL_OVERHEAD);
}

/* Whether a cut beats one with smaller slots. A live stream first has to keep up, and then takes
 * what room its latency allows. */
static bool is_better(const problem *given, const cut *larger, const cut *smaller)
{
    if (given->live)
        return smaller->call_seconds >= 1 || larger->latency <= given->workload->max_latency;
    double calls = (double)given->workload->calls;
    return larger->pin_seconds + calls * larger->call_seconds <
           smaller->pin_seconds + calls * smaller->call_seconds;
}

static cut best_cut(const problem *given)
{
    if (!given->live && !given->record->runs_kernels)
        return cut_into(given, INFINITY);
    if (!given->live && given->demand.in_one_piece)
        return leave_whole(given);
    double most = fmin(MOST_SLOT_BYTES, (double)given->record->max_buffer_bytes);
    cut way = cut_into(given, given->live ? LEAST_LIVE_SLOT_BYTES : LEAST_SLOT_BYTES);
    cut best = way;
    while (2 * way.side_bytes <= most && !is_efficient(given, &way)) {
        way = cut_into(given, 2 * way.side_bytes);
        if (is_better(given, &way, &best))
            best = way;
    }
    return best;
}

static const char *why_not(const problem *given)
{
    const fy_record *record = given->record;
    if (given->demand.problem || !record->runs_kernels)
        return given->demand.problem;
    if (given->demand.resident_bytes > RESIDENT_SHARE * (double)record->memory_bytes)
        return "the resident data would not fit in its memory";
    if (given->demand.largest_buffer_bytes > (double)record->max_buffer_bytes)
        return "the resident data would not fit in its largest buffer";
    return NULL;
}

static ferry_bottleneck bottleneck_of(const ferry_estimate *estimate, const problem *given)
{
    double once = estimate->start_seconds + estimate->setup_seconds;
    if (!given->live && once > estimate->total_seconds - once)
        return FERRY_BOTTLENECK_START;
    const double seconds[] = {
        [FERRY_BOTTLENECK_COMPUTE] = estimate->compute_seconds,
        [FERRY_BOTTLENECK_UPLOAD] = estimate->upload_seconds,
        [FERRY_BOTTLENECK_DOWNLOAD] = estimate->download_seconds,
        [FERRY_BOTTLENECK_HOST] = estimate->host_seconds,
    };
    int slowest = 0;
    for (int step = 1; step < FY_COUNT(seconds); step++)
        if (seconds[step] > seconds[slowest])
            slowest = step;
    return (ferry_bottleneck)slowest;
}

static void fill_in(const problem *given, ferry_estimate *estimate)
{
    const ferry_workload *workload = given->workload;
    const ferry_device_profile *link = &given->record->device;
    const fy_demand *demand = &given->demand;
    cut way = best_cut(given);

    estimate->runs = true;
    estimate->compile_seconds = given->costs[FY_COST_COMPILE];
    estimate->start_seconds = (given->readiness == FY_CLOSED ? link->start_seconds : 0) +
                              (given->readiness == FY_WARM ? 0 : given->costs[FY_COST_PREPARE]) +
                              way.pin_seconds;
    estimate->setup_seconds = demand->units[FY_COST_BUILD] * given->costs[FY_COST_BUILD] +
                              fy_setup_bytes(demand) / link->pageable_upload_rate;
    estimate->host_seconds = way.blocks * way.block.host;
    estimate->upload_seconds = way.blocks * way.block.upload;
    estimate->compute_seconds = way.blocks * way.block.compute;
    estimate->download_seconds = way.blocks * way.block.download;
    estimate->call_seconds = way.call_seconds;
    estimate->total_seconds = estimate->start_seconds + estimate->setup_seconds +
                              (double)workload->calls * way.call_seconds;
    estimate->bottleneck = bottleneck_of(estimate, given);

    if (isfinite(way.side_bytes) && demand->upload_bytes > 0) {
        estimate->slot_bytes =
            (int64_t)ceil(way.side_bytes * demand->upload_bytes / larger_side(demand));
        estimate->slots = way.slots;
    }
    if (given->live) {
        estimate->max_rate = workload->rate / fmax(way.call_seconds, 1e-12);
        estimate->latency = way.latency;
        estimate->holds_rate = way.call_seconds < 1 && way.latency <= workload->max_latency;
    }
}

ferry_estimate fy_estimate(const fy_job_model *model, const ferry_workload *workload,
                           const fy_record *record, fy_readiness readiness)
{
    problem given = {.workload = workload,
                     .record = record,
                     .costs = record->costs[model->job - 1],
                     .live = workload->rate > 0,
                     .readiness = readiness};
    model->demand(workload, record, &given.demand);
    if (workload->resident && !given.live)
        given.demand.upload_bytes = given.demand.download_bytes = 0;
    given.staged_up = workload->pinned_input && !given.live ? 0 : given.demand.upload_bytes;
    given.staged_down = workload->pinned_output && !given.live ? 0 : given.demand.download_bytes;
    for (int cost = FY_COST_CALL; cost < FY_MAX_COSTS; cost++)
        given.work_seconds += given.demand.units[cost] * given.costs[cost];

    const char *obstacle = record->device.problem[0]           ? record->device.problem
                           : !record->measured[model->job - 1] ? "the profile lacks this job"
                                                               : why_not(&given);
    ferry_estimate estimate = FERRY_EMPTY(ferry_estimate);
    memcpy(estimate.device, record->device.name, sizeof estimate.device);
    if (obstacle)
        snprintf(estimate.verdict, sizeof estimate.verdict, "%s is ruled out: %.200s",
                 record->device.name, obstacle);
    else
        fill_in(&given, &estimate);
    return estimate;
}

const char *ferry_bottleneck_name(ferry_bottleneck bottleneck)
{
    static const char *const names[] = {"compute", "upload", "download", "host copy", "start-up"};
    return (uint32_t)bottleneck < FY_COUNT(names) ? names[bottleneck] : NULL;
}
