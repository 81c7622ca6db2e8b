/* Callers' arrays that are optional, or that the host must read wherever they lie. */
#ifndef FY_JOB_ARRAYS_H
#define FY_JOB_ARRAYS_H

#include "device/array.h"

/* Whether the caller gave this optional array. */
static inline bool fy_array_given(const ferry_array *array)
{
    return array->type != 0 || array->rank != 0 || array->data || array->buffer;
}

/* An input that the host must read. If it is resident on a GPU, `view` is of a copy. */
typedef struct fy_host_array {
    ferry_array view;
    void *copy; /* for fy_free */
} fy_host_array;

ferry_status fy_host_array_open(const ferry_array *array, const char *name, fy_host_array *host);

#endif
