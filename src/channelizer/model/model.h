/* The channelizer, as the cost model sees it. */
#ifndef FY_CHANNELIZER_MODEL_MODEL_H
#define FY_CHANNELIZER_MODEL_MODEL_H

#include "placement/model.h"

extern const fy_job_model fy_channelizer_model;
extern const fy_job_trial fy_channelizer_trial;

#endif
