/* Copying and checking the cells of a mesh: their points, types and faces. */
#include <inttypes.h>

#include "base/checked.h"
#include "base/memory.h"
#include "base/pool.h"
#include "cells/arrays.h"
#include "cells/geometry.h"
#include "cells/layout.h"

enum {
    RUN = 1024,            /* integers read at a time, into the first-level cache */
    TASK_ITEMS = 65536,    /* enough to be worth a thread */
    MAX_TASKS = 256,       /* so that their results fit on the stack */
    HIDDEN_GHOSTS = 8 | 32 /* VTK's flags for a refined and for a hidden cell */
};

/* A mesh on its way in. */
enum {
    CONNECTIVITY,
    OFFSETS,
    TYPES,
    GHOSTS,
    FACES,
    FACE_OFFSETS,
    CELL_FACES,
    LISTS
};

static const char *const list_names[LISTS] = {
    "mesh.connectivity", "mesh.offsets",      "mesh.types",     "mesh.ghosts",
    "mesh.faces",        "mesh.face_offsets", "mesh.cell_faces"};

struct source {
    fy_host_array lists[LISTS]; /* one that was not given has no type */
    int64_t cell_type;
    int threads;
    fy_geometry *geometry;
};

/* What one task of a pass over a list has seen. */
struct tally {
    int64_t fault; /* the first item that is not allowed, or -1 */
    int64_t least;
    int64_t most;
    uint32_t families;
    int64_t unlocatable;
    int64_t first_unlocatable;
};

static const struct tally no_tally = {-1, INT64_MAX, 0, 0, 0, -1};

struct pass;
typedef void (*run_reader)(const struct pass *pass, int64_t first, int64_t count,
                           struct tally *tally);

struct pass {
    run_reader read;
    const struct source *source;
    const ferry_array *view;
    int64_t count;
    int64_t skipped; /* entries at the start of the view */
    int64_t limit;   /* of its values */
    int64_t start;   /* that is taken from copied offsets */
    void *copy;
    int64_t task_items;
    struct tally *tallies;
};

static ferry_status run_part(void *context, int64_t task, int worker)
{
    (void)worker;
    const struct pass *pass = context;
    struct tally tally = no_tally;
    int64_t end = fy_min((task + 1) * pass->task_items, pass->count);
    for (int64_t first = task * pass->task_items; first < end && tally.fault < 0; first += RUN)
        pass->read(pass, first, fy_min(RUN, end - first), &tally);
    pass->tallies[task] = tally;
    return FERRY_OK;
}

static struct tally run_pass(struct pass pass)
{
    struct tally tallies[MAX_TASKS];
    pass.tallies = tallies;
    pass.task_items = fy_max(TASK_ITEMS, fy_ceil_div(pass.count, MAX_TASKS));
    int64_t tasks = fy_ceil_div(pass.count, pass.task_items);
    (void)fy_parallel_for(pass.source->threads, tasks, run_part, &pass, NULL); /* none can fail */
    struct tally all = no_tally;
    for (int64_t task = tasks - 1; task >= 0; task--) {
        const struct tally *own = &tallies[task];
        all.fault = own->fault >= 0 ? own->fault : all.fault;
        all.least = fy_min(all.least, own->least);
        all.most = fy_max(all.most, own->most);
        all.families |= own->families;
        all.unlocatable += own->unlocatable;
        all.first_unlocatable =
            own->unlocatable > 0 ? own->first_unlocatable : all.first_unlocatable;
    }
    return all;
}

static int64_t integer_at(const ferry_array *view, int64_t index)
{
    int64_t value;
    fy_cells_read_integers(view, index, 1, &value);
    return value;
}

/* Offsets. */

static void measure_steps(const struct pass *pass, int64_t first, int64_t count,
                          struct tally *tally)
{
    int64_t offsets[RUN + 1];
    fy_cells_read_integers(pass->view, first, count + 1, offsets);
    struct tally own = *tally;
    for (int64_t i = 0; i < count && own.fault < 0; i++) {
        if (offsets[i] < 0 || offsets[i + 1] < offsets[i] || offsets[i + 1] > pass->limit) {
            own.fault = first + i + 1;
            break;
        }
        own.least = fy_min(own.least, offsets[i + 1] - offsets[i]);
        own.most = fy_max(own.most, offsets[i + 1] - offsets[i]);
    }
    *tally = own;
}

