/* Failing with a message. */
#ifndef FY_STATUS_H
#define FY_STATUS_H

#include <ferry/base.h>

#define FY_MESSAGE_BYTES 4096

/* Sets this thread's message: one line, lower case, naming the argument and the cause.
 * ferry_last_error() may be among the arguments. */
__attribute__((format(printf, 1, 2), cold)) void fy_set_message(const char *format, ...);

/* `return FY_FAIL(status, format, ...)`. A macro, so that analysers see which status it gives. */
#define FY_FAIL(status, ...) (fy_set_message(__VA_ARGS__), (status))

/* Returns from the caller unless `call` gives FERRY_OK. For functions with nothing to clean up. */
#define FY_TRY(call)                      \
    do {                                  \
        ferry_status fy_status_ = (call); \
        if (fy_status_ != FERRY_OK)       \
            return fy_status_;            \
    } while (0)

/* Returns FERRY_ERROR_ARGUMENT from the caller, with this message, unless `condition` holds. */
#define FY_REQUIRE(condition, ...)                             \
    do {                                                       \
        if (!(condition))                                      \
            return FY_FAIL(FERRY_ERROR_ARGUMENT, __VA_ARGS__); \
    } while (0)

/* A failure on its way from one thread to another. */
typedef struct fy_failure {
    ferry_status status;
    char message[FY_MESSAGE_BYTES];
} fy_failure;

/* Keeps `status` with this thread's message. */
void fy_failure_capture(fy_failure *failure, ferry_status status);

/* Makes the kept message this thread's, and returns the kept status. */
ferry_status fy_failure_raise(const fy_failure *failure);

/* FERRY_CANCELLED if the callback says stop. `progress` and its callback may be NULL. */
ferry_status fy_progress_report(const ferry_progress *progress, int64_t done, int64_t total);

#endif
