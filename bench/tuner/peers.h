/* The tuner's peers, for cf32 workloads. Each runs on one thread. */
#ifndef BENCH_TUNER_PEERS_H
#define BENCH_TUNER_PEERS_H

#include "workload.h"

FERRY_BEGIN_DECLS

/* A bank of GNU Radio's freq_xlating_fir_filter_ccf, for rates that divide the input's. */
contender filter_bank_start(const workload *load);
void filter_bank_end(const contender *peer);

/* Overlap-save on FFTW, with the length of transform that proves fastest. */
contender overlap_save_start(const workload *load);
void overlap_save_end(const contender *peer);

FERRY_END_DECLS

#endif
