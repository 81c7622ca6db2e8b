/* A profile. */
#ifndef FY_PROFILE_H
#define FY_PROFILE_H

#include "base/text.h"
#include "placement/store.h"
#include "plan/jobs.h"

struct ferry_profile {
    fy_record records[FY_MAX_DEVICES];
    int64_t count;
    /* For a profile that another version saved: what had to be inferred, and the lines of the
     * costs that this version does not know. */
    bool inferred[FY_MAX_DEVICES][FY_JOBS][FY_MAX_COSTS];
    bool inferred_staging[FY_MAX_DEVICES];
    fy_text unknown_costs[FY_MAX_DEVICES];
    char *text;
};

/* Fills in the text from the records, and the records from a text. */
ferry_status fy_profile_print(ferry_profile *profile);
ferry_status fy_profile_scan(const char *text, ferry_profile *profile);

#endif
