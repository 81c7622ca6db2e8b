/* Hides a patch in three of 500 images, puts the images on a device, and finds the patch again.
 * Set FERRY_DEVICE to choose where it runs. */
#include <ferry/ferry.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define IMAGES 500
#define SIDE 32
#define PATCH 10
#define COPIES 3

static uint8_t pixels[IMAGES][SIDE][SIDE][3];
static uint8_t patch[PATCH][PATCH][3];

static const struct place {
    int image;
    int y;
    int x;
} places[COPIES] = {{17, 3, 21}, {256, 22, 0}, {499, 9, 9}};

static void require(ferry_status status)
{
    if (status != FERRY_OK) {
        fprintf(stderr, "%s\n", ferry_last_error());
        exit(1);
    }
}

static void fill_with_noise(void *memory, size_t bytes, uint32_t state)
{
    for (size_t at = 0; at < bytes; at++) {
        state = state * 1664525 + 1013904223;
        ((uint8_t *)memory)[at] = (uint8_t)(state >> 24);
    }
}

int main(void)
{
    fill_with_noise(pixels, sizeof pixels, 1);
    fill_with_noise(patch, sizeof patch, 2);
    for (const struct place *place = places; place < places + COPIES; place++)
        for (int y = 0; y < PATCH; y++)
            memcpy(pixels[place->image][place->y + y][place->x], patch[y], sizeof patch[y]);

    /* The images go to the device once, however many queries follow. */
    ferry_array images = {
        .data = pixels, .type = FERRY_UINT8, .rank = 4, .shape = {IMAGES, SIDE, SIDE, 3}};
    ferry_image_set *set;
    require(ferry_image_set_create(NULL, NULL, &set));
    require(ferry_image_set_add(set, &images));

    ferry_tiles_query query = {
        .pixels = {.data = patch, .type = FERRY_UINT8, .rank = 3, .shape = {PATCH, PATCH, 3}}};
    ferry_tiles_options options =
        FERRY_INIT(ferry_tiles_options, .metric = FERRY_METRIC_SAD, .top = COPIES + 1);
    ferry_matches *matches;
    require(ferry_tiles_search(set, &query, 1, &options, &matches));

    int found = 0;
    for (int64_t rank = 0; rank < ferry_matches_count(matches); rank++) {
        const ferry_match *match = &ferry_matches_data(matches)[rank];
        printf("image %" PRId64 ", x %" PRId64 ", y %" PRId64 ": %g\n", match->image, match->x,
               match->y, match->score);
        found += rank < COPIES && match->score == 0 && match->image == places[rank].image &&
                 match->y == places[rank].y && match->x == places[rank].x;
    }
    ferry_matches_destroy(matches);
    ferry_image_set_destroy(set);
    return found == COPIES ? 0 : 1;
}
