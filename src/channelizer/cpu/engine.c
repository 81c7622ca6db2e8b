/* The engine for "cpu". Frames go in blocks that stay in cache from the filter, through the FFT,
 * to the output, and threads take runs of blocks. */
#include <string.h>

#include "base/checked.h"
#include "base/memory.h"
#include "base/pool.h"
#include "channelizer/cpu/filter.h"
#include "channelizer/engine.h"
#include "device/array.h"
#include "device/device.h"
#include "fft/cpu/fft.h"

#define BLOCK_POINTS 1024 /* at least: 8 KB of branches, with room beside it for their samples */
#define TASK_POINTS 16384 /* at least, to be worth waking a thread */
#define SLOT_POINTS 65536 /* for each thread, so that a slot stays in its second-level cache */

/* One thread's memory. */
typedef struct worker {
    float *window; /* decoded samples, from index `first` of the stream up to `end` */
    int64_t window_samples;
    int64_t first;
    int64_t end;
    float *branches;
    float **rows;
    float *fft_scratch;
    double *power;
} worker;

typedef struct cpu_engine {
    fy_channelizer_engine base;
    const struct fy_channelizer_filter_kernels *kernels;
    fy_isa isa;
    fy_fft *fft;
    fy_shape shape;
    int64_t step;
    int64_t block_frames;
    int64_t margin;     /* samples of room on either side of a row of branches */
    int64_t row_stride; /* in samples */
    int threads;
    worker *workers;
} cpu_engine;

/* One piece, as its tasks see it. */
typedef struct job {
    const cpu_engine *engine;
    const fy_history *history;
    const fy_piece *piece;
    int64_t first_frame;
    int64_t frames;
    int64_t task_frames;
    bool whole;  /* whether the output is every channel in order, at strides of whole samples */
    bool direct; /* whether the FFT can write the output itself */
} job;

/* ---- Samples ---- */

/* Samples `first` to `end` of the stream: from the history, then the piece, and then zeroes. */
static void read_stream(const job *work, int64_t first, int64_t end, float *target)
{
    const fy_piece *piece = work->piece;
    while (first < end) {
        int64_t offset = first - piece->position;
        int64_t count = end - first;
        if (offset < 0) {
            const float *ring = ferry_buffer_native(work->history->ring);
            int64_t index = first & (work->history->size - 1);
            count = fy_min(count, fy_min(-offset, work->history->size - index));
            memcpy(target, ring + 2 * index, (size_t)(count * FY_SAMPLE_BYTES));
        } else if (offset < piece->samples.shape[0]) {
            count = fy_min(count, piece->samples.shape[0] - offset);
            fy_samples_decode(work->engine->isa, &piece->samples, offset, count, target);
        } else {
            memset(target, 0, (size_t)(count * FY_SAMPLE_BYTES));
        }
        first += count;
        target += 2 * count;
    }
}

/* The same in one stretch of memory: the caller's own where it can be, else the worker's window,
 * which keeps what the block before has decoded. */
static const float *view_stream(const job *work, worker *own, int64_t first, int64_t end)
{
    const ferry_array *samples = &work->piece->samples;
    int64_t offset = first - work->piece->position;
    if (samples->type == FERRY_CF32 && samples->strides[0] == FY_SAMPLE_BYTES && offset >= 0 &&
        offset + (end - first) <= samples->shape[0])
        return (const float *)samples->data + 2 * offset;

    if (first < own->first || first >= own->end) {
        own->first = first;
        own->end = first;
    } else if (end - own->first > own->window_samples) {
        memmove(own->window, own->window + 2 * (first - own->first),
                (size_t)((own->end - first) * FY_SAMPLE_BYTES));
        own->first = first;
    }
    read_stream(work, own->end, end, own->window + 2 * (own->end - own->first));
    own->end = fy_max(own->end, end);
    return own->window + 2 * (first - own->first);
}

static ferry_status remember(fy_channelizer_engine *base, ferry_queue *queue, fy_history *history,
                             const ferry_array *samples, int64_t position)
{
    (void)queue;
    fy_isa isa = ((const cpu_engine *)base)->isa;
    float *ring = ferry_buffer_native(history->ring);
    int64_t index = position & (history->size - 1);
    int64_t before_wrap = fy_min(samples->shape[0], history->size - index);
    fy_samples_decode(isa, samples, 0, before_wrap, ring + 2 * index);
    if (before_wrap < samples->shape[0])
        fy_samples_decode(isa, samples, before_wrap, samples->shape[0] - before_wrap, ring);
    return FERRY_OK;
}

