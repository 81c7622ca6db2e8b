/* What the tile search's kernels and their host code both need to know. The host includes this. */

/* a % b. Beside a / b that would compile to an instruction that Oclgrind cannot follow. */
#define TILES_REMAINDER(a, b) (((a) + (b)) % (b))

/* The forms of arithmetic: what a tap, or a pixel in local memory, is. */
#define TILES_BYTE_PIXELS 0 /* a word that holds all of a uint8 pixel's channels */
#define TILES_BYTE_RUNS 1   /* a word that holds four neighbours of one uint8 channel */
#define TILES_INTEGERS 2
#define TILES_FLOATS 3
#define TILES_DOUBLES 4

/* The types of scores. */
#define TILES_UINT32 0
#define TILES_UINT64 1
#define TILES_FLOAT32 2
#define TILES_FLOAT64 3

/* How pixels are read. All but the first need aligned rows, and read four pixels at a time. */
#define TILES_ELEMENTS 0
#define TILES_PLANAR 1
#define TILES_INTERLEAVED 2

/* How the work is cut up. A specialised kernel has all of this as constants, so every field is a
 * word. A strip is the windows of one work-item, which are neighbours in a row. */
typedef struct tiles_shape {
    u32 height; /* of the query */
    u32 width;
    u32 channels;
    u32 planes;     /* the channels, or 1 if a word holds them all */
    u32 row_taps;   /* the width, or a quarter of it if a word holds four pixels */
    u32 chunk_rows; /* as much of a plane of the query as is staged at once */
    u32 chunk_taps;
    u32 run_rows;    /* these rows' terms are added up before they join the total */
    u32 compensated; /* and the total carries its own rounding error */
    u32 images;      /* a work-group takes one tile of each of this many */
    u32 rows;        /* of a tile */
    u32 strips;      /* in a row of a tile */
    u32 whole;       /* a tile is all of a map */
    u32 patch_rows;  /* the pixels under a tile and a chunk */
    u32 patch_quads; /* in a row, where a quad is four */
    u32 patch_pitch; /* an odd number of quads, in pixels */
    u32 pixel_bytes;
    u32 reads;
    u32 paired; /* each image has a query of its own */
} tiles_shape;

/* An array of images, or of maps, counted in elements. */
typedef struct tiles_array {
    i64 offset;
    i64 strides[4]; /* image, y, x, and then channel; or for maps, query */
    u32 size[3];
    u32 dense; /* each query's maps have no gaps */
} tiles_array;

/* The start of a query's record. Its taps follow, as taps.cl lists them. */
typedef struct tiles_query {
    u32 tag; /* its number in the job */
    /* With real taps, a normed metric multiplies pixels by this power of two, so that their squares
     * stay in range. With bytes, it is the last factor of a score. */
    float scale;
    /* For bytes.cl. */
    u32 area; /* the pixels of a channel that the mask lets through */
    u32 squares;
    u32 sums[4];
    i64 energy;
    u32 clamps; /* ssd-normed stops at 1 */
    u32 unused;
    u64 norm[2]; /* starts with a number of the taps' type */
} tiles_query;

/* A window. Keys are ordered as costs are. */
typedef struct tiles_entry {
    u64 key;
    u32 index; /* in the block's map */
    u32 tag;
} tiles_entry;

#define TILES_NO_KEY (~(u64)0)
#define TILES_NO_UNIT (~(u32)0)

/* What a launch does with the scores. results.cl describes how a search combines the last three. */
#define TILES_WRITE_MAP 0
#define TILES_FIND_BESTS 1
#define TILES_LIST_ALL 2
#define TILES_LIST_CHOSEN 3

/* Where windows are listed: two counts for each list, and from `entries` on, the lists. */
typedef struct tiles_lists {
    u32 entries;
    u32 pitch; /* from one query's list to the next; 0 if they share one */
} tiles_lists;

/* The tables that a search keeps between its launches, each with a part for every query: the units'
 * best windows, and then each ranking's bound and chosen units. */
typedef struct tiles_search {
    u64 cutoff; /* the highest key that counts */
    tiles_lists lists;
    u32 unit_items; /* a unit is the strips of this many work-items in a row */
    u32 by_unit;    /* 2^16 / unit_items, rounded up */
    u32 group_units;
    u32 query_units;
    u32 rankings; /* of a query: 1, or one for each image; 0 if there are no bounds */
    u32 ranking_units;
    u32 keep;
    u32 bounds; /* where these start, in entries */
    u32 chosen;
    u32 counts; /* whether to count the windows within the cutoff */
} tiles_search;

/* One launch that scores windows. */
typedef struct tiles_launch {
    tiles_array pixels;
    tiles_array maps;
    tiles_search search;
    i64 records; /* in bytes */
    i64 record_bytes;
    tiles_shape shape;
    u32 mode;
    u32 queries;
    u32 down; /* the tiles in a map */
    u32 across;
    u32 unused;
} tiles_launch;

/* One launch of tiles_select. */
typedef struct tiles_selection {
    tiles_search search;
    u32 key_bytes;
    u32 mode; /* of the launch that follows; TILES_FIND_BESTS if none does */
} tiles_selection;

/* A window on its way through tiles_rank. */
typedef struct tiles_finalist {
    u64 key;
    i64 image;
    u32 y;
    u32 x;
} tiles_finalist;

/* One launch of tiles_rank, for the lists of one block. */
typedef struct tiles_ranking {
    tiles_array positions; /* the strides are those of a query, a rank and an axis */
    tiles_array scores;
    tiles_array counts;
    tiles_lists lists;
    i64 top;
    i64 capacity;
    i64 first_image; /* of the block */
    u32 y;
    u32 x;
    u32 rows; /* of the queries' maps */
    u32 columns;
    u32 starts; /* no block has come before */
    u32 unused;
    i64 records;
    i64 record_bytes;
    i64 finalists; /* the room that each query has */
} tiles_ranking;

/* The keys around a map's best window, in the order of fy_peak. */
typedef struct tiles_peak {
    u64 best;
    u64 sides[2][2];
    u64 worst;
    u32 y;
    u32 x;
} tiles_peak;
