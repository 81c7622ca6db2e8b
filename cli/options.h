/* The command line: a command describes its options in a table, which is parsed and also becomes
 * its --help.
 *
 *     int64_t top = 1;
 *     const option options[] = {
 *         {"top", "K", "print the K best matches", .integer = &top, .least = 1},
 *         {0},
 *     };
 *     const command_syntax syntax = {"tiles QUERY IMAGE...", "Finds a tile.", options, 2, INT_MAX};
 *     invocation run;
 *     if (!options_parse(&syntax, argc, argv, &run))
 *         return false;
 */
#ifndef CLI_OPTIONS_H
#define CLI_OPTIONS_H

#include "failure.h"

#include <ferry/device.h>

/* One of the targets is set. It keeps its value if the option is absent. */
typedef struct option {
    const char *name;       /* without the dashes; NULL ends the table */
    const char *value_name; /* NULL for a flag */
    const char *help;       /* a '\n' starts another line */
    char letter;            /* its short form, if any */
    bool *given;            /* if not NULL, set when the option is present */
    bool *flag;
    const char **text;
    double *number;    /* finite */
    double *frequency; /* finite, with an optional k, M or G and Hz */
    int64_t *count;    /* at least 1, with an optional k, M or G */
    int64_t *integer;
    int64_t least, most; /* an integer's range; a `most` of 0 means no limit */
    bool (*each)(void *user, const char *value); /* for one that may be repeated */
    void *user;
} option;

typedef struct command_syntax {
    const char *usage; /* what follows "ferry " */
    const char *about;
    const option *options; /* may be NULL */
    int least_operands;
    int most_operands;
} command_syntax;

/* The operands, and the flags that every command takes. */
typedef struct invocation {
    char **operands;
    int operand_count;
    const char *device; /* NULL if not given */
    int64_t threads;    /* 0 if not given */
    bool json;
    bool quiet;
} invocation;

/* argv[0] is the command's name, and the operands are moved up behind it. Options may stand
 * anywhere before "--". After --help or --version, this prints and exits. */
bool options_parse(const command_syntax *syntax, int argc, char **argv, invocation *run);

/* What --threads and --trace ask of a device. */
ferry_device_options options_for_device(const invocation *run);

/* Opens the one that --device names, in that way. */
bool options_open_device(const invocation *run, ferry_device **device);

/* succeeded(), for a call that was given --device: a name that it cannot read is bad usage. */
bool options_device_succeeded(const invocation *run, ferry_status status);

/* How many words at the start of argv are common flags and their values. */
int options_count_common(int argc, char **argv);

void options_print_common(void);
void options_print_version(void);

#endif
