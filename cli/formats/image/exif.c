/* Finds the one EXIF field that changes where a pixel is. */
#include "formats/image/codec.h"

#include "formats/io/bytes.h"

enum {
    ENTRY_BYTES = 12,
    ORIENTATION_TAG = 274,
    TYPE_LONG = 4,
};

/* The number at `offset`, or 0 if the data ends first. */
static uint32_t read_number(const uint8_t *bytes, size_t size, size_t offset, size_t length)
{
    if (offset + length > size)
        return 0;
    return (uint32_t)unsigned_from_bytes(bytes + offset, (int64_t)length, bytes[0] == 'M');
}

int exif_orientation(const uint8_t *bytes, size_t size)
{
    size_t directory = read_number(bytes, size, 4, 4);
    size_t entries = directory ? read_number(bytes, size, directory, 2) : 0;
    for (size_t i = 0; i < entries; i++) {
        size_t entry = directory + 2 + i * ENTRY_BYTES;
        if (read_number(bytes, size, entry, 2) != ORIENTATION_TAG)
            continue;
        size_t length = read_number(bytes, size, entry + 2, 2) == TYPE_LONG ? 4 : 2;
        uint32_t orientation = read_number(bytes, size, entry + 8, length);
        return orientation >= 1 && orientation <= 8 ? (int)orientation : 1;
    }
    return 1;
}
