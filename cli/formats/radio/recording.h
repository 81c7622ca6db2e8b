/* A recording of complex or real samples, read as a stream in constant memory: raw, SigMF or WAV,
 * from a file or a pipe. */
#ifndef CLI_FORMATS_RADIO_RECORDING_H
#define CLI_FORMATS_RADIO_RECORDING_H

#include "formats/radio/recording_info.h"

typedef struct recording recording;

/* `path` is "-" for standard input, and must outlive the recording. A `format` of a known kind
 * says how raw samples are stored. The files are protected from being overwritten. */
bool recording_open(const char *path, sample_format format, recording **opened);
void recording_close(recording *in);

const recording_info *recording_get_info(const recording *in);

/* Reads up to `capacity` samples, as sample_format_type(). A slow pipe gives what has come within
 * a moment of the first byte. A count of 0 is the end, or a request to stop (signals.h). */
bool recording_read(recording *in, void *samples, int64_t capacity, int64_t *count);

#endif
