/* The search of the host's tree.
 *
 * One query going depth first spends its time on mispredicted branches and on waiting for the next
 * node. So a group of queries goes down together, a level at a time, as a list of (query, node)
 * visits. A visit is one vector test and one packed store of the children that passed: there is no
 * branch to predict, and the loads of many visits overlap. A list that fills up is taken down to
 * the leaves before it goes on, which bounds the memory and keeps the matches in order. */
#include <float.h>

#include "cells/cpu/lanes.h"
#include "cells/cpu/walk.h"

#include "cells/kernels/probe.cl"

#include "cells/kernels/clearance.cl"

/* Long enough that the loops' ends are rare; a list for each level fits the first-level cache. */
enum {
    LIST = 512
};

struct visits {
    int32_t nodes[LIST + FY_FANOUT];
    uint16_t queries[LIST + FY_FANOUT];
    int count;
};

struct search {
    const fy_walk *walk;
    struct probe probes[FY_GROUP];
};

FY_INLINE void load_sides(const fy_node *node, int lane, lanes *sides)
{
    FY_UNROLL
    for (int side = 0; side < 6; side++)
        sides[side] = fy_load(node->side[side] + lane);
}

/* The lanes that the probe touches, and in the upper half those that it does without a tie. */
FY_INLINE uint32_t test_node(int shape, const struct probe *probe, const fy_node *node)
{
    uint32_t masks = 0;
    FY_UNROLL
    for (int lane = 0; lane < FY_FANOUT; lane += FY_LANES) {
        lanes sides[6];
        load_sides(node, lane, sides);
        lanes room = clearance(shape, probe, sides);
        masks |= lanes_at_most(lanes_of(0), room) << lane;
        if (shape == SHAPE_BOX)
            masks |= lanes_at_most(lanes_of(FLT_MIN), room) << (FY_FANOUT + lane);
    }
    return masks;
}

FY_INLINE void test_nodes_as(int shape, const struct search *search, const fy_node *nodes,
                             const struct visits *visits, uint32_t *restrict masks)
{
    for (int i = 0; i < visits->count; i++)
        masks[i] = test_node(shape, &search->probes[visits->queries[i]], &nodes[visits->nodes[i]]);
}

/* The tests have a loop of their own. Where a result decides the address of a store, some
 * processors hold back every later load until it is known, and the visits no longer overlap. */
static void test_nodes(const struct search *search, int level, const struct visits *visits,
                       uint32_t *masks)
{
    const fy_node *nodes = search->walk->tree->levels[level];
    switch (search->walk->shape) {
    case SHAPE_BOX:
        test_nodes_as(SHAPE_BOX, search, nodes, visits, masks);
        break;
    case SHAPE_POINT:
        test_nodes_as(SHAPE_POINT, search, nodes, visits, masks);
        break;
    case SHAPE_SEGMENT:
        test_nodes_as(SHAPE_SEGMENT, search, nodes, visits, masks);
        break;
    case SHAPE_SPHERE:
        test_nodes_as(SHAPE_SPHERE, search, nodes, visits, masks);
        break;
    case SHAPE_PLANE:
        test_nodes_as(SHAPE_PLANE, search, nodes, visits, masks);
        break;
    default:
        test_nodes_as(SHAPE_TARGET, search, nodes, visits, masks);
    }
}

__attribute__((noinline)) static uint32_t settle_ties(const fy_walk *walk, int query, int64_t leaf,
                                                      uint32_t ties)
{
    uint32_t hits = 0;
    for (; ties != 0; ties &= ties - 1) {
        int lane = __builtin_ctz(ties);
        const double *bounds = walk->tree->exact[leaf * FY_FANOUT + lane];
        hits |= (uint32_t)overlaps_exactly(walk->queries + 6 * query, bounds) << lane;
    }
    return hits;
}

