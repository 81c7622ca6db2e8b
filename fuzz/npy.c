/* An .npy file, as an array and as images. */
#include "formats/io/npy.h"
#include "formats/image/image.h"
#include "fuzz.h"

static bool take_images(void *user, image_stack stack)
{
    (void)user;
    ferry_array last = stack.pixels;
    for (int axis = 0; axis < last.rank; axis++) {
        REQUIRE(last.shape[axis] > 0);
        last = image_slice(last, axis, last.shape[axis] - 1, 1);
    }
    touch(last.data, ferry_type_bytes(last.type));
    free(stack.storage);
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    input file = input_of(bytes, size);
    npy_array npy;
    if (!accepted(npy_parse(&file, &npy)))
        return 0;
    touch(npy.array.data, npy.count * ferry_type_bytes(npy.array.type));
    double *values;
    accepted(npy_to_doubles(file.name, &npy, &values));
    free(values);
    npy_free(&npy);
    accepted(image_decode(&file, 3, &(image_sink){.take = take_images}));
    return 0;
}
