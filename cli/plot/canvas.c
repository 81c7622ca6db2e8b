#include "plot/canvas.h"

#include "failure.h"

#include <math.h>
#include <stdlib.h>

colour colour_mix(colour from, colour to, double fraction)
{
    fraction = fmin(fmax(fraction, 0), 1);
    return (colour){(uint8_t)lround(from.red + (to.red - from.red) * fraction),
                    (uint8_t)lround(from.green + (to.green - from.green) * fraction),
                    (uint8_t)lround(from.blue + (to.blue - from.blue) * fraction)};
}

colour colour_map(double level)
{
    static const colour stops[] = {{6, 8, 22},    {34, 24, 92},   {104, 32, 128}, {178, 52, 110},
                                   {236, 98, 62}, {252, 176, 52}, {255, 248, 190}};
    const int spans = sizeof stops / sizeof *stops - 1;
    double position = fmin(fmax(level, 0), 1) * spans;
    int span = position < spans ? (int)position : spans - 1;
    return colour_mix(stops[span], stops[span + 1], position - span);
}

bool canvas_create(canvas *picture, int width, int height)
{
    *picture = (canvas){0};
    if (width > 0 && height > 0)
        picture->pixels = calloc((size_t)width * height, sizeof(colour));
    if (!picture->pixels)
        return FAIL("cannot make a picture of %d by %d pixels", width, height);
    picture->width = width;
    picture->height = height;
    canvas_fill(picture, 0, 0, width, height, COLOUR_BACKGROUND);
    return true;
}

void canvas_destroy(canvas *picture)
{
    free(picture->pixels);
    *picture = (canvas){0};
}

/* Lays `ink` over one pixel, with an opacity from 0 to 1. */
static void blend(canvas *picture, int x, int y, colour ink, double opacity)
{
    if (x < 0 || y < 0 || x >= picture->width || y >= picture->height)
        return;
    colour *pixel = &picture->pixels[(size_t)y * picture->width + x];
    *pixel = colour_mix(*pixel, ink, opacity);
}

static int clamp(int64_t value, int limit)
{
    return value < 0 ? 0 : value > limit ? limit : (int)value;
}

void canvas_fill(canvas *picture, int x, int y, int width, int height, colour ink)
{
    int right = clamp((int64_t)x + width, picture->width);
    int bottom = clamp((int64_t)y + height, picture->height);
    for (int row = clamp(y, bottom); row < bottom; row++)
        for (int column = clamp(x, right); column < right; column++)
            picture->pixels[(size_t)row * picture->width + column] = ink;
}

void canvas_box(canvas *picture, int x, int y, int width, int height, int thickness, colour ink)
{
    canvas_fill(picture, x - thickness, y - thickness, width + 2 * thickness, thickness, ink);
    canvas_fill(picture, x - thickness, y + height, width + 2 * thickness, thickness, ink);
    canvas_fill(picture, x - thickness, y, thickness, height, ink);
    canvas_fill(picture, x + width, y, thickness, height, ink);
}

/* Steps along the line's longer direction, u, and shares each step's ink between the two pixels
 * that it falls between in the other, v. */
void canvas_line(canvas *picture, double x0, double y0, double x1, double y1, colour ink)
{
    if (!isfinite(x1 - x0) || !isfinite(y1 - y0))
        return;
    bool steep = fabs(y1 - y0) > fabs(x1 - x0);
    double u0 = steep ? y0 : x0;
    double u1 = steep ? y1 : x1;
    double v0 = steep ? x0 : y0;
    double v1 = steep ? x1 : y1;
    double slope = u1 == u0 ? 0 : (v1 - v0) / (u1 - u0);
    int u_limit = steep ? picture->height : picture->width;
    int v_limit = steep ? picture->width : picture->height;

    int first = (int)fmin(fmax(round(fmin(u0, u1)), 0), u_limit);
    int last = (int)fmin(fmax(round(fmax(u0, u1)), -1), u_limit);
    for (int u = first; u <= last; u++) {
        double v = v0 + (u - u0) * slope;
        if (!(v > -1 && v < v_limit))
            continue;
        int below = (int)floor(v);
        for (int near = below; near <= below + 1; near++)
            blend(picture, steep ? near : u, steep ? u : near, ink, 1 - fabs(v - near));
    }
}

bool canvas_save(const canvas *picture, const char *path)
{
    output *out = NULL;
    bool ok = output_open(path, &out) && canvas_write_png(picture, out) && output_commit(out);
    output_destroy(out);
    return ok;
}
