#include "units.h"

#include <stdio.h>

/* `value` is counted in the first prefix, and each is a thousand of the one before. */
static quantity with_prefix(double value, const char *const *prefix, const char *unit)
{
    for (; value >= 999.5 && prefix[1]; prefix++)
        value /= 1000;
    int decimals = value >= 99.95 || value == 0 ? 0 : value >= 9.995 ? 1 : 2;
    quantity result;
    snprintf(result.text, sizeof result.text, value < 1e9 ? "%.*f %s%s" : "%.*e %s%s", decimals,
             value, *prefix, unit);
    return result;
}

quantity units_seconds(double seconds)
{
    static const char *const prefixes[] = {"n", "u", "m", "", NULL};
    return seconds == 0 ? (quantity){"0 s"} : with_prefix(1e9 * seconds, prefixes, "s");
}

quantity units_scaled(double value, const char *unit)
{
    static const char *const prefixes[] = {"", "k", "M", "G", "T", NULL};
    return with_prefix(value, prefixes, unit);
}
