/* The API for batches that solve cells: locating, closest points, rays and sampling. */
#include <inttypes.h>
#include <stdio.h>

#include "base/memory.h"
#include "base/options.h"
#include "cells/arrays.h"
#include "cells/cpu/batch.h"
#include "cells/detour.h"

/* Checks an output with one axis if `columns` is 0, and otherwise two. One that is left out stays
 * without a type, unless it is the cells. */
static ferry_status take_output(const fy_request *request, const ferry_array *array,
                                const char *name, int output, int64_t columns,
                                ferry_array outputs[FY_OUTPUTS])
{
    if (output != FY_CELLS && !fy_array_given(array))
        return FERRY_OK;
    ferry_array *view = &outputs[output];
    FY_TRY(fy_array_view(array, name, view));
    bool integers = output == FY_CELLS || output == FY_CORNERS;
    bool right_type = integers ? view->type == FERRY_INT32 || view->type == FERRY_INT64
                               : view->type == FERRY_FLOAT64;
    FY_REQUIRE(right_type, "%s must be %s, not %s", name, integers ? "int32 or int64" : "float64",
               ferry_type_name(view->type));
    if (columns == 0)
        FY_REQUIRE(view->rank == 1 && view->shape[0] == request->count,
                   "%s must have the shape [%" PRId64 "]", name, request->count);
    else
        FY_REQUIRE(view->rank == 2 && view->shape[0] == request->count && view->shape[1] == columns,
                   "%s must have the shape [%" PRId64 ", %" PRId64 "]", name, request->count,
                   columns);
    return fy_array_writable(view, name, request->locator->device);
}

/* Reads a distance that is 0 or more. */
static ferry_status take_limit(const char *name, double value, bool given, double otherwise,
                               double *limit)
{
    FY_REQUIRE(given || value == 0, "options.%s is set, but options.has_%s is not", name, name);
    *limit = given ? value : otherwise;
    FY_REQUIRE(*limit >= 0, "%s is %g; it must be 0 or more", name, *limit);
    return FERRY_OK;
}

static ferry_status start_request(fy_request *request, const ferry_array *queries, const char *name)
{
    FY_TRY(fy_cells_check_locatable(request->locator, request->margin));
    request->shape = SHAPE_TARGET;
    request->survey = request->locator->survey;
    return fy_cells_request_set_queries(request, queries, name);
}

static ferry_status take_tolerance(double tolerance, bool given, fy_request *request)
{
    FY_REQUIRE(given || tolerance == 0,
               "options.tolerance is set, but options.has_tolerance is not");
    request->margin = given ? tolerance : FERRY_DEFAULT_TOLERANCE;
    return FERRY_OK;
}

static ferry_status require_known_shapes(const ferry_locator *locator, const char *query)
{
    const fy_geometry *geometry = &locator->geometry;
    if (geometry->unlocatable_cells == 0)
        return FERRY_OK;
    return FY_FAIL(
        FERRY_ERROR_UNSUPPORTED,
        "%s needs the shape of every cell, but that of %" PRId64 " is unknown (the first "
        "is of VTK type %d); %s",
        query, geometry->unlocatable_cells, geometry->unlocatable_type, fy_cells_remedy(geometry));
}

/* Runs a checked request on `own`, the engine's solver, or where it must on `hosts`. */
static ferry_status solve(const fy_request *request, const ferry_array outputs[FY_OUTPUTS],
                          fy_solver own, fy_solver hosts)
{
    const ferry_locator *locator = request->locator;
    FY_REQUIRE(
        !request->queue || request->allow_undecided,
        "a call on a queue cannot fail for a point that is undecided, as some may be in this "
        "mesh; set allow_undecided");
    FY_TRY(fy_cells_survey(locator, FY_SURVEY_CELLS | (request->is_signed ? FY_SURVEY_CLOSED : 0)));
    if (fy_cells_solves_on_host(locator))
        return fy_cells_solve_on_host(request, outputs, hosts);
    return own(request, outputs);
}

