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

static bool parse_distances(const char *text, ferry_tiles_options *settings)
{
    int64_t distances[2] = {0, 0};
    bool ok = !text || lengths_parse("min-distance", text, 0, distances);
    settings->min_distance_y = distances[0];
    settings->min_distance_x = distances[1];
    return ok;
}

static bool suits_pairs(const tiles_request *request, const tile_search *search)
{
    const ferry_tiles_options *settings = &search->options;
    const struct {
        const char *name;
        bool given;
    } unwanted[] = {
        {"top", settings->top > 0},
        {"per-image", settings->per_image},
        {"min-distance", settings->min_distance_y > 0 || settings->min_distance_x > 0},
        {"max-overlap", settings->has_max_overlap},
        {"angles", settings->angles},
        {"scales", settings->scales},
        {"joint", settings->joint},
        {"mask", request->mask_path},
    };
    for (size_t i = 0; i < sizeof unwanted / sizeof *unwanted; i++)
        if (unwanted[i].given)
            return FAIL_USAGE("--%s does not go with --%s, which finds one plain match for each %s",
                              unwanted[i].name, search->paired ? "pairs" : "grid",
                              search_has_grid(search) ? "patch" : "query");
    return true;
}

static bool parse(int argc, char **argv, tiles_request *request, tile_search *search)
{
    ferry_tiles_options *settings = &search->options;
    const char *metric = "sad";
    const char *distances = NULL;
    const char *angles = NULL;
    const char *scales = NULL;
    const char *patch = NULL;
    const char *step = NULL;
    const char *reach = NULL;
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
        {"min-distance", "R",
         "drop a match less than R from a better one along both x and y\n"
         "R may be DX,DY, for a distance along each",
         .text = &distances},
        {"max-overlap", "F",
         "drop a match whose intersection over union with a better one is above F",
         .given = &settings->has_max_overlap, .number = &settings->max_overlap},
        {"angles", "LIST", "try the query at these degrees anticlockwise, such as 0,90 or 0:355:5",
         .text = &angles},
        {"scales", "LIST", "try the query at these scales, such as 0.8,1,1.25", .text = &scales},
        {"joint", NULL, "rank a file of several queries together", .flag = &settings->joint},
        {"skip-flat", NULL, "give a flat query no matches", .flag = &settings->skip_flat},
        {"pairs", NULL, "seek query n in image n alone, and print a row for each pair",
         .flag = &search->paired},
        {"grid", "N|W,H",
         "cut the query into patches of this size, and print how far each has moved",
         .text = &patch},
        {"step", "N|DX,DY", "from one patch to the next (default: half a patch)", .text = &step},
        {"reach", "N|DX,DY", "how far a patch may have moved (default: half a patch)",
         .text = &reach},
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
        "Each is a PNG, JPEG, TIFF, WebP, BMP, PNM or .npy file; an IMAGE may also be a folder.",
        options, 2, INT_MAX};
    if (!options_parse(&syntax, argc, argv, &request->run))
        return false;
    if (ferry_metric_from_name(metric, &settings->metric) != FERRY_OK)
        return FAIL_USAGE("%s", ferry_last_error());
    if (is_standard_output(search->map_path) || is_standard_output(request->plot_path))
        return FAIL_USAGE("the matches go to standard output, so --map and --plot need a file");
    if (settings->max_overlap < 0 || settings->max_overlap > 1)
        return FAIL_USAGE("--max-overlap: %g is not from 0 to 1", settings->max_overlap);
    return parse_distances(distances, settings) && parse_poses(angles, scales, search) &&
           grid_parse(patch, step, reach, &search->grid) &&
           (!search_is_pairwise(search) || suits_pairs(request, search));
}

static bool open_queries(const tiles_request *request, tile_search *search)
{
    const char *path = request->run.operands[0];
    query_set *set = &search->queries;
    if (!queries_load(path, request->mask_path, search_is_pairwise(search), set))
        return false;
    if (set->count > 1 && !search->paired && search_is_pairwise(search))
        return FAIL("%s: holds several frames; give --grid one, or add --pairs", path);
    if (set->count > 1 && !search->paired && search->map_path)
        return FAIL("%s: holds several queries; give --map one at a time", path);
    return (!search_is_pairwise(search) || queries_suit_pairs(set)) &&
           (!search_has_grid(search) || grid_fit(&search->grid, path, &set->queries[0].original));
}

static bool open_inputs(const tiles_request *request, tile_search *search)
{
    const invocation *run = &request->run;
    if (!open_queries(request, search))
        return false;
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
                           .numbers_queries = search->queries.count > 1 || search->paired,
                           .boxes = search->angles || search->scales,
                           .shifts = search_has_grid(search)};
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
