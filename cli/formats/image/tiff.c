/* TIFF and BigTIFF through libtiff, a page at a time. Grey and RGB pages of 8 bits or more keep
 * their values and all their channels; libtiff renders the other kinds to 8 bits. */
#include "formats/image/codec.h"

#include "console.h"
#include "failure.h"
#include "formats/image/tiff_stack.h"
#include "formats/io/bytes.h"
#include "smaller.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <tiffio.h>

typedef struct decoder {
    const input *file;
    const image_sink *sink;
    uint64_t position;
    uint64_t shift; /* added to it, so that one directory serves each image of a stack in turn */
    TIFF *tiff;
    int64_t page;
    double claimed_bytes; /* the fewest that could hold the pages so far */
} decoder;

typedef struct page_tags {
    uint32_t width;
    uint32_t height;
    uint16_t samples;
    uint16_t bits;
    uint16_t format;
    uint16_t photometric;
    uint16_t planar;
    uint16_t compression;
    uint16_t orientation;
    bool has_alpha;
} page_tags;

/* ---- libtiff's view of the bytes, and its messages ---- */

static tmsize_t read_bytes(thandle_t handle, void *target, tmsize_t count)
{
    decoder *reader = handle;
    size_t size = reader->file->size - reader->shift;
    if (reader->position >= size)
        return 0;
    size_t left = size - reader->position;
    size_t taken = (size_t)count < left ? (size_t)count : left;
    memcpy(target, reader->file->bytes + reader->shift + reader->position, taken);
    reader->position += taken;
    return (tmsize_t)taken;
}

static tmsize_t refuse_write(thandle_t handle, void *source, tmsize_t count)
{
    (void)handle;
    (void)source;
    (void)count;
    return -1;
}

static toff_t file_size(thandle_t handle)
{
    return ((const decoder *)handle)->file->size;
}

static toff_t seek(thandle_t handle, toff_t offset, int whence)
{
    decoder *reader = handle;
    toff_t origin = whence == SEEK_SET   ? 0
                    : whence == SEEK_CUR ? reader->position
                                         : file_size(handle);
    reader->position = origin + offset;
    return reader->position;
}

static int close_nothing(thandle_t handle)
{
    (void)handle;
    return 0;
}

/* libtiff's latest error on this thread. */
static _Thread_local char cause[256];
static _Thread_local bool pixels_are_invented;

static void on_error(const char *module, const char *format, va_list arguments)
{
    (void)module;
    if (!pixels_are_invented)
        vsnprintf(cause, sizeof cause, format, arguments);
}

/* The fax and JPEG codecs fill in what a damaged page lacks, and only warn. Other warnings are of
 * tags and slips that lose nothing. */
static void on_warning(const char *module, const char *format, va_list arguments)
{
    (void)module;
    static const char *const signs[] = {"Premature",        "Line length mismatch",
                                        "premature end",    "JPEG data: bad",
                                        "JPEG data: found", "Improper JPEG strip"};
    char warning[sizeof cause];
    vsnprintf(warning, sizeof warning, format, arguments);
    for (size_t i = 0; i < sizeof signs / sizeof *signs && !pixels_are_invented; i++) {
        pixels_are_invented = strstr(warning, signs[i]) != NULL;
        if (pixels_are_invented)
            memcpy(cause, warning, sizeof cause);
    }
}

/* From version 4.5 on, a file has handlers of its own. The global ones may belong to whatever else
 * uses libtiff in this process, such as Pillow in a Python worker. */
#if TIFFLIB_VERSION >= 20221213

static int on_own_error(TIFF *tiff, void *user, const char *module, const char *format,
                        va_list arguments)
{
    (void)tiff, (void)user;
    on_error(module, format, arguments);
    return true;
}

static int on_own_warning(TIFF *tiff, void *user, const char *module, const char *format,
                          va_list arguments)
{
    (void)tiff, (void)user;
    on_warning(module, format, arguments);
    return true;
}

