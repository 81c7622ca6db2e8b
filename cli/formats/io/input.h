/* A whole input file in memory. */
#ifndef CLI_FORMATS_IO_INPUT_H
#define CLI_FORMATS_IO_INPUT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Parsers take one of these, so bytes from anywhere can be parsed:
 *     input file = {.name = "test", .bytes = bytes, .size = size}; */
typedef struct input {
    const char *name;     /* for messages */
    const uint8_t *bytes; /* never NULL once open; not terminated */
    size_t size;
    bool mapped;
} input;

/* Maps a regular file, or reads a pipe to its end. "-" is standard input. `path` is kept as the
 * name. A failure leaves nothing to close. */
bool input_open(const char *path, input *file);

/* Accepts a zeroed input. */
void input_close(input *file);

bool input_starts_with(const input *file, const char *magic);

#endif
