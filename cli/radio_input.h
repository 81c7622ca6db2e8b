/* The recording that ferry channelize or ferry tune reads, and the options that describe it. */
#ifndef CLI_RADIO_INPUT_H
#define CLI_RADIO_INPUT_H

#include "formats/radio/recording.h"
#include "formats/radio/tunings.h"

#include <ferry/plan.h>

typedef struct radio_request {
    const char *path;
    sample_format format;
    double rate;   /* NaN if not given */
    double center; /* likewise */
} radio_request;

/* Checks the centre, and reads the value of --format, which may be NULL. */
bool radio_request_check(radio_request *ask, const char *format_name);

/* Starts as zeroes, and is to be closed even after a failure. */
typedef struct radio_input {
    const char *path;
    recording *source;
    const recording_info *info;
    double rate;              /* the option's, or else the recording's; 0 if neither has one */
    double center;            /* likewise, or NaN */
    int64_t expected_samples; /* 0 for an endless stream */
    tunings tunings;
} radio_input;

/* Once it is open, a signal only ends the input. */
bool radio_input_open(const radio_request *ask, radio_input *in);
void radio_input_close(radio_input *in);

/* What "auto" needs to know of it. */
ferry_workload radio_input_workload(const radio_input *in);

/* Ctrl-C is how an endless stream ends, but a script must not take part of a file for the whole. */
bool radio_input_check_complete(const radio_input *in, int64_t samples);

#endif
