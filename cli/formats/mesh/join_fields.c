#include "formats/mesh/join.h"

#include "console.h"
#include "failure.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    HIDDEN_POINT = 2,
    HIDDEN_CELL = 32,
};

static int64_t count_in(const mesh_piece *piece, bool at_cells)
{
    return at_cells ? piece_cell_count(piece) : piece->points.count / 3;
}

static const piece_field *first_with(const mesh_reading *reading, const char *name, bool at_cells)
{
    const piece_field *field = NULL;
    for (int64_t i = 0; i < reading->piece_count && !field; i++)
        field = piece_find_field(&reading->pieces[i], name, at_cells);
    return field;
}

/* A piece's cell data goes through its lists in order. */
static void copy_piece(const mesh_piece *piece, const piece_place *place, const double *values,
                       mesh_field *field)
{
    size_t bytes = (size_t)field->components * sizeof *values;
    for (int kind = 0; kind < (field->at_cells ? LIST_KINDS : 1); kind++) {
        int64_t first = field->at_cells ? place->first_cells[kind] : place->first_point;
        int64_t count = field->at_cells ? piece->lists[kind].ends.count : count_in(piece, false);
        memcpy(field->values + first * field->components, values, (size_t)count * bytes);
        values += count * field->components;
    }
}

/* *whole says whether every piece has it. */
static bool join_field(const mesh_reading *reading, const piece_place *places,
                       const piece_field *model, const mesh_file *mesh, mesh_field *field,
                       bool *whole)
{
    int64_t count = (model->at_cells ? mesh->cell_count : mesh->point_count) * model->components;
    *field = (mesh_field){strdup(model->name), model->at_cells, model->components, NULL};
    if (!field->name)
        return FAIL("out of memory");
    numbers joined = {0};
    if (!numbers_check_room((double)count) || !numbers_allocate(&joined, count))
        return false;
    field->values = joined.values;
    for (int64_t i = 0; i < count; i++)
        field->values[i] = NAN;
    *whole = true;
    for (int64_t i = 0; i < reading->piece_count; i++) {
        const mesh_piece *piece = &reading->pieces[i];
        const piece_field *part = piece_find_field(piece, model->name, model->at_cells);
        int64_t tuples = count_in(piece, model->at_cells);
        *whole &= part || tuples == 0;
        if (!part || tuples == 0)
            continue;
        if (part->components != model->components ||
            part->values.count != tuples * part->components)
            return FAIL("the field \"%s\" does not have one value of the same size at each %s; "
                        "save the mesh again",
                        model->name, model->at_cells ? "cell" : "point");
        copy_piece(piece, &places[i], part->values.values, field);
    }
    return true;
}

static bool add_field(const mesh_reading *reading, const piece_place *places,
                      const piece_field *model, mesh_file *mesh)
{
    if (mesh->field_count == MOST_FIELDS)
        return FAIL("there are more than %d fields; name those that are wanted", MOST_FIELDS);
    bool whole;
    mesh_field field = {0};
    if (!join_field(reading, places, model, mesh, &field, &whole)) {
        free(field.name);
        free(field.values);
        return false;
    }
    mesh->fields[mesh->field_count++] = field;
    if (!whole)
        console_warn("%s: some of its parts lack \"%s\", which is NaN there", reading->name,
                     model->name);
    return true;
}

static bool add_named(const mesh_reading *reading, const piece_place *places, const char *name,
                      mesh_file *mesh)
{
    const piece_field *model = first_with(reading, name, false);
    model = model ? model : first_with(reading, name, true);
    if (model)
        return add_field(reading, places, model, mesh);
    if (!reading->other_fields[0])
        return FAIL("no field is named \"%s\", and there is no other; probe a mesh with data at "
                    "its points or cells",
                    name);
    return FAIL("no field is named \"%s\"; choose from%s", name, reading->other_fields);
}

static bool has_field(const mesh_file *mesh, const char *name, bool at_cells)
{
    for (int64_t i = 0; i < mesh->field_count; i++)
        if (mesh->fields[i].at_cells == at_cells && strcmp(mesh->fields[i].name, name) == 0)
            return true;
    return false;
}

static bool rename_shared_names(mesh_file *mesh)
{
    for (mesh_field *field = mesh->fields; field < mesh->fields + mesh->field_count; field++) {
        if (!field->at_cells || !has_field(mesh, field->name, false))
            continue;
        char *name;
        if (asprintf(&name, "%s (cells)", field->name) < 0)
            return FAIL("out of memory");
        free(field->name);
        field->name = name;
    }
    return true;
}

static bool add_all(const mesh_reading *reading, const piece_place *places, mesh_file *mesh)
{
    for (int64_t i = 0; i < reading->piece_count; i++) {
        for (const piece_field *field = reading->pieces[i].fields; field; field = field->next) {
            bool is_new = strcmp(field->name, GHOST_FIELD) != 0 &&
                          !has_field(mesh, field->name, field->at_cells);
            if (is_new && !add_field(reading, places, field, mesh))
                return false;
        }
    }
    return rename_shared_names(mesh);
}

static int flags_of(double value)
{
    return is_index(value, UINT8_MAX) ? (int)value : 0;
}

/* A cell is hidden if one of its points is. */
static void mark_ghosts(const mesh_field *flags, mesh_file *mesh)
{
    for (int64_t cell = 0; cell < mesh->cell_count; cell++) {
        if (flags->at_cells) {
            mesh->ghosts[cell] |= (uint8_t)flags_of(flags->values[cell]);
            continue;
        }
        for (int64_t i = mesh->offsets[cell]; i < mesh->offsets[cell + 1]; i++)
            if (flags_of(flags->values[mesh->connectivity[i]]) & HIDDEN_POINT)
                mesh->ghosts[cell] |= HIDDEN_CELL;
    }
}

static bool join_ghosts(const mesh_reading *reading, const piece_place *places, bool at_cells,
                        mesh_file *mesh)
{
    const piece_field *model = first_with(reading, GHOST_FIELD, at_cells);
    if (!model)
        return true;
    if (!mesh->ghosts)
        mesh->ghosts = calloc((size_t)mesh->cell_count + 1, 1);
    mesh_field flags = {0};
    bool whole;
    bool ok = (mesh->ghosts || FAIL("out of memory")) &&
              join_field(reading, places, model, mesh, &flags, &whole);
    if (ok)
        mark_ghosts(&flags, mesh);
    free(flags.name);
    free(flags.values);
    return ok;
}

bool join_fields(const mesh_reading *reading, const piece_place *places, mesh_file *mesh)
{
    mesh->field_count = 0;
    mesh->fields = calloc(MOST_FIELDS, sizeof *mesh->fields);
    if (!mesh->fields)
        return FAIL("out of memory");
    for (int64_t i = 0; i < reading->wish.count; i++)
        if (!add_named(reading, places, reading->wish.names[i], mesh))
            return false;
    return (!reading->wish.all || add_all(reading, places, mesh)) &&
           join_ghosts(reading, places, true, mesh) && join_ghosts(reading, places, false, mesh);
}
