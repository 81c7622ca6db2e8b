/* The engine for devices that run kernels: the host's side of append.cl and channels.cl. */
#include "tuner/engine.h"

#include "base/checked.h"
#include "base/memory.h"
#include "device/buffer.h"
#include "device/program.h"
#include "fft/gpu/fft.h"

#define GROUP 256

/* A million samples take a tenth of a millisecond on the fastest bus, which hides a piece's
 * launches, and their spectra stay in a large card's cache. */
#define CARD_PIECE_SAMPLES (1 << 20)
#define PROCESSOR_PIECE_SAMPLES (1 << 17)

extern const ferry_source fy_source_tuner_append;
extern const ferry_source fy_source_tuner_records;
extern const ferry_source fy_source_tuner_channels;

typedef struct fitted_program {
    ferry_program *program;
    int64_t group;
} fitted_program;

/* What goes with a bank. */
typedef struct tuning {
    const fy_tuner_bank *bank;
    ferry_buffer *paths;
    ferry_buffer *tables;
    ferry_buffer *owners;
    ferry_buffer *rings;
    ferry_buffer *rows; /* scratch */
} tuning;

typedef struct gpu_engine {
    fy_tuner_engine base;
    fy_tuner_setup setup;
    fitted_program appenders[FY_SAMPLE_FORMATS]; /* each once its format has been seen */
    fitted_program channels;
    fy_fft_gpu *forward;
    fy_fft_gpu *inverses[FY_TUNER_MAX_BATCHES]; /* each once its size has been seen */

    /* The first has the last piece, decoded, after what was held before it. The next piece goes
     * into the second, and they change places. */
    ferry_buffer *windows[2];
    int64_t first_held; /* in the first */
    ferry_buffer *spectra;
    ferry_buffer *clipped;
    tuning now;
} gpu_engine;

/* Launches an item for each of `count`. */
#define LAUNCH(fitted, queue, name, count, ...)                                                  \
    FY_LAUNCH((fitted).program, queue, name, fy_ceil_div(count, (fitted).group), (fitted).group, \
              __VA_ARGS__)

/* ---- Programs ---- */

static ferry_status appender_for(gpu_engine *engine, ferry_type type, fitted_program *appender)
{
    fitted_program *kept = &engine->appenders[fy_sample_format_index(type)];
    if (!kept->program) {
        const ferry_source sources[] = {fy_source_job_samples, fy_source_tuner_append};
        kept->group = GROUP;
        FY_TRY(fy_program_fit(engine->setup.device, sources, FY_COUNT(sources), &kept->group,
                              &kept->program, "%s", fy_samples_input_define(type)));
    }
    *appender = *kept;
    return FERRY_OK;
}

static ferry_status build_channels(gpu_engine *engine)
{
    const fy_tuner_setup *setup = &engine->setup;
    const ferry_source sources[] = {fy_source_job_samples, fy_source_tuner_records,
                                    fy_source_tuner_channels};
    engine->channels.group = GROUP;
    return fy_program_fit(setup->device, sources, FY_COUNT(sources), &engine->channels.group,
                          &engine->channels.program, "%s %s SEGMENT_TAPS=%d",
                          fy_samples_input_define(setup->grid.real ? FERRY_FLOAT32 : FERRY_CF32),
                          fy_samples_output_define(setup->encoding.type), FY_TUNER_SEGMENT_TAPS);
}

static fy_fft_gpu **inverse_for(gpu_engine *engine, int64_t points)
{
    return &engine->inverses[__builtin_ctzll((uint64_t)points / FY_TUNER_LEAST_POINTS)];
}

/* ---- A piece ---- */

/* Puts `samples` after the `held` ones. */
static ferry_status append(gpu_engine *engine, ferry_queue *queue, int64_t held,
                           const ferry_array *samples)
{
    int64_t sample_bytes = ferry_type_bytes(samples->type);
    ferry_buffer *last = engine->windows[0];
    ferry_buffer *next = engine->windows[1];
    fitted_program appender;
    FY_TRY(appender_for(engine, samples->type, &appender));
    FY_TRY(LAUNCH(appender, queue, "append", held + samples->shape[0], FERRY_BUFFER(last),
                  FERRY_VALUE(uint32_t, engine->first_held), FERRY_VALUE(uint32_t, held),
                  FERRY_BUFFER(samples->buffer),
                  FERRY_VALUE(int64_t, samples->offset / sample_bytes),
                  FERRY_VALUE(int64_t, samples->strides[0] / sample_bytes),
                  FERRY_VALUE(uint32_t, samples->shape[0]), FERRY_BUFFER(next)));
    engine->windows[0] = next;
    engine->windows[1] = last;
    engine->first_held = 0;
    return FERRY_OK;
}

