/* Four of the kernel files are also plain C, so that the host and the devices share one definition
 * of each structure and each test: layout.cl, probe.cl, clearance.cl and
 * shapes.cl. This is the part of the kernel dialect that they use. */
#ifndef FY_CELLS_LAYOUT_H
#define FY_CELLS_LAYOUT_H

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

typedef uint8_t u8;
typedef uint32_t u32;
typedef uint64_t u64;
typedef int32_t i32;
typedef int64_t i64;

#define DEVICE static inline __attribute__((always_inline))
#define GLOBAL
#ifdef __clang__
#define UNROLL _Pragma("unroll")
#else
#define UNROLL _Pragma("GCC unroll 8")
#endif

#define NATIVE_COORDINATES
#include "cells/kernels/layout.cl"

#endif
