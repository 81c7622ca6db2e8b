#include "race.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    MAX_CONTENDERS = 8,
    MAX_ROUNDS = 101,
    DEFAULT_ROUNDS = 7
};

static race_settings settings = {.info = {.size = sizeof(ferry_device_info)}, .threads = 1};
static bool json;
static char **words;
static int races_run;

__attribute__((noreturn)) static void give_up(const char *subject, const char *problem)
{
    fprintf(stderr, "%s: %s\n", subject, problem);
    exit(1);
}

void race_require(ferry_status status)
{
    if (status != FERRY_OK)
        give_up(ferry_status_name(status), ferry_last_error());
}

void *race_alloc(int64_t count, size_t item_bytes)
{
    void *memory;
    size_t bytes = (size_t)count * item_bytes;
    if (posix_memalign(&memory, 64, bytes ? bytes : 1) != 0)
        give_up("benchmark", "out of memory");
    return memset(memory, 0, bytes);
}

double race_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

const race_settings *race_begin(int argc, char **argv)
{
    static const struct option known[] = {
        {"device", required_argument, NULL, 'd'}, {"threads", required_argument, NULL, 't'},
        {"rounds", required_argument, NULL, 'r'}, {"small", no_argument, NULL, 's'},
        {"json", no_argument, NULL, 'j'},         {0},
    };
    const char *device = "cpu";
    settings.rounds = -1;
    for (int option; (option = getopt_long(argc, argv, "", known, NULL)) != -1;) {
        if (option == 'd')
            device = optarg;
        else if (option == 't')
            settings.threads = (int)strtol(optarg, NULL, 10);
        else if (option == 'r')
            settings.rounds = (int)strtol(optarg, NULL, 10);
        else if (option == 's')
            settings.small = true;
        else if (option == 'j')
            json = true;
        else
            exit(2);
    }
    words = argv + optind;
    if (settings.rounds < 0)
        settings.rounds = settings.small ? 1 : DEFAULT_ROUNDS;
    if (settings.rounds > MAX_ROUNDS || settings.threads < 1)
        give_up(argv[0], "--rounds goes up to 101, and --threads starts at 1");

    race_require(ferry_device_create(
        device, &FERRY_INIT(ferry_device_options, .threads = settings.threads), &settings.device));
    race_require(ferry_device_get_info(settings.device, &settings.info));
    setvbuf(stdout, NULL, _IOLBF, 0);
    if (!json)
        printf("%s: %s, %s, %d thread%s, median of %d\n", settings.info.name,
               settings.info.description, settings.info.isa, settings.threads,
               settings.threads == 1 ? "" : "s", settings.rounds);
    return &settings;
}

int race_end(void)
{
    ferry_device_destroy(settings.device);
    if (races_run == 0)
        fprintf(stderr, "no benchmark has those words in its title\n");
    return races_run == 0;
}

bool race_wanted(const char *title)
{
    for (char **word = words; *word; word++)
        if (!strstr(title, *word))
            return false;
    return true;
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double race_median(double *values, int count)
{
    qsort(values, count, sizeof *values, ascending);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

static double median(const double *values)
{
    double sorted[MAX_ROUNDS];
    memcpy(sorted, values, settings.rounds * sizeof *values);
    return race_median(sorted, settings.rounds);
}

static void report(const race *entry, int who, const double *times, const double *first_times)
{
    double ratios[MAX_ROUNDS];
    for (int round = 0; round < settings.rounds; round++)
        ratios[round] = times[round] / first_times[round];
    double seconds = median(times);
    const char *name = entry->contenders[who].name;
    if (json) {
        printf("{\"title\": \"%s\", \"contender\": \"%s\", \"device\": \"%s\", \"threads\": %d, "
               "\"seconds\": %.6g, \"rate\": %.6g, \"unit\": \"%s\", \"ratio\": %.4g}\n",
               entry->title, name, settings.info.name, settings.threads, seconds,
               entry->work / seconds, entry->unit, median(ratios));
        return;
    }
    printf("  %-34s %10.3f ms %10.4g %s", name, 1e3 * seconds, entry->work / seconds, entry->unit);
    printf(who > 0 ? "   %.2fx the first's time\n" : "\n", median(ratios));
}

void race_run(const race *entry)
{
    if (entry->count > MAX_CONTENDERS)
        give_up(entry->title, "too many contenders");
    races_run++;
    if (!json)
        printf("%s\n", entry->title);
    for (const contender *each = entry->contenders; each < entry->contenders + entry->count;
         each++) {
        each->run(each->state);
        if (each->check && !each->check(each->state))
            give_up(each->name, "wrong result");
    }

    /* Each round times everybody, so a slow spell of the machine cancels out of the ratios. */
    double times[MAX_CONTENDERS][MAX_ROUNDS] = {{0}};
    for (int round = 0; round < settings.rounds; round++) {
        for (int who = 0; who < entry->count; who++) {
            const contender *each = &entry->contenders[who];
            double start = race_seconds();
            each->run(each->state);
            times[who][round] = (race_seconds() - start) / (each->share > 0 ? each->share : 1);
        }
    }
    for (int who = 0; who < entry->count && settings.rounds > 0; who++)
        report(entry, who, times[who], times[0]);
}
