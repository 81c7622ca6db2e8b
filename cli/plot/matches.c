#include "plot/matches.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum {
    SHEET_WIDTH = 1120,
    MARGIN = 24,
    QUERY_SIDE = 80,
    TEXT_SCALE = 2,
    LINE_HEIGHT = (CANVAS_GLYPH_HEIGHT + 2) * TEXT_SCALE,
    CAPTION_HEIGHT = 2 * LINE_HEIGHT + 8,
    MOST_LABELS = 20, /* in one panel; more would hide it */
    MOST_SAMPLES = 8, /* averaged along each side of a reduced pixel */
};

/* Smaller shifts are noise, and are not magnified to fill the picture. */
#define LEAST_MEAN_SHIFT 0.25

/* ---- Images ---- */

typedef struct levels {
    double black;
    double white;
} levels;

/* Three or more channels show as RGB, and fewer as the grey of the first. */
static int shown_channels(const ferry_array *pixels)
{
    return pixels->shape[AXIS_CHANNEL] >= 3 ? 3 : 1;
}

/* Bytes show as they are; other types are stretched over their finite range. */
static levels find_levels(const ferry_array *pixels)
{
    if (pixels->type == FERRY_UINT8)
        return (levels){0, 255};
    levels range = {INFINITY, -INFINITY};
    for (int64_t y = 0; y < pixels->shape[AXIS_Y]; y++) {
        for (int64_t x = 0; x < pixels->shape[AXIS_X]; x++) {
            for (int channel = 0; channel < shown_channels(pixels); channel++) {
                double value = image_value(pixels, y, x, channel);
                if (isfinite(value))
                    range = (levels){fmin(range.black, value), fmax(range.white, value)};
            }
        }
    }
    return range;
}

/* The zoom that fits an image into a frame; whole if it enlarges, so that pixels stay square. */
static double fitting_zoom(const ferry_array *pixels, int width, int height)
{
    double zoom =
        fmin(width / (double)pixels->shape[AXIS_X], height / (double)pixels->shape[AXIS_Y]);
    return zoom > 1 ? floor(zoom) : zoom;
}

static int zoomed(const ferry_array *pixels, int axis, double zoom)
{
    return (int)fmax(1, round((double)pixels->shape[axis] * zoom));
}

static int64_t unzoomed(const ferry_array *pixels, int axis, double zoom, double position)
{
    return (int64_t)fmin(position / zoom, (double)pixels->shape[axis] - 1);
}

/* The mean of a grid of samples over the part of the image that one pixel of the picture shows. */
static uint8_t shade(const ferry_array *pixels, levels range, double zoom, int row, int column,
                     int channel)
{
    int samples = (int)fmin(ceil(1 / zoom), MOST_SAMPLES);
    double sum = 0;
    for (int i = 0; i < samples; i++)
        for (int j = 0; j < samples; j++)
            sum += image_value(pixels, unzoomed(pixels, AXIS_Y, zoom, row + (i + 0.5) / samples),
                               unzoomed(pixels, AXIS_X, zoom, column + (j + 0.5) / samples),
                               channel % shown_channels(pixels));
    double level = (sum / (samples * samples) - range.black) / (range.white - range.black);
    return (uint8_t)lround(255 * fmin(fmax(level, 0), 1));
}

static void draw_image(canvas *picture, int left, int top, const ferry_array *pixels, double zoom)
{
    levels range = find_levels(pixels);
    for (int row = 0; row < zoomed(pixels, AXIS_Y, zoom); row++) {
        for (int column = 0; column < zoomed(pixels, AXIS_X, zoom); column++) {
            colour ink = {shade(pixels, range, zoom, row, column, 0),
                          shade(pixels, range, zoom, row, column, 1),
                          shade(pixels, range, zoom, row, column, 2)};
            canvas_fill(picture, left + column, top + row, 1, 1, ink);
        }
    }
}

/* ---- Panels ---- */

static int sheet_columns(const match_sheet *sheet)
{
    return sheet->planned <= 1 ? 1 : sheet->planned <= 4 ? 2 : sheet->planned <= 9 ? 3 : 4;
}

enum {
    FRAME = 2,
    LABEL_HEIGHT = CANVAS_GLYPH_HEIGHT * TEXT_SCALE
};

/* A point in the box's own axes, from its centre, as x and y on the panel. */
static void place_point(const ferry_match_box *box, double zoom, double right, double down,
                        double point[2])
{
    double cosine = cos(box->angle * M_PI / 180);
    double sine = sin(box->angle * M_PI / 180);
    point[0] = (box->centre_x + 0.5) * zoom - 0.5 + right * cosine + down * sine;
    point[1] = (box->centre_y + 0.5) * zoom - 0.5 - right * sine + down * cosine;
}

