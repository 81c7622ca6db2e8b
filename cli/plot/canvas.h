/* A picture to draw on. x runs right and y down; whatever falls outside is clipped. */
#ifndef CLI_PLOT_CANVAS_H
#define CLI_PLOT_CANVAS_H

#include "formats/io/output.h"

typedef struct colour {
    uint8_t red, green, blue;
} colour;

/* The palette that all plots share. */
#define COLOUR_BACKGROUND ((colour){18, 21, 28})
#define COLOUR_GRID ((colour){58, 64, 78})
#define COLOUR_MUTED ((colour){142, 151, 168})
#define COLOUR_TEXT ((colour){230, 233, 239})
#define COLOUR_ACCENT ((colour){255, 196, 48})
#define COLOUR_SECOND ((colour){72, 202, 228})

/* `from` at 0 and `to` at 1. */
colour colour_mix(colour from, colour to, double fraction);

/* A heat map that brightens steadily from 0 (or less, or NaN) to 1 (or more). */
colour colour_map(double level);

typedef struct canvas {
    int width;
    int height;
    colour *pixels; /* row by row */
} canvas;

/* Starts as COLOUR_BACKGROUND. */
bool canvas_create(canvas *picture, int width, int height);
void canvas_destroy(canvas *picture);

void canvas_fill(canvas *picture, int x, int y, int width, int height, colour ink);

/* A frame that lies just outside the rectangle, so that it hides nothing within. */
void canvas_box(canvas *picture, int x, int y, int width, int height, int thickness, colour ink);

/* A smooth line, one pixel wide. Whole coordinates are the centres of pixels. */
void canvas_line(canvas *picture, double x0, double y0, double x1, double y1, colour ink);

/* One line of text with its top left corner at x, y. Each character takes `scale` times
 * CANVAS_GLYPH_WIDTH by CANVAS_GLYPH_HEIGHT pixels; one outside ASCII shows as a box. */
enum {
    CANVAS_GLYPH_WIDTH = 6,
    CANVAS_GLYPH_HEIGHT = 9
};
__attribute__((format(printf, 6, 7))) void canvas_text(canvas *picture, int x, int y, int scale,
                                                       colour ink, const char *format, ...);
int canvas_text_width(const char *text, int scale);

/* Writes a PNG file to an open output, for the caller to commit; or to `path`, all in one. */
bool canvas_write_png(const canvas *picture, output *out);
bool canvas_save(const canvas *picture, const char *path);

#endif
