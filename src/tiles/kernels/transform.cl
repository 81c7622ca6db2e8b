/* Correlation by FFT. This follows fft/kernels/planes.cl, and has its defines.
 *
 * Four passes make a pair's sums: along the rows of its pixels, down the columns of the result,
 * down the columns of its products with the filters, and along those rows. The way back is the
 * forward transform of the conjugate; the second tile goes in negated, and so comes out upright.
 * Sizes are arguments, so one program serves every query. */

/* The first window of a tile. Past the last tile, the image is one too many. */
typedef struct corner {
    u32 image;
    u32 y;
    u32 x;
} corner;

DEVICE corner corner_of(const tiles_fourier_layout *layout, u32 pair, u32 part)
{
    u32 tile = 2 * (layout->first_pair + pair) + part;
    u32 row = tile / layout->tiles[1];
    corner at = {row / layout->tiles[0], TILES_REMAINDER(row, layout->tiles[0]) * layout->step[0],
                 TILES_REMAINDER(tile, layout->tiles[1]) * layout->step[1]};
    return at;
}

DEVICE i64 pixel_place(const tiles_fourier_layout *layout, corner at)
{
    const i64 *strides = layout->pixel_strides;
    return layout->pixel_offset + at.image * strides[0] + at.y * strides[1] + at.x * strides[2];
}

DEVICE double read_pixel(GLOBAL const u8 *pixels, u32 bytes, i64 at)
{
    if (bytes == 1)
        return pixels[at];
    if (bytes == 2)
        return ((GLOBAL const u16 *)pixels)[at];
    if (bytes == 4)
        return ((GLOBAL const float *)pixels)[at];
    return ((GLOBAL const double *)pixels)[at];
}

DEVICE i64 plane_place(const tiles_fourier_layout *layout, u32 pair, u32 plane)
{
    const tiles_expansion *expansion = &layout->expansion;
    return ((i64)pair * (expansion->channels + expansion->squares + expansion->sums) + plane) *
           layout->plane_pitch;
}

/* A point of one of the expansion's planes. Beyond the image it is zero. */
DEVICE double sample(GLOBAL const u8 *pixels, GLOBAL const double *pivots,
                     const tiles_fourier_layout *layout, corner tile, u32 plane, u32 y, u32 x)
{
    const tiles_expansion *expansion = &layout->expansion;
    if (tile.image >= layout->map[0] || tile.y + y >= layout->map[1] + layout->query[0] - 1 ||
        tile.x + x >= layout->map[2] + layout->query[1] - 1)
        return 0;
    bool squared = plane >= expansion->channels;
    u32 channel = squared ? plane - expansion->channels : plane;
    u32 end = squared && expansion->squares == 1 ? expansion->channels : channel + 1;
    const i64 *strides = layout->pixel_strides;
    double sum = 0;
    for (; channel < end; channel++) {
        i64 first = pixel_place(layout, tile) + channel * strides[3];
        double pixel =
            read_pixel(pixels, layout->pixel_bytes, first + y * strides[1] + x * strides[2]);
        if (expansion->centred)
            pixel -= read_pixel(pixels, layout->pixel_bytes, first);
        else if (expansion->difference)
            pixel -= pivots[channel];
        sum += squared ? pixel * pixel : pixel;
    }
    return sum;
}

/* The conjugate of a point of a sum's spectrum, times the number of points. */
DEVICE point product(GLOBAL const point *planes, GLOBAL const point *filters, i64 pitch,
                     tiles_route route, u32 index)
{
    point sum = make_point(0, 0);
    for (u32 term = 0; term < route.count; term++) {
        point plane = planes[(route.plane + term) * pitch + index];
        point filter = filters[(route.filter + term) * pitch + index];
        sum = add(sum, multiply(make_point(plane.re, -plane.im), filter));
    }
    return sum;
}

