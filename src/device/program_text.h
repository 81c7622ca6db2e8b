/* The text that a driver's compiler is given. */
#ifndef FY_PROGRAM_TEXT_H
#define FY_PROGRAM_TEXT_H

#include <ferry/program.h>

/* A comment that names the device's compiler and target, then the defines, the dialect, and each
 * source under its own name and line numbers. The memory is from fy_alloc. */
ferry_status fy_program_text(const ferry_device *device, const ferry_program_options *options,
                             const char *dialect_defines, char **text);

/* Some compilers ignore #line, and report a place in the whole text: "<kernel>:171". This rewrites
 * each such place in the thread's message as a source's name and line. */
void fy_program_name_places(const char *text);

#endif
