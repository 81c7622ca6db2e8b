/* Ctrl-C, SIGTERM and SIGHUP. By default they remove unfinished outputs and end the program, so
 * most commands need do nothing. */
#ifndef CLI_SIGNALS_H
#define CLI_SIGNALS_H

#include <stdbool.h>

/* Must run before any other thread exists. A closed pipe and a file size limit become errors of
 * the write that meets them. */
bool signals_install(void);

/* For a stream: from now on the first signal only asks for a stop, and the second ends the
 * program. After the first, an output that waits a second or two for its reader fails. */
void signals_defer(void);

/* Undoes that. If a stop has been requested already, the program has a second or two left. */
void signals_resume(void);

/* Asks for a stop, as that first signal does. */
void signals_request_stop(void);

bool signals_stop_requested(void);

/* Sleeps until `descriptor` can be read, and returns false if a stop is requested or
 * console_seconds() passes `deadline` first. That may be INFINITY. */
bool signals_wait_readable(int descriptor, double deadline);

#endif
