/* The shape functions of curved cells, which are VTK's, and how far such cells bulge. */
#include "base/checked.h"
#include "base/pool.h"
#include "cells/solvers.h"
#include "cells/survey.h"

enum {
    MAX_TASKS = 256,
    TASK_CELLS = 4096,
    APEX = 4,         /* of a pyramid... */
    BASE_CENTRE = 13, /* ...and the first of its nodes that are on no edge */
    BUBBLE = 6        /* the node at the centre of a triangle */
};

_Static_assert(sizeof(double[FY_BASES]) == sizeof(double[CURVED_TYPES][NODES][TERMS]),
               "the survey has room for the bases");

/* Twice the parametric coordinates of a type's nodes, four characters each. A type with fewer nodes
 * has the first of those of its shape. The letters are not halves; see find_node. */
static const char *places_of(int type)
{
    switch (shape_of(type)) {
    case LINE:
        return type == CUBIC_LINE ? "000 200 a00 b00" : "000 200 100";
    case TRIANGLE:
        return "000 200 020 100 110 010 aa0";
    case QUAD:
        return type == QUADRATIC_LINEAR_QUAD ? "000 200 220 020 100 120"
                                             : "000 200 220 020 100 210 120 010 110";
    case TETRA:
        return "000 200 020 002 100 110 010 001 101 011";
    case WEDGE:
        return "000 200 020 002 202 022 100 110 010 102 112 012 001 201 021 101 111 011";
    case PYRAMID:
        return "000 200 220 020 002 100 210 120 010 001 201 221 021 110 10a 21a 12a 01a 11q";
    default:
        return "000 200 220 020 002 202 222 022 100 210 120 010 102 212 122 012 "
               "001 201 221 021 011 211 101 121 110 112 111";
    }
}

/* Its parametric coordinates. */
static void find_node(int type, int node, double at[3])
{
    for (int axis = 0; axis < 3; axis++) {
        char digit = places_of(type)[4 * node + axis];
        at[axis] = digit == 'a'   ? 1.0 / 3
                   : digit == 'b' ? 2.0 / 3
                   : digit == 'q' ? 0.25
                                  : (digit - '0') / 2.0;
    }
}

/* Each of these is 1 at its own place, and 0 at the other nodes. */

static double linear(int place, double x)
{
    return place == 0 ? 1 - x : x;
}

static double quadratic(int place, double x)
{
    return place == 1 ? 4 * x * (1 - x) : linear(place, x) * (2 * linear(place, x) - 1);
}

static double simplex(const int *place, const double *at, int axes)
{
    double product = 1;
    double rest = 1;
    int rest_place = 2;
    for (int axis = 0; axis <= axes; axis++) {
        double share = axis < axes ? at[axis] : rest;
        int halves = axis < axes ? place[axis] : rest_place;
        product *= halves == 0 ? 1 : halves == 1 ? 2 * share : share * (2 * share - 1);
        rest -= share;
        rest_place -= halves;
    }
    return product;
}

/* Of a square or a cube that has nodes only at its corners and on its edges. */
static double serendipity(const int *place, const double *at, int axes)
{
    double product = 1;
    double plane = 1;
    bool on_edge = false;
    for (int axis = 0; axis < axes; axis++) {
        product *= place[axis] == 1 ? quadratic(1, at[axis]) : linear(place[axis], at[axis]);
        plane += 2 * linear(place[axis], at[axis]) - 2;
        on_edge = on_edge || place[axis] == 1;
    }
    return on_edge ? product : product * plane;
}

static double serendipity_wedge(const int *place, const double *at)
{
    double height = linear(place[2], at[2]);
    if (place[0] == 1 || place[1] == 1)
        return simplex(place, at, 2) * height;
    double share = place[0] == 2 ? at[0] : place[1] == 2 ? at[1] : 1 - at[0] - at[1];
    return share * (place[2] == 1 ? quadratic(1, at[2]) : height * (2 * share + 2 * height - 3));
}

/* A hexahedron whose top face has shrunk to the apex. On the way up, the middle of each edge of the
 * base gives up a part of its weight, which the ends of that edge share. */
static double pyramid(const int *place, const double *at)
{
    double weight = serendipity(place, at, 3);
    for (int along = 0; along < 2 && place[2] == 0; along++) {
        int across = 1 - along;
        if (place[across] == 1)
            continue;
        double nearness = linear(place[across], at[across]);
        double part = quadratic(1, at[along]) * nearness * (2 * nearness - 1) * at[2] * (1 - at[2]);
        weight += place[along] == 1 ? -part : part / 2;
    }
    return weight;
}