/* Checks that a list of offsets rises within `limit`, and finds its least and greatest steps. */
static ferry_status check_offsets(const struct source *source, int list, int64_t limit,
                                  const char *of_what, struct tally *steps)
{
    const ferry_array *view = &source->lists[list].view;
    FY_REQUIRE(view->rank == 1 && view->shape[0] >= 1, "%s must have the shape [%s + 1]",
               list_names[list], list == FACE_OFFSETS ? "faces" : "cells");
    *steps =
        run_pass((struct pass){measure_steps, source, view, view->shape[0] - 1, .limit = limit});
    int64_t start = integer_at(view, 0);
    int64_t fault = start < 0 || start > limit ? 0 : steps->fault;
    FY_REQUIRE(fault < 0,
               "%s[%" PRId64 "] is %" PRId64 "; offsets must rise, within the %" PRId64 " %s",
               list_names[list], fault, integer_at(view, fault), limit, of_what);
    return FERRY_OK;
}

static void shift_offsets(const struct pass *pass, int64_t first, int64_t count,
                          struct tally *tally)
{
    (void)tally;
    int64_t *copy = (int64_t *)pass->copy + first;
    fy_cells_read_integers(pass->view, first, count, copy);
    for (int64_t i = 0; i < count; i++)
        copy[i] -= pass->start;
}

/* Copies checked offsets, less `start`. */
static ferry_status copy_offsets(const struct source *source, int list, int64_t start,
                                 int64_t **copy)
{
    const ferry_array *view = &source->lists[list].view;
    *copy = fy_alloc(view->shape[0], sizeof **copy);
    if (!*copy)
        return FERRY_ERROR_MEMORY;
    run_pass(
        (struct pass){shift_offsets, source, view, view->shape[0], .start = start, .copy = *copy});
    return FERRY_OK;
}

/* Keeps the offsets only if the cells differ in size. Gives the first entry that any cell uses. */
static ferry_status copy_sizes(const struct source *source, int64_t *first_entry)
{
    fy_geometry *geometry = source->geometry;
    const ferry_array *entries = &source->lists[CONNECTIVITY].view;
    const ferry_array *offsets = &source->lists[OFFSETS].view;
    FY_REQUIRE(
        entries->rank == (offsets->type != 0 ? 1 : 2),
        "mesh.connectivity must have the shape [cells, k], or be one list with mesh.offsets");
    if (offsets->type == 0) {
        geometry->corners_per_cell = entries->shape[1];
        geometry->corner_total = fy_array_count(entries);
        geometry->cells = entries->shape[0];
        return FERRY_OK;
    }
    struct tally steps;
    FY_TRY(
        check_offsets(source, OFFSETS, entries->shape[0], "entries of mesh.connectivity", &steps));
    geometry->cells = offsets->shape[0] - 1;
    *first_entry = integer_at(offsets, 0);
    geometry->corner_total = integer_at(offsets, geometry->cells) - *first_entry;
    geometry->corners_per_cell = steps.most;
    if (steps.least >= steps.most)
        return FERRY_OK;
    return copy_offsets(source, OFFSETS, *first_entry, &geometry->starts);
}

/* The ids of points. */

static void narrow_ids(const struct pass *pass, int64_t first, int64_t count, struct tally *tally)
{
    int64_t ids[RUN];
    int32_t *copy = (int32_t *)pass->copy + first;
    uint64_t last = (uint64_t)pass->limit - 1;
    fy_cells_read_integers(pass->view, pass->skipped + first, count, ids);
    uint64_t signs = 0; /* the top bit is set by an id on either side of the range */
    for (int64_t i = 0; i < count; i++) {
        signs |= (uint64_t)ids[i] | (last - (uint64_t)ids[i]);
        copy[i] = (int32_t)ids[i];
    }
    for (int64_t i = count - 1; signs >> 63 && i >= 0; i--)
        tally->fault = ids[i] < 0 || ids[i] >= pass->limit ? first + i : tally->fault;
}

