/* ferry channelize: one thread reads the recording straight into the channelizer's slots, while
 * the main thread writes the frames out of them. */
#include "channelize/request.h"
#include "commands/commands.h"
#include "console.h"
#include "formats/io/path.h"
#include "formats/io/stall.h"
#include "formats/radio/channel_summary.h"
#include "formats/table/taps.h"
#include "plan/explain.h"
#include "plot/waterfall.h"
#include "signals.h"
#include "smaller.h"

#include <inttypes.h>
#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* What a slot's tag tells the main thread. */
enum {
    TAG_NONE,
    TAG_ZEROS,  /* they are no part of the recording */
    TAG_TUNING, /* plus its index: the frames up to here are to be measured as that one's */
};

typedef struct job {
    const channelize_request *ask;
    channel_plan plan;
    radio_input in;
    ferry_device *device;
    ferry_channelizer *channelizer;
    frames_writer writer;
    waterfall *plot;
    output *plot_file;
    channel_summary summary;
    float *taps; /* NULL if they are designed */
    int64_t tap_count;
    char read_failure[CONSOLE_LINE_BYTES]; /* from the reading thread; empty if it had none */
} job;

/* Before the recording is open, a signal still ends the wait for a pipe of taps. */
static bool read_taps(job *work)
{
    return !work->ask->taps || taps_read(work->ask->taps, &work->taps, &work->tap_count);
}

static bool open_source(job *work)
{
    const channelize_request *ask = work->ask;
    channel_plan *plan = &work->plan;
    if (!radio_input_open(&ask->input, &work->in))
        return false;
    if (work->in.rate == 0 && !isnan(ask->input.center))
        return FAIL_USAGE("--center needs the sample rate, which %s does not hold; add --rate",
                          ask->input.path);
    *plan = (channel_plan){
        .channels = ask->channels,
        .decimation = ask->decimation,
        .rate = work->in.rate,
        .center = work->in.center,
        .offset = ask->offset,
        .real = work->in.info->format.real,
    };
    work->summary =
        (channel_summary){.input = work->in.path, .plan = plan, .tunings = &work->in.tunings};
    return channels_select(ask->select, plan) && channel_summary_start(&work->summary);
}

/* Neither side of a slot passes 2 MB, however much is selected or oversampled, so that the ring
 * stays in the cache; but a slot holds enough frames to fill the widest vector. */
static int64_t choose_slot_samples(const channel_plan *plan)
{
    const int64_t most_values = 1 << 18;
    const int64_t least_frames = 16;
    int64_t frames =
        most_values / (plan->outputs > plan->decimation ? plan->outputs : plan->decimation);
    return plan->decimation * (frames > least_frames ? frames : least_frames);
}

static bool create_channelizer(job *work)
{
    const channelize_request *ask = work->ask;
    const channel_plan *plan = &work->plan;
    ferry_workload workload = radio_input_workload(&work->in);
    ferry_choice choice = FERRY_EMPTY(ferry_choice);
    ferry_channelizer_info info = FERRY_EMPTY(ferry_channelizer_info);
    ferry_channelizer_options options = FERRY_INIT(
        ferry_channelizer_options, .channels = plan->channels, .decimation = plan->decimation,
        .attenuation = ask->attenuation, .select = ask->select ? plan->select : NULL,
        .select_count = ask->select ? plan->outputs : 0, .slot_samples = choose_slot_samples(plan),
        .format = sample_format_type(work->in.info->format),
        .order = frames_order(ask->output.format), .measure_power = true, .workload = &workload,
        .gain = ask->gain, .output_format = ask->output.type, .keep_edges = ask->keep_edges,
        .offset = ask->offset, .taps = work->taps, .tap_count = work->tap_count);

    bool ok = options_open_device(&ask->run, &work->device) &&
              succeeded(ferry_channelizer_create(work->device, &options, &work->channelizer)) &&
              succeeded(ferry_channelizer_get_choice(work->channelizer, &choice)) &&
              succeeded(ferry_channelizer_get_info(work->channelizer, &info));
    if (ok)
        explain_choice(&choice);
    work->summary.channelizer = work->channelizer;
    work->tap_count = info.tap_count;
    return ok;
}

