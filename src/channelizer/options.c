#include "channelizer/options.h"

#include <inttypes.h>
#include <math.h>

#include "base/checked.h"
#include "base/status.h"
#include "channelizer/design.h"

#define MAX_SLOTS 64
#define EDGE_SLOPE 0.3 /* the widest transition of keep_edges, in spacings */

static ferry_status read_shape(const ferry_channelizer_options *options, fy_shape *shape)
{
    int64_t channels = options->channels;
    FY_TRY(fy_channelizer_channels_check(channels));
    FY_REQUIRE(options->decimation >= 0 && options->decimation <= channels,
               "decimation is %" PRId64 "; it must be from 1 to the %" PRId64 " channels",
               options->decimation, channels);
    int64_t usual = options->keep_edges ? fy_max(channels / 2, 1) : channels;
    *shape = (fy_shape){channels, options->decimation ? options->decimation : usual};
    FY_REQUIRE(!options->keep_edges || shape->decimation < channels,
               "keep_edges needs a decimation below the %" PRId64 " channels, or what lies on an "
               "edge would alias",
               channels);
    return FERRY_OK;
}

static ferry_status check_taps(const ferry_channelizer_options *options)
{
    FY_REQUIRE(!options->taps || options->attenuation == 0,
               "attenuation is for the default taps, and cannot be given with taps");
    FY_REQUIRE(!options->taps || !options->keep_edges,
               "keep_edges is for the default taps, and cannot be given with taps");
    if (options->taps || options->tap_count != 0)
        FY_TRY(fy_channelizer_taps_check(options->taps, options->tap_count));
    FY_REQUIRE(options->max_tap_count >= 0, "max_tap_count is negative");
    if (options->max_tap_count > FERRY_MAX_TAPS)
        return FY_FAIL(FERRY_ERROR_LIMIT, "max_tap_count is %" PRId64 "; the limit is %d",
                       options->max_tap_count, FERRY_MAX_TAPS);
    return FERRY_OK;
}

static ferry_status check_slots(const ferry_channelizer_options *options)
{
    FY_REQUIRE(options->slot_samples >= 0, "slot_samples is negative");
    FY_REQUIRE(options->slots >= 0 && options->slots <= MAX_SLOTS,
               "slots is %" PRId64 "; it must be from 1 to %d", options->slots, MAX_SLOTS);
    FY_REQUIRE(options->format == 0 || fy_is_sample_type(options->format),
               "format must be " FY_SAMPLE_FORMAT_NAMES);
    FY_REQUIRE(options->order == FERRY_FRAME_MAJOR || options->order == FERRY_CHANNEL_MAJOR,
               "order must be frame-major or channel-major");
    return FERRY_OK;
}

/* A quotient of doubles would be wrong by 2^-53 of itself, which a long stream would show. */
static uint64_t mix_step_for(double offset, int64_t channels)
{
    __extension__ __int128 cycles = (__int128)ldexp(offset, 64);
    return (uint64_t)(cycles / channels);
}

ferry_status fy_channelizer_options_read(const ferry_channelizer_options *options, fy_spec *spec)
{
    FY_TRY(read_shape(options, &spec->shape));
    FY_TRY(check_taps(options));
    FY_TRY(check_slots(options));
    FY_TRY(fy_encoding_read(options->output_format, options->gain, &spec->encoding));
    FY_REQUIRE(fabs(options->offset) <= 1, "offset is %g; it must be from -1 to 1 spacing",
               options->offset);

    int64_t channels = options->channels;
    spec->format = options->format ? options->format : FERRY_CF32;
    spec->order = options->order;
    spec->mix_step = mix_step_for(options->offset, channels);
    bool real = fy_sample_is_real(spec->format);
    spec->available = fy_available_channels(channels, spec->format);
    spec->parts = real && channels % 2 == 0 && spec->mix_step == 0 ? 1 : 2;
    return fy_channelizer_select_check(spec->available, options->select, options->select_count);
}

/* To keep the edges, the transition is centred on half the output's rate, so that what it lets
 * through aliases onto itself alone. It starts no lower than the channel's edge. */
ferry_channelizer_design_options
fy_channelizer_options_design(const ferry_channelizer_options *options, fy_shape shape)
{
    ferry_channelizer_design_options design =
        FERRY_INIT(ferry_channelizer_design_options, .channels = shape.channels,
                   .attenuation = options->attenuation);
    if (options->keep_edges) {
        double middle = fmin((double)shape.channels / (double)shape.decimation, 2) / 2;
        design.pass_edge = fmax(middle - EDGE_SLOPE / 2, 0.5);
        design.stop_edge = 2 * middle - design.pass_edge;
    }
    return design;
}
