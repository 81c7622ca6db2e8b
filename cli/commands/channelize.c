/* ferry channelize: one thread reads the recording straight into the channelizer's slots, while
 * the main thread writes the frames out of them. */
#include "commands/commands.h"
#include "console.h"
#include "formats/io/path.h"
#include "formats/radio/channel_summary.h"
#include "formats/radio/frames.h"
#include "formats/table/taps.h"
#include "options.h"
#include "plan/explain.h"
#include "plot/waterfall.h"
#include "signals.h"
#include "units.h"

#include <inttypes.h>
#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

typedef struct request {
    invocation run;
    const char *input;
    const char *output;
    const char *taps;
    const char *select;
    const char *plot;
    sample_format format;
    frames_format output_format;
    int64_t channels;
    int64_t decimation;
    double attenuation;
    double rate;   /* NaN if not given */
    double center; /* likewise */
} request;

typedef struct job {
    channel_plan plan;
    recording *source;
    ferry_device *device;
    ferry_channelizer *channelizer;
    frames_writer writer;
    waterfall *plot;
    output *plot_file;
    int64_t samples;
    int64_t expected_samples;              /* 0 for an endless stream */
    char read_failure[CONSOLE_LINE_BYTES]; /* from the reading thread; empty if it had none */
} job;

static bool check_request(request *ask, const char *format, bool attenuation_given)
{
    if (!ask->channels)
        return FAIL_USAGE("--channels is missing: say how many channels to make");
    if (!ask->output)
        return FAIL_USAGE("-o is missing: name X.npy, X.cf32, a folder as X/, or -");
    if (ask->decimation > ask->channels)
        return FAIL_USAGE("--decimation takes 1 to the number of channels, %" PRId64,
                          ask->channels);
    if (format && !sample_format_find(format, &ask->format))
        return FAIL_USAGE("--format takes cf32, ci16, ci8 or cu8, not '%s'", format);
    if (ask->rate < 1 / MOST_HERTZ || ask->rate > MOST_HERTZ)
        return FAIL_USAGE("--rate must be above 0 and at most 1000G");
    if (fabs(ask->center) > MOST_HERTZ)
        return FAIL_USAGE("--center must be from -1000G to 1000G");
    if (attenuation_given && ask->taps)
        return FAIL_USAGE("--attenuation designs taps, so it cannot go with --taps");
    if (attenuation_given && (ask->attenuation < 10 || ask->attenuation > 140))
        return FAIL_USAGE("--attenuation takes 10 to 140 dB");
    if (ask->taps && strcmp(ask->taps, "-") == 0 && strcmp(ask->input, "-") == 0)
        return FAIL_USAGE("the samples and the taps cannot both come from standard input");
    if (ask->plot && output_is_standard(ask->plot))
        return FAIL_USAGE("--plot takes the name of a PNG file");
    return frames_choose_format(ask->output, &ask->output_format);
}

static bool parse_request(int argc, char **argv, request *ask)
{
    const char *format = NULL;
    bool attenuation_given = false;
    *ask = (request){.rate = NAN, .center = NAN};
    const option options[] = {
        {"channels", "M", "how many channels, from 1 to 65536", .integer = &ask->channels,
         .least = 1, .most = FERRY_MAX_CHANNELS},
        {"output", "OUT",
         "X.npy: complex64 [channels, frames]\n"
         "X/: a SigMF recording for each channel\n"
         "X.cf32 or -: interleaved cf32 frames",
         'o', .text = &ask->output},
        {"decimation", "D", "samples for each frame, from 1 to M (default: M)",
         .integer = &ask->decimation, .least = 1, .most = FERRY_MAX_CHANNELS},
        {"taps", "FILE", "the low-pass filter, as text or .npy (default: designed)",
         .text = &ask->taps},
        {"attenuation", "DB", "of the designed filter's stop band (default: 100)",
         .number = &ask->attenuation, .given = &attenuation_given},
        {"format", "NAME", "of raw samples: cf32, ci16, ci8 or cu8 (default: the extension)",
         .text = &format},
        {"rate", "HZ", "the input's sample rate, such as 2.4M", .frequency = &ask->rate},
        {"center", "HZ", "the input's centre frequency, such as 433.92M",
         .frequency = &ask->center},
        {"select", "LIST", "only these channels, in this order, such as 0,4,8-11",
         .text = &ask->select},
        {"plot", "OUT.png", "draw a waterfall of channel power", .text = &ask->plot},
        {0},
    };
    const command_syntax syntax = {
        .usage = "channelize INPUT --channels M -o OUT [OPTION...]",
        .about = "Splits a recording into evenly spaced channels, and prints each one's frequency\n"
                 "and power. INPUT is raw IQ, SigMF, WAV or - for standard input. Ctrl-C ends the\n"
                 "input and leaves complete files.",
        .options = options,
        .least_operands = 1,
        .most_operands = 1,
    };
    if (!options_parse(&syntax, argc, argv, &ask->run))
        return false;
    ask->input = ask->run.operands[0];
    return check_request(ask, format, attenuation_given);
}

