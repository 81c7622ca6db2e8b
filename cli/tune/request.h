/* The command line of ferry tune. */
#ifndef CLI_TUNE_REQUEST_H
#define CLI_TUNE_REQUEST_H

#include "formats/radio/channel_list.h"
#include "options.h"
#include "radio_input.h"

typedef struct tune_request {
    invocation run;
    radio_request input;
    const char *output;
    bool to_folder; /* or else the one channel's samples go to a file or a stream */
    channel_list list;
    ferry_type output_format;
    double gain;
    double attenuation; /* 0 if not given */
    bool flush;
} tune_request;

/* The caller frees the list, even after a failure. */
bool tune_request_parse(int argc, char **argv, tune_request *ask);

#endif
