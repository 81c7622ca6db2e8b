/* ferry tune: reads what the input has, tunes it, and hands each channel its part. */
#include "commands/commands.h"
#include "console.h"
#include "formats/io/output.h"
#include "formats/radio/sigmf_folder.h"
#include "formats/radio/tuner_summary.h"
#include "plan/explain.h"
#include "signals.h"
#include "tune/request.h"

#include <inttypes.h>
#include <stdlib.h>

/* Of one call's input and output. A processor does best with what its cache holds, and a card needs
 * several blocks in flight. */
#define HOST_CALL_BYTES (4 << 20)
#define CARD_CALL_BYTES (24 << 20)

typedef struct job {
    const tune_request *ask;
    radio_input in;
    ferry_device *device;
    ferry_tuner *tuner;
    tuner_summary summary;

    ferry_array samples;
    ferry_array outputs;
    int64_t *counts;
    sigmf_folder *folder; /* or... */
    output *file;
} job;

static bool open_source(job *work)
{
    const tune_request *ask = work->ask;
    const radio_input *in = &work->in;
    if (!radio_input_open(&ask->input, &work->in))
        return false;
    if (in->rate == 0)
        return FAIL_USAGE("%s: it does not hold its sample rate; add --rate", in->path);
    if (in->rate < 1 || in->rate > 1e11)
        return FAIL("%s: its rate of %g is not from 1 to 100G; give --rate", in->path, in->rate);
    work->summary = (tuner_summary){
        .input = in->path,
        .tunings = &in->tunings,
        .rate = in->rate,
        .type = ask->output_format,
        .gain = ask->gain,
        .count = ask->list.count,
    };
    return tuner_summary_start(&work->summary);
}

/* ---- The channels ---- */

static double center_or_zero(const job *work)
{
    return isnan(work->in.center) ? 0 : work->in.center;
}

/* The library would give the mirror image of a real input's band, which nobody means by a frequency
 * below it. */
static bool check_channel(const job *work, const ferry_tuner_options *options,
                          const listed_channel *listed, const ferry_tuner_channel *channel)
{
    double top = work->in.rate / 2;
    double bottom = work->in.info->format.real ? 0 : -top;
    bool inside = channel->offset >= bottom && channel->offset <= top;
    if (inside && ferry_tuner_check_channel(options, channel) == FERRY_OK)
        return true;
    if (!listed->from_file)
        failure_blame_usage();
    if (inside)
        return FAIL("%s: %s", listed->origin, ferry_last_error());

    bool has_center = !isnan(work->in.center);
    double center = listed->has_sign ? 0 : center_or_zero(work);
    const char *remedy = listed->has_sign ? ""
                         : has_center     ? "; for an offset from its centre, write + or - first"
                                          : " about a centre that is not known; add --center";
    return FAIL("%s: %.12g Hz is outside the input's band, which is from %.12g to %.12g Hz%s",
                listed->origin, listed->frequency, center + bottom, center + top, remedy);
}

static bool place_channels(const job *work, const ferry_tuner_options *options,
                           ferry_tuner_channel *channels)
{
    for (int64_t i = 0; i < options->channel_count; i++) {
        const listed_channel *listed = &work->ask->list.channels[i];
        double offset = listed->frequency - (listed->has_sign ? 0 : center_or_zero(work));
        channels[i] = (ferry_tuner_channel){offset, listed->bandwidth, listed->rate};
        if (!check_channel(work, options, listed, &channels[i]))
            return false;
        work->summary.channels[i] =
            (tuned_channel){.name = listed->name, .info = FERRY_EMPTY(ferry_tuner_channel_info)};
    }
    return true;
}

