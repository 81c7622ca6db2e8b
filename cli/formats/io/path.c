#include "formats/io/path.h"

#include "failure.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

bool has_extension(const char *path, const char *extension)
{
    size_t length = strlen(path);
    size_t tail = strlen(extension);
    return length >= tail && strcasecmp(path + length - tail, extension) == 0;
}

const char *path_base(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

bool path_is_folder(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

bool path_join(const char *folder, const char *name, char **path)
{
    if (asprintf(path, "%s%s%s", folder, has_extension(folder, "/") ? "" : "/", name) >= 0)
        return true;
    *path = NULL;
    return FAIL("out of memory");
}

bool path_beside(const char *neighbour, const char *name, char **path)
{
    int folder = name[0] == '/' ? 0 : (int)(path_base(neighbour) - neighbour);
    /* With no folder, "-" must not come to mean standard input. */
    if (asprintf(path, "%s%.*s%s", folder || strcmp(name, "-") != 0 ? "" : "./", folder, neighbour,
                 name) >= 0)
        return true;
    *path = NULL;
    return FAIL("out of memory");
}
