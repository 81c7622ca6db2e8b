/* The conformance suite's harness. It needs only libferry, so that it builds on a bare GPU node.
 *
 *     ferry-conformance [--device NAME] [--isa NAME|each] [--threads N] [--seed N] [--small]
 *                       [--max-group-size N] [--max-local-bytes N] [--list] [WORD...]
 *
 * runs each test whose name holds one of the words, or all of them.
 */
#ifndef CONFORMANCE_HARNESS_H
#define CONFORMANCE_HARNESS_H

#include <ferry/ferry.h>

#include "support/random.h"

typedef struct test {
    ferry_device *device;
    ferry_device_info info;
    ferry_device_options device_options; /* with info.name, for a test that opens a variant */
    rng rng;                             /* from the run's seed and the test's name */
    /* The device is an interpreter, a thousand times slower, or compiles slowly: use the fewest
     * and smallest shapes that still reach every kernel and each of its branches. */
    bool small;
} test;

/* Defines a test, whose name starts with its subject and states a behaviour. Where the condition
 * on `t` is false, it is neither run nor counted. */
#define TEST_WHERE(name, condition)                                \
    static void name(test *t);                                     \
    static bool applies_##name(const test *t)                      \
    {                                                              \
        (void)t;                                                   \
        return (condition);                                        \
    }                                                              \
    __attribute__((constructor)) static void register_##name(void) \
    {                                                              \
        test_register(#name, name, applies_##name);                \
    }                                                              \
    static void name(test *t)

#define TEST(name) TEST_WHERE(name, true)

/* One that has no meaning on "cpu". */
#define KERNEL_TEST(name) TEST_WHERE(name, t->info.runs_kernels)

/* A failed check ends the test, and a test that made none fails. They may be used in any function
 * on the test's own thread. */
#define CHECK(condition) CHECK_THAT(condition, "%s", #condition)
#define CHECK_THAT(condition, ...) \
    ((condition) ? test_count_check() : test_fail(__FILE__, __LINE__, __VA_ARGS__))
#define CHECK_OK(call) CHECK_THAT((call) == FERRY_OK, "%s: %s", #call, ferry_last_error())
/* The call gives `status`, with a message that holds `words`. */
#define CHECK_FAILS(call, status, words) \
    test_check_failure(__FILE__, __LINE__, (call), (status), (words))

/* Names the case in hand, such as its shape, to be printed if a check fails. */
__attribute__((format(printf, 1, 2))) void test_describe(const char *format, ...);

/* Memory that is freed when the test ends. It starts as 0xA5 bytes, and the test fails if the
 * sentinels on either side of it have been overwritten. */
__attribute__((returns_nonnull)) void *test_alloc(int64_t count, size_t item_bytes);

/* A size from 1 to `most`, which favours 1, primes and the neighbours of powers of two. */
int64_t test_awkward_size(test *t, int64_t most);

void test_count_check(void);
void test_register(const char *name, void (*run)(test *), bool (*applies)(const test *));
__attribute__((format(printf, 3, 4), noreturn)) void test_fail(const char *file, int line,
                                                               const char *format, ...);
void test_check_failure(const char *file, int line, ferry_status got, ferry_status wanted,
                        const char *words);

#endif
