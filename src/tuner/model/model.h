/* The tuner, as placement sees it. */
#ifndef FY_TUNER_MODEL_H
#define FY_TUNER_MODEL_H

#include "placement/model.h"

extern const fy_job_model fy_tuner_model;
extern const fy_job_trial fy_tuner_trial;

/* The input's rate in a workload, or a common one if it is not live. */
static inline double fy_tuner_workload_rate(const ferry_workload *workload)
{
    return workload->rate > 0 ? workload->rate : 20e6;
}

/* A workload's channels are all like this one, but for their offsets. */
static inline ferry_tuner_channel fy_tuner_workload_channel(const ferry_workload *workload)
{
    int64_t rate = (int64_t)(fy_tuner_workload_rate(workload) / (double)workload->decimation);
    rate = rate > 1 ? rate : 1;
    return (ferry_tuner_channel){.bandwidth = (double)rate / 2, .rate = rate};
}

#endif
