#include "tiles/grid.h"

#include "failure.h"
#include "smaller.h"
#include "tiles/lists.h"

#include <inttypes.h>

bool grid_parse(const char *patch, const char *step, const char *reach, patch_grid *grid)
{
    if (!patch)
        return (!step && !reach) || FAIL_USAGE("--%s needs --grid", step ? "step" : "reach");
    if (!lengths_parse("grid", patch, 1, grid->patch))
        return false;
    for (int axis = 0; axis < 2; axis++)
        grid->step[axis] = grid->reach[axis] = grid->patch[axis] - grid->patch[axis] / 2;
    return (!step || lengths_parse("step", step, 1, grid->step)) &&
           (!reach || lengths_parse("reach", reach, 0, grid->reach));
}

bool grid_fit(patch_grid *grid, const char *name, const ferry_array *frame)
{
    const int64_t *size = &frame->shape[AXIS_Y];
    for (int axis = 0; axis < 2; axis++) {
        int64_t spare = size[axis] - grid->patch[axis];
        if (spare < 0 || grid->reach[axis] > spare / 2)
            return FAIL("%s: at %" PRId64 "x%" PRId64 " it has no room for a patch with its reach "
                        "on both sides; lower --grid or --reach",
                        name, size[1], size[0]);
        grid->step[axis] = smaller(grid->step[axis], size[axis]);
        grid->count[axis] = (size[axis] - grid_window(grid, axis)) / grid->step[axis] + 1;
    }
    return true;
}

ferry_array grid_windows(const patch_grid *grid, ferry_array frame, int64_t row)
{
    ferry_array windows = image_slice(frame, AXIS_Y, row * grid->step[0], grid_window(grid, 0));
    windows.shape[AXIS_X] = grid_window(grid, 1);
    windows.shape[AXIS_IMAGE] = grid->count[1];
    windows.strides[AXIS_IMAGE] = grid->step[1] * frame.strides[AXIS_X];
    return windows;
}

ferry_array grid_patches(const patch_grid *grid, ferry_array frame, int64_t row)
{
    ferry_array patches = grid_windows(grid, frame, row);
    for (int axis = 0; axis < 2; axis++)
        patches = image_slice(patches, AXIS_Y + axis, grid->reach[axis], grid->patch[axis]);
    return patches;
}
