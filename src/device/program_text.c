#include "device/program_text.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "device/backend.h"

extern const ferry_source fy_source_device_dialect;

static const char spaces[] = " \t\r\n";

/* The text is written twice: first to nowhere, to learn its length. */
typedef struct writer {
    char *text;
    int64_t length;
} writer;

static void put_part(writer *out, const char *part, size_t length)
{
    if (out->text)
        memcpy(out->text + out->length, part, length);
    out->length += (int64_t)length;
}

static void put(writer *out, const char *part)
{
    put_part(out, part, strlen(part));
}

/* For text that must stay inside a string literal or a one-line comment. */
static void put_inert(writer *out, const char *part)
{
    for (; *part; part++)
        put_part(out, strchr("\"\\\r\n", *part) ? "_" : part, 1);
}

static void put_defines(writer *out, const char *defines)
{
    while (*(defines += strspn(defines, spaces))) {
        size_t length = strcspn(defines, spaces);
        const char *equals = memchr(defines, '=', length);
        put(out, "#define ");
        put_part(out, defines, equals ? (size_t)(equals - defines) : length);
        put(out, " ");
        if (equals)
            put_part(out, equals + 1, defines + length - (equals + 1));
        else
            put(out, "1");
        put(out, "\n");
        defines += length;
    }
}

static void put_source(writer *out, const ferry_source *source)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    put(out, "#line 1 \"");
    put_inert(out, source->name ? source->name : "kernel");
    put(out, "\"\n");
    put(out, source->text + (strncmp(source->text, byte_order_mark, 3) ? 0 : 3));
    put(out, "\n");
}

static void put_program(writer *out, const ferry_device *device, const char *target,
                        const ferry_program_options *options)
{
    put(out, "// ");
    put_inert(out, target);
    put(out, "\n");
    put_defines(out, device->info.has_float64 ? "HAS_FLOAT64" : "");
    put_defines(out, options->defines ? options->defines : "");
    put_source(out, &fy_source_device_dialect);
    for (int64_t i = 0; i < options->source_count; i++)
        put_source(out, &options->sources[i]);
    if (device->salt) { /* as code, since a driver's own cache may ignore comments and defines */
        char table[64];
        snprintf(table, sizeof table, "TABLE u32 salt_%" PRIx64 "[1] = {0};\n", device->salt);
        put(out, table);
    }
    put_part(out, "", 1);
}

ferry_status fy_program_text(const ferry_device *device, const ferry_program_options *options,
                             char **text)
{
    FY_REQUIRE(options->sources && options->source_count > 0, "a program needs a source");
    for (int64_t i = 0; i < options->source_count; i++)
        FY_REQUIRE(options->sources[i].text, "source %" PRId64 " has no text", i);
    char target[512];
    FY_TRY(FY_CALL(device, target, target, sizeof target));

    writer measure = {0};
    put_program(&measure, device, target, options);
    *text = fy_alloc(measure.length, 1);
    if (!*text)
        return FERRY_ERROR_MEMORY;
    put_program(&(writer){.text = *text}, device, target, options);
    return FERRY_OK;
}
