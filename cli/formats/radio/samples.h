/* How samples are stored, and their conversion to a type that the library takes. */
#ifndef CLI_FORMATS_RADIO_SAMPLES_H
#define CLI_FORMATS_RADIO_SAMPLES_H

#include <ferry/array.h>

/* A complex sample has two parts, I and Q, and a real one has one. */
typedef struct sample_format {
    char kind; /* 'f', 'i' or 'u'; 0 if the format is not known */
    int part_bits;
    bool big_endian;
    bool real;
} sample_format;

/* Reads SigMF's names ("ci16", "rf32_le", "cu16_be") and other tools' ("cs16", "fc32", "cfile"),
 * in either case. False, with no failure recorded, if it is none of those. */
bool sample_format_find(const char *name, sample_format *format);

static inline int64_t sample_bytes(sample_format format)
{
    return (format.real ? 1 : 2) * format.part_bits / 8;
}

/* Whether the library takes these bytes as they are. */
bool sample_format_is_native(sample_format format);

/* What the library is given: a complex type, or for real samples FERRY_FLOAT32, FERRY_INT16,
 * FERRY_INT8 or FERRY_UINT8. */
ferry_type sample_format_type(sample_format format);

/* Converts `count` samples that are not native to that type. Integers scale as the native types of
 * their kind do. */
void samples_convert(sample_format format, const uint8_t *bytes, int64_t count, void *samples);

#endif
