/* Numbers as files store them: in either byte order, and at any alignment. */
#ifndef CLI_FORMATS_IO_BYTES_H
#define CLI_FORMATS_IO_BYTES_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define HOST_IS_BIG_ENDIAN (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)

/* `size` is at most 8. */
static inline uint64_t unsigned_from_bytes(const void *bytes, int64_t size, bool big_endian)
{
    const uint8_t *b = bytes;
    uint64_t value = 0;
    for (int64_t i = 0; i < size; i++)
        value = value << 8 | b[big_endian ? i : size - 1 - i];
    return value;
}

/* `size` is 4 or 8. */
static inline double real_from_bytes(const void *bytes, int64_t size, bool big_endian)
{
    uint64_t bits = unsigned_from_bytes(bytes, size, big_endian);
    uint32_t low_bits = (uint32_t)bits;
    float single;
    double wide;
    memcpy(&single, &low_bits, sizeof single);
    memcpy(&wide, &bits, sizeof wide);
    return size == 4 ? single : wide;
}

#endif
