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
} channel_plan;

/* Fills `outputs` and `select` from a list such as "0,4,8-11", or with every channel if `list` is
 * NULL. The caller frees `select`, even after a failure. */
bool channels_select(const char *list, channel_plan *plan);

/* How many channel spacings `channel` lies above the centre. */
int64_t channel_offset(const channel_plan *plan, int64_t channel);

/* In hertz; from the centre if that is not known; in cycles a sample if the rate is not known. */
double channel_frequency(const channel_plan *plan, int64_t channel);

#endif
