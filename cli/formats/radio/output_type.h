/* The type in which a radio command writes its samples. */
#ifndef CLI_FORMATS_RADIO_OUTPUT_TYPE_H
#define CLI_FORMATS_RADIO_OUTPUT_TYPE_H

#include <ferry/array.h>

/* The one that a path's extension names, or 0. */
ferry_type output_type_of_path(const char *path);

/* From the value of --output-format and from the name of a raw file, which must agree. Either may
 * be NULL, and without both it is cf32. */
bool output_type_choose(const char *option, const char *path, ferry_type *type);

/* |y|^2 of sample `index` among those of such a type, with full scale as 1. */
static inline double output_sample_energy(ferry_type type, const void *samples, int64_t index)
{
    double energy = 0;
    for (int64_t part = 2 * index; part < 2 * index + 2; part++) {
        double value = type == FERRY_CF32   ? ((const float *)samples)[part]
                       : type == FERRY_CI16 ? ((const int16_t *)samples)[part] / 32768.0
                                            : ((const int8_t *)samples)[part] / 128.0;
        energy += value * value;
    }
    return energy;
}

#endif
