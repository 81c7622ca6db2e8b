#include "formats/radio/channel_list.h"

#include "failure.h"
#include "formats/io/output.h"
#include "formats/table/table.h"
#include "units.h"

#include <ferry/tuner.h>

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>

enum {
    FREQUENCY,
    BANDWIDTH,
    RATE,
    NAME,
    NUMBER_BYTES = 64,
};

#define EXAMPLE "FREQUENCY:BANDWIDTH[:RATE], such as 145.8M:12.5k:48k"

/* A number with an optional k, M or G and Hz. */
static bool read_hertz(span text, double *hertz)
{
    char copy[NUMBER_BYTES];
    text = span_trimmed(text);
    if (span_size(text) >= sizeof copy || span_holds(text, '\0'))
        return false;
    snprintf(copy, sizeof copy, "%.*s", (int)span_size(text), text.begin);
    return units_read(copy, HERTZ_UNITS, hertz);
}

static bool has_sign(span number)
{
    span_skip_space(&number);
    return span_starts_with(number, "+") || span_starts_with(number, "-") ||
           span_starts_with(number, "\u2212");
}

/* Gives a new last channel, whose origin is written as by printf. */
__attribute__((format(printf, 3, 4))) static bool append(channel_list *list, listed_channel **added,
                                                         const char *origin, ...)
{
    if ((list->count & (list->count - 1)) == 0) {
        listed_channel *grown =
            reallocarray(list->channels, (size_t)(2 * list->count + 1), sizeof *grown);
        if (!grown)
            return FAIL("out of memory");
        list->channels = grown;
    }
    listed_channel channel = {0};
    va_list arguments;
    va_start(arguments, origin);
    int length = vasprintf(&channel.origin, origin, arguments);
    va_end(arguments);
    if (length < 0)
        return FAIL("out of memory");
    *added = &list->channels[list->count++];
    **added = channel;
    return list->count <= FERRY_MAX_TUNER_CHANNELS ||
           FAIL("%s: there may be at most %d channels", channel.origin, FERRY_MAX_TUNER_CHANNELS);
}

/* A rate of NaN was not given. */
static bool set_numbers(listed_channel *channel, const double hertz[3])
{
    double rate = hertz[RATE];
    if (!isnan(rate) && (rate < 1 || rate > MOST_HERTZ || rate != floor(rate)))
        return FAIL("%s: the rate is %.12g Hz; give a whole number of hertz, from 1 to 1000G",
                    channel->origin, rate);
    channel->frequency = hertz[FREQUENCY];
    channel->bandwidth = hertz[BANDWIDTH];
    channel->rate = isnan(rate) ? 0 : (int64_t)rate;
    return true;
}

/* ---- FREQUENCY:BANDWIDTH[:RATE] ---- */

static bool parse_triple(span text, listed_channel *channel)
{
    static const char *const names[] = {"frequency", "bandwidth", "rate"};
    double hertz[] = {NAN, NAN, NAN};
    channel->has_sign = has_sign(text);
    for (int part = FREQUENCY; part <= RATE; part++) {
        const char *colon = memchr(text.begin, ':', span_size(text));
        span field = {text.begin, colon ? colon : text.end};
        if (!read_hertz(field, &hertz[part]))
            return FAIL("%s: '%.*s' is not a %s; write " EXAMPLE, channel->origin,
                        SPAN_SHOWN(field), names[part]);
        if (!colon)
            return (part > FREQUENCY ||
                    FAIL("%s: the bandwidth is missing; write " EXAMPLE, channel->origin)) &&
                   set_numbers(channel, hertz);
        text.begin = colon + 1;
    }
    return FAIL("%s: it has too many parts; write " EXAMPLE, channel->origin);
}

bool channel_list_add(channel_list *list, const char *text)
{
    listed_channel *channel;
    if (append(list, &channel, "--channel %s", text) && parse_triple(span_of(text), channel))
        return true;
    failure_blame_usage();
    return false;
}

/* ---- Tables ---- */

typedef struct table_reader {
    channel_list *list;
    const char *name;
} table_reader;

static bool mentions(span text, const char *word)
{
    for (; span_size(text) > 0; text.begin++)
        if (span_starts_with(text, word))
            return true;
    return false;
}

