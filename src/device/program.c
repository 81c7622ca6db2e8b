#include "device/program.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/checked.h"
#include "base/memory.h"
#include "base/options.h"
#include "device/backend.h"
#include "device/buffer.h"
#include "device/cache.h"
#include "device/program_text.h"
#include "device/queue.h"
#include "device/timeline.h"

/* A device keeps this many modules that no program is using. */
enum {
    IDLE_MODULES = 64
};

typedef struct kernel_entry {
    struct kernel_entry *next;
    void *native;
    int64_t max_group_size;
    char name[];
} kernel_entry;

/* Compiled text. Programs with the same text share one. */
typedef struct fy_module {
    struct fy_module *next; /* this and `users` are under the device's module_lock */
    int64_t users;
    char *text;
    void *native;
    pthread_mutex_t lock; /* for the list of kernels, and round each launch */
    kernel_entry *kernels;
} fy_module;

struct ferry_program {
    ferry_device *device;
    fy_module *module;
};

static void module_destroy(ferry_device *device, fy_module *module)
{
    while (module->kernels) {
        kernel_entry *kernel = module->kernels;
        module->kernels = kernel->next;
        FY_RELEASE(device, kernel_destroy, kernel->native);
        fy_free(kernel);
    }
    FY_RELEASE(device, module_destroy, module->native);
    fy_free(module->text);
    fy_free(module);
}

static void forget_idle_modules(ferry_device *device, int64_t keep)
{
    for (fy_module **link = &device->modules; *link;) {
        fy_module *module = *link;
        if (module->users > 0 || keep-- > 0) {
            link = &module->next;
        } else {
            *link = module->next;
            module_destroy(device, module);
        }
    }
}

void fy_program_forget_all(ferry_device *device)
{
    forget_idle_modules(device, 0);
}

/* The text names the compiler and its target, so it is the whole of the cache's key. */
static ferry_status load_or_compile(ferry_device *device, const char *text, void **native)
{
    fy_binary binary = {0};
    if (fy_cache_load(text, &binary.data, &binary.bytes)) {
        ferry_status status = FY_CALL(device, load, &binary, native);
        fy_free(binary.data);
        if (status == FERRY_OK)
            return FERRY_OK;
    }
    binary = (fy_binary){0};
    ferry_status status = FY_CALL(device, compile, text, native, &binary);
    if (status == FERRY_OK && binary.data && !device->salt)
        fy_cache_store(text, binary.data, binary.bytes);
    fy_free(binary.data);
    return status;
}

/* Finds or builds the module for `*text`, and takes that text if it is new. */
static ferry_status use_module(ferry_device *device, char **text, fy_module **used)
{
    fy_module **link = &device->modules;
    while (*link && strcmp((*link)->text, *text) != 0)
        link = &(*link)->next;
    fy_module *module = *link;
    if (module) {
        *link = module->next;
    } else {
        module = fy_alloc(1, sizeof *module);
        if (!module)
            return FERRY_ERROR_MEMORY;
        *module = (fy_module){.text = *text, .lock = PTHREAD_MUTEX_INITIALIZER};
        *text = NULL;
        ferry_status status = load_or_compile(device, module->text, &module->native);
        if (status != FERRY_OK) {
            module_destroy(device, module);
            return status;
        }
    }
    module->users++;
    module->next = device->modules;
    device->modules = *used = module;
    forget_idle_modules(device, IDLE_MODULES);
    return FERRY_OK;
}

ferry_status ferry_program_create(ferry_device *device, const ferry_program_options *options,
                                  ferry_program **program)
{
    FY_REQUIRE(program, "program is NULL");
    *program = NULL;
    FY_REQUIRE(device, "device is NULL");
    if (!device->info.runs_kernels)
        return FY_FAIL(FERRY_ERROR_UNSUPPORTED, "%s runs no kernels; use opencl or cuda",
                       device->info.name);
    ferry_program_options own;
    char *text;
    FY_TRY(FY_OPTIONS_READ(&own, options));
    FY_TRY(fy_program_text(device, &own, &text));

    ferry_program *made = fy_alloc(1, sizeof *made);
    ferry_status status = FERRY_ERROR_MEMORY;
    if (made) {
        pthread_mutex_lock(&device->module_lock);
        status = use_module(device, &text, &made->module);
        pthread_mutex_unlock(&device->module_lock);
    }
    fy_free(text);
    if (status != FERRY_OK) {
        fy_free(made);
        return status;
    }
    made->device = fy_device_retain(device);
    *program = made;
    return FERRY_OK;
}

ferry_status fy_program_build(ferry_device *device, const ferry_source *sources,
                              int64_t source_count, ferry_program **program, const char *defines,
                              ...)
{
    char text[4096];
    va_list arguments;
    va_start(arguments, defines);
    int length = vsnprintf(text, sizeof text, defines, arguments);
    va_end(arguments);
    *program = NULL;
    FY_REQUIRE(length < (int)sizeof text, "a kernel's defines are too long");
    return ferry_program_create(device,
                                &FERRY_INIT(ferry_program_options, .sources = sources,
                                            .source_count = source_count, .defines = text),
                                program);
}

