/* The engine for devices that run kernels. It cuts a piece into batches for the fused way or the
 * general one, and keeps the history with history.cl. */
#include "base/checked.h"
#include "base/memory.h"
#include "channelizer/gpu/fused.h"
#include "channelizer/gpu/general.h"
#include "device/buffer.h"
#include "device/device.h"

#define CONVERT_ITEMS 256
#define ROOT_BITS 8 /* of the mixer's table, which leaves angles that two terms serve */

#define FUSED_POINTS (1 << 26)  /* to a launch, which keeps it short and its indices small */
#define STAGED_POINTS (1 << 21) /* between launches, to stay in a large card's cache */

extern const ferry_source fy_source_channelizer_history;

/* As in history.cl. */
typedef struct transfer {
    int64_t offset;
    int64_t stride;
    uint64_t phase;
    uint64_t step;
    uint32_t count;
    uint32_t start;
    uint32_t mask;
    uint32_t unused;
} transfer;

typedef struct converter {
    ferry_program *program;
    int64_t items;
} converter;

typedef struct gpu_engine {
    fy_channelizer_engine base;
    fy_channelizer_gpu gpu;
    fy_fused fused;
    fy_general general;
    converter converters[FY_SAMPLE_FORMATS]; /* for each type of sample, once it has been seen */
    ferry_buffer *roots;                     /* for a grid with an offset */
    ferry_buffer *converted;                 /* scratch */
} gpu_engine;

/* ---- Converting samples ---- */

static ferry_status converter_for(gpu_engine *engine, ferry_type type, const converter **chosen)
{
    converter *kept = &engine->converters[fy_sample_format_index(type)];
    *chosen = kept;
    if (kept->program)
        return FERRY_OK;
    const fy_channelizer_gpu *gpu = &engine->gpu;
    const ferry_source sources[] = {fy_source_fft_butterflies, fy_source_job_samples,
                                    fy_source_channelizer_history};
    kept->items = fy_min(CONVERT_ITEMS, gpu->most_items);
    return fy_program_fit(gpu->device, sources, FY_COUNT(sources), &kept->items, &kept->program,
                          "%s PARTS=%d MIXES=%d ROOT_BITS=%d", fy_samples_input_define(type),
                          (int)gpu->spec.parts, gpu->spec.mix_step != 0, ROOT_BITS);
}

/* Converts `count` of a piece's samples from `first` on. `where` has their start and mask. */
static ferry_status convert(gpu_engine *engine, ferry_queue *queue, const fy_piece *piece,
                            int64_t first, ferry_buffer *target, transfer where)
{
    const ferry_array *samples = &piece->samples;
    const converter *kernels;
    FY_TRY(converter_for(engine, samples->type, &kernels));
    where.stride = samples->strides[0] / ferry_type_bytes(samples->type);
    where.offset = samples->offset / ferry_type_bytes(samples->type) + first * where.stride;
    where.phase = fy_spec_mix_phase(&engine->gpu.spec, piece->position + first);
    where.step = engine->gpu.spec.mix_step;
    return FY_LAUNCH(kernels->program, queue, "convert", fy_ceil_div(where.count, kernels->items),
                     kernels->items, FERRY_BUFFER(piece->silent ? NULL : samples->buffer),
                     {.value = &where, .bytes = sizeof where}, FERRY_BUFFER(engine->roots),
                     FERRY_BUFFER(target));
}

/* The filters read samples that lie side by side and need only decoding. This is the type that they
 * get from a stream of `type` that lies so: its own, or floats that were converted for them. */
static ferry_type filtered_type(const fy_spec *spec, ferry_type type)
{
    return spec->mix_step != 0 || fy_sample_parts(type) != spec->parts ? FERRY_CF32 : type;
}

static bool needs_converting(const fy_spec *spec, const fy_piece *piece)
{
    const ferry_array *samples = &piece->samples;
    bool apart = samples->strides[0] != ferry_type_bytes(samples->type) && samples->shape[0] > 1;
    return !piece->silent &&
           (apart || spec->mix_step != 0 || fy_sample_parts(samples->type) != spec->parts);
}

/* Converts what a batch reads of its piece, and has it read that instead. */
static ferry_status convert_batch(gpu_engine *engine, fy_batch *batch)
{
    const fy_spec *spec = &engine->gpu.spec;
    fy_batch_layout *layout = &batch->layout;
    int64_t first = fy_max(layout->start, 0);
    int64_t end = layout->start + (layout->frames - 1) * spec->shape.decimation +
                  layout->branch_taps * spec->shape.channels;
    FY_TRY(fy_buffer_reserve(engine->gpu.device, (end - first) * fy_spec_sample_bytes(spec),
                             &engine->converted));
    batch->samples = engine->converted;
    batch->type = spec->parts == 1 ? FERRY_FLOAT32 : FERRY_CF32;
    layout->sample_offset = -first;
    layout->sample_count = (int32_t)end;
    return convert(engine, batch->queue, batch->piece, first, engine->converted,
                   (transfer){.count = (uint32_t)(end - first), .mask = UINT32_MAX});
}

