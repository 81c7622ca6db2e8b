/* The cost model: from a complete workload and some records to times, a winner and words. */
#ifndef FY_ESTIMATE_H
#define FY_ESTIMATE_H

#include "placement/model.h"

typedef enum fy_readiness {
    FY_CLOSED,
    FY_OPEN, /* so its driver costs nothing */
    FY_WARM, /* it has run jobs, so its kernels are loaded and its pools are full */
} fy_readiness;

/* Fills in the device's name and the numbers, but for the break-even point; or, if it cannot run
 * the workload, the verdict. */
ferry_estimate fy_estimate(const fy_job_model *model, const ferry_workload *workload,
                           const fy_record *record, fy_readiness readiness);

typedef struct fy_device_plan {
    fy_record record;
    fy_readiness readiness;
    ferry_estimate estimate;
} fy_device_plan;

#define FY_VERDICT_BYTES 256

/* Completes every estimate, and gives the index of the winner. The first plan is "cpu", and its
 * record has the job. */
int64_t fy_judge(const fy_job_model *model, const ferry_workload *workload, fy_device_plan *plans,
                 int64_t count, char verdict[FY_VERDICT_BYTES]);

/* A processor that a live stream keeps busy for no more than this share of the time keeps it. */
#define FY_EASY_LOAD 0.5

/* A time as people write it, such as "12.3 ms". */
typedef struct fy_duration {
    char text[24];
} fy_duration;
fy_duration fy_duration_of(double seconds);

#endif
