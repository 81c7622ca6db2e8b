/* The tile search, as the cost model sees it. */
#ifndef FY_TILES_MODEL_MODEL_H
#define FY_TILES_MODEL_MODEL_H

#include "placement/model.h"

extern const fy_job_model fy_tiles_model;
extern const fy_job_trial fy_tiles_trial;

#endif
