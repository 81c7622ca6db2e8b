/* What the mesh readers make: pieces, unchecked and as the file has them. Joining checks them. */
#ifndef CLI_FORMATS_MESH_PIECES_H
#define CLI_FORMATS_MESH_PIECES_H

#include "formats/mesh/mesh.h"
#include "formats/mesh/numbers.h"

/* VTK's numbers for the types that readers meet, besides those of ferry_cell_type. */
enum {
    CELL_EMPTY = 0,
    CELL_VERTEX = 1,
    CELL_POLY_VERTEX = 2,
    CELL_LINE = 3,
    CELL_POLY_LINE = 4,
    CELL_STRIP = 6,
    CELL_POLYGON = 7,
    CELL_POLYHEDRON = 42,
};

enum {
    MOST_COMPONENTS = 1 << 24, /* of a field */
    MOST_FIELDS = 1024,        /* that are read */
};

/* A grid has one list of cells, each with a type. Polygonal data has the other four, and VTK
 * numbers its cells in this order, through all the pieces of one list before the next list. */
typedef enum cell_list_kind {
    LIST_TYPED,
    LIST_VERTICES,
    LIST_LINES,
    LIST_POLYGONS,
    LIST_STRIPS,
    LIST_KINDS,
} cell_list_kind;

typedef struct cell_list {
    numbers ends; /* where each cell ends in... */
    numbers connectivity;
} cell_list;

typedef enum grid_kind {
    GRID_NONE,
    GRID_UNIFORM,     /* an origin and a spacing */
    GRID_RECTILINEAR, /* coordinates along each axis */
    GRID_CURVILINEAR, /* the piece has every point */
} grid_kind;

typedef struct grid {
    grid_kind kind;
    int64_t size[3];  /* in points; each is from 0 to FERRY_MAX_CELLS */
    int64_t first[3]; /* the index of the first point, which a uniform grid's origin is not at */
    double origin[3];
    double spacing[3];
    double direction[3][3];
    numbers coordinates[3];
} grid;

/* VTK's name for the flags of points and cells that are blanked or belong to another piece. */
#define GHOST_FIELD "vtkGhostType"

typedef struct piece_field {
    struct piece_field *next;
    bool at_cells;
    int64_t components;
    numbers values;
    char name[];
} piece_field;

typedef struct mesh_piece {
    int64_t block; /* pieces of one data set have the same, and follow one another */
    grid grid;     /* if it has a kind, it stands for the cells until it is expanded */
    numbers points;
    cell_list lists[LIST_KINDS];
    numbers types;
    /* A polyhedron is a count of faces, and then each face counted. That is its connectivity in a
     * legacy file. In XML it lies in `faces`, where `ends` is -1 for other cells. */
    bool polyhedra_as_faces;
    cell_list faces;
    piece_field *fields;
} mesh_piece;

typedef struct mesh_reading {
    const char *name; /* of the file in hand */
    span text;
    mesh_wish wish;
    char other_fields[256]; /* those that were met and not wanted, for the message */
    double unpacked;        /* numbers so far, in all the files */
    mesh_piece *pieces;
    int64_t piece_count;
} mesh_reading;

/* Adds an empty piece, which stays in place until the next is added. */
bool pieces_add(mesh_reading *reading, mesh_piece **piece);

/* Readers ask this of each field that they meet. */
bool field_is_wanted(mesh_reading *reading, const char *name);

/* Adds a field whose values are still to be read, or gives the one that it is to replace. */
bool piece_add_field(mesh_piece *piece, const char *name, bool at_cells, int64_t components,
                     piece_field **field);

/* NULL if there is none. */
piece_field *piece_find_field(const mesh_piece *piece, const char *name, bool at_cells);

int64_t piece_cell_count(const mesh_piece *piece);

/* Puts the file's name and the line of `place` before the recorded failure. */
void reading_blame_line(const mesh_reading *reading, const char *place);

void piece_free(mesh_piece *piece);
void pieces_free(mesh_reading *reading);

#endif
