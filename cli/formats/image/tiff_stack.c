#include "formats/image/tiff_stack.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#define METAMORPH_PLANES 33629 /* a tag with an entry for each */

static double count_by_shape(const char *description, double samples)
{
    json_t *root = json_loads(description, 0, NULL);
    const json_t *shape = json_object_get(root, "shape");
    double total = 1;
    for (size_t axis = 0; axis < json_array_size(shape); axis++)
        total *= json_number_value(json_array_get(shape, axis));
    double count = json_is_true(json_object_get(root, "truncated")) ? total / samples : 1;
    json_decref(root);
    return count;
}

double tiff_stack_size(TIFF *tiff, double samples)
{
    static const char key[] = "\nimages=";
    uint32_t planes;
    void *entries;
    if (TIFFFindField(tiff, METAMORPH_PLANES, TIFF_ANY) &&
        TIFFGetField(tiff, METAMORPH_PLANES, &planes, &entries))
        return planes;
    const char *description;
    if (!TIFFGetField(tiff, TIFFTAG_IMAGEDESCRIPTION, &description))
        return 1;
    if (description[0] == '{')
        return count_by_shape(description, samples);
    const char *count = strstr(description, key);
    return count && strstr(description, "ImageJ=") ? (double)strtoll(count + strlen(key), NULL, 10)
                                                   : 1;
}
