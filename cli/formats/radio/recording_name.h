/* What radio programs say about a recording in its file's name. */
#ifndef CLI_FORMATS_RADIO_RECORDING_NAME_H
#define CLI_FORMATS_RADIO_RECORDING_NAME_H

#include "formats/radio/recording_info.h"

/* Fills in those of the format, the rate, the centre and the time that are not yet known. */
void recording_name_read(const char *path, recording_info *info);

#endif
