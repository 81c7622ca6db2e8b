/* One element of an array of any real type. */
#ifndef CLI_FORMATS_IO_ELEMENT_H
#define CLI_FORMATS_IO_ELEMENT_H

#include <ferry/array.h>

static inline double element_value(ferry_type type, const void *element)
{
    switch (type) {
    case FERRY_UINT8:
        return *(const uint8_t *)element;
    case FERRY_UINT16:
        return *(const uint16_t *)element;
    case FERRY_UINT32:
        return *(const uint32_t *)element;
    case FERRY_UINT64:
        return (double)*(const uint64_t *)element;
    case FERRY_INT8:
        return *(const int8_t *)element;
    case FERRY_INT16:
        return *(const int16_t *)element;
    case FERRY_INT32:
        return *(const int32_t *)element;
    case FERRY_INT64:
        return (double)*(const int64_t *)element;
    case FERRY_FLOAT32:
        return *(const float *)element;
    default:
        return *(const double *)element;
    }
}

static inline bool is_floating(ferry_type type)
{
    return type == FERRY_FLOAT32 || type == FERRY_FLOAT64;
}

#endif
