#include "job/radio_model.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/checked.h"
#include "job/trial.h"

enum {
    NOISE_BYTES = 1 << 16, /* after which it repeats */
};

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
