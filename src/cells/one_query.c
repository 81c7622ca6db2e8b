/* The API for one query at a time, which searches the host's tree on the calling thread. */
#include <inttypes.h>
#include <string.h>

#include "base/status.h"
#include "cells/cpu/batch.h"

static ferry_status walk_one(const ferry_locator *locator, ferry_shape shape, const double *query,
                             double margin, fy_match_taker take, void *context)
{
    FY_TRY(fy_cells_check_shape(locator, shape, margin));
    FY_REQUIRE(query, "query is NULL");
    FY_TRY(fy_cells_need_host(locator));
    double padded[6] = {0};
    for (int number = 0; number < shape_numbers((int)shape); number++)
        padded[number] = query[number];
    fy_walk walk = {&locator->tree, (int)shape, margin, padded, 1, take, .context = context};
    fy_walk_kernels_of(locator)->walk(&walk);
    return FERRY_OK;
}

struct list {
    const ferry_locator *locator;
    int64_t *ids;
    int64_t capacity;
    int64_t count;
};

static bool add_to_list(void *context, const fy_match *matches, int count)
{
    struct list *list = context;
    const int32_t *slots = list->locator->tree.ids;
    int64_t capacity = list->capacity;
    int64_t found = list->count;
    for (int i = 0; i < count; i++) {
        const int32_t *leaf = slots + (int64_t)matches[i].leaf * FY_FANOUT;
        for (uint32_t left = matches[i].lanes; left != 0; left &= left - 1, found++) {
            if (found < capacity)
                list->ids[found] = leaf[__builtin_ctz(left)];
        }
    }
    list->count = found;
    return true;
}

ferry_status ferry_locator_find_one(const ferry_locator *locator, ferry_shape shape,
                                    const double *query, double margin, int64_t *ids,
                                    int64_t capacity, int64_t *count)
{
    FY_REQUIRE(count, "count is NULL");
    FY_REQUIRE(capacity >= 0, "capacity is %" PRId64 "; it must be 0 or more", capacity);
    FY_REQUIRE(ids || capacity == 0, "ids is NULL");
    struct list list = {.locator = locator, .ids = ids, .capacity = capacity};
    FY_TRY(walk_one(locator, shape, query, margin, add_to_list, &list));
    *count = list.count;
    return FERRY_OK;
}

struct visitor {
    const ferry_locator *locator;
    ferry_cell_visitor visit;
    void *user;
};

static bool visit_matches(void *context, const fy_match *matches, int count)
{
    const struct visitor *visitor = context;
    for (int i = 0; i < count; i++) {
        const int32_t *leaf = visitor->locator->tree.ids + (int64_t)matches[i].leaf * FY_FANOUT;
        for (uint32_t left = matches[i].lanes; left != 0; left &= left - 1) {
            if (!visitor->visit(visitor->user, leaf[__builtin_ctz(left)]))
                return false;
        }
    }
    return true;
}

ferry_status ferry_locator_visit(const ferry_locator *locator, ferry_shape shape,
                                 const double *query, double margin, ferry_cell_visitor visit,
                                 void *user)
{
    FY_REQUIRE(visit, "visit is NULL");
    struct visitor visitor = {locator, visit, user};
    return walk_one(locator, shape, query, margin, visit_matches, &visitor);
}

ferry_status ferry_locator_visit_nearest(const ferry_locator *locator, const double point[3],
                                         double radius, ferry_nearest_visitor visit, void *user)
{
    FY_REQUIRE(locator, "locator is NULL");
    FY_REQUIRE(point, "point is NULL");
    FY_REQUIRE(visit, "visit is NULL");
    FY_TRY(fy_cells_need_host(locator));
    fy_walk_kernels_of(locator)->walk_nearest(&locator->tree, point, radius, visit, user);
    return FERRY_OK;
}

static ferry_status prepare_to_locate(const ferry_locator *locator, const double *point,
                                      double tolerance)
{
    FY_TRY(fy_cells_check_locatable(locator, tolerance));
    FY_REQUIRE(point, "point is NULL");
    FY_TRY(fy_cells_need_host(locator));
    return fy_cells_survey(locator, FY_SURVEY_CELLS);
}

ferry_status ferry_locator_locate_one(const ferry_locator *locator, const double point[3],
                                      double tolerance, ferry_location *location)
{
    FY_TRY(prepare_to_locate(locator, point, tolerance));
    FY_REQUIRE(location, "location is NULL");
    fy_cells_cpu_locate_one(locator, point, tolerance, true, location);
    return FERRY_OK;
}

ferry_status ferry_locator_locate_cell(const ferry_locator *locator, const double point[3],
                                       double tolerance, int64_t *cell, double parametric[3])
{
    FY_TRY(prepare_to_locate(locator, point, tolerance));
    FY_REQUIRE(cell, "cell is NULL");
    FY_REQUIRE(parametric, "parametric is NULL");
    ferry_location location;
    fy_cells_cpu_locate_one(locator, point, tolerance, false, &location);
    *cell = location.cell;
    memcpy(parametric, location.parametric, sizeof location.parametric);
    return FERRY_OK;
}
