#include "tune/request.h"

#include "formats/io/output.h"
#include "formats/io/path.h"
#include "formats/radio/output_type.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The value of a --channel, or of a --channels-from. */
typedef struct channel_word {
    const char *text;
    bool is_path;
} channel_word;

/* The options that need more than storing. */
typedef struct words {
    const char *format;
    const char *output_format;
    bool has_attenuation;
    channel_word *channels; /* in the order given */
    int channel_count;
} words;

static bool take_channel(void *user, const char *text)
{
    words *given = user;
    given->channels[given->channel_count++] = (channel_word){text, .is_path = false};
    return true;
}

static bool take_file(void *user, const char *path)
{
    words *given = user;
    given->channels[given->channel_count++] = (channel_word){path, .is_path = true};
    return true;
}

/* This waits for the whole command line, which may have --quiet or the input after a list. */
static bool read_channels(tune_request *ask, const words *given)
{
    for (int i = 0; i < given->channel_count; i++) {
        channel_word word = given->channels[i];
        if (word.is_path && strcmp(word.text, "-") == 0 && strcmp(ask->input.path, "-") == 0)
            return FAIL_USAGE("the samples and the channels cannot both come from standard input");
        if (!(word.is_path ? channel_list_read : channel_list_add)(&ask->list, word.text))
            return false;
    }
    return true;
}

static bool choose_output(tune_request *ask, const char *format_name)
{
    const char *path = ask->output;
    bool is_stream = output_is_stream(path);
    bool is_new_folder = access(path, F_OK) != 0 && !strchr(path_base(path), '.');
    ask->to_folder = !is_stream && (is_new_folder || path_is_folder(path));
    if (!output_type_choose(format_name, ask->to_folder ? NULL : path, &ask->output_format))
        return false;
    if (!ask->to_folder && !is_stream && !output_type_of_path(path))
        return FAIL_USAGE("%s: cannot tell what to write; name a folder as X/, or for one channel "
                          "X.cf32, X.ci16, X.ci8 or -",
                          path);
    if (!ask->to_folder && ask->list.count > 1)
        return FAIL_USAGE("%s: this takes only one channel; name a folder, as X/", path);
    return true;
}

static bool check_request(tune_request *ask, const words *given)
{
    if (ask->list.count == 0)
        return FAIL_USAGE("no channel is named: give --channel FREQUENCY:BANDWIDTH[:RATE] or "
                          "--channels-from FILE");
    if (!ask->output)
        return FAIL_USAGE("-o is missing: name a folder as X/, or for one channel X.cf32 or -");
    if (!radio_request_check(&ask->input, given->format))
        return false;
    if (ask->input.rate < 1 || ask->input.rate > 1e11)
        return FAIL_USAGE("--rate must be from 1 to 100G");
    if (given->has_attenuation && (ask->attenuation < 10 || ask->attenuation > 130))
        return FAIL_USAGE("--attenuation takes 10 to 130 dB");
    if (ask->gain <= 0)
        return FAIL_USAGE("--gain takes a factor above 0");
    return choose_output(ask, given->output_format);
}

bool tune_request_parse(int argc, char **argv, tune_request *ask)
{
    *ask = (tune_request){.gain = 1, .input = {.rate = NAN, .center = NAN}};
    words given = {.channels = calloc((size_t)argc, sizeof *given.channels)};
    const option options[] = {
        {"channel", "CHANNEL",
         "FREQUENCY:BANDWIDTH[:RATE], such as 145.8M:12.5k:48k; repeatable\n"
         "With a sign, the frequency is an offset from the centre\n"
         "The rate is at least 1.25 times the bandwidth (default: twice)",
         .each = take_channel, .user = &given},
        {"channels-from", "FILE",
         "more of them: one on each line, or a table of frequency,\n"
         "bandwidth, rate and name",
         .each = take_file, .user = &given},
        {"output", "OUT",
         "X/: a SigMF recording, or a named pipe, for each channel\n"
         "X.cf32, X.ci16, X.ci8 or -: the samples of one channel",
         'o', .text = &ask->output},
        {"output-format", "NAME", "cf32 (default), ci16 or ci8", .text = &given.output_format},
        {"gain", "G", "multiplies the output (default: 1)", .number = &ask->gain},
        {"attenuation", "DB", "outside each channel (default: 80)", .number = &ask->attenuation,
         .given = &given.has_attenuation},
        {"flush", NULL, "at the end, also write what the filters still hold", .flag = &ask->flush},
        {"format", "NAME", "of raw samples, such as ci16, cu8 or ri16 (default: the extension)",
         .text = &given.format},
        {"rate", "HZ", "the input's sample rate, such as 2.4M", .frequency = &ask->input.rate},
        {"center", "HZ", "the input's centre frequency, such as 433.92M",
         .frequency = &ask->input.center},
        {0},
    };
    const command_syntax syntax = {
        .usage = "tune INPUT --channel FREQUENCY:BANDWIDTH[:RATE]... -o OUT [OPTION...]",
        .about = "Takes channels out of a recording or a live stream, each at its own frequency,\n"
                 "bandwidth and rate, and prints their delay and power. INPUT is raw samples,\n"
                 "SigMF, WAV or - for standard input. Ctrl-C ends the input and leaves complete\n"
                 "files.",
        .options = options,
        .least_operands = 1,
        .most_operands = 1,
    };
    bool ok =
        (given.channels || FAIL("out of memory")) && options_parse(&syntax, argc, argv, &ask->run);
    ask->input.path = ok ? ask->run.operands[0] : NULL;
    ok = ok && read_channels(ask, &given) && check_request(ask, &given);
    free(given.channels);
    return ok;
}
