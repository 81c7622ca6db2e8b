/* A query as the direct method's kernels read it: a record of its sums and its taps. */
#ifndef FY_TILES_GPU_RECORDS_H
#define FY_TILES_GPU_RECORDS_H

#include "tiles/gpu/layout.h"

/* An instruction in double costs this many in float32. Cards range from 2 to 64. */
#define FY_GPU_DOUBLE_COST 16

/* The arithmetic for a query, and with it the layout of its taps; see taps.cl. */
typedef struct fy_tap_form {
    int form; /* TILES_BYTE_PIXELS and so on */
    bool weighted;
    int64_t tap_pixels; /* neighbours in a row that one tap holds */
    int64_t number_bytes;
    int64_t planes;
    int64_t row_taps;
    int64_t staged_arrays;
    int64_t record_bytes;
} fy_tap_form;

/* The functions that do not write also take an outline. */
fy_tap_form fy_tiles_gpu_form_for(const fy_query *query, bool has_float64);

/* That of the queries' matrix in products.cl, which has one plane. */
fy_tap_form fy_tiles_gpu_matrix_form(const fy_query *query);

/* What a term costs, in float32 instructions. */
double fy_tiles_gpu_term_cost(const fy_query *query, const fy_tap_form *form);

/* Whether products.cl can take this many such queries, and if so what a term then costs. */
bool fy_tiles_gpu_suits_products(const fy_query *query, const fy_tap_form *form, int64_t count);
double fy_tiles_gpu_product_cost(const fy_query *query, int64_t count);

void fy_tiles_gpu_write_record(const fy_query *query, const fy_tap_form *form, int64_t tag,
                               void *record);

/* A matrix takes its taps eight at a step, and is padded to a multiple of this many queries. */
#define FY_GPU_MATRIX_QUERIES 128
#define FY_GPU_TEAM_QUERIES 32 /* that a team takes */
int64_t fy_tiles_gpu_matrix_steps(const fy_query *query);
int64_t fy_tiles_gpu_matrix_bytes(const fy_query *query, int64_t query_count);

/* Writes one query's column of a matrix that started as zeroes. */
void fy_tiles_gpu_write_column(const fy_query *query, int64_t column, uint32_t *matrix);

#endif
