#include "tiles/shortlist.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"

/* A ranking that keeps no more than this has its cutoff brought up to date after every offer. */
#define SMALL_RANKING 64

/* With several variants and suppression, a round holds about this many windows. */
#define ROUND_WINDOWS ((int64_t)1 << 18)
#define LEAST_ROUND_WINDOWS 1024

/* With one variant, an image gets a dense map once a list holds this part of its windows. That is
 * where sorting costs more than a map; for a huge image, it is where a list takes more memory. */
#define DENSE_PART 256
#define HUGE_DENSE_PART 8
#define HUGE_IMAGE_WINDOWS ((int64_t)1 << 25)
#define LEAST_DENSE_WINDOWS 1024

/* Of the windows that go to a dense map, the best of every so many goes on the list too, so that
 * the cutoff still falls. */
#define SAMPLED_WINDOWS 512

typedef struct fy_earlier_rounds {
    fy_candidate last; /* that they dealt with */
    fy_match_grid matches;
} fy_earlier_rounds;

static bool suppresses(const fy_selection *selection)
{
    return selection->spacing.reach[0] > 0;
}

static fy_ranking *ranking_of(const fy_selection *selection, int64_t image)
{
    return &selection->rankings[selection->per_image ? image : 0];
}

static int64_t map_side(const fy_pose *pose, const ferry_array *images, int axis)
{
    return fy_max(0, images->shape[FY_AXIS_Y + axis] - pose->window[axis] + 1);
}

static void close_after(fy_ranking *ranking, fy_candidate last)
{
    ranking->last = last;
    atomic_store_explicit(&ranking->cutoff, last.cost, memory_order_relaxed);
}

/* A ranking's `last` is a window, or one of two marks: after all windows that pass the threshold,
 * or, once it has all of its matches, before any. */

static void open_ranking(const fy_selection *selection, fy_ranking *ranking)
{
    close_after(ranking, (fy_candidate){.cost = selection->threshold, .query = INT32_MAX});
}

static void finish_ranking(fy_ranking *ranking)
{
    close_after(ranking, (fy_candidate){.cost = -INFINITY, .query = -1});
}

static bool is_finished(const fy_ranking *ranking)
{
    return ranking->last.query < 0;
}

static bool was_cut(const fy_ranking *ranking)
{
    return !is_finished(ranking) && ranking->last.query < INT32_MAX;
}

/* ---- Setting up ---- */

int64_t fy_tiles_top_of(const ferry_tiles_options *options)
{
    return options->top ? options->top : options->has_threshold ? INT64_MAX : 1;
}

double fy_tiles_threshold_of(const ferry_tiles_options *options)
{
    if (!options->has_threshold)
        return INFINITY;
    return fy_metric_sign(options->metric) * options->threshold;
}

/* Another variant's centres may lie half a pixel off this one's, which brings one more in reach. */
static int64_t reach_in_variant(const fy_selection *selection, int axis)
{
    return suppresses(selection) ? selection->spacing.reach[axis] + (selection->variant_count > 1)
                                 : 1;
}

/* All of a selection but its arrays. Also gives the most pixels in an image. */
static fy_selection outline_selection(const fy_selection_rules *rules, int64_t *largest)
{
    const ferry_tiles_options *options = rules->options;
    fy_selection selection = {
        .images = rules->images,
        .first_variant = rules->first_variant,
        .variant_count = rules->variant_count,
        .top = fy_tiles_top_of(options),
        .threshold = fy_tiles_threshold_of(options),
        .per_image = options->per_image,
        .spacing =
            fy_tiles_spacing_for(options, rules->poses, rules->first_variant, rules->variant_count),
        .ranking_count = options->per_image ? fy_max(1, rules->images->image_count) : 1,
    };
    int64_t suppressed = 1; /* by one match, itself included */
    *largest = 0;
    for (int64_t index = 0; index < rules->images->part_count; index++) {
        const int64_t *sides = &rules->images->parts[index].view.shape[FY_AXIS_Y];
        *largest = fy_max(*largest, sides[0] * sides[1]);
        suppressed =
            fy_max(suppressed, fy_min(sides[0], 2 * reach_in_variant(&selection, 0) - 1) *
                                   fy_min(sides[1], 2 * reach_in_variant(&selection, 1) - 1));
    }
    selection.keep = fy_size_add(fy_size_mul(selection.top - 1, suppressed), 1);
    return selection;
}

