/* Many uint8 queries with no mask, as one product of a matrix of windows and a matrix of queries.
 *
 * A team takes TEAM_QUERIES queries and sixteen windows at a time. A tap is a word, and so is a
 * pixel in local memory, so a lane's part of the windows' matrix is four plain loads. The queries'
 * matrix stays in registers if it is small. A work-group goes from tile to tile, and through each
 * in bands of rows. It makes each window's own sums once, for all its queries.
 *
 * Defines: SHAPE, whose patch is that of a band; BAND and COLUMNS, the band's windows;
 * PATCH_COLUMNS and PATCH_WORDS; CHANNELS; STEPS, of eight taps each; QUERY_TEAMS, the teams that
 * have different queries, while the others take other windows; and MODE. */

#define BLOCKS 4 /* of eight queries */
#define TEAM_QUERIES (8 * BLOCKS)
#define GROUP_QUERIES (QUERY_TEAMS * TEAM_QUERIES)
#define SHARERS (GROUP / TEAM_SIZE / QUERY_TEAMS)
#define HELD (STEPS <= (CENTRED ? 13 : 14)) /* each step takes ten registers */
#define UNROLLED_STEPS (HELD ? STEPS : 4)
#define HAS_SUMS (DIFFERENCE || NORMED || CENTRED)
#define MEANS (CENTRED ? CHANNELS : 0)

/* What a work-group shares about a band. */
typedef struct __attribute__((aligned(16))) band {
    u32 patch[PATCH_WORDS];
    byte_window windows[CENTRED || NORMED ? BAND * COLUMNS : 1];
    u32 squares[CENTRED || NORMED ? 1 : BAND * COLUMNS];
    u32 channels[MEANS ? BAND * COLUMNS : 1][MEANS + !MEANS];
    u32 columns[1 + MEANS][BAND * PATCH_COLUMNS]; /* a window high: squares, then channels */
} band;

DEVICE void sum_columns(LOCAL band *held, const tiles_shape *shape)
{
    for (u32 at = local_id(0); at < BAND * PATCH_COLUMNS; at += GROUP) {
        LOCAL const u32 *top = held->patch + at / PATCH_COLUMNS * shape->patch_pitch +
                               TILES_REMAINDER(at, PATCH_COLUMNS);
        u32 sums[1 + MEANS] = {0};
        UNROLL_BY(16)
        for (u32 y = 0; y < shape->height; y++) {
            u32 pixel = top[y * shape->patch_pitch] & (FORM == TILES_BYTE_RUNS ? 255 : ~0u);
            sums[0] = bytes_dot(pixel, pixel, sums[0]);
            UNROLL
            for (int channel = 0; channel < MEANS; channel++)
                sums[1 + channel] = bytes_dot(pixel, 1u << 8 * channel, sums[1 + channel]);
        }
        UNROLL
        for (int sum = 0; sum < 1 + MEANS; sum++)
            held->columns[sum][at] = sums[sum];
    }
}

DEVICE void sum_windows(LOCAL band *held, const tiles_shape *shape)
{
    for (u32 at = local_id(0); at < BAND * COLUMNS; at += GROUP) {
        u32 left = at / COLUMNS * PATCH_COLUMNS + TILES_REMAINDER(at, COLUMNS);
        u32 sums[1 + MEANS] = {0};
        UNROLL_BY(16)
        for (u32 x = 0; x < shape->width; x++) {
            UNROLL
            for (int sum = 0; sum < 1 + MEANS; sum++)
                sums[sum] += held->columns[sum][left + x];
        }
        u64 squared_sums = 0;
        UNROLL
        for (int channel = 0; channel < MEANS; channel++) {
            held->channels[at][channel] = sums[1 + channel];
            squared_sums += (u64)sums[1 + channel] * sums[1 + channel];
        }
        if (CENTRED || NORMED)
            held->windows[at] = byte_window_of(shape->height * shape->width, sums[0], squared_sums);
        else
            held->squares[at] = sums[0];
    }
}

/* How far from a window's first pixel a lane's tap is. Past the last, the queries have zeroes. */
DEVICE u32 tap_offset(const tiles_shape *shape, u32 step, u32 part)
{
    u32 tap = min(8 * step + 4 * part + team_lane() % 4, shape->height * shape->row_taps - 1);
    return tap / shape->row_taps * shape->patch_pitch +
           TILES_REMAINDER(tap, shape->row_taps) * TAP_PIXELS;
}

/* One step's share of a lane's operands. The host lays taps out as [block][step][lane][2]. */
typedef struct operands {
    u32 taps[BLOCKS][2];
    u32 offsets[2];
} operands;

DEVICE void load_operands(operands *own, GLOBAL const uint2 *matrix, const tiles_shape *shape,
                          u32 step)
{
    UNROLL
    for (int block = 0; block < BLOCKS; block++) {
        uint2 taps = matrix[(block * STEPS + step) * TEAM_SIZE + team_lane()];
        own->taps[block][0] = taps.x;
        own->taps[block][1] = taps.y;
    }
    own->offsets[0] = tap_offset(shape, step, 0);
    own->offsets[1] = tap_offset(shape, step, 1);
}