ferry_status ferry_locator_locate(const ferry_locator *locator, const ferry_array *points,
                                  const ferry_locate_options *options,
                                  const ferry_locations *locations)
{
    ferry_locate_options own;
    FY_TRY(FY_OPTIONS_READ(&own, options));
    fy_request request = {.locator = locator, .progress = own.progress, .queue = own.queue};
    FY_TRY(take_tolerance(own.tolerance, own.has_tolerance, &request));
    FY_TRY(start_request(&request, points, "points"));

    FY_REQUIRE(locations, "locations is NULL");
    ferry_locations out;
    FY_TRY(FY_OPTIONS_READ(&out, locations));
    const ferry_array *wide = fy_array_given(&out.weights) ? &out.weights : &out.corners;
    int64_t room = wide->shape[1] > FERRY_MAX_CORNERS ? wide->shape[1] : FERRY_MAX_CORNERS;
    ferry_array outputs[FY_OUTPUTS] = {0};
    FY_TRY(take_output(&request, &out.cells, "locations.cells", FY_CELLS, 0, outputs));
    FY_TRY(
        take_output(&request, &out.parametric, "locations.parametric", FY_PARAMETRIC, 3, outputs));
    FY_TRY(take_output(&request, &out.weights, "locations.weights", FY_WEIGHTS, room, outputs));
    FY_TRY(take_output(&request, &out.corners, "locations.corners", FY_CORNERS, room, outputs));

    bool roomy = !fy_array_given(wide) || room >= fy_cells_max_weights(&locator->geometry);
    request.allow_undecided =
        own.allow_undecided || (roomy && locator->geometry.unlocatable_cells == 0);
    return solve(&request, outputs, locator->engine->locate, fy_cells_cpu_locate);
}

static ferry_status take_contacts(const fy_request *request, const ferry_contacts *contacts,
                                  ferry_array outputs[FY_OUTPUTS])
{
    FY_REQUIRE(contacts, "contacts is NULL");
    ferry_contacts out;
    FY_TRY(FY_OPTIONS_READ(&out, contacts));
    FY_TRY(take_output(request, &out.cells, "contacts.cells", FY_CELLS, 0, outputs));
    FY_TRY(take_output(request, &out.points, "contacts.points", FY_POINTS, 3, outputs));
    return take_output(request, &out.distances, "contacts.distances", FY_DISTANCES, 0, outputs);
}

ferry_status ferry_locator_closest(const ferry_locator *locator, const ferry_array *points,
                                   const ferry_closest_options *options,
                                   const ferry_contacts *contacts)
{
    ferry_closest_options own;
    FY_TRY(FY_OPTIONS_READ(&own, options));
    fy_request request = {
        .locator = locator,
        .allow_undecided = true,
        .progress = own.progress,
        .queue = own.queue,
        .is_signed = own.is_signed,
    };
    FY_TRY(take_limit("radius", own.radius, own.has_radius, INFINITY, &request.limit));
    FY_TRY(start_request(&request, points, "points"));
    FY_TRY(require_known_shapes(locator, "a closest point"));
    ferry_array outputs[FY_OUTPUTS] = {0};
    FY_TRY(take_contacts(&request, contacts, outputs));
    return solve(&request, outputs, locator->engine->closest, fy_cells_cpu_closest);
}

ferry_status ferry_locator_intersect(const ferry_locator *locator, const ferry_array *origins,
                                     const ferry_array *directions,
                                     const ferry_intersect_options *options,
                                     const ferry_contacts *contacts)
{
    ferry_intersect_options own;
    FY_TRY(FY_OPTIONS_READ(&own, options));
    fy_request request = {
        .locator = locator, .allow_undecided = true, .progress = own.progress, .queue = own.queue};
    FY_TRY(take_limit("t_max", own.t_max, own.has_t_max, INFINITY, &request.limit));
    FY_TRY(start_request(&request, origins, "origins"));
    FY_TRY(require_known_shapes(locator, "a ray"));

    FY_REQUIRE(directions, "directions is NULL");
    FY_TRY(fy_array_view(directions, "directions", &request.directions));
    FY_TRY(fy_cells_require_coordinates(&request.directions, "directions", 3));
    FY_REQUIRE(request.directions.shape[0] == request.count,
               "directions has %" PRId64 " rows, but origins has %" PRId64,
               request.directions.shape[0], request.count);
    FY_TRY(fy_array_reachable(&request.directions, "directions", locator->device));
    ferry_array outputs[FY_OUTPUTS] = {0};
    FY_TRY(take_contacts(&request, contacts, outputs));
    return solve(&request, outputs, locator->engine->intersect, fy_cells_cpu_intersect);
}

