#include "device/self_test.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/checked.h"
#include "base/options.h"
#include "base/status.h"
#include "device/backend.h"
#include "device/program.h"

extern const ferry_source fy_source_device_self_test;

enum {
    TEAM_SIZE = 32,
    ITEMS = 2 * TEAM_SIZE,
    GROUPS = 2,
    RESULTS = 9, /* of an item */
    WORDS = GROUPS * ITEMS * RESULTS,
};

static const struct {
    const char *name;
    const char *define;
    const char *word; /* which a text that uses the family holds */
    const char *kernel;
    int least_capability;
} families[] = {
    [FY_INSTRUCTIONS_BYTES] = {"bytes", "NATIVE_BYTES", "bytes_", "try_bytes", 35},
    [FY_INSTRUCTIONS_TEAMS] = {"teams", "NATIVE_TEAMS", "team_", "try_teams", 35},
    [FY_INSTRUCTIONS_MATRIX] = {"matrix", "NATIVE_MATRIX", "team_product", "try_matrix", 75},
};

typedef struct verdict {
    atomic_bool reached;
    char fault[128]; /* empty if there was none */
} verdict;

/* For the life of the process: under OpenCL and under CUDA, by the device's number. */
static verdict verdicts[2][FY_MAX_BACKEND_DEVICES][FY_INSTRUCTION_FAMILIES];
static pthread_mutex_t testing = PTHREAD_MUTEX_INITIALIZER;

/* Runs the family's kernel, in its portable form if `define` is empty. */
static ferry_status run(ferry_device *device, fy_instructions family, const char *define,
                        uint32_t results[WORDS])
{
    char defines[FY_INSTRUCTION_DEFINES_BYTES];
    snprintf(defines, sizeof defines,
             "FERRY_DIALECT=2 GROUP=%d RESULTS=%d COMPUTE_CAPABILITY=%" PRId64 " %s", ITEMS,
             RESULTS, device->info.compute_capability, define);
    const ferry_program_options options = FERRY_INIT(
        ferry_program_options, .sources = &fy_source_device_self_test, .source_count = 1);
    const int64_t bytes = WORDS * sizeof *results;
    ferry_program *program = NULL;
    ferry_buffer *buffer = NULL;
    ferry_queue *queue = NULL;
    ferry_status status = fy_program_compile(device, &options, defines, &program);
    if (status == FERRY_OK)
        status = ferry_buffer_create(device, bytes, &buffer);
    if (status == FERRY_OK)
        status = ferry_queue_create(device, &queue);
    if (status == FERRY_OK)
        status = ferry_queue_fill(queue, buffer, 0, 0, bytes);
    if (status == FERRY_OK)
        status =
            FY_LAUNCH(program, queue, families[family].kernel, GROUPS, ITEMS, FERRY_BUFFER(buffer));
    if (status == FERRY_OK)
        status = ferry_queue_finish(queue);
    if (status == FERRY_OK)
        status = ferry_buffer_read(buffer, 0, results, bytes);
    ferry_queue_destroy(queue);
    ferry_buffer_destroy(buffer);
    ferry_program_destroy(program);
    return status;
}

/* Fails if the test could not be held, as when memory is short. That is no verdict. */
static ferry_status compare_forms(ferry_device *device, fy_instructions family, verdict *found)
{
    uint32_t portable[WORDS];
    uint32_t native[WORDS];
    ferry_status status = run(device, family, "", portable);
    if (status == FERRY_OK)
        status = run(device, family, families[family].define, native);
    if (status == FERRY_ERROR_COMPILE || status == FERRY_ERROR_LIMIT) {
        snprintf(found->fault, sizeof found->fault, "their self-test did not %s",
                 status == FERRY_ERROR_COMPILE ? "compile" : "fit the device");
        return FERRY_OK;
    }
    FY_TRY(status);
    int wrong = 0;
    for (int i = 0; i < WORDS; i++)
        wrong += native[i] != portable[i];
    if (wrong > 0)
        snprintf(found->fault, sizeof found->fault, "their self-test gave %d wrong results", wrong);
    return FERRY_OK;
}

