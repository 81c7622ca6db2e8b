#include "options.h"

#include "console.h"
#include "plan/explain.h"
#include "tracing.h"
#include "units.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    HELP_COLUMN = 24,
    MOST_THREADS = 1024,
};

static struct {
    invocation run;
    const char *trace;
    bool explain;
    bool help;
    bool version;
} common;

static const option common_options[] = {
    {"device", "NAME", "auto, cpu, opencl[:N] or cuda[:N] (default: $FERRY_DEVICE, else auto)",
     .text = &common.run.device},
    {"threads", "N", "host threads (default: all that the process may use)",
     .integer = &common.run.threads, .least = 1, .most = MOST_THREADS},
    {"explain", NULL, "say which device runs the job, and why", .flag = &common.explain},
    {"json", NULL, "print results as JSON", .flag = &common.run.json},
    {"trace", "OUT.json", "record each copy and kernel, for ui.perfetto.dev",
     .text = &common.trace},
    {"quiet", NULL, "no progress, notes or warnings", 'q', .flag = &common.run.quiet},
    {"help", NULL, "print this help", 'h', .flag = &common.help},
    {"version", NULL, "print the version", .flag = &common.version},
    {0},
};

static void print_options(const option *table)
{
    for (const option *entry = table; entry->name; entry++) {
        int column = entry->letter ? printf("  -%c, ", entry->letter) : printf("  ");
        column += printf("--%s %s", entry->name, entry->value_name ? entry->value_name : "");
        printf("%*s", column < HELP_COLUMN ? HELP_COLUMN - column : 1, "");
        for (const char *c = entry->help; *c; c++)
            printf("%c%*s", *c, *c == '\n' ? HELP_COLUMN : 0, "");
        putchar('\n');
    }
}

void options_print_common(void)
{
    printf("\nOptions of every command:\n");
    print_options(common_options);
}

void options_print_version(void)
{
    printf("ferry %s\n", ferry_version());
}

static void print_help(const command_syntax *syntax)
{
    printf("Usage: ferry %s\n\n%s\n", syntax->usage, syntax->about);
    if (syntax->options) {
        printf("\nOptions:\n");
        print_options(syntax->options);
    }
    options_print_common();
}

/* Finds the entry for "--name", "--name=value", "-x" or "-xvalue". */
static const option *find_option(const option *table, const char *word, const char **attached)
{
    for (const option *entry = table; entry && entry->name; entry++) {
        size_t length = strlen(entry->name);
        if (word[1] == '-' && strcspn(word + 2, "=") == length &&
            strncmp(word + 2, entry->name, length) == 0) {
            *attached = word[2 + length] ? word + 3 + length : NULL;
            return entry;
        }
        if (entry->letter && word[1] == entry->letter) {
            *attached = word[2] ? word + 2 : NULL;
            return entry;
        }
    }
    return NULL;
}

static bool is_option(const char *word)
{
    return word[0] == '-' && word[1];
}

static bool store_integer(const option *entry, const char *value)
{
    char *end;
    errno = 0;
    int64_t integer = strtoll(value, &end, 10);
    if (*end == '\0' && errno == 0 && integer >= entry->least &&
        (entry->most == 0 || integer <= entry->most)) {
        *entry->integer = integer;
        return true;
    }
    if (entry->most == 0)
        return FAIL_USAGE("--%s takes a whole number of at least %" PRId64 ", not '%s'",
                          entry->name, entry->least, value);
    return FAIL_USAGE("--%s takes a whole number from %" PRId64 " to %" PRId64 ", not '%s'",
                      entry->name, entry->least, entry->most, value);
}

static bool store_number(const option *entry, const char *value)
{
    char *end;
    *entry->number = strtod(value, &end);
    if (*end || !isfinite(*entry->number))
        return FAIL_USAGE("--%s takes a number, such as 0.5, not '%s'", entry->name, value);
    return true;
}

