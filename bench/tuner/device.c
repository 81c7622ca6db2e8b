/* The tuner on one device: resident, and end to end from host arrays. */
#include <stdlib.h>

#include "workload.h"

static void race_device(const race_settings *settings, bool mixed)
{
    const char *title = mixed ? "tuner 100 mixed channels ci16" : "tuner 100 narrow channels ci16";
    if (!race_wanted(title))
        return;
    /* The least that lets the narrowest filter settle. */
    int64_t samples = settings->small ? (mixed ? 200000 : 64000) : 1 << 25;
    workload load = workload_create(mixed, FERRY_CI16, samples);
    tuning runs[2];
    const contender contenders[] = {
        tuning_start(&runs[0], "resident", &load, settings->device, true),
        tuning_start(&runs[1], "end to end", &load, settings->device, false),
    };
    race_run(&(race){title, (double)samples / 1e6, "Msps", contenders, 2});
    tuning_end(&runs[0]);
    tuning_end(&runs[1]);
    free(load.samples.data);
}

int main(int argc, char **argv)
{
    const race_settings *settings = race_begin(argc, argv);
    race_device(settings, false);
    race_device(settings, true);
    return race_end();
}
