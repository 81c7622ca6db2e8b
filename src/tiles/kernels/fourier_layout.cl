/* What the kernels of the FFT method and their host code both need to know. This follows
 * layout.cl and expansion.cl.
 *
 * A block's map is cut into tiles, and as the filters are real, two tiles go through each
 * transform. A pair of tiles has a row of complex planes: the expansion's planes, then its sums.
 * Each is followed by notes: a plane's energy, strip by strip, or the bound on a sum's error. */

typedef struct tiles_fourier_layout {
    tiles_expansion expansion;
    i64 pixel_offset; /* these are in elements */
    i64 pixel_strides[4];
    i64 score_offset;
    i64 score_strides[3];
    i64 plane_pitch;
    /* The part of a score, and the amount, that its error may be, unless it rounds alike. */
    double tolerance[2];
    /* A search of float64 rounds its scores, so that equal windows tie: to this many bits of their
     * size, or of `least_size` if that is more. With 0 bits they stay as they are. */
    double least_size;
    u32 kept_bits;
    u32 unused;
    i64 constants; /* where the query's start, in doubles */
    u32 pixel_bytes;
    u32 score_bytes;
    u32 exact;    /* the scores are integers */
    u32 map[3];   /* image, y, x */
    u32 query[2]; /* these are y, x */
    u32 step[2];  /* a tile's windows */
    u32 tiles[2]; /* in an image */
    u32 levels[2];
    u32 strip_levels; /* a work-group transforms this power of two of a plane's points */
    u32 first_pair;
} tiles_fourier_layout;

/* What a pass transforms. */
#define TILES_FROM_PIXELS 0
#define TILES_FROM_PLANES 1
#define TILES_FROM_PRODUCTS 2

/* One launch of tiles_transform, over the first `strips` of some planes of each pair. */
typedef struct tiles_pass {
    u32 source;
    u32 down_columns;
    u32 first_plane;
    u32 planes;
    u32 strips;
} tiles_pass;
