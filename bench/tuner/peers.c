/* The tuner against a bank of filters, and against overlap-save on FFTW. */
#include "peers.h"

#include <stdio.h>
#include <stdlib.h>

#define SAMPLES (1 << 24)

static void race_peer(const race_settings *settings, const char *title, bool mixed,
                      contender (*start)(const workload *), void (*end)(const contender *))
{
    if (!race_wanted(title))
        return;
    workload load = workload_create(mixed, FERRY_CF32, SAMPLES);
    tuning run;
    const contender contenders[] = {tuning_start(&run, "ferry", &load, settings->device, false),
                                    start(&load)};
    race_run(&(race){title, SAMPLES / 1e6, "Msps", contenders, 2});
    end(&contenders[1]);
    tuning_end(&run);
    free(load.samples.data);
}

int main(int argc, char **argv)
{
    const race_settings *settings = race_begin(argc, argv);
    if (settings->threads != 1) {
        fprintf(stderr, "bench-tuner: its peers run on one thread, so --threads must be 1\n");
        return EXIT_FAILURE;
    }
    race_peer(settings, "tuner 100 narrow channels, filter bank", false, filter_bank_start,
              filter_bank_end);
    race_peer(settings, "tuner 100 narrow channels, overlap-save", false, overlap_save_start,
              overlap_save_end);
    race_peer(settings, "tuner 100 mixed channels, overlap-save", true, overlap_save_start,
              overlap_save_end);
    return race_end();
}
