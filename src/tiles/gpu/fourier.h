/* The FFT method on a GPU: choosing it, and the host's side of transform.cl and finish.cl. */
#ifndef FY_TILES_GPU_FOURIER_H
#define FY_TILES_GPU_FOURIER_H

#include "tiles/gpu/batch.h"
#include "tiles/gpu/workspace.h"

/* The query's terms, over every window of the images. */
double fy_tiles_gpu_count_terms(const fy_image_list *images, const fy_query *query);

/* Whether the job should use the FFT for a query whose terms would each cost `term_cost`, and if so
 * how. Equal windows must score alike, so the choice holds for all the images. */
bool fy_tiles_gpu_fourier_choose(const ferry_device_info *info, const fy_tiles_job *job,
                                 const fy_query *query, double term_cost,
                                 tiles_fourier_layout *chosen);

/* In float32 instructions, and apart from its launches. */
double fy_tiles_gpu_fourier_cost(const fy_image_list *images, const fy_query *query,
                                 const tiles_fourier_layout *layout);

/* The query's constants: a record with no taps, and then numbers that finish.cl describes. */
int64_t fy_tiles_gpu_fourier_bytes(const fy_query *query, const tiles_fourier_layout *layout);
void fy_tiles_gpu_fourier_write(const fy_gpu_batch *batch, void *record);

/* Fills `map` with the scores of the first windows of `images`. Both are on the device. */
ferry_status fy_tiles_gpu_fourier_score(fy_workspace *space, const fy_gpu_batch *batch,
                                        const ferry_array *images, const ferry_array *map);

#endif
