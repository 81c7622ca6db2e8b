/* Reading SigMF metadata. */
#ifndef CLI_FORMATS_RADIO_SIGMF_H
#define CLI_FORMATS_RADIO_SIGMF_H

#include "formats/io/input.h"
#include "formats/radio/recording_info.h"

/* Fills all but info->bytes. info->sigmf, which the caller releases even after a failure, then has
 * at least one capture; each has a core:sample_start that counts from the dataset's first sample.
 * A `format` of a known kind must agree with the metadata, and lets two real channels be I and Q.
 */
bool sigmf_parse(const input *metadata, sample_format format, recording_info *info);

/* Checks the metadata against the dataset's size (-1 for a pipe), and sets info->bytes. */
bool sigmf_measure(const char *metadata_path, int64_t dataset_bytes, recording_info *info);

/* The bytes that come before a capture's samples in the dataset. */
int64_t sigmf_header_bytes(const recording_info *info, size_t capture);

#endif
