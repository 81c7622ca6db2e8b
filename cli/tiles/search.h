/* One run of `ferry tiles`: files are decoded by feed.c, gathered by batch.c, searched by
 * best.c or pairs.c, and listed by ranking.c. */
#ifndef CLI_TILES_SEARCH_H
#define CLI_TILES_SEARCH_H

#include "tiles/grid.h"
#include "tiles/map.h"
#include "tiles/queries.h"
#include "tiles/ranking.h"

typedef struct tile_search {
    /* What is asked. */
    ferry_device *device;
    ferry_tiles_options options;
    double *angles; /* the options' lists */
    double *scales;
    bool paired; /* query n meets image n alone */
    patch_grid grid;
    query_set queries;
    file_list files;
    const char *map_path; /* may be NULL */

    /* What comes of it. */
    working_type working;
    match_ranking ranking;
    score_map map;      /* not committed */
    int64_t bad_files;  /* each was named on standard error, unless it is the only file... */
    char *sole_problem; /* ...whose message is then kept here */
} tile_search;

static inline bool search_has_grid(const tile_search *search)
{
    return search->grid.patch[0] > 0;
}

/* Whether its rows are those of pairs, in their order, and not a ranking. */
static inline bool search_is_pairwise(const tile_search *search)
{
    return search->paired || search_has_grid(search);
}

/* Succeeds if each query met an image that it fits, even though some files were bad. */
bool search_run(tile_search *search);

/* Records the failure that bad files amount to, if there were any. */
bool search_read_every_file(const tile_search *search);

/* Draws the images that hold the best matches. */
bool search_plot(const tile_search *search, output *out);

void search_free(tile_search *search);

#endif
