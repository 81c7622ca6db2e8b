/* A query as the filters that an FFT correlates with the images; see expansion.cl. */
#ifndef FY_TILES_EXPANSION_H
#define FY_TILES_EXPANSION_H

#include "job/dialect.h"
#include "tiles/query.h"

#include "tiles/kernels/expansion.cl"

/* A score from an FFT goes into a map if its error is within this part of it; under ncc, of 1. */
#define FY_FOURIER_TOLERANCE 1e-6

/* Whether an FFT can keep the guarantees. */
bool fy_tiles_fourier_applies(const fy_query *query);

tiles_expansion fy_tiles_expansion_for(const fy_query *query);

/* Whether transforms of 2^levels points are likely to give the exact scores that the query needs,
 * if it needs them. Where they do not, every window has to be computed again. */
bool fy_tiles_expansion_should_round(const fy_query *query, const tiles_expansion *expansion,
                                     int levels);

/* Smaller numbers make for smaller errors. This constant is taken from a channel of the images,
 * unless the metric is centred, when any will do. It is 0 except under ssd. */
double fy_tiles_expansion_pivot(const fy_query *query, int64_t channel);

/* Writes one of the expansion's filters, as [y][x]. */
void fy_tiles_expansion_write_filter(const fy_query *query, const tiles_expansion *expansion,
                                     int64_t index, double *filter);

#endif