static ferry_status invert_rows(gpu_engine *engine, ferry_queue *queue, int64_t blocks)
{
    const fy_tuner_bank *bank = engine->now.bank;
    fy_fft_gpu_view rows = {.buffer = engine->now.rows};
    for (const fy_tuner_batch *batch = bank->batches; batch < bank->batches + bank->batch_count;
         batch++) {
        rows.transform_stride = batch->points;
        FY_TRY(fy_fft_gpu_run(*inverse_for(engine, batch->points), queue, rows, rows,
                              batch->count * blocks));
        rows.offset += batch->count * blocks * batch->points;
    }
    return FERRY_OK;
}

static ferry_status extract(gpu_engine *engine, ferry_queue *queue, int64_t first_block,
                            int64_t blocks)
{
    const tuning *now = &engine->now;
    int64_t size = fy_tuner_transform_points(&engine->setup.grid);
    int64_t points = blocks * now->bank->points;
    FY_TRY(fy_fft_gpu_run(engine->forward, queue,
                          (fy_fft_gpu_view){engine->windows[0], 0, fy_tuner_hop(size)},
                          (fy_fft_gpu_view){engine->spectra, 0, size}, blocks));
    FY_TRY(LAUNCH(engine->channels, queue, "gather", points, FERRY_BUFFER(engine->spectra),
                  FERRY_VALUE(uint32_t, size), FERRY_VALUE(uint32_t, blocks),
                  FERRY_BUFFER(now->owners), FERRY_BUFFER(now->paths), FERRY_BUFFER(now->tables),
                  FERRY_VALUE(uint32_t, points), FERRY_BUFFER(now->rows)));
    FY_TRY(invert_rows(engine, queue, blocks));
    return LAUNCH(engine->channels, queue, "mix_down", points, FERRY_BUFFER(now->rows),
                  FERRY_VALUE(uint32_t, points), FERRY_VALUE(uint64_t, first_block),
                  FERRY_VALUE(uint32_t, blocks), FERRY_BUFFER(now->owners),
                  FERRY_BUFFER(now->paths), FERRY_BUFFER(now->rings));
}

static ferry_status resample(gpu_engine *engine, ferry_queue *queue, const fy_tuner_piece *piece,
                             const ferry_buffer *spans)
{
    const tuning *now = &engine->now;
    fy_encoding encoding = engine->setup.encoding;
    return LAUNCH(engine->channels, queue, "resample", piece->outputs, FERRY_BUFFER(now->rings),
                  FERRY_BUFFER(now->paths), FERRY_BUFFER(now->tables), FERRY_BUFFER(spans),
                  FERRY_VALUE(uint32_t, now->bank->count), FERRY_VALUE(uint32_t, piece->outputs),
                  FERRY_VALUE(float, encoding.scale), FERRY_BUFFER(piece->output.buffer),
                  FERRY_VALUE(int64_t, piece->output.offset / ferry_type_bytes(encoding.type)),
                  FERRY_BUFFER(engine->clipped));
}

static ferry_status run(fy_tuner_engine *base, fy_call *call, const fy_tuner_piece *piece)
{
    gpu_engine *engine = (gpu_engine *)base;
    const fy_tuner_grid *grid = &engine->setup.grid;
    int64_t channels = engine->now.bank->count;
    int64_t blocks = fy_tuner_blocks_in(grid, piece);
    ferry_buffer *spans = NULL;
    if (piece->outputs > 0)
        FY_TRY(
            fy_call_constant(call, piece->spans, channels * (int64_t)sizeof *piece->spans, &spans));
    FY_TRY(append(engine, call->queue, fy_tuner_held_at(grid, piece->position), &piece->samples));
    engine->first_held = blocks * grid->hop;
    if (blocks > 0 && channels > 0)
        FY_TRY(extract(engine, call->queue, piece->position / grid->hop, blocks));
    return spans ? resample(engine, call->queue, piece, spans) : FERRY_OK;
}

