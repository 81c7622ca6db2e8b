/* A channelizer, as the files of this folder see it. */
#ifndef FY_CHANNELIZER_STATE_H
#define FY_CHANNELIZER_STATE_H

#include <ferry/plan.h>

#include <pthread.h>

#include "channelizer/engine.h"
#include "device/call.h"

/* What goes with a slot. The producer writes it before the submit; the stage and then the consumer
 * read it. */
typedef struct fy_submission {
    fy_piece piece;       /* which holds a reference to its settings; its arrays lie in the slot */
    int64_t history_size; /* that the ring must have by now */
    bool counted;         /* its tally has been added */
} fy_submission;

struct ferry_channelizer {
    /* Fixed. */
    ferry_device *device;
    ferry_choice choice;
    fy_spec spec;
    bool measures_power;
    int64_t slot_samples;
    int64_t slots;

    /* For the stage, or for a call under the guard while no slot is in flight. */
    fy_guard guard;
    fy_channelizer_engine *engine;
    fy_history history;
    /* That of the calls that work in place, which stays on the device until it is asked for. */
    ferry_buffer *tally;

    fy_submission *submissions; /* one for each slot */

    /* The producer's. */
    int64_t acquired_sequence;
    bool acquired;
    bool finished;
    bool enqueued; /* work may still be on a caller's queue */

    pthread_mutex_t lock; /* guards the rest */
    fy_settings settings;
    int64_t history_size;
    int64_t position;
    int64_t zeros;                  /* how many of the latest samples are known to be zeros */
    ferry_pipeline *pipeline;       /* made on first use */
    ferry_pipeline_counters blocks; /* of host arrays, which count as slots do */
    bool cancelled;
    int64_t tally_frames;
    double *power;
    int64_t power_frames;
    int64_t clipped;
};

/* stream.c */

/* fy_samples_view, for samples that are real if the channelizer's are. */
ferry_status fy_channelizer_view_samples(const ferry_channelizer *channelizer,
                                         const ferry_array *samples, const char *name,
                                         ferry_array *view);

/* Makes a view one of the device's memory. Host samples are packed on the way, since the filter
 * reads such the fastest. */
ferry_status fy_channelizer_bring_samples(fy_call *call, ferry_array *samples);

/* Starts a stream with nothing before it. */
ferry_status fy_channelizer_start_at(ferry_channelizer *channelizer, ferry_queue *queue,
                                     int64_t position);

/* Gives a submission the settings and the position that hold now. */
void fy_channelizer_stamp(ferry_channelizer *channelizer, fy_submission *submission);

/* Moves the position on, once a piece's samples are surely taken. */
void fy_channelizer_advance(ferry_channelizer *channelizer, int64_t samples, bool silent);

/* The zeros that would push every sample out of the filter. The caller holds the lock. */
int64_t fy_channelizer_tail(const ferry_channelizer *channelizer);

/* Enlarges the ring, if need be, keeping the samples that lead up to `position`. */
ferry_status fy_channelizer_reserve_history(ferry_channelizer *channelizer, ferry_queue *queue,
                                            int64_t size, int64_t position);

/* Computes a piece and remembers its samples. */
ferry_status fy_channelizer_run(ferry_channelizer *channelizer, ferry_queue *queue,
                                int64_t history_size, const fy_piece *piece);

/* levels.c */

/* 0 if there is nothing to add up. */
int64_t fy_channelizer_tally_bytes(const ferry_channelizer *channelizer);
ferry_status fy_channelizer_tally_clear(const ferry_channelizer *channelizer, ferry_queue *queue,
                                        ferry_buffer *buffer, int64_t offset);

ferry_status fy_channelizer_levels_start(ferry_channelizer *channelizer);
ferry_status fy_channelizer_levels_clear(ferry_channelizer *channelizer, ferry_queue *queue);
void fy_channelizer_levels_add(ferry_channelizer *channelizer, const fy_tally *tally,
                               int64_t frames);

/* Brings back the tally that is on the device, if it has any frames. */
ferry_status fy_channelizer_levels_collect(ferry_channelizer *channelizer);

/* slots.c */

/* Of a slot's result. */
int64_t fy_channelizer_result_bytes(const ferry_channelizer *channelizer, int64_t outputs,
                                    int64_t frames);

#endif
