/* A locator's checked copy of a mesh. */
#ifndef FY_CELLS_GEOMETRY_H
#define FY_CELLS_GEOMETRY_H

#include <ferry/cells.h>

typedef struct fy_points {
    double *xyz; /* with one spare number at the end, so that z can be loaded as a pair */
    int64_t count;
    double bounds[6];
} fy_points;

/* As in ferry_mesh. All are NULL if it had none. */
typedef struct fy_faces {
    int32_t *points;
    int64_t *starts;   /* [count + 1] */
    int64_t *of_cells; /* [cells + 1] */
    int64_t count;
} fy_faces;

typedef struct fy_geometry {
    fy_points points;
    int64_t cells;
    int32_t *corners; /* the points of every cell, end to end */
    int64_t corner_total;
    int64_t *starts;          /* [cells + 1]; NULL if the cells are all of one size */
    int64_t corners_per_cell; /* the most that any has */
    uint8_t *types;           /* NULL if they are all of `type` */
    int type;
    uint32_t families; /* of types.cl: those of the cells that have points */
    int64_t unlocatable_cells;
    int unlocatable_type; /* that of the first */
    fy_faces faces;
} fy_geometry;

/* The caller has checked the numbers of points and cells. After a failure too, the caller frees
 * what these have filled in. */
ferry_status fy_cells_points_copy(const ferry_array *array, const char *name, int threads,
                                  fy_points *points);
ferry_status fy_cells_geometry_copy(const ferry_mesh *mesh, int threads, fy_geometry *geometry);

/* All of that but the points, of which geometry->points.count is set. */
ferry_status fy_cells_topology_copy(const ferry_mesh *mesh, int threads, fy_geometry *geometry);

/* The most weights that a point in the mesh may have, or FERRY_MAX_CORNERS if that is more. */
int64_t fy_cells_max_weights(const fy_geometry *geometry);

/* What to do about its unlocatable cells, for a message. */
const char *fy_cells_remedy(const fy_geometry *geometry);

static inline int64_t fy_first_corner(const fy_geometry *geometry, int64_t cell)
{
    return geometry->starts ? geometry->starts[cell] : cell * geometry->corners_per_cell;
}

static inline int64_t fy_corner_count(const fy_geometry *geometry, int64_t cell)
{
    return fy_first_corner(geometry, cell + 1) - fy_first_corner(geometry, cell);
}

static inline int fy_type_of(const fy_geometry *geometry, int64_t cell)
{
    return geometry->types ? geometry->types[cell] : geometry->type;
}

/* Which of a quadratic polygon's points is this many steps round it. It lists its corners, and
 * then the middles of its edges. */
static inline int64_t fy_node_round(int64_t count, int64_t steps)
{
    return steps / 2 + steps % 2 * (count / 2);
}

void fy_cells_geometry_free(fy_geometry *geometry);
int64_t fy_cells_geometry_bytes(const fy_geometry *geometry);

/* Checks a host view of cells' bounds, and gives the bounds of them all. */
ferry_status fy_cells_bounds_check(const ferry_array *view, const char *name, int threads,
                                   double bounds[6]);

static inline void fy_bounds_clear(double bounds[6])
{
    for (int low = 0; low < 6; low += 2) {
        bounds[low] = __builtin_inf();
        bounds[low + 1] = -__builtin_inf();
    }
}

static inline void fy_bounds_add(double bounds[6], const double other[6])
{
    for (int low = 0; low < 6; low += 2) {
        bounds[low] = other[low] < bounds[low] ? other[low] : bounds[low];
        bounds[low + 1] = other[low + 1] > bounds[low + 1] ? other[low + 1] : bounds[low + 1];
    }
}

static inline bool fy_bounds_inverted(const double bounds[6])
{
    return bounds[0] > bounds[1] || bounds[2] > bounds[3] || bounds[4] > bounds[5];
}

#endif