static ferry_status refill(fy_channelizer_engine *base, ferry_queue *queue, fy_history *history,
                           fy_history older, int64_t position)
{
    (void)base;
    (void)queue;
    float *ring = ferry_buffer_native(history->ring);
    const float *old_ring = older.ring ? ferry_buffer_native(older.ring) : ring;
    memset(ring, 0, (size_t)(history->size * FY_SAMPLE_BYTES));
    for (int64_t sample = position - older.size; sample < position; sample++)
        memcpy(ring + 2 * (sample & (history->size - 1)),
               old_ring + 2 * (sample & (older.size - 1)), FY_SAMPLE_BYTES);
    return FERRY_OK;
}

/* ---- One block ---- */

/* Turning a frame costs little: the filter writes its row up to half a row out of place... */
static void aim_rows(const cpu_engine *engine, float **rows, fy_fft_view branches,
                     int64_t first_frame, int64_t frames)
{
    int64_t channels = engine->shape.channels;
    int64_t turn = fy_frame_turn(engine->shape, first_frame);
    for (int64_t frame = 0; frame < frames; frame++) {
        int64_t shift = 2 * turn <= channels ? turn : turn - channels;
        rows[frame] = branches.data + 2 * (frame * branches.transform_stride + shift);
        turn += engine->shape.decimation;
        turn -= turn >= channels ? channels : 0;
    }
}

/* ...and what sticks out is moved to the other end. Where D is M, that is one sample. */
static void wrap_rows(int64_t channels, float *const *rows, fy_fft_view branches, int64_t frames)
{
    for (int64_t frame = 0; frame < frames; frame++) {
        float *row = branches.data + 2 * frame * branches.transform_stride;
        int64_t shift = (rows[frame] - row) / 2;
        if (shift == 1)
            memcpy(row, row + 2 * channels, FY_SAMPLE_BYTES);
        else if (shift > 0)
            memcpy(row, row + 2 * channels, (size_t)(shift * FY_SAMPLE_BYTES));
        else
            memcpy(rows[frame] + 2 * channels, rows[frame], (size_t)(-shift * FY_SAMPLE_BYTES));
    }
}

/* The inner loop runs along whichever axis of the output is the denser. */
static void copy_selected(const fy_selection *selection, fy_fft_view spectra, char *output,
                          const int64_t *strides, int64_t frames)
{
    const int64_t *channels = selection->channels;
    int64_t outputs = selection->count;
    int64_t output_stride = strides[0];
    int64_t frame_stride = strides[1];
    if (output_stride == FY_SAMPLE_BYTES && outputs >= frames) {
        for (int64_t frame = 0; frame < frames; frame++) {
            const float *row = spectra.data + 2 * frame * spectra.transform_stride;
            for (int64_t i = 0; i < outputs; i++)
                memcpy(output + frame * frame_stride + i * FY_SAMPLE_BYTES, row + 2 * channels[i],
                       FY_SAMPLE_BYTES);
        }
        return;
    }
    for (int64_t i = 0; i < outputs; i++) {
        const float *column = spectra.data + 2 * channels[i];
        for (int64_t frame = 0; frame < frames; frame++)
            memcpy(output + i * output_stride + frame * frame_stride,
                   column + 2 * frame * spectra.transform_stride, FY_SAMPLE_BYTES);
    }
}

/* Elements `first` to `first + count` along an axis, if they lie together; as many as there are. */
static fy_upcoming upcoming(const ferry_array *array, int axis, int64_t first, int64_t count,
                            int64_t element_bytes)
{
    count = fy_min(count, array->shape[axis] - first);
    if (array->strides[axis] != element_bytes || count <= 0)
        return (fy_upcoming){0};
    return (fy_upcoming){(const char *)array->data + first * element_bytes, count * element_bytes};
}

static void filter_block(const job *work, worker *own, fy_fft_view branches, int64_t first,
                         int64_t frames)
{
    const cpu_engine *engine = work->engine;
    const fy_piece *piece = work->piece;
    const fy_filter *filter = piece->settings.filter;
    fy_shape shape = engine->shape;
    int64_t frame = work->first_frame + first;
    int64_t end = (frame + frames) * shape.decimation;
    int64_t overhang = -shape.channels & (engine->kernels->lanes - 1);

    /* With a step, every block is turned as the one before it. */
    if (engine->step == 0 || first % work->task_frames == 0)
        aim_rows(engine, own->rows, branches, frame, frames);
    engine->kernels->filter(&(fy_filter_block){
        .bank = ferry_buffer_native(filter->bank),
        .branch_taps = filter->branch_taps,
        .channels = shape.channels,
        .decimation = shape.decimation,
        .step = engine->step,
        .window = view_stream(work, own, fy_frame_start(shape, filter, frame), end + overhang),
        .rows = own->rows,
        .frames = frames,
        .input = upcoming(&piece->samples, 0, end - piece->position, frames * shape.decimation,
                          ferry_type_bytes(piece->samples.type)),
        .output =
            upcoming(&piece->output, 1, first, frames, piece->output.shape[0] * FY_SAMPLE_BYTES),
    });
    wrap_rows(shape.channels, own->rows, branches, frames);
}

