#include "support.h"

#include <stdlib.h>
#include <string.h>

static ferry_tuner_info info_of(const ferry_tuner *tuner)
{
    ferry_tuner_info info = FERRY_EMPTY(ferry_tuner_info);
    CHECK_OK(ferry_tuner_get_info(tuner, &info));
    return info;
}

static ferry_device *cramped_device;

static void close_cramped_device(void)
{
    ferry_device_destroy(cramped_device);
}

/* An interpreter's time grows with the size of the buffers, and it compiles anew for each device.
 */
static ferry_device *device_for(const test *t)
{
    if (!t->small || !t->info.runs_kernels)
        return t->device;
    if (!cramped_device) {
        ferry_device_options options = t->device_options;
        options.max_buffer_bytes = 1 << 17;
        CHECK_OK(ferry_device_create(t->info.name, &options, &cramped_device));
        CHECK(atexit(close_cramped_device) == 0);
    }
    return cramped_device;
}

ferry_tuner *tuner_open(test *t, ferry_tuner_options options)
{
    ferry_tuner *tuner;
    CHECK_OK(ferry_tuner_create(device_for(t), &options, &tuner));
    return tuner;
}

ferry_tuner_channel_info tuner_channel(const ferry_tuner *tuner, int64_t index)
{
    ferry_tuner_channel_info info = FERRY_EMPTY(ferry_tuner_channel_info);
    CHECK_OK(ferry_tuner_get_channel(tuner, index, &info));
    return info;
}

ferry_array tuner_array(ferry_type type, int64_t count)
{
    int64_t bytes = ferry_type_bytes(type);
    return (ferry_array){.data = test_alloc(count, (size_t)bytes),
                         .type = type,
                         .rank = 1,
                         .shape = {count},
                         .strides = {bytes}};
}

ferry_array tuner_noise(test *t, ferry_type type, int64_t count)
{
    ferry_array noise = tuner_array(type, count);
    int64_t bytes = count * ferry_type_bytes(type);
    if (type == FERRY_CF32 || type == FERRY_FLOAT32) {
        for (int64_t i = 0; i < bytes / 4; i++)
            ((float *)noise.data)[i] = (float)rng_uniform(&t->rng, -1, 1);
    } else {
        for (int64_t i = 0; i < bytes; i++)
            ((uint8_t *)noise.data)[i] = (uint8_t)rng_next(&t->rng);
    }
    return noise;
}

ferry_array tuner_slice(ferry_array samples, int64_t first, int64_t count)
{
    if (samples.buffer)
        samples.offset += first * samples.strides[0];
    else
        samples.data = (char *)samples.data + first * samples.strides[0];
    samples.shape[0] = count;
    return samples;
}

static double part_of(const void *element, ferry_type type, int part)
{
    if (type == FERRY_CF32 || type == FERRY_FLOAT32)
        return ((const float *)element)[part];
    if (type == FERRY_CI16 || type == FERRY_INT16)
        return ((const int16_t *)element)[part] / 32768.0;
    if (type == FERRY_CI8 || type == FERRY_INT8)
        return ((const int8_t *)element)[part] / 128.0;
    return (((const uint8_t *)element)[part] - 127.5) / 127.5;
}

double complex tuner_value(const ferry_array *samples, int64_t index)
{
    const void *element = tuner_slice(*samples, index, 1).data;
    double imaginary = samples->type >= FERRY_CF32 ? part_of(element, samples->type, 1) : 0;
    return part_of(element, samples->type, 0) + I * imaginary;
}

tuned *tuner_make_room(const ferry_tuner *tuner, int64_t samples)
{
    ferry_tuner_info info = info_of(tuner);
    tuned *channels = test_alloc(info.channel_count, sizeof *channels);
    for (int64_t i = 0; i < info.channel_count; i++) {
        ferry_tuner_channel_info about = tuner_channel(tuner, i);
        double seconds = (double)samples / info.rate + 2 * about.delay;
        int64_t room = (int64_t)(seconds * (double)about.channel.rate) + 2;
        channels[i] = (tuned){.bytes = tuner_array(info.output_format, room).data};
    }
    return channels;
}

void tuner_feed(ferry_tuner *tuner, const ferry_array *samples, tuned *channels)
{
    ferry_tuner_info info = info_of(tuner);
    int64_t *counts = test_alloc(info.channel_count, sizeof *counts);
    int64_t total =
        ferry_tuner_count(tuner, samples ? samples->shape[0] : FERRY_TUNER_FLUSH, counts);
    ferry_array output = tuner_array(info.output_format, total);
    CHECK_OK(samples ? ferry_tuner_process(tuner, samples, &output, NULL)
                     : ferry_tuner_flush(tuner, &output));

    int64_t bytes = output.strides[0];
    const char *next = output.data;
    for (int64_t i = 0; i < info.channel_count; i++) {
        memcpy(channels[i].bytes + channels[i].count * bytes, next, (size_t)(counts[i] * bytes));
        channels[i].count += counts[i];
        next += counts[i] * bytes;
    }
}

tuned *tuner_run(test *t, ferry_tuner_options options, ferry_array samples)
{
    ferry_tuner *tuner = tuner_open(t, options);
    tuned *channels = tuner_make_room(tuner, samples.shape[0]);
    tuner_feed(tuner, &samples, channels);
    tuner_feed(tuner, NULL, channels);
    ferry_tuner_destroy(tuner);
    return channels;
}

void tuner_check_same(tuned got, tuned wanted)
{
    CHECK_THAT(got.count == wanted.count && got.count > 0, "%d outputs, where %d were wanted",
               (int)got.count, (int)wanted.count);
    for (int64_t m = 0; m < got.count; m++)
        CHECK_THAT(memcmp(got.bytes + 8 * m, wanted.bytes + 8 * m, 8) == 0,
                   "output %d differs, by %g", (int)m,
                   cabs(tuned_at(got, m) - tuned_at(wanted, m)));
}
