#include "units.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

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

/* The suffix becomes an exponent before the conversion, so that "433.92M" is rounded only once. */
bool units_read(const char *value, const char *unit, double *number)
{
    char *end;
    *number = strtod(value, &end);
    int digits = (int)(end - value);
    const char *suffix = end + strspn(end, " ");
    int exponent = 0;
    char scaled[80];
    if (*suffix && strchr("kKMG", *suffix)) {
        exponent = *suffix == 'G' ? 9 : *suffix == 'M' ? 6 : 3;
        suffix++;
        snprintf(scaled, sizeof scaled, "%.*se%d", digits, value, exponent);
        *number = strtod(scaled, &end);
    }
    return digits > 0 && !(exponent && *end) && (!*suffix || strcasecmp(suffix, unit) == 0) &&
           isfinite(*number);
}
