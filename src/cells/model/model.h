/* The cell locator, as the cost model sees it. */
#ifndef FY_CELLS_MODEL_MODEL_H
#define FY_CELLS_MODEL_MODEL_H

#include "placement/model.h"

extern const fy_job_model fy_cells_model;
extern const fy_job_trial fy_cells_trial;

#endif
