/* Measuring a device. */
#ifndef FY_MEASURE_H
#define FY_MEASURE_H

#include "placement/model.h"

/* Progress, in steps: one for a device's link, and one for each probe. */
typedef struct fy_meter {
    const ferry_progress *progress;
    int64_t done;
    int64_t total;
} fy_meter;

ferry_status fy_meter_advance(fy_meter *meter, int64_t steps);

/* Reorders the values. */
double fy_median(double *values, int64_t count);

/* The median time of `rounds` runs. */
ferry_status fy_time_median(ferry_status (*run)(void *context), void *context, int64_t rounds,
                            double *seconds);

/* ferry_workload_time, for a complete workload. */
ferry_status fy_workload_time(ferry_device *device, const fy_job_model *model,
                              const ferry_workload *workload, int64_t rounds, ferry_timing *timing);

/* Fills in the times, the rates and the overlaps. */
ferry_status fy_link_measure(ferry_device *device, fy_record *record);

/* Fills in one job's costs. The record has its link already. */
ferry_status fy_costs_measure(ferry_device *device, const fy_job_model *model, fy_meter *meter,
                              fy_record *record);

#endif
