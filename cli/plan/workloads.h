/* Workloads on the command line. */
#ifndef CLI_PLAN_WORKLOADS_H
#define CLI_PLAN_WORKLOADS_H

#include "options.h"

#include <ferry/plan.h>

/* By its name, or by that of its command. */
bool workload_find_job(const char *name, ferry_job *job);

/* Parses `plan JOB ...`, with the job's own options and the `shared` ones. */
bool workload_parse(int argc, char **argv, const option *shared, invocation *run,
                    ferry_workload *workload);

#endif
