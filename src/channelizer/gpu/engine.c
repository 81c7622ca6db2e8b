/* The engine for devices that run kernels: the host's side of frames.cl. */
#include "channelizer/engine.h"
#include "base/checked.h"
#include "base/memory.h"
#include "device/buffer.h"
#include "device/device.h"
#include "device/program.h"
#include "fft/gpu/fft.h"

#define RUN 16      /* frames to a sliding window: with their sums, 70 registers */
#define TAP_GROUP 4 /* loads in flight at once */
#define SQUARE 32   /* the side of a transposed tile: a warp's width */
#define STRIP 8     /* channels of power to a group: one 32-byte sector of each row */

#define FUSED_POINTS (1 << 26)  /* to a launch, which keeps it short and its indices small */
#define STAGED_POINTS (1 << 21) /* between launches, to stay in a large card's cache */

extern const ferry_source fy_source_channelizer_samples;
extern const ferry_source fy_source_channelizer_frames;

/* As in samples.cl. */
typedef struct stream {
    int64_t offset;
    int64_t stride;
    int32_t count;
    uint32_t ring_start;
    uint32_t ring_mask;
    uint32_t unused;
} stream;

/* As in frames.cl. */
typedef struct batch {
    uint32_t frames;
    uint32_t decimation;
    uint32_t branch_taps;
    int32_t start;
    uint32_t turn;
    uint32_t outputs;
    int64_t offset;
    int64_t output_stride;
    int64_t frame_stride;
} batch;

typedef struct gpu_engine {
    fy_channelizer_engine base;
    ferry_device *device;
    fy_shape shape;
    fy_fft_tile tile;
    int64_t strip;
    int64_t step;
    int64_t batch_frames;
    ferry_program *programs[4];   /* for each type of sample, once it has been seen */
    ferry_program *first_program; /* one of those, for kernels that read no samples */
    ferry_buffer *roots;          /* if the FFT is fused... */
    fy_fft_gpu *fft;              /* ...and if it is not */
    ferry_buffer *rows;           /* scratch */
    ferry_buffer *partial;
} gpu_engine;

/* What the launches for one batch of a piece share. */
typedef struct launch {
    gpu_engine *engine;
    ferry_program *program;
    ferry_queue *queue;
    const fy_piece *piece;
    const ferry_buffer *ring;
    stream samples;
    batch frames;
    bool follows; /* another batch of the same piece */
} launch;

static ferry_status program_for(gpu_engine *engine, ferry_type type, ferry_program **program)
{
    ferry_program **kept = &engine->programs[type - FERRY_CF32];
    if (!*kept) {
        /* Without a fused FFT, the kernels take only complex arithmetic from its source. */
        fy_fft_tile tile = engine->fft ? fy_fft_tile_plan(engine->device, 1) : engine->tile;
        const ferry_source sources[] = {fy_source_fft_tile, fy_source_job_samples,
                                        fy_source_channelizer_samples,
                                        fy_source_channelizer_frames};
        FY_TRY(fy_program_build(engine->device, sources, FY_COUNT(sources), kept,
                                "%s %s%s CHANNELS=%d STEP=%d RUN=%d TAP_GROUP=%d SEGMENT_TAPS=%d "
                                "SQUARE=%d STRIP=%d",
                                tile.defines, fy_samples_input_define(type),
                                engine->fft ? "" : " FUSED", (int)engine->shape.channels,
                                (int)engine->step, RUN, TAP_GROUP, FY_SEGMENT_TAPS, SQUARE,
                                (int)engine->strip));
    }
    *program = *kept;
    return FERRY_OK;
}

static stream stream_of(const ferry_array *samples, const fy_history *history, int64_t position)
{
    int64_t sample_bytes = ferry_type_bytes(samples->type);
    return (stream){
        .offset = samples->offset / sample_bytes,
        .stride = samples->strides[0] / sample_bytes,
        .count = (int32_t)samples->shape[0],
        .ring_start = (uint32_t)(position & (history->size - 1)),
        .ring_mask = (uint32_t)(history->size - 1),
    };
}

static batch batch_of(fy_shape shape, const fy_piece *piece, int64_t first, int64_t frames)
{
    const ferry_array *output = &piece->output;
    int64_t frame = piece->position / shape.decimation + first;
    return (batch){
        .frames = (uint32_t)frames,
        .decimation = (uint32_t)shape.decimation,
        .branch_taps = (uint32_t)piece->settings.filter->branch_taps,
        .start = (int32_t)(fy_frame_start(shape, piece->settings.filter, frame) - piece->position),
        .turn = (uint32_t)fy_frame_turn(shape, frame),
        .outputs = (uint32_t)output->shape[0],
        .offset = (output->offset + first * output->strides[1]) / FY_SAMPLE_BYTES,
        .output_stride = output->strides[0] / FY_SAMPLE_BYTES,
        .frame_stride = output->strides[1] / FY_SAMPLE_BYTES,
    };
}

