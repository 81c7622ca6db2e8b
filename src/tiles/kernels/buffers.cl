/* Finding things in the kernels' buffers: elements, records, and a search's bounds and lists. */

DEVICE i64 offset_of(const tiles_array *array, u32 image, u32 y, u32 x, u32 last)
{
    const i64 *strides = array->strides;
    return array->offset + image * strides[0] + y * strides[1] + x * strides[2] + last * strides[3];
}

DEVICE GLOBAL const tiles_query *record_at(GLOBAL const u8 *constants, i64 first, i64 record_bytes,
                                           u32 number)
{
    return (GLOBAL const tiles_query *)(constants + first + number * record_bytes);
}

DEVICE bool is_within(tiles_entry bound, u64 key, u32 index)
{
    return key != TILES_NO_KEY && (key < bound.key || (key == bound.key && index <= bound.index));
}

DEVICE tiles_entry loosest_bound(const tiles_search *search)
{
    tiles_entry bound = {search->cutoff, ~0u, 0};
    return bound;
}

/* The last window that is to be listed for a query in an image. */
DEVICE tiles_entry bound_for(GLOBAL const tiles_entry *tables, const tiles_search *search,
                             u32 query, u32 image)
{
    if (search->rankings == 0)
        return loosest_bound(search);
    return tables[search->bounds + query * search->rankings + min(image, search->rankings - 1)];
}

/* The length of a query's list, and after it the count of its windows within the cutoff. */
DEVICE GLOBAL u32 *list_counts(GLOBAL u8 *output, const tiles_lists *lists, u32 query)
{
    return (GLOBAL u32 *)output + (lists->pitch ? 2 * query : 0);
}

DEVICE GLOBAL tiles_entry *list_entries(GLOBAL u8 *output, const tiles_lists *lists, u32 query)
{
    return (GLOBAL tiles_entry *)output + lists->entries + (u64)query * lists->pitch;
}

/* Takes `count` places at the end of a query's list. */
DEVICE GLOBAL tiles_entry *extend_list(GLOBAL u8 *output, const tiles_lists *lists, u32 query,
                                       u32 count)
{
    return list_entries(output, lists, query) +
           atomic_add_u32(list_counts(output, lists, query), count);
}
