#include "cells/frame.h"

#include "cells/arrays.h"

#include "cells/kernels/probe.cl"

/* What bits.cl does on a device, to the same results. */

static double sum_of(double a, double b)
{
    return a + b;
}

static double negated(double value)
{
    return -value;
}

static double magnitude_of(double value)
{
    return fabs(value);
}

static double half_of(double value)
{
    return value / 2;
}

static int binade_of(double value)
{
    int binade;
    (void)frexp(value, &binade);
    return binade < -1022 ? -1022 : binade;
}

static double power_of_two(int exponent)
{
    return ldexp(1, exponent);
}

static float shifted_difference(double a, double b, int shift)
{
    return (float)ldexp(a - b, shift);
}

#define LOCAL
#include "cells/kernels/frame.cl"

static void take_sample(const fy_cell_source *source, int sample, double point[3])
{
    int64_t rows = source->geometry ? source->geometry->points.count : source->cells;
    int64_t row = sample_row(sample, rows);
    double bounds[6] = {0};
    if (rows > 0 && !source->geometry)
        fy_read_coordinates(source->bounds, row, 6, bounds);
    for (int axis = 0; axis < 3; axis++)
        point[axis] = rows > 0 && source->geometry ? source->geometry->points.xyz[3 * row + axis]
                      : fy_bounds_inverted(bounds) ? 0
                                                   : bounds[2 * axis];
}

struct frame fy_cells_frame(const fy_cell_source *source)
{
    double sorted[3 * FRAME_SAMPLES];
    for (int sample = 0; sample < FRAME_SAMPLES; sample++) {
        double point[3];
        take_sample(source, sample, point);
        for (int axis = 0; axis < 3; axis++) {
            double *along = sorted + axis * FRAME_SAMPLES;
            int place = sample;
            for (; place > 0 && along[place - 1] > point[axis]; place--)
                along[place] = along[place - 1];
            along[place] = point[axis];
        }
    }
    struct frame frame = {0};
    frame_around(source->extent, sorted, &frame);
    return frame;
}

struct frame fy_cells_whole_frame(const double extent[6])
{
    struct frame frame = {0};
    scale_frame(centre_frame(extent, &frame), &frame);
    return frame;
}
