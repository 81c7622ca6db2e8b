/* A transform that fits in local memory is one launch of fft_step. A longer one is split into a
 * matrix and takes two, and a length with a large prime factor takes two such transforms. */
#include "fft/gpu/fft.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/checked.h"
#include "base/memory.h"
#include "device/buffer.h"
#include "device/device.h"
#include "device/program.h"
#include "fft/cpu/fft.h"

#define POINT_BYTES ((int64_t)(2 * sizeof(float)))
#define LARGEST_RADIX 13         /* of the odd butterflies, which live in registers */
#define TILE_BYTES 32768         /* small enough for several groups on each compute unit */
#define MOST_LANES 256           /* short transforms are better spread over more groups */
#define MOST_ITEMS 256           /* one radix-16 butterfly each, in a full tile */
#define SCRATCH_POINTS (1 << 21) /* between two launches, to stay in a large card's cache */

extern const ferry_source fy_source_fft_step;

/* As in step.cl. */
typedef struct side {
    int64_t offset;
    int64_t transform_stride;
    uint32_t length;
    uint32_t interleaved;
    uint32_t conjugates;
    uint32_t lanes_first;
} side;

/* One end of a launch. */
typedef struct end {
    fy_fft_gpu_view view;
    int64_t length;
    bool conjugates;
    const ferry_buffer *factors;
} end;

typedef struct step {
    fy_fft_tile tile;
    ferry_program *program;
    ferry_buffer *roots;
} step;

struct fy_fft_gpu {
    ferry_device *device;
    int64_t length;
    int64_t padded; /* what the steps transform: the length, but for Bluestein's method */
    step down;      /* the whole, or down the columns */
    step across;    /* along the rows, if it is split */
    ferry_buffer *twiddles;
    ferry_buffer *chirp;
    ferry_buffer *response;
    ferry_buffer *matrix; /* scratch */
    ferry_buffer *spectrum;
};

/* ---- Tiles ---- */

fy_fft_tile fy_fft_tile_plan(const ferry_device *device, int64_t points)
{
    fy_fft_tile tile = {.points = points, .items = fy_min(MOST_ITEMS, device->info.max_group_size)};
    fy_fft_radices radices;
    int64_t room = fy_min(device->info.max_local_bytes, TILE_BYTES) / POINT_BYTES / 16 * 16;
    if (points > room || !fy_fft_factor(points, LARGEST_RADIX, &radices))
        return tile;
    tile.lanes = MOST_LANES;
    while (tile.lanes * points > room)
        tile.lanes /= 2;

    unsigned packed = 0;
    for (int pass = 0; pass < radices.count; pass++)
        packed |= (unsigned)(radices.radix[pass] - 1) << 4 * pass;
    snprintf(tile.defines, sizeof tile.defines, "FFT_POINTS=%d FFT_LANES=%d FFT_RADICES=0x%xu",
             (int)points, (int)tile.lanes, packed);
    return tile;
}

ferry_status fy_fft_table_upload(ferry_device *device, float *table, int64_t points,
                                 ferry_buffer **buffer)
{
    if (!table)
        return FERRY_ERROR_MEMORY;
    ferry_status status = fy_buffer_create_from(device, table, points * POINT_BYTES, buffer);
    fy_free(table);
    return status;
}

ferry_status fy_fft_tile_roots(ferry_device *device, int64_t points, ferry_buffer **roots)
{
    float *table = fy_alloc(points, POINT_BYTES);
    for (int64_t power = 0; table && power < points; power++)
        fy_fft_root(power, points, FY_FFT_FORWARD, table + 2 * power);
    return fy_fft_table_upload(device, table, points, roots);
}

/* ---- Plans ---- */

static ferry_status plan_step(ferry_device *device, int64_t points, step *planned)
{
    planned->tile = fy_fft_tile_plan(device, points);
    if (planned->tile.lanes == 0)
        return FY_FAIL(FERRY_ERROR_LIMIT, "%s has too little local memory for an FFT of %" PRId64,
                       device->info.name, points);
    const ferry_source sources[] = {fy_source_fft_butterflies, fy_source_fft_tile,
                                    fy_source_fft_step};
    FY_TRY(fy_program_fit(device, sources, FY_COUNT(sources), &planned->tile.items,
                          &planned->program, "%s", planned->tile.defines));
    return fy_fft_tile_roots(device, points, &planned->roots);
}

static ferry_status plan_chirp(fy_fft_gpu *plan)
{
    fy_fft_chirp tables;
    ferry_status status = fy_fft_chirp_init(&tables, plan->length, FY_FFT_FORWARD);
    plan->padded = tables.padded;
    if (status == FERRY_OK)
        status = fy_buffer_create_from(plan->device, tables.chirp, plan->length * POINT_BYTES,
                                       &plan->chirp);
    if (status == FERRY_OK)
        status = fy_buffer_create_from(plan->device, tables.response, plan->padded * POINT_BYTES,
                                       &plan->response);
    fy_fft_chirp_free(&tables);
    return status;
}

static ferry_status plan_steps(fy_fft_gpu *plan)
{
    fy_fft_radices radices;
    if (!fy_fft_factor(plan->length, LARGEST_RADIX, &radices))
        FY_TRY(plan_chirp(plan));
    if (fy_fft_tile_plan(plan->device, plan->padded).lanes > 0)
        return plan_step(plan->device, plan->padded, &plan->down);

    int64_t height = fy_fft_split(plan->padded);
    int64_t width = plan->padded / height;
    FY_TRY(plan_step(plan->device, height, &plan->down));
    FY_TRY(plan_step(plan->device, width, &plan->across));
    float *twiddles = fy_fft_split_twiddles(height, width, FY_FFT_FORWARD);
    return fy_fft_table_upload(plan->device, twiddles, plan->padded, &plan->twiddles);
}