/* One of the two windows that a lane has at a time. Beyond the map it repeats an earlier one. */
typedef struct lane_window {
    u32 y;
    u32 x;
    u32 repeats; /* Mesa misplaces the elements of an array of padded structs */
} lane_window;

DEVICE lane_window window_at(u32 number, u32 rows, u32 columns)
{
    u32 inside = min(number, rows * COLUMNS - 1);
    u32 x = TILES_REMAINDER(inside, COLUMNS);
    lane_window window = {inside / COLUMNS, min(x, columns - 1), inside < number || x >= columns};
    return window;
}

/* What the work-group knows of each of its queries. */
typedef struct query_facts {
    byte_query sums;
    u32 channels[4];
} query_facts;

DEVICE score_type score_from(LOCAL const band *held, lane_window window,
                             LOCAL const query_facts *query, u32 product, bool settles)
{
    u32 at = window.y * COLUMNS + window.x;
    byte_window sums = {0, 0, 1};
    if (CENTRED || NORMED)
        sums = held->windows[at];
    else if (HAS_SUMS)
        sums.squares = held->squares[at];
    u64 crossed_sums = 0;
    UNROLL
    for (int channel = 0; channel < MEANS; channel++)
        crossed_sums += (u64)held->channels[at][channel] * query->channels[channel];
    return settles ? byte_score(query->sums, sums, product, crossed_sums)
                   : rough_byte_score(query->sums, sums, product, crossed_sums);
}

/* A lane has two neighbouring queries of each block. */
DEVICE u32 query_of(u32 first, int own)
{
    return first + own / 2 * 8 + own % 2;
}

/* The scores of one of a lane's windows. Rough ones are rare, so one branch deals with them all. */
DEVICE void score_side(score_type scores[2 * BLOCKS], LOCAL const band *held, lane_window window,
                       LOCAL const query_facts *facts, u32 products[BLOCKS][4], int side)
{
    bool rough = false;
    UNROLL
    for (int own = 0; own < 2 * BLOCKS; own++) {
        scores[own] = score_from(held, window, facts + query_of(0, own),
                                 products[own / 2][2 * side + own % 2], false);
        rough |= is_rough(scores[own]);
    }
    if (!rough)
        return;
    UNROLL
    for (int own = 0; own < 2 * BLOCKS; own++)
        scores[own] = score_from(held, window, facts + query_of(0, own),
                                 products[own / 2][2 * side + own % 2], true);
}

/* Writes or lists one window's score. */
DEVICE void deliver_one(GLOBAL u8 *output, GLOBAL const tiles_entry *tables,
                        const tiles_launch *launch, u32 query, u32 tag, place at, score_type score)
{
    const tiles_search *search = &launch->search;
    if (MODE == TILES_WRITE_MAP) {
        ((GLOBAL score_type *)output)[offset_of(&launch->maps, at.image, at.y, at.x, query)] =
            score;
        return;
    }
    tiles_entry entry = {key_of(score), index_of(&launch->maps, at.image, at.y, at.x), tag};
    if (entry.key <= search->cutoff &&
        is_within(bound_for(tables, search, query, at.image), entry.key, entry.index))
        *extend_list(output, &search->lists, query, 1) = entry;
}

