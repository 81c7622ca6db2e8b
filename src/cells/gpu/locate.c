/* Locating points on a device that runs kernels. The kernel writes a resident output in place. The
 * others lie one after another in the block's result, packed. */
#include "base/checked.h"
#include "base/status.h"
#include "cells/gpu/gpu.h"
#include "device/array.h"
#include "device/queue.h"

static bool is_downloaded(const ferry_array *output)
{
    return output->type != 0 && !output->buffer;
}

/* Where each output of a block of `count` points starts in its result; the last is the end. */
static void lay_out(const ferry_array *outputs, int64_t count, int64_t starts[FY_OUTPUTS + 1])
{
    starts[0] = 0;
    for (int i = 0; i < FY_OUTPUTS; i++) {
        int64_t columns = outputs[i].rank > 1 ? outputs[i].shape[1] : 1;
        int64_t bytes = count * columns * ferry_type_bytes(outputs[i].type);
        starts[i + 1] = starts[i] + (is_downloaded(&outputs[i]) ? fy_round_up(bytes, 8) : 0);
    }
}

static ferry_array packed_like(const ferry_array *output, void *data, int64_t count)
{
    return fy_array_packed(data, output->type, output->rank, (int64_t[]){count, output->shape[1]});
}

static ferry_status launch(const fy_gpu_rows *rows, const ferry_buffer *const *targets,
                           const struct row_layout *at)
{
    const ferry_locator *locator = rows->request->locator;
    const fy_cells_gpu *gpu = fy_cells_gpu_of(locator);
    ferry_buffer *const *buffers = gpu->buffers;
    return FY_LAUNCH(
        gpu->programs[FY_PROGRAM_LOCATE], rows->queue, "locate_points",
        fy_gpu_groups(gpu, rows->count), gpu->group_size, FERRY_BUFFER(buffers[FY_BUFFER_HEADER]),
        FERRY_BUFFER(buffers[FY_BUFFER_NODES]), FERRY_BUFFER(buffers[FY_BUFFER_SLOT_CELLS]),
        FERRY_BUFFER(buffers[FY_BUFFER_POINTS]), FERRY_BUFFER(buffers[FY_BUFFER_CORNERS]),
        FERRY_BUFFER(buffers[FY_BUFFER_STARTS]), FERRY_BUFFER(buffers[FY_BUFFER_TYPES]),
        FERRY_VALUE(int64_t, locator->geometry.corners_per_cell),
        FERRY_VALUE(int32_t, locator->geometry.type), FERRY_BUFFER(rows->buffer),
        fy_row_layout_argument(&rows->at), FERRY_BUFFER(rows->order),
        FERRY_VALUE(uint32_t, rows->count), FERRY_VALUE(double, rows->request->margin),
        FERRY_BUFFER(targets[FY_CELLS]), fy_row_layout_argument(&at[FY_CELLS]),
        FERRY_BUFFER(targets[FY_PARAMETRIC]), fy_row_layout_argument(&at[FY_PARAMETRIC]),
        FERRY_BUFFER(targets[FY_WEIGHTS]), fy_row_layout_argument(&at[FY_WEIGHTS]),
        FERRY_BUFFER(targets[FY_CORNERS]), fy_row_layout_argument(&at[FY_CORNERS]),
        FERRY_BUFFER(buffers[FY_BUFFER_FLAG]));
}

static ferry_status locate_block(void *context, const fy_gpu_rows *rows, ferry_block *block)
{
    const ferry_array *outputs = context;
    const ferry_locator *locator = rows->request->locator;
    int64_t starts[FY_OUTPUTS + 1];
    lay_out(outputs, rows->count, starts);
    FY_TRY(fy_stream_size_result(locator->device, block, starts[FY_OUTPUTS]));

    const ferry_buffer *targets[FY_OUTPUTS];
    struct row_layout at[FY_OUTPUTS];
    for (int i = 0; i < FY_OUTPUTS; i++) {
        targets[i] = outputs[i].buffer;
        at[i] = fy_cells_row_layout(&outputs[i], rows->first);
        if (is_downloaded(&outputs[i])) {
            ferry_array packed = packed_like(&outputs[i], NULL, rows->count);
            targets[i] = block->output;
            at[i] = fy_cells_row_layout(&packed, 0);
            at[i].offset = starts[i];
        }
    }
    ferry_buffer *flag = fy_cells_gpu_of(locator)->buffers[FY_BUFFER_FLAG];
    uint32_t undecided;
    FY_TRY(ferry_queue_fill(rows->queue, flag, 0, UINT8_MAX, sizeof undecided));
    FY_TRY(launch(rows, targets, at));
    if (rows->request->allow_undecided || locator->geometry.unlocatable_cells == 0)
        return FERRY_OK;
    FY_TRY(fy_queue_read(rows->queue, flag, 0, &undecided, sizeof undecided));
    return undecided == UINT32_MAX ? FERRY_OK
                                   : fy_cells_fail_undecided(locator, rows->first + undecided);
}

static ferry_status collect_locations(void *context, int64_t first, int64_t count,
                                      const ferry_slot *result)
{
    const ferry_array *outputs = context;
    int64_t starts[FY_OUTPUTS + 1];
    lay_out(outputs, count, starts);
    for (int i = 0; i < FY_OUTPUTS; i++) {
        if (!is_downloaded(&outputs[i]))
            continue;
        ferry_array source = packed_like(&outputs[i], (char *)result->data + starts[i], count);
        ferry_array target = fy_array_slice(&outputs[i], 0, first, count);
        fy_array_repack(&source, &target);
    }
    return FERRY_OK;
}

ferry_status fy_cells_gpu_locate(const fy_request *request, const ferry_array outputs[FY_OUTPUTS])
{
    fy_gpu_stream stream = {
        .request = request,
        .program = FY_PROGRAM_LOCATE,
        .compute = locate_block,
        .collect = collect_locations,
        .context = (void *)outputs,
    };
    for (int i = 0; i < FY_OUTPUTS; i++)
        stream.downloads |= is_downloaded(&outputs[i]);
    return fy_cells_gpu_stream_run_alone(&stream);
}
