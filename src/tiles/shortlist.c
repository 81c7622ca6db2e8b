#include "tiles/shortlist.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

/* A ranking that keeps no more than this has its cutoff brought up to date after every offer. */
#define SMALL_CONTEST 64

static bool precedes(const fy_candidate *a, const fy_candidate *b)
{
    if (a->cost != b->cost)
        return a->cost < b->cost;
    if (a->image != b->image)
        return a->image < b->image;
    return a->y != b->y ? a->y < b->y : a->x < b->x;
}

static int compare(const void *a, const void *b)
{
    return precedes(a, b) ? -1 : precedes(b, a);
}

void fy_tiles_candidates_sort(fy_candidates *list)
{
    if (list->count > 1)
        qsort(list->items, (size_t)list->count, sizeof *list->items, compare);
}

static ferry_status resize(fy_candidates *list, int64_t capacity)
{
    fy_candidate *items = fy_realloc(list->items, capacity, sizeof *items);
    if (!items)
        return FERRY_ERROR_MEMORY;
    list->items = items;
    list->capacity = capacity;
    return FERRY_OK;
}

ferry_status fy_tiles_candidates_reserve(fy_candidates *list, int64_t more)
{
    if (more <= list->capacity - list->count)
        return FERRY_OK;
    return resize(list, fy_max(fy_size_add(list->count, more), 2 * list->capacity + 2));
}

/* Hoare's selection: puts the item of rank `rank` in its place, with the better ones before it.
 * Pivots come from scattered positions, as scores often rise or fall steadily along a row. */
static void place_rank(fy_candidate *items, int64_t count, int64_t rank)
{
    int64_t low = 0;
    int64_t high = count - 1;
    for (uint64_t scatter = 1; low < high;) {
        scatter = scatter * 6364136223846793005U + 1442695040888963407U;
        fy_candidate pivot = items[low + (int64_t)(scatter >> 16) % (high - low + 1)];
        int64_t left = low;
        int64_t right = high;
        while (left <= right) {
            while (precedes(&items[left], &pivot))
                left++;
            while (precedes(&pivot, &items[right]))
                right--;
            if (left <= right) {
                fy_candidate moved = items[left];
                items[left++] = items[right];
                items[right--] = moved;
            }
        }
        if (rank > right && rank < left)
            return;
        if (rank <= right)
            high = right;
        else
            low = left;
    }
}

static void close_after(fy_ranking *ranking, fy_candidate last)
{
    ranking->last = last;
    atomic_store_explicit(&ranking->cutoff, last.cost, memory_order_relaxed);
}

static void trim(fy_ranking *ranking, int64_t keep)
{
    fy_candidates *best = &ranking->best;
    if (best->count < keep)
        return;
    place_rank(best->items, best->count, keep - 1);
    best->count = keep;
    close_after(ranking, best->items[keep - 1]);
}

/* Trims more closely, by where the windows lie. With no windows to come, it leaves the matches. */
static ferry_status thin(const fy_shortlist *shortlist, fy_ranking *ranking)
{
    fy_candidates *best = &ranking->best;
    trim(ranking, shortlist->keep);
    fy_tiles_candidates_sort(best);
    int64_t certain;
    FY_TRY(fy_tiles_candidates_suppress(best, shortlist, &certain));
    ranking->thinned = best->count;
    if (certain == shortlist->top)
        close_after(ranking, best->items[best->count - 1]);
    return FERRY_OK;
}

/* Reduces a ranking that has seen all of its windows to its matches. */
static ferry_status settle(const fy_shortlist *shortlist, fy_ranking *ranking)
{
    fy_candidates *best = &ranking->best;
    FY_TRY(thin(shortlist, ranking));
    return best->capacity > 4 * best->count + 4 ? resize(best, best->count) : FERRY_OK;
}

/* The most windows that one match can stand for: itself, and those that it suppresses. */
static int64_t count_neighbourhood(const fy_image_list *images, const fy_query *query,
                                   int64_t min_distance)
{
    int64_t side = fy_max(1, 2 * min_distance - 1);
    int64_t most = 1;
    for (int64_t index = 0; index < images->part_count; index++) {
        const ferry_array *view = &images->parts[index].view;
        int64_t rows = fy_min(side, fy_map_rows(query, view));
        most = fy_max(most, rows * fy_min(side, fy_map_columns(query, view)));
    }
    return most;
}

