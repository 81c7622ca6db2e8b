/* Reading SigMF metadata. */
#ifndef CLI_FORMATS_RADIO_SIGMF_H
#define CLI_FORMATS_RADIO_SIGMF_H

#include "formats/io/input.h"
#include "formats/radio/recording.h"

/* The recording's file with `extension`, given its other file or their stem. The caller frees it.
 * NULL if memory runs out. */
char *sigmf_sibling(const char *path, const char *extension);

/* Fills all but info->bytes. info->sigmf, which the caller releases even after a failure, then has
 * at least one capture; each has a core:sample_start that counts from the dataset's first sample.
 * A `format` of a known kind must agree with the metadata, and lets two real channels be I and Q.
 */
bool sigmf_parse(const input *metadata, sample_format format, recording_info *info);

/* The path of the samples, which the caller frees. */
bool sigmf_find_dataset(const char *metadata_path, const recording_info *info, char **path);

/* Checks the metadata against the dataset's size (-1 for a pipe), and sets info->bytes. */
bool sigmf_measure(const char *metadata_path, int64_t dataset_bytes, recording_info *info);

#endif
