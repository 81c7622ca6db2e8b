#include "radio_input.h"

#include "failure.h"
#include "signals.h"
#include "units.h"

#include <inttypes.h>
#include <stdlib.h>

bool radio_request_check(radio_request *ask, const char *format_name)
{
    if (format_name && !sample_format_find(format_name, &ask->format))
        return FAIL_USAGE("--format takes cf32, ci16, ci12, ci8, cu8, or for real samples rf32, "
                          "ri16, ri8 or ru8, not '%s'",
                          format_name);
    if (fabs(ask->center) > MOST_HERTZ)
        return FAIL_USAGE("--center must be from -1000G to 1000G");
    return true;
}

bool radio_input_open(const radio_request *ask, radio_input *in)
{
    in->path = ask->path;
    if (!recording_open(ask->path, ask->format, &in->source))
        return false;
    signals_defer();

    const recording_info *info = in->info = recording_get_info(in->source);
    in->rate = isnan(ask->rate) ? info->rate : ask->rate;
    in->center = isnan(ask->center) ? info->center : ask->center;
    in->expected_samples = info->bytes < 0 ? 0 : info->bytes / sample_bytes(info->format);
    return tunings_list(info, in->center, &in->tunings);
}

void radio_input_close(radio_input *in)
{
    recording_close(in->source);
    free(in->tunings.each);
}

/* A stream of no known length may be live. */
ferry_workload radio_input_workload(const radio_input *in)
{
    return FERRY_INIT(ferry_workload, .samples = in->expected_samples,
                      .rate = in->expected_samples ? 0 : in->rate);
}

bool radio_input_check_complete(const radio_input *in, int64_t samples)
{
    return !signals_stop_requested() || samples >= in->expected_samples ||
           FAIL("%s: interrupted; the output holds the first %" PRId64 " of %" PRId64 " samples",
                in->path, samples, in->expected_samples);
}