/* How many windows a ranking holds at most, after trimming. */
static int64_t room_of(const fy_selection *selection, const fy_ranking *ranking)
{
    if (selection->variant_count == 1 || !suppresses(selection) || selection->top == 1)
        return selection->keep;
    int64_t settled = ranking->earlier ? ranking->earlier->matches.count : 0;
    return fy_max(ROUND_WINDOWS / selection->ranking_count, LEAST_ROUND_WINDOWS) + 16 * settled;
}

int64_t fy_tiles_selection_bytes(const fy_selection_rules *rules)
{
    int64_t largest;
    fy_selection selection = outline_selection(rules, &largest);
    int64_t bytes = fy_size_mul(selection.ranking_count, sizeof(fy_ranking));
    if (!suppresses(&selection))
        return bytes;
    int64_t list_bytes =
        fy_size_mul(room_of(&selection, &(fy_ranking){0}), 2 * sizeof(fy_candidate));
    if (selection.variant_count == 1)
        list_bytes = fy_min(list_bytes, fy_size_mul(largest, sizeof(double)));
    else
        list_bytes = fy_size_mul(list_bytes, selection.ranking_count);
    return fy_size_add(fy_size_add(bytes, list_bytes),
                       fy_size_mul(rules->images->image_count, 2 * sizeof(int64_t)));
}

static void count_windows(fy_selection *selection)
{
    const fy_pose *poses = selection->spacing.poses + selection->first_variant;
    for (int64_t index = 0; index < selection->images->part_count; index++) {
        const fy_image_part *part = &selection->images->parts[index];
        int64_t windows = 0;
        for (const fy_pose *pose = poses; pose < poses + selection->variant_count; pose++)
            windows = fy_size_add(windows,
                                  map_side(pose, &part->view, 0) * map_side(pose, &part->view, 1));
        for (int64_t image = 0; image < part->view.shape[FY_AXIS_IMAGE]; image++)
            selection->windows_left[part->first + image] = windows;
    }
}

ferry_status fy_tiles_selection_create(const fy_selection_rules *rules, fy_selection *selection)
{
    *selection = outline_selection(rules, &(int64_t){0});
    selection->rankings = fy_alloc_zeroed(selection->ranking_count, sizeof(fy_ranking));
    if (!selection->rankings)
        return FERRY_ERROR_MEMORY;
    pthread_mutex_init(&selection->lock, NULL);
    for (int64_t index = 0; index < selection->ranking_count; index++)
        open_ranking(selection, &selection->rankings[index]);
    if (!selection->per_image && !suppresses(selection))
        return FERRY_OK;
    selection->windows_left = fy_alloc(rules->images->image_count, sizeof(int64_t));
    if (!selection->windows_left)
        return FERRY_ERROR_MEMORY;
    count_windows(selection);
    return FERRY_OK;
}

void fy_tiles_selection_destroy(fy_selection *selection)
{
    if (!selection->rankings)
        return;
    for (int64_t index = 0; index < selection->ranking_count; index++) {
        fy_ranking *ranking = &selection->rankings[index];
        if (ranking->earlier)
            fy_tiles_match_grid_destroy(&ranking->earlier->matches);
        fy_free(ranking->earlier);
        fy_free(ranking->best.items);
    }
    for (int64_t image = 0; selection->dense_maps && image < selection->images->image_count;
         image++)
        fy_tiles_dense_destroy(selection->dense_maps[image]);
    fy_free(selection->dense_maps);
    fy_free(selection->rankings);
    fy_free(selection->windows_left);
    pthread_mutex_destroy(&selection->lock);
}

