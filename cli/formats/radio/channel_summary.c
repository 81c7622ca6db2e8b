#include "formats/radio/channel_summary.h"

#include "failure.h"
#include "formats/io/json.h"

#include <inttypes.h>
#include <stdlib.h>

/* ---- Measuring ---- */

bool channel_summary_start(channel_summary *summary, const recording_info *source)
{
    size_t count = recording_capture_count(source);
    summary->captures = calloc(count + 1, sizeof *summary->captures);
    if (!summary->captures)
        return FAIL("out of memory");

    /* The plan's centre stands for the first capture's, and retunes keep their distance from it. */
    double center = summary->plan->center;
    double shift = isnan(center - source->center) ? 0 : center - source->center;
    summary_capture *latest = summary->captures;
    *latest = (summary_capture){.center = center};
    for (size_t i = 1; i < count; i++) {
        recording_capture next = recording_capture_at(source, i);
        if (isnan(next.center) || next.center + shift == latest->center)
            continue;
        latest += next.start > latest->start;
        *latest = (summary_capture){.start = next.start, .center = next.center + shift};
    }
    summary->capture_count = latest - summary->captures + 1;
    return true;
}

void channel_summary_free(channel_summary *summary)
{
    for (int64_t i = 0; i < summary->capture_count; i++)
        free(summary->captures[i].power);
    free(summary->captures);
}

static bool keep_power(const channel_plan *plan, const double *power, summary_capture *capture)
{
    if (!capture->power)
        capture->power = calloc((size_t)plan->outputs, sizeof *power);
    if (!capture->power)
        return FAIL("out of memory");
    for (int64_t i = 0; i < plan->outputs; i++)
        capture->power[i] = power[plan->select[i]];
    return true;
}

bool channel_summary_measure(channel_summary *summary, int64_t capture)
{
    double *power = malloc((size_t)summary->plan->channels * sizeof *power);
    if (!power)
        return FAIL("out of memory");
    int64_t frames;
    bool ok = succeeded(ferry_channelizer_get_power(summary->channelizer, true, power, &frames)) &&
              (frames == 0 || keep_power(summary->plan, power, &summary->captures[capture]));
    free(power);
    return ok;
}

/* ---- Writing ---- */

/* Those that the input reached. */
static int64_t captures_read(const channel_summary *summary)
{
    int64_t count = 1;
    while (count < summary->capture_count && summary->captures[count].start < summary->samples)
        count++;
    return count;
}

static double frequency_in(const channel_summary *summary, const summary_capture *capture,
                           int64_t output)
{
    channel_plan tuned = *summary->plan;
    tuned.center = capture->center;
    return channel_frequency(&tuned, tuned.select[output]);
}

static double decibels(const summary_capture *capture, int64_t output)
{
    double level = capture->power ? 10 * log10(capture->power[output]) : -INFINITY;
    return isnan(level) ? NAN : level; /* never "-nan" */
}

void channel_summary_write_csv(FILE *stream, const channel_summary *summary)
{
    const channel_plan *plan = summary->plan;
    bool retunes = summary->capture_count > 1;
    fprintf(stream, "channel,%s,power_db%s\n", plan->rate > 0 ? "frequency_hz" : "frequency",
            retunes ? ",capture,sample_start" : "");
    for (int64_t index = 0, count = captures_read(summary); index < count; index++) {
        const summary_capture *capture = &summary->captures[index];
        for (int64_t i = 0; i < plan->outputs; i++) {
            fprintf(stream, "%" PRId64 ",%.15g,%.2f", plan->select[i],
                    frequency_in(summary, capture, i), decibels(capture, i));
            if (retunes)
                fprintf(stream, ",%" PRId64 ",%" PRId64, index, capture->start);
            fputc('\n', stream);
        }
    }
}

/* Like json_with_item, for an object. */
static json_t *with_member(json_t *object, const char *name, json_t *value)
{
    if (json_object_set_new(object, name, value) == 0)
        return object;
    json_decref(object);
    return NULL;
}

static json_t *with_outputs(json_t *object, const channel_summary *summary,
                            const summary_capture *capture)
{
    json_t *outputs = json_array();
    for (int64_t i = 0; i < summary->plan->outputs; i++) {
        const json_member figures[] = {
            {"channel", (double)summary->plan->select[i]},
            {"frequency", frequency_in(summary, capture, i)},
            {"power_db", decibels(capture, i)},
            {0},
        };
        outputs = json_with_item(outputs, json_with_figures(json_object(), figures));
    }
    return with_member(object, "outputs", outputs);
}

static json_t *with_captures(json_t *object, const channel_summary *summary)
{
    json_t *captures = json_array();
    for (int64_t index = 0, count = captures_read(summary); index < count; index++) {
        const summary_capture *capture = &summary->captures[index];
        const json_member figures[] = {
            {"sample_start", (double)capture->start},
            {"center", capture->center},
            {0},
        };
        json_t *item = with_outputs(json_with_figures(json_object(), figures), summary, capture);
        captures = json_with_item(captures, item);
    }
    return with_member(object, "captures", captures);
}

bool channel_summary_write_json(FILE *stream, const channel_summary *summary)
{
    const channel_plan *plan = summary->plan;
    ferry_device_info device = FERRY_EMPTY(ferry_device_info);
    ferry_channelizer_info info = FERRY_EMPTY(ferry_channelizer_info);
    ferry_device_get_info(ferry_channelizer_device(summary->channelizer), &device);
    ferry_channelizer_get_info(summary->channelizer, &info);
    double rate = plan->rate > 0 ? plan->rate : NAN;
    const json_member figures[] = {
        {"channels", (double)plan->channels},
        {"decimation", (double)plan->decimation},
        {"taps", (double)info.tap_count},
        {"samples", (double)summary->samples},
        {"frames", (double)summary->frames},
        {"clipped", (double)summary->clipped},
        {"rate", rate},
        {"center", plan->center},
        {"channel_rate", rate / (double)plan->decimation},
        {0},
    };
    json_t *whole =
        json_pack("{s:o, s:s}", "input", json_text(summary->input), "device", device.name);
    whole = with_outputs(json_with_figures(whole, figures), summary, summary->captures);
    return json_print(stream, summary->capture_count > 1 ? with_captures(whole, summary) : whole);
}
