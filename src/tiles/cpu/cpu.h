/* The parts of the CPU's engine. */
#ifndef FY_TILES_CPU_CPU_H
#define FY_TILES_CPU_CPU_H

#include "tiles/cpu/pass.h"

/* A pass with no targets yet, on no more than `threads` threads. */
fy_cpu_pass fy_tiles_cpu_pass_for(const fy_tiles_job *job, int threads);

/* Whether the pass's targets, which could share batches, should go through the FFT instead. */
bool fy_tiles_cpu_prefers_fourier(const fy_cpu_pass *pass, ferry_tiles_method method);

/* A job with maps or shortlists. */
ferry_status fy_tiles_cpu_run(const fy_tiles_job *job, int threads);

ferry_status fy_tiles_cpu_run_best(const fy_tiles_job *job);
ferry_status fy_tiles_cpu_run_pairs(const fy_tiles_pairs *pairs);

#endif