static ferry_argument samples_argument(const launch *with)
{
    return (ferry_argument){.value = &with->samples, .bytes = sizeof with->samples};
}

static ferry_argument frames_argument(const launch *with)
{
    return (ferry_argument){.value = &with->frames, .bytes = sizeof with->frames};
}

static ferry_status reserve_partial(const launch *with, int64_t rows)
{
    gpu_engine *engine = with->engine;
    int64_t bytes = rows * engine->shape.channels * (int64_t)sizeof(float);
    return fy_buffer_reserve_after(with->queue, engine->device, bytes, &engine->partial);
}

static ferry_status total_power(const launch *with, int64_t rows)
{
    const gpu_engine *engine = with->engine;
    return FY_LAUNCH(with->program, with->queue, "total_power",
                     fy_ceil_div(engine->shape.channels, engine->strip), engine->tile.items,
                     FERRY_BUFFER(engine->partial), FERRY_VALUE(uint32_t, rows),
                     FERRY_VALUE(uint32_t, with->follows), FERRY_BUFFER(with->piece->power),
                     FERRY_VALUE(int64_t, with->piece->power_offset / (int64_t)sizeof(float)));
}

static ferry_status run_fused(const launch *with)
{
    const gpu_engine *engine = with->engine;
    const fy_piece *piece = with->piece;
    int64_t groups = fy_ceil_div(with->frames.frames, engine->tile.lanes);
    if (piece->power)
        FY_TRY(reserve_partial(with, groups));
    FY_TRY(FY_LAUNCH(
        with->program, with->queue, "channelize", groups, engine->tile.items,
        FERRY_BUFFER(piece->samples.buffer), FERRY_BUFFER(with->ring), samples_argument(with),
        FERRY_BUFFER(piece->settings.filter->bank), frames_argument(with),
        FERRY_BUFFER(engine->roots), FERRY_BUFFER(piece->settings.selection->table),
        FERRY_BUFFER(piece->output.buffer), FERRY_BUFFER(piece->power ? engine->partial : NULL)));
    return piece->power ? total_power(with, groups) : FERRY_OK;
}

static ferry_status filter_rows(const launch *with)
{
    gpu_engine *engine = with->engine;
    int64_t channels = engine->shape.channels;
    int64_t frames = with->frames.frames;
    FY_TRY(fy_buffer_reserve_after(with->queue, engine->device, frames * channels * FY_SAMPLE_BYTES,
                                   &engine->rows));
    int64_t runs = fy_round_up(frames, RUN * fy_max(engine->step, 1)) / RUN;
    return FY_LAUNCH(with->program, with->queue, "filter",
                     fy_ceil_div(runs * channels, engine->tile.items), engine->tile.items,
                     FERRY_BUFFER(with->piece->samples.buffer), FERRY_BUFFER(with->ring),
                     samples_argument(with), FERRY_BUFFER(with->piece->settings.filter->bank),
                     frames_argument(with), FERRY_BUFFER(engine->rows));
}

static ferry_status measure_rows(const launch *with)
{
    const gpu_engine *engine = with->engine;
    int64_t rows = fy_ceil_div(with->frames.frames, RUN);
    FY_TRY(reserve_partial(with, rows));
    FY_TRY(FY_LAUNCH(with->program, with->queue, "measure_power",
                     fy_ceil_div(rows * engine->shape.channels, engine->tile.items),
                     engine->tile.items, FERRY_BUFFER(engine->rows),
                     FERRY_VALUE(uint32_t, with->frames.frames), FERRY_BUFFER(engine->partial)));
    return total_power(with, rows);
}

static ferry_status run_staged(const launch *with)
{
    const gpu_engine *engine = with->engine;
    const fy_piece *piece = with->piece;
    const batch *frames = &with->frames;
    const ferry_buffer *select = piece->settings.selection->table;
    FY_TRY(filter_rows(with));

    fy_fft_gpu_view rows = {engine->rows, 0, engine->shape.channels};
    fy_fft_gpu_view output = {piece->output.buffer, frames->offset, frames->frame_stride};
    bool direct = !select && !piece->power && frames->output_stride == 1;
    FY_TRY(fy_fft_gpu_run(engine->fft, with->queue, rows, direct ? output : rows, frames->frames));
    if (direct)
        return FERRY_OK;

    int64_t squares = fy_ceil_div(frames->outputs, SQUARE) * fy_ceil_div(frames->frames, SQUARE);
    FY_TRY(FY_LAUNCH(with->program, with->queue, "select_channels", squares, engine->tile.items,
                     FERRY_BUFFER(engine->rows), frames_argument(with), FERRY_BUFFER(select),
                     FERRY_BUFFER(piece->output.buffer)));
    return piece->power ? measure_rows(with) : FERRY_OK;
}

