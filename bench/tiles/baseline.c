/* The tuned C baseline: what a careful programmer gets from the compiler for one fixed shape, with
 * -O3 -march=native -ffast-math. For each channel and row of the query, one flat loop runs over
 * every position in the plane; the row's terms are summed before they join the running total, and
 * the positions where the window wraps round are dropped at the end. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "peers.h"

enum {
    SIDE = HEADLINE_SIDE,
    QUERY = HEADLINE_QUERY,
    CHANNELS = HEADLINE_CHANNELS,
    MAP = SIDE - QUERY + 1,
    POSITIONS = (MAP - 1) * SIDE + MAP,
};

#define DEFINE_SAD(name, pixel, row_sum, sum, magnitude)                                  \
    static void name(const pixel *restrict image, const pixel *restrict query, void *map) \
    {                                                                                     \
        sum totals[POSITIONS] = {0};                                                      \
        for (int channel = 0; channel < CHANNELS; channel++) {                            \
            for (int i = 0; i < QUERY; i++) {                                             \
                const pixel *row = image + (channel * SIDE + i) * SIDE;                   \
                const pixel *taps = query + (channel * QUERY + i) * QUERY;                \
                for (int at = 0; at < POSITIONS; at++) {                                  \
                    row_sum terms = 0;                                                    \
                    for (int j = 0; j < QUERY; j++)                                       \
                        terms += magnitude(row[at + j] - taps[j]);                        \
                    totals[at] += terms;                                                  \
                }                                                                         \
            }                                                                             \
        }                                                                                 \
        for (int y = 0; y < MAP; y++)                                                     \
            memcpy((sum *)map + y * MAP, totals + y * SIDE, MAP * sizeof(sum));           \
    }

DEFINE_SAD(sad_of_floats, float, float, float, fabsf)
DEFINE_SAD(sad_of_bytes, uint8_t, uint16_t, uint32_t, abs)

void baseline_maps(const workload *work, int64_t first, int64_t end, const ferry_array *map)
{
    for (int64_t index = first; index < end; index++) {
        const void *image = (char *)work->images.data + index * work->images.strides[0];
        void *scores = (char *)map->data + index * map->strides[0];
        if (work->images.type == FERRY_FLOAT32)
            sad_of_floats(image, work->queries.data, scores);
        else
            sad_of_bytes(image, work->queries.data, scores);
    }
}