fy_shortlist fy_tiles_shortlist_of(fy_selection *selection, int64_t query, int64_t variant)
{
    return (fy_shortlist){
        .top = selection->top,
        .keep = selection->keep,
        .reach = {reach_in_variant(selection, 0), reach_in_variant(selection, 1)},
        .threshold = selection->threshold,
        .per_image = selection->per_image,
        .selection = selection,
        .query = (int32_t)query,
        .variant = (int32_t)variant,
    };
}

/* ---- Cutting a ranking down ---- */

static void trim(fy_ranking *ranking, int64_t count)
{
    if (ranking->best.count < count || is_finished(ranking))
        return;
    fy_tiles_candidates_keep(&ranking->best, count);
    close_after(ranking, ranking->best.items[count - 1]);
}

/* Goes through a sorted ranking from its best. A window that is too close to a match is dropped if
 * its image is complete; in another, a better window may yet displace that match and set it free.
 * The ranking is cut where it has `top` matches in complete images, or half as many again in all.
 */
static ferry_status suppress(const fy_selection *selection, fy_ranking *ranking)
{
    fy_candidates *best = &ranking->best;
    int64_t goal = fy_size_add(selection->top, selection->top / 2 + 2);
    fy_match_grid grid = {0};
    ferry_status status = fy_tiles_match_grid_reset(&grid, fy_min(best->count, goal));
    int64_t kept = 0;
    int64_t certain = 0;
    for (int64_t index = 0; index < best->count && status == FERRY_OK; index++) {
        const fy_candidate window = best->items[index];
        bool complete = selection->windows_left[window.image] == 0;
        bool crowded = fy_tiles_match_grid_crowds(&grid, &selection->spacing, &window);
        if (!crowded || !complete)
            best->items[kept++] = window;
        if (crowded)
            continue;
        fy_tiles_match_grid_add(&grid, &selection->spacing, &window);
        certain += complete;
        if (certain == selection->top || grid.count == goal) {
            close_after(ranking, window);
            break;
        }
    }
    best->count = kept;
    fy_tiles_match_grid_destroy(&grid);
    return status;
}

/* Sorts the ranking and cuts it down. With no windows to come, that leaves the matches. */
static ferry_status thin(const fy_selection *selection, fy_ranking *ranking)
{
    trim(ranking, room_of(selection, ranking));
    fy_tiles_candidates_sort(&ranking->best);
    if (suppresses(selection) && selection->windows_left && ranking->best.count > 1)
        FY_TRY(suppress(selection, ranking));
    ranking->thinned = ranking->best.count;
    return FERRY_OK;
}

/* ---- Dense maps ---- */

static fy_dense_map *dense_map_of(const fy_selection *selection, int64_t image)
{
    return selection->dense_maps ? selection->dense_maps[image] : NULL;
}

/* Takes an image's windows off a list, and stores them in `map` unless that is NULL. */
static void move_windows(fy_ranking *ranking, int64_t image, fy_dense_map *map)
{
    fy_candidates *list = &ranking->best;
    int64_t kept = 0;
    for (int64_t index = 0; index < list->count; index++) {
        if (list->items[index].image != image)
            list->items[kept++] = list->items[index];
        else if (map)
            fy_tiles_dense_store(map, &list->items[index], 1);
    }
    list->count = kept;
    ranking->thinned = fy_min(ranking->thinned, kept);
}

