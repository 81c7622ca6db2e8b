/* The parts of the CPU's engine. */
#ifndef FY_TILES_CPU_CPU_H
#define FY_TILES_CPU_CPU_H

#include "tiles/engine.h"

/* A job with maps or shortlists, on no more than `threads` threads. */
ferry_status fy_tiles_cpu_run(const fy_tiles_job *job, int threads);

ferry_status fy_tiles_cpu_run_best(const fy_tiles_job *job);
ferry_status fy_tiles_cpu_run_pairs(const fy_tiles_pairs *pairs);

#endif
