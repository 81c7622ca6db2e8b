/* A mesh is a run of blocks, each a data set in one or more pieces. A file holds the pieces of one
 * block, or names the files that do, or names files that each hold blocks. */
#include "formats/mesh/mesh.h"

#include "failure.h"
#include "formats/io/output.h"
#include "formats/io/path.h"
#include "formats/mesh/detect.h"
#include "formats/mesh/grid.h"
#include "formats/mesh/grid_merge.h"
#include "formats/mesh/join.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

typedef struct walk {
    mesh_reading reading;
    int64_t blocks;
    int64_t files;
    int depth;
    struct stat ancestors[MOST_NESTING]; /* the files that led to this one */
} walk;

/* Ends the block whose pieces start at `first`. A grid must have at least `points`. */
static bool close_block(walk *state, int64_t first, double points)
{
    mesh_reading *reading = &state->reading;
    if (first == reading->piece_count)
        return true;
    grid_kind kind = reading->pieces[first].grid.kind;
    for (int64_t i = first; i < reading->piece_count; i++)
        if (reading->pieces[i].grid.kind != kind)
            return FAIL("its pieces are of different kinds; list them in a .vtm file instead");
    if (kind != GRID_NONE &&
        !(grid_merge(reading, first) && grid_expand(reading, &reading->pieces[first])))
        return false;
    if (kind != GRID_NONE && grid_count(&reading->pieces[first].grid, false) < points)
        return FAIL("the pieces do not fill WholeExtent; restore the missing ones");
    for (int64_t i = first; i < reading->piece_count; i++)
        reading->pieces[i].block = state->blocks;
    state->blocks++;
    return true;
}

static bool check_part(walk *state, const char *path, struct stat *status)
{
    if (stat(path, status) != 0)
        return FAIL("%s: %s; keep the files together", path, strerror(errno));
    if (!S_ISREG(status->st_mode))
        return FAIL("%s is not a regular file; correct the name", path);
    for (int i = 0; i < state->depth; i++)
        if (state->ancestors[i].st_dev == status->st_dev &&
            state->ancestors[i].st_ino == status->st_ino)
            return FAIL("%s is a part of itself; remove it from the list", path);
    if (state->depth == MOST_NESTING)
        return FAIL("files name files more than %d deep; flatten them", MOST_NESTING);
    return ++state->files <= MOST_PARTS ||
           FAIL("there are more than %d files in all; merge some", MOST_PARTS);
}

static bool read_file(walk *state, const input *file, bool is_piece);

static bool read_part(walk *state, const char *list_name, const mesh_part *part, bool is_piece)
{
    char *path = NULL;
    input file = {0};
    struct stat status;
    bool ok = path_beside(list_name, part->name, &path) && check_part(state, path, &status) &&
              output_protect(path) && input_open(path, &file);
    if (ok) {
        state->ancestors[state->depth++] = status;
        ok = read_file(state, &file, is_piece);
        state->depth--;
    }
    input_close(&file);
    free(path);
    return ok || FAIL("%s: line %" PRId64 ": %s", list_name, part->line, failure_message());
}

/* A file that `is_piece` leaves its block open for those that follow. */
static bool read_file(walk *state, const input *file, bool is_piece)
{
    int64_t first = state->reading.piece_count;
    mesh_parts parts = {0};
    bool ok = mesh_read_one_file(file, &state->reading, &parts);
    if (ok && is_piece && parts.are_blocks)
        ok = FAIL("%s: a list of blocks cannot be a piece; name it on its own", file->name);
    parts_sort(&parts);
    for (int64_t i = 0; ok && i < parts.count; i++)
        ok = read_part(state, file->name, &parts.items[i], !parts.are_blocks);
    if (ok && !is_piece && !parts.are_blocks)
        ok = close_block(state, first, parts.grid_points) ||
             FAIL("%s: %s", file->name, failure_message());
    parts_free(&parts);
    return ok;
}

static bool join(const mesh_reading *reading, mesh_file *mesh)
{
    if (reading->piece_count == 0)
        return FAIL("it names no files, and so no mesh; save it again");
    piece_place *places = calloc((size_t)reading->piece_count, sizeof *places);
    bool ok = (places || FAIL("out of memory")) && join_cells(reading, places, mesh) &&
              join_fields(reading, places, mesh);
    free(places);
    return ok;
}

bool mesh_read(const input *file, mesh_wish fields, mesh_file *mesh)
{
    *mesh = (mesh_file){0};
    walk state = {.reading.wish = fields};
    state.depth = stat(file->name, &state.ancestors[0]) == 0;
    bool ok = read_file(&state, file, false);
    state.reading.name = file->name;
    ok = ok && (join(&state.reading, mesh) || FAIL("%s: %s", file->name, failure_message()));
    pieces_free(&state.reading);
    if (!ok)
        mesh_free(mesh);
    return ok;
}

void mesh_free(mesh_file *mesh)
{
    free(mesh->points);
    free(mesh->offsets);
    free(mesh->connectivity);
    free(mesh->types);
    free(mesh->face_offsets);
    free(mesh->faces);
    free(mesh->ghosts);
    for (int64_t i = 0; i < mesh->field_count; i++) {
        free(mesh->fields[i].name);
        free(mesh->fields[i].values);
    }
    free(mesh->fields);
    *mesh = (mesh_file){0};
}
