/* The host's engine. Threads share out a piece's blocks, and then its outputs. */
#include "tuner/engine.h"

#include <string.h>

#include "base/checked.h"
#include "base/memory.h"
#include "base/pool.h"
#include "fft/cpu/fft.h"
#include "tuner/cpu/loops.h"

#define THREAD_SAMPLES 98304 /* of a piece, for each thread: its bands stay in the cache */
#define PIECE_POINTS (1 << 21)
#define GROUP_POINTS 1024 /* of bands that are transformed at once */
#define TASK_OUTPUTS 1024

/* What goes with a bank. */
typedef struct tuning {
    const fy_tuner_bank *bank;
    fy_fft *inverses[FY_TUNER_MAX_BATCHES];
    float *ramps; /* a hop for each row */
    float *rings;
    float *scratch; /* for each thread: a spectrum, rows, outputs, and the transforms' own */
    int64_t row_floats;
    int64_t scratch_floats;
} tuning;

typedef struct cpu_engine {
    fy_tuner_engine base;
    fy_tuner_setup setup;
    const struct fy_tuner_loops *loops;
    fy_fft *forward;
    float *twiddles; /* for real samples */
    int64_t parts;   /* floats in a sample */
    float *held;     /* the start of the first incomplete block */
    tuning now;
    atomic_llong clipped;
} cpu_engine;

typedef struct workspace {
    float *spectrum;
    float *rows;
    float *outputs;
    float *transform;
} workspace;

typedef struct work {
    cpu_engine *engine;
    const fy_tuner_piece *piece;
} work;

static int64_t spectrum_floats(const cpu_engine *engine)
{
    return 2 * (fy_tuner_transform_points(&engine->setup.grid) + FY_TUNER_MARGIN);
}

static workspace workspace_of(const cpu_engine *engine, int worker)
{
    workspace space = {.spectrum = engine->now.scratch + worker * engine->now.scratch_floats};
    space.rows = space.spectrum + spectrum_floats(engine);
    space.outputs = space.rows + engine->now.row_floats;
    space.transform = space.outputs + 2 * (int64_t)TASK_OUTPUTS;
    return space;
}

/* ---- The first stage ---- */

/* Decodes `count` samples from `first`, which counts from the piece's start and is negative for
 * those that are held. `target` may be the held samples themselves. */
static void read_samples(const cpu_engine *engine, const fy_tuner_piece *piece, int64_t first,
                         int64_t count, float *target)
{
    size_t bytes = (size_t)engine->parts * sizeof(float);
    int64_t old = fy_clamp(-first, 0, count);
    if (old > 0) {
        int64_t held = fy_tuner_held_at(&engine->setup.grid, piece->position);
        memmove(target, engine->held + engine->parts * (held + first), (size_t)old * bytes);
        target += engine->parts * old;
    }
    if (piece->samples.data)
        fy_samples_decode(engine->setup.device->isa, &piece->samples, first + old, count - old,
                          target);
    else
        memset(target, 0, (size_t)(count - old) * bytes);
}

static bool holds_plain_floats(const ferry_array *samples)
{
    return (samples->type == FERRY_CF32 || samples->type == FERRY_FLOAT32) && samples->data &&
           samples->strides[0] == ferry_type_bytes(samples->type);
}

static void transform_block(const cpu_engine *engine, const fy_tuner_piece *piece, int64_t index,
                            workspace space)
{
    const fy_tuner_grid *grid = &engine->setup.grid;
    int64_t points = fy_tuner_transform_points(grid);
    int64_t first = index * grid->hop - fy_tuner_held_at(grid, piece->position);
    fy_fft_view spectrum = {space.spectrum, points, 1};
    fy_fft_view samples = spectrum;
    if (first >= 0 && holds_plain_floats(&piece->samples))
        samples.data = (float *)piece->samples.data + engine->parts * first;
    else
        read_samples(engine, piece, first, grid->length, samples.data);
    fy_fft_run(engine->forward, samples, spectrum, 1, space.transform);
    memcpy(space.spectrum + 2 * points, space.spectrum, FY_TUNER_MARGIN * FY_SAMPLE_BYTES);
}