/* A frame round a turned box, with a tick out of its top edge to show which way up it is. Gives its
 * highest corner. */
static void draw_turned_frame(canvas *panel, const ferry_match_box *box, double zoom, colour ink,
                              int *left, int *top)
{
    static const double signs[5][2] = {{-1, -1}, {1, -1}, {1, 1}, {-1, 1}, {-1, -1}};
    double from[2];
    double to[2];
    *top = panel->height;
    for (int ring = 2 * FRAME + 2; ring > 0; ring--) {
        double right = (box->width * zoom + ring) / 2;
        double down = (box->height * zoom + ring) / 2;
        for (int side = 0; side < 4; side++) {
            place_point(box, zoom, signs[side][0] * right, signs[side][1] * down, from);
            place_point(box, zoom, signs[side + 1][0] * right, signs[side + 1][1] * down, to);
            canvas_line(panel, from[0], from[1], to[0], to[1],
                        ring > 2 * FRAME ? COLOUR_BACKGROUND : ink);
            if (from[1] < *top) {
                *left = (int)from[0];
                *top = (int)from[1];
            }
        }
    }
    for (int across = -FRAME; across <= FRAME; across++) {
        place_point(box, zoom, across / 2.0, -box->height * zoom / 2, from);
        place_point(box, zoom, across / 2.0, -box->height * zoom / 2 - 5 * FRAME, to);
        canvas_line(panel, from[0], from[1], to[0], to[1], ink);
    }
}

static void draw_mark(canvas *panel, const match_mark *mark, double zoom, bool labelled)
{
    /* A window at the image's edge gives up a little of itself, so that its frame shows. */
    int left = (int)fmax(round(mark->x * zoom), FRAME);
    int top = (int)fmax(round(mark->y * zoom), FRAME);
    int right = (int)fmin(round((mark->x + mark->box.width) * zoom), panel->width - FRAME);
    int bottom = (int)round((mark->y + mark->box.height) * zoom);
    colour ink = mark->rank == 1 ? COLOUR_ACCENT : COLOUR_SECOND;
    if (mark->box.angle != 0) {
        draw_turned_frame(panel, &mark->box, zoom, ink, &left, &top);
    } else {
        canvas_box(panel, left, top, right - left, bottom - top, FRAME + 1, COLOUR_BACKGROUND);
        canvas_box(panel, left, top, right - left, bottom - top, FRAME, ink);
    }
    if (!labelled)
        return;

    char label[24];
    snprintf(label, sizeof label, "%" PRId64, mark->rank);
    int y = top >= LABEL_HEIGHT + FRAME ? top - LABEL_HEIGHT - FRAME : top;
    canvas_fill(panel, left - FRAME, y, canvas_text_width(label, TEXT_SCALE) + 4, LABEL_HEIGHT,
                ink);
    canvas_text(panel, left + 1, y + 2, TEXT_SCALE, COLOUR_BACKGROUND, "%s", label);
}

/* A text that is too long loses its start, as file names differ most at their ends. */
static void draw_caption(canvas *panel, int y, colour ink, const char *text)
{
    const char *ellipsis = canvas_text_width(text, TEXT_SCALE) > panel->width ? ".." : "";
    int room = panel->width - canvas_text_width(ellipsis, TEXT_SCALE);
    while (canvas_text_width(text, TEXT_SCALE) > room)
        text++;
    canvas_text(panel, 0, y, TEXT_SCALE, ink, "%s%s", ellipsis, text);
}

/* Starts the next panel with its image. */
static bool begin_panel(match_sheet *sheet, const ferry_array *pixels, canvas **panel, double *zoom)
{
    int width = (SHEET_WIDTH - MARGIN) / sheet_columns(sheet) - MARGIN;
    *zoom = fitting_zoom(pixels, width, width < 720 ? width : 720);
    *panel = &sheet->panels[sheet->count];
    if (!canvas_create(*panel, width, zoomed(pixels, AXIS_Y, *zoom) + CAPTION_HEIGHT))
        return false;
    sheet->count++;
    draw_image(*panel, 0, 0, pixels, *zoom);
    return true;
}

static void end_panel(canvas *panel, const char *caption, const char *note)
{
    int top = panel->height - 2 * LINE_HEIGHT;
    draw_caption(panel, top, COLOUR_TEXT, caption);
    draw_caption(panel, top + LINE_HEIGHT, COLOUR_MUTED, note);
}

