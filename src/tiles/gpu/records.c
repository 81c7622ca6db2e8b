#include "tiles/gpu/records.h"

#include <string.h>

/* The squares of this many bytes fit 32 bits. */
#define BYTE_TERMS (UINT32_MAX / (UINT8_MAX * UINT8_MAX))

/* On tensor cores a word of taps costs this much of a float32 instruction, and from this many
 * queries on they beat the direct kernel. */
#define PRODUCT_TAP_COST 0.4
#define LEAST_PRODUCT_QUERIES 4

/* Their local memory holds about this many pixels: those under a query and a row of a tile. */
#define PATCH_WORDS 8192
#define TILE_COLUMNS 100

/* Whether bytes.cl can score the query. */
static bool has_byte_sums(const fy_query *query)
{
    if (query->pixel_type != FERRY_UINT8 || query->metric <= FERRY_METRIC_SSD ||
        (query->masked && !query->binary) || query->terms > BYTE_TERMS)
        return false;
    if (!fy_metric_is_centred(query->metric))
        return true;
    bool one_area = query->channels <= 4;
    for (int64_t channel = 1; channel < query->channels && query->masked; channel++)
        one_area &= query->channel_weights[channel] == query->channel_weights[0];
    return one_area;
}

static int choose_form(const fy_query *query, bool has_float64)
{
    if (query->pixel_type == FERRY_UINT8 && query->score_type == FERRY_UINT32)
        return query->channels == 3 || query->channels == 4 ? TILES_BYTE_PIXELS : TILES_BYTE_RUNS;
    if (fy_query_is_exact(query))
        return TILES_INTEGERS;
    if (has_byte_sums(query))
        return TILES_BYTE_RUNS;
    bool wants_doubles = query->pixel_type == FERRY_FLOAT64 || fy_query_may_cancel(query);
    return wants_doubles && has_float64 ? TILES_DOUBLES : TILES_FLOATS;
}

static bool finds_copies(const fy_query *query, int form)
{
    return form == TILES_FLOATS && fy_metric_is_normed(query->metric) &&
           !fy_metric_is_difference(query->metric);
}

static int64_t row_pitch(const fy_tap_form *form)
{
    return fy_round_up(form->row_taps, 4);
}

static int64_t array_taps(const fy_query *query, const fy_tap_form *form)
{
    return form->planes * query->height * row_pitch(form);
}

static fy_tap_form lay_out(const fy_query *query, int kind, bool weighted)
{
    bool has_shares = kind >= TILES_FLOATS && fy_metric_is_centred(query->metric);
    fy_tap_form form = {
        .form = kind,
        .weighted = weighted,
        .tap_pixels = kind == TILES_BYTE_RUNS ? 4 : 1,
        .number_bytes = kind == TILES_DOUBLES ? 8 : 4,
        .planes = kind == TILES_BYTE_PIXELS ? 1 : query->channels,
        .staged_arrays = weighted ? 2 + has_shares : 1,
    };
    form.row_taps = fy_ceil_div(query->width, form.tap_pixels);
    form.record_bytes =
        (int64_t)sizeof(tiles_query) + (form.staged_arrays + finds_copies(query, kind)) *
                                           array_taps(query, &form) * form.number_bytes;
    return form;
}

fy_tap_form fy_tiles_gpu_form_for(const fy_query *query, bool has_float64)
{
    int kind = choose_form(query, has_float64);
    /* Weights also cut off a row's last run. Beside several sums they cost little, and so are
     * always there, which saves a variant. Under ccorr they are already in the values. */
    bool cuts_runs = kind == TILES_BYTE_RUNS && (query->width % 4 || !fy_query_is_exact(query));
    return lay_out(query, kind,
                   (query->masked || cuts_runs) && query->metric != FERRY_METRIC_CCORR);
}

