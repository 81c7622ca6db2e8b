#include "formats/radio/frames.h"

#include "failure.h"
#include "formats/io/npy.h"
#include "formats/io/path.h"
#include "formats/radio/output_type.h"

#include <inttypes.h>

static bool choose_format(const char *path, frames_format *format)
{
    if (has_extension(path, ".npy"))
        *format = FRAMES_NPY;
    else if (output_is_stream(path) || (output_type_of_path(path) && !path_is_folder(path)))
        *format = FRAMES_RAW;
    else if (has_extension(path, "/") || path_is_folder(path))
        *format = FRAMES_SIGMF;
    else
        return FAIL_USAGE("%s: cannot tell what to write; name X.npy, X.cf32, a folder as X/, or -",
                          path);
    return true;
}

bool frames_choose(const char *type_option, frames_target *target)
{
    return choose_format(target->path, &target->format) &&
           output_type_choose(type_option, target->format == FRAMES_RAW ? target->path : NULL,
                              &target->type);
}

ferry_channelizer_order frames_order(frames_format format)
{
    return format == FRAMES_SIGMF ? FERRY_CHANNEL_MAJOR : FERRY_FRAME_MAJOR;
}

/* Written at the start, which also shows that the file allows it, and again with the count. NumPy
 * has no complex integers, and with I and Q as an axis only this order of axes can be streamed. */
static bool write_npy_header(frames_writer *writer)
{
    char header[NPY_HEADER_BYTES];
    ferry_type type = writer->target.type;
    if (type == FERRY_CF32)
        npy_format_header(header, type, 2, (int64_t[]){writer->outputs, writer->frames}, true);
    else
        npy_format_header(header, type == FERRY_CI16 ? FERRY_INT16 : FERRY_INT8, 3,
                          (int64_t[]){writer->frames, writer->outputs, 2}, false);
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

bool frames_open(frames_target target, const channel_plan *plan, const recording_info *source,
                 frames_writer *writer)
{
    *writer = (frames_writer){target, .live = source->bytes < 0, .outputs = plan->outputs};
    if (target.format != FRAMES_SIGMF)
        return output_open(target.path, &writer->file) &&
               (target.format != FRAMES_NPY || write_npy_header(writer));
    folder_plan folder = {
        .path = target.path,
        .type = target.type,
        .source = source,
        .center = plan->center,
        .numbers = plan->channels,
        .count = plan->outputs,
        .describe = describe_output,
        .user = plan,
    };
    return sigmf_folder_open(&folder, &writer->folder);
}

static bool write_folder(frames_writer *writer, const ferry_channelizer_result *result)
{
    int64_t row_bytes = result->output_stride * ferry_type_bytes(writer->target.type);
    for (int64_t i = 0; i < result->outputs; i++) {
        const char *row = (const char *)result->values + i * row_bytes;
        if (!sigmf_folder_write(writer->folder, i, row, result->frames))
            return false;
    }
    return true;
}

static int64_t frame_bytes(const frames_writer *writer)
{
    return writer->outputs * ferry_type_bytes(writer->target.type);
}

bool frames_write(frames_writer *writer, const ferry_channelizer_result *result)
{
    writer->frames += result->frames;
    if (writer->folder)
        return write_folder(writer, result);
    return output_write(writer->file, result->values,
                        (size_t)(result->frames * frame_bytes(writer))) &&
           output_flush(writer->file);
}

bool frames_commit(frames_writer *writer)
{
    if (writer->folder)
        return sigmf_folder_commit(writer->folder);
    return (writer->target.format != FRAMES_NPY || write_npy_header(writer)) &&
           output_commit(writer->file);
}

static void keep_whole_frames(frames_writer *writer)
{
    int64_t header_bytes = writer->target.format == FRAMES_NPY ? NPY_HEADER_BYTES : 0;
    if (output_cut_short(writer->file, header_bytes, frame_bytes(writer), &writer->frames) &&
        writer->frames > 0 && frames_commit(writer))
        failure_record("%s; the first %" PRId64 " frames are kept", failure_message(),
                       writer->frames);
}

void frames_close(frames_writer *writer)
{
    if (writer->live && writer->file)
        keep_whole_frames(writer);
    sigmf_folder_destroy(writer->folder);
    output_destroy(writer->file);
    *writer = (frames_writer){0};
}
