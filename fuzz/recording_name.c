/* The name of a recording's file. */
#include "formats/radio/recording_name.h"
#include "console.h"
#include "fuzz.h"
#include "units.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    console_set_quiet(true);
    char *name = strndup((const char *)bytes, size);
    recording_info info = {.center = NAN};
    recording_name_read(name, &info);
    REQUIRE(info.rate >= 0 && info.rate <= MOST_HERTZ && !(fabs(info.center) > MOST_HERTZ));
    free(name);
    return 0;
}
