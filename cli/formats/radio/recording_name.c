/* A name is read as words between underscores, blanks and brackets:
 *
 *     SDRSharp_20240408_183005Z_7100000Hz_IQ.wav        SDR#, and HDSDR likewise
 *     baseband_7100000Hz_18-30-05_08-04-2024.wav        SDR++, whose time has no zone
 *     gqrx_20240408_183005_7100000_2000000_fc.raw       gqrx
 *     g001_433.92M_250k.cu8                             rtl_433
 */
#include "formats/radio/recording_name.h"

#include "console.h"
#include "formats/io/path.h"
#include "formats/io/text.h"
#include "units.h"

#include <stdio.h>
#include <string.h>
#include <time.h>

#define MOST_WORDS 128 /* in the 255 bytes of a name */
#define GQRX_WORDS 6

typedef struct words {
    span word[MOST_WORDS];
    int count;
} words;

/* What the words of one kind say. */
typedef struct finding {
    double value;
    int count;
    bool has_unit; /* more than a prefix */
} finding;

/* A point ends a word unless it is a decimal point. */
static bool ends_word(const char *c)
{
    return strchr("_ ()", *c) || (*c == '.' && !is_digit(c[1]));
}

static words words_of(const char *name)
{
    words found = {0};
    for (const char *at = name; *at && found.count < MOST_WORDS; at += *at != '\0') {
        const char *begin = at;
        while (!ends_word(at))
            at++;
        found.word[found.count++] = (span){begin, at};
    }
    return found;
}

/* Reads a word such as "433.92M" or "2.4Msps". */
static void read_quantity(span word, finding *center, finding *rate)
{
    span number = {word.begin, word.begin};
    while (number.end < word.end && (is_digit(*number.end) || *number.end == '.'))
        number.end++;
    span unit = {number.end, word.end};
    int power = span_size(unit) > 0 ? units_exponent(*unit.begin) : 0;
    unit.begin += power > 0;
    bool bare = span_size(unit) == 0;
    if (bare && power > 0 && unit.begin[-1] == 'm') /* a band, such as 40m */
        return;
    finding *kind = span_is(unit, "Hz") || (bare && power == 6)    ? center
                    : span_is(unit, "sps") || (bare && power == 3) ? rate
                                                                   : NULL;
    char scaled[64]; /* as text, so that 433.92M is rounded only once */
    snprintf(scaled, sizeof scaled, "%.*se%d", SPAN_SHOWN(number), power);
    double value;
    if (kind && span_to_double(span_of(scaled), &value) && value >= 1 && value <= MOST_HERTZ)
        *kind = (finding){value, kind->count + 1, !bare};
}

/* The two words of a date and a time in UTC, as in 20240408_183005Z. */
static void read_time(const span *word, const char *pattern, recording_info *info)
{
    struct tm time = {0};
    const char *end = strptime(word[0].begin, pattern, &time);
    if (end == word[1].end && span_size(word[0]) == 8 && !info->time[0])
        strftime(info->time, sizeof info->time, "%FT%TZ", &time);
}

static bool read_gqrx(const span word[GQRX_WORDS], recording_info *info)
{
    int64_t center;
    int64_t rate;
    if (!span_is(word[0], "gqrx") || !span_starts_with(word[5], "fc") ||
        !span_to_integer(word[3], &center) || !span_to_integer(word[4], &rate) ||
        fabs((double)center) > MOST_HERTZ || rate < 1 || (double)rate > MOST_HERTZ)
        return false;
    if (!info->format.kind)
        sample_format_find("cf32", &info->format);
    info->rate = info->rate ? info->rate : (double)rate;
    info->center = isnan(info->center) ? (double)center : info->center;
    read_time(word + 1, "%Y%m%d_%H%M%S", info);
    return true;
}

void recording_name_read(const char *path, recording_info *info)
{
    words name = words_of(path_base(path));
    for (int i = 0; i + GQRX_WORDS <= name.count; i++)
        if (read_gqrx(name.word + i, info))
            return;
    finding center = {0};
    finding rate = {0};
    bool demodulated = false; /* such audio is named after the frequency that it came from */
    for (int i = 0; i < name.count; i++) {
        read_quantity(name.word[i], &center, &rate);
        demodulated |= span_is(name.word[i], "audio") || span_is(name.word[i], "AF");
        if (i + 1 < name.count)
            read_time(name.word + i, "%Y%m%d_%H%M%SZ", info);
    }
    if ((center.count > 1 && isnan(info->center)) || (rate.count > 1 && info->rate == 0)) {
        console_warn("%s: its name has two frequencies or rates, so neither is used", path);
        return;
    }
    /* Alone, "250k" or "2.4M" could be either, and so could "2.4MHz" unless a header has another
     * rate. */
    bool paired = rate.count == 1 && center.count == 1;
    bool header_has_rate = info->rate > 0;
    if (!header_has_rate && (paired || rate.has_unit))
        info->rate = rate.value;
    if (isnan(info->center) && !demodulated &&
        (paired || (center.has_unit && header_has_rate && center.value != info->rate)))
        info->center = center.value;
}
