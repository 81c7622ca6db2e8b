/* Cells: which cells of a mesh lie in a box, hold a point, are closest to one or are hit by a ray,
 * and the values of the mesh's fields there. docs/cells.md is the manual.
 *
 * A locator copies what it needs, so the caller may free the mesh. Any number of threads may query
 * one locator at once; a refit must not run beside any other call on it. Batches run on the
 * locator's device. Single queries run on the calling thread. They allocate nothing, except that
 * the first after a build or a refit may have to fetch the tree or to prepare the cells.
 *
 * Coordinates are float32 or float64, and indices are of any integer type. An optional array is
 * left out by leaving it zeroed.
 */
#ifndef FERRY_CELLS_H
#define FERRY_CELLS_H

#include <ferry/array.h>
#include <ferry/queue.h>

FERRY_BEGIN_DECLS

typedef struct ferry_locator ferry_locator;

#define FERRY_MAX_CELLS INT32_MAX /* and as many points */

/* The types whose shapes are known, with VTK's numbers and its order of points. Any other of VTK's
 * numbers, from 0 to 254, may be given too: such a cell is found only by the bounds of its points.
 */
typedef enum ferry_cell_type {
    FERRY_CELL_VERTEX = 1,
    FERRY_CELL_POLY_VERTEX = 2,
    FERRY_CELL_LINE = 3,
    FERRY_CELL_POLY_LINE = 4,
    FERRY_CELL_TRIANGLE = 5,
    FERRY_CELL_TRIANGLE_STRIP = 6,
    FERRY_CELL_POLYGON = 7,
    FERRY_CELL_PIXEL = 8,
    FERRY_CELL_QUAD = 9,
    FERRY_CELL_TETRA = 10,
    FERRY_CELL_VOXEL = 11,
    FERRY_CELL_HEXAHEDRON = 12,
    FERRY_CELL_WEDGE = 13,
    FERRY_CELL_PYRAMID = 14,
    FERRY_CELL_PENTAGONAL_PRISM = 15,
    FERRY_CELL_HEXAGONAL_PRISM = 16,
    FERRY_CELL_QUADRATIC_EDGE = 21,
    FERRY_CELL_QUADRATIC_TRIANGLE = 22,
    FERRY_CELL_QUADRATIC_QUAD = 23,
    FERRY_CELL_QUADRATIC_TETRA = 24,
    FERRY_CELL_QUADRATIC_HEXAHEDRON = 25,
    FERRY_CELL_QUADRATIC_WEDGE = 26,
    FERRY_CELL_QUADRATIC_PYRAMID = 27,
    FERRY_CELL_BIQUADRATIC_QUAD = 28,
    FERRY_CELL_TRIQUADRATIC_HEXAHEDRON = 29,
    FERRY_CELL_QUADRATIC_LINEAR_QUAD = 30,
    FERRY_CELL_QUADRATIC_LINEAR_WEDGE = 31,
    FERRY_CELL_BIQUADRATIC_QUADRATIC_WEDGE = 32,
    FERRY_CELL_BIQUADRATIC_QUADRATIC_HEXAHEDRON = 33,
    FERRY_CELL_BIQUADRATIC_TRIANGLE = 34,
    FERRY_CELL_CUBIC_LINE = 35,
    FERRY_CELL_QUADRATIC_POLYGON = 36,
    FERRY_CELL_TRIQUADRATIC_PYRAMID = 37,
    FERRY_CELL_POLYHEDRON = 42,
} ferry_cell_type;

/* Building. */

typedef struct ferry_mesh {
    size_t size;
    ferry_array points; /* [points, 3], or [points, 2] in the plane z = 0; all finite */
    /* The points of each cell: [cells, k]; or one list, of which cell i has the entries from
     * offsets[i] up to offsets[i + 1]. A cell without points is never found. */
    ferry_array connectivity;
    ferry_array offsets; /* [cells + 1], with a list alone */
    ferry_array types;   /* [cells]; optional */
    int64_t cell_type;   /* of every cell, if there is no `types`; 0 leaves them without a type */
    /* The faces of polyhedra; optional. Face f has the points faces[face_offsets[f]] up to
     * faces[face_offsets[f + 1]], in order round it, either way. Cell i has the faces from
     * cell_faces[i] up to cell_faces[i + 1], which only a polyhedron uses. */
    ferry_array faces;
    ferry_array face_offsets; /* [faces + 1] */
    ferry_array cell_faces;   /* [cells + 1] */
    /* [cells], optional: VTK's array "vtkGhostType". A cell that is refined (8) or hidden (32) is
     * found only by its bounds. */
    ferry_array ghosts;
} ferry_mesh;

