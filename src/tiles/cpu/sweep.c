/* Cutting images into tiles, and sharing the tiles out among threads. */
#include <math.h>
#include <string.h>

#include "tiles/cpu/pass.h"

/* Less work than this is not worth waking a thread for. */
#define THREAD_TERMS 1e6

/* A huge query gets fewer threads, so that together they take no more than this share of the
 * machine's memory. */
#define ROOM_SHARE 8
#define LEAST_ROOM_BYTES ((int64_t)512 << 20)

static bool are_alike(const ferry_array *a, const ferry_array *b)
{
    size_t bytes = 3 * sizeof(int64_t);
    return memcmp(&a->shape[FY_AXIS_Y], &b->shape[FY_AXIS_Y], bytes) == 0 &&
           memcmp(&a->strides[FY_AXIS_Y], &b->strides[FY_AXIS_Y], bytes) == 0;
}

bool fy_tiles_sweep_next(const fy_image_list *images, int64_t height, int64_t width, int64_t *part,
                         fy_sweep *sweep)
{
    while (*part < images->part_count) {
        const fy_image_part *first = &images->parts[*part];
        *sweep = (fy_sweep){
            .view = &first->view,
            .first_image = first->first,
            .map = {first->view.shape[FY_AXIS_Y] - height + 1,
                    first->view.shape[FY_AXIS_X] - width + 1},
        };
        for (; *part < images->part_count && are_alike(&images->parts[*part].view, sweep->view);
             ++*part)
            sweep->image_count += images->parts[*part].view.shape[FY_AXIS_IMAGE];
        if (sweep->map[0] > 0 && sweep->map[1] > 0)
            return true;
    }
    return false;
}

void fy_tiles_sweep_cut(fy_sweep *sweep, int64_t rows, int64_t columns, int64_t block)
{
    const int64_t most[] = {rows, columns};
    for (int axis = 0; axis < 2; axis++) {
        sweep->tiles[axis] = fy_ceil_div(sweep->map[axis], most[axis]);
        sweep->tile[axis] = fy_ceil_div(sweep->map[axis], sweep->tiles[axis]);
    }
    if (sweep->tiles[1] > 1)
        sweep->tile[1] = fy_min(columns, fy_round_up(sweep->tile[1], block));
}

fy_tile_place fy_tiles_sweep_place(const fy_sweep *sweep, int64_t tile)
{
    int64_t row = tile / sweep->tiles[1];
    return (fy_tile_place){
        .image = sweep->first_image + row / sweep->tiles[0],
        .y = row % sweep->tiles[0] * sweep->tile[0],
        .x = tile % sweep->tiles[1] * sweep->tile[1],
    };
}

const char *fy_tiles_pixel_at(const fy_image_list *images, fy_tile_place place)
{
    const fy_image_part *part = fy_tiles_image_list_find(images, place.image);
    const int64_t *strides = part->view.strides;
    return (const char *)part->view.data + (place.image - part->first) * strides[FY_AXIS_IMAGE] +
           place.y * strides[FY_AXIS_Y] + place.x * strides[FY_AXIS_X];
}

int fy_tiles_threads_for(const fy_cpu_pass *pass, double terms, int64_t bytes_each)
{
    int64_t room = fy_max(LEAST_ROOM_BYTES, pass->machine_bytes / ROOM_SHARE);
    int64_t useful = (int64_t)fmin(pass->threads, 1 + terms / THREAD_TERMS);
    return (int)fy_clamp(room / fy_max(1, bytes_each), 1, useful);
}

typedef struct sweep_tasks {
    const fy_sweep *sweeps;
    int64_t count;
    fy_sweep_task run;
    void *context;
} sweep_tasks;

static ferry_status run_task(void *context, int64_t task, int worker)
{
    const sweep_tasks *tasks = context;
    const fy_sweep *sweep = tasks->sweeps;
    for (int64_t count = tasks->count; count > 1; count -= count / 2)
        if (sweep[count / 2].first_task <= task)
            sweep += count / 2;
    int64_t first = (task - sweep->first_task) * sweep->tiles_per_task;
    return tasks->run(tasks->context, sweep, first,
                      fy_min(first + sweep->tiles_per_task, fy_sweep_tiles(sweep)), worker);
}

ferry_status fy_tiles_sweeps_run(fy_sweep *sweeps, int64_t count, int threads, fy_sweep_task run,
                                 void *context, const ferry_progress *progress)
{
    int64_t tasks = 0;
    for (fy_sweep *sweep = sweeps; sweep < sweeps + count; sweep++) {
        sweep->first_task = tasks;
        tasks += fy_ceil_div(fy_sweep_tiles(sweep), sweep->tiles_per_task);
    }
    return fy_parallel_for(threads, tasks, run_task, &(sweep_tasks){sweeps, count, run, context},
                           progress);
}
