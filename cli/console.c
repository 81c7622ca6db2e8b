#include "console.h"

#include <stdio.h>
#include <time.h>
#include <unistd.h>

#define PROGRESS_INTERVAL 0.25 /* seconds */

/* Guarded by the lock of stderr. */
static struct {
    bool quiet;
    bool progress_shown;
    double progress_due;
} console;

void console_set_quiet(bool quiet)
{
    console.quiet = quiet;
}

double console_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

void console_clear(void)
{
    flockfile(stderr);
    if (console.progress_shown)
        fputs("\r\033[K", stderr);
    console.progress_shown = false;
    funlockfile(stderr);
}

void console_format(char line[CONSOLE_LINE_BYTES], const char *format, va_list arguments)
{
    vsnprintf(line, CONSOLE_LINE_BYTES, format, arguments);
    for (char *c = line; *c; c++)
        if ((unsigned char)*c < ' ' || *c == 0x7f)
            *c = ' ';
}

static void print_line(const char *prefix, const char *format, va_list arguments)
{
    if (console.quiet)
        return;
    char text[CONSOLE_LINE_BYTES];
    console_format(text, format, arguments);
    console_clear();
    fprintf(stderr, "%s%s\n", prefix, text);
}

void console_warn(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_line("ferry: warning: ", format, arguments);
    va_end(arguments);
}

void console_note(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_line("", format, arguments);
    va_end(arguments);
}

/* The first call only starts the clock, so that a short run shows nothing. */
void console_progress(const char *label, int64_t done, int64_t total)
{
    double now = console_seconds();
    flockfile(stderr);
    if (now >= console.progress_due) {
        if (console.progress_due > 0 && !console.quiet && isatty(STDERR_FILENO)) {
            if (total > 0)
                fprintf(stderr, "\r%s: %.0f%%\033[K", label, 100.0 * (double)done / (double)total);
            else
                fprintf(stderr, "\r%s: %lld\033[K", label, (long long)done);
            console.progress_shown = true;
        }
        console.progress_due = now + PROGRESS_INTERVAL;
    }
    funlockfile(stderr);
}

static bool report(void *label, int64_t done, int64_t total)
{
    console_progress(label, done, total);
    if (done == total)
        console_clear();
    return true;
}

ferry_progress console_reporter(const char *label)
{
    return (ferry_progress){.report = report, .user = (void *)label};
}
