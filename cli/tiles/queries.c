#include "tiles/queries.h"

#include "failure.h"
#include "formats/io/output.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

static bool keep_stack(void *user, image_stack stack)
{
    image_file *file = user;
    image_stack *grown = reallocarray(file->stacks, file->stack_count + 1, sizeof *grown);
    if (!grown) {
        free(stack.storage);
        return FAIL("%s: out of memory", file->contents.name);
    }
    file->stacks = grown;
    file->stacks[file->stack_count++] = stack;
    return true;
}

static bool load_file(const char *path, int64_t channels, image_file *file)
{
    image_sink sink = {.take = keep_stack, .user = file};
    return output_protect(path) && input_open(path, &file->contents) &&
           image_decode(&file->contents, channels, &sink);
}

static void free_file(image_file *file)
{
    for (int64_t i = 0; i < file->stack_count; i++)
        free(file->stacks[i].storage);
    free(file->stacks);
    input_close(&file->contents);
}

/* Gives `array` room for one packed image as large as the query, in place of what it had. */
static bool allocate_like(const query *tile, ferry_type type, int64_t channels, ferry_array *array)
{
    free(array->data);
    const int64_t *shape = tile->original.shape;
    *array = image_packed(NULL, type, 1, shape[AXIS_Y], shape[AXIS_X], channels);
    array->data = calloc(1, image_packed_bytes(array));
    return array->data || FAIL("out of memory for the query");
}

/* ---- Masks ---- */

/* From 0 to 1, in the first image of `stack`. */
static double opacity(const image_stack *stack, int64_t y, int64_t x)
{
    if (!stack->has_alpha)
        return 1;
    const ferry_array *pixels = &stack->pixels;
    int bits = 8 * (int)ferry_type_bytes(pixels->type);
    double opaque = is_floating(pixels->type) ? 1 : ldexp(1, bits) - 1;
    return image_value(pixels, y, x, pixels->shape[AXIS_CHANNEL] - 1) / opaque;
}

/* Checks the weights in tile->mask, and keeps them in the form that the library searches fastest:
 * none if all are 1, and bytes if all are 0 or 1. */
static bool settle_mask(const char *name, query *tile)
{
    const double *weights = tile->mask.data;
    int64_t count = image_packed_bytes(&tile->mask) / (int64_t)sizeof *weights;
    int64_t zeroes = 0;
    int64_t ones = 0;
    for (int64_t i = 0; i < count; i++) {
        if (!isfinite(weights[i]) || weights[i] < 0)
            return FAIL("%s: the mask has a weight of %g; make all finite and not negative", name,
                        weights[i]);
        zeroes += weights[i] == 0;
        ones += weights[i] == 1;
    }
    if (zeroes == count)
        return FAIL("%s: the mask or alpha is zero everywhere; leave some pixels to compare", name);
    if (zeroes + ones < count)
        return true;

    ferry_array wide = tile->mask;
    tile->mask = (ferry_array){0};
    bool ok =
        ones == count || (allocate_like(tile, FERRY_UINT8, wide.shape[AXIS_CHANNEL], &tile->mask) &&
                          convert_pixels(&wide, (working_type){.type = FERRY_UINT8}, &tile->mask));
    free(wide.data);
    return ok;
}

static bool mask_from_alpha(const char *name, const image_stack *stack, query *tile)
{
    if (!allocate_like(tile, FERRY_FLOAT64, 1, &tile->mask))
        return false;
    double *weight = tile->mask.data;
    for (int64_t y = 0; y < tile->mask.shape[AXIS_Y]; y++)
        for (int64_t x = 0; x < tile->mask.shape[AXIS_X]; x++)
            *weight++ = opacity(stack, y, x);
    return settle_mask(name, tile);
}

static bool mask_suits(const image_file *file, const query *tile)
{
    const char *name = file->contents.name;
    const int64_t *wanted = tile->original.shape;
    ferry_array mask = image_colours(&file->stacks[0]);
    if (file->stack_count > 1 || mask.shape[AXIS_IMAGE] > 1)
        return FAIL("%s: holds several images; save the mask alone", name);
    if (mask.shape[AXIS_Y] != wanted[AXIS_Y] || mask.shape[AXIS_X] != wanted[AXIS_X])
        return FAIL("%s: the mask is %" PRId64 "x%" PRId64 "; make it the query's size, %" PRId64
                    "x%" PRId64,
                    name, mask.shape[AXIS_X], mask.shape[AXIS_Y], wanted[AXIS_X], wanted[AXIS_Y]);
    int64_t channels = mask.shape[AXIS_CHANNEL];
    if (channels != 1 && channels != 3 && channels != wanted[AXIS_CHANNEL])
        return FAIL("%s: the mask has %" PRId64 " channels and the query %" PRId64
                    "; save it with one",
                    name, channels, wanted[AXIS_CHANNEL]);
    return true;
}

