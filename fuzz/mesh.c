/* A mesh. Each format is a target of its own, which differs in its seeds and its file's name. */
#include "formats/mesh/mesh.h"
#include "console.h"
#include "fuzz.h"

#include <sys/stat.h>

/* A few bytes can describe a valid grid of any size. On this small machine most do not fit. */
double __wrap_memory_limit(void);
double __wrap_memory_limit(void)
{
    return 4 << 20;
}

/* An input may name any path, so no real file is touched. The one named "self" is the input again,
 * and any other is a small grid. */
int __wrap_stat64(const char *path, struct stat *status);
int __wrap_stat64(const char *path, struct stat *status)
{
    bool is_input = strcmp(path, "self") == 0 || strcmp(path, FILE_NAME) == 0;
    *status = (struct stat){.st_mode = S_IFREG, .st_ino = is_input};
    return 0;
}

bool __wrap_input_open(const char *path, input *file);
bool __wrap_input_open(const char *path, input *file)
{
    char *text;
    int size = asprintf(&text,
                        "<VTKFile type='ImageData'><ImageData><Piece Extent='%d %d 0 1 0 "
                        "1'/></ImageData></VTKFile>",
                        path[0] % 4, path[0] % 4 + 1);
    *file = (input){.name = path, .bytes = (uint8_t *)text, .size = (size_t)size};
    return size > 0;
}

bool __wrap_output_protect(const char *path);
bool __wrap_output_protect(const char *path)
{
    return path != NULL;
}

static void check_faces(const mesh_file *mesh, int64_t cell)
{
    int64_t at = mesh->face_offsets[cell];
    if (at == mesh->face_offsets[cell + 1])
        return;
    for (int32_t faces = mesh->faces[at++]; faces > 0; faces--)
        for (int32_t corners = mesh->faces[at++]; corners > 0; corners--, at++)
            REQUIRE(mesh->faces[at] >= 0 && mesh->faces[at] < mesh->point_count);
    REQUIRE(at == mesh->face_offsets[cell + 1]);
}

static void check_mesh(const mesh_file *mesh)
{
    touch(mesh->points, 3 * mesh->point_count * (int64_t)sizeof(double));
    for (const mesh_field *field = mesh->fields; field < mesh->fields + mesh->field_count; field++)
        touch(field->values, field->components *
                                 (field->at_cells ? mesh->cell_count : mesh->point_count) *
                                 (int64_t)sizeof(double));
    for (int64_t cell = 0; mesh->faces && cell < mesh->cell_count; cell++)
        check_faces(mesh, cell);
    touch(mesh->types, mesh->cell_count);
    REQUIRE(mesh->offsets[0] == 0);
    for (int64_t cell = 0; cell < mesh->cell_count; cell++)
        REQUIRE(mesh->offsets[cell] <= mesh->offsets[cell + 1]);
    for (int64_t i = 0; i < mesh->offsets[mesh->cell_count]; i++)
        REQUIRE(mesh->connectivity[i] >= 0 && mesh->connectivity[i] < mesh->point_count);
}

static void read_with(mesh_wish fields, input file)
{
    mesh_file mesh;
    if (!accepted(mesh_read(&file, fields, &mesh)))
        return;
    check_mesh(&mesh);
    REQUIRE(fields.all || mesh.field_count == fields.count);
    mesh_free(&mesh);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    console_set_quiet(true);
    read_with((mesh_wish){.all = true}, input_of(bytes, size));
    const char *name = "heat";
    read_with((mesh_wish){&name, .count = memmem(bytes, size, name, strlen(name)) != NULL},
              input_of(bytes, size));
    return 0;
}
