#include "formats/radio/sigmf.h"

#include "console.h"
#include "failure.h"
#include "formats/io/unicode.h"
#include "units.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Writers leave an unknown field out, or make it null. */
static json_t *field(const json_t *object, const char *key)
{
    json_t *value = json_object_get(object, key);
    return json_is_null(value) ? NULL : value;
}

/* These two leave the result as it is if the field is absent. */
static bool read_count(const char *name, const json_t *object, const char *key, int64_t *count)
{
    const json_t *value = field(object, key);
    if (!value)
        return true;
    double number = json_number_value(value);
    if (!json_is_number(value) || number < 0 || number > 0x1p58 || number != floor(number))
        return FAIL("%s: %s must be a whole number of at least 0, without quotes", name, key);
    *count = json_is_integer(value) ? json_integer_value(value) : (int64_t)number;
    return true;
}

static bool read_hertz(const char *name, const json_t *object, const char *key, double *hertz)
{
    const json_t *value = field(object, key);
    if (!value)
        return true;
    if (!json_is_number(value) || fabs(json_number_value(value)) > MOST_HERTZ)
        return FAIL("%s: %s must be a number of hertz up to 1e12, without quotes", name, key);
    *hertz = json_number_value(value);
    return true;
}

static bool read_format(const char *name, const json_t *global, sample_format asked,
                        sample_format *format)
{
    const char *datatype = json_string_value(field(global, "core:datatype"));
    if (!datatype || !*datatype)
        return FAIL("%s: global has no core:datatype; add one, such as \"ci16_le\"", name);
    if (!sample_format_find(datatype, format))
        return FAIL("%s: core:datatype \"%.40s\" is not a SigMF type, such as \"ci16_le\"", name,
                    datatype);

    int64_t channels = 1;
    if (!read_count(name, global, "core:num_channels", &channels))
        return false;
    bool paired = format->real && channels == 2;
    if (paired && !asked.kind)
        return FAIL(
            "%s: it holds 2 real channels (%s), not IQ; to read them as I and Q, give --format c%s",
            name, datatype, datatype + 1);
    if (!paired && channels != 1)
        return FAIL("%s: core:num_channels is %" PRId64 "; save each as a recording of its own",
                    name, channels);
    format->real &= !paired;
    if (asked.kind && (asked.kind != format->kind || asked.part_bits != format->part_bits ||
                       asked.real != format->real))
        return FAIL("%s: core:datatype is %s, which --format contradicts; correct one of them",
                    name, datatype);
    return true;
}

static bool read_capture(const char *name, json_t *capture, int64_t *start)
{
    if (!json_is_object(capture))
        return FAIL("%s: each of the captures must be an object", name);
    double center;
    int64_t unused;
    const json_t *datetime = field(capture, "core:datetime");
    if (datetime && !json_is_string(datetime))
        return FAIL("%s: core:datetime must be text, such as \"2024-05-01T12:00:00Z\"", name);
    return read_count(name, capture, "core:sample_start", start) &&
           read_count(name, capture, "core:header_bytes", &unused) &&
           read_count(name, capture, "core:global_index", &unused) &&
           read_hertz(name, capture, "core:frequency", &center);
}

/* A recording that is split over several files may count its samples from core:offset. */
static bool read_captures(const char *name, json_t *captures, int64_t offset, recording_info *info)
{
    int64_t previous = 0;
    for (size_t i = 0; i < json_array_size(captures); i++) {
        json_t *capture = json_array_get(captures, i);
        int64_t start = 0;
        if (!read_capture(name, capture, &start))
            return false;
        if (start < previous)
            return FAIL("%s: capture %zu starts too early; sort them by core:sample_start", name,
                        i);
        if (i == 0 && start < offset)
            offset = 0;
        previous = start;
        if (json_object_set_new(capture, "core:sample_start", json_integer(start - offset)) != 0)
            return FAIL("out of memory");
    }
    return read_hertz(name, json_array_get(captures, 0), "core:frequency", &info->center);
}

static void warn_of_extensions(const char *name, const json_t *global)
{
    const json_t *extensions = field(global, "core:extensions");
    for (size_t i = 0; i < json_array_size(extensions); i++) {
        const json_t *extension = json_array_get(extensions, i);
        const char *title = json_string_value(field(extension, "name"));
        if (title && json_is_false(field(extension, "optional")))
            console_warn("%s: it asks for the extension \"%s\", which is ignored", name, title);
    }
}

static bool load_json(const input *metadata, json_t **root)
{
    span text;
    char *storage;
    json_error_t error;
    bool ok = unicode_text(metadata, &text, &storage) && unicode_check_text(metadata->name, text) &&
              ((*root = json_loadb(text.begin, span_size(text), JSON_REJECT_DUPLICATES, &error)) ||
               FAIL("%s: line %d: %s; SigMF metadata must be valid JSON in UTF-8", metadata->name,
                    error.line, error.text));
    free(storage);
    return ok;
}

bool sigmf_parse(const input *metadata, sample_format format, recording_info *info)
{
    const char *name = metadata->name;
    if (!load_json(metadata, &info->sigmf))
        return false;
    const json_t *global = field(info->sigmf, "global");
    if (!json_is_object(global))
        return FAIL("%s: it has no \"global\" object, so it is not SigMF metadata", name);
    const json_t *captures = field(info->sigmf, "captures");
    if (captures && !json_is_array(captures))
        return FAIL("%s: \"captures\" must be an array", name);
    if (json_array_size(captures) == 0 &&
        json_object_set_new(info->sigmf, "captures", json_pack("[{}]")) != 0)
        return FAIL("out of memory");

    int64_t offset = 0;
    if (!read_format(name, global, format, &info->format) ||
        !read_hertz(name, global, "core:sample_rate", &info->rate) ||
        !read_count(name, global, "core:offset", &offset) ||
        !read_captures(name, field(info->sigmf, "captures"), offset, info))
        return false;
    if (info->rate < 0)
        return FAIL("%s: core:sample_rate is negative; correct it", name);
    warn_of_extensions(name, global);
    return true;
}

int64_t sigmf_header_bytes(const recording_info *info, size_t capture)
{
    const json_t *object = json_array_get(field(info->sigmf, "captures"), capture);
    return (int64_t)json_number_value(field(object, "core:header_bytes"));
}

bool sigmf_measure(const char *metadata_path, int64_t dataset_bytes, recording_info *info)
{
    int64_t trailing = 0;
    if (!read_count(metadata_path, field(info->sigmf, "global"), "core:trailing_bytes", &trailing))
        return false;
    info->bytes = -1;
    if (dataset_bytes < 0)
        return trailing == 0 ||
               FAIL("%s: core:trailing_bytes needs a regular file, not a pipe", metadata_path);
    int64_t held = dataset_bytes - trailing;
    size_t count = recording_capture_count(info);
    for (size_t capture = 0; capture < count && held >= 0; capture++)
        held -= sigmf_header_bytes(info, capture);
    if (held < 0)
        return FAIL("%s: core:header_bytes and core:trailing_bytes exceed the dataset's %" PRId64
                    " bytes; correct them",
                    metadata_path, dataset_bytes);
    info->bytes = held;

    int64_t start = recording_capture_at(info, count - 1).start;
    int64_t samples = info->bytes / sample_bytes(info->format);
    if (start > samples)
        return FAIL("%s: a capture starts at sample %" PRId64 " of %" PRId64
                    "; the dataset is cut short, so restore it or remove that capture",
                    metadata_path, start, samples);
    return true;
}
