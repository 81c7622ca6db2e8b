/* A simulated machine on the virtual clock: the device "sim:0", and a host of a set speed.
 *
 * By default it only keeps time: kernels compute nothing, and every download is zeroes. It is
 * linked in the place of the CUDA and OpenCL back ends, of the tile search on "cpu", of the thread
 * pool, and of the library's large copies. The host's other work takes no time.
 */
#ifndef SIMULATED_MACHINE_H
#define SIMULATED_MACHINE_H

#include <stdbool.h>
#include <stdint.h>

#include "simulated/clock.h"

/* Times are in seconds, and rates are a second. What is 0 costs nothing, or sets no limit. */
typedef struct machine_settings {
    /* The driver. */
    const char *driver; /* its version */
    double start;       /* whenever nothing has it open */
    double compile;     /* of any program */
    double submit;      /* the host's time for a command... */
    double event_call;  /* ...and for recording an event, or ordering a queue by one */
    double allocation;  /* of device memory, and its freeing, together */
    double least_pin;   /* likewise for pinned memory... */
    double pin_rate;    /* ...unless its bytes take longer */
    /* The driver's own wait, which is a callback's, ends only at a multiple of this. */
    double callback_period;

    /* The device. */
    double copy_latency;
    double upload_rate; /* of bytes */
    double download_rate;
    double duplex_rate; /* of each, while both run */
    double launch_latency;
    double item_rate; /* of a kernel's work-items */
    int64_t memory_bytes;
    bool one_copy_engine; /* so an upload and a download take turns */
    bool is_processor;
    bool absent;
    bool computes; /* on the first real OpenCL device, so that results are true */

    /* The host. */
    double host_rate;    /* of the bytes that "cpu" searches for one query */
    double copy_rate;    /* of one thread's copies */
    double copy_scaling; /* n threads copy n to this power times as fast */
    double wake;         /* of the pool's threads */
} machine_settings;

/* To be changed only while no call is running. */
extern machine_settings machine;

/* The card and the host of docs/performance.md, with kernels that take no time. */
extern const machine_settings machine_h100;

/* How often the library has asked the driver for each. */
typedef struct machine_counters {
    _Atomic long listings;
    _Atomic long opens;
    _Atomic long launches;
    _Atomic long items; /* of those launches */
    _Atomic long polls;
} machine_counters;

extern machine_counters machine_calls;

/* Starts another library's kernel, on a stream of its own. Any free waits for it, as in CUDA. */
void machine_start_stranger(double seconds);

#endif