static bool store_frequency(const option *entry, const char *value)
{
    return units_read(value, HERTZ_UNITS, entry->frequency) ||
           FAIL_USAGE("--%s takes hertz, such as 48000, 250k, 2.4M or 1.09G, not '%s'", entry->name,
                      value);
}

static bool store_count(const option *entry, const char *value)
{
    double count;
    if (!units_read(value, "", &count) || count < 1 || count > 1e18 || count != floor(count))
        return FAIL_USAGE("--%s takes a whole number, such as 5000, 200k or 1.5M, not '%s'",
                          entry->name, value);
    *entry->count = (int64_t)count;
    return true;
}

static bool store(const option *entry, const char *value)
{
    if (entry->given)
        *entry->given = true;
    if (entry->flag) {
        *entry->flag = true;
        return !value || FAIL_USAGE("--%s takes no value", entry->name);
    }
    if (!value || !*value)
        return FAIL_USAGE("--%s needs a value: --%s %s", entry->name, entry->name,
                          entry->value_name);
    if (entry->integer)
        return store_integer(entry, value);
    if (entry->number)
        return store_number(entry, value);
    if (entry->count)
        return store_count(entry, value);
    if (entry->frequency)
        return store_frequency(entry, value);
    if (entry->each)
        return entry->each(entry->user, value);
    *entry->text = value;
    return true;
}

/* Reads the option at argv[*index], and steps past its value if that is the next word. */
static bool parse_option(const command_syntax *syntax, int argc, char **argv, int *index)
{
    const char *word = argv[*index];
    const char *value = NULL;
    const option *entry = find_option(syntax->options, word, &value);
    if (!entry)
        entry = find_option(common_options, word, &value);
    if (!entry)
        return FAIL_USAGE("unknown option '%s'", word);
    if (!entry->flag && !value && *index + 1 < argc && strncmp(argv[*index + 1], "--", 2) != 0)
        value = argv[++*index];
    return store(entry, value);
}

bool options_parse(const command_syntax *syntax, int argc, char **argv, invocation *run)
{
    common.run = (invocation){.operands = argv + 1};
    bool options_ended = false;
    for (int i = 1; i < argc && !common.help && !common.version; i++) {
        if (options_ended || !is_option(argv[i]))
            common.run.operands[common.run.operand_count++] = argv[i];
        else if (strcmp(argv[i], "--") == 0)
            options_ended = true;
        else if (!parse_option(syntax, argc, argv, &i))
            return false;
    }
    if (common.help)
        print_help(syntax);
    if (common.version)
        options_print_version();
    if (common.help || common.version)
        exit(fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE);

    *run = common.run;
    console_set_quiet(run->quiet);
    explain_enable(common.explain);
    if (run->operand_count < syntax->least_operands)
        return FAIL_USAGE("an argument is missing: ferry %.*s", (int)strcspn(syntax->usage, "\n"),
                          syntax->usage);
    if (run->operand_count > syntax->most_operands)
        return FAIL_USAGE("unexpected argument '%s'", run->operands[syntax->most_operands]);
    return !common.trace || tracing_start(common.trace);
}

int options_count_common(int argc, char **argv)
{
    int count = 0;
    while (count < argc && is_option(argv[count])) {
        const char *value = NULL;
        const option *entry = find_option(common_options, argv[count], &value);
        if (!entry)
            break;
        count += entry->flag || value ? 1 : 2;
    }
    return count < argc ? count : argc;
}

ferry_device_options options_for_device(const invocation *run)
{
    return FERRY_INIT(ferry_device_options, .threads = run->threads, .trace = tracing_trace());
}

bool options_device_succeeded(const invocation *run, ferry_status status)
{
    if (status == FERRY_ERROR_ARGUMENT && run->device)
        return FAIL_USAGE("%s", ferry_last_error());
    return succeeded(status);
}

bool options_open_device(const invocation *run, ferry_device **device)
{
    ferry_device_options options = options_for_device(run);
    return options_device_succeeded(run, ferry_device_create(run->device, &options, device));
}
