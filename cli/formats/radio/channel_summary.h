/* What `ferry channelize` prints at the end: each channel's frequency and power, for each stretch
 * of the recording that has one centre frequency. */
#ifndef CLI_FORMATS_RADIO_CHANNEL_SUMMARY_H
#define CLI_FORMATS_RADIO_CHANNEL_SUMMARY_H

#include "formats/radio/channels.h"
#include "formats/radio/recording_info.h"

#include <ferry/channelizer.h>

#include <stdio.h>

typedef struct summary_capture {
    int64_t start; /* its first sample */
    double center; /* NaN if not known */
    double *power; /* of each output; NULL until it has a frame */
} summary_capture;

typedef struct channel_summary {
    const char *input;
    const channel_plan *plan;
    ferry_channelizer *channelizer;
    int64_t samples;
    int64_t frames;
    int64_t clipped;
    summary_capture *captures; /* at least one; neighbours have different centres */
    int64_t capture_count;
} channel_summary;

/* Lists the captures. The summary, which has its plan, is to be freed even after a failure. */
bool channel_summary_start(channel_summary *summary, const recording_info *source);
void channel_summary_free(channel_summary *summary);

/* Makes the frames since the last such call those of a capture, unless there were none. */
bool channel_summary_measure(channel_summary *summary, int64_t capture);

void channel_summary_write_csv(FILE *stream, const channel_summary *summary);
bool channel_summary_write_json(FILE *stream, const channel_summary *summary);

#endif
