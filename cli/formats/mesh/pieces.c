#include "formats/mesh/pieces.h"

#include "failure.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool pieces_add(mesh_reading *reading, mesh_piece **piece)
{
    int64_t count = reading->piece_count;
    if ((count & (count - 1)) == 0) {
        mesh_piece *grown = realloc(reading->pieces, (size_t)(2 * count + 1) * sizeof *grown);
        if (!grown)
            return FAIL("%s: out of memory at piece %" PRId64, reading->name, count);
        reading->pieces = grown;
    }
    *piece = &reading->pieces[reading->piece_count++];
    **piece = (mesh_piece){0};
    return true;
}

static void free_list(cell_list *list)
{
    numbers_free(&list->ends);
    numbers_free(&list->connectivity);
}

void piece_free(mesh_piece *piece)
{
    numbers_free(&piece->points);
    numbers_free(&piece->types);
    for (int kind = 0; kind < LIST_KINDS; kind++)
        free_list(&piece->lists[kind]);
    free_list(&piece->faces);
    for (int axis = 0; axis < 3; axis++)
        numbers_free(&piece->grid.coordinates[axis]);
    while (piece->fields) {
        piece_field *field = piece->fields;
        piece->fields = field->next;
        numbers_free(&field->values);
        free(field);
    }
}

void pieces_free(mesh_reading *reading)
{
    for (int64_t i = 0; i < reading->piece_count; i++)
        piece_free(&reading->pieces[i]);
    free(reading->pieces);
}

int64_t piece_cell_count(const mesh_piece *piece)
{
    int64_t count = 0;
    for (int kind = 0; kind < LIST_KINDS; kind++)
        count += piece->lists[kind].ends.count;
    return count;
}

piece_field *piece_find_field(const mesh_piece *piece, const char *name, bool at_cells)
{
    piece_field *field = piece->fields;
    while (field && (field->at_cells != at_cells || strcmp(field->name, name) != 0))
        field = field->next;
    return field;
}

bool piece_add_field(mesh_piece *piece, const char *name, bool at_cells, int64_t components,
                     piece_field **field)
{
    if (components < 1 || components > MOST_COMPONENTS)
        return FAIL("the field has %" PRId64 " components; probe one with 1 to %d", components,
                    MOST_COMPONENTS);
    piece_field **end = &piece->fields;
    for (int count = 1; *end && ((*end)->at_cells != at_cells || strcmp((*end)->name, name) != 0);
         end = &(*end)->next)
        if (++count > MOST_FIELDS)
            return FAIL("there are more than %d fields; name those that are wanted", MOST_FIELDS);
    size_t bytes = strlen(name) + 1;
    *field = *end = *end ? *end : calloc(1, sizeof **field + bytes);
    if (!*field)
        return FAIL("out of memory");
    (*field)->at_cells = at_cells;
    (*field)->components = components;
    memcpy((*field)->name, name, bytes);
    return true;
}

bool field_is_wanted(mesh_reading *reading, const char *name)
{
    if (reading->wish.all || strcmp(name, GHOST_FIELD) == 0)
        return true;
    for (int64_t i = 0; i < reading->wish.count; i++)
        if (strcmp(name, reading->wish.names[i]) == 0)
            return true;
    char quoted[sizeof reading->other_fields];
    snprintf(quoted, sizeof quoted, " \"%s\"", name);
    size_t used = strlen(reading->other_fields);
    if (!strstr(reading->other_fields, quoted) && used + strlen(quoted) < sizeof quoted)
        memcpy(reading->other_fields + used, quoted, strlen(quoted) + 1);
    return false;
}

void reading_blame_line(const mesh_reading *reading, const char *place)
{
    failure_record("%s: line %" PRId64 ": %s", reading->name,
                   span_line_number(reading->text, place), failure_message());
}
