/* The checks on a launch. */
#ifndef FY_PROGRAM_LAUNCH_H
#define FY_PROGRAM_LAUNCH_H

#include <ferry/program.h>

/* Those that need no kernel. Also writes out the sizes that were left at 0. */
ferry_status fy_program_check_launch(const ferry_device *device, ferry_launch *launch);

/* For the back ends, which alone know a kernel's parameters and how much local memory it uses. */
ferry_status fy_program_check_parameters(const ferry_launch *launch, int64_t parameter_count);
ferry_status fy_program_check_local_bytes(const ferry_launch *launch, int64_t used, int64_t limit);

#endif