/* ---- Frames ---- */

static fy_batch batch_of(const fy_spec *spec, const fy_history *history, const fy_piece *piece,
                         int64_t first, int64_t frames)
{
    const ferry_array *output = &piece->output;
    const fy_filter *filter = piece->settings.filter;
    int64_t value_bytes = ferry_type_bytes(output->type);
    int64_t frame = piece->position / spec->shape.decimation + first;
    fy_batch_layout layout = {
        .sample_offset = piece->samples.offset / ferry_type_bytes(piece->samples.type),
        .output_offset = (output->offset + first * output->strides[1]) / value_bytes,
        .output_stride = output->strides[0] / value_bytes,
        .frame_stride = output->strides[1] / value_bytes,
        .tally_offset = piece->tally_offset / (int64_t)sizeof(uint32_t),
        .sample_count = piece->silent ? 0 : (int32_t)piece->samples.shape[0],
        .ring_start = (uint32_t)(piece->position & (history->size - 1)),
        .ring_mask = (uint32_t)(history->size - 1),
        .start = (int32_t)(fy_frame_start(spec->shape, filter, frame) - piece->position),
        .turn = (uint32_t)fy_frame_turn(spec->shape, frame),
        .frames = (uint32_t)frames,
        .decimation = (uint32_t)spec->shape.decimation,
        .branch_taps = (uint32_t)filter->branch_taps,
        .outputs = (uint32_t)output->shape[0],
        .scale = spec->encoding.scale,
    };
    return (fy_batch){
        .piece = piece,
        .ring = history->ring,
        .samples = piece->silent ? NULL : piece->samples.buffer,
        .type = filtered_type(spec, piece->samples.type),
        .layout = layout,
    };
}

static int64_t run_frames(const fy_channelizer_gpu *gpu)
{
    return FY_GENERAL_RUN * fy_max(gpu->step, 1);
}

/* The frames of a batch. Its scratch must fit in a buffer, and is meant to stay in the cache. */
static int64_t batch_frames(const fy_channelizer_gpu *gpu, const fy_piece *piece, bool fused,
                            bool converts)
{
    fy_shape shape = gpu->spec.shape;
    int64_t room = gpu->device->info.max_buffer_bytes / fy_spec_sample_bytes(&gpu->spec);
    int64_t points = fused && !converts ? FUSED_POINTS : STAGED_POINTS;
    int64_t frames = fy_min(room, points) / shape.channels;
    if (converts) {
        int64_t window = piece->settings.filter->branch_taps * shape.channels;
        frames = fy_min(frames, (room - window) / shape.decimation + 1);
    }
    int64_t unit = run_frames(gpu);
    return frames > unit ? frames / unit * unit : fy_max(frames, 1);
}

static ferry_status run(fy_channelizer_engine *base, ferry_queue *queue, const fy_history *history,
                        const fy_piece *piece)
{
    gpu_engine *engine = (gpu_engine *)base;
    fy_channelizer_gpu *gpu = &engine->gpu;
    bool fused =
        fy_channelizer_fused_serves(&engine->fused, gpu, piece->settings.filter->tap_count);
    bool converts = needs_converting(&gpu->spec, piece);
    int64_t most = batch_frames(gpu, piece, fused, converts);

    int64_t frames = piece->output.shape[1];
    for (int64_t first = 0; first < frames; first += most) {
        fy_batch batch = batch_of(&gpu->spec, history, piece, first, fy_min(most, frames - first));
        batch.queue = queue;
        if (converts)
            FY_TRY(convert_batch(engine, &batch));
        FY_TRY(fused ? fy_channelizer_fused_run(&engine->fused, gpu, &batch)
                     : fy_channelizer_general_run(&engine->general, gpu, &batch));
    }
    return FERRY_OK;
}

/* ---- The history ---- */

static ferry_status remember(fy_channelizer_engine *base, ferry_queue *queue, fy_history *history,
                             const fy_piece *piece)
{
    transfer where = {
        .count = (uint32_t)piece->samples.shape[0],
        .start = (uint32_t)(piece->position & (history->size - 1)),
        .mask = (uint32_t)(history->size - 1),
    };
    return convert((gpu_engine *)base, queue, piece, 0, history->ring, where);
}

static ferry_status refill(fy_channelizer_engine *base, ferry_queue *queue, fy_history *history,
                           fy_history older, int64_t position)
{
    gpu_engine *engine = (gpu_engine *)base;
    const converter *kernels;
    FY_TRY(converter_for(engine, engine->gpu.spec.format, &kernels));
    return FY_LAUNCH(kernels->program, queue, "refill", fy_ceil_div(history->size, kernels->items),
                     kernels->items, FERRY_BUFFER(history->ring),
                     FERRY_VALUE(uint32_t, history->size), FERRY_BUFFER(older.ring),
                     FERRY_VALUE(uint32_t, older.size),
                     FERRY_VALUE(uint32_t, position & (history->size - 1)));
}

