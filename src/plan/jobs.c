#include "plan/jobs.h"

#include "base/status.h"
#include "cells/model/model.h"
#include "channelizer/model/model.h"
#include "tiles/model/model.h"
#include "tuner/model/model.h"

_Static_assert(FY_JOBS <= FY_MAX_JOBS, "a record has room for every job");

const fy_job_model *const fy_job_models[FY_JOBS] = {&fy_tiles_model, &fy_channelizer_model,
                                                    &fy_cells_model, &fy_tuner_model};

const char *ferry_job_name(ferry_job job)
{
    return job >= 1 && job <= FY_JOBS ? fy_job_models[job - 1]->name : NULL;
}

ferry_status fy_job_check(ferry_job job)
{
    FY_REQUIRE(ferry_job_name(job), "job is %d, which is not a ferry_job", (int)job);
    return FERRY_OK;
}
