/* Timing contenders against one another on a noisy machine. */
#ifndef BENCH_RACE_H
#define BENCH_RACE_H

#include <ferry/ferry.h>

FERRY_BEGIN_DECLS

typedef struct contender {
    const char *name;
    void (*run)(void *state); /* does the whole workload once */
    /* Whether what `run` left is right. It is asked before anything is timed, and a wrong result
     * ends the program. Only a floor, such as memcpy, has none. */
    bool (*check)(void *state);
    void *state;
    double share; /* the part of the workload that `run` does, for a very slow peer; 0 means all */
} contender;

typedef struct race {
    const char *title; /* starts with the job: "tiles sad float32 planar" */
    double work;       /* in one run, counted in... */
    const char *unit;  /* ...these, so that work per second reads as "Msps" or "M queries/s" */
    const contender *contenders; /* Ferry first */
    int count;
} race;

/* What the command line asks for:
 *     [--device NAME] [--threads N] [--rounds N] [--small] [--json] [WORD...] */
typedef struct race_settings {
    ferry_device *device;
    ferry_device_info info;
    int threads; /* default 1; every contender must use as many */
    int rounds;
    /* Keep each workload's shape, and so its kernels, but make its batch as small as still fills
     * a few work-groups: the device is an interpreter. */
    bool small;
} race_settings;

const race_settings *race_begin(int argc, char **argv);
int race_end(void); /* main's exit status */

/* Whether the title holds all of the command line's words. Ask before preparing a workload. */
bool race_wanted(const char *title);

/* Checks each contender, times them in turn for several rounds, and prints each one's median time
 * and rate, and the median over the rounds of its time divided by the first contender's. */
void race_run(const race *entry);

/* Ends the program with Ferry's message unless `status` is FERRY_OK. */
void race_require(ferry_status status);

/* Aligned memory whose pages have been touched; ends the program if there is none. Use free(). */
__attribute__((returns_nonnull)) void *race_alloc(int64_t count, size_t item_bytes);

double race_seconds(void);

/* Sorts the values. */
double race_median(double *values, int count);

FERRY_END_DECLS

#endif
