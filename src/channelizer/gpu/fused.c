/* The sizes start from those that were the fastest on an H100, and shrink to fit the device's local
 * memory, its groups and its registers. */
#include "channelizer/gpu/fused.h"

#include "base/checked.h"
#include "base/status.h"
#include "device/device.h"

#define MOST_TAPS 48 /* a branch; each is a register, for every branch of a pack */
#define RUN 16
#define LONGEST_RUN 20
#define SHORTEST_RUN 2 /* with less, reading the samples again costs more than the general way */
#define PACK_BYTES 16

/* A batch whose samples are out of line goes tile by tile the slow way, unless it has this many,
 * which repay a kernel of their own. */
#define UNALIGNED_SAMPLES (1 << 21)

/* Of NVIDIA's compute units. Other makers' compilers are not told how many groups should fit. */
#define WARP 32
#define UNIT_REGISTERS 65536
#define UNIT_GROUPS 16
#define FEWEST_REGISTERS 80
#define MOST_REGISTERS 128
#define SPARE_REGISTERS 16

/* Local memory that every group may have, since a unit has room for several such. */
#define MODEST_BYTES 49152

extern const ferry_source fy_source_channelizer_fused;

/* Short rows leave room for many small groups. Long ones leave room for two, whose items make up
 * for being few by loading wide packs. */
static const struct tier {
    int64_t most_points;
    int64_t items;
    int64_t width; /* in points */
    int64_t run;
} tiers[] = {
    {128, 128, 1, RUN}, {256, 128, 2, RUN}, {512, 256, 2, RUN},
    {1024, 256, 2, 8},  {2048, 256, 4, 6},  {4096, 256, 4, 3},
};

/* ---- Sizes ---- */

static int64_t branch_taps(const fy_channelizer_gpu *gpu, int64_t tap_count)
{
    return fy_ceil_div(tap_count, gpu->spec.shape.channels);
}

/* What the filter would hold if it made every load at the start: its window, taps and sums. */
static int64_t filter_registers(const fy_fused_form *form, int64_t sample_words, int64_t parts)
{
    int64_t window = (form->taps - 1 + form->run) * sample_words;
    return (window + form->taps) * form->width + form->run * parts;
}

/* The compiler makes its loads as late as it must, so samples of two words need no more. */
static int64_t registers_needed(const fy_fused *fused, const fy_fused_form *form, ferry_type type)
{
    int64_t filter = filter_registers(form, 1, fy_sample_parts(type));
    int64_t transform = 4 * fused->fft.radix[0] + SPARE_REGISTERS;
    return fy_clamp(fy_max(filter, transform), FEWEST_REGISTERS, MOST_REGISTERS);
}

static void choose_width(const fy_spec *spec, const struct tier *tier, ferry_type type,
                         fy_fused_form *form)
{
    int64_t sample_bytes = fy_max(ferry_type_bytes(type), sizeof(float));
    form->width = fy_min(tier->width * 2 / spec->parts, PACK_BYTES / sample_bytes);
    int64_t words = sample_bytes / (int64_t)sizeof(float);
    while (form->width > 1 &&
           (spec->shape.decimation % form->width != 0 ||
            filter_registers(form, words, spec->parts) > MOST_REGISTERS + SPARE_REGISTERS))
        form->width /= 2;
}

/* A tile takes half of the local memory, so that one group can load while another transforms,
 * unless that leaves its runs too short. */
static int64_t lanes_that_fit(const fy_channelizer_gpu *gpu, int64_t stride)
{
    int64_t limit = gpu->device->info.max_launch_local_bytes;
    int64_t lanes = fy_max(limit / 2, fy_min(limit, MODEST_BYTES)) / (stride * FY_SAMPLE_BYTES);
    return lanes > SHORTEST_RUN * gpu->step ? lanes : limit / (stride * FY_SAMPLE_BYTES);
}