/* Integers are on or off, and floats are weights. */
static bool mask_from_file(const image_file *file, query *tile)
{
    if (!mask_suits(file, tile))
        return false;
    ferry_array source = image_colours(&file->stacks[0]);
    int64_t channels = tile->original.shape[AXIS_CHANNEL];
    if (source.shape[AXIS_CHANNEL] != channels)
        channels = 1;
    if (!allocate_like(tile, FERRY_FLOAT64, channels, &tile->mask) ||
        !convert_pixels(&source, (working_type){.type = FERRY_FLOAT64}, &tile->mask))
        return false;

    double *weight = tile->mask.data;
    for (int64_t y = 0; y < source.shape[AXIS_Y]; y++)
        for (int64_t x = 0; x < source.shape[AXIS_X]; x++)
            for (int64_t c = 0; c < channels; c++, weight++)
                *weight = (is_floating(source.type) ? *weight : *weight != 0) *
                          opacity(&file->stacks[0], y, x);
    return settle_mask(file->contents.name, tile);
}

/* ---- The set ---- */

/* `stack` holds one image. */
static bool add_query(query_set *set, const image_stack *stack, const image_file *mask)
{
    const char *name = set->file.contents.name;
    query *tile = &set->queries[set->count++];
    tile->original = image_colours(stack);
    if (tile->original.shape[AXIS_CHANNEL] != set->channels)
        return FAIL("%s: query %" PRId64 " differs from the first in its channels; save it apart",
                    name, set->count - 1);
    if (mask)
        return mask_from_file(mask, tile);
    return !stack->has_alpha || mask_from_alpha(name, stack, tile);
}

static bool add_queries(query_set *set, const image_file *mask)
{
    const image_stack *stacks = set->file.stacks;
    int64_t total = stacks[0].pixels.shape[AXIS_IMAGE];
    for (int64_t i = 1; i < set->file.stack_count; i++)
        total += stacks[i].pixels.shape[AXIS_IMAGE];
    set->channels = image_colours(&stacks[0]).shape[AXIS_CHANNEL];
    set->queries = calloc(total, sizeof *set->queries);
    if (!set->queries)
        return FAIL("out of memory for the queries");

    for (int64_t i = 0; i < set->file.stack_count; i++) {
        for (int64_t n = 0; n < stacks[i].pixels.shape[AXIS_IMAGE]; n++) {
            image_stack one = stacks[i];
            one.pixels = image_slice(one.pixels, AXIS_IMAGE, n, 1);
            if (!add_query(set, &one, mask))
                return false;
        }
    }
    return true;
}

bool queries_load(const char *path, const char *mask_path, bool pairwise, query_set *set)
{
    *set = (query_set){0};
    image_file mask = {0};
    bool ok = load_file(path, pairwise ? 1 : IMAGE_ANY_CHANNELS, &set->file) &&
              (!mask_path || load_file(mask_path, IMAGE_ANY_CHANNELS, &mask)) &&
              add_queries(set, mask_path ? &mask : NULL);
    free_file(&mask);
    return ok;
}

bool queries_suit_pairs(const query_set *set)
{
    const char *name = set->file.contents.name;
    const int64_t *first = set->queries[0].original.shape;
    for (int64_t i = 0; i < set->count; i++) {
        const int64_t *shape = set->queries[i].original.shape;
        if (shape[AXIS_Y] != first[AXIS_Y] || shape[AXIS_X] != first[AXIS_X])
            return FAIL("%s: query %" PRId64 " differs in size from the first; pairs need one size",
                        name, i);
        if (set->queries[i].mask.data)
            return FAIL("%s: query %" PRId64 " is partly transparent, and pairs take no mask; "
                        "save it without alpha",
                        name, i);
    }
    return true;
}

void queries_free(query_set *set)
{
    for (int64_t i = 0; i < set->count; i++) {
        free(set->queries[i].mask.data);
        free(set->queries[i].working.data);
        free(set->queries[i].luma.data);
    }
    free(set->queries);
    free_file(&set->file);
}

static bool convert_query(const query *tile, working_type working, int64_t channels,
                          ferry_array *converted)
{
    return allocate_like(tile, working.type, channels, converted) &&
           convert_pixels(&tile->original, working, converted);
}

bool queries_convert(query_set *set, working_type *working)
{
    for (int64_t i = 0; i < set->count; i++)
        working_type_widen(working, set->queries[i].original.type);
    for (int64_t i = 0; i < set->count; i++) {
        query *tile = &set->queries[i];
        if (!convert_query(tile, *working, set->channels, &tile->working) ||
            (set->channels == 3 && !convert_query(tile, *working, 1, &tile->luma)))
            return false;
    }
    return true;
}

ferry_array query_pixels(const query *tile, bool against_grey)
{
    return against_grey && tile->luma.data ? repeat_grey(tile->luma, 3) : tile->working;
}

ferry_tiles_query query_for_library(const query *tile, bool against_grey)
{
    return (ferry_tiles_query){as_query(query_pixels(tile, against_grey)),
                               tile->mask.data ? as_query(tile->mask) : tile->mask};
}

bool query_fits(const query *tile, const ferry_tiles_options *options, const ferry_array *pixels)
{
    bool fits;
    return ferry_tiles_fits(&tile->original.shape[AXIS_Y], &pixels->shape[AXIS_Y], options,
                            &fits) != FERRY_OK ||
           fits;
}
