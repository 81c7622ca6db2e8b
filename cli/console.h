/* Standard error: warnings, notes and progress, all silenced by --quiet. Thread-safe. */
#ifndef CLI_CONSOLE_H
#define CLI_CONSOLE_H

#include <ferry/base.h>

#include <stdarg.h>

#define CONSOLE_LINE_BYTES 8192

void console_set_quiet(bool quiet);

/* Makes a message one line, whatever it quotes: control characters become spaces. */
void console_format(char line[CONSOLE_LINE_BYTES], const char *format, va_list arguments);

/* One line, "ferry: warning: ...". */
__attribute__((format(printf, 1, 2))) void console_warn(const char *format, ...);

/* One line, as it is given. */
__attribute__((format(printf, 1, 2))) void console_note(const char *format, ...);

/* Updates the progress line: on a terminal only, and a few times a second at most, so it is cheap
 * to call often. A `total` of 0 means that it is unknown. */
void console_progress(const char *label, int64_t done, int64_t total);

/* The same, as a library call takes it. `label` must outlive that call. */
ferry_progress console_reporter(const char *label);

/* Erases the progress line. Call it before printing results. */
void console_clear(void);

/* Seconds on a clock that never steps. */
double console_seconds(void);

#endif