fy_fused_form fy_channelizer_fused_plan(const fy_fused *fused, const fy_channelizer_gpu *gpu,
                                        fy_fused_case wanted, int64_t most_items)
{
    int64_t points = fy_spec_points(&gpu->spec);
    const struct tier *tier = tiers;
    while (points > tier->most_points)
        tier++;

    /* With an odd stride, items that take the same point of each lane meet different banks. */
    fy_fused_form form = {
        .taps = branch_taps(gpu, wanted.tap_count),
        .run = tier->run,
        .stride = fused->fft.stride | wanted.by_channel,
    };
    /* An uneven row fills its warps better in a larger group, and its passes share out evenly if
     * the run is a multiple of their radix. */
    bool uneven = (points & (points - 1)) != 0;
    int64_t even_run = fy_round_up(form.run, fused->fft.radix[0]);
    if (uneven && form.run == RUN && even_run <= LONGEST_RUN)
        form.run = even_run;
    int64_t items = fy_min(uneven ? 256 : tier->items, most_items);

    int64_t room = lanes_that_fit(gpu, form.stride);
    form.run = fy_min(form.run, room / gpu->step);
    form.width = 1;
    if (!wanted.unaligned)
        choose_width(&gpu->spec, tier, wanted.type, &form);
    int64_t packs = gpu->spec.shape.channels / form.width;
    int64_t runs = fy_max(fy_min(items / packs, room / form.run) / gpu->step, 1) * gpu->step;
    form.lanes = runs * form.run;

    int64_t tile_bytes = form.lanes * form.stride * FY_SAMPLE_BYTES;
    int64_t tiles_in_a_unit = gpu->device->info.max_launch_local_bytes / tile_bytes;
    if (tiles_in_a_unit == 1 && tile_bytes > 2 * MODEST_BYTES)
        items = fy_min(2 * items, most_items);
    form.items = fy_ceil_div(runs * packs, fy_ceil_div(runs * packs, items));

    int64_t registers = fy_round_up(registers_needed(fused, &form, wanted.type), 8);
    int64_t unit_items = UNIT_REGISTERS / registers;
    form.groups = fy_clamp(unit_items / fy_round_up(form.items, WARP), 1,
                           fy_min(tiles_in_a_unit, UNIT_GROUPS));
    return form;
}

/* ---- Kernels ---- */

static ferry_status build_form(const fy_fused *fused, const fy_channelizer_gpu *gpu,
                               fy_fused_case wanted, fy_fused_kernel *kernel)
{
    const ferry_source sources[] = {fy_source_fft_butterflies, fy_source_fft_rows,
                                    fy_source_job_samples, fy_source_channelizer_batch,
                                    fy_source_channelizer_fused};
    const fy_fused_form *form = &kernel->form;
    fy_batch_defines shared = fy_channelizer_batch_defines(gpu, wanted.type);
    return fy_program_build(gpu->device, sources, FY_COUNT(sources), &kernel->program,
                            "COMPACT=%d %s %s TAPS=%d GROUP=%d GROUPS=%d WIDTH=%d RUN=%d "
                            "ROW_LANES=%d ROW_STRIDE=%d BY_CHANNEL=%d",
                            !gpu->device->info.is_gpu, shared.text, fused->fft.defines,
                            (int)form->taps, (int)form->items, (int)form->groups, (int)form->width,
                            (int)form->run, (int)form->lanes, (int)form->stride, wanted.by_channel);
}

/* A compiled kernel may allow smaller groups than its device, and is then planned again. The
 * caller destroys the program, even after a failure. */
static ferry_status build(const fy_fused *fused, const fy_channelizer_gpu *gpu,
                          fy_fused_case wanted, fy_fused_kernel *kernel)
{
    int64_t most_items = gpu->most_items;
    do {
        ferry_program_destroy(kernel->program);
        *kernel =
            (fy_fused_kernel){.form = fy_channelizer_fused_plan(fused, gpu, wanted, most_items)};
        FY_TRY(build_form(fused, gpu, wanted, kernel));
        FY_TRY(fy_program_group_limit(kernel->program, &most_items));
    } while (kernel->form.items > most_items);
    return FERRY_OK;
}

ferry_status fy_channelizer_fused_compile(const fy_fused *fused, const fy_channelizer_gpu *gpu,
                                          fy_fused_case wanted)
{
    fy_fused_kernel kernel = {0};
    ferry_status status = build(fused, gpu, wanted, &kernel);
    ferry_program_destroy(kernel.program);
    return status;
}

static bool is_out_of_line(const fy_batch *batch, int64_t width)
{
    int64_t bytes = ferry_type_bytes(batch->type);
    ferry_array first = {.buffer = (ferry_buffer *)batch->samples,
                         .offset = (batch->layout.sample_offset + batch->layout.start) * bytes};
    return fy_array_start_alignment(&first) < width * bytes;
}

