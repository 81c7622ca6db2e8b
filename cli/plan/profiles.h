/* Where the program gets a profile. */
#ifndef CLI_PLAN_PROFILES_H
#define CLI_PLAN_PROFILES_H

#include "formats/io/input.h"
#include "options.h"

#include <ferry/plan.h>

/* Of the devices that --device and --threads ask for, and of one job or, with 0, of all. */
bool profile_measure(const invocation *run, ferry_job job, bool fresh, ferry_profile **profile);

bool profile_parse(const input *file, ferry_profile **profile);
bool profile_read(const char *path, ferry_profile **profile);

#endif
