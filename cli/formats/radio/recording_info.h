/* What a header, a metadata file or a file's name says about a recording. */
#ifndef CLI_FORMATS_RADIO_RECORDING_INFO_H
#define CLI_FORMATS_RADIO_RECORDING_INFO_H

#include "formats/radio/samples.h"

#include <jansson.h>
#include <math.h>

typedef struct recording_info {
    sample_format format;
    int64_t bytes; /* of samples; -1 if they run to an end that is not known yet */
    double rate;   /* samples a second; 0 if not known */
    double center; /* hertz, at the start; NaN if not known */
    char time[32]; /* of the start, as SigMF writes it; empty if not known or in `sigmf` alone */
    /* The checked metadata of a SigMF recording. Any other is given one capture, with its time. */
    json_t *sigmf;
} recording_info;

/* A stretch of the samples that has one centre frequency. */
typedef struct recording_capture {
    int64_t start; /* its first sample */
    double center; /* NaN if it does not say */
} recording_capture;

/* There is at least one, and they are in order. */
static inline size_t recording_capture_count(const recording_info *info)
{
    return json_array_size(json_object_get(info->sigmf, "captures"));
}

static inline recording_capture recording_capture_at(const recording_info *info, size_t index)
{
    const json_t *capture = json_array_get(json_object_get(info->sigmf, "captures"), index);
    const json_t *tuned = json_object_get(capture, "core:frequency");
    return (recording_capture){
        .start = json_integer_value(json_object_get(capture, "core:sample_start")),
        .center = json_is_number(tuned) ? json_number_value(tuned)
                  : index == 0          ? info->center
                                        : NAN,
    };
}

#endif
