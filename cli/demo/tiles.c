/* The tile demo: finds a noisy patch of coastline in an atlas of made-up maps. */
#include "demo/demo.h"

#include "console.h"
#include "failure.h"
#include "plot/matches.h"

#include <ferry/tiles.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum {
    MAPS = 32,
    HEIGHT = 144,
    WIDTH = 268,
    SIDE = 20, /* of the query */
    HIDDEN_MAP = 21,
    NOISE = 12, /* the most that is added to or taken from a sample of the query */
};

typedef struct atlas {
    colour maps[MAPS][HEIGHT][WIDTH];
    colour query[SIDE][SIDE];
    ferry_match hidden; /* where the query was cut */
} atlas;

/* ---- Making the maps ---- */

/* From 0 to 1, and unrelated from one point to the next. */
static double lattice(uint32_t seed, uint32_t y, uint32_t x)
{
    uint32_t bits = seed * 0x9e3779b1U + y * 0x85ebca6bU + x * 0xc2b2ae35U;
    bits = (bits ^ bits >> 15) * 0x2c1b3c6dU;
    bits = (bits ^ bits >> 13) * 0x297a2d39U;
    return (bits >> 8) / 16777216.0;
}

static double ease(double from, double to, double t)
{
    return from + (to - from) * t * t * (3 - 2 * t);
}

/* Five layers of smooth noise, each twice as fine as the last and half as high. */
static double elevation(int map, int y, int x)
{
    double sum = 0;
    for (int layer = 0, period = 64; layer < 5; layer++, period /= 2) {
        uint32_t seed = 5 * map + layer;
        int i = y / period;
        int j = x / period;
        double across = (double)(x % period) / period;
        double above = ease(lattice(seed, i, j), lattice(seed, i, j + 1), across);
        double below = ease(lattice(seed, i + 1, j), lattice(seed, i + 1, j + 1), across);
        sum += ease(above, below, (double)(y % period) / period) * period / 124;
    }
    return sum;
}

static colour terrain(double height)
{
    static const struct {
        double height;
        colour ink;
    } bands[] = {{0.15, {10, 28, 66}},   {0.42, {24, 82, 140}},  {0.495, {86, 170, 196}},
                 {0.5, {226, 212, 160}}, {0.54, {112, 160, 84}}, {0.65, {44, 104, 62}},
                 {0.74, {128, 112, 96}}, {0.82, {246, 246, 250}}};
    size_t i = 1;
    while (i + 1 < sizeof bands / sizeof *bands && height > bands[i].height)
        i++;
    double fraction = (height - bands[i - 1].height) / (bands[i].height - bands[i - 1].height);
    return colour_mix(bands[i - 1].ink, bands[i].ink, fraction);
}

static uint8_t add_noise(uint8_t sample, double draw)
{
    return (uint8_t)fmin(fmax(round(sample + NOISE * (2 * draw - 1)), 0), 255);
}

/* Cuts the query where the middle row of its map first meets a coast. */
static void hide_query(atlas *world)
{
    int top = (HEIGHT - SIDE) / 2;
    int left = WIDTH / 4;
    while (left < WIDTH - SIDE &&
           fabs(elevation(HIDDEN_MAP, top + SIDE / 2, left + SIDE / 2) - 0.5) > 0.01)
        left++;
    world->hidden = (ferry_match){.image = HIDDEN_MAP, .y = top, .x = left};
    for (int y = 0; y < SIDE; y++) {
        for (int x = 0; x < SIDE; x++) {
            colour ink = world->maps[HIDDEN_MAP][top + y][left + x];
            world->query[y][x] = (colour){add_noise(ink.red, lattice(1000, y, x)),
                                          add_noise(ink.green, lattice(1001, y, x)),
                                          add_noise(ink.blue, lattice(1002, y, x))};
        }
    }
}

static void make_atlas(atlas *world)
{
    for (int map = 0; map < MAPS; map++)
        for (int y = 0; y < HEIGHT; y++)
            for (int x = 0; x < WIDTH; x++)
                world->maps[map][y][x] = terrain(elevation(map, y, x));
    hide_query(world);
}

/* ---- Searching and checking ---- */

