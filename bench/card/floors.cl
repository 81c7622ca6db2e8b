/* The least that each workload can cost, and the tile search as one would first write it. */

enum {
    CHAINS = 16 /* independent sums, to hide an instruction's latency */
};

/* STEPS steps of one formula for each item, all in registers. */
#define CHURN(name, type, step)                              \
    KERNEL void name(GLOBAL type *out, type tap, i32 rounds) \
    {                                                        \
        type sums[CHAINS];                                   \
        UNROLL                                               \
        for (int i = 0; i < CHAINS; i++)                     \
            sums[i] = local_id(0) + i;                       \
        for (i32 round = 0; round < rounds; round++) {       \
            UNROLL                                           \
            for (int i = 0; i < STEPS; i++) {                \
                type pixel = sums[(i + 8) % CHAINS];         \
                type sum = sums[i % CHAINS];                 \
                sums[i % CHAINS] = (step);                   \
            }                                                \
        }                                                    \
        UNROLL                                               \
        for (int i = 1; i < CHAINS; i++)                     \
            sums[0] += sums[i];                              \
        out[global_id(0)] = sums[0];                         \
    }

CHURN(churn_sad, float, sum + fabs(pixel - tap))
CHURN(churn_products, float, fma(pixel, tap, sum))
CHURN(churn_bytes, u32, bytes_sad(pixel, tap, sum))

/* Eight products of matrices in each round, for each team. */
KERNEL GROUP_SIZE(GROUP) void churn_matrices(GLOBAL u32 *out, u32 tap, i32 rounds)
{
    MATRIX_TEAM(team, GROUP);
    const u32 a[4] = {local_id(0), tap, ~tap, 3 * tap};
    u32 d[8][4] = {{0}};
    for (i32 round = 0; round < rounds; round++) {
        UNROLL
        for (int i = 0; i < 8; i++) {
            const u32 b[2] = {tap + i, tap - i};
            team_product(team, d[i], a, b);
        }
    }
    u32 sum = 0;
    UNROLL
    for (int i = 0; i < 32; i++)
        sum += d[i / 4][i % 4];
    out[global_id(0)] = sum;
}

/* Reads 8 bytes and writes 16, as the channelizer does for two samples. */
KERNEL void widen(GLOBAL const uint2 *RESTRICT in, GLOBAL uint4 *RESTRICT out)
{
    uint2 pair = in[global_id(0)];
    out[global_id(0)] = make_uint4(pair.x, pair.x, pair.y, pair.y);
}

/* A group stages one planar image and the query, and each item scores its share of the windows. */
#define PLAIN_SAD(name, pixel, score, distance)                                               \
    KERNEL GROUP_SIZE(GROUP) void name(GLOBAL const pixel *images, GLOBAL const pixel *query, \
                                       GLOBAL score *maps)                                    \
    {                                                                                         \
        SHARED pixel image[COLOURS][SIDE][SIDE];                                              \
        SHARED pixel taps[COLOURS][QUERY_SIDE][QUERY_SIDE];                                   \
        for (int i = local_id(0); i < COLOURS * SIDE * SIDE; i += GROUP)                      \
            ((LOCAL pixel *)image)[i] = images[(i64)group_id(0) * COLOURS * SIDE * SIDE + i]; \
        for (int i = local_id(0); i < COLOURS * QUERY_SIDE * QUERY_SIDE; i += GROUP)          \
            ((LOCAL pixel *)taps)[i] = query[i];                                              \
        group_barrier();                                                                      \
        for (int window = local_id(0); window < MAP_SIDE * MAP_SIDE; window += GROUP) {       \
            int y = window / MAP_SIDE;                                                        \
            int x = window % MAP_SIDE;                                                        \
            score sum = 0;                                                                    \
            for (int c = 0; c < COLOURS; c++)                                                 \
                for (int i = 0; i < QUERY_SIDE; i++)                                          \
                    for (int j = 0; j < QUERY_SIDE; j++)                                      \
                        sum += distance(image[c][y + i][x + j] - taps[c][i][j]);              \
            maps[(i64)group_id(0) * MAP_SIDE * MAP_SIDE + window] = sum;                      \
        }                                                                                     \
    }

PLAIN_SAD(plain_float32, float, float, fabs)
PLAIN_SAD(plain_uint8, u8, u32, abs)
