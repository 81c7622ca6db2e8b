/* A search whose matches go into arrays. On the CPU, that is an ordinary search and a copy. */
#include "base/memory.h"
#include "tiles/cpu/cpu.h"

static void *element(const ferry_array *array, int64_t query, int64_t rank, int64_t field)
{
    return (char *)array->data + query * array->strides[0] + rank * array->strides[1] +
           field * array->strides[2];
}

static ferry_status write_matches(const fy_tiles_job *job, int64_t query, fy_selection *selection)
{
    const fy_tiles_best *best = job->best;
    const fy_candidates *found;
    FY_TRY(fy_tiles_selection_end_round(selection, &(bool){false}));
    FY_TRY(fy_tiles_selection_finish(selection, &found));
    *(int64_t *)element(&best->counts, query, 0, 0) = found->count;
    for (int64_t rank = 0; rank < best->scores.shape[1]; rank++) {
        const fy_candidate none = {.image = -1, .y = -1, .x = -1};
        const fy_candidate *match = rank < found->count ? &found->items[rank] : &none;
        const int64_t position[] = {match->image, match->y, match->x};
        for (int field = 0; field < 3; field++)
            *(int64_t *)element(&best->positions, query, rank, field) = position[field];
        fy_store_score(best->scores.type, match->cost * fy_query_sign(job->queries) + 0.0,
                       element(&best->scores, query, rank, 0));
    }
    return FERRY_OK;
}

static ferry_status search(const fy_tiles_job *job, fy_selection *selections,
                           fy_shortlist *shortlists)
{
    ferry_tiles_options options = {
        .metric = job->queries->metric,
        .top = job->best->top,
        .has_threshold = true,
        .threshold = job->best->threshold * fy_query_sign(job->queries),
    };
    fy_selection_rules rules = {.images = job->images, .options = &options, .variant_count = 1};
    for (int64_t query = 0; query < job->query_count; query++) {
        FY_TRY(fy_tiles_selection_create(&rules, &selections[query]));
        shortlists[query] = fy_tiles_shortlist_of(&selections[query], 0, 0);
    }
    fy_tiles_job plain = *job;
    plain.best = NULL;
    plain.shortlists = shortlists;
    FY_TRY(fy_tiles_cpu_run(&plain, job->set->device->threads));
    for (int64_t query = 0; query < job->query_count; query++)
        FY_TRY(write_matches(job, query, &selections[query]));
    return FERRY_OK;
}

ferry_status fy_tiles_cpu_run_best(const fy_tiles_job *job)
{
    fy_selection *selections = fy_alloc_zeroed(job->query_count, sizeof *selections);
    fy_shortlist *shortlists = fy_alloc(job->query_count, sizeof *shortlists);
    ferry_status status =
        selections && shortlists ? search(job, selections, shortlists) : FERRY_ERROR_MEMORY;
    for (int64_t query = 0; selections && query < job->query_count; query++)
        fy_tiles_selection_destroy(&selections[query]);
    fy_free(selections);
    fy_free(shortlists);
    return status;
}
