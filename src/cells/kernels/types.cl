/* The types of cell, with VTK's numbers. This needs no doubles. */

enum {
    VERTEX = 1,
    POLY_VERTEX,
    LINE,
    POLY_LINE,
    TRIANGLE,
    STRIP,
    POLYGON,
    PIXEL,
    QUAD,
    TETRA,
    VOXEL,
    HEXAHEDRON,
    WEDGE,
    PYRAMID,
    PENTAGONAL_PRISM,
    HEXAGONAL_PRISM,
    QUADRATIC_EDGE = 21,
    QUADRATIC_TRIANGLE,
    QUADRATIC_QUAD,
    QUADRATIC_TETRA,
    QUADRATIC_HEXAHEDRON,
    QUADRATIC_WEDGE,
    QUADRATIC_PYRAMID,
    BIQUADRATIC_QUAD,
    TRIQUADRATIC_HEXAHEDRON,
    QUADRATIC_LINEAR_QUAD,
    QUADRATIC_LINEAR_WEDGE,
    BIQUADRATIC_QUADRATIC_WEDGE,
    BIQUADRATIC_QUADRATIC_HEXAHEDRON,
    BIQUADRATIC_TRIANGLE,
    CUBIC_LINE,
    QUADRATIC_POLYGON,
    TRIQUADRATIC_PYRAMID,
    POLYHEDRON = 42,
    BLANKED = 255 /* not VTK's: it replaces the type of a cell that only box queries find */
};

#define CURVED_TYPES (TRIQUADRATIC_PYRAMID - QUADRATIC_EDGE + 1)

/* Types that one solver serves make a family. Each is a bit, so that a mask describes a mesh. */
enum {
    FAMILY_VERTICES = 1,
    FAMILY_LINES = 2,
    FAMILY_CURVED_LINE = 4,
    FAMILY_TRIANGLE = 8,
    FAMILY_QUAD = 16,    /* and pixels */
    FAMILY_POLYGON = 32, /* and strips: whatever is cut into triangles */
    FAMILY_CURVED_SURFACE = 64,
    FAMILY_TETRA = 128,
    FAMILY_TRILINEAR = 256,  /* hexahedra, voxels, wedges and pyramids */
    FAMILY_POLYHEDRON = 512, /* and prisms on five or six sides */
    FAMILY_CURVED_SOLID = 1024,
    FAMILY_CUBIC_SOLID = 2048, /* the triquadratic pyramid, which is cubic on the way to its apex */
    FAMILY_UNKNOWN = 4096,
    FAMILY_BLANKED = 8192,

    LINE_FAMILIES = FAMILY_VERTICES | FAMILY_LINES | FAMILY_CURVED_LINE,
    SURFACE_FAMILIES = FAMILY_TRIANGLE | FAMILY_QUAD | FAMILY_POLYGON | FAMILY_CURVED_SURFACE,
    CURVED_SOLIDS = FAMILY_CURVED_SOLID | FAMILY_CUBIC_SOLID,
    SOLID_FAMILIES = FAMILY_TETRA | FAMILY_TRILINEAR | FAMILY_POLYHEDRON | CURVED_SOLIDS,
    CURVED_FAMILIES = FAMILY_CURVED_LINE | FAMILY_CURVED_SURFACE | CURVED_SOLIDS,
    FACETED_FAMILIES = FAMILY_POLYGON | FAMILY_POLYHEDRON,
    ALL_FAMILIES = 2 * FAMILY_BLANKED - 1
};

/* The highest among these families. */
DEVICE int dimension_among(u32 families)
{
    if (families & SOLID_FAMILIES)
        return 3;
    if (families & SURFACE_FAMILIES)
        return 2;
    return (families & (FAMILY_LINES | FAMILY_CURVED_LINE)) != 0;
}

#define TRAITS(family, shape, points) ((family) << 16 | (shape) << 8 | (points))

/* A type's family, the linear type with the same parametric coordinates, and how many points it
 * has, or 0 for any number. */
