/* The queries that solve cells, on a device that runs kernels. */
#include "base/status.h"
#include "cells/gpu/batch.h"
#include "cells/gpu/mesh.h"
#include "device/array.h"

/* A block, with the outputs as resident views. */
struct solving {
    fy_gpu_block *block;
    ferry_array outputs[FY_OUTPUTS];
    ferry_buffer *findings;        /* for sampling */
    ferry_buffer *first_undecided; /* NULL if that is no failure */
};

/* For TREE_PARAMETERS. */
#define TREE(block)                                                      \
    FY_KEPT((block)->gpu, HEADER), FERRY_BUFFER(boxes_of((block)->gpu)), \
        FY_KEPT((block)->gpu, SLOT_CELLS), FY_KEPT((block)->gpu, EXACT)

/* For MESH_PARAMETERS. */
#define MESH(block)                                                                               \
    FY_KEPT((block)->gpu, POINTS), FY_KEPT((block)->gpu, CORNERS), FY_KEPT((block)->gpu, STARTS), \
        FY_KEPT((block)->gpu, TYPES), FY_KEPT((block)->gpu, FACET_STARTS),                        \
        FY_KEPT((block)->gpu, FACETS), FY_KEPT((block)->gpu, BASES),                              \
        FY_STRUCT(struct mesh_numbers, numbers_of((block)->request))

/* For CONTACT_PARAMETERS. */
#define CONTACTS(outputs) \
    FY_ROWS(&(outputs)[FY_CELLS]), FY_ROWS(&(outputs)[FY_POINTS]), FY_ROWS(&(outputs)[FY_DISTANCES])

static const ferry_buffer *boxes_of(const fy_cells_gpu *gpu)
{
    const ferry_buffer *sifted = gpu->buffers[FY_BUFFER_SIFTED_BOXES];
    return sifted ? sifted : gpu->buffers[FY_BUFFER_BOXES];
}

static struct mesh_numbers numbers_of(const fy_request *request)
{
    const fy_geometry *geometry = &request->locator->geometry;
    return (struct mesh_numbers){
        .corners_per_cell = geometry->corners_per_cell,
        .type = geometry->type,
        .dimension = request->survey->dimension,
        .bulge = request->survey->bulge,
    };
}

static ferry_status start(fy_gpu_block *block, const ferry_array *outputs, struct solving *solving)
{
    fy_call *call = &block->call;
    *solving = (struct solving){.block = block};
    FY_TRY(fy_cells_gpu_mesh_follow(block->gpu, call, block->request->survey));
    for (int output = 0; output < FY_OUTPUTS; output++) {
        if (outputs[output].type != 0)
            FY_TRY(fy_cells_gpu_block_output(block, &outputs[output], &solving->outputs[output]));
    }
    if (block->request->allow_undecided)
        return FERRY_OK;
    FY_TRY(fy_call_scratch(call, sizeof(uint32_t), &solving->first_undecided));
    return fy_cells_gpu_fill(block->gpu, call, solving->first_undecided, 1, UINT32_MAX);
}

static ferry_status require_decided(const struct solving *solving)
{
    fy_gpu_block *block = solving->block;
    if (!solving->first_undecided)
        return FERRY_OK;
    uint32_t row;
    FY_TRY(fy_call_read(&block->call, &row, solving->first_undecided, 0, sizeof row));
    FY_TRY(fy_call_wait(&block->call));
    return row == UINT32_MAX ? FERRY_OK
                             : fy_cells_fail_undecided(block->request->locator, block->first + row);
}

/* With `again`, only the points that were outside. */
static ferry_status locate(const struct solving *solving, const ferry_array *points, bool again)
{
    const fy_gpu_block *block = solving->block;
    const ferry_array *outputs = solving->outputs;
    int64_t room = fy_max(outputs[FY_WEIGHTS].shape[1], outputs[FY_CORNERS].shape[1]);
    struct batch batch = fy_batch_of(block);
    batch.at = fy_row_layout_of(points);
    return FY_RUN(block->kernels, &block->call, "locate_points", block->count, TREE(block),
                  MESH(block), FERRY_BUFFER(points->buffer), FY_STRUCT(struct batch, batch),
                  FERRY_BUFFER(block->order), FY_ROWS(&outputs[FY_CELLS]),
                  FY_ROWS(&outputs[FY_PARAMETRIC]), FY_ROWS(&outputs[FY_WEIGHTS]),
                  FY_ROWS(&outputs[FY_CORNERS]), FERRY_VALUE(int64_t, room),
                  FERRY_BUFFER(solving->findings), FERRY_VALUE(uint32_t, again),
                  FERRY_BUFFER(solving->first_undecided));
}

static ferry_status find_closest(const struct solving *solving, const ferry_array *contacts)
{
    const fy_gpu_block *block = solving->block;
    FY_TRY(fy_cells_gpu_prepare(block->gpu, FY_PROGRAM_CLOSEST));
    return FY_RUN(&block->gpu->kernels[FY_PROGRAM_CLOSEST], &block->call, "find_closest",
                  block->count, TREE(block), MESH(block), FY_QUERIES(block),
                  FERRY_BUFFER(block->order), FERRY_VALUE(double, block->request->limit),
                  FERRY_BUFFER(solving->findings), CONTACTS(contacts));
}

