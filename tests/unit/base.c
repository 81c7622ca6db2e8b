/* The pool, growing structs, and memory. */
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/options.h"
#include "base/pool.h"
#include "support/unit.h"

enum {
    THREADS = 4,
    TASKS = 1000
};

typedef struct tally {
    atomic_int runs[TASKS];
    atomic_int busy[THREADS];
    int64_t failing_index;
    bool nests;
} tally;

static ferry_status count_run(void *context, int64_t index, int worker)
{
    tally *t = context;
    FY_REQUIRE(worker < THREADS && t->busy[worker]++ == 0, "worker %d is shared", worker);
    if (t->nests && index % 100 == 0) {
        tally inner = {.failing_index = -1};
        FY_TRY(fy_parallel_for(THREADS, TASKS, count_run, &inner, NULL));
    }
    t->runs[index]++;
    t->busy[worker]--;
    return index == t->failing_index ? FY_FAIL(FERRY_ERROR_LIMIT, "task %d", (int)index) : FERRY_OK;
}

static void pool_runs_each_task_once_even_when_loops_nest(void **state)
{
    (void)state;
    tally t = {.failing_index = -1, .nests = true};
    assert_ok(fy_parallel_for(THREADS, TASKS, count_run, &t, NULL));
    for (int i = 0; i < TASKS; i++)
        assert_int_equal(t.runs[i], 1);
}

static bool stop_at_once(void *user, int64_t done, int64_t total)
{
    *(bool *)user = done > 0 && total == TASKS;
    return false;
}

static void pool_returns_a_failure_or_a_cancel(void **state)
{
    (void)state;
    for (int threads = 1; threads <= THREADS; threads += THREADS - 1) {
        tally t = {.failing_index = 700};
        assert_outcome(fy_parallel_for(threads, TASKS, count_run, &t, NULL), FERRY_ERROR_LIMIT,
                       "task 700");
        bool sensible = false;
        t.failing_index = -1;
        assert_outcome(fy_parallel_for(threads, TASKS, count_run, &t,
                                       &(ferry_progress){stop_at_once, &sensible}),
                       FERRY_CANCELLED, "progress");
        assert_true(sensible);
    }
}

/* Returns only once every thread of the loop is in it at the same time. */
static ferry_status meet(void *barrier, int64_t index, int worker)
{
    (void)index, (void)worker;
    pthread_barrier_wait(barrier);
    return FERRY_OK;
}

static void pool_has_threads_before_and_after_a_fork(void **state)
{
    (void)state;
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, THREADS);
    alarm(HANG_SECONDS);
    assert_ok(fy_parallel_for(THREADS, THREADS, meet, &barrier, NULL));
    pid_t child = fork();
    if (child == 0) {
        alarm(HANG_SECONDS);
        _exit(fy_parallel_for(THREADS, THREADS, meet, &barrier, NULL) != FERRY_OK);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    alarm(0);
}

static void default_threads_follow_the_affinity_mask(void **state)
{
    (void)state;
    cpu_set_t all;
    cpu_set_t one;
    sched_getaffinity(0, sizeof all, &all);
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
    assert_int_equal(fy_processor_count(), 1);
    sched_setaffinity(0, sizeof all, &all);
    assert_int_equal(fy_processor_count(), CPU_COUNT(&all));
}

static void options_may_be_older_or_newer_than_the_library(void **state)
{
    (void)state;
    struct {
        size_t size;
        int64_t first, second;
    } own;
    struct {
        size_t size;
        int64_t first, second, third;
    } given = {2 * sizeof(int64_t), 1, 2, 3};
    assert_ok(FY_OPTIONS_READ(&own, &given));
    assert_true(own.first == 1 && own.second == 0);

    own.first = own.second = 9;
    assert_ok(FY_OPTIONS_WRITE(&given, &own));
    assert_true(given.size == 2 * sizeof(int64_t) && given.first == 9 && given.second == 2);

    given.size = sizeof given;
    assert_outcome(FY_OPTIONS_READ(&own, &given), FERRY_ERROR_UNSUPPORTED, "upgrade");
    given.third = 0;
    assert_ok(FY_OPTIONS_READ(&own, &given));
    assert_int_equal(own.second, 2);
    given.size = 0;
    assert_outcome(FY_OPTIONS_READ(&own, &given), FERRY_ERROR_ARGUMENT, "FERRY_INIT");
}

static void memory_keeps_its_contents_and_alignment_as_it_grows(void **state)
{
    (void)state;
    int32_t *numbers = NULL;
    for (int32_t count = 1, filled = 0; count < 1 << 22; count = count * 2 + 3) {
        numbers = fy_realloc(numbers, count, sizeof *numbers);
        if (!numbers)
            abort();
        assert_int_equal((uintptr_t)numbers % FY_ALIGNMENT, 0);
        for (int32_t i = 0; i < filled; i += 1 + filled / 100)
            assert_int_equal(numbers[i], i);
        for (; filled < count; filled++)
            numbers[filled] = filled;
    }
    assert_null(fy_realloc(numbers, INT64_MAX / 2, sizeof *numbers));
    assert_non_null(strstr(ferry_last_error(), "out of memory"));
    assert_int_equal(numbers[5], 5);
    fy_free(numbers);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pool_runs_each_task_once_even_when_loops_nest),
        cmocka_unit_test(pool_returns_a_failure_or_a_cancel),
        cmocka_unit_test(pool_has_threads_before_and_after_a_fork),
        cmocka_unit_test(default_threads_follow_the_affinity_mask),
        cmocka_unit_test(options_may_be_older_or_newer_than_the_library),
        cmocka_unit_test(memory_keeps_its_contents_and_alignment_as_it_grows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
