/* The metadata of one channel in a folder. */
#ifndef CLI_FORMATS_RADIO_SIGMF_FOLDER_METADATA_H
#define CLI_FORMATS_RADIO_SIGMF_FOLDER_METADATA_H

#include "formats/io/output.h"
#include "formats/radio/sigmf_folder.h"

/* The source's captures are carried over, as far as the channel's `samples` reach. */
bool folder_metadata_write(const folder_plan *plan, const folder_channel *channel, int64_t samples,
                           output *out);

#endif