KERNEL GROUP_SIZE_AND_COUNT(GROUP, 2) void tiles_products(GLOBAL const u8 *RESTRICT pixels,
                                                          GLOBAL const u8 *RESTRICT constants,
                                                          GLOBAL u8 *RESTRICT output,
                                                          GLOBAL tiles_entry *RESTRICT tables,
                                                          tiles_launch launch, i64 matrices)
{
    MATRIX_TEAM(team, GROUP);
    SHARED band held;
    SHARED query_facts facts[GROUP_QUERIES];
    SHARED u32 tags[GROUP_QUERIES];
    SHARED u32 least[2][GROUP_QUERIES]; /* a tile's best key, and where it first occurs */
    const tiles_shape shape = {SHAPE};

    u32 query_groups = (launch.queries + GROUP_QUERIES - 1) / GROUP_QUERIES;
    u32 first_query = TILES_REMAINDER(group_id(0), query_groups) * GROUP_QUERIES;
    u32 queries = min((u32)GROUP_QUERIES, launch.queries - first_query);
    NO_UNROLL
    for (u32 query = local_id(0); query < GROUP_QUERIES; query += GROUP) {
        GLOBAL const tiles_query *record = record_at(constants, launch.records, launch.record_bytes,
                                                     first_query + min(query, queries - 1));
        facts[query].sums = byte_query_of(record);
        for (int channel = 0; channel < 4; channel++)
            facts[query].channels[channel] = record->sums[channel];
        tags[query] = record->tag;
    }

    u32 team_query = local_id(0) / TEAM_SIZE % QUERY_TEAMS * TEAM_QUERIES;
    u32 lane_query = team_query + team_lane() % 4 * 2;
    u32 lane_start = local_id(0) / TEAM_SIZE / QUERY_TEAMS * 16 + team_lane() / 4;
    GLOBAL const uint2 *matrix = (GLOBAL const uint2 *)(constants + matrices) +
                                 (u64)(first_query + team_query) / 8 * STEPS * TEAM_SIZE;
    operands kept[HELD ? STEPS : 1];
    UNROLL
    for (int step = 0; step < (HELD ? STEPS : 0); step++)
        load_operands(&kept[step], matrix, &shape, step);

    u32 tiles = launch.maps.size[0] * launch.down * launch.across;
    u32 unit = group_id(0) / query_groups;
    do {
        place tile = tile_of(&launch, &shape, unit);
        u32 tile_rows = min(shape.rows, launch.maps.size[1] - tile.y);
        u32 columns = min((u32)COLUMNS, launch.maps.size[2] - tile.x);
        score_type best[2 * BLOCKS];
        u32 where[2 * BLOCKS];
        UNROLL
        for (int own = 0; own < 2 * BLOCKS; own++) {
            best[own] = EXACT ? ~0u : (score_type)(HIGHEST_WINS ? -INFINITY : INFINITY);
            where[own] = 0;
        }

        u32 top = 0;
        do {
            u32 rows = min((u32)BAND, tile_rows - top);
            place corner = {tile.image, tile.y + top, tile.x};
            group_barrier();
            stage_pixels(held.patch, pixels, &launch.pixels, &shape, corner, 0, 1, shape.patch_rows,
                         0, 0);
            NO_UNROLL
            for (u32 query = local_id(0); query < GROUP_QUERIES; query += GROUP)
                least[0][query] = least[1][query] = ~0u;
            group_barrier();
            if (HAS_SUMS) {
                sum_columns(&held, &shape);
                group_barrier();
                sum_windows(&held, &shape);
                group_barrier();
            }

            u32 first = 0;
            NO_UNROLL_DO
            do {
                lane_window windows[2];
                u32 under[2]; /* where they start in the patch */
                UNROLL
                for (int side = 0; side < 2; side++) {
                    windows[side] = window_at(first + lane_start + 8 * side, rows, columns);
                    under[side] = windows[side].y * shape.patch_pitch + windows[side].x;
                }
                u32 products[BLOCKS][4] = {{0}};
                UNROLL_BY(UNROLLED_STEPS)
                for (int step = 0; step < STEPS; step++) {
                    operands *own = &kept[HELD ? step : 0];
                    if (!HELD)
                        load_operands(own, matrix, &shape, step);
                    u32 pixel[4];
                    UNROLL
                    for (int part = 0; part < 4; part++)
                        pixel[part] = held.patch[under[part % 2] + own->offsets[part / 2]];
                    UNROLL
                    for (int block = 0; block < BLOCKS; block++)
                        team_product(team, products[block], pixel, own->taps[block]);
                }

                UNROLL
                for (int side = 0; side < 2; side++) {
                    place at = {tile.image, corner.y + windows[side].y, tile.x + windows[side].x};
                    u32 index = index_of(&launch.maps, at.image, at.y, at.x);
                    score_type scores[2 * BLOCKS];
                    score_side(scores, &held, windows[side], facts + lane_query, products, side);
                    UNROLL
                    for (int own = 0; own < 2 * BLOCKS; own++) {
                        u32 query = query_of(lane_query, own);
                        score_type score = scores[own];
                        if (MODE == TILES_FIND_BESTS) {
                            bool wins = HIGHEST_WINS ? score > best[own] : score < best[own];
                            where[own] = wins ? index : where[own];
                            best[own] = wins ? score : best[own];
                        } else if (query < queries && !windows[side].repeats) {
                            deliver_one(output, tables, &launch, first_query + query, tags[query],
                                        at, score);
                        }
                    }
                }
            } while ((first += 16 * SHARERS) < rows * COLUMNS);
        } while ((top += BAND) < tile_rows);

#if MODE == TILES_FIND_BESTS
        UNROLL
        for (int own = 0; own < 2 * BLOCKS; own++)
            atomic_min_u32(&least[0][query_of(lane_query, own)], key_of(best[own]));
        group_barrier();
        UNROLL
        for (int own = 0; own < 2 * BLOCKS; own++)
            if (least[0][query_of(lane_query, own)] == (u32)key_of(best[own]))
                atomic_min_u32(&least[1][query_of(lane_query, own)], where[own]);
        group_barrier();
        NO_UNROLL
        for (u32 query = local_id(0); query < queries; query += GROUP) {
            tiles_entry entry = {least[0][query], least[1][query], tags[query]};
            tables[(first_query + query) * launch.search.query_units + unit] = entry;
        }
#endif
    } while ((unit += group_count(0) / query_groups) < tiles);
}
