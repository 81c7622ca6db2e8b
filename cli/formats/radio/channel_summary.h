/* What `ferry channelize` prints at the end: each channel's frequency and power. */
#ifndef CLI_FORMATS_RADIO_CHANNEL_SUMMARY_H
#define CLI_FORMATS_RADIO_CHANNEL_SUMMARY_H

#include "formats/radio/channels.h"

#include <ferry/channelizer.h>

#include <stdio.h>

typedef struct channel_summary {
    const char *input;
    const channel_plan *plan;
    ferry_channelizer *channelizer;
    int64_t samples;
    int64_t frames;
    const double *power; /* of every channel, selected or not */
} channel_summary;

void channel_summary_write_csv(FILE *stream, const channel_summary *summary);
void channel_summary_write_json(FILE *stream, const channel_summary *summary);

#endif
