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
    MOST_COMPONENTS = 1 << 24 /* of a field */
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

typedef struct mesh_piece {
    numbers points;
    cell_list lists[LIST_KINDS];
    numbers types;
    numbers field;
    int64_t components;
} mesh_piece;

typedef struct mesh_reading {
    const char *name;
    span text;
    const char *field;       /* the point field that is wanted, or NULL */
    char other_fields[256];  /* those that were met instead, for the message */
    bool polyhedra_as_faces; /* their connectivity is a count of faces, then each face counted */
    mesh_piece *pieces;
    int64_t piece_count;
} mesh_reading;

/* Adds an empty piece, which stays in place until the next is added. */
bool pieces_add(mesh_reading *reading, mesh_piece **piece);

/* Readers ask this of each point field that they meet. */
bool field_is_wanted(mesh_reading *reading, const char *name);

/* Puts the file's name and the line of `place` before the recorded failure. */
void reading_blame_line(const mesh_reading *reading, const char *place);

bool pieces_join(const mesh_reading *reading, mesh_file *mesh);
void pieces_free(mesh_reading *reading);

#endif
