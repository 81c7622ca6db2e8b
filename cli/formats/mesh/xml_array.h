/* The data of one DataArray element: text, or bytes that are raw or in base64, and compressed or
 * not. */
#ifndef CLI_FORMATS_MESH_XML_ARRAY_H
#define CLI_FORMATS_MESH_XML_ARRAY_H

#include "formats/mesh/numbers.h"

typedef struct xml_compressor xml_compressor;

/* By the name of VTK's class for it; NULL if there is none. */
const xml_compressor *xml_compressor_named(const char *name);

/* What holds for all of a file's arrays. */
typedef struct xml_encoding {
    bool big_endian;
    int64_t header_bytes; /* of each size in front of the data: 4 or 8 */
    const xml_compressor *compressor;
    span appended; /* what follows the underscore in AppendedData */
    bool appended_in_base64;
} xml_encoding;

typedef enum xml_format {
    XML_ASCII,
    XML_BINARY,
    XML_APPENDED,
} xml_format;

typedef struct xml_array {
    xml_format format;
    ferry_type type;
    int64_t line;
    int64_t offset; /* into the appended data */
    char *text;     /* inside the element */
    size_t text_size;
    size_t text_capacity;
} xml_array;

/* What a file's arrays have come to so far. */
typedef struct xml_totals {
    double numbers;
    size_t appended_bytes;
} xml_totals;

/* The array must hold exactly `count` numbers. A failure names the cause but not the place. */
bool xml_array_decode(const xml_array *array, const xml_encoding *encoding, int64_t count,
                      xml_totals *totals, numbers *result);

#endif
