#include "device/program_text.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/checked.h"
#include "base/memory.h"
#include "base/status.h"
#include "device/backend.h"

extern const ferry_source fy_source_device_dialect;
extern const ferry_source fy_source_device_bytes;
extern const ferry_source fy_source_device_teams;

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
                        const ferry_program_options *options, const char *dialect_defines)
{
    put(out, "// ");
    put_inert(out, target);
    put(out, "\n");
    put_defines(out, device->info.has_float64 ? "HAS_FLOAT64" : "");
    put_defines(out, dialect_defines);
    put_defines(out, options->defines ? options->defines : "");
    put_source(out, &fy_source_device_dialect);
    put_source(out, &fy_source_device_bytes);
    put_source(out, &fy_source_device_teams);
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
                             const char *dialect_defines, char **text)
{
    char target[512];
    FY_TRY(FY_CALL(device, target, target, sizeof target));

    writer measure = {0};
    put_program(&measure, device, target, options, dialect_defines);
    *text = fy_alloc(measure.length, 1);
    if (!*text)
        return FERRY_ERROR_MEMORY;
    put_program(&(writer){.text = *text}, device, target, options, dialect_defines);
    return FERRY_OK;
}

/* A line of a source. The name does not end with a zero. */
typedef struct place {
    const char *name;
    int name_length;
    long line;
} place;

/* What the text's #line directives call its line `wanted`, counted from 1. */
static place place_of_line(const char *text, long wanted)
{
    place found = {.name = "defines", .name_length = (int)strlen("defines"), .line = 1};
    for (long line = 1; line < wanted && text; line++) {
        found.line++;
        if (!strncmp(text, "#line ", 6)) {
            char *rest;
            found.line = strtol(text + 6, &rest, 10);
            if (!strncmp(rest, " \"", 2)) {
                found.name = rest + 2;
                found.name_length = (int)strcspn(found.name, "\"\n");
            }
        }
        text = strchr(text, '\n');
        text = text ? text + 1 : NULL;
    }
    return found;
}

/* Whether `word` is a compiler's name for the whole text, such as <kernel> or input.cl, rather than
 * one of the sources or one of its own headers. */
static bool names_whole_text(const char *text, const char *word, size_t length)
{
    char quoted[256];
    snprintf(quoted, sizeof quoted, "%.*s\"\n", (int)length, word);
    bool is_made_up =
        length > 3 && (word[length - 1] == '>' || !strncmp(word + length - 3, ".cl", 3));
    return is_made_up && strncmp(word, "<built-in>", length) != 0 && !strstr(text, quoted);
}

void fy_program_name_places(const char *text)
{
    char message[FY_MESSAGE_BYTES];
    int64_t length = 0;
    for (const char *log = ferry_last_error(); *log && length < (int64_t)sizeof message;) {
        size_t word = strcspn(log, ": \n");
        size_t room = sizeof message - length;
        char *rest = NULL;
        long line = log[word] == ':' ? strtol(log + word + 1, &rest, 10) : 0;
        if (line > 0 && *rest == ':' && names_whole_text(text, log, word)) {
            place at = place_of_line(text, line);
            length +=
                snprintf(message + length, room, "%.*s:%ld", at.name_length, at.name, at.line);
            log = rest;
        } else {
            word += log[word] != '\0';
            length += snprintf(message + length, room, "%.*s", (int)word, log);
            log += word;
        }
    }
    if (length > 0)
        fy_set_message("%s", message);
}
