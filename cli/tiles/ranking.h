/* The best matches over all files, gathered a batch at a time. */
#ifndef CLI_TILES_RANKING_H
#define CLI_TILES_RANKING_H

#include "tiles/files.h"

#include <ferry/tiles.h>

typedef struct ranked_match {
    int64_t file;
    ferry_match match; /* `image` counts within the file */
    double cost;       /* the score, negated where the highest is best */
} ranked_match;

typedef struct match_ranking {
    ranked_match *matches;
    int64_t count;
    int64_t capacity;
    int64_t limit; /* for each query; 0 if there is none */
    bool lowest_is_best;
} match_ranking;

match_ranking ranking_start(const ferry_tiles_options *options);
void ranking_free(match_ranking *ranking);

bool ranking_add(match_ranking *ranking, int64_t file, ferry_match match);

/* Puts the matches in the library's order, with files before images, and applies the limit. */
void ranking_settle(match_ranking *ranking);

typedef struct ranking_style {
    bool json;
    bool subpixel;
    bool numbers_queries;
} ranking_style;

/* To standard output. */
void ranking_print(const match_ranking *ranking, const file_list *list, ranking_style style);

#endif
