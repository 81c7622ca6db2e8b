/* What ferry tune prints at its end: each channel's frequency and power, for each stretch of the
 * recording that has one centre frequency. The caller checks the stream for errors. */
#ifndef CLI_FORMATS_RADIO_TUNER_SUMMARY_H
#define CLI_FORMATS_RADIO_TUNER_SUMMARY_H

#include "formats/radio/tunings.h"

#include <ferry/tuner.h>

typedef struct tuned_channel {
    const char *name; /* may be NULL */
    ferry_tuner_channel_info info;
    int64_t samples;
    int64_t tuning; /* in which the next of those lies */
} tuned_channel;

typedef struct tuned_level {
    double energy; /* the sum of |y|^2, before the gain */
    int64_t samples;
} tuned_level;

typedef struct tuner_summary {
    const char *input;
    const tunings *tunings;
    double rate; /* of the input */
    ferry_type type;
    double gain;
    int64_t count; /* of channels */

    const ferry_tuner *tuner;
    int64_t samples;
    int64_t clipped;
    tuned_channel *channels;
    tuned_level *levels; /* [tunings, channels] */
} tuner_summary;

/* The summary, which has its first group of members, is to be freed even after a failure. */
bool tuner_summary_start(tuner_summary *summary);
void tuner_summary_free(tuner_summary *summary);

/* Measures a channel's next outputs. */
void tuner_summary_add(tuner_summary *summary, int64_t index, const void *samples, int64_t count);

bool tuner_summary_is_finite(const tuner_summary *summary);

void tuner_summary_write_csv(FILE *stream, const tuner_summary *summary);
bool tuner_summary_write_json(FILE *stream, const tuner_summary *summary);

#endif
