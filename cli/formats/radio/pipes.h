/* Named pipes that are fed side by side, each to a reader of its own, such as a decoder.
 *
 * What a pipe will not take at once goes into its backlog, which a thread passes on as the reader
 * makes room, or first opens the pipe. Only a full backlog can hold the writer up:
 *
 *  - A recording waits for the reader, and loses nothing.
 *  - A live stream waits only while it is ahead of the clock and the reader is still reading.
 *    Otherwise that pipe's backlog is dropped, in whole samples, and the other pipes see no delay.
 *
 * A reader that closes its pipe loses its samples until another opens it. */
#ifndef CLI_FORMATS_RADIO_PIPES_H
#define CLI_FORMATS_RADIO_PIPES_H

#include <stdbool.h>
#include <stdint.h>

typedef struct pipes pipes;
typedef struct named_pipe named_pipe;

/* With room for `most` pipes. The set is to be destroyed even after a failure. */
bool pipes_create(int64_t most, int64_t sample_bytes, bool live, pipes **set);
void pipes_destroy(pipes *set);

/* `rate` is in samples a second, or 0 if it is not known, and `share` is this pipe's part of all
 * the samples. The pipe need not have a reader yet. */
bool pipes_add(pipes *set, const char *path, double rate, double share, named_pipe **added);

/* Fails only if a recording is waiting for the reader when a signal comes. */
bool pipes_write(pipes *set, named_pipe *target, const void *samples, int64_t count);

/* How many of the pipes have had a reader, and lost it. */
int64_t pipes_deserted(pipes *set);

/* Delivers the backlogs and closes the pipes. Samples that were lost are warned of, and for a
 * recording are a failure. */
bool pipes_finish(pipes *set);

#endif
