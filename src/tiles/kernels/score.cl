/* The direct method: every term of every window.
 *
 * A work-group takes one query, and one tile of each of a few images. It stages a chunk of one
 * plane of the query, and the pixels under it, in local memory. A patch's rows are an odd number of
 * quads apart, so that the work-items, which take neighbouring rows, read from different banks.
 *
 * Defines: LOCAL_QUADS, the size of that memory. */

DEVICE void stage_taps(LOCAL number *taps, GLOBAL const tiles_query *first, i64 record_pitch,
                       const tiles_shape *shape, u32 queries, u32 plane, u32 top, u32 left)
{
    u32 pitch = QUADS(shape->chunk_taps);
    u32 most = (shape->paired ? shape->images : 1) * STAGED_ARRAYS * shape->chunk_rows * pitch;
    NO_UNROLL
    for (u32 at = local_id(0); at < most; at += GROUP) {
        u32 query = at / pitch / shape->chunk_rows / STAGED_ARRAYS;
        u32 array = TILES_REMAINDER(at / pitch / shape->chunk_rows, STAGED_ARRAYS);
        u32 y = top + TILES_REMAINDER(at / pitch, shape->chunk_rows);
        u32 x = left + 4 * TILES_REMAINDER(at, pitch);
        if (query >= queries || y >= shape->height || x >= shape->row_taps)
            continue;
        GLOBAL const number *given =
            taps_after(record_at((GLOBAL const u8 *)first, 0, record_pitch, query));
        *(LOCAL quad *)(taps + 4 * at) =
            *(GLOBAL const quad *)(given + tap_row(shape, array, plane, y) + x);
    }
}

#if FINDS_COPIES
DEVICE bool equals_query(GLOBAL const u8 *pixels, const tiles_array *images,
                         const tiles_shape *shape, GLOBAL const tiles_query *query, place window)
{
    GLOBAL const number *taps = taps_after(query);
    NO_UNROLL
    for (u32 row = 0; row < shape->planes * shape->height; row++) {
        i64 first = offset_of(images, window.image, window.y + TILES_REMAINDER(row, shape->height),
                              window.x, row / shape->height);
        GLOBAL const number *wanted = taps + tap_row(shape, ORIGINALS, 0, row);
        NO_UNROLL
        for (u32 x = 0; x < shape->width; x++) {
            number pixel = read_number(pixels, shape->pixel_bytes, first + x * images->strides[2]);
            if (pixel != wanted[x] && !isnan(wanted[x])) /* which stands for a masked pixel */
                return false;
        }
    }
    return true;
}

DEVICE void settle_copies(score_type *scores, GLOBAL const u8 *pixels, const tiles_array *images,
                          const tiles_shape *shape, GLOBAL const tiles_query *query,
                          const assignment *work)
{
    u32 copies = 0;
    UNROLL
    for (u32 window = 0; window < STRIP; window++)
        copies |= (u32)(scores[window] > NEARLY_ONE && scores[window] < 1) << window;
    for (u32 window = 0; window < work->count && copies >> window != 0; window++) {
        place at = {work->tile.image + work->own.image, work->tile.y + work->own.y,
                    work->tile.x + work->own.x + window};
        if (copies >> window & 1 && !equals_query(pixels, images, shape, query, at))
            copies ^= 1u << window;
    }
    UNROLL
    for (u32 window = 0; window < STRIP; window++)
        scores[window] = copies >> window & 1 ? 1 : scores[window];
}
#endif

KERNEL GROUP_SIZE_AND_COUNT(GROUP, GROUPS) void tiles_score(GLOBAL const u8 *RESTRICT pixels,
                                                            GLOBAL const u8 *RESTRICT constants,
                                                            GLOBAL u8 *RESTRICT output,
                                                            GLOBAL tiles_entry *RESTRICT tables,
                                                            tiles_launch launch)
{
    SHARED number storage[4 * LOCAL_QUADS] __attribute__((aligned(16)));
    const tiles_shape shape = SHAPE_OF(launch);
    assignment work = assign(&launch, &shape, tables);

    i64 record_pitch = shape.paired ? launch.record_bytes : 0;
    u32 queries = shape.paired ? launch.maps.size[0] - work.tile.image : 1;
    u32 own_query = min(work.own.image, min(queries, shape.images) - 1);
    GLOBAL const tiles_query *first = record_at(constants, launch.records, launch.record_bytes,
                                                shape.paired ? work.tile.image : work.query);
    GLOBAL const tiles_query *query =
        record_at((GLOBAL const u8 *)first, 0, record_pitch, own_query);

    LOCAL number *taps = storage + shape.images * shape.patch_rows * shape.patch_pitch;
    chunk part;
    part.pixels =
        storage + (work.own.image * shape.patch_rows + work.own.y) * shape.patch_pitch + work.own.x;
    part.taps = taps + own_query * STAGED_ARRAYS * shape.chunk_rows * WHOLE_QUADS(shape.chunk_taps);
    strip windows;
    begin_strip(&windows);

    /* With real taps, a centred metric goes over each plane twice, first for its mean. A plane that
     * is one chunk takes one step for both. */
    u32 across = (shape.row_taps + shape.chunk_taps - 1) / shape.chunk_taps;
    u32 chunks = (shape.height + shape.chunk_rows - 1) / shape.chunk_rows * across;
    u32 steps = REAL && CENTRED && chunks > 1 ? 2 * chunks : chunks;
    u32 step = 0;
    NO_UNROLL_DO
    do { /* PoCL would compile what follows twice if this loop could be skipped */
        u32 plane = step / steps;
        u32 plane_step = TILES_REMAINDER(step, steps);
        u32 top = TILES_REMAINDER(plane_step, chunks) / across * shape.chunk_rows;
        u32 left = TILES_REMAINDER(plane_step, across) * shape.chunk_taps;
        part.rows = min(shape.chunk_rows, shape.height - top);
        part.columns = min(shape.chunk_taps, shape.row_taps - left);
        place corner = {work.tile.image, work.tile.y + top, work.tile.x + left * TAP_PIXELS};

        stage_pixels(storage, pixels, &launch.pixels, &shape, corner, plane, shape.images,
                     shape.patch_rows, first, record_pitch);
        stage_taps(taps, first, record_pitch, &shape, queries, plane, top, left);
        group_barrier();

        if (CENTRED && plane_step == 0)
            begin_plane(&windows);
        if (work.count > 0) {
#if REAL && CENTRED
            if (plane_step < chunks)
                average_chunk(&windows, &shape, &part);
            if (plane_step == chunks - 1)
                end_averaging(&windows, &shape);
#endif
            if (plane_step >= steps - chunks)
                add_chunk(&windows, false, &shape, &part);
            if (plane_step == steps - 1)
                end_plane(&windows, query, plane);
        }
        group_barrier();
    } while (++step < shape.planes * steps);

    score_type scores[STRIP];
    UNROLL
    for (int window = 0; window < STRIP; window++)
        scores[window] = final_score(&windows, &shape, window, query);
#if FINDS_COPIES
    settle_copies(scores, pixels, &launch.pixels, &shape, query, &work);
#endif
    deliver(output, tables, (LOCAL score_type *)storage, &launch, &shape, &work, scores,
            query->tag);
}
