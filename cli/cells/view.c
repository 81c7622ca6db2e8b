#include "cells/view.h"

#include "failure.h"

#include <stdlib.h>
#include <string.h>

static ferry_array list_of(void *data, ferry_type type, int64_t count)
{
    return (ferry_array){.data = data, .type = type, .rank = 1, .shape = {count}};
}

/* Takes the counts out from among the points, and makes offsets of them. */
static bool list_faces(const mesh_file *mesh, mesh_faces *faces, ferry_mesh *view)
{
    size_t entries = (size_t)mesh->face_offsets[mesh->cell_count] + 1;
    faces->points = calloc(entries, sizeof *faces->points);
    faces->offsets = calloc(entries, sizeof *faces->offsets);
    faces->of_cells = calloc((size_t)mesh->cell_count + 1, sizeof *faces->of_cells);
    if (!faces->points || !faces->offsets || !faces->of_cells) {
        mesh_faces_free(faces);
        return FAIL("out of memory");
    }
    int64_t count = 0;
    for (int64_t cell = 0; cell < mesh->cell_count; cell++) {
        for (int64_t at = mesh->face_offsets[cell] + 1; at < mesh->face_offsets[cell + 1];
             count++) {
            int32_t size = mesh->faces[at];
            memcpy(faces->points + faces->offsets[count], mesh->faces + at + 1,
                   (size_t)size * sizeof size);
            faces->offsets[count + 1] = faces->offsets[count] + size;
            at += 1 + size;
        }
        faces->of_cells[cell + 1] = count;
    }
    view->faces = list_of(faces->points, FERRY_INT32, faces->offsets[count]);
    view->face_offsets = list_of(faces->offsets, FERRY_INT64, count + 1);
    view->cell_faces = list_of(faces->of_cells, FERRY_INT64, mesh->cell_count + 1);
    return true;
}

bool mesh_view(const mesh_file *mesh, mesh_faces *faces, ferry_mesh *view)
{
    *faces = (mesh_faces){0};
    *view = FERRY_EMPTY(ferry_mesh);
    view->points = (ferry_array){
        .data = mesh->points, .type = FERRY_FLOAT64, .rank = 2, .shape = {mesh->point_count, 3}};
    view->connectivity = list_of(mesh->connectivity, FERRY_INT32, mesh->offsets[mesh->cell_count]);
    view->offsets = list_of(mesh->offsets, FERRY_INT64, mesh->cell_count + 1);
    view->types = list_of(mesh->types, FERRY_UINT8, mesh->cell_count);
    if (mesh->ghosts)
        view->ghosts = list_of(mesh->ghosts, FERRY_UINT8, mesh->cell_count);
    return !mesh->face_offsets || list_faces(mesh, faces, view);
}

void mesh_faces_free(mesh_faces *faces)
{
    free(faces->points);
    free(faces->offsets);
    free(faces->of_cells);
}
