/* The best window of each of a row of packed maps, and the scores around it. A work-group takes one
 * map. */

DEVICE u64 key_at(GLOBAL const score_type *map, u32 rows, u32 columns, u32 y, u32 x)
{
    return y < rows && x < columns ? key_of(map[y * columns + x]) : TILES_NO_KEY;
}

KERNEL GROUP_SIZE(GROUP) void tiles_peaks(GLOBAL const score_type *RESTRICT maps,
                                          GLOBAL tiles_peak *RESTRICT peaks, u32 rows, u32 columns)
{
    SHARED tiles_entry bests[GROUP];
    SHARED u64 worsts[GROUP];
    GLOBAL const score_type *map = maps + (u64)group_id(0) * rows * columns;
    tiles_entry best = {TILES_NO_KEY, 0, 0};
    u64 worst = 0;
    for (u32 at = local_id(0); at < rows * columns; at += GROUP) {
        tiles_entry window = {key_of(map[at]), at, 0};
        if (window.key < best.key)
            best = window;
        if (window.key != TILES_NO_KEY)
            worst = max(worst, window.key);
    }
    bests[local_id(0)] = best;
    worsts[local_id(0)] = worst;
    group_barrier();
    if (local_id(0) > 0)
        return;

    for (u32 item = 1; item < GROUP; item++) {
        if (is_within(best, bests[item].key, bests[item].index))
            best = bests[item];
        worst = max(worst, worsts[item]);
    }
    u32 y = best.index / columns;
    u32 x = TILES_REMAINDER(best.index, columns);
    tiles_peak peak = {
        best.key,
        {{key_at(map, rows, columns, y - 1, x), key_at(map, rows, columns, y + 1, x)},
         {key_at(map, rows, columns, y, x - 1), key_at(map, rows, columns, y, x + 1)}},
        best.key == TILES_NO_KEY ? TILES_NO_KEY : worst,
        y,
        x,
    };
    peaks[group_id(0)] = peak;
}
