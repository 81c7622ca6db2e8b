#include "failure.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local char message[8192];
static _Thread_local bool bad_usage;

void failure_record(const char *format, ...)
{
    char text[sizeof message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    for (char *c = text; *c; c++)
        if ((unsigned char)*c < ' ' || *c == 0x7f)
            *c = ' ';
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