/* ---- Banks ---- */

static void tuning_free(tuning *ended)
{
    ferry_buffer_destroy(ended->paths);
    ferry_buffer_destroy(ended->tables);
    ferry_buffer_destroy(ended->owners);
    ferry_buffer_destroy(ended->rings);
    ferry_buffer_destroy(ended->rows);
}

static ferry_status upload(fy_call *call, const void *source, int64_t bytes, ferry_buffer **buffer)
{
    FY_TRY(ferry_buffer_create(call->device, bytes, buffer));
    return fy_call_write(call, *buffer, 0, source, bytes);
}

static ferry_status upload_owners(fy_call *call, tuning *next)
{
    const fy_tuner_bank *bank = next->bank;
    int64_t bytes = bank->points / FY_TUNER_LEAST_POINTS * (int64_t)sizeof(uint32_t);
    void *memory;
    FY_TRY(fy_call_pinned(call, bytes, &memory));
    uint32_t *owners = memory;
    for (uint32_t channel = 0; channel < bank->count; channel++) {
        const fy_tuner_path *path = &bank->paths[channel];
        for (int64_t point = 0; point < path->points; point += FY_TUNER_LEAST_POINTS)
            owners[(path->row + point) / FY_TUNER_LEAST_POINTS] = channel;
    }
    return upload(call, owners, bytes, &next->owners);
}

static ferry_status tuning_prepare(gpu_engine *engine, fy_call *call, tuning *next)
{
    ferry_device *device = engine->setup.device;
    const fy_tuner_bank *bank = next->bank;
    int64_t row_points = bank->piece_blocks * bank->points;
    if (row_points > INT32_MAX)
        return FY_FAIL(FERRY_ERROR_LIMIT, "there are too many wide channels for %s",
                       device->info.name);
    for (int64_t batch = 0; batch < bank->batch_count; batch++) {
        fy_fft_gpu **inverse = inverse_for(engine, bank->batches[batch].points);
        if (!*inverse)
            FY_TRY(fy_fft_gpu_create(device, bank->batches[batch].points, inverse));
    }
    FY_TRY(ferry_buffer_create(device, bank->ring_samples * FY_SAMPLE_BYTES, &next->rings));
    FY_TRY(ferry_buffer_create(device, row_points * FY_SAMPLE_BYTES, &next->rows));
    FY_TRY(upload(call, bank->paths, bank->count * (int64_t)sizeof *bank->paths, &next->paths));
    FY_TRY(upload(call, bank->tables, bank->table_floats * (int64_t)sizeof(float), &next->tables));
    return upload_owners(call, next);
}

/* Without `was`, every history is zeroes. */
static ferry_status carry(const gpu_engine *engine, ferry_queue *queue, const tuning *next,
                          const ferry_buffer *was, int64_t next_block)
{
    return FY_LAUNCH(engine->channels.program, queue, "carry", next->bank->count,
                     engine->channels.group, FERRY_BUFFER(was ? engine->now.rings : NULL),
                     FERRY_BUFFER(engine->now.paths), FERRY_BUFFER(was),
                     FERRY_VALUE(uint32_t, next_block), FERRY_BUFFER(next->paths),
                     FERRY_BUFFER(next->rings));
}

static ferry_status carry_rings(gpu_engine *engine, fy_call *call, const tuning *next,
                                int64_t next_block)
{
    const fy_tuner_bank *bank = next->bank;
    int64_t bytes = bank->count * (int64_t)sizeof(int32_t);
    void *table;
    FY_TRY(fy_call_pinned(call, bytes, &table));
    for (int64_t channel = 0; channel < bank->count; channel++)
        ((int32_t *)table)[channel] = (int32_t)bank->entries[channel].was;
    ferry_buffer *was;
    FY_TRY(fy_call_constant(call, table, bytes, &was));
    FY_TRY(carry(engine, call->queue, next, was, next_block));
    return fy_call_wait(call);
}

