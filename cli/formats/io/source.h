/* The bytes of an input that may be too long to hold: a file, a pipe, or a member of an archive. */
#ifndef CLI_FORMATS_IO_SOURCE_H
#define CLI_FORMATS_IO_SOURCE_H

#include "formats/io/archive.h"

enum {
    SOURCE_PEEK_BYTES = 16
};

/* Starts as zeroes. */
typedef struct source {
    const char *name; /* for messages */
    int64_t size;     /* -1 if that is not known, as of a pipe */
    int64_t position;

    bool open;
    int descriptor;
    archive_member *member; /* if set, it gives the bytes instead */
    bool ended;
    bool stopping;
    int last_bytes; /* in the pipe, still to be read while stopping */
    int64_t ahead_count;
    uint8_t ahead[SOURCE_PEEK_BYTES];
} source;

/* "-" is standard input. `path` must outlive the source, and is protected from being overwritten.
 */
bool source_open(const char *path, source *from);
bool source_open_member(const char *path, const char *member, source *from);

/* Needed even after a failure. */
void source_close(source *from);

/* Adds to the `*filled` bytes at `target` until there are `most`, the input ends, a stop is
 * requested (signals.h), or there are `least` and the input has been slow. */
bool source_gather(source *from, void *target, int64_t least, int64_t most, int64_t *filled);

/* Shows the next `bytes`, or as many as are left, and does not take them. */
bool source_peek(source *from, int64_t bytes, input *next);

/* Goes on by `bytes`, or to the end. */
bool source_skip(source *from, int64_t bytes);

/* Whether it is a regular file, which can go back to an earlier position. */
static inline bool source_can_rewind(const source *from)
{
    return from->size >= 0 && !from->member;
}
bool source_rewind(source *from, int64_t position);

#endif
