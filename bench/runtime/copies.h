#ifndef BENCH_RUNTIME_COPIES_H
#define BENCH_RUNTIME_COPIES_H

#include "race.h"

/* Times blocking copies of arrays, each way: pinned, pageable, transposed and tiny. */
void race_copies(const race_settings *settings);

#endif
