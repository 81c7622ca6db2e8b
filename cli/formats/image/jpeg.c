/* JPEG through libjpeg. */
#include "formats/image/codec.h"

#include "failure.h"
#include "formats/io/bytes.h"
#include "smaller.h"

#include <setjmp.h>
#include <stdio.h>
#include <string.h>

#include <jpeglib.h>

#include <jerror.h>

enum {
    FIRST_MARKER = 0xc0,
    SCAN_MARKER = 0xda,
    EXIF_MARKER = JPEG_APP0 + 1,
    MOST_SCANS = 500, /* encoders write about ten, and each is a pass over the whole image */
};

typedef struct decoder {
    const input *file;
    struct jpeg_decompress_struct jpeg;
    struct jpeg_error_mgr errors;
    jmp_buf escape;
    image_stack stack;
    int orientation;
} decoder;

static _Noreturn void give_up(decoder *reader, const char *cause)
{
    failure_record("%s: row %u: cannot decode this JPEG (%s); copy or save it again",
                   reader->file->name, reader->jpeg.output_scanline, cause);
    longjmp(reader->escape, 1);
}

static void on_error(j_common_ptr jpeg)
{
    char message[JMSG_LENGTH_MAX];
    jpeg->err->format_message(jpeg, message);
    give_up(jpeg->client_data, message);
}

/* libjpeg invents the pixels that a damaged file lacks and only warns, so a warning is an error,
 * but for the slips of real encoders that lose nothing. */
static void on_message(j_common_ptr jpeg, int level)
{
    int code = jpeg->err->msg_code;
    if (level < 0 && code != JWRN_EXTRANEOUS_DATA && code != JWRN_JFIF_MAJOR &&
        code != JWRN_ADOBE_XFORM && code != JWRN_NOT_SEQUENTIAL)
        on_error(jpeg);
}

/* Within a scan, 0xff is followed by 0 or a restart marker, neither of which has a length. */
static int64_t count_scans(const input *file)
{
    const uint8_t *end = file->bytes + file->size;
    int64_t scans = 0;
    for (const uint8_t *at = file->bytes; (at = memchr(at, 0xff, (size_t)(end - at)));) {
        if (end - at < 4 || at[1] == JPEG_EOI)
            break;
        bool has_length =
            at[1] >= FIRST_MARKER && at[1] != 0xff && (at[1] < JPEG_RST0 || at[1] > JPEG_EOI);
        scans += at[1] == SCAN_MARKER;
        at += has_length ? smaller(2 + (int64_t)unsigned_from_bytes(at + 2, 2, true), end - at) : 1;
    }
    return scans;
}

static int find_orientation(jpeg_saved_marker_ptr marker)
{
    static const char prefix[6] = "Exif\0";
    for (; marker; marker = marker->next)
        if (marker->data_length >= sizeof prefix && !memcmp(marker->data, prefix, sizeof prefix))
            return exif_orientation(marker->data + sizeof prefix,
                                    marker->data_length - sizeof prefix);
    return 1;
}

/* Puts RGB where CMY was. Adobe's encoder, which set the custom, stores 255 for no ink. */
static void convert_cmyk(ferry_array *pixels)
{
    uint8_t *pixel = pixels->data;
    for (const uint8_t *end = pixel + image_packed_bytes(pixels); pixel < end; pixel += 4)
        for (int channel = 0; channel < 3; channel++)
            pixel[channel] = (uint8_t)((pixel[channel] * pixel[3] + 127) / 255);
    pixels->shape[AXIS_CHANNEL] = 3;
}

static bool read_image(decoder *reader, const image_sink *sink)
{
    struct jpeg_decompress_struct *jpeg = &reader->jpeg;
    jpeg_create_decompress(jpeg);
    jpeg_mem_src(jpeg, reader->file->bytes, reader->file->size);
    jpeg_save_markers(jpeg, EXIF_MARKER, UINT16_MAX);
    jpeg_read_header(jpeg, TRUE);
    jpeg_calc_output_dimensions(jpeg);
    reader->orientation = find_orientation(jpeg->marker_list);
    if (jpeg_has_multiple_scans(jpeg) && count_scans(reader->file) > MOST_SCANS)
        give_up(reader, "too many progressive scans");

    /* Huffman coding spends at least one bit on each block of 8x8 pixels. */
    int64_t height = jpeg->output_height;
    int64_t width = jpeg->output_width;
    double least_bytes = jpeg->arith_code ? 0 : (double)(height * width) / 64 / 8;
    if (!image_check_claim(reader->file, height, width, least_bytes) ||
        !image_allocate(reader->file, sink, FERRY_UINT8, height, width, jpeg->output_components,
                        &reader->stack))
        return false;

    jpeg_start_decompress(jpeg);
    while (jpeg->output_scanline < height) {
        JSAMPROW row = image_slice(reader->stack.pixels, AXIS_Y, jpeg->output_scanline, 1).data;
        jpeg_read_scanlines(jpeg, &row, 1);
    }
    if (jpeg->out_color_space == JCS_CMYK)
        convert_cmyk(&reader->stack.pixels);
    return true;
}

/* libjpeg fails by a long jump to here. */
static bool try_read_image(decoder *reader, const image_sink *sink)
{
    if (setjmp(reader->escape))
        return false;
    return read_image(reader, sink);
}

bool image_decode_jpeg(const input *file, const image_sink *sink)
{
    decoder reader = {.file = file};
    reader.jpeg.client_data = &reader;
    reader.jpeg.err = jpeg_std_error(&reader.errors);
    reader.errors.error_exit = on_error;
    reader.errors.emit_message = on_message;
    bool ok = try_read_image(&reader, sink);
    jpeg_destroy_decompress(&reader.jpeg);
    return image_deliver(sink, ok, reader.stack, reader.orientation);
}
