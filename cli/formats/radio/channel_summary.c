#include "formats/radio/channel_summary.h"

#include "failure.h"
#include "formats/io/json.h"

#include <inttypes.h>
#include <stdlib.h>

/* ---- Measuring ---- */

bool channel_summary_start(channel_summary *summary)
{
    summary->power =
        calloc((size_t)(summary->tunings->count * summary->plan->outputs), sizeof *summary->power);
    return summary->power || FAIL("out of memory");
}

static double *power_in(const channel_summary *summary, int64_t tuning)
{
    return summary->power + tuning * summary->plan->outputs;
}

bool channel_summary_measure(channel_summary *summary, int64_t tuning)
{
    const channel_plan *plan = summary->plan;
    double *power = malloc((size_t)plan->channels * sizeof *power);
    if (!power)
        return FAIL("out of memory");
    int64_t frames;
    bool ok = succeeded(ferry_channelizer_get_power(summary->channelizer, true, power, &frames));
    for (int64_t i = 0; ok && frames > 0 && i < plan->outputs; i++)
        power_in(summary, tuning)[i] = power[plan->select[i]];
    free(power);
    return ok;
}

bool channel_summary_is_finite(const channel_summary *summary)
{
    for (int64_t i = 0; i < summary->tunings->count * summary->plan->outputs; i++)
        if (!isfinite(summary->power[i]))
            return false;
    return true;
}

/* ---- Writing ---- */

static double frequency_in(const channel_summary *summary, int64_t tuning, int64_t output)
{
    channel_plan tuned = *summary->plan;
    tuned.center = summary->tunings->each[tuning].center;
    return channel_frequency(&tuned, tuned.select[output]);
}

static double decibels(const channel_summary *summary, int64_t tuning, int64_t output)
{
    double level = 10 * log10(power_in(summary, tuning)[output]);
    return isnan(level) ? NAN : level; /* never "-nan" */
}

void channel_summary_write_csv(FILE *stream, const channel_summary *summary)
{
    const channel_plan *plan = summary->plan;
    fprintf(stream, "channel,%s,power_db", plan->rate > 0 ? "frequency_hz" : "frequency");
    tunings_end_header(stream, summary->tunings);
    int64_t reached = tunings_reached(summary->tunings, summary->samples);
    for (int64_t tuning = 0; tuning < reached; tuning++) {
        for (int64_t i = 0; i < plan->outputs; i++) {
            fprintf(stream, "%" PRId64 ",%.15g,%.2f", plan->select[i],
                    frequency_in(summary, tuning, i), decibels(summary, tuning, i));
            tunings_end_row(stream, summary->tunings, tuning);
        }
    }
}

static json_t *describe_outputs(const void *user, int64_t tuning)
{
    const channel_summary *summary = user;
    json_t *outputs = json_array();
    for (int64_t i = 0; i < summary->plan->outputs; i++) {
        const json_member figures[] = {
            {"channel", (double)summary->plan->select[i]},
            {"frequency", frequency_in(summary, tuning, i)},
            {"power_db", decibels(summary, tuning, i)},
            {0},
        };
        outputs = json_with_item(outputs, json_with_figures(json_object(), figures));
    }
    return outputs;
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
    return json_print(stream, tunings_describe(json_with_figures(whole, figures), summary->tunings,
                                               summary->samples, describe_outputs, summary));
}
