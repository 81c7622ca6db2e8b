/* What the radio jobs' models and trials share. */
#ifndef FY_JOB_RADIO_MODEL_H
#define FY_JOB_RADIO_MODEL_H

#include <ferry/plan.h>

/* A fy_job_model's `complete`, for the fields that mean the same to every radio job. The caller has
 * checked `channels`. Messages call the job `name`. */
ferry_status fy_radio_workload_complete(const char *name, ferry_workload *workload);

/* Fills a packed host array of one axis, which holds samples or taps. */
void fy_fill_with_noise(const ferry_array *array);

/* A fy_job_model's phrase, for a break-even point in samples. */
void fy_samples_phrase(const ferry_workload *workload, int64_t samples, char *text,
                       size_t capacity);

#endif