/* For a triquadratic pyramid. It is 1 at its own node and 0 at the earlier ones. */
static double layered_pyramid(int node, const double *at)
{
    const char *digits = places_of(TRIQUADRATIC_PYRAMID) + 4 * node;
    const int place[2] = {digits[0] - '0', digits[1] - '0'};
    double up = at[2];
    double width = 1 - up;
    double bilinear = linear(place[0], at[0]) * linear(place[1], at[1]);
    double biquadratic = quadratic(place[0], at[0]) * quadratic(place[1], at[1]);
    if (node == APEX)
        return quadratic(2, up);
    switch (digits[2]) {
    case '1':
        return 4 * up * width * bilinear;
    case 'a':
        return 27.0 / 4 * up * width * width * biquadratic;
    case 'q':
        return 16.0 / 3 * up * width * biquadratic;
    default:
        if (node == BASE_CENTRE)
            return width * width * biquadratic;
        return width * (width * serendipity(place, at, 2) - (node < APEX ? up * bilinear : 0));
    }
}

/* That, less what it has at the later nodes. */
static double triquadratic_pyramid(int node, const double *at)
{
    double weight = layered_pyramid(node, at);
    for (int later = node < BASE_CENTRE ? BASE_CENTRE : node + 1;
         later < corner_count(TRIQUADRATIC_PYRAMID); later++) {
        double place[3];
        find_node(TRIQUADRATIC_PYRAMID, later, place);
        double share = layered_pyramid(node, place);
        weight -= share == 0 ? 0 : share * triquadratic_pyramid(later, at);
    }
    return weight;
}

static double shape_function(int type, int node, const double *at)
{
    const char *digits = places_of(type) + 4 * node;
    const int place[3] = {digits[0] - '0', digits[1] - '0', digits[2] - '0'};
    double bubble = at[0] * at[1] * (1 - at[0] - at[1]);
    switch (type) {
    case QUADRATIC_EDGE:
        return quadratic(place[0], at[0]);
    case QUADRATIC_TRIANGLE:
        return simplex(place, at, 2);
    case BIQUADRATIC_TRIANGLE:
        return node == BUBBLE ? 27 * bubble : simplex(place, at, 2) + (node < 3 ? 3 : -12) * bubble;
    case QUADRATIC_LINEAR_QUAD:
        return quadratic(place[0], at[0]) * linear(place[1], at[1]);
    case QUADRATIC_QUAD:
        return serendipity(place, at, 2);
    case BIQUADRATIC_QUAD:
        return quadratic(place[0], at[0]) * quadratic(place[1], at[1]);
    case QUADRATIC_TETRA:
        return simplex(place, at, 3);
    case QUADRATIC_LINEAR_WEDGE:
        return simplex(place, at, 2) * linear(place[2], at[2]);
    case QUADRATIC_WEDGE:
        return serendipity_wedge(place, at);
    case BIQUADRATIC_QUADRATIC_WEDGE:
        return simplex(place, at, 2) * quadratic(place[2], at[2]);
    case QUADRATIC_PYRAMID:
        return node == APEX ? quadratic(2, at[2]) : pyramid(place, at);
    case TRIQUADRATIC_PYRAMID:
        return triquadratic_pyramid(node, at);
    case QUADRATIC_HEXAHEDRON:
        return serendipity(place, at, 3);
    case BIQUADRATIC_QUADRATIC_HEXAHEDRON:
        return serendipity(place, at, 2) * quadratic(place[2], at[2]);
    default:
        return quadratic(place[0], at[0]) * quadratic(place[1], at[1]) * quadratic(place[2], at[2]);
    }
}

/* A shape function's values at x, y and z = -1, 0 and 1 give its quadratic terms, and those at
 * z = 2 the cubic ones. This arithmetic is exact, but for the triquadratic pyramid's thirds. */
static void fit_terms(int type, int node, double terms[TERMS])
{
    int count = term_count(type == TRIQUADRATIC_PYRAMID ? 4 : 3);
    for (int term = 0; term < count; term++) {
        const int place[3] = {term % 3, term / 3 % 3, term / 9};
        terms[term] =
            shape_function(type, node, (double[]){place[0] / 2.0, place[1] / 2.0, place[2] / 2.0});
    }
    for (int plane = 0; plane < count; plane += 9) {
        for (int line = 0; line < 3; line++)
            fit_quadratic(terms + plane + 3 * line, 1);
        for (int line = 0; line < 3; line++)
            fit_quadratic(terms + plane + line, 3);
    }
    for (double *line = terms; line < terms + 9; line++) {
        fit_quadratic(line, 9);
        if (count == TERMS) { /* add the multiple of z^3 - z that makes up the rest */
            line[27] = (line[27] - (line[0] + 2 * line[9] + 4 * line[18])) / 6;
            line[9] -= line[27];
        }
    }
}

