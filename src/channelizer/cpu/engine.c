/* The engine for "cpu". Frames go in blocks that stay in cache from the filter, through the FFT,
 * to the output, and threads take runs of blocks. */
#include <math.h>
#include <string.h>

#include "base/checked.h"
#include "base/memory.h"
#include "base/pool.h"
#include "channelizer/cpu/output.h"
#include "channelizer/cpu/stream.h"
#include "device/device.h"

#define BLOCK_POINTS 1024 /* at least: 8 KB of branches, with room beside it for their samples */
#define TASK_POINTS 16384 /* at least, to be worth waking a thread */
#define SLOT_POINTS 65536 /* for each thread, so that a slot stays in its second-level cache */
#define LINE_POINTS (FY_ALIGNMENT / FY_SAMPLE_BYTES)

/* One thread's memory. */
typedef struct worker {
    fy_window window;
    float *branches;
    float **rows;
    float *fft_scratch;
    float *unfolded; /* the channels of real samples */
    double *power;
    int64_t clipped;
} worker;

typedef struct cpu_engine {
    fy_channelizer_engine base;
    fy_spec spec;
    fy_reader reader;
    const struct fy_channelizer_filter_kernels *kernels;
    fy_fft *fft;
    float *unfolding; /* twiddles, if the samples stay real */
    int64_t step;
    int64_t block_frames;
    int64_t margin;     /* points of room on either side of a row of branches */
    int64_t row_stride; /* in points */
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
    bool direct; /* whether the transform can write the output itself */
} job;

/* ---- One block ---- */

/* Turning a frame costs little: the filter writes its row up to half a row out of place... */
static void aim_rows(const fy_spec *spec, float **rows, fy_fft_view branches, int64_t first_frame,
                     int64_t frames)
{
    int64_t channels = spec->shape.channels;
    int64_t turn = fy_frame_turn(spec->shape, first_frame);
    for (int64_t frame = 0; frame < frames; frame++) {
        int64_t shift = 2 * turn <= channels ? turn : turn - channels;
        rows[frame] = branches.data + 2 * frame * branches.transform_stride + spec->parts * shift;
        turn += spec->shape.decimation;
        turn -= turn >= channels ? channels : 0;
    }
}

/* ...and what sticks out is moved to the other end. Where D is M, that is one sample. */
static void wrap_rows(int64_t row_floats, float *const *rows, fy_fft_view branches, int64_t frames)
{
    for (int64_t frame = 0; frame < frames; frame++) {
        float *row = branches.data + 2 * frame * branches.transform_stride;
        int64_t shift = rows[frame] - row;
        if (shift == 2)
            memcpy(row, row + row_floats, FY_SAMPLE_BYTES);
        else if (shift == 1)
            row[0] = row[row_floats];
        else if (shift > 0)
            memcpy(row, row + row_floats, (size_t)shift * sizeof *row);
        else
            memcpy(rows[frame] + row_floats, rows[frame], (size_t)-shift * sizeof *row);
    }
}

/* Elements `first` to `first + count` along an axis, if they lie together; as many as there are. */
static fy_upcoming upcoming(const ferry_array *array, int axis, int64_t first, int64_t count,
                            int64_t element_bytes)
{
    count = fy_min(count, array->shape[axis] - first);
    if (!array->data || array->strides[axis] != element_bytes || count <= 0)
        return (fy_upcoming){0};
    return (fy_upcoming){(const char *)array->data + first * element_bytes, count * element_bytes};
}