DEVICE double bound_error(GLOBAL const point *planes, GLOBAL const point *filters,
                          const tiles_fourier_layout *layout, tiles_route route)
{
    u32 levels = layout->levels[0] + layout->levels[1];
    double error = 0;
    for (u32 term = 0; term < route.count; term++) {
        double plane_energy = 0;
        double filter_energy = 0;
        for (u32 strip = 0; strip < 1u << (levels - layout->strip_levels); strip++) {
            u32 note = (1u << levels) + strip;
            plane_energy += planes[(route.plane + term) * layout->plane_pitch + note].re;
            filter_energy += filters[(route.filter + term) * layout->plane_pitch + note].re;
        }
        error += tiles_correlation_error(&layout->expansion, levels, plane_energy, filter_energy);
    }
    return error;
}

KERNEL GROUP_SIZE_AND_COUNT(GROUP, 2) void tiles_transform(
    GLOBAL const u8 *pixels, GLOBAL const double *constants, GLOBAL const point *RESTRICT roots,
    GLOBAL const point *RESTRICT filters, GLOBAL point *RESTRICT all_planes,
    tiles_fourier_layout layout, tiles_pass pass)
{
    SHARED point held[1 << LEVELS];
    GLOBAL const double *pivots = constants + layout.constants;
    u32 strip_number = TILES_REMAINDER(group_id(0), pass.strips);
    u32 plane = pass.first_plane + TILES_REMAINDER(group_id(0) / pass.strips, pass.planes);
    u32 pair = group_id(0) / pass.strips / pass.planes;
    GLOBAL point *planes = all_planes + plane_place(&layout, pair, 0);
    GLOBAL point *own = planes + plane * layout.plane_pitch;
    u32 size = 1u << (layout.levels[0] + layout.levels[1]);

    strip part = {1u << layout.strip_levels, 0, layout.levels[1],
                  strip_number << layout.strip_levels, 0};
    if (pass.down_columns) {
        part.levels = layout.levels[0];
        part.low = layout.strip_levels - part.levels;
        part.first = strip_number << part.low;
        part.row_levels = layout.levels[1];
    }

    corner first = corner_of(&layout, pair, 0);
    corner second = corner_of(&layout, pair, 1);
    tiles_route route = tiles_route_of(&layout.expansion, plane - pass.first_plane);
    double scale = 1.0 / size;
    double energy = 0;
    for (u32 at = local_id(0); at < part.points; at += GROUP) {
        u32 index = plane_index(part, at);
        point value;
        if (pass.source == TILES_FROM_PIXELS) {
            u32 y = index >> part.levels;
            u32 x = index - (y << part.levels);
            value = make_point(sample(pixels, pivots, &layout, first, plane, y, x),
                               -sample(pixels, pivots, &layout, second, plane, y, x));
            energy += value.re * value.re + value.im * value.im;
        } else if (pass.source == TILES_FROM_PRODUCTS) {
            value = product(planes, filters, layout.plane_pitch, route, index);
            value = make_point(value.re * scale, value.im * scale);
        } else {
            value = own[index];
        }
        held[slot(at)] = value;
    }
    if (pass.source == TILES_FROM_PRODUCTS && strip_number == 0 && local_id(0) == 0)
        own[size].re = bound_error(planes, filters, &layout, route);
    group_barrier();

    u32 levels = part.levels;
    do {
        split_in_four(held, roots, part, levels);
        group_barrier();
        levels -= 2;
    } while (levels >= 2);
    for (u32 at = local_id(0); at < part.points; at += GROUP)
        own[plane_index(part, at)] = read_frequency(held, part, at);

    group_barrier();
    held[local_id(0)].re = energy;
    group_barrier();
    if (pass.source == TILES_FROM_PIXELS && local_id(0) == 0) {
        double total = 0;
        for (u32 item = 0; item < GROUP; item++)
            total += held[item].re;
        own[size + strip_number].re = total;
    }
}
