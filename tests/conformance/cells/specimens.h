/* Single cells of every type, meshes of their copies, and closed surfaces. */
#ifndef CONFORMANCE_CELLS_SPECIMENS_H
#define CONFORMANCE_CELLS_SPECIMENS_H

#include "fixtures.h"

typedef struct specimen {
    int type;
    int shape; /* the linear type that has its outline */
    int dimension;
    int count;
    bool is_curved;
    /* Of its points, four characters each: twice their coordinates, or a, b and q for one third,
     * two thirds and a quarter. */
    const char *places;
} specimen;

/* Every type with a fixed number of points, and an outline that is convex. */
extern const specimen specimens[];
extern const int specimen_count;

const specimen *specimen_of(int type);
void place_of(const specimen *kind, int node, double place[3]);

/* A random point within the outline: often on its faces, edges and vertices, unless `inner`. */
void random_place(test *t, const specimen *kind, bool inner, double place[3]);

/* A mesh without cells, with room for so many, and for so many points and entries. */
test_mesh empty_mesh(int64_t cells, int64_t points);

/* Adds a cell with points of its own, and gives them to be filled in. */
double (*add_cell(test_mesh *mesh, int type, int count))[3];

/* A random rotation, times these lengths along its axes, and then this shift. */
typedef struct motion {
    double rows[3][3];
    double shift[3];
} motion;

motion random_motion(test *t, const double lengths[3], const double shift[3]);
void move_point(const motion *by, const double *point, double *moved);

/* The surface of the cube from -1 to 1, as side^2 squares on each face that share their points.
 * Each is a quad, a polygon, a strip or two triangles, and faces either way. `round` moves the
 * points out onto the unit sphere, which warps the squares. */
test_mesh cube_surface(test *t, int type, int side, bool round);

/* Queries and their ferry_contacts. */
typedef struct contacts {
    int64_t count;
    double (*queries)[3];
    double (*directions)[3];
    int64_t *cells;
    double (*points)[3];
    double *distances;
    ferry_contacts outputs;
} contacts;

contacts new_contacts(int64_t count);
ferry_status find_closest(const ferry_locator *locator, contacts *all, double radius,
                          bool is_signed);
ferry_status cast_rays(const ferry_locator *locator, contacts *all, double t_max);

/* Locates all->queries, and leaves their cells in all->cells. */
void locate_cells(const ferry_locator *locator, contacts *all);

double distance_between(const double *a, const double *b);

#endif
