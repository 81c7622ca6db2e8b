#include "tuner/bank.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/checked.h"
#include "base/memory.h"

/* ---- The order: by the size of the band, and with channels that share a filter together ---- */

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static int compare_filters(const fy_tuner_entry *a, const fy_tuner_entry *b)
{
    if (a->design.points != b->design.points)
        return COMPARE(a->design.points, b->design.points);
    if (a->channel.rate != b->channel.rate)
        return COMPARE(a->channel.rate, b->channel.rate);
    return COMPARE(a->channel.bandwidth, b->channel.bandwidth);
}

static int compare_indices(const void *a, const void *b, void *context)
{
    const fy_tuner_entry *entries = context;
    return compare_filters(&entries[*(const int64_t *)a], &entries[*(const int64_t *)b]);
}

static void form_batches(fy_tuner_bank *bank)
{
    for (int64_t i = 0; i < bank->count; i++)
        bank->order[i] = i;
    qsort_r(bank->order, (size_t)bank->count, sizeof *bank->order, compare_indices, bank->entries);

    for (int64_t place = 0; place < bank->count; place++) {
        int64_t points = bank->entries[bank->order[place]].design.points;
        if (place == 0 || bank->batches[bank->batch_count - 1].points != points)
            bank->batches[bank->batch_count++] = (fy_tuner_batch){.first = place, .points = points};
        bank->batches[bank->batch_count - 1].count++;
        bank->points += points;
    }
}

static bool shares_filter(const fy_tuner_bank *bank, int64_t place)
{
    const int64_t *index = &bank->order[place];
    return place > 0 && compare_filters(&bank->entries[index[-1]], &bank->entries[index[0]]) == 0;
}

/* ---- Sizes ---- */

static void size_pieces(fy_tuner_bank *bank, const fy_tuner_grid *grid,
                        const fy_tuner_layout *layout)
{
    double outputs = 0; /* for each sample */
    for (int64_t i = 0; i < bank->count; i++)
        outputs += (double)bank->entries[i].channel.rate / grid->rate;

    int64_t blocks = fy_min(fy_ceil_div(layout->piece_samples, grid->hop),
                            layout->piece_points / fy_max(bank->points, 1));
    double samples = (double)(fy_max(blocks, 1) * grid->hop);
    if (samples * outputs > (double)layout->piece_points)
        samples = ceil((double)layout->piece_points / outputs);
    bank->piece_samples = (int64_t)samples;
    bank->piece_blocks = fy_ceil_div(bank->piece_samples, grid->hop);
}

static int64_t weight_count(const fy_tuner_design *design)
{
    return 2 * design->reach;
}

static int64_t filter_count(const fy_tuner_design *design)
{
    return (design->phases + 1) * design->taps;
}

static int64_t ring_size(const fy_tuner_bank *bank, const fy_tuner_design *design)
{
    int64_t needed = bank->piece_blocks * fy_tuner_hop(design->points) +
                     fy_tuner_history((uint32_t)design->points, (uint32_t)design->taps);
    int64_t size = design->points;
    while (size < needed)
        size *= 2;
    return size;
}

/* ---- Paths ---- */

static double offset_in_bins(const fy_tuner_grid *grid, const fy_tuner_entry *entry)
{
    return entry->channel.offset / fy_tuner_bin_width(grid);
}

/* The inverse transform's point p lies p * length / points samples into its block, and has already
 * been mixed down by `bin` from that block's start. Block 0 starts an overlap before the stream. */
static void set_mixer(fy_tuner_path *path, const fy_tuner_grid *grid, double offset)
{
    int point_bits = __builtin_ctz(path->points);
    uint64_t by_bin = (uint64_t)path->bin << (64 - point_bits);
    uint64_t by_offset = fy_tuner_turn(grid, ldexp(offset, -point_bits), grid->length);
    uint64_t skipped = (uint64_t)fy_tuner_overlap(path->points) / 2;
    path->sample_turn = by_bin - by_offset;
    path->block_turn = -fy_tuner_turn(grid, offset, grid->hop);
    path->first_turn = fy_tuner_turn(grid, offset, grid->overlap) + skipped * path->sample_turn;
}

static fy_tuner_path path_for(const fy_tuner_grid *grid, const fy_tuner_entry *entry)
{
    const fy_tuner_design *design = &entry->design;
    fy_u128 step = fy_tuner_step(grid, design->points, entry->channel.rate);
    fy_tuner_path path = {
        .bin = (uint32_t)llround(offset_in_bins(grid, entry)), /* negative ones wrap */
        .reach = (uint32_t)design->reach,
        .points = (uint32_t)design->points,
        .step_fraction = (uint64_t)step,
        .step = (uint32_t)(step >> 64),
        .taps = (uint32_t)design->taps,
        .phases = (uint32_t)design->phases,
        .blends = design->blends,
    };
    set_mixer(&path, grid, entry->channel.offset);
    return path;
}

