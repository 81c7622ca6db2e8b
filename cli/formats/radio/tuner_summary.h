/* What ferry tune prints at its end. The caller checks the stream for errors. */
#ifndef CLI_FORMATS_RADIO_TUNER_SUMMARY_H
#define CLI_FORMATS_RADIO_TUNER_SUMMARY_H

#include <ferry/tuner.h>

#include <stdio.h>

typedef struct tuned_channel {
    const char *name; /* may be NULL */
    double frequency;
    ferry_tuner_channel_info info;
    int64_t samples;
    double energy; /* the sum of their |y|^2, before the gain */
} tuned_channel;

typedef struct tuner_summary {
    const char *input;
    const ferry_tuner *tuner;
    double center; /* NaN if not known */
    int64_t samples;
    int64_t clipped;
    tuned_channel *channels;
    int64_t count;
} tuner_summary;

/* Counts outputs of this type, which have been multiplied by `gain`. */
void tuned_channel_add(tuned_channel *channel, ferry_type type, double gain, const void *samples,
                       int64_t count);

void tuner_summary_write_csv(FILE *stream, const tuner_summary *summary);
bool tuner_summary_write_json(FILE *stream, const tuner_summary *summary);

#endif