static void filter_block(const job *work, worker *own, fy_fft_view branches, int64_t first,
                         int64_t frames)
{
    const cpu_engine *engine = work->engine;
    const fy_piece *piece = work->piece;
    const fy_filter *filter = piece->settings.filter;
    fy_shape shape = engine->spec.shape;
    int64_t row_floats = engine->spec.parts * shape.channels;
    int64_t frame = work->first_frame + first;
    int64_t end = (frame + frames) * shape.decimation;
    int64_t overhang = -shape.channels & (engine->base.layout.width - 1);
    int64_t frame_bytes = piece->output.shape[0] * ferry_type_bytes(piece->output.type);

    /* With a step, every block is turned as the one before it. */
    if (engine->step == 0 || first % work->task_frames == 0)
        aim_rows(&engine->spec, own->rows, branches, frame, frames);
    engine->kernels->filter(&(fy_filter_block){
        .bank = ferry_buffer_native(filter->bank),
        .branch_taps = filter->branch_taps,
        .row_floats = row_floats,
        .frame_floats = engine->spec.parts * shape.decimation,
        .step = engine->step,
        .window = fy_channelizer_reader_view(&engine->reader, work->history, piece, &own->window,
                                             fy_frame_start(shape, filter, frame), end + overhang),
        .rows = own->rows,
        .frames = frames,
        .input = upcoming(&piece->samples, 0, end - piece->position, frames * shape.decimation,
                          ferry_type_bytes(piece->samples.type)),
        .output = upcoming(&piece->output, 1, first, frames, frame_bytes),
    });
    wrap_rows(row_floats, own->rows, branches, frames);
}

/* Where the channels of the frames from `first` on are to go. */
static fy_fft_view place_spectra(const job *work, const worker *own, fy_fft_view branches,
                                 int64_t first)
{
    const ferry_array *output = &work->piece->output;
    if (work->direct)
        return (fy_fft_view){(float *)((char *)output->data + first * output->strides[1]),
                             output->strides[1] / FY_SAMPLE_BYTES,
                             output->strides[0] / FY_SAMPLE_BYTES};
    return own->unfolded ? (fy_fft_view){own->unfolded, work->engine->row_stride, 1} : branches;
}

static void run_block(const job *work, worker *own, int64_t first, int64_t frames)
{
    const cpu_engine *engine = work->engine;
    const fy_spec *spec = &engine->spec;
    fy_fft_view branches = {own->branches + 2 * engine->margin, engine->row_stride, 1};
    filter_block(work, own, branches, first, frames);

    fy_fft_view spectra = place_spectra(work, own, branches, first);
    fy_fft_run(engine->fft, branches, engine->unfolding ? branches : spectra, frames,
               own->fft_scratch);
    if (engine->unfolding)
        engine->kernels->unfold(branches, spectra, frames, fy_spec_points(spec), engine->unfolding);

    if (work->piece->measures_power)
        engine->kernels->add_power(spectra.data, spectra.transform_stride, frames, spec->available,
                                   own->power);
    if (!work->direct)
        own->clipped += fy_channelizer_output_write(engine->reader.isa, spec, work->piece, spectra,
                                                    first, frames);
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
    work->engine->workers[worker_index].clipped = own.clipped;
    return FERRY_OK;
}

static ferry_status prepare_worker(const cpu_engine *engine, const fy_filter *filter, worker *own)
{
    const fy_spec *spec = &engine->spec;
    /* With twice the room, a window's overlap is moved once for each time that it is renewed. */
    int64_t capacity = engine->block_frames * spec->shape.decimation +
                       2 * filter->branch_taps * spec->shape.channels + engine->base.layout.width;
    if (own->window.capacity < capacity) {
        fy_free(own->window.samples);
        own->window.samples = fy_alloc(capacity, (size_t)fy_spec_sample_bytes(spec));
        own->window.capacity = own->window.samples ? capacity : 0;
    }
    int64_t block_points = engine->block_frames * engine->row_stride;
    if (!own->branches)
        own->branches = fy_alloc(block_points, FY_SAMPLE_BYTES);
    if (!own->unfolded && engine->unfolding)
        own->unfolded = fy_alloc(block_points, FY_SAMPLE_BYTES);
    if (!own->rows)
        own->rows = fy_alloc(engine->block_frames, sizeof *own->rows);
    if (!own->fft_scratch)
        own->fft_scratch = fy_alloc(fy_fft_scratch_floats(engine->fft), sizeof(float));
    if (!own->power)
        own->power = fy_alloc_zeroed(spec->available, sizeof *own->power);
    bool ready = own->window.samples && own->branches && (own->unfolded || !engine->unfolding) &&
                 own->rows && own->fft_scratch && own->power;
    return ready ? FERRY_OK : FERRY_ERROR_MEMORY;
}