static ferry_status consider_dense_map(const fy_shortlist *shortlist, int64_t image)
{
    fy_selection *selection = shortlist->selection;
    fy_ranking *ranking = ranking_of(selection, image);
    if (selection->variant_count > 1 || ranking->earlier || dense_map_of(selection, image))
        return FERRY_OK;
    const fy_pose *pose = &selection->spacing.poses[selection->first_variant];
    const ferry_array *view = &fy_tiles_image_list_find(selection->images, image)->view;
    int64_t rows = map_side(pose, view, 0);
    int64_t columns = map_side(pose, view, 1);
    int64_t held = 0;
    for (int64_t index = 0; index < ranking->best.count; index++)
        held += ranking->best.items[index].image == image;
    int64_t part = rows * columns > HUGE_IMAGE_WINDOWS ? HUGE_DENSE_PART : DENSE_PART;
    if (held < fy_max(LEAST_DENSE_WINDOWS, rows * columns / part))
        return FERRY_OK;

    if (!selection->dense_maps)
        selection->dense_maps =
            fy_alloc_zeroed(selection->images->image_count, sizeof(fy_dense_map *));
    if (!selection->dense_maps)
        return FERRY_ERROR_MEMORY;
    FY_TRY(fy_tiles_dense_create(&selection->spacing, shortlist->score_type, rows, columns,
                                 &selection->dense_maps[image]));
    move_windows(ranking, image, selection->dense_maps[image]);
    return FERRY_OK;
}

/* Replaces a complete image's dense map, and its samples on the list, with its matches. */
static ferry_status settle_dense_map(const fy_shortlist *shortlist, int64_t image)
{
    fy_selection *selection = shortlist->selection;
    fy_ranking *ranking = ranking_of(selection, image);
    move_windows(ranking, image, NULL);
    fy_candidate model = {.image = image, .query = shortlist->query, .variant = shortlist->variant};
    ferry_status status = fy_tiles_dense_take_matches(
        selection->dense_maps[image], model, selection->top, &ranking->last, &ranking->best);
    fy_tiles_dense_destroy(selection->dense_maps[image]);
    selection->dense_maps[image] = NULL;
    return status;
}

/* ---- Taking windows ---- */

double fy_tiles_shortlist_cutoff_from(fy_shortlist *shortlist, int64_t image, int64_t y, int64_t x)
{
    pthread_mutex_lock(&shortlist->selection->lock);
    fy_candidate last = ranking_of(shortlist->selection, image)->last;
    pthread_mutex_unlock(&shortlist->selection->lock);
    fy_candidate tie = {last.cost,         image, (int32_t)y, (int32_t)x, shortlist->query,
                        shortlist->variant};
    return fy_candidate_precedes(&last, &tie) ? nextafter(last.cost, -INFINITY) : last.cost;
}

/* A ranking doubles before it is trimmed or thinned, so that an entry costs little. */
static ferry_status enter(const fy_shortlist *shortlist, fy_candidate window)
{
    fy_selection *selection = shortlist->selection;
    fy_ranking *ranking = ranking_of(selection, window.image);
    fy_earlier_rounds *earlier = ranking->earlier;
    window.query = shortlist->query;
    window.variant = shortlist->variant;
    if (fy_candidate_precedes(&ranking->last, &window))
        return FERRY_OK;
    if (earlier && (!fy_candidate_precedes(&earlier->last, &window) ||
                    fy_tiles_match_grid_crowds(&earlier->matches, &selection->spacing, &window)))
        return FERRY_OK;
    if (ranking->best.count == ranking->best.capacity)
        FY_TRY(fy_tiles_candidates_reserve(&ranking->best, 1));
    ranking->best.items[ranking->best.count++] = window;

    if (suppresses(selection) && selection->top > 1) {
        if (ranking->best.count < 2 * ranking->thinned + SMALL_RANKING)
            return FERRY_OK;
        FY_TRY(thin(selection, ranking));
        return consider_dense_map(shortlist, window.image);
    }
    if (ranking->best.count / 2 >= selection->keep)
        trim(ranking, selection->keep);
    return FERRY_OK;
}

ferry_status fy_tiles_shortlist_offer(fy_shortlist *shortlist, const fy_candidate *candidates,
                                      int64_t count)
{
    if (count == 0)
        return FERRY_OK;
    fy_selection *selection = shortlist->selection;
    ferry_status status = FERRY_OK;
    pthread_mutex_lock(&selection->lock);
    for (int64_t first = 0, end = 1; first < count && status == FERRY_OK; first = end++) {
        fy_candidate window = candidates[first];
        fy_dense_map *map = dense_map_of(selection, window.image);
        if (map) {
            while (end < fy_min(count, first + SAMPLED_WINDOWS) &&
                   candidates[end].image == window.image)
                end++;
            fy_tiles_dense_store(map, candidates + first, end - first);
        }
        if (!map || fy_tiles_dense_sample(map, SAMPLED_WINDOWS, &window))
            status = enter(shortlist, window);
    }
    fy_ranking *ranking = ranking_of(selection, candidates->image);
    if (room_of(selection, ranking) <= SMALL_RANKING)
        trim(ranking, selection->keep);
    pthread_mutex_unlock(&selection->lock);
    return status;
}