static void run_block(const job *work, worker *own, int64_t first, int64_t frames)
{
    const cpu_engine *engine = work->engine;
    const fy_piece *piece = work->piece;
    fy_fft_view branches = {own->branches + 2 * engine->margin, engine->row_stride, 1};
    filter_block(work, own, branches, first, frames);

    const int64_t *strides = piece->output.strides;
    char *output = (char *)piece->output.data + first * strides[1];
    fy_fft_view spectra = branches;
    if (work->direct)
        spectra = (fy_fft_view){(float *)output, strides[1] / FY_SAMPLE_BYTES,
                                strides[0] / FY_SAMPLE_BYTES};
    fy_fft_run(engine->fft, branches, spectra, frames, own->fft_scratch);

    if (piece->power)
        engine->kernels->add_power(spectra.data, spectra.transform_stride, frames,
                                   engine->shape.channels, own->power);
    if (work->direct)
        return;
    int64_t channels = engine->shape.channels;
    if (work->whole && strides[1] == FY_SAMPLE_BYTES &&
        fy_min(frames, channels) >= engine->kernels->lanes)
        engine->kernels->transpose(spectra.data, spectra.transform_stride, frames, channels,
                                   (float *)output, strides[0] / FY_SAMPLE_BYTES);
    else
        copy_selected(piece->settings.selection, spectra, output, strides, frames);
}

/* ---- One piece ---- */

static ferry_status run_task(void *context, int64_t index, int worker_index)
{
    const job *work = context;
    int64_t block_frames = work->engine->block_frames;
    int64_t end = fy_min((index + 1) * work->task_frames, work->frames);
    worker own = work->engine->workers[worker_index]; /* a copy, to share no cache line */
    for (int64_t first = index * work->task_frames; first < end; first += block_frames)
        run_block(work, &own, first, fy_min(block_frames, end - first));
    return FERRY_OK;
}

static ferry_status prepare_worker(const cpu_engine *engine, const fy_filter *filter, worker *own)
{
    fy_shape shape = engine->shape;
    /* With twice the room, a window's overlap is moved once for each time that it is renewed. */
    int64_t window_samples = engine->block_frames * shape.decimation +
                             2 * filter->branch_taps * shape.channels + engine->kernels->lanes;
    if (own->window_samples < window_samples) {
        fy_free(own->window);
        own->window = fy_alloc(window_samples, FY_SAMPLE_BYTES);
        own->window_samples = own->window ? window_samples : 0;
    }
    if (!own->branches)
        own->branches = fy_alloc(engine->block_frames * engine->row_stride, FY_SAMPLE_BYTES);
    if (!own->rows)
        own->rows = fy_alloc(engine->block_frames, sizeof *own->rows);
    if (!own->fft_scratch)
        own->fft_scratch = fy_alloc(fy_fft_scratch_floats(engine->fft), sizeof(float));
    if (!own->power)
        own->power = fy_alloc_zeroed(shape.channels, sizeof *own->power);
    bool ready = own->window && own->branches && own->rows && own->fft_scratch && own->power;
    return ready ? FERRY_OK : FERRY_ERROR_MEMORY;
}

/* Leaves the workers' sums at zero for the next piece. */
static void collect_power(const cpu_engine *engine, int threads, const fy_piece *piece)
{
    float *power = (float *)((char *)ferry_buffer_native(piece->power) + piece->power_offset);
    for (int64_t channel = 0; channel < engine->shape.channels; channel++) {
        double sum = 0;
        for (int i = 0; i < threads; i++) {
            sum += engine->workers[i].power[channel];
            engine->workers[i].power[channel] = 0;
        }
        power[channel] = (float)sum;
    }
}

static void plan_output(job *work)
{
    const fy_piece *piece = work->piece;
    const int64_t *strides = piece->output.strides;
    work->whole =
        !piece->settings.selection->table && (strides[0] | strides[1]) % FY_SAMPLE_BYTES == 0;
    bool as_columns =
        strides[1] == FY_SAMPLE_BYTES && !piece->power && fy_fft_suits_columns(work->engine->fft);
    work->direct = work->whole && (strides[0] == FY_SAMPLE_BYTES || as_columns);
}

