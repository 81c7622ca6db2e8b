/* What the tile search's kernels and their host code both need to know. gpu.h includes this. */

/* A work-item scores this many neighbouring windows of a row. */
#define TILES_STRIP 12

/* a % b. Beside a / b that would compile to an instruction that Oclgrind cannot follow. */
#define TILES_REMAINDER(a, b) (((a) + (b)) % (b))

/* One launch of tiles_score. Triples are in the order image, y, x. */
typedef struct tiles_score_layout {
    i64 pixel_offset; /* these are in elements */
    i64 pixel_strides[4];
    i64 score_offset;
    i64 score_strides[3];
    u32 pixel_bytes;
    u32 score_bytes;
    u32 map[3];   /* the windows to be scored */
    u32 tile[3];  /* those of one work-group */
    u32 query[3]; /* height, width and channels */
    u32 chunk[3]; /* as much of it as is staged at once: one channel, or all of the query */
    u32 patch_rows;
    u32 patch_pitch;
    /* Under a normed metric, pixels are multiplied by this power of two, so that their squares
     * stay in range. */
    float scale;
    u32 clamps; /* ssd-normed stops at 1 */
} tiles_score_layout;

/* What tiles_select reads: a map, or the output of an earlier launch. */
#define TILES_INTEGERS 0
#define TILES_FLOATS 1
#define TILES_ENTRIES 2

/* An entry's index has this many bytes. */
#define TILES_INDEX_BYTES 3

/* A window. Keys are ordered as costs are. */
typedef struct tiles_entry {
    u64 key;
    u32 index; /* in the map */
    u32 query;
} tiles_entry;

/* One launch of tiles_select. Its input is a row of rankings, each cut into spans. */
typedef struct tiles_select_layout {
    u64 cutoff; /* the highest key that counts */
    u64 sign;   /* flips a float's sign, if the highest score is the best */
    u32 source;
    u32 key_bytes;
    u32 ranking_length;
    u32 span;
    u32 spans; /* in each ranking */
    u32 keep;
    u32 query;
    u32 appends; /* to the list of results, rather than filling `keep` places for each span */
} tiles_select_layout;
