/* Following rays through the host's tree. */
#define FAMILIES FAMILY_TRIANGLE
#include "cells/cpu/descent.h"

FY_INLINE float reach_of_ray(const void *rays, int query)
{
    return ((const struct ray *)rays)[query].reach;
}

FY_INLINE void keys_of_ray(const fy_scene *scene, void *rays, struct stack *stack, float *keys)
{
    FY_UNROLL
    for (int lane = 0; lane < FY_FANOUT; lane += FY_LANES) {
        lanes sides[6];
        load_bounds(scene, stack, lane, sides);
        fy_store(keys + lane, ray_key((const struct ray *)rays + stack->query, sides));
    }
}

FY_INLINE void cross_cell(const fy_scene *scene, void *rays, int query, int32_t cell)
{
    struct ray *ray = (struct ray *)rays + query;
    if (scene->families == FAMILIES)
        try_ray(&scene->mesh, cell, ray);
    else
        FY_ISA_NAME(fy_cells_any_kernels).try_ray(&scene->mesh, cell, ray);
}

static void cast(const fy_scene *scene, struct ray *rays, const uint8_t *listed, int count)
{
    const struct seeker seeker = {rays, NULL, reach_of_ray, keys_of_ray, cross_cell};
    descend(scene, &seeker, listed, count);
}

const fy_cells_ray_kernels FY_ISA_NAME(fy_cells_ray_kernels) = {.cast = cast};
