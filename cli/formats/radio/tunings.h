/* The stretches of a recording between its retunes, each of which gets its own summary. */
#ifndef CLI_FORMATS_RADIO_TUNINGS_H
#define CLI_FORMATS_RADIO_TUNINGS_H

#include "formats/radio/recording_info.h"

#include <stdbool.h>
#include <stdio.h>

typedef struct tunings {
    recording_capture *each; /* neighbours have different centres; the caller frees it */
    int64_t count;           /* at least one */
} tunings;

/* `center` stands for the first capture's, and retunes keep their distance from it. */
bool tunings_list(const recording_info *source, double center, tunings *list);

/* How many of them the first `samples` reach into; at least one. */
int64_t tunings_reached(const tunings *list, int64_t samples);

/* These end a line of CSV, with two more columns if the recording retunes. */
void tunings_end_header(FILE *stream, const tunings *list);
void tunings_end_row(FILE *stream, const tunings *list, int64_t index);

/* Gives `object` back with the first one's "outputs", and with "captures" if the recording retunes.
 * `outputs` makes the array of one. */
json_t *tunings_describe(json_t *object, const tunings *list, int64_t samples,
                         json_t *(*outputs)(const void *user, int64_t index), const void *user);

#endif
