#include "channelizer/history.h"

#include "base/status.h"

int64_t fy_history_size_for(int64_t samples)
{
    int64_t size = 1;
    while (size < samples)
        size *= 2;
    return size;
}

ferry_status fy_history_clear(fy_history *history, ferry_queue *queue)
{
    return ferry_queue_fill(queue, history->ring, 0, 0, history->size * FY_SAMPLE_BYTES);
}

/* For samples that do not wrap round the smaller ring, and so do not wrap round the larger. */
static ferry_status copy_samples(const fy_history *from, fy_history *to, ferry_queue *queue,
                                 int64_t first, int64_t count)
{
    return ferry_queue_copy(queue, to->ring, (first & (to->size - 1)) * FY_SAMPLE_BYTES, from->ring,
                            (first & (from->size - 1)) * FY_SAMPLE_BYTES, count * FY_SAMPLE_BYTES);
}

static ferry_status carry_over(const fy_history *from, fy_history *to, ferry_queue *queue,
                               int64_t position)
{
    FY_TRY(fy_history_clear(to, queue));
    if (from->size == 0)
        return FERRY_OK;
    int64_t newer = position & (from->size - 1);
    FY_TRY(copy_samples(from, to, queue, position - from->size, from->size - newer));
    return copy_samples(from, to, queue, position - newer, newer);
}

ferry_status fy_history_reserve(fy_history *history, ferry_device *device, ferry_queue *queue,
                                int64_t size, int64_t position)
{
    if (size <= history->size)
        return FERRY_OK;
    fy_history larger = {.size = size};
    FY_TRY(ferry_buffer_create(device, size * FY_SAMPLE_BYTES, &larger.ring));

    ferry_status status = carry_over(history, &larger, queue, position);
    ferry_status finished = ferry_queue_finish(queue);
    if (status != FERRY_OK || finished != FERRY_OK) {
        ferry_buffer_destroy(larger.ring);
        return status != FERRY_OK ? status : finished;
    }
    ferry_buffer_destroy(history->ring);
    *history = larger;
    return FERRY_OK;
}