static TIFF *open_tiff(decoder *reader)
{
    TIFFOpenOptions *options = TIFFOpenOptionsAlloc();
    if (!options)
        return NULL;
    TIFFOpenOptionsSetErrorHandlerExtR(options, on_own_error, NULL);
    TIFFOpenOptionsSetWarningHandlerExtR(options, on_own_warning, NULL);
    TIFF *tiff = TIFFClientOpenExt("TIFF", "rm", reader, read_bytes, refuse_write, seek,
                                   close_nothing, file_size, NULL, NULL, options);
    TIFFOpenOptionsFree(options);
    return tiff;
}

#else

static TIFF *open_tiff(decoder *reader)
{
    TIFFSetErrorHandler(on_error);
    TIFFSetWarningHandler(on_warning);
    return TIFFClientOpen("TIFF", "rm", reader, read_bytes, refuse_write, seek, close_nothing,
                          file_size, NULL, NULL);
}

#endif

static void forget_messages(void)
{
    cause[0] = '\0';
    pixels_are_invented = false;
}

static bool cannot_decode(const decoder *reader)
{
    return FAIL("%s: page %" PRId64 ": cannot decode this TIFF (%s); copy or save it again",
                reader->file->name, reader->page, cause[0] ? cause : "it is damaged");
}

/* ---- What a page claims ---- */

static page_tags read_tags(TIFF *tiff)
{
    page_tags tags = {.photometric = PHOTOMETRIC_MINISBLACK};
    TIFFGetField(tiff, TIFFTAG_IMAGEWIDTH, &tags.width);
    TIFFGetField(tiff, TIFFTAG_IMAGELENGTH, &tags.height);
    TIFFGetField(tiff, TIFFTAG_PHOTOMETRIC, &tags.photometric);
    TIFFGetFieldDefaulted(tiff, TIFFTAG_SAMPLESPERPIXEL, &tags.samples);
    TIFFGetFieldDefaulted(tiff, TIFFTAG_BITSPERSAMPLE, &tags.bits);
    TIFFGetFieldDefaulted(tiff, TIFFTAG_SAMPLEFORMAT, &tags.format);
    TIFFGetFieldDefaulted(tiff, TIFFTAG_PLANARCONFIG, &tags.planar);
    TIFFGetFieldDefaulted(tiff, TIFFTAG_COMPRESSION, &tags.compression);
    TIFFGetFieldDefaulted(tiff, TIFFTAG_ORIENTATION, &tags.orientation);

    uint16_t extras = 0;
    uint16_t *kinds = NULL;
    if (TIFFGetField(tiff, TIFFTAG_EXTRASAMPLES, &extras, &kinds) && extras > 0)
        tags.has_alpha = tags.samples > 1 && kinds[extras - 1] != EXTRASAMPLE_UNSPECIFIED;
    return tags;
}

/* The most bytes that one byte can stand for. */
static double best_ratio(uint16_t compression, double row_bytes)
{
    switch (compression) {
    case COMPRESSION_NONE:
        return 1;
    case COMPRESSION_PACKBITS:
        return 64;
    case COMPRESSION_DEFLATE:
    case COMPRESSION_ADOBE_DEFLATE:
        return DEFLATE_BEST_RATIO;
    case COMPRESSION_LZW:
    case COMPRESSION_JPEG:
        return 4096;
    case COMPRESSION_LZMA:
        return 8192;
    case COMPRESSION_ZSTD:
        return 32768;
    case COMPRESSION_CCITTRLE:
    case COMPRESSION_CCITTFAX3:
    case COMPRESSION_CCITTFAX4:
        return 8 * row_bytes; /* a row takes a bit */
    default:
        return INFINITY;
    }
}

