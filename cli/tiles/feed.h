/* Decodes a list of files on several threads, a bounded amount ahead of one consumer, which gets
 * the images in the list's order. */
#ifndef CLI_TILES_FEED_H
#define CLI_TILES_FEED_H

#include "formats/image/image.h"
#include "tiles/files.h"

typedef struct image_feed image_feed;

typedef struct feed_item {
    int64_t file;        /* its place in the list */
    int64_t first_image; /* within the file */
    /* Either images, or why the rest of the file cannot be read. */
    const image_stack *stack;
    const char *problem;
} feed_item;

/* `channels` is as for image_decode. The decoded images that wait take at most `budget` bytes,
 * beyond those that the consumer has or needs next. */
bool feed_start(const file_list *list, int64_t channels, int threads, int64_t budget,
                image_feed **feed);

/* Waits for the next item, which lasts until the next call. False after the last. */
bool feed_next(image_feed *feed, feed_item *item);

/* May come at any point. Accepts NULL. */
void feed_stop(image_feed *feed);

#endif
