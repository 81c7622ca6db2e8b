/* ferry tiles */
#include "commands/commands.h"
#include "failure.h"
#include "options.h"
#include "tiles/lists.h"
#include "tiles/search.h"

#include <limits.h>

typedef struct tiles_request {
    invocation run;
    const char *mask_path;
    const char *plot_path;
} tiles_request;

static bool is_standard_output(const char *path)
{
    return path && output_is_standard(path);
}

static bool parse_poses(const char *angles, const char *scales, tile_search *search)
{
    ferry_tiles_options *settings = &search->options;
    if ((angles && !list_parse("angles", angles, &search->angles, &settings->angle_count)) ||
        (scales && !list_parse("scales", scales, &search->scales, &settings->scale_count)))
        return false;
    settings->angles = search->angles;
    settings->scales = search->scales;
    for (int64_t i = 0; i < settings->scale_count; i++)
        if (settings->scales[i] <= 0)
            return FAIL_USAGE("--scales: %g is not above 0", settings->scales[i]);
    if (search->map_path && (angles || scales))
        return FAIL_USAGE("--map holds the scores of one angle and scale, so leave out --%s",
                          angles ? "angles" : "scales");
    return true;
}

static bool parse(int argc, char **argv, tiles_request *request, tile_search *search)
{
    ferry_tiles_options *settings = &search->options;
    const char *metric = "sad";
    const char *distances = "0";
    const char *angles = NULL;
    const char *scales = NULL;
    const option options[] = {
        {"metric", "NAME",
         "lowest is best: sad (default), ssd, ssd-normed\n"
         "highest is best: ccorr, ccorr-normed, ccoeff, ncc",
         .text = &metric},
        {"top", "K", "print the K best matches (default: 1, or all that pass --threshold)",
         .integer = &settings->top, .least = 1},
        {"per-image", NULL, "count --top within each image", .flag = &settings->per_image},
        {"threshold", "T", "only scores of T or better", .given = &settings->has_threshold,
         .number = &settings->threshold},
        {"min-distance", "R|DX,DY",
         "drop a match less than this from a better one along both x and y", .text = &distances},
        {"max-overlap", "F",
         "drop a match whose intersection over union with a better one is above F",
         .given = &settings->has_max_overlap, .number = &settings->max_overlap},
        {"angles", "LIST", "try the query at these degrees anticlockwise, such as 0,90 or 0:355:5",
         .text = &angles},
        {"scales", "LIST", "try the query at these scales, such as 0.8,1,1.25", .text = &scales},
        {"joint", NULL, "rank a file of several queries together", .flag = &settings->joint},
        {"skip-flat", NULL, "give a flat query no matches", .flag = &settings->skip_flat},
        {"mask", "FILE", "the query's pixels that count, or their weights (default: its alpha)",
         .text = &request->mask_path},
        {"subpixel", NULL, "refine x and y to a fraction of a pixel", .flag = &settings->subpixel},
        {"map", "OUT.npy", "also write every score, as [N, H-h+1, W-w+1]",
         .text = &search->map_path},
        {"plot", "OUT.png", "draw the matches", .text = &request->plot_path},
        {0},
    };
    const command_syntax syntax = {
        "tiles QUERY IMAGE... [OPTION...]",
        "Slides QUERY over each IMAGE and prints the best matches as file,image,x,y,score.\n"
        "Each is a PNG, JPEG, TIFF or .npy file; an IMAGE may also be a folder of them.",
        options, 2, INT_MAX};
    if (!options_parse(&syntax, argc, argv, &request->run))
        return false;
    if (ferry_metric_from_name(metric, &settings->metric) != FERRY_OK)
        return FAIL_USAGE("%s", ferry_last_error());
    if (is_standard_output(search->map_path) || is_standard_output(request->plot_path))
        return FAIL_USAGE("the matches go to standard output, so --map and --plot need a file");
    if (settings->max_overlap < 0 || settings->max_overlap > 1)
        return FAIL_USAGE("--max-overlap: %g is not from 0 to 1", settings->max_overlap);
    return distances_parse(distances, settings) && parse_poses(angles, scales, search);
}

static bool open_inputs(const tiles_request *request, tile_search *search)
{
    const invocation *run = &request->run;
    if (!queries_load(run->operands[0], request->mask_path, &search->queries))
        return false;
    if (search->map_path && search->queries.count > 1)
        return FAIL("%s: holds several queries; give --map one at a time", run->operands[0]);
    for (int i = 1; i < run->operand_count; i++)
        if (!file_list_add(&search->files, run->operands[i]))
            return false;
    return true;
}

/* A map that lacked a file would put the later ones at the wrong index, so it is not kept. */
static bool write_results(const tiles_request *request, tile_search *search, output *plot)
{
    bool keeps_map = search->map_path && search->bad_files == 0;
    if ((keeps_map && !map_finish(&search->map)) || (plot && !search_plot(search, plot)) ||
        (keeps_map && !output_commit(search->map.out)) || (plot && !output_commit(plot)))
        return false;
    ranking_style style = {.json = request->run.json,
                           .subpixel = search->options.subpixel,
                           .numbers_queries = search->queries.count > 1,
                           .boxes = search->angles || search->scales};
    return ranking_print(&search->ranking, &search->files, style);
}

bool command_tiles(int argc, char **argv)
{
    tiles_request request = {0};
    tile_search search = {.options = FERRY_EMPTY(ferry_tiles_options)};
    output *plot = NULL;
    bool ok = parse(argc, argv, &request, &search) &&
              options_open_device(&request.run, &search.device) && open_inputs(&request, &search) &&
              (!request.plot_path || output_open(request.plot_path, &plot)) &&
              search_run(&search) && write_results(&request, &search, plot) &&
              search_read_every_file(&search);
    output_destroy(plot);
    search_free(&search);
    return ok;
}
