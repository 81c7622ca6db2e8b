#include "tiles/files.h"

#include "console.h"
#include "failure.h"
#include "formats/io/output.h"
#include "formats/io/path.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static const char *const readable[] = {".png",  ".jpg", ".jpeg", ".jpe", ".jfif", ".tif",
                                       ".tiff", ".stk", ".webp", ".bmp", ".pbm",  ".pgm",
                                       ".ppm",  ".pnm", ".pam",  ".npy", NULL};
static const char *const unreadable[] = {".avif", ".gif", ".heic", ".jxl", ".npz", NULL};

static bool has_any_extension(const char *path, const char *const *extensions)
{
    for (; *extensions; extensions++)
        if (has_extension(path, *extensions))
            return true;
    return false;
}

static bool append(file_list *list, const char *path)
{
    if (list->count == list->capacity) {
        int64_t capacity = 2 * list->capacity + 16;
        listed_file *grown = reallocarray(list->files, capacity, sizeof *grown);
        if (!grown)
            return FAIL("out of memory");
        list->files = grown;
        list->capacity = capacity;
    }
    listed_file *file = &list->files[list->count];
    *file = (listed_file){.path = strdup(path)};
    if (!file->path)
        return FAIL("out of memory");
    list->count++;
    return output_protect(path);
}

/* Hidden names include the "._" companions that macOS leaves beside each image. */
static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

static int compare_names(const struct dirent **a, const struct dirent **b)
{
    return strcmp((*a)->d_name, (*b)->d_name);
}

static bool add_folder(file_list *list, const char *folder, int64_t *passed_over);

/* A link to a folder is not followed, as it may lead in a circle. */
static bool add_entry(file_list *list, const char *path, int64_t *passed_over)
{
    struct stat status;
    if (lstat(path, &status) == 0 && S_ISDIR(status.st_mode))
        return add_folder(list, path, passed_over);
    if (!has_any_extension(path, readable)) {
        *passed_over += has_any_extension(path, unreadable);
        return true;
    }
    bool is_special = stat(path, &status) == 0 && !S_ISREG(status.st_mode);
    return is_special || append(list, path);
}

static bool add_folder(file_list *list, const char *folder, int64_t *passed_over)
{
    struct dirent **entries;
    int count = scandir(folder, &entries, is_visible, compare_names);
    if (count < 0)
        return append(list, folder); /* to be named among the files that cannot be opened */

    bool ok = true;
    for (int i = 0; i < count; i++) {
        char *path = NULL;
        ok = ok && path_join(folder, entries[i]->d_name, &path) &&
             add_entry(list, path, passed_over);
        free(path);
        free(entries[i]);
    }
    free(entries);
    return ok;
}

static bool add_named_folder(file_list *list, const char *folder)
{
    int64_t before = list->count;
    int64_t passed_over = 0;
    if (!add_folder(list, folder, &passed_over))
        return false;
    if (list->count == before)
        return FAIL("%s: this folder has no .png, .jpg, .tif, .npy or other image file that can be "
                    "read; name one that has",
                    folder);
    if (passed_over > 0)
        console_warn("%s: passed over %lld images in formats that cannot be read", folder,
                     (long long)passed_over);
    return true;
}

bool file_list_add(file_list *list, const char *path)
{
    bool standard = strcmp(path, "-") == 0;
    struct stat status;
    bool exists = !standard && stat(path, &status) == 0;
    if (exists && S_ISDIR(status.st_mode))
        return add_named_folder(list, path);
    if (!append(list, path))
        return false;
    listed_file *file = &list->files[list->count - 1];
    bool is_stream = standard || (exists && S_ISFIFO(status.st_mode));
    return !is_stream || input_open(file->path, &file->held);
}

void file_list_free(file_list *list)
{
    for (int64_t i = 0; i < list->count; i++) {
        input_close(&list->files[i].held);
        free(list->files[i].path);
    }
    free(list->files);
    *list = (file_list){0};
}

bool listed_file_open(const listed_file *file, input *contents)
{
    *contents = file->held;
    return contents->bytes || input_open(file->path, contents);
}

void listed_file_close(const listed_file *file, input *contents)
{
    if (!file->held.bytes)
        input_close(contents);
    *contents = (input){0};
}
