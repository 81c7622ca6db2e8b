/* Arrays: how data goes in and out, from host memory or resident on a device. */
#ifndef FERRY_ARRAY_H
#define FERRY_ARRAY_H

#include <ferry/buffer.h>

FERRY_BEGIN_DECLS

/* Elements are in the host's byte order. */
typedef enum ferry_type {
    FERRY_UINT8 = 1,
    FERRY_UINT16 = 2,
    FERRY_UINT32 = 3,
    FERRY_UINT64 = 4,
    FERRY_INT8 = 5,
    FERRY_INT16 = 6,
    FERRY_INT32 = 7,
    FERRY_INT64 = 8,
    FERRY_FLOAT32 = 9,
    FERRY_FLOAT64 = 10,
    /* Complex samples: I, then Q. */
    FERRY_CF32 = 11,
    FERRY_CI16 = 12, /* stands for v / 32768 */
    FERRY_CI8 = 13,  /* v / 128 */
    FERRY_CU8 = 14,  /* (v - 127.5) / 127.5 */
} ferry_type;

#define FERRY_MAX_RANK 6

/* A view, which owns nothing. Element (i, j, ...) lies i * strides[0] + j * strides[1] + ... bytes
 * from the first, so row-major, column-major, sliced and reversed data all go in as they are:
 *
 *     ferry_array rgb = {.data = pixels, .type = FERRY_UINT8, .rank = 3, .shape = {h, w, 3}};
 *
 * Ferry never writes to an array that a call takes as input.
 */
typedef struct ferry_array {
    void *data;           /* the first element, in host memory; or NULL, and it lies... */
    ferry_buffer *buffer; /* ...in this buffer... */
    int64_t offset;       /* ...this many bytes in */
    ferry_type type;
    int32_t rank;
    int64_t shape[FERRY_MAX_RANK];
    int64_t strides[FERRY_MAX_RANK]; /* in bytes; all zero means packed and row-major... */
    bool literal_strides;            /* ...unless this is set: then one element is repeated */
} ferry_array;

/* The size of one element, or 0 if `type` is none of the above. */
FERRY_API int64_t ferry_type_bytes(ferry_type type);

/* "uint8", "float32", "ci16" and so on; "unknown" if `type` is none of the above. */
FERRY_API const char *ferry_type_name(ferry_type type);

/* Makes a packed, row-major copy of a host array on `device`. The caller ends it with
 * ferry_buffer_destroy(resident->buffer). A failure leaves `resident` as it was. */
FERRY_API ferry_status ferry_array_upload(ferry_device *device, const ferry_array *source,
                                          ferry_array *resident);

/* Copies between arrays of one type and shape that do not overlap. Either may be resident, and
 * either may have any strides. It returns when the copy is complete, and is ordered with queued
 * work as ferry_buffer_write is. */
FERRY_API ferry_status ferry_array_copy(const ferry_array *source, const ferry_array *target);

/* The element at that address, of any real type. */
static inline double ferry_element_value(ferry_type type, const void *element)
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

FERRY_END_DECLS

#endif