static ferry_status kernel_for(fy_fused *fused, const fy_channelizer_gpu *gpu, fy_fused_case wanted,
                               const fy_fused_kernel **chosen)
{
    int format = fy_sample_format_index(wanted.type);
    fy_fused_kernel *kernel = &fused->kernels[format][wanted.by_channel][wanted.unaligned];
    *chosen = kernel;
    if (kernel->form.taps == branch_taps(gpu, wanted.tap_count))
        return FERRY_OK;
    ferry_status status = build(fused, gpu, wanted, kernel);
    if (status != FERRY_OK)
        kernel->form.taps = 0;
    return status;
}

static fy_fused_case case_of(const fy_fused *fused, const fy_channelizer_gpu *gpu,
                             const fy_batch *batch)
{
    /* A lone frame has both orders, and takes the one whose kernel is compiled already. */
    bool lone = batch->piece->output.shape[1] == 1 && gpu->spec.order == FERRY_CHANNEL_MAJOR;
    fy_fused_case wanted = {
        .tap_count = batch->piece->settings.filter->tap_count,
        .type = batch->type,
        .by_channel = batch->layout.output_stride != 1 || lone,
    };
    if (batch->samples && batch->layout.frames * gpu->spec.shape.decimation >= UNALIGNED_SAMPLES)
        wanted.unaligned = is_out_of_line(
            batch, fy_channelizer_fused_plan(fused, gpu, wanted, gpu->most_items).width);
    return wanted;
}

ferry_status fy_channelizer_fused_run(fy_fused *fused, fy_channelizer_gpu *gpu,
                                      const fy_batch *batch)
{
    const fy_fused_kernel *kernel;
    FY_TRY(kernel_for(fused, gpu, case_of(fused, gpu, batch), &kernel));
    const fy_fused_form *form = &kernel->form;
    const fy_piece *piece = batch->piece;
    int64_t tiles = fy_ceil_div(batch->layout.frames, form->lanes);
    if (piece->measures_power)
        FY_TRY(fy_channelizer_batch_reserve_power(gpu, tiles));

    FY_TRY(FY_LAUNCH_SHARED(
        kernel->program, batch->queue, "channelize", tiles, form->items,
        form->lanes * form->stride * FY_SAMPLE_BYTES, FERRY_BUFFER(batch->samples),
        FERRY_BUFFER(batch->ring), FERRY_BUFFER(piece->settings.filter->bank),
        fy_batch_argument(batch), FERRY_BUFFER(fused->twiddles), FERRY_BUFFER(gpu->unfolding),
        FERRY_BUFFER(piece->settings.selection->table), FERRY_BUFFER(piece->output.buffer),
        FERRY_BUFFER(piece->tally), FERRY_BUFFER(piece->measures_power ? gpu->partial : NULL)));
    if (!piece->measures_power)
        return FERRY_OK;
    return fy_channelizer_batch_total_power(gpu, batch, kernel->program, form->items, tiles);
}

/* ---- Life ---- */

bool fy_channelizer_fused_fits(const fy_channelizer_gpu *gpu, fy_fft_rows *fft)
{
    int64_t points = fy_spec_points(&gpu->spec);
    return gpu->step > 0 && points <= tiers[FY_COUNT(tiers) - 1].most_points &&
           fy_fft_rows_plan(points, fft) &&
           lanes_that_fit(gpu, fft->stride | 1) >= SHORTEST_RUN * gpu->step;
}

ferry_status fy_channelizer_fused_init(fy_fused *fused, const fy_channelizer_gpu *gpu)
{
    if (!fy_channelizer_fused_fits(gpu, &fused->fft))
        return FERRY_OK;
    return fy_fft_rows_twiddles(gpu->device, &fused->fft, &fused->twiddles);
}

bool fy_channelizer_fused_serves(const fy_fused *fused, const fy_channelizer_gpu *gpu,
                                 int64_t tap_count)
{
    return fused->twiddles && branch_taps(gpu, tap_count) <= MOST_TAPS;
}

void fy_channelizer_fused_free(fy_fused *fused)
{
    for (int format = 0; format < FY_SAMPLE_FORMATS; format++) {
        for (int form = 0; form < 4; form++)
            ferry_program_destroy(fused->kernels[format][form / 2][form % 2].program);
    }
    ferry_buffer_destroy(fused->twiddles);
}
