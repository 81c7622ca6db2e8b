/* The words, counts and arrays of a legacy VTK file. Failures name the cause but not the place. */
#ifndef CLI_FORMATS_MESH_LEGACY_STREAM_H
#define CLI_FORMATS_MESH_LEGACY_STREAM_H

#include "formats/mesh/numbers.h"

typedef struct legacy_stream {
    span rest;
    bool binary;
} legacy_stream;

/* The next word that is not in a comment; empty at the end. */
span legacy_take_keyword(legacy_stream *stream);

/* Takes the next word only if it is `keyword`. */
bool legacy_accept(legacy_stream *stream, const char *keyword);

bool legacy_take_count(legacy_stream *stream, int64_t *count);

/* A word with its %20 escapes undone, cut to fit. */
void legacy_take_name(legacy_stream *stream, char *name, size_t capacity);

/* Reads an array of the named type, whose heading has been taken, and any metadata after it.
 * With a NULL `array` it is skipped, and may also hold bits or strings. */
bool legacy_take_array(legacy_stream *stream, span type, int64_t tuples, int64_t components,
                       numbers *array);

#endif
