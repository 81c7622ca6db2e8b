#include "channelizer/gpu/batch.h"

#include <stdio.h>

#include "base/checked.h"
#include "device/buffer.h"

#define STRIP 8 /* channels of power to a group: one 32-byte sector of each row */

fy_batch_defines fy_channelizer_batch_defines(const fy_channelizer_gpu *gpu, ferry_type type)
{
    fy_encoding encoding = gpu->spec.encoding;
    fy_batch_defines defines;
    snprintf(defines.text, sizeof defines.text,
             "%s %s PLAIN=%d CHANNELS=%d AVAILABLE=%d STEP=%d BANK_UNITS=%d MOST_STRIP=%d",
             fy_samples_input_define(type), fy_samples_output_define(encoding.type),
             fy_encoding_is_plain(encoding), (int)gpu->spec.shape.channels,
             (int)gpu->spec.available, (int)gpu->step, (int)gpu->bank_units, STRIP);
    return defines;
}

ferry_status fy_channelizer_batch_reserve_power(fy_channelizer_gpu *gpu, int64_t rows)
{
    int64_t bytes = rows * gpu->spec.available * (int64_t)sizeof(float);
    return fy_buffer_reserve(gpu->device, bytes, &gpu->partial);
}

ferry_status fy_channelizer_batch_total_power(const fy_channelizer_gpu *gpu, const fy_batch *batch,
                                              ferry_program *program, int64_t items, int64_t rows)
{
    return FY_LAUNCH(program, batch->queue, "total_power",
                     fy_ceil_div(gpu->spec.available, fy_min(STRIP, items)), items,
                     FERRY_BUFFER(gpu->partial), FERRY_VALUE(uint32_t, rows),
                     FERRY_BUFFER(batch->piece->tally),
                     FERRY_VALUE(int64_t, batch->piece->tally_offset / FY_SAMPLE_BYTES));
}
