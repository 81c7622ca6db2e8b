/* A query in the form that the direct method's vector code takes. */
#ifndef FY_TILES_CPU_PLAN_H
#define FY_TILES_CPU_PLAN_H

#include "base/isa.h"
#include "tiles/query.h"

typedef enum fy_arithmetic {
    FY_ARITHMETIC_BYTES, /* sad on uint8, eight terms to a lane */
    FY_ARITHMETIC_FLOAT,
    FY_ARITHMETIC_DOUBLE,   /* in half as many lanes */
    FY_ARITHMETIC_PRODUCTS, /* the other metrics on uint8, from exact integer products */
    FY_ARITHMETICS,
} fy_arithmetic;

/* A tap that has a weight of its own. */
typedef struct fy_soft_tap {
    int32_t place[3]; /* along y, x and channel */
    float value;
    float weight;
} fy_soft_tap;

/* For bytes_simd.c. */
typedef struct fy_byte_query {
    int64_t group_count;
    /* At each of the eight phases: the taps of weight 1 as [group][column]; with a mask, which
     * those are, likewise; and the bytes of the first group, of the last, and those that run on
     * past the last. */
    uint64_t *groups;
    uint64_t *masks;
    uint64_t ends[8][3];
    fy_soft_tap *soft_taps; /* such as those round the rim of an icon */
    int64_t soft_count;
} fy_byte_query;

/* A sum over a mask is a sum of differences between points of a summed-area table. */
typedef struct fy_corner_pair {
    int32_t added[2]; /* y and x */
    int32_t taken[2];
} fy_corner_pair;

/* For products_simd.c, which describes the layout. */
typedef struct fy_product_query {
    int depth; /* pixels in a word: 4 with a dot product instruction, and otherwise 2 */
    int bias;  /* taken from each tap, where that instruction needs them signed */
    int64_t steps;
    uint32_t *taps; /* a word for each step; in pairs, ones where the query has pixels */
    fy_corner_pair *corners;
    int64_t corner_count;
    double area;       /* under the mask */
    int64_t sum_count; /* one for each channel if the metric is centred, and otherwise one */
    uint32_t *moments; /* the query's sums, and then its sum of squares */
    /* A window's merit is its product, plus these times each of its moments, plus the last of
     * these; then times its scale, if the metric is normed. Times `unit`, that is at most its cost.
     */
    float *coefficients;
    double unit;
} fy_product_query;

/* One of a grid of equal blocks of the query, and its sum. */
typedef struct fy_screen_block {
    int32_t place[3];
    float sum;
} fy_screen_block;

typedef struct fy_screen_query {
    int64_t block_size[2];   /* 0 if the pass does not screen */
    fy_screen_block *blocks; /* those that the mask leaves whole */
    int64_t block_count;
    double weight; /* the least in any of them */
    bool in_bytes; /* the sums are small enough for byte_screen_simd.c */
} fy_screen_query;

typedef struct fy_cpu_query {
    const fy_query *query;
    fy_arithmetic arithmetic;
    int lanes;
    bool paired;   /* `query` is blank, and each lane has its own */
    float *floats; /* the values, the weights and the pixels */
    fy_byte_query bytes;
    fy_product_query products;
    fy_screen_query screen;
} fy_cpu_query;

/* The fastest arithmetic that keeps the guarantees. */
fy_arithmetic fy_tiles_arithmetic_for(const fy_query *query);

/* Fills in the plan's `query` in the form of its `arithmetic`. Destroy it even if this fails. */
ferry_status fy_tiles_cpu_query_prepare(fy_cpu_query *plan, fy_isa isa, bool screened);
void fy_tiles_cpu_query_destroy(fy_cpu_query *plan);

/* The part of that for FY_ARITHMETIC_PRODUCTS. */
bool fy_tiles_products_apply(const fy_query *query);
int64_t fy_tiles_count_corner_pairs(const fy_query *query);
ferry_status fy_tiles_product_query_prepare(fy_cpu_query *plan, fy_isa isa);

#endif
