/* A Piece element of one of VTK's XML files, and the decoding of its arrays. */
#ifndef CLI_FORMATS_MESH_XML_PIECE_H
#define CLI_FORMATS_MESH_XML_PIECE_H

#include "formats/mesh/pieces.h"
#include "formats/mesh/xml_array.h"

/* The groups of arrays in a piece: its lists of cells, and then these. */
enum {
    GROUP_POINTS = LIST_KINDS,
    GROUP_POINT_DATA,
    GROUP_CELL_DATA,
    GROUP_COORDINATES,
    GROUP_OTHER,
};

/* The arrays of its geometry: the offsets and connectivity of each list, and then these. */
enum {
    ARRAY_POINTS = 2 * LIST_KINDS,
    ARRAY_TYPES,
    /* Polyhedra, before VTK 9.4... */
    ARRAY_FACE_STREAM_ENDS,
    ARRAY_FACE_STREAM,
    /* ...and since: a list of faces, and a list of each cell's. */
    ARRAY_FACE_ENDS,
    ARRAY_FACE_POINTS,
    ARRAY_POLYHEDRON_ENDS,
    ARRAY_POLYHEDRON_FACES,
    ARRAY_COORDINATES, /* one for each axis */
    ARRAY_COUNT = ARRAY_COORDINATES + 3,
};

typedef struct xml_field {
    struct xml_field *next;
    piece_field *field; /* that is to get its values */
    xml_array array;
} xml_field;

typedef struct xml_piece {
    struct xml_piece *next;
    int64_t index; /* of the mesh_piece */
    int64_t line;
    int64_t counts[GROUP_POINTS + 1];
    xml_array *arrays[ARRAY_COUNT]; /* NULL where there is none */
    xml_field *fields;
} xml_piece;

/* Which array of the geometry this is, or -1 if it is none. */
int xml_piece_role(const xml_piece *piece, int group, const char *name);

/* A failure names the line, but not the file. */
bool xml_piece_decode(const xml_piece *piece, const xml_encoding *encoding, xml_totals *totals,
                      mesh_piece *result);

void xml_piece_free(xml_piece *piece);

#endif
