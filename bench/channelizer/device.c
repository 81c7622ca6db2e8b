/* The channelizer on one device: with its data resident, from host arrays to host arrays, pinned
 * or not, and through the slots alone, as a receiver that writes straight into them would use it.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "workload.h"

typedef struct slot_stream {
    const workload *load;
    ferry_channelizer *channelizer;
    bool copies; /* only for the check: a timed run sends what the slots already hold */
} slot_stream;

static int64_t send_next(slot_stream *stream, int64_t sent)
{
    const ferry_array *samples = &stream->load->samples;
    int64_t sample_bytes = ferry_type_bytes(samples->type);
    ferry_slot slot;
    race_require(ferry_channelizer_acquire(stream->channelizer, FERRY_FOREVER, &slot));
    int64_t count = slot.bytes / sample_bytes;
    count = count < samples->shape[0] - sent ? count : samples->shape[0] - sent;
    if (stream->copies)
        memcpy(slot.data, (char *)samples->data + sent * sample_bytes,
               (size_t)(count * sample_bytes));
    race_require(ferry_channelizer_submit(stream->channelizer, count, 0));
    return count;
}

static void take_next(slot_stream *stream)
{
    ferry_channelizer_result result = FERRY_EMPTY(ferry_channelizer_result);
    race_require(ferry_channelizer_receive(stream->channelizer, FERRY_FOREVER, &result));
    if (stream->copies)
        memcpy((float complex *)stream->load->output.data + result.first_frame * result.outputs,
               result.data, (size_t)(result.frames * result.outputs) * sizeof(float complex));
    race_require(ferry_channelizer_release(stream->channelizer));
}

static void run_slots(void *state)
{
    slot_stream *stream = state;
    ferry_channelizer_info info = FERRY_EMPTY(ferry_channelizer_info);
    race_require(ferry_channelizer_get_info(stream->channelizer, &info));
    race_require(ferry_channelizer_reset(stream->channelizer));
    int64_t in_flight = 0;
    for (int64_t sent = 0; sent < stream->load->samples.shape[0] || in_flight > 0;) {
        if (sent < stream->load->samples.shape[0] && in_flight < info.slots) {
            sent += send_next(stream, sent);
            in_flight++;
        } else {
            take_next(stream);
            in_flight--;
        }
    }
}

static bool check_slots(void *state)
{
    slot_stream *stream = state;
    stream->copies = true;
    run_slots(stream);
    stream->copies = false;
    return workload_check(stream->load, stream->load->frames, workload_value);
}

typedef enum route {
    RESIDENT,
    END_TO_END,
    PINNED,
    IN_SLOTS,
} route;

/* Moves an array to pinned memory, which the caller destroys. */
static ferry_pinned *pin(ferry_device *device, ferry_array *array, int64_t count)
{
    int64_t bytes = count * ferry_type_bytes(array->type);
    ferry_pinned *pinned;
    race_require(ferry_pinned_create(device, bytes, &pinned));
    memcpy(ferry_pinned_data(pinned), array->data, (size_t)bytes);
    free(array->data);
    array->data = ferry_pinned_data(pinned);
    return pinned;
}

static void measure(const race_settings *settings, int64_t channels, int64_t decimation,
                    ferry_type format, route way)
{
    static const char *const ways[] = {"resident", "end to end", "pinned", "slot to slot"};
    char title[96];
    snprintf(title, sizeof title, "channelizer %d channels%s %s %s", (int)channels,
             decimation < channels ? " oversampled" : "", ferry_type_name(format), ways[way]);
    if (!race_wanted(title))
        return;

    int64_t samples = settings->info.is_gpu ? 1 << 26 : 1 << 23;
    if (settings->small)
        samples = (channels <= 256 ? 16384 / channels : 28) * decimation;
    workload load = workload_create(channels, decimation, format, samples);
    ferry_pinned *pinned[2] = {0};
    if (way == PINNED) {
        pinned[0] = pin(settings->device, &load.samples, load.samples.shape[0]);
        pinned[1] = pin(settings->device, &load.output, load.frames * load.output.shape[0]);
    }
    blocking_call call;
    contender ferry = blocking_call_start(&call, "ferry", &load, settings->device, way == RESIDENT);
    slot_stream stream = {&load, call.channelizer, .copies = true};
    if (way == IN_SLOTS)
        ferry = (contender){"ferry", run_slots, check_slots, .state = &stream};
    race_run(&(race){title, (double)load.samples.shape[0] / 1e6, "Msps", &ferry, 1});
    blocking_call_end(&call);
    if (way == PINNED)
        load.samples.data = load.output.data = NULL;
    ferry_pinned_destroy(pinned[0]);
    ferry_pinned_destroy(pinned[1]);
    workload_destroy(&load);
}

int main(int argc, char **argv)
{
    const race_settings *settings = race_begin(argc, argv);
    measure(settings, 64, 64, FERRY_CF32, RESIDENT);
    measure(settings, 64, 64, FERRY_CI16, RESIDENT);
    measure(settings, 64, 64, FERRY_CI16, END_TO_END);
    measure(settings, 64, 64, FERRY_CI16, PINNED);
    measure(settings, 64, 64, FERRY_CI16, IN_SLOTS);
    measure(settings, 64, 64, FERRY_INT16, RESIDENT);
    measure(settings, 64, 32, FERRY_CI16, RESIDENT);
    measure(settings, 16, 16, FERRY_CI16, RESIDENT);
    measure(settings, 100, 100, FERRY_CI16, RESIDENT);
    measure(settings, 1024, 1024, FERRY_CI16, RESIDENT);
    measure(settings, 4096, 4096, FERRY_CI16, RESIDENT);
    return race_end();
}
