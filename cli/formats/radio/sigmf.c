#include "formats/radio/sigmf.h"

#include "console.h"
#include "failure.h"
#include "formats/io/path.h"
#include "formats/io/text.h"
#include "units.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

char *sigmf_sibling(const char *path, const char *extension)
{
    if (has_extension(path, extension))
        return strdup(path);
    size_t stem = strlen(path);
    if (has_extension(path, ".sigmf-meta") || has_extension(path, ".sigmf-data"))
        stem -= strlen(".sigmf-meta");
    char *sibling;
    if (asprintf(&sibling, "%.*s%s", (int)stem, path, extension) < 0)
        return NULL;
    if (access(sibling, F_OK) == 0)
        return sibling;

    for (char *c = sibling + stem; *c; c++)
        *c = (char)toupper(*c);
    if (access(sibling, F_OK) != 0)
        memcpy(sibling + stem, extension, strlen(extension) + 1);
    return sibling;
}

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
    if (!json_is_number(value) || number < 0 || number > 0x1p62 || number != floor(number))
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
    bool real = tolower((unsigned char)datatype[0]) == 'r';
    char paired[16];
    snprintf(paired, sizeof paired, "c%s", datatype + 1);
    if (!sample_format_find(real ? paired : datatype, format))
        return FAIL("%s: core:datatype \"%.40s\" is not a SigMF type, such as \"ci16_le\"", name,
                    datatype);

    int64_t channels = 1;
    if (!read_count(name, global, "core:num_channels", &channels))
        return false;
    if (real && channels == 2 && !asked.kind)
        return FAIL("%s: it holds 2 real channels (%s), not IQ; to read them as I and Q, give "
                    "--format %s",
                    name, datatype, paired);
    if (real && channels != 2)
        return FAIL("%s: core:datatype %s is real, not IQ; convert it to complex samples", name,
                    datatype);
    if (!real && channels != 1)
        return FAIL("%s: core:num_channels is %" PRId64 "; save each as a recording of its own",
                    name, channels);
    if (asked.kind && (asked.kind != format->kind || asked.part_bytes != format->part_bytes))
        return FAIL("%s: core:datatype is %s, which --format contradicts; correct one of them",
                    name, datatype);
    return true;
}

static bool read_capture(const char *name, json_t *capture, int64_t *start, int64_t *header_bytes)
{
    if (!json_is_object(capture))
        return FAIL("%s: each of the captures must be an object", name);
    double center;
    int64_t global_index;
    const json_t *datetime = field(capture, "core:datetime");
    if (datetime && !json_is_string(datetime))
        return FAIL("%s: core:datetime must be text, such as \"2024-05-01T12:00:00Z\"", name);
    return read_count(name, capture, "core:sample_start", start) &&
           read_count(name, capture, "core:header_bytes", header_bytes) &&
           read_count(name, capture, "core:global_index", &global_index) &&
           read_hertz(name, capture, "core:frequency", &center);
}

/* A recording that is split over several files may count its samples from core:offset. */
static bool read_captures(const char *name, json_t *captures, int64_t offset, recording_info *info)
{
    int64_t previous = 0;
    for (size_t i = 0; i < json_array_size(captures); i++) {
        json_t *capture = json_array_get(captures, i);
        int64_t start = 0;
        int64_t header_bytes = 0;
        if (!read_capture(name, capture, &start, &header_bytes))
            return false;
        if (start < previous)
            return FAIL("%s: capture %zu starts too early; sort them by core:sample_start", name,
                        i);
        if (i > 0 && header_bytes > 0)
            return FAIL("%s: capture %zu has core:header_bytes among the samples; strip them first",
                        name, i);
        if (i == 0) {
            info->first_byte = header_bytes;
            offset = start >= offset ? offset : 0;
        }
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
    if (input_starts_with(metadata, "\xff\xfe") || input_starts_with(metadata, "\xfe\xff"))
        return FAIL("%s: this is UTF-16, where SigMF is UTF-8; save it as that", metadata->name);
    span text = span_of_input(metadata);
    json_error_t error;
    *root = json_loadb(text.begin, span_size(text), JSON_REJECT_DUPLICATES, &error);
    return *root || FAIL("%s: line %d: %s; SigMF metadata must be valid JSON", metadata->name,
                         error.line, error.text);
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

bool sigmf_find_dataset(const char *metadata_path, const recording_info *info, char **path)
{
    const char *dataset = json_string_value(field(field(info->sigmf, "global"), "core:dataset"));
    if (dataset && strpbrk(dataset, "/\\"))
        return FAIL("%s: core:dataset must name a file beside the metadata, with no folder",
                    metadata_path);
    const char *slash = strrchr(metadata_path, '/');
    if (!dataset)
        *path = sigmf_sibling(metadata_path, ".sigmf-data");
    else if (asprintf(path, "%.*s/%s", slash ? (int)(slash - metadata_path) : 1,
                      slash ? metadata_path : ".", dataset) < 0)
        *path = NULL;
    if (!*path)
        return FAIL("out of memory");
    return access(*path, F_OK) == 0 ||
           FAIL("%s: its samples, %s, are missing; keep the two together", metadata_path, *path);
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
    if (trailing > dataset_bytes - info->first_byte)
        return FAIL("%s: core:header_bytes and core:trailing_bytes exceed the dataset's %" PRId64
                    " bytes; correct them",
                    metadata_path, dataset_bytes);
    info->bytes = dataset_bytes - info->first_byte - trailing;

    const json_t *captures = field(info->sigmf, "captures");
    const json_t *last = json_array_get(captures, json_array_size(captures) - 1);
    int64_t start = json_integer_value(field(last, "core:sample_start"));
    int64_t samples = info->bytes / sample_bytes(info->format);
    if (start > samples)
        return FAIL("%s: a capture starts at sample %" PRId64 " of %" PRId64
                    "; the dataset is cut short, so restore it or remove that capture",
                    metadata_path, start, samples);
    return true;
}
