/* Reading the stream on the host: samples of any format, and the history before them, as the
 * floats that the filter takes. */
#ifndef FY_CHANNELIZER_CPU_STREAM_H
#define FY_CHANNELIZER_CPU_STREAM_H

#include "channelizer/cpu/filter.h"
#include "channelizer/engine.h"

typedef struct fy_reader {
    const fy_spec *spec;
    fy_isa isa;
    float *phasors; /* for a grid with an offset: the turns of one stretch of samples */
} fy_reader;

/* A thread's latest samples, from index `first` of the stream up to `end`. */
typedef struct fy_window {
    float *samples;
    int64_t capacity;
    int64_t first;
    int64_t end;
} fy_window;

/* The caller frees the phasors. */
ferry_status fy_channelizer_reader_init(fy_reader *reader, const fy_spec *spec, fy_isa isa);

/* Samples `first` to `end` in one stretch of memory: from the history, then the piece, and then
 * zeroes. It is the caller's own where it can be, and otherwise the window, which keeps what it has
 * decoded already. */
const float *fy_channelizer_reader_view(const fy_reader *reader, const fy_history *history,
                                        const fy_piece *piece, fy_window *window, int64_t first,
                                        int64_t end);

/* As the engine's. */
void fy_channelizer_reader_remember(const fy_reader *reader, fy_history *history,
                                    const fy_piece *piece);
void fy_channelizer_reader_refill(const fy_reader *reader, fy_history *history, fy_history older,
                                  int64_t position);

#endif
