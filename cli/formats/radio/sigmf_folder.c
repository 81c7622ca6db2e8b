/* There may be more channels than file descriptors, so each channel's frames are gathered in
 * memory, and its file is open only while they are appended. */
#include "formats/radio/sigmf_folder.h"

#include "failure.h"
#include "formats/io/bytes.h"
#include "formats/io/output.h"
#include "formats/io/path.h"
#include "smaller.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    GATHERED_BYTES = 16 << 20, /* of all channels together... */
    LEAST_FRAMES = 256,        /* ...unless that leaves too little to be worth opening a file */
    SAMPLE_BYTES = 2 * sizeof(float),
};

typedef struct channel_files {
    output *data;
    output *metadata;
} channel_files;

struct sigmf_folder {
    const channel_plan *plan;
    const recording_info *source;
    channel_files *files;
    float *gathered; /* [outputs, capacity] samples */
    int64_t capacity;
    int64_t waiting; /* frames in `gathered` */
    int64_t frames;
};

static bool open_file(const char *folder, const channel_plan *plan, int64_t channel,
                      const char *extension, output **out)
{
    int digits = snprintf(NULL, 0, "%" PRId64, plan->channels - 1);
    char name[64];
    snprintf(name, sizeof name, "channel_%0*" PRId64 "%s", digits, channel, extension);
    char *path;
    bool ok = path_join(folder, name, &path) && output_open(path, out) && output_rest(*out);
    free(path);
    return ok;
}

bool sigmf_folder_open(const char *path, const channel_plan *plan, const recording_info *source,
                       sigmf_folder **folder)
{
    int64_t capacity = GATHERED_BYTES / (SAMPLE_BYTES * plan->outputs);
    capacity = capacity > LEAST_FRAMES ? capacity : LEAST_FRAMES;
    sigmf_folder *made = *folder = malloc(sizeof *made);
    if (!made)
        return FAIL("out of memory");
    *made = (sigmf_folder){
        .plan = plan,
        .source = source,
        .files = calloc((size_t)plan->outputs, sizeof *made->files),
        .gathered = malloc((size_t)(plan->outputs * capacity * SAMPLE_BYTES)),
        .capacity = capacity,
    };
    if (!made->files || !made->gathered)
        return FAIL("out of memory");

    bool ok = output_make_folder(path);
    for (int64_t i = 0; ok && i < plan->outputs; i++)
        ok = open_file(path, plan, plan->select[i], ".sigmf-data", &made->files[i].data) &&
             open_file(path, plan, plan->select[i], ".sigmf-meta", &made->files[i].metadata);
    return ok;
}

static bool append_gathered(sigmf_folder *folder)
{
    for (int64_t i = 0; folder->waiting > 0 && i < folder->plan->outputs; i++) {
        output *data = folder->files[i].data;
        if (!output_write(data, folder->gathered + 2 * i * folder->capacity,
                          (size_t)folder->waiting * SAMPLE_BYTES) ||
            !output_rest(data))
            return false;
    }
    folder->waiting = 0;
    return true;
}

bool sigmf_folder_write(sigmf_folder *folder, const ferry_channelizer_result *result)
{
    for (int64_t done = 0; done < result->frames;) {
        int64_t count = smaller(result->frames - done, folder->capacity - folder->waiting);
        for (int64_t i = 0; i < result->outputs; i++)
            memcpy(folder->gathered + 2 * (i * folder->capacity + folder->waiting),
                   result->data + 2 * (i * result->output_stride + done),
                   (size_t)count * SAMPLE_BYTES);
        done += count;
        folder->waiting += count;
        if (folder->waiting == folder->capacity && !append_gathered(folder))
            return false;
    }
    folder->frames += result->frames;
    return true;
}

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

