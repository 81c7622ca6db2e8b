/* How complex samples are stored, and their conversion to a type that the library takes. */
#ifndef CLI_FORMATS_RADIO_SAMPLES_H
#define CLI_FORMATS_RADIO_SAMPLES_H

#include <ferry/array.h>

/* One of a sample's two parts, I and Q. */
typedef struct sample_format {
    char kind; /* 'f', 'i' or 'u'; 0 if the format is not known */
    int part_bytes;
    bool big_endian;
} sample_format;

/* Reads SigMF's names ("ci16", "cf32_le", "cu16_be") and other tools' ("cs16", "fc32", "cfile"),
 * in either case. False, with no failure recorded, if it is none of those. */
bool sample_format_find(const char *name, sample_format *format);

static inline int64_t sample_bytes(sample_format format)
{
    return 2 * (int64_t)format.part_bytes;
}

/* Whether the library takes these bytes as they are. */
bool sample_format_is_native(sample_format format);

/* A native format's own type, else FERRY_CF32. */
ferry_type sample_format_type(sample_format format);

/* Converts `count` samples to cf32. Integers scale as the native types of their kind do. */
void samples_convert(sample_format format, const uint8_t *bytes, int64_t count, float *samples);

#endif
