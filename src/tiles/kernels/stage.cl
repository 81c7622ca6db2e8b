/* Bringing pixels to local memory, in the form that the arithmetic wants, from any layout.
 *
 * Places beyond an image repeat its edge. So no load needs a branch, and a work-item has many in
 * flight. Only windows outside the map, and taps of no weight, meet those pixels.
 *
 * Defines, in a specialised kernel: ROUNDS, about the number of loads that a work-item makes. */

/* A dozen loads in flight hide the memory's latency, and more would take too many registers. */
#if defined(SHAPE) && ROUNDS <= 16
#define UNROLL_IMAGES UNROLL
#else
#define UNROLL_IMAGES NO_UNROLL
#endif
#ifdef SHAPE
#define UNROLL_ROWS UNROLL_BY(12)
#else
#define UNROLL_ROWS NO_UNROLL
#endif

/* The pixel at `at`, which has `beyond` more to its right. */
DEVICE number fetch_one(GLOBAL const u8 *pixels, const tiles_array *images,
                        const tiles_shape *shape, i64 at, u32 beyond)
{
#if BYTES
    u32 word = 0;
    UNROLL
    for (u32 byte = 0; byte < 4; byte++) {
        if (FORM == TILES_BYTE_RUNS)
            word |= (u32)pixels[at + min(byte, beyond) * images->strides[2]] << 8 * byte;
        else if (byte < shape->channels)
            word |= (u32)pixels[at + byte * images->strides[3]] << 8 * byte;
    }
    return word;
#else
    return read_number(pixels, shape->pixel_bytes, at);
#endif
}

/* Likewise for the four from `at` on, by aligned loads. `four` starts as zeroes. */
DEVICE void fetch_four(quad *four, GLOBAL const u8 *pixels, const tiles_array *images,
                       const tiles_shape *shape, i64 at, u32 beyond)
{
#if BYTES
    GLOBAL const u32 *words = (GLOBAL const u32 *)(pixels + at);
    if (FORM == TILES_BYTE_RUNS) {
        u32 next = words[beyond > 3];
        UNROLL
        for (u32 x = 0; x < 4; x++)
            four->at[x] = bytes_window(words[0], next, x);
    } else if (shape->reads == TILES_PLANAR) {
        UNROLL
        for (u32 channel = 0; channel < 4; channel++) {
            u32 word = channel < shape->channels ? words[channel * (images->strides[3] / 4)] : 0;
            UNROLL
            for (u32 x = 0; x < 4; x++)
                four->at[x] |= (word >> 8 * x & 255) << 8 * channel;
        }
    } else if (shape->channels == 3) {
        four->at[0] = words[0] & 0xffffff;
        four->at[1] = bytes_window(words[0], words[1], 3) & 0xffffff;
        four->at[2] = bytes_window(words[1], words[2], 2) & 0xffffff;
        four->at[3] = words[2] >> 8;
    } else {
        UNROLL
        for (u32 x = 0; x < 4; x++)
            four->at[x] = words[x];
    }
#else
    *four = *(GLOBAL const quad *)((GLOBAL const number *)pixels + at);
#endif
}

/* A specialised kernel makes a quad from three words, and relies on the cache to serve them. The
 * general one, which is for any device, reads each word once, and its bytes go to their pixels. */
DEVICE bool scatters(const tiles_shape *shape)
{
#if FORM == TILES_BYTE_PIXELS && !defined(SHAPE)
    return shape->reads == TILES_INTERLEAVED && shape->channels == 3;
#else
    return false;
#endif
}

/* For the word at place `third` among the three of a quad of RGB pixels. */
DEVICE void scatter_word(LOCAL u8 *four, u32 word, u32 third)
{
    UNROLL
    for (u32 byte = 4 * third; byte < 4 * third + 4; byte++, word >>= 8) {
        four[byte + byte / 3] = (u8)word;
        if (TILES_REMAINDER(byte, 3) == 2)
            four[byte + byte / 3 + 1] = 0;
    }
}

/* Whether place `own` of a step of `length` from `first` is below `end`. For all but the last step
 * the compiler can tell. */
DEVICE bool is_inside(u32 first, u32 length, u32 own, u32 end)
{
    return first + length <= end || first + own < end;
}

/* Fills `patch`, as [image][y][x], with `rows` rows of a plane from `corner` on. With real taps, a
 * normed metric scales each image as its query says; the queries are `record_pitch` apart. */
DEVICE void stage_pixels(LOCAL number *patch, GLOBAL const u8 *pixels, const tiles_array *images,
                         const tiles_shape *shape, place corner, u32 plane, u32 count, u32 rows,
                         GLOBAL const tiles_query *query, i64 record_pitch)
{
    /* The work-items form a box, which steps across the patch. */
    u32 each = shape->reads == TILES_ELEMENTS ? 1 : 4;
    u32 sharers = scatters(shape) ? 3 : 1; /* of a quad */
    u32 columns = 4 * shape->patch_quads / each * sharers;
    u32 across = min(columns, (u32)GROUP);
    u32 down = min(rows, GROUP / across);
    u32 deep = min(count, GROUP / across / down);
    place own = {local_id(0) / across / down, TILES_REMAINDER(local_id(0) / across, down),
                 TILES_REMAINDER(local_id(0), across)};
    if (own.image >= deep)
        return;

    place last = {images->size[0] - 1 - corner.image, images->size[1] - 1 - corner.y,
                  images->size[2] - 1 - corner.x};
    i64 start = offset_of(images, corner.image, corner.y, corner.x, plane);
    NO_UNROLL
    for (u32 left = 0; left < columns; left += across) {
        u32 x = min(left + own.x, columns - 1) / sharers * each;
        u32 third = TILES_REMAINDER(left + own.x, 3);
        u32 column = min(x, last.x + 1 - each);
        UNROLL_IMAGES
        for (u32 first = 0; first < count; first += deep) {
            u32 image = min(first + own.image, last.image);
            i64 at = start + image * images->strides[0] + column * images->strides[2];
            number scale = REAL && NORMED
                               ? record_at((GLOBAL const u8 *)query, 0, record_pitch, image)->scale
                               : 1;
            UNROLL_ROWS
            for (u32 top = 0; top < rows; top += down) {
                u32 y = top + own.y;
                i64 from = at + min(y, last.y) * images->strides[1];
                bool inside = is_inside(top, down, own.y, rows) &&
                              is_inside(first, deep, own.image, count) &&
                              is_inside(left, across, own.x, columns);
                LOCAL number *to =
                    patch + ((first + own.image) * rows + y) * shape->patch_pitch + x;
                if (scatters(shape)) {
                    u32 word = ((GLOBAL const u32 *)(pixels + from))[third];
                    if (inside)
                        scatter_word((LOCAL u8 *)to, word, third);
                } else if (each == 1) {
                    number pixel = fetch_one(pixels, images, shape, from, last.x - column);
                    if (inside)
                        *to = pixel * scale;
                } else {
                    quad four = {{0, 0, 0, 0}};
                    fetch_four(&four, pixels, images, shape, from, last.x - column);
                    UNROLL
                    for (int lane = 0; lane < 4; lane++)
                        four.at[lane] *= scale;
                    if (inside)
                        *(LOCAL quad *)to = four;
                }
            }
        }
    }
}
