/* What every job's two engines have in common.
 *
 * A job's calls check their arguments and then call its engine, which is a struct of functions
 * followed by that engine's own state. The job's engine.h declares the struct, and its cpu/ and
 * gpu/ each have a function that makes one. The object picks between those once, when it is made:
 *
 *     creators[fy_engine_kind_of(device)](..., &object->engine);
 *
 * The caller destroys an engine that is set, even after a failure. The device outlives it. An
 * engine is given views (see device/array.h), and checks nothing but its device's limits. */
#ifndef FY_JOB_ENGINE_H
#define FY_JOB_ENGINE_H

#include "device/device.h"

typedef enum fy_engine_kind {
    FY_ENGINE_CPU,
    FY_ENGINE_GPU, /* any device that runs kernels */
    FY_ENGINE_KINDS,
} fy_engine_kind;

static inline fy_engine_kind fy_engine_kind_of(const ferry_device *device)
{
    return device->info.runs_kernels ? FY_ENGINE_GPU : FY_ENGINE_CPU;
}

#endif
