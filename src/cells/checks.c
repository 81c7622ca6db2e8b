/* The checks that the calls share. */
#include <inttypes.h>

#include "base/status.h"
#include "cells/arrays.h"
#include "cells/locator.h"
#include "device/queue.h"

ferry_status fy_cells_check_shape(const ferry_locator *locator, ferry_shape shape, double margin)
{
    FY_REQUIRE(locator, "locator is NULL");
    FY_REQUIRE(shape >= FERRY_SHAPE_BOX && shape <= FERRY_SHAPE_PLANE,
               "shape %d is not a ferry_shape", (int)shape);
    FY_REQUIRE(margin >= 0, "margin is %g; it must be 0 or more", margin);
    FY_REQUIRE(margin == 0 || shape != FERRY_SHAPE_BOX,
               "margin is %g, but boxes take none; widen the boxes instead", margin);
    return FERRY_OK;
}

ferry_status fy_cells_request_set_queries(fy_request *request, const ferry_array *queries,
                                          const char *name)
{
    FY_REQUIRE(queries, "%s is NULL", name);
    FY_TRY(fy_array_view(queries, name, &request->queries));
    FY_TRY(fy_cells_require_coordinates(&request->queries, name, shape_numbers(request->shape)));
    const ferry_device *device = request->locator->device;
    FY_REQUIRE(!request->queue || fy_device_same(request->queue->device, device),
               "queue is on %s, not on %s", request->queue->device->info.name, device->info.name);
    request->count = request->queries.shape[0];
    return fy_array_reachable(&request->queries, name, device);
}

ferry_status fy_cells_check_locatable(const ferry_locator *locator, double tolerance)
{
    FY_REQUIRE(locator, "locator is NULL");
    FY_REQUIRE(tolerance >= 0 && tolerance <= 1,
               "tolerance is %g; it is a fraction of a cell's size, from 0 to 1", tolerance);
    if (!locator->has_geometry)
        return FY_FAIL(FERRY_ERROR_UNSUPPORTED,
                       "a locator built from bounds knows no cell's shape; build it from a mesh");
    return FERRY_OK;
}

ferry_status fy_cells_fail_undecided(const ferry_locator *locator, int64_t point)
{
    if (locator->geometry.unlocatable_cells == 0)
        return FY_FAIL(FERRY_ERROR_UNSUPPORTED,
                       "point %" PRId64 " is in a cell with more points than locations.weights and "
                       "locations.corners have columns; give them %" PRId64,
                       point, fy_cells_max_weights(&locator->geometry));
    return FY_FAIL(FERRY_ERROR_UNSUPPORTED,
                   "point %" PRId64 " may be in a cell in which points cannot be located (the mesh "
                   "has %" PRId64 ", the first of VTK type %d); %s",
                   point, locator->geometry.unlocatable_cells, locator->geometry.unlocatable_type,
                   fy_cells_remedy(&locator->geometry));
}
