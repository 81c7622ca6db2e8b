/* Preloaded in front of Oclgrind, this makes every OpenCL call from one thread. Oclgrind is not
 * thread-safe, and its --uninitialized check keeps state in the thread that made the context. */
#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>

#include "device/opencl/api.h"

/* No function in the list takes more than 14 arguments, and each argument and result is an
 * integer or a pointer. So on the 64-bit ABIs this one signature can forward any of them. */
typedef uintptr_t word;
#define PARAMETERS                                                                          \
    word a, word b, word c, word d, word e, word f, word g, word h, word i, word j, word k, \
        word l, word m, word n

static struct call {
    union {
        void *address;
        word (*run)(PARAMETERS);
    } function;
    word arguments[14];
    word result;
} pending;

static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
static sem_t asked;
static sem_t answered;
static _Thread_local int is_server;

static void await(sem_t *signal)
{
    while (sem_wait(signal) != 0)
        continue;
}

static void *serve(void *unused)
{
    (void)unused;
    is_server = 1;
    for (;;) {
        await(&asked);
        const word *x = pending.arguments;
        pending.result = pending.function.run(x[0], x[1], x[2], x[3], x[4], x[5], x[6], x[7], x[8],
                                              x[9], x[10], x[11], x[12], x[13]);
        sem_post(&answered);
    }
    return NULL;
}

static void start_server(void)
{
    pthread_t server;
    if (sem_init(&asked, 0, 0) || sem_init(&answered, 0, 0) ||
        pthread_create(&server, NULL, serve, NULL))
        abort();
}

static word forward(const char *name, PARAMETERS)
{
    /* A new buffer in a freed one's place would inherit its record of what is initialised. A
     * program's constant tables are buffers too. */
    if (strcmp(name, "clReleaseMemObject") == 0 || strcmp(name, "clReleaseProgram") == 0)
        return 0;

    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_server);
    struct call call = {{dlsym(RTLD_NEXT, name)}, {a, b, c, d, e, f, g, h, i, j, k, l, m, n}, 0};
    if (is_server) /* Oclgrind calls its own entry points */
        return call.function.run(a, b, c, d, e, f, g, h, i, j, k, l, m, n);

    pthread_mutex_lock(&turn);
    pending = call;
    sem_post(&asked);
    await(&answered);
    word result = pending.result;
    pthread_mutex_unlock(&turn);
    return result;
}

#define FORWARD(result, name, parameters)                                \
    __attribute__((visibility("default"))) word name(PARAMETERS);        \
    word name(PARAMETERS)                                                \
    {                                                                    \
        return forward(#name, a, b, c, d, e, f, g, h, i, j, k, l, m, n); \
    }
FY_OPENCL_FUNCTIONS(FORWARD)