/* That of the unit that a heading such as "Frequency (MHz)" mentions; 0 for hertz, or for none. */
static int exponent_in(span heading)
{
    for (; span_size(heading) > 1; heading.begin++) {
        span unit = {heading.begin + 1, heading.end};
        span_skip_space(&unit);
        if (units_exponent(*heading.begin) > 0 &&
            (span_starts_with(unit, "Hz") || span_starts_with(unit, "sps") ||
             span_starts_with(unit, "S/s")))
            return units_exponent(*heading.begin);
    }
    return 0;
}

/* A field with no unit of its own takes its column's. Printing it again with that unit makes
 * 145.825 MHz exactly what 145.825M is. */
static bool read_column(const table_row *row, int column, const char *origin, double *hertz)
{
    span field = row->fields[column];
    int exponent = exponent_in(row->captions[column]);
    exponent = exponent ? exponent : exponent_in(row->headings[column]);
    *hertz = row->values[column];
    if (span_size(field) == 0 || isalpha((unsigned char)field.end[-1]))
        return true;
    if (exponent == 0)
        return !field_could_group_thousands(field) ||
               FAIL("%s: \"%.*s\" could have decimals or thousands; write plain hertz, or add a "
                    "unit such as k",
                    origin, SPAN_SHOWN(field));
    char text[NUMBER_BYTES];
    snprintf(text, sizeof text, "%.12fe%d", fmax(fmin(*hertz, 1e15), -1e15), exponent);
    *hertz = strtod(text, NULL);
    return true;
}

static bool copy_name(span field, listed_channel *channel)
{
    if (span_size(field) == 0)
        return true;
    char *next = channel->name = malloc(span_size(field) + 1);
    if (!next)
        return FAIL("out of memory");
    for (const char *c = field.begin; c < field.end; c++) {
        *next++ = *c;
        c += *c == '"' && c + 1 < field.end && c[1] == '"';
    }
    *next = '\0';
    return true;
}

static bool take_row(void *user, const table_row *row)
{
    const table_reader *reader = user;
    listed_channel *channel;
    if (!append(reader->list, &channel, "%s: line %" PRId64, reader->name, row->line))
        return false;
    channel->has_sign =
        has_sign(row->fields[FREQUENCY]) || mentions(row->headings[FREQUENCY], "offset");
    double hertz[NAME];
    for (int column = FREQUENCY; column < NAME; column++)
        if (!read_column(row, column, channel->origin, &hertz[column]))
            return false;
    return set_numbers(channel, hertz) && copy_name(row->fields[NAME], channel);
}

static const table_form form = {
    .row = "channel",
    .columns = 4,
    .names = {"frequency|freq|offset|center|centre|centerfrequency|centrefrequency|centerfreq|"
              "frequencyoffset|freqoffset",
              "bandwidth|bw|width",
              "rate|outputrate|outrate|samplerate|samprate|samplingrate|outputsamplerate|fs",
              "name|label|description|channelname"},
    .units = "hz|khz|mhz|ghz|sps|ksps|msps|ss|kss|mss",
    .separators = ":" TABLE_SEPARATORS,
    .optional = 1 << RATE | 1 << NAME,
    .defaults = {[RATE] = NAN},
    .textual = 1 << NAME,
    .read = read_hertz,
};

/* ---- Files ---- */

bool channel_list_parse(channel_list *list, const input *file)
{
    int64_t before = list->count;
    bool ok = table_visit(file, &form, take_row, &(table_reader){list, file->name});
    for (int64_t i = before; i < list->count; i++)
        list->channels[i].from_file = true;
    return ok && (list->count > before || FAIL("%s: it lists no channels", file->name));
}

bool channel_list_read(channel_list *list, const char *path)
{
    input file = {0};
    bool ok = output_protect(path) && input_open(path, &file) && channel_list_parse(list, &file);
    input_close(&file);
    return ok;
}

void channel_list_free(channel_list *list)
{
    for (int64_t i = 0; i < list->count; i++) {
        free(list->channels[i].name);
        free(list->channels[i].origin);
    }
    free(list->channels);
}
