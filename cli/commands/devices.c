/* ferry devices */
#include "commands/commands.h"
#include "formats/io/json.h"
#include "options.h"

#include <ferry/program.h>

#include <inttypes.h>
#include <stdio.h>

enum {
    MOST_FAMILIES = 16
};

/* The verdicts of a device's self-tests. */
typedef struct instructions {
    ferry_instructions_info families[MOST_FAMILIES];
    int count;
    char problem[512]; /* why they could not be held */
} instructions;

/* Only a device that may have instructions of its own is opened. */
static instructions test_instructions(const ferry_device_info *info)
{
    instructions found = {0};
    if (!info->available || info->compute_capability == 0)
        return found;
    ferry_device *device = NULL;
    ferry_status status = ferry_device_create(info->name, NULL, &device);
    while (status == FERRY_OK && found.count < MOST_FAMILIES) {
        found.families[found.count] = FERRY_EMPTY(ferry_instructions_info);
        status = ferry_instructions_list(device, found.count, &found.families[found.count]);
        found.count += status == FERRY_OK;
    }
    if (status != FERRY_OK && status != FERRY_END)
        snprintf(found.problem, sizeof found.problem, "%s", ferry_last_error());
    ferry_device_destroy(device);
    return found;
}

static void print_instructions(const instructions *found)
{
    for (int i = 0; i < found->count; i++) {
        const ferry_instructions_info *family = &found->families[i];
        if (family->native)
            printf("%-10s %s instructions: passed their self-test\n", "", family->name);
        else
            printf("%-10s %s instructions: using the portable form, since %s\n", "", family->name,
                   family->problem);
    }
    if (*found->problem)
        printf("%-10s its self-test could not run: %s\n", "", found->problem);
}

static json_t *describe_instructions(const instructions *found)
{
    json_t *families = json_object();
    for (int i = 0; i < found->count; i++) {
        const ferry_instructions_info *family = &found->families[i];
        json_object_set_new(families, family->name,
                            json_pack("{s:b, s:b, s:s}", "native", family->native, "failed",
                                      family->failed, "problem", family->problem));
    }
    return families;
}

static void print_device(const ferry_device_info *info)
{
    if (!info->available) {
        printf("%-10s unavailable: %s\n", info->name, info->problem);
        return;
    }
    double gibibytes = (double)info->memory_bytes / (1 << 30);
    printf("%-10s %s\n%-10s ", info->name, info->description, "");
    if (!info->runs_kernels)
        printf("%s, %" PRId64 " threads, %.1f GiB\n", info->isa, info->threads, gibibytes);
    else
        printf("%s, %" PRId64 " compute units, %.1f GiB, %s\n", info->is_gpu ? "GPU" : "not a GPU",
               info->compute_units, gibibytes, info->driver);
}

static json_t *describe_device(const ferry_device_info *info, const instructions *found)
{
    if (!info->available)
        return json_pack("{s:s, s:b, s:o?}", "name", info->name, "available", false, "problem",
                         json_string(info->problem));
    /* clang-format off */
    return json_pack("{s:s, s:b, s:o?, s:o?, s:b, s:b, s:b, s:s, s:I, s:I, s:I, s:I, s:I, s:I,"
                     " s:I, s:I, s:o}",
                     "name", info->name,
                     "available", true,
                     "description", json_string(info->description),
                     "driver", json_string(info->driver),
                     "is_gpu", info->is_gpu,
                     "runs_kernels", info->runs_kernels,
                     "has_float64", info->has_float64,
                     "isa", info->isa,
                     "threads", (json_int_t)info->threads,
                     "compute_units", (json_int_t)info->compute_units,
                     "memory_bytes", (json_int_t)info->memory_bytes,
                     "max_buffer_bytes", (json_int_t)info->max_buffer_bytes,
                     "max_local_bytes", (json_int_t)info->max_local_bytes,
                     "max_group_size", (json_int_t)info->max_group_size,
                     "max_launch_local_bytes", (json_int_t)info->max_launch_local_bytes,
                     "compute_capability", (json_int_t)info->compute_capability,
                     "instructions", describe_instructions(found));
    /* clang-format on */
}

/* Prints a device, or adds it to `list` if there is one. */
static bool report_device(const ferry_device_info *info, json_t *list)
{
    const instructions found = test_instructions(info);
    if (list)
        return json_array_append_new(list, describe_device(info, &found)) == 0 ||
               FAIL("out of memory");
    print_device(info);
    print_instructions(&found);
    return true;
}

static bool report_all(json_t *list)
{
    for (int64_t index = 0;; index++) {
        ferry_device_info info = FERRY_EMPTY(ferry_device_info);
        ferry_status status = ferry_device_list(index, &info);
        if (status == FERRY_END)
            return true;
        if (!succeeded(status) || !report_device(&info, list))
            return false;
    }
}

static bool report_named(const invocation *run, json_t *list)
{
    ferry_device *device = NULL;
    ferry_device_info info = FERRY_EMPTY(ferry_device_info);
    bool ok = options_open_device(run, &device) &&
              succeeded(ferry_device_get_info(device, &info)) && report_device(&info, list);
    ferry_device_destroy(device);
    return ok;
}

bool command_devices(int argc, char **argv)
{
    const command_syntax syntax = {
        .usage = "devices",
        .about = "Lists this machine's devices, and says why a kind of device is missing.\n"
                 "On NVIDIA's cards, says whether their own instructions pass a self-test.\n"
                 "With --device, opens that one and fails if it cannot be used.",
    };
    invocation run;
    if (!options_parse(&syntax, argc, argv, &run))
        return false;

    json_t *list = run.json ? json_array() : NULL;
    if (run.json && !list)
        return FAIL("out of memory");
    bool ok = run.device ? report_named(&run, list) : report_all(list);
    if (ok && list)
        return json_print(stdout, list);
    json_decref(list);
    return ok;
}
