/* What `ferry channelize` prints at the end: each channel's frequency and power, for each stretch
 * of the recording that has one centre frequency. */
#ifndef CLI_FORMATS_RADIO_CHANNEL_SUMMARY_H
#define CLI_FORMATS_RADIO_CHANNEL_SUMMARY_H

#include "formats/radio/channels.h"
#include "formats/radio/tunings.h"

#include <ferry/channelizer.h>

typedef struct channel_summary {
    const char *input;
    const channel_plan *plan;
    const tunings *tunings;
    ferry_channelizer *channelizer;
    int64_t samples;
    int64_t frames;
    int64_t clipped;
    double *power; /* [tunings, outputs] */
} channel_summary;

/* The summary has its plan and tunings. The caller frees `power`. */
bool channel_summary_start(channel_summary *summary);

/* Makes the frames since the last such call those of a tuning, unless there were none. */
bool channel_summary_measure(channel_summary *summary, int64_t tuning);

bool channel_summary_is_finite(const channel_summary *summary);

void channel_summary_write_csv(FILE *stream, const channel_summary *summary);
bool channel_summary_write_json(FILE *stream, const channel_summary *summary);

#endif
