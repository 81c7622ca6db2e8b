/* ferry_tiles_merge: one ranking from the matches of several searches. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/options.h"
#include "tiles/shortlist.h"

typedef struct merge_entry {
    int64_t ranking; /* the query, unless all are ranked together */
    double cost;
    const ferry_match *match;
} merge_entry;

static int compare_entries(const void *left, const void *right)
{
    const merge_entry *a = left;
    const merge_entry *b = right;
    if (a->ranking == b->ranking && a->cost != b->cost)
        return a->cost < b->cost ? -1 : 1;
    const int64_t keys[][2] = {{a->match->query, b->match->query},
                               {a->match->image, b->match->image},
                               {a->match->y, b->match->y},
                               {a->match->x, b->match->x},
                               {a->match - b->match, 0}};
    for (int key = 0; key < FY_COUNT(keys); key++)
        if (keys[key][0] != keys[key][1])
            return keys[key][0] < keys[key][1] ? -1 : 1;
    return 0;
}

ferry_status ferry_tiles_merge(const ferry_match *matches, int64_t count,
                               const ferry_tiles_options *options, int64_t *order, int64_t *kept)
{
    ferry_tiles_options own;
    FY_TRY(FY_OPTIONS_READ(&own, options));
    FY_REQUIRE(count >= 0, "count: %" PRId64 " is negative", count);
    FY_REQUIRE(own.top >= 0, "top: %" PRId64 " is negative", own.top);
    FY_REQUIRE(kept && ((matches && order) || count == 0), "%s: the pointer is null",
               !kept     ? "kept"
               : matches ? "order"
                         : "matches");
    for (int64_t index = 0; index < count; index++)
        FY_REQUIRE(!isnan(matches[index].score), "matches: the score of %" PRId64 " is NaN", index);
    merge_entry *entries = fy_alloc(count, sizeof *entries);
    if (!entries)
        return FERRY_ERROR_MEMORY;
    double sign = fy_metric_sign(own.metric);
    for (int64_t index = 0; index < count; index++) {
        const ferry_match *match = &matches[index];
        entries[index] = (merge_entry){own.joint ? 0 : match->query, sign * match->score, match};
    }
    qsort(entries, (size_t)count, sizeof *entries, compare_entries);

    int64_t top = own.per_image ? INT64_MAX : fy_tiles_top_of(&own);
    *kept = 0;
    for (int64_t index = 0; index < count; index++)
        if (index < top || entries[index - top].ranking != entries[index].ranking)
            order[(*kept)++] = entries[index].match - matches;
    fy_free(entries);
    return FERRY_OK;
}
