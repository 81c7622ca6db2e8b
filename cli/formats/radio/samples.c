#include "formats/radio/samples.h"

#include "formats/io/bytes.h"

#include <math.h>
#include <string.h>
#include <strings.h>

#define PACKED_BITS 12

static const struct {
    const char *name;
    char kind;
    int part_bits;
} known_formats[] = {
    {"cf32", 'f', 32}, {"fc32", 'f', 32}, {"cfile", 'f', 32}, {"cf64", 'f', 64}, {"fc64", 'f', 64},
    {"ci32", 'i', 32}, {"cs32", 'i', 32}, {"ci16", 'i', 16},  {"cs16", 'i', 16}, {"sc16", 'i', 16},
    {"ci12", 'i', 12}, {"cs12", 'i', 12}, {"ci8", 'i', 8},    {"cs8", 'i', 8},   {"sc8", 'i', 8},
    {"cu32", 'u', 32}, {"cu16", 'u', 16}, {"cu8", 'u', 8},    {"rf32", 'f', 32}, {"rf64", 'f', 64},
    {"ri32", 'i', 32}, {"ri16", 'i', 16}, {"ri8", 'i', 8},    {"ru32", 'u', 32}, {"ru16", 'u', 16},
    {"ru8", 'u', 8},
};

bool sample_format_find(const char *name, sample_format *format)
{
    for (size_t i = 0; i < sizeof known_formats / sizeof *known_formats; i++) {
        size_t length = strlen(known_formats[i].name);
        if (strncasecmp(name, known_formats[i].name, length) != 0)
            continue;
        const char *order = name + length;
        bool big_endian =
            strcasecmp(order, "_be") == 0 && known_formats[i].part_bits != PACKED_BITS;
        if (*order && !big_endian && strcasecmp(order, "_le") != 0)
            continue;
        *format = (sample_format){known_formats[i].kind, known_formats[i].part_bits, big_endian,
                                  .real = known_formats[i].name[0] == 'r'};
        return true;
    }
    return false;
}

bool sample_format_is_native(sample_format format)
{
    if (format.part_bits == 8)
        return true;
    if (format.big_endian != HOST_IS_BIG_ENDIAN)
        return false;
    return (format.kind == 'f' && format.part_bits == 32) ||
           (format.kind == 'i' && format.part_bits == 16);
}

ferry_type sample_format_type(sample_format format)
{
    if (format.part_bits == PACKED_BITS)
        return FERRY_CI16;
    if (!sample_format_is_native(format) || format.kind == 'f')
        return format.real ? FERRY_FLOAT32 : FERRY_CF32;
    if (format.kind == 'u')
        return format.real ? FERRY_UINT8 : FERRY_CU8;
    if (format.part_bits == 8)
        return format.real ? FERRY_INT8 : FERRY_CI8;
    return format.real ? FERRY_INT16 : FERRY_CI16;
}

/* Three bytes are a little-endian number, with I in its lower twelve bits and Q in its upper. */
static void unpack(const uint8_t *bytes, int64_t count, uint16_t *parts)
{
    for (int64_t i = 0; i < count; i++) {
        uint64_t both = unsigned_from_bytes(bytes + 3 * i, 3, false);
        parts[2 * i] = (uint16_t)(both << 4);
        parts[2 * i + 1] = (uint16_t)(both >> 12 << 4);
    }
}

static void convert_parts(sample_format format, const uint8_t *bytes, int64_t count, float *parts)
{
    /* Flipping the sign bit makes a signed integer an unsigned one, whose zero is `middle`. */
    double half_range = ldexp(1, format.part_bits - 1);
    uint64_t flip = format.kind == 'i' ? (uint64_t)half_range : 0;
    double middle = format.kind == 'i' ? half_range : half_range - 0.5;
    double scale = 1 / middle;
    int part_bytes = format.part_bits / 8;

    for (int64_t i = 0; i < count; i++) {
        const uint8_t *part = bytes + i * part_bytes;
        if (format.kind == 'f') {
            parts[i] = (float)real_from_bytes(part, part_bytes, format.big_endian);
        } else {
            uint64_t bits = unsigned_from_bytes(part, part_bytes, format.big_endian);
            parts[i] = (float)(((double)(bits ^ flip) - middle) * scale);
        }
    }
}

void samples_convert(sample_format format, const uint8_t *bytes, int64_t count, void *samples)
{
    if (format.part_bits == PACKED_BITS)
        unpack(bytes, count, samples);
    else
        convert_parts(format, bytes, format.real ? count : 2 * count, samples);
}
