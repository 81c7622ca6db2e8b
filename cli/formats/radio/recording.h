/* A recording of complex samples, read as a stream in constant memory: raw IQ, SigMF, WAV or
 * RF64, from a file or a pipe. */
#ifndef CLI_FORMATS_RADIO_RECORDING_H
#define CLI_FORMATS_RADIO_RECORDING_H

#include "formats/radio/samples.h"

#include <jansson.h>

/* What a header or a metadata file says about the samples. */
typedef struct recording_info {
    sample_format format;
    int64_t first_byte; /* of the samples in their file */
    int64_t bytes;      /* of samples; -1 if they run to an end that is not known yet */
    double rate;        /* samples a second; 0 if not known */
    double center;      /* hertz, at the start; NaN if not known */
    json_t *sigmf;      /* the checked metadata of a SigMF recording, else NULL */
} recording_info;

typedef struct recording recording;

/* `path` is "-" for standard input, and must outlive the recording. A `format` of a known kind
 * says how raw samples are stored. The files are protected from being overwritten. */
bool recording_open(const char *path, sample_format format, recording **source);
void recording_close(recording *source);

const recording_info *recording_get_info(const recording *source);

/* Reads up to `capacity` samples, as sample_format_type(). A slow pipe gives what has come within
 * a moment of the first byte. A count of 0 is the end, or a request to stop (signals.h). */
bool recording_read(recording *source, void *samples, int64_t capacity, int64_t *count);

#endif
