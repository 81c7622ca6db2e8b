#include "tiles/gpu/tiling.h"

#define TEAM_SIZE 32

/* Within this much local memory, several work-groups share each of a card's multiprocessors. The
 * products' registers allow only two, which can so have more. */
#define LOCAL_BYTES (32 << 10)
#define BAND_BYTES (48 << 10)

/* A large tile is this many strips wide, and a large query is staged in chunks of this side. */
#define TILE_STRIPS 4
#define CHUNK_SIDE 32

/* A float32 sum of RUN_TERMS terms, and then of PLAIN_RUNS such sums, is within 1e-5 at worst. */
#define RUN_TERMS 128
#define PLAIN_RUNS 16

/* The size of the equal pieces, of at most `most`, that `size` is cut into. */
static uint32_t even_share(int64_t size, int64_t most)
{
    return (uint32_t)fy_ceil_div(size, fy_ceil_div(size, most));
}

static int64_t local_budget(const fy_tiling_request *request)
{
    return fy_min(LOCAL_BYTES, request->local_bytes - 256);
}

/* A chunk's sides set the order of the sums, so they depend on the query alone. */
static void choose_chunk(const fy_tiling_request *request, tiles_shape *shape)
{
    const fy_query *query = request->query;
    const fy_tap_form *form = request->form;
    shape->height = (u32)query->height;
    shape->width = (u32)query->width;
    shape->channels = (u32)query->channels;
    shape->planes = (u32)form->planes;
    shape->row_taps = (u32)form->row_taps;
    shape->pixel_bytes = (u32)ferry_type_bytes(query->pixel_type);
    shape->paired = request->paired;
    shape->chunk_taps = (u32)fy_min(form->row_taps, CHUNK_SIDE / form->tap_pixels);

    int64_t row_bytes = fy_max(fy_round_up(shape->chunk_taps, 4) * form->tap_pixels, 16) *
                        form->staged_arrays * form->number_bytes;
    int64_t most_rows = CHUNK_SIDE * (int64_t)sizeof(float) / form->number_bytes;
    shape->chunk_rows =
        even_share(query->height, fy_clamp(local_budget(request) / 4 / row_bytes, 1, most_rows));
    shape->run_rows = even_share(shape->chunk_rows, RUN_TERMS / shape->chunk_taps);
    int64_t runs = form->planes * fy_ceil_div(query->height, shape->chunk_rows) *
                   fy_ceil_div(form->row_taps, shape->chunk_taps) *
                   fy_ceil_div(shape->chunk_rows, shape->run_rows);
    shape->compensated = form->form >= TILES_FLOATS && runs > PLAIN_RUNS;
}

/* The longest strip, and piece in pixels, whose sums and pixels stay in about 96 registers. */
static int64_t register_room(const fy_tiling_request *request, const tiles_shape *shape)
{
    ferry_metric metric = request->query->metric;
    if (request->form->form == TILES_DOUBLES)
        return fy_metric_is_centred(metric) ? 4 : 8;
    if (!request->specialised || fy_metric_is_normed(metric) || fy_metric_is_centred(metric))
        return 12;
    return shape->compensated || request->query->score_type == FERRY_UINT64 ? 16 : 24;
}

/* A whole row if it fits. Else strips start on quads, and overhang as little as they can. */
static int64_t choose_strip(int64_t columns, int64_t most)
{
    if (columns <= most)
        return columns;
    int64_t best = most;
    for (int64_t strip = most - 4; 2 * strip >= most && strip > 0; strip -= 4)
        if (fy_ceil_div(columns, strip) * (strip + 2) < fy_ceil_div(columns, best) * (best + 2))
            best = strip;
    return best;
}

/* A whole row if it fits, else what cuts every chunk's rows evenly, if anything does. */
static int64_t choose_piece(const tiles_shape *shape, int64_t most)
{
    if (shape->row_taps <= most)
        return shape->row_taps;
    for (int64_t piece = most / 4 * 4; piece >= 4; piece -= 4)
        if (shape->row_taps % piece == 0 && shape->chunk_taps % piece == 0)
            return piece;
    return fy_clamp(most / 4 * 4, 4, 8);
}