static bool open_source(const request *ask, job *work)
{
    channel_plan *plan = &work->plan;
    plan->channels = ask->channels;
    plan->decimation = ask->decimation ? ask->decimation : ask->channels;
    if (!channels_select(ask->select, plan) ||
        !recording_open(ask->input, ask->format, &work->source))
        return false;
    signals_defer();

    const recording_info *info = recording_get_info(work->source);
    work->expected_samples = info->bytes < 0 ? 0 : info->bytes / sample_bytes(info->format);
    plan->rate = isnan(ask->rate) ? info->rate : ask->rate;
    plan->center = isnan(ask->center) ? info->center : ask->center;
    if (plan->rate == 0 && !isnan(ask->center))
        return FAIL_USAGE("--center needs the sample rate, which %s does not hold; add --rate",
                          ask->input);
    return true;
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

static bool create_channelizer(const request *ask, job *work)
{
    const channel_plan *plan = &work->plan;
    float *taps = NULL;
    /* A stream of no known length may be live. */
    ferry_workload workload = FERRY_INIT(ferry_workload, .samples = work->expected_samples,
                                         .rate = work->expected_samples ? 0 : plan->rate);
    ferry_choice choice = FERRY_EMPTY(ferry_choice);
    ferry_channelizer_options options = FERRY_INIT(
        ferry_channelizer_options, .channels = plan->channels, .decimation = plan->decimation,
        .attenuation = ask->attenuation, .select = ask->select ? plan->select : NULL,
        .select_count = ask->select ? plan->outputs : 0, .slot_samples = choose_slot_samples(plan),
        .format = sample_format_type(recording_get_info(work->source)->format),
        .order = frames_order(ask->output_format), .measure_power = true, .workload = &workload);

    bool ok = !ask->taps || taps_read(ask->taps, &taps, &options.tap_count);
    options.taps = taps;
    ok = ok && options_open_device(&ask->run, &work->device) &&
         succeeded(ferry_channelizer_create(work->device, &options, &work->channelizer)) &&
         succeeded(ferry_channelizer_get_choice(work->channelizer, &choice));
    if (ok)
        explain_choice(&choice);
    free(taps);
    return ok;
}

static bool open_outputs(const request *ask, job *work)
{
    return frames_open(ask->output, ask->output_format, &work->plan,
                       recording_get_info(work->source), &work->writer) &&
           (!ask->plot || (output_open(ask->plot, &work->plot_file) &&
                           waterfall_create(&work->plan, &work->plot)));
}

static bool feed_slots(job *work)
{
    ferry_type type = sample_format_type(recording_get_info(work->source)->format);
    for (;;) {
        ferry_slot slot;
        int64_t count;
        if (!succeeded(ferry_channelizer_acquire(work->channelizer, FERRY_FOREVER, &slot)) ||
            !recording_read(work->source, slot.data, slot.bytes / ferry_type_bytes(type), &count))
            return false;
        if (count == 0)
            return succeeded(ferry_channelizer_finish(work->channelizer));
        if (!succeeded(ferry_channelizer_submit(work->channelizer, count, 0)))
            return false;
    }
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

static bool drain_slots(job *work)
{
    for (;;) {
        ferry_channelizer_result result = FERRY_EMPTY(ferry_channelizer_result);
        ferry_status status = ferry_channelizer_receive(work->channelizer, FERRY_FOREVER, &result);
        if (status == FERRY_END)
            return true;
        if (!succeeded(status) || !frames_write(&work->writer, &result))
            return false;
        if (work->plot)
            waterfall_add(work->plot, &result);
        work->samples += result.samples;
        console_progress("samples", work->samples, work->expected_samples);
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

static bool commit_outputs(const request *ask, job *work)
{
    const char *title = strcmp(ask->input, "-") == 0 ? "Standard input" : path_base(ask->input);
    if (work->plot &&
        !(waterfall_write(work->plot, title, work->plot_file) && output_rest(work->plot_file)))
        return false;
    return frames_commit(&work->writer) && (!work->plot || output_commit(work->plot_file));
}

static void warn_of_surprises(const request *ask, const job *work, const double *power)
{
    if (work->writer.frames == 0)
        console_warn("%s: its %" PRId64 " samples make no frame, which takes %" PRId64, ask->input,
                     work->samples, work->plan.decimation);
    if (!isfinite(power[work->plan.select[0]]))
        console_warn("%s: some samples are huge or not numbers; is the format right?", ask->input);
    if (ask->output_format == FRAMES_SIGMF && work->plan.rate == 0)
        console_warn("the recordings have no sample rate or frequency; give --rate to add them");
}

/* When the frames take standard output, the summary becomes a message. */
static bool summarise(const request *ask, const job *work)
{
    double *power = malloc((size_t)work->plan.channels * sizeof *power);
    if (!power)
        return FAIL("out of memory");
    bool ok = succeeded(ferry_channelizer_get_power(work->channelizer, false, power, NULL));
    FILE *stream = output_is_standard(ask->output) ? stderr : stdout;
    channel_summary summary = {ask->input,    &work->plan,         work->channelizer,
                               work->samples, work->writer.frames, power};
    if (ok)
        warn_of_surprises(ask, work, power);
    if (ok && ask->run.json)
        channel_summary_write_json(stream, &summary);
    else if (ok && (stream == stdout || !ask->run.quiet))
        channel_summary_write_csv(stream, &summary);
    free(power);
    return ok;
}

/* Ctrl-C is how an endless stream ends, but a script must not take part of a file for the whole. */
static bool check_complete(const request *ask, const job *work)
{
    return !signals_stop_requested() || work->samples >= work->expected_samples ||
           FAIL("%s: interrupted; the output holds the first %" PRId64 " of %" PRId64 " samples",
                ask->input, work->samples, work->expected_samples);
}

bool command_channelize(int argc, char **argv)
{
    request ask;
    job work = {0};
    bool ok = parse_request(argc, argv, &ask) && open_source(&ask, &work) &&
              create_channelizer(&ask, &work) && open_outputs(&ask, &work) && stream(&work) &&
              commit_outputs(&ask, &work) && summarise(&ask, &work) && check_complete(&ask, &work);
    output_destroy(work.plot_file);
    waterfall_destroy(work.plot);
    frames_close(&work.writer);
    ferry_channelizer_destroy(work.channelizer);
    ferry_device_destroy(work.device);
    recording_close(work.source);
    free(work.plan.select);
    return ok;
}
