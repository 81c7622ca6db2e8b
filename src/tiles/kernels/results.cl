/* Which windows a work-item has, and what becomes of their scores.
 *
 * A search writes no map. The strips are grouped into units, and the best k windows lie in the k
 * units whose best windows are best. So a first launch notes each unit's best window, tiles_select
 * chooses k units, and a second launch scores those again and lists each window that is no worse
 * than the last unit's best.
 *
 * Defines: GROUP, STRIP, and in a specialised kernel SHAPE. */

#ifdef SHAPE
#define SHAPE_OF(launch) \
    {                    \
        SHAPE            \
    }
#define UNROLL_IF_SHAPED UNROLL
#else
#define SHAPE_OF(launch) (launch).shape
#define UNROLL_IF_SHAPED
#endif

typedef struct place {
    u32 image;
    u32 y;
    u32 x;
} place;

typedef struct assignment {
    u32 query;
    u32 group;  /* among the query's */
    place tile; /* the first window of the work-group's first tile */
    place own;  /* the strip's first window, from there */
    u32 unit;   /* among the group's */
    u32 count;  /* of the strip's windows that are in the map */
    u32 index;  /* of the first in the map */
} assignment;

DEVICE place tile_of(const tiles_launch *launch, const tiles_shape *shape, u32 group)
{
    place tile = {group * shape->images, 0, 0};
    if (!shape->whole) {
        tile.image = group / launch->across / launch->down;
        tile.y = TILES_REMAINDER(group / launch->across, launch->down) * shape->rows;
        tile.x = TILES_REMAINDER(group, launch->across) * shape->strips * STRIP;
    }
    return tile;
}

DEVICE u32 index_of(const tiles_array *maps, u32 image, u32 y, u32 x)
{
    return (image * maps->size[1] + y) * maps->size[2] + x;
}

/* Neighbouring work-groups take the same tiles for different queries, and find them in the cache.
 * Neighbouring work-items take neighbouring rows. */
DEVICE assignment assign(const tiles_launch *launch, const tiles_shape *shape,
                         GLOBAL const tiles_entry *tables)
{
    const tiles_search *search = &launch->search;
    const u32 *size = launch->maps.size;
    u32 item = local_id(0);
    assignment work;
    work.query = TILES_REMAINDER(group_id(0), launch->queries);
    work.group = group_id(0) / launch->queries;
    work.unit = item * search->by_unit >> 16;
    bool wanted = item < shape->images * shape->rows * shape->strips;
    if (launch->mode == TILES_LIST_CHOSEN) {
        GLOBAL const u32 *chosen = (GLOBAL const u32 *)(tables + search->chosen);
        u32 unit = chosen[work.query * search->rankings * search->keep + work.group];
        work.group = unit == TILES_NO_UNIT ? 0 : unit / search->group_units;
        wanted = wanted && work.group * search->group_units + work.unit == unit;
    }
    work.tile = tile_of(launch, shape, work.group);
    work.own.image = item / shape->rows / shape->strips;
    work.own.y = TILES_REMAINDER(item, shape->rows);
    work.own.x = TILES_REMAINDER(item / shape->rows, shape->strips) * STRIP;

    place at = {work.tile.image + work.own.image, work.tile.y + work.own.y,
                work.tile.x + work.own.x};
    wanted = wanted && at.image < size[0] && at.y < size[1] && at.x < size[2];
    work.count = wanted ? min((u32)STRIP, size[2] - at.x) : 0;
    work.index = index_of(&launch->maps, at.image, at.y, at.x);
    return work;
}

DEVICE score_type best_of(const score_type *scores, u32 count)
{
    score_type best = scores[0];
    UNROLL
    for (u32 window = 1; window < STRIP; window++)
        best = better_of(best, window < count ? scores[window] : scores[0]);
    return best;
}

/* A bit for each of the strip's windows that is within the bound. */
DEVICE u32 windows_within(tiles_entry bound, const assignment *work, const score_type *scores)
{
    u32 within = 0;
    UNROLL
    for (u32 window = 0; window < STRIP; window++)
        if (window < work->count && is_within(bound, key_of(scores[window]), work->index + window))
            within |= 1u << window;
    return within;
}

/* Lists the windows that are within their bound; or in a first launch, just counts them. */
DEVICE void list_windows(GLOBAL u8 *output, GLOBAL const tiles_entry *tables,
                         const tiles_launch *launch, const assignment *work,
                         const score_type *scores, u64 best, u32 tag)
{
    const tiles_search *search = &launch->search;
    bool counting = launch->mode == TILES_FIND_BESTS;
    tiles_entry bound =
        counting ? loosest_bound(search)
                 : bound_for(tables, search, work->query, work->tile.image + work->own.image);
    if (!is_within(bound, best, work->index))
        return;
    u32 within = windows_within(bound, work, scores);
    if (counting) {
        atomic_add_u32(list_counts(output, &search->lists, work->query) + 1, count_ones(within));
        return;
    }
    GLOBAL tiles_entry *next = extend_list(output, &search->lists, work->query, count_ones(within));
    UNROLL
    for (u32 window = 0; window < STRIP; window++) {
        tiles_entry entry = {key_of(scores[window]), work->index + window, tag};
        if (within >> window & 1)
            *next++ = entry;
    }
}

