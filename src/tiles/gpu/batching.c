#include "tiles/gpu/batching.h"

#include <string.h>

#include "base/memory.h"
#include "device/self_test.h"
#include "tiles/gpu/fourier.h"
#include "tiles/gpu/specialise.h"
#include "tiles/gpu/tiling.h"

ferry_status fy_tiles_gpu_require_device(const ferry_device_info *info, const fy_query *query)
{
    if (query->pixel_type == FERRY_FLOAT64 && !info->has_float64)
        return FY_FAIL(FERRY_ERROR_UNSUPPORTED,
                       "images: %s has no float64 arithmetic; convert them to float32", info->name);
    if (info->max_local_bytes < FY_GPU_LEAST_LOCAL_BYTES)
        return FY_FAIL(FERRY_ERROR_UNSUPPORTED,
                       "device: the tile search needs %d bytes of local memory",
                       FY_GPU_LEAST_LOCAL_BYTES);
    return FERRY_OK;
}

static bool may_join(const fy_gpu_batch *batch, const fy_query *query, bool has_float64)
{
    const fy_query *first = batch->query;
    return query->height == first->height && query->width == first->width &&
           query->masked == first->masked && query->score_type == first->score_type &&
           fy_tiles_gpu_form_for(query, has_float64).form == batch->form.form;
}

/* Makes a batch of query `first` and those like it that are not yet taken. */
static fy_gpu_batch gather(const fy_tiles_job *job, int64_t first, const bool *taken,
                           int64_t most_bytes, int32_t *members)
{
    bool has_float64 = job->set->device->info.has_float64;
    fy_gpu_batch batch = {.query = &job->queries[first], .members = members};
    batch.form = fy_tiles_gpu_form_for(batch.query, has_float64);
    int64_t most = fy_max(1, most_bytes / batch.form.record_bytes);
    for (int64_t index = first; index < job->query_count && batch.count < most; index++)
        if (!taken[index] && may_join(&batch, &job->queries[index], has_float64))
            members[batch.count++] = (int32_t)index;
    batch.bytes = batch.count * batch.form.record_bytes;
    return batch;
}

static ferry_status choose_method(const fy_tiles_job *job, int64_t most_bytes, fy_gpu_batch *batch)
{
    const ferry_device *device = job->set->device;
    const fy_query *query = batch->query;
    int64_t matrix_bytes = fy_tiles_gpu_matrix_bytes(query, batch->count);
    double terms = fy_tiles_gpu_count_terms(job->images, query) * (double)batch->count;
    if (fy_tiles_gpu_suits_products(query, &batch->form, batch->count) &&
        batch->bytes + matrix_bytes <= most_bytes) {
        batch->by_products = fy_tiles_gpu_always_specialises();
        if (!batch->by_products && terms >= FY_GPU_SPECIAL_TERMS)
            FY_TRY(fy_instructions_native(device, FY_INSTRUCTIONS_MATRIX, &batch->by_products));
    }
    double term_cost = batch->by_products ? fy_tiles_gpu_product_cost(query, batch->count)
                                          : fy_tiles_gpu_term_cost(query, &batch->form);
    batch->by_fourier =
        fy_tiles_gpu_fourier_choose(&device->info, job, query, term_cost, &batch->fourier);
    if (batch->by_fourier) {
        batch->by_products = false;
        batch->count = 1;
        batch->bytes = fy_tiles_gpu_fourier_bytes(query, &batch->fourier);
    } else if (batch->by_products) {
        batch->bytes += matrix_bytes;
    }
    return FERRY_OK;
}

/* Finds the size of the part with the most pixels, and counts the images of that size. */
static int64_t count_commonest(const fy_image_list *images, int64_t size[2])
{
    double most = -1;
    for (int64_t index = 0; index < images->part_count; index++) {
        const int64_t *shape = images->parts[index].view.shape;
        double pixels =
            (double)shape[FY_AXIS_IMAGE] * (double)shape[FY_AXIS_Y] * (double)shape[FY_AXIS_X];
        if (pixels > most)
            memcpy(size, shape + FY_AXIS_Y, 2 * sizeof *size);
        most = fmax(most, pixels);
    }
    int64_t count = 0;
    for (int64_t index = 0; index < images->part_count; index++) {
        const int64_t *shape = images->parts[index].view.shape;
        if (shape[FY_AXIS_Y] == size[0] && shape[FY_AXIS_X] == size[1])
            count += shape[FY_AXIS_IMAGE];
    }
    return count;
}

/* A job of many shapes, such as a query at many angles, needs far more work to compile for each. */
static void choose_special(const fy_tiles_job *job, fy_gpu_batches *batches)
{
    int64_t size[2] = {0, 0};
    double images = (double)count_commonest(job->images, size);
    double shapes = (double)batches->count;
    for (fy_gpu_batch *batch = batches->items; batch < batches->items + batches->count; batch++) {
        const fy_query *query = batch->query;
        double terms = images * (double)fy_max(0, size[0] - query->height + 1) *
                       (double)fy_max(0, size[1] - query->width + 1) * (double)query->terms *
                       (double)batch->count;
        if (!batch->by_fourier && fy_tiles_gpu_should_specialise(&job->set->device->info, query,
                                                                 size, terms / pow(shapes, 3)))
            memcpy(batch->special_size, size, sizeof size);
    }
}

ferry_status fy_tiles_gpu_batch_queries(const fy_tiles_job *job, int64_t most_bytes,
                                        fy_gpu_batches *batches)
{
    batches->count = 0;
    batches->items = fy_alloc(job->query_count, sizeof *batches->items);
    if (!batches->items)
        return FERRY_ERROR_MEMORY;
    bool taken[FY_TILES_JOB_QUERIES] = {false};
    int32_t *members = batches->members;
    for (int64_t first = 0; first < job->query_count; first++) {
        if (taken[first])
            continue;
        fy_gpu_batch batch = gather(job, first, taken, most_bytes, members);
        FY_TRY(choose_method(job, most_bytes, &batch));
        if (!batch.by_fourier || !job->maps) /* a map by FFT makes do with what there is */
            FY_TRY(fy_tiles_gpu_require_device(&job->set->device->info, batch.query));
        for (int64_t member = 0; member < batch.count; member++)
            taken[*members++] = true;
        batches->items[batches->count++] = batch;
    }
    choose_special(job, batches);
    return FERRY_OK;
}

void fy_tiles_gpu_batch_write(const fy_tiles_job *job, fy_gpu_batch *batch, int64_t offset,
                              char *constants)
{
    batch->records = offset;
    if (batch->by_fourier) {
        fy_tiles_gpu_fourier_write(batch, constants + offset);
        return;
    }
    int64_t record_bytes = batch->form.record_bytes;
    batch->matrix = offset + batch->count * record_bytes;
    memset(constants + batch->matrix, 0, (size_t)(offset + batch->bytes - batch->matrix));
    for (int64_t member = 0; member < batch->count; member++) {
        const fy_query *query = &job->queries[batch->members[member]];
        fy_tiles_gpu_write_record(query, &batch->form, batch->members[member],
                                  constants + offset + member * record_bytes);
        if (batch->by_products)
            fy_tiles_gpu_write_column(query, member, (uint32_t *)(constants + batch->matrix));
    }
}