static bool check_claims(decoder *reader, const page_tags *tags)
{
    TIFF *tiff = reader->tiff;
    bool tiled = TIFFIsTiled(tiff);
    uint32_t blocks = tiled ? TIFFNumberOfTiles(tiff) : TIFFNumberOfStrips(tiff);
    double block_bytes = (double)(tiled ? TIFFTileSize64(tiff) : TIFFStripSize64(tiff));
    double row_bytes = (double)(tiled ? TIFFTileRowSize64(tiff) : TIFFScanlineSize64(tiff));
    if (blocks == 0 || block_bytes == 0 || block_bytes > IMAGE_MAX_BYTES)
        return cannot_decode(reader);

    /* The last strip of each plane may be short, but is then no longer than the one before. */
    double stored_bytes = fmax(block_bytes, blocks * block_bytes / 2);
    double least_bytes = stored_bytes / best_ratio(tags->compression, row_bytes);
    if (!image_check_claim(reader->file, tags->height, tags->width, least_bytes))
        return false;

    /* Two pages may share their pixels. If any number could, a small file could be of any size. */
    reader->claimed_bytes += least_bytes;
    return reader->claimed_bytes <= 2 * (double)reader->file->size ||
           FAIL("%s: page %" PRId64 ": the pages claim more than the file can hold; copy or save "
                "it again",
                reader->file->name, reader->page);
}

static bool is_lab(const page_tags *tags)
{
    return (tags->photometric == PHOTOMETRIC_CIELAB || tags->photometric == PHOTOMETRIC_ICCLAB) &&
           tags->samples >= 3 && (tags->bits == 8 || tags->bits == 16);
}

/* Such samples, of 12 bits say, follow one another with no regard to bytes. */
static bool is_packed(const page_tags *tags)
{
    return tags->bits > 8 && tags->bits < 16;
}

/* The type that holds the samples as they are, or 0 if the page must be rendered. */
static ferry_type plain_type(const page_tags *tags)
{
    static const ferry_type types[][4] = {
        [SAMPLEFORMAT_UINT] = {FERRY_UINT8, FERRY_UINT16, FERRY_UINT32, FERRY_UINT64},
        [SAMPLEFORMAT_INT] = {FERRY_INT8, FERRY_INT16, FERRY_INT32, FERRY_INT64},
        [SAMPLEFORMAT_IEEEFP] = {0, 0, FERRY_FLOAT32, FERRY_FLOAT64},
    };
    if (is_lab(tags))
        return tags->bits == 8 ? FERRY_UINT8 : FERRY_UINT16;
    if (tags->photometric > PHOTOMETRIC_RGB || tags->format > SAMPLEFORMAT_IEEEFP)
        return 0;
    if (is_packed(tags) && tags->format == SAMPLEFORMAT_UINT)
        return FERRY_UINT16;
    for (int size = 0; size < 4; size++)
        if (tags->bits == 8 << size)
            return types[tags->format][size];
    return 0;
}

/* ---- Plain pages ---- */

static int64_t stored_row_bytes(const ferry_array *block, int bits)
{
    return (block->shape[AXIS_X] * block->shape[AXIS_CHANNEL] * bits + 7) / 8;
}

/* Widens packed rows in place, from the last sample to the first. The high bits come first. */
static void unpack_rows(const ferry_array *block, int64_t rows, int bits)
{
    int64_t samples = block->shape[AXIS_X] * block->shape[AXIS_CHANNEL];
    for (int64_t y = rows - 1; y >= 0; y--) {
        const uint8_t *row = (uint8_t *)block->data + y * stored_row_bytes(block, bits);
        for (int64_t x = samples - 1; x >= 0; x--) {
            int64_t bytes = (x * bits % 8 + bits + 7) / 8;
            uint64_t window = unsigned_from_bytes(row + x * bits / 8, bytes, true);
            ((uint16_t *)block->data)[y * samples + x] =
                window >> (8 * bytes - bits - x * bits % 8) & ((1U << bits) - 1);
        }
    }
}

/* `block` holds the pixels from (top, left) on, of one plane or of all. It may reach past the
 * image's edges. */
