/* NumPy's .npy files, versions 1 to 3. */
#ifndef CLI_FORMATS_IO_NPY_H
#define CLI_FORMATS_IO_NPY_H

#include "formats/io/input.h"

#include <ferry/array.h>

typedef struct npy_array {
    /* Aligned and in the host's byte order, with every stride filled in; row-major, or
     * column-major if `fortran_order`. Types that Ferry lacks are converted: bool to uint8,
     * float16 to float32, long double to float64 and complex128 to cf32. */
    ferry_array array;
    int64_t count; /* of elements */
    bool fortran_order;
    void *converted; /* owns the elements, unless they could stay where they were */
} npy_array;

/* Whether it starts as an .npy file does. */
bool npy_recognise(const input *file);

/* The file's bytes must outlive `npy`. A failure leaves nothing to free. */
bool npy_parse(const input *file, npy_array *npy);
void npy_free(npy_array *npy);

/* All elements of a real array as doubles in row-major order, for the caller to free. */
bool npy_to_doubles(const char *name, const npy_array *npy, double **values);

/* To write a file, write this header and then the packed elements. Its length is the same for
 * every shape, so a stream can overwrite it at the end, when the shape is known. `type` is a real
 * type or FERRY_CF32. */
enum {
    NPY_HEADER_BYTES = 256
};
void npy_format_header(char header_bytes[NPY_HEADER_BYTES], ferry_type type, int rank,
                       const int64_t *shape, bool fortran_order);

#endif
