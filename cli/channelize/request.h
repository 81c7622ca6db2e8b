/* What `ferry channelize` is asked to do. */
#ifndef CLI_CHANNELIZE_REQUEST_H
#define CLI_CHANNELIZE_REQUEST_H

#include "formats/radio/frames.h"
#include "options.h"

typedef struct channelize_request {
    invocation run;
    const char *input;
    frames_target output;
    const char *taps;
    const char *select;
    const char *plot;
    sample_format format;
    int64_t channels;
    int64_t decimation;
    double attenuation;
    double gain;
    double offset;
    double rate;   /* NaN if not given */
    double center; /* likewise */
    bool keep_edges;
    bool flush;
} channelize_request;

bool channelize_request_parse(int argc, char **argv, channelize_request *ask);

#endif