/* Times the second of two searches, as the first may compile kernels. */
static bool find_best(ferry_device *device, atlas *world, ferry_match *best, double *seconds)
{
    ferry_array maps = image_packed(world->maps, FERRY_UINT8, MAPS, HEIGHT, WIDTH, 3);
    ferry_tiles_query query = {
        .pixels = {.data = world->query, .type = FERRY_UINT8, .rank = 3, .shape = {SIDE, SIDE, 3}}};
    ferry_image_set *set = NULL;
    bool ok = succeeded(ferry_image_set_create(device, NULL, &set)) &&
              succeeded(ferry_image_set_add(set, &maps));
    for (int run = 0; ok && run < 2; run++) {
        ferry_matches *matches = NULL;
        double start = console_seconds();
        ok = succeeded(ferry_tiles_search(set, &query, 1, NULL, &matches)) &&
             (ferry_matches_count(matches) == 1 || FAIL("tiles: the search found no match"));
        *seconds = console_seconds() - start;
        if (ok)
            *best = ferry_matches_data(matches)[0];
        ferry_matches_destroy(matches);
    }
    ferry_image_set_destroy(set);
    return ok;
}

/* The definition, abandoned once the sum has passed `enough`. */
static int window_sad(const atlas *world, int64_t map, int64_t top, int64_t left, double enough)
{
    int sum = 0;
    for (int y = 0; y < SIDE && sum <= enough; y++) {
        for (int x = 0; x < SIDE; x++) {
            colour a = world->query[y][x];
            colour b = world->maps[map][top + y][left + x];
            sum += abs(a.red - b.red) + abs(a.green - b.green) + abs(a.blue - b.blue);
        }
    }
    return sum;
}

static bool check_best(const atlas *world, const ferry_match *best)
{
    const ferry_match *hidden = &world->hidden;
    if (best->image != hidden->image || best->y != hidden->y || best->x != hidden->x)
        return FAIL("tiles: the best match is not where the query was cut");
    if (best->score != window_sad(world, best->image, best->y, best->x, INFINITY))
        return FAIL("tiles: the score, %g, is not the window's sum of differences", best->score);
    for (int map = 0; map < MAPS; map++)
        for (int y = 0; y <= HEIGHT - SIDE; y++)
            for (int x = 0; x <= WIDTH - SIDE; x++)
                if (window_sad(world, map, y, x, best->score) < best->score)
                    return FAIL("tiles: a better window was missed in map %d at %d,%d", map, x, y);
    return true;
}

static bool draw_best(atlas *world, const ferry_match *best, const char *path)
{
    ferry_array map = image_packed(world->maps[best->image], FERRY_UINT8, 1, HEIGHT, WIDTH, 3);
    ferry_array query = image_packed(world->query, FERRY_UINT8, 1, SIDE, SIDE, 3);
    match_mark mark = {
        (double)best->x, (double)best->y, {.height = SIDE, .width = SIDE}, 1, best->score};
    char title[64];
    char caption[32];
    snprintf(title, sizeof title, "The best match in %d maps", MAPS);
    snprintf(caption, sizeof caption, "map %" PRId64, best->image);

    match_sheet sheet = {.planned = 1};
    canvas picture = {0};
    bool ok = match_sheet_add(&sheet, &map, caption, &mark, 1) &&
              match_sheet_draw(&sheet, &query, title, &picture) && canvas_save(&picture, path);
    canvas_destroy(&picture);
    match_sheet_free(&sheet);
    return ok;
}

bool demo_tiles(ferry_device *device, const char *path)
{
    atlas *world = malloc(sizeof *world);
    if (!world)
        return FAIL("out of memory");
    make_atlas(world);

    ferry_match best;
    double seconds;
    bool ok = find_best(device, world, &best, &seconds) && check_best(world, &best) &&
              draw_best(world, &best, path);
    free(world);
    double windows = MAPS * (HEIGHT - SIDE + 1) * (WIDTH - SIDE + 1);
    if (ok)
        printf("tiles: a noisy patch found among %.0f windows, as by brute force; "
               "%.0f M windows/s; %s\n",
               windows, windows / seconds / 1e6, path);
    return ok;
}
