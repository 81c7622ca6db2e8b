/* What the host and the kernels both know about a device's tree and its batches. Also C.
 *
 * The tree is levels of boxes: box n of level k holds the 2^k slots from n * 2^k on. Two trees
 * share those of level 0. The narrow one has every second level, so that a node has four children
 * and suits one work-item. The wide one has every fifth, and suits a packet of 32. */

enum {
    TREE_LEVELS = 32,
    NARROW_STEP = 2,
    WIDE_STEP = 5,
    PACKET = 1 << WIDE_STEP,

    CROWD = 16,       /* more cells than this with one key are sorted again */
    HEAP = 256,       /* more than this defeat the sorting of queries */
    PILE = 16,        /* slots, as in a leaf of the host's */
    MARK_SPACING = 4, /* slots from one mark to the next */

    RECORDS = 32,    /* of one query; see find.cl */
    SHORT_LIST = 64, /* ids that are sorted by counting the smaller ones */
    LIST_TEAM = 8,   /* work-items that sort such a list */

    FINDING_BYTES = 64,

    PER_ITEM = 8, /* of a tile of the scan or the sort */
    DIGIT_BITS = 8,
    DIGITS = 1 << DIGIT_BITS,
};

/* All that the host reads of a build or a refit. */
struct tree_status {
    coordinate bounds[6];
    u32 faulty;    /* a coordinate is not finite, and the tree has been left as it was */
    u32 crowded;   /* some cells are still to be sorted again */
    u32 heaps;     /* runs of HEAP cells with one key */
    u32 has_rim;   /* see frame.cl */
    u32 has_piles; /* the first and the last of some PILE slots have the same bounds */
    u32 unused;
};

struct tree_header {
    struct tree_status status;
    struct frame frame;
    struct frame whole; /* round all the cells, where the other has a rim */
    struct grid grid;
    /* A box is four floats for x and y; after all of those come two for the z of each. A level is
     * padded with empty boxes to a multiple of four, and one that neither tree has is empty. */
    u32 starts[TREE_LEVELS + 1];
    u32 cells;
    i32 narrow_top; /* the level of the root's children */
    i32 wide_top;
    u32 directory_bits;
    u32 before_bits; /* of a record's first word, those that count hits */
};

/* Queries, as a kernel is given them. */
struct batch {
    struct row_layout at;
    coordinate margin;
    u32 rows;
    i32 shape;
};

/* Which lists to write, and where: that of row r starts at offsets[first_offset + r] - base. */
struct listing {
    i64 first_offset;
    i64 base;
    i64 capacity; /* nothing is written from here on */
    u32 first_row;
    u32 end_row;
};

/* All of a struct mesh but its arrays. */
struct mesh_numbers {
    i64 corners_per_cell;
    i32 type;
    i32 dimension;
    float bulge;
    u32 unused;
};

/* A caller's resident mesh, apart from its arrays. */
struct given_mesh {
    i64 points;
    i64 cells;
    i64 entries; /* of the connectivity */
    i64 columns; /* of it, if it is a table */
    i64 type;
    u32 signed_connectivity;
    u32 signed_offsets;
    u32 signed_types;
    u32 unused;
};

/* What checking its cells finds. A least value is kept as its complement, so that all start
 * at 0 and only rise. */
enum {
    CELLS_FAULTY,
    CELLS_MOST_CORNERS,
    CELLS_FEWEST_CORNERS,
    CELLS_HIGHEST_TYPE,
    CELLS_LOWEST_TYPE,
    CELLS_FIRST_UNLOCATABLE,
    CELLS_MAXIMA,
    CELLS_UNLOCATABLE = CELLS_MAXIMA,
    CELLS_FAMILIES,
    CELLS_FINDINGS
};

struct cells_status {
    i64 corner_total;
    u32 findings[CELLS_FINDINGS];
};
