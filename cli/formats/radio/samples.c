#include "formats/radio/samples.h"

#include "formats/io/bytes.h"

#include <math.h>
#include <string.h>
#include <strings.h>

static const struct {
    const char *name;
    char kind;
    int part_bytes;
} known_formats[] = {
    {"cf32", 'f', 4}, {"fc32", 'f', 4}, {"cfile", 'f', 4}, {"cf64", 'f', 8},
    {"fc64", 'f', 8}, {"ci32", 'i', 4}, {"cs32", 'i', 4},  {"ci16", 'i', 2},
    {"cs16", 'i', 2}, {"sc16", 'i', 2}, {"ci8", 'i', 1},   {"cs8", 'i', 1},
    {"sc8", 'i', 1},  {"cu32", 'u', 4}, {"cu16", 'u', 2},  {"cu8", 'u', 1},
};

bool sample_format_find(const char *name, sample_format *format)
{
    for (size_t i = 0; i < sizeof known_formats / sizeof *known_formats; i++) {
        size_t length = strlen(known_formats[i].name);
        if (strncasecmp(name, known_formats[i].name, length) != 0)
            continue;
        const char *order = name + length;
        bool big_endian = strcasecmp(order, "_be") == 0;
        if (*order && !big_endian && strcasecmp(order, "_le") != 0)
            continue;
        *format = (sample_format){known_formats[i].kind, known_formats[i].part_bytes, big_endian};
        return true;
    }
    return false;
}

bool sample_format_is_native(sample_format format)
{
    if (format.part_bytes == 1)
        return true;
    if (format.big_endian != HOST_IS_BIG_ENDIAN)
        return false;
    return (format.kind == 'f' && format.part_bytes == 4) ||
           (format.kind == 'i' && format.part_bytes == 2);
}

ferry_type sample_format_type(sample_format format)
{
    if (!sample_format_is_native(format) || format.kind == 'f')
        return FERRY_CF32;
    if (format.kind == 'u')
        return FERRY_CU8;
    return format.part_bytes == 1 ? FERRY_CI8 : FERRY_CI16;
}

void samples_convert(sample_format format, const uint8_t *bytes, int64_t count, float *samples)
{
    /* Flipping the sign bit makes a signed integer an unsigned one, whose zero is `middle`. */
    double half_range = ldexp(1, 8 * format.part_bytes - 1);
    uint64_t flip = format.kind == 'i' ? (uint64_t)half_range : 0;
    double middle = format.kind == 'i' ? half_range : half_range - 0.5;
    double scale = 1 / middle;

    for (int64_t i = 0; i < 2 * count; i++) {
        const uint8_t *part = bytes + i * format.part_bytes;
        if (format.kind == 'f') {
            samples[i] = (float)real_from_bytes(part, format.part_bytes, format.big_endian);
        } else {
            uint64_t bits = unsigned_from_bytes(part, format.part_bytes, format.big_endian);
            samples[i] = (float)(((double)(bits ^ flip) - middle) * scale);
        }
    }
}