/* Leaves the workers' sums at zero for the next piece. */
static void add_to_tally(const cpu_engine *engine, int threads, const fy_piece *piece)
{
    fy_tally *tally = (fy_tally *)((char *)ferry_buffer_native(piece->tally) + piece->tally_offset);
    for (int i = 0; i < threads; i++) {
        tally->clipped += (uint64_t)engine->workers[i].clipped;
        engine->workers[i].clipped = 0;
    }
    for (int64_t channel = 0; piece->measures_power && channel < engine->spec.available;
         channel++) {
        float *power = tally->power[channel];
        double sum = (double)power[0] - power[1];
        for (int i = 0; i < threads; i++) {
            sum += engine->workers[i].power[channel];
            engine->workers[i].power[channel] = 0;
        }
        power[0] = (float)sum;
        power[1] = isfinite(power[0]) ? (float)(power[0] - sum) : 0;
    }
}

static bool can_write_directly(const cpu_engine *engine, const fy_piece *piece)
{
    const int64_t *strides = piece->output.strides;
    bool all_wanted = engine->unfolding || engine->spec.available == engine->spec.shape.channels;
    bool whole = all_wanted && !piece->settings.selection->table &&
                 fy_encoding_is_plain(engine->spec.encoding) &&
                 (strides[0] | strides[1]) % FY_SAMPLE_BYTES == 0;
    bool as_columns = strides[1] == FY_SAMPLE_BYTES && !piece->measures_power &&
                      !engine->unfolding && fy_fft_suits_columns(engine->fft);
    return whole && (strides[0] == FY_SAMPLE_BYTES || as_columns);
}

static ferry_status run(fy_channelizer_engine *base, ferry_queue *queue, const fy_history *history,
                        const fy_piece *piece)
{
    (void)queue;
    cpu_engine *engine = (cpu_engine *)base;
    int64_t frames = piece->output.shape[1];

    /* A few tasks to a thread even out the load; more would decode their overlaps again. */
    int64_t task_frames = engine->threads == 1 ? frames : frames / (4 * engine->threads);
    task_frames = fy_max(task_frames, fy_ceil_div(TASK_POINTS, fy_spec_points(&engine->spec)));
    job work = {
        .engine = engine,
        .history = history,
        .piece = piece,
        .first_frame = piece->position / engine->spec.shape.decimation,
        .frames = frames,
        .task_frames = fy_round_up(task_frames, engine->block_frames),
        .direct = can_write_directly(engine, piece),
    };
    int64_t tasks = fy_ceil_div(frames, work.task_frames);
    int threads = (int)fy_min(engine->threads, tasks);

    for (int i = 0; i < threads; i++)
        FY_TRY(prepare_worker(engine, piece->settings.filter, &engine->workers[i]));
    FY_TRY(fy_parallel_for(threads, tasks, run_task, &work, NULL));
    if (piece->tally)
        add_to_tally(engine, threads, piece);
    return FERRY_OK;
}

/* ---- The engine ---- */

static ferry_status prepare(const fy_channelizer_engine *base, int64_t tap_count)
{
    (void)base;
    (void)tap_count;
    return FERRY_OK;
}

static ferry_status remember(fy_channelizer_engine *base, ferry_queue *queue, fy_history *history,
                             const fy_piece *piece)
{
    (void)queue;
    fy_channelizer_reader_remember(&((cpu_engine *)base)->reader, history, piece);
    return FERRY_OK;
}

static ferry_status refill(fy_channelizer_engine *base, ferry_queue *queue, fy_history *history,
                           fy_history older, int64_t position)
{
    (void)queue;
    fy_channelizer_reader_refill(&((cpu_engine *)base)->reader, history, older, position);
    return FERRY_OK;
}

