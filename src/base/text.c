#include "base/text.h"

#include <locale.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"

/* glibc and musl give a static object for this one, so it cannot fail and is never freed. */
static locale_t plain_locale(void)
{
    return newlocale(LC_ALL_MASK, "C", (locale_t)0);
}

static int print(char *buffer, size_t capacity, const char *format, va_list arguments)
{
    va_list copy;
    va_copy(copy, arguments);
    locale_t previous = uselocale(plain_locale());
    int length = vsnprintf(buffer, capacity, format, copy);
    uselocale(previous);
    va_end(copy);
    return length;
}

static ferry_status add(fy_text *text, const char *format, va_list arguments)
{
    int64_t needed = text->length + print(NULL, 0, format, arguments) + 1;
    if (needed > text->capacity) {
        char *data = fy_realloc(text->data, 2 * needed, 1);
        if (!data)
            return FERRY_ERROR_MEMORY;
        text->data = data;
        text->capacity = 2 * needed;
    }
    text->length += print(text->data + text->length, needed - text->length, format, arguments);
    return FERRY_OK;
}

void fy_text_add(fy_text *text, const char *format, ...)
{
    if (text->status != FERRY_OK)
        return;
    va_list arguments;
    va_start(arguments, format);
    text->status = add(text, format, arguments);
    va_end(arguments);
}

double fy_text_number(const char *text, char **end)
{
    return strtod_l(text, end, plain_locale());
}
