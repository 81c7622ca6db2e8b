#include "tiles/dense.h"

#include <string.h>

#include "base/memory.h"

/* A patch is about as wide as a match's reach, between these powers of two. */
#define LEAST_PATCH_BITS 2
#define MOST_PATCH_BITS 5 /* so that a row of one lies in one word of `alive` */

#define SIGN_BIT ((uint64_t)1 << 63)

/* A cost as an integer, the higher the better. No cost has a merit of 0, which stands for none. */
typedef uint64_t merit;

/* The patch's best window, which may have been erased since it was found. */
typedef struct patch {
    merit best;
    int32_t y;
    int32_t x;
} patch;

struct fy_dense_map {
    const fy_spacing *spacing;
    int64_t rows;
    int64_t columns;
    ferry_type type; /* the narrowest that holds the costs */
    char *costs;
    uint32_t *alive; /* a bit for each window that is stored and not erased */
    int64_t alive_pitch;
    int patch_bits;
    int64_t patches_across;
    int64_t patch_count;
    patch *patches; /* row by row, until they become a heap */
    /* Since the last sample. */
    int64_t stored;
    merit highest;
    fy_candidate sample;
};

static merit merit_of(double cost)
{
    uint64_t bits;
    cost += 0.0; /* minus zero ties with zero */
    memcpy(&bits, &cost, sizeof bits);
    return bits & SIGN_BIT ? bits : ~bits ^ SIGN_BIT;
}

static double cost_of(merit value)
{
    uint64_t bits = value & SIGN_BIT ? value : ~value ^ SIGN_BIT;
    double cost;
    memcpy(&cost, &bits, sizeof cost);
    return cost;
}

static bool precedes(const patch *a, const patch *b)
{
    if (a->best != b->best)
        return a->best > b->best;
    return a->y != b->y ? a->y < b->y : a->x < b->x;
}

ferry_status fy_tiles_dense_create(const fy_spacing *spacing, ferry_type score_type, int64_t rows,
                                   int64_t columns, fy_dense_map **map)
{
    int bits = LEAST_PATCH_BITS;
    while (bits < MOST_PATCH_BITS && (4 << 2 * bits) / spacing->reach[0] <= spacing->reach[1])
        bits++;
    ferry_type type =
        score_type == FERRY_UINT32 || score_type == FERRY_FLOAT32 ? score_type : FERRY_FLOAT64;
    fy_dense_map *made = fy_alloc(1, sizeof *made);
    if (!made)
        return FERRY_ERROR_MEMORY;
    *made = (fy_dense_map){
        .spacing = spacing,
        .rows = rows,
        .columns = columns,
        .type = type,
        .costs = fy_alloc(rows * columns, (size_t)ferry_type_bytes(type)),
        .alive_pitch = fy_ceil_div(columns, 32),
        .patch_bits = bits,
        .patches_across = fy_ceil_div(columns, 1 << bits),
    };
    made->patch_count = fy_ceil_div(rows, 1 << bits) * made->patches_across;
    made->patches = fy_alloc_zeroed(made->patch_count, sizeof(patch));
    made->alive = fy_alloc_zeroed(rows * made->alive_pitch, sizeof(uint32_t));
    if (!made->costs || !made->alive || !made->patches) {
        fy_tiles_dense_destroy(made);
        return FERRY_ERROR_MEMORY;
    }
    *map = made;
    return FERRY_OK;
}

void fy_tiles_dense_destroy(fy_dense_map *map)
{
    if (map) {
        fy_free(map->costs);
        fy_free(map->alive);
        fy_free(map->patches);
    }
    fy_free(map);
}

static char *cost_at(const fy_dense_map *map, int64_t y, int64_t x)
{
    return map->costs + (y * map->columns + x) * (map->type == FERRY_FLOAT64 ? 8 : 4);
}

void fy_tiles_dense_store(fy_dense_map *map, const fy_candidate *windows, int64_t count)
{
    fy_dense_map own = *map; /* which the stores below cannot alias */
    for (const fy_candidate *window = windows; window < windows + count; window++) {
        merit value = merit_of(window->cost);
        fy_store_score(own.type, window->cost, cost_at(&own, window->y, window->x));
        own.alive[window->y * own.alive_pitch + (window->x >> 5)] |= 1U << (window->x & 31);
        patch *home = &own.patches[(window->y >> own.patch_bits) * own.patches_across +
                                   (window->x >> own.patch_bits)];
        if (__builtin_expect(value >= home->best, 0)) {
            patch entry = {value, window->y, window->x};
            if (precedes(&entry, home))
                *home = entry;
        }
        if (value > own.highest) {
            own.highest = value;
            own.sample = *window;
        }
    }
    own.stored += count;
    *map = own;
}