/* The next block's new samples. They are fetched a little at a time while this block's bands are
 * made, since the transform would otherwise wait for memory. With more than one thread, the next
 * block is another's. */
typedef struct lookahead {
    const char *next;
    const char *end;
    int64_t step; /* in bytes, for each channel */
} lookahead;

static lookahead look_past(const cpu_engine *engine, const fy_tuner_piece *piece, int64_t index)
{
    const ferry_array *samples = &piece->samples;
    int64_t hop = engine->setup.grid.hop;
    int64_t first = (index + 1) * hop - piece->position % hop;
    int64_t stride = samples->strides[0];
    if (!samples->data || stride != ferry_type_bytes(samples->type) ||
        engine->setup.device->threads > 1)
        return (lookahead){0};
    const char *next = (const char *)samples->data + first * stride;
    return (lookahead){next, next + fy_min(hop, samples->shape[0] - first) * stride,
                       fy_ceil_div(hop * stride, engine->now.bank->count)};
}

static void fetch_ahead(lookahead *ahead)
{
    int64_t bytes = fy_min(ahead->step, ahead->end - ahead->next);
    if (bytes == 0)
        return;
    for (int64_t byte = 0; byte < bytes; byte += FY_ALIGNMENT)
        __builtin_prefetch(ahead->next + byte, 0, 2);
    ahead->next += bytes;
}

static void extract_batch(const cpu_engine *engine, int64_t batch_index, int64_t block,
                          workspace space, lookahead *ahead)
{
    const tuning *now = &engine->now;
    const fy_tuner_bank *bank = now->bank;
    fy_tuner_batch batch = bank->batches[batch_index];
    fy_tuner_spectrum spectrum = {space.spectrum,
                                  (uint32_t)fy_tuner_transform_points(&engine->setup.grid) - 1,
                                  engine->twiddles};
    fy_fft_view rows = {space.rows, batch.points, 1};
    int64_t group = fy_ceil_div(GROUP_POINTS, batch.points);

    for (int64_t done = 0; done < batch.count; done += group) {
        const int64_t *channels = bank->order + batch.first + done;
        int64_t count = fy_min(group, batch.count - done);
        for (int64_t i = 0; i < count; i++)
            engine->loops->gather(&spectrum, &bank->paths[channels[i]], bank->tables,
                                  rows.data + 2 * i * batch.points);
        fy_fft_run(now->inverses[batch_index], rows, rows, count, space.transform);
        for (int64_t i = 0; i < count; i++) {
            const fy_tuner_path *path = &bank->paths[channels[i]];
            fetch_ahead(ahead);
            engine->loops->mix(path, block, rows.data + 2 * i * batch.points,
                               now->ramps + 2 * fy_tuner_hop(path->row), now->rings);
        }
    }
}

static ferry_status extract_block(void *context, int64_t index, int worker)
{
    const work *job = context;
    const cpu_engine *engine = job->engine;
    workspace space = workspace_of(engine, worker);
    int64_t block = job->piece->position / engine->setup.grid.hop + index;
    transform_block(engine, job->piece, index, space);
    lookahead ahead = look_past(engine, job->piece, index);
    for (int64_t batch = 0; batch < engine->now.bank->batch_count; batch++)
        extract_batch(engine, batch, block, space, &ahead);
    return FERRY_OK;
}

/* A call too short to complete a block only adds to what is held. */
static void hold_samples(cpu_engine *engine, const fy_tuner_piece *piece)
{
    const fy_tuner_grid *grid = &engine->setup.grid;
    int64_t count = piece->samples.shape[0];
    int64_t held = fy_tuner_held_at(grid, piece->position + count);
    int64_t kept = fy_tuner_blocks_in(grid, piece) == 0 ? held - count : 0;
    read_samples(engine, piece, count - held + kept, held - kept,
                 engine->held + engine->parts * kept);
}

/* ---- The second stage ---- */

