#include "memory_limit.h"

#include <math.h>
#include <stdbool.h>
#include <sys/resource.h>
#include <unistd.h>

static double process_limit(int resource)
{
    struct rlimit limit;
    bool limited = getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
    return limited ? (double)limit.rlim_cur : INFINITY;
}

double memory_limit(void)
{
    double machine = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    return fmin(machine, fmin(process_limit(RLIMIT_AS), process_limit(RLIMIT_DATA)));
}
