#include "tiles/matches.h"

#include "base/checked.h"
#include "base/memory.h"

ferry_status fy_tiles_matches_extend(ferry_matches *matches, int64_t more, bool with_boxes)
{
    int64_t count = fy_size_add(matches->count, more);
    ferry_match *items = fy_realloc(matches->items, count, sizeof *items);
    if (!items)
        return FERRY_ERROR_MEMORY;
    matches->items = items;
    if (with_boxes) {
        ferry_match_box *boxes = fy_realloc(matches->boxes, count, sizeof *boxes);
        if (!boxes)
            return FERRY_ERROR_MEMORY;
        matches->boxes = boxes;
    }
    matches->count = count;
    return FERRY_OK;
}

ferry_status fy_tiles_matches_hand_over(ferry_status status, ferry_matches *made,
                                        ferry_matches **matches)
{
    if (status == FERRY_OK)
        *matches = made;
    else
        ferry_matches_destroy(made);
    return status;
}

int64_t ferry_matches_count(const ferry_matches *matches)
{
    return matches ? matches->count : 0;
}

const ferry_match *ferry_matches_data(const ferry_matches *matches)
{
    return matches ? matches->items : NULL;
}

const ferry_match_box *ferry_matches_boxes(const ferry_matches *matches)
{
    return matches ? matches->boxes : NULL;
}

void ferry_matches_destroy(ferry_matches *matches)
{
    if (matches) {
        fy_free(matches->items);
        fy_free(matches->boxes);
    }
    fy_free(matches);
}
