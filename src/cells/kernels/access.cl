/* How kernels reach callers' arrays, and the scalar `lanes` with which they test bounds. */

/* This work-item's query. Without an order, they are taken as they come. */
DEVICE u32 row_of(GLOBAL const u32 *order)
{
    return order ? order[global_id(0)] : (u32)global_id(0);
}

DEVICE i64 position_of(struct row_layout at, i64 row, int column)
{
    return at.offset + row * at.row_stride + column * at.column_stride;
}

/* Reads one query, of floats or doubles. The numbers that its shape does not have are 0. */
DEVICE void load_query(GLOBAL const u8 *queries, struct row_layout at, i64 row, int shape,
                       coordinate *query)
{
    UNROLL
    for (int column = 0; column < 6; column++) {
        query[column] = 0;
        if (column >= shape_numbers(shape))
            continue;
        GLOBAL const u8 *source = queries + position_of(at, row, column);
        if (at.element_bytes == 8)
            query[column] = *(GLOBAL const coordinate *)source;
        else
            query[column] = widen(*(GLOBAL const float *)source);
    }
}

DEVICE void store_integer(GLOBAL u8 *array, struct row_layout at, i64 row, int column, i32 value)
{
    GLOBAL u8 *target = array + position_of(at, row, column);
    if (at.element_bytes == 8)
        *(GLOBAL i64 *)target = value;
    else
        *(GLOBAL i32 *)target = value;
}

DEVICE void store_real(GLOBAL u8 *array, struct row_layout at, i64 row, int column, real value)
{
    *(GLOBAL coordinate *)(array + position_of(at, row, column)) = widen(value);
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
