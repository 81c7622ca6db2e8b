#include "base/status.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define QUOTE(x) #x
#define VERSION_TEXT(major, minor, patch) QUOTE(major) "." QUOTE(minor) "." QUOTE(patch)

static _Thread_local char message[FY_MESSAGE_BYTES];

const char *ferry_version(void)
{
    return VERSION_TEXT(FERRY_VERSION_MAJOR, FERRY_VERSION_MINOR, FERRY_VERSION_PATCH);
}

const char *ferry_status_name(ferry_status status)
{
    switch (status) {
    case FERRY_OK:
        return "success";
    case FERRY_AGAIN:
        return "timed out";
    case FERRY_END:
        return "end of stream";
    case FERRY_CANCELLED:
        return "cancelled";
    case FERRY_ERROR_ARGUMENT:
        return "bad argument";
    case FERRY_ERROR_MEMORY:
        return "out of memory";
    case FERRY_ERROR_LIMIT:
        return "beyond a limit";
    case FERRY_ERROR_UNSUPPORTED:
        return "unsupported";
    case FERRY_ERROR_UNAVAILABLE:
        return "unavailable";
    case FERRY_ERROR_COMPILE:
        return "compile error";
    case FERRY_ERROR_DEVICE:
        return "device failure";
    }
    return "unknown status";
}

const char *ferry_last_error(void)
{
    return message;
}

void fy_set_message(const char *format, ...)
{
    char text[FY_MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    memcpy(message, text, strlen(text) + 1);
}

void fy_failure_capture(fy_failure *failure, ferry_status status)
{
    failure->status = status;
    memcpy(failure->message, message, strlen(message) + 1);
}

ferry_status fy_failure_raise(const fy_failure *failure)
{
    return FY_FAIL(failure->status, "%s", failure->message);
}

ferry_status fy_progress_report(const ferry_progress *progress, int64_t done, int64_t total)
{
    if (progress && progress->report && !progress->report(progress->user, done, total))
        return FY_FAIL(FERRY_CANCELLED, "cancelled by the progress callback");
    return FERRY_OK;
}
