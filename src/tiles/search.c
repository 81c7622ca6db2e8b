/* ferry_tiles_search: selections, a few at a time, each in as many rounds as it needs. */
#include <stdlib.h>

#include "base/memory.h"
#include "tiles/call.h"
#include "tiles/matches.h"
#include "tiles/subpixel.h"

/* Selections share their passes over the images until they might hold this much between them. */
#define PASS_BYTES ((int64_t)128 << 20)

typedef struct search {
    fy_tiles_call call;
    int64_t span;  /* the variants in each selection */
    int64_t first; /* the number of the first selection in hand */
    int64_t count;
    fy_selection *selections;
    fy_shortlist *shortlists; /* of the job in hand */
    ferry_matches *matches;
} search;

static ferry_status point_at_shortlists(void *context, const fy_tiles_group *group,
                                        fy_tiles_job *job)
{
    search *own = context;
    for (int64_t index = 0; index < group->count; index++) {
        int64_t variant = group->variants[index];
        own->shortlists[index] =
            fy_tiles_shortlist_of(&own->selections[variant / own->span - own->first],
                                  variant / own->call.pose_count, variant);
        own->shortlists[index].score_type = group->queries[index].score_type;
    }
    job->shortlists = own->shortlists;
    return FERRY_OK;
}

static ferry_status create_selections(search *own, int64_t end)
{
    int64_t bytes = 0;
    int64_t most = fy_min(end - own->first, fy_max(1, FY_TILES_JOB_QUERIES / own->span));
    while (own->count < most && bytes < PASS_BYTES) {
        fy_selection_rules rules = {
            .images = &own->call.set->images,
            .options = &own->call.options,
            .poses = own->call.poses,
            .first_variant = (own->first + own->count) * own->span,
            .variant_count = own->span,
        };
        bytes = fy_size_add(bytes, fy_tiles_selection_bytes(&rules));
        FY_TRY(fy_tiles_selection_create(&rules, &own->selections[own->count++]));
    }
    return FERRY_OK;
}

/* Runs the selections in hand together, and then again any that needs it. */
static ferry_status run_rounds(search *own)
{
    FY_TRY(fy_tiles_call_run(&own->call, own->first * own->span,
                             (own->first + own->count) * own->span, point_at_shortlists, own));
    for (int64_t index = 0; index < own->count; index++) {
        fy_selection *selection = &own->selections[index];
        bool again;
        FY_TRY(fy_tiles_selection_end_round(selection, &again));
        while (again) {
            FY_TRY(fy_tiles_call_run(&own->call, selection->first_variant,
                                     selection->first_variant + own->span, point_at_shortlists,
                                     own));
            FY_TRY(fy_tiles_selection_end_round(selection, &again));
        }
    }
    return FERRY_OK;
}

static int compare_variants(const void *left, const void *right)
{
    const fy_refinement *a = left;
    const fy_refinement *b = right;
    if (a->variant != b->variant)
        return a->variant < b->variant ? -1 : 1;
    return (a->match > b->match) - (a->match < b->match);
}

/* Each variant that has matches is prepared once more. */
static ferry_status refine_matches(const fy_tiles_call *call, const fy_candidates *found,
                                   ferry_match *matches)
{
    fy_refinement *list = fy_alloc(found->count, sizeof *list);
    if (!list)
        return FERRY_ERROR_MEMORY;
    for (int64_t rank = 0; rank < found->count; rank++)
        list[rank] = (fy_refinement){found->items[rank].variant, &matches[rank]};
    qsort(list, (size_t)found->count, sizeof *list, compare_variants);
    ferry_status status = FERRY_OK;
    for (int64_t first = 0, end = 0; first < found->count && status == FERRY_OK; first = end) {
        while (end < found->count && list[end].variant == list[first].variant)
            end++;
        fy_query query;
        status = fy_tiles_call_prepare(call, list[first].variant, &query);
        if (status == FERRY_OK)
            status = fy_tiles_refine(call, &query, list + first, end - first);
        fy_tiles_query_destroy(&query);
    }
    fy_free(list);
    return status;
}

static ferry_match_box box_of(const fy_tiles_call *call, int64_t variant, const ferry_match *match)
{
    const fy_pose *pose = &call->poses[variant];
    return (ferry_match_box){
        .angle = fy_tiles_call_angle(call, variant),
        .scale = fy_tiles_call_scale(call, variant),
        .centre_y = match->subpixel_y + (pose->window[0] - 1) / 2.0,
        .centre_x = match->subpixel_x + (pose->window[1] - 1) / 2.0,
        .height = pose->box[0],
        .width = pose->box[1],
    };
}

static ferry_status append_matches(search *own, fy_selection *selection)
{
    const ferry_tiles_options *options = &own->call.options;
    ferry_matches *matches = own->matches;
    const fy_candidates *found;
    FY_TRY(fy_tiles_selection_finish(selection, &found));
    int64_t first = matches->count;
    FY_TRY(fy_tiles_matches_extend(matches, found->count, options->angles || options->scales));
    double sign = fy_metric_sign(options->metric);
    for (int64_t rank = 0; rank < found->count; rank++) {
        const fy_candidate *window = &found->items[rank];
        matches->items[first + rank] = (ferry_match){
            .query = window->query,
            .image = window->image,
            .y = window->y,
            .x = window->x,
            .score = window->cost * sign + 0.0, /* never minus zero */
            .subpixel_y = window->y,
            .subpixel_x = window->x,
        };
    }
    if (options->subpixel)
        FY_TRY(refine_matches(&own->call, found, matches->items + first));
    for (int64_t rank = 0; rank < found->count && matches->boxes; rank++)
        matches->boxes[first + rank] =
            box_of(&own->call, found->items[rank].variant, &matches->items[first + rank]);
    return FERRY_OK;
}

static ferry_status find_matches(search *own)
{
    const fy_tiles_call *call = &own->call;
    int64_t variants = call->query_count * call->pose_count;
    own->span = call->options.joint ? fy_max(1, variants) : call->pose_count;
    int64_t room = fy_min(variants, FY_TILES_JOB_QUERIES);
    own->matches = fy_alloc_zeroed(1, sizeof *own->matches);
    own->selections = fy_alloc(room, sizeof *own->selections);
    own->shortlists = fy_alloc(room, sizeof *own->shortlists);
    ferry_status status =
        own->matches && own->selections && own->shortlists ? FERRY_OK : FERRY_ERROR_MEMORY;
    for (; own->first < variants / own->span && status == FERRY_OK; own->first += own->count) {
        own->count = 0;
        status = create_selections(own, variants / own->span);
        if (status == FERRY_OK)
            status = run_rounds(own);
        for (int64_t index = 0; index < own->count; index++) {
            if (status == FERRY_OK)
                status = append_matches(own, &own->selections[index]);
            fy_tiles_selection_destroy(&own->selections[index]);
        }
    }
    fy_free(own->selections);
    fy_free(own->shortlists);
    return status;
}

ferry_status ferry_tiles_search(ferry_image_set *set, const ferry_tiles_query *queries,
                                int64_t query_count, const ferry_tiles_options *options,
                                ferry_matches **matches)
{
    FY_REQUIRE(matches, "matches: the pointer is null");
    *matches = NULL;
    search own = {0};
    ferry_status status =
        fy_tiles_call_begin(&own.call, set, queries, query_count, options, FY_TILES_POSES);
    if (status == FERRY_OK)
        status = find_matches(&own);
    fy_tiles_call_end(&own.call);
    return fy_tiles_matches_hand_over(status, own.matches, matches);
}
