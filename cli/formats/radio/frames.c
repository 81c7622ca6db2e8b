#include "formats/radio/frames.h"

#include "failure.h"
#include "formats/io/npy.h"
#include "formats/io/path.h"

#include <string.h>
#include <sys/stat.h>

bool frames_choose_format(const char *path, frames_format *format)
{
    struct stat status;
    bool exists = stat(path, &status) == 0;
    bool is_stream = output_is_standard(path) ||
                     (exists && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode));
    if (has_extension(path, ".npy"))
        *format = FRAMES_NPY;
    else if (is_stream || has_extension(path, ".cf32") || has_extension(path, ".fc32") ||
             has_extension(path, ".cfile"))
        *format = FRAMES_RAW;
    else if (path[strlen(path) - 1] == '/' || (exists && S_ISDIR(status.st_mode)))
        *format = FRAMES_SIGMF;
    else
        return FAIL_USAGE("%s: cannot tell what to write; name X.npy, X.cf32, a folder as X/, or -",
                          path);
    return true;
}

ferry_channelizer_order frames_order(frames_format format)
{
    return format == FRAMES_SIGMF ? FERRY_CHANNEL_MAJOR : FERRY_FRAME_MAJOR;
}

/* Written at the start, which also shows that the file allows it, and again with the count. */
static bool write_npy_header(frames_writer *writer)
{
    char header[NPY_HEADER_BYTES];
    npy_format_header(header, FERRY_CF32, 2, (int64_t[]){writer->outputs, writer->frames}, true);
    return output_rewrite(writer->file, 0, header, sizeof header);
}

static folder_channel describe_output(const void *user, int64_t index)
{
    const channel_plan *plan = user;
    return (folder_channel){.number = plan->select[index],
                            .decimation = (double)plan->decimation,
                            .rate = plan->rate / (double)plan->decimation,
                            .frequency = channel_frequency(plan, plan->select[index])};
}

bool frames_open(const char *path, frames_format format, const channel_plan *plan,
                 const recording_info *source, frames_writer *writer)
{
    *writer = (frames_writer){.format = format, .outputs = plan->outputs};
    folder_plan folder = {path,           FERRY_CF32,    source,          plan->center,
                          plan->channels, plan->outputs, describe_output, plan};
    if (format == FRAMES_SIGMF)
        return sigmf_folder_open(&folder, &writer->folder);
    return output_open(path, &writer->file) && (format != FRAMES_NPY || write_npy_header(writer));
}

bool frames_write(frames_writer *writer, const ferry_channelizer_result *result)
{
    writer->frames += result->frames;
    if (writer->format == FRAMES_SIGMF) {
        for (int64_t i = 0; i < result->outputs; i++)
            if (!sigmf_folder_write(writer->folder, i, result->data + 2 * i * result->output_stride,
                                    result->frames))
                return false;
        return true;
    }
    size_t bytes = (size_t)(result->frames * result->outputs) * 2 * sizeof(float);
    return output_write(writer->file, result->data, bytes) && output_flush(writer->file);
}

bool frames_commit(frames_writer *writer)
{
    if (writer->format == FRAMES_SIGMF)
        return sigmf_folder_commit(writer->folder);
    return (writer->format != FRAMES_NPY || write_npy_header(writer)) &&
           output_commit(writer->file);
}

void frames_close(frames_writer *writer)
{
    sigmf_folder_destroy(writer->folder);
    output_destroy(writer->file);
    *writer = (frames_writer){0};
}
