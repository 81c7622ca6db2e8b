/* Writing the channelizer's frames as they come. */
#ifndef CLI_FORMATS_RADIO_FRAMES_H
#define CLI_FORMATS_RADIO_FRAMES_H

#include "formats/io/output.h"
#include "formats/radio/channels.h"
#include "formats/radio/sigmf_folder.h"

#include <ferry/channelizer.h>

typedef enum frames_format {
    FRAMES_RAW,   /* interleaved */
    FRAMES_NPY,   /* complex64 [channels, frames] in Fortran order, or [frames, channels, 2] */
    FRAMES_SIGMF, /* a folder of recordings */
} frames_format;

typedef struct frames_target {
    const char *path;
    frames_format format;
    ferry_type type;
} frames_target;

typedef struct frames_writer {
    frames_target target;
    bool live; /* the source cannot be read again */
    output *file;
    sigmf_folder *folder;
    int64_t outputs;
    int64_t frames;
} frames_writer;

/* Fills in what the target's path and the value of --output-format, which may be NULL, ask for. */
bool frames_choose(const char *type_option, frames_target *target);

/* The order in which frames_write takes that format's frames. */
ferry_channelizer_order frames_order(frames_format format);

/* `plan` and `source` must outlive the writer, which is to be closed even after a failure. */
bool frames_open(frames_target target, const channel_plan *plan, const recording_info *source,
                 frames_writer *writer);
bool frames_write(frames_writer *writer, const ferry_channelizer_result *result);
bool frames_commit(frames_writer *writer);

/* Discards what was not committed, unless the source is live. The whole frames so far are then
 * kept, and the failure's message says so. Accepts a zeroed writer. */
void frames_close(frames_writer *writer);

#endif
