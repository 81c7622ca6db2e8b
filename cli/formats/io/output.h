/* Output files. Each is written under a temporary name and takes its own only when it is
 * committed, so a failure or Ctrl-C leaves what was there before.
 *
 *     output *out = NULL;
 *     bool ok = output_open(path, &out) && output_write(out, data, bytes) && output_commit(out);
 *     output_destroy(out);
 *
 * "-" is standard output. That, a named pipe or a device is written in place.
 */
#ifndef CLI_FORMATS_IO_OUTPUT_H
#define CLI_FORMATS_IO_OUTPUT_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

typedef struct output output;

/* Marks a file ("-" is standard input) as an input, which no output may then replace under any of
 * its names. A file that does not exist is ignored. */
bool output_protect(const char *input_path);

/* Whether `path` means standard output. */
bool output_is_standard(const char *path);

/* Whether it means that, a named pipe or a device. */
bool output_is_stream(const char *path);

/* On failure, *out is NULL. */
bool output_open(const char *path, output **out);

bool output_write(output *out, const void *data, size_t bytes);
__attribute__((format(printf, 2, 3))) bool output_print(output *out, const char *format, ...);

/* For libraries that write to a stream. output_check and output_commit notice their errors. */
FILE *output_stream(output *out);
bool output_check(output *out);

/* The path as it was given, or "standard output", for messages. */
const char *output_name(const output *out);

/* Whether earlier bytes can be replaced, such as a header that holds a count. */
bool output_can_rewrite(const output *out);
bool output_rewrite(output *out, int64_t offset, const void *data, size_t bytes);

/* Hands what is buffered to the system. */
bool output_flush(output *out);

/* Likewise, for what was printed straight to standard output. */
bool output_flush_standard(void);

/* Flushes, and gives up the file descriptor until the next write or print. Resting every output
 * before committing the first makes a full disk leave none of them. */
bool output_rest(output *out);

/* For a live stream, after a write has failed: drops what follows the last whole `unit` of bytes
 * after the header, so that the header can be rewritten and the file committed. False, with the
 * write's failure left as it was, if there is no such file to keep. */
bool output_cut_short(output *out, int64_t header_bytes, int64_t unit, int64_t *units);

/* Flushes and renames. Only output_destroy may follow. */
bool output_commit(output *out);

/* Frees, and removes the temporary file unless it was committed. Accepts NULL. */
void output_destroy(output *out);

/* Makes a folder and its parents. Those that this made are removed at exit if they are empty. */
bool output_make_folder(const char *path);

/* For the end of the program: removes every temporary file and every new, empty folder. No other
 * call may follow. */
void output_abandon_all(void);

#endif