static void lay_out_paths(fy_tuner_bank *bank, const fy_tuner_grid *grid, int64_t copies)
{
    int64_t row = 0;
    int64_t filter = 0;
    for (int64_t place = 0; place < bank->count; place++) {
        const fy_tuner_entry *entry = &bank->entries[bank->order[place]];
        const fy_tuner_design *design = &entry->design;
        fy_tuner_path *path = &bank->paths[bank->order[place]];
        *path = path_for(grid, entry);

        path->row = row;
        row += design->points;
        path->weights = bank->table_floats;
        bank->table_floats += weight_count(design) * copies;
        if (!shares_filter(bank, place)) {
            filter = bank->table_floats;
            bank->table_floats += filter_count(design) * copies;
        }
        path->filter = filter;

        int64_t size = ring_size(bank, design);
        path->ring = bank->ring_samples;
        path->ring_mask = (uint32_t)(size - 1);
        bank->ring_samples += size + design->taps;
    }
}

/* Designing takes far longer than copying, and a live stream waits for it. */
static void fill_tables(fy_tuner_bank *bank, const fy_tuner_bank *last, const fy_tuner_grid *grid,
                        int64_t copies)
{
    for (int64_t place = 0; place < bank->count; place++) {
        const fy_tuner_entry *entry = &bank->entries[bank->order[place]];
        const fy_tuner_design *design = &entry->design;
        const fy_tuner_path *path = &bank->paths[bank->order[place]];
        const fy_tuner_path *old = entry->was >= 0 ? &last->paths[entry->was] : NULL;
        double bins = offset_in_bins(grid, entry);
        if (old && last->entries[entry->was].channel.offset == entry->channel.offset)
            memcpy(bank->tables + path->weights, last->tables + old->weights,
                   (size_t)(weight_count(design) * copies) * sizeof(float));
        else
            fy_tuner_design_weights(grid, design, bins - round(bins), copies,
                                    bank->tables + path->weights);

        if (shares_filter(bank, place))
            continue;
        if (old)
            memcpy(bank->tables + path->filter, last->tables + old->filter,
                   (size_t)(filter_count(design) * copies) * sizeof(float));
        else
            fy_tuner_design_filter(grid, design, copies, bank->tables + path->filter);
    }
}

static ferry_status build(fy_tuner_bank *bank, const fy_tuner_bank *last, const fy_tuner_grid *grid,
                          const fy_tuner_layout *layout, const fy_tuner_entry *entries)
{
    bank->entries = fy_alloc(bank->count, sizeof *bank->entries);
    bank->paths = fy_alloc(bank->count, sizeof *bank->paths);
    bank->order = fy_alloc(bank->count, sizeof *bank->order);
    if (!bank->entries || !bank->paths || !bank->order)
        return FERRY_ERROR_MEMORY;
    memcpy(bank->entries, entries, (size_t)bank->count * sizeof *entries);
    form_batches(bank);
    size_pieces(bank, grid, layout);
    lay_out_paths(bank, grid, layout->copies);

    bank->tables = fy_alloc(bank->table_floats, sizeof *bank->tables);
    if (!bank->tables)
        return FERRY_ERROR_MEMORY;
    fill_tables(bank, last, grid, layout->copies);
    return FERRY_OK;
}

ferry_status fy_tuner_bank_create(const fy_tuner_grid *grid, const fy_tuner_layout *layout,
                                  const fy_tuner_bank *last, const fy_tuner_entry *entries,
                                  int64_t count, fy_tuner_bank **bank)
{
    *bank = NULL;
    fy_tuner_bank *made = fy_alloc(1, sizeof *made);
    if (!made)
        return FERRY_ERROR_MEMORY;
    *made = (fy_tuner_bank){.count = count};

    ferry_status status = build(made, last, grid, layout, entries);
    if (status == FERRY_OK)
        *bank = made;
    else
        fy_tuner_bank_destroy(made);
    return status;
}

void fy_tuner_bank_destroy(fy_tuner_bank *bank)
{
    if (!bank)
        return;
    fy_free(bank->entries);
    fy_free(bank->paths);
    fy_free(bank->order);
    fy_free(bank->tables);
    fy_free(bank);
}

fy_tuner_span fy_tuner_span_at(const fy_tuner_path *path, int64_t m)
{
    fy_u128 time = ((fy_u128)path->step << 64 | path->step_fraction) * (uint64_t)m;
    /* Where each output has a row of its own, aim at its middle, out of reach of any rounding. */
    if (!path->blends)
        time += (UINT64_C(1) << 63) / path->phases;
    uint32_t newest = (uint32_t)(time >> 64) - (uint32_t)fy_tuner_hop(path->points);
    return (fy_tuner_span){.fraction = (uint64_t)time, .oldest = newest + 1 - path->taps};
}