/* A cubic line needs none: weights.cl has its formula. */
void fy_cells_make_bases(double bases[FY_BASES])
{
    for (int type = QUADRATIC_EDGE; type <= TRIQUADRATIC_PYRAMID; type++) {
        for (int node = 0; node < corner_count(type) && type != CUBIC_LINE; node++)
            fit_terms(type, node, bases + ((type - QUADRATIC_EDGE) * NODES + node) * TERMS);
    }
}

/* A curved cell is the linear one on its corners, plus each other node's shape function times how
 * far that node is from its place in the linear cell. */
struct bulging {
    const fy_geometry *geometry;
    int64_t task_cells;
    double shares[CURVED_TYPES][NODES][FERRY_MAX_CORNERS]; /* of the corners, in that place */
    float bulges[MAX_TASKS];
};

static int linear_corners(int type)
{
    return shape_of(type) == LINE ? 2 : corner_count(shape_of(type));
}

static void find_shares(int type, int node, double shares[FERRY_MAX_CORNERS])
{
    double at[3];
    find_node(type, node, at);
    for (int corner = 0; corner < linear_corners(type); corner++)
        shares[corner] = linear_weight(shape_of(type), corner, at);
}

static double bulge_of(const struct bulging *bulging, int type, const int32_t *nodes)
{
    const double *xyz = bulging->geometry->points.xyz;
    int count = corner_count(type);
    int corners = linear_corners(type);
    double longest = 0;
    double farthest = 0;
    for (int axis = 0; axis < 3; axis++) {
        double offsets[NODES] = {0};
        double low = 0;
        double high = 0;
        for (int node = 0; node < count; node++) {
            offsets[node] =
                xyz[3 * (int64_t)nodes[node] + axis] - xyz[3 * (int64_t)nodes[0] + axis];
            low = real_min(offsets[node], low);
            high = real_max(offsets[node], high);
        }
        for (int node = corners; node < count; node++) {
            const double *shares = bulging->shares[type - QUADRATIC_EDGE][node];
            double place = 0;
            for (int corner = 0; corner < corners; corner++)
                place += shares[corner] * offsets[corner];
            farthest = real_max(fabs(offsets[node] - place), farthest);
        }
        longest = real_max(high - low, longest);
    }
    /* The most that the sizes of those shape functions add up to. */
    double gain = type == QUADRATIC_TETRA ? 1.5 : dimension_of(shape_of(type)) < 3 ? 2 : 3.5;
    return gain * farthest / longest;
}

static ferry_status measure_part(void *context, int64_t task, int worker)
{
    (void)worker;
    struct bulging *bulging = context;
    const fy_geometry *geometry = bulging->geometry;
    int64_t end = fy_min((task + 1) * bulging->task_cells, geometry->cells);
    double most = 0;
    for (int64_t cell = task * bulging->task_cells; cell < end; cell++) {
        int type = fy_type_of(geometry, cell);
        if (family_of(type, fy_corner_count(geometry, cell)) & CURVED_FAMILIES)
            most = real_max(
                bulge_of(bulging, type, geometry->corners + fy_first_corner(geometry, cell)), most);
    }
    bulging->bulges[task] = (float)real_min(most, 4);
    return FERRY_OK;
}

float fy_cells_bulge(const fy_geometry *geometry, int threads)
{
    struct bulging bulging = {
        .geometry = geometry,
        .task_cells = fy_max(TASK_CELLS, fy_ceil_div(geometry->cells, MAX_TASKS)),
    };
    for (int type = QUADRATIC_EDGE; type <= TRIQUADRATIC_PYRAMID; type++) {
        for (int node = 0; node < corner_count(type); node++)
            find_shares(type, node, bulging.shares[type - QUADRATIC_EDGE][node]);
    }
    int64_t tasks = fy_ceil_div(geometry->cells, bulging.task_cells);
    (void)fy_parallel_for(threads, tasks, measure_part, &bulging, NULL); /* no task can fail */
    float most = 0;
    for (int64_t task = 0; task < tasks; task++)
        most = fmaxf(bulging.bulges[task], most);
    return most;
}
