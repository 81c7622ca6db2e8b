/* What image.c and the reader of each format share. */
#ifndef CLI_FORMATS_IMAGE_CODEC_H
#define CLI_FORMATS_IMAGE_CODEC_H

#include "formats/image/image.h"

#define IMAGE_MAX_SIDE INT32_MAX
#define IMAGE_MAX_BYTES ((int64_t)1 << 36)

/* The most bytes that one byte of a deflate stream can stand for. */
#define DEFLATE_BEST_RATIO 1032

bool image_decode_png(const input *file, const image_sink *sink);
bool image_decode_jpeg(const input *file, const image_sink *sink);
bool image_decode_tiff(const input *file, const image_sink *sink);
bool image_decode_webp(const input *file, const image_sink *sink);
bool image_decode_bmp(const input *file, const image_sink *sink);
bool image_decode_pnm(const input *file, const image_sink *sink);

/* Fails unless the file has `least_bytes`, the fewest that could encode an image of this size. */
bool image_check_claim(const input *file, int64_t height, int64_t width, double least_bytes);

/* Tells the sink of memory that is about to be taken. False if it refuses. */
bool image_reserve(const image_sink *sink, int64_t bytes);

/* Checks the limits, tells the sink, and makes room for one packed image. */
bool image_allocate(const input *file, const image_sink *sink, ferry_type type, int64_t height,
                    int64_t width, int64_t channels, image_stack *stack);

/* Hands over a stack that was read, turned upright from an EXIF orientation (1 to 8; others are
 * ignored), or frees one that was not. */
bool image_deliver(const image_sink *sink, bool was_read, image_stack stack, int orientation);

/* The orientation in EXIF data that starts with its byte order mark; 1 if there is none. */
int exif_orientation(const uint8_t *bytes, size_t size);

/* Turns a packed image of 8- or 16-bit CIE L*a*b* into 8-bit sRGB, in place. Its a and b are
 * signed, unless they are offset as in `icc` profiles. Channels after the third are kept. */
bool image_convert_lab(const input *file, bool icc, ferry_array *pixels);

#endif