__attribute__((noinline)) static void drop_distant(const fy_walk *walk, const struct visits *leaves,
                                                   uint32_t *masks)
{
    for (int i = 0; i < leaves->count; i++) {
        for (uint32_t left = masks[i]; left != 0; left &= left - 1) {
            int lane = __builtin_ctz(left);
            lanes room = whole_clearance(
                &walk->tree->whole, walk->shape, walk->queries + 6 * leaves->queries[i],
                walk->margin, walk->tree->exact[(int64_t)leaves->nodes[i] * FY_FANOUT + lane]);
            masks[i] ^= (uint32_t)(room[0] < 0) << lane;
        }
    }
}

static bool deliver(const fy_walk *walk, const struct visits *leaves, uint32_t *masks)
{
    bool exact = walk->shape == SHAPE_BOX;
    if (walk->tree->has_rim && !exact && walk->shape != SHAPE_TARGET)
        drop_distant(walk, leaves, masks);
    fy_match matches[LIST + FY_FANOUT];
    int found = 0;
    for (int i = 0; i < leaves->count; i++) {
        uint16_t hits = (uint16_t)masks[i];
        uint16_t clear = masks[i] >> FY_FANOUT;
        if (exact && __builtin_expect(hits != clear, 0))
            hits = clear | settle_ties(walk, leaves->queries[i], leaves->nodes[i], hits & ~clear);
        matches[found] = (fy_match){leaves->nodes[i], hits, leaves->queries[i]};
        found += hits != 0;
    }
    return walk->take(walk->context, matches, found);
}

static bool visit_level(const struct search *search, int level, const struct visits *visits);

/* A target that touches most of a node's children is in a pile of cells, of which the first may do.
 * So it visits them one at a time. */
FY_INLINE bool is_pile(const bool *done, uint32_t touched)
{
    return done && __builtin_popcount(touched) >= FY_FANOUT * 3 / 4;
}

static bool visit_pile(const struct search *search, int level, int32_t first, uint32_t touched,
                       uint16_t query)
{
    struct visits one;
    one.queries[0] = query;
    one.count = 1;
    for (; touched != 0 && !search->walk->done[query]; touched &= touched - 1) {
        one.nodes[0] = first + __builtin_ctz(touched);
        if (!visit_level(search, level, &one))
            return false;
    }
    return true;
}

static bool visit_level(const struct search *search, int level, const struct visits *visits)
{
    uint32_t masks[LIST + FY_FANOUT];
    test_nodes(search, level, visits, masks);
    if (level == search->walk->tree->depth - 1)
        return deliver(search->walk, visits, masks);

    int count = visits->count;
    const bool *done = search->walk->done;
    for (int i = 0; i < count;) {
        struct visits next;
        int listed = 0;
        for (; i < count && listed <= LIST && !is_pile(done, masks[i]); i++) {
            int32_t first_child = visits->nodes[i] * FY_FANOUT;
            uint16_t touched = (uint16_t)masks[i];
            repeat_query(next.queries + listed, visits->queries[i]);
            listed += pack_positions(next.nodes + listed, first_child, touched);
        }
        next.count = listed;
        if (listed > 0 && !visit_level(search, level + 1, &next))
            return false;
        for (; i < count && is_pile(done, masks[i]); i++) {
            if (!visit_pile(search, level + 1, visits->nodes[i] * FY_FANOUT, masks[i],
                            visits->queries[i]))
                return false;
        }
    }
    return true;
}

/* Lists a visit to the root for each query that can find something. */
FY_INLINE int make_probes(int shape, struct search *restrict search, struct visits *restrict roots)
{
    const fy_walk *walk = search->walk;
    int listed = 0;
    for (int query = 0; query < walk->count; query++) {
        roots->nodes[listed] = 0;
        roots->queries[listed] = (uint16_t)query;
        listed += make_probe(&walk->tree->frame, shape, walk->queries + 6 * query, walk->margin,
                             &search->probes[query]);
        if (shape == SHAPE_TARGET)
            search->probes[query].extra[0] += walk->bulge;
    }
    return listed;
}

