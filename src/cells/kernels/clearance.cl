/* Testing a probe against bounds in a tree. The includer defines `lanes`, which is one float in a
 * kernel and a vector of them on the host, with lanes_of, lanes_min and lanes_max.
 *
 * A test gives a number whose sign is the answer, so that it needs no branch and no mask: it is
 * negative for a miss. For a box, 0 is a tie. */

DEVICE lanes box_clearance(const struct probe *probe, const lanes *side)
{
    lanes x = lanes_min(probe->side[1] - side[0], side[1] - probe->side[0]);
    lanes y = lanes_min(probe->side[3] - side[2], side[3] - probe->side[2]);
    lanes z = lanes_min(probe->side[5] - side[4], side[5] - probe->side[4]);
    return lanes_min(x, lanes_min(y, z));
}

DEVICE lanes longest_side(const lanes *side)
{
    return lanes_max(side[1] - side[0], lanes_max(side[3] - side[2], side[5] - side[4]));
}

/* A node is at least as large as its cells, so it is widened at least as much as they are. */
DEVICE lanes target_clearance(const struct probe *probe, const lanes *side)
{
    return box_clearance(probe, side) + longest_side(side) * probe->extra[0];
}

/* Likewise for curved cells, which reach past their bounds by up to `bulge` of the longest side. */
DEVICE void widen_for_bulge(float bulge, const lanes *side, lanes *wide)
{
    UNROLL
    for (int i = 0; i < 6; i++)
        wide[i] = side[i];
    if (bulge == 0)
        return;
    lanes width = longest_side(side) * bulge;
    UNROLL
    for (int low = 0; low < 6; low += 2) {
        wide[low] -= width;
        wide[low + 1] += width;
    }
}

/* Bounds that reach LOCAL_FAR, the rim of the frame, hold an outlier that may be anywhere beyond.
 * A test of a line or a plane cannot rule them out. */
DEVICE lanes rim_clearance(const lanes *side)
{
    lanes highest = lanes_max(side[1], lanes_max(side[3], side[5]));
    lanes lowest = lanes_min(side[0], lanes_min(side[2], side[4]));
    return lanes_max(highest, -lowest) - LOCAL_FAR;
}

DEVICE lanes distance_squared(const struct probe *probe, const lanes *side)
{
    lanes sum = lanes_of(0);
    UNROLL
    for (int low = 0; low < 6; low += 2) {
        lanes gap = lanes_max(side[low] - probe->side[low + 1], probe->side[low] - side[low + 1]);
        gap = lanes_max(gap, lanes_of(0));
        sum += gap * gap;
    }
    return sum;
}

/* The part of the sweep, from 0 to 1, during which the boxes overlap on every axis. */
DEVICE lanes segment_clearance(const struct probe *probe, const lanes *side)
{
    lanes enter = lanes_of(0);
    lanes leave = lanes_of(1);
    UNROLL
    for (int axis = 0; axis < 3; axis++) {
        lanes first = (side[2 * axis] - probe->side[2 * axis + 1]) * probe->extra[axis];
        lanes second = (side[2 * axis + 1] - probe->side[2 * axis]) * probe->extra[axis];
        enter = lanes_max(enter, lanes_min(first, second));
        leave = lanes_min(leave, lanes_max(first, second));
    }
    return lanes_min(leave - enter, side[1] - side[0]);
}

/* The lowest corner must be below the plane, and the highest above it. */
DEVICE lanes plane_clearance(const struct probe *probe, const lanes *side)
{
    lanes lowest = lanes_of(0);
    lanes highest = lanes_of(0);
    UNROLL
    for (int axis = 0; axis < 3; axis++) {
        lanes first = (side[2 * axis] - probe->side[2 * axis + 1]) * probe->extra[axis];
        lanes second = (side[2 * axis + 1] - probe->side[2 * axis]) * probe->extra[axis];
        lanes low = lanes_min(first, second);
        lanes high = lanes_max(first, second);
        /* The rounding of an outlier's terms is more than the probe was widened by. */
        lowest += low - lanes_max(low, -low) * (SLACK / 4);
        highest += high + lanes_max(high, -high) * (SLACK / 4);
    }
    lanes across = lanes_max(lanes_min(-lowest, highest), rim_clearance(side));
    return lanes_min(across, side[1] - side[0]);
}

DEVICE lanes clearance(int shape, const struct probe *probe, const lanes *side)
{
    switch (shape) {
    case SHAPE_SEGMENT:
        return segment_clearance(probe, side);
    case SHAPE_SPHERE:
        return probe->extra[0] - distance_squared(probe, side);
    case SHAPE_PLANE:
        return plane_clearance(probe, side);
    case SHAPE_TARGET:
        return target_clearance(probe, side);
    default:
        return box_clearance(probe, side);
    }
}

/* A frame with a rim cannot tell how far apart things beyond it are. So its candidates are tested
 * again in `whole`, a frame round all the cells. `bounds` are a cell's exact ones. */
DEVICE lanes whole_clearance(GLOBAL const struct frame *whole, int shape, const coordinate *query,
                             coordinate margin, GLOBAL const coordinate *bounds)
{
    struct probe probe;
    make_probe(whole, shape, query, margin, &probe);
    lanes side[6];
    UNROLL
    for (int i = 0; i < 6; i++)
        side[i] = lanes_of(local_of(whole, i / 2, bounds[i]));
    return clearance(shape, &probe, side);
}
