/* What the host and the kernels both know about a locator: its numbers and its frame. */

/* A `coordinate` is a double. Where there is no such type it is a double's bits, on which
 * bits.cl works with integers, and a `real`, in which cells are solved, is a float. */
#ifdef NATIVE_COORDINATES
typedef double coordinate;
typedef double real;
#define REAL_EPSILON 0x1p-52F
#else
typedef u64 coordinate;
typedef float real;
#define REAL_EPSILON 0x1p-23F
#endif

/* Those of ferry_shape, and then a point that is to be located. */
enum {
    SHAPE_BOX = 1,
    SHAPE_POINT,
    SHAPE_SEGMENT,
    SHAPE_SPHERE,
    SHAPE_PLANE,
    SHAPE_TARGET
};

DEVICE int shape_numbers(int shape)
{
    if (shape == SHAPE_POINT || shape == SHAPE_TARGET)
        return 3;
    return shape == SHAPE_SPHERE ? 4 : 6;
}

/* Trees hold floats, in a frame where the mesh is of about unit size:
 *
 *     local(x) = (float)((x - origin) * 2^exponent)
 *
 * That is monotonic, so floats that differ are ordered as their doubles are, and only a tie has to
 * be settled in double. An origin is 0, unless the mesh lies so far off that floats would tie
 * everywhere. frame.cl chooses it. Every device rounds the subtraction and the conversion alike. */
struct frame {
    coordinate origin[3];
    coordinate bounds[6]; /* of all the cells */
    coordinate scale;     /* 2^exponent */
    i32 exponent;
    float grain[3]; /* a few times the spacing of doubles near the origin, in local units */
};

/* A local number is 0 or between these in size, so no difference of two overflows or underflows. */
#define LOCAL_TINY 0x1p-100F
#define LOCAL_FAR 0x1p40F

/* An empty place in a tree has the bounds [LOCAL_EMPTY, -LOCAL_EMPTY]. */
#define LOCAL_EMPTY 0x1p60F

/* Where an array's elements are in a buffer, in bytes. */
struct row_layout {
    i64 offset;
    i64 row_stride;
    i64 column_stride;
    i64 element_bytes;
};

#ifdef NATIVE_COORDINATES

/* False if either is NaN. */
DEVICE bool at_most(coordinate a, coordinate b)
{
    return a <= b;
}

/* (a - b) * 2^exponent */
DEVICE real scaled_difference(GLOBAL const struct frame *frame, coordinate a, coordinate b)
{
    return (a - b) * frame->scale;
}

/* A vector divided by about its largest component. Zero, or not finite, if it has no direction. */
DEVICE void direction_of(const coordinate *vector, float *direction)
{
    double largest = fmax(fabs(vector[0]), fmax(fabs(vector[1]), fabs(vector[2])));
    UNROLL
    for (int axis = 0; axis < 3; axis++)
        direction[axis] = (float)(vector[axis] / largest);
}

DEVICE real real_of(coordinate value)
{
    return value;
}

#endif
