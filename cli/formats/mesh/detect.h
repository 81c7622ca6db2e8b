/* Telling a mesh file's format from its content. */
#ifndef CLI_FORMATS_MESH_DETECT_H
#define CLI_FORMATS_MESH_DETECT_H

#include "formats/mesh/parts.h"
#include "formats/mesh/pieces.h"

/* Adds the file's pieces to the reading, or the files that it names to `parts`. */
bool mesh_read_one_file(const input *file, mesh_reading *reading, mesh_parts *parts);

#endif
