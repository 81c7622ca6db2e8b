/* The list of the jobs. */
#ifndef FY_PLAN_JOBS_H
#define FY_PLAN_JOBS_H

#include "placement/model.h"

#define FY_JOBS 4

/* Indexed by ferry_job - 1. */
extern const fy_job_model *const fy_job_models[FY_JOBS];

ferry_status fy_job_check(ferry_job job);

#endif
