/* Small runs of each job, which stop at the first failure and then destroy all that they made. */
#ifndef FAULTS_RUNS_H
#define FAULTS_RUNS_H

#include <ferry/ferry.h>

/* The results that the library says it has given, in their order. */
typedef struct delivery {
    _Alignas(64) char data[1 << 20];
    int64_t bytes;
} delivery;

typedef struct job_run {
    const char *name;
    ferry_status (*run)(ferry_device *device, delivery *results);
    bool streams; /* so a lost device must leave part of the results */
} job_run;

/* It ends with one that has no name. */
extern const job_run job_runs[];

#endif