bool fy_tiles_dense_sample(fy_dense_map *map, int64_t interval, fy_candidate *sample)
{
    if (map->stored < interval)
        return false;
    *sample = map->sample;
    map->stored = 0;
    map->highest = 0;
    return true;
}

static void sift_down(patch *heap, int64_t count, int64_t at)
{
    patch moved = heap[at];
    for (int64_t child = 2 * at + 1; child < count; at = child, child = 2 * at + 1) {
        child += child + 1 < count && precedes(&heap[child + 1], &heap[child]);
        if (!precedes(&heap[child], &moved))
            break;
        heap[at] = heap[child];
    }
    heap[at] = moved;
}

static void form_heap(fy_dense_map *map)
{
    for (int64_t index = map->patch_count / 2; index-- > 0;)
        sift_down(map->patches, map->patch_count, index);
}

static void find_best(const fy_dense_map *map, patch *area)
{
    int64_t side = 1 << map->patch_bits;
    int64_t top = area->y & -side;
    int64_t left = area->x & -side;
    uint32_t within = UINT32_MAX >> (32 - fy_min(side, map->columns - left));
    patch found = {0, area->y, area->x};
    for (int64_t y = top; y < fy_min(top + side, map->rows); y++) {
        uint32_t alive = map->alive[y * map->alive_pitch + left / 32] >> left % 32 & within;
        for (; alive; alive &= alive - 1) {
            int64_t x = left + __builtin_ctz(alive);
            merit value = merit_of(ferry_element_value(map->type, cost_at(map, y, x)));
            if (__builtin_expect(value > found.best, 0))
                found = (patch){value, (int32_t)y, (int32_t)x};
        }
    }
    *area = found;
}

/* What a match suppresses in each row, from `rows` - 1 above it to as many below: the columns from
 * spans[row][0] up to spans[row][1], counted from its own. */
typedef struct footprint {
    int64_t rows;
    int64_t (*spans)[2];
} footprint;

static ferry_status trace_footprint(const fy_dense_map *map, fy_candidate match, footprint *shape)
{
    shape->rows = fy_min(map->spacing->reach[0], map->rows);
    shape->spans = fy_alloc(2 * shape->rows - 1, sizeof *shape->spans);
    if (!shape->spans)
        return FERRY_ERROR_MEMORY;
    int64_t columns = fy_min(map->spacing->reach[1], map->columns);
    match.y = match.x = 0;
    for (int64_t row = 0; row < 2 * shape->rows - 1; row++) {
        fy_candidate window = match;
        window.y = (int32_t)(row - shape->rows + 1);
        int64_t *span = shape->spans[row];
        span[0] = span[1] = 0;
        for (window.x = (int32_t)(1 - columns); window.x < columns; window.x++) {
            if (!fy_tiles_are_too_close(map->spacing, &match, &window))
                continue;
            span[0] = span[0] == span[1] ? window.x : span[0];
            span[1] = window.x + 1;
        }
    }
    return FERRY_OK;
}

static bool is_erased(const fy_dense_map *map, int64_t y, int64_t x)
{
    return !(map->alive[y * map->alive_pitch + x / 32] >> x % 32 & 1);
}

static void erase_span(const fy_dense_map *map, int64_t y, int64_t first, int64_t end)
{
    uint32_t *words = map->alive + y * map->alive_pitch;
    for (int64_t x = fy_max(first, 0), count; x < fy_min(end, map->columns); x += count) {
        count = fy_min(32 - x % 32, end - x);
        words[x / 32] &= ~(UINT32_MAX >> (32 - count) << x % 32);
    }
}

static void erase_around(const fy_dense_map *map, const footprint *shape, int64_t y, int64_t x)
{
    erase_span(map, y, x, x + 1);
    for (int64_t row = fy_max(0, y - shape->rows + 1); row < fy_min(y + shape->rows, map->rows);
         row++) {
        const int64_t *span = shape->spans[row - y + shape->rows - 1];
        erase_span(map, row, x + span[0], x + span[1]);
    }
}

ferry_status fy_tiles_dense_take_matches(fy_dense_map *map, fy_candidate model, int64_t top,
                                         const fy_candidate *last, fy_candidates *matches)
{
    footprint shape;
    ferry_status status = trace_footprint(map, model, &shape);
    form_heap(map);
    patch *first = map->patches;
    while (top > 0 && first->best > 0 && status == FERRY_OK) {
        if (is_erased(map, first->y, first->x)) {
            find_best(map, first);
            sift_down(map->patches, map->patch_count, 0);
            continue;
        }
        model.cost = cost_of(first->best);
        model.y = first->y;
        model.x = first->x;
        if (fy_candidate_precedes(last, &model))
            break;
        erase_around(map, &shape, model.y, model.x);
        status = fy_tiles_candidates_reserve(matches, 1);
        if (status == FERRY_OK)
            matches->items[matches->count++] = model;
        top--;
    }
    fy_free(shape.spans);
    return status;
}