/* The entry of the strip's first window whose score is `best`. */
DEVICE tiles_entry entry_of(const assignment *work, const score_type *scores, score_type best,
                            u32 tag)
{
    u32 first = 0;
    UNROLL
    for (int window = STRIP - 1; window >= 0; window--)
        first = scores[window] == best ? window : first;
    tiles_entry entry = {work->count > 0 ? key_of(best) : TILES_NO_KEY, work->index + first, tag};
    return entry;
}

/* Scores wait in local memory, a tile's row at an odd pitch, so as to leave in the map's order. */
DEVICE void write_map(GLOBAL score_type *map, LOCAL const score_type *staged,
                      const tiles_launch *launch, const tiles_shape *shape, const assignment *work)
{
    const tiles_array *maps = &launch->maps;
    u32 columns = shape->strips * STRIP;
    u32 pitch = columns | 1;
    u32 images = min(shape->images, maps->size[0] - work->tile.image);
    map += offset_of(maps, work->tile.image, work->tile.y, work->tile.x, work->query);
    if (shape->whole && maps->dense && columns == maps->size[2] && shape->rows == maps->size[1]) {
        UNROLL_IF_SHAPED
        for (u32 first = 0; first < shape->images * shape->rows * columns; first += GROUP) {
            u32 at = first + local_id(0);
            if (at < images * shape->rows * columns)
                map[at] = staged[at + at / columns * (pitch - columns)];
        }
        return;
    }
    NO_UNROLL
    for (u32 at = local_id(0); at < shape->rows * columns; at += GROUP) {
        u32 y = at / columns;
        u32 x = TILES_REMAINDER(at, columns);
        if (work->tile.y + y >= maps->size[1] || work->tile.x + x >= maps->size[2])
            continue;
        GLOBAL score_type *to = map + y * maps->strides[1] + x * maps->strides[2];
        NO_UNROLL
        for (u32 image = 0; image < images; image++, to += maps->strides[0])
            *to = staged[(image * shape->rows + y) * pitch + x];
    }
}

/* A strip is ranked by the words of its best key, and then by its place. */
#define RANK_WORDS (sizeof(key_type) / 4 + 1)

/* Whether the work-item's strip is the best of its unit, whose words in `least` start as ones. The
 * barriers are there in every mode, since PoCL miscompiles them under a condition. */
DEVICE bool leads_unit(LOCAL u32 *least, const assignment *work, u64 key, bool competes)
{
    u32 order = work->count > 0 ? work->index : 1u << 31 | local_id(0);
    u32 beaten = 0;
    UNROLL
    for (u32 word = 0; word < RANK_WORDS; word++) {
        u32 own = word == RANK_WORDS - 1 ? order : (u32)(word + 3 == RANK_WORDS ? key >> 32 : key);
        if (competes)
            atomic_min_u32(&least[word], own | beaten);
        group_barrier();
        beaten |= (competes ? least[word] : own) == own ? 0 : ~0u;
    }
    return competes & !beaten;
}

/* For the whole work-group. `room` holds the tiles' scores, or RANK_WORDS for each work-item. */
DEVICE void deliver(GLOBAL u8 *output, GLOBAL tiles_entry *tables, LOCAL score_type *room,
                    const tiles_launch *launch, const tiles_shape *shape, const assignment *work,
                    const score_type *scores, u32 tag)
{
    const tiles_search *search = &launch->search;
    score_type best = launch->mode == TILES_WRITE_MAP ? 0 : best_of(scores, work->count);
    u64 key = work->count > 0 ? key_of(best) : TILES_NO_KEY;
    if (launch->mode != TILES_WRITE_MAP) {
        if (work->count > 0 && (launch->mode != TILES_FIND_BESTS || search->counts))
            list_windows(output, tables, launch, work, scores, key, tag);
        UNROLL
        for (u32 word = 0; word < RANK_WORDS; word++)
            ((LOCAL u32 *)room)[word * GROUP + local_id(0)] = ~0u;
    } else if (work->count > 0) {
        u32 row = work->own.image * shape->rows + work->own.y;
        UNROLL
        for (u32 window = 0; window < STRIP; window++)
            room[row * (shape->strips * STRIP | 1) + work->own.x + window] = scores[window];
    }
    group_barrier();
    if (launch->mode == TILES_WRITE_MAP)
        write_map((GLOBAL score_type *)output, room, launch, shape, work);
    if (leads_unit((LOCAL u32 *)room + work->unit * RANK_WORDS, work, key,
                   launch->mode == TILES_FIND_BESTS && work->unit < search->group_units))
        tables[work->query * search->query_units + work->group * search->group_units + work->unit] =
            entry_of(work, scores, best, tag);
}
