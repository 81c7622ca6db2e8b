/* The channels that a run puts out, and where they lie in frequency. */
#ifndef CLI_FORMATS_RADIO_CHANNELS_H
#define CLI_FORMATS_RADIO_CHANNELS_H

#include <stdbool.h>
#include <stdint.h>

typedef struct channel_plan {
    int64_t channels;
    int64_t decimation;
    int64_t outputs;
    int64_t *select; /* the channel of each output */
    double rate;     /* of the input; 0 if not known */
    double center;   /* NaN if not known */
    double offset;   /* of the whole grid, in spacings */
    bool real;       /* the samples are, so that no channel lies below the centre */
} channel_plan;

static inline int64_t channels_available(const channel_plan *plan)
{
    return plan->real ? plan->channels / 2 + 1 : plan->channels;
}

/* Fills `outputs` and `select` from a list such as "0,4,8-11", or with every channel if `list` is
 * NULL. The caller frees `select`, even after a failure. */
bool channels_select(const char *list, channel_plan *plan);

/* How many channel spacings `channel` lies above channel 0. */
int64_t channel_offset(const channel_plan *plan, int64_t channel);

/* In hertz; from the centre if that is not known; in cycles a sample if the rate is not known. */
double channel_frequency(const channel_plan *plan, int64_t channel);

#endif