static void set_patch(const fy_tap_form *form, int64_t rows, int64_t columns, tiles_shape *shape)
{
    shape->patch_rows = (u32)rows + shape->chunk_rows - 1;
    shape->patch_quads = (u32)fy_ceil_div(columns + form->tap_pixels * (shape->chunk_taps - 1), 4);
    shape->patch_pitch = 4 * (shape->patch_quads | 1);
}

/* Sets the patch. The memory holds pixels and taps, and later the scores or the units' bests. */
static int64_t count_local_bytes(const fy_tiling_request *request, fy_tiling *tiling)
{
    const fy_tap_form *form = request->form;
    tiles_shape *shape = &tiling->shape;
    if (!form)
        return 0;
    set_patch(form, shape->rows, fy_tiling_columns(tiling), shape);
    int64_t quads = (int64_t)shape->images * shape->patch_rows * shape->patch_pitch / 4 +
                    (shape->paired ? shape->images : 1) * form->staged_arrays * shape->chunk_rows *
                        fy_ceil_div(shape->chunk_taps, 4);
    int64_t scores = (int64_t)shape->images * shape->rows * (fy_tiling_columns(tiling) | 1);
    int64_t bytes = fy_max(quads * 4 * form->number_bytes,
                           scores * ferry_type_bytes(request->query->score_type));
    return fy_max(bytes, 3 * (int64_t)sizeof(uint32_t) * request->group_limit);
}

/* Gives every work-item a strip if it can. */
static void choose_tile(const fy_tiling_request *request, fy_tiling *tiling)
{
    tiles_shape *shape = &tiling->shape;
    int64_t items = request->group_limit;
    int64_t rows = request->maps[1];
    int64_t strips = fy_ceil_div(request->maps[2], tiling->strip);
    shape->images = 1;
    shape->strips = even_share(strips, fy_clamp(items / rows, fy_min(TILE_STRIPS, items), items));
    shape->rows = even_share(rows, items / shape->strips);
    while (count_local_bytes(request, tiling) > local_budget(request) &&
           shape->rows * shape->strips > 1) {
        if (shape->strips > TILE_STRIPS || shape->rows == 1 ||
            (shape->strips > 1 && shape->rows < shape->chunk_rows / 2))
            shape->strips = even_share(strips, shape->strips - 1);
        else
            shape->rows = even_share(rows, shape->rows - 1);
    }
    shape->whole = shape->rows >= rows && shape->strips >= strips;
}

/* Small maps share a work-group. A specialised one is as large as leaves the fewest lanes idle. */
static void choose_images(const fy_tiling_request *request, fy_tiling *tiling)
{
    tiles_shape *shape = &tiling->shape;
    int64_t each = (int64_t)shape->rows * shape->strips;
    int64_t most = shape->whole ? request->group_limit / each : 1;
    if (!request->specialised)
        most = fy_min(most, request->maps[0]);
    int64_t best = 1;
    for (shape->images = 2;
         shape->images <= most && count_local_bytes(request, tiling) <= local_budget(request);
         shape->images++) {
        int64_t lanes = fy_round_up(shape->images * each, TEAM_SIZE);
        if (!request->specialised ||
            shape->images * fy_round_up(best * each, TEAM_SIZE) >= best * lanes)
            best = shape->images;
    }
    shape->images = (u32)best;
}

fy_tiling fy_tiles_gpu_tile(const fy_tiling_request *request)
{
    const fy_tap_form *form = request->form;
    fy_tiling tiling = {
        .strip = 4, .group_size = request->group_limit, .specialised = request->specialised};
    if (form) {
        choose_chunk(request, &tiling.shape);
        tiling.strip = register_room(request, &tiling.shape);
        tiling.piece = form->tap_pixels > 1 ? 4 : 8;
    }
    if (form && request->specialised) {
        tiling.piece = choose_piece(&tiling.shape, fy_max(tiling.strip, 16) / form->tap_pixels);
        tiling.strip = choose_strip(request->maps[2], tiling.strip);
    }
    choose_tile(request, &tiling);
    choose_images(request, &tiling);

    const tiles_shape *shape = &tiling.shape;
    int64_t bytes = count_local_bytes(request, &tiling);
    if (request->specialised)
        tiling.group_size =
            fy_min(fy_round_up((int64_t)shape->images * shape->rows * shape->strips, TEAM_SIZE),
                   request->group_limit);
    if (form)
        tiling.local_quads = fy_ceil_div(request->specialised ? bytes : local_budget(request),
                                         4 * form->number_bytes);
    return tiling;
}