static ferry_status take_field(const fy_request *request, const ferry_field *given, int64_t index,
                               fy_field *field)
{
    const ferry_locator *locator = request->locator;
    char name[48];
    ferry_array *values = &field->values;
    snprintf(name, sizeof name, "fields[%" PRId64 "].values", index);
    FY_TRY(fy_array_view(&given->values, name, values));
    FY_REQUIRE(values->type == FERRY_FLOAT32 || values->type == FERRY_FLOAT64,
               "%s must be float32 or float64, not %s", name, ferry_type_name(values->type));
    int64_t rows = given->on_cells ? locator->geometry.cells : locator->geometry.points.count;
    FY_REQUIRE((values->rank == 1 || values->rank == 2) && values->shape[0] == rows,
               "%s must have the shape [%" PRId64 "] or [%" PRId64
               ", components], with a row for each %s",
               name, rows, rows, given->on_cells ? "cell" : "point");
    FY_TRY(fy_array_reachable(values, name, locator->device));

    ferry_array *samples = &field->samples;
    snprintf(name, sizeof name, "fields[%" PRId64 "].samples", index);
    FY_TRY(fy_array_view(&given->samples, name, samples));
    FY_REQUIRE(samples->type == FERRY_FLOAT64 && samples->rank == values->rank &&
                   samples->shape[0] == request->count &&
                   (values->rank == 1 || samples->shape[1] == values->shape[1]),
               "%s must be float64 and have the shape of its values, but with %" PRId64 " rows",
               name, request->count);
    FY_TRY(fy_array_writable(samples, name, locator->device));
    if (values->rank == 1) {
        fy_array_insert_axis(values, 1);
        fy_array_insert_axis(samples, 1);
    }
    field->on_cells = given->on_cells;
    return FERRY_OK;
}

ferry_status ferry_locator_sample(const ferry_locator *locator, const ferry_array *points,
                                  const ferry_field *fields, int64_t field_count,
                                  const ferry_sample_options *options, const ferry_array *cells)
{
    ferry_sample_options own;
    FY_TRY(FY_OPTIONS_READ(&own, options));
    FY_REQUIRE(own.has_fill || own.fill == 0, "options.fill is set, but options.has_fill is not");
    fy_request request = {
        .locator = locator,
        .progress = own.progress,
        .queue = own.queue,
        .field_count = field_count,
        .fill = own.has_fill ? own.fill : NAN,
    };
    FY_TRY(take_tolerance(own.tolerance, own.has_tolerance, &request));
    FY_TRY(take_limit("snap", own.snap, true, 0, &request.limit));
    FY_TRY(start_request(&request, points, "points"));
    if (request.limit > 0)
        FY_TRY(require_known_shapes(locator, "snap"));
    request.allow_undecided = own.allow_undecided || locator->geometry.unlocatable_cells == 0;
    FY_REQUIRE(cells, "cells is NULL");
    ferry_array outputs[FY_OUTPUTS] = {0};
    FY_TRY(take_output(&request, cells, "cells", FY_CELLS, 0, outputs));
    FY_REQUIRE(field_count >= 0, "field_count is %" PRId64 "; it must be 0 or more", field_count);
    FY_REQUIRE(fields || field_count == 0, "fields is NULL");

    fy_field *checked = fy_alloc(field_count, sizeof *checked);
    ferry_status status = checked ? FERRY_OK : FERRY_ERROR_MEMORY;
    for (int64_t i = 0; i < field_count && status == FERRY_OK; i++)
        status = take_field(&request, &fields[i], i, &checked[i]);
    request.fields = checked;
    if (status == FERRY_OK)
        status = solve(&request, outputs, locator->engine->sample, fy_cells_cpu_sample);
    fy_free(checked);
    return status;
}
