/* A waterfall of channel power: frequency across and time down, under the mean of each channel.
 * It takes a stream of any length in constant memory. */
#ifndef CLI_PLOT_WATERFALL_H
#define CLI_PLOT_WATERFALL_H

#include "formats/io/output.h"
#include "formats/radio/channels.h"

#include <ferry/channelizer.h>

typedef struct waterfall waterfall;

/* `plan` must outlive the waterfall, which is to be destroyed even after a failure. */
bool waterfall_create(const channel_plan *plan, waterfall **plot);
void waterfall_destroy(waterfall *plot);

/* The result's values are of this type, and have been multiplied by `gain`. */
void waterfall_add(waterfall *plot, const ferry_channelizer_result *result, ferry_type type,
                   double gain);

/* Writes a PNG file for the caller to commit. No more frames may follow. */
bool waterfall_write(waterfall *plot, const char *title, output *out);

#endif
