/* Making a program that suits its device: its instructions, and the size of its groups. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/checked.h"
#include "base/options.h"
#include "base/status.h"
#include "device/device.h"
#include "device/program.h"
#include "device/self_test.h"

enum {
    DEFINES_BYTES = 4096,
    MOST_SOURCES = 32
};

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
    FY_TRY(FY_OPTIONS_READ(&own, options));
    FY_REQUIRE(own.sources && own.source_count > 0, "a program needs a source");
    for (int64_t i = 0; i < own.source_count; i++)
        FY_REQUIRE(own.sources[i].text, "source %" PRId64 " has no text", i);

    char instructions[FY_INSTRUCTION_DEFINES_BYTES];
    FY_TRY(fy_instructions_choose(device, &own, instructions));
    return fy_program_compile(device, &own, instructions, program);
}

/* Defines GROUP unless `group_size` is 0. An embedded text never changes, so its address can stand
 * for it in the key. */
static ferry_status build(ferry_device *device, const ferry_source *sources, int64_t source_count,
                          int64_t group_size, const char *defines, ferry_program **program)
{
    FY_REQUIRE(source_count <= MOST_SOURCES, "a program has too many sources");
    char key[DEFINES_BYTES + (MOST_SOURCES + 4) * 20];
    int length = snprintf(key, sizeof key, "%" PRIx64, device->salt);
    for (int64_t i = 0; i < source_count; i++)
        length += snprintf(key + length, sizeof key - length, " %p", (const void *)sources[i].text);
    const char *all_defines = key + length;
    length += snprintf(key + length, sizeof key - length, " FERRY_DIALECT=2 %s", defines);
    if (group_size > 0)
        snprintf(key + length, sizeof key - length, " GROUP=%" PRId64, group_size);

    FY_TRY(fy_program_recall(device, key, program));
    if (*program)
        return FERRY_OK;
    FY_TRY(ferry_program_create(device,
                                &FERRY_INIT(ferry_program_options, .sources = sources,
                                            .source_count = source_count, .defines = all_defines),
                                program));
    ferry_status status = fy_program_remember(*program, key);
    if (status != FERRY_OK) {
        ferry_program_destroy(*program);
        *program = NULL;
    }
    return status;
}

ferry_status fy_program_build(ferry_device *device, const ferry_source *sources,
                              int64_t source_count, ferry_program **program, const char *defines,
                              ...)
{
    char text[DEFINES_BYTES];
    va_list arguments;
    va_start(arguments, defines);
    int length = vsnprintf(text, sizeof text, defines, arguments);
    va_end(arguments);
    *program = NULL;
    FY_REQUIRE(length < (int)sizeof text, "a kernel's defines are too long");
    return build(device, sources, source_count, 0, text, program);
}

static void lower_to(int64_t *group_size, int64_t limit)
{
    if (*group_size > limit)
        *group_size = (int64_t)1 << (63 - __builtin_clzll(fy_max(limit, 1)));
}

ferry_status fy_program_fit(ferry_device *device, const ferry_source *sources, int64_t source_count,
                            int64_t *group_size, ferry_program **program, const char *defines, ...)
{
    char text[DEFINES_BYTES];
    va_list arguments;
    va_start(arguments, defines);
    int length = vsnprintf(text, sizeof text, defines, arguments);
    va_end(arguments);
    *program = NULL;
    FY_REQUIRE(length < (int)sizeof text, "a kernel's defines are too long");

    for (int64_t limit = device->info.max_group_size;;) {
        lower_to(group_size, limit);
        FY_TRY(build(device, sources, source_count, *group_size, text, program));
        ferry_status status = fy_program_group_limit(*program, &limit);
        if (status == FERRY_OK && *group_size <= fy_max(limit, 1))
            return FERRY_OK;
        ferry_program_destroy(*program);
        *program = NULL;
        FY_TRY(status);
    }
}
