/* STL files: loose triangles in single precision, as text or in binary. */
#include "failure.h"
#include "formats/io/bytes.h"
#include "formats/mesh/readers.h"

#include <inttypes.h>
#include <string.h>

enum {
    COUNT_AT = 80,
    HEADER_BYTES = 84,
    NORMAL_BYTES = 12,
    FACET_BYTES = 50, /* a normal, three corners and two spare bytes */
    SHORTEST_VERTEX = sizeof "vertex 0 0 0",
};

static bool same_point(const double *a, const double *b)
{
    return a[0] == b[0] && a[1] == b[1] && a[2] == b[2];
}

/* VTK's reader drops a triangle that has two corners at one point, and numbers the rest. */
static bool make_triangles(mesh_piece *piece)
{
    cell_list *list = &piece->lists[LIST_POLYGONS];
    int64_t facets = piece->points.count / 9;
    if (!numbers_allocate(&list->ends, facets) ||
        !numbers_allocate(&list->connectivity, 3 * facets))
        return false;
    int64_t kept = 0;
    for (int64_t facet = 0; facet < facets; facet++) {
        const double *p = piece->points.values + 9 * facet;
        if (same_point(p, p + 3) || same_point(p, p + 6) || same_point(p + 3, p + 6))
            continue;
        for (int corner = 0; corner < 3; corner++)
            list->connectivity.values[3 * kept + corner] = (double)(3 * facet + corner);
        list->ends.values[kept] = (double)(3 * kept + 3);
        kept++;
    }
    list->ends.count = kept;
    list->connectivity.count = 3 * kept;
    return true;
}

static uint64_t claimed_facets(const input *file)
{
    return unsigned_from_bytes(file->bytes + COUNT_AT, 4, false);
}

bool stl_is_binary(const input *file)
{
    return file->size >= HEADER_BYTES &&
           file->size == HEADER_BYTES + claimed_facets(file) * FACET_BYTES;
}

/* Binary files may start with "solid" too, but they soon have a zero byte. */
bool stl_is_text(span text)
{
    size_t size = span_size(text) < 512 ? span_size(text) : 512;
    return span_starts_with(text, "solid") && !memchr(text.begin, '\0', size);
}

static bool read_binary_corners(const input *file, numbers *points)
{
    if (file->size < HEADER_BYTES)
        return FAIL("%zu bytes are too few for an STL file; it is cut short, so save it again",
                    file->size);
    uint64_t facets = (file->size - HEADER_BYTES) / FACET_BYTES;
    /* Some writers leave the count at zero. */
    bool uncounted = claimed_facets(file) == 0 && (file->size - HEADER_BYTES) % FACET_BYTES == 0;
    if (claimed_facets(file) != facets && !uncounted)
        return FAIL("byte %d: the header counts %" PRIu64 " triangles but the file holds %" PRIu64
                    "; it is cut short or not STL, so save it again",
                    COUNT_AT, claimed_facets(file), facets);
    if (!numbers_allocate(points, 9 * (int64_t)facets))
        return false;
    for (int64_t i = 0; i < points->count; i++) {
        const uint8_t *corners = file->bytes + HEADER_BYTES + i / 9 * FACET_BYTES + NORMAL_BYTES;
        points->values[i] = real_from_bytes(corners + i % 9 * 4, 4, false);
    }
    return true;
}

bool stl_read_binary(mesh_reading *reading, const input *file)
{
    mesh_piece *piece;
    if (!pieces_add(reading, &piece))
        return false;
    return (read_binary_corners(file, &piece->points) && make_triangles(piece)) ||
           FAIL("%s: %s", reading->name, failure_message());
}

static bool read_vertex(span *rest, decimal_marks *marks, double point[3])
{
    for (int axis = 0; axis < 3; axis++) {
        span word = span_take_word(rest);
        if (!number_from_word(word, FERRY_FLOAT32, marks, &point[axis]))
            return FAIL("\"%.*s\" is not a number; write three after vertex, with decimal points",
                        SPAN_SHOWN(word));
    }
    return true;
}

static bool is_framing(span word)
{
    return span_is(word, "facet") || span_is(word, "outer") || span_is(word, "loop") ||
           span_is(word, "endloop");
}

static bool read_text_corners(span *rest, numbers *points)
{
    if (!numbers_allocate(points, 3 * (int64_t)(span_size(*rest) / SHORTEST_VERTEX + 1)))
        return false;
    points->count = 0;
    int64_t corners = 0;
    bool closed = false;
    decimal_marks marks = {0};
    for (span word; span_size(word = span_take_word(rest)) > 0;) {
        if (span_is(word, "vertex")) {
            if (!read_vertex(rest, &marks, points->values + points->count))
                return false;
            points->count += 3;
            corners++;
        } else if (span_is(word, "endfacet")) {
            if (corners != 3)
                return FAIL("a facet has %" PRId64 " vertices; save it as triangles", corners);
            corners = 0;
        } else if (span_is(word, "normal")) {
            for (int axis = 0; axis < 3; axis++)
                span_take_word(rest);
        } else if (span_starts_with(word, "solid") || span_starts_with(word, "endsolid")) {
            closed = span_starts_with(word, "endsolid");
            span_take_line(rest);
        } else if (span_is(word, "color") || span_starts_with(word, "#")) {
            span_take_line(rest);
        } else if (!is_framing(word)) {
            return FAIL("\"%.*s\" is not an STL keyword; correct it", SPAN_SHOWN(word));
        }
    }
    if (!closed || corners != 0)
        return FAIL("the file ends before endsolid; it is cut short, so save it again");
    return numbers_check_marks(&marks);
}

bool stl_read_text(mesh_reading *reading, span text)
{
    mesh_piece *piece;
    if (!pieces_add(reading, &piece))
        return false;
    bool ok = read_text_corners(&text, &piece->points) && make_triangles(piece);
    if (!ok)
        reading_blame_line(reading, text.begin);
    return ok;
}
