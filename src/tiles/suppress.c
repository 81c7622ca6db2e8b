/* Dropping the matches that lie too close to a better one.
 *
 * Each map is ruled into squares as wide as the least distance. A square can hold one survivor at
 * most, and only those in the nine squares around a window can be too close to it. */
#include <stdlib.h>

#include "base/memory.h"
#include "tiles/shortlist.h"

typedef struct square_table {
    const fy_candidate **slots; /* open addressing; at most half full */
    uint64_t mask;
    int64_t side;
} square_table;

/* The slot that holds the square's survivor, or the empty one that would. */
static const fy_candidate **find_square(const square_table *table, int64_t image, int64_t row,
                                        int64_t column)
{
    const uint64_t golden = 0x9e3779b97f4a7c15U;
    uint64_t hash =
        (((uint64_t)image * golden + (uint64_t)row) * golden + (uint64_t)column) * golden;
    for (uint64_t at = hash ^ hash >> 32;; at++) {
        const fy_candidate **slot = &table->slots[at & table->mask];
        const fy_candidate *held = *slot;
        if (!held || (held->image == image && held->y / table->side == row &&
                      held->x / table->side == column))
            return slot;
    }
}

static bool is_crowded(const square_table *table, const fy_candidate *window)
{
    int64_t row = window->y / table->side;
    int64_t column = window->x / table->side;
    for (int around = 0; around < 9; around++) {
        const fy_candidate *near =
            *find_square(table, window->image, row + around / 3 - 1, column + around % 3 - 1);
        if (near && abs(near->y - window->y) < table->side &&
            abs(near->x - window->x) < table->side)
            return true;
    }
    return false;
}

ferry_status fy_candidates_suppress(fy_candidates *list, int64_t min_distance, int64_t top)
{
    int64_t most = fy_min(list->count, top);
    if (min_distance <= 1 || most <= 1) {
        list->count = most;
        return FERRY_OK;
    }
    int64_t slot_count = 4;
    while (slot_count < 2 * most)
        slot_count *= 2;
    square_table table = {
        .slots = fy_alloc_zeroed(slot_count, sizeof(const fy_candidate *)),
        .mask = (uint64_t)slot_count - 1,
        .side = min_distance,
    };
    if (!table.slots)
        return FERRY_ERROR_MEMORY;

    int64_t kept = 0;
    for (int64_t index = 0; index < list->count && kept < most; index++) {
        if (is_crowded(&table, &list->items[index]))
            continue;
        fy_candidate *match = &list->items[kept++];
        *match = list->items[index];
        *find_square(&table, match->image, match->y / table.side, match->x / table.side) = match;
    }
    list->count = kept;
    fy_free(table.slots);
    return FERRY_OK;
}
