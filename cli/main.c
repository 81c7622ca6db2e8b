#include "commands/commands.h"
#include "console.h"
#include "formats/io/output.h"
#include "options.h"
#include "signals.h"
#include "tracing.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    EXIT_USAGE = 2,
};

typedef struct command {
    const char *name;
    const char *summary;
    bool (*run)(int argc, char **argv);
} command;

static const command commands[] = {
    {"tiles", "find where a small image lies in others", command_tiles},
    {"channelize", "split a recording into channels", command_channelize},
    {"tune", "take any channels out of a recording or a live stream", command_tune},
    {"cells", "find the cells of a mesh in boxes or at points", command_cells},
    {"devices", "list the devices that a job can run on", command_devices},
    {"plan", "say whether a GPU would pay for a job", command_plan},
    {"profile", "measure the devices, for plans and for --device auto", command_profile},
    {"bench", "time each job on each device", command_bench},
    {"demo", "run each job on generated input, and draw it", command_demo},
    {0},
};

static void print_overview(void)
{
    printf("Usage: ferry COMMAND [ARGUMENT...]\n\nCommands:\n");
    for (const command *entry = commands; entry->name; entry++)
        printf("  %-22s%s\n", entry->name, entry->summary);
    options_print_common();
    printf("\n'ferry COMMAND --help' describes a command.\n");
}

static const command *find_command(const char *name)
{
    for (const command *entry = commands; entry->name; entry++)
        if (strcmp(entry->name, name) == 0)
            return entry;
    return NULL;
}

static bool run_without_command(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "--help") == 0 || strcmp(argv[i], "-h") == 0) {
            print_overview();
            return true;
        }
        if (strcmp(argv[i], "--version") == 0) {
            options_print_version();
            return true;
        }
    }
    return FAIL_USAGE("a command is missing");
}

/* Common flags may come before the command's name, which is then moved in front of them. */
static bool dispatch(int argc, char **argv, const command **chosen)
{
    int leading = options_count_common(argc - 1, argv + 1);
    if (leading >= argc - 1)
        return run_without_command(argc, argv);

    char *name = argv[1 + leading];
    *chosen = find_command(name);
    if (!*chosen)
        return FAIL_USAGE("unknown %s '%s'", name[0] == '-' ? "option" : "command", name);
    memmove(argv + 2, argv + 1, (size_t)leading * sizeof *argv);
    argv[1] = name;
    return (*chosen)->run(argc - 1, argv + 1);
}

/* If a standard descriptor is closed, the next file to be opened would take its number and its
 * traffic. /dev/null, opened the wrong way round, holds the number and still fails on use. */
static bool hold_standard_descriptors(void)
{
    for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++)
        if (fcntl(descriptor, F_GETFD) < 0 &&
            open("/dev/null", descriptor == STDIN_FILENO ? O_WRONLY : O_RDONLY) < 0)
            return FAIL("/dev/null: %s", strerror(errno));
    return true;
}

int main(int argc, char **argv)
{
    const command *chosen = NULL;
    bool ok = hold_standard_descriptors() && signals_install() && dispatch(argc, argv, &chosen) &&
              output_flush_standard() && tracing_write();
    tracing_end();
    output_abandon_all();
    console_clear();
    if (ok)
        return EXIT_SUCCESS;
    if (!failure_is_usage()) {
        fprintf(stderr, "ferry: %s\n", failure_message());
        return EXIT_FAILURE;
    }
    fprintf(stderr, "ferry: %s (see 'ferry %s%s--help')\n", failure_message(),
            chosen ? chosen->name : "", chosen ? " " : "");
    return EXIT_USAGE;
}
