/* A search of the host's tree that takes the nearest first, for queries whose reach shrinks.
 *
 * Each query has a stack of what it has yet to visit, with a key for each: how near that may be.
 * One query alone would wait on memory at every step. So several take turns: in a round each picks
 * its next visit and asks for the memory, and only then do they all test theirs. */
#ifndef FY_CELLS_CPU_DESCENT_H
#define FY_CELLS_CPU_DESCENT_H

#include "cells/cpu/solve.h"

enum {
    TURNS = 32,
    /* Up to this height a query picks the nearest of its latest sixteen. Above it, it takes the
     * latest, which goes depth first and so adds no more than a node for each level. */
    ROOMY = 128,
    STACK = ROOMY + (FY_MAX_DEPTH + 1) * FY_FANOUT
};

/* The root is place 0, and the children of place p are those from 16p + 1, down to the slots. */
struct stack {
    float keys[STACK]; /* the first sixteen are infinite, and not part of it */
    uint32_t places[STACK];
    int top;
    int query;
    float reach;
    uint32_t place; /* the next to visit... */
    int level;
    int32_t index; /* ...which has this number in its level, or if it is a slot holds this cell */
};

/* What a kind of query does. They are inlined, as the caller's are constants. */
struct seeker {
    void *queries;
    const fy_leaf_triangles *leaves; /* if not NULL, `keys_of` reads these in place of a leaf */
    float (*reach_of)(const void *queries, int query);
    /* Writes sixteen keys. It may shrink the stack's reach. */
    void (*keys_of)(const fy_scene *scene, void *queries, struct stack *stack, float *keys);
    void (*try_cell)(const fy_scene *scene, void *queries, int query, int32_t cell);
};

FY_INLINE void load_bounds(const fy_scene *scene, const struct stack *stack, int lane, lanes *sides)
{
    const fy_node *node = &scene->tree->levels[stack->level][stack->index];
    FY_UNROLL
    for (int side = 0; side < 6; side++)
        sides[side] = fy_load(node->side[side] + lane);
}

/* A bit for each of sixteen keys that is at most `limit`. */
FY_INLINE uint32_t keys_at_most(const float *keys, lanes limit)
{
    uint32_t mask = 0;
    FY_UNROLL
    for (int lane = 0; lane < FY_FANOUT; lane += FY_LANES)
        mask |= lanes_at_most(fy_load(keys + lane), limit) << lane;
    return mask;
}

FY_INLINE lanes least_key(const float *keys)
{
    lanes least = fy_load(keys);
    FY_UNROLL
    for (int lane = FY_LANES; lane < FY_FANOUT; lane += FY_LANES)
        least = lanes_min(least, fy_load(keys + lane));
    return lanes_least(least);
}

/* Takes the next place off the stack. False if none is within reach. */
FY_INLINE bool pick_place(struct stack *stack)
{
    for (int top = stack->top; top > FY_FANOUT; top -= FY_FANOUT) {
        const float *latest = stack->keys + top - FY_FANOUT;
        lanes least = least_key(latest);
        if (!(least[0] <= stack->reach))
            continue;
        int picked =
            top > ROOMY ? top - 1 : top - FY_FANOUT + __builtin_ctz(keys_at_most(latest, least));
        stack->place = stack->places[picked];
        stack->top = top - 1;
        stack->keys[picked] = stack->keys[top - 1];
        stack->places[picked] = stack->places[top - 1];
        return true;
    }
    return false;
}

FY_INLINE void prefetch_lines(const void *start, int lines)
{
    FY_UNROLL
    for (int line = 0; line < lines; line++)
        __builtin_prefetch((const char *)start + 64 * line);
}

FY_INLINE void visit_node(const fy_scene *scene, const struct seeker *seeker, struct stack *stack)
{
    float keys[FY_FANOUT];
    seeker->keys_of(scene, seeker->queries, stack, keys);
    uint32_t near = keys_at_most(keys, lanes_of(stack->reach));
    int top = stack->top;
    pack_values((int32_t *)stack->keys + top, (const int32_t *)keys, near);
    stack->top = top + pack_positions((int32_t *)stack->places + top,
                                      (int32_t)(stack->place * FY_FANOUT + 1), near);
}

/* A cell is three loads away from its slot, each of which is asked for before the next is needed.
 */
FY_INLINE void visit_cells(const fy_scene *scene, const struct seeker *seeker,
                           struct stack *const *stacks, int count)
{
    const struct mesh *mesh = &scene->mesh;
    for (int i = 0; i < count; i++) {
        const int32_t *corners = corners_of(mesh, stacks[i]->index);
        for (int corner = 0; corner < 3 && !mesh->starts && mesh->corners_per_cell >= 3; corner++)
            __builtin_prefetch(mesh->points + 3 * (int64_t)corners[corner] + 1);
    }
    for (int i = 0; i < count; i++) {
        struct stack *stack = stacks[i];
        seeker->try_cell(scene, seeker->queries, stack->query, stack->index);
        stack->reach = smaller(seeker->reach_of(seeker->queries, stack->query), stack->reach);
    }
}

FY_INLINE void start_query(const struct seeker *seeker, int query, struct stack *stack)
{
    stack->query = query;
    stack->reach = seeker->reach_of(seeker->queries, query);
    stack->top = FY_FANOUT;
    stack->place = 0;
}

FY_INLINE void descend(const fy_scene *scene, const struct seeker *seeker, const uint8_t *listed,
                       int count)
{
    const fy_tree *tree = scene->tree;
    struct stack stacks[TURNS];
    struct stack *active[TURNS];
    int started = count < TURNS ? count : TURNS;
    for (int i = 0; i < started; i++) {
        active[i] = &stacks[i];
        for (int lane = 0; lane < FY_FANOUT; lane++)
            stacks[i].keys[lane] = INFINITY;
        start_query(seeker, listed[i], &stacks[i]);
    }
    for (int turns = started; turns > 0;) {
        struct stack *at_nodes[TURNS];
        struct stack *at_cells[TURNS];
        int nodes = 0;
        int cells = 0;
        for (int i = 0; i < turns; i++) {
            struct stack *stack = active[i];
            uint64_t rank = (uint64_t)stack->place * (FY_FANOUT - 1) + 1;
            stack->level = (63 - __builtin_clzll(rank)) / 4;
            stack->index =
                (int32_t)(stack->place - (uint32_t)(0x11111111ULL >> (32 - 4 * stack->level)));
            at_nodes[nodes] = stack;
            at_cells[cells] = stack;
            nodes += stack->level < tree->depth;
            cells += stack->level == tree->depth;
        }
        for (int i = 0; i < nodes; i++) {
            const struct stack *stack = at_nodes[i];
            if (seeker->leaves && stack->level == tree->depth - 1)
                prefetch_lines(&seeker->leaves[stack->index], 9);
            else
                prefetch_lines(&tree->levels[stack->level][stack->index], 6);
        }
        for (int i = 0; i < cells; i++) {
            at_cells[i]->index = tree->ids[at_cells[i]->index];
            __builtin_prefetch(corners_of(&scene->mesh, at_cells[i]->index));
        }
        for (int i = 0; i < nodes; i++)
            visit_node(scene, seeker, at_nodes[i]);
        visit_cells(scene, seeker, at_cells, cells);

        int kept = 0;
        for (int i = 0; i < turns; i++) {
            struct stack *stack = active[i];
            if (pick_place(stack)) {
                active[kept++] = stack;
            } else if (started < count) {
                start_query(seeker, listed[started++], stack);
                active[kept++] = stack;
            }
        }
        turns = kept;
    }
}

#endif
