/* The records of queries that lie on the device as plain pixels, with no mask: what records.c does
 * on the host. A work-group takes one query. */

#if BYTES
typedef u32 total_type;
#elif defined(HAS_FLOAT64)
typedef double total_type;
#else
typedef float total_type;
#endif

/* Gives every work-item the sum of all their parts. */
DEVICE total_type sum_over_group(LOCAL total_type *parts, total_type part)
{
    parts[local_id(0)] = part;
    group_barrier();
    total_type total = 0;
    for (u32 item = 0; item < GROUP; item++)
        total += parts[item];
    group_barrier();
    return total;
}

/* A place in a plane of taps, which may be among those that pad a row to whole quads. */
typedef struct tap_place {
    u32 y;
    u32 x;
} tap_place;

DEVICE tap_place place_of(const tiles_shape *shape, u32 tap)
{
    u32 pitch = WHOLE_QUADS(shape->row_taps);
    tap_place at = {tap / pitch, TILES_REMAINDER(tap, pitch)};
    return at;
}

DEVICE GLOBAL number *taps_of(GLOBAL tiles_query *record, const tiles_shape *shape, u32 array,
                              u32 plane)
{
    return taps_after(record) + tap_row(shape, array, plane, 0);
}

DEVICE number pixel_of(GLOBAL const u8 *pixels, const tiles_launch *given, u32 y, u32 x,
                       u32 channel)
{
    if (x >= given->shape.width || channel >= given->shape.channels)
        return 0;
    return read_number(pixels, given->shape.pixel_bytes,
                       offset_of(&given->pixels, group_id(0), y, x, channel));
}

#if !REAL

DEVICE void write_record(GLOBAL tiles_query *record, GLOBAL const u8 *pixels,
                         const tiles_launch *given, u32 taps, LOCAL total_type *parts)
{
    const tiles_shape *shape = &given->shape;
    u32 area = shape->height * shape->width;
    u32 squares = 0;
    u64 squared_sums = 0;
    u32 plane = 0;
    do {
        u32 sum = 0;
        for (u32 tap = local_id(0); tap < taps; tap += GROUP) {
            tap_place at = place_of(shape, tap);
            u32 value = 0;
            u32 weight = 0;
            for (u32 byte = 0; byte < (BYTES ? 4 : 1); byte++) {
                u32 x = FORM == TILES_BYTE_RUNS ? 4 * at.x + byte : at.x;
                u32 pixel =
                    pixel_of(pixels, given, at.y, x, FORM == TILES_BYTE_PIXELS ? byte : plane);
                value |= pixel << 8 * byte;
                weight |= (x < shape->width ? 255u : 0) << 8 * byte;
                sum += pixel;
                squares += pixel * pixel;
            }
            taps_of(record, shape, VALUES, plane)[tap] = value;
            if (WEIGHTED)
                taps_of(record, shape, WEIGHTS, plane)[tap] = weight;
        }
#if BYTES && CENTRED
        sum = sum_over_group(parts, sum);
        squared_sums += (u64)sum * sum;
        if (local_id(0) == 0)
            record->sums[plane] = sum;
#endif
    } while (++plane < shape->planes);
#if BYTES && !EXACT
    squares = sum_over_group(parts, squares);
    if (local_id(0) == 0) {
        i64 energy = centre_product(area, squares, squared_sums);
        record->area = area;
        record->squares = squares;
        record->energy = energy;
        record->scale = NORMED ? scale_for(energy) : CENTRED ? 1 / (float)area : 1;
    }
#endif
}

#else

/* A channel's mean is its first pixel plus this, which leaves a flat one exactly zero. */
DEVICE total_type mean_offset(GLOBAL const u8 *pixels, const tiles_launch *given, u32 taps,
                              u32 plane, LOCAL total_type *parts)
{
    total_type pivot = pixel_of(pixels, given, 0, 0, plane);
    total_type sum = 0;
    for (u32 tap = local_id(0); tap < taps; tap += GROUP) {
        tap_place at = place_of(&given->shape, tap);
        sum += at.x < given->shape.width ? pixel_of(pixels, given, at.y, at.x, plane) - pivot : 0;
    }
    return sum_over_group(parts, sum) / ((total_type)given->shape.height * given->shape.width);
}

/* Writes every value times `factor`, and gives their energy without it. */
DEVICE total_type write_values(GLOBAL tiles_query *record, GLOBAL const u8 *pixels,
                               const tiles_launch *given, u32 taps, total_type factor,
                               LOCAL total_type *parts)
{
    const tiles_shape *shape = &given->shape;
    total_type energy = 0;
    u32 plane = 0;
    do {
        total_type pivot = CENTRED ? pixel_of(pixels, given, 0, 0, plane) : 0;
        total_type offset = CENTRED ? mean_offset(pixels, given, taps, plane, parts) : 0;
        for (u32 tap = local_id(0); tap < taps; tap += GROUP) {
            tap_place at = place_of(shape, tap);
            number pixel = pixel_of(pixels, given, at.y, at.x, plane);
            total_type value = at.x < shape->width ? pixel - pivot - offset : 0;
            energy += value * value;
            taps_of(record, shape, VALUES, plane)[tap] = (number)(value * factor);
            if (FINDS_COPIES)
                taps_of(record, shape, ORIGINALS, plane)[tap] = pixel;
        }
    } while (++plane < shape->planes);
    return NORMED ? sum_over_group(parts, energy) : 0;
}

/* A normed metric takes a second round, once the norm is known. */
DEVICE void write_record(GLOBAL tiles_query *record, GLOBAL const u8 *pixels,
                         const tiles_launch *given, u32 taps, LOCAL total_type *parts)
{
    float scale = 1;
    total_type factor = 1;
    total_type norm = 0;
    u32 round = 0;
    NO_UNROLL_DO
    do {
        norm = sqrt(write_values(record, pixels, given, taps, factor, parts));
        if (norm > 0 && norm < INFINITY) {
            float size = fmax(1e-36f, fmin(1e36f, (float)norm));
            scale = float_of_bits(0x7f000000 - (bits_of_float(size) & 0x7f800000));
            factor = DIFFERENCE ? scale : 1 / norm;
        }
    } while (++round < 1 + NORMED);
    if (local_id(0) == 0) {
        record->scale = scale;
        *(GLOBAL number *)record->norm = (number)(norm * scale);
    }
}

#endif

KERNEL GROUP_SIZE(GROUP) void tiles_records(GLOBAL const u8 *RESTRICT pixels,
                                            GLOBAL u8 *RESTRICT records, tiles_launch given)
{
    SHARED total_type parts[GROUP];
    u32 taps = (u32)tap_row(&given.shape, 0, 1, 0); /* in a plane */
    GLOBAL tiles_query *record = (GLOBAL tiles_query *)(records + group_id(0) * given.record_bytes);
    if (local_id(0) == 0) {
        record->tag = 0;
        record->clamps = 1;
    }
    write_record(record, pixels, &given, taps, parts);
}
