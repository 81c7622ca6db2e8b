#include "harness.h"

#include <getopt.h>
#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    MAX_TESTS = 1024,
    SENTINEL_BYTES = 64,
    SENTINEL = 0x5C,
    POISON = 0xA5
};

typedef struct entry {
    const char *name;
    void (*run)(test *);
    bool (*applies)(const test *);
} entry;

typedef struct allocation {
    struct allocation *next;
    unsigned char *block; /* a sentinel, the memory, a sentinel */
    size_t bytes;
} allocation;

typedef struct settings {
    const char *device;
    ferry_device_options device_options;
    uint64_t seed;
    bool small;
    bool list;
    char **words;
} settings;

static entry entries[MAX_TESTS];
static size_t entry_count;
static allocation *allocations;
static char description[512];
static int64_t checks; /* that the test in hand has passed */
static jmp_buf on_failure;

void test_register(const char *name, void (*run)(test *), bool (*applies)(const test *))
{
    if (entry_count == MAX_TESTS)
        abort();
    entries[entry_count++] = (entry){name, run, applies};
}

void test_describe(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(description, sizeof description, format, arguments);
    va_end(arguments);
}

void test_count_check(void)
{
    checks++;
}

void test_fail(const char *file, int line, const char *format, ...)
{
    printf("%s:%d: ", file, line);
    va_list arguments;
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    printf(*description ? "\n    in the case: %s\n" : "%s\n", description);
    longjmp(on_failure, 1);
}

void test_check_failure(const char *file, int line, ferry_status got, ferry_status wanted,
                        const char *words)
{
    if (got != wanted || !strstr(ferry_last_error(), words))
        test_fail(file, line, "expected '%s' with \"%s\", got '%s' with \"%s\"",
                  ferry_status_name(wanted), words, ferry_status_name(got), ferry_last_error());
    test_count_check();
}

void *test_alloc(int64_t count, size_t item_bytes)
{
    size_t bytes = (size_t)count * item_bytes;
    void *block = NULL;
    allocation *record = malloc(sizeof *record);
    if (!record || posix_memalign(&block, SENTINEL_BYTES, bytes + 2 * SENTINEL_BYTES) != 0)
        abort();
    *record = (allocation){.next = allocations, .block = block, .bytes = bytes};
    allocations = record;
    memset(record->block, SENTINEL, SENTINEL_BYTES);
    memset(record->block + SENTINEL_BYTES, POISON, bytes);
    memset(record->block + SENTINEL_BYTES + bytes, SENTINEL, SENTINEL_BYTES);
    return record->block + SENTINEL_BYTES;
}

/* False if a sentinel was overwritten. */
static bool free_allocations(void)
{
    bool intact = true;
    while (allocations) {
        allocation *record = allocations;
        allocations = record->next;
        for (size_t i = 0; i < SENTINEL_BYTES; i++)
            intact &= record->block[i] == SENTINEL &&
                      record->block[SENTINEL_BYTES + record->bytes + i] == SENTINEL;
        free(record->block);
        free(record);
    }
    if (!intact)
        printf("memory beside a test_alloc block was overwritten\n");
    return intact;
}

static bool is_prime(int64_t number)
{
    for (int64_t divisor = 2; divisor * divisor <= number; divisor++)
        if (number % divisor == 0)
            return false;
    return true;
}

int64_t test_awkward_size(test *t, int64_t most)
{
    int64_t size = rng_between(&t->rng, 1, most);
    switch (rng_between(&t->rng, 0, 7)) {
    case 0:
        return 1;
    case 1:
    case 2:
        while (!is_prime(size))
            size--;
        return size;
    case 3:
    case 4:
    case 5:
        size = ((int64_t)1 << (63 - __builtin_clzll(size))) + rng_between(&t->rng, -1, 1);
        return size < 1 ? 1 : size > most ? most : size;
    default:
        return size;
    }
}

static uint64_t seed_for(const char *name, uint64_t seed)
{
    for (; *name; name++)
        seed = rng_next(&(rng){seed ^ (unsigned char)*name});
    return seed;
}

