/* One axis of a two-dimensional transform in double, for kernels to build on. A work-group takes a
 * strip of a plane, which is some whole rows or some whole columns, and transforms it in local
 * memory. `roots` are from fy_fft_double_roots.
 *
 * Defines: GROUP, and LEVELS: local memory holds that power of two of points. */

typedef struct __attribute__((aligned(16))) point {
    double re;
    double im;
} point;

DEVICE point make_point(double re, double im)
{
    point made = {re, im};
    return made;
}

DEVICE point add(point a, point b)
{
    return make_point(a.re + b.re, a.im + b.im);
}

DEVICE point subtract(point a, point b)
{
    return make_point(a.re - b.re, a.im - b.im);
}

DEVICE point multiply(point a, point b)
{
    return make_point(fma(a.re, b.re, -a.im * b.im), fma(a.re, b.im, a.im * b.re));
}

/* A strip as it lies in local memory: bits `low` onward of a place in it count along the axis. */
typedef struct strip {
    u32 points;
    u32 low;
    u32 levels;
    u32 first;      /* in the plane */
    u32 row_levels; /* of the plane, if the strip is made of columns */
} strip;

DEVICE u32 plane_index(strip part, u32 at)
{
    return part.first + (at >> part.low << part.row_levels) + (at & ((1u << part.low) - 1));
}

/* Folding a place's upper bits into its lowest three spreads any stride over all the banks. */
DEVICE u32 slot(u32 at)
{
    return at ^ ((at >> 3 ^ at >> 6 ^ at >> 9) & 7);
}

/* Splits each transform of 2^levels points into four, by decimation in frequency. */
DEVICE void split_in_four(LOCAL point *held, GLOBAL const point *roots, strip part, u32 levels)
{
    u32 shift = part.low + levels - 2;
    u32 leg = 1u << shift;
    for (u32 work = local_id(0); work < part.points / 4; work += GROUP) {
        u32 first = (work >> shift << (shift + 2)) + (work & (leg - 1));
        u32 root = (work & (leg - 1)) >> part.low << (LEVELS - levels);
        point a = held[slot(first)];
        point b = held[slot(first + leg)];
        point c = held[slot(first + 2 * leg)];
        point d = held[slot(first + 3 * leg)];
        point turned = make_point(b.im - d.im, d.re - b.re);
        held[slot(first)] = add(add(a, c), add(b, d));
        held[slot(first + leg)] = multiply(subtract(add(a, c), add(b, d)), roots[2 * root]);
        held[slot(first + 2 * leg)] = multiply(add(subtract(a, c), turned), roots[root]);
        held[slot(first + 3 * leg)] = multiply(subtract(subtract(a, c), turned), roots[3 * root]);
    }
}

/* Up to twelve bits, by a table of reversed nibbles. Oclgrind lacks what the usual masks become. */
DEVICE u32 reverse_bits(u32 bits, u32 count)
{
    u32 reversed = 0;
    UNROLL
    for (u32 shift = 0; shift < 12; shift += 4)
        reversed = reversed << 4 | ((u32)(0xf7b3d591e6a2c480 >> 4 * (bits >> shift & 15)) & 15);
    return reversed >> (12 - count);
}

/* A frequency lies at its bits reversed. An odd number of levels leaves one step to be taken. */
DEVICE point read_frequency(LOCAL const point *held, strip part, u32 at)
{
    u32 frequency = at >> part.low & ((1u << part.levels) - 1);
    u32 place = at ^ (frequency ^ reverse_bits(frequency, part.levels)) << part.low;
    point own = held[slot(place)];
    if (part.levels % 2 == 0)
        return own;
    point other = held[slot(place ^ 1u << part.low)];
    return place >> part.low & 1 ? subtract(other, own) : add(own, other);
}