fy_tap_form fy_tiles_gpu_matrix_form(const fy_query *query)
{
    return lay_out(query, query->channels == 1 ? TILES_BYTE_RUNS : TILES_BYTE_PIXELS, false);
}

/* The instructions for bytes run at half the rate of those for floats. */
double fy_tiles_gpu_term_cost(const fy_query *query, const fy_tap_form *form)
{
    ferry_metric metric = query->metric;
    int normed = fy_metric_is_normed(metric);
    int centred = fy_metric_is_centred(metric);
    if (form->form <= TILES_BYTE_RUNS) {
        int instructions = 1 + (metric == FERRY_METRIC_SSD) + form->weighted + normed + centred;
        return 2.0 * instructions * (double)(form->planes * form->row_taps) /
               (double)(query->channels * query->width);
    }
    if (form->form == TILES_INTEGERS)
        return 4;
    double instructions = 1 + fy_metric_is_difference(metric) + normed * (1 + form->weighted) +
                          centred * (form->weighted ? 4 : 1.6);
    return instructions * (form->form == TILES_DOUBLES ? FY_GPU_DOUBLE_COST : 1);
}

bool fy_tiles_gpu_suits_products(const fy_query *query, const fy_tap_form *form, int64_t count)
{
    bool fits = query->height * (query->width + TILE_COLUMNS) <= PATCH_WORDS;
    return fits && form->form <= TILES_BYTE_RUNS && query->metric != FERRY_METRIC_SAD &&
           !query->masked && query->channels <= 4 && count >= LEAST_PRODUCT_QUERIES;
}

/* A team's queries cost the same, however few of them there are. */
double fy_tiles_gpu_product_cost(const fy_query *query, int64_t count)
{
    double taps = 8 * (double)fy_tiles_gpu_matrix_steps(query);
    return PRODUCT_TAP_COST * taps / (double)query->terms *
           (double)fy_round_up(count, FY_GPU_TEAM_QUERIES) / (double)count;
}

/* Where a pixel goes among integer taps whose rows are `pitch` apart: a word, and a bit of it. */
typedef struct word_place {
    int64_t word;
    int shift;
} word_place;

static word_place place_in(const fy_query *query, int form, int64_t pitch, int64_t channel,
                           int64_t y, int64_t x)
{
    if (form == TILES_BYTE_PIXELS)
        return (word_place){y * pitch + x, 8 * (int)channel};
    int64_t row = (channel * query->height + y) * pitch;
    return form == TILES_BYTE_RUNS ? (word_place){row + x / 4, 8 * (int)(x % 4)}
                                   : (word_place){row + x, 0};
}

static void write_integers(const fy_query *query, const fy_tap_form *form, uint32_t *taps)
{
    uint32_t ones = form->form == TILES_INTEGERS ? UINT32_MAX : UINT8_MAX;
    int64_t count = array_taps(query, form);
    int64_t term = 0;
    for (int64_t channel = 0; channel < query->channels; channel++) {
        for (int64_t y = 0; y < query->height; y++) {
            for (int64_t x = 0; x < query->width; x++, term++) {
                word_place at = place_in(query, form->form, row_pitch(form), channel, y, x);
                taps[at.word] |= (uint32_t)query->pixels[term] << at.shift;
                if (form->weighted && query->weights[term] > 0)
                    taps[count + at.word] |= ones << at.shift;
            }
        }
    }
}

static void write_byte_sums(const fy_query *query, tiles_query *head)
{
    bool centred = fy_metric_is_centred(query->metric);
    int64_t area = query->height * query->width;
    int64_t squared_sums = 0;
    for (int64_t channel = 0; channel < query->channels; channel++) {
        uint32_t sum = 0;
        for (int64_t term = channel * area; term < (channel + 1) * area; term++) {
            uint32_t pixel = (uint32_t)query->pixels[term];
            sum += pixel;
            head->squares += pixel * pixel;
        }
        if (centred)
            head->sums[channel] = sum;
        squared_sums += (int64_t)sum * sum;
    }
    head->area = (uint32_t)query->channel_weights[0];
    head->energy = centred ? (int64_t)head->area * head->squares - squared_sums : head->squares;
    if (fy_metric_is_normed(query->metric))
        head->scale = head->energy > 0 ? (float)(1 / sqrt((double)head->energy)) : 0;
    else if (centred)
        head->scale = 1 / (float)head->area;
}