static bool read_block(const decoder *reader, const page_tags *tags, const ferry_array *block,
                       uint32_t top, uint32_t left, uint16_t plane, const ferry_array *pixels)
{
    TIFF *tiff = reader->tiff;
    int64_t rows = smaller(block->shape[AXIS_Y], pixels->shape[AXIS_Y] - top);
    int64_t columns = smaller(block->shape[AXIS_X], pixels->shape[AXIS_X] - left);
    tmsize_t needed = rows * stored_row_bytes(block, tags->bits);
    tmsize_t got =
        TIFFIsTiled(tiff)
            ? TIFFReadEncodedTile(tiff, TIFFComputeTile(tiff, left, top, 0, plane), block->data,
                                  image_packed_bytes(block))
            : TIFFReadEncodedStrip(tiff, TIFFComputeStrip(tiff, top, plane), block->data, needed);
    if (got < needed || pixels_are_invented)
        return cannot_decode(reader);
    if (is_packed(tags))
        unpack_rows(block, rows, tags->bits);

    ferry_array source = image_slice(image_slice(*block, AXIS_Y, 0, rows), AXIS_X, 0, columns);
    ferry_array target =
        image_slice(image_slice(*pixels, AXIS_Y, top, rows), AXIS_X, left, columns);
    target = image_slice(target, AXIS_CHANNEL, plane, block->shape[AXIS_CHANNEL]);
    return succeeded(ferry_array_copy(&source, &target));
}

static bool read_blocks(const decoder *reader, const page_tags *tags, const ferry_array *pixels)
{
    uint32_t width = tags->width;
    uint32_t height = 0;
    if (TIFFIsTiled(reader->tiff)) {
        TIFFGetField(reader->tiff, TIFFTAG_TILEWIDTH, &width);
        TIFFGetField(reader->tiff, TIFFTAG_TILELENGTH, &height);
    } else {
        TIFFGetFieldDefaulted(reader->tiff, TIFFTAG_ROWSPERSTRIP, &height);
        height = height < tags->height ? height : tags->height;
    }
    int planes = tags->planar == PLANARCONFIG_SEPARATE ? tags->samples : 1;
    ferry_array block = image_packed(NULL, pixels->type, 1, height, width, tags->samples / planes);
    block.data = malloc(image_packed_bytes(&block));

    bool ok = block.data || FAIL("%s: out of memory", reader->file->name);
    for (int plane = 0; ok && plane < planes; plane++)
        for (int64_t top = 0; ok && top < tags->height; top += height)
            for (int64_t left = 0; ok && left < tags->width; left += width)
                ok = read_block(reader, tags, &block, top, left, plane, pixels);
    free(block.data);
    return ok;
}

/* For grey in which zero is white. */
static void invert_grey(const ferry_array *pixels, int bits)
{
    uint64_t ones = UINT64_MAX >> (64 - bits);
    int64_t size = pixels->strides[AXIS_CHANNEL];
    uint8_t *pixel = pixels->data;
    const uint8_t *end = pixel + image_packed_bytes(pixels);
    for (; pixel < end; pixel += pixels->strides[AXIS_X])
        for (int64_t i = 0; i < size; i++)
            pixel[i] ^= (uint8_t)(ones >> 8 * (HOST_IS_BIG_ENDIAN ? size - 1 - i : i));
}

static bool read_plain(const decoder *reader, const page_tags *tags, image_stack *stack)
{
    stack->has_alpha = tags->has_alpha;
    if (!image_allocate(reader->file, reader->sink, plain_type(tags), tags->height, tags->width,
                        tags->samples, stack) ||
        !read_blocks(reader, tags, &stack->pixels))
        return false;
    if (tags->photometric == PHOTOMETRIC_MINISWHITE && tags->format == SAMPLEFORMAT_UINT)
        invert_grey(&stack->pixels, tags->bits);
    return !is_lab(tags) ||
           image_convert_lab(reader->file, tags->photometric == PHOTOMETRIC_ICCLAB, &stack->pixels);
}

/* ---- Palettes, fewer than 8 bits, YCbCr and CMYK ---- */

