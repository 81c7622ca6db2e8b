/* The header of a WAV or RF64 recording, whose left channel is I and whose right is Q. */
#ifndef CLI_FORMATS_RADIO_WAV_H
#define CLI_FORMATS_RADIO_WAV_H

#include "formats/io/input.h"
#include "formats/radio/recording.h"

#include <string.h>

/* Looks at the first 12 bytes. */
static inline bool wav_recognise(const input *start)
{
    return start->size >= 12 && memcmp(start->bytes + 8, "WAVE", 4) == 0 &&
           (input_starts_with(start, "RIFF") || input_starts_with(start, "RIFX") ||
            input_starts_with(start, "RF64") || input_starts_with(start, "BW64"));
}

/* `start` holds the file at least up to its samples, and `file_bytes` is the size of the whole,
 * or -1 for a pipe. */
bool wav_parse(const input *start, int64_t file_bytes, recording_info *info);

#endif
