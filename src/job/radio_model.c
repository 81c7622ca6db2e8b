#include "job/radio_model.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/checked.h"
#include "base/status.h"
#include "job/samples.h"
#include "job/trial.h"

#define DEFAULT_MAX_LATENCY 0.05

enum {
    NOISE_BYTES = 1 << 16, /* after which it repeats */
};

ferry_status fy_radio_workload_complete(const char *name, ferry_workload *workload)
{
    FY_REQUIRE(workload->type == 0 || fy_is_sample_type(workload->type),
               "the type of samples must be " FY_SAMPLE_FORMAT_NAMES);
    fy_encoding encoding;
    FY_TRY(fy_encoding_read(workload->output_type, 0, &encoding));
    FY_REQUIRE(workload->samples > 0 || workload->rate >= 1,
               "a %s's workload needs its samples, or a rate of at least 1", name);
    workload->output_type = encoding.type;
    workload->type = workload->type ? workload->type : FERRY_CF32;
    workload->decimation = workload->decimation ? workload->decimation : workload->channels;
    if (workload->max_latency == 0)
        workload->max_latency = DEFAULT_MAX_LATENCY;
    if (workload->rate > 0) { /* a call stands for one second of a live stream */
        workload->samples = llround(ceil(workload->rate));
        workload->calls = 1;
    }
    return FERRY_OK;
}

void fy_fill_with_noise(const ferry_array *array)
{
    bool floats = array->type == FERRY_FLOAT32 || array->type == FERRY_CF32;
    int64_t bytes = array->shape[0] * ferry_type_bytes(array->type);
    uint64_t state = 1;
    for (int64_t at = 0; at < fy_min(bytes, NOISE_BYTES) / (floats ? 4 : 1); at++) {
        if (floats)
            ((float *)array->data)[at] = (float)fy_random(&state) - 0.5F;
        else
            ((uint8_t *)array->data)[at] = (uint8_t)(256 * fy_random(&state));
    }
    for (int64_t at = NOISE_BYTES; at < bytes; at += NOISE_BYTES)
        memcpy((char *)array->data + at, array->data, (size_t)fy_min(NOISE_BYTES, bytes - at));
}

void fy_samples_phrase(const ferry_workload *workload, int64_t samples, char *text, size_t capacity)
{
    const char *each = workload->calls > 1 ? " a call" : "";
    if (samples < 1000000)
        snprintf(text, capacity, "%" PRId64 " samples%s", samples, each);
    else
        snprintf(text, capacity, "%.3g %s samples%s", (double)samples / (samples < 1e9 ? 1e6 : 1e9),
                 samples < 1e9 ? "million" : "billion", each);
}