static void put_real(const fy_tap_form *form, void *numbers, int64_t at, double value)
{
    if (form->form == TILES_DOUBLES)
        memcpy((double *)numbers + at, &value, sizeof value);
    else
        memcpy((float *)numbers + at, &(float){(float)value}, sizeof(float));
}

static void write_reals(const fy_query *query, const fy_tap_form *form, tiles_query *head)
{
    if (query->norm > 0)
        head->scale = ldexpf(1, (int)fy_clamp(-ilogb(query->norm), -120, 120));
    double scale = query->metric == FERRY_METRIC_SSD_NORMED ? head->scale : 1;
    put_real(form, head->norm, 0, query->norm * scale);

    int64_t count = array_taps(query, form);
    for (int64_t row = 0; row < query->channels * query->height; row++) {
        for (int64_t x = 0; x < query->width; x++) {
            int64_t term = row * query->width + x;
            int64_t at = row * row_pitch(form) + x;
            put_real(form, head + 1, at, query->values[term] * scale);
            if (form->staged_arrays > 1)
                put_real(form, head + 1, count + at, query->weights[term]);
            if (form->staged_arrays > 2)
                put_real(form, head + 1, 2 * count + at, query->shares[term]);
            if (finds_copies(query, form->form))
                put_real(form, head + 1, form->staged_arrays * count + at,
                         query->weights[term] > 0 ? query->pixels[term] : NAN);
        }
    }
}

void fy_tiles_gpu_write_record(const fy_query *query, const fy_tap_form *form, int64_t tag,
                               void *record)
{
    memset(record, 0, (size_t)form->record_bytes);
    tiles_query *head = record;
    head->tag = (u32)tag;
    head->scale = 1;
    head->clamps = !query->masked || query->metric != FERRY_METRIC_SSD_NORMED;
    if (form->form >= TILES_FLOATS)
        write_reals(query, form, head);
    else
        write_integers(query, form, (uint32_t *)(head + 1));
    if (form->form <= TILES_BYTE_RUNS && query->metric != FERRY_METRIC_SAD)
        write_byte_sums(query, head);
}

int64_t fy_tiles_gpu_matrix_steps(const fy_query *query)
{
    return fy_ceil_div(query->height * fy_tiles_gpu_matrix_form(query).row_taps, 8);
}

int64_t fy_tiles_gpu_matrix_bytes(const fy_query *query, int64_t query_count)
{
    return fy_round_up(query_count, FY_GPU_MATRIX_QUERIES) * fy_tiles_gpu_matrix_steps(query) * 8 *
           (int64_t)sizeof(uint32_t);
}

/* In a step, lane 4 g + t of a team holds taps t and t + 4 of query g of a block of eight. */
void fy_tiles_gpu_write_column(const fy_query *query, int64_t column, uint32_t *matrix)
{
    fy_tap_form form = fy_tiles_gpu_matrix_form(query);
    uint32_t *lanes = matrix + column / 8 * fy_tiles_gpu_matrix_steps(query) * 64 + column % 8 * 8;
    const double *pixel = query->pixels;
    for (int64_t channel = 0; channel < query->channels; channel++) {
        for (int64_t y = 0; y < query->height; y++) {
            for (int64_t x = 0; x < query->width; x++) {
                word_place at = place_in(query, form.form, form.row_taps, channel, y, x);
                lanes[at.word / 8 * 64 + at.word % 4 * 2 + at.word % 8 / 4] |= (uint32_t)*pixel++
                                                                               << at.shift;
            }
        }
    }
}
