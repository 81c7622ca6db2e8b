/* Writing the channelizer's frames as they come. */
#ifndef CLI_FORMATS_RADIO_FRAMES_H
#define CLI_FORMATS_RADIO_FRAMES_H

#include "formats/io/output.h"
#include "formats/radio/channels.h"
#include "formats/radio/recording.h"
#include "formats/radio/sigmf_folder.h"

#include <ferry/channelizer.h>

typedef enum frames_format {
    FRAMES_RAW,   /* interleaved cf32 */
    FRAMES_NPY,   /* complex64 [channels, frames], in Fortran order */
    FRAMES_SIGMF, /* a folder of recordings */
} frames_format;

typedef struct frames_writer {
    frames_format format;
    output *file;
    sigmf_folder *folder;
    int64_t outputs;
    int64_t frames;
} frames_writer;

/* The format that an output's name asks for. */
bool frames_choose_format(const char *path, frames_format *format);

/* The order in which frames_write takes that format's frames. */
ferry_channelizer_order frames_order(frames_format format);

/* `plan` and `source` must outlive the writer, which is to be closed even after a failure. */
bool frames_open(const char *path, frames_format format, const channel_plan *plan,
                 const recording_info *source, frames_writer *writer);
bool frames_write(frames_writer *writer, const ferry_channelizer_result *result);
bool frames_commit(frames_writer *writer);

/* Discards what was not committed. Accepts a zeroed writer. */
void frames_close(frames_writer *writer);

#endif
