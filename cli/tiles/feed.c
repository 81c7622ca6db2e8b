#include "tiles/feed.h"

#include "failure.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

enum {
    SLOTS = 256, /* files between the consumer and the furthest decoder */
    MOST_THREADS = 64,
};

typedef struct parcel {
    STAILQ_ENTRY(parcel) link;
    image_stack stack;
    int64_t bytes;
} parcel;

/* One file on its way. */
typedef struct slot {
    image_feed *feed;
    int64_t file;
    input contents;   /* stays open while images that lie in it wait */
    bool lends_bytes; /* to such images */
    int64_t reserved; /* for the stack that is being decoded */
    STAILQ_HEAD(, parcel) parcels;
    bool finished;
    const char *problem; /* `message`, or a fixed text if there was no memory for that */
    char *message;
} slot;

struct image_feed {
    const file_list *list;
    int64_t channels;
    int64_t budget;
    pthread_t threads[MOST_THREADS];
    int thread_count;

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t arrived;
    pthread_cond_t room;
    slot slots[SLOTS];
    int64_t head; /* the consumer's file */
    int64_t next; /* the first file that no decoder has taken */
    int64_t bytes;
    bool stopping;

    parcel *lent;          /* to the consumer */
    int64_t images_given;  /* of the head file */
    bool problem_is_given; /* likewise */
};

/* ---- The decoders ---- */

/* The stack that the consumer needs next always gets room, however large, or none would move. */
static bool may_decode(const slot *own, int64_t bytes)
{
    const image_feed *feed = own->feed;
    return feed->bytes + bytes <= feed->budget ||
           (own->file == feed->head && STAILQ_EMPTY(&own->parcels));
}

static bool reserve(void *user, int64_t bytes)
{
    slot *own = user;
    image_feed *feed = own->feed;
    pthread_mutex_lock(&feed->lock);
    while (!feed->stopping && !may_decode(own, bytes))
        pthread_cond_wait(&feed->room, &feed->lock);
    own->reserved += bytes;
    feed->bytes += bytes;
    bool wanted = !feed->stopping;
    pthread_mutex_unlock(&feed->lock);
    return wanted;
}

static bool take(void *user, image_stack stack)
{
    slot *own = user;
    parcel *item = malloc(sizeof *item);
    if (!item) {
        free(stack.storage);
        return FAIL("%s: out of memory", own->contents.name);
    }
    own->lends_bytes |= !stack.storage;

    pthread_mutex_lock(&own->feed->lock);
    *item = (parcel){.stack = stack, .bytes = own->reserved};
    own->reserved = 0;
    STAILQ_INSERT_TAIL(&own->parcels, item, link);
    if (own->file == own->feed->head)
        pthread_cond_signal(&own->feed->arrived);
    pthread_mutex_unlock(&own->feed->lock);
    return true;
}

static void decode_file(slot *own)
{
    const listed_file *file = &own->feed->list->files[own->file];
    image_sink sink = {reserve, take, own};
    if (!listed_file_open(file, &own->contents) ||
        !image_decode(&own->contents, own->feed->channels, &sink)) {
        own->message = strdup(failure_message());
        own->problem = own->message ? own->message : "out of memory";
    }
    if (!own->lends_bytes)
        listed_file_close(file, &own->contents);
}

static void *run_decoder(void *user)
{
    image_feed *feed = user;
    pthread_mutex_lock(&feed->lock);
    while (!feed->stopping && feed->next < feed->list->count) {
        if (feed->next - feed->head == SLOTS) {
            pthread_cond_wait(&feed->room, &feed->lock);
            continue;
        }
        slot *own = &feed->slots[feed->next % SLOTS];
        *own = (slot){.feed = feed, .file = feed->next++};
        STAILQ_INIT(&own->parcels);

        pthread_mutex_unlock(&feed->lock);
        decode_file(own);
        pthread_mutex_lock(&feed->lock);

        own->finished = true;
        feed->bytes -= own->reserved;
        if (own->file == feed->head)
            pthread_cond_signal(&feed->arrived);
    }
    pthread_mutex_unlock(&feed->lock);
    return NULL;
}

/* ---- The consumer ---- */

bool feed_start(const file_list *list, int64_t channels, int threads, int64_t budget,
                image_feed **started)
{
    image_feed *feed = malloc(sizeof *feed);
    *started = feed;
    if (!feed)
        return FAIL("out of memory");
    *feed = (image_feed){.list = list,
                         .channels = channels,
                         .budget = budget,
                         .lock = PTHREAD_MUTEX_INITIALIZER,
                         .arrived = PTHREAD_COND_INITIALIZER,
                         .room = PTHREAD_COND_INITIALIZER};
    int error = 0;
    for (int i = 0; !error && i < threads && i < MOST_THREADS && i < list->count; i++) {
        error = pthread_create(&feed->threads[i], NULL, run_decoder, feed);
        feed->thread_count += !error;
    }
    return !error || feed->thread_count > 0 || FAIL("cannot start a thread: %s", strerror(error));
}

static void free_parcel(image_feed *feed, parcel *item)
{
    if (!item)
        return;
    feed->bytes -= item->bytes;
    free(item->stack.storage);
    free(item);
}

static parcel *pop_parcel(slot *from)
{
    parcel *item = STAILQ_FIRST(&from->parcels);
    if (item)
        STAILQ_REMOVE_HEAD(&from->parcels, link);
    return item;
}

/* The head file's decoder must have finished. */
static void advance_head(image_feed *feed)
{
    slot *head = &feed->slots[feed->head % SLOTS];
    while (!STAILQ_EMPTY(&head->parcels))
        free_parcel(feed, pop_parcel(head));
    listed_file_close(&feed->list->files[feed->head], &head->contents);
    free(head->message);
    feed->head++;
    feed->images_given = 0;
    feed->problem_is_given = false;
}

static bool wait_for_item(image_feed *feed, feed_item *item)
{
    while (feed->head < feed->list->count) {
        slot *head = &feed->slots[feed->head % SLOTS];
        if (feed->head == feed->next || (STAILQ_EMPTY(&head->parcels) && !head->finished)) {
            pthread_cond_broadcast(&feed->room);
            pthread_cond_wait(&feed->arrived, &feed->lock);
            continue;
        }
        *item = (feed_item){.file = feed->head, .first_image = feed->images_given};
        feed->lent = pop_parcel(head);
        if (feed->lent) {
            item->stack = &feed->lent->stack;
            feed->images_given += item->stack->pixels.shape[AXIS_IMAGE];
            return true;
        }
        if (head->problem && !feed->problem_is_given) {
            item->problem = head->problem;
            feed->problem_is_given = true;
            return true;
        }
        advance_head(feed);
    }
    return false;
}

bool feed_next(image_feed *feed, feed_item *item)
{
    pthread_mutex_lock(&feed->lock);
    free_parcel(feed, feed->lent);
    feed->lent = NULL;
    bool found = wait_for_item(feed, item);
    pthread_cond_broadcast(&feed->room);
    pthread_mutex_unlock(&feed->lock);
    return found;
}

void feed_stop(image_feed *feed)
{
    if (!feed)
        return;
    pthread_mutex_lock(&feed->lock);
    feed->stopping = true;
    pthread_cond_broadcast(&feed->room);
    pthread_mutex_unlock(&feed->lock);
    for (int i = 0; i < feed->thread_count; i++)
        pthread_join(feed->threads[i], NULL);

    free_parcel(feed, feed->lent);
    while (feed->head < feed->next)
        advance_head(feed);
    free(feed);
}
