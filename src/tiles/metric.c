/* The metrics' names. */
#include <string.h>

#include "base/status.h"
#include "tiles/query.h"

static const char *const metric_names[] = {
    "sad", "ssd", "ssd-normed", "ccorr", "ccorr-normed", "ccoeff", "ncc",
};

const char *ferry_metric_name(ferry_metric metric)
{
    return (uint32_t)metric < FY_COUNT(metric_names) ? metric_names[metric] : NULL;
}

ferry_status ferry_metric_from_name(const char *name, ferry_metric *metric)
{
    FY_REQUIRE(name && metric, "metric: the pointer is null");
    for (int index = 0; index < FY_COUNT(metric_names); index++) {
        if (strcmp(name, metric_names[index]) == 0) {
            *metric = (ferry_metric)index;
            return FERRY_OK;
        }
    }
    return FY_FAIL(FERRY_ERROR_ARGUMENT,
                   "metric: \"%s\" is none of sad, ssd, ssd-normed, ccorr, ccorr-normed, ccoeff "
                   "and ncc",
                   name);
}

bool ferry_metric_lowest_is_best(ferry_metric metric)
{
    return fy_metric_is_difference(metric);
}
