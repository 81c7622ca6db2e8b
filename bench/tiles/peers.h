/* The tile search's peers. Each makes the first query's maps of images `first` to `end` - 1. */
#ifndef BENCH_TILES_PEERS_H
#define BENCH_TILES_PEERS_H

#include "workload.h"

FERRY_BEGIN_DECLS

/* The headline workload under sad, planar, with its sizes known to the compiler. */
void baseline_maps(const workload *work, int64_t first, int64_t end, const ferry_array *map);

/* cv::matchTemplate under ssd or ncc, interleaved, into a float32 map. */
void opencv_maps(const workload *work, int64_t first, int64_t end, const ferry_array *map);
void opencv_set_threads(int threads);

/* The best y and x of each query in its own image, under ncc. */
void opencv_pairs(const workload *work, int64_t (*places)[2]);

/* Fills the workload with crops of photographs. The queries come from a part of one that the
 * images do not, so none has a perfect match. False, with a notice, if the photographs are absent.
 */
bool fill_with_photos(const workload *work);

void race_batches(const race_settings *settings, ferry_type type);
void race_cliffs(const race_settings *settings);

FERRY_END_DECLS

#endif
