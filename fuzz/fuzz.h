/* What the fuzz targets share. Besides the sanitizers' findings, a broken promise is one too. */
#ifndef FUZZ_H
#define FUZZ_H

#include "failure.h"
#include "formats/io/input.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

#define REQUIRE(promise) require(promise, #promise)

static inline void require(bool holds, const char *promise)
{
    if (holds)
        return;
    fprintf(stderr, "This does not hold: %s\nThe last failure: %s\n", promise, failure_message());
    abort();
}

/* Also forgets the last failure, so that a reader which records none is caught. */
static inline input input_of(const uint8_t *bytes, size_t size)
{
    failure_record("none");
    return (input){.name = FILE_NAME, .bytes = bytes, .size = size};
}

/* Passes a reader's outcome through. A refusal must start with the file's name. */
static inline bool accepted(bool ok)
{
    REQUIRE(ok || strncmp(failure_message(), FILE_NAME ": ", strlen(FILE_NAME ": ")) == 0);
    return ok;
}

/* Reads each byte, so that AddressSanitizer sees a result that is shorter than it says. */
static inline void touch(const void *data, int64_t bytes)
{
    void *volatile copy = malloc((size_t)bytes + 1);
    if (bytes > 0)
        memcpy(copy, data, (size_t)bytes);
    free(copy);
}

#endif
