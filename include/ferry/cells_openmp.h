/* Box queries inside your own OpenMP target regions. docs/openmp.md is the manual.
 *
 * ferry_locator_export writes a locator's tree as one array of words with no pointers in it. Map
 * that once, and search it with the inline functions here, which need nothing from the library:
 *
 *     #pragma omp declare target
 *     FERRY_TREE_FUNCTION void use_box(const uint64_t *tree, const double *box, ...)
 *     {
 *         ferry_tree_search search;
 *         ferry_tree_start(&search, tree, box);
 *         for (int32_t cell; (cell = ferry_tree_next(&search)) >= 0;)
 *             ...
 *     }
 *     #pragma omp end declare target
 *
 *     #pragma omp target teams distribute parallel for FERRY_TREE_SIMD map(to: tree[:words], ...)
 *     for (int64_t q = 0; q < count; q++)
 *         use_box(tree, boxes + 6 * q, ...);
 *
 * A search finds what ferry_locator_find does, in the same order. It only reads the tree, and has
 * no stack and no recursion. It also works without OpenMP. Do not compile it with -ffast-math.
 */
#ifndef FERRY_CELLS_OPENMP_H
#define FERRY_CELLS_OPENMP_H

#include <ferry/cells.h>

FERRY_BEGIN_DECLS

/* The layout below. As it is compiled into programs, it never changes under one number. */
#define FERRY_TREE_VERSION 1

/* Sets *words to the length of the export, and writes it to `tree`, which has room for `capacity`
 * words. With `tree` NULL it only gives the length. Pass FERRY_TREE_VERSION; a library that cannot
 * write that layout fails with FERRY_ERROR_UNSUPPORTED. The export is a copy, in the host's byte
 * order: it outlives the locator, and does not follow a refit. Allocate it with malloc or new. */
FERRY_API ferry_status ferry_locator_export(const ferry_locator *locator, int64_t version,
                                            uint64_t *tree, int64_t capacity, int64_t *words);

/* The start of an export. Cells are numbered by slot. Lane k of node n stands for node 4n + k of
 * the next level, or on the last level for slot 4n + k. */
typedef struct ferry_tree_header {
    int64_t version;
    int64_t cells;
    int64_t depth;
    /* In words from the start: */
    int64_t levels[16];  /* each level's nodes, from the root down */
    int64_t slot_cells;  /* an int32_t for each slot */
    int64_t slot_bounds; /* six doubles for each slot */
    double bounds[6];    /* of all the cells */
    double origin[3];    /* nodes hold (float)((x - origin) * scale), or 0 if that is tiny */
    double scale;
} ferry_tree_header;

typedef struct ferry_tree_node {
    float side[6][4];
} ferry_tree_node;

/* Its fields are the search's own. */
typedef struct ferry_tree_search {
    const uint64_t *tree;
    double box[6];
    float side[6];
    uint64_t pending; /* four bits a level, the deepest lowest: the children still to be visited */
    uint32_t node;
    int32_t level;
    uint32_t ties; /* the lanes of the latest node that floats could not decide */
} ferry_tree_search;

/* Ends a loop's directive. GCC gives each lane of a warp a box of its own only in a `simd` loop.
 * Clang does so in any loop, and would warn that it cannot vectorise this one. */
#if defined(__GNUC__) && !defined(__clang__)
#define FERRY_TREE_SIMD simd
#else
#define FERRY_TREE_SIMD
#endif

/* Declares the function that holds one box's search. In a `simd` loop GCC keeps a search in
 * registers only if that function is not inlined, and the ones that it calls are. */
#ifdef __GNUC__
#define FERRY_TREE_FUNCTION static __attribute__((noinline, unused))
#define FERRY_TREE_INLINE static inline __attribute__((always_inline))
#else
#define FERRY_TREE_FUNCTION static inline
#define FERRY_TREE_INLINE static inline
#endif

#ifdef _OPENMP
#pragma omp declare target
#endif

/* These have no loops over a search's arrays, as an index that is not a constant would put it all
 * in memory. */

FERRY_TREE_INLINE float ferry_tree_local(const ferry_tree_header *header, int axis, double value)
{
    const float tiny = 7.888609052210118e-31F; /* 2^-100 */
    float local = (float)((value - header->origin[axis]) * header->scale);
    return local > -tiny && local < tiny ? 0.0F : local;
}

/* False if the box misses all the cells along this axis. */
FERRY_TREE_INLINE bool ferry_tree_start_axis(ferry_tree_search *search, const double *box, int axis)
{
    const ferry_tree_header *header = (const ferry_tree_header *)search->tree;
    const float outside = 1e12F;
    double low = search->box[2 * axis] = box[2 * axis];
    double high = search->box[2 * axis + 1] = box[2 * axis + 1];
    double first = header->bounds[2 * axis];
    double last = header->bounds[2 * axis + 1];
    bool overlaps = low <= high && low <= last && first <= high;
    search->side[2 * axis] =
        low > first && overlaps ? ferry_tree_local(header, axis, low) : -outside;
    search->side[2 * axis + 1] =
        high < last && overlaps ? ferry_tree_local(header, axis, high) : outside;
    return overlaps;
}

