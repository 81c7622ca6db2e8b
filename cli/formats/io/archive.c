/* Archives through libarchive. */
#include "formats/io/archive.h"

#include "failure.h"
#include "formats/io/path.h"

#include <archive.h>
#include <archive_entry.h>
#include <inttypes.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#define BLOCK_BYTES (1 << 18)

struct archive_member {
    const char *path;
    struct archive *reader;
    struct archive_entry *entry; /* NULL past the last */
};

static bool damaged(const archive_member *member)
{
    const char *cause = archive_error_string(member->reader);
    return FAIL("%s: cannot read this archive (%s); copy or pack it again", member->path,
                cause ? cause : "it is cut short");
}

static bool start(const char *path, archive_member *member)
{
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return FAIL("%s: an archive is read twice, so it must be a regular file", path);
    *member = (archive_member){.path = path, .reader = archive_read_new()};
    if (!member->reader)
        return FAIL("%s: out of memory", path);
    archive_read_support_format_tar(member->reader);
    archive_read_support_format_zip(member->reader);
    archive_read_support_filter_gzip(member->reader);
    archive_read_support_filter_xz(member->reader);
    return archive_read_open_filename(member->reader, path, BLOCK_BYTES) == ARCHIVE_OK ||
           damaged(member);
}

static const char *name_of(const archive_member *member)
{
    const char *name = archive_entry_pathname(member->entry);
    return name ? name : "";
}

/* Goes on to the next regular file. libarchive gives names in the thread's locale. */
static bool advance(archive_member *member)
{
    locale_t unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
    locale_t usual = uselocale(unicode);
    int status;
    do
        status = archive_read_next_header(member->reader, &member->entry);
    while ((status == ARCHIVE_OK || status == ARCHIVE_WARN) &&
           (archive_entry_filetype(member->entry) != AE_IFREG ||
            path_base(name_of(member))[0] == '.'));
    uselocale(usual);
    if (unicode)
        freelocale(unicode);
    if (status == ARCHIVE_OK || status == ARCHIVE_WARN)
        return true;
    member->entry = NULL;
    return status == ARCHIVE_EOF || damaged(member);
}

bool archive_member_read(archive_member *member, void *target, int64_t capacity, int64_t *count)
{
    la_ssize_t got = archive_read_data(member->reader, target, (size_t)capacity);
    *count = got < 0 ? 0 : got;
    return got >= 0 || damaged(member);
}

static bool load(archive_member *member, int64_t most_bytes, char **name, input *contents)
{
    int64_t size = archive_entry_size(member->entry);
    if (size < 0 || size > most_bytes)
        return FAIL("%s: %s takes %" PRId64 " bytes, and the limit is %" PRId64 "; unpack it",
                    member->path, name_of(member), size, most_bytes);
    uint8_t *bytes = malloc((size_t)size + 1);
    *contents = (input){.name = member->path, .bytes = bytes};
    *name = strdup(name_of(member));
    if (!bytes || !*name)
        return FAIL("%s: out of memory", member->path);
    for (int64_t count = 1; count > 0 && (int64_t)contents->size < size; contents->size += count)
        if (!archive_member_read(member, bytes + contents->size, size - (int64_t)contents->size,
                                 &count))
            return false;
    return true;
}

bool archive_load(const char *path, const char *extension, int64_t most_bytes, int64_t *count,
                  char **name, input *contents)
{
    archive_member member = {0};
    *count = 0;
    bool ok = start(path, &member);
    while (ok && (ok = advance(&member)) && member.entry)
        if (has_extension(name_of(&member), extension) && ++*count == 1)
            ok = load(&member, most_bytes, name, contents);
    archive_read_free(member.reader);
    return ok;
}

bool archive_member_open(const char *path, const char *name, archive_member **member, int64_t *size)
{
    archive_member *found = *member = calloc(1, sizeof *found);
    if (!found)
        return FAIL("%s: out of memory", path);
    if (!start(path, found))
        return false;
    do {
        if (!advance(found))
            return false;
        if (!found->entry)
            return FAIL("%s: it lacks %s; pack it again with that", path, name);
    } while (strcasecmp(name_of(found), name) != 0);
    *size = archive_entry_size_is_set(found->entry) ? archive_entry_size(found->entry) : -1;
    return true;
}

void archive_member_close(archive_member *member)
{
    if (member)
        archive_read_free(member->reader);
    free(member);
}
