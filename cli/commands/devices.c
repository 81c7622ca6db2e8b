/* ferry devices */
#include "commands/commands.h"
#include "options.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>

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

static json_t *describe_device(const ferry_device_info *info)
{
    if (!info->available)
        return json_pack("{s:s, s:b, s:o?}", "name", info->name, "available", false, "problem",
                         json_string(info->problem));
    /* clang-format off */
    return json_pack("{s:s, s:b, s:o?, s:o?, s:b, s:b, s:b, s:s, s:I, s:I, s:I, s:I, s:I, s:I}",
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
                     "max_group_size", (json_int_t)info->max_group_size);
    /* clang-format on */
}

/* Prints a device, or adds it to `list` if there is one. */
static bool report_device(const ferry_device_info *info, json_t *list)
{
    if (list)
        return json_array_append_new(list, describe_device(info)) == 0 || FAIL("out of memory");
    print_device(info);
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
                 "With --device, opens that one and fails if it cannot be used.",
    };
    invocation run;
    if (!options_parse(&syntax, argc, argv, &run))
        return false;

    json_t *list = run.json ? json_array() : NULL;
    if (run.json && !list)
        return FAIL("out of memory");
    bool ok = run.device ? report_named(&run, list) : report_all(list);
    if (ok && list) {
        json_dumpf(list, stdout, JSON_INDENT(2));
        putchar('\n');
    }
    json_decref(list);
    return ok;
}
