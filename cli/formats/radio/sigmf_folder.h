/* Writing a folder with one SigMF recording for each channel: channel_N.sigmf-data and its
 * metadata. Where the first of those is a named pipe already, it is fed as pipes.h describes. */
#ifndef CLI_FORMATS_RADIO_SIGMF_FOLDER_H
#define CLI_FORMATS_RADIO_SIGMF_FOLDER_H

#include "formats/radio/recording_info.h"

typedef struct sigmf_folder sigmf_folder;

typedef struct folder_channel {
    int64_t number;    /* N, below the plan's `numbers` */
    const char *name;  /* for its description; may be NULL */
    double decimation; /* the source's samples for each of its own */
    double rate;       /* 0 if not known, and then the frequency is not written either */
    double frequency;  /* in hertz; from the centre, if that is not known */
} folder_channel;

typedef struct folder_plan {
    const char *path;
    ferry_type type;              /* FERRY_CF32, FERRY_CI16 or FERRY_CI8 */
    const recording_info *source; /* it is live if its length is not known */
    double center;                /* the source's, or what stands for it; NaN if not known */
    int64_t numbers;              /* how many channels there could be */
    int64_t count;                /* and how many are written */
    /* Describes each of those, once. */
    folder_channel (*describe)(const void *user, int64_t index);
    const void *user;
} folder_plan;

/* Warns of an earlier run's files. The plan's path, source and names must outlive the folder, which
 * is to be destroyed even after a failure. */
bool sigmf_folder_open(const folder_plan *plan, sigmf_folder **folder);

/* Adds to channel `index` of the plan. It also fails once every channel is a pipe whose reader has
 * gone. */
bool sigmf_folder_write(sigmf_folder *folder, int64_t index, const void *samples, int64_t count);

bool sigmf_folder_commit(sigmf_folder *folder);

/* Discards what was not committed, unless the source is live. That cannot be repeated, so each file
 * is then kept up to its last whole sample, and the failure's message says so. */
void sigmf_folder_destroy(sigmf_folder *folder);

#endif
