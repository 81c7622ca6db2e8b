/* Writing a folder with one SigMF recording for each channel. */
#ifndef CLI_FORMATS_RADIO_SIGMF_FOLDER_H
#define CLI_FORMATS_RADIO_SIGMF_FOLDER_H

#include "formats/radio/channels.h"
#include "formats/radio/recording.h"

#include <ferry/channelizer.h>

typedef struct sigmf_folder sigmf_folder;

/* `plan` and `source` must outlive the folder, which is to be destroyed even after a failure. */
bool sigmf_folder_open(const char *path, const channel_plan *plan, const recording_info *source,
                       sigmf_folder **folder);

/* Takes frames in channel-major order. */
bool sigmf_folder_write(sigmf_folder *folder, const ferry_channelizer_result *result);

bool sigmf_folder_commit(sigmf_folder *folder);
void sigmf_folder_destroy(sigmf_folder *folder);

#endif
