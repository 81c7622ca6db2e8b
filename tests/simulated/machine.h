/* A simulated machine on the virtual clock: the device "sim:0", and a host of a set speed.
 *
 * It only keeps time. Kernels compute nothing, and every download is zeroes. It is linked in the
 * place of the CUDA and OpenCL back ends, and of the tile search on "cpu".
 */
#ifndef SIMULATED_MACHINE_H
#define SIMULATED_MACHINE_H

#include <stdbool.h>

#include "simulated/clock.h"

/* Times are in seconds, and rates are a second. */
typedef struct machine_settings {
    double start;   /* of the driver, whenever nothing has it open */
    double compile; /* of any program */
    double copy_latency;
    double upload_rate; /* of bytes */
    double download_rate;
    double launch_latency;
    double item_rate;     /* of a kernel's work-items */
    double host_rate;     /* of the bytes that "cpu" searches for one query */
    const char *driver;   /* its version */
    bool one_copy_engine; /* so an upload and a download take turns */
    bool is_processor;
    bool absent;
} machine_settings;

/* To be changed only while no call is running. */
extern machine_settings machine;

/* How often the library has asked the driver for each. */
typedef struct machine_counters {
    _Atomic long listings;
    _Atomic long opens;
    _Atomic long launches;
} machine_counters;

extern machine_counters machine_calls;

#endif