static bool open_outputs(job *work)
{
    const channelize_request *ask = work->ask;
    return frames_open(ask->output, &work->plan, work->in.info, &work->writer) &&
           (!ask->plot || (output_open(ask->plot, &work->plot_file) &&
                           waterfall_create(&work->plan, &work->plot)));
}

/* ---- The reading thread ---- */

/* Submits a tuning's samples from *position up to `end`, or as many as there are. */
static bool feed_until(job *work, int64_t end, int64_t tuning, int64_t *position, bool *ended)
{
    ferry_type type = sample_format_type(work->in.info->format);
    while (*position < end && !*ended) {
        ferry_slot slot;
        if (!succeeded(ferry_channelizer_acquire(work->channelizer, FERRY_FOREVER, &slot)))
            return false;
        int64_t room = smaller(slot.bytes / ferry_type_bytes(type), end - *position);
        int64_t count;
        if (!recording_read(work->in.source, slot.data, room, &count))
            return false;
        *position += count;
        *ended = count == 0;
        uint64_t tag = *position == end || *ended ? (uint64_t)tuning + TAG_TUNING : TAG_NONE;
        if (!succeeded(ferry_channelizer_submit(work->channelizer, count, tag)))
            return false;
    }
    return true;
}

static bool feed_zeros(job *work)
{
    for (;;) {
        ferry_channelizer_info info = FERRY_EMPTY(ferry_channelizer_info);
        ferry_slot slot;
        if (!succeeded(ferry_channelizer_get_info(work->channelizer, &info)))
            return false;
        if (info.tail == 0)
            return true;
        if (!succeeded(ferry_channelizer_acquire(work->channelizer, FERRY_FOREVER, &slot)) ||
            !succeeded(ferry_channelizer_submit_zeros(
                work->channelizer, smaller(info.tail, info.slot_samples), TAG_ZEROS)))
            return false;
    }
}

/* After a retune the filter still holds the old band for a while. Those frames are measured apart,
 * and stand for the tuning only if it has no others. */
static bool feed_slots(job *work)
{
    const tunings *list = &work->in.tunings;
    int64_t position = 0;
    bool ended = false;
    for (int64_t i = 0; i < list->count && !ended; i++) {
        int64_t end = i + 1 < list->count ? list->each[i + 1].start : INT64_MAX;
        int64_t settled = i > 0 ? smaller(position + work->tap_count - 1, end) : 0;
        if (!feed_until(work, settled, i, &position, &ended) ||
            !feed_until(work, end, i, &position, &ended))
            return false;
    }
    return (!work->ask->flush || feed_zeros(work)) &&
           succeeded(ferry_channelizer_finish(work->channelizer));
}

static void *run_reader(void *user)
{
    job *work = user;
    if (!feed_slots(work)) {
        snprintf(work->read_failure, sizeof work->read_failure, "%s", failure_message());
        ferry_channelizer_finish(work->channelizer);
    }
    return NULL;
}

/* ---- The main thread ---- */

static bool drain_slots(job *work)
{
    const channelize_request *ask = work->ask;
    for (;;) {
        ferry_channelizer_result result = FERRY_EMPTY(ferry_channelizer_result);
        ferry_status status = ferry_channelizer_receive(work->channelizer, FERRY_FOREVER, &result);
        if (status == FERRY_END)
            return true;
        if (!succeeded(status) || !frames_write(&work->writer, &result))
            return false;
        if (work->plot)
            waterfall_add(work->plot, &result, ask->output.type, ask->gain);
        work->summary.samples += result.tag == TAG_ZEROS ? 0 : result.samples;
        if (result.tag >= TAG_TUNING &&
            !channel_summary_measure(&work->summary, (int64_t)result.tag - TAG_TUNING))
            return false;
        console_progress("samples", work->summary.samples, work->in.expected_samples);
        if (!succeeded(ferry_channelizer_release(work->channelizer)))
            return false;
    }
}

