#include "formats/radio/channels.h"

#include "failure.h"

#include <ferry/channelizer.h>

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Reads a number and the spaces round it. */
static bool read_channel(const char **cursor, int64_t *channel)
{
    const char *start = *cursor + strspn(*cursor, " ");
    if (!isdigit((unsigned char)*start))
        return false;
    char *end;
    *channel = strtoll(start, &end, 10);
    *cursor = end + strspn(end, " ");
    return true;
}

static bool read_range(const char **cursor, int64_t *first, int64_t *last)
{
    if (!read_channel(cursor, first))
        return false;
    *last = *first;
    if (**cursor != '-')
        return true;
    ++*cursor;
    return read_channel(cursor, last) && *first <= *last;
}

static bool add_range(channel_plan *plan, int64_t first, int64_t last)
{
    if (last >= channels_available(plan))
        return FAIL_USAGE("--select names channel %" PRId64 ", but %s run from 0 to %" PRId64, last,
                          plan->real ? "those of real samples" : "they",
                          channels_available(plan) - 1);
    if (last - first >= FERRY_MAX_CHANNELS - plan->outputs)
        return FAIL_USAGE("--select names more than %d channels", FERRY_MAX_CHANNELS);
    for (int64_t channel = first; channel <= last; channel++)
        plan->select[plan->outputs++] = channel;
    return true;
}

bool channels_select(const char *list, channel_plan *plan)
{
    plan->outputs = 0;
    plan->select = malloc(FERRY_MAX_CHANNELS * sizeof *plan->select);
    if (!plan->select)
        return FAIL("out of memory");
    if (!list)
        return add_range(plan, 0, channels_available(plan) - 1);

    for (const char *cursor = list;; cursor++) {
        int64_t first;
        int64_t last;
        if (!read_range(&cursor, &first, &last) || (*cursor && *cursor != ','))
            return FAIL_USAGE("--select takes channels and rising ranges, such as 0,4,8-11, not "
                              "'%s'",
                              list);
        if (!add_range(plan, first, last))
            return false;
        if (!*cursor)
            return true;
    }
}

int64_t channel_offset(const channel_plan *plan, int64_t channel)
{
    return plan->real ? channel : ferry_channel_offset(plan->channels, channel);
}

double channel_frequency(const channel_plan *plan, int64_t channel)
{
    double offset = (double)channel_offset(plan, channel) + plan->offset;
    if (plan->rate == 0)
        return offset / (double)plan->channels;
    return (isnan(plan->center) ? 0 : plan->center) + offset * plan->rate / (double)plan->channels;
}
