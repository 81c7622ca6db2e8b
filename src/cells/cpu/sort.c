#include "cells/cpu/sort.h"

#include <string.h>

#include "base/checked.h"
#include "base/memory.h"
#include "base/pool.h"

enum {
    DIGIT_BITS = 10, /* a line for each digit's output still fits the second-level cache */
    DIGITS = 1 << DIGIT_BITS,
    FEW = 24,      /* up to here, insertion beats clearing the counters */
    CACHED = 32768 /* this many items and their spare fit the second-level cache */
};

static void sort_by_insertion(const fy_keyed *source, fy_keyed *target, int64_t count)
{
    for (int64_t i = 0; i < count; i++) {
        fy_keyed item = source[i];
        int64_t place = i;
        for (; place > 0 && fy_key_of(target[place - 1]) > fy_key_of(item); place--)
            target[place] = target[place - 1];
        target[place] = item;
    }
}

static void count_digits(const fy_keyed *items, int64_t count, int shift, uint32_t digits,
                         uint32_t *counts)
{
    memset(counts, 0, digits * sizeof *counts);
    for (int64_t i = 0; i < count; i++)
        counts[items[i] >> shift & (digits - 1)]++;
}

static void deal(const fy_keyed *source, fy_keyed *target, int64_t count, int shift,
                 uint32_t digits, uint32_t *places)
{
    for (int64_t i = 0; i < count; i++)
        target[places[source[i] >> shift & (digits - 1)]++] = source[i];
}

/* Sorts `source` by the low bits of its keys, from the lowest digit up, into `result`, which is
 * either it or `spare`. */
static void sort_low_bits(fy_keyed *source, fy_keyed *spare, fy_keyed *result, int64_t count,
                          int bits)
{
    if (count <= FEW) {
        sort_by_insertion(source, result, count);
        return;
    }
    int64_t passes = fy_ceil_div(bits, count < DIGITS / 4 ? 6 : DIGIT_BITS);
    int width = (int)fy_ceil_div(bits, fy_max(passes, 1));
    uint32_t digits = 1U << width;
    for (int shift = 32; shift < 32 + bits; shift += width) {
        uint32_t places[DIGITS];
        count_digits(source, count, shift, digits, places);
        uint32_t sum = 0;
        for (uint32_t digit = 0; digit < digits; digit++) {
            uint32_t own = places[digit];
            places[digit] = sum;
            sum += own;
        }
        deal(source, spare, count, shift, digits, places);
        fy_keyed *dealt = spare;
        spare = source;
        source = dealt;
    }
    if (source != result)
        memcpy(result, source, (size_t)count * sizeof *result);
}

/* A long list is first dealt into buckets by its top digit, in one trip through memory that the
 * threads share by parts. Each bucket is then sorted in cache, on its own. */
struct split {
    fy_keyed *items;
    fy_keyed *spare;
    int64_t count;
    int64_t part_size;
    int low_bits;
    uint32_t (*places)[DIGITS]; /* for each part */
    uint32_t starts[DIGITS + 1];
};

enum {
    BUCKETS_PER_TASK = 8
};

static ferry_status count_part(void *context, int64_t part, int worker)
{
    (void)worker;
    struct split *split = context;
    int64_t first = part * split->part_size;
    count_digits(split->items + first, fy_min(split->part_size, split->count - first),
                 32 + split->low_bits, DIGITS, split->places[part]);
    return FERRY_OK;
}

static ferry_status deal_part(void *context, int64_t part, int worker)
{
    (void)worker;
    struct split *split = context;
    int64_t first = part * split->part_size;
    deal(split->items + first, split->spare, fy_min(split->part_size, split->count - first),
         32 + split->low_bits, DIGITS, split->places[part]);
    return FERRY_OK;
}

static ferry_status sort_buckets(void *context, int64_t task, int worker)
{
    (void)worker;
    struct split *split = context;
    for (int64_t digit = task * BUCKETS_PER_TASK; digit < (task + 1) * BUCKETS_PER_TASK; digit++) {
        uint32_t first = split->starts[digit];
        sort_low_bits(split->spare + first, split->items + first, split->items + first,
                      split->starts[digit + 1] - first, split->low_bits);
    }
    return FERRY_OK;
}

static ferry_status split_and_sort(struct split *split, int64_t parts, int threads)
{
    FY_TRY(fy_parallel_for(threads, parts, count_part, split, NULL));
    uint32_t sum = 0;
    for (int digit = 0; digit < DIGITS; digit++) {
        for (int64_t part = 0; part < parts; part++) {
            uint32_t own = split->places[part][digit];
            split->places[part][digit] = sum;
            sum += own;
        }
        split->starts[digit + 1] = sum;
    }
    FY_TRY(fy_parallel_for(threads, parts, deal_part, split, NULL));
    return fy_parallel_for(threads, DIGITS / BUCKETS_PER_TASK, sort_buckets, split, NULL);
}

ferry_status fy_cells_sort_keyed(fy_keyed *items, fy_keyed *spare, int64_t count, int bits,
                                 int threads)
{
    if (count <= CACHED) {
        sort_low_bits(items, spare, items, count, bits);
        return FERRY_OK;
    }
    struct split split = {
        .items = items,
        .spare = spare,
        .count = count,
        .part_size = fy_max(CACHED, fy_ceil_div(count, threads)),
        .low_bits = (int)fy_max(bits - DIGIT_BITS, 0),
    };
    int64_t parts = fy_ceil_div(count, split.part_size);
    split.places = fy_alloc(parts, sizeof *split.places);
    if (!split.places)
        return FERRY_ERROR_MEMORY;
    ferry_status status = split_and_sort(&split, parts, threads);
    fy_free(split.places);
    return status;
}
