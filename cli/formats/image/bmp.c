/* Windows and OS/2 bitmaps: with a palette, plain or in runs, or with 16, 24 or 32 bits a pixel. */
#include "formats/image/codec.h"

#include "failure.h"
#include "formats/io/bytes.h"
#include "smaller.h"

#include <stdlib.h>
#include <string.h>

enum {
    FILE_HEADER_BYTES = 14,
    CORE_HEADER_BYTES = 12, /* OS/2's */
    INFO_HEADER_BYTES = 40,
    MASKS_AT = FILE_HEADER_BYTES + INFO_HEADER_BYTES,
    BEST_RATIO = 1024, /* a run gives 128 pixels a byte, and jumps leave room for more */
    UPSIDE_DOWN = 4,   /* as an EXIF orientation */
};

typedef enum compression {
    PLAIN,
    RUNS_OF_BYTES,
    RUNS_OF_NIBBLES,
    MASKED,
    MASKED_WITH_ALPHA = 6,
} compression;

typedef struct bitmap {
    const input *file;
    int64_t start; /* of the pixels */
    int64_t width;
    int64_t height;
    bool bottom_up;
    int bits;
    compression compression;
    uint32_t masks[4]; /* red, green, blue and alpha */
    int64_t colours;
    uint8_t palette[256][3];
    int channels;
    uint8_t *pixels;
} bitmap;

/* Past the end of the file it is 0. */
static uint32_t number_at(const bitmap *image, int64_t place, int size)
{
    const input *file = image->file;
    return place + size <= (int64_t)file->size
               ? (uint32_t)unsigned_from_bytes(file->bytes + place, size, false)
               : 0;
}

static bool cannot_decode(const bitmap *image, const char *cause)
{
    return FAIL("%s: cannot decode this BMP (%s); save it again, or as PNG", image->file->name,
                cause);
}

static bool has_runs(const bitmap *image)
{
    return image->compression == RUNS_OF_BYTES || image->compression == RUNS_OF_NIBBLES;
}

static int64_t row_bytes(const bitmap *image)
{
    return (image->width * image->bits + 31) / 32 * 4;
}

/* A palette of greys is how a grey image is stored. */
static void read_palette(bitmap *image, int64_t header_bytes)
{
    int entry_bytes = header_bytes == CORE_HEADER_BYTES ? 3 : 4;
    int64_t first = FILE_HEADER_BYTES + header_bytes;
    image->colours = smaller(1 << image->bits, (image->start - first) / entry_bytes);
    image->channels = 1;
    for (int64_t i = 0; i < image->colours; i++) {
        uint8_t *colour = image->palette[i];
        for (int channel = 0; channel < 3; channel++)
            colour[channel] = (uint8_t)number_at(image, first + i * entry_bytes + 2 - channel, 1);
        if (colour[0] != colour[1] || colour[0] != colour[2])
            image->channels = 3;
    }
}

static void read_masks(bitmap *image, int64_t header_bytes)
{
    static const uint32_t usual[2][4] = {{0x7c00, 0x3e0, 0x1f, 0}, {0xff0000, 0xff00, 0xff, 0}};
    memcpy(image->masks, usual[image->bits > 16], sizeof image->masks);
    bool has_alpha =
        image->compression == MASKED_WITH_ALPHA || header_bytes >= INFO_HEADER_BYTES + 16;
    for (int64_t i = 0; image->compression != PLAIN && i < 3 + has_alpha; i++)
        image->masks[i] = number_at(image, MASKS_AT + 4 * i, 4);
    image->channels = image->masks[3] ? 4 : 3;
}

static bool read_header(bitmap *image)
{
    int64_t header_bytes = number_at(image, FILE_HEADER_BYTES, 4);
    bool core = header_bytes == CORE_HEADER_BYTES;
    int64_t height = core ? (int64_t)number_at(image, 20, 2) : (int32_t)number_at(image, 22, 4);
    image->start = number_at(image, 10, 4);
    image->width = core ? (int64_t)number_at(image, 18, 2) : (int32_t)number_at(image, 18, 4);
    image->height = llabs(height);
    image->bottom_up = height > 0;
    image->bits = (int)number_at(image, core ? 24 : 28, 2);
    image->compression = header_bytes >= 20 ? number_at(image, 30, 4) : PLAIN;
    if (header_bytes < CORE_HEADER_BYTES || image->start < FILE_HEADER_BYTES + header_bytes ||
        image->width < 0)
        return cannot_decode(image, "its header is damaged");

    int bits = image->bits;
    bool indexed = bits == 1 || bits == 2 || bits == 4 || bits == 8;
    bool masked = image->compression == MASKED || image->compression == MASKED_WITH_ALPHA;
    if (!(image->compression == PLAIN && (indexed || bits == 24)) &&
        !((image->compression == PLAIN || masked) && (bits == 16 || bits == 32)) &&
        !(has_runs(image) && bits == (image->compression == RUNS_OF_BYTES ? 8 : 4)))
        return cannot_decode(image, "its compression or depth is not supported");
    (indexed ? read_palette : read_masks)(image, header_bytes);
    return true;
}

