#include "formats/samples.h"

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
    if (format.big_endian != (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__))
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

static uint64_t load_part(sample_format format, const uint8_t *bytes)
{
    uint64_t bits = 0;
    for (int i = 0; i < format.part_bytes; i++)
        bits = bits << 8 | bytes[format.big_endian ? i : format.part_bytes - 1 - i];
    return bits;
}

static float float_from_bits(uint64_t bits, int bytes)
{
    union {
        uint32_t bits;
        float value;
    } narrow = {(uint32_t)bits};
    union {
        uint64_t bits;
        double value;
    } wide = {bits};
    return bytes == 4 ? narrow.value : (float)wide.value;
}

void samples_convert(sample_format format, const uint8_t *bytes, int64_t count, float *samples)
{
    /* Flipping the sign bit makes a signed integer an unsigned one, whose zero is `middle`. */
    double half_range = ldexp(1, 8 * format.part_bytes - 1);
    uint64_t flip = format.kind == 'i' ? (uint64_t)half_range : 0;
    double middle = format.kind == 'i' ? half_range : half_range - 0.5;
    double scale = 1 / middle;

    for (int64_t i = 0; i < 2 * count; i++) {
        uint64_t bits = load_part(format, bytes + i * format.part_bytes);
        samples[i] = format.kind == 'f' ? float_from_bits(bits, format.part_bytes)
                                        : (float)(((double)(bits ^ flip) - middle) * scale);
    }
}
