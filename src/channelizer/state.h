/* A channelizer, as its three faces see it: channelizer.c, slots.c and process.c. */
#ifndef FY_CHANNELIZER_STATE_H
#define FY_CHANNELIZER_STATE_H

#include <ferry/plan.h>

#include <pthread.h>

#include "channelizer/engine.h"

/* What goes with a slot. The producer writes it before the submit; the stage and then the consumer
 * read it. */
typedef struct fy_submission {
    fy_settings settings;
    int64_t history_size; /* that the ring must have by now */
    int64_t position;
    /* These two lie in the slot, unless they have a buffer of their own. */
    ferry_array samples;
    ferry_array output;
    bool counted; /* its power has been added */
} fy_submission;

struct ferry_channelizer {
    /* Fixed. */
    ferry_device *device;
    ferry_choice choice;
    fy_shape shape;
    ferry_type format;
    ferry_channelizer_order order;
    int64_t slot_samples;
    int64_t slots;

    /* For the stage, or for a blocking call while no slot is in flight. */
    fy_channelizer_engine *engine;
    fy_history history;
    ferry_queue *queue;
    ferry_buffer *piece_power; /* these two are NULL unless power is measured */
    float *piece_power_copy;

    fy_submission *submissions; /* one for each slot */

    /* The producer's. */
    int64_t acquired_sequence;
    bool acquired;
    bool finished;

    pthread_mutex_t lock; /* guards the rest */
    fy_settings settings;
    int64_t history_size;
    int64_t position;
    ferry_pipeline *pipeline; /* made on first use */
    bool cancelled;
    double *power;
    int64_t power_frames;
};

/* channelizer.c */

/* Gives a submission the settings and the position that hold now. */
void fy_channelizer_stamp(ferry_channelizer *channelizer, fy_submission *submission);

/* Moves the position on, once the samples are surely taken. */
void fy_channelizer_advance(ferry_channelizer *channelizer, int64_t samples);

/* Computes a piece and remembers its samples. */
ferry_status fy_channelizer_run(ferry_channelizer *channelizer, ferry_queue *queue,
                                int64_t history_size, const fy_piece *piece);

void fy_channelizer_add_power(ferry_channelizer *channelizer, const float *sums, int64_t frames);

int64_t fy_channelizer_result_bytes(const ferry_channelizer *channelizer, int64_t outputs,
                                    int64_t frames);

/* slots.c */

ferry_status fy_channelizer_pipeline(ferry_channelizer *channelizer, ferry_pipeline **pipeline);

/* A packed view of no memory yet, for frames that lie in a slot. */
ferry_array fy_channelizer_slot_frames(int64_t outputs, int64_t frames,
                                       ferry_channelizer_order order);

/* Adds the power that came back in a slot, unless it has been added. */
void fy_channelizer_count_slot(ferry_channelizer *channelizer, const ferry_slot *slot);

static inline fy_submission *fy_channelizer_submission(const ferry_channelizer *channelizer,
                                                       int64_t sequence)
{
    return &channelizer->submissions[sequence % channelizer->slots];
}

#endif
