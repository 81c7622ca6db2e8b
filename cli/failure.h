/* How the program's parts fail: they record one line and return false, and main prints it. */
#ifndef CLI_FAILURE_H
#define CLI_FAILURE_H

#include <ferry/base.h>

/* Records this thread's failure: the file, the place in it, the cause and the remedy, as in
 * "boxes.csv: line 3: 5 numbers where a box has 6; write xmin,xmax,ymin,ymax,zmin,zmax".
 * Control characters become spaces. failure_message() may be among the arguments. */
__attribute__((format(printf, 1, 2), cold)) void failure_record(const char *format, ...);

/* `return FAIL(format, ...)`. A macro, so that analysers see that it is false. */
#define FAIL(...) (failure_record(__VA_ARGS__), false)

/* The same for a bad command line, after which the exit status is 2 and not 1. */
#define FAIL_USAGE(...) (failure_record(__VA_ARGS__), failure_blame_usage(), false)
void failure_blame_usage(void);

const char *failure_message(void);
bool failure_is_usage(void);

/* Whether a library call succeeded; if not, its message becomes the failure. */
static inline bool succeeded(ferry_status status)
{
    return status == FERRY_OK || FAIL("%s", ferry_last_error());
}

#endif