DEVICE u32 traits_of(int type)
{
    switch (type) {
    case VERTEX:
    case POLY_VERTEX:
        return TRAITS(FAMILY_VERTICES, VERTEX, 0);
    case LINE:
    case POLY_LINE:
        return TRAITS(FAMILY_LINES, LINE, 0);
    case TRIANGLE:
        return TRAITS(FAMILY_TRIANGLE, TRIANGLE, 3);
    case STRIP:
    case POLYGON:
    case QUADRATIC_POLYGON:
        return TRAITS(FAMILY_POLYGON, TRIANGLE, 0);
    case PIXEL:
    case QUAD:
        return TRAITS(FAMILY_QUAD, QUAD, 4);
    case TETRA:
        return TRAITS(FAMILY_TETRA, TETRA, 4);
    case VOXEL:
    case HEXAHEDRON:
        return TRAITS(FAMILY_TRILINEAR, HEXAHEDRON, 8);
    case WEDGE:
        return TRAITS(FAMILY_TRILINEAR, WEDGE, 6);
    case PYRAMID:
        return TRAITS(FAMILY_TRILINEAR, PYRAMID, 5);
    case PENTAGONAL_PRISM:
        return TRAITS(FAMILY_POLYHEDRON, TETRA, 10);
    case HEXAGONAL_PRISM:
        return TRAITS(FAMILY_POLYHEDRON, TETRA, 12);
    case POLYHEDRON:
        return TRAITS(FAMILY_POLYHEDRON, TETRA, 0);
    case QUADRATIC_EDGE:
        return TRAITS(FAMILY_CURVED_LINE, LINE, 3);
    case CUBIC_LINE:
        return TRAITS(FAMILY_CURVED_LINE, LINE, 4);
    case QUADRATIC_TRIANGLE:
        return TRAITS(FAMILY_CURVED_SURFACE, TRIANGLE, 6);
    case BIQUADRATIC_TRIANGLE:
        return TRAITS(FAMILY_CURVED_SURFACE, TRIANGLE, 7);
    case QUADRATIC_LINEAR_QUAD:
        return TRAITS(FAMILY_CURVED_SURFACE, QUAD, 6);
    case QUADRATIC_QUAD:
        return TRAITS(FAMILY_CURVED_SURFACE, QUAD, 8);
    case BIQUADRATIC_QUAD:
        return TRAITS(FAMILY_CURVED_SURFACE, QUAD, 9);
    case QUADRATIC_TETRA:
        return TRAITS(FAMILY_CURVED_SOLID, TETRA, 10);
    case QUADRATIC_HEXAHEDRON:
        return TRAITS(FAMILY_CURVED_SOLID, HEXAHEDRON, 20);
    case BIQUADRATIC_QUADRATIC_HEXAHEDRON:
        return TRAITS(FAMILY_CURVED_SOLID, HEXAHEDRON, 24);
    case TRIQUADRATIC_HEXAHEDRON:
        return TRAITS(FAMILY_CURVED_SOLID, HEXAHEDRON, 27);
    case QUADRATIC_LINEAR_WEDGE:
        return TRAITS(FAMILY_CURVED_SOLID, WEDGE, 12);
    case QUADRATIC_WEDGE:
        return TRAITS(FAMILY_CURVED_SOLID, WEDGE, 15);
    case BIQUADRATIC_QUADRATIC_WEDGE:
        return TRAITS(FAMILY_CURVED_SOLID, WEDGE, 18);
    case QUADRATIC_PYRAMID:
        return TRAITS(FAMILY_CURVED_SOLID, PYRAMID, 13);
    case TRIQUADRATIC_PYRAMID:
        return TRAITS(FAMILY_CUBIC_SOLID, PYRAMID, 19);
    case BLANKED:
        return TRAITS(FAMILY_BLANKED, 0, 0);
    default:
        return TRAITS(FAMILY_UNKNOWN, 0, 0);
    }
}

DEVICE int corner_count(int type)
{
    return (int)(traits_of(type) & 255);
}

DEVICE int shape_of(int type)
{
    return (int)(traits_of(type) >> 8 & 255);
}

/* That of a cell with `count` points. With the wrong number, its type says nothing about it. */
DEVICE u32 family_of(int type, i64 count)
{
    int needed = corner_count(type);
    bool fits = type == QUADRATIC_POLYGON ? count % 2 == 0 : needed == 0 || needed == count;
    return fits ? traits_of(type) >> 16 : (u32)FAMILY_UNKNOWN;
}

/* False if the mesh is to be refused: a linear type must have its own number of points, or none. */
DEVICE bool type_fits(int type, i64 count)
{
    return count == 0 || type > PYRAMID || corner_count(type) == 0 || corner_count(type) == count;
}

/* Whether points can be located in such a cell, in a mesh that lists no polyhedra's faces. One
 * without points is never found, and so leaves nothing undecided. */
DEVICE bool is_locatable(int type, i64 count)
{
    return count == 0 || (type != POLYHEDRON && family_of(type, count) != FAMILY_UNKNOWN);
}

/* These two take a shape. */

DEVICE int dimension_of(int shape)
{
    return shape >= TETRA ? 3 : shape >= TRIANGLE ? 2 : shape >= LINE ? 1 : 0;
}

DEVICE bool is_triangular(int shape)
{
    return shape == TRIANGLE || shape == WEDGE || shape == TETRA;
}