/* Sets the patch. This is the size of `band` in products.cl, and of what the kernel has beside it.
 */
static int64_t count_band_bytes(const fy_query *query, const fy_tap_form *form, int64_t columns,
                                fy_banding *banding)
{
    tiles_shape *shape = &banding->shape;
    set_patch(form, banding->band, columns + form->tap_pixels - 1, shape);
    int64_t means = fy_metric_is_centred(query->metric) ? query->channels : 0;
    int64_t window_bytes = (means || fy_metric_is_normed(query->metric) ? 16 : 4) + 4 * means;
    return 4 * (int64_t)shape->patch_rows * shape->patch_pitch +
           banding->band * (columns * window_bytes + (1 + means) * 16 * shape->patch_quads) +
           64 * FY_GPU_TEAM_QUERIES * banding->query_teams + 24 * banding->group_size + 256;
}

fy_banding fy_tiles_gpu_band(const fy_tiling_request *request, const fy_tiling *tiling,
                             int64_t query_count)
{
    fy_tap_form form = fy_tiles_gpu_matrix_form(request->query);
    fy_banding banding = {.shape = tiling->shape, .query_teams = 1, .group_size = TEAM_SIZE};
    if (request->group_limit < TEAM_SIZE)
        return banding;
    while (2 * banding.group_size <= request->group_limit)
        banding.group_size *= 2;
    while (banding.query_teams * FY_GPU_TEAM_QUERIES < query_count &&
           banding.query_teams * TEAM_SIZE < banding.group_size)
        banding.query_teams *= 2;

    tiles_shape *shape = &banding.shape;
    shape->planes = 1;
    shape->images = 1;
    shape->chunk_rows = shape->height;
    shape->chunk_taps = shape->row_taps = (u32)form.row_taps;
    banding.band = shape->rows;
    while (banding.band > 0 &&
           count_band_bytes(request->query, &form, fy_tiling_columns(tiling), &banding) >
               fy_min(BAND_BYTES, request->local_bytes))
        banding.band = banding.band > 1 ? even_share(shape->rows, banding.band - 1) : 0;
    return banding;
}

uint32_t fy_tiles_gpu_reads(const fy_tap_form *form, const fy_tiling *tiling,
                            const ferry_array *images, int64_t alignment)
{
    const int64_t *strides = images->strides;
    int64_t channels = images->shape[FY_AXIS_CHANNEL];
    int64_t element = ferry_type_bytes(images->type);
    bool bytes = form->form <= TILES_BYTE_RUNS;
    bool interleaved = form->form == TILES_BYTE_PIXELS && channels >= 3 &&
                       strides[FY_AXIS_CHANNEL] == 1 && strides[FY_AXIS_X] == channels;
    bool planar = strides[FY_AXIS_X] == element && (bytes || element == form->number_bytes);

    int64_t offsets = alignment | strides[FY_AXIS_Y];
    offsets |= images->shape[FY_AXIS_IMAGE] > 1 ? strides[FY_AXIS_IMAGE] : 0;
    offsets |= planar && channels > 1 ? strides[FY_AXIS_CHANNEL] : 0;
    bool whole_quads = images->shape[FY_AXIS_X] % 4 == 0 &&
                       (tiling->shape.whole || fy_tiling_columns(tiling) % 4 == 0);
    if (!whole_quads || offsets % (bytes ? 4 : 16) != 0)
        return TILES_ELEMENTS;
    return interleaved ? TILES_INTERLEAVED : planar ? TILES_PLANAR : TILES_ELEMENTS;
}
