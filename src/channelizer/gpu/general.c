#include "channelizer/gpu/general.h"

#include "base/checked.h"
#include "base/status.h"
#include "device/buffer.h"

#define RUN FY_GENERAL_RUN
#define MOST_ITEMS 256
#define SQUARE 32 /* the side of a transposed tile: a warp's width */

extern const ferry_source fy_source_channelizer_general;

ferry_status fy_channelizer_general_prepare(fy_general *general, const fy_channelizer_gpu *gpu,
                                            ferry_type type)
{
    if (!general->fft)
        FY_TRY(fy_fft_gpu_create(gpu->device, fy_spec_points(&gpu->spec), &general->fft));
    fy_general_kernels *kernels = &general->kernels[fy_sample_format_index(type)];
    if (kernels->program)
        return FERRY_OK;
    const ferry_source sources[] = {fy_source_fft_butterflies, fy_source_job_samples,
                                    fy_source_channelizer_batch, fy_source_channelizer_general};
    fy_batch_defines shared = fy_channelizer_batch_defines(gpu, type);
    kernels->items = fy_min(MOST_ITEMS, gpu->most_items);
    return fy_program_fit(gpu->device, sources, FY_COUNT(sources), &kernels->items,
                          &kernels->program, "%s RUN=%d TAP_GROUP=%d SEGMENT_TAPS=%d SQUARE=%d",
                          shared.text, RUN, FY_TAP_GROUP, FY_SEGMENT_TAPS, SQUARE);
}

static ferry_status filter_rows(fy_general *general, const fy_channelizer_gpu *gpu,
                                const fy_batch *batch, fy_general_kernels kernels)
{
    int64_t frames = batch->layout.frames;
    int64_t bytes = frames * fy_spec_points(&gpu->spec) * FY_SAMPLE_BYTES;
    FY_TRY(fy_buffer_reserve(gpu->device, bytes, &general->rows));
    int64_t runs = fy_round_up(frames, RUN * fy_max(gpu->step, 1)) / RUN;
    return FY_LAUNCH(kernels.program, batch->queue, "filter",
                     fy_ceil_div(runs * gpu->spec.shape.channels, kernels.items), kernels.items,
                     FERRY_BUFFER(batch->samples), FERRY_BUFFER(batch->ring),
                     FERRY_BUFFER(batch->piece->settings.filter->bank), fy_batch_argument(batch),
                     FERRY_BUFFER(general->rows));
}

static ferry_status measure_rows(const fy_general *general, fy_channelizer_gpu *gpu,
                                 const fy_batch *batch, fy_general_kernels kernels)
{
    int64_t rows = fy_ceil_div(batch->layout.frames, RUN);
    FY_TRY(fy_channelizer_batch_reserve_power(gpu, rows));
    FY_TRY(FY_LAUNCH(kernels.program, batch->queue, "measure_power",
                     fy_ceil_div(rows * gpu->spec.available, kernels.items), kernels.items,
                     FERRY_BUFFER(general->rows), FERRY_VALUE(uint32_t, batch->layout.frames),
                     FERRY_BUFFER(gpu->unfolding), FERRY_BUFFER(gpu->partial)));
    return fy_channelizer_batch_total_power(gpu, batch, kernels.program, kernels.items, rows);
}

ferry_status fy_channelizer_general_run(fy_general *general, fy_channelizer_gpu *gpu,
                                        const fy_batch *batch)
{
    FY_TRY(fy_channelizer_general_prepare(general, gpu, batch->type));
    fy_general_kernels kernels = general->kernels[fy_sample_format_index(batch->type)];
    FY_TRY(filter_rows(general, gpu, batch, kernels));

    const fy_piece *piece = batch->piece;
    const fy_batch_layout *layout = &batch->layout;
    const ferry_buffer *select = piece->settings.selection->table;
    fy_fft_gpu_view rows = {general->rows, 0, fy_spec_points(&gpu->spec)};
    fy_fft_gpu_view output = {piece->output.buffer, layout->output_offset, layout->frame_stride};
    bool direct = !select && !piece->measures_power &&
                  gpu->spec.available == rows.transform_stride &&
                  fy_encoding_is_plain(gpu->spec.encoding) && layout->output_stride == 1;
    FY_TRY(
        fy_fft_gpu_run(general->fft, batch->queue, rows, direct ? output : rows, layout->frames));
    if (direct)
        return FERRY_OK;

    int64_t squares = fy_ceil_div(layout->outputs, SQUARE) * fy_ceil_div(layout->frames, SQUARE);
    FY_TRY(FY_LAUNCH(kernels.program, batch->queue, "select_channels", squares, kernels.items,
                     FERRY_BUFFER(general->rows), fy_batch_argument(batch),
                     FERRY_BUFFER(gpu->unfolding), FERRY_BUFFER(select),
                     FERRY_BUFFER(piece->output.buffer), FERRY_BUFFER(piece->tally)));
    return piece->measures_power ? measure_rows(general, gpu, batch, kernels) : FERRY_OK;
}

void fy_channelizer_general_free(fy_general *general)
{
    for (int format = 0; format < FY_SAMPLE_FORMATS; format++)
        ferry_program_destroy(general->kernels[format].program);
    fy_fft_gpu_destroy(general->fft);
    ferry_buffer_destroy(general->rows);
}
