/* A list of taps, as text or .npy. */
#include "formats/table/taps.h"
#include "fuzz.h"

#include <math.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    input file = input_of(bytes, size);
    float *taps;
    int64_t count;
    if (accepted(taps_parse(&file, &taps, &count))) {
        REQUIRE(count > 0);
        for (int64_t i = 0; i < count; i++)
            REQUIRE(isfinite(taps[i]));
    }
    free(taps);
    return 0;
}