static bool read_rendered(const decoder *reader, const page_tags *tags, image_stack *stack)
{
    char refusal[1024] = "Sorry, can not handle this sample format";
    if (tags->format != SAMPLEFORMAT_UINT || !TIFFRGBAImageOK(reader->tiff, refusal))
        return FAIL("%s: page %" PRId64 ": this kind of TIFF is not supported (%s); save it as "
                    "grey or RGB of 8, 16 or 32 bits",
                    reader->file->name, reader->page, refusal);
    if (!image_allocate(reader->file, reader->sink, FERRY_UINT8, tags->height, tags->width, 4,
                        stack))
        return false;

    /* Asking for the page's own orientation leaves its pixels in their stored order. */
    uint32_t *raster = stack->storage;
    if (!TIFFReadRGBAImageOriented(reader->tiff, tags->width, tags->height, raster,
                                   tags->orientation, true) ||
        pixels_are_invented)
        return cannot_decode(reader);
    if (HOST_IS_BIG_ENDIAN)
        TIFFSwabArrayOfLong(raster, (tmsize_t)tags->width * tags->height);
    stack->pixels.shape[AXIS_CHANNEL] = tags->photometric <= PHOTOMETRIC_MINISBLACK ? 1 : 3;
    return true;
}

static bool read_page(decoder *reader)
{
    page_tags tags = read_tags(reader->tiff);
    image_stack stack = {0};
    bool ok =
        check_claims(reader, &tags) && (plain_type(&tags) ? read_plain(reader, &tags, &stack)
                                                          : read_rendered(reader, &tags, &stack));
    return image_deliver(reader->sink, ok, stack, tags.orientation);
}

/* Reads what follows the last directory's page, of the `claimed` images. A program that took some
 * pages out of a stack may have kept its description, and then nothing follows. */
static bool read_rest_of_stack(decoder *reader, double claimed)
{
    TIFF *tiff = reader->tiff;
    page_tags tags = read_tags(tiff);
    uint64_t planes = tags.planar == PLANARCONFIG_SEPARATE ? tags.samples : 1;
    uint64_t page_bytes = TIFFScanlineSize64(tiff) * tags.height * planes;
    uint64_t start = TIFFGetStrileOffset(tiff, 0);
    bool may_follow = reader->page == 0 && tags.compression == COMPRESSION_NONE &&
                      !TIFFIsTiled(tiff) && page_bytes > 0 && start < reader->file->size;
    uint64_t held = may_follow ? (reader->file->size - start) / page_bytes : 1;
    if (held <= 1) {
        console_warn("%s: its description counts %.0f images, but it holds %" PRId64,
                     reader->file->name, claimed, reader->page + 1);
        return true;
    }
    if ((double)held < claimed)
        return FAIL("%s: it holds %" PRIu64 " of its %.0f images; copy or save it again",
                    reader->file->name, held, claimed);
    while ((double)++reader->page < claimed) {
        reader->shift += page_bytes;
        if (!read_page(reader))
            return false;
    }
    return true;
}

static bool read_pages(decoder *reader)
{
    page_tags first = read_tags(reader->tiff);
    double claimed =
        floor(tiff_stack_size(reader->tiff, (double)first.width * first.height * first.samples));
    while (read_page(reader)) {
        if (TIFFLastDirectory(reader->tiff))
            return !(claimed > (double)reader->page + 1) || read_rest_of_stack(reader, claimed);
        reader->page++;
        forget_messages();
        if (!TIFFReadDirectory(reader->tiff))
            return cannot_decode(reader);
    }
    return false;
}

bool image_decode_tiff(const input *file, const image_sink *sink)
{
    forget_messages();

    decoder reader = {.file = file, .sink = sink};
    reader.tiff = open_tiff(&reader);
    if (!reader.tiff)
        return cannot_decode(&reader);
    bool ok = read_pages(&reader);
    TIFFClose(reader.tiff);
    return ok;
}