static ferry_status resample_outputs(void *context, int64_t index, int worker)
{
    const work *job = context;
    cpu_engine *engine = job->engine;
    const fy_tuner_piece *piece = job->piece;
    const fy_tuner_bank *bank = engine->now.bank;
    float *outputs = workspace_of(engine, worker).outputs;
    int64_t next = index * TASK_OUTPUTS;
    int64_t end = fy_min(next + TASK_OUTPUTS, piece->outputs);
    int64_t channel = fy_tuner_span_of(piece->spans, (uint32_t)bank->count, (uint32_t)next);
    int64_t clipped = 0;

    for (; next < end; channel++) {
        const fy_tuner_path *path = &bank->paths[channel];
        fy_tuner_span span = piece->spans[channel];
        int64_t span_end = channel + 1 < bank->count ? piece->spans[channel + 1].start : end;
        int64_t count = fy_min(span_end, end) - next;
        span = fy_tuner_span_skip(span, path, (uint32_t)next - span.start);
        engine->loops->resample(path, span, bank->tables, engine->now.rings, count, outputs);
        clipped +=
            fy_samples_encode(engine->setup.device->isa, engine->setup.encoding, outputs, count,
                              (char *)piece->output.data + span.target * piece->output.strides[0]);
        next += count;
    }
    if (clipped > 0)
        engine->clipped += clipped;
    return FERRY_OK;
}

static ferry_status run(fy_tuner_engine *base, fy_call *call, const fy_tuner_piece *piece)
{
    (void)call;
    cpu_engine *engine = (cpu_engine *)base;
    work job = {engine, piece};
    int threads = engine->setup.device->threads;
    int64_t blocks = engine->now.bank->count ? fy_tuner_blocks_in(&engine->setup.grid, piece) : 0;
    FY_TRY(fy_parallel_for(threads, blocks, extract_block, &job, NULL));
    hold_samples(engine, piece);
    return fy_parallel_for(threads, fy_ceil_div(piece->outputs, TASK_OUTPUTS), resample_outputs,
                           &job, NULL);
}

/* ---- Banks ---- */

static void tuning_free(tuning *ended)
{
    for (int64_t batch = 0; batch < FY_TUNER_MAX_BATCHES; batch++)
        fy_fft_destroy(ended->inverses[batch]);
    fy_free(ended->ramps);
    fy_free(ended->rings);
    fy_free(ended->scratch);
}

static ferry_status tuning_prepare(const cpu_engine *engine, tuning *next)
{
    const fy_tuner_bank *bank = next->bank;
    int64_t transform_floats = fy_fft_scratch_floats(engine->forward);
    next->row_floats = 2 * (int64_t)GROUP_POINTS;
    for (int64_t batch = 0; batch < bank->batch_count; batch++) {
        int64_t points = bank->batches[batch].points;
        FY_TRY(fy_fft_create(points, FY_FFT_INVERSE, engine->setup.device->isa,
                             &next->inverses[batch]));
        transform_floats = fy_max(transform_floats, fy_fft_scratch_floats(next->inverses[batch]));
        next->row_floats = fy_max(next->row_floats, 2 * points);
    }
    next->scratch_floats = spectrum_floats(engine) + next->row_floats + 2 * (int64_t)TASK_OUTPUTS +
                           fy_round_up(transform_floats, FY_ALIGNMENT / sizeof(float));
    next->scratch = fy_alloc(engine->setup.device->threads * next->scratch_floats, sizeof(float));
    next->ramps = fy_alloc(fy_tuner_hop(bank->points), FY_SAMPLE_BYTES);
    next->rings = fy_alloc_zeroed(bank->ring_samples, FY_SAMPLE_BYTES);
    return next->scratch && next->ramps && next->rings ? FERRY_OK : FERRY_ERROR_MEMORY;
}

static void fill_ramp(const fy_tuner_path *path, float *ramps)
{
    float *ramp = ramps + 2 * fy_tuner_hop(path->row);
    for (int64_t i = 0; i < fy_tuner_hop(path->points); i++)
        fy_tuner_phasor(path->first_turn + (uint64_t)i * path->sample_turn, &ramp[2 * i],
                        &ramp[2 * i + 1]);
}

