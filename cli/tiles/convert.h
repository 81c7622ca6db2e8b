/* Brings a query and images of unlike types and channels to one form. */
#ifndef CLI_TILES_CONVERT_H
#define CLI_TILES_CONVERT_H

#include "formats/image/image.h"

/* What a whole search works in, so that all its scores are on one scale. It starts zeroed. */
typedef struct working_type {
    ferry_type type;  /* uint8, uint16, float32 or float64 */
    bool has_16_bits; /* so 8-bit samples are multiplied by 257 */
} working_type;

/* Makes room for samples of type `met`. Returns whether that changed anything. */
bool working_type_widen(working_type *working, ferry_type met);

/* Copies images to `target`, which has their shape and the working type. Three channels become
 * their luma if `target` has one. */
bool convert_pixels(const ferry_array *source, working_type working, const ferry_array *target);

/* A view of grey pixels in which each of `channels` channels is that grey. */
ferry_array repeat_grey(ferry_array grey, int64_t channels);

/* A view of the first image as [h, w, C], which is how the library takes a query. */
ferry_array as_query(ferry_array pixels);

#endif
