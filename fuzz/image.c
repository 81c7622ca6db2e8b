/* An image in one of the formats that Ferry decodes itself. */
#include "formats/image/image.h"
#include "fuzz.h"

#define MOST_BYTES (4 << 20)

static bool reserve(void *user, int64_t bytes)
{
    (void)user;
    return bytes <= MOST_BYTES || FAIL("%s: it is valid, but large", FILE_NAME);
}

static bool take(void *user, image_stack stack)
{
    (void)user;
    const ferry_array *pixels = &stack.pixels;
    REQUIRE(pixels->shape[AXIS_CHANNEL] > stack.has_alpha);
    volatile double corner =
        image_value(pixels, pixels->shape[AXIS_Y] - 1, pixels->shape[AXIS_X] - 1,
                    pixels->shape[AXIS_CHANNEL] - 1);
    REQUIRE(corner >= 0 && corner <= UINT16_MAX);
    free(stack.storage);
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    input file = input_of(bytes, size);
    if (input_starts_with(&file, "BM") || input_starts_with(&file, "P"))
        accepted(image_decode(&file, IMAGE_ANY_CHANNELS, &(image_sink){reserve, take, NULL}));
    return 0;
}