static ferry_status cover_image(const fy_shortlist *shortlist, int64_t image, int64_t windows)
{
    fy_selection *selection = shortlist->selection;
    ferry_status status = FERRY_OK;
    pthread_mutex_lock(&selection->lock);
    selection->windows_left[image] -= windows;
    bool complete = selection->windows_left[image] == 0;
    if (complete && dense_map_of(selection, image))
        status = settle_dense_map(shortlist, image);
    pthread_mutex_unlock(&selection->lock);
    if (status != FERRY_OK || !complete || !selection->per_image)
        return status;
    FY_TRY(thin(selection, &selection->rankings[image]));
    return fy_tiles_candidates_shrink(&selection->rankings[image].best);
}

ferry_status fy_tiles_shortlist_cover(fy_shortlist *shortlist, int64_t first_image,
                                      int64_t image_count, int64_t windows)
{
    if (!fy_shortlist_counts_windows(shortlist) || windows == 0)
        return FERRY_OK;
    for (int64_t image = first_image; image < first_image + image_count; image++)
        FY_TRY(cover_image(shortlist, image, windows));
    return FERRY_OK;
}

/* ---- Rounds ---- */

static ferry_status reopen(const fy_selection *selection, fy_ranking *ranking)
{
    if (!ranking->earlier)
        ranking->earlier = fy_alloc_zeroed(1, sizeof *ranking->earlier);
    if (!ranking->earlier)
        return FERRY_ERROR_MEMORY;
    fy_match_grid *matches = &ranking->earlier->matches;
    FY_TRY(fy_tiles_match_grid_reset(matches, ranking->best.count));
    for (int64_t index = 0; index < ranking->best.count; index++)
        fy_tiles_match_grid_add(matches, &selection->spacing, &ranking->best.items[index]);
    ranking->earlier->last = ranking->last;
    open_ranking(selection, ranking);
    return FERRY_OK;
}

ferry_status fy_tiles_selection_end_round(fy_selection *selection, bool *again)
{
    *again = false;
    int64_t image_count = selection->windows_left ? selection->images->image_count : 0;
    for (int64_t image = 0; image < image_count; image++) {
        bool thinned = selection->windows_left[image] == 0;
        selection->windows_left[image] = 0;
        if (selection->per_image && !thinned)
            FY_TRY(thin(selection, &selection->rankings[image]));
    }
    if (!selection->per_image)
        FY_TRY(thin(selection, selection->rankings));

    for (int64_t index = 0; index < selection->ranking_count; index++) {
        fy_ranking *ranking = &selection->rankings[index];
        if (was_cut(ranking) && ranking->best.count < selection->top) {
            FY_TRY(reopen(selection, ranking));
            *again = true;
        } else {
            finish_ranking(ranking);
        }
    }
    if (selection->windows_left)
        count_windows(selection);
    return FERRY_OK;
}

ferry_status fy_tiles_selection_finish(fy_selection *selection, const fy_candidates **matches)
{
    fy_candidates *all = &selection->rankings[0].best;
    for (int64_t index = 1; index < selection->ranking_count; index++) {
        const fy_candidates *own = &selection->rankings[index].best;
        if (own->count == 0)
            continue;
        FY_TRY(fy_tiles_candidates_reserve(all, own->count));
        memcpy(all->items + all->count, own->items, (size_t)own->count * sizeof *own->items);
        all->count += own->count;
    }
    if (selection->ranking_count > 1)
        fy_tiles_candidates_sort(all);
    *matches = all;
    return FERRY_OK;
}
