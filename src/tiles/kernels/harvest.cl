/* A search's launches for scores that the FFT has made, and that lie in the maps already. */

KERNEL GROUP_SIZE(GROUP) void tiles_harvest(GLOBAL const score_type *RESTRICT maps,
                                            GLOBAL const u8 *RESTRICT constants,
                                            GLOBAL u8 *RESTRICT output,
                                            GLOBAL tiles_entry *RESTRICT tables,
                                            tiles_launch launch)
{
    SHARED u64 room[2 * GROUP];
    const tiles_shape shape = launch.shape;
    assignment work = assign(&launch, &shape, tables);
    score_type scores[STRIP];
    UNROLL
    for (u32 window = 0; window < STRIP; window++)
        scores[window] = window < work.count ? maps[work.index + window] : 0;
    deliver(output, tables, (LOCAL score_type *)room, &launch, &shape, &work, scores,
            record_at(constants, launch.records, 0, 0)->tag);
}
