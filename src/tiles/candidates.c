#include "tiles/candidates.h"

#include "base/checked.h"
#include "base/memory.h"

/* Up to here, insertion sorts faster than partitioning does. */
#define SHORT_LIST 12

static ferry_status resize(fy_candidates *list, int64_t capacity)
{
    fy_candidate *items = fy_realloc(list->items, capacity, sizeof *items);
    if (!items)
        return FERRY_ERROR_MEMORY;
    list->items = items;
    list->capacity = capacity;
    return FERRY_OK;
}

ferry_status fy_tiles_candidates_reserve(fy_candidates *list, int64_t more)
{
    if (more <= list->capacity - list->count)
        return FERRY_OK;
    return resize(list, fy_max(fy_size_add(list->count, more), 2 * list->capacity + 2));
}

ferry_status fy_tiles_candidates_shrink(fy_candidates *list)
{
    return list->capacity > 4 * list->count + 4 ? resize(list, list->count) : FERRY_OK;
}

static void swap(fy_candidate *a, fy_candidate *b)
{
    fy_candidate moved = *a;
    *a = *b;
    *b = moved;
}

/* Puts one item in its place, with the better ones before it, and gives that place. The item comes
 * from a scattered position, as scores often rise or fall steadily along a row. Every item is
 * moved, whichever side it belongs to, because a branch on that would be a coin toss. */
static int64_t partition(fy_candidate *items, int64_t count)
{
    uint64_t scatter = (uint64_t)count * 0x9e3779b97f4a7c15U >> 16;
    swap(&items[scatter % (uint64_t)count], &items[count - 1]);
    const fy_candidate pivot = items[count - 1];
    int64_t better = 0;
    for (int64_t at = 0; at < count - 1; at++) {
        bool precedes = fy_candidate_precedes(&items[at], &pivot);
        swap(&items[at], &items[better]);
        better += precedes;
    }
    swap(&items[better], &items[count - 1]);
    return better;
}

static void sort_by_insertion(fy_candidate *items, int64_t count)
{
    for (int64_t sorted = 1; sorted < count; sorted++)
        for (int64_t at = sorted; at > 0 && fy_candidate_precedes(&items[at], &items[at - 1]); at--)
            swap(&items[at], &items[at - 1]);
}

void fy_tiles_candidates_sort(fy_candidates *list)
{
    /* The longer side of each partition waits, so no more wait than a count has bits. */
    fy_candidates waiting[64];
    waiting[0] = *list;
    for (int depth = 1; depth > 0;) {
        fy_candidates part = waiting[--depth];
        while (part.count > SHORT_LIST) {
            int64_t place = partition(part.items, part.count);
            fy_candidates before = {.items = part.items, .count = place};
            fy_candidates after = {.items = part.items + place + 1,
                                   .count = part.count - place - 1};
            waiting[depth++] = before.count > after.count ? before : after;
            part = before.count > after.count ? after : before;
        }
        sort_by_insertion(part.items, part.count);
    }
}

void fy_tiles_candidates_keep(fy_candidates *list, int64_t count)
{
    int64_t low = 0;
    int64_t high = list->count;
    while (high - low > 1) {
        int64_t place = low + partition(list->items + low, high - low);
        if (place == count - 1)
            break;
        if (place < count)
            low = place + 1;
        else
            high = place;
    }
    list->count = count;
}
