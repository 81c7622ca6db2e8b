/* What the metric and the form of arithmetic make of a query.
 *
 * Defines: METRIC (a ferry_metric), FORM, WEIGHTED, and NEARLY_ONE (query.h's, as a float). */

#define ABSOLUTE (METRIC == 0)
#define DIFFERENCE (METRIC <= 2)
#define NORMED (METRIC == 2 || METRIC == 4 || METRIC == 6)
#define CENTRED (METRIC >= 5)
#define CORRELATION (METRIC == 4 || METRIC == 6) /* from -1 to 1 */

#define BYTES (FORM <= TILES_BYTE_RUNS)
#define REAL (FORM >= TILES_FLOATS)
#define TAP_PIXELS (FORM == TILES_BYTE_RUNS ? 4 : 1)

#if FORM == TILES_DOUBLES
typedef double number;
#elif FORM == TILES_FLOATS
typedef float number;
#else
typedef u32 number;
#endif

/* Local memory is read and written in these. Pointers count numbers, and become pointers to quads
 * only to load or store: Oclgrind takes the other way round for an index out of bounds. */
typedef struct __attribute__((aligned(16))) quad {
    number at[4];
} quad;

#define QUADS(count) (((count) + 3) / 4)
#define WHOLE_QUADS(count) (4 * QUADS(count))

/* A record's arrays of taps, in order. Each is [plane][y][x], in whole quads to a row. Integer
 * weights are masks that keep or clear a byte or a word. The last is the query as it was given. */
#define VALUES 0
#define WEIGHTS 1
#define SHARES 2
#define STAGED_ARRAYS (!WEIGHTED ? 1 : REAL && CENTRED ? 3 : 2)
#define ORIGINALS STAGED_ARRAYS

/* Rounding in float32 leaves a copy of the query short of 1, so likely copies are compared. */
#define FINDS_COPIES (FORM == TILES_FLOATS && CORRELATION)

/* This goes by bytes, since Mesa loses the index on a pointer to a struct's first field. */
DEVICE GLOBAL number *taps_after(GLOBAL const tiles_query *record)
{
    return (GLOBAL number *)((GLOBAL u8 *)record + sizeof *record);
}

/* A row of a plane of an array, counted from the first tap. */
DEVICE u64 tap_row(const tiles_shape *shape, u32 array, u32 plane, u32 y)
{
    return (((u64)array * shape->planes + plane) * shape->height + y) *
           WHOLE_QUADS(shape->row_taps);
}

DEVICE number read_number(GLOBAL const u8 *pixels, u32 bytes, i64 at)
{
    if (BYTES || bytes == 1)
        return pixels[at];
    if (!REAL || bytes == 2)
        return ((GLOBAL const u16 *)pixels)[at];
    if (sizeof(number) == 4 || bytes == 4)
        return ((GLOBAL const float *)pixels)[at];
    return ((GLOBAL const number *)pixels)[at];
}
