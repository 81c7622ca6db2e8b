#include "formats/radio/tuner_summary.h"

#include "formats/io/json.h"
#include "formats/io/quote.h"

#include <inttypes.h>
#include <math.h>

static inline double square_of(ferry_type type, const void *samples, int64_t part)
{
    double value = type == FERRY_CF32   ? ((const float *)samples)[part]
                   : type == FERRY_CI16 ? ((const int16_t *)samples)[part] / 32768.0
                                        : ((const int8_t *)samples)[part] / 128.0;
    return value * value;
}

void tuned_channel_add(tuned_channel *channel, ferry_type type, double gain, const void *samples,
                       int64_t count)
{
    double energy = 0;
    for (int64_t i = 0; i < count; i++)
        energy += square_of(type, samples, 2 * i) + square_of(type, samples, 2 * i + 1);
    channel->energy += energy / (gain * gain);
    channel->samples += count;
}

static double decibels(const tuned_channel *channel)
{
    double level = 10 * log10(channel->energy / fmax(1, (double)channel->samples));
    return isnan(level) ? NAN : level; /* never "-nan" */
}

void tuner_summary_write_csv(FILE *stream, const tuner_summary *summary)
{
    fputs("channel,frequency_hz,bandwidth_hz,rate_hz,samples,delay_s,power_db,name\n", stream);
    for (int64_t i = 0; i < summary->count; i++) {
        const tuned_channel *channel = &summary->channels[i];
        fprintf(stream, "%" PRId64 ",%.15g,%.15g,%" PRId64 ",%" PRId64 ",%.15g,%.2f,", i,
                channel->frequency, channel->info.channel.bandwidth, channel->info.channel.rate,
                channel->samples, channel->info.delay, decibels(channel));
        if (channel->name)
            csv_write_text(stream, channel->name);
        fputc('\n', stream);
    }
}

static json_t *describe_channel(const tuned_channel *channel, int64_t index)
{
    const json_member numbers[] = {
        {"frequency", channel->frequency},
        {"offset", channel->info.channel.offset},
        {"bandwidth", channel->info.channel.bandwidth},
        {"rate", (double)channel->info.channel.rate},
        {"samples", (double)channel->samples},
        {"delay", channel->info.delay},
        {"power_db", decibels(channel)},
        {0},
    };
    json_t *name = channel->name ? json_text(channel->name) : json_null();
    return json_with_figures(json_pack("{s:I, s:o}", "channel", (json_int_t)index, "name", name),
                             numbers);
}

bool tuner_summary_write_json(FILE *stream, const tuner_summary *summary)
{
    ferry_device_info device = FERRY_EMPTY(ferry_device_info);
    ferry_tuner_info info = FERRY_EMPTY(ferry_tuner_info);
    ferry_device_get_info(ferry_tuner_device(summary->tuner), &device);
    ferry_tuner_get_info(summary->tuner, &info);
    json_t *outputs = json_array();
    for (int64_t i = 0; i < summary->count; i++)
        outputs = json_with_item(outputs, describe_channel(&summary->channels[i], i));

    const json_member numbers[] = {
        {"rate", info.rate},
        {"center", summary->center},
        {"attenuation", info.attenuation},
        {"samples", (double)summary->samples},
        {"clipped", (double)summary->clipped},
        {0},
    };
    json_t *root = json_pack("{s:o, s:s, s:o}", "input", json_text(summary->input), "device",
                             device.name, "outputs", outputs);
    return json_print(stream, json_with_figures(root, numbers));
}
