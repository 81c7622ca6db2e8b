/* The command line of ferry cells. */
#ifndef CLI_CELLS_REQUEST_H
#define CLI_CELLS_REQUEST_H

#include "options.h"

#include <ferry/cells.h>

/* The kinds of query: those of ferry_shape, in which a point is one to locate, and then these. */
enum {
    QUERY_CLOSEST = FERRY_SHAPE_PLANE + 1,
    QUERY_RAY,
    QUERY_KINDS
};

/* Whether it is solved for one cell, and does not find every cell by its bounds. */
static inline bool query_has_one_cell(int kind)
{
    return kind == FERRY_SHAPE_POINT || kind >= QUERY_CLOSEST;
}

typedef struct cells_request {
    invocation run;
    const char *paths[QUERY_KINDS]; /* one is given */
    int kind;
    const char *output;
    const char **probes;
    int64_t probe_count;
    bool probe_all;
    bool count;
    double margin;
    bool has_margin;
    bool has_snap;
    ferry_sample_options sample;
    ferry_closest_options closest;
    ferry_intersect_options intersect;
} cells_request;

/* The caller frees `probes`, even after a failure. */
bool cells_request_parse(int argc, char **argv, cells_request *asked);

#endif