typedef struct ferry_locator_options {
    size_t size;
    ferry_progress progress;
    /* For "auto": the queries to come (plan.h). Default: one batch, as many as the cells. */
    const struct ferry_workload *workload;
} ferry_locator_options;

FERRY_API ferry_status ferry_locator_create(ferry_device *device, const ferry_mesh *mesh,
                                            const ferry_locator_options *options,
                                            ferry_locator **locator);

/* `bounds` is [cells, 6]: xmin, xmax, ymin, ymax, zmin, zmax. A cell with a minimum above its
 * maximum is never found; the others must be finite. Such a locator cannot locate points. */
FERRY_API ferry_status ferry_locator_create_from_bounds(ferry_device *device,
                                                        const ferry_array *bounds,
                                                        const ferry_locator_options *options,
                                                        ferry_locator **locator);

FERRY_API void ferry_locator_destroy(ferry_locator *locator);

/* Takes new points or new bounds, whichever the locator was built from, as many as before. Results
 * stay exact however far things move; queries slow down as neighbours part. */
FERRY_API ferry_status ferry_locator_refit(ferry_locator *locator, const ferry_array *moved);

typedef struct ferry_locator_info {
    size_t size;
    int64_t cells;
    int64_t points;            /* 0 if built from bounds */
    int64_t unlocatable_cells; /* of no ferry_cell_type, or polyhedra without faces */
    double bounds[6];          /* of all the cells; inverted if none can be found */
    int64_t tree_bytes;        /* in host memory: the tree... */
    int64_t exact_bytes;       /* ...the cells' bounds in double... */
    int64_t geometry_bytes;    /* ...and the copy of the mesh */
    int64_t device_bytes;      /* on a device that runs kernels: its own copy of all three */
    /* In host memory: what queries other than by bounds have needed so far, each on first use. */
    int64_t survey_bytes;
    int64_t max_weights;    /* columns of ferry_locations.weights that suffice; at least 8 */
    int64_t solves_on_host; /* 1 if the device lacks float64, so that those queries run on "cpu" */
} ferry_locator_info;

FERRY_API ferry_status ferry_locator_get_info(const ferry_locator *locator,
                                              ferry_locator_info *info);
FERRY_API ferry_device *ferry_locator_device(const ferry_locator *locator); /* borrowed */

/* Finding cells by their bounds. */

/* What a query is, and the numbers in its row. A query that holds a NaN finds nothing.
 *
 * A box finds exactly the cells whose bounds overlap it, as closed intervals compared in double.
 * An inverted box finds nothing, and sides may be infinite.
 *
 * The others find candidates: every cell whose bounds, widened by a margin on each side, touch the
 * shape, and perhaps some that miss it by a rounding error. */
typedef enum ferry_shape {
    FERRY_SHAPE_BOX = 1,     /* xmin, xmax, ymin, ymax, zmin, zmax */
    FERRY_SHAPE_POINT = 2,   /* x, y, z */
    FERRY_SHAPE_SEGMENT = 3, /* x, y, z of one end, then of the other */
    FERRY_SHAPE_SPHERE = 4,  /* x, y, z of the centre, then the radius; it is solid */
    FERRY_SHAPE_PLANE = 5,   /* x, y, z of a point on it, then of a normal of any length */
} ferry_shape;

/* The result of a batch. Using one again saves allocating its memory. One thread at a time. */
typedef struct ferry_hits ferry_hits;

FERRY_API ferry_status ferry_hits_create(ferry_hits **hits);
FERRY_API void ferry_hits_destroy(ferry_hits *hits);

/* Query q found the entries of `ids` from offsets[q] up to offsets[q + 1], each cell once. Both are
 * packed: offsets is int64 [queries + 1], and ids is int32 [hits]. They belong to `hits`, and last
 * until it is next used. Either pointer may be NULL. */
FERRY_API ferry_status ferry_hits_get(const ferry_hits *hits, ferry_array *offsets,
                                      ferry_array *ids);

typedef struct ferry_find_options {
    size_t size;
    ferry_progress progress;
    double margin; /* in the mesh's units; boxes take none */
    /* Sort each query's ids. Otherwise they come in the tree's order, which does not depend on the
     * device or the number of threads. */
    bool ascending;
    bool resident; /* leave the hits in buffers on the locator's device */
    uint8_t reserved[6];
    /* Queue the work there and return at once. The queries must be resident, and so are the hits.
     * Their ids are then [capacity]: the offsets are complete, the last is the true number of hits,
     * and a query's list is whole if it ends within the capacity. */
    ferry_queue *queue;
    int64_t capacity;
} ferry_find_options;