/* Copies `count` entries of the connectivity or the faces, which `starts` divides. */
static ferry_status copy_ids(const struct source *source, int list, int64_t skipped, int64_t count,
                             const int64_t *starts, int32_t **copy)
{
    const fy_geometry *geometry = source->geometry;
    const ferry_array *view = &source->lists[list].view;
    *copy = fy_alloc(count, sizeof **copy);
    if (!*copy)
        return FERRY_ERROR_MEMORY;
    int64_t points = geometry->points.count;
    int64_t fault =
        run_pass((struct pass){narrow_ids, source, view, count, skipped, points, .copy = *copy})
            .fault;
    if (fault < 0)
        return FERRY_OK;
    int64_t user = starts ? 0 : fault / geometry->corners_per_cell;
    while (starts && starts[user + 1] <= fault)
        user++;
    return FY_FAIL(FERRY_ERROR_ARGUMENT,
                   "%s: %s %" PRId64 " uses point %" PRId64 ", but there are %" PRId64 " points",
                   list_names[list], list == FACES ? "face" : "cell", user,
                   integer_at(view, skipped + fault), points);
}

static ferry_status copy_faces(const struct source *source)
{
    fy_faces *faces = &source->geometry->faces;
    const ferry_array *points = &source->lists[FACES].view;
    const ferry_array *offsets = &source->lists[FACE_OFFSETS].view;
    const ferry_array *of_cells = &source->lists[CELL_FACES].view;
    if (points->type == 0 && offsets->type == 0 && of_cells->type == 0)
        return FERRY_OK;
    FY_REQUIRE(points->rank == 1 && offsets->type != 0 && of_cells->type != 0,
               "mesh.faces must be one list, with both mesh.face_offsets and mesh.cell_faces");
    struct tally steps;
    FY_TRY(check_offsets(source, FACE_OFFSETS, points->shape[0], "entries of mesh.faces", &steps));
    faces->count = offsets->shape[0] - 1;
    FY_TRY(check_offsets(source, CELL_FACES, faces->count, "faces", &steps));
    FY_REQUIRE(of_cells->shape[0] == source->geometry->cells + 1,
               "mesh.cell_faces must have the shape [%" PRId64 "], one more than the cells",
               source->geometry->cells + 1);
    int64_t start = integer_at(offsets, 0);
    FY_TRY(copy_offsets(source, FACE_OFFSETS, start, &faces->starts));
    FY_TRY(copy_offsets(source, CELL_FACES, 0, &faces->of_cells));
    return copy_ids(source, FACES, start, faces->starts[faces->count], faces->starts,
                    &faces->points);
}

/* Types. */

static void read_or_fill(const ferry_array *view, int64_t first, int64_t count, int64_t otherwise,
                         int64_t *values)
{
    if (view->type != 0)
        fy_cells_read_integers(view, first, count, values);
    for (int64_t i = 0; i < count && view->type == 0; i++)
        values[i] = otherwise;
}

static void check_types(const struct pass *pass, int64_t first, int64_t count, struct tally *tally)
{
    const struct source *source = pass->source;
    const fy_geometry geometry = *source->geometry;
    int64_t types[RUN];
    int64_t ghosts[RUN];
    read_or_fill(&source->lists[TYPES].view, first, count, source->cell_type, types);
    read_or_fill(&source->lists[GHOSTS].view, first, count, 0, ghosts);
    /* The type, size and flags of the cell before, if locatable. One like it needs no checks. */
    int64_t plain[3] = {0, -1, 0};
    int type = 0;
    for (int64_t i = 0; i < count; i++) {
        int64_t cell = first + i;
        int64_t corners = fy_corner_count(&geometry, cell);
        if (types[i] != plain[0] || corners != plain[1] || ghosts[i] != plain[2]) {
            if (types[i] < 0 || types[i] > UINT8_MAX || !type_fits((int)types[i], corners)) {
                tally->fault = cell;
                return;
            }
            type = ghosts[i] & HIDDEN_GHOSTS ? BLANKED : (int)types[i];
            tally->least = fy_min(tally->least, type);
            tally->most = fy_max(tally->most, type);
            tally->families |= corners > 0 ? family_of(type, corners) : 0;
            bool locatable = is_locatable(type, corners);
            const int64_t *faces = geometry.faces.of_cells;
            if (!locatable && !(type == POLYHEDRON && faces && faces[cell + 1] > faces[cell]))
                tally->first_unlocatable =
                    tally->unlocatable++ > 0 ? tally->first_unlocatable : cell;
            memcpy(plain, (int64_t[]){types[i], locatable ? corners : -1, ghosts[i]}, sizeof plain);
        }
        ((uint8_t *)pass->copy)[cell] = (uint8_t)type;
    }
}

