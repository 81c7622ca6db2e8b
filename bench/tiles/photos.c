/* Workloads cut from the photographs in $FERRY_DATA/images. */
#include <stdio.h>
#include <stdlib.h>

#include "formats/image/image.h"
#include "peers.h"
#include "support/random.h"

#define PHOTOS 3

static bool keep_stack(void *user, image_stack stack)
{
    *(image_stack *)user = stack;
    return true;
}

static bool read_photo(const char *name, image_stack *photo)
{
    const char *folder = getenv("FERRY_DATA");
    char path[4096];
    snprintf(path, sizeof path, "%s/images/%s", folder ? folder : DEFAULT_DATA, name);
    input file;
    bool read = input_open(path, &file);
    if (read) {
        read = image_decode(&file, IMAGE_ANY_CHANNELS,
                            &(image_sink){.take = keep_stack, .user = photo});
        input_close(&file);
    }
    if (!read)
        fprintf(stderr, "skipping the photo crops: cannot read %s\n", path);
    return read;
}

static void paste_crop(const ferry_array *photo, const ferry_array *target, int64_t index,
                       rng *dice)
{
    ferry_array crop = workload_item(target, index);
    int64_t top = rng_between(dice, 0, photo->shape[AXIS_Y] - crop.shape[0]);
    int64_t left = rng_between(dice, 0, photo->shape[AXIS_X] - crop.shape[1]);
    for (int64_t y = 0; y < crop.shape[0]; y++) {
        for (int64_t x = 0; x < crop.shape[1]; x++) {
            for (int64_t channel = 0; channel < crop.shape[2]; channel++) {
                double value = image_value(photo, top + y, left + x, channel);
                void *pixel = (char *)crop.data + y * crop.strides[0] + x * crop.strides[1] +
                              channel * crop.strides[2];
                if (crop.type == FERRY_UINT8)
                    *(uint8_t *)pixel = (uint8_t)value;
                else
                    *(float *)pixel = (float)value;
            }
        }
    }
}

bool fill_with_photos(const workload *work)
{
    static const char *const names[PHOTOS] = {"chelsea.png", "rocket.jpg", "Landscape_6.jpg"};
    image_stack photos[PHOTOS] = {0};
    bool read = true;
    for (int index = 0; index < PHOTOS && read; index++)
        read = read_photo(names[index], &photos[index]);
    if (read) {
        rng dice = {4};
        int64_t half = photos[0].pixels.shape[AXIS_X] / 2;
        ferry_array right = image_slice(photos[0].pixels, AXIS_X, half, half);
        photos[0].pixels.shape[AXIS_X] = half;
        for (int64_t index = 0; index < work->images.shape[0]; index++)
            paste_crop(&photos[index % PHOTOS].pixels, &work->images, index, &dice);
        for (int64_t index = 0; index < work->queries.shape[0]; index++)
            paste_crop(&right, &work->queries, index, &dice);
    }
    for (int index = 0; index < PHOTOS; index++)
        free(photos[index].storage);
    return read;
}