/* `queries` is [queries, numbers of the shape]. After a failure, `hits` holds no queries. */
FERRY_API ferry_status ferry_locator_find(const ferry_locator *locator, ferry_shape shape,
                                          const ferry_array *queries,
                                          const ferry_find_options *options, ferry_hits *hits);

/* Writes only how many cells each query finds, to `counts`: int64 [queries]. */
FERRY_API ferry_status ferry_locator_count(const ferry_locator *locator, ferry_shape shape,
                                           const ferry_array *queries,
                                           const ferry_find_options *options,
                                           const ferry_array *counts);

/* Takes the hits of the queries from `first_query` on, which last until it returns. Returning
 * false stops the call, which then returns FERRY_CANCELLED. */
typedef bool (*ferry_hits_taker)(void *user, int64_t first_query, const ferry_hits *hits);

/* For results too large to hold: gives them to `take` in order, on the calling thread, in parts of
 * whole queries. A part has at most `max_hits` hits, unless it is one query that has more. */
FERRY_API ferry_status ferry_locator_find_in_parts(const ferry_locator *locator, ferry_shape shape,
                                                   const ferry_array *queries,
                                                   const ferry_find_options *options,
                                                   int64_t max_hits, ferry_hits_taker take,
                                                   void *user);

/* One query. Sets *count to the number of cells found, and writes the first `capacity` of them, in
 * the tree's order, to `ids`, which may be NULL if `capacity` is 0. */
FERRY_API ferry_status ferry_locator_find_one(const ferry_locator *locator, ferry_shape shape,
                                              const double *query, double margin, int64_t *ids,
                                              int64_t capacity, int64_t *count);

/* One query, which calls `visit` for each cell found, in the tree's order, until that returns
 * false. Stopping early is not a failure. */
typedef bool (*ferry_cell_visitor)(void *user, int64_t cell);
FERRY_API ferry_status ferry_locator_visit(const ferry_locator *locator, ferry_shape shape,
                                           const double *query, double margin,
                                           ferry_cell_visitor visit, void *user);

/* For finding the closest cell: visits the candidates within `radius` of `point`, which may be
 * infinite, roughly nearest first. `visit` returns a radius, such as the distance to its cell; the
 * search goes on within the smallest so far, and ends at a negative one. */
typedef double (*ferry_nearest_visitor)(void *user, int64_t cell);
FERRY_API ferry_status ferry_locator_visit_nearest(const ferry_locator *locator,
                                                   const double point[3], double radius,
                                                   ferry_nearest_visitor visit, void *user);

/* Locating points. */

#define FERRY_MAX_CORNERS 8
#define FERRY_DEFAULT_TOLERANCE 1e-9

#define FERRY_OUTSIDE (-1) /* no cell holds the point */
/* No cell of a ferry_cell_type holds the point, but it is in the bounds of one of another type. Or
 * the cell that holds it has more weights than the caller left room for. */
#define FERRY_UNDECIDED (-2)

typedef struct ferry_locate_options {
    size_t size;
    ferry_progress progress;
    /* How far outside a cell a point may lie, as a fraction of that cell's size, from 0 to 1. A
     * cell that truly holds the point is preferred, and rounding is allowed for even at 0. */
    double tolerance;
    bool has_tolerance; /* otherwise it is FERRY_DEFAULT_TOLERANCE */
    /* Give FERRY_UNDECIDED where it applies, instead of failing with FERRY_ERROR_UNSUPPORTED. */
    bool allow_undecided;
    uint8_t reserved[6];
    /* Queue the work there and return at once. All arrays must then be resident. */
    ferry_queue *queue;
} ferry_locate_options;

/* Where ferry_locator_locate writes; all but `cells` are optional. A field f given at the mesh's
 * points has the value sum over k of weights[p, k] * f[corners[p, k]] at point p. Past a cell's
 * last corner, and where there is no cell, corners are -1 and the rest is 0. */
typedef struct ferry_locations {
    size_t size;
    ferry_array cells;      /* int32 or int64 [points] */
    ferry_array parametric; /* float64 [points, 3], as VTK defines them */
    ferry_array weights;    /* float64 [points, k], with k at least FERRY_MAX_CORNERS */
    ferry_array corners;    /* int32 or int64 [points, k] */
} ferry_locations;

