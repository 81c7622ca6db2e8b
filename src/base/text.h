/* Text for other programs to read, whose numbers have a decimal point in every locale. */
#ifndef FY_TEXT_H
#define FY_TEXT_H

#include <ferry/base.h>

/* Starts as zeroes. The owner frees `data`. */
typedef struct fy_text {
    char *data;
    int64_t length;
    int64_t capacity;
    ferry_status status; /* after a failure, adding does nothing; so one check at the end will do */
} fy_text;

__attribute__((format(printf, 2, 3))) void fy_text_add(fy_text *text, const char *format, ...);

/* As strtod. */
double fy_text_number(const char *text, char **end);

#endif
