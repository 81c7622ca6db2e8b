/* SigMF metadata, and its fit to a dataset. */
#include "formats/radio/sigmf.h"
#include "console.h"
#include "fuzz.h"

#include <math.h>

enum {
    DATASET_BYTES = 4096
};

static void check_info(const recording_info *info)
{
    REQUIRE(info->format.kind && sample_bytes(info->format) > 0);
    REQUIRE(info->rate >= 0 && isfinite(info->rate) && !isinf(info->center));
    REQUIRE(info->bytes >= 0 && sigmf_header_bytes(info, 0) + info->bytes <= DATASET_BYTES);

    const json_t *captures = json_object_get(info->sigmf, "captures");
    REQUIRE(json_array_size(captures) > 0);
    int64_t previous = 0;
    for (size_t i = 0; i < json_array_size(captures); i++) {
        const json_t *start = json_object_get(json_array_get(captures, i), "core:sample_start");
        REQUIRE(json_is_integer(start) && json_integer_value(start) >= previous);
        previous = json_integer_value(start);
    }
    REQUIRE(previous * sample_bytes(info->format) <= info->bytes);
}

static void read_as(sample_format format, input file)
{
    recording_info info = {.center = NAN};
    if (accepted(sigmf_parse(&file, format, &info)) &&
        accepted(sigmf_measure(file.name, DATASET_BYTES, &info)))
        check_info(&info);
    json_decref(info.sigmf);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    console_set_quiet(true);
    read_as((sample_format){0}, input_of(bytes, size));
    read_as((sample_format){.kind = 'i', .part_bits = 16}, input_of(bytes, size));
    return 0;
}
