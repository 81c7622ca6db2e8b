#include "formats/table/queries.h"

#include "failure.h"
#include "formats/io/npy.h"
#include "formats/io/path.h"

#include <inttypes.h>

const table_form *queries_form(ferry_shape shape)
{
    static const table_form forms[] = {
        [FERRY_SHAPE_BOX] = {"box", 6, {"xmin", "xmax", "ymin", "ymax", "zmin", "zmax"}},
        [FERRY_SHAPE_POINT] = {"point", 3, {"x", "y", "z"}},
        [FERRY_SHAPE_SEGMENT] = {"segment", 6, {"x0", "y0", "z0", "x1", "y1", "z1"}},
        [FERRY_SHAPE_SPHERE] = {"sphere", 4, {"x", "y", "z", "radius"}},
        [FERRY_SHAPE_PLANE] = {"plane", 6, {"x", "y", "z", "nx", "ny", "nz"}},
    };
    return &forms[shape];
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

bool queries_parse(const input *file, ferry_shape shape, table *queries)
{
    const table_form *form = queries_form(shape);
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