static ferry_status fail_type(const struct source *source, int64_t cell)
{
    int64_t type;
    read_or_fill(&source->lists[TYPES].view, cell, 1, source->cell_type, &type);
    FY_REQUIRE(type >= 0 && type <= UINT8_MAX,
               "mesh: cell %" PRId64 " has the type %" PRId64 "; VTK's types run from 0 to 255",
               cell, type);
    return FY_FAIL(FERRY_ERROR_ARGUMENT,
                   "mesh: cell %" PRId64 " has %" PRId64 " points, but its type, %" PRId64
                   ", has %d",
                   cell, fy_corner_count(source->geometry, cell), type, corner_count((int)type));
}

/* Keeps the types only if they differ. */
static ferry_status copy_types(const struct source *source)
{
    fy_geometry *geometry = source->geometry;
    bool alike = !geometry->starts && !geometry->faces.of_cells;
    for (int list = TYPES; list <= GHOSTS; list++) {
        const ferry_array *view = &source->lists[list].view;
        FY_REQUIRE(view->type == 0 || (view->rank == 1 && view->shape[0] == geometry->cells),
                   "%s must have the shape [%" PRId64 "], one for each cell", list_names[list],
                   geometry->cells);
        alike = alike && view->type == 0;
    }
    int64_t checked = alike ? fy_min(geometry->cells, 1) : geometry->cells;
    uint8_t *types = geometry->types = fy_alloc(checked, 1);
    if (!types)
        return FERRY_ERROR_MEMORY;
    struct tally seen =
        run_pass((struct pass){check_types, source, .count = checked, .copy = types});
    if (seen.fault >= 0)
        return fail_type(source, seen.fault);
    geometry->families = seen.families;
    geometry->unlocatable_cells = seen.unlocatable * (alike ? geometry->cells : 1);
    geometry->unlocatable_type = seen.unlocatable > 0 ? types[seen.first_unlocatable] : 0;
    if (seen.least >= seen.most) {
        geometry->type = (int)seen.most;
        geometry->types = NULL;
        fy_free(types);
    }
    return FERRY_OK;
}

static ferry_status copy_cells(const ferry_mesh *mesh, struct source *source)
{
    const ferry_array *arrays[LISTS] = {&mesh->connectivity, &mesh->offsets, &mesh->types,
                                        &mesh->ghosts,       &mesh->faces,   &mesh->face_offsets,
                                        &mesh->cell_faces};
    for (int list = 0; list < LISTS; list++) {
        if (list != CONNECTIVITY && !fy_array_given(arrays[list]))
            continue;
        FY_TRY(fy_host_array_open(arrays[list], list_names[list], &source->lists[list]));
        FY_TRY(fy_cells_require_integers(&source->lists[list].view, list_names[list]));
    }
    fy_geometry *geometry = source->geometry;
    int64_t first_entry = 0;
    FY_TRY(copy_sizes(source, &first_entry));
    FY_TRY(copy_faces(source));
    FY_TRY(copy_types(source));
    return copy_ids(source, CONNECTIVITY, first_entry, geometry->corner_total, geometry->starts,
                    &geometry->corners);
}

ferry_status fy_cells_topology_copy(const ferry_mesh *mesh, int threads, fy_geometry *geometry)
{
    struct source source = {.cell_type = mesh->cell_type, .threads = threads, .geometry = geometry};
    ferry_status status = copy_cells(mesh, &source);
    for (int list = 0; list < LISTS; list++)
        fy_free(source.lists[list].copy);
    return status;
}
