#include "tiles/gpu/programs.h"

#include <stdio.h>
#include <string.h>

#include "base/status.h"
#include "device/device.h"
#include "device/program.h"

extern const ferry_source fy_source_fft_planes, fy_source_tiles_buffers, fy_source_tiles_bytes,
    fy_source_tiles_expansion, fy_source_tiles_finish, fy_source_tiles_fourier_layout,
    fy_source_tiles_harvest, fy_source_tiles_keys, fy_source_tiles_layout, fy_source_tiles_peaks,
    fy_source_tiles_products, fy_source_tiles_rank, fy_source_tiles_records,
    fy_source_tiles_results, fy_source_tiles_score, fy_source_tiles_select, fy_source_tiles_stage,
    fy_source_tiles_sums, fy_source_tiles_taps, fy_source_tiles_transform;

#define BASICS fy_source_tiles_layout, fy_source_tiles_keys, fy_source_tiles_buffers
#define WINDOWS                                                                   \
    BASICS, fy_source_tiles_results, fy_source_tiles_taps, fy_source_tiles_stage, \
        fy_source_tiles_bytes

/* query.h's constants, written so that no locale can change them. */
#define ONES "NEARLY_ONE=(1-2e-5f) FY_TILES_ONE_IN_DOUBLE=(1-1e-12)"

#define SHAPE_WORDS (sizeof(tiles_shape) / sizeof(u32))

typedef struct defines {
    char text[512];
    int length;
} defines;

#define ADD(list, ...)                                         \
    ((list)->length += snprintf((list)->text + (list)->length, \
                                sizeof(list)->text - (size_t)(list)->length, __VA_ARGS__))

static int score_number(ferry_type type)
{
    switch (type) {
    case FERRY_UINT32:
        return TILES_UINT32;
    case FERRY_UINT64:
        return TILES_UINT64;
    case FERRY_FLOAT32:
        return TILES_FLOAT32;
    default:
        return TILES_FLOAT64;
    }
}

/* For keys.cl; and with a form, for taps.cl. */
static defines define_query(const ferry_device *device, const fy_query *query,
                            const fy_tap_form *form)
{
    defines list = {.length = 0};
    ADD(&list, "COMPACT=%d SCORE=%d HIGHEST_WINS=%d", !device->info.is_gpu,
        score_number(query->score_type), fy_query_sign(query) < 0);
    if (form)
        ADD(&list, " METRIC=%d FORM=%d WEIGHTED=%d " ONES, (int)query->metric, form->form,
            form->weighted);
    return list;
}

static void add_shape(defines *list, const tiles_shape *shape, int64_t group_size)
{
    u32 words[SHAPE_WORDS];
    memcpy(words, shape, sizeof words);
    for (size_t word = 0; word < SHAPE_WORDS; word++)
        ADD(list, word == 0 ? " SHAPE=%u" : ",%u", words[word]);
    int64_t loads = (int64_t)shape->images * shape->patch_rows * shape->patch_quads *
                    (shape->reads == TILES_ELEMENTS ? 4 : 1);
    ADD(list, " ROUNDS=%d", (int)fy_ceil_div(loads, group_size));
}

/* What a work-item can do with, and not spill. Left alone, the compiler takes more for no gain. */
static int64_t count_registers(const fy_query *query, const fy_tap_form *form,
                               const fy_tiling *tiling)
{
    const tiles_shape *shape = &tiling->shape;
    bool one_chunk = shape->chunk_rows == shape->height && shape->chunk_taps == shape->row_taps;
    if (!tiling->specialised || form->form == TILES_DOUBLES || shape->compensated || !one_chunk)
        return 256;
    int burdens = (query->metric > FERRY_METRIC_SSD || form->form == TILES_INTEGERS) +
                  (shape->reads == TILES_ELEMENTS) + (form->weighted || shape->paired) +
                  (tiling->piece > 12);
    static const int64_t registers[] = {80, 128, 168, 256, 256};
    return registers[burdens];
}

/* That a multiprocessor is to have registers for. A quarter of its 65,536 serves whole warps. */
static int count_groups(const fy_query *query, const fy_tap_form *form, const fy_tiling *tiling)
{
    int64_t warps = 4 * (16384 / 32 / count_registers(query, form, tiling));
    return (int)(warps / fy_ceil_div(tiling->group_size, 32));
}

ferry_status fy_tiles_gpu_build_score(ferry_device *device, const fy_query *query,
                                      const fy_tap_form *form, const fy_tiling *tiling,
                                      ferry_program **program)
{
    defines list = define_query(device, query, form);
    if (tiling->specialised)
        add_shape(&list, &tiling->shape, tiling->group_size);
    const ferry_source sources[] = {WINDOWS, fy_source_tiles_sums, fy_source_tiles_score};
    return fy_program_build(device, sources, FY_COUNT(sources), program,
                            "%s GROUP=%d GROUPS=%d STRIP=%d PIECE=%d LOCAL_QUADS=%d", list.text,
                            (int)tiling->group_size, count_groups(query, form, tiling),
                            (int)tiling->strip, (int)tiling->piece, (int)tiling->local_quads);
}