static bool create_tuner(job *work)
{
    const tune_request *ask = work->ask;
    int64_t count = ask->list.count;
    ferry_tuner_channel *channels = calloc((size_t)count, sizeof *channels);
    work->counts = calloc((size_t)count, sizeof *work->counts);

    ferry_workload workload = radio_input_workload(&work->in);
    ferry_tuner_options options = FERRY_INIT(
        ferry_tuner_options, .rate = work->in.rate, .channels = channels, .channel_count = count,
        .attenuation = ask->attenuation, .format = sample_format_type(work->in.info->format),
        .output_format = ask->output_format, .gain = ask->gain, .workload = &workload);
    ferry_choice choice = FERRY_EMPTY(ferry_choice);
    bool ok = ((channels && work->counts) || FAIL("out of memory")) &&
              place_channels(work, &options, channels) &&
              options_open_device(&ask->run, &work->device) &&
              succeeded(ferry_tuner_create(work->device, &options, &work->tuner)) &&
              succeeded(ferry_tuner_get_choice(work->tuner, &choice));
    for (int64_t i = 0; ok && i < count; i++)
        ok = succeeded(ferry_tuner_get_channel(work->tuner, i, &work->summary.channels[i].info));
    if (ok)
        explain_choice(&choice);
    work->summary.tuner = work->tuner;
    free(channels);
    return ok;
}

/* ---- Outputs ---- */

static folder_channel describe(const void *user, int64_t index)
{
    const job *work = user;
    const tuned_channel *channel = &work->summary.channels[index];
    double rate = (double)channel->info.channel.rate;
    double frequency = center_or_zero(work) + channel->info.channel.offset;
    return (folder_channel){index, channel->name, work->in.rate / rate, rate, frequency};
}

static bool open_outputs(job *work)
{
    const tune_request *ask = work->ask;
    if (!ask->to_folder)
        return output_open(ask->output, &work->file);
    folder_plan plan = {
        .path = ask->output,
        .type = ask->output_format,
        .source = work->in.info,
        .center = work->in.center,
        .numbers = ask->list.count,
        .count = ask->list.count,
        .describe = describe,
        .user = work,
    };
    return sigmf_folder_open(&plan, &work->folder);
}

static bool write_file(job *work, const void *samples, int64_t count)
{
    size_t bytes = (size_t)(count * ferry_type_bytes(work->outputs.type));
    return output_write(work->file, samples, bytes) && output_flush(work->file);
}

/* After a failure, since a live stream cannot be repeated. A folder does this for itself. */
static void keep_live_file(const job *work)
{
    int64_t samples;
    if (work->file && work->in.info->bytes < 0 &&
        output_cut_short(work->file, 0, ferry_type_bytes(work->ask->output_format), &samples) &&
        samples > 0 && output_commit(work->file))
        failure_record("%s; what was written is kept", failure_message());
}

static bool write_outputs(job *work)
{
    const char *next = work->outputs.data;
    for (int64_t i = 0; i < work->summary.count; i++) {
        int64_t count = work->counts[i];
        if (!(work->folder ? sigmf_folder_write(work->folder, i, next, count)
                           : write_file(work, next, count)))
            return false;
        tuner_summary_add(&work->summary, i, next, count);
        next += count * ferry_type_bytes(work->outputs.type);
    }
    return true;
}

/* ---- The stream ---- */

/* Makes `array` hold at least `count`. */
static bool reserve(ferry_array *array, ferry_type type, int64_t count)
{
    if (array->data && array->shape[0] >= count)
        return true;
    free(array->data);
    *array =
        (ferry_array){.data = reallocarray(NULL, (size_t)count + 1, (size_t)ferry_type_bytes(type)),
                      .type = type,
                      .rank = 1,
                      .shape = {count}};
    return array->data || FAIL("out of memory");
}

/* `count` may be FERRY_TUNER_FLUSH. */
static bool tune(job *work, int64_t count)
{
    ferry_array samples = work->samples;
    samples.shape[0] = count;
    return reserve(&work->outputs, work->ask->output_format,
                   ferry_tuner_count(work->tuner, count, work->counts)) &&
           succeeded(count == FERRY_TUNER_FLUSH
                         ? ferry_tuner_flush(work->tuner, &work->outputs)
                         : ferry_tuner_process(work->tuner, &samples, &work->outputs, NULL)) &&
           write_outputs(work);
}

