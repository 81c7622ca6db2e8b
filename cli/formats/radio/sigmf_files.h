/* The files of a SigMF recording: two side by side, or in an archive. */
#ifndef CLI_FORMATS_RADIO_SIGMF_FILES_H
#define CLI_FORMATS_RADIO_SIGMF_FILES_H

#include "formats/io/source.h"
#include "formats/radio/recording_info.h"

typedef struct sigmf_reader {
    source *from;
    const recording_info *info;
    char *dataset;  /* the path of the samples, which the caller frees */
    size_t capture; /* the next */
} sigmf_reader;

/* Whether `path` is an archive, one of the two files, or their common stem. With a `format`, a
 * dataset that has lost its metadata is raw samples. */
bool sigmf_is_named_by(const char *path, sample_format format);

/* Reads the metadata into `info`, and opens the samples as `from`. */
bool sigmf_open(const char *path, sample_format format, source *from, recording_info *info,
                sigmf_reader *sigmf);

/* Once the last run of samples has been read, moves on to the next, past its capture's header.
 * *bytes is INT64_MAX for one that goes on to the end, and -1 if there is none. */
bool sigmf_next_run(sigmf_reader *sigmf, int64_t *bytes);

#endif
