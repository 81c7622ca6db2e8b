/* What is known of this machine, kept in the disk cache so that it is found out once. Where the
 * cache cannot be written, it is kept for the life of the process. */
#ifndef FY_STORE_H
#define FY_STORE_H

#include "placement/measure.h"

#define FY_MAX_DEVICES 17 /* the host and sixteen others */

/* Of any measurement, in seconds and in bytes or bytes a second. They keep a plan's sums finite. */
#define FY_MOST_SECONDS 1e6
#define FY_MOST_BYTES 1e18

/* The devices that run kernels, and what it cost to load their drivers and ask. */
typedef struct fy_survey {
    double seconds;
    int64_t count;
    ferry_device_info devices[FY_MAX_DEVICES - 1];
} fy_survey;

/* Recalling loads no driver, and gives false if no survey has been taken. */
bool fy_survey_recall(fy_survey *survey);
void fy_survey_take(fy_survey *survey);

/* In these, `host` is "cpu" or "auto", opened with the options that `device` will have. */

/* Starts a record from what is kept of the device's link and of one job. False if either is not. */
bool fy_record_recall(const ferry_device *host, const ferry_device_info *device,
                      const fy_job_model *model, fy_record *record);

/* Makes a record of `count` jobs, measuring what is not kept, or with `fresh` all of it. */
ferry_status fy_record_obtain(const ferry_device *host, const ferry_device_info *device,
                              const fy_job_model *const *models, int64_t count, bool fresh,
                              fy_meter *meter, fy_record *record);

/* A record with a device's names and limits, and no measurements. */
fy_record fy_record_blank(const ferry_device_info *device);

#endif