void ferry_program_destroy(ferry_program *program)
{
    if (!program)
        return;
    pthread_mutex_lock(&program->device->module_lock);
    program->module->users--;
    pthread_mutex_unlock(&program->device->module_lock);
    ferry_device_destroy(program->device);
    fy_free(program);
}

/* Under the module's lock. */
static ferry_status find_kernel(ferry_program *program, const char *name, kernel_entry **found)
{
    fy_module *module = program->module;
    for (*found = module->kernels; *found; *found = (*found)->next)
        if (!strcmp((*found)->name, name))
            return FERRY_OK;

    kernel_entry *kernel = fy_alloc_zeroed(1, sizeof *kernel + strlen(name) + 1);
    if (!kernel)
        return FERRY_ERROR_MEMORY;
    ferry_status status = FY_CALL(program->device, kernel_create, module->native, name,
                                  &kernel->native, &kernel->max_group_size);
    if (status != FERRY_OK) {
        FY_RELEASE(program->device, kernel_destroy, kernel->native);
        fy_free(kernel);
        return status;
    }
    memcpy(kernel->name, name, strlen(name) + 1);
    kernel->max_group_size = fy_min(kernel->max_group_size, program->device->info.max_group_size);
    kernel->next = module->kernels;
    module->kernels = *found = kernel;
    return FERRY_OK;
}

ferry_status ferry_program_max_group_size(ferry_program *program, const char *kernel,
                                          int64_t *group_size)
{
    FY_REQUIRE(program && kernel && group_size, "program, kernel or group_size is NULL");
    kernel_entry *found;
    pthread_mutex_lock(&program->module->lock);
    ferry_status status = find_kernel(program, kernel, &found);
    if (status == FERRY_OK)
        *group_size = found->max_group_size;
    pthread_mutex_unlock(&program->module->lock);
    return status;
}

/* Also writes out the sizes that were left at 0. */
static ferry_status check_launch(const ferry_device *device, ferry_launch *launch)
{
    const char *name = launch->kernel;
    FY_REQUIRE(name, "the launch names no kernel");
    for (int axis = 0; axis < 3; axis++) {
        int64_t most = axis == 0 ? INT32_MAX : UINT16_MAX;
        FY_REQUIRE(launch->groups[axis] >= 0 && launch->group_size[axis] >= 0,
                   "kernel %s: groups and group_size must not be negative", name);
        if (launch->groups[axis] > most)
            return FY_FAIL(FERRY_ERROR_LIMIT,
                           "kernel %s: %" PRId64 " groups along axis %d; the limit is %" PRId64,
                           name, launch->groups[axis], axis, most);
        launch->groups[axis] = fy_max(launch->groups[axis], axis > 0);
        launch->group_size[axis] = fy_max(launch->group_size[axis], 1);
    }
    FY_REQUIRE(launch->argument_count >= 0 && launch->argument_count <= FERRY_MAX_ARGUMENTS,
               "kernel %s: argument_count must be from 0 to %d", name, FERRY_MAX_ARGUMENTS);
    FY_REQUIRE(launch->arguments || !launch->argument_count, "kernel %s: arguments is NULL", name);
    for (int i = 0; i < launch->argument_count; i++) {
        const ferry_argument *argument = &launch->arguments[i];
        FY_REQUIRE(!argument->value || (argument->bytes > 0 && !argument->buffer),
                   "kernel %s: argument %d must be a buffer, or a value with its size", name, i);
        FY_REQUIRE(!argument->buffer || fy_device_same(argument->buffer->device, device),
                   "kernel %s: argument %d is on %s, not on %s", name, i,
                   argument->buffer->device->info.name, device->info.name);
    }
    return FERRY_OK;
}

static ferry_status launch_locked(ferry_program *program, ferry_queue *queue,
                                  const ferry_launch *launch)
{
    kernel_entry *kernel;
    FY_TRY(find_kernel(program, launch->kernel, &kernel));
    const int64_t *size = launch->group_size;
    int64_t items = fy_size_mul(size[0], fy_size_mul(size[1], size[2]));
    if (items > kernel->max_group_size)
        return FY_FAIL(FERRY_ERROR_LIMIT,
                       "kernel %s: a group of %" PRId64 " is over its limit of %" PRId64 " on %s",
                       kernel->name, items, kernel->max_group_size, program->device->info.name);
    if (launch->groups[0] == 0)
        return FERRY_OK;
    return FY_ENQUEUE(queue, FERRY_LANE_COMPUTE, kernel->name, 0, launch, kernel->native, launch);
}

ferry_status ferry_program_launch(ferry_program *program, ferry_queue *queue,
                                  const ferry_launch *launch)
{
    FY_REQUIRE(program && queue, "%s is NULL", program ? "queue" : "program");
    FY_REQUIRE(fy_device_same(program->device, queue->device),
               "program is on %s, but queue is on %s", program->device->info.name,
               queue->device->info.name);
    ferry_launch own;
    FY_TRY(FY_OPTIONS_READ(&own, launch));
    FY_TRY(check_launch(program->device, &own));
    pthread_mutex_lock(&program->module->lock);
    ferry_status status = launch_locked(program, queue, &own);
    pthread_mutex_unlock(&program->module->lock);
    return status;
}
