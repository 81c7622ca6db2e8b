/* There may be more channels than file descriptors, so each channel's samples are gathered in
 * memory, and its file is open only while they are appended. */
#include "formats/radio/sigmf_folder.h"

#include "console.h"
#include "failure.h"
#include "formats/io/path.h"
#include "formats/radio/pipes.h"
#include "formats/radio/sigmf_folder_metadata.h"
#include "smaller.h"

#include <dirent.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define DATA ".sigmf-data"
#define METADATA ".sigmf-meta"

enum {
    GATHERED_BYTES = 16 << 20, /* of all channels together... */
    LEAST_SAMPLES = 256,       /* ...unless that leaves too little to be worth opening a file */
    NAME_BYTES = 64,
    MOST_NAMED = 8, /* of an earlier run's files */
};

/* A live stream's files are appended to this often, so that a full disk ends them all at about the
 * same time; but less often if that would be more files a second than this. */
#define LIVE_APPEND_SECONDS 0.25
#define LIVE_APPENDS_A_SECOND 4000

typedef struct member {
    folder_channel about;
    output *metadata; /* these two are NULL once they are committed */
    output *data;
    bool piped;
    named_pipe *pipe; /* in the place of `data` */
    char *gathered;
    int64_t capacity; /* these three are in samples */
    int64_t waiting;
    int64_t samples;
    double appended_at;
} member;

struct sigmf_folder {
    folder_plan plan;
    bool live;
    int64_t sample_bytes;
    member *members;
    bool *used;   /* for each number */
    pipes *pipes; /* NULL if there are none */
    bool written; /* to any file */
};

/* ---- Names ---- */

static void name_file(const sigmf_folder *folder, int64_t number, const char *extension,
                      char name[NAME_BYTES])
{
    int digits = snprintf(NULL, 0, "%" PRId64, folder->plan.numbers - 1);
    snprintf(name, NAME_BYTES, "channel_%0*" PRId64 "%s", digits, number, extension);
}

static bool path_of(const sigmf_folder *folder, const member *channel, const char *extension,
                    char **path)
{
    char name[NAME_BYTES];
    name_file(folder, channel->about.number, extension, name);
    return path_join(folder->plan.path, name, path);
}

/* Finished or not. */
static int is_from_a_run(const struct dirent *entry)
{
    return fnmatch("channel_[0-9]*.sigmf-[dm][ae]ta", entry->d_name, 0) == 0 ||
           fnmatch(".channel_[0-9]*.part", entry->d_name, 0) == 0;
}

static bool will_be_replaced(const sigmf_folder *folder, const char *name)
{
    int64_t number = strtoll(strchr(name, '_') + 1, NULL, 10);
    if (number >= folder->plan.numbers || !folder->used[number])
        return false;
    char own[NAME_BYTES];
    name_file(folder, number, strrchr(name, '.'), own);
    return strcmp(name, own) == 0;
}