static int64_t call_samples(const job *work, ferry_type type)
{
    ferry_device_info device = FERRY_EMPTY(ferry_device_info);
    ferry_device_get_info(ferry_tuner_device(work->tuner), &device);
    double bytes = (double)ferry_type_bytes(type);
    for (int64_t i = 0; i < work->summary.count; i++)
        bytes += (double)(ferry_type_bytes(work->ask->output_format) *
                          work->summary.channels[i].info.channel.rate) /
                 work->in.rate;
    return (int64_t)ceil((device.is_gpu ? CARD_CALL_BYTES : HOST_CALL_BYTES) / bytes);
}

static bool stream(job *work)
{
    ferry_type type = sample_format_type(work->in.info->format);
    if (!reserve(&work->samples, type, call_samples(work, type)))
        return false;
    for (;;) {
        int64_t count;
        if (!recording_read(work->in.source, work->samples.data, work->samples.shape[0], &count))
            return false;
        if (count == 0)
            break;
        if (!tune(work, count))
            return false;
        work->summary.samples += count;
        console_progress("samples", work->summary.samples, work->in.expected_samples);
    }
    console_clear();
    if (signals_stop_requested() && work->summary.samples == 0)
        return FAIL("interrupted before the first sample, so nothing is written");
    return !work->ask->flush || tune(work, FERRY_TUNER_FLUSH);
}

/* ---- The end ---- */

static void warn_of_surprises(const job *work)
{
    const tuner_summary *summary = &work->summary;
    double seconds = (double)summary->samples / work->in.rate;
    int64_t slowest = 0;
    for (int64_t i = 0; i < summary->count; i++)
        if (summary->channels[i].info.delay > summary->channels[slowest].info.delay)
            slowest = i;

    if (seconds < 2 * summary->channels[slowest].info.delay)
        console_warn("%s: its %" PRId64 " samples are shorter than the filter of channel %" PRId64
                     ", whose level may read low%s",
                     summary->input, summary->samples, slowest,
                     work->ask->flush ? "" : "; --flush writes what the filter still holds");
    if (!tuner_summary_is_finite(summary))
        console_warn("%s: some samples are huge or not numbers; is the format right?",
                     summary->input);
    if (summary->clipped > 0)
        console_warn("%" PRId64 " samples clipped; lower --gain", summary->clipped);
    if (work->in.tunings.count > 1)
        console_warn("%s: the radio is retuned partway, and each channel moves with it",
                     summary->input);
}

/* When the samples take standard output, the summary becomes a message. */
static bool print_summary(const job *work)
{
    const invocation *run = &work->ask->run;
    FILE *stream = output_is_standard(work->ask->output) ? stderr : stdout;
    warn_of_surprises(work);
    if (run->json)
        return tuner_summary_write_json(stream, &work->summary);
    if (stream == stdout || !run->quiet)
        tuner_summary_write_csv(stream, &work->summary);
    return true;
}

static bool summarise(job *work)
{
    if (!succeeded(ferry_tuner_get_clipped(work->tuner, false, &work->summary.clipped)))
        return false;
    signals_resume(); /* the outputs are safe, and the summary's reader may have stalled */
    bool ok = print_summary(work) && output_flush_standard();
    signals_defer();
    return ok;
}

bool command_tune(int argc, char **argv)
{
    tune_request ask;
    bool ok = tune_request_parse(argc, argv, &ask);
    job work = {.ask = &ask};
    ok = ok && open_source(&work) && create_tuner(&work) && open_outputs(&work) && stream(&work) &&
         (work.folder ? sigmf_folder_commit(work.folder) : output_commit(work.file)) &&
         summarise(&work) && radio_input_check_complete(&work.in, work.summary.samples);
    if (!ok)
        keep_live_file(&work);
    sigmf_folder_destroy(work.folder);
    output_destroy(work.file);
    ferry_tuner_destroy(work.tuner);
    ferry_device_destroy(work.device);
    radio_input_close(&work.in);
    channel_list_free(&ask.list);
    tuner_summary_free(&work.summary);
    free(work.counts);
    free(work.samples.data);
    free(work.outputs.data);
    return ok;
}
