/* Turning a query into a probe: the floats with which a tree is searched. */

/* Every probe has a box. What else it has depends on its shape:
 *     segment  the box is swept along the segment; `extra` is 1 / (that vector)
 *     sphere   extra[0] is the square of the radius, measured from the box
 *     plane    a plane through any point of the box; `extra` is its normal
 *     target   extra[0] is the fraction of its own size by which each cell is widened */
struct probe {
    float side[6];
    float extra[3];
};

/* Candidates are sought in a box widened by this fraction of the numbers involved, which is a few
 * times what all the roundings of a test can add up to. */
#define SLACK 0x1p-20F

DEVICE float smaller(float a, float b)
{
    return a < b ? a : b;
}

DEVICE float larger(float a, float b)
{
    return a > b ? a : b;
}

DEVICE float size_of(float value)
{
    return larger(value, -value);
}

DEVICE float local_of(GLOBAL const struct frame *frame, int axis, coordinate value)
{
    float near = (float)scaled_difference(frame, value, frame->origin[axis]);
    near = smaller(larger(near, -LOCAL_FAR), LOCAL_FAR);
    return size_of(near) < LOCAL_TINY ? 0.0F : near;
}

/* Whether some cell lies beyond the range of local numbers. */
DEVICE bool has_rim(GLOBAL const struct frame *frame)
{
    bool beyond = false;
    UNROLL
    for (int side = 0; side < 6; side++)
        beyond = beyond || size_of(local_of(frame, side / 2, frame->bounds[side])) == LOCAL_FAR;
    return beyond;
}

/* The longest length still reaches the mesh from the farthest point. */
DEVICE float local_length(GLOBAL const struct frame *frame, coordinate length)
{
    return smaller((float)scaled_difference(frame, length, 0), 4 * LOCAL_FAR);
}

/* A side that reaches the edge of the mesh is moved far out, so that it never ties. Otherwise a
 * flat mesh would tie at every cell. */
DEVICE bool box_probe(GLOBAL const struct frame *frame, const coordinate *box, struct probe *probe)
{
    bool overlaps = true;
    UNROLL
    for (int axis = 0; axis < 3; axis++) {
        coordinate low = box[2 * axis];
        coordinate high = box[2 * axis + 1];
        coordinate first = frame->bounds[2 * axis];
        coordinate last = frame->bounds[2 * axis + 1];
        overlaps = overlaps && at_most(low, high) && at_most(low, last) && at_most(first, high);
        probe->side[2 * axis] = at_most(low, first) ? -LOCAL_FAR : local_of(frame, axis, low);
        probe->side[2 * axis + 1] = at_most(last, high) ? LOCAL_FAR : local_of(frame, axis, high);
    }
    return overlaps;
}

/* `span` is the size of any other numbers that the test on this axis involves. */
DEVICE void set_sides(struct probe *probe, int axis, float low, float high, float margin,
                      float span)
{
    float width = margin + (margin + span) * SLACK + 4 * LOCAL_TINY;
    probe->side[2 * axis] = low - (width + size_of(low) * SLACK);
    probe->side[2 * axis + 1] = high + (width + size_of(high) * SLACK);
}

/* A target may be off its cell by the rounding of its own coordinates. */
DEVICE void point_probe(GLOBAL const struct frame *frame, int shape, const coordinate *point,
                        float margin, struct probe *probe)
{
    UNROLL
    for (int axis = 0; axis < 3; axis++) {
        float centre = local_of(frame, axis, point[axis]);
        set_sides(probe, axis, centre, centre, shape == SHAPE_TARGET ? frame->grain[axis] : margin,
                  0);
    }
}

DEVICE float reach_of(float radius)
{
    return radius * radius * (1 + 2 * SLACK) + LOCAL_TINY;
}

