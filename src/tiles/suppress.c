/* Dropping the matches that lie too close to a better one.
 *
 * Each map is ruled into squares as wide as the least distance. A square can hold one survivor at
 * most, and only those in the nine squares around a window can be too close to it.
 *
 * An image that has windows still to come cannot lose any, as a better one may yet displace a
 * match and set its neighbours free. But no match can suppress two windows that are almost twice
 * the least distance apart, so each of a set of those vouches for a match of its own. */
#include <stdlib.h>

#include "base/memory.h"
#include "tiles/shortlist.h"

typedef struct square_table {
    const fy_candidate **slots; /* open addressing; at most half full */
    uint64_t mask;
    const fy_shortlist *shortlist;
} square_table;

static bool is_complete(const fy_shortlist *shortlist, int64_t image)
{
    return shortlist->windows_left[image] == 0;
}

static int64_t square_side(const fy_shortlist *shortlist, int64_t image)
{
    int64_t distance = shortlist->min_distance;
    return is_complete(shortlist, image) ? distance : 2 * distance - 1;
}

/* The slot that holds the square's survivor, or the empty one that would. */
static const fy_candidate **find_square(const square_table *table, int64_t image, int64_t row,
                                        int64_t column)
{
    int64_t side = square_side(table->shortlist, image);
    const uint64_t golden = 0x9e3779b97f4a7c15U;
    uint64_t hash =
        (((uint64_t)image * golden + (uint64_t)row) * golden + (uint64_t)column) * golden;
    for (uint64_t at = hash ^ hash >> 32;; at++) {
        const fy_candidate **slot = &table->slots[at & table->mask];
        const fy_candidate *held = *slot;
        if (!held || (held->image == image && held->y / side == row && held->x / side == column))
            return slot;
    }
}

static bool is_crowded(const square_table *table, const fy_candidate *window)
{
    int64_t side = square_side(table->shortlist, window->image);
    int64_t row = window->y / side;
    int64_t column = window->x / side;
    for (int around = 0; around < 9; around++) {
        const fy_candidate *near =
            *find_square(table, window->image, row + around / 3 - 1, column + around % 3 - 1);
        if (near && abs(near->y - window->y) < side && abs(near->x - window->x) < side)
            return true;
    }
    return false;
}

ferry_status fy_tiles_candidates_suppress(fy_candidates *list, const fy_shortlist *shortlist,
                                          int64_t *certain)
{
    int64_t most = fy_min(list->count, shortlist->top);
    if (shortlist->min_distance <= 1 || most <= 1) {
        list->count = most;
        *certain = most;
        return FERRY_OK;
    }
    int64_t slot_count = 4;
    while (slot_count < 2 * most)
        slot_count *= 2;
    square_table table = {
        .slots = fy_alloc_zeroed(slot_count, sizeof(const fy_candidate *)),
        .mask = (uint64_t)slot_count - 1,
        .shortlist = shortlist,
    };
    if (!table.slots)
        return FERRY_ERROR_MEMORY;

    int64_t kept = 0;
    *certain = 0;
    for (int64_t index = 0; index < list->count && *certain < most; index++) {
        fy_candidate *window = &list->items[kept];
        *window = list->items[index];
        bool crowded = is_crowded(&table, window);
        kept += !crowded || !is_complete(shortlist, window->image);
        if (crowded)
            continue;
        int64_t side = square_side(shortlist, window->image);
        *find_square(&table, window->image, window->y / side, window->x / side) = window;
        ++*certain;
    }
    list->count = kept;
    fy_free(table.slots);
    return FERRY_OK;
}
