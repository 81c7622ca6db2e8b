/* The part of the kernel dialect that the host's compiler also speaks. A kernel file that keeps to
 * it can be included in C, so that the host and the devices share one definition. */
#ifndef FY_JOB_DIALECT_H
#define FY_JOB_DIALECT_H

#include "base/inline.h"

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

typedef uint8_t u8;
typedef uint32_t u32;
typedef uint64_t u64;
typedef int32_t i32;
typedef int64_t i64;

#define DEVICE FY_INLINE
#define GLOBAL
#if defined(FY_SANITIZED)
#define UNROLL
#elif defined(__clang__)
#define UNROLL _Pragma("unroll")
#else
#define UNROLL _Pragma("GCC unroll 8")
#endif

#endif