static ferry_status locate_block(void *context, fy_gpu_block *block)
{
    struct solving solving;
    FY_TRY(start(block, context, &solving));
    FY_TRY(locate(&solving, &block->queries, false));
    return require_decided(&solving);
}

static ferry_status closest_block(void *context, fy_gpu_block *block)
{
    struct solving solving;
    FY_TRY(start(block, context, &solving));
    FY_TRY(find_closest(&solving, solving.outputs));
    const ferry_array *distances = &solving.outputs[FY_DISTANCES];
    if (!block->request->is_signed || distances->type == 0)
        return FERRY_OK;
    FY_TRY(fy_cells_gpu_prepare(block->gpu, FY_PROGRAM_SIGNS));
    return FY_RUN(&block->gpu->kernels[FY_PROGRAM_SIGNS], &block->call, "sign_distances",
                  block->count, TREE(block), MESH(block), FY_QUERIES(block),
                  FERRY_BUFFER(block->order), FY_ROWS(distances));
}

static ferry_status intersect_block(void *context, fy_gpu_block *block)
{
    struct solving solving;
    ferry_array directions;
    FY_TRY(start(block, context, &solving));
    FY_TRY(fy_cells_gpu_block_input(block, &block->request->directions, &directions));
    return FY_RUN(block->kernels, &block->call, "cast_rays", block->count, TREE(block), MESH(block),
                  FY_QUERIES(block), FY_ROWS(&directions),
                  FERRY_VALUE(double, block->request->limit), CONTACTS(solving.outputs));
}

/* Locates again, at its closest point, each point that is outside. */
static ferry_status snap(const struct solving *solving)
{
    fy_gpu_block *block = solving->block;
    ferry_array contacts[FY_OUTPUTS] = {0};
    ferry_array *points = &contacts[FY_POINTS];
    *points = fy_array_packed(NULL, FERRY_FLOAT64, 2, (int64_t[]){block->count, 3});
    FY_TRY(fy_call_scratch(&block->call, block->count * points->strides[0], &points->buffer));
    FY_TRY(find_closest(solving, contacts));
    return locate(solving, points, true);
}

static ferry_status sample_field(const struct solving *solving, const fy_field *field)
{
    fy_gpu_block *block = solving->block;
    ferry_array values;
    ferry_array samples;
    FY_TRY(fy_call_input(&block->call, &field->values, &values));
    FY_TRY(fy_cells_gpu_block_output(block, &field->samples, &samples));
    return FY_RUN(block->kernels, &block->call, "sample_field", block->count,
                  FY_KEPT(block->gpu, HEADER), MESH(block), FERRY_BUFFER(solving->findings),
                  FERRY_VALUE(uint32_t, block->count), FY_ROWS(&values),
                  FERRY_VALUE(int64_t, values.shape[1]), FERRY_VALUE(uint32_t, field->on_cells),
                  FERRY_VALUE(double, block->request->fill), FY_ROWS(&samples));
}

static ferry_status sample_block(void *context, fy_gpu_block *block)
{
    const fy_request *request = block->request;
    struct solving solving;
    FY_TRY(start(block, context, &solving));
    FY_TRY(fy_call_scratch(&block->call, block->count * FINDING_BYTES, &solving.findings));
    FY_TRY(locate(&solving, &block->queries, false));
    if (request->limit > 0)
        FY_TRY(snap(&solving));
    for (int64_t field = 0; field < request->field_count; field++)
        FY_TRY(sample_field(&solving, &request->fields[field]));
    return require_decided(&solving);
}

/* At most, as every element is counted as a double. */
static int64_t row_bytes_of(const ferry_array *array)
{
    return array->type == 0 ? 0 : (array->rank > 1 ? array->shape[1] : 1) * (int64_t)sizeof(double);
}

static ferry_status run(const fy_request *request, const ferry_array *outputs,
                        fy_cells_program program, ferry_status (*block)(void *, fy_gpu_block *))
{
    int64_t row_bytes = block == sample_block ? FINDING_BYTES : 0;
    for (int output = 0; output < FY_OUTPUTS; output++)
        row_bytes += row_bytes_of(&outputs[output]);
    for (int64_t field = 0; field < request->field_count; field++)
        row_bytes += row_bytes_of(&request->fields[field].samples);
    return fy_cells_gpu_batch_run(
        &(fy_gpu_batch){request, program, row_bytes, block, (void *)outputs});
}

ferry_status fy_cells_gpu_locate(const fy_request *request, const ferry_array outputs[FY_OUTPUTS])
{
    return run(request, outputs, FY_PROGRAM_LOCATE, locate_block);
}

ferry_status fy_cells_gpu_closest(const fy_request *request, const ferry_array outputs[FY_OUTPUTS])
{
    return run(request, outputs, FY_PROGRAM_CLOSEST, closest_block);
}

ferry_status fy_cells_gpu_intersect(const fy_request *request,
                                    const ferry_array outputs[FY_OUTPUTS])
{
    return run(request, outputs, FY_PROGRAM_RAYS, intersect_block);
}

ferry_status fy_cells_gpu_sample(const fy_request *request, const ferry_array outputs[FY_OUTPUTS])
{
    return run(request, outputs, FY_PROGRAM_LOCATE, sample_block);
}
