#include "formats/radio/sigmf_folder_metadata.h"

#include "failure.h"
#include "formats/io/bytes.h"
#include "formats/io/json.h"

#include <inttypes.h>
#include <stdlib.h>

/* These two accept a NULL `target`, which an earlier lack of memory leaves, and fail. */
static bool set(json_t *target, const char *key, json_t *value)
{
    return json_object_set_new(target, key, value) == 0;
}

static bool carry(json_t *target, const char *key, const json_t *source)
{
    json_t *value = json_object_get(source, key);
    return !value || json_is_null(value) || json_object_set(target, key, value) == 0;
}

static json_t *datatype_of(ferry_type type)
{
    const char *order = HOST_IS_BIG_ENDIAN ? "_be" : "_le";
    return json_sprintf("%s%s", ferry_type_name(type), type == FERRY_CI8 ? "" : order);
}

static json_t *description_of(const folder_plan *plan, const folder_channel *channel,
                              const char *about)
{
    char *text;
    if (asprintf(&text, "Channel %" PRId64 " of %" PRId64 "%s%s%s%s", channel->number,
                 plan->numbers, channel->name ? ", " : "", channel->name ? channel->name : "",
                 about ? ": " : "", about ? about : "") < 0)
        return NULL;
    json_t *description = json_text(text);
    free(text);
    return description;
}

static bool describe_global(const folder_plan *plan, const folder_channel *channel, json_t *global)
{
    const json_t *original = json_object_get(plan->source->sigmf, "global");
    const char *about = json_string_value(json_object_get(original, "core:description"));
    return set(global, "core:datatype", datatype_of(plan->type)) &&
           set(global, "core:version", json_string("1.2.0")) &&
           (channel->rate == 0 || set(global, "core:sample_rate", json_real(channel->rate))) &&
           set(global, "core:description", description_of(plan, channel, about)) &&
           set(global, "core:recorder", json_sprintf("ferry %s", ferry_version())) &&
           carry(global, "core:author", original) && carry(global, "core:license", original) &&
           carry(global, "core:hw", original) && carry(global, "core:geolocation", original);
}

/* The index of the channel's sample in whose time this one of the source lies. */
static int64_t index_of(const folder_channel *channel, const json_t *capture, const char *key)
{
    double index = json_number_value(json_object_get(capture, key)) / channel->decimation;
    return (int64_t)fmin(index, 0x1p62);
}

/* A retune moves every channel with it. --center stands for the first capture's frequency. */
static bool describe_capture(const folder_plan *plan, const folder_channel *channel,
                             const json_t *original, json_t *capture)
{
    const json_t *tuned = json_object_get(original, "core:frequency");
    double frequency = channel->frequency;
    if (json_is_number(tuned) && !isnan(plan->source->center))
        frequency += json_number_value(tuned) - plan->source->center;
    else if (json_is_number(tuned))
        frequency += json_number_value(tuned) - (isnan(plan->center) ? 0 : plan->center);

    return set(capture, "core:sample_start",
               json_integer(index_of(channel, original, "core:sample_start"))) &&
           (channel->rate == 0 || set(capture, "core:frequency", json_real(frequency))) &&
           (!json_is_number(json_object_get(original, "core:global_index")) ||
            set(capture, "core:global_index",
                json_integer(index_of(channel, original, "core:global_index")))) &&
           carry(capture, "core:datetime", original) &&
           carry(capture, "core:geolocation", original);
}

/* Of the captures that start in one sample the last counts, and those past the end are dropped. */
static bool describe_captures(const folder_plan *plan, const folder_channel *channel,
                              int64_t samples, json_t *captures)
{
    const json_t *originals = json_object_get(plan->source->sigmf, "captures");
    for (size_t i = 0; i < json_array_size(originals); i++) {
        const json_t *original = json_array_get(originals, i);
        const json_t *next = json_array_get(originals, i + 1);
        int64_t start = index_of(channel, original, "core:sample_start");
        if (start > 0 && start >= samples)
            break;
        if (next && index_of(channel, next, "core:sample_start") == start)
            continue;
        json_t *capture = json_object();
        if (json_array_append_new(captures, capture) != 0 ||
            !describe_capture(plan, channel, original, capture))
            return false;
    }
    return true;
}

bool folder_metadata_write(const folder_plan *plan, const folder_channel *channel, int64_t samples,
                           output *out)
{
    json_t *root = json_pack("{s:{}, s:[], s:[]}", "global", "captures", "annotations");
    bool described = describe_global(plan, channel, json_object_get(root, "global")) &&
                     describe_captures(plan, channel, samples, json_object_get(root, "captures"));
    char *text = described ? json_dumps(root, JSON_INDENT(4)) : NULL;
    bool ok = text ? output_print(out, "%s\n", text) && output_rest(out) : FAIL("out of memory");
    free(text);
    json_decref(root);
    return ok;
}