ferry_status fy_fft_gpu_create(ferry_device *device, int64_t length, fy_fft_gpu **plan)
{
    *plan = NULL;
    FY_TRY(fy_fft_check_length(length));
    fy_fft_gpu *made = fy_alloc(1, sizeof *made);
    if (!made)
        return FERRY_ERROR_MEMORY;
    *made = (fy_fft_gpu){.device = device, .length = length, .padded = length};

    ferry_status status = plan_steps(made);
    if (status == FERRY_OK)
        *plan = made;
    else
        fy_fft_gpu_destroy(made);
    return status;
}

void fy_fft_gpu_destroy(fy_fft_gpu *plan)
{
    if (!plan)
        return;
    ferry_program_destroy(plan->down.program);
    ferry_program_destroy(plan->across.program);
    ferry_buffer_destroy(plan->down.roots);
    ferry_buffer_destroy(plan->across.roots);
    ferry_buffer_destroy(plan->twiddles);
    ferry_buffer_destroy(plan->chirp);
    ferry_buffer_destroy(plan->response);
    ferry_buffer_destroy(plan->matrix);
    ferry_buffer_destroy(plan->spectrum);
    fy_free(plan);
}

/* ---- Runs ---- */

static side side_of(end at, int64_t parts, bool interleaved)
{
    return (side){
        .offset = at.view.offset,
        .transform_stride = at.view.transform_stride,
        .length = (uint32_t)at.length,
        .interleaved = interleaved,
        .conjugates = at.conjugates,
        .lanes_first = parts > 1 && interleaved,
    };
}

/* Strands are always stored interleaved, and are loaded so by all but the second of two steps. */
static ferry_status launch(const fy_fft_gpu *plan, const step *chosen, ferry_queue *queue,
                           end source, end target, int64_t count)
{
    int64_t parts = plan->padded / chosen->tile.points;
    side in = side_of(source, parts, chosen == &plan->down);
    side out = side_of(target, parts, true);
    return FY_LAUNCH(chosen->program, queue, "fft_step",
                     fy_ceil_div(count * parts, chosen->tile.lanes), chosen->tile.items,
                     FERRY_BUFFER(source.view.buffer), {.value = &in, .bytes = sizeof in},
                     FERRY_BUFFER(source.factors), FERRY_BUFFER(target.view.buffer),
                     {.value = &out, .bytes = sizeof out}, FERRY_BUFFER(target.factors),
                     FERRY_BUFFER(chosen->roots), FERRY_VALUE(uint32_t, parts),
                     FERRY_VALUE(uint32_t, count * parts));
}

static ferry_status scratch_end(fy_fft_gpu *plan, ferry_buffer **buffer, int64_t count,
                                end *scratch)
{
    int64_t bytes = count * plan->padded * POINT_BYTES;
    FY_TRY(fy_buffer_reserve(plan->device, bytes, buffer));
    *scratch = (end){.view = {*buffer, 0, plan->padded}, .length = plan->padded};
    return FERRY_OK;
}

static ferry_status run_padded(fy_fft_gpu *plan, ferry_queue *queue, end source, end target,
                               int64_t count)
{
    if (!plan->twiddles)
        return launch(plan, &plan->down, queue, source, target, count);

    end matrix;
    FY_TRY(scratch_end(plan, &plan->matrix, count, &matrix));
    end twiddled = matrix;
    twiddled.factors = plan->twiddles;
    FY_TRY(launch(plan, &plan->down, queue, source, twiddled, count));
    return launch(plan, &plan->across, queue, matrix, target, count);
}

static ferry_status run_bluestein(fy_fft_gpu *plan, ferry_queue *queue, end source, end target,
                                  int64_t count)
{
    end spectrum;
    FY_TRY(scratch_end(plan, &plan->spectrum, count, &spectrum));
    end filtered = spectrum;
    filtered.factors = plan->response;
    source.factors = plan->chirp;
    FY_TRY(run_padded(plan, queue, source, filtered, count));

    spectrum.conjugates = true;
    target.conjugates = true;
    target.factors = plan->chirp;
    return run_padded(plan, queue, spectrum, target, count);
}

ferry_status fy_fft_gpu_run(fy_fft_gpu *plan, ferry_queue *queue, fy_fft_gpu_view source,
                            fy_fft_gpu_view target, int64_t count)
{
    int64_t room = fy_min(SCRATCH_POINTS, plan->device->info.max_buffer_bytes / POINT_BYTES);
    int64_t batch = fy_max(1, (plan->chirp || plan->twiddles ? room : INT32_MAX) / plan->padded);
    end in = {.view = source, .length = plan->length};
    end out = {.view = target, .length = plan->length};
    for (; count > 0; count -= batch) {
        if (plan->chirp)
            FY_TRY(run_bluestein(plan, queue, in, out, fy_min(batch, count)));
        else
            FY_TRY(run_padded(plan, queue, in, out, fy_min(batch, count)));
        in.view.offset += batch * source.transform_stride;
        out.view.offset += batch * target.transform_stride;
    }
    return FERRY_OK;
}