/* `box` is xmin, xmax, ymin, ymax, zmin, zmax. It is copied. */
FERRY_TREE_INLINE void ferry_tree_start(ferry_tree_search *search, const uint64_t *tree,
                                        const double *box)
{
    search->tree = tree;
    bool x = ferry_tree_start_axis(search, box, 0);
    bool y = ferry_tree_start_axis(search, box, 1);
    bool z = ferry_tree_start_axis(search, box, 2);
    search->pending = x && y && z; /* the root, as the first child of a node above it */
    search->node = 0;
    search->level = -1;
    search->ties = 0;
}

FERRY_TREE_INLINE float ferry_tree_least(float a, float b)
{
    return a < b ? a : b;
}

/* How far the box and a child overlap along an axis: below 0 if they are apart, and 0 in a tie. */
FERRY_TREE_INLINE float ferry_tree_room(const ferry_tree_search *search,
                                        const ferry_tree_node *node, int lane, int axis)
{
    return ferry_tree_least(search->side[2 * axis + 1] - node->side[2 * axis][lane],
                            node->side[2 * axis + 1][lane] - search->side[2 * axis]);
}

FERRY_TREE_INLINE void ferry_tree_mark(ferry_tree_search *search, const ferry_tree_node *node,
                                       int lane)
{
    float room = ferry_tree_least(ferry_tree_room(search, node, lane, 0),
                                  ferry_tree_least(ferry_tree_room(search, node, lane, 1),
                                                   ferry_tree_room(search, node, lane, 2)));
    search->pending |= (uint64_t)(room >= 0) << lane;
    search->ties |= (uint32_t)(room == 0) << lane;
}

/* Goes down to a node, and marks the children that the box touches. */
FERRY_TREE_INLINE void ferry_tree_descend(ferry_tree_search *search, uint32_t child)
{
    const ferry_tree_header *header = (const ferry_tree_header *)search->tree;
    search->node = child;
    search->level++;
    search->pending <<= 4;
    search->ties = 0;
    const ferry_tree_node *node =
        (const ferry_tree_node *)(search->tree + header->levels[search->level]) + child;
    ferry_tree_mark(search, node, 0);
    ferry_tree_mark(search, node, 1);
    ferry_tree_mark(search, node, 2);
    ferry_tree_mark(search, node, 3);
}

FERRY_TREE_INLINE bool ferry_tree_overlaps(const ferry_tree_search *search, uint32_t slot)
{
    const ferry_tree_header *header = (const ferry_tree_header *)search->tree;
    const double *bounds = (const double *)(search->tree + header->slot_bounds) + 6 * (int64_t)slot;
    return search->box[0] <= bounds[1] && bounds[0] <= search->box[1] &&
           search->box[2] <= bounds[3] && bounds[2] <= search->box[3] &&
           search->box[4] <= bounds[5] && bounds[4] <= search->box[5];
}

/* The next cell whose bounds overlap the box, or -1 when there are no more. */
FERRY_TREE_INLINE int32_t ferry_tree_next(ferry_tree_search *search)
{
    const ferry_tree_header *header = (const ferry_tree_header *)search->tree;
    while (search->pending != 0) {
        while ((search->pending & 15) == 0) {
            search->pending >>= 4;
            search->node >>= 2;
            search->level--;
        }
        uint64_t marks = search->pending;
        uint32_t lane = marks & 1 ? 0 : marks & 2 ? 1 : marks & 4 ? 2 : 3;
        uint32_t child = 4 * search->node + lane;
        search->pending &= marks - 1;
        if (search->level < header->depth - 1)
            ferry_tree_descend(search, child);
        else if ((search->ties >> lane & 1) == 0 || ferry_tree_overlaps(search, child))
            return ((const int32_t *)(search->tree + header->slot_cells))[child];
    }
    return -1;
}

/* How many cells' bounds overlap the box. */
FERRY_TREE_FUNCTION int64_t ferry_tree_count(const uint64_t *tree, const double *box)
{
    ferry_tree_search search;
    ferry_tree_start(&search, tree, box);
    int64_t count = 0;
    while (ferry_tree_next(&search) >= 0) {
        /* The rest of this leaf's cells are counted at once, unless floats left one in doubt. */
        uint64_t rest = search.ties == 0 ? search.pending & 15 : 0;
        count += 1 + (int64_t)((rest >> 1 & 1) + (rest >> 2 & 1) + (rest >> 3));
        search.pending ^= rest;
    }
    return count;
}

#ifdef _OPENMP
#pragma omp end declare target
#endif

FERRY_END_DECLS

#endif