static bool stream(job *work)
{
    pthread_t reader;
    int error = pthread_create(&reader, NULL, run_reader, work);
    if (error)
        return FAIL("cannot start a thread: %s", strerror(error));
    bool ok = drain_slots(work);
    if (!ok) {
        signals_request_stop();
        ferry_channelizer_cancel(work->channelizer);
    }
    pthread_join(reader, NULL);
    console_clear();
    if (ok && work->read_failure[0])
        return FAIL("%s", work->read_failure);
    if (ok && signals_stop_requested() && work->writer.frames == 0)
        return FAIL("interrupted before the first frame, so nothing is written");
    return ok;
}

static bool write_plot(job *work)
{
    const char *path = work->in.path;
    const char *title = strcmp(path, "-") == 0 ? "Standard input" : path_base(path);
    waiter self;
    stall_begin(&self);
    return stall_end(&self, waterfall_write(work->plot, title, work->plot_file)) &&
           output_rest(work->plot_file);
}

static bool commit_outputs(job *work)
{
    return (!work->plot || write_plot(work)) && frames_commit(&work->writer) &&
           (!work->plot || output_commit(work->plot_file));
}

static void warn_of_surprises(const job *work)
{
    const channelize_request *ask = work->ask;
    const channel_summary *summary = &work->summary;
    if (summary->frames == 0)
        console_warn("%s: its %" PRId64 " samples make no frame, which takes %" PRId64,
                     summary->input, summary->samples, work->plan.decimation);
    else if (summary->samples < work->tap_count)
        console_warn("%s: its %" PRId64 " samples are fewer than the filter's %" PRId64
                     " taps, so the power reads low; use fewer channels or less --attenuation%s",
                     summary->input, summary->samples, work->tap_count,
                     ask->flush ? "" : ", or --flush for the frames that are still in the filter");
    if (!channel_summary_is_finite(summary))
        console_warn("%s: some samples are huge or not numbers; is the format right?",
                     summary->input);
    if (summary->clipped > 0)
        console_warn("%" PRId64 " of %" PRId64 " output samples clipped; lower --gain",
                     summary->clipped, summary->frames * work->plan.outputs);
    if (ask->output.format == FRAMES_SIGMF && work->plan.rate == 0)
        console_warn("the recordings have no sample rate or frequency; give --rate to add them");
}

/* When the frames take standard output, the summary becomes a message. */
static bool print_summary(const job *work)
{
    const invocation *run = &work->ask->run;
    FILE *stream = output_is_standard(work->ask->output.path) ? stderr : stdout;
    warn_of_surprises(work);
    if (run->json)
        return channel_summary_write_json(stream, &work->summary);
    if (stream == stdout || !run->quiet)
        channel_summary_write_csv(stream, &work->summary);
    return true;
}

static bool summarise(job *work)
{
    work->summary.frames = work->writer.frames;
    if (!succeeded(ferry_channelizer_get_clipped(work->channelizer, false, &work->summary.clipped)))
        return false;
    signals_resume(); /* the outputs are safe, and the summary's reader may have stalled */
    bool ok = print_summary(work) && output_flush_standard();
    signals_defer();
    return ok;
}

bool command_channelize(int argc, char **argv)
{
    channelize_request ask;
    job work = {.ask = &ask};
    bool ok = channelize_request_parse(argc, argv, &ask) && read_taps(&work) &&
              open_source(&work) && create_channelizer(&work) && open_outputs(&work) &&
              stream(&work) && commit_outputs(&work) && summarise(&work) &&
              radio_input_check_complete(&work.in, work.summary.samples);
    output_destroy(work.plot_file);
    waterfall_destroy(work.plot);
    frames_close(&work.writer);
    ferry_channelizer_destroy(work.channelizer);
    ferry_device_destroy(work.device);
    radio_input_close(&work.in);
    free(work.summary.power);
    free(work.plan.select);
    free(work.taps);
    return ok;
}
