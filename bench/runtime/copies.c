#include "copies.h"

#include <stdlib.h>
#include <string.h>

typedef struct copy {
    ferry_array host;
    ferry_array resident;
    bool up;
} copy;

static float *element(const ferry_array *host, int64_t row, int64_t column)
{
    return (float *)((char *)host->data + row * host->strides[0] + column * host->strides[1]);
}

static void move(const copy *each, bool up)
{
    race_require(up ? ferry_array_copy(&each->host, &each->resident)
                    : ferry_array_copy(&each->resident, &each->host));
}

static void run(void *state)
{
    const copy *each = state;
    move(each, each->up);
}

/* A value in the last row reaches its packed place on the device, and comes back. */
static bool check(void *state)
{
    const copy *each = state;
    int64_t last = each->host.shape[0] - 1;
    float *mark = element(&each->host, last, 1);
    float on_device = 0;
    *mark = 7;
    move(each, true);
    race_require(ferry_buffer_read(each->resident.buffer, 4 * (last * each->host.shape[1] + 1),
                                   &on_device, sizeof on_device));
    *mark = 0;
    move(each, false);
    return on_device == 7 && *mark == 7;
}

static void race_one_way(ferry_device *device, const char *title, int64_t side, bool up)
{
    static const char *const names[] = {"pinned", "pageable", "pageable, transposed"};
    if (!race_wanted(title))
        return;
    int64_t bytes = 4 * side * side;
    ferry_pinned *pinned;
    ferry_array resident = {.type = FERRY_FLOAT32, .rank = 2, .shape = {side, side}};
    race_require(ferry_pinned_create(device, bytes, &pinned));
    race_require(ferry_buffer_create(device, bytes, &resident.buffer));
    memset(ferry_pinned_data(pinned), 0, (size_t)bytes);
    void *pageable = race_alloc(bytes, 1);

    copy copies[3];
    contender contenders[3];
    for (int way = 0; way < 3; way++) {
        ferry_array host = {.data = way == 0 ? ferry_pinned_data(pinned) : pageable,
                            .type = FERRY_FLOAT32,
                            .rank = 2,
                            .shape = {side, side},
                            .strides = {way == 2 ? 4 : 4 * side, way == 2 ? 4 * side : 4}};
        copies[way] = (copy){host, resident, up};
        contenders[way] = (contender){names[way], run, check, .state = &copies[way]};
    }
    race_run(&(race){title, (double)bytes / 1e9, "GB/s", contenders, 3});
    free(pageable);
    ferry_buffer_destroy(resident.buffer);
    ferry_pinned_destroy(pinned);
}

void race_copies(const race_settings *settings)
{
    int64_t side = settings->small ? 200 : 8000;
    race_one_way(settings->device, "runtime copy of a large array, up", side, true);
    race_one_way(settings->device, "runtime copy of a large array, down", side, false);
    race_one_way(settings->device, "runtime copy of 4 KB, up", 32, true);
    race_one_way(settings->device, "runtime copy of 4 KB, down", 32, false);
}
