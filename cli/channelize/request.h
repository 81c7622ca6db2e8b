/* What `ferry channelize` is asked to do. */
#ifndef CLI_CHANNELIZE_REQUEST_H
#define CLI_CHANNELIZE_REQUEST_H

#include "formats/radio/frames.h"
#include "options.h"
#include "radio_input.h"

typedef struct channelize_request {
    invocation run;
    radio_request input;
    frames_target output;
    const char *taps;
    const char *select;
    const char *plot;
    int64_t channels;
    int64_t decimation;
    double attenuation;
    double gain;
    double offset;
    bool keep_edges;
    bool flush;
} channelize_request;

bool channelize_request_parse(int argc, char **argv, channelize_request *ask);

#endif