static ferry_status run(fy_channelizer_engine *base, ferry_queue *queue, const fy_history *history,
                        const fy_piece *piece)
{
    (void)queue;
    cpu_engine *engine = (cpu_engine *)base;
    int64_t frames = piece->output.shape[1];

    /* A few tasks to a thread even out the load; more would decode their overlaps again. */
    int64_t task_frames = engine->threads == 1 ? frames : frames / (4 * engine->threads);
    task_frames = fy_max(task_frames, fy_ceil_div(TASK_POINTS, engine->shape.channels));
    job work = {
        .engine = engine,
        .history = history,
        .piece = piece,
        .first_frame = piece->position / engine->shape.decimation,
        .frames = frames,
        .task_frames = fy_round_up(task_frames, engine->block_frames),
    };
    plan_output(&work);
    int64_t tasks = fy_ceil_div(frames, work.task_frames);
    int threads = (int)fy_min(engine->threads, tasks);

    for (int i = 0; i < threads; i++)
        FY_TRY(prepare_worker(engine, piece->settings.filter, &engine->workers[i]));
    FY_TRY(fy_parallel_for(threads, tasks, run_task, &work, NULL));
    if (piece->power)
        collect_power(engine, threads, piece);
    return FERRY_OK;
}

/* ---- The engine ---- */

static void destroy(fy_channelizer_engine *base)
{
    cpu_engine *engine = (cpu_engine *)base;
    for (int i = 0; engine->workers && i < engine->threads; i++) {
        fy_free(engine->workers[i].window);
        fy_free(engine->workers[i].branches);
        fy_free(engine->workers[i].rows);
        fy_free(engine->workers[i].fft_scratch);
        fy_free(engine->workers[i].power);
    }
    fy_free(engine->workers);
    fy_fft_destroy(engine->fft);
    fy_free(engine);
}

/* A row that does not fill one vector is quicker with narrower ones. */
static fy_isa fit_isa(fy_isa isa, int64_t channels)
{
    if (isa == FY_ISA_AVX512 && channels < FY_ISA_PICK(fy_channelizer_filter_kernels, isa)->lanes)
        return FY_ISA_AVX2;
    return isa;
}

static void plan_blocks(cpu_engine *engine)
{
    fy_shape shape = engine->shape;
    int64_t line = FY_ALIGNMENT / FY_SAMPLE_BYTES;

    /* Sharing loads makes a block `step` times as large, which pays only while it fits a cache. */
    engine->step = fy_frame_step(shape, fy_clamp(2 * FERRY_MAX_CHANNELS / shape.channels, 1, 8));
    int64_t unit = engine->kernels->run * fy_max(engine->step, 1);
    engine->block_frames = fy_round_up(fy_ceil_div(BLOCK_POINTS, shape.channels), unit);

    /* Rows are an odd number of cache lines apart, so that a column spreads over the sets. */
    int64_t farthest = shape.decimation == shape.channels ? 1 : shape.channels / 2;
    engine->margin = fy_round_up(farthest, line);
    engine->row_stride = (fy_round_up(shape.channels, line) + 2 * engine->margin) | line;

    int64_t slot_points = SLOT_POINTS * fy_min(engine->threads, 4);
    engine->base.slot_frames = fy_round_up(fy_ceil_div(slot_points, shape.channels), unit);
}

ferry_status fy_channelizer_cpu_create(ferry_device *device, fy_shape shape, ferry_type format,
                                       fy_channelizer_engine **engine)
{
    (void)format;
    cpu_engine *made = fy_alloc(1, sizeof *made);
    if (!made)
        return FERRY_ERROR_MEMORY;
    fy_isa isa = fit_isa(device->isa, shape.channels);
    const struct fy_channelizer_filter_kernels *kernels =
        FY_ISA_PICK(fy_channelizer_filter_kernels, isa);
    *made = (cpu_engine){
        .base = {.run = run, .remember = remember, .refill = refill, .destroy = destroy},
        .kernels = kernels,
        .isa = isa,
        .shape = shape,
        .threads = device->threads,
    };
    *engine = &made->base;
    made->base.layout =
        (fy_bank_layout){shape.channels, .width = kernels->lanes, .copies = 2, .row_multiple = 1};
    plan_blocks(made);

    made->workers = fy_alloc_zeroed(made->threads, sizeof *made->workers);
    if (!made->workers)
        return FERRY_ERROR_MEMORY;
    return fy_fft_create(shape.channels, FY_FFT_FORWARD, isa, &made->fft);
}
