/* A contact sheet of a tile search: the query, and images with their matches boxed or,
 * for a grid of patches, with arrows. */
#ifndef CLI_PLOT_MATCHES_H
#define CLI_PLOT_MATCHES_H

#include "formats/image/image.h"
#include "plot/canvas.h"

#include <ferry/tiles.h>

enum {
    SHEET_MOST_PANELS = 12
};

/* A window's corner and the box within it, in their image's pixels. */
typedef struct match_mark {
    double x;
    double y;
    ferry_match_box box;
    int64_t rank; /* from 1 */
    double score;
} match_mark;

/* A patch's centre, and how far it has moved. */
typedef struct match_arrow {
    double x;
    double y;
    double dx;
    double dy;
} match_arrow;

/* Set `planned`, which decides how large each panel is, and leave the rest zeroed. */
typedef struct match_sheet {
    int planned;
    int count;
    canvas panels[SHEET_MOST_PANELS];
} match_sheet;

/* Draws one image, [1, H, W, C], with at least one mark, the best first. */
bool match_sheet_add(match_sheet *sheet, const ferry_array *pixels, const char *caption,
                     const match_mark *marks, int mark_count);

/* Likewise with at least one arrow. They are magnified to suit patches `spacing` pixels apart. */
bool match_sheet_add_field(match_sheet *sheet, const ferry_array *pixels, const char *caption,
                           const match_arrow *arrows, int64_t arrow_count, double spacing);

/* Lays the panels out under the query and a title. */
bool match_sheet_draw(const match_sheet *sheet, const ferry_array *query, const char *title,
                      canvas *picture);

void match_sheet_free(match_sheet *sheet);

#endif
