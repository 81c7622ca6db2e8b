/* Members of a tar or zip archive, which may be compressed. They are only read, never unpacked. */
#ifndef CLI_FORMATS_IO_ARCHIVE_H
#define CLI_FORMATS_IO_ARCHIVE_H

#include "formats/io/input.h"

typedef struct archive_member archive_member;

/* Counts the files whose names end in `extension`, and loads the first. Its name is in *name, which
 * the caller frees. Hidden names, such as those that macOS adds, are passed over. */
bool archive_load(const char *path, const char *extension, int64_t most_bytes, int64_t *count,
                  char **name, input *contents);

/* `path` must outlive the member. Names are compared in either case. *size is -1 if the archive
 * does not say. */
bool archive_member_open(const char *path, const char *name, archive_member **member,
                         int64_t *size);

/* Accepts NULL. */
void archive_member_close(archive_member *member);

/* A count of 0 is the end. */
bool archive_member_read(archive_member *member, void *target, int64_t capacity, int64_t *count);

#endif
