/* WAV and RF64 recordings. Two channels are I and Q, and one is real. */
#ifndef CLI_FORMATS_RADIO_WAV_H
#define CLI_FORMATS_RADIO_WAV_H

#include "formats/io/source.h"
#include "formats/radio/recording_info.h"

#define WAV_MAGIC_BYTES 12
#define WAV_WRAP_BYTES ((int64_t)1 << 32) /* at which a chunk's length starts again from 0 */

typedef struct wav_reader {
    source *from;
    recording_info *info;
    bool big_endian;
    bool finished;       /* its first heading has the length of the whole file */
    bool quiet;          /* while a file is being measured */
    int64_t long_length; /* of the samples, from RF64's ds64 chunk; 0 without one */
    int64_t runs;        /* of samples so far */
    int64_t first_run;   /* its bytes, until it has been given out; then -1 */
    double center;       /* in the latest auxi chunk; 0 before one */
    bool has_samples;
    bool odd; /* the last chunk's length, so that a byte of padding may follow */
} wav_reader;

bool wav_recognise(const input *start);

/* Reads up to the first sample, and fills all but info->sigmf. */
bool wav_open(source *from, recording_info *info, wav_reader *wav);

/* Once the last run of samples has been read, moves on to the next. *bytes is INT64_MAX for one
 * that goes on to the end, and -1 if there is none. */
bool wav_next_run(wav_reader *wav, int64_t *bytes);

#endif