static ferry_status install(fy_tuner_engine *base, fy_call *call, const fy_tuner_bank *bank,
                            int64_t next_block)
{
    gpu_engine *engine = (gpu_engine *)base;
    tuning next = {.bank = bank};
    ferry_status status = tuning_prepare(engine, call, &next);
    if (status == FERRY_OK)
        status = carry_rings(engine, call, &next, next_block);
    if (status != FERRY_OK) {
        tuning_free(&next);
        return status;
    }
    tuning_free(&engine->now);
    engine->now = next;
    return FERRY_OK;
}

/* ---- The engine ---- */

static ferry_status forget(fy_tuner_engine *base, fy_call *call, int64_t position)
{
    gpu_engine *engine = (gpu_engine *)base;
    const fy_tuner_grid *grid = &engine->setup.grid;
    ferry_array zeroes = fy_array_packed(NULL, engine->setup.format, 1,
                                         &(int64_t){fy_tuner_held_at(grid, position)});
    FY_TRY(append(engine, call->queue, 0, &zeroes));
    return carry(engine, call->queue, &engine->now, NULL, position / grid->hop);
}

static ferry_status clipped(fy_tuner_engine *base, fy_call *call, int64_t *count)
{
    return fy_call_read(call, count, ((gpu_engine *)base)->clipped, 0, sizeof *count);
}

static void destroy(fy_tuner_engine *base)
{
    gpu_engine *engine = (gpu_engine *)base;
    tuning_free(&engine->now);
    for (int64_t i = 0; i < FY_COUNT(engine->appenders); i++)
        ferry_program_destroy(engine->appenders[i].program);
    for (int64_t i = 0; i < FY_COUNT(engine->inverses); i++)
        fy_fft_gpu_destroy(engine->inverses[i]);
    for (int64_t i = 0; i < FY_COUNT(engine->windows); i++)
        ferry_buffer_destroy(engine->windows[i]);
    ferry_program_destroy(engine->channels.program);
    fy_fft_gpu_destroy(engine->forward);
    ferry_buffer_destroy(engine->spectra);
    ferry_buffer_destroy(engine->clipped);
    fy_free(engine);
}

/* A piece's spectra must fit in a buffer. A ring may be twice as long as its bands. */
static fy_tuner_layout layout_for(const fy_tuner_setup *setup)
{
    const ferry_device_info *info = &setup->device->info;
    int64_t room = info->max_buffer_bytes / FY_SAMPLE_BYTES;
    int64_t samples = info->is_gpu ? CARD_PIECE_SAMPLES : PROCESSOR_PIECE_SAMPLES;
    int64_t blocks = fy_min(samples / setup->grid.hop, room / setup->grid.length - 1);
    return (fy_tuner_layout){
        .copies = 1,
        .piece_samples = fy_max(blocks, 1) * setup->grid.hop,
        .piece_points = fy_min(2 * samples, fy_ceil_div(room, 4)),
    };
}

static ferry_status start(gpu_engine *engine)
{
    ferry_device *device = engine->setup.device;
    const fy_tuner_grid *grid = &engine->setup.grid;
    int64_t samples = engine->base.layout.piece_samples;
    int64_t size = fy_tuner_transform_points(grid);
    int64_t decoded_bytes = fy_sample_parts(engine->setup.format) * (int64_t)sizeof(float);
    for (int64_t i = 0; i < FY_COUNT(engine->windows); i++)
        FY_TRY(ferry_buffer_create(device, (grid->length + samples) * decoded_bytes,
                                   &engine->windows[i]));
    FY_TRY(ferry_buffer_create(device, samples / grid->hop * size * FY_SAMPLE_BYTES,
                               &engine->spectra));
    FY_TRY(fy_buffer_create_from(device, &(uint64_t){0}, sizeof(uint64_t), &engine->clipped));
    FY_TRY(fy_fft_gpu_create(device, size, &engine->forward));
    return build_channels(engine);
}

ferry_status fy_tuner_gpu_create(const fy_tuner_setup *setup, fy_tuner_engine **engine)
{
    gpu_engine *made = fy_alloc(1, sizeof *made);
    if (!made)
        return FERRY_ERROR_MEMORY;
    *made = (gpu_engine){
        .base = {install, run, forget, clipped, destroy, layout_for(setup)},
        .setup = *setup,
    };
    *engine = &made->base;
    return start(made);
}