static void warn_of_leftovers(const sigmf_folder *folder)
{
    struct dirent **entries = NULL;
    int count = scandir(folder->plan.path, &entries, is_from_a_run, alphasort);
    char names[MOST_NAMED * (NAME_MAX + 2) + NAME_BYTES];
    int length = 0;
    int left = 0;
    for (int i = 0; i < count; i++) {
        if (!will_be_replaced(folder, entries[i]->d_name) && left++ < MOST_NAMED)
            length += sprintf(names + length, "%s%s", length ? ", " : "", entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
    if (left > MOST_NAMED)
        sprintf(names + length, " and %d more", left - MOST_NAMED);
    if (left > 0)
        console_warn("%s: an earlier run left files that this one does not replace: %s",
                     folder->plan.path, names);
}

/* ---- Opening ---- */

static bool is_pipe(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISFIFO(status.st_mode);
}

static bool start_pipes(sigmf_folder *folder)
{
    int64_t count = 0;
    for (int64_t i = 0; i < folder->plan.count; i++) {
        char *path;
        if (!path_of(folder, &folder->members[i], DATA, &path))
            return false;
        count += folder->members[i].piped = is_pipe(path);
        free(path);
    }
    return count == 0 || pipes_create(count, folder->sample_bytes, folder->live, &folder->pipes);
}

static bool open_data(sigmf_folder *folder, member *channel, double share, const char *path)
{
    if (channel->piped)
        return pipes_add(folder->pipes, path, channel->about.rate, share, &channel->pipe);
    channel->capacity =
        (int64_t)fmax(LEAST_SAMPLES, share * GATHERED_BYTES / (double)folder->sample_bytes);
    channel->gathered = malloc((size_t)(channel->capacity * folder->sample_bytes));
    channel->appended_at = console_seconds();
    return (channel->gathered || FAIL("out of memory")) && output_open(path, &channel->data) &&
           output_rest(channel->data);
}

/* A pipe's reader needs the metadata from the start, and a live stream may leave no room for it. */
static bool describes_early(const sigmf_folder *folder, const member *channel)
{
    return folder->live || channel->piped;
}

/* `share` is its part of all the folder's samples. */
static bool open_member(sigmf_folder *folder, member *channel, double share)
{
    char *data = NULL;
    char *metadata = NULL;
    bool ok = path_of(folder, channel, DATA, &data) &&
              path_of(folder, channel, METADATA, &metadata) &&
              open_data(folder, channel, share, data) &&
              output_open(metadata, &channel->metadata) && output_rest(channel->metadata) &&
              (!describes_early(folder, channel) ||
               folder_metadata_write(&folder->plan, &channel->about, INT64_MAX, channel->metadata));
    free(data);
    free(metadata);
    return ok;
}

static bool commit(output **out)
{
    if (*out && !output_commit(*out))
        return false;
    output_destroy(*out);
    *out = NULL;
    return true;
}

static bool open_members(sigmf_folder *folder)
{
    member *end = folder->members + folder->plan.count;
    double all = 0;
    for (const member *channel = folder->members; channel < end; channel++)
        all += 1 / channel->about.decimation;
    bool ok = start_pipes(folder);
    for (member *channel = folder->members; ok && channel < end; channel++)
        ok = open_member(folder, channel, 1 / channel->about.decimation / all);
    for (member *channel = folder->members; ok && channel < end; channel++)
        ok = !channel->piped || commit(&channel->metadata);
    return ok;
}

bool sigmf_folder_open(const folder_plan *plan, sigmf_folder **folder)
{
    sigmf_folder *made = *folder = malloc(sizeof *made);
    if (!made)
        return FAIL("out of memory");
    *made = (sigmf_folder){
        .plan = *plan,
        .live = plan->source->bytes < 0,
        .sample_bytes = ferry_type_bytes(plan->type),
        .members = calloc((size_t)plan->count, sizeof *made->members),
        .used = calloc((size_t)plan->numbers, sizeof *made->used),
    };
    if (!made->members || !made->used)
        return FAIL("out of memory");
    for (int64_t i = 0; i < plan->count; i++) {
        made->members[i].about = plan->describe(plan->user, i);
        made->used[made->members[i].about.number] = true;
    }
    if (!output_make_folder(plan->path))
        return false;
    warn_of_leftovers(made);
    return open_members(made);
}

/* ---- Writing ---- */

/* After a failure, the file may end in part of a sample, and must not be appended to again. */
static bool append_gathered(const sigmf_folder *folder, member *channel)
{
    size_t bytes = (size_t)(channel->waiting * folder->sample_bytes);
    channel->waiting = 0;
    channel->appended_at = console_seconds();
    return bytes == 0 ||
           (output_write(channel->data, channel->gathered, bytes) && output_rest(channel->data));
}

static bool is_due(const sigmf_folder *folder, const member *channel)
{
    double seconds = fmax(LIVE_APPEND_SECONDS, (double)folder->plan.count / LIVE_APPENDS_A_SECOND);
    return channel->waiting == channel->capacity ||
           (folder->live && console_seconds() - channel->appended_at > seconds);
}

bool sigmf_folder_write(sigmf_folder *folder, int64_t index, const void *samples, int64_t count)
{
    member *channel = &folder->members[index];
    if (channel->piped)
        return pipes_write(folder->pipes, channel->pipe, samples, count) &&
               (pipes_deserted(folder->pipes) < folder->plan.count ||
                FAIL("%s: every reader closed its pipe before the end", folder->plan.path));

    for (int64_t done = 0; done < count;) {
        int64_t part = smaller(count - done, channel->capacity - channel->waiting);
        memcpy(channel->gathered + channel->waiting * folder->sample_bytes,
               (const char *)samples + done * folder->sample_bytes,
               (size_t)(part * folder->sample_bytes));
        done += part;
        channel->waiting += part;
        channel->samples += part;
        folder->written = true;
        if (is_due(folder, channel) && !append_gathered(folder, channel))
            return false;
    }
    return true;
}

/* ---- Ending ---- */

bool sigmf_folder_commit(sigmf_folder *folder)
{
    member *end = folder->members + folder->plan.count;
    bool ok = true;
    for (member *channel = folder->members; ok && channel < end; channel++)
        ok = append_gathered(folder, channel) &&
             (describes_early(folder, channel) ||
              folder_metadata_write(&folder->plan, &channel->about, channel->samples,
                                    channel->metadata));
    for (member *channel = folder->members; ok && channel < end; channel++)
        ok = commit(&channel->data) && commit(&channel->metadata);
    folder->written &= !ok;
    return ok && (!folder->pipes || pipes_finish(folder->pipes));
}

static void keep_what_was_written(sigmf_folder *folder)
{
    char cause[CONSOLE_LINE_BYTES];
    snprintf(cause, sizeof cause, "%s", failure_message());
    bool kept = false;
    for (member *channel = folder->members; channel < folder->members + folder->plan.count;
         channel++) {
        if (!channel->data)
            continue;
        (void)append_gathered(folder, channel);
        kept |= output_cut_short(channel->data, 0, folder->sample_bytes, &channel->samples) &&
                commit(&channel->data) && commit(&channel->metadata);
    }
    failure_record("%s%s", cause, kept ? "; what was written is kept" : "");
}

void sigmf_folder_destroy(sigmf_folder *folder)
{
    if (!folder)
        return;
    if (folder->live && folder->written)
        keep_what_was_written(folder);
    pipes_destroy(folder->pipes);
    for (int64_t i = 0; folder->members && i < folder->plan.count; i++) {
        output_destroy(folder->members[i].data);
        output_destroy(folder->members[i].metadata);
        free(folder->members[i].gathered);
    }
    free(folder->members);
    free(folder->used);
    free(folder);
}
