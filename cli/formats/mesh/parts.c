#include "formats/mesh/parts.h"

#include "failure.h"

#include <stdlib.h>
#include <string.h>

bool parts_add(mesh_parts *parts, mesh_part part)
{
    int64_t count = parts->count;
    if (count == MOST_PARTS)
        return FAIL("it names more than %d files; merge some", MOST_PARTS);
    if ((count & (count - 1)) == 0) {
        mesh_part *grown = realloc(parts->items, (size_t)(2 * count + 1) * sizeof *grown);
        if (!grown)
            return FAIL("out of memory");
        parts->items = grown;
    }
    part.order = count;
    part.name = strdup(part.name);
    if (!part.name)
        return FAIL("out of memory");
    for (char *c = part.name; (c = strchr(c, '\\'));)
        *c = '/';
    parts->items[parts->count++] = part;
    return true;
}

static int by_indices(const void *first, const void *second)
{
    const mesh_part *a = first;
    const mesh_part *b = second;
    for (int depth = 0; depth < MOST_NESTING; depth++)
        if (a->indices[depth] != b->indices[depth])
            return a->indices[depth] < b->indices[depth] ? -1 : 1;
    return (a->order > b->order) - (a->order < b->order);
}

void parts_sort(mesh_parts *parts)
{
    if (parts->count > 0)
        qsort(parts->items, (size_t)parts->count, sizeof *parts->items, by_indices);
}

void parts_free(mesh_parts *parts)
{
    for (int64_t i = 0; i < parts->count; i++)
        free(parts->items[i].name);
    free(parts->items);
}
