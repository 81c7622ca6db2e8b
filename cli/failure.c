#include "failure.h"

#include "console.h"

#include <string.h>

static _Thread_local char message[CONSOLE_LINE_BYTES];
static _Thread_local bool bad_usage;

void failure_record(const char *format, ...)
{
    char text[sizeof message];
    va_list arguments;
    va_start(arguments, format);
    console_format(text, format, arguments);
    va_end(arguments);
    memcpy(message, text, strlen(text) + 1);
}

const char *failure_message(void)
{
    return message;
}

void failure_blame_usage(void)
{
    bad_usage = true;
}

bool failure_is_usage(void)
{
    return bad_usage;
}
