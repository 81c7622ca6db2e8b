/* The tuner against a bank of filters, and against overlap-save on FFTW. */
#include "peers.h"

#include <stdio.h>
#include <stdlib.h>

#include "floor.h"

#define SAMPLES (1 << 24)

static void race_peer(const race_settings *settings, const char *title, bool mixed,
                      contender (*start)(const workload *), void (*end)(const contender *))
{
    if (!race_wanted(title))
        return;
    workload load = workload_create(mixed, FERRY_CF32, SAMPLES);
    int64_t outputs = 0;
    for (int i = 0; i < CHANNELS; i++)
        outputs += SAMPLES * load.channels[i].rate / INPUT_RATE;
    tuning run;
    const contender contenders[] = {tuning_start(&run, "ferry", &load, settings->device, false),
                                    start(&load), floor_of_memory(8 * SAMPLES, 8 * outputs)};
    race_run(&(race){title, SAMPLES / 1e6, "Msps", contenders, 3});
    free(contenders[2].state);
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
