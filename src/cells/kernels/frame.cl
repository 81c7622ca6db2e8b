/* Choosing a tree's frame. Also C.
 *
 * It normally fits the whole mesh. But one stray point can leave all the others too close together
 * for floats to tell apart, so a sample of the points shows where the bulk of them is. If that is a
 * tiny part of the whole, the frame fits the bulk, and whatever lies too far out is at its rim. */

enum {
    FRAME_SAMPLES = 32,
    FRAME_TRIM = 4,     /* samples at each end that are not part of the bulk */
    BULK_BINADES = 10,  /* the bulk is tiny if the whole is 2^10 times as large */
    RANGE_BINADES = 38, /* a mesh of this many local units is within LOCAL_FAR... */
    SHRINK_BINADES = 28 /* ...and the bulk may be made this much smaller than one to fit */
};

/* The samples are these rows of the points, or the low corners of these bounds. One of bounds that
 * are inverted is 0, as all are if there are no rows. The step is irregular, to miss any lattice.
 */
DEVICE i64 sample_row(int sample, i64 rows)
{
    return (i64)((u64)(u32)(0x9e3779b9U * (u32)(sample + 1)) * (u64)rows >> 32);
}

DEVICE coordinate greater_of(coordinate a, coordinate b)
{
    return at_most(a, b) ? b : a;
}

/* Half of high - low, which cannot overflow. */
DEVICE coordinate half_span(coordinate low, coordinate high)
{
    return sum_of(half_of(high), negated(half_of(low)));
}

/* An interval's origin is 0, unless it is far enough from there that subtracting an end is exact.
 */
DEVICE coordinate origin_of(coordinate low, coordinate high)
{
    coordinate length = sum_of(high, negated(low));
    if (!at_most(low, 0) && at_most(length, low))
        return low;
    return !at_most(0, high) && at_most(high, negated(length)) ? high : 0;
}

/* Sets the origin for these bounds, and gives the binade of their distance from it. */
DEVICE int centre_frame(const coordinate *bounds, struct frame *frame)
{
    coordinate radius = 0;
    UNROLL
    for (int axis = 0; axis < 3; axis++) {
        coordinate low = bounds[2 * axis];
        coordinate high = bounds[2 * axis + 1];
        frame->origin[axis] = at_most(low, high) ? origin_of(low, high) : 0;
        if (!at_most(low, high))
            continue;
        radius = greater_of(radius, sum_of(high, negated(frame->origin[axis])));
        radius = greater_of(radius, sum_of(frame->origin[axis], negated(low)));
    }
    return binade_of(radius);
}

DEVICE void scale_frame(int binade, struct frame *frame)
{
    frame->exponent = binade > 1022 ? -1022 : -binade;
    frame->scale = power_of_two(frame->exponent);
    UNROLL
    for (int axis = 0; axis < 3; axis++)
        frame->grain[axis] =
            smaller(shifted_difference(magnitude_of(frame->origin[axis]), 0, frame->exponent - 49),
                    LOCAL_FAR);
}

/* `sorted` has the samples along each axis in turn, ascending. This sets all but frame->bounds. */
DEVICE void frame_around(const coordinate *extent, LOCAL const coordinate *sorted,
                         struct frame *frame)
{
    coordinate bulk[6];
    coordinate spread = 0;
    UNROLL
    for (int axis = 0; axis < 3; axis++) {
        bulk[2 * axis] = sorted[axis * FRAME_SAMPLES + FRAME_TRIM];
        bulk[2 * axis + 1] = sorted[(axis + 1) * FRAME_SAMPLES - 1 - FRAME_TRIM];
        spread = greater_of(spread, half_span(bulk[2 * axis], bulk[2 * axis + 1]));
    }
    int binade = centre_frame(extent, frame);
    if (!at_most(spread, 0) && binade_of(spread) + BULK_BINADES < binade) {
        binade = centre_frame(bulk, frame);
        coordinate reach = 0;
        UNROLL
        for (int side = 0; side < 6; side++)
            reach =
                greater_of(reach, magnitude_of(half_span(frame->origin[side / 2], extent[side])));
        int fitting = binade_of(reach) + 1 - RANGE_BINADES;
        binade = fitting > binade && fitting <= binade + SHRINK_BINADES ? fitting : binade;
    }
    scale_frame(binade, frame);
}
