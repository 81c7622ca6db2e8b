/* The files that a .pvtu, a .vtm or one of their kin names. */
#ifndef CLI_FORMATS_MESH_PARTS_H
#define CLI_FORMATS_MESH_PARTS_H

#include <stdbool.h>
#include <stdint.h>

#define MOST_PARTS 65536 /* in one mesh, counting each time that a file is named */
#define MOST_NESTING 16  /* of blocks in one file, and of files that name files */

typedef struct mesh_part {
    char *name; /* as the file gives it */
    int64_t line;
    int32_t indices[MOST_NESTING]; /* of the blocks that it lies in, and then its own */
    int64_t order;                 /* in the file */
} mesh_part;

typedef struct mesh_parts {
    bool is_list;       /* the file is of such a kind, even if it names none */
    bool are_blocks;    /* each is a data set of its own, and not a piece of one */
    double grid_points; /* in the whole extent of a structured grid's pieces; else 0 */
    mesh_part *items;
    int64_t count;
} mesh_parts;

/* Copies the name, with Windows' backslashes turned. A failure does not name the file. */
bool parts_add(mesh_parts *parts, mesh_part part);

/* Puts them in the order in which VTK goes through blocks. */
void parts_sort(mesh_parts *parts);

void parts_free(mesh_parts *parts);

#endif