static bool walk_group(const fy_walk *walk)
{
    struct search search;
    struct visits roots;
    search.walk = walk;
    roots.count = walk->shape == SHAPE_BOX      ? make_probes(SHAPE_BOX, &search, &roots)
                  : walk->shape == SHAPE_TARGET ? make_probes(SHAPE_TARGET, &search, &roots)
                                                : make_probes(walk->shape, &search, &roots);
    return visit_level(&search, 0, &roots);
}

/* Nearest first, with a radius that shrinks. */

struct approach {
    const fy_tree *tree;
    struct probe probe;
    float reach; /* negative once the search is over */
    ferry_nearest_visitor visit;
    void *user;
};

static void shrink(struct approach *approach, double radius)
{
    if (radius < 0)
        approach->reach = -1;
    else
        approach->reach =
            smaller(reach_of(local_length(&approach->tree->frame, radius)), approach->reach);
}

static void approach_node(struct approach *approach, int level, int64_t node)
{
    const fy_tree *tree = approach->tree;
    float distances[FY_FANOUT];
    uint32_t left = 0;
    for (int lane = 0; lane < FY_FANOUT; lane += FY_LANES) {
        lanes sides[6];
        load_sides(&tree->levels[level][node], lane, sides);
        lanes some = distance_squared(&approach->probe, sides);
        fy_store(distances + lane, some);
        left |= lanes_at_most(some, lanes_of(approach->reach)) << lane;
    }
    while (left != 0) {
        int nearest = __builtin_ctz(left);
        for (uint32_t others = left & (left - 1); others != 0; others &= others - 1) {
            int lane = __builtin_ctz(others);
            nearest = distances[lane] < distances[nearest] ? lane : nearest;
        }
        if (distances[nearest] > approach->reach)
            return;
        left &= ~(1U << nearest);
        int64_t child = node * FY_FANOUT + nearest;
        if (level < tree->depth - 1)
            approach_node(approach, level + 1, child);
        else
            shrink(approach, approach->visit(approach->user, tree->ids[child]));
    }
}

static void walk_nearest(const fy_tree *tree, const double *point, double radius,
                         ferry_nearest_visitor visit, void *user)
{
    struct approach approach = {.tree = tree, .visit = visit, .user = user};
    const double sphere[6] = {point[0], point[1], point[2], radius};
    if (!make_probe(&tree->frame, SHAPE_SPHERE, sphere, 0, &approach.probe))
        return;
    approach.reach = approach.probe.extra[0];
    approach_node(&approach, 0, 0);
}

/* From matches to ids. */

static void tally(const fy_match *matches, int count, uint32_t *hits)
{
    for (int i = 0; i < count; i++)
        hits[matches[i].query] += (uint32_t)__builtin_popcount(matches[i].lanes);
}

static int expand(const fy_tree *tree, const fy_match *matches, int count, int32_t *ids)
{
    const int32_t *slots = tree->ids;
    int written = 0;
    for (int i = 0; i < count; i++)
        written += pack_values(ids + written, slots + (int64_t)matches[i].leaf * FY_FANOUT,
                               matches[i].lanes);
    return written;
}

/* An id's place is the number of smaller ones. That is quadratic, but in vectors and without a
 * branch, so it beats any cleverer sort on a short list. */
static void sort_short(int32_t *ids, int count)
{
    int32_t given[FY_SHORT_LIST + FY_LANES];
    memcpy(given, ids, (size_t)count * sizeof *ids);
    memset(given + count, 0, sizeof(fy_i32v));
    for (int first = 0; first < count; first += FY_LANES) {
        fy_i32v some;
        memcpy(&some, given + first, sizeof some);
        fy_i32v places = {0};
        for (int other = 0; other < count; other++)
            places -= given[other] < some;
        for (int lane = 0; lane < FY_LANES && first + lane < count; lane++)
            ids[places[lane]] = given[first + lane];
    }
}

const fy_cells_walk_kernels FY_ISA_NAME(fy_cells_walk_kernels) = {
    .walk = walk_group,
    .walk_nearest = walk_nearest,
    .expand = expand,
    .sort_short = sort_short,
    .tally = tally,
};
