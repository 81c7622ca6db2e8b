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

/* Gives a packed array host memory of its own. */
ferry_status fy_trial_array_create(ferry_array *array);
void fy_trial_array_free(ferry_array *array);

/* A call's input or output, which lies where its workload says: on the host, pinned or resident. */
typedef struct fy_trial_operand {
    ferry_array array;
    ferry_pinned *pinned;
} fy_trial_operand;

/* Moves an input that fy_trial_array_create made to its place. */
ferry_status fy_trial_place_input(fy_trial_operand *input, const ferry_workload *workload,
                                  ferry_device *device);

/* Gives an output, whose array has no gaps, its memory. */
ferry_status fy_trial_place_output(fy_trial_operand *output, const ferry_workload *workload,
                                   ferry_device *device);

void fy_trial_operand_free(fy_trial_operand *operand);

#endif