ferry_status fy_tiles_gpu_build_harvest(ferry_device *device, const fy_query *query,
                                        const fy_tiling *tiling, ferry_program **program)
{
    defines list = define_query(device, query, NULL);
    const ferry_source sources[] = {BASICS, fy_source_tiles_results, fy_source_tiles_harvest};
    return fy_program_build(device, sources, FY_COUNT(sources), program, "%s GROUP=%d STRIP=%d",
                            list.text, (int)tiling->group_size, (int)tiling->strip);
}

ferry_status fy_tiles_gpu_build_products(ferry_device *device, const fy_query *query,
                                         const fy_tiling *tiling, const fy_banding *banding,
                                         int mode, ferry_program **program)
{
    const tiles_shape *shape = &banding->shape;
    fy_tap_form form = fy_tiles_gpu_matrix_form(query);
    defines list = define_query(device, query, &form);
    add_shape(&list, shape, banding->group_size);
    const ferry_source sources[] = {WINDOWS, fy_source_tiles_products};
    return fy_program_build(device, sources, FY_COUNT(sources), program,
                            "%s GROUP=%d STRIP=%d BAND=%d COLUMNS=%d PATCH_COLUMNS=%u "
                            "PATCH_WORDS=%u CHANNELS=%u STEPS=%d QUERY_TEAMS=%d MODE=%d",
                            list.text, (int)banding->group_size, (int)tiling->strip,
                            (int)banding->band, (int)fy_tiling_columns(tiling),
                            4 * shape->patch_quads, shape->patch_rows * shape->patch_pitch,
                            shape->channels, (int)fy_tiles_gpu_matrix_steps(query),
                            (int)banding->query_teams, mode);
}

ferry_status fy_tiles_gpu_build_select(ferry_device *device, fy_gpu_kernel *kernel)
{
    const ferry_source sources[] = {fy_source_tiles_layout, fy_source_tiles_buffers,
                                    fy_source_tiles_select};
    FY_TRY(fy_program_build(device, sources, FY_COUNT(sources), &kernel->program, "COMPACT=%d",
                            !device->info.is_gpu));
    return ferry_program_max_group_size(kernel->program, "tiles_select", &kernel->group_size);
}

ferry_status fy_tiles_gpu_build_rank(ferry_device *device, const fy_query *query,
                                     fy_gpu_kernel *kernel)
{
    defines list = define_query(device, query, NULL);
    const ferry_source sources[] = {BASICS, fy_source_tiles_rank};
    kernel->group_size = device->info.is_gpu ? 512 : FY_GPU_GROUP_SIZE;
    return fy_program_fit(device, sources, FY_COUNT(sources), &kernel->group_size, &kernel->program,
                          "%s", list.text);
}

ferry_status fy_tiles_gpu_build_peaks(ferry_device *device, const fy_query *query,
                                      fy_gpu_kernel *kernel)
{
    defines list = define_query(device, query, NULL);
    const ferry_source sources[] = {BASICS, fy_source_tiles_peaks};
    kernel->group_size = 64;
    return fy_program_fit(device, sources, FY_COUNT(sources), &kernel->group_size, &kernel->program,
                          "%s", list.text);
}

ferry_status fy_tiles_gpu_build_records(ferry_device *device, const fy_query *query,
                                        const fy_tap_form *form, fy_gpu_kernel *kernel)
{
    defines list = define_query(device, query, form);
    const ferry_source sources[] = {BASICS, fy_source_tiles_taps, fy_source_tiles_bytes,
                                    fy_source_tiles_records};
    kernel->group_size = 64;
    return fy_program_fit(device, sources, FY_COUNT(sources), &kernel->group_size, &kernel->program,
                          "%s", list.text);
}

ferry_status fy_tiles_gpu_build_fourier(ferry_device *device, int levels, fy_gpu_kernel *kernel)
{
    const ferry_source sources[] = {fy_source_tiles_layout,         fy_source_tiles_expansion,
                                    fy_source_tiles_fourier_layout, fy_source_fft_planes,
                                    fy_source_tiles_transform,      fy_source_tiles_finish};
    kernel->group_size = fy_min(FY_GPU_GROUP_SIZE, (int64_t)1 << levels >> 1);
    return fy_program_fit(device, sources, FY_COUNT(sources), &kernel->group_size, &kernel->program,
                          "COMPACT=%d LEVELS=%d " ONES, !device->info.is_gpu, levels);
}
