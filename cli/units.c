#include "units.h"

#include "formats/io/text.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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

int units_exponent(char prefix)
{
    static const char prefixes[] = "kmg";
    const char *found = prefix ? strchr(prefixes, tolower((unsigned char)prefix)) : NULL;
    return found ? 3 * (int)(found - prefixes + 1) : 0;
}

/* The suffix becomes an exponent before the conversion, so that "433.92M" is rounded only once. */
bool units_read(const char *value, const char *units, double *number)
{
    char *end;
    *number = strtod(value, &end);
    int digits = (int)(end - value);
    const char *suffix = end + strspn(end, " ");
    int exponent = units_exponent(*suffix);
    char scaled[80];
    if (exponent > 0 && (suffix[1] || strchr("kKMG", *suffix))) { /* "2m" is a length */
        suffix++;
        snprintf(scaled, sizeof scaled, "%.*se%d", digits, value, exponent);
        *number = strtod(scaled, &end);
    }
    return digits > 0 && !(exponent && *end) &&
           (!*suffix || span_is_among(span_of(suffix), units)) && isfinite(*number);
}
