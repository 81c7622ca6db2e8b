/* The kinds of element. */
#ifndef CLI_FORMATS_IO_ELEMENT_H
#define CLI_FORMATS_IO_ELEMENT_H

#include <ferry/array.h>

static inline bool is_floating(ferry_type type)
{
    return type == FERRY_FLOAT32 || type == FERRY_FLOAT64;
}

#endif