/* ---- The engine ---- */

static ferry_status clear(fy_channelizer_engine *base, ferry_queue *queue, ferry_buffer *tally,
                          int64_t offset, int64_t bytes)
{
    gpu_engine *engine = (gpu_engine *)base;
    const converter *kernels;
    FY_TRY(converter_for(engine, engine->gpu.spec.format, &kernels));
    int64_t word = sizeof(uint32_t);
    return FY_LAUNCH(kernels->program, queue, "clear", fy_ceil_div(bytes / word, kernels->items),
                     kernels->items, FERRY_BUFFER(tally), FERRY_VALUE(int64_t, offset / word),
                     FERRY_VALUE(uint32_t, bytes / word));
}

static ferry_status prepare(const fy_channelizer_engine *base, int64_t tap_count)
{
    const gpu_engine *engine = (const gpu_engine *)base;
    const fy_channelizer_gpu *gpu = &engine->gpu;
    ferry_type type = filtered_type(&gpu->spec, gpu->spec.format);
    if (fy_channelizer_fused_serves(&engine->fused, gpu, tap_count))
        return fy_channelizer_fused_compile(
            &engine->fused, gpu,
            (fy_fused_case){tap_count, type, gpu->spec.order == FERRY_CHANNEL_MAJOR, false});
    if (!engine->fused.twiddles)
        return FERRY_OK; /* the general way is all that it has, and is ready */

    fy_general general = {0};
    ferry_status status = fy_channelizer_general_prepare(&general, gpu, type);
    fy_channelizer_general_free(&general);
    return status;
}

static void destroy(fy_channelizer_engine *base)
{
    gpu_engine *engine = (gpu_engine *)base;
    fy_channelizer_fused_free(&engine->fused);
    fy_channelizer_general_free(&engine->general);
    for (int format = 0; format < FY_SAMPLE_FORMATS; format++)
        ferry_program_destroy(engine->converters[format].program);
    ferry_buffer_destroy(engine->roots);
    ferry_buffer_destroy(engine->converted);
    ferry_buffer_destroy(engine->gpu.unfolding);
    ferry_buffer_destroy(engine->gpu.partial);
    fy_free(engine);
}

static ferry_status start(gpu_engine *engine)
{
    fy_channelizer_gpu *gpu = &engine->gpu;
    const fy_spec *spec = &gpu->spec;
    int64_t points = fy_spec_points(spec);
    if (spec->parts == 1)
        FY_TRY(fy_fft_table_upload(gpu->device, fy_fft_unfolding_twiddles(points), points + 1,
                                   &gpu->unfolding));
    if (spec->mix_step != 0)
        FY_TRY(fy_fft_tile_roots(gpu->device, 1 << ROOT_BITS, &engine->roots));

    /* If even these small kernels need smaller groups, larger ones need not be tried. */
    const converter *kernels;
    FY_TRY(converter_for(engine, spec->format, &kernels));
    if (kernels->items < CONVERT_ITEMS)
        gpu->most_items = kernels->items;

    FY_TRY(fy_channelizer_fused_init(&engine->fused, gpu));
    if (engine->fused.twiddles)
        return FERRY_OK;
    return fy_channelizer_general_prepare(&engine->general, gpu, filtered_type(spec, spec->format));
}

ferry_status fy_channelizer_gpu_create(ferry_device *device, const fy_spec *spec,
                                       fy_channelizer_engine **engine)
{
    gpu_engine *made = fy_alloc(1, sizeof *made);
    if (!made)
        return FERRY_ERROR_MEMORY;
    *made = (gpu_engine){
        .base = {.prepare = prepare,
                 .run = run,
                 .remember = remember,
                 .refill = refill,
                 .clear = clear,
                 .destroy = destroy},
        .gpu = {.device = device,
                .spec = *spec,
                .step = fy_frame_step(spec->shape, 8),
                .bank_units = fy_sample_units(filtered_type(spec, spec->format)),
                .most_items = device->info.max_group_size},
    };
    *engine = &made->base;
    int64_t channels = spec->shape.channels;
    made->base.layout = (fy_bank_layout){
        .channels = channels,
        .width = channels,
        .copies = 1,
        .row_multiple = FY_TAP_GROUP,
        .units = made->gpu.bank_units,
    };

    /* A slot of a million points is a tenth of a millisecond on the fastest bus. */
    int64_t slot_points = device->info.is_gpu ? 1 << 20 : 1 << 17;
    made->base.slot_frames =
        fy_round_up(fy_ceil_div(slot_points, channels), run_frames(&made->gpu));
    return start(made);
}