ferry_status fy_tiles_shortlist_create(const fy_image_list *images, const fy_query *query,
                                       const ferry_tiles_options *options, fy_shortlist *shortlist)
{
    int64_t count = options->per_image ? fy_max(1, images->image_count) : 1;
    *shortlist = (fy_shortlist){
        .top = options->top,
        .min_distance = fy_min(options->min_distance, INT32_MAX),
        .per_image = options->per_image,
        .rankings = fy_alloc_zeroed(count, sizeof(fy_ranking)),
        .ranking_count = count,
    };
    if (!shortlist->rankings)
        return FERRY_ERROR_MEMORY;
    pthread_mutex_init(&shortlist->lock, NULL);
    if (options->top == 0)
        shortlist->top = options->has_threshold ? INT64_MAX : 1;
    int64_t neighbourhood = count_neighbourhood(images, query, shortlist->min_distance);
    shortlist->keep = fy_size_add(fy_size_mul(shortlist->top - 1, neighbourhood), 1);

    shortlist->threshold =
        options->has_threshold ? options->threshold * fy_query_sign(query) : INFINITY;
    for (int64_t index = 0; index < count; index++)
        close_after(&shortlist->rankings[index],
                    (fy_candidate){.cost = shortlist->threshold, .image = INT64_MAX});
    if (!shortlist->per_image && shortlist->min_distance <= 1)
        return FERRY_OK;

    shortlist->windows_left = fy_alloc(images->image_count, sizeof(int64_t));
    if (!shortlist->windows_left)
        return FERRY_ERROR_MEMORY;
    for (int64_t image = 0; image < images->image_count; image++) {
        const ferry_array *view = &fy_tiles_image_list_find(images, image)->view;
        shortlist->windows_left[image] = fy_map_rows(query, view) * fy_map_columns(query, view);
    }
    return FERRY_OK;
}

void fy_tiles_shortlist_destroy(fy_shortlist *shortlist)
{
    if (!shortlist->rankings)
        return;
    for (int64_t index = 0; index < shortlist->ranking_count; index++)
        fy_free(shortlist->rankings[index].best.items);
    fy_free(shortlist->rankings);
    fy_free(shortlist->windows_left);
    pthread_mutex_destroy(&shortlist->lock);
}

/* A ranking doubles before it is trimmed or thinned, so that an entry costs little. */
static ferry_status enter(fy_shortlist *shortlist, const fy_candidate *candidate)
{
    fy_ranking *ranking = &shortlist->rankings[shortlist->per_image ? candidate->image : 0];
    if (precedes(&ranking->last, candidate))
        return FERRY_OK;
    FY_TRY(fy_tiles_candidates_reserve(&ranking->best, 1));
    ranking->best.items[ranking->best.count++] = *candidate;
    if (shortlist->min_distance > 1 && ranking->best.count >= 2 * ranking->thinned + SMALL_CONTEST)
        return thin(shortlist, ranking);
    if (ranking->best.count / 2 >= shortlist->keep)
        trim(ranking, shortlist->keep);
    return FERRY_OK;
}

ferry_status fy_tiles_shortlist_offer(fy_shortlist *shortlist, const fy_candidate *candidates,
                                      int64_t count)
{
    if (count == 0)
        return FERRY_OK;
    ferry_status status = FERRY_OK;
    pthread_mutex_lock(&shortlist->lock);
    for (int64_t index = 0; index < count && status == FERRY_OK; index++)
        status = enter(shortlist, &candidates[index]);
    if (shortlist->keep <= SMALL_CONTEST)
        trim(&shortlist->rankings[shortlist->per_image ? candidates->image : 0], shortlist->keep);
    pthread_mutex_unlock(&shortlist->lock);
    return status;
}

ferry_status fy_tiles_shortlist_cover(fy_shortlist *shortlist, int64_t image, int64_t windows)
{
    if (!shortlist->windows_left || windows == 0)
        return FERRY_OK;
    pthread_mutex_lock(&shortlist->lock);
    shortlist->windows_left[image] -= windows;
    bool complete = shortlist->per_image && shortlist->windows_left[image] == 0;
    pthread_mutex_unlock(&shortlist->lock);
    return complete ? settle(shortlist, &shortlist->rankings[image]) : FERRY_OK;
}

ferry_status fy_tiles_shortlist_finish(fy_shortlist *shortlist, const fy_candidates **matches)
{
    fy_candidates *all = &shortlist->rankings[0].best;
    if (!shortlist->per_image)
        FY_TRY(settle(shortlist, &shortlist->rankings[0]));
    for (int64_t index = 1; index < shortlist->ranking_count; index++) {
        const fy_ranking *ranking = &shortlist->rankings[index];
        if (ranking->best.count == 0)
            continue;
        FY_TRY(fy_tiles_candidates_reserve(all, ranking->best.count));
        memcpy(all->items + all->count, ranking->best.items,
               (size_t)ranking->best.count * sizeof *all->items);
        all->count += ranking->best.count;
    }
    if (shortlist->ranking_count > 1)
        fy_tiles_candidates_sort(all);
    *matches = all;
    return FERRY_OK;
}