/* Finds a cell that holds each of `points`, which is [points, 3]. One of a higher dimension is
 * preferred. On a face that cells share it is either one, the same on every run and device. A point
 * that is not finite is outside. */
FERRY_API ferry_status ferry_locator_locate(const ferry_locator *locator, const ferry_array *points,
                                            const ferry_locate_options *options,
                                            const ferry_locations *locations);

typedef struct ferry_location {
    int64_t cell;
    int64_t corner_count; /* 0 where there is no cell */
    double parametric[3];
    double weights[FERRY_MAX_CORNERS];
    int64_t corners[FERRY_MAX_CORNERS];
} ferry_location;

/* One point. It may give FERRY_UNDECIDED, which is then no failure. */
FERRY_API ferry_status ferry_locator_locate_one(const ferry_locator *locator, const double point[3],
                                                double tolerance, ferry_location *location);

/* Likewise without the weights, and so in a cell with any number of points. */
FERRY_API ferry_status ferry_locator_locate_cell(const ferry_locator *locator,
                                                 const double point[3], double tolerance,
                                                 int64_t *cell, double parametric[3]);

/* Closest points and rays. Both refuse a mesh that has unlocatable cells. Where several cells are
 * equally near, to within rounding, they give the lowest id. */

typedef struct ferry_closest_options {
    size_t size;
    ferry_progress progress;
    ferry_queue *queue; /* as for locating */
    double radius;      /* nothing farther is found */
    bool has_radius;    /* otherwise there is no limit */
    /* Make distances negative inside the mesh, which must be a closed surface. Its cells may face
     * either way. */
    bool is_signed;
    uint8_t reserved[6];
} ferry_closest_options;

/* A point of the mesh for each query; all but `cells` are optional. A query that finds nothing, as
 * one that is not finite does, gets FERRY_OUTSIDE, NaN and infinity. */
typedef struct ferry_contacts {
    size_t size;
    ferry_array cells;     /* int32 or int64 [queries] */
    ferry_array points;    /* float64 [queries, 3] */
    ferry_array distances; /* float64 [queries]; for a ray, its t */
} ferry_contacts;

/* Finds the point of the mesh that is closest to each of `points`, which is [points, 3]. One that
 * is in a solid cell is its own. */
FERRY_API ferry_status ferry_locator_closest(const ferry_locator *locator,
                                             const ferry_array *points,
                                             const ferry_closest_options *options,
                                             const ferry_contacts *contacts);

typedef struct ferry_intersect_options {
    size_t size;
    ferry_progress progress;
    ferry_queue *queue; /* as for locating */
    double t_max;
    bool has_t_max; /* otherwise there is no limit */
    uint8_t reserved[7];
} ferry_intersect_options;

/* Finds the least t from 0 to t_max at which origin + t * direction lies on a surface cell, or on a
 * face of a solid one. Both arrays are [rays, 3]. No ray slips between cells that share an edge or
 * a vertex. A ray without direction hits nothing. */
FERRY_API ferry_status ferry_locator_intersect(const ferry_locator *locator,
                                               const ferry_array *origins,
                                               const ferry_array *directions,
                                               const ferry_intersect_options *options,
                                               const ferry_contacts *contacts);

/* Sampling fields. */

typedef struct ferry_field {
    /* float32 or float64, with a row for each of the mesh's points: [rows] or [rows, components].
     * A missing value is NaN, and spoils only the samples in which it has weight. */
    ferry_array values;
    ferry_array samples; /* float64, of that shape but with a row for each query */
    bool on_cells;       /* the values have a row for each cell instead */
} ferry_field;

typedef struct ferry_sample_options {
    size_t size;
    ferry_progress progress;
    ferry_queue *queue; /* this and the tolerance and allow_undecided are as for locating */
    double tolerance;
    /* A point outside the mesh gets the values at its closest point, if that is this near. */
    double snap;
    double fill; /* the value where there is no cell */
    bool has_tolerance;
    bool has_fill; /* otherwise it is NaN */
    bool allow_undecided;
    uint8_t reserved[5];
} ferry_sample_options;

/* Locates each of `points`, which is [points, 3], and writes every field's value there. `cells` is
 * int32 or int64 [points], and gets the cells that the values came from. */
FERRY_API ferry_status ferry_locator_sample(const ferry_locator *locator, const ferry_array *points,
                                            const ferry_field *fields, int64_t field_count,
                                            const ferry_sample_options *options,
                                            const ferry_array *cells);

FERRY_END_DECLS

#endif