static ferry_status run(fy_channelizer_engine *base, ferry_queue *queue, const fy_history *history,
                        const fy_piece *piece)
{
    gpu_engine *engine = (gpu_engine *)base;
    launch with = {
        .engine = engine,
        .queue = queue,
        .piece = piece,
        .ring = history->ring,
        .samples = stream_of(&piece->samples, history, piece->position),
    };
    FY_TRY(program_for(engine, piece->samples.type, &with.program));

    int64_t frames = piece->output.shape[1];
    for (int64_t first = 0; first < frames; first += engine->batch_frames) {
        int64_t count = fy_min(engine->batch_frames, frames - first);
        with.follows = first > 0;
        with.frames = batch_of(engine->shape, piece, first, count);
        FY_TRY(engine->fft ? run_staged(&with) : run_fused(&with));
    }
    return FERRY_OK;
}

static ferry_status remember(fy_channelizer_engine *base, ferry_queue *queue, fy_history *history,
                             const ferry_array *samples, int64_t position)
{
    gpu_engine *engine = (gpu_engine *)base;
    launch with = {.samples = stream_of(samples, history, position)};
    FY_TRY(program_for(engine, samples->type, &with.program));
    return FY_LAUNCH(with.program, queue, "remember",
                     fy_ceil_div(samples->shape[0], engine->tile.items), engine->tile.items,
                     FERRY_BUFFER(samples->buffer), FERRY_BUFFER(history->ring),
                     samples_argument(&with));
}

static ferry_status refill(fy_channelizer_engine *base, ferry_queue *queue, fy_history *history,
                           fy_history older, int64_t position)
{
    gpu_engine *engine = (gpu_engine *)base;
    return FY_LAUNCH(engine->first_program, queue, "refill",
                     fy_ceil_div(history->size, engine->tile.items), engine->tile.items,
                     FERRY_BUFFER(history->ring), FERRY_VALUE(uint32_t, history->size),
                     FERRY_BUFFER(older.ring), FERRY_VALUE(uint32_t, older.size),
                     FERRY_VALUE(uint32_t, position & (history->size - 1)));
}

static void destroy(fy_channelizer_engine *base)
{
    gpu_engine *engine = (gpu_engine *)base;
    for (int64_t i = 0; i < FY_COUNT(engine->programs); i++)
        ferry_program_destroy(engine->programs[i]);
    fy_fft_gpu_destroy(engine->fft);
    ferry_buffer_destroy(engine->roots);
    ferry_buffer_destroy(engine->rows);
    ferry_buffer_destroy(engine->partial);
    fy_free(engine);
}

/* Fusing pays while a tile holds whole runs: with fewer frames, each group would load its samples
 * and taps many times over, which costs more than a trip through the cache. */
static ferry_status plan_kernels(gpu_engine *engine)
{
    fy_shape shape = engine->shape;
    int64_t room = engine->device->info.max_buffer_bytes / FY_SAMPLE_BYTES;
    engine->tile = fy_fft_tile_plan(engine->device, shape.channels);
    engine->strip = fy_min(STRIP, engine->tile.items);
    engine->step = fy_frame_step(shape, 8);

    int64_t unit = RUN * fy_max(engine->step, 1);
    bool fused = engine->tile.lanes >= unit;
    if (fused && engine->tile.lanes % unit != 0)
        engine->step = 0;
    int64_t frames = fy_min(room, fused ? FUSED_POINTS : STAGED_POINTS) / shape.channels;
    engine->batch_frames = frames > unit ? frames / unit * unit : fy_max(frames, 1);

    /* A slot of a million points is a tenth of a millisecond on the fastest bus. */
    int64_t slot_points = engine->device->info.is_gpu ? 1 << 20 : 1 << 17;
    engine->base.slot_frames = fy_round_up(fy_ceil_div(slot_points, shape.channels), unit);

    if (fused)
        return fy_fft_tile_roots(engine->device, shape.channels, &engine->roots);
    return fy_fft_gpu_create(engine->device, shape.channels, &engine->fft);
}

ferry_status fy_channelizer_gpu_create(ferry_device *device, fy_shape shape, ferry_type format,
                                       fy_channelizer_engine **engine)
{
    gpu_engine *made = fy_alloc(1, sizeof *made);
    if (!made)
        return FERRY_ERROR_MEMORY;
    *made = (gpu_engine){
        .base = {.run = run, .remember = remember, .refill = refill, .destroy = destroy},
        .device = device,
        .shape = shape,
    };
    *engine = &made->base;
    made->base.layout = (fy_bank_layout){shape.channels, .width = shape.channels, .copies = 1,
                                         .row_multiple = TAP_GROUP};
    FY_TRY(plan_kernels(made));
    return program_for(made, format, &made->first_program);
}
