#include "cells/survey.h"

#include "base/checked.h"
#include "base/memory.h"
#include "base/pool.h"
#include "cells/locator.h"

enum {
    TASK_LEAVES = 1024
};

ferry_status fy_cells_survey_create(fy_survey **survey)
{
    *survey = fy_alloc_zeroed(1, sizeof **survey);
    if (!*survey)
        return FERRY_ERROR_MEMORY;
    pthread_mutex_init(&(*survey)->lock, NULL);
    return FERRY_OK;
}

static void forget_piles(fy_survey *survey)
{
    fy_free(survey->copies);
    fy_free(survey->sifted.levels[0]);
    survey->copies = NULL;
    survey->sifted = (fy_tree){0};
}

void fy_cells_survey_destroy(fy_survey *survey)
{
    if (!survey)
        return;
    fy_free(survey->facet_starts);
    fy_free(survey->facets);
    fy_free(survey->bases);
    fy_free(survey->leaves);
    forget_piles(survey);
    pthread_mutex_destroy(&survey->lock);
    fy_free(survey);
}

void fy_cells_survey_expire(fy_survey *survey)
{
    if (survey)
        survey->current &= survey->lasting;
}

static ferry_status survey_curves(const ferry_locator *locator, fy_survey *survey)
{
    if (!survey->bases) {
        survey->bases = fy_alloc_zeroed(FY_BASES, sizeof *survey->bases);
        if (!survey->bases)
            return FERRY_ERROR_MEMORY;
        fy_cells_make_bases(survey->bases);
    }
    survey->bulge = fy_cells_bulge(&locator->geometry, locator->device->threads);
    return FERRY_OK;
}

static ferry_status survey_cells(const ferry_locator *locator, fy_survey *survey)
{
    const fy_geometry *geometry = &locator->geometry;
    survey->dimension = dimension_among(geometry->families);
    survey->version++;
    forget_piles(survey);
    if (locator->has_piles || geometry->families & (FACETED_FAMILIES | CURVED_FAMILIES))
        FY_TRY(fy_cells_need_host(locator));
    if (geometry->families & FACETED_FAMILIES)
        FY_TRY(fy_cells_make_facets(geometry, survey));
    if (geometry->families & CURVED_FAMILIES)
        FY_TRY(survey_curves(locator, survey));
    if (locator->has_piles)
        FY_TRY(fy_cells_sift_piles(geometry, &locator->tree, locator->device->threads, survey));
    return FERRY_OK;
}

static ferry_status survey_closed(const ferry_locator *locator, fy_survey *survey)
{
    bool by_ids;
    FY_TRY(fy_cells_need_host(locator));
    FY_TRY(fy_cells_check_closed(&locator->geometry, &by_ids));
    survey->lasting |= by_ids ? FY_SURVEY_CLOSED : 0;
    return FERRY_OK;
}

/* The slots past the last cell repeat it. */
static ferry_status fill_leaves(void *context, int64_t task, int worker)
{
    (void)worker;
    const ferry_locator *locator = context;
    const fy_tree *tree = &locator->tree;
    const struct frame frame = tree->frame;
    int64_t end = fy_min((task + 1) * TASK_LEAVES, fy_tree_leaves(tree));
    for (int64_t leaf = task * TASK_LEAVES; leaf < end; leaf++) {
        for (int lane = 0; lane < FY_FANOUT; lane++) {
            int64_t cell = tree->ids[fy_min(leaf * FY_FANOUT + lane, tree->cells - 1)];
            for (int corner = 0; corner < 3; corner++) {
                int64_t point = locator->geometry.corners[3 * cell + corner];
                const double *at = locator->geometry.points.xyz + 3 * point;
                for (int axis = 0; axis < 3; axis++)
                    locator->survey->leaves[leaf].corners[3 * corner + axis][lane] =
                        (float)scaled_difference(&frame, at[axis], frame.origin[axis]);
            }
        }
    }
    return FERRY_OK;
}

static ferry_status survey_leaves(const ferry_locator *locator, fy_survey *survey)
{
    FY_TRY(fy_cells_need_host(locator));
    const fy_geometry *geometry = &locator->geometry;
    if (geometry->families != FAMILY_TRIANGLE || geometry->starts || locator->tree.has_rim) {
        fy_free(survey->leaves);
        survey->leaves = NULL;
        return FERRY_OK;
    }
    int64_t leaves = fy_tree_leaves(&locator->tree);
    if (!survey->leaves)
        survey->leaves = fy_alloc(leaves, sizeof *survey->leaves);
    if (!survey->leaves)
        return FERRY_ERROR_MEMORY;
    return fy_parallel_for(locator->device->threads, fy_ceil_div(leaves, TASK_LEAVES), fill_leaves,
                           (void *)locator, NULL);
}

static int64_t count_bytes(const ferry_locator *locator, const fy_survey *survey)
{
    size_t bytes = survey->bases ? FY_BASES * sizeof *survey->bases : 0;
    if (survey->facets)
        bytes += (size_t)(locator->tree.cells + 1) * sizeof *survey->facet_starts +
                 (size_t)survey->facet_count * 4 * sizeof *survey->facets;
    if (survey->copies)
        bytes += (size_t)(locator->tree.cells + fy_cells_tree_node_bytes(&locator->tree));
    if (survey->leaves)
        bytes += (size_t)fy_tree_leaves(&locator->tree) * sizeof *survey->leaves;
    return (int64_t)bytes;
}

ferry_status fy_cells_survey(const ferry_locator *locator, unsigned parts)
{
    static ferry_status (*const makers[])(const ferry_locator *, fy_survey *) = {
        survey_cells, survey_closed, survey_leaves};
    fy_survey *survey = locator->survey;
    if ((parts & ~survey->current) == 0)
        return FERRY_OK;
    ferry_status status = FERRY_OK;
    pthread_mutex_lock(&survey->lock);
    for (unsigned part = 0; part < 3 && status == FERRY_OK; part++) {
        if ((parts & ~survey->current) >> part & 1)
            status = makers[part](locator, survey);
        survey->current |= status == FERRY_OK ? parts & 1U << part : 0;
    }
    survey->bytes = count_bytes(locator, survey);
    pthread_mutex_unlock(&survey->lock);
    return status;
}
