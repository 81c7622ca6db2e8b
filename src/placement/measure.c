/* What every measurement uses: progress, and medians. */
#include "placement/measure.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/thread.h"

ferry_status fy_meter_advance(fy_meter *meter, int64_t steps)
{
    meter->done += steps;
    return fy_progress_report(meter->progress, meter->done, meter->total);
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double fy_median(double *values, int64_t count)
{
    qsort(values, (size_t)count, sizeof *values, ascending);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

ferry_status fy_time_median(ferry_status (*run)(void *context), void *context, int64_t rounds,
                            double *seconds)
{
    double *times = fy_alloc(rounds, sizeof *times);
    ferry_status status = times ? FERRY_OK : FERRY_ERROR_MEMORY;
    for (int64_t round = 0; round < rounds && status == FERRY_OK; round++) {
        double start = fy_now();
        status = run(context);
        times[round] = fy_now() - start;
    }
    if (status == FERRY_OK)
        *seconds = fy_median(times, rounds);
    fy_free(times);
    return status;
}
