/* The matches over all files, gathered a batch at a time. */
#ifndef CLI_TILES_RANKING_H
#define CLI_TILES_RANKING_H

#include "tiles/files.h"

#include <ferry/tiles.h>

typedef struct ranked_match {
    int64_t file;
    int64_t image;     /* within the file */
    ferry_match match; /* whose `image` counts through the whole run */
    ferry_match_box box;
    int64_t from_y; /* under --grid, the patch's first pixel in the query */
    int64_t from_x;
} ranked_match;

/* Without angles or scales, a match's box is its window, which is `size` high and wide. */
ferry_match_box upright_box(const ferry_match *match, const int64_t size[2]);

/* It starts as zeroes. */
typedef struct match_ranking {
    ranked_match *matches;
    int64_t count;
    int64_t capacity;
} match_ranking;

void ranking_free(match_ranking *ranking);

bool ranking_add(match_ranking *ranking, ranked_match entry);

/* Leaves what one search of all the images, with these options, would have found. */
bool ranking_settle(match_ranking *ranking, const ferry_tiles_options *options);

typedef struct ranking_style {
    bool json;
    bool subpixel;
    bool numbers_queries;
    bool boxes;
    bool shifts;
} ranking_style;

/* To standard output. */
bool ranking_print(const match_ranking *ranking, const file_list *list, ranking_style style);

#endif