/* An end that is too far off for floats has lost its direction. The segment's bounds stand in. */
DEVICE void segment_probe(GLOBAL const struct frame *frame, const coordinate *ends, float margin,
                          struct probe *probe)
{
    const float shortest = 0x1p-60F;
    float from[3];
    float to[3];
    bool lost = false;
    UNROLL
    for (int axis = 0; axis < 3; axis++) {
        from[axis] = local_of(frame, axis, ends[axis]);
        to[axis] = local_of(frame, axis, ends[3 + axis]);
        lost = lost || larger(size_of(from[axis]), size_of(to[axis])) == LOCAL_FAR;
    }
    UNROLL
    for (int axis = 0; axis < 3; axis++) {
        float low = lost ? smaller(from[axis], to[axis]) : from[axis];
        float high = lost ? larger(from[axis], to[axis]) : from[axis];
        float step = lost ? 0 : to[axis] - from[axis];
        set_sides(probe, axis, low, high, margin + 4 * shortest, size_of(step));
        probe->extra[axis] = 1 / (size_of(step) < shortest ? shortest : step);
    }
}

/* A point that is too far off for floats may be anywhere farther. */
DEVICE bool plane_probe(GLOBAL const struct frame *frame, const coordinate *plane, float margin,
                        struct probe *probe)
{
    direction_of(plane + 3, probe->extra);
    float length = 0;
    UNROLL
    for (int axis = 0; axis < 3; axis++) {
        float centre = local_of(frame, axis, plane[axis]);
        set_sides(probe, axis, centre, centre, margin, 2);
        if (centre == -LOCAL_FAR)
            probe->side[2 * axis] = -1 / LOCAL_TINY;
        if (centre == LOCAL_FAR)
            probe->side[2 * axis + 1] = 1 / LOCAL_TINY;
        length += size_of(probe->extra[axis]);
    }
    return length > 0 && length < 4;
}

/* False if the query can find nothing. For a target, `margin` is the tolerance. */
DEVICE bool make_probe(GLOBAL const struct frame *frame, int shape, const coordinate *query,
                       coordinate margin, struct probe *probe)
{
    UNROLL
    for (int axis = 0; axis < 3; axis++)
        probe->extra[axis] = 0;
    if (shape == SHAPE_BOX)
        return box_probe(frame, query, probe);

    bool valid = true;
    UNROLL
    for (int number = 0; number < 6; number++)
        valid = valid && (number >= shape_numbers(shape) || at_most(query[number], query[number]));

    float width = local_length(frame, margin);
    if (shape == SHAPE_PLANE)
        return plane_probe(frame, query, width, probe) && valid;
    if (shape == SHAPE_SEGMENT) {
        segment_probe(frame, query, width, probe);
        return valid;
    }
    point_probe(frame, shape, query, width, probe);
    if (shape == SHAPE_SPHERE) {
        probe->extra[0] = reach_of(local_length(frame, query[3]));
        return valid && at_most(0, query[3]);
    }
    /* Within a tolerance t of a cell's faces is within 4t of its bounds, even at a sharp corner. */
    if (shape == SHAPE_TARGET)
        probe->extra[0] = 4 * (float)real_of(margin) + 64 * REAL_EPSILON;
    return valid;
}

/* Settles a tie. */
DEVICE bool overlaps_exactly(const coordinate *box, GLOBAL const coordinate *bounds)
{
    bool overlaps = true;
    UNROLL
    for (int low = 0; low < 6; low += 2)
        overlaps =
            overlaps && at_most(box[low], bounds[low + 1]) && at_most(bounds[low], box[low + 1]);
    return overlaps;
}

/* The middle of a query, for sorting. It need not be finite. */
DEVICE float middle_of(GLOBAL const struct frame *frame, int shape, const coordinate *query,
                       int axis)
{
    coordinate from = shape == SHAPE_BOX ? query[2 * axis] : query[axis];
    coordinate to = shape == SHAPE_BOX       ? query[2 * axis + 1]
                    : shape == SHAPE_SEGMENT ? query[3 + axis]
                                             : from;
    coordinate origin = frame->origin[axis];
    return (float)(scaled_difference(frame, from, origin) + scaled_difference(frame, to, origin)) /
           2;
}
