/* The API for locating points in batches. */
#include <inttypes.h>

#include "base/options.h"
#include "base/status.h"
#include "cells/arrays.h"
#include "cells/locator.h"

struct output_rule {
    const char *name;
    bool integers;
    int columns; /* 0 for an array with one axis */
};

static ferry_status check_output(const fy_request *request, const ferry_array *array,
                                 struct output_rule rule, ferry_array *view)
{
    FY_TRY(fy_array_view(array, rule.name, view));
    bool right_type = rule.integers ? view->type == FERRY_INT32 || view->type == FERRY_INT64
                                    : view->type == FERRY_FLOAT64;
    FY_REQUIRE(right_type, "%s must be %s, not %s", rule.name,
               rule.integers ? "int32 or int64" : "float64", ferry_type_name(view->type));
    if (rule.columns == 0)
        FY_REQUIRE(view->rank == 1 && view->shape[0] == request->count,
                   "%s must have the shape [%" PRId64 "]", rule.name, request->count);
    else
        FY_REQUIRE(
            view->rank == 2 && view->shape[0] == request->count && view->shape[1] == rule.columns,
            "%s must have the shape [%" PRId64 ", %d]", rule.name, request->count, rule.columns);
    return fy_array_writable(view, rule.name, request->locator->device);
}

static ferry_status check_outputs(const fy_request *request, const ferry_locations *given,
                                  ferry_array views[FY_OUTPUTS])
{
    static const struct output_rule rules[FY_OUTPUTS] = {
        {"locations.cells", true, 0},
        {"locations.parametric", false, 3},
        {"locations.weights", false, FERRY_MAX_CORNERS},
        {"locations.corners", true, FERRY_MAX_CORNERS},
    };
    FY_REQUIRE(given, "locations is NULL");
    ferry_locations locations;
    FY_TRY(FY_OPTIONS_READ(&locations, given));
    const ferry_array *arrays[FY_OUTPUTS] = {&locations.cells, &locations.parametric,
                                             &locations.weights, &locations.corners};
    for (int output = 0; output < FY_OUTPUTS; output++) {
        if (output == FY_CELLS || fy_array_given(arrays[output]))
            FY_TRY(check_output(request, arrays[output], rules[output], &views[output]));
    }
    return FERRY_OK;
}

ferry_status ferry_locator_locate(const ferry_locator *locator, const ferry_array *points,
                                  const ferry_locate_options *options,
                                  const ferry_locations *locations)
{
    ferry_locate_options own;
    FY_TRY(FY_OPTIONS_READ(&own, options));
    FY_REQUIRE(own.has_tolerance || own.tolerance == 0,
               "options.tolerance is set, but options.has_tolerance is not");
    fy_request request = {
        .locator = locator,
        .shape = SHAPE_TARGET,
        .margin = own.has_tolerance ? own.tolerance : FERRY_DEFAULT_TOLERANCE,
        .allow_undecided = own.allow_undecided,
        .progress = own.progress,
    };
    FY_TRY(fy_cells_check_locatable(locator, request.margin));
    FY_TRY(fy_cells_request_set_queries(&request, points, "points"));
    ferry_array outputs[FY_OUTPUTS] = {0};
    FY_TRY(check_outputs(&request, locations, outputs));
    return locator->engine->locate(&request, outputs);
}
