/* Lists of scored windows, and the order in which they rank. */
#ifndef FY_TILES_CANDIDATES_H
#define FY_TILES_CANDIDATES_H

#include <ferry/base.h>

typedef struct fy_candidate {
    double cost; /* the score times fy_query_sign; never NaN */
    int64_t image;
    int32_t y;
    int32_t x;
    /* The shortlist fills these in. A variant is a query in one pose; see call.h. */
    int32_t query;
    int32_t variant;
} fy_candidate;

typedef struct fy_candidates {
    fy_candidate *items;
    int64_t count;
    int64_t capacity;
} fy_candidates;

static inline bool fy_candidate_precedes(const fy_candidate *a, const fy_candidate *b)
{
    if (a->cost != b->cost)
        return a->cost < b->cost;
    if (a->query != b->query)
        return a->query < b->query;
    if (a->image != b->image)
        return a->image < b->image;
    if (a->y != b->y)
        return a->y < b->y;
    return a->x != b->x ? a->x < b->x : a->variant < b->variant;
}

/* Makes room for `more` beyond the count. */
ferry_status fy_tiles_candidates_reserve(fy_candidates *list, int64_t more);

/* Gives back room that the list is far from using. */
ferry_status fy_tiles_candidates_shrink(fy_candidates *list);

void fy_tiles_candidates_sort(fy_candidates *list);

/* Cuts the list down to its best `count`, of which the worst then comes last. */
void fy_tiles_candidates_keep(fy_candidates *list, int64_t count);

#endif