static ferry_status clear(fy_channelizer_engine *base, ferry_queue *queue, ferry_buffer *tally,
                          int64_t offset, int64_t bytes)
{
    (void)base;
    return ferry_queue_fill(queue, tally, offset, 0, bytes);
}

static void destroy(fy_channelizer_engine *base)
{
    cpu_engine *engine = (cpu_engine *)base;
    for (int i = 0; engine->workers && i < engine->threads; i++) {
        fy_free(engine->workers[i].window.samples);
        fy_free(engine->workers[i].branches);
        fy_free(engine->workers[i].rows);
        fy_free(engine->workers[i].fft_scratch);
        fy_free(engine->workers[i].unfolded);
        fy_free(engine->workers[i].power);
    }
    fy_free(engine->workers);
    fy_free(engine->unfolding);
    fy_free(engine->reader.phasors);
    fy_fft_destroy(engine->fft);
    fy_free(engine);
}

/* A row that does not fill one vector is quicker with narrower ones. */
static fy_isa fit_isa(fy_isa isa, int64_t points)
{
    if (isa == FY_ISA_AVX512 && points < FY_ISA_PICK(fy_channelizer_filter_kernels, isa)->lanes)
        return FY_ISA_AVX2;
    return isa;
}

static void plan_blocks(cpu_engine *engine)
{
    fy_shape shape = engine->spec.shape;
    int64_t points = fy_spec_points(&engine->spec);

    /* Sharing loads makes a block `step` times as large, which pays only while it fits a cache. */
    engine->step = fy_frame_step(shape, fy_clamp(2 * FERRY_MAX_CHANNELS / points, 1, 8));
    int64_t unit = engine->kernels->run * fy_max(engine->step, 1);
    engine->block_frames = fy_round_up(fy_ceil_div(BLOCK_POINTS, points), unit);

    /* Rows are an odd number of cache lines apart, so that a column spreads over the sets. */
    int64_t farthest = shape.decimation == shape.channels ? 1 : fy_ceil_div(points, 2);
    engine->margin = fy_round_up(farthest, LINE_POINTS);
    engine->row_stride = (fy_round_up(points, LINE_POINTS) + 2 * engine->margin) | LINE_POINTS;

    int64_t slot_points = SLOT_POINTS * fy_min(engine->threads, 4);
    engine->base.slot_frames = fy_round_up(fy_ceil_div(slot_points, points), unit);
}

ferry_status fy_channelizer_cpu_create(ferry_device *device, const fy_spec *spec,
                                       fy_channelizer_engine **engine)
{
    cpu_engine *made = fy_alloc(1, sizeof *made);
    if (!made)
        return FERRY_ERROR_MEMORY;
    int64_t points = fy_spec_points(spec);
    fy_isa isa = fit_isa(device->isa, points);
    *made = (cpu_engine){
        .base = {.prepare = prepare,
                 .run = run,
                 .remember = remember,
                 .refill = refill,
                 .clear = clear,
                 .destroy = destroy},
        .spec = *spec,
        .kernels = FY_ISA_PICK(fy_channelizer_filter_kernels, isa),
        .threads = device->threads,
    };
    *engine = &made->base;
    made->base.layout = (fy_bank_layout){
        .channels = spec->shape.channels,
        .width = 2 * made->kernels->lanes / spec->parts,
        .copies = spec->parts,
        .row_multiple = 1,
        .units = 1,
    };
    plan_blocks(made);

    made->workers = fy_alloc_zeroed(made->threads, sizeof *made->workers);
    if (spec->parts == 1)
        made->unfolding = fy_fft_unfolding_twiddles(points);
    if (!made->workers || (spec->parts == 1 && !made->unfolding))
        return FERRY_ERROR_MEMORY;
    FY_TRY(fy_channelizer_reader_init(&made->reader, &made->spec, isa));
    return fy_fft_create(points, FY_FFT_FORWARD, isa, &made->fft);
}