bool match_sheet_add(match_sheet *sheet, const ferry_array *pixels, const char *caption,
                     const match_mark *marks, int mark_count)
{
    canvas *panel;
    double zoom;
    if (!begin_panel(sheet, pixels, &panel, &zoom))
        return false;
    for (int i = mark_count - 1; i >= 0; i--)
        draw_mark(panel, &marks[i], zoom, i < MOST_LABELS);
    char best[96];
    snprintf(best, sizeof best, "%.0f,%.0f: %.7g", marks->x, marks->y, marks->score);
    end_panel(panel, caption, best);
    return true;
}

/* Its head is two strokes back from the tip. A patch that has not moved is a dot. */
static void draw_arrow(canvas *panel, const match_arrow *arrow, double zoom, double gain)
{
    double x = (arrow->x + 0.5) * zoom - 0.5;
    double y = (arrow->y + 0.5) * zoom - 0.5;
    double dx = arrow->dx * gain * zoom;
    double dy = arrow->dy * gain * zoom;
    canvas_fill(panel, (int)x, (int)y, 2, 2, COLOUR_ACCENT);
    canvas_line(panel, x, y, x + dx, y + dy, COLOUR_ACCENT);
    for (int side = -1; side <= 1; side += 2)
        canvas_line(panel, x + dx, y + dy, x + 0.7 * dx - side * 0.15 * dy,
                    y + 0.7 * dy + side * 0.15 * dx, COLOUR_ACCENT);
}

bool match_sheet_add_field(match_sheet *sheet, const ferry_array *pixels, const char *caption,
                           const match_arrow *arrows, int64_t arrow_count, double spacing)
{
    canvas *panel;
    double zoom;
    if (!begin_panel(sheet, pixels, &panel, &zoom))
        return false;
    for (int at = 0; at < panel->width * panel->height; at++)
        panel->pixels[at] = colour_mix(panel->pixels[at], COLOUR_BACKGROUND, 0.5);

    double mean = 0;
    for (int64_t i = 0; i < arrow_count; i++)
        mean += hypot(arrows[i].dx, arrows[i].dy) / (double)arrow_count;
    double gain = fmax(1, floor(0.75 * spacing / fmax(mean, LEAST_MEAN_SHIFT)));
    for (int64_t i = 0; i < arrow_count; i++)
        draw_arrow(panel, &arrows[i], zoom, gain);
    char note[96];
    snprintf(note, sizeof note, "mean %.2f px, drawn x%.0f", mean, gain);
    end_panel(panel, caption, note);
    return true;
}

/* ---- The sheet ---- */

/* Returns the y below the panels, and copies them in unless `picture` is NULL. */
static int place_panels(const match_sheet *sheet, int top, canvas *picture)
{
    int columns = sheet_columns(sheet);
    int bottom = top;
    for (int i = 0; i < sheet->count; i++) {
        const canvas *panel = &sheet->panels[i];
        if (i % columns == 0)
            top = bottom;
        if (top + panel->height + MARGIN > bottom)
            bottom = top + panel->height + MARGIN;
        int left = MARGIN + i % columns * (panel->width + MARGIN);
        for (int row = 0; picture && row < panel->height; row++)
            memcpy(&picture->pixels[(top + row) * picture->width + left],
                   &panel->pixels[row * panel->width], panel->width * sizeof(colour));
    }
    return bottom;
}

bool match_sheet_draw(const match_sheet *sheet, const ferry_array *query, const char *title,
                      canvas *picture)
{
    int header = QUERY_SIDE + 2 * MARGIN;
    if (!canvas_create(picture, SHEET_WIDTH, place_panels(sheet, header, NULL)))
        return false;
    place_panels(sheet, header, picture);

    double zoom = fitting_zoom(query, QUERY_SIDE, QUERY_SIDE);
    int width = zoomed(query, AXIS_X, zoom);
    int height = zoomed(query, AXIS_Y, zoom);
    int top = (header - height) / 2;
    draw_image(picture, MARGIN + 1, top, query, zoom);
    canvas_box(picture, MARGIN + 1, top, width, height, 1, COLOUR_MUTED);

    int left = 2 * MARGIN + width;
    canvas_text(picture, left, MARGIN + 12, TEXT_SCALE + 1, COLOUR_TEXT, "%s", title);
    canvas_text(picture, left, MARGIN + 52, TEXT_SCALE, COLOUR_MUTED,
                "for this %" PRId64 "x%" PRId64 " query", query->shape[AXIS_X],
                query->shape[AXIS_Y]);
    return true;
}

void match_sheet_free(match_sheet *sheet)
{
    for (int i = 0; i < sheet->count; i++)
        canvas_destroy(&sheet->panels[i]);
    sheet->count = 0;
}
