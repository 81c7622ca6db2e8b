/* One reader for each mesh format. Each adds pieces to the reading; `text` lies in reading->text,
 * and starts at its first word. */
#ifndef CLI_FORMATS_MESH_READERS_H
#define CLI_FORMATS_MESH_READERS_H

#include "formats/mesh/parts.h"
#include "formats/mesh/pieces.h"

bool legacy_read(mesh_reading *reading, span text);

/* `encoding`, unless NULL, overrides the one that the text declares. A file that only names others
 * adds those to `parts` instead. */
bool xml_read(mesh_reading *reading, span text, const char *encoding, mesh_parts *parts);

bool stl_is_binary(const input *file);
bool stl_is_text(span text);
bool stl_read_binary(mesh_reading *reading, const input *file);
bool stl_read_text(mesh_reading *reading, span text);

#endif
