/* Measuring a job on a device: timing its probes, and fitting the cost of each unit of work. */
#include <math.h>
#include <string.h>

#include "base/checked.h"
#include "base/memory.h"
#include "device/device.h"
#include "placement/measure.h"

enum {
    ROUNDS = 5,
    SHORT_ROUNDS = 21,
    FRESH_STARTS = 3,
    SWEEPS = 10000,
};

/* A probe is lengthened until a call takes about this long, or its arrays are this large. */
#define PROBE_SECONDS 0.012
#define PROBE_BYTES 64e6

typedef struct sample {
    fy_demand demand;
    ferry_timing timing;
} sample;

typedef struct probing {
    ferry_device *device;
    const fy_job_model *model;
    const fy_record *record;
    sample *samples;
    int64_t count;
} probing;

/* With everything resident, a call's time is all compute. */
static ferry_status read_probe(const fy_job_model *model, int64_t index, ferry_workload *probe)
{
    *probe = model->probes[index];
    probe->size = sizeof *probe;
    probe->job = model->job;
    probe->calls = 1;
    probe->resident = true;
    return model->complete(probe);
}

static fy_demand demand_of(const probing *all, const ferry_workload *probe)
{
    fy_demand demand = {0};
    all->model->demand(probe, all->record, &demand);
    demand.units[FY_COST_CALL] += 1;
    return demand;
}

/* How many times longer the probe may become. */
static double room_to_grow(const probing *all, const ferry_workload *probe)
{
    ferry_workload longer = *probe;
    *fy_workload_field(&longer, all->model->length_field) *= 2;
    fy_demand now = demand_of(all, probe);
    fy_demand then = demand_of(all, &longer);
    double bytes =
        fmax(then.resident_bytes - now.resident_bytes, fmax(now.upload_bytes, now.download_bytes));
    return fmin(PROBE_BYTES, (double)all->record->max_buffer_bytes / 2) / fmax(bytes, 1);
}

static ferry_status time_probe(probing *all, ferry_workload *probe, bool grows)
{
    if (demand_of(all, probe).problem)
        return FERRY_OK;
    ferry_timing timing;
    int64_t *length = fy_workload_field(probe, all->model->length_field);
    for (;;) {
        FY_TRY(fy_workload_time(all->device, all->model, probe, grows ? ROUNDS : SHORT_ROUNDS,
                                &timing));
        double growth = fmin(PROBE_SECONDS / timing.call_seconds, room_to_grow(all, probe));
        if (!grows || growth < 2)
            break;
        *length *= llround(floor(growth));
    }
    all->samples[all->count++] = (sample){demand_of(all, probe), timing};
    return FERRY_OK;
}

/* Least squares of the relative errors, with no cost below zero, by coordinate descent. */
static void fit_calls(const probing *all, double *errors, double costs[FY_MAX_COSTS])
{
    for (int64_t row = 0; row < all->count; row++)
        errors[row] = 1;
    for (int sweep = 0; sweep < SWEEPS; sweep++) {
        for (int cost = FY_COST_CALL; cost < fy_cost_count(all->model); cost++) {
            double slope = 0;
            double curvature = 0;
            for (int64_t row = 0; row < all->count; row++) {
                double share = all->samples[row].demand.units[cost];
                slope += share * errors[row];
                curvature += share * share;
            }
            double step = curvature > 0 ? fmax(slope / curvature, -costs[cost]) : 0;
            costs[cost] += step;
            for (int64_t row = 0; row < all->count; row++)
                errors[row] -= step * all->samples[row].demand.units[cost];
        }
    }
}

/* What is left of the setup once the upload is taken off, in the larger half of the builds. */
static double fit_build(const probing *all, double *values)
{
    double largest = 0;
    for (int64_t row = 0; row < all->count; row++)
        largest = fmax(largest, all->samples[row].demand.units[FY_COST_BUILD]);
    int64_t count = 0;
    for (const sample *each = all->samples; each < all->samples + all->count; each++) {
        double units = each->demand.units[FY_COST_BUILD];
        double upload = fy_setup_bytes(&each->demand) / all->record->device.pageable_upload_rate;
        if (units > largest / 2)
            values[count++] = fmax(0, each->timing.setup_seconds - upload) / units;
    }
    return count > 0 ? fy_median(values, count) : 0;
}

/* What the first probe's first call costs beyond the others, on a newly opened device. */
static ferry_status time_first_use(const probing *all, bool compiles, double *seconds)
{
    ferry_workload probe;
    ferry_device *fresh;
    FY_TRY(read_probe(all->model, 0, &probe));
    FY_TRY(ferry_device_create(all->device->info.name, &all->device->options, &fresh));
    if (compiles)
        fy_device_forgo_caches(fresh);
    ferry_timing timing;
    ferry_status status = fy_workload_time(fresh, all->model, &probe, 1, &timing);
    ferry_device_destroy(fresh);
    if (status == FERRY_OK)
        *seconds = fmax(0, timing.setup_seconds + timing.first_seconds - timing.call_seconds);
    return status;
}

static ferry_status measure_first_use(const probing *all, double costs[FY_MAX_COSTS])
{
    double times[FRESH_STARTS];
    for (int start = 0; start < FRESH_STARTS; start++)
        FY_TRY(time_first_use(all, false, &times[start]));
    costs[FY_COST_PREPARE] = fy_median(times, FRESH_STARTS);
    if (!all->record->runs_kernels)
        return FERRY_OK;
    double cold;
    FY_TRY(time_first_use(all, true, &cold));
    costs[FY_COST_COMPILE] = fmax(0, cold - costs[FY_COST_PREPARE]);
    return FERRY_OK;
}

static ferry_status measure(probing *all, fy_meter *meter, double *scratch,
                            double costs[FY_MAX_COSTS])
{
    for (int64_t index = 0; index < all->model->probe_count; index++) {
        ferry_workload probe;
        FY_TRY(read_probe(all->model, index, &probe));
        FY_TRY(time_probe(all, &probe, index > 0));
        FY_TRY(fy_meter_advance(meter, 1));
    }
    FY_TRY(measure_first_use(all, costs));
    costs[FY_COST_BUILD] = fit_build(all, scratch);

    /* In units per second measured, the counts times the costs should sum to 1. */
    for (sample *each = all->samples; each < all->samples + all->count; each++)
        for (int cost = FY_COST_CALL; cost < FY_MAX_COSTS; cost++)
            each->demand.units[cost] /= fmax(each->timing.call_seconds, 1e-9);
    fit_calls(all, scratch, costs);
    return FERRY_OK;
}

ferry_status fy_costs_measure(ferry_device *device, const fy_job_model *model, fy_meter *meter,
                              fy_record *record)
{
    probing all = {device, model, record, fy_alloc(model->probe_count, sizeof(sample)), 0};
    double *scratch = fy_alloc(model->probe_count, sizeof *scratch);
    double costs[FY_MAX_COSTS] = {0};
    ferry_status status =
        all.samples && scratch ? measure(&all, meter, scratch, costs) : FERRY_ERROR_MEMORY;
    if (status == FERRY_OK) {
        memcpy(record->costs[model->job - 1], costs, sizeof costs);
        record->measured[model->job - 1] = true;
    }
    fy_free(scratch);
    fy_free(all.samples);
    return status;
}
