/* The commands. Each gets the command line from its own name on, and fails through failure.h. */
#ifndef CLI_COMMANDS_H
#define CLI_COMMANDS_H

#include <stdbool.h>

bool command_bench(int argc, char **argv);
bool command_cells(int argc, char **argv);
bool command_channelize(int argc, char **argv);
bool command_devices(int argc, char **argv);
bool command_plan(int argc, char **argv);
bool command_profile(int argc, char **argv);
bool command_tiles(int argc, char **argv);
bool command_tune(int argc, char **argv);
bool command_demo(int argc, char **argv);

#endif
