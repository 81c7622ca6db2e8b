/* A set of channels, laid out for an engine. It is read-only: a change makes a new one. */
#ifndef FY_TUNER_BANK_H
#define FY_TUNER_BANK_H

#include "tuner/design.h"

/* How an engine wants its bank. */
typedef struct fy_tuner_layout {
    int64_t copies;        /* of each weight and tap, side by side */
    int64_t piece_samples; /* enough to keep the device busy */
    int64_t piece_points;  /* the most that a piece's bands, or its outputs, should come to */
} fy_tuner_layout;

typedef struct fy_tuner_entry {
    ferry_tuner_channel channel;
    fy_tuner_design design;
    int64_t was; /* its index in the bank before, or -1 if it is new */
} fy_tuner_entry;

/* Neighbours in the bank's order, whose bands have one size and are transformed together. */
typedef struct fy_tuner_batch {
    int64_t first;
    int64_t count;
    int64_t points;
} fy_tuner_batch;

#define FY_TUNER_MAX_BATCHES 16

typedef struct fy_tuner_bank {
    int64_t count;
    fy_tuner_entry *entries;
    fy_tuner_path *paths;
    int64_t *order; /* the channels' indices, by the size of their bands */
    fy_tuner_batch batches[FY_TUNER_MAX_BATCHES];
    int64_t batch_count;
    int64_t points; /* of all the bands */

    float *tables; /* every path's weights and filter */
    int64_t table_floats;
    int64_t ring_samples;

    /* The most in one piece. */
    int64_t piece_samples;
    int64_t piece_blocks;
} fy_tuner_bank;

/* The entries have their designs. `last` is the bank before, or NULL. */
ferry_status fy_tuner_bank_create(const fy_tuner_grid *grid, const fy_tuner_layout *layout,
                                  const fy_tuner_bank *last, const fy_tuner_entry *entries,
                                  int64_t count, fy_tuner_bank **bank);
void fy_tuner_bank_destroy(fy_tuner_bank *bank);

/* The span that starts at a channel's output m. Its target and start are left at 0. */
fy_tuner_span fy_tuner_span_at(const fy_tuner_path *path, int64_t m);

#endif
