/* The demos. Each generates its inputs, runs its job, checks the answer by other means, prints one
 * line with the rate, and draws a PNG picture at `path`. */
#ifndef CLI_DEMO_DEMO_H
#define CLI_DEMO_DEMO_H

#include <ferry/device.h>

bool demo_tiles(ferry_device *device, const char *path);
bool demo_channelizer(ferry_device *device, const char *path);
bool demo_tuner(ferry_device *device, const char *path);
bool demo_cells(ferry_device *device, const char *path);

#endif
