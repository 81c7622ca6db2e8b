/* Scores of uint8 windows from exact sums: the window's product with the query, its squares, and
 * each channel's pixels. Every kernel that has those sums so gives the same bits.
 *
 * With n pixels in a channel, n times a centred product is n * product less, over the channels, the
 * window's sum times the query's. An energy is the same with the window on both sides. */

DEVICE i64 centre_product(u32 area, u32 product, u64 crossed_sums)
{
    return CENTRED ? (i64)((u64)area * product - crossed_sums) : product;
}

/* One over the root of an energy, or 0 for none. */
DEVICE float scale_for(i64 energy)
{
    return energy > 0 ? 1 / sqrt((float)energy) : 0;
}

/* A window's sums, in the forms that every query wants them. */
typedef struct byte_window {
    i64 energy;
    u32 squares;
    float scale;
} byte_window;

DEVICE byte_window byte_window_of(u32 area, u32 squares, u64 squared_sums)
{
    i64 energy = centre_product(area, squares, squared_sums);
    byte_window window = {energy, squares, NORMED ? scale_for(energy) : 1};
    return window;
}

/* The query's side of those. */
typedef struct byte_query {
    i64 energy;
    u32 squares;
    float scale;
    u32 area;
    u32 clamps;
} byte_query;

DEVICE byte_query byte_query_of(GLOBAL const tiles_query *record)
{
    byte_query query = {record->energy, record->squares, record->scale, record->area,
                        record->clamps};
    return query;
}

/* Under ncc and ccorr-normed, a score near 1 or -1 is rough until it has been settled. */
DEVICE score_type rough_byte_score(byte_query query, byte_window window, u32 product,
                                   u64 crossed_sums)
{
#if DIFFERENCE
    u32 ssd = window.squares - 2 * product + query.squares;
    if (!NORMED)
        return (score_type)ssd;
    float score = (float)ssd * window.scale * query.scale;
    bool no_norm = window.squares == 0 || query.squares == 0;
    return (score_type)((no_norm && ssd > 0) || (query.clamps && score > 1) ? 1 : score);
#else
    float centred =
        CENTRED ? (float)centre_product(query.area, product, crossed_sums) : (float)product;
    return centred * window.scale * query.scale;
#endif
}

DEVICE bool is_rough(score_type score)
{
    return CORRELATION ? fabs((float)score) > NEARLY_ONE : false;
}

DEVICE score_type byte_score(byte_query query, byte_window window, u32 product, u64 crossed_sums)
{
    score_type score = rough_byte_score(query, window, product, crossed_sums);
    if (!is_rough(score))
        return score;
    i64 centred = centre_product(query.area, product, crossed_sums);
    bool copy = centred == window.energy && centred == query.energy;
    return (score_type)(copy ? 1 : fmax(-1.0f, fmin(1.0f, (float)score)));
}
