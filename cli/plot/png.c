/* Writes a canvas as a PNG file. */
#include "plot/canvas.h"

#include "failure.h"

#include <png.h>

_Static_assert(sizeof(colour) == 3, "libpng takes the pixels as packed bytes");

bool canvas_write_png(const canvas *picture, output *out)
{
    png_image header = {.version = PNG_IMAGE_VERSION,
                        .width = picture->width,
                        .height = picture->height,
                        .format = PNG_FORMAT_RGB};
    bool encoded =
        png_image_write_to_stdio(&header, output_stream(out), 0, picture->pixels, 0, NULL);
    return output_check(out) && (encoded || FAIL("%s: %s", output_name(out), header.message));
}
