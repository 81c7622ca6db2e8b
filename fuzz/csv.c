/* A table of boxes or of points. */
#include "formats/table/queries.h"
#include "fuzz.h"

static void read_as(ferry_shape shape, input file)
{
    table queries;
    if (!accepted(queries_parse(&file, queries_form(shape), &queries)))
        return;
    touch(queries.values, queries.rows * queries_form(shape)->columns * (int64_t)sizeof(double));
    free(queries.values);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    read_as(FERRY_SHAPE_BOX, input_of(bytes, size));
    read_as(FERRY_SHAPE_POINT, input_of(bytes, size));
    return 0;
}
