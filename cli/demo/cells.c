/* The cells demo: box queries on a knotted tube of quads, and a picture of one of them. */
#include "console.h"
#include "demo/demo.h"
#include "failure.h"
#include "plot/canvas.h"

#include <ferry/cells.h>

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum {
    RINGS = 360,
    SIDES = 28,
    CELLS = RINGS * SIDES, /* and as many points */
    BOXES = 200000,
    CHECKED_BOXES = 500,
    WIDTH = 1000,
    HEIGHT = 760,
};

static const double shown_box[6] = {0.55, 3.0, -0.7, 1.55, -1.3, 1.5};

typedef struct vector {
    double x, y, z;
} vector;

typedef struct facet {
    double depth;
    int32_t cell;
} facet;

typedef struct scene {
    vector points[CELLS];
    int32_t quads[CELLS][4];
    double bounds[CELLS][6];
    double boxes[BOXES][6]; /* the first is the one that is shown */
    bool hit[CELLS];
    facet order[CELLS];
} scene;

/* a + scale * b */
static vector along(vector a, double scale, vector b)
{
    return (vector){a.x + scale * b.x, a.y + scale * b.y, a.z + scale * b.z};
}

static vector unit_cross(vector a, vector b)
{
    vector c = {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
    return along((vector){0}, 1 / sqrt(c.x * c.x + c.y * c.y + c.z * c.z), c);
}

/* The inputs. */

static vector trefoil(int ring)
{
    double t = 2 * M_PI * ring / RINGS;
    return (vector){sin(t) + 2 * sin(2 * t), cos(t) - 2 * cos(2 * t), -sin(3 * t)};
}

static void make_tube(scene *s)
{
    for (int ring = 0; ring < RINGS; ring++) {
        vector tangent = along(trefoil(ring + 1), -1, trefoil(ring - 1));
        vector across = unit_cross(tangent, (vector){0, 0, 1});
        vector up = unit_cross(across, tangent);
        for (int side = 0; side < SIDES; side++) {
            double angle = 2 * M_PI * side / SIDES;
            int cell = ring * SIDES + side;
            s->points[cell] =
                along(along(trefoil(ring), 0.5 * cos(angle), across), 0.5 * sin(angle), up);
            for (int corner = 0; corner < 4; corner++)
                s->quads[cell][corner] = (ring + corner / 2) % RINGS * SIDES +
                                         (side + (corner == 1 || corner == 2)) % SIDES;
        }
    }
}

static void measure_cells(scene *s)
{
    for (int cell = 0; cell < CELLS; cell++) {
        for (int corner = 0; corner < 4; corner++) {
            vector p = s->points[s->quads[cell][corner]];
            const double coordinates[] = {p.x, p.y, p.z};
            for (int axis = 0; axis < 3; axis++) {
                double *side = &s->bounds[cell][2 * axis];
                side[0] = corner ? fmin(side[0], coordinates[axis]) : coordinates[axis];
                side[1] = corner ? fmax(side[1], coordinates[axis]) : coordinates[axis];
            }
        }
    }
}

/* Each box is a random cell's bounds, grown a little. */
static void make_boxes(scene *s)
{
    unsigned short seed[3] = {1, 2, 3};
    for (int box = 0; box < BOXES; box++) {
        const double *bounds = s->bounds[nrand48(seed) % CELLS];
        for (int side = 0; side < 6; side++) {
            double grown = bounds[side] + (side % 2 ? 0.05 : -0.05) * erand48(seed);
            s->boxes[box][side] = box == 0 ? shown_box[side] : grown;
        }
    }
}

/* The search. */

static bool find_hits(ferry_device *device, scene *s, ferry_hits *hits, double *seconds)
{
    ferry_mesh mesh = FERRY_INIT(ferry_mesh, .cell_type = FERRY_CELL_QUAD);
    mesh.points =
        (ferry_array){.data = s->points, .type = FERRY_FLOAT64, .rank = 2, .shape = {CELLS, 3}};
    mesh.connectivity =
        (ferry_array){.data = s->quads, .type = FERRY_INT32, .rank = 2, .shape = {CELLS, 4}};
    ferry_array boxes = {.data = s->boxes, .type = FERRY_FLOAT64, .rank = 2, .shape = {BOXES, 6}};
    ferry_find_options options = FERRY_INIT(ferry_find_options, .ascending = true);

    ferry_locator *locator = NULL;
    bool ok = succeeded(ferry_locator_create(device, &mesh, NULL, &locator));
    /* The first pass compiles kernels and allocates; the second is timed. */
    for (int pass = 0; ok && pass < 2; pass++) {
        double start = console_seconds();
        ok = succeeded(ferry_locator_find(locator, FERRY_SHAPE_BOX, &boxes, &options, hits));
        *seconds = console_seconds() - start;
    }
    ferry_locator_destroy(locator);
    return ok;
}

static bool overlap(const double *a, const double *b)
{
    return a[0] <= b[1] && b[0] <= a[1] && a[2] <= b[3] && b[2] <= a[3] && a[4] <= b[5] &&
           b[4] <= a[5];
}

static bool equals_brute_force(const scene *s, const int64_t *offsets, const int32_t *ids)
{
    for (int box = 0; box < BOXES; box += BOXES / CHECKED_BOXES) {
        int64_t next = offsets[box];
        bool same = true;
        for (int cell = 0; same && cell < CELLS; cell++)
            if (overlap(s->bounds[cell], s->boxes[box]))
                same = next < offsets[box + 1] && ids[next++] == cell;
        if (!same || next != offsets[box + 1])
            return FAIL("cells demo: box %d differs from brute force; this is a bug", box);
    }
    return true;
}

/* The picture. */

/* To pixels, with z towards the viewer. */
static vector project(vector p)
{
    const double turn = -0.32;
    const double tilt = 0.5;
    const double scale = 96;
    double x = p.x * cos(turn) + p.z * sin(turn);
    double z = p.z * cos(turn) - p.x * sin(turn);
    return (vector){0.5 * WIDTH + scale * x,
                    0.5 * HEIGHT - scale * (p.y * cos(tilt) + z * sin(tilt)),
                    scale * (z * cos(tilt) - p.y * sin(tilt))};
}

static void fill_quad(canvas *picture, const vector corners[4], colour ink)
{
    double top = fmin(fmin(corners[0].y, corners[1].y), fmin(corners[2].y, corners[3].y));
    for (int y = (int)ceil(top);; y++) {
        double left = INFINITY;
        double right = -INFINITY;
        for (int edge = 0; edge < 4; edge++) {
            vector a = corners[edge];
            vector b = corners[(edge + 1) % 4];
            if ((a.y <= y) == (b.y <= y))
                continue;
            double x = a.x + (y - a.y) / (b.y - a.y) * (b.x - a.x);
            left = fmin(left, x);
            right = fmax(right, x);
        }
        if (left > right)
            return;
        canvas_fill(picture, (int)ceil(left), y, (int)(ceil(right) - ceil(left)), 1, ink);
    }
}

static void draw_cell(canvas *picture, const scene *s, int32_t cell)
{
    vector corners[4];
    for (int corner = 0; corner < 4; corner++)
        corners[corner] = project(s->points[s->quads[cell][corner]]);
    vector normal =
        unit_cross(along(corners[2], -1, corners[0]), along(corners[3], -1, corners[1]));
    double light = fabs(-0.3 * normal.x - 0.4 * normal.y + 0.866 * normal.z);
    colour base = s->hit[cell] ? COLOUR_ACCENT : COLOUR_MUTED;
    colour face = colour_mix(COLOUR_BACKGROUND, base, 0.3 + 0.7 * light * light);
    fill_quad(picture, corners, face);
    for (int edge = 0; edge < 4; edge++) {
        vector a = corners[edge];
        vector b = corners[(edge + 1) % 4];
        canvas_line(picture, a.x, a.y, b.x, b.y, colour_mix(face, COLOUR_BACKGROUND, 0.35));
    }
}

/* Draws the parts of the box's edges that lie between two depths. */
static void draw_box(canvas *picture, double far, double near)
{
    vector corners[8];
    for (int i = 0; i < 8; i++)
        corners[i] = project(
            (vector){shown_box[i & 1], shown_box[2 + (i >> 1 & 1)], shown_box[4 + (i >> 2)]});
    for (int i = 0; i < 8; i++) {
        for (int axis = 1; axis < 8; axis *= 2) {
            vector edge = along(corners[i ^ axis], -1, corners[i]);
            double from = fmax(0, (far - corners[i].z) / edge.z);
            double to = fmin(1, (near - corners[i].z) / edge.z);
            if (edge.z <= 0 || from >= to)
                continue;
            vector a = along(corners[i], from, edge);
            vector b = along(corners[i], to, edge);
            canvas_line(picture, a.x, a.y, b.x, b.y, COLOUR_SECOND);
            canvas_line(picture, a.x + 0.7, a.y + 0.7, b.x + 0.7, b.y + 0.7, COLOUR_SECOND);
        }
    }
}

static int by_depth(const void *a, const void *b)
{
    double first = ((const facet *)a)->depth;
    double second = ((const facet *)b)->depth;
    return (first > second) - (first < second);
}

/* From back to front, in slabs, with the box's edges drawn over each. */
static void draw_scene(canvas *picture, scene *s)
{
    for (int32_t cell = 0; cell < CELLS; cell++) {
        vector diagonal = along(s->points[s->quads[cell][0]], 1, s->points[s->quads[cell][2]]);
        s->order[cell] = (facet){project(diagonal).z / 2, cell};
    }
    qsort(s->order, CELLS, sizeof *s->order, by_depth);
    double far = -INFINITY;
    for (int i = 0; i < CELLS; i++) {
        draw_cell(picture, s, s->order[i].cell);
        if (i % RINGS == 0) {
            draw_box(picture, far, s->order[i].depth);
            far = s->order[i].depth;
        }
    }
    draw_box(picture, far, INFINITY);
}

static bool save_picture(scene *s, const int32_t *ids, int64_t count, const char *path)
{
    for (int64_t i = 0; i < count; i++)
        s->hit[ids[i]] = true;
    canvas picture = {0};
    bool ok = canvas_create(&picture, WIDTH, HEIGHT);
    if (ok) {
        draw_scene(&picture, s);
        canvas_text(&picture, 24, 20, 3, COLOUR_TEXT, "Cells within a box");
        canvas_text(&picture, 24, HEIGHT - 36, 2, COLOUR_MUTED,
                    "The bounds of %" PRId64 " of the %d cells overlap the box.", count, CELLS);
        ok = canvas_save(&picture, path);
    }
    canvas_destroy(&picture);
    return ok;
}

static bool run(ferry_device *device, scene *s, ferry_hits *hits, const char *path)
{
    make_tube(s);
    measure_cells(s);
    make_boxes(s);
    double seconds;
    ferry_array offsets;
    ferry_array ids;
    if (!find_hits(device, s, hits, &seconds) || !succeeded(ferry_hits_get(hits, &offsets, &ids)))
        return false;
    const int64_t *starts = offsets.data;
    if (!equals_brute_force(s, starts, ids.data) || !save_picture(s, ids.data, starts[1], path))
        return false;
    printf("cells: %d boxes on %d cells, %d checked by brute force; %.1f M boxes/s; %s\n", BOXES,
           CELLS, CHECKED_BOXES, 1e-6 * BOXES / seconds, path);
    return true;
}

bool demo_cells(ferry_device *device, const char *path)
{
    scene *s = calloc(1, sizeof *s);
    ferry_hits *hits = NULL;
    bool ok = (s || FAIL("out of memory")) && succeeded(ferry_hits_create(&hits)) &&
              run(device, s, hits, path);
    ferry_hits_destroy(hits);
    free(s);
    return ok;
}