/* The test opens the device anew, to be free of the caller's ceilings and to stay out of its
 * trace. */
static ferry_status hold_test(const char *name, fy_instructions family, verdict *found)
{
    ferry_device *device;
    FY_TRY(ferry_device_create(name, NULL, &device));
    ferry_status status = compare_forms(device, family, found);
    ferry_device_destroy(device);
    found->reached = status == FERRY_OK;
    return status;
}

/* Why the family is not even tried, or NULL. */
static const char *reason_not_to_try(const ferry_device *device, fy_instructions family)
{
    if (device->info.compute_capability < families[family].least_capability)
        return "the device has no such instructions";
    if (family != FY_INSTRUCTIONS_BYTES && device->info.max_group_size < TEAM_SIZE)
        return "the device's groups are smaller than a team";
    const char *wish = getenv("FERRY_INSTRUCTIONS");
    return wish && !strcmp(wish, "portable") ? "FERRY_INSTRUCTIONS is portable" : NULL;
}

static ferry_status find_fault(const ferry_device *device, fy_instructions family,
                               const char **fault)
{
    verdict *found = &verdicts[device->backend == &fy_cuda_backend][device->index][family];
    *fault = found->fault;
    if (found->reached)
        return FERRY_OK;
    if (!fy_device_check_process(device)) /* a fork may have left the lock held */
        return FERRY_ERROR_DEVICE;
    pthread_mutex_lock(&testing);
    ferry_status status = found->reached ? FERRY_OK : hold_test(device->info.name, family, found);
    pthread_mutex_unlock(&testing);
    return status;
}

ferry_status fy_instructions_native(const ferry_device *device, fy_instructions family,
                                    bool *native)
{
    *native = false;
    if (reason_not_to_try(device, family))
        return FERRY_OK;
    const char *fault;
    FY_TRY(find_fault(device, family, &fault));
    *native = !*fault;
    return FERRY_OK;
}

static bool mentions(const ferry_program_options *options, const char *word)
{
    for (int64_t i = 0; i < options->source_count; i++)
        if (strstr(options->sources[i].text, word))
            return true;
    return options->defines && strstr(options->defines, word);
}

ferry_status fy_instructions_choose(const ferry_device *device,
                                    const ferry_program_options *options,
                                    char defines[FY_INSTRUCTION_DEFINES_BYTES])
{
    int length = snprintf(defines, FY_INSTRUCTION_DEFINES_BYTES, "COMPUTE_CAPABILITY=%" PRId64,
                          device->info.compute_capability);
    for (fy_instructions family = 0; family < FY_INSTRUCTION_FAMILIES; family++) {
        bool native = false;
        if (device->info.compute_capability > 0 && mentions(options, families[family].word))
            FY_TRY(fy_instructions_native(device, family, &native));
        if (native)
            length += snprintf(defines + length, FY_INSTRUCTION_DEFINES_BYTES - length, " %s",
                               families[family].define);
    }
    return FERRY_OK;
}

ferry_status ferry_instructions_list(ferry_device *device, int64_t index,
                                     ferry_instructions_info *info)
{
    FY_REQUIRE(device, "device is NULL");
    FY_REQUIRE(index >= 0, "index is %" PRId64 "; it must not be negative", index);
    if (index >= FY_INSTRUCTION_FAMILIES)
        return FY_FAIL(FERRY_END, "there are no more families of instructions");
    ferry_instructions_info own = FERRY_EMPTY(ferry_instructions_info);
    const char *problem = reason_not_to_try(device, index);
    if (!problem) {
        FY_TRY(find_fault(device, index, &problem));
        own.native = !*problem;
        own.failed = !own.native;
    }
    snprintf(own.name, sizeof own.name, "%s", families[index].name);
    snprintf(own.problem, sizeof own.problem, "%s", problem);
    return FY_OPTIONS_WRITE(info, &own);
}
