/* Generated data for the jobs' timed runs; see fy_job_trial. */
#ifndef FY_JOB_TRIAL_H
#define FY_JOB_TRIAL_H

#include "placement/model.h"

/* The next of a repeatable series, from 0 up to 1. */
static inline double fy_random(uint64_t *state)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (double)(int64_t)(*state >> 11) * 0x1p-53;
}

/* Gives a packed array memory of its own, on `device` if that is not NULL. */
ferry_status fy_trial_array_create(ferry_array *array, ferry_device *device);

/* Moves such an array from the host to `device`. */
ferry_status fy_trial_array_upload(ferry_array *array, ferry_device *device);
void fy_trial_array_free(ferry_array *array);

#endif
