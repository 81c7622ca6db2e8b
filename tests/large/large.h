/* The jobs at sizes past 2^31 and 2^32, at their limits, and at ten times their benchmarks.
 *
 * ferry-large takes the conformance suite's arguments. A test whose name ends in "on_kernels" runs
 * on the chosen device if that runs kernels, and otherwise on "opencl". As that may be a slow
 * processor, and sees long jobs only a block at a time, its offsets are tried on sparse arrays.
 */
#ifndef LARGE_H
#define LARGE_H

#include <inttypes.h>

#include "harness.h"

#define MEGABYTE (INT64_C(1) << 20)
#define TWO_TO_31 (INT64_C(1) << 31)
#define TWO_TO_32 (INT64_C(1) << 32)
#define COUNT(array) ((int)(sizeof(array) / sizeof((array)[0])))

#define RUN_ON(place, on_kernels, body) \
    static void body(test *t);          \
    TEST(body##_on_##place)             \
    {                                   \
        large_run(t, on_kernels, body); \
    }

#define TEST_ON_CPU(name) RUN_ON(cpu, false, name) static void name(test *t)
#define TEST_ON_KERNELS(name) RUN_ON(kernels, true, name) static void name(test *t)
#define TEST_ON_BOTH(name) RUN_ON(cpu, false, name) TEST_ON_KERNELS(name)

void large_run(test *t, bool on_kernels, void (*body)(test *));

/* The memory of these three lasts until large_release, or the end of the test. */

/* Zeroes, which take no memory until they are written. */
__attribute__((returns_nonnull)) void *large_zeroes(int64_t bytes);
__attribute__((returns_nonnull)) uint8_t *large_noise(test *t, int64_t bytes);

/* A copy of a packed array, with so long a stride along `axis` that the last elements lie more than
 * 2^32 bytes from the first. On the host they lie more than 2^32 elements from it. */
ferry_array large_spread(test *t, const ferry_array *packed, int axis, bool resident);

void large_release(void);

/* The most that the process's memory has grown since the latest peak_reset, in bytes. */
void peak_reset(void);
int64_t peak_growth(void);

/* Until it is lifted, the process cannot map more than `bytes` beyond what it has. */
void address_space_cap(int64_t bytes);
void address_space_lift(void);

#endif
