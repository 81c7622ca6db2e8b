#include "formats/radio/channel_summary.h"

#include "formats/io/quote.h"

#include <inttypes.h>
#include <math.h>

static double decibels(const channel_summary *summary, int64_t channel)
{
    double level = 10 * log10(summary->power[channel]);
    return isnan(level) ? NAN : level; /* never "-nan" */
}

void channel_summary_write_csv(FILE *stream, const channel_summary *summary)
{
    const channel_plan *plan = summary->plan;
    fprintf(stream, "channel,%s,power_db\n", plan->rate > 0 ? "frequency_hz" : "frequency");
    for (int64_t i = 0; i < plan->outputs; i++) {
        int64_t channel = plan->select[i];
        fprintf(stream, "%" PRId64 ",%.15g,%.2f\n", channel, channel_frequency(plan, channel),
                decibels(summary, channel));
    }
}

static void write_json_outputs(FILE *stream, const channel_summary *summary)
{
    const channel_plan *plan = summary->plan;
    for (int64_t i = 0; i < plan->outputs; i++) {
        int64_t channel = plan->select[i];
        const json_member numbers[] = {
            {"frequency", channel_frequency(plan, channel)},
            {"power_db", decibels(summary, channel)},
            {0},
        };
        fprintf(stream, "%s\n  {\"channel\": %" PRId64, i ? "," : "", channel);
        json_write_members(stream, numbers);
        fputc('}', stream);
    }
}

void channel_summary_write_json(FILE *stream, const channel_summary *summary)
{
    const channel_plan *plan = summary->plan;
    ferry_device_info device = FERRY_EMPTY(ferry_device_info);
    ferry_channelizer_info info = FERRY_EMPTY(ferry_channelizer_info);
    ferry_device_get_info(ferry_channelizer_device(summary->channelizer), &device);
    ferry_channelizer_get_info(summary->channelizer, &info);
    double rate = plan->rate > 0 ? plan->rate : NAN;
    const json_member numbers[] = {
        {"channels", (double)plan->channels},
        {"decimation", (double)plan->decimation},
        {"taps", (double)info.tap_count},
        {"samples", (double)summary->samples},
        {"frames", (double)summary->frames},
        {"rate", rate},
        {"center", plan->center},
        {"channel_rate", rate / (double)plan->decimation},
        {0},
    };
    fputs("{\"input\": ", stream);
    json_write_text(stream, summary->input);
    fprintf(stream, ", \"device\": \"%s\"", device.name);
    json_write_members(stream, numbers);
    fputs(", \"outputs\": [", stream);
    write_json_outputs(stream, summary);
    fputs("\n]}\n", stream);
}