/* The rings may differ in size. */
static void carry_ring(const tuning *last, const tuning *next, int64_t channel, int64_t next_block)
{
    const fy_tuner_path *to = &next->bank->paths[channel];
    const fy_tuner_path *from = &last->bank->paths[next->bank->entries[channel].was];
    const float *source = last->rings + 2 * from->ring;
    float *target = next->rings + 2 * to->ring;
    int64_t end = next_block * fy_tuner_hop(to->points);
    for (int64_t i = end - fy_tuner_history(to->points, to->taps); i < end; i++)
        memcpy(target + 2 * (i & to->ring_mask), source + 2 * (i & from->ring_mask),
               FY_SAMPLE_BYTES);
    memcpy(target + 2 * ((int64_t)to->ring_mask + 1), target, (size_t)(to->taps * FY_SAMPLE_BYTES));
}

static ferry_status install(fy_tuner_engine *base, fy_call *call, const fy_tuner_bank *bank,
                            int64_t next_block)
{
    (void)call;
    cpu_engine *engine = (cpu_engine *)base;
    tuning next = {.bank = bank};
    ferry_status status = tuning_prepare(engine, &next);
    if (status != FERRY_OK) {
        tuning_free(&next);
        return status;
    }
    for (int64_t channel = 0; channel < bank->count; channel++) {
        fill_ramp(&bank->paths[channel], next.ramps);
        if (bank->entries[channel].was >= 0)
            carry_ring(&engine->now, &next, channel, next_block);
    }
    tuning_free(&engine->now);
    engine->now = next;
    return FERRY_OK;
}

/* ---- The engine ---- */

static ferry_status forget(fy_tuner_engine *base, fy_call *call, int64_t position)
{
    (void)call;
    (void)position;
    cpu_engine *engine = (cpu_engine *)base;
    memset(engine->held, 0, (size_t)(engine->parts * engine->setup.grid.length) * sizeof(float));
    memset(engine->now.rings, 0, (size_t)(engine->now.bank->ring_samples * FY_SAMPLE_BYTES));
    return FERRY_OK;
}

static ferry_status clipped(fy_tuner_engine *base, fy_call *call, int64_t *count)
{
    (void)call;
    *count = ((cpu_engine *)base)->clipped;
    return FERRY_OK;
}

static void destroy(fy_tuner_engine *base)
{
    cpu_engine *engine = (cpu_engine *)base;
    tuning_free(&engine->now);
    fy_fft_destroy(engine->forward);
    fy_free(engine->twiddles);
    fy_free(engine->held);
    fy_free(engine);
}

/* As in fy_tuner_spectrum; NULL without memory. */
static float *real_twiddles(int64_t length)
{
    float *twiddles = fy_alloc(length + FY_TUNER_MARGIN, FY_SAMPLE_BYTES);
    uint64_t bin_turn = UINT64_MAX / (uint64_t)length + 1;
    for (int64_t bin = 0; twiddles && bin < length + FY_TUNER_MARGIN; bin++)
        fy_tuner_real_twiddle((uint64_t)bin * bin_turn, &twiddles[2 * bin], &twiddles[2 * bin + 1]);
    return twiddles;
}

ferry_status fy_tuner_cpu_create(const fy_tuner_setup *setup, fy_tuner_engine **engine)
{
    cpu_engine *made = fy_alloc(1, sizeof *made);
    if (!made)
        return FERRY_ERROR_MEMORY;
    const fy_tuner_grid *grid = &setup->grid;
    *made = (cpu_engine){
        .base = {install, run, forget, clipped, destroy,
                 .layout = {2, THREAD_SAMPLES * (int64_t)setup->device->threads, PIECE_POINTS}},
        .setup = *setup,
        .loops = FY_ISA_PICK(fy_tuner_loops, setup->device->isa),
        .parts = fy_sample_parts(setup->format),
    };
    *engine = &made->base;

    made->held = fy_alloc_zeroed(made->parts * grid->length, sizeof(float));
    if (grid->real)
        made->twiddles = real_twiddles(grid->length);
    if (!made->held || (grid->real && !made->twiddles))
        return FERRY_ERROR_MEMORY;
    return fy_fft_create(fy_tuner_transform_points(grid), FY_FFT_FORWARD, setup->device->isa,
                         &made->forward);
}
