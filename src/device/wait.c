/* Every driver's own wait has a flaw. CUDA's spins, or else sleeps and wakes 0.1 ms late. NVIDIA's
 * and Intel's OpenCL spin, and NVIDIA's callbacks come only every 20 ms. So we ask the event: at
 * first without a pause, and then between naps that are a small share of the time so far. */
#include "device/wait.h"

#include <math.h>
#include <sched.h>

#include "base/status.h"
#include "base/thread.h"
#include "device/backend.h"

#define POLLING_SECONDS 500e-6
#define NAP_SHARE (1.0 / 16)
#define LONGEST_NAP_SECONDS 2e-3

ferry_status fy_event_wait(const ferry_device *device, void *event, double deadline)
{
    double start = fy_now();
    for (;;) {
        bool complete = false;
        FY_TRY(FY_CALL(device, event_query, event, &complete));
        if (complete)
            return FERRY_OK;
        double now = fy_now();
        if (now >= deadline)
            return FY_FAIL(FERRY_AGAIN, "%s has not finished the work yet", device->info.name);
        if (now - start < POLLING_SECONDS)
            sched_yield(); /* the driver's own threads may need this core */
        else
            fy_sleep(fmin(fmin(NAP_SHARE * (now - start), LONGEST_NAP_SECONDS), deadline - now));
    }
}
