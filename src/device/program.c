#include "device/program.h"

#include <inttypes.h>
#include <string.h>

#include "base/checked.h"
#include "base/memory.h"
#include "base/options.h"
#include "device/backend.h"
#include "device/cache.h"
#include "device/command.h"
#include "device/program_launch.h"
#include "device/program_text.h"
#include "device/queue.h"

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
    struct fy_module *next; /* this, `users` and `key` are under the device's module_lock */
    int64_t users;
    char *key; /* see fy_program_recall; may be NULL */
    char *text;
    void *native;
    pthread_mutex_t lock; /* for what follows, and round each launch */
    kernel_entry *kernels;
    int64_t group_limit; /* 0 until it is asked for */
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
    fy_free(module->key);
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
    if (status == FERRY_ERROR_COMPILE)
        fy_program_name_places(text);
    if (status == FERRY_OK && binary.data && !device->salt)
        fy_cache_store(text, binary.data, binary.bytes);
    fy_free(binary.data);
    return status;
}

/* Puts a module that is not in the device's list at its head, with one more user. */
static fy_module *use(ferry_device *device, fy_module *module)
{
    module->users++;
    module->next = device->modules;
    return device->modules = module;
}

static fy_module *unlink_module(fy_module **link)
{
    fy_module *module = *link;
    *link = module->next;
    return module;
}

/* Finds or builds the module for `*text`, and takes that text if it is new. */
static ferry_status use_module(ferry_device *device, char **text, fy_module **used)
{
    for (fy_module **link = &device->modules; *link; link = &(*link)->next) {
        if (!strcmp((*link)->text, *text)) {
            *used = use(device, unlink_module(link));
            return FERRY_OK;
        }
    }
    fy_module *module = fy_alloc(1, sizeof *module);
    if (!module)
        return FERRY_ERROR_MEMORY;
    *module = (fy_module){.text = *text, .lock = PTHREAD_MUTEX_INITIALIZER};
    *text = NULL;
    ferry_status status = load_or_compile(device, module->text, &module->native);
    if (status != FERRY_OK) {
        module_destroy(device, module);
        return status;
    }
    *used = use(device, module);
    forget_idle_modules(device, IDLE_MODULES);
    return FERRY_OK;
}

static void stop_using(ferry_device *device, fy_module *module)
{
    pthread_mutex_lock(&device->module_lock);
    module->users--;
    pthread_mutex_unlock(&device->module_lock);
}

/* Takes over one use of the module. */
static ferry_status program_of(ferry_device *device, fy_module *module, ferry_program **program)
{
    *program = fy_alloc(1, sizeof **program);
    if (!*program) {
        stop_using(device, module);
        return FERRY_ERROR_MEMORY;
    }
    **program = (ferry_program){.device = fy_device_retain(device), .module = module};
    return FERRY_OK;
}

ferry_status fy_program_compile(ferry_device *device, const ferry_program_options *options,
                                const char *dialect_defines, ferry_program **program)
{
    char *text;
    fy_module *module;
    FY_TRY(fy_program_text(device, options, dialect_defines, &text));
    pthread_mutex_lock(&device->module_lock);
    ferry_status status = use_module(device, &text, &module);
    pthread_mutex_unlock(&device->module_lock);
    fy_free(text);
    FY_TRY(status);
    return program_of(device, module, program);
}

ferry_status fy_program_remember(ferry_program *program, const char *key)
{
    char *copy = fy_alloc((int64_t)strlen(key) + 1, 1);
    if (!copy)
        return FERRY_ERROR_MEMORY;
    memcpy(copy, key, strlen(key) + 1);
    pthread_mutex_lock(&program->device->module_lock);
    fy_free(program->module->key);
    program->module->key = copy;
    pthread_mutex_unlock(&program->device->module_lock);
    return FERRY_OK;
}

ferry_status fy_program_recall(ferry_device *device, const char *key, ferry_program **program)
{
    *program = NULL;
    pthread_mutex_lock(&device->module_lock);
    fy_module **link = &device->modules;
    while (*link && !((*link)->key && !strcmp((*link)->key, key)))
        link = &(*link)->next;
    fy_module *module = *link ? use(device, unlink_module(link)) : NULL;
    pthread_mutex_unlock(&device->module_lock);
    return module ? program_of(device, module, program) : FERRY_OK;
}

void ferry_program_destroy(ferry_program *program)
{
    if (!program)
        return;
    stop_using(program->device, program->module);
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

ferry_status fy_program_group_limit(ferry_program *program, int64_t *limit)
{
    ferry_device *device = program->device;
    fy_module *module = program->module;
    ferry_status status = FERRY_OK;
    pthread_mutex_lock(&module->lock);
    if (module->group_limit == 0) {
        int64_t found = INT64_MAX;
        if (device->backend->module_group_limit)
            status = FY_CALL(device, module_group_limit, module->native, &found);
        if (status == FERRY_OK)
            module->group_limit = fy_min(found, device->info.max_group_size);
    }
    *limit = module->group_limit;
    pthread_mutex_unlock(&module->lock);
    return status;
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
    return fy_command_launch(queue, kernel->native, kernel->name, launch);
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
    FY_TRY(fy_program_check_launch(program->device, &own));
    pthread_mutex_lock(&program->module->lock);
    ferry_status status = launch_locked(program, queue, &own);
    pthread_mutex_unlock(&program->module->lock);
    return status;
}