static bool run_test(const entry *which, test *t)
{
    description[0] = '\0';
    checks = 0;
    if (setjmp(on_failure)) {
        allocations = NULL; /* abandoned: a thread that the test started may still be using them */
        return false;
    }
    which->run(t);
    if (checks == 0)
        printf("the test made no check\n");
    return free_allocations() && checks > 0;
}

static bool is_wanted(const char *name, char **words)
{
    for (char **word = words; *word; word++)
        if (strstr(name, *word))
            return true;
    return !*words;
}

static int by_name(const void *a, const void *b)
{
    return strcmp(((const entry *)a)->name, ((const entry *)b)->name);
}

static double seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static bool parse_arguments(int argc, char **argv, settings *chosen)
{
    static const struct option known[] = {
        {"device", required_argument, NULL, 'd'},
        {"isa", required_argument, NULL, 'i'},
        {"threads", required_argument, NULL, 't'},
        {"seed", required_argument, NULL, 'r'},
        {"max-group-size", required_argument, NULL, 'g'},
        {"max-local-bytes", required_argument, NULL, 'm'},
        {"small", no_argument, NULL, 's'},
        {"list", no_argument, NULL, 'l'},
        {0},
    };
    for (int option; (option = getopt_long(argc, argv, "", known, NULL)) != -1;) {
        int64_t number = optarg ? strtoll(optarg, NULL, 0) : 0;
        switch (option) {
        case 'd':
            chosen->device = optarg;
            break;
        case 'i':
            chosen->device_options.isa = optarg;
            break;
        case 't':
            chosen->device_options.threads = number;
            break;
        case 'r':
            chosen->seed = number;
            break;
        case 'g':
            chosen->device_options.max_group_size = number;
            break;
        case 'm':
            chosen->device_options.max_local_bytes = number;
            break;
        case 's':
            chosen->small = true;
            break;
        case 'l':
            chosen->list = true;
            break;
        default:
            return false;
        }
    }
    chosen->words = argv + optind;
    return true;
}

/* Adds to the counts of tests that passed and that failed. */
static bool run_suite(const settings *chosen, int *passed, int *failed)
{
    test t = {.info = FERRY_EMPTY(ferry_device_info),
              .device_options = chosen->device_options,
              .small = chosen->small};
    if (ferry_device_create(chosen->device, &t.device_options, &t.device) != FERRY_OK ||
        ferry_device_get_info(t.device, &t.info) != FERRY_OK) {
        printf("%s\n", ferry_last_error());
        return false;
    }
    printf("%s (%s), %s, %" PRId64 " threads, --seed %" PRIu64 "\n", t.info.name,
           t.info.description, t.info.isa, t.info.threads, chosen->seed);
    for (const entry *each = entries; each < entries + entry_count; each++) {
        if (!is_wanted(each->name, chosen->words) || !each->applies(&t))
            continue;
        t.rng.state = seed_for(each->name, chosen->seed);
        double start = seconds();
        bool ok = run_test(each, &t);
        printf("%s %6.2f s  %s\n", ok ? "ok    " : "FAILED", seconds() - start, each->name);
        ++*(ok ? passed : failed);
    }
    ferry_device_destroy(t.device);
    return true;
}

int main(int argc, char **argv)
{
    settings chosen = {.device_options = FERRY_EMPTY(ferry_device_options), .seed = 1};
    if (!parse_arguments(argc, argv, &chosen))
        return 2;
    setvbuf(stdout, NULL, _IOLBF, 0);
    qsort(entries, entry_count, sizeof *entries, by_name);
    if (chosen.list) {
        for (size_t i = 0; i < entry_count; i++)
            if (is_wanted(entries[i].name, chosen.words))
                puts(entries[i].name);
        return 0;
    }

    int passed = 0;
    int failed = 0;
    const char *isa = chosen.device_options.isa;
    bool each_isa = isa && !strcmp(isa, "each");
    for (int64_t i = 0; each_isa ? ferry_isa_list(i) != NULL : i < 1; i++) {
        chosen.device_options.isa = each_isa ? ferry_isa_list(i) : isa;
        if (!run_suite(&chosen, &passed, &failed))
            return 1;
    }
    printf("%d passed, %d failed\n", passed, failed);
    return failed > 0 || passed == 0;
}
