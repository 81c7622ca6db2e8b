#include "channelizer/design.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/options.h"
#include "job/lowpass.h"

#define DEFAULT_ATTENUATION 100
#define DEFAULT_PASS_EDGE 0.4
#define DEFAULT_STOP_EDGE 0.6

_Static_assert(FY_LOWPASS_MAX_TAPS == FERRY_MAX_TAPS, "any design can be used");

ferry_status fy_channelizer_channels_check(int64_t channels)
{
    FY_REQUIRE(channels >= 1, "channels is %" PRId64 "; it must be at least 1", channels);
    if (channels > FERRY_MAX_CHANNELS)
        return FY_FAIL(FERRY_ERROR_LIMIT, "%" PRId64 " channels are more than the limit of %d",
                       channels, FERRY_MAX_CHANNELS);
    return FERRY_OK;
}

static ferry_channelizer_design_options with_defaults(ferry_channelizer_design_options design)
{
    design.attenuation = design.attenuation != 0 ? design.attenuation : DEFAULT_ATTENUATION;
    design.pass_edge = design.pass_edge != 0 ? design.pass_edge : DEFAULT_PASS_EDGE;
    design.stop_edge = design.stop_edge != 0 ? design.stop_edge : DEFAULT_STOP_EDGE;
    return design;
}

static fy_band band_of(const ferry_channelizer_design_options *design)
{
    double channels = (double)design->channels;
    return (fy_band){design->pass_edge / channels, design->stop_edge / channels};
}

ferry_status fy_channelizer_taps_design(const ferry_channelizer_design_options *options,
                                        float **taps, int64_t *count)
{
    ferry_channelizer_design_options design = with_defaults(*options);
    double pass = design.pass_edge;
    double stop = design.stop_edge;
    FY_TRY(fy_channelizer_channels_check(design.channels));
    FY_TRY(fy_lowpass_check(design.attenuation));
    FY_REQUIRE(pass > 0 && stop > pass && isfinite(stop),
               "pass_edge is %g and stop_edge is %g; they must be positive, finite and in order",
               pass, stop);
    return fy_lowpass_design(design.attenuation, band_of(&design), taps, count);
}

int64_t fy_channelizer_taps_expected(const ferry_channelizer_design_options *options)
{
    ferry_channelizer_design_options design = with_defaults(*options);
    return fy_lowpass_expected(design.attenuation, band_of(&design));
}

ferry_status fy_channelizer_taps_copy(const float *source, int64_t source_count, float *taps,
                                      int64_t capacity, int64_t *count)
{
    *count = source_count;
    if (!taps)
        return FERRY_OK;
    FY_REQUIRE(capacity >= source_count, "capacity is %" PRId64 ", but there are %" PRId64 " taps",
               capacity, source_count);
    memcpy(taps, source, (size_t)source_count * sizeof *taps);
    return FERRY_OK;
}

ferry_status ferry_channelizer_design(const ferry_channelizer_design_options *options, float *taps,
                                      int64_t capacity, int64_t *count)
{
    FY_REQUIRE(count, "count is NULL");
    ferry_channelizer_design_options own;
    FY_TRY(FY_OPTIONS_READ(&own, options));
    float *designed;
    int64_t designed_count;
    FY_TRY(fy_channelizer_taps_design(&own, &designed, &designed_count));
    ferry_status status = fy_channelizer_taps_copy(designed, designed_count, taps, capacity, count);
    fy_free(designed);
    return status;
}
