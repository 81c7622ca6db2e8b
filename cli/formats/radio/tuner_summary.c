#include "formats/radio/tuner_summary.h"

#include "failure.h"
#include "formats/io/json.h"
#include "formats/io/quote.h"
#include "formats/radio/output_type.h"
#include "smaller.h"

#include <inttypes.h>
#include <stdlib.h>

/* ---- Measuring ---- */

bool tuner_summary_start(tuner_summary *summary)
{
    summary->channels = calloc((size_t)summary->count, sizeof *summary->channels);
    summary->levels =
        calloc((size_t)(summary->tunings->count * summary->count), sizeof *summary->levels);
    return (summary->channels && summary->levels) || FAIL("out of memory");
}

void tuner_summary_free(tuner_summary *summary)
{
    free(summary->channels);
    free(summary->levels);
}

static tuned_level *level_of(const tuner_summary *summary, int64_t tuning, int64_t index)
{
    return &summary->levels[tuning * summary->count + index];
}

static void measure(const tuner_summary *summary, const void *samples, int64_t first, int64_t end,
                    tuned_level *level)
{
    double energy = 0;
    for (int64_t i = first; i < end; i++)
        energy += output_sample_energy(summary->type, samples, i);
    level->energy += energy / (summary->gain * summary->gain);
    level->samples += end - first;
}

/* The channel's first output that comes `seconds` or more after a tuning starts. */
static int64_t output_after(const tuner_summary *summary, const tuned_channel *channel,
                            int64_t tuning, double seconds)
{
    if (tuning == summary->tunings->count)
        return INT64_MAX;
    double start = (double)summary->tunings->each[tuning].start / summary->rate;
    return (int64_t)fmin(ceil((start + seconds) * (double)channel->info.channel.rate), 0x1p62);
}

/* After a retune the filter still holds the old band for twice its delay. Those outputs stand for
 * the tuning only if it has no others. */
void tuner_summary_add(tuner_summary *summary, int64_t index, const void *samples, int64_t count)
{
    tuned_channel *channel = &summary->channels[index];
    int64_t first = channel->samples;
    while (channel->samples < first + count) {
        int64_t tuning = channel->tuning;
        tuned_level *level = level_of(summary, tuning, index);
        int64_t settled =
            tuning > 0 ? output_after(summary, channel, tuning, 2 * channel->info.delay) : 0;
        int64_t next = output_after(summary, channel, tuning + 1, 0);
        int64_t end = smaller(next, first + count);
        if (settled >= channel->samples && settled < end) {
            *level = (tuned_level){0};
            channel->samples = settled;
        }
        measure(summary, samples, channel->samples - first, end - first, level);
        channel->samples = end;
        channel->tuning += end == next;
    }
}

bool tuner_summary_is_finite(const tuner_summary *summary)
{
    for (int64_t i = 0; i < summary->tunings->count * summary->count; i++)
        if (!isfinite(summary->levels[i].energy))
            return false;
    return true;
}

/* ---- Writing ---- */

static double frequency_in(const tuner_summary *summary, int64_t tuning, int64_t index)
{
    double center = summary->tunings->each[tuning].center;
    return (isnan(center) ? 0 : center) + summary->channels[index].info.channel.offset;
}

static double decibels(const tuner_summary *summary, int64_t tuning, int64_t index)
{
    const tuned_level *measured = level_of(summary, tuning, index);
    double level = 10 * log10(measured->energy / fmax(1, (double)measured->samples));
    return isnan(level) ? NAN : level; /* never "-nan" */
}

static void write_row(FILE *stream, const tuner_summary *summary, int64_t tuning, int64_t index)
{
    const tuned_channel *channel = &summary->channels[index];
    fprintf(stream, "%" PRId64 ",%.15g,%.15g,%" PRId64 ",%" PRId64 ",%.15g,%.2f,", index,
            frequency_in(summary, tuning, index), channel->info.channel.bandwidth,
            channel->info.channel.rate, channel->samples, channel->info.delay,
            decibels(summary, tuning, index));
    if (channel->name)
        csv_write_text(stream, channel->name);
    tunings_end_row(stream, summary->tunings, tuning);
}

void tuner_summary_write_csv(FILE *stream, const tuner_summary *summary)
{
    fputs("channel,frequency_hz,bandwidth_hz,rate_hz,samples,delay_s,power_db,name", stream);
    tunings_end_header(stream, summary->tunings);
    int64_t reached = tunings_reached(summary->tunings, summary->samples);
    for (int64_t tuning = 0; tuning < reached; tuning++)
        for (int64_t index = 0; index < summary->count; index++)
            write_row(stream, summary, tuning, index);
}

static json_t *describe_channel(const tuner_summary *summary, int64_t tuning, int64_t index)
{
    const tuned_channel *channel = &summary->channels[index];
    const json_member numbers[] = {
        {"frequency", frequency_in(summary, tuning, index)},
        {"offset", channel->info.channel.offset},
        {"bandwidth", channel->info.channel.bandwidth},
        {"rate", (double)channel->info.channel.rate},
        {"samples", (double)channel->samples},
        {"delay", channel->info.delay},
        {"power_db", decibels(summary, tuning, index)},
        {0},
    };
    json_t *name = channel->name ? json_text(channel->name) : json_null();
    return json_with_figures(json_pack("{s:I, s:o}", "channel", (json_int_t)index, "name", name),
                             numbers);
}

static json_t *describe_outputs(const void *user, int64_t tuning)
{
    const tuner_summary *summary = user;
    json_t *outputs = json_array();
    for (int64_t index = 0; index < summary->count; index++)
        outputs = json_with_item(outputs, describe_channel(summary, tuning, index));
    return outputs;
}

bool tuner_summary_write_json(FILE *stream, const tuner_summary *summary)
{
    ferry_device_info device = FERRY_EMPTY(ferry_device_info);
    ferry_tuner_info info = FERRY_EMPTY(ferry_tuner_info);
    ferry_device_get_info(ferry_tuner_device(summary->tuner), &device);
    ferry_tuner_get_info(summary->tuner, &info);
    const json_member numbers[] = {
        {"rate", info.rate},
        {"center", summary->tunings->each[0].center},
        {"attenuation", info.attenuation},
        {"samples", (double)summary->samples},
        {"clipped", (double)summary->clipped},
        {0},
    };
    json_t *whole =
        json_pack("{s:o, s:s}", "input", json_text(summary->input), "device", device.name);
    return json_print(stream, tunings_describe(json_with_figures(whole, numbers), summary->tunings,
                                               summary->samples, describe_outputs, summary));
}
