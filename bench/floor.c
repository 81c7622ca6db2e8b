/* This file is compiled for the host's own vectors, and may fuse a multiply and an add. */
#include "floor.h"

#include <string.h>

#if defined(__AVX512F__)
#define VECTOR_BYTES 64
#elif defined(__AVX__)
#define VECTOR_BYTES 32
#else
#define VECTOR_BYTES 16
#endif

typedef float vector __attribute__((vector_size(VECTOR_BYTES)));
typedef uint64_t words __attribute__((vector_size(VECTOR_BYTES)));

enum {
    CHAINS = 12, /* which keep every pipe busy */
    ROUND_OPERATIONS = CHAINS * VECTOR_BYTES / 4,
    STREAMS = 4, /* a core reads several places at once faster than one */
};

static void compute(void *state)
{
    static volatile float seed = 0.5F;
    vector factor = seed + (vector){0};
    vector sums[CHAINS];
    for (int chain = 0; chain < CHAINS; chain++)
        sums[chain] = seed + (vector){0};
    for (int64_t round = (int64_t)(*(double *)state / ROUND_OPERATIONS); round > 0; round--) {
#pragma GCC unroll 12
        for (int chain = 0; chain < CHAINS; chain++)
            sums[chain] = sums[chain] * factor + factor;
    }
    for (int chain = 1; chain < CHAINS; chain++)
        sums[0] += sums[chain];
    volatile vector total = sums[0];
    (void)total;
}

contender floor_of_arithmetic(double *operations)
{
    return (contender){"the floor of its arithmetic", compute, .state = operations};
}

typedef struct traffic {
    int64_t stream_length; /* in vectors */
    int64_t written_bytes;
    words memory[]; /* what is read, and then what is written */
} traffic;

static void move(void *state)
{
    traffic *own = state;
    words any = {0};
    for (int64_t i = 0; i < own->stream_length; i++)
        for (int stream = 0; stream < STREAMS; stream++)
            any |= own->memory[stream * own->stream_length + i];
    volatile words kept = any;
    memset(own->memory + STREAMS * own->stream_length, (int)kept[0], (size_t)own->written_bytes);
}

contender floor_of_memory(int64_t read_bytes, int64_t written_bytes)
{
    traffic *made = race_alloc((int64_t)sizeof *made + read_bytes + written_bytes, 1);
    made->stream_length = read_bytes / STREAMS / VECTOR_BYTES;
    made->written_bytes = written_bytes;
    return (contender){"the floor of its memory", move, .state = made};
}
