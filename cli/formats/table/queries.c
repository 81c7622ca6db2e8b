#include "formats/table/queries.h"

#include "failure.h"
#include "formats/io/npy.h"
#include "formats/io/path.h"

#include <inttypes.h>
#include <math.h>

/* ParaView calls the axes Points:0 to Points:2. */
#define X "x|points0"
#define Y "y|points1"
#define Z "z|points2"

const table_form *queries_form(ferry_shape shape)
{
    static const table_form forms[] = {
        [FERRY_SHAPE_BOX] = {"box", 6,
                             .names = {"xmin|minx", "xmax|maxx", "ymin|miny", "ymax|maxy",
                                       "zmin|minz", "zmax|maxz"}},
        [FERRY_SHAPE_POINT] = {"point", 3, .names = {X, Y, Z}},
        [FERRY_SHAPE_SEGMENT] = {"segment", 6,
                                 .names = {"x0|0x|startx|xstart", "y0|0y|starty|ystart",
                                           "z0|0z|startz|zstart", "x1|1x|endx|xend",
                                           "y1|1y|endy|yend", "z1|1z|endz|zend"}},
        [FERRY_SHAPE_SPHERE] = {"sphere", 4, .names = {X, Y, Z, "radius|r"}},
        [FERRY_SHAPE_PLANE] = {"plane", 6,
                               .names = {X, Y, Z, "nx|xn|normalx|normals0",
                                         "ny|yn|normaly|normals1", "nz|zn|normalz|normals2"}},
    };
    return &forms[shape];
}

const table_form *queries_form_of_rays(void)
{
    static const table_form form = {
        "ray", 6,
        .names = {"x|ox|originx|xorigin|points0", "y|oy|originy|yorigin|points1",
                  "z|oz|originz|zorigin|points2", "dx|directionx|xdirection|dirx",
                  "dy|directiony|ydirection|diry", "dz|directionz|zdirection|dirz"}};
    return &form;
}

table_form queries_form_of_points(const double *mesh_points, int64_t count)
{
    table_form form = *queries_form(FERRY_SHAPE_POINT);
    double z = count > 0 ? mesh_points[2] : 0;
    for (int64_t point = 0; point < count; point++)
        if (isnan(z) || islessgreater(mesh_points[3 * point + 2], z))
            return form;
    form.optional = 1U << 2;
    form.defaults[2] = z;
    return form;
}

static bool check_shape(const char *name, const ferry_array *array, const table_form *form)
{
    if (array->rank < 1 || array->rank > 2)
        return FAIL("%s: the array has %d axes; save it with the shape [n, %d]", name, array->rank,
                    form->columns);
    int64_t width = array->shape[array->rank - 1];
    if (width != form->columns)
        return FAIL("%s: a row has %" PRId64 " numbers where a %s has %d; save the array with the "
                    "shape [n, %d]",
                    name, width, form->row, form->columns, form->columns);
    return true;
}

bool queries_parse(const input *file, const table_form *form, table *queries)
{
    if (!npy_recognise(file) && !has_extension(file->name, ".npy"))
        return table_parse(file, form, queries);

    *queries = (table){0};
    npy_array npy;
    if (!npy_parse(file, &npy))
        return false;
    bool ok = check_shape(file->name, &npy.array, form) &&
              npy_to_doubles(file->name, &npy, &queries->values);
    if (ok)
        queries->rows = npy.array.rank == 1 ? 1 : npy.array.shape[0];
    npy_free(&npy);
    return ok;
}
