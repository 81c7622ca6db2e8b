/* The names of files. */
#ifndef CLI_FORMATS_IO_PATH_H
#define CLI_FORMATS_IO_PATH_H

#include <stdbool.h>

/* Whether `path` ends in `extension`, such as ".npy", in either case. */
bool has_extension(const char *path, const char *extension);

/* What follows the last slash, or all of it. */
const char *path_base(const char *path);

/* Whether it exists, and is a folder. */
bool path_is_folder(const char *path);

/* The caller frees *path, which is NULL after a failure. */
bool path_join(const char *folder, const char *name, char **path);

/* Likewise, the path that `name` means when the file `neighbour` gives it. */
bool path_beside(const char *neighbour, const char *name, char **path);

#endif
