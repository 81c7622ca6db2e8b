/* The search of the host's tree.
 *
 * One query going depth first spends its time on mispredicted branches and on waiting for the next
 * node. So a group of queries goes down together, a level at a time, as a list of (query, node)
 * visits. A visit is one vector test and one packed store of the children that passed: there is no
 * branch to predict, and the loads of many visits overlap. A list that fills up is taken down to
 * the leaves before it goes on, which bounds the memory and keeps the matches in order. */
#include "cells/lanes.h"
#include "cells/walk.h"

#include "cells/cells_probe.cl"

#include "cells/cells_clearance.cl"

/* Long enough that the loops' ends are rare; a list for each level fits the first-level cache. */
enum {
    LIST = 512
};

struct visits {
    int32_t nodes[LIST + FY_FANOUT];
    uint16_t queries[LIST + FY_FANOUT];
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

/* The lanes that the probe touches. Of those, the ones outside *clear are ties. */
FY_INLINE uint32_t test_node(int shape, const struct probe *probe, const fy_node *node,
                             uint32_t *clear)
{
    uint32_t touched = 0;
    *clear = 0;
    FY_UNROLL
    for (int lane = 0; lane < FY_FANOUT; lane += FY_LANES) {
        lanes sides[6];
        load_sides(node, lane, sides);
        lanes room = clearance(shape, probe, sides);
        touched |= lanes_at_most(lanes_of(0), room) << lane;
        *clear |= lanes_at_most(lanes_of(0x1p-126F), room) << lane;
    }
    return touched;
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

FY_INLINE bool visit_leaves(int shape, const struct search *search, const struct visits *visits,
                            int count)
{
    const fy_walk *walk = search->walk;
    const fy_node *leaves = walk->tree->levels[walk->tree->depth - 1];
    fy_match matches[LIST + FY_FANOUT];
    int found = 0;
    for (int i = 0; i < count; i++) {
        int32_t leaf = visits->nodes[i];
        uint16_t query = visits->queries[i];
        uint32_t clear;
        uint32_t hits = test_node(shape, &search->probes[query], &leaves[leaf], &clear);
        if (shape == SHAPE_BOX && __builtin_expect(hits != clear, 0))
            hits = clear | settle_ties(walk, query, leaf, hits & ~clear);
        matches[found] = (fy_match){leaf, (uint16_t)hits, query};
        found += hits != 0;
    }
    return walk->take(walk->context, matches, found);
}

static bool visit_level(const struct search *search, int level, const struct visits *visits,
                        int count);

FY_INLINE bool visit_level_as(int shape, const struct search *search, int level,
                              const struct visits *visits, int count)
{
    const fy_tree *tree = search->walk->tree;
    if (level == tree->depth - 1)
        return visit_leaves(shape, search, visits, count);

    const fy_node *nodes = tree->levels[level];
    for (int i = 0; i < count;) {
        struct visits next;
        int listed = 0;
        for (; i < count && listed <= LIST; i++) {
            int32_t node = visits->nodes[i];
            uint16_t query = visits->queries[i];
            uint32_t clear;
            uint32_t touched = test_node(shape, &search->probes[query], &nodes[node], &clear);
            for (int lane = 0; lane < FY_FANOUT; lane++)
                next.queries[listed + lane] = query;
            listed += pack_positions(next.nodes + listed, node * FY_FANOUT, touched);
        }
        if (listed > 0 && !visit_level(search, level + 1, &next, listed))
            return false;
    }
    return true;
}

static bool visit_level(const struct search *search, int level, const struct visits *visits,
                        int count)
{
    switch (search->walk->shape) {
    case SHAPE_BOX:
        return visit_level_as(SHAPE_BOX, search, level, visits, count);
    case SHAPE_POINT:
        return visit_level_as(SHAPE_POINT, search, level, visits, count);
    case SHAPE_SEGMENT:
        return visit_level_as(SHAPE_SEGMENT, search, level, visits, count);
    case SHAPE_SPHERE:
        return visit_level_as(SHAPE_SPHERE, search, level, visits, count);
    case SHAPE_PLANE:
        return visit_level_as(SHAPE_PLANE, search, level, visits, count);
    default:
        return visit_level_as(SHAPE_TARGET, search, level, visits, count);
    }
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
    }
    return listed;
}

static bool walk_group(const fy_walk *walk)
{
    struct search search;
    struct visits roots;
    search.walk = walk;
    int listed = walk->shape == SHAPE_BOX      ? make_probes(SHAPE_BOX, &search, &roots)
                 : walk->shape == SHAPE_TARGET ? make_probes(SHAPE_TARGET, &search, &roots)
                                               : make_probes(walk->shape, &search, &roots);
    return visit_level(&search, 0, &roots, listed);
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

static void tally(const fy_match *matches, int count, uint32_t *hits, uint32_t *leaves)
{
    for (int i = 0; i < count; i++) {
        hits[matches[i].query] += (uint32_t)__builtin_popcount(matches[i].lanes);
        leaves[matches[i].query]++;
    }
}

static void expand(const fy_tree *tree, const fy_match *matches, int64_t count, int32_t *ids,
                   const int32_t *end)
{
    const int32_t *slots = tree->ids;
    for (int64_t i = 0; i < count; i++) {
        const int32_t *leaf = slots + (int64_t)matches[i].leaf * FY_FANOUT;
        if (end - ids >= FY_FANOUT) {
            ids += pack_values(ids, leaf, matches[i].lanes);
            continue;
        }
        for (uint32_t left = matches[i].lanes; left != 0; left &= left - 1)
            *ids++ = leaf[__builtin_ctz(left)];
    }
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

const fy_walk_kernels FY_ISA_NAME(fy_walk_kernels) = {
    .walk = walk_group,
    .walk_nearest = walk_nearest,
    .expand = expand,
    .sort_short = sort_short,
    .tally = tally,
};
