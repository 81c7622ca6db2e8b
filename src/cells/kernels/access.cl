/* How kernels reach callers' arrays, and the scalar `lanes` with which they test bounds. */

/* This work-item's query. Without an order, they are taken as they come. */
DEVICE u32 row_of(GLOBAL const u32 *order)
{
    return order ? order[global_id(0)] : (u32)global_id(0);
}

DEVICE i64 position_of(struct row_layout at, i64 row, i64 column)
{
    return at.offset + row * at.row_stride + column * at.column_stride;
}

/* Of an array of floats or doubles. */
DEVICE coordinate load_coordinate(GLOBAL const u8 *array, struct row_layout at, i64 row, int column)
{
    GLOBAL const u8 *source = array + position_of(at, row, column);
    if (at.element_bytes == 8)
        return *(GLOBAL const coordinate *)source;
    return widen(*(GLOBAL const float *)source);
}

/* The numbers that its shape does not have are 0. */
DEVICE void load_query(GLOBAL const u8 *queries, struct row_layout at, i64 row, int shape,
                       coordinate *query)
{
    UNROLL
    for (int column = 0; column < 6; column++)
        query[column] =
            column < shape_numbers(shape) ? load_coordinate(queries, at, row, column) : 0;
}

/* These two take a null array for one that is not wanted. */

DEVICE void store_integer(GLOBAL u8 *array, struct row_layout at, i64 row, i64 column, i32 value)
{
    if (array && at.element_bytes == 8)
        *(GLOBAL i64 *)(array + position_of(at, row, column)) = value;
    else if (array)
        *(GLOBAL i32 *)(array + position_of(at, row, column)) = value;
}

DEVICE void store_real(GLOBAL u8 *array, struct row_layout at, i64 row, i64 column,
                       coordinate value)
{
    if (array)
        *(GLOBAL coordinate *)(array + position_of(at, row, column)) = value;
}

typedef float lanes;

DEVICE lanes lanes_of(float value)
{
    return value;
}

DEVICE lanes lanes_min(lanes a, lanes b)
{
    return fmin(a, b);
}

DEVICE lanes lanes_max(lanes a, lanes b)
{
    return fmax(a, b);
}
