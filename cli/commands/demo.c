/* ferry demo */
#include "demo/demo.h"
#include "commands/commands.h"
#include "formats/io/output.h"
#include "formats/io/path.h"
#include "options.h"

#include <stdlib.h>

static const struct {
    bool (*run)(ferry_device *device, const char *path);
    const char *picture;
} demos[] = {
    {demo_tiles, "tiles.png"},
    {demo_channelizer, "channelizer.png"},
    {demo_tuner, "tuner.png"},
    {demo_cells, "cells.png"},
};

bool command_demo(int argc, char **argv)
{
    const char *folder = "ferry-demo";
    const option options[] = {
        {"output", "DIR", "the folder for the pictures (default: ferry-demo)", 'o',
         .text = &folder},
        {0},
    };
    const command_syntax syntax = {
        .usage = "demo [-o DIR]",
        .about =
            "Runs each job on generated input, checks its answer, prints its rate and draws a\n"
            "picture of it.",
        .options = options,
    };
    invocation run;
    if (!options_parse(&syntax, argc, argv, &run))
        return false;
    if (run.json)
        return FAIL_USAGE("the demo has no JSON form; leave out --json");

    ferry_device *device = NULL;
    bool ok = options_open_device(&run, &device) && output_make_folder(folder);
    for (size_t i = 0; ok && i < sizeof demos / sizeof *demos; i++) {
        char *path;
        ok = path_join(folder, demos[i].picture, &path) && demos[i].run(device, path);
        free(path);
        fflush(stdout);
    }
    ferry_device_destroy(device);
    return ok;
}
