/* Runs a kernel's work-items as fibers. Groups run one at a time, and each item of a group runs
 * alone up to its next barrier; both in a seeded order. */
#undef _FORTIFY_SOURCE /* which forbids a longjmp to another stack */

#include <setjmp.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "driver.h"

enum {
    MAX_ITEMS = 1024,
    STACK_BYTES = 256 << 10
};

/* A fiber is started once, by setcontext, and lives for good. After that it is switched by
 * _longjmp, which makes no system call. */
typedef struct fiber {
    jmp_buf resume;
    bool started;
    bool finished;
} fiber;

_Thread_local const char *running_kernel;

static fiber fibers[MAX_ITEMS];
static fiber *current;
static jmp_buf scheduler;
static const host_kernel *current_kernel;
static void **current_arguments;

static void yield(void)
{
    if (!_setjmp(current->resume))
        _longjmp(scheduler, 1);
}

static void run_items_for_ever(void)
{
    for (;;) {
        current_kernel->run(current_arguments);
        current->finished = true;
        yield();
    }
}

static void start_current(void)
{
    static ucontext_t context;
    getcontext(&context);
    context.uc_stack.ss_size = STACK_BYTES;
    context.uc_stack.ss_sp = mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE,
                                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (context.uc_stack.ss_sp == MAP_FAILED)
        violation("cannot map a stack");
    makecontext(&context, run_items_for_ever, 0);
    current->started = true;
    setcontext(&context);
}

static void resume(fiber *item)
{
    current = item;
    if (_setjmp(scheduler))
        return;
    if (current->started)
        _longjmp(current->resume, 1);
    start_current();
}

static int64_t volume(triple size)
{
    return (int64_t)size.x * size.y * size.z;
}

static triple place_of(int64_t index, triple size)
{
    return (triple){index % size.x, index / size.x % size.y, index / size.x / size.y};
}

/* The numbers below `count`, from a random start, upward or downward. */
typedef struct tour {
    int64_t count;
    int64_t at;
    int64_t stride;
} tour;

static tour begin_tour(int64_t count)
{
    return (tour){count, rng_between(&order, 0, count - 1), rng_next(&order) & 1 ? 1 : count - 1};
}

static int64_t next_stop(tour *route)
{
    return route->at = (route->at + route->stride) % route->count;
}

static void run_group(const host_module *module)
{
    memset(module->shared_start, POISON, module->shared_end - module->shared_start);
    int64_t count = volume(module->state->group_size);
    for (int64_t finished = 0; finished < count;) {
        tour route = begin_tour(count);
        for (int64_t i = 0; i < count; i++) {
            int64_t index = next_stop(&route);
            module->state->item = place_of(index, module->state->group_size);
            fibers[index].finished = false;
            resume(&fibers[index]);
            finished += fibers[index].finished;
        }
        if (finished > 0 && finished < count)
            violation("in kernel %s, only some work-items reach a barrier", running_kernel);
    }
}

void run_grid(const host_module *module, const host_kernel *kernel, void **arguments)
{
    current_kernel = kernel;
    current_arguments = arguments;
    running_kernel = kernel->name;
    module->state->barrier = yield;
    tour route = begin_tour(volume(module->state->group_count));
    for (int64_t i = 0; i < route.count; i++) {
        module->state->group = place_of(next_stop(&route), module->state->group_count);
        run_group(module);
    }
    running_kernel = NULL;
    check_guards(kernel->name);
}
