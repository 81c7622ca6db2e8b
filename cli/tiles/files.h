/* The files that `ferry tiles` searches. */
#ifndef CLI_TILES_FILES_H
#define CLI_TILES_FILES_H

#include "formats/io/input.h"

typedef struct listed_file {
    char *path;
    input held; /* what came from a pipe, which can be read only once */
} listed_file;

typedef struct file_list {
    listed_file *files;
    int64_t count;
    int64_t capacity;
} file_list;

/* Adds a file, whatever its name and whether or not it can be read; or the image files in a folder
 * and below it, in the order of their names. No output may then replace any of them. */
bool file_list_add(file_list *list, const char *path);
void file_list_free(file_list *list);

/* These may be used any number of times on each file, and from any thread. */
bool listed_file_open(const listed_file *file, input *contents);
void listed_file_close(const listed_file *file, input *contents);

#endif
