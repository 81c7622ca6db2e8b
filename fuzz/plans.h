/* Planning from a profile, however it was come by. */
#ifndef FUZZ_PLANS_H
#define FUZZ_PLANS_H

#include "fuzz.h"

#include <ferry/plan.h>

#include <math.h>

static inline void check_plan(const ferry_plan *plan)
{
    int winners = 0;
    ferry_estimate estimate = FERRY_EMPTY(ferry_estimate);
    for (int64_t i = 0; ferry_plan_get_estimate(plan, i, &estimate) == FERRY_OK; i++) {
        REQUIRE(isfinite(estimate.total_seconds) && estimate.total_seconds >= 0);
        REQUIRE(isfinite(estimate.max_rate) && isfinite(estimate.latency));
        REQUIRE(estimate.slots >= 0 && estimate.slot_bytes >= 0 && estimate.break_even >= 0);
        REQUIRE(estimate.verdict[0] && (estimate.runs || !estimate.wins));
        winners += estimate.wins;
    }
    REQUIRE(winners == 1 && ferry_plan_verdict(plan)[0]);
}

/* What a profile prints can be read again, and each job that it has can be planned. */
static inline void check_profile(const ferry_profile *profile)
{
    ferry_profile *again;
    REQUIRE(succeeded(ferry_profile_parse(ferry_profile_text(profile), &again)));
    ferry_profile_destroy(again);

    const ferry_workload workloads[] = {
        FERRY_INIT(ferry_workload, .job = FERRY_JOB_TILES, .images = 100, .height = 480,
                   .width = 640, .query_height = 16, .query_width = 16),
        FERRY_INIT(ferry_workload, .job = FERRY_JOB_CHANNELIZER, .channels = 64, .tap_count = 2048,
                   .samples = 1 << 24),
        FERRY_INIT(ferry_workload, .job = FERRY_JOB_CHANNELIZER, .channels = 64, .tap_count = 2048,
                   .rate = 1e8),
        FERRY_INIT(ferry_workload, .job = FERRY_JOB_CELLS, .cells = 1000000),
        FERRY_INIT(ferry_workload, .job = FERRY_JOB_TUNER, .channels = 100, .rate = 2e7),
    };
    for (size_t i = 0; i < sizeof workloads / sizeof *workloads; i++) {
        ferry_plan *plan;
        if (succeeded(ferry_plan_create(profile, &workloads[i], NULL, &plan)))
            check_plan(plan);
        else
            REQUIRE(strstr(failure_message(), "lacks the job") != NULL);
        ferry_plan_destroy(plan);
    }
}

#endif
