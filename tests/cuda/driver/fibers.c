/* Runs a kernel's work-items as fibers. Groups run one at a time, and each warp of a group runs
 * alone up to its next barrier. Each lane of a warp runs alone up to the next instruction that
 * needs the others. All three go in a seeded order. */
#undef _FORTIFY_SOURCE /* which forbids a longjmp to another stack */

#include <setjmp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "driver.h"

enum {
    MAX_ITEMS = 1024,
    STACK_BYTES = 256 << 10,
    SHARED_BYTES = 256 << 10,
    GUARD_BYTES = 1 << 20
};

/* Where a fiber has stopped, if not at an instruction of the whole warp. */
static const char at_barrier[] = "a barrier";
static const char at_end[] = "the end";

/* A fiber is started once, by setcontext, and lives for good. After that it is switched by
 * _longjmp, which makes no system call. */
typedef struct fiber {
    jmp_buf resume;
    bool started;
    const char *stopped_at;
} fiber;

_Thread_local const char *running_kernel;

static fiber fibers[MAX_ITEMS];
static fiber *current;
static jmp_buf scheduler;
static const host_kernel *current_kernel;
static void **current_arguments;

/* What the lanes of the running warp have brought to their next meeting, and to their last. */
static offer arriving[WARP];
static offer met[WARP];

static void stop_at(const char *place)
{
    current->stopped_at = place;
    if (!_setjmp(current->resume))
        _longjmp(scheduler, 1);
}

static void barrier(void)
{
    stop_at(at_barrier);
}

static const offer *meet(const char *instruction, offer own)
{
    arriving[(current - fibers) % WARP] = own;
    stop_at(instruction);
    return met;
}

static void run_items_for_ever(void)
{
    for (;;) {
        current_kernel->run(current_arguments);
        stop_at(at_end);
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

/* Runs the warp whose first item is `first` to a barrier or to its end, and says which. */
static const char *run_warp(host_state *state, int64_t first, int64_t lanes)
{
    for (;;) {
        tour route = begin_tour(lanes);
        for (int64_t i = 0; i < lanes; i++) {
            state->lane = next_stop(&route);
            state->item = place_of(first + state->lane, state->group_size);
            resume(&fibers[first + state->lane]);
        }
        const char *place = fibers[first].stopped_at;
        for (int64_t i = 1; i < lanes; i++) {
            const char *other = fibers[first + i].stopped_at;
            if (other != place && strcmp(other, place) != 0)
                violation("in kernel %s, only some work-items reach %s", running_kernel,
                          place == at_end ? other : place);
        }
        if (place == at_barrier || place == at_end)
            return place;
        if (lanes < WARP)
            violation("in kernel %s, a partial warp runs %s", running_kernel, place);
        memcpy(met, arriving, sizeof met);
    }
}

static void run_group(const host_module *module, size_t shared_bytes)
{
    memset(module->shared_start, POISON, module->shared_end - module->shared_start);
    memset(module->state->launch_shared, POISON, shared_bytes);
    int64_t count = volume(module->state->group_size);
    int64_t warps = (count + WARP - 1) / WARP;
    for (int64_t finished = 0; finished < warps;) {
        tour route = begin_tour(warps);
        for (int64_t i = 0; i < warps; i++) {
            int64_t first = WARP * next_stop(&route);
            int64_t lanes = count - first < WARP ? count - first : WARP;
            finished += run_warp(module->state, first, lanes) == at_end;
        }
        if (finished > 0 && finished < warps)
            violation("in kernel %s, only some work-items reach a barrier", running_kernel);
    }
}

/* Local memory that is sized at launch. It ends as close to a guard as its alignment allows. */
static void *launch_shared_memory(size_t bytes)
{
    static char *end;
    if (!end) {
        char *mapping = mmap(NULL, SHARED_BYTES + 2 * GUARD_BYTES, PROT_NONE,
                             MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (mapping == MAP_FAILED ||
            mprotect(mapping + GUARD_BYTES, SHARED_BYTES, PROT_READ | PROT_WRITE) != 0)
            violation("cannot map local memory");
        end = mapping + GUARD_BYTES + SHARED_BYTES;
    }
    return end - (bytes + 15) / 16 * 16;
}

void run_grid(const host_module *module, const host_kernel *kernel, void **arguments,
              size_t shared_bytes)
{
    current_kernel = kernel;
    current_arguments = arguments;
    running_kernel = kernel->name;
    host_state *state = module->state;
    state->launch_shared = launch_shared_memory(shared_bytes);
    state->faulty_instruction = getenv("FERRY_TEST_CUDA_WRONG");
    state->barrier = barrier;
    state->meet = meet;
    tour route = begin_tour(volume(state->group_count));
    for (int64_t i = 0; i < route.count; i++) {
        state->group = place_of(next_stop(&route), state->group_count);
        run_group(module, shared_bytes);
    }
    running_kernel = NULL;
    check_guards(kernel->name);
}