static bool describe_global(const sigmf_folder *folder, int64_t channel, json_t *global)
{
    const channel_plan *plan = folder->plan;
    const json_t *original = json_object_get(folder->source->sigmf, "global");
    const char *about = json_string_value(json_object_get(original, "core:description"));
    return set(global, "core:datatype", json_string(HOST_IS_BIG_ENDIAN ? "cf32_be" : "cf32_le")) &&
           set(global, "core:version", json_string("1.2.0")) &&
           (plan->rate == 0 ||
            set(global, "core:sample_rate", json_real(plan->rate / (double)plan->decimation))) &&
           set(global, "core:description",
               json_sprintf("Channel %" PRId64 " of %" PRId64 "%s%s", channel, plan->channels,
                            about ? ": " : "", about ? about : "")) &&
           set(global, "core:recorder", json_sprintf("ferry %s", ferry_version())) &&
           carry(global, "core:author", original) && carry(global, "core:license", original) &&
           carry(global, "core:hw", original) && carry(global, "core:geolocation", original);
}

/* The index of the frame whose newest samples include this one. */
static int64_t frame_of(const channel_plan *plan, const json_t *capture, const char *key)
{
    return (int64_t)json_number_value(json_object_get(capture, key)) / plan->decimation;
}

/* A retune moves every channel with it. --center stands for the first capture's frequency. */
static bool describe_capture(const sigmf_folder *folder, int64_t channel, const json_t *original,
                             json_t *capture)
{
    const channel_plan *plan = folder->plan;
    const json_t *tuned = json_object_get(original, "core:frequency");
    double frequency = channel_frequency(plan, channel);
    if (json_is_number(tuned) && !isnan(folder->source->center))
        frequency += json_number_value(tuned) - folder->source->center;
    else if (json_is_number(tuned))
        frequency += json_number_value(tuned) - (isnan(plan->center) ? 0 : plan->center);

    return set(capture, "core:sample_start",
               json_integer(frame_of(plan, original, "core:sample_start"))) &&
           (plan->rate == 0 || set(capture, "core:frequency", json_real(frequency))) &&
           (!json_is_number(json_object_get(original, "core:global_index")) ||
            set(capture, "core:global_index",
                json_integer(frame_of(plan, original, "core:global_index")))) &&
           carry(capture, "core:datetime", original) &&
           carry(capture, "core:geolocation", original);
}

/* Of the captures that start in one frame the last counts, and those past the end are dropped. A
 * source that is not SigMF has one capture, with no fields. */
static bool describe_captures(const sigmf_folder *folder, int64_t channel, json_t *captures)
{
    const json_t *originals = json_object_get(folder->source->sigmf, "captures");
    for (size_t i = 0; i == 0 || i < json_array_size(originals); i++) {
        const json_t *original = json_array_get(originals, i);
        const json_t *next = json_array_get(originals, i + 1);
        int64_t start = frame_of(folder->plan, original, "core:sample_start");
        if (start > 0 && start >= folder->frames)
            break;
        if (next && frame_of(folder->plan, next, "core:sample_start") == start)
            continue;
        json_t *capture = json_object();
        if (json_array_append_new(captures, capture) != 0 ||
            !describe_capture(folder, channel, original, capture))
            return false;
    }
    return true;
}

static bool write_metadata(const sigmf_folder *folder, int64_t channel, output *out)
{
    json_t *root = json_pack("{s:{}, s:[], s:[]}", "global", "captures", "annotations");
    bool described = describe_global(folder, channel, json_object_get(root, "global")) &&
                     describe_captures(folder, channel, json_object_get(root, "captures"));
    char *text = described ? json_dumps(root, JSON_INDENT(4)) : NULL;
    bool ok = text ? output_print(out, "%s\n", text) && output_rest(out) : FAIL("out of memory");
    free(text);
    json_decref(root);
    return ok;
}

bool sigmf_folder_commit(sigmf_folder *folder)
{
    const channel_plan *plan = folder->plan;
    bool ok = append_gathered(folder);
    for (int64_t i = 0; ok && i < plan->outputs; i++)
        ok = write_metadata(folder, plan->select[i], folder->files[i].metadata);
    for (int64_t i = 0; ok && i < plan->outputs; i++)
        ok = output_commit(folder->files[i].data) && output_commit(folder->files[i].metadata);
    return ok;
}

void sigmf_folder_destroy(sigmf_folder *folder)
{
    if (!folder)
        return;
    for (int64_t i = 0; folder->files && i < folder->plan->outputs; i++) {
        output_destroy(folder->files[i].data);
        output_destroy(folder->files[i].metadata);
    }
    free(folder->gathered);
    free(folder->files);
    free(folder);
}
