#include "tiles/lists.h"

#include "failure.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

enum {
    MOST_VALUES = 1 << 20
};

/* Reads one number, or three with colons between, and moves `text` past them. */
static bool read_range(const char **text, double range[3])
{
    for (int count = 1; count <= 3; count++) {
        char *end;
        range[count - 1] = strtod(*text, &end);
        if (end == *text || !isfinite(range[count - 1]))
            return false;
        *text = end;
        if (*end != ':') {
            range[1] = count == 1 ? range[0] : range[1];
            range[2] = count == 1 ? 1 : range[2];
            return count != 2;
        }
        ++*text;
    }
    return false;
}

bool list_parse(const char *option, const char *text, double **values, int64_t *count)
{
    for (const char *next = text;; next++) {
        double range[3] = {0};
        if (!read_range(&next, range) || (*next && *next != ','))
            return FAIL_USAGE("--%s: '%s' is not numbers or FIRST:LAST:STEP with commas between",
                              option, text);
        double steps = range[2] ? floor((range[1] - range[0]) / range[2] + 1e-9) : -1;
        if (steps < 0)
            return FAIL_USAGE("--%s: in '%s', no step leads from FIRST to LAST", option, text);
        if (steps + (double)*count >= MOST_VALUES)
            return FAIL_USAGE("--%s: '%s' has more than %d values", option, text, MOST_VALUES);
        double *grown = reallocarray(*values, *count + (size_t)steps + 1, sizeof *grown);
        if (!grown)
            return FAIL("out of memory");
        *values = grown;
        /* Rounding makes the third of 0.8:1.2:0.1 print as 1, and the fourth as 1.1. */
        for (int step = 0; step <= (int)steps; step++)
            grown[(*count)++] = step ? round((range[0] + step * range[2]) * 1e12) / 1e12 : range[0];
        if (!*next)
            return true;
    }
}

bool lengths_parse(const char *option, const char *text, int least, int64_t lengths[2])
{
    char *end;
    errno = 0;
    int64_t across = strtoll(text, &end, 10);
    int64_t down = across;
    const char *last = text;
    if (end != text && *end == ',') {
        last = end + 1;
        down = strtoll(last, &end, 10);
    }
    if (end == last || *end || errno || across < least || down < least)
        return FAIL_USAGE("--%s: '%s' is not one length, or two with a comma between, in whole "
                          "pixels from %d up",
                          option, text, least);
    lengths[0] = down;
    lengths[1] = across;
    return true;
}