static bool put_index(const bitmap *image, int64_t y, int64_t x, unsigned index)
{
    if (index >= image->colours)
        return cannot_decode(image, "a colour is not in its palette");
    if (x < image->width) /* runs may go on into a row's padding */
        memcpy(image->pixels + (y * image->width + x) * image->channels, image->palette[index],
               (size_t)image->channels);
    return true;
}

/* Index `x` of those that are packed from `place` on. */
static unsigned index_at(const bitmap *image, int64_t place, int64_t x)
{
    int64_t bit = x * image->bits;
    return number_at(image, place + bit / 8, 1) >> (8 - image->bits - bit % 8) &
           ((1U << image->bits) - 1);
}

static void put_masked(const bitmap *image, int64_t y, int64_t x, uint32_t stored)
{
    uint8_t *pixel = image->pixels + (y * image->width + x) * image->channels;
    for (int channel = 0; channel < image->channels; channel++) {
        uint64_t mask = image->masks[channel];
        pixel[channel] = mask ? (uint8_t)(((stored & mask) * UINT8_MAX + mask / 2) / mask) : 0;
    }
}

static bool read_rows(const bitmap *image)
{
    int size = image->bits / 8;
    for (int64_t y = 0; y < image->height; y++) {
        int64_t row = image->start + y * row_bytes(image);
        for (int64_t x = 0; x < image->width; x++) {
            if (image->bits > 8)
                put_masked(image, y, x, number_at(image, row + x * size, size));
            else if (!put_index(image, y, x, index_at(image, row, x)))
                return false;
        }
    }
    return true;
}

/* Pairs of a count and a byte to repeat. With a count of 0 the byte is a command. */
static bool read_runs(const bitmap *image)
{
    enum {
        END_OF_ROW,
        END_OF_IMAGE,
        JUMP
    };
    for (int64_t i = 0; i < image->height * image->width; i++) /* what is jumped over */
        memcpy(image->pixels + i * image->channels, image->palette[0], (size_t)image->channels);
    int64_t x = 0;
    for (int64_t y = 0, at = image->start; y < image->height;) {
        if (at + 2 > (int64_t)image->file->size)
            return cannot_decode(image, "it is cut short");
        int64_t repeats = number_at(image, at, 1);
        int64_t command = number_at(image, at + 1, 1);
        at += 2;
        int64_t count = repeats ? repeats : command > JUMP ? command : 0;
        for (int64_t i = 0; i < count; i++)
            if (!put_index(image, y, x++,
                           repeats ? index_at(image, at - 1, i % (8 / image->bits))
                                   : index_at(image, at, i)))
                return false;
        if (repeats)
            continue;
        if (command == END_OF_IMAGE)
            break;
        x = command == END_OF_ROW ? 0 : x + (command == JUMP ? number_at(image, at, 1) : 0);
        y += command == JUMP ? number_at(image, at + 1, 1) : command == END_OF_ROW;
        at += command == JUMP ? 2 : (count * image->bits + 15) / 16 * 2;
    }
    return true;
}

bool image_decode_bmp(const input *file, const image_sink *sink)
{
    bitmap image = {.file = file};
    if (!read_header(&image))
        return false;
    double pixels = (double)image.width * (double)image.height;
    /* The last row need not be padded. */
    double stored = has_runs(&image) ? pixels / BEST_RATIO
                                     : (double)row_bytes(&image) * (double)(image.height - 1) +
                                           (double)image.width * image.bits / 8;
    image_stack stack = {.has_alpha = image.channels == 4};
    bool ok =
        image_check_claim(file, image.height, image.width, (double)image.start + stored) &&
        image_allocate(file, sink, FERRY_UINT8, image.height, image.width, image.channels, &stack);
    image.pixels = stack.storage;
    ok = ok && (has_runs(&image) ? read_runs : read_rows)(&image);
    return image_deliver(sink, ok, stack, image.bottom_up ? UPSIDE_DOWN : 1);
}
