/* A mesh. Each format is a target of its own, which differs in its seeds and its file's name. */
#include "formats/mesh/mesh.h"
#include "fuzz.h"

/* A few bytes can describe a valid grid of any size. On this small machine most do not fit. */
double __wrap_memory_limit(void);
double __wrap_memory_limit(void)
{
    return 4 << 20;
}

static void check_mesh(const mesh_file *mesh)
{
    touch(mesh->points, 3 * mesh->point_count * (int64_t)sizeof(double));
    touch(mesh->field, mesh->components * mesh->point_count * (int64_t)sizeof(double));
    touch(mesh->types, mesh->cell_count);
    REQUIRE(mesh->offsets[0] == 0);
    for (int64_t cell = 0; cell < mesh->cell_count; cell++)
        REQUIRE(mesh->offsets[cell] <= mesh->offsets[cell + 1]);
    for (int64_t i = 0; i < mesh->offsets[mesh->cell_count]; i++)
        REQUIRE(mesh->connectivity[i] >= 0 && mesh->connectivity[i] < mesh->point_count);
}

static void read_with(const char *field, input file)
{
    mesh_file mesh;
    if (!accepted(mesh_parse(&file, field, &mesh)))
        return;
    check_mesh(&mesh);
    REQUIRE(!field || mesh.point_count == 0 || mesh.components > 0);
    mesh_free(&mesh);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    read_with(NULL, input_of(bytes, size));
    if (memmem(bytes, size, "heat", 4))
        read_with("heat", input_of(bytes, size));
    return 0;
}
