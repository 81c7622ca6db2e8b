/* A WAV header. libsndfile reads it, but through a view of Ferry's that it does not expect. */
#include "formats/radio/wav.h"
#include "console.h"
#include "fuzz.h"

static void read_as(int64_t file_bytes, input start)
{
    recording_info info = {0};
    if (!accepted(wav_parse(&start, file_bytes, &info)))
        return;
    REQUIRE(info.format.kind && info.rate > 0);
    REQUIRE(info.first_byte >= 0 && info.first_byte <= (int64_t)start.size);
    REQUIRE(file_bytes < 0 || (info.bytes >= 0 && info.first_byte + info.bytes <
                                                      file_bytes + sample_bytes(info.format)));
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    console_set_quiet(true);
    read_as((int64_t)size, input_of(bytes, size));
    read_as(-1, input_of(bytes, size));
    return 0;
}
