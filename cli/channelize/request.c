#include "channelize/request.h"

#include "failure.h"
#include "units.h"

#include <inttypes.h>
#include <string.h>

/* Options that are checked, and then not needed as they were given. */
typedef struct words {
    const char *format;
    const char *output_format;
    bool has_attenuation;
} words;

static bool check_filter(channelize_request *ask, const words *given)
{
    if (ask->decimation > ask->channels)
        return FAIL_USAGE("--decimation takes 1 to the number of channels, %" PRId64,
                          ask->channels);
    if (!ask->decimation)
        ask->decimation = ask->keep_edges && ask->channels > 1 ? ask->channels / 2 : ask->channels;
    if (ask->keep_edges && ask->decimation == ask->channels)
        return FAIL_USAGE("--keep-edges needs a --decimation below the number of channels");
    if (ask->taps && (given->has_attenuation || ask->keep_edges))
        return FAIL_USAGE("--%s designs taps, so it cannot go with --taps",
                          given->has_attenuation ? "attenuation" : "keep-edges");
    if (given->has_attenuation && (ask->attenuation < 10 || ask->attenuation > 140))
        return FAIL_USAGE("--attenuation takes 10 to 140 dB");
    if (fabs(ask->offset) > 1)
        return FAIL_USAGE("--offset takes -1 to 1 channel spacings");
    if (ask->gain < 1e-30 || ask->gain > 1e30)
        return FAIL_USAGE("--gain takes a factor from 1e-30 to 1e30");
    return true;
}

static bool check_request(channelize_request *ask, const words *given)
{
    if (!ask->channels)
        return FAIL_USAGE("--channels is missing: say how many channels to make");
    if (!ask->output.path)
        return FAIL_USAGE("-o is missing: name X.npy, X.cf32, a folder as X/, or -");
    if (!radio_request_check(&ask->input, given->format))
        return false;
    if (ask->input.rate < 1 / MOST_HERTZ || ask->input.rate > MOST_HERTZ)
        return FAIL_USAGE("--rate must be above 0 and at most 1000G");
    if (ask->taps && strcmp(ask->taps, "-") == 0 && strcmp(ask->input.path, "-") == 0)
        return FAIL_USAGE("the samples and the taps cannot both come from standard input");
    if (ask->plot && output_is_standard(ask->plot))
        return FAIL_USAGE("--plot takes the name of a PNG file");
    return check_filter(ask, given) && frames_choose(given->output_format, &ask->output);
}

bool channelize_request_parse(int argc, char **argv, channelize_request *ask)
{
    words given = {0};
    *ask = (channelize_request){.gain = 1, .input = {.rate = NAN, .center = NAN}};
    const option options[] = {
        {"channels", "M", "how many channels, from 1 to 65536", .integer = &ask->channels,
         .least = 1, .most = FERRY_MAX_CHANNELS},
        {"output", "OUT",
         "X.npy: complex64 [channels, frames]\n"
         "X/: a SigMF recording, or a named pipe, for each channel\n"
         "X.cf32, X.ci16, X.ci8 or -: interleaved frames",
         'o', .text = &ask->output.path},
        {"output-format", "NAME", "cf32 (default), ci16 or ci8", .text = &given.output_format},
        {"gain", "G", "multiplies the output (default: 1)", .number = &ask->gain},
        {"decimation", "D", "samples for each frame, from 1 to M (default: M)",
         .integer = &ask->decimation, .least = 1, .most = FERRY_MAX_CHANNELS},
        {"taps", "FILE", "the low-pass filter, as text or .npy (default: designed)",
         .text = &ask->taps},
        {"attenuation", "DB", "of the designed filter's stop band (default: 100)",
         .number = &ask->attenuation, .given = &given.has_attenuation},
        {"keep-edges", NULL,
         "design a filter that is flat past the channels' edges;\n"
         "D then defaults to M/2",
         .flag = &ask->keep_edges},
        {"offset", "SPACINGS", "move every channel up by -1 to 1 spacings", .number = &ask->offset},
        {"flush", NULL, "at the end, also write what the filter still holds", .flag = &ask->flush},
        {"format", "NAME", "of raw samples, such as ci16, cu8 or ri16 (default: the extension)",
         .text = &given.format},
        {"rate", "HZ", "the input's sample rate, such as 2.4M", .frequency = &ask->input.rate},
        {"center", "HZ", "the input's centre frequency, such as 433.92M",
         .frequency = &ask->input.center},
        {"select", "LIST", "only these channels, in this order, such as 0,4,8-11",
         .text = &ask->select},
        {"plot", "OUT.png", "draw a waterfall of channel power", .text = &ask->plot},
        {0},
    };
    const command_syntax syntax = {
        .usage = "channelize INPUT --channels M -o OUT [OPTION...]",
        .about = "Splits a recording into evenly spaced channels, and prints each one's frequency\n"
                 "and power. INPUT is raw samples, SigMF, WAV or - for standard input. Real\n"
                 "samples give channels 0 to M/2. Ctrl-C ends the input and leaves complete files.",
        .options = options,
        .least_operands = 1,
        .most_operands = 1,
    };
    if (!options_parse(&syntax, argc, argv, &ask->run))
        return false;
    ask->input.path = ask->run.operands[0];
    return check_request(ask, &given);
}
