/* PNG through libpng. Samples stay as they are stored: no gamma and no colour profile. */
#include "formats/image/codec.h"

#include "failure.h"
#include "formats/io/bytes.h"

#include <png.h>
#include <string.h>

typedef struct decoder {
    const input *file;
    size_t position;
    png_structp png;
    png_infop info;
    image_stack stack;
} decoder;

static void on_error(png_structp png, png_const_charp message)
{
    const decoder *reader = png_get_error_ptr(png);
    failure_record("%s: near byte %zu: damaged PNG (%s); copy or save it again", reader->file->name,
                   reader->position, message);
    png_longjmp(png, 1);
}

/* libpng warns of chunks that do not affect the samples. */
static void on_warning(png_structp png, png_const_charp message)
{
    (void)png;
    (void)message;
}

static void read_bytes(png_structp png, png_bytep target, size_t count)
{
    decoder *reader = png_get_io_ptr(png);
    if (count > reader->file->size - reader->position)
        png_error(png, "it ends early");
    memcpy(target, reader->file->bytes + reader->position, count);
    reader->position += count;
}

/* Text and colour profiles are compressed too, and a few megabytes of them can unpack to gigabytes.
 * This leaves the palette and its transparency. */
static void skip_needless_chunks(png_structp png)
{
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, NULL, -1);
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_AS_DEFAULT, (png_const_bytep) "eXIf", 1);
}

static bool read_image(decoder *reader, const image_sink *sink)
{
    png_structp png = reader->png;
    png_infop info = reader->info;
    png_set_read_fn(png, reader, read_bytes);
    png_set_user_limits(png, IMAGE_MAX_SIDE, IMAGE_MAX_SIDE);
    skip_needless_chunks(png);
    png_read_info(png, info);

    int64_t height = png_get_image_height(png, info);
    int64_t width = png_get_image_width(png, info);
    double stored_bytes = (double)height * (double)png_get_rowbytes(png, info);
    if (!image_check_claim(reader->file, height, width, stored_bytes / DEFLATE_BEST_RATIO))
        return false;

    png_set_expand(png); /* palettes, fewer than 8 bits, and a transparent colour */
    if (!HOST_IS_BIG_ENDIAN)
        png_set_swap(png);
    int passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);

    ferry_type type = png_get_bit_depth(png, info) == 16 ? FERRY_UINT16 : FERRY_UINT8;
    image_stack *stack = &reader->stack;
    stack->has_alpha = png_get_color_type(png, info) & PNG_COLOR_MASK_ALPHA;
    if (!image_allocate(reader->file, sink, type, height, width, png_get_channels(png, info),
                        stack))
        return false;
    for (int pass = 0; pass < passes; pass++)
        for (int64_t y = 0; y < height; y++)
            png_read_row(png, image_slice(stack->pixels, AXIS_Y, y, 1).data, NULL);
    png_read_end(png, info);
    return true;
}

/* libpng fails by a long jump to here. */
static bool try_read_image(decoder *reader, const image_sink *sink)
{
    if (setjmp(png_jmpbuf(reader->png)))
        return false;
    return read_image(reader, sink);
}

static int find_orientation(const decoder *reader)
{
    png_uint_32 size = 0;
    png_bytep exif = NULL;
    png_get_eXIf_1(reader->png, reader->info, &size, &exif);
    return exif_orientation(exif, size);
}

bool image_decode_png(const input *file, const image_sink *sink)
{
    decoder reader = {.file = file};
    reader.png = png_create_read_struct(PNG_LIBPNG_VER_STRING, &reader, on_error, on_warning);
    reader.info = png_create_info_struct(reader.png);
    bool ok = reader.info ? try_read_image(&reader, sink) : FAIL("%s: out of memory", file->name);
    int orientation = ok ? find_orientation(&reader) : 1;
    png_destroy_read_struct(&reader.png, &reader.info, NULL);
    return image_deliver(sink, ok, reader.stack, orientation);
}
