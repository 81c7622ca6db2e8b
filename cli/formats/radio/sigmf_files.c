#include "formats/radio/sigmf_files.h"

#include "failure.h"
#include "formats/io/output.h"
#include "formats/io/path.h"
#include "formats/radio/sigmf.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MOST_ARCHIVED_METADATA_BYTES ((int64_t)256 << 20)

/* The recording's file with `extension`, given its other file or their stem. The caller frees it.
 */
static char *sibling_of(const char *path, const char *extension)
{
    if (has_extension(path, extension))
        return strdup(path);
    size_t stem = strlen(path);
    if (has_extension(path, ".sigmf-meta") || has_extension(path, ".sigmf-data"))
        stem -= strlen(".sigmf-meta");
    char *sibling;
    if (asprintf(&sibling, "%.*s%s", (int)stem, path, extension) < 0)
        return NULL;
    if (access(sibling, F_OK) == 0)
        return sibling;

    for (char *c = sibling + stem; *c; c++)
        *c = (char)toupper(*c);
    if (access(sibling, F_OK) != 0)
        memcpy(sibling + stem, extension, strlen(extension) + 1);
    return sibling;
}

static bool is_archive(const char *path)
{
    return has_extension(path, ".sigmf") || has_extension(path, ".sigmf.gz") ||
           has_extension(path, ".sigmf.xz") || has_extension(path, ".sigmf.zip");
}

bool sigmf_is_named_by(const char *path, sample_format format)
{
    bool dataset = has_extension(path, ".sigmf-data");
    if (is_archive(path) || has_extension(path, ".sigmf-meta") || (dataset && !format.kind))
        return true;
    if (!dataset && (strcmp(path, "-") == 0 || access(path, F_OK) == 0))
        return false;
    char *metadata_path = sibling_of(path, ".sigmf-meta");
    bool found = metadata_path && access(metadata_path, F_OK) == 0;
    free(metadata_path);
    return found;
}

/* Messages call the recording `name`. */
static bool name_dataset(const char *name, const char *metadata_path, sigmf_reader *sigmf)
{
    const json_t *global = json_object_get(sigmf->info->sigmf, "global");
    const char *dataset = json_string_value(json_object_get(global, "core:dataset"));
    if (dataset && strpbrk(dataset, "/\\"))
        return FAIL("%s: core:dataset must name a file beside the metadata, with no folder", name);
    if (dataset)
        return path_beside(metadata_path, dataset, &sigmf->dataset);
    sigmf->dataset = sibling_of(metadata_path, ".sigmf-data");
    return sigmf->dataset || FAIL("%s: out of memory", name);
}

static bool open_archive(const char *path, sample_format format, recording_info *info,
                         sigmf_reader *sigmf)
{
    int64_t count;
    char *member = NULL;
    input metadata = {0};
    bool ok =
        archive_load(path, ".sigmf-meta", MOST_ARCHIVED_METADATA_BYTES, &count, &member,
                     &metadata) &&
        (count == 1 || FAIL("%s: it holds %" PRId64 " recordings, not one; unpack it, and name a "
                            ".sigmf-meta",
                            path, count)) &&
        sigmf_parse(&metadata, format, info) && name_dataset(path, member, sigmf) &&
        source_open_member(path, sigmf->dataset, sigmf->from) &&
        sigmf_measure(path, sigmf->from->size, info);
    input_close(&metadata);
    free(member);
    return ok;
}

static bool open_pair(const char *path, sample_format format, recording_info *info,
                      sigmf_reader *sigmf)
{
    char *metadata_path = sibling_of(path, ".sigmf-meta");
    input metadata = {0};
    bool ok = (metadata_path || FAIL("out of memory")) && output_protect(metadata_path);
    if (ok && strcmp(path, metadata_path) != 0 && access(metadata_path, F_OK) != 0)
        ok = FAIL("%s: its metadata, %s, is missing; restore it, or give --format and --rate", path,
                  metadata_path);
    ok = ok && input_open(metadata_path, &metadata) && sigmf_parse(&metadata, format, info) &&
         name_dataset(metadata_path, metadata_path, sigmf) &&
         (access(sigmf->dataset, F_OK) == 0 ||
          FAIL("%s: its samples, %s, are missing; keep the two together", metadata_path,
               sigmf->dataset)) &&
         source_open(sigmf->dataset, sigmf->from) &&
         sigmf_measure(metadata_path, sigmf->from->size, info);
    input_close(&metadata);
    free(metadata_path);
    return ok;
}

bool sigmf_open(const char *path, sample_format format, source *from, recording_info *info,
                sigmf_reader *sigmf)
{
    *sigmf = (sigmf_reader){.from = from, .info = info};
    return (is_archive(path) ? open_archive : open_pair)(path, format, info, sigmf);
}

bool sigmf_next_run(sigmf_reader *sigmf, int64_t *bytes)
{
    const recording_info *info = sigmf->info;
    size_t count = recording_capture_count(info);
    size_t index = sigmf->capture++;
    *bytes = -1;
    if (index >= count)
        return true;
    int64_t unit = sample_bytes(info->format);
    int64_t start = index == 0 ? 0 : recording_capture_at(info, index).start * unit;
    if (index + 1 < count)
        *bytes = recording_capture_at(info, index + 1).start * unit - start;
    else
        *bytes = info->bytes < 0 ? INT64_MAX : info->bytes - start;
    return source_skip(sigmf->from, sigmf_header_bytes(info, index));
}
